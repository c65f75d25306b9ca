"""From clues to a verdict, by the fitted numbers that ship with the package."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np
from msgspec import Struct

from assay.judges.local.features import Clues, Method
from assay.models.local.runtime import Array

DOUBTED = 0.25  # the most chance of "yes" that an item in doubt keeps

Entailment = Callable[[Sequence[tuple[str, str]]], Array]


class Regression(Struct, frozen=True):
    """Multinomial logistic regression. Each list has a number for each label, lowest first."""

    bias: list[float]
    weights: dict[str, list[float]]

    def chances(self, signals: dict[str, float]) -> Array:
        logits = sum(
            (signals.get(name, 0) * np.array(row) for name, row in self.weights.items()), np.array(self.bias)
        )
        return np.asarray(np.exp(logits - np.logaddexp.reduce(logits)))


class Scale(Struct, frozen=True, omit_defaults=True):
    cut: float  # the chance from which an item is a "yes"
    first: Regression
    second: Regression | None = None  # with entailment, for items that pass the gate

    def weigh(
        self, clues: Sequence[Clues], method: Method, entailment: Entailment
    ) -> list[tuple[Clues, Array]]:
        """Each item's final clues and chance of each label."""
        weighed = [(own, self.first.chances(own.signals)) for own in clues]
        if self.second:
            for position, closer in look_closer(self.first, clues, method, entailment).items():
                weighed[position] = closer, self.second.chances(closer.signals)
        return [(own, _bounded(chances, own, method.yes)) for own, chances in weighed]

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


def look_closer(
    first: Regression, clues: Sequence[Clues], method: Method, entailment: Entailment
) -> dict[int, Clues]:
    """Clues with entailment, by position, for the items that may yet be a "yes"."""
    passed = {
        position: own
        for position, own in enumerate(clues)
        if own.pairs and not own.doubt and first.chances(own.signals)[method.yes :].sum() >= method.gate
    }
    logits = iter(entailment([pair for own in passed.values() for pair in own.pairs.values()]))
    return {
        position: method.combine(own, [next(logits) for _ in own.pairs]) for position, own in passed.items()
    }


def _bounded(chances: Array, clues: Clues, yes: int) -> Array:
    """The chances, held to what a rule or a doubt allows."""
    if clues.ruled:
        inside = np.isin(np.arange(len(chances)), clues.ruled)
        # A rule that errs is seldom far off.
        outside = ~inside * 0.25 ** np.abs(np.arange(len(chances))[:, None] - clues.ruled).min(1)
        chances = (
            clues.sure * inside * chances / (inside @ chances) + (1 - clues.sure) * outside / outside.sum()
        )
    chance = chances[yes:].sum()
    if not clues.doubt or chance <= DOUBTED:
        return chances
    capped = np.hstack([chances[:yes], chances[yes:] * DOUBTED / chance])
    capped[max(yes - 2, 0)] += chance - DOUBTED  # the highest label that gives no credit at all
    return capped


def scale_of(rubric: str, judge: str, labels: int) -> Scale:
    """A judge with no numbers of its own has those of `local`. A rubric that goes by rules alone has none."""
    scales = fitted().get(rubric, {})
    return scales.get(judge) or scales.get("local") or Scale(0.5, Regression([0.0] * labels, {}))


@cache
def fitted() -> dict[str, dict[str, Scale]]:
    """Scales by rubric, then by the judge's name."""
    data = files(__package__).joinpath("fitted.json").read_bytes()
    return msgspec.json.decode(data, type=dict[str, dict[str, Scale]])
