"""Does an answer say something that its passages do not? The verifier reads all its sentences beside all of those."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from assay.judges.local.calibration import Features, log_odds
from assay.judges.local.claims import passage_request, sentences_in, with_figures, wrong_words
from assay.judges.local.method import Method
from assay.judges.local.overlap import log_weight, missing_weight, term_recall, term_weights
from assay.judges.local.profiles import Profile
from assay.judges.local.rubrics import conflict
from assay.models.local.protocols import ABSENT, CONTRADICTED, ClaimVerdict
from assay.records import Fields, Label
from assay.text.parsing import segments
from assay.text.terms import words
from assay.wording import at_fault

SOUND = -4.5  # log odds; a typical sentence counts as no sounder, or many true ones would hide a false one
SOFTNESS = 0.6  # of the maximum over sentences, so that several doubtful ones count for more than one
USUAL_CLAIMS = 6  # in an answer; with more, some sound one is bound to look doubtful
MARKED = 0.5  # the probability of a fault from which a sentence is marked; the worst one always is
ALIKE = 0.8  # the share of each other's terms from which two sentences are checked for a contradiction
MOST_COMPARED, MOST_PAIRS = 100, 2  # of an answer's sentences, and of the pairs among those


class CheckedSentence(NamedTuple):
    claim: str  # as the verifier read it
    verdict: ClaimVerdict
    missing_weight: float  # of its terms that neither the passages nor the question have


class Examined(NamedTuple):
    sentences: list[CheckedSentence]

    @property
    def signals(self) -> Features:
        if not self.sentences:
            return {"worst": log_odds(0), "typical": SOUND}
        claims, verdicts, lacking = zip(*self.sentences, strict=True)
        odds = np.array([log_odds(verdict.p_unsupported) for verdict in verdicts])
        is_claim = np.array([verdict.p_claim for verdict in verdicts])
        of_worst = softmax(SOFTNESS * odds) * is_claim
        return {
            "worst": logsumexp(SOFTNESS * odds) / SOFTNESS,
            "worst_length": of_worst @ np.log1p([len(words(claim)) for claim in claims]),
            "overlap.worst_weight": of_worst @ [log_weight(missing_weight(claim, [])) for claim in claims],
            "typical": max((is_claim @ odds) / (is_claim.sum() + 0.1), SOUND),
            "claims": math.log(max(is_claim.sum() / USUAL_CLAIMS, 1)),
            "other_sentences": math.log1p((1 - is_claim).sum()),
            "overlap.lacking": (is_claim * [log_weight(weight) for weight in lacking]).max(),
        }


def examine(profile: Profile, items: Sequence[Fields]) -> list[Examined]:
    requests = [
        passage_request(item["passages"], sentences_in(item["answer"]), item["question"]) for item in items
    ]
    requests = [with_figures(profile, request) for request in requests]
    examined = []
    for request, verdicts in zip(requests, profile.verifier.verify(requests), strict=True):
        lacking = (
            missing_weight(claim, [*request.texts, request.question or ""]) for claim in request.claims
        )
        examined.append(Examined(list(map(CheckedSentence, request.claims, verdicts, lacking))))
    return examined


def label(profile: Profile, items: Sequence[Fields]) -> list[Label]:
    calibration, labels = profile.calibration("hallucination"), []
    for item, examined in zip(items, examine(profile, items), strict=True):
        probabilities = calibration.probabilities(examined.signals)
        value = calibration.choose(probabilities)
        faults = _faults(item, examined) if value else {}
        faults |= {("self-contradiction", sentence): () for sentence in _self_contradictions(profile, item)}
        kinds = [kind for kind, _ in faults]
        counts = ", ".join(f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds))
        wrong = [phrase for phrases in faults.values() for phrase in phrases]
        reason = f"Sentences: {counts}.{at_fault(wrong)}" if faults else ""
        evidence = next((sentence for _, sentence in faults), "")
        labels.append(
            Label(
                value,
                probabilities,
                evidence,
                reason,
                marks=tuple(faults),
                wrong_words=tuple(faults.values()) if wrong else (),
            )
        )
    return labels


def _faults(item: Fields, examined: Examined) -> dict[tuple[str, str], tuple[str, ...]]:
    """Return the wrong words of each sentence at fault, by the kind of its fault and the sentence."""
    least = min(MARKED, max((one.verdict.p_unsupported for one in examined.sentences), default=0))
    faults = {}
    for sentence, (claim, verdict, _) in zip(sentences_in(item["answer"]), examined.sentences, strict=True):
        if verdict.p_unsupported >= least:
            # The verifier readily calls a claim contradicted where the passages do not speak of it at all.
            is_denied = verdict.probabilities[CONTRADICTED] > verdict.probabilities[ABSENT]
            kind = (
                "contradicted" if is_denied and term_recall(claim, item["passages"]) >= 0.5 else "unsupported"
            )
            faults[kind, sentence] = tuple(
                phrase for phrase in wrong_words(claim, verdict) if phrase in sentence
            )
    return faults


def _self_contradictions(profile: Profile, item: Fields) -> list[str]:
    """Sources may disagree, so these are marked in any answer. Rows and items are alike by design, and left out."""
    answer = item["answer"]
    prose = (
        answer[part.start : part.end] for part in segments(answer) if part.claims and not part.in_context
    )
    pairs = [
        {"statement": one, "other": other}
        for one, other in combinations(list(dict.fromkeys(prose))[:MOST_COMPARED], 2)
        if max(term_recall(one, [other]), term_recall(other, [one])) >= ALIKE
        if min(len(term_weights(one)), len(term_weights(other))) > 1
    ][:MOST_PAIRS]
    labels = conflict.label(profile, pairs)
    return [
        sentence
        for pair, found in zip(pairs, labels, strict=True)
        if found.value
        for sentence in pair.values()
    ]


METHOD = Method(
    label,
    version=1,
    models=("verifier",),
    calibrations=("hallucination", "conflict"),
    batch_size=16,
    varies="answer",
)
