"""What the local judge learns about an item, and how it goes about a rubric."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from assay.models.local.hub import Model
from assay.models.local.runtime import Array
from assay.records import Fields, Verdict


class Clues(NamedTuple):
    signals: dict[str, float]  # one that is absent counts as 0
    evidence: str  # verbatim
    pairs: Mapping[
        str, tuple[str, str]
    ] = {}  # premises and claims for the entailment model, the main one first
    doubt: str = ""  # why the item cannot be a "yes", whatever the signals say
    reason: str = ""
    ruled: tuple[int, ...] = ()  # the positions of the labels that a rule allows, if one applies
    sure: float = 0  # the chance that the rule is right
    marks: tuple[tuple[str, str], ...] = ()
    parts: Sequence[Any] = ()  # whatever else the method's `combine` needs


def as_given(item: Fields, verdict: Verdict) -> Verdict:
    return verdict


def with_entailment(clues: Clues, logits: Sequence[Array]) -> Clues:
    """The clues, with what the entailment model made of each of their pairs."""
    signals = dict(clues.signals)
    for name, (entails, neutral, contradicts) in zip(clues.pairs, logits, strict=True):
        signals[f"{name}entails"] = float(entails - np.logaddexp(neutral, contradicts))
        signals[f"{name}contradicts"] = float(contradicts - np.logaddexp(entails, neutral))
    is_contradicted = signals.get("contradicts", 0) > 0
    return clues._replace(
        signals=signals, doubt="the evidence contradicts the claim" if is_contradicted else ""
    )


class Method(NamedTuple):
    examine: Callable[[Sequence[Fields]], list[Clues]]  # all but entailment
    models: tuple[Model, ...]  # those that `examine` runs
    yes: int  # the position of the lowest label that counts as "yes"
    batch_size: int
    version: int  # raise it when `examine` would give other clues, and fit again
    gate: float = 0.2  # below this chance of "yes", entailment seldom changes the label
    combine: Callable[[Clues, Sequence[Array]], Clues] = with_entailment
    leaning: tuple[float, ...] = ()  # how much each label's chance counts, on its side of the cut
    choose: Callable[[Array], int] | None = None  # a label's position from the chances, in place of the cut
    explain: Callable[[Fields, Verdict], Verdict] = as_given
    fitted_as: str = ""  # another rubric, whose numbers it uses
