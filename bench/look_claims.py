"""assay's claims about runs that are compared again as topics are added, each tried on one made-up study."""

from itertools import combinations

import numpy as np

from assay.data.store.looks import look_key
from assay.scoring.analysis.comparison import compare
from assay.scoring.analysis.plan import to_separate
from assay.scoring.stats.significance import LEVEL, paired_p
from bench import made_up
from bench.claims import disagrees, two_rates
from bench.judge_claims import ALLOWANCE, with_allowance

LOOKS = 8


def equal_runs_looked_at(rng, case, topics):
    """Each look has so many more topics. Or it has those that the plan asks for, up to four times as many."""
    runs, is_planned = 4 if case == "four runs" else 2, case == "as the plan advises"
    bias = rng.normal(scale=ALLOWANCE / 1.96) if case == "a biased judge" else 0
    rates = np.full(runs, 0.5) + np.round(np.arange(runs) * bias, 2)
    skills = made_up.skill(rng, range(runs), LOOKS * topics * (4 if is_planned else 1), 0.3)
    values = made_up.scores(rng, skills, "binary" if case == "binary" else "smooth", rates)
    first, second = np.triu_indices(runs, 1)
    seed, looks, count, is_fooled, pairs = rng.integers(2**31), made_up.Looks(), topics, False, []
    for _ in range(LOOKS):
        grid, more = made_up.grid_of(values[:, :count]), topics
        grid = with_allowance(grid) if bias else grid
        could_differ = paired_p(grid.values[first] - grid.values[second], seed).min() < LEVEL
        if could_differ or is_planned:
            compared = compare(grid, seed=seed, looks=looks)
            pairs += compared.pairs
            is_fooled = is_fooled or (could_differ and _has_winner(compare(grid, seed=seed)))
            if is_planned:
                more = min(to_separate(grid, compared, ("0", "1")).more_topics or 4 * topics, 4 * topics)
        else:  # no pair can be separated, so its slow test is spared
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


def _has_winner(compared):
    return any(pair.better for pair in compared.pairs)
