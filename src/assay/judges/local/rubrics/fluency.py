"""Judges how well an answer reads. The calibration is fitted on real answers against damaged copies of them."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from assay.judges.local.calibration import Features
from assay.judges.local.embedding import BatchCache, embeddings
from assay.judges.local.method import Method
from assay.judges.local.profiles import JudgeProfile
from assay.models.local.likelihood import negative_log_likelihoods
from assay.models.local.runtime import Array
from assay.records import Fields, Label
from assay.text.sentences import split_sentences
from assay.text.terms import words

MIN_WORDS = 6  # a shorter answer is a name or a number, to which fluency does not apply
# A short text's mean negative log-likelihood (NLL) per token says little, so it is shrunk toward a prior.
PRIOR_NLL, PRIOR_TOKENS = 3.3, 20

_STOPS, _CLOSING_MARKS = tuple(".!?:。！？"), "\"'”’)]*"
_LIST_ITEM = re.compile(r"\W*(?:[-*•#]|\d+[.)]) ")
_REFERS_BACK = re.compile(
    r"(?:it|they|this|these|he|she|however|additionally|also|moreover|furthermore|finally|overall"
    r"|in (?:addition|summary|conclusion)|another|for (?:example|instance)|similarly|therefore)\b",
    re.I,
)
_nll_cache = BatchCache[tuple[str, ...], list[Array]](2000)  # preference meets each answer many times


def examine(profile: JudgeProfile, items: Sequence[Fields]) -> list[Features]:
    answers = [tuple(split_sentences(item["answer"])) or ("",) for item in items]
    scored = zip(items, answers, _nll_cache.get(answers, negative_log_likelihoods), strict=True)
    return [_features(profile, item["question"], sentences, nlls) for item, sentences, nlls in scored]


def _features(profile: JudgeProfile, question: str, sentences: Sequence[str], nlls: list[Array]) -> Features:
    """Compute an answer's features. `nlls` has the negative log-likelihoods of each sentence's tokens."""
    all_words, token_nlls, count = words(" ".join(sentences)), np.concatenate(nlls), len(sentences)
    embedded = embeddings(sentences, profile.embedder)
    similarity, to_question = embedded @ embedded.T, embedded @ embeddings([question], profile.embedder)[0]
    mean_similarity = (similarity.sum() - count) / max(count * (count - 1), 1)
    ngrams = Counter(zip(*(all_words[start:] for start in range(5)), strict=False))
    opening_nlls = [float(nll[:2].mean()) for nll in nlls[1:] if len(nll)]
    features = {
        "surprise": (token_nlls.sum() + PRIOR_NLL * PRIOR_TOKENS) / (len(token_nlls) + PRIOR_TOKENS),
        "openings": (sum(opening_nlls) + 2 * PRIOR_NLL) / (len(opening_nlls) + 2),
        "repeated": np.sqrt((ngrams.total() - len(ngrams)) / max(ngrams.total(), 1)),
        "breaks_off": _is_unfinished(sentences[-1]),
        "broken": np.mean([_is_unfinished(sentence) or sentence[:1].islower() for sentence in sentences]),
        "follows": sum(similarity.diagonal(1) - mean_similarity) / (count + 1),
        "opens_on_topic": (to_question[0] - to_question.mean()) if count > 1 else 0.08,
        "opens_looking_back": bool(_REFERS_BACK.match(sentences[0])) and count > 2,
    }
    return {name: float(value) for name, value in features.items()}


def _is_unfinished(sentence: str) -> bool:
    return not (sentence.rstrip(_CLOSING_MARKS).endswith(_STOPS) or _LIST_ITEM.match(sentence))


def label(profile: JudgeProfile, items: Sequence[Fields]) -> list[Label]:
    examined = zip(items, examine(profile, items), strict=True)
    return [_label(profile, item["answer"], features) for item, features in examined]


def _label(profile: JudgeProfile, answer: str, features: Features) -> Label:
    if 0 < len(words(answer)) < MIN_WORDS and len(answer) < 60:
        return Label(5, (0, 0, 0, 0, 1), reason="It is too short to be badly written.")
    faults = {
        "its wording is unlikely": features["surprise"] > 5,
        "it repeats itself": features["repeated"] > 0.4,
        "it breaks off": features["breaks_off"],
    }
    reason = ", and ".join(fault for fault, applies in faults.items() if applies).capitalize()
    calibrated = profile.calibration("fluency").label(features)
    return replace(calibrated, value=calibrated.value + 1, reason=reason and f"{reason}.")


METHOD = Method(label, 1, ("fluency",), ("language_model", "embedder"), batch_size=8, is_multilingual=False)
