"""From features to a label, by the fitted numbers that ship with the package."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np
from msgspec import Struct

from assay.judges.local.features import Features, Method
from assay.models.local.runtime import Array

VETOED = 0.25  # the most chance of "yes" that an item in doubt keeps
MULTILINGUAL = (
    "multilingual"  # the name that the numbers for other languages are kept under, beside the judges'
)


class Regression(Struct, frozen=True):
    """Multinomial logistic regression. Each list has a number for each label, lowest first."""

    bias: list[float]
    weights: dict[str, list[float]]

    def chances(self, signals: dict[str, float]) -> Array:
        logits = sum(
            (signals.get(name, 0) * np.array(row) for name, row in self.weights.items()), np.array(self.bias)
        )
        return np.asarray(np.exp(logits - np.logaddexp.reduce(logits)))


class Calibration(Struct, frozen=True, omit_defaults=True):
    cut: float  # the chance from which an item is a "yes"
    first: Regression
    second: Regression | None = None  # with the checker's reading, for items that pass the gate

    def weigh(self, features: Sequence[Features], method: Method) -> list[tuple[Features, Array]]:
        """Each item's final features and chance of each label."""
        weighed = [(item, self.first.chances(item.signals)) for item in features]
        if self.second and method.look_closer:
            passed = passing(self.first, features, method)
            for position, closer in zip(
                passed, method.look_closer([features[at] for at in passed]), strict=True
            ):
                weighed[position] = closer, self.second.chances(closer.signals)
        return [(item, _bounded(chances, item, method.yes)) for item, chances in weighed]

    def position(self, chances: Array, method: Method) -> int:
        """The likeliest label on the side of the cut that the item falls on."""
        if method.choose:
            return method.choose(chances)
        yes, merits = method.yes, chances * (method.leaning or 1)
        return (
            yes + int(merits[yes:].argmax())
            if chances[yes:].sum() >= self.cut
            else int(merits[:yes].argmax())
        )


def passing(first: Regression, features: Sequence[Features], method: Method) -> list[int]:
    """The positions of the items that have something to be read, and may yet be a "yes"."""
    return [
        position
        for position, item in enumerate(features)
        if item.has_more_to_read and first.chances(item.signals)[method.yes :].sum() >= method.gate
    ]


def _bounded(chances: Array, features: Features, yes: int) -> Array:
    """The chances, held to what a rule or a doubt allows."""
    if features.ruled:
        inside = np.isin(np.arange(len(chances)), features.ruled)
        # A rule that errs is seldom far off.
        outside = ~inside * 0.25 ** np.abs(np.arange(len(chances))[:, None] - features.ruled).min(1)
        chances = (
            features.sure * inside * chances / (inside @ chances)
            + (1 - features.sure) * outside / outside.sum()
        )
    chance = chances[yes:].sum()
    if not features.veto or chance <= VETOED:
        return chances
    capped = np.hstack([chances[:yes], chances[yes:] / chance * VETOED])
    capped[max(yes - 2, 0)] += chance - VETOED  # the highest label that gives no credit at all
    return capped


def calibration_of(rubric: str, judge: str, labels: int) -> Calibration:
    """A judge with no numbers of its own has those of `local`. A rubric that goes by rules alone has none."""
    calibrations = fitted().get(rubric, {})
    return (
        calibrations.get(judge)
        or calibrations.get("local")
        or Calibration(0.5, Regression([0.0] * labels, {}))
    )


@cache
def fitted() -> dict[str, dict[str, Calibration]]:
    """Scales by rubric, then by the judge's name."""
    data = files(__package__).joinpath("fitted.json").read_bytes()
    return msgspec.json.decode(data, type=dict[str, dict[str, Calibration]])
