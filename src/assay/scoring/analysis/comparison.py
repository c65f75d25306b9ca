"""Which runs can be told apart on a measure. The ranks, the sentence, the plan and the gate all come from here."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from assay.data.parts import Slice
from assay.errors import AssayError, check_runs
from assay.records import Score
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.grid import Differences, Grid, Missing, figure
from assay.scoring.stats import significance as tests
from assay.scoring.stats.intervals import TIE, Floats, Spread
from assay.scoring.stats.sampling import Ints
from assay.wording import counted, some

GATE_LEVEL = 2 * tests.LEVEL  # a gate asks only whether a run fell, so all of its 5% lies on one side
MANY_PAIRS = 45


class Pair(NamedTuple):
    measure: str
    first: str
    second: str
    difference: float | None  # first less second, over the topics that both have
    low: float | None  # the 95% interval, which leaves out 0 just where one is better
    high: float | None
    p: float  # allowing for all the pairs that were tested
    better: str | None  # None where the two cannot be told apart
    wins: int
    ties: int
    losses: int


class Compared(NamedTuple):
    scores: list[Score]  # best first
    pairs: list[Pair]
    # Of each pair that is not separated, the run that a gate would fail the other against.
    leaders: list[str | None]
    pair_level: float  # about what a pair's own p must be under, for it to be separated among these pairs
    method: str
    warnings: list[str]  # which bear on the verdict
    remarks: list[str]
    unscored: list[str]  # the runs that have no score only because their items are missing
    incomplete: list[Pair]  # the pairs that have missing items
    undecided: list[Pair]  # those that the judged items would separate, but the missing ones could reverse


class _Extremes(NamedTuple):
    """The differences that missing items could make, for the pairs that have any."""

    pairs: Ints  # their positions among all pairs
    least: Differences  # with those items against the first run
    reversed: Differences  # the second run less the first, with those items against the second


def compare(
    grid: Grid,
    named: Sequence[tuple[str, str]] = (),
    *,
    these_topics: bool = False,
    fdr: bool = False,
    seed: int = 0,
    level: float = tests.LEVEL,
    slices: int = 1,
    allow_for_missing: bool = True,
) -> Compared:
    """All pairs of runs, or only those named.

    `level` is the chance of any false verdict; with `fdr`, the expected share of false ones among the verdicts.
    It holds over all of so many `slices` of the topics, of which `grid` is one.
    A pair is separated only if it still would be with all its missing items against the run that leads.
    """
    sign = -1 if grid.lower_is_better else 1
    scored = [score for score in grid.mean_scores(these_topics=these_topics) if score.value is not None]
    standing = dict(zip(grid.runs, grid.standings().round(12), strict=True))
    scored.sort(key=lambda score: (-sign * standing[score.run_id], score.run_id))
    runs = [score.run_id for score in scored]
    _check(grid, runs, named, these_topics, seed)
    names = list(dict.fromkeys(named) or combinations(runs, 2))
    row_of = {run: row for row, run in enumerate(grid.runs)}
    rows = np.array([(row_of[first], row_of[second]) for first, second in names], np.int64)
    found = grid.differences(rows)
    spread = found.spread

    own_p, p = _p_values(found, these_topics, fdr, seed)
    p = judged_p = np.minimum(p * slices, 1)
    missing = grid.missing() if allow_for_missing else None
    extremes = _extremes(missing, rows)
    if extremes:
        own_worst, worst = _worst_p_values(found, extremes, these_topics, fdr, seed)
        own_p, p = np.maximum(own_p, own_worst), np.maximum(p, np.minimum(worst * slices, 1))
    separated = int((p < level).sum())
    pair_level = level * max(separated, 1) / len(p) if fdr else level / max(len(p) - separated, 1)
    pair_level /= slices
    low, high = _interval(spread, pair_level, these_topics)
    if extremes:
        at = extremes.pairs
        low[at] = np.minimum(low[at], _interval(extremes.least.spread, pair_level, these_topics)[0])
        high[at] = np.maximum(high[at], -_interval(extremes.reversed.spread, pair_level, these_topics)[0])
    low, high = tests.agreeing_interval(spread.mean, (low, high), p, level)
    figures = np.column_stack([spread.mean, low, high]).clip(*spread.scale).tolist()

    pairs, leaders = [], []
    for n, ((first, second), (wins, ties, losses)) in enumerate(
        zip(names, grid.tally(rows).tolist(), strict=True)
    ):
        ahead = first if sign * spread.mean[n] > 0 else second
        better = ahead if p[n] < level else None
        gap, lowest, highest = map(figure, figures[n])
        pairs.append(
            Pair(grid.measure, first, second, gap, lowest, highest, float(p[n]), better, wins, ties, losses)
        )
        leaders.append(ahead if not (better or these_topics) and own_p[n] < GATE_LEVEL else None)
    incomplete = [pairs[n] for n in extremes.pairs] if extremes else []
    unscored = [run for run, row in row_of.items() if missing and missing.runs[row] and run not in runs]
    undecided = [pair for pair, judged in zip(pairs, judged_p, strict=True) if judged < level <= pair.p]
    warnings = _warnings(grid, _unreached(grid, rows, found), _most_units(found, grid), these_topics)
    if undecided:
        named_pairs = some((f"{pair.first} and {pair.second}" for pair in undecided), 3)
        warnings.append(
            f"Not separated, as the items that are missing could reverse the result: {named_pairs}."
        )
    if not these_topics:
        warnings += _slight_gaps(pairs, spread)
    method = _method(len(p), these_topics, fdr)
    return Compared(
        scored,
        pairs,
        leaders,
        pair_level,
        method,
        warnings,
        _remarks(grid, len(p), fdr),
        unscored,
        incomplete,
        undecided,
    )


def compare_slices(
    whole: Compared, grids: Mapping[Slice, Grid], *, these_topics: bool, fdr: bool, seed: int
) -> dict[Slice, Compared]:
    """The same pairs, in each slice in which both runs have a score."""
    wanted = {}
    for found, grid in grids.items():
        scored = set(grid.scored_runs)
        if pairs := [
            (pair.first, pair.second) for pair in whole.pairs if {pair.first, pair.second} <= scored
        ]:
            wanted[found] = pairs
    return {
        found: compare(grids[found], pairs, these_topics=these_topics, fdr=fdr, seed=seed, slices=len(wanted))
        for found, pairs in wanted.items()
    }


def _extremes(missing: Missing | None, rows: Ints) -> _Extremes | None:
    if missing is None or not len(at := np.flatnonzero(missing.runs[rows].any(1))):
        return None
    return _Extremes(at, missing.least_differences(rows[at]), missing.least_differences(rows[at, ::-1]))


def _worst_p_values(
    found: Differences, extremes: _Extremes, these_topics: bool, fdr: bool, seed: int
) -> tuple[Floats, Floats]:
    """Return the p-values with each pair's missing items against its leader, and 0 for a pair that has none."""
    at, least, other = extremes
    is_first_higher = found.spread.mean[at] > 0
    gaps, least_p = found.gaps.copy(), found.least_p.copy()
    gaps[at] = np.where(is_first_higher[:, None], least.gaps, other.gaps)
    least_p[at] = np.where(is_first_higher, least.least_p, other.least_p)
    still_leads = np.where(is_first_higher, least.spread.mean, other.spread.mean) > TIE
    worst = np.zeros((2, len(gaps)))
    tested = np.array(_p_values(Differences(gaps, found.spread, least_p), these_topics, fdr, seed))
    worst[:, at] = np.where(still_leads, tested[:, at], 1)
    return worst[0], worst[1]


def _interval(spread: Spread, level: float, these_topics: bool) -> tuple[Floats, Floats]:
    return spread.known.interval(spread.mean, level / 2) if these_topics else spread.interval(level / 2)


def _most_units(found: Differences, grid: Grid) -> int:
    return int(found.spread.turns.max()) if grid.clusters is None else found.gaps.shape[1]


def _p_values(found: Differences, these_topics: bool, fdr: bool, seed: int) -> tuple[Floats, Floats]:
    """Each pair's own, and that which allows for the others."""
    alone = found.least_p if these_topics else np.maximum(found.least_p, tests.paired_p(found.gaps, seed))
    if len(alone) == 1:
        return alone, alone
    if fdr:
        from scipy.stats import false_discovery_control

        return alone, false_discovery_control(alone)
    if these_topics:
        return alone, tests.holm(alone)
    return alone, np.max([alone, tests.holm(found.least_p), tests.max_t_p(found.gaps, seed)], 0)


def _method(pairs: int, these_topics: bool, fdr: bool) -> str:
    test = "the paired sign-flip test over topics"
    if these_topics:
        test = "the t test on the sampling of labels, for exactly these topics"
    if pairs == 1:
        return test
    if fdr:
        return f"{test}, adjusted (Benjamini and Hochberg) so that up to 5% of the verdicts may be false"
    correction = "Holm" if these_topics else "step-down max-T"
    return f"{test}, adjusted ({correction}) so that the chance of any false verdict is 5%"


def _unreached(grid: Grid, rows: Ints, found: Differences) -> list[str]:
    """The runs for whose lack of labels a pair has no test. Text that both of a pair have needs none."""
    if not isinstance(grid, CorrectedGrid):
        return []
    untested = np.unique(rows[np.isnan(found.spread.known.variance)])
    return [grid.runs[row] for row in untested if grid.found.unreached[row]]


def _warnings(grid: Grid, unreached: list[str], topics: int, these_topics: bool) -> list[str]:
    warnings = []
    if unreached:
        warnings.append(f"Not tested, as no labelled sample reaches all their items: {some(unreached, 3)}.")
    if not these_topics and tests.least_p(np.array(topics)) >= tests.LEVEL:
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


def _slight_gaps(pairs: list[Pair], spread: Spread) -> list[str]:
    """The test weighs the topics that it has. A gate with --max-drop also allows for those that it has not."""
    low, high = spread.interval(GATE_LEVEL / 2)
    slight = [
        f"{p.first} and {p.second}" for at, p in enumerate(pairs) if p.better and low[at] < 0 < high[at]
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
