"""What the report's script knows of every topic from the start, so that its filters and counts leave none out."""

from typing import Any

import numpy as np

from assay.records import ItemId
from assay.report.findings import Findings
from assay.report.glossary import change_words, plain_name
from assay.rubrics import Rubric
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.rating import RatingGrid
from assay.scoring.stats.ratings import Battles
from assay.text.formatting import value_text

_CORRECTED = (
    " A topic shows people's labels where they gave one, and else the model's. A run's corrected score also allows for"
    " the model's errors on the rest, and so is not the mean of these."
)


def page_data(findings: Findings) -> dict[str, Any]:
    """Each table in it has a row for each of `runs`; runs and topics are otherwise given by their positions."""
    runs, topics, scoring = findings.board.runs, findings.topics, findings.scoring
    grades = findings.label_sets["grade"].values
    asked = findings.snapshot.topics
    keyed = [at for at, topic in enumerate(topics) if topic in asked and asked[topic].references]
    measures = {measure.name: measure for measure in scoring.measures}
    return {
        "runs": runs,
        "topics": findings.mask.without_names([_topic(findings, topic) for topic in topics]),
        "measures": {
            name: _measure(measures.get(name), grid) | _scores(grid, runs, topics)
            for name, grid in scoring.grids.items()
        },
        "meetings": {
            name: _meetings(grid, runs, topics)
            for name, grid in scoring.grids.items()
            if isinstance(grid, RatingGrid)
        },
        "rubrics": {name: _levels(found.rubric) for name, found in findings.label_sets.items()},
        "relevance": findings.snapshot.relevance.name,
        "grades": [[grades.get(ItemId(topic, run)) for topic in topics] for run in runs] if keyed else [],
        "keyed": keyed,
        "flags": {
            name: [[at for at, topic in enumerate(topics) if (run, topic) in flag.cells] for run in runs]
            for name, flag in findings.flags.items()
        },
    }


def _topic(findings: Findings, name: str) -> dict[str, Any]:
    topic = findings.snapshot.topics.get(name)
    return {
        "id": name,
        "question": topic.question if topic else "",
        "keys": topic.references if topic else (),
        "facets": {findings.mask(facet): value for facet, value in topic.facets.items()} if topic else {},
    }


def _measure(measure: Measure | None, grid: Grid) -> dict[str, Any]:
    seen = grid.values[~np.isnan(grid.values)]
    is_bounded = bool(np.isfinite(grid.scale).all())
    least, most = grid.bounds if is_bounded else (seen.min(), seen.max()) if seen.size else (0, 1)
    return {
        "plain": plain_name(grid.measure),
        "about": (measure.about if measure else "") + (_CORRECTED if isinstance(grid, CorrectedGrid) else ""),
        "rubric": measure and measure.rubric,
        "isLowerBetter": grid.lower_is_better,
        "least": float(least),
        "most": float(most),
        "changeWords": change_words(grid.measure),
    }


def _scores(grid: Grid, runs: list[str], topics: list[str]) -> dict[str, Any]:
    """List each distinct score once, unrounded and with its text. `cells` holds positions in that list."""
    shares = grid.battles.score if isinstance(grid, RatingGrid) else np.zeros(0)
    values = np.unique(np.concatenate([grid.values[~np.isnan(grid.values)], shares, 1 - shares])).tolist()
    position = {value: at for at, value in enumerate(values)}
    cells = {ids: position.get(grid.values[at]) for at, ids in grid.cells()}
    return {
        "scores": [(value, value_text(grid.measure, value)) for value in values],
        "cells": [[cells.get((run, topic)) for topic in topics] for run in runs],
    }


def _meetings(grid: RatingGrid, runs: list[str], topics: list[str]) -> dict[str, list[float]]:
    """As columns, since there can be very many. `share` is the first run's."""
    battles, column_of = grid.battles, {topic: at for at, topic in enumerate(topics)}
    is_shown = np.array([topic in column_of for topic in grid.topics])[battles.topic]
    battles = Battles(*(column[is_shown] for column in battles))
    run_at = np.array([runs.index(grid.runs[row]) for row in grid.kept])
    return {
        "topic": [column_of[grid.topics[column]] for column in battles.topic],
        "first": run_at[battles.first].tolist(),
        "second": run_at[battles.second].tolist(),
        "share": battles.score.tolist(),
    }


def _levels(rubric: Rubric) -> list[dict[str, Any]]:
    """Best first, each with its tone."""
    best, *between, worst = rubric.labels if rubric.lower_is_better else reversed(rubric.labels)
    tones = (
        {best: "good"} | {level: "bad" if level.as_worst else "part" for level in between} | {worst: "bad"}
    )
    return [{"value": level.value, "name": level.name, "tone": tone} for level, tone in tones.items()]
