"""What the local judge learns about an item, and how it goes about a rubric."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from assay.models.local.hub import Model
from assay.models.local.runtime import Array
from assay.records import Fields, Label


class Features(NamedTuple):
    signals: dict[str, float]  # one that is absent counts as 0
    evidence: str  # verbatim
    pairs: Mapping[
        str, tuple[str, str]
    ] = {}  # premises and claims for the entailment model, the main one first
    veto: str = ""  # why the item cannot be a "yes", whatever the signals say
    reason: str = ""
    ruled: tuple[int, ...] = ()  # the positions of the labels that a rule allows, if one applies
    sure: float = 0  # the chance that the rule is right
    marks: tuple[tuple[str, str], ...] = ()
    parts: Sequence[Any] = ()  # whatever else the method's `combine` needs


def as_given(item: Fields, label: Label) -> Label:
    return label


def with_entailment(features: Features, logits: Sequence[Array]) -> Features:
    """The features, with what the entailment model made of each of their pairs."""
    signals = dict(features.signals)
    for name, (entails, neutral, contradicts) in zip(features.pairs, logits, strict=True):
        signals[f"{name}entails"] = float(entails - np.logaddexp(neutral, contradicts))
        signals[f"{name}contradicts"] = float(contradicts - np.logaddexp(entails, neutral))
    is_contradicted = signals.get("contradicts", 0) > 0
    return features._replace(
        signals=signals, veto="the evidence contradicts the claim" if is_contradicted else ""
    )


class Method(NamedTuple):
    examine: Callable[[Sequence[Fields]], list[Features]]  # all but entailment
    models: tuple[Model, ...]  # those that `examine` runs
    yes: int  # the position of the lowest label that counts as "yes"
    batch_size: int
    gate: float = 0.2  # below this chance of "yes", entailment seldom changes the label
    combine: Callable[[Features, Sequence[Array]], Features] = with_entailment
    leaning: tuple[float, ...] = ()  # how much each label's chance counts, on its side of the cut
    choose: Callable[[Array], int] | None = None  # a label's position from the chances, in place of the cut
    explain: Callable[[Fields, Label], Label] = as_given
    fitted_as: str = ""  # another rubric, whose numbers it uses
    criterion_of: Callable[[Fields], str] | None = (
        None  # raises AssayError for a criterion that it does not know
    )
