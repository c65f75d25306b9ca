"""From a model's outputs and word overlap to probabilities, by the regressions in calibrations.json."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np
from msgspec import Struct
from scipy.special import logit, softmax

from assay.models.local.runtime import Array
from assay.records import Label

Features = Mapping[str, float]  # one that is absent counts as 0

LEAST_PROBABILITY = 1e-3  # beyond this, a verifier's certainty tells nothing more


class Calibration(Struct, frozen=True):
    """A multinomial logistic regression. Each list has a number for each class, the lowest first."""

    bias: list[float]
    weights: dict[str, list[float]]
    first_positive: int  # the lowest class that counts as "yes"
    threshold: float  # the probability from which an item is a "yes"

    def probabilities(self, signals: Features) -> tuple[float, ...]:
        terms = (signals.get(name, 0) * np.array(row) for name, row in self.weights.items())
        return tuple(softmax(sum(terms, np.array(self.bias))).tolist())

    def choose(self, probabilities: Sequence[float], class_weights: Sequence[float] | float = 1) -> int:
        """Return the likeliest class on the side of the threshold that the item falls on."""
        scores: Array = np.multiply(probabilities, class_weights)
        if sum(probabilities[self.first_positive :]) >= self.threshold:
            return self.first_positive + int(scores[self.first_positive :].argmax())
        return int(scores[: self.first_positive].argmax())

    def label(self, signals: Features) -> Label:
        """Return the label of a rubric whose values are the classes."""
        probabilities = self.probabilities(signals)
        return Label(self.choose(probabilities), probabilities)


def log_odds(probability: float) -> float:
    return float(logit(min(max(probability, LEAST_PROBABILITY), 1 - LEAST_PROBABILITY)))


@cache
def calibrations() -> dict[str, dict[str, Calibration]]:
    """Return the calibrations by what they are of, and then by the profile that they are for."""
    data = files(__package__).joinpath("calibrations.json").read_bytes()
    return msgspec.json.decode(data, type=dict[str, dict[str, Calibration]])
