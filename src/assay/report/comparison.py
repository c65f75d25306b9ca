"""This module presents a comparison of runs in words and tables, with each run's plausible ranks."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from assay.data.parts import Slice
from assay.report.glossary import change_words
from assay.report.leaderboard import score_text
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.scoring.analysis.comparison import Compared, Pair
from assay.scoring.analysis.plan import ON_DIFFERENT_QUESTIONS
from assay.text.formatting import decimals_of, interval_text, p_text, value_text
from assay.wording import all_of, argument, call, counted, either, some

MAX_PAIRS_IN_WORDS = 10
MAX_PAIRS_IN_TABLE = 45
CHANGED_QUESTIONS = "A change in what users asked could explain any gap."


class Comparison(Result):
    """A comparison holds the significance tests between runs.

    Attributes:
        pairs: The test of each pair.
        ranks: Each run's best and worst plausible rank, if all pairs were tested.
        winner: The run that is better than every other, if there is one.
        undecided: The pairs that the judged items would separate, but the missing items could reverse.
        unscored: The runs of which nothing was judged, and which could still be the best.
        slices: The pairs again for each requested facet value, under names such as `"lang=de"`.
    """

    def __init__(
        self, compared: Compared, notes: Sequence[str] = (), slices: Mapping[Slice, Compared] | None = None
    ) -> None:
        self._compared, self._slices = compared, slices or {}
        self.pairs, self.pair, self.ranks = compared.pairs, compared.pair, compared.ranks
        self.measures, self.measure = compared.measures, compared.measures[0]
        self.winner, self.unscored = compared.winner, compared.unscored
        self.undecided = set(compared.undecided)
        self.slices = {str(part): within.pairs for part, within in self._slices.items()}
        self.separated = sum(pair.better is not None for pair in self.pairs)
        self.summary = self._summary()
        self.method_notes = [*warnings_of(compared), *self._method_notes()]
        self.notes = [*self.method_notes, *self._gate_notes(), *notes]

    def rows(self) -> list[dict[str, Any]]:
        overall = {"facet": None, "facet_value": None} if self._slices else {}
        return [pair._asdict() | overall for pair in self.pairs] + [
            pair._asdict() | {"facet": part.facet, "facet_value": part.value}
            for part, within in self._slices.items()
            for pair in within.pairs
        ]

    def tables(self) -> list[TextTable]:
        paired = {run for pair in self.pairs for run in (pair.first, pair.second)}
        header = ["Run", self.measure, *(["Plausible ranks"] if self.ranks else [])]
        scores = [
            [score.run_id, score_text(score), *([self.rank_text(score.run_id)] if self.ranks else [])]
            for score in self._compared.scores
            if score.run_id in paired
        ]
        pairs = self.pair_table(self.notes)
        tables = [TextTable(header, scores, (), self.summary), pairs]
        if self._slices:
            shown = {(pair.first, pair.second) for pair in self._shown_pairs()}
            sliced = ((name, pair) for name, within in self.slices.items() for pair in within)
            rows = ([name, *self._cells(pair)] for name, pair in sliced if (pair.first, pair.second) in shown)
            tables.append(TextTable(["Slice", *pairs.header], rows, pairs.notes))
            pairs.notes = []
        return tables

    def pair_table(self, notes: Sequence[str]) -> TextTable:
        shown = self._shown_pairs()
        if len(shown) < len(self.pairs):
            everything = either(shell="--format csv", python="`rows()`")
            notes = [f"These are the best run's pairs. {everything} has all {len(self.pairs):,}.", *notes]
        measure, better = ["Measure"] if len(self.measures) > 1 else [], change_words(self.measure)[1]
        header = ["First", "Second", *measure, "Difference", "Win/tie/loss", "p", better.capitalize()]
        rows = (self._cells(one) for pair in shown for one in self._compared.on_each_measure(pair))
        return TextTable(header, rows, notes)

    def rank_text(self, run: str) -> str:
        return "–".join(map(str, dict.fromkeys(self.ranks[run])))

    def _cells(self, pair: Pair) -> list[str]:
        measure = [pair.measure] if len(self.measures) > 1 else []
        tally = "–" if pair.is_unpaired else f"{pair.wins}/{pair.ties}/{pair.losses}"
        better = pair.better or ("provisional" if pair.provisional else "trade" if pair.is_trade else "–")
        return [pair.first, pair.second, *measure, _difference_text(pair), tally, p_text(pair.p), better]

    def _shown_pairs(self) -> list[Pair]:
        if len(self.pairs) > MAX_PAIRS_IN_TABLE and self.ranks:
            return [pair for pair in self.pairs if pair.first == self._compared.scores[0].run_id]
        return self.pairs

    def _summary(self) -> str:
        runs, on = [score.run_id for score in self._compared.scores], f"On {all_of(self.measures)}"
        beats = "is longer than" if self.measure == "Length" else "is better than"
        if all(pair.low is None for pair in self.pairs):
            text = f"On {self.measure}, there is no verdict yet: there is too little to compare the runs on"
        elif len(self.pairs) > MAX_PAIRS_IN_WORDS and self.ranks:
            text = f"{on}, {'; it '.join(self._clauses_on_top_run(runs[0], beats))}. "
            text += f"{self.separated:,} of {len(self.pairs):,} pairs are separated"
        else:
            text = f"{on}, {'; '.join(self._clauses(runs, beats))}"
        if all(pair.is_unpaired for pair in self.pairs):
            text += f"{ON_DIFFERENT_QUESTIONS}. {CHANGED_QUESTIONS}"
        elif any(pair.is_unpaired for pair in self.pairs):
            text += f". Logs are compared on different questions. {CHANGED_QUESTIONS}"
        else:
            text += "."
        if self.unscored:
            text += f" Nothing was judged of {some(self.unscored, 3)}, which could still be the best."
        return text + looks_text(self.pairs)

    def _clauses(self, runs: list[str], beats: str) -> Iterator[str]:
        compared, pairs = self._compared, self.pairs
        for words, ahead in (
            (f"{beats} {{}}", {pair: pair.better for pair in pairs}),
            ("leads {}, but not beyond doubt", compared.leads),
            (
                "is provisionally ahead of {}, as the judge's bias could cause that gap",
                {pair: pair.provisional for pair in pairs},
            ),
        ):
            for run in runs:
                if behind := [pair.other(run) for pair, leader in ahead.items() if leader == run]:
                    yield f"{run} {words.format(all_of(behind))}"
        yield from (trade_text(compared, pair) for pair in pairs if pair.is_trade)
        for pair in compared.undecided:
            if pair not in compared.leads:
                yield f"missing items leave it open whether {pair.first} or {pair.second} is better"
        tied = [pair for pair in pairs if not (compared.is_apart(pair) or pair in self.undecided)]
        if len(tied) == len(pairs) > 1 and self.ranks:
            yield "no two runs can be told apart"
        else:
            yield from (f"{all_of(group)} cannot be told apart" for group in _tied_groups(runs, tied))

    def _clauses_on_top_run(self, top: str, beats: str) -> Iterator[str]:
        pairs, leads = [pair for pair in self.pairs if top in (pair.first, pair.second)], self._compared.leads
        yield f"{top} {beats} {counted(sum(pair.better == top for pair in pairs), 'run')}"
        if count := sum(leads.get(pair) == top for pair in pairs):
            yield f"leads {count:,} more, but not beyond doubt"
        relations: dict[str, Callable[[Pair], bool]] = {
            "is provisionally ahead of {}": lambda pair: pair.provisional == top,
            "trades one measure for another with {}": lambda pair: pair.is_trade,
            "cannot be told apart from {}": lambda pair: not self._compared.is_apart(pair),
            "trails {}, but not beyond doubt": lambda pair: (pair.provisional or leads.get(pair, top)) != top,
            "is worse than {}": lambda pair: pair.better not in (None, top),
        }
        for words, holds in relations.items():
            if others := [pair.other(top) for pair in pairs if holds(pair)]:
                yield words.format(some(others, 3))

    def _method_notes(self) -> Iterator[str]:
        compared = self._compared
        if compared.is_corrected:
            yield "Wins, ties and losses are not corrected: most topics have only the model's labels."
        if len(self.pairs) > MAX_PAIRS_IN_TABLE and not compared.options.fdr:
            fdr = argument("fdr", True)
            yield f"With so many pairs, {fdr} may separate more, and lets up to 5% of those be false."
        allowances = {c.measures[0]: max(p.allowance for p in c.pairs) for c in compared.each_measure}.items()
        if sizes := [f"{value_text(name, size)} on {name}" for name, size in allowances if size]:
            yield f"p and the intervals allow for a judge's bias of up to {all_of(sizes)}."
        every = [pair for one in compared.each_measure for pair in one.pairs]
        provisional = next((pair for pair in every if pair.provisional), None)
        if provisional and provisional.is_unpaired:
            how = f"draw them with {call('sample')}, and add {argument('corrected', True)}"
            yield f"People's labels settle a provisional verdict: {how}."
        elif provisional:
            confirm = call("confirm", pair=(provisional.first, provisional.second))
            yield f"A few checked items settle a provisional verdict: {confirm}."
        if any(pair.checked for pair in every):
            yield "Checked items separate two runs in a sequential sign test, with no allowance for bias."
        mean = {score.run_id: score.value or 0 for score in compared.scores}
        upsets = [
            f"{pair.better} against {pair.other(pair.better)}"
            for pair in self.pairs
            if pair.better and pair.measure == self.measure
            if (pair.difference or 0) * (mean[pair.first] - mean[pair.second]) < 0
        ]
        if upsets:
            yield f"Better on the topics that both have a score for, although its mean is worse: {some(upsets, 3)}."
        yield f"p is from {_test_name(compared)}. An interval excludes 0 exactly when its pair is separated."
        if self._slices:
            count = counted(len(self._slices), "slice")
            yield f"A slice's p and interval also allow for there being {count}. A small slice can show little."

    def _gate_notes(self) -> Iterator[str]:
        """Explain why a gate would fail a pair that this comparison does not separate. The report omits this."""
        leads = some((f"{pair.other(run)} against {run}" for pair, run in self._compared.leads.items()), 3)
        if leads:
            scope = "two-sided, and allows for all the pairs" if len(self.pairs) > 1 else "two-sided"
            yield f"A gate's one-sided test would find it worse: {leads}. The test here is stricter, as it is {scope}."


def warnings_of(compared: Compared) -> list[str]:
    """Return the warnings that bear on the verdict, over all measures."""

    def named(pairs: Iterable[Pair]) -> str:
        return some((f"{pair.first} and {pair.second}" for pair in pairs), 3)

    warnings = []
    for one in compared.each_measure:
        details = {
            "Not tested, as no labelled sample covers all their items: {}.": some(one.unsampled, 3),
            "Warning: with {} to compare on, no difference can be significant. Add topics.": (
                one.too_few and counted(*one.too_few)
            ),
            "Not separated, as the items that are missing could reverse the result: {}.": named(
                one.undecided
            ),
            "Not compared, as they have scores on none of the same topics: {}.": named(one.disjoint),
            "The gap is steady, but so small that rare failures on other topics could undo it: {}.": named(
                one.fragile
            ),
        }
        warnings += [text.format(detail) for text, detail in details.items() if detail]
    return list(dict.fromkeys(warnings))


def trade_text(compared: Compared, pair: Pair, name_of: Callable[[str], str] = str) -> str:
    """Say which run of the pair is ahead on which measures."""
    at, ahead_on = compared.position(pair.first, pair.second), dict[str, list[str]]()
    for one in compared.by_measure:
        if run := one.ahead(at):
            caveat = ", provisionally" if one.pairs[at].provisional else ""
            ahead_on.setdefault(run, []).append(name_of(one.pairs[at].measure) + caveat)
    return ", but ".join(f"{run} is ahead on {all_of(measures)}" for run, measures in ahead_on.items())


def looks_text(pairs: Sequence[Pair]) -> str:
    """Return a sentence, after a space, on the earlier looks at these pairs. It is empty if there were none."""
    counts = {pair.earlier_looks for pair in pairs}
    looks = ("up to " if len(counts) > 1 else "") + counted(max(counts), "earlier look")
    return f" This allows for {looks}, on fewer topics." if max(counts) else ""


def _test_name(compared: Compared) -> str:
    is_unpaired = sorted({pair.is_unpaired for pair in compared.pairs})
    names = {False: "the paired sign-flip test over topics", True: "an unpaired test of two logs"}
    test = " or ".join(names[kind] for kind in is_unpaired)
    if compared.options.these_topics:
        test = "the t test on the sampling of labels, for exactly these topics"
    if len(compared.pairs) == len(compared.measures) == 1:
        return test
    if compared.options.fdr:
        return f"{test}, adjusted (Benjamini and Hochberg) so that up to 5% of the verdicts may be false"
    correction = "Holm" if compared.options.these_topics or any(is_unpaired) else "step-down max-T"
    return f"{test}, adjusted ({correction}) so that the probability of any false verdict is 5%"


def _tied_groups(runs: list[str], pairs: Sequence[Pair]) -> list[list[str]]:
    """Cover the tied pairs with groups of runs, such that every two runs in a group are a tied pair."""
    tied = {frozenset((pair.first, pair.second)) for pair in pairs}
    uncovered, groups = set(tied), []
    for two in combinations(runs, 2):
        if frozenset(two) in uncovered:
            group = list(two)
            for run in runs:
                if all({run, other} in tied for other in group):
                    group.append(run)
            groups.append(sorted(group, key=runs.index))
            uncovered -= set(map(frozenset, combinations(group, 2)))
    return groups


def _difference_text(pair: Pair) -> str:
    """Format a difference with its interval. The interval of a separated pair is never rounded to touch 0."""
    nearest = min(abs(pair.low or 0), abs(pair.high or 0))
    decimals = decimals_of(pair.measure, pair.difference)
    while pair.better and decimals < 6 and not round(nearest, decimals):
        decimals += 1
    return value_text(pair.measure, pair.difference) + interval_text(pair.low, pair.high, decimals)
