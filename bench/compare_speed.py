"""All pairs of 100 runs on 300 topics, beside SciPy's permutation test on a sample of the same pairs."""

import time

import numpy as np
from scipy.stats import permutation_test

from assay.report.comparison import Comparison
from assay.scoring.analysis.comparison import compare
from assay.scoring.grid import Grid
from assay.scoring.stats.significance import PERMUTATIONS

RUNS, TOPICS, PAIRS_FOR_SCIPY = 100, 300, 20


def by_scipy(values):
    def gap(one, other, axis):
        return (one - other).mean(axis)

    start = time.perf_counter()
    for other in values[1 : PAIRS_FOR_SCIPY + 1]:
        permutation_test((values[0], other), gap, permutation_type="samples", n_resamples=PERMUTATIONS)
    return (time.perf_counter() - start) / PAIRS_FOR_SCIPY * RUNS * (RUNS - 1) / 2


def rows():
    rng = np.random.default_rng(0)
    grid = Grid.of_zeros("V_strict", [f"run{n}" for n in range(RUNS)], list(map(str, range(TOPICS))))
    grid.values = rng.random((RUNS, TOPICS)) * np.linspace(0.6, 1, RUNS)[:, None]
    grid.judged += 1
    peer = by_scipy(grid.values)
    yield "Scores", "Time", "Times as fast as SciPy"
    for name in ("All there", "A tenth missing"):
        start = time.perf_counter()
        repr(Comparison(compare(grid), ()))
        seconds = time.perf_counter() - start
        yield name, f"{seconds:.1f} s", f"{peer / seconds:.0f}"
        grid.values[rng.random(grid.values.shape) < 0.1] = np.nan
