"""Simulate every claim of certainty that assay makes, on awkward data, beside Student's t.

A table is refused if any of its cells has coverage under 92%, or false alarms over 7%.
Each study is tested with 999 flips rather than 5,000, for speed. A cell whose first studies leave a figure within a
point of its limit, or past it, gets three times as many more, and its figures are over all of them.
"""

import zlib
from collections import defaultdict
from multiprocessing import Pool
from unittest.mock import patch

import numpy as np
from rich.progress import track

from bench.claim_cells import CELLS
from bench.look_claims import equal_runs_looked_at

LEAST_COVERAGE, MOST_ALARMS, LEAST_SUCCESS, MOST_OVER_GOAL = 0.92, 0.07, 0.7, 1.15
MOST_STOPS = 0.1  # of equal runs, by a gate
LEAST_PASSES = 0.85  # of equal versions, which are held to a baseline and a release
MOST_FALSE_VERDICTS = 0.06
T_HOLDS = 0.94
REPEATS = 500  # studies in a cell
MORE_REPEATS = {equal_runs_looked_at: 2000}  # its true rate is within half a point of its limit


def simulate(claim, cell, repeats):
    """A cell's figures. Its seed is its own, so they do not depend on which others are run."""
    rng, found = np.random.default_rng(zlib.crc32(repr(sorted(cell.items())).encode())), defaultdict(list)

    def figures_after(more):
        for _ in range(more):
            for name, value in claim(rng, **cell).items():
                if not np.isnan(value):
                    found[name].append(value)
        return {name: float(np.mean(values)) for name, values in found.items() if len(values) >= repeats / 10}

    with patch("assay.scoring.stats.significance.PERMUTATIONS", 999):
        figures = figures_after(repeats)
        return figures_after(3 * repeats) if misses(figures, margin=0.01) else figures


def misses(figures, margin=0.0):
    def is_missed(name, value):
        if "coverage" in name:
            return value < LEAST_COVERAGE + margin
        if name == "false verdicts":
            return value > MOST_FALSE_VERDICTS - margin
        if "false" in name:
            return value > MOST_ALARMS - margin
        if name == "gate's stops":
            return value > MOST_STOPS - margin
        if name == "versions that pass":
            return value < LEAST_PASSES + margin
        if name == "success":
            return value < LEAST_SUCCESS + margin
        if "times the goal" in name:
            return value > MOST_OVER_GOAL - margin
        return name == "faults" and value > 0

    return {
        name: value
        for name, value in figures.items()
        if not name.startswith("t's") and is_missed(name, value)
    }


def summary(results):
    """A row for each figure, and a column for each number of topics."""
    columns = defaultdict(lambda: defaultdict(list))
    for cell, figures in results:
        column = columns[cell["topics"]]
        for name, value in figures.items():
            if name != "faults":
                column[name].append(value)
        if figures.get("t's width"):
            ratio = figures["width"] / figures["t's width"]
            if figures["t's coverage"] >= T_HOLDS:
                column["width over t's, where t holds"].append(ratio)
            if cell["rate"] == 0.5:
                column["width over t's, at a mean of 50%"].append(ratio)
    names = dict.fromkeys(name for column in columns.values() for name in column)
    yield f"{len(results)} cells", *(f"{topics} topics" for topics in columns)
    yield from ([name, *(over_cells(name, column[name]) for column in columns.values())] for name in names)


def over_cells(name, values):
    if not values:
        return ""
    if "over t's" in name:
        return f"{np.median(values):.2f}"
    if "width" in name:
        return f"{np.mean(values):.3f}"
    if any(word in name for word in ("times", "fifth", "tenth", "version", "histories")):
        return f"{min(values):.2f} to {max(values):.2f}"
    if "labels" in name:
        return f"{np.median(values):.0f}"
    if "power" in name:
        return f"{np.mean(values):.0%}"
    return f"{min(values) if 'coverage' in name or name == 'success' else max(values):.1%}"


def _simulate(task):
    return simulate(*task)


def rows(claim):
    cells = CELLS[claim]
    with Pool() as pool:
        found = pool.imap(_simulate, [(claim, cell, MORE_REPEATS.get(claim, REPEATS)) for cell in cells])
        results = list(zip(cells, track(found, claim.__name__, len(cells)), strict=True))
    if missed := [f"{cell}: {misses(figures)}" for cell, figures in results if misses(figures)]:
        raise SystemExit("\n".join(["These cells miss their limits:", *missed]))
    return summary(results)
