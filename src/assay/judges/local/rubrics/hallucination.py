"""Judges whether an answer says something that its passages do not. The verifier checks each sentence against all."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.special import logsumexp, softmax

from assay.judges.local.calibration import Features, log_odds
from assay.judges.local.claims import passage_request, sentences_in, with_arithmetic, wrong_words
from assay.judges.local.method import Method
from assay.judges.local.overlap import log_weight, missing_weight, term_recall, term_weights
from assay.judges.local.profiles import JudgeProfile
from assay.judges.local.rubrics import conflict
from assay.models.local.protocols import ABSENT, CONTRADICTED, ClaimVerdict
from assay.records import Fields, Label
from assay.text.parsing import segments
from assay.text.terms import words
from assay.wording import at_fault

MIN_MEAN_LOG_ODDS = -4.5  # without this floor, many true sentences would hide a false one
SHARPNESS = 0.6  # of the soft maximum over sentences, so that several doubtful ones count for more than one
TYPICAL_CLAIMS = 6  # in an answer with more, some true claim is bound to look doubtful
MARK_THRESHOLD = 0.5  # a sentence with this probability of being unsupported is marked; the worst always is
MIN_PAIR_RECALL = 0.8  # two sentences with this much overlap in terms are checked for a contradiction
MAX_COMPARED_SENTENCES, MAX_CHECKED_PAIRS = 100, 2


class CheckedSentence(NamedTuple):
    claim: str  # as the verifier read it
    verdict: ClaimVerdict
    missing_weight: float  # of its terms that are in neither the passages nor the question


def examine(profile: JudgeProfile, items: Sequence[Fields]) -> list[list[CheckedSentence]]:
    requests, examined = [], []
    for item in items:
        request = passage_request(item["passages"], sentences_in(item["answer"]), item["question"])
        requests.append(with_arithmetic(profile, request))
    for request, verdicts in zip(requests, profile.verifier.verify(requests), strict=True):
        texts = [*request.texts, request.question or ""]
        missing = [missing_weight(claim, texts) for claim in request.claims]
        examined.append(list(map(CheckedSentence, request.claims, verdicts, missing)))
    return examined


def answer_features(sentences: Sequence[CheckedSentence]) -> Features:
    """Aggregate the verdicts on an answer's sentences into the features of the whole answer."""
    if not sentences:
        return {"worst": log_odds(0), "typical": MIN_MEAN_LOG_ODDS}
    claims, verdicts, missing = zip(*sentences, strict=True)
    odds = np.array([log_odds(verdict.p_unsupported) for verdict in verdicts])
    p_claim = np.array([verdict.p_claim for verdict in verdicts])
    p_worst = softmax(SHARPNESS * odds) * p_claim
    return {
        "worst": logsumexp(SHARPNESS * odds) / SHARPNESS,
        "worst_length": p_worst @ np.log1p([len(words(claim)) for claim in claims]),
        "overlap.worst_weight": p_worst @ [log_weight(missing_weight(claim, [])) for claim in claims],
        "typical": max((p_claim @ odds) / (p_claim.sum() + 0.1), MIN_MEAN_LOG_ODDS),
        "claims": math.log(max(p_claim.sum() / TYPICAL_CLAIMS, 1)),
        "other_sentences": math.log1p((1 - p_claim).sum()),
        "overlap.lacking": (p_claim * [log_weight(weight) for weight in missing]).max(),
    }


def label(profile: JudgeProfile, items: Sequence[Fields]) -> list[Label]:
    return [_label(profile, *pair) for pair in zip(items, examine(profile, items), strict=True)]


def _label(profile: JudgeProfile, item: Fields, sentences: Sequence[CheckedSentence]) -> Label:
    calibrated = profile.calibration("hallucination").label(answer_features(sentences))
    faults = _faults(item, sentences) if calibrated.value else {}
    faults |= {("self-contradiction", text): () for text in _self_contradictions(profile, item["answer"])}
    if not faults:
        return calibrated
    marks, wrong = tuple(faults), [phrase for phrases in faults.values() for phrase in phrases]
    counts = ", ".join(f"{count} {kind}" for kind, count in Counter(kind for kind, _ in marks).items())
    reason, by_mark = f"Sentences: {counts}.{at_fault(wrong)}", tuple(faults.values()) if wrong else ()
    return replace(calibrated, evidence=marks[0][1], reason=reason, marks=marks, wrong_words=by_mark)


def _faults(item: Fields, sentences: Sequence[CheckedSentence]) -> dict[tuple[str, str], tuple[str, ...]]:
    """Return the wrong words of each faulty sentence, keyed by the kind of fault and the sentence."""
    threshold = min(MARK_THRESHOLD, max((verdict.p_unsupported for _, verdict, _ in sentences), default=0))
    faults = {}
    for text, (claim, verdict, _) in zip(sentences_in(item["answer"]), sentences, strict=True):
        if verdict.p_unsupported >= threshold:
            is_denied = verdict.probabilities[CONTRADICTED] > verdict.probabilities[ABSENT]
            # The verifier often calls a claim contradicted when the passages do not mention its subject at all.
            is_covered = term_recall(claim, item["passages"]) >= 0.5
            kind = "contradicted" if is_denied and is_covered else "unsupported"
            faults[kind, text] = tuple(phrase for phrase in wrong_words(claim, verdict) if phrase in text)
    return faults


def _self_contradictions(profile: JudgeProfile, answer: str) -> list[str]:
    """Return sentences that contradict each other, which even a faithful answer has if its sources disagree.

    Table rows and list items are similar by design, and are skipped.
    """
    prose = dict.fromkeys(part.text for part in segments(answer) if part.claims and not part.in_context)
    pairs = [
        (one, other)
        for one, other in combinations(list(prose)[:MAX_COMPARED_SENTENCES], 2)
        if max(term_recall(one, [other]), term_recall(other, [one])) >= MIN_PAIR_RECALL
        if min(len(term_weights(one)), len(term_weights(other))) > 1
    ][:MAX_CHECKED_PAIRS]
    labels = conflict.label(profile, [{"statement": one, "other": other} for one, other in pairs])
    return [text for pair, conflicts in zip(pairs, labels, strict=True) if conflicts.value for text in pair]


METHOD = Method(label, version=1, calibrations=("hallucination", "conflict"), batch_size=16, varies="answer")
