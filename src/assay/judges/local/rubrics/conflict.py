"""Do two statements contradict each other?

The verifier was not trained to tell a contradicted claim from one that is partly made. So it is asked whether each
statement makes the other's denial, whether it makes the other, and whether both can hold.
"""

from collections.abc import Sequence

from assay.judges.local.calibration import Features, log_odds
from assay.judges.local.claims import passage_request
from assay.judges.local.method import Method
from assay.judges.local.profiles import Profile
from assay.models.local.protocols import FULL, ClaimRequest
from assay.records import Fields, Label


def examine(profile: Profile, items: Sequence[Fields]) -> list[Features]:
    asked = [
        _requests(*(item[field].removesuffix(".") + "." for field in ("statement", "other")))
        for item in items
    ]
    requests = [request for of_item in asked for some in of_item.values() for request in some]
    odds = (log_odds(verdict.probabilities[FULL]) for [verdict] in profile.verifier.verify(requests))
    return [{name: max(next(odds) for _ in some) for name, some in of_item.items()} for of_item in asked]


def _requests(one: str, other: str) -> dict[str, list[ClaimRequest]]:
    """Return the requests behind each signal. It is the highest probability among them."""
    each_way, both = ((one, other), (other, one)), f"Statement 1: {one}\nStatement 2: {other}"
    return {
        "denied": [
            passage_request([text], [f"It is not true that {_in_lower_case(claim)}"])
            for text, claim in each_way
        ],
        "entailed": [passage_request([text], [claim]) for text, claim in each_way],
        "both_true": [passage_request([both], ["Both statements can be true."])],
        "same_subject": [passage_request([both], ["The two statements are about the same thing."])],
    }


def _in_lower_case(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]


def label(profile: Profile, items: Sequence[Fields]) -> list[Label]:
    return [profile.calibration("conflict").label(signals) for signals in examine(profile, items)]


METHOD = Method(label, version=1, models=("verifier",), calibrations=("conflict",))
