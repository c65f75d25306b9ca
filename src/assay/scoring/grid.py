"""A measure's values for every run and topic, and the scores that follow from them."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import Cell, Score
from assay.scoring.logs import logs_of
from assay.scoring.stats.arrays import (
    TOLERANCE,
    Flags,
    Floats,
    Groups,
    Ints,
    merged_copies,
    numbered,
    runs_ahead,
    sums_by,
)
from assay.scoring.stats.intervals import MeanStats, MeasurementError, Scale, difference_stats, mean_stats
from assay.scoring.stats.unpaired import unpaired_test
from assay.wording import counted, some

Counts = NDArray[np.int64]

ALL_TOPICS = "all"


class Differences(NamedTuple):
    """First run less second, for several pairs."""

    gaps: (
        Floats  # a row for each pair, and a column for each topic or cluster; 0 where either run has no score
    )
    stats: MeanStats
    p_floor: Floats  # what there is besides the topics to keep a difference in doubt


class MissingItems(NamedTuple):
    """What the items that a grid lacks could do to the differences between its runs."""

    runs: Flags  # those that have missing items
    # For pairs of runs, the differences if those items gave the first its lowest scores and the second its highest.
    least_differences: Callable[[Ints], Differences]


class Confirmation(NamedTuple):
    """What the checked items say of two runs on one measure."""

    checked: int = 0  # items
    p: float = 1  # two-sided, and valid wherever the checking stopped
    ahead: str | None = None
    is_complete: bool = False  # every item on which the two differ is checked
    is_futile: bool = False  # the checker sees no difference, and more items are unlikely to change that
    is_disputed: bool = False  # the checker has contradicted the judge on the two runs, under any rubric


class Judging(Protocol):
    """What a comparison must know of the model whose labels a grid has. `pairs` has two runs' rows on each line."""

    @property
    def by_probabilities(self) -> "Grid":
        """The same measure, from the judge's probabilities."""

    @property
    def by_labels(self) -> "Grid":
        """The same measure, with each item that checks have corrected by estimate at its most probable label."""

    @property
    def confirmations(self) -> Mapping[frozenset[str], Confirmation]:
        """For each pair of runs that has checked items, under any rubric."""

    def allowance(self, pairs: Ints) -> Floats:
        """Return the largest gap that the judge's bias could make between each pair."""

    def shared_faults(self, pairs: Ints) -> Flags | None:
        """Return, for each side, pair and topic, whether a fault there is only in text that the other run has too."""

    def measurement_error(self) -> MeasurementError:
        """Return the error of each run's score that comes from correcting it by few checked items."""


@dataclass
class Grid:
    """Each array has a row for each run and a column for each topic."""

    measure: str
    runs: list[str]
    topics: list[str]
    values: Floats  # NaN where there was something to judge and none of it was judged
    judged: Counts
    total: Counts
    notes: list[str] = field(default_factory=list)
    is_count: bool = False  # such as NumRet, which is summed over topics
    is_of_rankings: bool = False  # as against answers
    lower_is_better: bool = False
    scale: Scale = (0, 1)
    clusters: Groups = None
    copies: Groups = None  # topics with the same number are one question, and together weigh as one topic
    cluster_ids: list[str] = field(default_factory=list)  # the first topic of each
    cluster_name: str = "conversation"  # what a cluster is called in messages
    unasked: Flags | None = None  # None where every run was asked every topic
    unpaired: Flags | None = None  # for each two runs, whether they are logs that share no topic
    find_missing: Callable[["Grid"], MissingItems | None] | None = (
        None  # only comparisons need that, so it waits for one
    )
    uncertainty: Judging | None = (
        None  # None where the labels are people's, or corrected by a sample of theirs
    )

    @classmethod
    def of_zeros(cls, measure: str, runs: list[str], topics: list[str]) -> "Grid":
        shape = len(runs), len(topics)
        return cls(
            measure, runs, topics, np.zeros(shape), np.zeros(shape, np.int64), np.zeros(shape, np.int64)
        )

    def cells(self) -> Iterator[tuple[tuple[int, int], tuple[str, str]]]:
        """Each cell's index, and its run and topic."""
        for row, run in enumerate(self.runs):
            for column, topic in enumerate(self.topics):
                yield (row, column), (run, topic)

    def flags(self, cells: Collection[tuple[str, str]]) -> Flags:
        """Return an array that is true at these runs and topics."""
        if not cells:
            return np.zeros(self.values.shape, bool)
        return np.fromiter((ids in cells for _, ids in self.cells()), bool).reshape(self.values.shape)

    def leave_out(self, cells: Collection[tuple[str, str]]) -> None:
        """Take these cells out of the scores, and count each as an item that was not judged."""
        at = self.flags(cells)
        self.values[at], self.judged[at], self.total[at] = np.nan, 0, 1

    def leave_out_absences(self, snapshot: Snapshot) -> None:
        """Leave out the topics on which the call to a system failed, and those that a run was never asked."""
        failed, unasked = absences(snapshot, of_rankings=self.is_of_rankings)
        self.leave_out(failed)
        if (at := self.flags(unasked)).any():
            self.values[at], self.judged[at], self.total[at], self.unasked = np.nan, 0, 0, at
            is_log = np.array([run in logs_of(snapshot).runs for run in self.runs])
            asked = (~at).astype(np.float32)
            self.unpaired = np.outer(is_log, is_log) & (asked @ asked.T == 0) if is_log.any() else None

    def with_values(self, values: Floats) -> "Grid":
        """Return a grid on the same topics and scale, whose rows have these values and no names."""
        counts = np.ones(values.shape, np.int64)
        return Grid(
            self.measure,
            [""] * len(values),
            self.topics,
            values,
            counts,
            counts,
            is_count=self.is_count,
            scale=self.scale,
            clusters=self.clusters,
            copies=self.copies,
        )

    def group_topics(self, snapshot: Snapshot) -> None:
        """Find the topics that are no independent evidence. Retrieval measures weigh each, as trec_eval does."""
        clusters = logs_of(snapshot).clusters
        self.clusters, copies = (groups_of(self.topics, firsts) for firsts in clusters)
        self.copies = None if self.is_of_rankings else copies
        self.cluster_ids = list(
            dict.fromkeys(clusters.conversations.get(topic, topic) for topic in self.topics)
        )
        has_turns = any(topic.history or topic.conversation for topic in snapshot.published.values())
        self.cluster_name = "conversation" if has_turns else "distinct question"

    def missing(self) -> MissingItems | None:
        return self.find_missing(self) if self.find_missing else None

    def prefer_lower(self, snapshot: Snapshot) -> None:
        """Silence would earn the best score, so unanswered and empty topics are left out."""
        self.lower_is_better = True
        self.leave_out(snapshot.silent)

    @property
    def estimates(self) -> Floats:
        """What a run's score is the mean of."""
        if self.is_count:
            return np.asarray(self.values * (~np.isnan(self.values)).sum(1, keepdims=True))
        return self.values

    @property
    def bounds(self) -> Scale:
        """The scale, with room for the 0 of an unanswered topic where that lies below it."""
        return np.nanmin(self.values, initial=self.scale[0]), np.nanmax(self.values, initial=self.scale[1])

    def stats(self) -> MeanStats:
        """Of each run's score."""
        spread = mean_stats(merged_copies(self.estimates, self.copies), self.bounds, self.clusters)
        return (
            spread._replace(measurement_error=self.uncertainty.measurement_error())
            if self.uncertainty
            else spread
        )

    def are_unpaired(self, pairs: Ints) -> Flags:
        """Return which pairs are logs with no topic in common. `pairs` has the rows of two runs on each line."""
        return np.zeros(len(pairs), bool) if self.unpaired is None else self.unpaired[*pairs.T]

    def is_unpaired(self, one: str, other: str) -> bool:
        return self.unpaired is not None and bool(self.unpaired[self.runs.index(one), self.runs.index(other)])

    def contrasts(self, pairs: Ints) -> Differences:
        """Return the differences topic by topic; but for unpaired logs, those between their scores.

        An unpaired difference has no gaps to flip, and its `least_p` is its whole test.
        """
        is_unpaired = self.are_unpaired(pairs)
        if not is_unpaired.any():
            return self.differences(pairs)
        spread, least_p = unpaired_test(self.stats(), self.means(), pairs)
        if is_unpaired.all():
            return Differences(np.zeros((len(pairs), 0)), spread, least_p)
        paired = self.differences(pairs[~is_unpaired])
        gaps = np.zeros((len(pairs), paired.gaps.shape[1]))
        gaps[~is_unpaired], least_p[~is_unpaired] = paired.gaps, paired.p_floor
        return Differences(gaps, spread.with_entries(~is_unpaired, paired.stats), least_p)

    def differences(self, pairs: Ints) -> Differences:
        """Return the differences on the topics that each pair shares."""
        if (sides := self._without_shared_faults(pairs)) is None:
            estimates = merged_copies(self.estimates, self.copies)
            gaps = estimates[pairs[:, 0]] - estimates[pairs[:, 1]]
        else:
            gaps = merged_copies(sides[0] - sides[1], self.copies)
        of_runs = self.stats()
        spread = difference_stats(gaps, of_runs.mean[pairs], self.bounds, self.clusters)
        if self.uncertainty:
            spread = spread._replace(measurement_error=of_runs.measurement_error.of_gaps(pairs))
        return Differences(self.to_flip(gaps), spread, np.zeros(len(pairs)))

    def _without_shared_faults(self, pairs: Ints) -> Floats | None:
        """Return each side's values where a fault in a sentence that both runs have is no fault; None if none is."""
        is_shared = self.uncertainty.shared_faults(pairs) if self.uncertainty else None
        if is_shared is None:
            return None
        sides = self.values[pairs.T]
        return np.where(is_shared & ~np.isnan(sides), self.scale[0], sides)

    def to_flip(self, gaps: Floats) -> Floats:
        """A test flips the signs of all a cluster's topics together."""
        return np.nan_to_num(gaps, copy=False) if self.clusters is None else sums_by(self.clusters, gaps)

    def head_to_head(self, first: int, second: int) -> Floats:
        """What each of two runs got on each topic."""
        return self._sides(np.array([[first, second]]))[:, 0]

    def _sides(self, pairs: Ints) -> Floats:
        grid = self.uncertainty.by_labels if self.uncertainty else self
        sides = grid._without_shared_faults(pairs)
        return grid.values[pairs.T] if sides is None else sides

    def tally(self, pairs: Ints) -> Counts:
        """For each pair, the first run's wins, ties and losses."""
        if self.are_unpaired(pairs).all():
            return np.zeros((len(pairs), 3), np.int64)
        leads = np.subtract(*self._sides(pairs))
        if self.lower_is_better:
            leads = -leads
        return np.column_stack(
            [(leads > TOLERANCE).sum(1), (np.abs(leads) <= TOLERANCE).sum(1), (leads < -TOLERANCE).sum(1)]
        )

    @property
    def scored_runs(self) -> list[str]:
        return [run for row, run in enumerate(self.runs) if self.has_score(row)]

    def has_score(self, row: int) -> bool:
        """Zeros for unanswered topics are no score of a run whose answers were never judged."""
        scored = ~np.isnan(self.values[row])
        return bool(scored.any() and (self.judged[row].any() or not self.total[row, ~scored].any()))

    @property
    def unscored(self) -> Flags:
        """The cells in which a run was asked, and has no score."""
        is_empty = np.isnan(self.estimates)
        return is_empty if self.unasked is None else is_empty & ~self.unasked

    def unscored_topics(self, run: str) -> int:
        return int(self.unscored[self.runs.index(run)].sum())

    def asked_topics(self, run: str) -> int:
        unasked = 0 if self.unasked is None else int(self.unasked[self.runs.index(run)].sum())
        return len(self.topics) - unasked

    def shared_topics(self, one: str, other: str) -> int:
        """Return on how many topics both runs have a score."""
        return int((~np.isnan(self.values[[self.runs.index(one), self.runs.index(other)]])).all(0).sum())

    def standings(self) -> Floats:
        """Return what the runs are ranked by, which runs the same way as their scores.

        If they were asked different topics, that is how many runs are better on the topics that the two share.
        Logs that share none go by their scores.
        """
        if self.unasked is None:
            return self.means()[0]
        sign = -1 if self.lower_is_better else 1
        ahead = runs_ahead(sign * merged_copies(self.estimates, self.copies))
        if self.unpaired is not None:
            scores = sign * self.means()[0]
            ahead += (self.unpaired & (scores[:, None] - scores > TOLERANCE)).sum(0)
        return np.asarray(-sign * ahead, float)

    def topic_scores(self) -> Iterator[Score]:
        for at, (run, topic) in self.cells():
            value = none_if_nan(self.values[at])
            yield Score(
                run, topic, self.measure, value, None, None, int(self.judged[at]), int(self.total[at])
            )

    def means(self, *, these_topics: bool = False) -> tuple[Floats, Floats, Floats]:
        """Each run's score, and the ends of its interval."""
        spread = self.stats()
        low, high = (spread.mean, spread.mean) if these_topics else spread.interval()
        return spread.mean, low, high

    def mean_scores(self, *, these_topics: bool = False) -> Iterator[Score]:
        figures = np.column_stack(self.means(these_topics=these_topics))
        for row, run in enumerate(self.runs):
            value, low, high = map(none_if_nan, figures[row]) if self.has_score(row) else (None, None, None)
            judged, total = int(self.judged[row].sum()), int(self.total[row].sum())
            yield Score(run, ALL_TOPICS, self.measure, value, low, high, judged, total)

    def notes_on_left_out(self) -> list[str]:
        """A note on the topics that leave a run's mean, if any do."""
        runs = self._runs_with_unscored_topics()
        where = f"{counted(int(self.unscored.sum()), 'topic')} with no answer, or nothing judged"
        return [f"Left out of their run's mean: {where}, in {runs}."] if runs else []

    def _runs_with_unscored_topics(self) -> str:
        counts = zip(self.runs, self.unscored.sum(axis=1), strict=True)
        return some((f"{run} ({counted(count, 'topic')})" for run, count in counts if count), 3)


def groups_of(topics: list[str], firsts: Mapping[str, str]) -> Groups:
    """Number each topic's group, given the first topic of each. Return None if every topic stands alone."""
    groups = numbered(firsts.get(topic, topic) for topic in topics)
    return groups if groups.max(initial=-1) + 1 < len(groups) else None


def absences(snapshot: Snapshot, *, of_rankings: bool) -> tuple[set[Cell], set[Cell]]:
    """Return the runs and topics where the call to the system failed, and those where the run was never asked."""
    if not of_rankings:
        return snapshot.unfinished, snapshot.unasked
    # A run with rankings apart from its answers is held to trec_eval's rules, by which a missing topic scores 0.
    ranking_runs = {run for run, _ in snapshot.rankings.keys() - snapshot.stored_answers.keys()}
    unasked = {(run, topic) for run, topic in snapshot.unasked if run not in ranking_runs}
    unasked |= {
        (run, topic) for run in ranking_runs for topic in snapshot.reworded
    } - snapshot.rankings.keys()
    return snapshot.unfinished - snapshot.rankings.keys(), unasked


def none_if_nan(value: float) -> float | None:
    """None for NaN."""
    return None if np.isnan(value) else float(value)


class Measure(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def rubric(self) -> str | None:
        """The rubric whose labels it needs."""

    @property
    def about(self) -> str:
        """What it measures, in a sentence."""

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid: ...
