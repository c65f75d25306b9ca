"""This module has the formulas of trec_eval 10, under the names that ir-measures gives them.

The libraries that wrap trec_eval itself have no wheel for Linux on Arm. Tests check these formulas against them.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

_EPSILON = 1e-5  # infAP's smoothing


class Options(Struct, frozen=True):
    cutoff: Annotated[int, Meta(ge=1)] | None = None
    recall: Annotated[float, Meta(ge=0, le=1)] | None = None
    rel: Annotated[int, Meta(ge=1)] | None = None  # the lowest grade that is relevant; by default 1
    judged_only: bool = False
    beta: Annotated[float, Meta(ge=0)] = 1.0
    relative: bool = False
    dcg: Literal["log2", "exp-log2"] = "log2"
    gains: dict[int, Annotated[int, Meta(ge=0)]] = {}


class JudgedRanking:
    """A judged ranking joins one topic's ranking to its qrels. A negative grade means pooled but not judged."""

    def __init__(self, passages: Sequence[str], qrels: Mapping[str, int], options: Options) -> None:
        self.options, self.qrels, self.level = options, qrels, options.rel or 1
        if options.judged_only:
            passages = [passage for passage in passages if qrels.get(passage, -1) >= 0]
        self.passages = passages[: options.cutoff]
        self.grades = [qrels.get(passage, -1) for passage in self.passages]
        self.hits = [rank for rank, grade in enumerate(self.grades, 1) if grade >= self.level]
        self.precisions = [found / rank for found, rank in enumerate(self.hits, 1)]
        self.found, self.retrieved = len(self.hits), len(self.passages)
        self.relevant = sum(grade >= self.level for grade in qrels.values())


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _ndcg(r: JudgedRanking) -> float:
    """nDCG = Σ gain / log2(rank + 1), divided by the same sum for the ideal ranking."""

    def gains(grades: Iterable[int]) -> list[int]:
        mapped = [r.options.gains.get(grade, grade) if grade >= 0 else 0 for grade in grades]
        return mapped if r.options.dcg == "log2" else [2**gain - 1 for gain in mapped]

    def discounted(ordered: Sequence[int]) -> float:
        return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(ordered, 1) if gain)

    ideal = sorted(gains(r.qrels.values()), reverse=True)[: r.options.cutoff]
    return _ratio(discounted(gains(r.grades)), discounted(ideal))


def _interpolated_precision(r: JudgedRanking) -> float:
    """Return the best precision once recall × R relevant passages are found. Version 10 rounds that number."""
    needed = int((r.options.recall or 0) * r.relevant + 0.5)
    return max(r.precisions[max(needed - 1, 0) :], default=0.0)


def _bpref(r: JudgedRanking) -> float:
    """Bpref = the mean over relevant passages of 1 − the share of judged non-relevant passages ranked above it."""
    most = min(sum(0 <= grade < r.level for grade in r.qrels.values()), r.relevant)
    ranks = [rank for rank, grade in enumerate(g for g in r.grades if g >= 0) if grade >= r.level]
    penalties = (_ratio(min(rank - found, most), most) for found, rank in enumerate(ranks))
    return _ratio(sum(1 - penalty for penalty in penalties), r.relevant)


def _inferred_ap(r: JudgedRanking) -> float:
    """Return AP, assuming that unjudged pooled passages above a hit are relevant as often as judged ones."""
    total, pooled, judged, found = 0.0, 0, 0, 0
    for rank, (passage, grade) in enumerate(zip(r.passages, r.grades, strict=True), 1):
        if grade >= r.level:
            total += (1 + pooled * (found + _EPSILON) / (judged + 2 * _EPSILON)) / rank
            found += 1
        pooled += passage in r.qrels
        judged += grade >= 0
    return _ratio(total, r.relevant)


def _set_precision(r: JudgedRanking) -> float:
    return _ratio(r.found, min(r.retrieved, r.relevant) if r.options.relative else r.retrieved)


def _set_f(r: JudgedRanking) -> float:
    return _ratio((r.options.beta + 1) * r.found, r.options.beta * r.relevant + r.retrieved)


class Family(NamedTuple):
    formula: Callable[[JudgedRanking], float]
    required: str = ""  # the option that must follow the @
    optional: tuple[str, ...] = ("rel",)  # every family also takes `judged_only`


FAMILIES = {
    "nDCG": Family(_ndcg, optional=("cutoff", "dcg", "gains")),
    "P": Family(lambda r: _ratio(r.found, r.options.cutoff or 0), "cutoff"),
    "R": Family(lambda r: _ratio(r.found, r.relevant), "cutoff"),
    "RR": Family(lambda r: 1 / r.hits[0] if r.hits else 0.0, optional=("cutoff", "rel")),
    "AP": Family(lambda r: _ratio(sum(r.precisions), r.relevant), optional=("cutoff", "rel")),
    "Rprec": Family(lambda r: _ratio(sum(rank <= r.relevant for rank in r.hits), r.relevant)),
    "Success": Family(lambda r: min(r.found, 1), "cutoff"),
    "Judged": Family(
        lambda r: _ratio(sum(grade >= 0 for grade in r.grades), r.retrieved), optional=("cutoff",)
    ),
    "IPrec": Family(_interpolated_precision, "recall"),
    "Bpref": Family(_bpref),
    "infAP": Family(_inferred_ap),
    "SetP": Family(_set_precision, optional=("rel", "relative")),
    "SetR": Family(lambda r: _ratio(r.found, r.relevant)),
    "SetF": Family(_set_f, optional=("rel", "beta")),
    "SetAP": Family(lambda r: _ratio(r.found**2, r.retrieved * r.relevant)),
    "NumQ": Family(lambda r: min(r.retrieved, 1), optional=()),
    "NumRel": Family(lambda r: r.relevant),
    "NumRet": Family(lambda r: r.found if r.options.rel else r.retrieved),
}
