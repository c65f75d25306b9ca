"""TREC run files and qrels, read as trec_eval 10.0 reads them, but refusing what it lets through."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from sys import intern

from assay.errors import AssayError, Place
from assay.progress import log
from assay.records import ImportedLabel, ItemId, Label, Ranking
from assay.wording import counted, some

Lines = Iterable[tuple[Place, str]]
Entry = tuple[float, str, str, int]  # score, passage, rank as written, line


def read_run(lines: Lines) -> Iterator[tuple[Place, Ranking]]:
    by_topic: dict[str, dict[str, Entry]] = defaultdict(dict)
    tags: dict[str, None] = {}
    file = tag = ""
    for place, cells in _cells(lines):
        if len(cells) < 6:
            raise place.error(
                f"a ranking's line has six fields (topic Q0 passage rank score run), but this has "
                f"{len(cells)}. Mend the line."
            )
        topic, _, passage, rank, score, tag = cells[:6]
        if first := by_topic[topic].get(passage):
            raise place.error(
                f"passage {passage} is ranked twice for topic {topic}, here and on line {first[3]}. Remove one."
            )
        by_topic[topic][passage] = (finite_score(place, score), intern(passage), intern(rank), place.line)
        file, tags[tag] = place.file, None
    if len(tags) > 1:
        log.warning(f"{file} names several runs ({some(tags)}). As in trec_eval, all its lines go to {tag}.")
    reordered = []
    for topic, entries in by_topic.items():
        ordered = sorted(entries.values(), reverse=True)
        if any(a > b for a, b in pairwise(int(e[2]) for e in ordered if e[2].isdecimal())):
            reordered.append(topic)
        scores, passages, _, numbers = zip(*ordered, strict=True)
        yield Place(file, min(numbers)), Ranking(tag, topic, passages, scores)
    if reordered:
        log.warning(
            f"{file}: scores or their ties change the order that the rank column gives, in "
            f"{counted(len(reordered), 'topic')} ({some(reordered)}). As in trec_eval, the higher score comes "
            "first, then the later passage id."
        )


def read_qrels(lines: Lines) -> Iterator[tuple[Place, ImportedLabel]]:
    for place, cells in _cells(lines):
        if len(cells) != 4:
            raise place.error(
                f"a qrels line has four fields (topic 0 passage grade), but this has {len(cells)}. "
                "Mend the line."
            )
        yield place, qrel(place, cells[0], cells[2], cells[3])


def qrel(place: Place, topic: str, passage: str, grade: str) -> ImportedLabel:
    number = _number(grade)
    if not number.is_integer() or abs(number) > 1000:
        raise place.error(
            f"the grade {grade!r} is not a small whole number. Write one, such as 0, 1, 2 or 3."
        )
    return ImportedLabel("relevance", ItemId(topic, passage=passage), {}, Label(int(number)))


def finite_score(place: Place, written: str) -> float:
    if not math.isfinite(score := _number(written)):
        raise place.error(f"the score {written!r} is not a finite number. Write one, such as 0.9.")
    return score


def best_first(scores: Mapping[str, float], most: int | None = None) -> dict[str, float]:
    """In trec_eval's order: the higher score, then the later id."""
    return dict(sorted(scores.items(), key=lambda hit: (hit[1], hit[0]), reverse=True)[:most])


def run_lines(ranking: Ranking) -> Iterator[str]:
    count = len(ranking.passages)
    entries = list(zip(ranking.scores, ranking.passages, strict=False))
    keeps_order = len(entries) == count and entries == sorted(entries, reverse=True)
    scores = ranking.scores if keeps_order else range(count, 0, -1)
    for rank, (passage, score) in enumerate(zip(ranking.passages, scores, strict=True), 1):
        yield _line(ranking.topic, "Q0", passage, rank, score, "_".join(ranking.run.split()))


def qrels_line(key: ItemId, grade: int) -> str:
    return _line(key.topic, 0, key.passage, grade)


def _line(*cells: object) -> str:
    if spaced := next((cell for cell in map(str, cells) if len(cell.split()) != 1), None):
        raise AssayError(f"TREC files cannot hold the id {spaced!r}, which has a space. Use ids without.")
    return " ".join(map(str, cells)) + "\n"


def _cells(lines: Lines) -> Iterator[tuple[Place, list[str]]]:
    for place, line in lines:
        if (cells := line.split()) and not cells[0].startswith("#"):
            yield place, cells


def _number(written: str) -> float:
    try:
        return math.nan if "_" in written else float(written)
    except ValueError:
        return math.nan
