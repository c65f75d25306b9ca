"""Pairs of runs, each run's plausible ranks, and what that comes to in plain words."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Any

from assay.analysis.comparison import Compared, Pair
from assay.errors import all_of, counted, some
from assay.report.leaderboard import number_text, score_text
from assay.report.results import Result
from assay.report.tables import TextTable

MOST_IN_WORDS = 10  # pairs
MOST_IN_TABLE = 45
_CAUTIOUS = (
    "Some intervals leave out 0 although the pair is not separated: testing all pairs takes a larger gap. "
    "To test only a pair that you chose beforehand, give --pair."
)


class Comparison(Result):
    """`pairs` has every test; `ranks` each run's best and worst plausible rank, where all pairs were tested."""

    def __init__(self, compared: Compared, notes: Sequence[str]) -> None:
        self.pairs, self._scores = compared.pairs, compared.scores
        self.measure = self.pairs[0].measure
        runs = [score.run_id for score in self._scores]
        beats = Counter(pair.better for pair in self.pairs)
        beaten = Counter(_worse(pair) for pair in self.pairs)
        self.ranks = {run: (1 + beaten[run], len(runs) - beats[run]) for run in runs}
        if (
            len({frozenset((pair.first, pair.second)) for pair in self.pairs})
            < len(runs) * (len(runs) - 1) // 2
        ):
            self.ranks = {}
        self.separated = sum(pair.better is not None for pair in self.pairs)
        self.summary = self._in_words(runs)
        self.notes = [
            *compared.warnings,
            f"p is from {compared.method}. Each interval is for its pair alone.",
            *notes,
        ]
        if self.ranks and len(runs) > 2 and any(map(_differs_alone, self.pairs)):
            self.notes.append(_CAUTIOUS)

    def rows(self) -> list[dict[str, Any]]:
        return [pair._asdict() for pair in self.pairs]

    def tables(self) -> list[TextTable]:
        ranks = [
            [score.run_id, score_text(score), *([self.rank_text(score.run_id)] if self.ranks else [])]
            for score in self._scores
            if self.ranks or any(score.run_id in (pair.first, pair.second) for pair in self.pairs)
        ]
        shown, notes = self.pairs, list(self.notes)
        if len(shown) > MOST_IN_TABLE and self.ranks:
            shown = [pair for pair in shown if pair.first == self._scores[0].run_id]
            notes.insert(0, f"These are the best run's pairs. --format csv has all {len(self.pairs):,}.")
        rows = [
            [
                p.first,
                p.second,
                _difference_text(p),
                f"{p.wins}/{p.ties}/{p.losses}",
                f"{p.p:.4f}",
                p.better or "–",
            ]
            for p in shown
        ]
        return [
            TextTable(["Run", self.measure, "Plausible ranks"][: len(ranks[0])], ranks, (), self.summary),
            TextTable(["First", "Second", "Difference", "Win/tie/loss", "p", "Better"], rows, notes),
        ]

    def rank_text(self, run: str) -> str:
        return "–".join(map(str, dict.fromkeys(self.ranks[run])))

    def _in_words(self, runs: list[str]) -> str:
        if len(self.pairs) > MOST_IN_WORDS and self.ranks:
            level = [pair.second for pair in self.pairs if pair.first == runs[0] and not pair.better]
            tied = f", and cannot be told apart from {some(level, 3)}" if level else ""
            beaten = len(runs) - self.ranks[runs[0]][1]
            return (
                f"On {self.measure}, {runs[0]} is better than {counted(beaten, 'run')}{tied}. "
                f"{self.separated:,} of {len(self.pairs):,} pairs are separated."
            )
        worse = {run: [_worse(pair) or "" for pair in self.pairs if pair.better == run] for run in runs}
        said = [f"{run} is better than {all_of(others)}" for run, others in worse.items() if others]
        said += [f"{all_of(group)} cannot be told apart" for group in _level_groups(runs, self.pairs)]
        if not self.separated and len(self.pairs) > 1 and self.ranks:
            said = ["no two runs can be told apart"]
        return f"On {self.measure}, {'; '.join(said)}."


def _worse(pair: Pair) -> str | None:
    return pair.better and (pair.second if pair.better == pair.first else pair.first)


def _differs_alone(pair: Pair) -> bool:
    return not pair.better and (pair.low or 0) * (pair.high or 0) > 0


def _level_groups(runs: list[str], pairs: Sequence[Pair]) -> list[list[str]]:
    """Groups of runs in which no pair was separated, and which between them hold every such pair."""
    level = {frozenset((pair.first, pair.second)) for pair in pairs if not pair.better}
    groups: list[list[str]] = []
    while level - (said := {frozenset(two) for group in groups for two in combinations(group, 2)}):
        group = next(list(two) for two in combinations(runs, 2) if frozenset(two) in level - said)
        for run in runs:
            if all({run, other} in level for other in group):
                group.append(run)
        groups.append(sorted(group, key=runs.index))
    return groups


def _difference_text(pair: Pair) -> str:
    interval = "" if pair.low is None else f" [{number_text(pair.low, 2)}, {number_text(pair.high, 2)}]"
    return number_text(pair.difference) + interval
