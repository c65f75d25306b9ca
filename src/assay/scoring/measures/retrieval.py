"""Retrieval measures, held to the conventions of `trec_eval -c`, version 10."""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.errors import AssayError
from assay.records import SET_ASIDE, ItemId
from assay.scoring.grid import Grid, absences
from assay.scoring.measures.trec_eval import FAMILIES, Judged, Options
from assay.wording import counted, some

Qrels = dict[str, dict[str, int]]

_ABOUT = {
    "nDCG": "How near the top a ranking puts the most relevant passages; 1 is the best order there is.",
    "P": "The share of the top of a ranking that is relevant.",
    "R": "The share of the relevant passages that a ranking finds.",
    "RR": "1 over the rank of the first relevant passage.",
    "AP": "The mean, over the relevant passages, of the share that is relevant down to each.",
}
_ALIASES: dict[str, tuple[str, dict[str, Any]]] = {family.lower(): (family, {}) for family in FAMILIES} | {
    "map": ("AP", {}),
    "mrr": ("RR", {}),
    "precision": ("P", {}),
    "recall": ("R", {}),
    "numrelret": ("NumRet", {"rel": 1}),
    "setrelp": ("SetP", {"relative": True}),
}


@dataclass(frozen=True)
class RetrievalMeasure:
    name: str
    rubric: str
    family: str
    cutoff: int | None
    score: Callable[[Sequence[str], Mapping[str, int]], float] = field(
        compare=False
    )  # of a ranking, by qrels

    @property
    def about(self) -> str:
        return _ABOUT.get(self.family, "A retrieval measure, as trec_eval computes it.")

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        assert label_set is not None
        qrels: Qrels = {}
        for key, label in label_set.given.items():
            qrels.setdefault(key.topic, {})[key.passage] = label
        grid = Grid.of_zeros(self.name, snapshot.ranking_runs, sorted(qrels))
        grid.is_of_rankings, grid.is_count = True, self.family.startswith("Num")
        grid.scale = 0, np.inf if grid.is_count else 1
        grid.notes = _notes(snapshot, label_set, qrels)
        # In people's qrels an unjudged passage is not relevant. One that our judge could not judge is unknown.
        unknown = (
            snapshot.items(label_set.rubric).digests.keys() - label_set.given.keys()
            if label_set.was_judged_here
            else set()
        )
        for row, run in enumerate(grid.runs):
            for column, topic in enumerate(grid.topics):
                ranking = snapshot.rankings.get((run, topic))
                passages = ranking.passages if ranking else ()
                top = passages[: self.cutoff]
                grid.total[row, column] = len(top)
                grid.judged[row, column] = sum(qrels[topic].get(p, SET_ASIDE) > SET_ASIDE for p in top)
                kept = [p for p in passages if not unknown or ItemId(topic, passage=p) not in unknown]
                grid.values[row, column] = self.score(kept, qrels[topic])
        if unknown:
            lost = {key.topic for key in unknown}
            in_lost = np.array([topic in lost for topic in grid.topics], bool)
            grid.values[(grid.total > 0) & (grid.judged == 0) & in_lost] = np.nan
            grid.notes.append(
                f"Taken out of the rankings: {counted(len(unknown), 'unjudged pooled passage')}."
            )
        return grid


def retrieval_measure(name: str, rubric: str) -> RetrievalMeasure | None:
    """Return the measure that is written as `Family(option=value)@cutoff`, or None if there is no such family."""
    try:
        family, given, at = _parsed(name)
    except (SyntaxError, TypeError, ValueError):
        return None
    try:
        return (_trec_eval_measure if family in _ALIASES else _library_measure)(family, given, at, rubric)
    except (AssertionError, ValueError, TypeError, KeyError) as error:
        cause = str(error).splitlines()[0].rstrip(".:").replace("$.", "")
        raise AssayError(
            f"{name} cannot be computed ({cause}). Write it like nDCG@20 or P(rel=2)@10."
        ) from error


def _parsed(name: str) -> tuple[str, dict[str, Any], Any]:
    """Return the family in lower case, the options, and the number after the @ or None."""
    parts = re.fullmatch(r"(\w+)(?:\(([^()]*)\))?(?:@([\d.]+))?", name.strip())
    call = parts and ast.parse(f"f({parts[2] or ''})", mode="eval").body
    if not (parts and isinstance(call, ast.Call)) or call.args:
        raise ValueError(name)
    options = {str(option.arg): ast.literal_eval(option.value) for option in call.keywords}
    return parts[1].lower(), options, ast.literal_eval(parts[3] or "None")


def _trec_eval_measure(alias: str, given: dict[str, Any], at: Any, rubric: str) -> RetrievalMeasure:
    family, implied = _ALIASES[alias]
    formula, needs, takes = FAMILIES[family]
    last = needs or "cutoff"
    given = implied | given | ({} if at is None else {last: at})
    if extra := given.keys() - {needs, *takes, "judged_only"}:
        raise ValueError(f"it takes no {some(sorted(extra))}")
    if needs and given.get(needs) is None:
        raise ValueError(f"it needs a {needs} after an @")
    options = msgspec.convert(given, Options)
    usual = Options(rel=None if family == "NumRet" else 1)
    shown = [key for key in given if key != last and given[key] != getattr(usual, key)]
    given["gains"] = {grade: gain for grade, gain in sorted(options.gains.items()) if grade != gain}
    inside = ",".join(f"{key}={given[key]!r}" for key in shown).replace(" ", "")
    name = (
        family
        + (f"({inside})" if inside else "")
        + (f"@{given[last]}" if given.get(last) is not None else "")
    )
    return RetrievalMeasure(
        name, rubric, family, options.cutoff, lambda ranked, qrels: formula(Judged(ranked, qrels, options))
    )


def _library_measure(family: str, given: dict[str, Any], at: Any, rubric: str) -> RetrievalMeasure | None:
    """Return one of the further measures of ir-measures, which is not installed on Linux on Arm."""
    try:
        import ir_measures
    except ImportError:
        return None
    families = {known.lower(): kind for known, kind in ir_measures.measures.registry.items()}
    if family not in families:
        return None
    measure = families[family](**given) if at is None else families[family](**given) @ at
    msgspec.convert({"cutoff": measure.params.get("cutoff")}, Options)  # the library lets 0 through
    ir_measures.evaluator([measure], {"1": {"passage": 1}})

    def score(ranked: Sequence[str], qrels: Mapping[str, int]) -> float:
        run = {"1": {passage: float(len(ranked) - rank) for rank, passage in enumerate(ranked)}}
        grades = {passage: grade for passage, grade in qrels.items() if grade > SET_ASIDE}
        return float(measure.calc_aggregate({"1": grades}, run)) if ranked and grades else 0.0

    return RetrievalMeasure(str(measure), rubric, measure.NAME, measure.params.get("cutoff"), score)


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
