"""Judges whether two statements contradict each other.

The verifier was not trained to tell a contradicted claim from a partly supported one. So it is asked whether each
statement entails the other's negation, whether each entails the other, and whether both can be true.
"""

from collections.abc import Sequence

from assay.judges.local.calibration import Features, log_odds
from assay.judges.local.claims import passage_request, verify_each
from assay.judges.local.method import Method
from assay.judges.local.profiles import JudgeProfile
from assay.models.local.protocols import FULL
from assay.records import Fields, Label


def examine(profile: JudgeProfile, items: Sequence[Fields]) -> list[Features]:
    probes = [_probes(item["statement"], item["other"]) for item in items]
    pairs = [pair for probe in probes for pairs in probe.values() for pair in pairs]
    verdicts = verify_each(profile, [passage_request([text], [claim]) for text, claim in pairs])
    odds = dict(zip(pairs, (log_odds(verdict.probabilities[FULL]) for verdict in verdicts), strict=True))
    return [{feature: max(odds[pair] for pair in probe[feature]) for feature in probe} for probe in probes]


def _probes(*statements: str) -> dict[str, list[tuple[str, str]]]:
    """Return the (text, claim) pairs to verify for each feature. The feature is their highest log odds."""
    one, other = (statement.removesuffix(".") + "." for statement in statements)
    both_ways, both = [(one, other), (other, one)], f"Statement 1: {one}\nStatement 2: {other}"
    return {
        "denied": [(text, f"It is not true that {claim[0].lower()}{claim[1:]}") for text, claim in both_ways],
        "entailed": both_ways,
        "both_true": [(both, "Both statements can be true.")],
        "same_subject": [(both, "The two statements are about the same thing.")],
    }


def label(profile: JudgeProfile, items: Sequence[Fields]) -> list[Label]:
    return [profile.calibration("conflict").label(features) for features in examine(profile, items)]


METHOD = Method(label, version=1, calibrations=("conflict",))
