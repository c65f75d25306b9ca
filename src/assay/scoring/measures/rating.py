"""A rating says how often a run's answers are preferred to those of other runs, on the Elo scale."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache, partial
from typing import TypeVar

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import SKIPPED, Cell, ItemId
from assay.scoring.grid import Differences, Grid, Measure, MissingItems, groups_of
from assay.scoring.measures.formula import Formula
from assay.scoring.stats.arrays import Flags, Floats, Ints, map_arrays, positions
from assay.scoring.stats.intervals import MeanStats, MeasurementError, mean_stats
from assay.scoring.stats.ratings import Battles, Ratings, connected, rate, variance_of_gaps
from assay.scoring.stats.significance import least_p
from assay.wording import some

CENTRE = 1000  # the mean rating
POINTS = 400 / math.log(10)  # for each unit of log odds

_T = TypeVar("_T")
Meeting = tuple[str, str, str]  # a topic and two runs


@dataclass
class RatingGrid(Grid):
    """In a rating grid, a cell has the rating that its run would have if all topics were like that one."""

    _: KW_ONLY
    kept: Ints  # the rows of the rated runs; `battles` and `rated` number only those runs
    battles: Battles
    rated: Ratings

    @classmethod
    def fitted(cls, blank: Grid, battles: Battles, kept: Ints) -> "RatingGrid":
        """Rate the `kept` runs from battles that number the runs as the rows of `blank` do."""
        battles = _only(battles, np.isin(battles.first, kept) & np.isin(battles.second, kept))
        met = np.zeros(blank.values.shape, bool)
        met[battles.first, battles.topic] = met[battles.second, battles.topic] = True
        first, second = np.searchsorted(kept, [battles.first, battles.second])
        battles = battles._replace(first=first, second=second)
        rated = rate(battles, len(kept), len(blank.topics))
        grid = cls(**vars(blank), kept=kept, battles=battles, rated=rated)
        grid.values, grid.scale = np.where(met, grid.estimates, np.nan), (-np.inf, np.inf)
        return grid

    @property
    def estimates(self) -> Floats:
        estimates = np.full(self.values.shape, np.nan)
        estimates[self.kept] = CENTRE + POINTS * self.rated.by_topic
        return estimates

    @property
    def has_score(self) -> Flags:
        return np.isin(np.arange(len(self.runs)), self.kept)

    def group_topics(self, snapshot: Snapshot) -> None:
        super().group_topics(snapshot)
        self.copies = None  # the battles on a question's copies already share the weight of one topic

    def standings(self) -> Floats:
        return self.means()[0]  # a rating already allows for which runs met on which topics

    def stats(self) -> MeanStats:
        variance, lead = np.zeros((2, len(self.runs)))
        variance[self.kept] = np.diag(self.rated.covariance)
        lead[self.kept] = self.rated.lead / (1 - 1 / len(self.kept))  # the others fall as one run rises
        return super().stats()._replace(measurement_error=_error_in_points(variance, lead))

    def differences(self, pairs: Ints) -> Differences:
        """Return differences that are no more certain than the battles that link the two runs allow."""
        rated, (first, second) = self.rated, np.searchsorted(self.kept, pairs).T
        by_topic = POINTS * (rated.by_topic[first] - rated.by_topic[second])
        stats = mean_stats(by_topic, self.scale, self.clusters)
        lead = (rated.lead[first] - rated.lead[second]).clip(-1, 1)
        error = _error_in_points(variance_of_gaps(rated.covariance)[first, second], lead)
        gaps = self.to_flip(rated.shares[first] - rated.shares[second])
        return Differences(gaps, stats._replace(measurement_error=error), least_p(rated.links[first, second]))

    def head_to_head(self, first: int, second: int) -> Floats:
        """Return each run's share of the preference, on the topics where the two met."""
        battles, shares = self.battles, np.full(len(self.topics), np.nan)
        one, other = np.searchsorted(self.kept, [first, second])
        for left, right, score in ((one, other, battles.score), (other, one, 1 - battles.score)):
            met = (battles.first == left) & (battles.second == right)
            shares[battles.topic[met]] = score[met]
        return np.array([shares, 1 - shares])

    def tally(self, pairs: Ints) -> Ints:
        """Count the first run's wins, ties and losses in each pair's direct battles."""
        battles, counts = self.battles, np.zeros((len(self.kept), len(self.kept), 3), np.int64)
        result = 1 - np.sign(battles.score - 0.5).astype(int)
        np.add.at(counts, (battles.first, battles.second, result), 1)
        np.add.at(counts, (battles.second, battles.first, 2 - result), 1)
        return np.asarray(counts[*np.searchsorted(self.kept, pairs).T])


def _error_in_points(variance: Floats, lead: Floats) -> MeasurementError:
    """Convert a variance to rating points. Lopsided battles say less, so the interval extends toward the lead."""
    growth = POINTS * variance * lead / 2
    down, up = (-growth).clip(0), growth.clip(0)
    return MeasurementError(POINTS**2 * variance, np.full(len(lead), np.inf), down, up)


def rating(controls_length: bool, snapshot: Snapshot, label_set: LabelSet) -> Grid:
    """P(A is preferred to B) = 1 / (1 + 10^((rating of B − rating of A) / 400)), fitted by Bradley-Terry."""
    blank = Grid.of_zeros("", snapshot.answering_runs, list(snapshot.topics))
    blank.values[:] = np.nan
    row, column = positions(blank.runs), positions(blank.topics)
    for key in snapshot.items(label_set.rubric):
        cells = [row[key.run], row[key.part]], column[key.topic]
        blank.total[cells] += 1
        blank.judged[cells] += key in label_set.values
    if not label_set.values:
        return blank
    log_words = {cell: math.log1p(len(answer.text.split())) for cell, answer in snapshot.answers.items()}

    def battles_of(scores: Mapping[Meeting, float], weight: float) -> Battles:
        rows = []
        for (topic, a, b), score in scores.items():
            covariate = log_words[a, topic] - log_words[b, topic] if controls_length else 0
            rows.append((column[topic], row[a], row[b], score, weight, covariate))
        return _battles(rows)

    played = battles_of(outcomes(label_set), 1.0)
    decided = _concatenated([played, _forfeits(snapshot, blank, played, snapshot.unanswered)])
    kept = connected(played, len(blank.runs))
    grid = RatingGrid.fitted(blank, _copies_once(snapshot, blank, decided), kept)
    unanswered = grid.flags(snapshot.unanswered)
    grid.values[unanswered] = np.nan
    grid.notes = position_notes(label_set) + _notes(snapshot, grid, bool(unanswered.any()), controls_length)

    def find_missing(_: Grid) -> MissingItems | None:
        # Battles are a sample by design, so only those on which a judge or a system failed are missing.
        failed = {(k.topic, k.run, k.part): 0.0 for k, why in label_set.failures.items() if why != SKIPPED}
        failed_calls = _forfeits(snapshot, grid, played, snapshot.unfinished, minimum=1)
        # A pair is shown in both orders, each of which is half a battle.
        unknown = _concatenated([battles_of(failed, 0.5), failed_calls])
        return _missing_battles(snapshot, grid, decided, unknown) if len(unknown.topic) else None

    grid.find_missing = find_missing
    return grid


def _notes(snapshot: Snapshot, grid: RatingGrid, has_unanswered: bool, controls_length: bool) -> list[str]:
    battles, notes = grid.battles, []
    beaten = {*battles.first[battles.score < 1], *battles.second[battles.score > 0]}
    if has_unanswered:
        notes.append("An unanswered topic has no rating of its own, and counts as lost in its run's rating.")
    if snapshot.criterion:
        notes.append(f"Answers were compared by the criterion {snapshot.criterion!r}.")
    if unrated := [run for row, run in enumerate(grid.runs) if row not in grid.kept]:
        notes.append(f"Not rated, as the comparisons do not connect them with the rest: {some(unrated)}.")
    if unbeaten := [grid.runs[row] for number, row in enumerate(grid.kept) if number not in beaten]:
        notes.append(f"Unbeaten, so that only a weak prior keeps the rating finite: {some(unbeaten)}.")
    if controls_length:
        points = POINTS * grid.rated.covariate_effect * math.log(2)
        notes.append(f"Twice the length is worth {points:+.0f} points.")
    return notes


def _missing_battles(snapshot: Snapshot, grid: RatingGrid, known: Battles, unknown: Battles) -> MissingItems:
    has_missing = np.isin(np.arange(len(grid.runs)), [unknown.first, unknown.second])
    blank = replace(Grid.of_zeros(grid.measure, grid.runs, grid.topics), clusters=grid.clusters)

    @cache
    def refitted(loser: int, winner: int) -> RatingGrid:
        first_wins = (unknown.first == winner) | (unknown.second == loser)
        is_theirs = first_wins | (unknown.first == loser) | (unknown.second == winner)
        battles = _concatenated([known, _only(unknown._replace(score=1.0 * first_wins), is_theirs)])
        return RatingGrid.fitted(blank, _copies_once(snapshot, grid, battles), grid.kept)

    def least_differences(pairs: Ints) -> Differences:
        fits = (refitted(*runs) for runs in np.where(has_missing[pairs], pairs, -1).tolist())
        return _concatenated([fit.differences(pair[None]) for fit, pair in zip(fits, pairs, strict=True)])

    return MissingItems(has_missing, least_differences)


def outcomes(label_set: LabelSet) -> dict[Meeting, float]:
    """Return the first run's score in each meeting of two runs on a topic, averaged over the orders shown."""
    scores = defaultdict(list)
    for key, score in _scores_of_first(label_set).items():
        first, second = sorted((key.run, key.part))
        scores[key.topic, first, second].append(score if key.run == first else 1 - score)
    return {meeting: sum(orders) / len(orders) for meeting, orders in scores.items()}


def _scores_of_first(label_set: LabelSet) -> dict[ItemId, float]:
    """Scale each label from 0, where the answer shown first loses, to 1, where it wins."""
    values = label_set.rubric.values
    worst, best = (values[-1], values[0]) if label_set.rubric.lower_is_better else (values[0], values[-1])
    return {key: (value - worst) / (best - worst) for key, value in label_set.values.items()}


def position_notes(label_set: LabelSet) -> list[str]:
    """Report how far the judge favours the answer that it is shown first."""
    scores = _scores_of_first(label_set)
    wins = [score > 0.5 for score in scores.values() if score != 0.5]
    if not wins:
        return []
    swapped = ((score, scores.get(ItemId(key.topic, key.part, key.run))) for key, score in scores.items())
    changes = [not math.isclose(forth + back, 1) for forth, back in swapped if back is not None]
    changed = f", and swapping the two changed {np.mean(changes):.0%} of verdicts" if changes else ""
    return [f"Position bias: the answer shown first won {np.mean(wins):.0%} of the time{changed}."]


def _forfeits(
    snapshot: Snapshot, grid: Grid, played: Battles, cells: Collection[Cell], minimum: float = 0
) -> Battles:
    """Make a run with no answer to a topic lose as many battles as each other run played there, or else `minimum`."""
    lost, counts = [], np.bincount(played.topic, minlength=len(grid.topics))
    row, column = positions(grid.runs), positions(grid.topics)
    for run, topic in sorted(cells):
        rivals = [row[other] for other in grid.runs if (other, topic) in snapshot.answers]
        if run in row and rivals:
            weight = 2 * counts[column[topic]] / len(rivals) ** 2 or minimum / len(rivals)
            lost += [(column[topic], row[run], rival, 0.0, weight, 0.0) for rival in rivals if weight]
    return _battles(lost)


def _copies_once(snapshot: Snapshot, grid: Grid, battles: Battles) -> Battles:
    """Share the weight of one topic among the copies of a question."""
    copies = groups_of(grid.topics, snapshot.clusters.copies)
    if copies is None:
        return battles
    return battles._replace(weight=battles.weight / np.bincount(copies)[copies][battles.topic])


def _battles(rows: Sequence[Sequence[float]]) -> Battles:
    columns = np.array(rows, float).reshape(-1, len(Battles._fields)).T
    return Battles(*columns[:3].astype(np.int64), *columns[3:])


def _only(battles: Battles, is_wanted: Flags) -> Battles:
    return Battles._make(column[is_wanted] for column in battles)


def _concatenated(records: Sequence[_T]) -> _T:
    return map_arrays(lambda *arrays: np.concatenate(arrays), *records)


MEASURES: list[Measure] = [
    Formula(
        "Rating",
        "A Bradley-Terry rating from preferences. 100 points more means being preferred 64% of the time.",
        "preference",
        partial(rating, False),
    ),
    Formula("Rating_lc", "The rating for answers of equal length.", "preference", partial(rating, True)),
]
