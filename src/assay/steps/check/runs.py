"""Holding a retrieval run to the track's rules."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from assay.data.formats.files import lines
from assay.data.formats.track.rules import is_of_2026
from assay.data.formats.track.trec import finite_score
from assay.errors import AssayError, Place
from assay.steps.check.breaches import Checked, Standard


class _Hit(NamedTuple):
    place: Place
    passage: str
    rank: int
    score: float


def check_run(path: Path, standard: Standard) -> Checked:
    rows = [(Place(str(path), n), cells) for n, line in enumerate(lines(path), 1) if (cells := line.split())]
    checked = Checked(standard, _year_of([cells for _, cells in rows if len(cells) > 2]), "ranking")
    checked.note_encoding(path)
    by_topic: dict[str, list[_Hit]] = {}
    tags: list[str] = []
    for place, cells in rows:
        try:
            hit = _hit(place, cells)
        except AssayError as error:
            checked.breaches.append(str(error))
            continue
        by_topic.setdefault(cells[0], []).append(hit)
        if cells[5] not in tags:
            tags.append(cells[5])
            if fault := checked.rules.run_id_fault(cells[5]):  # the rule is stated only for answers
                checked.warn(place, fault, "run id")
            if len(tags) > 1:
                checked.note(place, f"the run is {cells[5]!r}, but {tags[0]!r} above. Put one run in a file.")
    for topic, hits in by_topic.items():
        checked.topics[topic] = hits[0].place.line
        if standard.topics is not None and topic not in standard.topics:
            checked.note(
                hits[0].place, f"topic {topic} is not among the topics. Fix the id or remove its lines."
            )
        _check_ranking(checked, topic, hits)
    checked.note_missing(Place(str(path)))
    return checked


def _year_of(rows: Sequence[list[str]]) -> int:
    if is_of_2026((cells[0] for cells in rows), (cells[2] for cells in rows)):
        return 2026
    return 2024 if any(cells[0].startswith("2024-") for cells in rows) else 2025


def _hit(place: Place, cells: list[str]) -> _Hit:
    if len(cells) != 6:
        raise place.error(
            f"a run's line has six fields (topic Q0 passage rank score run), but this has {len(cells)}. Mend it."
        )
    _, constant, passage, rank, score, _ = cells
    if constant != "Q0":
        raise place.error(f"the second field is {constant!r}. Write Q0.")
    if not (rank.isdecimal() and len(rank) < 10):
        raise place.error(f"the rank {rank!r:.20} is not a whole number. Count from 1.")
    return _Hit(place, passage, int(rank), finite_score(place, score))


def _check_ranking(checked: Checked, topic: str, hits: Sequence[_Hit]) -> None:
    """Faults of order and of ids tend to run through a ranking, so only the first of each is named."""
    first: dict[str, int] = {}
    for hit in hits:
        if (line := first.setdefault(hit.passage, hit.place.line)) != hit.place.line:
            checked.note(
                hit.place, f"{hit.passage} is ranked again for topic {topic}, after line {line}. Remove one."
            )
    if odd := [hit for hit in hits if not checked.rules.is_passage_id(hit.passage)]:
        checked.note_passage_ids(odd[0].place, (hit.passage for hit in odd))
    if hits[0].rank != 1:
        checked.note(
            hits[0].place, f"topic {topic} begins at rank {hits[0].rank}. Count from 1 in each.", "order"
        )
    if late := next((b for a, b in pairwise(hits) if b.rank <= a.rank), None):
        checked.note(
            late.place, f"rank {late.rank} is not past the one before. Sort each topic by rank.", "order"
        )
    if late := next((b for a, b in pairwise(hits) if b.score > a.score), None):
        checked.note(
            late.place, "the score rises, and scores decide the order. Make them fall with rank.", "order"
        )
    if len(hits) > (deepest := checked.rules.max_depth or math.inf):
        fault = f"topic {topic} has {len(hits):,} passages, of which the track takes the first {deepest}."
        checked.warn(hits[0].place, fault, "depth")
