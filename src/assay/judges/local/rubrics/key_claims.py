"""Does a long key say what a sentence of the answer does, and the other way round? This is the verifier alone."""

from collections.abc import Sequence

from assay.judges.local.claims import answer_request, with_figures
from assay.judges.local.method import Method
from assay.judges.local.profiles import Profile
from assay.records import Fields, Label


def label(profile: Profile, items: Sequence[Fields]) -> list[Label]:
    requests = [answer_request(item["question"], item["text"], item["sentence"]) for item in items]
    labels = []
    for [verdict] in profile.verifier.verify([with_figures(profile, request) for request in requests]):
        full, partial, absent, contradicted, no_claim, declines = verdict.probabilities
        probabilities = (absent + contradicted, no_claim + declines, partial, full)
        labels.append(Label(probabilities.index(max(probabilities)), probabilities))
    return labels


METHOD = Method(label, version=1, models=("verifier",), calibrations=(), batch_size=128, varies="sentence")
