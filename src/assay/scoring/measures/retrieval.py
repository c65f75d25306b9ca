"""Retrieval measures through ir-measures, held to the conventions of `trec_eval -c`, version 10."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import ir_measures
import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.errors import AssayError
from assay.records import SET_ASIDE, ItemId
from assay.scoring.grid import Grid, absences
from assay.wording import counted, some

Qrels = dict[str, dict[str, int]]

_ABOUT = {
    "nDCG": "How near the top a ranking puts the most relevant passages; 1 is the best order there is.",
    "P": "The share of the top of a ranking that is relevant.",
    "R": "The share of the relevant passages that a ranking finds.",
    "RR": "1 over the rank of the first relevant passage.",
    "AP": "The mean, over the relevant passages, of the share that is relevant down to each.",
}


@dataclass(frozen=True)
class RetrievalMeasure:
    measure: Any
    rubric: str

    @property
    def about(self) -> str:
        return _ABOUT.get(self.measure.NAME, "A retrieval measure, as trec_eval computes it.")

    @property
    def name(self) -> str:
        return str(self.measure)

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        assert label_set is not None
        qrels: Qrels = {}
        for key, label in label_set.given.items():
            grades = qrels.setdefault(key.topic, {})
            # ir-measures takes a negative grade for a judgment. Only infAP has a use for one.
            if label > SET_ASIDE or self.measure.NAME == "infAP":
                grades[key.passage] = max(label, SET_ASIDE)
        grid = Grid.of_zeros(self.name, snapshot.ranking_runs, sorted(qrels))
        grid.is_of_rankings, grid.is_count = True, self.measure.NAME.startswith("Num")
        grid.scale = 0, np.inf if grid.is_count else 1
        grid.notes = _notes(snapshot, label_set, qrels)
        # In people's qrels an unjudged passage is not relevant. One that our judge could not judge is unknown.
        unknown = (
            snapshot.items(label_set.rubric).digests.keys() - label_set.given.keys()
            if label_set.was_judged_here
            else set()
        )
        column_of = {topic: column for column, topic in enumerate(grid.topics)}
        evaluator = ir_measures.evaluator(
            [self.measure], {t: grades for t, grades in qrels.items() if grades}
        )
        for row, run in enumerate(grid.runs):
            scores = {}
            for topic, column in column_of.items():
                if ranking := snapshot.rankings.get((run, topic)):
                    top = ranking.passages[: self.measure.params.get("cutoff")]
                    grid.total[row, column] = len(top)
                    grid.judged[row, column] = sum(qrels[topic].get(p, SET_ASIDE) > SET_ASIDE for p in top)
                    kept = [
                        p for p in ranking.passages if not unknown or ItemId(topic, passage=p) not in unknown
                    ]
                    if kept:
                        scores[topic] = {
                            passage: float(len(kept) - rank) for rank, passage in enumerate(kept)
                        }
            for topic, value in self._values(evaluator, qrels, scores).items():
                grid.values[row, column_of[topic]] = value
        if unknown:
            lost = {key.topic for key in unknown}
            in_lost = np.array([topic in lost for topic in grid.topics], bool)
            grid.values[(grid.total > 0) & (grid.judged == 0) & in_lost] = np.nan
            grid.notes.append(
                f"Taken out of the rankings: {counted(len(unknown), 'unjudged pooled passage')}."
            )
        return grid

    def _values(self, evaluator: Any, qrels: Qrels, scores: dict[str, dict[str, float]]) -> dict[str, float]:
        level = self.measure.params.get("rel", 1)
        if self.measure.NAME == "NumRel":  # the library counts it only where there is a ranking
            return {
                topic: sum(grade >= level for grade in grades.values()) for topic, grades in qrels.items()
            }
        if self.measure.NAME == "IPrec":
            recall = self.measure["recall"]
            return {t: _interpolated_precision(list(scores[t]), qrels[t], level, recall) for t in scores}
        return {metric.query_id: metric.value for metric in evaluator.iter_calc(scores)}


def retrieval_measure(name: str, rubric: str) -> RetrievalMeasure | None:
    try:
        measure = _parsed(name)
    except (SyntaxError, TypeError, ValueError):
        return None
    try:
        if measure.params.get("cutoff", 1) < 1:  # trec_eval would end the process
            raise ValueError("the cut-off is below 1")
        ir_measures.evaluator([measure], {"topic": {"passage": 1}})
    except (AssertionError, ValueError, TypeError, KeyError) as error:
        cause = str(error).splitlines()[0].rstrip(".:")
        raise AssayError(
            f"{name} cannot be computed ({cause}). Write it like nDCG@20 or P(rel=2)@10."
        ) from error
    return RetrievalMeasure(measure, rubric)


def _parsed(name: str) -> Any:
    """From `Family(option=value)@cutoff`. The library's own parser fails on Python 3.14."""
    families = {known.lower(): family for known, family in ir_measures.measures.registry.items()}
    parts = re.fullmatch(r"(\w+)(?:\(([^()]*)\))?(?:@([\d.]+))?", name.strip())
    if not parts or parts[1].lower() not in families:
        raise ValueError(name)
    call = ast.parse(f"f({parts[2] or ''})", mode="eval").body
    if not isinstance(call, ast.Call) or call.args or not all(option.arg for option in call.keywords):
        raise ValueError(name)
    options = {str(option.arg): ast.literal_eval(option.value) for option in call.keywords}
    measure = families[parts[1].lower()](**options)
    return measure @ ast.literal_eval(parts[3]) if parts[3] else measure


def _interpolated_precision(
    ranked: Sequence[str], grades: Mapping[str, int], level: int, recall: float
) -> float:
    """The best precision once recall × R relevant passages are found. Version 10 rounds that; the library not."""
    needed = int(recall * sum(grade >= level for grade in grades.values()) + 0.5)
    ranks = [rank for rank, passage in enumerate(ranked, 1) if grades.get(passage, 0) >= level]
    return max((found / rank for found, rank in enumerate(ranks, 1) if found >= needed), default=0.0)


def _notes(snapshot: Snapshot, label_set: LabelSet, qrels: Qrels) -> list[str]:
    notes = []
    if extra := sorted({topic for _, topic in snapshot.rankings} - qrels.keys()):
        notes.append(f"Not scored, being ranked but unjudged: {some(extra)}.")
    absent = set().union(*absences(snapshot, of_rankings=True))
    missing = [
        f"{t} in {run}"
        for run in snapshot.ranking_runs
        for t in sorted(qrels)
        if (run, t) not in snapshot.rankings and (run, t) not in absent
    ]
    if missing:
        notes.append(f"Scored 0, being judged but not ranked: {some(missing)}.")
    if negative := sorted(key.passage for key in label_set.given.keys() - label_set.values.keys()):
        notes.append(f"Taken as unjudged, having a negative grade: {some(negative)}.")
    return notes
