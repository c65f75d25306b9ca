"""Does an answer decline? The verifier reads its opening sentences one by one, and then as a whole."""

from collections.abc import Sequence

from assay.judges.local.calibration import Features, log_odds
from assay.judges.local.claims import answer_request, passage_request, reference_claim, sentences_in
from assay.judges.local.method import Method
from assay.judges.local.profiles import Profile
from assay.models.local.protocols import DECLINES, FULL
from assay.records import NO_ANSWER, Fields, Label

OPENING = 5  # sentences; a refusal further in is a caveat
CLAIMS = {
    "cannot_answer": "The speaker cannot answer the question.",
    "sources_silent": NO_ANSWER,
    "does_not_know": reference_claim("I do not know."),
}


def examine(profile: Profile, items: Sequence[Fields]) -> list[Features]:
    openings = [(item["question"], sentences_in(item["answer"])[:OPENING] or [""]) for item in items]
    requests = [
        answer_request(asked, "\n".join(said), claim) for asked, said in openings for claim in CLAIMS.values()
    ]
    verdicts = (verdict for [verdict] in profile.verifier.verify(requests))
    by_sentence = profile.verifier.verify([passage_request([], said, asked) for asked, said in openings])
    return [
        {name: log_odds(next(verdicts).probabilities[FULL]) for name in CLAIMS}
        | {"declines": log_odds(max(verdict.probabilities[DECLINES] for verdict in of_sentences))}
        | {"claims": max(verdict.p_claim for verdict in of_sentences)}
        for of_sentences in by_sentence
    ]


def label(profile: Profile, items: Sequence[Fields]) -> list[Label]:
    return [profile.calibration("declining").label(signals) for signals in examine(profile, items)]


METHOD = Method(label, version=1, models=("verifier",), calibrations=("declining",))
