"""Measure how far each local profile's scores differ between runs that are equally right.

    python -m fit.allowance

It writes src/assay/scoring/allowances.json. docs/verdicts.md has the method.
"""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from assay import Study
from assay.scoring.analysis.pair_tests import by_probabilities
from assay.scoring.bias import answer_distances
from assay.scoring.scores import score_study
from fit.sets import ROOT, read_rows
from fit.studies import evaluated, wrong_answers
from fit.unseen import STUDIES

PROFILES = ("local", "local:fast")
# This is about two answers in one of these studies. The next study may have a larger bias than any so far.
MARGIN = 0.06


def biases(study: Study, faultless: list[str]) -> Iterator[float]:
    """Yield each gap between two runs with no fault, divided by how dissimilar their answers are."""
    with study._reading() as snapshot:
        scoring = score_study(snapshot)
        for grid in (scoring.grids[measure.name] for measure in scoring.deciding if measure.rubric):
            pairs = np.array(list(combinations(map(grid.runs.index, faultless), 2)))
            gaps = np.array(
                [grid.differences(pairs).stats.mean, by_probabilities(grid).contrasts(pairs).stats.mean]
            )
            # A comparison takes the smaller of the gaps by labels and by probabilities.
            yield from np.abs(gaps).min(0) / answer_distances(snapshot, grid.runs, grid.topics)[*pairs.T]


def largest_biases(judge: str, studies: Sequence[Path] = STUDIES) -> dict[str, float]:
    """Return the largest bias in each study, evaluated both with and without its reference answers."""
    largest = {}
    for path in studies:
        rows = read_rows(path)
        faultless = [run for run, wrong in wrong_answers(rows).items() if not wrong]
        studies = (evaluated(rows, judge, with_keys=with_keys) for with_keys in (True, False))
        largest[path.stem] = max(bias for study in studies for bias in biases(study, faultless))
    return largest


def allowance(largest: list[float]) -> float:
    return math.ceil(100 * (max(largest) + MARGIN)) / 100


if __name__ == "__main__":
    found = {judge: largest_biases(judge) for judge in PROFILES}
    print(json.dumps(found, indent=1))
    allowances = {judge: allowance(list(largest.values())) for judge, largest in found.items()}
    (ROOT / "src/assay/scoring/allowances.json").write_text(json.dumps(allowances) + "\n")
