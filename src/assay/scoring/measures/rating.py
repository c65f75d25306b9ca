"""`Rating`: how often a run's answers are preferred, on Elo's scale."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, TypeVar, cast

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import SKIPPED, Cell, ItemId
from assay.scoring.grid import Counts, Differences, Grid, MissingItems, groups_of
from assay.scoring.stats.arrays import Floats, Ints
from assay.scoring.stats.intervals import MeanStats, MeasurementError, mean_stats
from assay.scoring.stats.ratings import Battles, Ratings, connected, rate, variance_of_gaps
from assay.scoring.stats.significance import least_p
from assay.wording import some

CENTRE, POINTS = 1000, 400 / math.log(10)

_Row = tuple[int, int, int, float, float, float]  # of Battles
_Arrays = TypeVar("_Arrays", bound=tuple[Any, ...])


@dataclass
class RatingGrid(Grid):
    """A topic's value is what the rating would be if all topics were like it, where the run was compared on it."""

    rated: Ratings = field(kw_only=True)
    battles: Battles = field(kw_only=True)
    kept: Ints = field(kw_only=True)  # the rated runs' rows; `rated` and `battles` number only those

    @classmethod
    def fitted(cls, blank: Grid, battles: Battles, kept: Ints) -> "RatingGrid":
        """`battles` number the runs as the rows of `blank` do."""
        is_kept = np.isin(battles.first, kept) & np.isin(battles.second, kept)
        battles = Battles._make(column[is_kept] for column in battles)
        met = np.zeros(blank.values.shape, bool)
        met[battles.first, battles.topic] = met[battles.second, battles.topic] = True
        battles = battles._replace(
            first=np.searchsorted(kept, battles.first), second=np.searchsorted(kept, battles.second)
        )
        grid = cls(
            **vars(blank), rated=rate(battles, len(kept), len(blank.topics)), battles=battles, kept=kept
        )
        grid.values, grid.scale = np.where(met, grid.estimates, np.nan), (-np.inf, np.inf)
        return grid

    @property
    def estimates(self) -> Floats:
        estimates = np.full(self.values.shape, np.nan)
        estimates[self.kept] = CENTRE + POINTS * self.rated.by_topic
        return estimates

    def group_topics(self, snapshot: Snapshot) -> None:
        """The battles on a question's copies already share the weight of one."""
        super().group_topics(snapshot)
        self.copies = None

    def standings(self) -> Floats:
        """A rating already allows for whom a run met, and where."""
        return self.means()[0]

    def has_score(self, row: int) -> bool:
        return row in self.kept

    def stats(self) -> MeanStats:
        variance, lead = np.zeros((2, len(self.runs)))
        variance[self.kept] = np.diag(self.rated.covariance)
        # The others' ratings give way as a run's rises.
        lead[self.kept] = self.rated.lead / (1 - 1 / len(self.kept))
        return super().stats()._replace(measurement_error=_known_error(variance, lead))

    def differences(self, pairs: Ints) -> Differences:
        """However many topics there are, a difference is no surer than the comparisons that link the two runs."""
        rated, (first, second) = self.rated, np.searchsorted(self.kept, pairs).T
        spread = mean_stats(
            POINTS * (rated.by_topic[first] - rated.by_topic[second]), self.scale, self.clusters
        )
        lead = (rated.lead[first] - rated.lead[second]).clip(-1, 1)
        known = _known_error(variance_of_gaps(rated.covariance)[first, second], lead)
        gaps = self.to_flip(rated.shares[first] - rated.shares[second])
        return Differences(
            gaps, spread._replace(measurement_error=known), least_p(rated.links[first, second])
        )

    def head_to_head(self, first: int, second: int) -> Floats:
        """Each one's share of the preference, where they met."""
        battles, shares = self.battles, np.full(len(self.topics), np.nan)
        one, other = np.searchsorted(self.kept, [first, second])
        for sides, score in (((one, other), battles.score), ((other, one), 1 - battles.score)):
            met = (battles.first == sides[0]) & (battles.second == sides[1])
            shares[battles.topic[met]] = score[met]
        return np.array([shares, 1 - shares])

    def tally(self, pairs: Ints) -> Counts:
        """Where the two runs met."""
        battles, counts = self.battles, np.zeros((len(self.kept), len(self.kept), 3), np.int64)
        result = 1 - np.sign(battles.score - 0.5).astype(int)
        np.add.at(counts, (battles.first, battles.second, result), 1)
        np.add.at(counts, (battles.second, battles.first, 2 - result), 1)
        return np.asarray(counts[*np.searchsorted(self.kept, pairs).T])

    def notes_on_left_out(self) -> list[str]:
        return []


def _known_error(variance: Floats, lead: Floats) -> MeasurementError:
    """In points. Lopsided comparisons say less the more lopsided they are, so the interval reaches further that way."""
    growth = POINTS * variance * lead / 2
    return MeasurementError(
        POINTS**2 * variance, np.full(len(lead), np.inf), (-growth).clip(0), growth.clip(0)
    )


@dataclass(frozen=True)
class Rating:
    """P(A is preferred to B) = 1 / (1 + 10^((rating of B − rating of A) / 400))."""

    name: str
    about: str
    controls_length: bool = False
    rubric: str = "preference"

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        assert label_set is not None
        grid = Grid.of_zeros(self.name, snapshot.answering_runs, list(snapshot.topics))
        grid.values[:] = np.nan
        row, column = ({name: at for at, name in enumerate(names)} for names in (grid.runs, grid.topics))
        for key in snapshot.items(label_set.rubric):
            cells = [row[key.run], row[key.part]], column[key.topic]
            grid.total[cells] += 1
            grid.judged[cells] += key in label_set.values
        if not (found := outcomes(label_set)):
            return grid
        played = _battles(self._rows(snapshot, grid, found, 1.0))
        kept = connected(played, len(grid.runs))
        forfeits = _battles(_against_all(snapshot, grid, played, snapshot.unanswered))
        grid = RatingGrid.fitted(grid, _once_each(snapshot, grid, _joined([played, forfeits])), kept)
        grid.find_missing = partial(self._missing, snapshot, label_set, played, forfeits)
        battles, rated = grid.battles, grid.rated
        grid.notes = position_notes(label_set)
        if (unanswered := grid.flags(snapshot.unanswered)).any():
            grid.values[unanswered] = np.nan
            grid.notes.append(
                "An unanswered topic has no rating of its own, and counts as lost in its run's."
            )
        if snapshot.criterion:
            grid.notes.append(f"By the criterion {snapshot.criterion!r}.")
        if apart := [run for at, run in enumerate(grid.runs) if at not in kept]:
            grid.notes.append(
                f"Not rated, as the comparisons do not connect them with the rest: {some(apart)}."
            )
        beaten = {*battles.first[battles.score < 1], *battles.second[battles.score > 0]}
        if unbeaten := [grid.runs[at] for number, at in enumerate(kept) if number not in beaten]:
            grid.notes.append(
                f"Unbeaten, so that only a weak prior keeps the rating finite: {some(unbeaten)}."
            )
        if self.controls_length:
            grid.notes.append(
                f"Twice the length is worth {POINTS * rated.edge_effect * math.log(2):+.0f} points."
            )
        return grid

    def _rows(
        self, snapshot: Snapshot, grid: Grid, scores: Mapping[tuple[str, str, str], float], weight: float
    ) -> list[_Row]:
        """Return a battle for each topic and two runs, from the first's score."""
        row, column = ({name: at for at, name in enumerate(names)} for names in (grid.runs, grid.topics))
        words = {ids: math.log1p(len(answer.text.split())) for ids, answer in snapshot.answers.items()}
        return [
            (column[t], row[a], row[b], score, weight, self.controls_length * (words[a, t] - words[b, t]))
            for (t, a, b), score in scores.items()
        ]

    def _missing(
        self, snapshot: Snapshot, label_set: LabelSet, played: Battles, forfeits: Battles, grid: Grid
    ) -> MissingItems | None:
        """Battles are a sample by design. Only those that a judge or a system failed on are missing."""
        assert isinstance(grid, RatingGrid)
        failed = [key for key, failure in label_set.failures.items() if failure != SKIPPED]
        # A pair is shown in both orders, each of which is half a battle.
        unjudged = self._rows(snapshot, grid, {(key.topic, key.run, key.part): 0.0 for key in failed}, 0.5)
        calls = _against_all(snapshot, grid, played, snapshot.unfinished, unplayed=1)
        if not (unjudged or calls):
            return None
        unknown = _battles(unjudged + calls)
        is_open = np.isin(np.arange(len(grid.runs)), [unknown.first, unknown.second])
        blank = Grid.of_zeros(self.name, grid.runs, grid.topics)

        @cache
        def rated(loser: int, winner: int) -> RatingGrid:
            first_wins = (unknown.first == winner) | (unknown.second == loser)
            is_theirs = first_wins | (unknown.first == loser) | (unknown.second == winner)
            decided = Battles._make(column[is_theirs] for column in unknown._replace(score=1.0 * first_wins))
            battles = _once_each(snapshot, grid, _joined([played, forfeits, decided]))
            return RatingGrid.fitted(replace(blank, clusters=grid.clusters), battles, grid.kept)

        def least_differences(pairs: Ints) -> Differences:
            open_runs = np.where(is_open[pairs], pairs, -1).tolist()
            return _joined(
                [rated(*runs).differences(pair[None]) for runs, pair in zip(open_runs, pairs, strict=True)]
            )

        return MissingItems(is_open, least_differences)


def outcomes(label_set: LabelSet) -> dict[tuple[str, str, str], float]:
    """For each topic and two runs, the first's score: the mean of the orders that were judged."""
    scores: dict[tuple[str, str, str], list[float]] = {}
    for key, score in _scores_of_first(label_set).items():
        first, second = sorted((key.run, key.part))
        scores.setdefault((key.topic, first, second), []).append(score if key.run == first else 1 - score)
    return {ids: sum(orders) / len(orders) for ids, orders in scores.items()}


def _scores_of_first(label_set: LabelSet) -> dict[ItemId, float]:
    """From 0 for the worst label to 1 for the best, which says that the answer shown first wins."""
    values = label_set.rubric.values
    worst, best = (values[-1], values[0]) if label_set.rubric.lower_is_better else (values[0], values[-1])
    return {key: (value - worst) / (best - worst) for key, value in label_set.values.items()}


def position_notes(label_set: LabelSet) -> list[str]:
    scores = _scores_of_first(label_set)
    if not (wins := [score > 0.5 for score in scores.values() if score != 0.5]):
        return []
    swapped = ((score, scores.get(ItemId(key.topic, key.part, key.run))) for key, score in scores.items())
    changes = [not math.isclose(forth + back, 1) for forth, back in swapped if back is not None]
    changed = f", and swapping the two changed {np.mean(changes):.0%} of verdicts" if changes else ""
    return [f"Position bias: the answer shown first won {np.mean(wins):.0%} of the time{changed}."]


def _against_all(
    snapshot: Snapshot, grid: Grid, played: Battles, cells: Collection[Cell], unplayed: float = 0
) -> list[_Row]:
    """Return, for each run that lacks an answer in these cells, as many lost battles as the others had there.

    Where the others had none, it loses `unplayed` battles.
    """
    lost, counts = [], np.bincount(played.topic, minlength=len(grid.topics))
    columns = {topic: at for at, topic in enumerate(grid.topics)}
    for run, topic in sorted(cells):
        answered = [at for at, other in enumerate(grid.runs) if (other, topic) in snapshot.answers]
        if run in grid.runs and answered:
            column = columns[topic]
            weight = 2 * counts[column] / len(answered) ** 2 or unplayed / len(answered)
            lost += [(column, grid.runs.index(run), at, 0.0, weight, 0.0) for at in answered if weight]
    return lost


def _once_each(snapshot: Snapshot, grid: Grid, battles: Battles) -> Battles:
    """Share the weight of one topic among the copies of a question."""
    copies = groups_of(grid.topics, snapshot.clusters.copies)
    if copies is None:
        return battles
    return battles._replace(weight=battles.weight / np.bincount(copies)[copies][battles.topic])


def _battles(rows: Sequence[_Row]) -> Battles:
    topic, first, second, *amounts = np.array(rows, float).reshape(-1, 6).T
    return Battles(topic.astype(np.int64), first.astype(np.int64), second.astype(np.int64), *amounts)


def _joined(parts: Sequence[_Arrays]) -> _Arrays:
    """Concatenate named tuples of arrays field by field. A field that holds no arrays is the same in all."""

    def joined(fields: Sequence[Any]) -> Any:
        if hasattr(fields[0], "_fields"):
            return fields[0]._make(map(joined, zip(*fields, strict=True)))
        return np.concatenate(fields) if isinstance(fields[0], np.ndarray) else fields[0]

    return cast(_Arrays, joined(parts))


MEASURES = [
    Rating(
        "Rating",
        "A Bradley-Terry rating from preferences. 100 points more means being preferred 64% of the time.",
    ),
    Rating("Rating_lc", "The rating for answers of equal length.", controls_length=True),
]
