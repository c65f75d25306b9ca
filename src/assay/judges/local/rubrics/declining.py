"""Judges whether an answer declines. The verifier reads its opening sentences, both together and one by one."""

from collections.abc import Sequence

from assay.judges.local import claims
from assay.judges.local.calibration import Features, log_odds
from assay.judges.local.method import Method
from assay.judges.local.profiles import JudgeProfile
from assay.models.local.protocols import DECLINES, FULL
from assay.records import NO_ANSWER, Fields, Label

OPENING_SENTENCES = 5  # a refusal that comes later is only a caveat
PROBES = {
    "cannot_answer": "The speaker cannot answer the question.",
    "sources_silent": NO_ANSWER,
    "does_not_know": claims.reference_claim("I do not know."),
}


def examine(profile: JudgeProfile, items: Sequence[Fields]) -> list[Features]:
    together, one_by_one = [], []
    for item in items:
        question, opening = item["question"], claims.sentences_in(item["answer"])[:OPENING_SENTENCES] or [""]
        together += [claims.answer_request(question, "\n".join(opening), claim) for claim in PROBES.values()]
        one_by_one.append(claims.passage_request([], opening, question))
    claim_verdicts = iter(claims.verify_each(profile, together))
    return [
        {name: log_odds(next(claim_verdicts).probabilities[FULL]) for name in PROBES}
        | {"declines": log_odds(max(verdict.probabilities[DECLINES] for verdict in verdicts))}
        | {"claims": max(verdict.p_claim for verdict in verdicts)}
        for verdicts in profile.verifier.verify(one_by_one)
    ]


def label(profile: JudgeProfile, items: Sequence[Fields]) -> list[Label]:
    return [profile.calibration("declining").label(features) for features in examine(profile, items)]


METHOD = Method(label, version=1, calibrations=("declining",))
