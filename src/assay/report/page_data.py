"""The report's script gets this data on every topic from the start, so its filters and counts miss none."""

from typing import Any

import numpy as np

from assay.records import ItemId
from assay.report.findings import Findings
from assay.report.glossary import change_words, plain_name
from assay.rubrics import Rubric
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.rating import RatingGrid
from assay.text.formatting import value_text

_CORRECTED = (
    " A topic shows people's labels where they gave one, and otherwise the model's. A run's corrected score also"
    " allows for the model's errors on the rest, and so is not the mean of these."
)


def page_data(findings: Findings) -> dict[str, Any]:
    """Return the data. Each table has a row for each of `runs`; elsewhere runs and topics are given by position."""
    snapshot, grids, grades = findings.snapshot, findings.scoring.grids, findings.label_sets["grade"].values
    runs = {run: at for at, run in enumerate(findings.board.runs)}
    topics = {topic: at for at, topic in enumerate(findings.topics)}
    measures = {measure.name: measure for measure in findings.scoring.measures}
    described = [_topic(findings, topic) for topic in topics]
    graded = [at for at, topic in enumerate(described) if topic["references"]]
    flags = {name: [list[int]() for _ in runs] for name in findings.flags}
    for name, flag in findings.flags.items():
        for row, column in sorted((runs[r], topics[t]) for r, t in flag.cells if r in runs and t in topics):
            flags[name][row].append(column)
    return {
        "runs": list(runs),
        "topics": findings.mask.without_names(described),
        "measures": {
            name: _measure(measures.get(name), g) | _scores(g, runs, topics) for name, g in grids.items()
        },
        "battles": {
            name: _battles(g, runs, topics) for name, g in grids.items() if isinstance(g, RatingGrid)
        },
        "rubrics": {name: _levels(label_set.rubric) for name, label_set in findings.label_sets.items()},
        "relevance": snapshot.relevance.name,
        "grades": [[grades.get(ItemId(topic, run)) for topic in topics] for run in runs] if graded else [],
        "graded": graded,
        "flags": flags,
    }


def _topic(findings: Findings, name: str) -> dict[str, Any]:
    topic = findings.snapshot.topics.get(name)
    return {
        "id": name,
        "question": topic.question if topic else "",
        "references": topic.references if topic else (),
        "facets": {findings.mask(facet): value for facet, value in topic.facets.items()} if topic else {},
    }


def _measure(measure: Measure | None, grid: Grid) -> dict[str, Any]:
    seen = grid.values[~np.isnan(grid.values)]
    seen_range = (seen.min(), seen.max()) if seen.size else (0, 1)
    least, most = grid.bounds if np.isfinite(grid.scale).all() else seen_range
    return {
        "plain": plain_name(grid.measure),
        "about": (measure.about if measure else "") + (_CORRECTED if isinstance(grid, CorrectedGrid) else ""),
        "rubric": measure and measure.rubric,
        "isLowerBetter": grid.lower_is_better,
        "least": float(least),
        "most": float(most),
        "changeWords": change_words(grid.measure),
    }


def _scores(grid: Grid, runs: dict[str, int], topics: dict[str, int]) -> dict[str, Any]:
    """List each distinct score once, unrounded and with its text. `cells` holds positions in that list."""
    shares = grid.battles.score if isinstance(grid, RatingGrid) else np.zeros(0)
    values = np.unique(np.concatenate([grid.values[~np.isnan(grid.values)], shares, 1 - shares]))
    # Held-out topics go into a spare last column.
    table = np.full((len(runs), len(topics) + 1), np.nan)
    rows, columns = [runs[run] for run in grid.runs], [topics.get(topic, -1) for topic in grid.topics]
    table[np.ix_(rows, columns)] = grid.values
    cells = np.where(np.isnan(table), np.array(None), values.searchsorted(table))[:, :-1]
    scores = [(value, value_text(grid.measure, value)) for value in values.tolist()]
    return {"scores": scores, "cells": cells.tolist()}


def _battles(grid: RatingGrid, runs: dict[str, int], topics: dict[str, int]) -> dict[str, list[float]]:
    """Return the pairwise preferences as columns, since there can be very many. `share` is the first run's."""
    battles, rows = grid.battles, np.array([runs[grid.runs[row]] for row in grid.kept])
    topic = np.array([topics.get(name, -1) for name in grid.topics])[battles.topic]
    first, second = rows[battles.first], rows[battles.second]
    columns = {"topic": topic, "first": first, "second": second, "share": battles.score}
    return {name: column[topic >= 0].tolist() for name, column in columns.items()}


def _levels(rubric: Rubric) -> list[dict[str, Any]]:
    """Return the rubric's labels, best first, each with the tone that it is shown in."""
    best, *between, worst = rubric.labels if rubric.lower_is_better else reversed(rubric.labels)
    tones = {best: "good", **{one: "bad" if one.as_worst else "part" for one in between}, worst: "bad"}
    return [{"value": level.value, "name": level.name, "tone": tone} for level, tone in tones.items()]
