"""These measures score weighted rubrics, as ResearchRubrics and RAGDoll define them.

score = Σ weight × credit / Σ positive weights, where a criterion with a negative weight describes a fault.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import partial

from assay.data.formats.column_names import column_name
from assay.data.formats.track.criteria import RUBRIC
from assay.data.snapshot import Snapshot
from assay.errors import AssayError
from assay.records import Criterion, ItemId, digest_of
from assay.scoring.grid import Measure
from assay.scoring.measures.formula import not_scored
from assay.scoring.measures.linear import CREDIT, STRICT_CREDIT, ItemIds, LinearMeasure, Weights
from assay.wording import some

_KINDS = {"Ternary": (CREDIT, ", with half credit for partly true"), "Binary": (STRICT_CREDIT, " in full")}


def net_weights(criteria: Collection[Criterion]) -> dict[str, float]:
    """Sum the weights by each criterion's digest. A text that is under two axes is judged once, and counts twice."""
    weights: dict[str, float] = defaultdict(int)
    for criterion in criteria:
        weights[digest_of(criterion.text)] += criterion.weight
    return dict(weights)


def _criterion_weights(axis: str, snapshot: Snapshot, judged: ItemIds, _: ItemIds) -> Weights:
    """Weigh the criteria. An unjudged one is taken to be like the answer's other criteria of the same sign."""
    listed = {
        topic: [c for c in snapshot.criteria[topic].criteria if axis in ("", column_name(c.axis))]
        for topic in snapshot.topics
        if topic in snapshot.criteria
    }
    shares = {}  # by topic, the share of the score that each merit can earn, and that each fault can cost
    for topic, criteria in listed.items():
        net, positive = net_weights(criteria).items(), sum(max(c.weight, 0) for c in criteria)
        if any(weight > 0 for _, weight in net):
            shares[topic] = [{p: sign * w / positive for p, w in net if sign * w > 0} for sign in (1, -1)]
    notes = not_scored([] if axis else sorted(snapshot.topics.keys() - listed.keys()), "no weighted rubric")
    notes += not_scored([t for t in listed if listed[t] and t not in shares], "no positive weight")
    weights = Weights(list(shares), {}, notes)
    for run, topic in (cell for cell in snapshot.answers if cell[1] in shares):
        merits, faults = ({ItemId(topic, run, p): w for p, w in kind.items()} for kind in shares[topic])
        is_known = all(any(key in judged for key in kind) for kind in (merits, faults) if kind)
        weights.items |= _scaled_to_total(merits, judged) | _scaled_to_total(faults, judged)
        weights.faults.update(faults)
        weights.offsets[run, topic] = -sum(faults.values())
        weights.scales[run, topic] = sum([*merits.values(), *faults.values()]) if is_known else math.nan
    return weights


def _scaled_to_total(weights: dict[ItemId, float], judged: ItemIds) -> dict[ItemId, float]:
    """Scale the weights so that the judged items together weigh as much as all the items did."""
    factor = sum(weights.values()) / (sum(w for key, w in weights.items() if key in judged) or 1)
    return {key: weight * (factor or 1) for key, weight in weights.items()}


def _measure(kind: str, axis: str = "") -> Measure:
    credit, how = _KINDS[kind]
    name, which = (f"{kind}@{axis}", f" of the axis {axis}") if axis else (kind, "")
    about = f"The weighted share of the criteria{which} that the answer meets{how}, less the weight of its faults."
    return LinearMeasure(name, about, RUBRIC, credit, partial(_criterion_weights, axis))


def _axes(snapshot: Snapshot) -> list[str]:
    """Return the axes that have a positive weight, the commonest first."""
    lists = snapshot.criteria.values()
    counts = Counter(column_name(c.axis) for listed in lists for c in listed.criteria if c.weight > 0)
    return [axis for axis, _ in counts.most_common() if axis]


def axis_measures(snapshot: Snapshot) -> list[Measure]:
    """Return a `Ternary` measure for each axis, if there are several axes."""
    axes = _axes(snapshot)
    return [_measure("Ternary", axis) for axis in axes] if len(axes) > 1 else []


def axis_measure(name: str, snapshot: Snapshot) -> Measure | None:
    """Parse `Ternary@AXIS` or `Binary@AXIS`, where the start of an axis's name is enough. Return None for others."""
    kind, sign, written = name.partition("@")
    kind = kind.strip().title()
    if not sign or kind not in _KINDS:
        return None
    axes, wanted = _axes(snapshot), column_name(written)
    matches = [wanted] if wanted in axes else [axis for axis in axes if wanted and axis.startswith(wanted)]
    if len(matches) != 1:
        choices = some(axes, 20) or "none"
        raise AssayError(f"{name} must name exactly one axis with a positive weight. Choose from: {choices}.")
    return _measure(kind, matches[0])


MEASURES = [_measure(kind) for kind in _KINDS]
