"""Judges whether a passage supports a sentence."""

from collections.abc import Sequence

from assay.judges.local.claims import CheckedClaim, check_claims, claim_label, passage_request
from assay.judges.local.method import Method
from assay.judges.local.profiles import JudgeProfile
from assay.records import Fields, Label

MAX_BARE_WORDS = 4


def examine(profile: JudgeProfile, items: Sequence[Fields]) -> list[CheckedClaim]:
    return check_claims(profile, [passage_request([_titled_passage(item)], [_claim(item)]) for item in items])


def _titled_passage(item: Fields) -> str:
    title = " ".join(item.get("title", "").split())
    return f"# {title}\n\n{item['passage']}" if title and title not in item["passage"] else item["passage"]


def _claim(item: Fields) -> str:
    """Return the sentence as a claim. An item has no question, so a bare "$49 a month" can only be looked for."""
    sentence: str = item.get("in_context") or item["sentence"]
    return f"The passage mentions {sentence}" if len(sentence.split()) <= MAX_BARE_WORDS else sentence


def label(profile: JudgeProfile, items: Sequence[Fields]) -> list[Label]:
    examined = zip(items, examine(profile, items), strict=True)
    return [claim_label(profile, "support", checked, item["passage"]) for item, checked in examined]


METHOD = Method(label, version=1, calibrations=("support",), batch_size=256)
