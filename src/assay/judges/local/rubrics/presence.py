"""Judges whether a passage contains a nugget. It uses the calibration for a nugget in an answer."""

from collections.abc import Sequence

from assay.judges.local.claims import check_claims, claim_label, passage_request
from assay.judges.local.method import Method
from assay.judges.local.profiles import JudgeProfile
from assay.records import Fields, Label


def label(profile: JudgeProfile, items: Sequence[Fields]) -> list[Label]:
    requests = [passage_request([item["passage"]], [item["nugget"]]) for item in items]
    examined = zip(items, check_claims(profile, requests), strict=True)
    return [claim_label(profile, "assignment", checked, item["passage"]) for item, checked in examined]


METHOD = Method(label, version=1, calibrations=("assignment",), batch_size=256)
