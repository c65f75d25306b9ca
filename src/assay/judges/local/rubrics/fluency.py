"""How well does an answer read? The weights are fitted on real answers against damaged copies of them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from assay.judges.local.embedding import embeddings
from assay.judges.local.method import Method
from assay.judges.local.profiles import Profile
from assay.models.local.likelihood import negative_log_likelihoods
from assay.models.local.runtime import Array
from assay.records import Fields, Label
from assay.text.sentences import split_sentences
from assay.text.terms import words

FEWEST_WORDS = 6  # less is a name or a number, which is neither fluent nor not
USUAL_SURPRISE, USUAL_TOKENS = 3.3, 20  # a short text is drawn toward the usual, as its mean says little
MOST_KEPT = 2000

_STOPS, _CLOSING_MARKS = tuple(".!?:。！？"), "\"'”’)]*"
_LISTED = re.compile(r"\W*(?:[-*•#]|\d+[.)]) ")
_LOOKS_BACK = re.compile(
    r"(?:it|they|this|these|he|she|however|additionally|also|moreover|furthermore|finally|overall"
    r"|in (?:addition|summary|conclusion)|another|for (?:example|instance)|similarly|therefore)\b",
    re.I,
)
_kept: dict[str, list[Array]] = {}


def writing(profile: Profile, texts: Sequence[tuple[str, str]]) -> list[dict[str, float]]:
    """Features for each (question, answer). An answer's likelihood is kept, as preference meets it often."""
    split = {answer: split_sentences(answer) or [""] for _, answer in texts}
    known = {answer: found for answer in split if (found := _kept.get(answer))}
    new = [answer for answer in split if answer not in known]
    known |= zip(new, negative_log_likelihoods([split[answer] for answer in new]), strict=True)
    if len(_kept) > MOST_KEPT:
        _kept.clear()
    _kept.update(known)
    return [_signals(profile, question, split[answer], known[answer]) for question, answer in texts]


def _signals(
    profile: Profile, question: str, sentences: list[str], surprise: list[Array]
) -> dict[str, float]:
    said, tokens = words(" ".join(sentences)), np.concatenate(surprise)
    vectors, [asked] = (embeddings(texts, profile.embedder) for texts in (sentences, [question]))
    alike, near_question = vectors @ vectors.T, vectors @ asked
    count, runs = len(sentences), Counter(zip(said, said[1:], said[2:], said[3:], said[4:], strict=False))
    usual = (alike.sum() - count) / max(count * (count - 1), 1)
    openings = [float(first[:2].mean()) for first in surprise[1:] if len(first)]
    unended = [
        not (sentence.rstrip(_CLOSING_MARKS).endswith(_STOPS) or _LISTED.match(sentence))
        for sentence in sentences
    ]
    signals = {
        "surprise": (tokens.sum() + USUAL_SURPRISE * USUAL_TOKENS) / (len(tokens) + USUAL_TOKENS),
        "openings": (sum(openings) + 2 * USUAL_SURPRISE) / (len(openings) + 2),
        "repeated": np.sqrt((runs.total() - len(runs)) / max(runs.total(), 1)),
        "breaks_off": unended[-1],
        "broken": np.mean(
            [is_open or s[:1].islower() for s, is_open in zip(sentences, unended, strict=True)]
        ),
        "follows": sum(alike[a, b] - usual for a, b in pairwise(range(count))) / (count + 1),
        "opens_on_topic": (near_question[0] - near_question.mean()) if count > 1 else 0.08,
        "opens_looking_back": bool(_LOOKS_BACK.match(sentences[0])) and count > 2,
    }
    return {name: float(value) for name, value in signals.items()}


def examine(profile: Profile, items: Sequence[Fields]) -> list[dict[str, float]]:
    return writing(profile, [(item["question"], item["answer"]) for item in items])


def label(profile: Profile, items: Sequence[Fields]) -> list[Label]:
    calibration, labels = profile.calibration("fluency"), []
    for item, signals in zip(items, examine(profile, items), strict=True):
        probabilities = calibration.probabilities(signals)
        if 0 < len(words(item["answer"])) < FEWEST_WORDS and len(item["answer"]) < 60:
            labels.append(Label(5, (0, 0, 0, 0, 1), reason="It is too short to be badly written."))
        else:
            labels.append(
                Label(1 + calibration.choose(probabilities), probabilities, reason=_reason(signals))
            )
    return labels


def _reason(signals: dict[str, float]) -> str:
    faults = {
        "its wording is unlikely": signals["surprise"] > 5,
        "it repeats itself": signals["repeated"] > 0.4,
        "it breaks off": signals["breaks_off"],
    }
    said = ", and ".join(fault for fault, holds in faults.items() if holds)
    return said and f"{said.capitalize()}."


METHOD = Method(
    label,
    version=1,
    models=("language_model", "embedder"),
    calibrations=("fluency",),
    batch_size=8,
    is_multilingual=False,
)
