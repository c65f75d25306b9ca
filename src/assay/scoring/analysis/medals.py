"""Runs are ranked as in an Olympic medal table: by their count of grade 5, then of grade 4, and so on."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from assay.data.snapshot import PEOPLE, LabelSet, Snapshot
from assay.records import ItemId
from assay.rubrics.rubric import DeclaredMeasure
from assay.scoring.corrected import corrected_grid
from assay.scoring.grid import groups_of
from assay.scoring.logs import logs_of
from assay.scoring.measures import find_measure
from assay.scoring.measures.linear import mean_of
from assay.scoring.scores import Scoring, grid_on_topics
from assay.scoring.stats.arrays import TOLERANCE, Flags, Floats, leads, merged_copies

GRADES = (5, 4, 3, 2, 1)
FITTING_ROUNDS = 500  # of iterative proportional fitting
MIN_START_SHARE = 0.001  # of a group's unknown grades, as scaling can never lift a count of 0


class Standing(NamedTuple):
    """A standing holds one run's grades on the topics with one facet value, or on all topics if `facet` is empty."""

    facet: str
    value: str
    run: str
    counts: tuple[float, ...]  # grade 5 first; whole numbers, unless they are corrected
    unanswered: int
    ungraded: int
    unasked: int
    mean: float | None  # the run's `Grade` on these topics
    rank: int = 0  # 0 for a run with no grades
    best: tuple[str, ...] = ()  # the columns in which the run is best: "5", "1" or "mean"

    @property
    def scored(self) -> int:
        return round(sum(self.counts)) + self.unanswered

    @property
    def questions(self) -> int:
        return self.scored + self.ungraded + self.unasked

    @property
    def shares(self) -> tuple[Fraction, ...]:
        """Return the share of each grade. Ranking by shares means that an ungraded answer costs its run nothing."""
        return tuple(Fraction(count) / (self.scored or 1) for count in self.counts)

    def if_ungraded_were(self, grade: int) -> "Standing":
        counts = tuple(n + self.ungraded * (g == grade) for g, n in zip(GRADES, self.counts, strict=True))
        mean = ((self.mean or 0) * self.scored + grade * self.ungraded) / (self.scored + self.ungraded or 1)
        return self._replace(counts=counts, ungraded=0, mean=round(mean, 9))


class CorrectedGrades:
    """Corrected grades estimate how many of each grade people would give, from a sample of their labels."""

    def __init__(self, snapshot: Snapshot, model: LabelSet) -> None:
        self._by_people, grids = snapshot.label_set(model.rubric, PEOPLE).values, []
        for grade in GRADES:
            credit = tuple(float(value == grade) for value in model.rubric.values)
            share = mean_of(model.rubric, DeclaredMeasure("Share", "", credit, "higher"))
            grids.append(corrected_grid(share, snapshot, model))
        by_run = np.stack([grid.estimates for grid in grids], 1)
        self._estimates = dict(zip(grids[0].runs, by_run, strict=True))
        self._column = {topic: column for column, topic in enumerate(grids[0].topics)}
        self.share_of_fives = {score.run_id: score for score in grids[0].mean_scores(these_topics=True)}
        self.notes = grids[0].notes

    def by_topic(self, run: str, topics: list[str]) -> Floats:
        """Return the run's estimates, with a row for each grade and a column for each topic."""
        return np.asarray(self._estimates[run][:, [self._column[topic] for topic in topics]])

    def counts(self, run: str, groups: list[list[str]]) -> list[tuple[float, ...]]:
        """Return the run's count of each grade in each group of topics. Topics with no estimate are not counted.

        No count is below what people actually gave. The groups' estimates are noisy, so they are scaled to add up to
        the estimates for all topics, where the lower grades share out what the estimated 5s leave.
        """
        by_topic = [self.by_topic(run, topics) for topics in groups]
        known = np.array([_grade_counts(self._by_people, run, topics) for topics in groups])
        excess = np.array([np.nansum(estimates, 1) for estimates in by_topic]) - known
        unknown = np.array([(~np.isnan(estimates[0])).sum() for estimates in by_topic]) - known.sum(1)
        overall = np.maximum(excess.sum(0), 0)
        fives, lower = min(overall[0], unknown.sum()), overall[1:] + TOLERANCE
        totals = np.append(fives, (unknown.sum() - fives) * lower / lower.sum())
        rest = np.maximum(excess, 0) + MIN_START_SHARE * unknown[:, None]
        for _ in range(FITTING_ROUNDS):
            rest *= totals / np.maximum(rest.sum(0), TOLERANCE)
            rest *= (unknown / np.maximum(rest.sum(1), TOLERANCE))[:, None]
        return list(map(tuple, (known + rest).round(6).tolist()))


class MedalRanking:
    """A medal ranking counts and ranks the grades on the `topics` that have reference answers."""

    def __init__(self, snapshot: Snapshot, scoring: Scoring, topics: list[str], is_corrected: bool) -> None:
        self._snapshot, self._scoring, self._grades = snapshot, scoring, scoring.label_sets["grade"]
        self._attempted = snapshot.answers.keys() | snapshot.unfinished
        self._copies = logs_of(snapshot).clusters.copies
        self.has_copies = groups_of(topics, self._copies) is not None
        self.corrected = CorrectedGrades(snapshot, self._grades) if is_corrected else None

    def standings(self, facet: str, groups: dict[str, list[str]]) -> list[Standing]:
        """Return the runs' standings for each value of a facet, best first. `groups` has each value's topics."""
        snapshot, found = self._snapshot, []
        by_run = [self._counts(run, facet, groups) for run in snapshot.answering_runs]
        for topics, counted in zip(groups.values(), zip(*by_run, strict=True), strict=True):
            grid = grid_on_topics(snapshot, self._scoring, find_measure("Grade", snapshot), topics)
            means = {score.run_id: score.value for score in grid.mean_scores()}
            group = [standing._replace(mean=means[standing.run]) for standing in counted]
            # Counts over different questions, or over copies of one question, cannot be compared directly.
            is_uneven = self.has_copies or any(standing.unasked for standing in group)
            margins = self._margins_on_shared_topics(group, topics) if is_uneven else _margins(group)
            bests = [()] * len(group) if is_uneven else _best_columns(group)
            ranked = (
                standing._replace(rank=0 if standing.mean is None else 1 + int(behind), best=best)
                for standing, behind, best in zip(group, _is_ahead(margins).sum(0), bests, strict=True)
            )
            found += sorted(ranked, key=lambda s: (not s.rank, s.rank, [-share for share in s.shares], s.run))
        return found

    def _counts(self, run: str, facet: str, groups: dict[str, list[str]]) -> list[Standing]:
        attempted = [[t for t in topics if (run, t) in self._attempted] for topics in groups.values()]
        if self.corrected:
            counts = self.corrected.counts(run, attempted)
        else:
            counts = [_grade_counts(self._grades.values, run, topics) for topics in attempted]
        standings = []
        for (value, topics), answered, given in zip(groups.items(), attempted, counts, strict=True):
            unasked = sum((run, topic) in self._snapshot.unasked for topic in topics)
            unanswered, ungraded = len(topics) - len(answered) - unasked, len(answered) - round(sum(given))
            standings.append(Standing(facet, value, run, given, unanswered, ungraded, unasked, None))
        return standings

    def _margins_on_shared_topics(self, group: Sequence[Standing], topics: list[str]) -> Floats:
        """Return what `_margins` does, but compare each two runs only on the questions that both were asked."""
        copies = groups_of(topics, self._copies)
        grades = np.array([self._grade_shares(standing.run, topics) for standing in group])
        is_asked = [[(s.run, topic) not in self._snapshot.unasked for topic in topics] for s in group]
        is_ungraded = np.isnan(grades[:, :, 0]) & is_asked
        margins = []
        for at, grade in enumerate(GRADES):
            worst, best = (np.where(is_ungraded, grade == end, grades[:, :, at]) for end in (1, 5))
            margins.append(leads(merged_copies(worst, copies), merged_copies(best, copies)))
        return np.array(margins)

    def _grade_shares(self, run: str, topics: list[str]) -> Floats:
        """Return a row for each topic, with the run's share of each grade there, or NaN if it has no grade."""
        if self.corrected:
            return self.corrected.by_topic(run, topics).T
        snapshot = self._snapshot
        silent = {t for t in topics if (run, t) in snapshot.silent and (run, t) not in snapshot.unfinished}
        given = [self._grades.values.get(ItemId(t, run), 0 if t in silent else np.nan) for t in topics]
        return np.where(np.isnan(given)[:, None], np.nan, np.equal.outer(given, GRADES))


def _grade_counts(labels: dict[ItemId, int], run: str, topics: list[str]) -> tuple[float, ...]:
    given = Counter(labels.get(ItemId(topic, run)) for topic in topics)
    return tuple(given[grade] for grade in GRADES)


def _margins(group: Sequence[Standing]) -> Floats:
    """Return, by grade and for each two runs, the first run's lead if all missing grades went against it."""
    worst, best = (np.array([s.if_ungraded_were(grade).shares for s in group], float).T for grade in (1, 5))
    return np.asarray(worst[:, :, None] - best[:, None, :])


def _is_ahead(margins: Floats) -> Flags:
    """Return, for each two runs, whether the first is ahead. The highest grade in which they differ decides."""
    deciding = (np.abs(margins) > TOLERANCE).argmax(0)
    return np.asarray(np.take_along_axis(margins, deciding[None], 0)[0] > TOLERANCE)


def _best_columns(group: list[Standing]) -> Sequence[tuple[str, ...]]:
    """Return, for each run, the columns in which it is the best whatever the missing grades are.

    A column in which all runs are equal has no best. Only the ends of the scale have a better direction: a run may
    have few 3s because it is right, or because it is worse still. Unanswered topics count among the 1s.
    """

    def values(s: Standing) -> dict[str, Fraction | float]:
        fives, ones = (Fraction(round(count, 1)) for count in (s.counts[0], s.counts[-1]))  # as shown
        return {"5": fives / s.scored, "1": -(ones + s.unanswered) / s.scored, "mean": s.mean or 0}

    least, most = ({s.run: values(s.if_ungraded_were(grade)) for s in group} for grade in (1, 5))
    ordered = {c: sorted((most[run][c], run) for run in most) for c in ("5", "1", "mean")}
    graded = [standing for standing in group if standing.mean is not None]
    fewest_ones = min((Fraction(round(s.counts[-1], 1)) / (s.scored + s.ungraded) for s in graded), default=0)

    def is_best(run: str, column: str) -> bool:
        own, extremes = least[run][column], ordered[column][:2] + ordered[column][-2:]
        others = [value for value, other in extremes if other != run]
        if column == "1" and own != -fewest_ones:  # a silent run shows fewer 1s, so any mark would look wrong
            return False
        return bool(others) and own >= max(others) and own > min(others)

    return [tuple(c for c in ordered if s.mean is not None and is_best(s.run, c)) for s in group]
