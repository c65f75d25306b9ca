"""Does a passage back up a sentence?"""

from collections.abc import Sequence

from assay.judges.local.claims import Checked, check_claims, claim_label, passage_request, titled
from assay.judges.local.method import Method
from assay.judges.local.profiles import Profile
from assay.records import Fields, Label

BARE = 4  # words


def examine(profile: Profile, items: Sequence[Fields]) -> list[Checked]:
    return check_claims(profile, [passage_request([titled(item)], [_claim(item)]) for item in items])


def _claim(item: Fields) -> str:
    """An item has no question, and without that a bare "$49 a month" can only be looked for."""
    sentence: str = item.get("in_context") or item["sentence"]
    return f"The passage mentions {sentence}" if len(sentence.split()) <= BARE else sentence


def label(profile: Profile, items: Sequence[Fields]) -> list[Label]:
    examined = zip(items, examine(profile, items), strict=True)
    return [claim_label(profile, "support", checked, item["passage"]) for item, checked in examined]


METHOD = Method(
    label, version=1, models=("verifier",), calibrations=("support",), batch_size=256, varies="sentence"
)
