"""Turns model outputs and word overlap into probabilities, using the regressions in calibrations.json."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np
from scipy.special import logit, softmax

from assay.models.local.runtime import Array
from assay.records import Label

Features = Mapping[str, float]  # a missing feature counts as 0

MIN_PROBABILITY = 1e-3  # a verifier's probabilities are not informative below this


class Calibration(msgspec.Struct, frozen=True):
    """A calibration is a multinomial logistic regression. Each list has one number per class, lowest class first."""

    bias: list[float]
    weights: dict[str, list[float]]  # by feature
    first_positive: int  # the lowest class that counts as positive
    threshold: float  # an item is positive if the positive classes together have at least this probability

    def probabilities(self, features: Features) -> tuple[float, ...]:
        terms = (features.get(name, 0) * np.array(row) for name, row in self.weights.items())
        return tuple(softmax(sum(terms, np.array(self.bias))).tolist())

    def choose(self, probabilities: Sequence[float], class_weights: Sequence[float] | float = 1) -> int:
        """Decide positive or negative by the threshold, and return the most probable class on that side."""
        scores: Array = np.multiply(probabilities, class_weights)
        if sum(probabilities[self.first_positive :]) >= self.threshold:
            return self.first_positive + int(scores[self.first_positive :].argmax())
        return int(scores[: self.first_positive].argmax())

    def label(self, features: Features, class_weights: Sequence[float] | float = 1) -> Label:
        """Return the chosen class as a label, with the probabilities of all classes."""
        probabilities = self.probabilities(features)
        return Label(self.choose(probabilities, class_weights), probabilities)


def log_odds(probability: float) -> float:
    return float(logit(min(max(probability, MIN_PROBABILITY), 1 - MIN_PROBABILITY)))


@cache
def calibrations() -> dict[str, dict[str, Calibration]]:
    """Return the calibrations by task, and then by profile name."""
    data = files(__package__).joinpath("calibrations.json").read_bytes()
    return msgspec.json.decode(data, type=dict[str, dict[str, Calibration]])
