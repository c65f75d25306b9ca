"""assay's claims about runs that are compared again as topics are added, each tried on one made-up study."""

from itertools import combinations

import numpy as np

from assay.data.store.looks import look_key
from assay.scoring.analysis.comparison import compare
from assay.scoring.analysis.plan import need_to_separate
from assay.scoring.stats.significance import ALPHA, paired_p, studentised
from bench import made_up
from bench.claims import disagrees, two_rates
from bench.judge_claims import ALLOWANCE, with_allowance

LOOKS = 8
LEAST_PLANNED_Z = 2.8  # no plan aims at a smaller statistic


def equal_runs_looked_at(rng, case, topics):
    """Each look has so many more topics. Or it has those that the plan asks for, up to four times as many."""
    runs, is_planned = 4 if case == "four runs" else 2, case == "as the plan advises"
    bias = rng.normal(scale=ALLOWANCE / 1.96) if case == "a biased judge" else 0
    rates = np.full(runs, 0.5) + np.round(np.arange(runs) * bias, 2)
    most = topics * (4 if is_planned else 1)
    skills = made_up.skill(rng, range(runs), LOOKS * most, 0.3)
    values = made_up.scores(rng, skills, "binary" if case == "binary" else "smooth", rates)
    first, second = np.triu_indices(runs, 1)
    seed, looks, count, is_fooled, pairs = rng.integers(2**31), made_up.Looks(), topics, False, []
    for _ in range(LOOKS):
        grid, more = made_up.grid_of(values[:, :count]), most
        gaps = grid.values[first] - grid.values[second]
        could_differ = abs(gaps.mean()) >= ALLOWANCE * bool(bias) and paired_p(gaps, seed).min() < ALPHA
        could_ask_less = (
            is_planned and abs(studentised(gaps).sum()) * (1 + most / count) ** 0.5 > LEAST_PLANNED_Z
        )
        if could_differ or could_ask_less:
            grid = with_allowance(grid) if bias else grid
            compared = compare(grid, seed=seed, looks=looks)
            pairs += compared.pairs
            is_fooled = is_fooled or any(pair.better for pair in compare(grid, seed=seed).pairs)
            if is_planned:
                more = min(need_to_separate(grid, compared, ("0", "1")).more_topics or most, most)
        else:  # the outcome is known, so the slow test is spared
            looks.add([(look_key("V", *two), count, None) for two in combinations(grid.runs, 2)])
        count += more
    return {
        "false verdicts": any(pair.better for pair in pairs),
        "with every look at 5%": is_fooled,
        "faults": any(map(disagrees, pairs)),
    }


def unequal_runs_looked_at(rng, shape, topics):
    """The gap is one that a single look at four times the first topics finds about four times in five."""
    gap = {"binary": 0.9, "smooth": 0.28}[shape] / topics**0.5
    values = made_up.scores(rng, made_up.skill(rng, [0, 1], LOOKS * topics, 0.3), shape, two_rates(0.4, gap))
    seed, looks = rng.integers(2**31), made_up.Looks()
    grids = [made_up.grid_of(values[:, : look * topics]) for look in range(1, LOOKS + 1)]
    found = [compare(grid, seed=seed, looks=looks).pairs[0] for grid in grids]
    alone = {look: compare(grids[look - 1], seed=seed).pairs[0] for look in (1, 4, 8)}
    figures = {"faults": found[0] != alone[1] or any(map(disagrees, found))}
    for look, pair in alone.items():
        figures[f"power by look {look}"] = any(own.better == "0" for own in found[:look])
        figures[f"power of look {look} alone"] = pair.better == "0"
    return figures
