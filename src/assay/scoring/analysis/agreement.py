"""Judges held against each other, people or models, on the items that both labelled."""

from collections import Counter
from collections.abc import Sequence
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

WORST = 10
FEWEST_FOR_ESTIMATE = 30  # items drawn evenly, or as many as are worth that


class Disagreement(NamedTuple):
    key: ItemId
    first: StoredLabel
    second: StoredLabel


class Agreed(NamedTuple):
    """A figure is None where there is too little to tell.

    The figures are for the shared items as they are, unless a sample is large enough to estimate them for all items.
    """

    rubric: str
    first: str  # a model, if one of the two is
    second: str
    items: int
    exact: float | None
    kappa: float | None
    weighted_kappa: float | None
    alpha: float | None
    tau_runs: float | None
    tau_topics: float | None
    lean: float | None  # the first's mean label less the second's
    lean_margin: float | None  # half its 95% interval
    length_lean: float | None  # how much more it leans for an answer twice as long
    length_margin: float | None
    confusion: list[list[int]]  # counts of items: the first's labels down, the second's across
    worst: list[Disagreement]
    agreed: int  # the items to which both gave the same label
    is_estimate: (
        bool  # whether the figures are for all items, and weigh each by its probability of being drawn
    )


class Agreements(NamedTuple):
    """Under one rubric."""

    pairs: list[Agreed]  # each two judges that share items
    alpha: float | None  # Krippendorff's over all, where there are more than two
    scale: list[int]  # the rubric's labels, and any others that were given, as in the confusion matrices
    notes: list[str]


def judges_of(snapshot: Snapshot, rubric: Rubric, names: Sequence[str] = ()) -> dict[str, LabelSet]:
    """By name, models first. A person's blind labels and post-edited ones are two judges.

    A ruling is made with others' labels in view, so it counts for people together, and not as the lead's own.
    """
    sources = current_sources(snapshot.db, rubric.name)
    found = {}
    for name in names or [source.name for source in sources.values()]:
        chosen = sources_named(name, sources)
        for post_edited in (False, True):
            label_set = snapshot.bind(rubric, chosen, post_edited, with_rulings=name == PEOPLE)
            if label_set.given.keys() - snapshot.items(rubric).empty:
                found[f"{name} (post-edited)" if post_edited else name] = label_set
    return {name: found[name] for name in sorted(found, key=lambda name: (not found[name].is_by_model, name))}


def agreements(snapshot: Snapshot, rubric: Rubric, names: Sequence[str] = ()) -> Agreements:
    sources = current_sources(snapshot.db, rubric.name).values()
    if sum(1 if source.is_model else 2 for source in sources) < 2:
        return Agreements([], None, list(rubric.values), [])
    judges, empty = judges_of(snapshot, rubric, names), snapshot.items(rubric).empty
    scale = sorted(set(rubric.values).union(*(found.values.values() for found in judges.values())))
    pairs, notes = [], _off_scale_notes(rubric, judges)
    shown = {name: items_seen_by(snapshot, judge) for name, judge in judges.items()}
    for first, second in combinations(judges, 2):
        one, other = judges[first], judges[second]
        if not other.is_by_model and (seen := shown[first] & one.values.keys() & other.values.keys()):
            one = _without(one, seen)
            why = f"Left out, as {first} was shown people's labels: {counted(len(seen), 'item')}."
            notes.append(f"{first} and {second} on {rubric.name}. {why}")
        # Empty text gets its label from no judge, so agreement on it means nothing.
        if not (keys := sorted((one.values.keys() & other.values.keys()) - empty)):
            continue
        weights = _weights(snapshot, [one, other], keys)
        alike = [one.values[key] == other.values[key] for key in keys]
        pairs.append(_agreed(snapshot, {first: one, second: other}, keys, _usable(weights, alike), scale))
        aside = len((one.given.keys() & other.given.keys()) - empty) - len(keys)
        notes += _sample_notes(f"{first} and {second} on {rubric.name}", weights, alike, aside)
    unaided = [_without(judge, shown[name]) for name, judge in judges.items()]
    return Agreements(
        pairs, _alpha_of_all(snapshot, unaided, scale) if len(pairs) > 1 else None, scale, notes
    )


def _without(labels: LabelSet, keys: set[ItemId]) -> LabelSet:
    return labels.only(lambda key: key not in keys) if keys else labels


def _weights(snapshot: Snapshot, judges: list[LabelSet], keys: list[ItemId]) -> Floats:
    """Samples are drawn for people. Models that share items did not come to them by a draw."""
    if all(judge.is_by_model for judge in judges):
        return np.ones(len(keys))
    return label_weights(snapshot, judges[0].rubric, keys)


def _effective_size(weights: Floats) -> float:
    """Return Kish's effective sample size: how many items, drawn evenly, would give as sure a mean."""
    return round(float(weights.sum() ** 2 / (weights @ weights)), 6) if weights.any() else 0


def _is_uneven(weights: Floats) -> bool:
    return bool(np.ptp(weights) > 1e-9)


def _why_no_estimate(weights: Floats, alike: Sequence[bool]) -> str:
    """Say why the weights cannot be used, if they cannot. `alike` marks the items on which the judges agree."""
    if (size := _effective_size(weights)) < FEWEST_FOR_ESTIMATE:
        return (
            f"that takes a sample worth {FEWEST_FOR_ESTIMATE} drawn evenly, and this one is worth {int(size)}"
        )
    estimated, seen = np.bincount(alike, weights, 2), np.bincount(alike, minlength=2)
    if not weights.all() and (estimated.round(6) < seen).any():
        return "the items labelled outside the sample already rule out what it would say"
    return ""


def _usable(weights: Floats, alike: Sequence[bool]) -> Floats:
    return np.ones(len(weights)) if _why_no_estimate(weights, alike) else weights


def _alpha_of_all(snapshot: Snapshot, judges: list[LabelSet], scale: list[int]) -> float | None:
    """Where people took part, over the items that one of them shares with another judge."""
    people = [judge for judge in judges if not judge.is_by_model]
    times = Counter(key for judge in judges for key in judge.values)
    labelled = {key for judge in people or judges for key in judge.values if times[key] > 1}
    if not (keys := sorted(labelled - snapshot.items(judges[0].rubric).empty)):
        return None
    labels = np.array([[judge.values.get(key, -1) for key in keys] for judge in judges])
    counts = np.column_stack([(labels == label).sum(0) for label in scale])
    alike = (counts.max(1) == counts.sum(1)).tolist()
    return none_if_nan(stats.alpha(counts, _usable(_weights(snapshot, judges, keys), alike)))


def _off_scale_notes(rubric: Rubric, judges: dict[str, LabelSet]) -> list[str]:
    beyond = {
        name: [label for label in found.values.values() if label not in rubric.values]
        for name, found in judges.items()
    }
    return [
        f"{name} gave {some(map(str, sorted(set(labels))))} to {counted(len(labels), 'item')}, and the {rubric.name} "
        f"rubric ends at {rubric.values[-1]}. That counts as a label of its own; check that the scales are alike."
        for name, labels in beyond.items()
        if labels
    ]


def _sample_notes(who: str, weights: Floats, alike: Sequence[bool], aside: int) -> list[str]:
    said = []
    if _is_uneven(_usable(weights, alike)):
        said.append(
            "The figures allow for each item's chance of being drawn, and so are for all items. "
            f"They are about as sure as from {_effective_size(weights):,.0f} drawn evenly."
        )
        if undrawn := int((weights == 0).sum()):
            said.append(f"Not used for them, as no sample drew them: {counted(undrawn, 'item')}.")
    elif _is_uneven(weights):
        said.append(
            "The figures are for these items alone. They are not estimated for all, as "
            f"{_why_no_estimate(weights, alike)}."
        )
    if aside:
        said.append(f"Left out, as one of them set it aside: {counted(aside, 'item')}.")
    return [f"{who}. {' '.join(said)}"] if said else []


def _agreed(
    snapshot: Snapshot, judges: dict[str, LabelSet], keys: list[ItemId], weights: Floats, scale: list[int]
) -> Agreed:
    one, other = judges.values()
    first_labels, second_labels = (np.array([judge.values[key] for key in keys]) for judge in (one, other))
    first, second = np.searchsorted(scale, first_labels), np.searchsorted(scale, second_labels)
    table = stats.confusion(first, second, len(scale), weights)
    counts = np.eye(len(scale), dtype=np.int64)[first] + np.eye(len(scale), dtype=np.int64)[second]
    gaps = (first_labels - second_labels).astype(float)
    topics = numbered(key.topic for key in keys)
    answered = snapshot.answers.keys() & {(key.run, key.topic) for key in keys}
    words = {ids: np.log2(len(snapshot.answers[ids].text.split()) + 1) for ids in answered}
    lengths = np.array([words.get((key.run, key.topic), 0) for key in keys], float)
    # Against the other answers to one question.
    lengths -= (np.bincount(topics, weights * lengths) / np.bincount(topics, weights).clip(1e-12))[topics]
    figures = (
        np.trace(table) / table.sum(),
        stats.kappa(table),
        stats.kappa(table, weighted=True),
        stats.alpha(counts, weights),
        *_taus(snapshot, one, other, keys),
        *stats.clustered_slope(np.ones(len(keys)), gaps, topics, weights),
        *stats.clustered_slope(lengths.round(9), gaps, topics, weights),
    )
    sure = np.array([one.rubric.confidence(one.labels[key].label) or 0 for key in keys])
    worst = [keys[at] for at in np.lexsort((-sure, -np.abs(gaps)))[:WORST] if gaps[at]]
    disagreements = [Disagreement(key, one.labels[key], other.labels[key]) for key in worst]
    confusion = stats.confusion(first, second, len(scale)).astype(int).tolist()
    details = confusion, disagreements, int((gaps == 0).sum()), _is_uneven(weights)
    return Agreed._make((one.rubric.name, *judges, len(keys), *map(none_if_nan, figures), *details))


def _taus(snapshot: Snapshot, one: LabelSet, other: LabelSet, keys: list[ItemId]) -> tuple[float, float]:
    """Between runs and within topics, on the rubric's primary measure over the shared items alone."""
    if not (measure := primary_measure(snapshot, one.rubric)):
        return np.nan, np.nan
    grids = [
        measure.grid(snapshot, LabelSet(judge.rubric, None, {key: judge.given[key] for key in keys}))
        for judge in (one, other)
    ]
    first, second = (np.where(grid.judged > 0, grid.values, np.nan) for grid in grids)
    means = [np.nanmean(values[~np.isnan(first).all(1)], axis=1) for values in (first, second)]
    within = [tau for a, b in zip(first.T, second.T, strict=True) if not np.isnan(tau := stats.tau(a, b))]
    return stats.tau(*means), float(np.mean(within or np.nan))
