"""The scores of weighted rubrics, as ResearchRubrics and RAGDoll define them.

score = Σ weight × credit / Σ positive weights, where a criterion with a negative weight describes a fault.
"""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from assay.data.formats.column_names import column_name
from assay.data.formats.track.criteria import RUBRIC
from assay.data.snapshot import Snapshot
from assay.errors import AssayError
from assay.records import Criterion, ItemId, digest_of
from assay.scoring.measures.linear import CREDIT, STRICT_CREDIT, LinearMeasure, Weights
from assay.wording import some

_KINDS = {"Ternary": (CREDIT, ", with half credit for partly true"), "Binary": (STRICT_CREDIT, " in full")}


class _Stakes(NamedTuple):
    """By each criterion's digest, the share of the score that it can earn, or cost."""

    merits: dict[str, float]
    faults: dict[str, float]


def net_weights(criteria: Collection[Criterion]) -> dict[str, float]:
    """By digest. A text that stands under two axes is judged once, and counts twice."""
    weights: dict[str, float] = {}
    for criterion in criteria:
        part = digest_of(criterion.text)
        weights[part] = weights.get(part, 0) + criterion.weight
    return weights


def _stakes(criteria: Collection[Criterion]) -> _Stakes | None:
    """None where nothing can be earned."""
    weights, positive = net_weights(criteria), sum(max(criterion.weight, 0) for criterion in criteria)
    if not (merits := {part: weight / positive for part, weight in weights.items() if weight > 0}):
        return None
    return _Stakes(merits, {part: -weight / positive for part, weight in weights.items() if weight < 0})


@dataclass(frozen=True)
class _Weigh:
    axis: str  # empty for all

    def __call__(
        self, snapshot: Snapshot, judged: Collection[ItemId], set_aside: Collection[ItemId]
    ) -> Weights:
        """An unjudged merit is taken to be like the answer's other merits, and a fault like its other faults."""
        listed = {
            topic: [c for c in snapshot.criteria[topic].criteria if self.axis in ("", column_name(c.axis))]
            for topic in snapshot.topics
            if topic in snapshot.criteria
        }
        stakes = {topic: found for topic, criteria in listed.items() if (found := _stakes(criteria))}
        weights = Weights(list(stakes), {}, notes=self._notes(snapshot, listed, stakes))
        for run, topic in (ids for ids in snapshot.answers if ids[1] in stakes):
            merits, faults = ({ItemId(topic, run, p): w for p, w in kind.items()} for kind in stakes[topic])
            is_known = all(any(key in judged for key in kind) for kind in (merits, faults) if kind)
            weights.items |= _spread_over(merits, judged) | _spread_over(faults, judged)
            weights.faults.update(faults)
            weights.offsets[run, topic] = -sum(faults.values())
            weights.scales[run, topic] = sum([*merits.values(), *faults.values()]) if is_known else math.nan
        return weights

    def _notes(
        self, snapshot: Snapshot, listed: Mapping[str, list[Criterion]], stakes: Collection[str]
    ) -> list[str]:
        without = [] if self.axis else sorted(snapshot.topics.keys() - listed.keys())
        unscored = [topic for topic, criteria in listed.items() if criteria and topic not in stakes]
        return [
            f"Not scored, having {what}: {some(topics)}."
            for what, topics in (("no weighted rubric", without), ("no positive weight", unscored))
            if topics
        ]


def _spread_over(weights: dict[ItemId, float], judged: Collection[ItemId]) -> dict[ItemId, float]:
    """So that the judged ones weigh as much as all did."""
    factor = sum(weights.values()) / (sum(w for key, w in weights.items() if key in judged) or 1)
    return {key: weight * (factor or 1) for key, weight in weights.items()}


def _measure(kind: str, axis: str = "") -> LinearMeasure:
    credit, how = _KINDS[kind]
    which = f" of the axis {axis}" if axis else ""
    about = f"The weighted share of the criteria{which} that the answer meets{how}, less the weight of its faults."
    return LinearMeasure(f"{kind}@{axis}" if axis else kind, RUBRIC, about, credit, _Weigh(axis))


def axes_of(snapshot: Snapshot) -> list[str]:
    """Those with a positive weight, the commonest first, each as one word."""
    lists = snapshot.criteria.values()
    counts = Counter(column_name(c.axis) for listed in lists for c in listed.criteria if c.weight > 0)
    return [axis for axis, _ in counts.most_common() if axis]


def by_axis(snapshot: Snapshot) -> list[LinearMeasure]:
    axes = axes_of(snapshot)
    return [_measure("Ternary", axis) for axis in axes] if len(axes) > 1 else []


def axis_measure(name: str, snapshot: Snapshot) -> LinearMeasure | None:
    """From `Ternary@AXIS` or `Binary@AXIS`. The start of an axis's name is enough."""
    kind, sign, written = name.partition("@")
    if not sign or (kind := kind.strip().title()) not in _KINDS:
        return None
    axes, wanted = axes_of(snapshot), column_name(written)
    meant = [wanted] if wanted in axes else [axis for axis in axes if wanted and axis.startswith(wanted)]
    if len(meant) != 1:
        raise AssayError(
            f"{name} names no one axis with a positive weight. The study's are: {some(axes, 20) or 'none'}."
        )
    return _measure(kind, meant[0])


MEASURES = [_measure(kind) for kind in _KINDS]
