"""A measure turns a study into a grid of values by run and topic. The grid gives the scores and their differences."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from itertools import compress, product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import Cell, Score
from assay.scoring.logs import logs_of
from assay.scoring.stats.arrays import (
    TOLERANCE,
    Flags,
    Floats,
    Groups,
    Ints,
    map_arrays,
    merged_copies,
    numbered,
    positions,
    runs_ahead,
    sums_by,
)
from assay.scoring.stats.intervals import MeanStats, Scale, difference_stats, mean_stats
from assay.scoring.stats.significance import unpaired_test

if TYPE_CHECKING:
    from assay.scoring.judge_uncertainty import JudgeUncertainty

ALL_TOPICS = "all"  # the `topic_id` of a run's mean


@dataclass(frozen=True)
class Measure(ABC):
    """A measure scores every run on every topic. measures/formula.py shows how to add one."""

    name: str
    about: str  # a sentence for the report
    rubric: str | None  # the rubric whose labels it needs
    _: KW_ONLY
    # If this test passes, the measure is scored by default. One that a rubric lists needs no such test.
    shown_if: Callable[[Snapshot], object] | None = None

    @abstractmethod
    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> "Grid": ...

    def is_shown(self, snapshot: Snapshot) -> bool:
        return bool(self.shown_if and self.shown_if(snapshot))


class Differences(NamedTuple):
    """A difference is the first run's score minus the second's. Each array has an entry for each pair of runs."""

    gaps: Floats  # a row for each pair, and a column for each topic or cluster; 0 where either has no score
    stats: MeanStats
    p_floor: Floats  # a lower bound on each p-value, from errors other than the choice of topics


class MissingItems(NamedTuple):
    """Missing items have no label yet, and could change the differences between a grid's runs."""

    runs: Flags  # true for the runs that have missing items
    # Given pairs, it returns their differences if those items were worst for the first and best for the second.
    least_differences: Callable[[Ints], Differences]


class Confirmation(NamedTuple):
    """A confirmation says what the items that a checker relabelled show about two runs on one measure."""

    checked: int = 0  # the number of items
    p: float = 1  # two-sided, and valid wherever the checking stopped
    ahead: str | None = None
    is_complete: bool = False  # every item on which the two runs differ is checked
    is_futile: bool = False  # the checker sees no difference, and more items are unlikely to change that
    is_disputed: bool = False  # the checker has contradicted the judge on the two runs, under any rubric


@dataclass
class Grid:
    """A grid holds one measure's values, with a row for each run and a column for each topic.

    An argument named `pairs` has a line for each pair of runs, with the row numbers of the two.
    """

    measure: str
    runs: list[str]
    topics: list[str]
    values: Floats  # NaN where there is no score
    judged: Ints  # the number of items with a label
    total: Ints  # and of all items
    notes: list[str] = field(default_factory=list)
    is_count: bool = False  # a count, such as NumRet, is summed over topics
    is_of_rankings: bool = False  # it scores rankings, and not answers
    lower_is_better: bool = False
    scale: Scale = (0, 1)
    clusters: Groups = None  # topics in one cluster are not independent evidence
    copies: Groups = None  # topics with the same number are one question, and together count as one topic
    cluster_ids: list[str] = field(default_factory=list)  # the first topic of each cluster
    cluster_name: str = "conversation"  # what messages call a cluster
    unasked: Flags | None = None  # None if every run was asked every topic
    unpaired: Flags | None = None  # for every two runs, whether they are logs that share no topic
    find_missing: Callable[["Grid"], MissingItems | None] | None = None  # only comparisons call it
    uncertainty: "JudgeUncertainty | None" = None  # set for a model's labels that no sample corrects

    @classmethod
    def of_zeros(cls, measure: str, runs: list[str], topics: list[str]) -> "Grid":
        shape = len(runs), len(topics)
        return cls(measure, runs, topics, np.zeros(shape), *np.zeros((2, *shape), np.int64))

    def with_values(self, values: Floats) -> "Grid":
        """Return a grid on the same topics and scale, whose rows have these values and no names."""
        counts = np.ones(values.shape, np.int64)
        shared = {name: getattr(self, name) for name in ("is_count", "scale", "clusters", "copies")}
        return Grid(self.measure, [""] * len(values), self.topics, values, counts, counts, **shared)

    def cells(self) -> Iterator[tuple[tuple[int, ...], Cell]]:
        """Yield each cell's index, with its run and topic."""
        return zip(np.ndindex(self.values.shape), product(self.runs, self.topics), strict=True)

    def array_of(self, amounts: Mapping[Cell, float], default: float = 0) -> Floats:
        """Return an array of the grid's shape that has these amounts in their cells, and `default` elsewhere."""
        array = np.full(self.values.shape, default, float)
        row, column = positions(self.runs), positions(self.topics)
        for (run, topic), amount in amounts.items():
            if run in row and topic in column:
                array[row[run], column[topic]] = amount
        return array

    def flags(self, cells: Collection[Cell]) -> Flags:
        """Return an array of the grid's shape that is true in these cells."""
        return self.array_of(dict.fromkeys(cells, 1)) > 0

    def sum_by_cell(self, cells: Ints, amounts: Floats | Flags | None = None) -> Floats:
        """Sum the items' amounts, or else count the items, given each item's position in the flattened grid."""
        return np.bincount(cells, amounts, self.values.size).reshape(self.values.shape).astype(float)

    def leave_out(self, cells: Collection[Cell]) -> None:
        """Take these cells out of the scores, and count each as an item that was not judged."""
        at = self.flags(cells)
        self.values[at], self.judged[at], self.total[at] = np.nan, 0, 1

    def prefer_lower(self, snapshot: Snapshot) -> None:
        """Mark lower values as better, and leave out absent and empty answers, which would earn the best score."""
        self.lower_is_better = True
        self.leave_out(snapshot.silent)

    def leave_out_absences(self, snapshot: Snapshot) -> None:
        """Leave out the topics on which the call to a system failed, and those that a run was never asked."""
        failed, unasked = absences(snapshot, of_rankings=self.is_of_rankings)
        self.leave_out(failed)
        at = self.flags(unasked)
        if at.any():
            self.values[at], self.judged[at], self.total[at], self.unasked = np.nan, 0, 0, at
            is_log, asked = np.isin(self.runs, list(logs_of(snapshot).runs)), (~at).astype(np.float32)
            self.unpaired = np.outer(is_log, is_log) & (asked @ asked.T == 0) if is_log.any() else None

    def group_topics(self, snapshot: Snapshot) -> None:
        """Find the clusters of topics and the copies of questions. As in trec_eval, rankings count every copy."""
        conversations, copies = logs_of(snapshot).clusters
        self.clusters = groups_of(self.topics, conversations)
        self.copies = None if self.is_of_rankings else groups_of(self.topics, copies)
        self.cluster_ids = list(dict.fromkeys(conversations.get(topic, topic) for topic in self.topics))
        has_turns = any(topic.history or topic.conversation for topic in snapshot.published.values())
        self.cluster_name = "conversation" if has_turns else "distinct question"

    def missing(self) -> MissingItems | None:
        return self.find_missing(self) if self.find_missing else None

    @property
    def estimates(self) -> Floats:
        """Return the per-topic numbers whose mean is each run's score."""
        if self.is_count:
            return np.asarray(self.values * (~np.isnan(self.values)).sum(1, keepdims=True))
        return self.values

    @property
    def bounds(self) -> Scale:
        """Return the scale, extended to any value outside it, such as the 0 of an unanswered topic."""
        return np.nanmin(self.values, initial=self.scale[0]), np.nanmax(self.values, initial=self.scale[1])

    @property
    def has_score(self) -> Flags:
        """Return which runs have a score. A run with no judged answer has none, despite its unanswered topics' 0s."""
        is_empty = np.isnan(self.values)
        return np.asarray(~is_empty.all(1) & (self.judged.any(1) | ~(self.total * is_empty).any(1)))

    @property
    def scored_runs(self) -> list[str]:
        return list(compress(self.runs, self.has_score))

    @property
    def unscored(self) -> Flags:
        """Return the cells in which a run was asked, and has no score."""
        is_empty = np.isnan(self.estimates)
        return is_empty if self.unasked is None else is_empty & ~self.unasked

    def unscored_topics(self, run: str) -> int:
        return int(self.unscored[self.runs.index(run)].sum())

    def asked_topics(self, run: str) -> int:
        unasked = 0 if self.unasked is None else int(self.unasked[self.runs.index(run)].sum())
        return len(self.topics) - unasked

    def shared_topics(self, one: str, other: str) -> int:
        """Count the topics on which both runs have a score."""
        return int((~np.isnan(self.values[[self.runs.index(one), self.runs.index(other)]])).all(0).sum())

    def stats(self) -> MeanStats:
        """Return the statistics of each run's score."""
        stats = mean_stats(merged_copies(self.estimates, self.copies), self.bounds, self.clusters)
        if self.uncertainty:
            return stats._replace(measurement_error=self.uncertainty.measurement_error())
        return stats

    def means(self, *, these_topics: bool = False) -> tuple[Floats, Floats, Floats]:
        """Return each run's score, and the two ends of its 95% interval."""
        stats = self.stats()
        return (stats.mean, stats.mean, stats.mean) if these_topics else (stats.mean, *stats.interval())

    def mean_scores(self, *, these_topics: bool = False) -> Iterator[Score]:
        figures = np.where(self.has_score, self.means(these_topics=these_topics), np.nan).T
        for row, run in enumerate(self.runs):
            value, low, high = map(none_if_nan, figures[row])
            judged, total = int(self.judged[row].sum()), int(self.total[row].sum())
            yield Score(run, ALL_TOPICS, self.measure, value, low, high, judged, total)

    def topic_scores(self) -> Iterator[Score]:
        for at, (run, topic) in self.cells():
            value, judged, total = none_if_nan(self.values[at]), int(self.judged[at]), int(self.total[at])
            yield Score(run, topic, self.measure, value, None, None, judged, total)

    def standings(self) -> Floats:
        """Return the numbers by which runs are ranked, which run in the same direction as their scores.

        If runs were asked different topics, a run ranks by how many others beat it on the topics that the two share.
        Logs that share no topic are compared by their scores.
        """
        if self.unasked is None:
            return self.means()[0]
        sign = -1 if self.lower_is_better else 1
        ahead = runs_ahead(sign * merged_copies(self.estimates, self.copies))
        if self.unpaired is not None:
            scores = sign * self.means()[0]
            ahead += (self.unpaired & (scores[:, None] - scores > TOLERANCE)).sum(0)
        return np.asarray(-sign * ahead, float)

    def are_unpaired(self, pairs: Ints) -> Flags:
        """Return which pairs are logs with no topic in common."""
        return np.zeros(len(pairs), bool) if self.unpaired is None else self.unpaired[*pairs.T]

    def is_unpaired(self, one: str, other: str) -> bool:
        return self.unpaired is not None and bool(self.unpaired[self.runs.index(one), self.runs.index(other)])

    def contrasts(self, pairs: Ints) -> Differences:
        """Return the paired differences, or for logs with no topic in common, the difference of their scores.

        An unpaired difference has no per-topic gaps, and its `p_floor` is its p-value.
        """
        is_paired = ~self.are_unpaired(pairs)
        if is_paired.all():
            return self.differences(pairs)
        stats, p = unpaired_test(self.stats(), self.means(), pairs)
        if not is_paired.any():
            return Differences(np.zeros((len(pairs), 0)), stats, p)

        def merged(of_all: Floats, of_paired: Floats) -> Floats:
            result = of_all.copy()
            result[is_paired] = of_paired
            return result

        paired = self.differences(pairs[is_paired])
        return map_arrays(merged, Differences(np.zeros((len(pairs), paired.gaps.shape[1])), stats, p), paired)

    def differences(self, pairs: Ints) -> Differences:
        """Return the paired differences, on the topics that each pair shares."""
        sides, of_runs = self._without_shared_faults(pairs), self.stats()
        if sides is None:
            gaps = np.subtract(*merged_copies(self.estimates, self.copies)[pairs.T])
        else:
            gaps = merged_copies(sides[0] - sides[1], self.copies)
        stats = difference_stats(gaps, of_runs.mean[pairs], self.bounds, self.clusters)
        if self.uncertainty:
            stats = stats._replace(measurement_error=of_runs.measurement_error.of_gaps(pairs))
        return Differences(self.to_flip(gaps), stats, np.zeros(len(pairs)))

    def to_flip(self, gaps: Floats) -> Floats:
        """Sum per-topic gaps by cluster, since the test flips the signs of a cluster's topics together."""
        return np.nan_to_num(gaps, copy=False) if self.clusters is None else sums_by(self.clusters, gaps)

    def head_to_head(self, first: int, second: int) -> Floats:
        """Return a row of per-topic values for each of two runs."""
        return self._sides(np.array([[first, second]]))[:, 0]

    def tally(self, pairs: Ints) -> Ints:
        """Count the first run's wins, ties and losses in each pair."""
        if self.are_unpaired(pairs).all():
            return np.zeros((len(pairs), 3), np.int64)
        leads = np.subtract(*self._sides(pairs[:, ::-1] if self.lower_is_better else pairs))
        results = leads > TOLERANCE, np.abs(leads) <= TOLERANCE, leads < -TOLERANCE
        return np.column_stack([result.sum(1) for result in results])

    def _sides(self, pairs: Ints) -> Floats:
        grid = self.uncertainty.by_labels if self.uncertainty else self
        sides = grid._without_shared_faults(pairs)
        return grid.values[pairs.T] if sides is None else sides

    def _without_shared_faults(self, pairs: Ints) -> Floats | None:
        """Return both sides' values, ignoring faults in sentences that both runs have; or None if there are none."""
        is_shared = self.uncertainty.shared_faults(pairs) if self.uncertainty else None
        if is_shared is None:
            return None
        sides = self.values[pairs.T]
        return np.where(is_shared & ~np.isnan(sides), self.scale[0], sides)


def groups_of(topics: list[str], firsts: Mapping[str, str]) -> Groups:
    """Number the topics' groups, given each topic's first group member. Return None if no two share a group."""
    groups = numbered(firsts.get(topic, topic) for topic in topics)
    return groups if groups.max(initial=-1) + 1 < len(groups) else None


def absences(snapshot: Snapshot, *, of_rankings: bool) -> tuple[set[Cell], set[Cell]]:
    """Return the cells where the call to the system failed, and the cells where the run was never asked."""
    if not of_rankings:
        return snapshot.unfinished, snapshot.unasked
    # A run with rankings apart from its answers follows trec_eval's rule, by which a missing topic scores 0.
    ranked = snapshot.rankings.keys()
    ranking_runs = {run for run, _ in ranked - snapshot.stored_answers.keys()}
    unasked = {(run, topic) for run, topic in snapshot.unasked if run not in ranking_runs}
    return snapshot.unfinished - ranked, unasked | (set(product(ranking_runs, snapshot.reworded)) - ranked)


def none_if_nan(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
