"""All pairs of 100 runs on 300 topics, beside SciPy's permutation test on a sample of the same pairs."""

import time

import numpy as np
from scipy.stats import permutation_test

from assay.report.comparison import Comparison
from assay.scoring.analysis.comparison import compare
from assay.scoring.grid import Grid
from assay.scoring.stats.significance import SHUFFLES

RUNS, TOPICS, PAIRS_FOR_SCIPY = 100, 300, 20

rng = np.random.default_rng(0)
grid = Grid.of_zeros("V_strict", [f"run{n}" for n in range(RUNS)], list(map(str, range(TOPICS))))
grid.values = rng.random((RUNS, TOPICS)) * np.linspace(0.6, 1, RUNS)[:, None]
grid.judged += 1

start = time.perf_counter()
for other in grid.values[1 : PAIRS_FOR_SCIPY + 1]:
    gap = lambda a, b, axis: (a - b).mean(axis)  # noqa: E731
    permutation_test((grid.values[0], other), gap, permutation_type="samples", n_resamples=SHUFFLES)
peer = (time.perf_counter() - start) / PAIRS_FOR_SCIPY * RUNS * (RUNS - 1) / 2

for name in ("all judged", "a tenth of the scores missing"):
    start = time.perf_counter()
    text = repr(Comparison(compare(grid), ()))
    seconds = time.perf_counter() - start
    print(
        f"{name}: {seconds:.1f} s, {peer / seconds:.0f} times as fast as SciPy pair by pair ({peer:.0f} s, scaled up)"
    )
    grid.values[rng.random(grid.values.shape) < 0.1] = np.nan
