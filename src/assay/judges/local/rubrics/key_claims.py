"""Judges whether a long reference answer entails an answer's sentence, or the reverse. There is no calibration."""

from collections.abc import Sequence

from assay.judges.local.claims import answer_request, verify_each, with_arithmetic
from assay.judges.local.method import Method
from assay.judges.local.profiles import JudgeProfile
from assay.records import Fields, Label


def label(profile: JudgeProfile, items: Sequence[Fields]) -> list[Label]:
    requests = [answer_request(item["question"], item["text"], item["sentence"]) for item in items]
    labels = []
    for verdict in verify_each(profile, [with_arithmetic(profile, request) for request in requests]):
        full, partial, absent, contradicted, no_claim, declines = verdict.probabilities
        probabilities = (absent + contradicted, no_claim + declines, partial, full)
        labels.append(Label(probabilities.index(max(probabilities)), probabilities))
    return labels


METHOD = Method(label, version=1, calibrations=(), batch_size=128)
