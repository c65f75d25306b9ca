"""Pairs of runs, each run's plausible ranks, and what that comes to in plain words."""

import math
import shlex
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any

from assay.data.parts import Slice
from assay.report.glossary import change_words
from assay.report.leaderboard import score_text
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.scoring.analysis.comparison import CHANGED_QUESTIONS, ON_DIFFERENT_QUESTIONS, Compared, Pair
from assay.text.formatting import decimals_of, interval_text, p_text, value_text
from assay.wording import all_of, counted, some

MOST_IN_WORDS = 10  # pairs
MOST_IN_TABLE = 45


class Comparison(Result):
    """`pairs` has every test; `ranks` each run's best and worst plausible rank, where all pairs were tested.

    `winner` is the run that is better than every other, if one is. `undecided` has the pairs that the judged items
    would separate, but the missing ones could reverse. `unscored` has the runs of which nothing was judged, and
    which could still be the best.
    `aspects` has the pairs on each measure by itself, where the verdict rests on several.
    `slices` has the pairs again for each value of the facets that were asked for, by names such as `"lang=de"`.
    """

    def __init__(
        self, compared: Compared, notes: Sequence[str], slices: Mapping[Slice, Compared] | None = None
    ) -> None:
        self._slices = slices or {}
        self.slices = {str(found): within.pairs for found, within in self._slices.items()}
        self.pairs, self._scores = compared.pairs, compared.scores
        self._compared, self.aspects = compared, {one.pairs[0].measure: one.pairs for one in compared.aspects}
        self.measures = list(self.aspects) or [self.pairs[0].measure]
        self.measure = self.measures[0]
        self.leads = {
            pair: run
            for pair, run in zip(self.pairs, compared.leaders, strict=True)
            if run and not pair.provisional
        }
        self.undecided, self.unscored = set(compared.undecided), compared.unscored
        runs = [score.run_id for score in self._scores]
        beats = Counter(pair.better for pair in self.pairs)
        beaten = Counter(_worse(pair) for pair in self.pairs)
        self._positions = {frozenset((pair.first, pair.second)): at for at, pair in enumerate(self.pairs)}
        are_all = len(self._positions) >= math.comb(len(runs), 2)
        last = len(runs) + len(self.unscored)
        self.ranks = {run: (1 + beaten[run], last - beats[run]) for run in runs} if are_all else {}
        self.winner = next((run for run, (_, worst) in self.ranks.items() if worst == 1), None)
        self.separated = sum(pair.better is not None for pair in self.pairs)
        self.summary = self._in_words(runs)
        if any(pair.is_unpaired for pair in self.pairs):
            scope = ON_DIFFERENT_QUESTIONS
            if not all(pair.is_unpaired for pair in self.pairs):
                scope = f". Logs are compared{scope.removeprefix(',')}"
            self.summary = f"{self.summary.removesuffix('.')}{scope}. {CHANGED_QUESTIONS}"
        if self.unscored:
            self.summary += f" Nothing was judged of {some(self.unscored, 3)}, which could still be the best."
        self.summary += on_looks(self.pairs)
        self.notes = [
            *compared.warnings,
            *compared.remarks,
            *self._bias_notes(),
            *self._lead_notes(),
            *self._upset_notes(),
            f"p is from {compared.method}. An interval leaves out 0 just where its pair is separated.",
            *self._slice_notes(),
            *notes,
        ]

    def rows(self) -> list[dict[str, Any]]:
        overall = {"facet": None, "facet_value": None} if self._slices else {}
        return [pair._asdict() | overall for pair in self.pairs] + [
            pair._asdict() | {"facet": found.facet, "facet_value": found.value}
            for found, within in self._slices.items()
            for pair in within.pairs
        ]

    def tables(self) -> list[TextTable]:
        ranks = [
            [score.run_id, score_text(score), *([self.rank_text(score.run_id)] if self.ranks else [])]
            for score in self._scores
            if self.ranks or any(score.run_id in (pair.first, pair.second) for pair in self.pairs)
        ]
        pairs = self.pair_table()
        tables = [
            TextTable(["Run", self.measure, "Plausible ranks"][: len(ranks[0])], ranks, (), self.summary),
            pairs,
        ]
        if self._slices:
            wanted = {(pair.first, pair.second) for pair in self._shown_pairs()}
            rows = [
                [name, *self._cells(pair)]
                for name, within in self.slices.items()
                for pair in within
                if (pair.first, pair.second) in wanted
            ]
            tables.append(TextTable(["Slice", *pairs.header], rows, pairs.notes))
            pairs.notes = ()
        return tables

    def pair_table(self) -> TextTable:
        shown, notes = self._shown_pairs(), list(self.notes)
        if len(shown) < len(self.pairs):
            notes.insert(0, f"These are the best run's pairs. --format csv has all {len(self.pairs):,}.")
        header = [
            "First",
            "Second",
            *["Measure"] * bool(self.aspects),
            "Difference",
            "Win/tie/loss",
            "p",
            change_words(self.measure)[1].capitalize(),
        ]
        return TextTable(
            header, [self._cells(own) for pair in shown for own in self.on_each_measure(pair)], notes
        )

    def on_each_measure(self, pair: Pair) -> list[Pair]:
        at = self._positions[frozenset((pair.first, pair.second))]
        return [pairs[at] for pairs in self.aspects.values()] or [pair]

    def trade_text(self, pair: Pair, name: Callable[[str], str] = str) -> str:
        """Say which run of the pair is ahead on which measures."""
        at, ahead_on = self._positions[frozenset((pair.first, pair.second))], dict[str, list[str]]()
        for aspect in self._compared.aspects:
            if run := aspect.ahead(at):
                own = aspect.pairs[at]
                ahead_on.setdefault(run, []).append(
                    name(own.measure) + ", provisionally" * bool(own.provisional)
                )
        return ", but ".join(f"{run} is ahead on {all_of(measures)}" for run, measures in ahead_on.items())

    def _cells(self, pair: Pair) -> list[str]:
        tally, measure = f"{pair.wins}/{pair.ties}/{pair.losses}", [pair.measure] if self.aspects else []
        tally = "–" if pair.is_unpaired else tally
        better = pair.better or ("provisional" if pair.provisional else "trade" if pair.is_trade else "–")
        return [pair.first, pair.second, *measure, difference_text(pair), tally, p_text(pair.p), better]

    def _shown_pairs(self) -> list[Pair]:
        if len(self.pairs) > MOST_IN_TABLE and self.ranks:
            return [pair for pair in self.pairs if pair.first == self._scores[0].run_id]
        return self.pairs

    def pair(self, one: str, other: str) -> Pair:
        return self.pairs[self._positions[frozenset((one, other))]]

    def rank_text(self, run: str) -> str:
        return "–".join(map(str, dict.fromkeys(self.ranks[run])))

    def _in_words(self, runs: list[str]) -> str:
        if all(pair.low is None for pair in self.pairs):
            return f"On {self.measure}, there is no verdict yet: there is too little to compare the runs on."
        beats = "is longer than" if self.measure == "Length" else "is better than"
        if len(self.pairs) > MOST_IN_WORDS and self.ranks:
            return self._on_the_leader(runs[0], beats)
        said = []
        for run in runs:
            if worse := [pair.other(run) for pair in self.pairs if pair.better == run]:
                said.append(f"{run} {beats} {all_of(worse)}")
        for run in runs:
            if behind := [pair.other(run) for pair, leader in self.leads.items() if leader == run]:
                said.append(f"{run} leads {all_of(behind)}, but not beyond doubt")
        for run in runs:
            if behind := [pair.other(run) for pair in self.pairs if pair.provisional == run]:
                said.append(
                    f"{run} is provisionally ahead of {all_of(behind)}, as the judge's bias could make that gap"
                )
        said += [self.trade_text(pair) for pair in self.pairs if pair.is_trade]
        undecided = [pair for pair in self.pairs if pair in self.undecided and pair not in self.leads]
        said += [f"missing items leave it open whether {p.first} or {p.second} is better" for p in undecided]
        level = [pair for pair in self.pairs if not (self.is_apart(pair) or pair in self.undecided)]
        if len(level) == len(self.pairs) > 1 and self.ranks:
            said.append("no two runs can be told apart")
        else:
            said += [f"{all_of(group)} cannot be told apart" for group in _level_groups(runs, level)]
        return f"On {all_of(self.measures)}, {'; '.join(said)}."

    def is_apart(self, pair: Pair) -> bool:
        """Return whether either run is ahead in any way: for certain, provisionally, in a trade, or by a lead."""
        return bool(pair.better or pair.provisional or pair.is_trade or pair in self.leads)

    def _on_the_leader(self, top: str, beats: str) -> str:
        with_top = [pair for pair in self.pairs if top in (pair.first, pair.second)]
        said = [f"{top} {beats} {counted(sum(pair.better == top for pair in with_top), 'run')}"]
        if leads := sum(self.leads.get(pair) == top for pair in with_top):
            said.append(f"leads {leads:,} more, but not beyond doubt")
        level = [pair for pair in with_top if not self.is_apart(pair)]
        for words, pairs in (
            ("is provisionally ahead of {}", [pair for pair in with_top if pair.provisional == top]),
            ("trades one measure for another with {}", [pair for pair in with_top if pair.is_trade]),
            ("cannot be told apart from {}", level),
            (
                "trails {}, but not beyond doubt",
                [p for p in with_top if (p.provisional or self.leads.get(p, top)) != top],
            ),
            ("is worse than {}", [pair for pair in with_top if _worse(pair) == top]),
        ):
            if pairs:
                said.append(words.format(some((pair.other(top) for pair in pairs), 3)))
        count = f"{self.separated:,} of {len(self.pairs):,} pairs are separated"
        return f"On {all_of(self.measures)}, {'; it '.join(said)}. {count}."

    def _slice_notes(self) -> list[str]:
        count = counted(len(self._slices), "slice")
        note = f"A slice's p and interval also allow for there being {count}. A small one can show little."
        return [note] if self._slices else []

    def _bias_notes(self) -> list[str]:
        every = [pair for pairs in self.aspects.values() or [self.pairs] for pair in pairs]
        largest = {name: max(p.allowance for p in every if p.measure == name) for name in self.measures}
        sizes = [f"{value_text(name, size)} on {name}" for name, size in largest.items() if size]
        notes = (
            [f"p and the intervals allow for a bias of the judge's of up to {all_of(sizes)}."]
            if sizes
            else []
        )
        if pair := next((pair for pair in every if pair.provisional), None):
            runs = shlex.join([pair.first, pair.second])
            notes.append(
                "People's labels settle a provisional verdict: draw them with `assay sample`, and give --corrected."
                if pair.is_unpaired
                else f"A few checked items settle a provisional verdict: `assay confirm STUDY --pair {runs}`."
            )
        if any(pair.checked for pair in every):
            notes.append(
                "Checked items separate two runs in a sequential sign test, with no allowance for bias."
            )
        return notes

    def _lead_notes(self) -> list[str]:
        if not self.leads:
            return []
        leads = some((f"{pair.other(run)} against {run}" for pair, run in self.leads.items()), 3)
        scope = "either way, and for all the pairs" if len(self.pairs) > 1 else "either way"
        return [
            f"A gate, which asks only whether one run fell from one other, would find it worse: {leads}. "
            f"To be called better here takes more, as this allows for luck {scope}."
        ]

    def _upset_notes(self) -> list[str]:
        mean = {score.run_id: score.value or 0 for score in self._scores}
        upsets = [
            p
            for p in self.pairs
            if p.better
            and p.measure == self.measure
            and (p.difference or 0) * (mean[p.first] - mean[p.second]) < 0
        ]
        named = some((f"{pair.better} against {_worse(pair)}" for pair in upsets), 3)
        note = f"Better on the topics that both have a score for, although its mean is worse: {named}."
        return [note] if upsets else []


def on_looks(pairs: Sequence[Pair]) -> str:
    """Return the sentence that follows a verdict on pairs which were compared before, or else nothing."""
    counts = {pair.earlier_looks for pair in pairs}
    looks = "up to " * (len(counts) > 1) + counted(max(counts), "earlier look")
    return f" This allows for {looks}, on fewer topics." if max(counts) else ""


def _worse(pair: Pair) -> str | None:
    return pair.better and pair.other(pair.better)


def _level_groups(runs: list[str], pairs: Sequence[Pair]) -> list[list[str]]:
    """Groups of runs in which each two are one of `pairs`, and which between them hold all of those."""
    level = {frozenset((pair.first, pair.second)) for pair in pairs}
    groups: list[list[str]] = []
    while level - (said := {frozenset(two) for group in groups for two in combinations(group, 2)}):
        group = next(list(two) for two in combinations(runs, 2) if frozenset(two) in level - said)
        for run in runs:
            if all({run, other} in level for other in group):
                group.append(run)
        groups.append(sorted(group, key=runs.index))
    return groups


def difference_text(pair: Pair) -> str:
    """The interval of a separated pair is never rounded to touch 0."""
    nearest, decimals = (
        min(abs(pair.low or 0), abs(pair.high or 0)),
        decimals_of(pair.measure, pair.difference),
    )
    while pair.better and decimals < 6 and not round(nearest, decimals):
        decimals += 1
    return value_text(pair.measure, pair.difference) + interval_text(pair.low, pair.high, decimals)
