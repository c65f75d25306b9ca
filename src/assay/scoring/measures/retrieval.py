"""These measures score rankings by the conventions of `trec_eval -c`, version 10, and rank answers among passages."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.errors import AssayError
from assay.records import SET_ASIDE, Answer, ItemId, Label
from assay.scoring.grid import Grid, Measure, absences
from assay.scoring.measures.formula import Formula, answer_grid, not_scored
from assay.scoring.measures.trec_eval import FAMILIES, JudgedRanking, Options
from assay.wording import counted, some

_ABOUT = {
    "nDCG": "How near the top a ranking puts the most relevant passages; 1 is the best order there is.",
    "P": "The share of the top of a ranking that is relevant.",
    "R": "The share of the relevant passages that a ranking finds.",
    "RR": "1 over the rank of the first relevant passage.",
    "AP": "The mean, over the relevant passages, of the share that is relevant down to each.",
}
_ABOUT_OTHERS = "A retrieval measure, as trec_eval computes it."
# Each name, in lower case, stands for a family and some options.
_ALIASES: dict[str, tuple[str, dict[str, Any]]] = {family.lower(): (family, {}) for family in FAMILIES} | {
    "map": ("AP", {}),
    "mrr": ("RR", {}),
    "precision": ("P", {}),
    "recall": ("R", {}),
    "numrelret": ("NumRet", {"rel": 1}),
    "setrelp": ("SetP", {"relative": True}),
}

Scorer = Callable[[Sequence[str], Mapping[str, int]], float]  # from one topic's ranking and qrels
_Definition = tuple[str, str, int | None, Scorer]  # a measure's canonical name, family, cutoff and scorer


@dataclass(frozen=True)
class RetrievalMeasure(Measure):
    family: str
    cutoff: int | None
    score: Scorer = field(compare=False)

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        assert label_set is not None
        qrels: dict[str, dict[str, int]] = defaultdict(dict)
        for key, label in label_set.given.items():
            qrels[key.topic][key.passage] = label
        grid = Grid.of_zeros(self.name, snapshot.ranking_runs, sorted(qrels))
        grid.is_of_rankings, grid.is_count = True, self.family.startswith("Num")
        grid.scale, grid.notes = (0, np.inf if grid.is_count else 1), _notes(snapshot, label_set, grid)
        # In people's qrels an unjudged passage is not relevant. One that our own judge failed on is unknown.
        pooled = snapshot.items(label_set.rubric).digests if label_set.was_judged_here else {}
        unknown = pooled.keys() - label_set.given.keys()
        for at, (run, topic) in grid.cells():
            ranking = snapshot.rankings.get((run, topic))
            passages = ranking.passages if ranking else ()
            top = passages[: self.cutoff]
            grid.total[at] = len(top)
            grid.judged[at] = sum(qrels[topic].get(passage, SET_ASIDE) > SET_ASIDE for passage in top)
            known = [p for p in passages if ItemId(topic, passage=p) not in unknown] if unknown else passages
            grid.values[at] = self.score(known, qrels[topic])
        if unknown:
            has_unknown = np.isin(grid.topics, list({key.topic for key in unknown}))
            grid.values[(grid.total > 0) & (grid.judged == 0) & has_unknown] = np.nan
            grid.notes.append(f"Taken out of the rankings: {counted(len(unknown), 'unjudged passage')}.")
        return grid


def _notes(snapshot: Snapshot, label_set: LabelSet, grid: Grid) -> list[str]:
    unjudged = sorted({topic for _, topic in snapshot.rankings}.difference(grid.topics))
    notes = not_scored(unjudged, "a ranking but no relevance labels")
    excused = set().union(*absences(snapshot, of_rankings=True))
    unranked = (cell for _, cell in grid.cells() if cell not in snapshot.rankings and cell not in excused)
    if named := some(f"{topic} in {run}" for run, topic in unranked):
        notes.append(f"Topics with relevance labels but no ranking score 0: {named}.")
    if negative := sorted(key.passage for key in label_set.given.keys() - label_set.values.keys()):
        notes.append(f"Passages with a negative grade are taken as unjudged: {some(negative)}.")
    return notes


def retrieval_measure(name: str, rubric: str) -> RetrievalMeasure | None:
    """Return the measure that is written as `Family(option=value)@cutoff`, or None if there is no such family."""
    try:
        alias, options, at = _parse(name)
    except (SyntaxError, TypeError, ValueError):
        return None
    try:
        found = (_from_trec_eval if alias in _ALIASES else _from_ir_measures)(alias, options, at)
    except (AssertionError, ValueError, TypeError, KeyError) as error:
        cause = str(error).splitlines()[0].rstrip(".:").replace("$.", "")
        message = f"{name} cannot be computed ({cause}). Write it like nDCG@20 or P(rel=2)@10."
        raise AssayError(message) from error
    if not found:
        return None
    name, family, cutoff, score = found
    return RetrievalMeasure(name, _ABOUT.get(family, _ABOUT_OTHERS), rubric, family, cutoff, score)


def _parse(name: str) -> tuple[str, dict[str, Any], Any]:
    """Return the family in lower case, the options, and the number after the @ or None."""
    parts = re.fullmatch(r"(\w+)(?:\(([^()]*)\))?(?:@([\d.]+))?", name.strip())
    call = parts and ast.parse(f"f({parts[2] or ''})", mode="eval").body
    if not (parts and isinstance(call, ast.Call)) or call.args:
        raise ValueError(name)
    options = {str(option.arg): ast.literal_eval(option.value) for option in call.keywords}
    return parts[1].lower(), options, ast.literal_eval(parts[3] or "None")


def _from_trec_eval(alias: str, given: dict[str, Any], at: Any) -> _Definition:
    family, implied = _ALIASES[alias]
    formula, required, optional = FAMILIES[family]
    after_at = required or "cutoff"
    given = implied | given | ({} if at is None else {after_at: at})
    if extra := given.keys() - {required, *optional, "judged_only"}:
        raise ValueError(f"it takes no {some(sorted(extra))}")
    if required and given.get(required) is None:
        raise ValueError(f"it needs a {required} after an @")
    options, defaults = msgspec.convert(given, Options), Options(rel=None if family == "NumRet" else 1)
    shown = [key for key in given if key != after_at and given[key] != getattr(defaults, key)]
    given["gains"] = {grade: gain for grade, gain in sorted(options.gains.items()) if grade != gain}
    inside = ",".join(f"{key}={given[key]!r}" for key in shown).replace(" ", "")
    name = f"{family}({inside})" if inside else family
    if given.get(after_at) is not None:
        name += f"@{given[after_at]}"
    return name, family, options.cutoff, lambda ranked, qrels: formula(JudgedRanking(ranked, qrels, options))


def _from_ir_measures(alias: str, given: dict[str, Any], at: Any) -> _Definition | None:
    """Look for the measure in ir-measures, which cannot be installed on Linux on Arm."""
    try:
        import ir_measures
    except ImportError:
        return None
    families = {known.lower(): kind for known, kind in ir_measures.measures.registry.items()}
    if alias not in families:
        return None
    measure = families[alias](**given) if at is None else families[alias](**given) @ at
    msgspec.convert({"cutoff": measure.params.get("cutoff")}, Options)  # the library lets 0 through
    ir_measures.evaluator([measure], {"1": {"passage": 1}})  # this raises if it cannot compute the measure

    def score(ranked: Sequence[str], qrels: Mapping[str, int]) -> float:
        run = {"1": {passage: float(len(ranked) - rank) for rank, passage in enumerate(ranked)}}
        grades = {passage: grade for passage, grade in qrels.items() if grade > SET_ASIDE}
        return float(measure.calc_aggregate({"1": grades}, run)) if ranked and grades else 0.0

    return str(measure), measure.NAME, measure.params.get("cutoff"), score


def as_passage_rank(snapshot: Snapshot, label_set: LabelSet) -> Grid:
    """AsPassageRank = 1 + the pooled passages judged more relevant than the answer + half of those judged equal."""
    passages = snapshot.label_set_like(label_set, snapshot.rubric("relevance"))
    of_answers = {key: label_set.labels[key].label for key in label_set.values}
    of_passages = {key: passages.labels[key].label for key in passages.values}
    breaks_ties = all(label.probabilities for label in (*of_answers.values(), *of_passages.values()))

    def relevance(label: Label) -> float:
        expected = sum(value * p for value, p in enumerate(label.probabilities or ()))
        return expected if breaks_ties else label.value

    pools = defaultdict(list)
    for key, label in of_passages.items():
        pools[key.topic].append(relevance(label))

    def rank(answer: Answer) -> float | None:
        label = of_answers.get(ItemId(answer.topic, answer.run))
        if label is None:
            return None
        pool, own = np.array(pools[answer.topic]), relevance(label)
        return float(1 + (pool > own).sum() + (pool == own).sum() / 2)

    sizes = [len(pool) for pool in pools.values()]
    notes = [f"A pool has {np.mean(sizes):.0f} judged passages on average."] if pools else []
    topics = [topic for topic in snapshot.topics if topic in pools]
    grid = answer_grid(snapshot, rank, topics, notes, scale=(1, 1 + max(sizes, default=1)))
    # An unanswered topic takes the last place, so it need not be left out.
    grid.values = np.where(grid.total > 0, grid.values, [len(pools[topic]) + 1 for topic in topics])
    grid.lower_is_better = True
    return grid


AS_PASSAGE_RANK = Formula(
    "AsPassageRank",
    "Where the answer would rank among the topic's judged passages. Lower is better.",
    "as_passage",
    as_passage_rank,
)
MEASURES: list[Measure] = [AS_PASSAGE_RANK]
