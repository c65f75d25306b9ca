"""This module measures the agreement between judges, whether people or models, on the items that both labelled."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from assay.data.snapshot import PEOPLE, LabelSet, Snapshot, sources_named
from assay.data.store.labels import current_sources
from assay.records import ItemId, StoredLabel
from assay.rubrics import Rubric
from assay.scoring.grid import none_if_nan
from assay.scoring.learned import items_seen_by
from assay.scoring.measures import primary_measure
from assay.scoring.sample_rounds import label_weights
from assay.scoring.stats import agreement as stats
from assay.scoring.stats.arrays import Floats, numbered
from assay.wording import counted, some

MAX_DISAGREEMENTS = 10
MIN_EFFECTIVE_SAMPLE = 30  # items; a smaller sample gives no estimate for all items


class Disagreement(NamedTuple):
    key: ItemId
    first: StoredLabel
    second: StoredLabel


class PairAgreement(NamedTuple):
    """These statistics describe the agreement of two judges. Each is None if there is too little data for it."""

    rubric: str
    first: str  # the model, if one of the two is a model
    second: str
    items: int
    exact: float | None
    kappa: float | None
    weighted_kappa: float | None
    alpha: float | None
    tau_runs: float | None
    tau_topics: float | None
    lean: float | None  # the bias: the first judge's mean label minus the second's
    lean_margin: float | None  # half the width of its 95% interval
    length_lean: float | None  # how much that bias grows for an answer that is twice as long
    length_margin: float | None
    confusion: list[list[int]]  # counts of items, with a row for each label of the first judge
    worst: list[Disagreement]
    agreed: int  # the number of items to which both gave the same label
    is_estimate: bool  # the statistics weight items by their sampling probability, and so hold for all items


class RubricAgreement(NamedTuple):
    pairs: list[PairAgreement]  # for every two judges that share items
    alpha: float | None  # Krippendorff's alpha over all judges, if there are more than two
    scale: list[int]  # the labels of the confusion matrices: the rubric's, and any others that were given
    notes: list[str]


def rubric_agreement(snapshot: Snapshot, rubric: Rubric, names: Sequence[str] = ()) -> RubricAgreement:
    """Compare the named judges, or else all that have labels under the rubric."""
    if sum(1 if source.is_model else 2 for source in current_sources(snapshot.db, rubric.name).values()) < 2:
        return RubricAgreement([], None, list(rubric.values), [])
    judges, empty = _judges(snapshot, rubric, names), snapshot.items(rubric).empty
    scale = sorted(set(rubric.values).union(*(judge.values.values() for judge in judges.values())))
    pairs, notes = [], list(_off_scale_notes(rubric, judges))
    seen = {name: items_seen_by(snapshot, judge) for name, judge in judges.items()}
    for (first, one), (second, other) in combinations(judges.items(), 2):
        who = f"{first} and {second} on {rubric.name}"
        leaked = set() if other.is_by_model else seen[first] & one.values.keys() & other.values.keys()
        if leaked:
            count = counted(len(leaked), "item")
            notes.append(f"{who}. Left out, as {first} was shown people's labels: {count}.")
        # No judge labels empty text, so agreement on it means nothing.
        keys = sorted((one.values.keys() & other.values.keys()) - empty - leaked)
        if not keys:
            continue
        is_same = [one.values[key] == other.values[key] for key in keys]
        weights, remarks = _sampling_weights(snapshot, [one, other], keys, is_same)
        pairs.append(_pair_agreement(snapshot, {first: one, second: other}, keys, weights, scale))
        if set_aside := len((one.given.keys() & other.given.keys()) - empty - leaked) - len(keys):
            remarks.append(f"Left out, as one of them set it aside: {counted(set_aside, 'item')}.")
        notes += [f"{who}. {' '.join(remarks)}"] if remarks else []
    alpha = _overall_alpha(snapshot, judges, seen, scale) if len(pairs) > 1 else None
    return RubricAgreement(pairs, alpha, scale, notes)


def _judges(snapshot: Snapshot, rubric: Rubric, names: Sequence[str]) -> dict[str, LabelSet]:
    """Return each judge's labels by name, models first. A person's blind and post-edited labels are two judges.

    A ruling is made with others' labels in view, so it counts for people as a group, and not for its author.
    """
    sources, found = current_sources(snapshot.db, rubric.name), {}
    for name in names or [source.name for source in sources.values()]:
        chosen = sources_named(name, sources)
        if all(source.is_model for source in chosen.values()):
            found[name] = snapshot.label_set(rubric, name)
        else:
            for suffix, post_edited in (("", False), (" (post-edited)", True)):
                found[name + suffix] = snapshot.bind(rubric, chosen, post_edited, with_rulings=name == PEOPLE)
    with_labels = (name for name in found if not snapshot.items(rubric).empty.issuperset(found[name].given))
    return {name: found[name] for name in sorted(with_labels, key=lambda n: (not found[n].is_by_model, n))}


def _sampling_weights(
    snapshot: Snapshot, judges: list[LabelSet], keys: list[ItemId], is_same: Sequence[bool]
) -> tuple[Floats, list[str]]:
    """Return each item's weight, and remarks on it. The weights are even unless a sample can stand for all items."""
    even = np.ones(len(keys))
    if all(judge.is_by_model for judge in judges):  # samples are drawn only for people
        return even, []
    weights = label_weights(snapshot, judges[0].rubric, keys)
    size = round(float(weights.sum() ** 2 / (weights @ weights)), 6) if weights.any() else 0  # by Kish
    estimated, observed = np.bincount(is_same, weights, 2), np.bincount(is_same, minlength=2)
    obstacle = ""
    if size < MIN_EFFECTIVE_SAMPLE:
        obstacle = f"that takes an effective sample size of {MIN_EFFECTIVE_SAMPLE}, and this is {int(size)}"
    elif not weights.all() and (estimated.round(6) < observed).any():
        obstacle = "the items labelled outside the sample already rule out what it would say"
    if np.ptp(weights) <= 1e-9:
        return even if obstacle else weights, []
    if obstacle:
        return even, [f"The figures are for these items alone, and not estimated for all, as {obstacle}."]
    remarks = [
        "The figures allow for each item's probability of being drawn, and so are for all items. "
        f"The effective sample size is {size:,.0f}."
    ]
    if undrawn := int((weights == 0).sum()):
        remarks.append(f"Not used for them, as no sample drew them: {counted(undrawn, 'item')}.")
    return weights, remarks


def _overall_alpha(
    snapshot: Snapshot, judges: dict[str, LabelSet], seen: dict[str, set[ItemId]], scale: list[int]
) -> float | None:
    """Return alpha over all judges. If people took part, only the items that one of them labelled count."""
    label_sets = list(judges.values())
    unaided = [{k: v for k, v in j.values.items() if k not in seen[name]} for name, j in judges.items()]
    by_people = [labels for labels, judge in zip(unaided, label_sets, strict=True) if not judge.is_by_model]
    times = Counter(key for labels in unaided for key in labels)
    shared = {key for labels in by_people or unaided for key in labels if times[key] > 1}
    keys = sorted(shared - snapshot.items(label_sets[0].rubric).empty)
    if not keys:
        return None
    table = np.array([[labels.get(key, -1) for key in keys] for labels in unaided])
    counts = np.column_stack([(table == label).sum(0) for label in scale])
    weights, _ = _sampling_weights(snapshot, label_sets, keys, (counts.max(1) == counts.sum(1)).tolist())
    return none_if_nan(stats.alpha(counts, weights))


def _off_scale_notes(rubric: Rubric, judges: dict[str, LabelSet]) -> Iterator[str]:
    scale = rubric.values
    for name, judge in judges.items():
        if labels := [label for label in judge.values.values() if label not in scale]:
            yield (
                f"{name} gave {some(map(str, sorted(set(labels))))} to {counted(len(labels), 'item')}, and the "
                f"{rubric.name} rubric ends at {scale[-1]}. That counts as a label of its own; check that the "
                "scales are alike."
            )


def _pair_agreement(
    snapshot: Snapshot, judges: dict[str, LabelSet], keys: list[ItemId], weights: Floats, scale: list[int]
) -> PairAgreement:
    one, other = judges.values()
    labels = np.array([[judge.values[key] for key in keys] for judge in (one, other)])
    (first, second), gaps = np.searchsorted(scale, labels), (labels[0] - labels[1]).astype(float)
    table, one_hot = stats.confusion(first, second, len(scale), weights), np.eye(len(scale), dtype=np.int64)
    topics = numbered(key.topic for key in keys)
    answered = snapshot.answers.keys() & {(key.run, key.topic) for key in keys}
    log_words = {cell: np.log2(len(snapshot.answers[cell].text.split()) + 1) for cell in answered}
    lengths = np.array([log_words.get((key.run, key.topic), 0) for key in keys], float)
    # An answer's length counts relative to the other answers to the same question.
    lengths -= (np.bincount(topics, weights * lengths) / np.bincount(topics, weights).clip(1e-12))[topics]
    statistics = (
        np.trace(table) / table.sum(),
        stats.kappa(table),
        stats.kappa(table, weighted=True),
        stats.alpha(one_hot[first] + one_hot[second], weights),
        *_taus(snapshot, one, other, keys),
        *stats.clustered_slope(np.ones(len(keys)), gaps, topics, weights),
        *stats.clustered_slope(lengths.round(9), gaps, topics, weights),
    )
    differing = np.flatnonzero(gaps)
    confidence = np.array([one.rubric.confidence(one.labels[keys[at]].label) or 0 for at in differing])
    worst = differing[np.lexsort((-confidence, -np.abs(gaps[differing])))[:MAX_DISAGREEMENTS]]
    disagreements = [Disagreement(keys[at], one.labels[keys[at]], other.labels[keys[at]]) for at in worst]
    confusion = stats.confusion(first, second, len(scale)).astype(int).tolist()
    details = confusion, disagreements, len(keys) - len(differing), bool(np.ptp(weights) > 1e-9)
    return PairAgreement._make((one.rubric.name, *judges, len(keys), *map(none_if_nan, statistics), *details))


def _taus(snapshot: Snapshot, one: LabelSet, other: LabelSet, keys: list[ItemId]) -> tuple[float, float]:
    """Return Kendall's tau between runs and its mean within topics, by the primary measure on the shared items."""
    measure = primary_measure(snapshot, one.rubric)
    if not measure:
        return np.nan, np.nan
    shared = (LabelSet(judge.rubric, None, {key: judge.given[key] for key in keys}) for judge in (one, other))
    grids = (measure.grid(snapshot, labels) for labels in shared)
    first, second = (np.where(grid.judged > 0, grid.values, np.nan) for grid in grids)
    means = [np.nanmean(values[~np.isnan(first).all(1)], axis=1) for values in (first, second)]
    judged = ~np.isnan(first).all(0)
    within = [tau for tau in map(stats.tau, first.T[judged], second.T[judged]) if not np.isnan(tau)]
    return stats.tau(*means), float(np.mean(within or np.nan))
