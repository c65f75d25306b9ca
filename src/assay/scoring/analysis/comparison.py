"""Which runs can be told apart. The ranks, the sentence, the plan and the gate all come from here."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from assay.data.parts import Slice
from assay.data.store.looks import Looks, look_key
from assay.errors import AssayError, check_runs
from assay.records import Score
from assay.scoring.analysis.pair_tests import Look, Method, Tested, tested
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.grid import Differences, Grid, none_if_nan
from assay.scoring.stats import significance as tests
from assay.scoring.stats.arrays import Flags, Floats, Ints
from assay.scoring.stats.intervals import MeanStats
from assay.wording import counted, some

GATE_LEVEL = 2 * tests.ALPHA  # a gate asks only whether a run fell, so all of its 5% lies on one side
# On each of two measures, and of more, so that equal runs still pass nine times in ten.
SHARED_GATE_LEVELS = (0.08, 0.053)
MANY_PAIRS = 45
ON_DIFFERENT_QUESTIONS = ", on different questions"
CHANGED_QUESTIONS = "A change in what users asked could explain any gap."


class Pair(NamedTuple):
    measure: str  # of several, the one that tells the two apart best
    first: str
    second: str
    difference: float | None  # first less second, over the topics that both have
    low: float | None  # the 95% interval, which leaves out 0 just where one is better on this measure
    high: float | None
    p: float  # allowing for all the pairs that were tested, for earlier looks, and for the judge's bias
    better: str | None  # None where the two cannot be told apart
    wins: int
    ties: int
    losses: int
    provisional: str | None = None  # the run that is ahead by more than luck, but perhaps by the judge's bias
    allowance: float = 0  # the largest difference that this bias could make
    checked: int = 0  # items that `assay confirm` has had labelled for the two
    is_confirmed: bool = False  # those alone show that one is better
    is_trade: bool = False  # each is ahead on one of the measures
    is_unpaired: bool = False  # two logs of different questions, whose scores are compared as a whole
    topics: int = 0  # that the two share, with those whose items are missing
    earlier_looks: int = 0  # verdicts on fewer topics, which this one allows for

    def other(self, run: str) -> str:
        return self.second if run == self.first else self.first


class Compared(NamedTuple):
    scores: list[Score]  # best first
    pairs: list[Pair]
    # Of each pair that is not separated, the run that a gate would fail the other against.
    leaders: list[str | None]
    pair_level: float  # about what a pair's own p must be under, for it to be separated among these pairs
    looks: list[Look]  # of each pair; a later look scales that level by its own
    method: str
    warnings: list[str]  # which bear on the verdict
    remarks: list[str]
    unscored: list[str]  # the runs that have no score only because their items are missing
    incomplete: list[Pair]  # the pairs that have missing items
    undecided: list[Pair]  # those that the judged items would separate, but the missing ones could reverse
    aspects: Sequence["Compared"] = ()  # each measure by itself, where the verdict rests on several

    def ahead(self, position: int) -> str | None:
        """Return the run of that pair that is better, provisionally so, or leads."""
        pair = self.pairs[position]
        return pair.better or pair.provisional or self.leaders[position]

    def contenders(self, last: Collection[str] = (), order: Sequence[str] = ()) -> list[str]:
        """Return the runs in `order`, or else by the first measure; but first the one that fewest are ahead of."""
        ahead = ((pair, self.ahead(at)) for at, pair in enumerate(self.pairs))
        defeats = Counter(pair.other(run) for pair, run in ahead if run)
        wins = Counter(pair.better for pair in self.pairs)
        scored = dict.fromkeys(score.run_id for score in self.scores)
        runs = sorted((run for run in order or scored if run in scored), key=lambda run: run in last)
        leader = min(runs, key=lambda run: (run in last, defeats[run], wins[run] < len(runs) - 1))
        return sorted(runs, key=lambda run: run != leader)


def compare(
    grid: Grid,
    named: Sequence[tuple[str, str]] = (),
    *,
    beside: Sequence[Grid] = (),
    these_topics: bool = False,
    fdr: bool = False,
    seed: int = 0,
    level: float = tests.ALPHA,
    slices: int = 1,
    allow_for_missing: bool = True,
    looks: Looks | None = None,
) -> Compared:
    """Compare all pairs of runs, or only those named.

    `level` is the chance of any false verdict; with `fdr`, the expected share of false ones among the verdicts.
    It holds over all of so many `slices` of the topics, of which `grid` is one.
    A pair is separated only if it still would be with all its missing items against the run that leads.
    With other measures `beside` it, a run is better if it is so on one measure, and behind on none.
    Give `looks` where a user sees the verdict. It then allows for those on fewer topics, and is added to them.
    """
    runs = [score.run_id for score in _best_first(grid, these_topics)]
    _check(grid, runs, named, these_topics, seed)
    names = list(dict.fromkeys(named) or combinations(runs, 2))
    row_of = {run: row for row, run in enumerate(grid.runs)}
    rows = np.array([(row_of[first], row_of[second]) for first, second in names], np.int64)
    grids = [grid, *beside]
    method = Method(these_topics, fdr, seed, slices, allow_for_missing, is_gate=level > tests.ALPHA)
    looks = None if these_topics else looks  # on exactly these topics, other topics are another question
    results = tested(grids, rows, method, looks.seen if looks else {})
    every_p = np.concatenate([result.p.adjusted for result in results])
    separated = int((every_p < level).sum())
    pair_level = level * max(separated, 1) / len(every_p) if fdr else level / max(len(every_p) - separated, 1)
    aspects = [
        _on_one_measure(own, rows, result, method, level, pair_level / slices, gate_level(len(grids)))
        for own, result in zip(grids, results, strict=True)
    ]
    if looks:
        shown = (pair for aspect in aspects for pair in aspect.pairs)
        looks.add([(look_key(p.measure, p.first, p.second), p.topics, p.better) for p in shown])
    compared = _overall(aspects) if beside else aspects[0]
    return compared._replace(method=_method(len(every_p), these_topics, fdr, grid.are_unpaired(rows)))


def gate_level(measures: int) -> float:
    """Return the two-sided level at which a gate on so many deciding measures tests each."""
    return GATE_LEVEL if measures == 1 else SHARED_GATE_LEVELS[measures > 2]


def _best_first(grid: Grid, these_topics: bool) -> list[Score]:
    sign = -1 if grid.lower_is_better else 1
    scored = (score for score in grid.mean_scores(these_topics=these_topics) if score.value is not None)
    standing = dict(zip(grid.runs, grid.standings().round(12), strict=True))
    return sorted(scored, key=lambda score: (-sign * standing[score.run_id], score.run_id))


def _on_one_measure(
    grid: Grid, rows: Ints, result: Tested, method: Method, level: float, pair_level: float, lead_level: float
) -> Compared:
    spread, (own_p, p), these_topics = result.found.stats, result.p, method.these_topics
    levels = pair_level * np.array([look.level() / tests.ALPHA for look in result.looks])
    low, high = _interval(spread, levels, these_topics)
    if extremes := result.extremes:
        at = extremes.pairs
        low[at] = np.minimum(low[at], _interval(extremes.least.stats, levels[at], these_topics)[0])
        high[at] = np.maximum(high[at], -_interval(extremes.reversed.stats, levels[at], these_topics)[0])
    # Where checks have begun, the corrected scores may be well apart before the checked items alone show it.
    is_checked = np.array([bool(check and check.checked) for check in result.confirmations])
    is_apart = (result.luck.adjusted < level) | (is_checked & ((low > 0) | (high < 0)))
    down, up = np.hypot([spread.mean - low, high - spread.mean], result.allowance)
    ends = spread.mean - down, spread.mean + up
    low, high = tests.consistent_interval(
        spread.mean, ends, np.where(is_checked, p.clip(0, 2 * level), p), level
    )
    figures = np.column_stack([spread.mean, low, high]).clip(*spread.scale).tolist()

    pairs, leaders = [], []
    for n, (two, tally) in enumerate(zip(rows.tolist(), grid.tally(rows).tolist(), strict=True)):
        first, second = (grid.runs[row] for row in two)
        ahead = first if (spread.mean[n] < 0) == grid.lower_is_better else second
        check = result.confirmations[n]
        is_settled = p[n] < level or (check and (check.is_complete or check.is_futile))
        gap, lowest, highest = map(none_if_nan, figures[n])
        wins, ties, losses = tally
        pair = Pair(grid.measure, first, second, gap, lowest, highest, float(p[n]), None, wins, ties, losses)
        pairs.append(
            pair._replace(
                better=ahead if p[n] < level else None,
                provisional=ahead if is_apart[n] and not is_settled else None,
                allowance=float(result.allowance[n]),
                checked=check.checked if check else 0,
                is_confirmed=bool(check and p[n] < level and (check.is_complete or check.p < level)),
                is_unpaired=grid.is_unpaired(first, second),
                topics=result.looks[n].topics,
                earlier_looks=len(result.looks[n].earlier()),
            )
        )
        leaders.append(ahead if not (p[n] < level or these_topics) and own_p[n] < lead_level else None)

    scores = _best_first(grid, these_topics)
    scored, missing = {score.run_id for score in scores}, result.missing
    unscored = [
        run for row, run in enumerate(grid.runs) if missing and missing.runs[row] and run not in scored
    ]
    incomplete = extremes.pairs.tolist() if extremes else []
    undecided = [
        pairs[n] for n in incomplete if result.judged_p[n] < level <= min(result.luck.adjusted[n], p[n])
    ]
    warnings = _warnings(
        grid, _unreached(grid, rows, result.found), _most_units(result.found, grid), these_topics
    )
    if undecided:
        named = some((f"{pair.first} and {pair.second}" for pair in undecided), 3)
        warnings.append(f"Not separated, as the items that are missing could reverse the result: {named}.")
    if apart := [f"{p.first} and {p.second}" for n, p in enumerate(pairs) if not spread.size[n]]:
        warnings.append(f"Not compared, as they have scores on none of the same topics: {some(apart, 3)}.")
    if not these_topics:
        warnings += _slight_gaps(pairs, spread)
    remarks = _remarks(grid, len(pairs), method.fdr)
    return Compared(
        scores,
        pairs,
        leaders,
        pair_level,
        result.looks,
        "",
        warnings,
        remarks,
        unscored,
        [pairs[n] for n in incomplete],
        undecided,
    )


def _overall(aspects: Sequence[Compared]) -> Compared:
    """Give each pair as it is on the first measure that has the strongest finding, unless the measures disagree."""
    pairs, leaders = [], []
    for n in range(len(aspects[0].pairs)):
        findings = [
            (
                a.pairs[n].is_confirmed,
                bool(a.pairs[n].better),
                bool(a.pairs[n].provisional),
                bool(a.leaders[n]),
            )
            for a in aspects
        ]
        telling = aspects[findings.index(max(findings))]
        pair, leader = telling.pairs[n], telling.leaders[n]
        if len({aspect.ahead(n) for aspect in aspects} - {None}) > 1:
            pair, leader = pair._replace(better=None, provisional=None, is_trade=True), None
        pairs.append(pair)
        leaders.append(leader)
    warnings = list(dict.fromkeys(warning for aspect in aspects for warning in aspect.warnings))
    left_open = {(pair.first, pair.second) for aspect in aspects for pair in aspect.undecided}
    undecided = [p for p in pairs if (p.first, p.second) in left_open and not (p.better or p.provisional)]
    return aspects[0]._replace(
        pairs=pairs, leaders=leaders, warnings=warnings, undecided=undecided, aspects=aspects
    )


def compare_slices(
    whole: Compared,
    grids: Mapping[Slice, Sequence[Grid]],
    *,
    these_topics: bool,
    fdr: bool,
    seed: int,
    looks: Looks | None = None,
) -> dict[Slice, Compared]:
    """Compare the same pairs in each slice in which both runs have a score. A slice has a grid for each measure."""
    wanted = {}
    for found, (grid, *_) in grids.items():
        scored = set(grid.scored_runs)
        if pairs := [
            (pair.first, pair.second) for pair in whole.pairs if {pair.first, pair.second} <= scored
        ]:
            wanted[found] = pairs
    return {
        found: compare(
            grids[found][0],
            pairs,
            beside=grids[found][1:],
            these_topics=these_topics,
            fdr=fdr,
            seed=seed,
            slices=len(wanted),
            looks=looks and looks.within(str(found)),
        )
        for found, pairs in wanted.items()
    }


def _interval(spread: MeanStats, level: Floats, these_topics: bool) -> tuple[Floats, Floats]:
    return (
        spread.measurement_error.interval(spread.mean, level / 2)
        if these_topics
        else spread.interval(level / 2)
    )


def _most_units(found: Differences, grid: Grid) -> int:
    return int(found.stats.size.max()) if grid.clusters is None else int(grid.clusters.max()) + 1


def _method(pairs: int, these_topics: bool, fdr: bool, is_unpaired: Flags) -> str:
    names = {
        "the paired sign-flip test over topics": ~is_unpaired,
        "an unpaired test of two logs": is_unpaired,
    }
    test = " or ".join(name for name, applies in names.items() if applies.any())
    if these_topics:
        test = "the t test on the sampling of labels, for exactly these topics"
    if pairs == 1:
        return test
    if fdr:
        return f"{test}, adjusted (Benjamini and Hochberg) so that up to 5% of the verdicts may be false"
    correction = "Holm" if these_topics or is_unpaired.any() else "step-down max-T"
    return f"{test}, adjusted ({correction}) so that the chance of any false verdict is 5%"


def _unreached(grid: Grid, rows: Ints, found: Differences) -> list[str]:
    """The runs for whose lack of labels a pair has no test. Text that both of a pair have needs none."""
    if not isinstance(grid, CorrectedGrid):
        return []
    untested = np.unique(rows[np.isnan(found.stats.measurement_error.variance)])
    return [grid.runs[row] for row in untested if grid.ppi.unreached[row]]


def _warnings(grid: Grid, unreached: list[str], topics: int, these_topics: bool) -> list[str]:
    warnings = []
    if unreached:
        warnings.append(f"Not tested, as no labelled sample reaches all their items: {some(unreached, 3)}.")
    if not these_topics and tests.least_p(np.array(topics)) >= tests.ALPHA:
        count = counted(topics, "topic" if grid.clusters is None else grid.cluster_name)
        warnings.append(f"Warning: with {count} to compare on, no difference can be significant. Add topics.")
    return warnings


def _remarks(grid: Grid, pairs: int, fdr: bool) -> list[str]:
    remarks = []
    if isinstance(grid, CorrectedGrid):
        remarks.append("Wins, ties and losses are not corrected: most topics have only the model's labels.")
    if pairs > MANY_PAIRS and not fdr:
        remarks.append("With so many pairs, --fdr may separate more, and lets up to 5% of those be false.")
    return remarks


def _slight_gaps(pairs: list[Pair], spread: MeanStats) -> list[str]:
    """The test weighs the topics that it has. A gate with --max-drop also allows for those that it has not."""
    low, high = spread.interval(GATE_LEVEL / 2)
    slight = [
        f"{p.first} and {p.second}"
        for at, p in enumerate(pairs)
        if p.better and not p.checked and low[at] < 0 < high[at]
    ]
    note = f"A steady gap, but so small that rare failures which these topics missed could undo it: {some(slight, 3)}."
    return [note] if slight else []


def _check(
    grid: Grid, runs: list[str], named: Sequence[tuple[str, str]], these_topics: bool, seed: int
) -> None:
    if len(runs) < 2:
        raise AssayError(
            f"A comparison needs two runs with a score on {grid.measure}. `assay status` shows what is missing."
        )
    for first, second in named:
        check_runs([first, second], runs, f"a {grid.measure} score")
        if first == second:
            raise AssayError(f"{first} is paired with itself. Name two runs.")
    if these_topics and not isinstance(grid, CorrectedGrid):
        raise AssayError(
            "On exactly these topics, only a sample of labels is uncertain. Give --corrected too."
        )
    if seed < 0:
        raise AssayError("Give a seed of 0 or more.")
