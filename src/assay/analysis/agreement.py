"""Judges held against each other, people or models, on the items that both labelled."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from assay.measures import primary_measure
from assay.measures.corrected import numbered
from assay.records import Key, Label
from assay.rubrics import Rubric
from assay.snapshot import Labelling, Snapshot, sources_named
from assay.stats import agreement as stats
from assay.store.labels import current_sources

WORST = 10


class Disagreement(NamedTuple):
    key: Key
    first: Label
    second: Label


class Agreed(NamedTuple):
    """A figure is None where there is too little to tell."""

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
    confusion: list[list[int]]  # the first's labels down, the second's across
    worst: list[Disagreement]


def judges_of(study: Snapshot, rubric: Rubric, names: Sequence[str] = ()) -> dict[str, Labelling]:
    """By name, models first. A person's blind labels and post-edited ones are two judges."""
    sources = current_sources(study.db, rubric.name)
    found = {}
    for name in names or [source.name for source in sources.values()]:
        chosen = sources_named(name, sources)
        for post_edited in (False, True):
            labelling = study.bind(rubric, chosen, post_edited=post_edited)
            if labelling.given.keys() - study.items(rubric).empty:
                found[f"{name} (post-edited)" if post_edited else name] = labelling
    return dict(
        sorted(
            found.items(), key=lambda entry: (not (entry[1].source and entry[1].source.is_model), entry[0])
        )
    )


def agreements(
    study: Snapshot, rubric: Rubric, names: Sequence[str] = ()
) -> tuple[list[Agreed], float | None]:
    """Each pair of judges that share items; and, for more than two, Krippendorff's alpha over all."""
    sources = current_sources(study.db, rubric.name).values()
    if sum(1 if source.is_model else 2 for source in sources) < 2:
        return [], None
    judges, empty = judges_of(study, rubric, names), study.items(rubric).empty
    # Empty text gets its label from no judge, so agreement on it means nothing.
    given = {
        name: {
            key: rubric.values.index(value)
            for key, value in found.values.items()
            if key not in empty and value in rubric.values
        }
        for name, found in judges.items()
    }
    pairs = [
        _agreed(study, (first, second), judges, given)
        for first, second in combinations(judges, 2)
        if given[first].keys() & given[second].keys()
    ]
    rows = {key: at for at, key in enumerate({key for labels in given.values() for key in labels})}
    counts = np.zeros((len(rows), len(rubric.values)), np.int64)
    for labels in given.values():
        counts[[rows[key] for key in labels], list(labels.values())] += 1
    return pairs, _figure(stats.alpha(counts)) if len(pairs) > 1 else None


def _agreed(
    study: Snapshot, names: tuple[str, str], judges: dict[str, Labelling], given: dict[str, dict[Key, int]]
) -> Agreed:
    one, other = (judges[name] for name in names)
    rubric, keys = one.rubric, sorted(given[names[0]].keys() & given[names[1]].keys())
    first, second = (np.array([given[name][key] for key in keys]) for name in names)
    table = stats.confusion(first, second, len(rubric.values))
    counts = np.eye(len(table), dtype=np.int64)[first] + np.eye(len(table), dtype=np.int64)[second]
    gaps = np.array(rubric.values, float)[first] - np.array(rubric.values)[second]
    topics = numbered(key.topic for key in keys)
    answered = study.answers.keys() & {(key.run, key.topic) for key in keys}
    words = {ids: np.log2(len(study.answers[ids].text.split()) + 1) for ids in answered}
    lengths = np.array([words.get((key.run, key.topic), 0) for key in keys], float)
    lengths -= (np.bincount(topics, lengths) / np.bincount(topics))[topics]  # answers to one question
    figures = (
        np.trace(table) / len(keys),
        stats.kappa(table),
        stats.kappa(table, weighted=True),
        stats.alpha(counts),
        *_taus(study, one, other, keys),
        *stats.clustered_slope(np.ones(len(keys)), gaps, topics),
        *stats.clustered_slope(lengths.round(9), gaps, topics),
    )
    sure = np.array([rubric.confidence(one.labels[key].verdict) or 0 for key in keys])
    worst = [keys[at] for at in np.lexsort((-sure, -np.abs(gaps)))[:WORST] if gaps[at]]
    disagreements = [Disagreement(key, one.labels[key], other.labels[key]) for key in worst]
    return Agreed._make(
        (rubric.name, *names, len(keys), *map(_figure, figures), table.tolist(), disagreements)
    )


def _taus(study: Snapshot, one: Labelling, other: Labelling, keys: list[Key]) -> tuple[float, float]:
    """Between runs and within topics, on the rubric's primary measure over the shared items alone."""
    if not (measure := primary_measure(study, one.rubric)):
        return np.nan, np.nan
    grids = [
        measure.grid(study, Labelling(own.rubric, None, {key: own.given[key] for key in keys}))
        for own in (one, other)
    ]
    first, second = (np.where(grid.judged > 0, grid.values, np.nan) for grid in grids)
    means = [np.nanmean(values[~np.isnan(first).all(1)], axis=1) for values in (first, second)]
    within = [tau for a, b in zip(first.T, second.T, strict=True) if not np.isnan(tau := stats.tau(a, b))]
    return stats.tau(*means), float(np.mean(within or np.nan))


def _figure(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
