"""`Rating`: how often a run's answers are preferred, on Elo's scale."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from assay.errors import some
from assay.measures.grid import Grid
from assay.records import Key, Score
from assay.snapshot import Labelling, Snapshot
from assay.stats.ratings import Battles, connected, rate

CENTRE, POINTS = 1000, 400 / math.log(10)


@dataclass
class RatingGrid(Grid):
    """A topic's value is what the rating would be if all topics were like it, to first order."""

    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)

    def has_score(self, row: int) -> bool:
        return not np.isnan(self.values[row]).all()

    def mean_scores(self, *, these_topics: bool = False) -> Iterator[Score]:
        for score in super().mean_scores(these_topics=True):
            low, high = self.intervals.get(score.run_id, (None, None))
            yield score if these_topics else replace(score, low=low, high=high)

    def gaps(self) -> list[str]:
        return []


@dataclass(frozen=True)
class Rating:
    """P(A is preferred to B) = 1 / (1 + 10^((rating of B − rating of A) / 400))."""

    name: str
    about: str
    controls_length: bool = False
    rubric = "preference"

    def grid(self, study: Snapshot, labelling: Labelling | None) -> Grid:
        assert labelling is not None
        grid = RatingGrid(**vars(Grid.of_zeros(self.name, study.answering_runs, list(study.topics))))
        grid.values[:] = np.nan
        row, column = ({name: at for at, name in enumerate(names)} for names in (grid.runs, grid.topics))
        for key in study.items(labelling.rubric):
            for counts in (grid.total, *[grid.judged] * (key in labelling.values)):
                counts[[row[key.run], row[key.part]], column[key.topic]] += 1
        if not (found := outcomes(labelling)):
            return grid
        words = {ids: math.log1p(len(answer.text.split())) for ids, answer in study.answers.items()}
        table = [
            (column[t], row[a], row[b], score, 1.0, self.controls_length * (words[a, t] - words[b, t]))
            for (t, a, b), score in found.items()
        ]
        played = Battles(*map(np.array, zip(*table, strict=True)))
        kept = connected(played, len(grid.runs))
        table = [own for own in table + _forfeits(study, grid, played) if own[1] in kept and own[2] in kept]
        battles = Battles(*map(np.array, zip(*table, strict=True)))
        battles = battles._replace(
            first=np.searchsorted(kept, battles.first), second=np.searchsorted(kept, battles.second)
        )
        rated = rate(battles, len(kept), len(grid.topics))
        grid.values[kept] = CENTRE + POINTS * rated.by_topic
        grid.intervals = {
            grid.runs[at]: (CENTRE + POINTS * low, CENTRE + POINTS * high)
            for at, low, high in zip(kept, rated.low.tolist(), rated.high.tolist(), strict=True)
            if not math.isnan(low)
        }
        grid.notes = position_notes(labelling) + [f"By the criterion {study.criterion!r}."] * bool(
            study.criterion
        )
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


def outcomes(labelling: Labelling) -> dict[tuple[str, str, str], float]:
    """For each topic and two runs, the first's score: the mean of the orders that were judged."""
    scores: dict[tuple[str, str, str], list[float]] = {}
    for key, label in labelling.values.items():
        first, second = sorted((key.run, key.part))
        scores.setdefault((key.topic, first, second), []).append(
            label / 2 if key.run == first else 1 - label / 2
        )
    return {ids: sum(own) / len(own) for ids, own in scores.items()}


def position_notes(labelling: Labelling) -> list[str]:
    labels = labelling.values
    both = [
        (own, labels[back]) for k, own in labels.items() if (back := Key(k.topic, k.part, k.run)) in labels
    ]
    decided = [label for label in labels.values() if label != 1]
    changed = (
        f", and swapping the two changed {np.mean([a + b != 2 for a, b in both]):.0%} of verdicts"
        if both
        else ""
    )
    return (
        [f"Position bias: the answer shown first won {np.mean(decided) / 2:.0%} of the time{changed}."]
        if decided
        else []
    )


def _forfeits(
    study: Snapshot, grid: Grid, played: Battles
) -> list[tuple[int, int, int, float, float, float]]:
    """A run that left a topic unanswered loses as many comparisons there as the others had."""
    lost = []
    for topic in np.unique(played.topic).tolist():
        answered = [at for at, run in enumerate(grid.runs) if (run, grid.topics[topic]) in study.answers]
        weight = 2 * int((played.topic == topic).sum()) / len(answered) ** 2
        for at, run in enumerate(grid.runs):
            if at not in answered and (run, grid.topics[topic]) not in study.unfinished:
                lost += [(topic, at, other, 0.0, weight, 0.0) for other in answered]
    return lost


MEASURES = [
    Rating(
        "Rating",
        "A Bradley-Terry rating from preferences. 100 points more means being preferred 64% of the time.",
    ),
    Rating("Rating_lc", "The rating for answers of equal length.", controls_length=True),
]
