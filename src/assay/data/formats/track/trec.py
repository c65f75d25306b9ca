"""Reads and writes TREC run files and qrels. It follows trec_eval 10.0, but refuses faults which that ignores."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import chain, pairwise
from operator import gt
from sys import intern

from assay.data.formats.column_names import PASSAGE_ID, RUN
from assay.data.formats.row import Row
from assay.errors import AssayError, Place
from assay.progress import log
from assay.records import ImportedLabel, ItemId, Label, Ranking
from assay.wording import argument, call, counted, some

# The columns have these names when a run or qrels come as a table.
TOPIC = ("query_id", "topic_id", "qid", "topic")
PASSAGE = ("corpus_id", "docno", *PASSAGE_ID)
GRADE = ("score", "relevance", "grade", "label")

TOP_GRADE = 4  # since 2025
_GRADES = set(map(str, range(TOP_GRADE + 1)))
_CONFIDENCE = "The confidence in its file: "

Lines = Iterable[tuple[Place, str]]


_Hit = tuple[str, str, str, int]  # a passage, its rank and its score as they are written, and its line
_Run = dict[str, list[_Hit]]  # by topic


def read_run(file: str, lines: Iterable[str]) -> Iterator[tuple[Place, Ranking]]:
    """Read a run file. As in trec_eval, its last tag names the run, unless the file is several runs joined together."""
    runs: dict[str, _Run] = defaultdict(lambda: defaultdict(list))
    tag = ""
    for line, cells in enumerate(map(str.split, lines), 1):
        if len(cells) >= 6 and cells[0][0] != "#":
            tag = cells[5]
            runs[tag][cells[0]].append((cells[2], cells[3], cells[4], line))
        elif cells and cells[0][0] != "#":
            raise Place(file, line).error(
                f"a ranking's line has six fields (topic Q0 passage rank score run), but this has {len(cells)}. "
                "Fix the line."
            )
    # Separate runs fill the same rank of a topic, and the parts of one run do not.
    if len(runs) > 1 and max(Counter(chain(*map(_filled_ranks, runs.values()))).values()) == 1:
        log.warning(f"{file} has several tags ({some(runs)}). As in trec_eval, all its lines go to {tag}.")
        parts, runs = runs.values(), {tag: defaultdict(list)}
        for topic, hits in chain(*(part.items() for part in parts)):
            runs[tag][topic] += hits
    if any(map(_has_grades_for_ranks, runs.values())):
        log.warning(
            f"{file}: the ranks repeat and stop at {TOP_GRADE}, as grades do. If these are six-column qrels, "
            f"run {call('undo')}, and give them with {argument('labels')}."
        )
    for name, run in runs.items():
        yield from _rankings(Place(file), name, run)


def read_ranked_rows(rows: Iterable[Row], default_run: str) -> Iterator[tuple[Place, Ranking]]:
    """Read a table with a row for each ranked passage, which has a score or a rank."""
    runs: dict[str, _Run] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        rank = row.unformatted(["rank"])
        score = row.unformatted(["score"]) if row.has("score") else repr(-finite_score(row.place, rank))
        runs[row.run(default_run)][row.id(TOPIC)].append((row.id(PASSAGE), rank, score, row.place.line))
    for name, run in runs.items():
        yield from _rankings(row.place, name, run)


def _filled_ranks(run: _Run) -> set[tuple[str, str]]:
    return {(topic, rank) for topic, hits in run.items() for _, rank, _, _ in hits}


def _has_grades_for_ranks(run: _Run) -> bool:
    if not all(rank in _GRADES for hits in run.values() for _, rank, _, _ in hits):
        return False
    return 1 < len({rank for _, rank in _filled_ranks(run)}) < max(map(len, run.values()))


def _rankings(file: Place, name: str, run: _Run) -> Iterator[tuple[Place, Ranking]]:
    """Check and sort each topic's hits. This works on whole columns, since a run can have millions of lines."""
    reordered = []
    for topic, hits in run.items():
        passages, ranks, written, lines = zip(*hits, strict=True)
        scores: tuple[float, ...] = (math.nan,)
        with suppress(ValueError):
            scores = tuple(map(float, written))
        if not math.isfinite(sum(scores)) or "_" in "".join(written) or len(set(passages)) < len(passages):
            _check_hits(file, topic, hits)
        if not all(map(gt, scores, scores[1:])):
            scores, passages, ranks = zip(
                *sorted(zip(scores, passages, ranks, strict=True), reverse=True), strict=True
            )
        if not _ascend(ranks):
            reordered.append(topic)
        yield file._replace(line=min(lines)), Ranking(name, topic, tuple(map(intern, passages)), scores)
    if reordered:
        log.warning(
            f"{file.file}: scores or their ties change the order that the rank column gives, in "
            f"{counted(len(reordered), 'topic')} ({some(reordered)}). As in trec_eval, the higher score comes "
            "first, then the later passage id."
        )


@lru_cache(maxsize=1)  # most topics have the same ranks
def _ascend(ranks: tuple[str, ...]) -> bool:
    return all(a <= b for a, b in pairwise(int(rank) for rank in ranks if rank.isdecimal()))


def _check_hits(file: Place, topic: str, hits: list[_Hit]) -> None:
    """Refuse the first of a topic's lines that has a bad score, or repeats a passage."""
    places: dict[str, Place] = {}
    for passage, _, score, line in hits:
        place = file._replace(line=line)
        finite_score(place, score)
        if passage in places:
            raise place.error(
                f"passage {passage} is ranked twice for topic {topic}, here and at {places[passage]}. Remove one."
            )
        places[passage] = place


def read_qrels(lines: Lines, rubric: str) -> Iterator[tuple[Place, ImportedLabel]]:
    """Read qrels with four columns, or with the six that the judging task of TREC RAG 2025 takes."""
    rows = list(_cells(lines))
    _refuse_run_file(rows)
    for place, cells in rows:
        if len(cells) not in (4, 6):
            raise place.error(
                "a qrels line has four fields (topic 0 passage grade), or six (topic Q0 passage grade confidence "
                f"run), but this has {len(cells)}. Fix the line."
            )
        yield place, _qrel(place, rubric, cells[0], *cells[2:])


def read_qrel_row(row: Row, rubric: str) -> ImportedLabel:
    judge = (row.unformatted(["confidence"]), row.id(RUN)) if row.has("confidence") and row.has(*RUN) else ()
    return _qrel(row.place, rubric, row.id(TOPIC), row.id(PASSAGE), row.unformatted(GRADE), *judge)


def _qrel(
    place: Place, rubric: str, topic: str, passage: str, grade: str, confidence: str = "", run: str = ""
) -> ImportedLabel:
    value = _number(grade)
    if not value.is_integer() or abs(value) > 1000:
        raise place.error(f"the grade {grade!r} is not a small whole number. Write one, such as 0 or 3.")
    if run and not (0 <= value <= TOP_GRADE and 0 <= _number(confidence) <= 1):
        raise place.error(
            f"six-column qrels have a grade from 0 to {TOP_GRADE} and a confidence from 0 to 1, but this has "
            f"{value:.0f} and {confidence}. Fix the line; or, if this is a run, give it with {argument('rankings')}."
        )
    reason = _CONFIDENCE + confidence if run and _number(confidence) != 1 else ""
    label = Label(int(value), reason=reason)
    return ImportedLabel(rubric, ItemId(topic, passage=passage), {}, label, model=run)


def _refuse_run_file(rows: list[tuple[Place, list[str]]]) -> None:
    """Refuse a run file that was given as qrels. It has six columns too, but its fourth counts each topic's lines."""
    ranks: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _, cells in rows:
        if len(cells) == 6:
            ranks[cells[0], cells[5]].append(_number(cells[3]))
    counts_up = all(a + 1 == b for listed in ranks.values() for a, b in pairwise(listed))
    if counts_up and any(len(listed) > 2 and listed[0] <= 1 for listed in ranks.values()):
        raise rows[0][0].error(
            "the fourth column counts up within each topic, as ranks do and grades do not. Give a run with "
            f"{argument('rankings')}; or, if these are grades, keep only the first four columns."
        )


def finite_score(place: Place, written: str) -> float:
    score = _number(written)
    if not math.isfinite(score):
        raise place.error(f"the score {written!r} is not a finite number. Write one, such as 0.9.")
    return score


def best_first(scores: Mapping[str, float], most: int | None = None) -> dict[str, float]:
    """Sort passages' scores in trec_eval's order: the higher score first, and then the later id."""
    return dict(sorted(scores.items(), key=lambda hit: (hit[1], hit[0]), reverse=True)[:most])


def run_lines(ranking: Ranking) -> Iterator[str]:
    """Yield a ranking's lines. Scores that would change its order are replaced with numbers that keep it."""
    count, hits = len(ranking.passages), list(zip(ranking.scores, ranking.passages, strict=False))
    keeps_order = len(hits) == count and hits == sorted(hits, reverse=True)
    scores = ranking.scores if keeps_order else range(count, 0, -1)
    for rank, (passage, score) in enumerate(zip(ranking.passages, scores, strict=True), 1):
        yield trec_line(ranking.topic, "Q0", passage, rank, score, "_".join(ranking.run.split()))


def qrels_line(item: ItemId, grade: int) -> str:
    return trec_line(item.topic, 0, item.passage, grade)


def qrels6_line(item: ItemId, label: Label, probability: float | None, judge: str) -> str:
    """Return a line of six-column qrels. Its confidence is the judge's probability, the imported one, or 1."""
    imported = label.reason.removeprefix(_CONFIDENCE) if label.reason.startswith(_CONFIDENCE) else 1
    confidence = imported if probability is None else round(probability, 4)
    return trec_line(item.topic, "Q0", item.passage, label.value, confidence, "_".join(judge.split()))


def trec_line(*cells: object, separator: str = " ") -> str:
    if spaced := next((cell for cell in map(str, cells) if len(cell.split()) != 1), None):
        raise AssayError(f"TREC files cannot hold the id {spaced!r}, which has a space. Change that id.")
    return separator.join(map(str, cells)) + "\n"


def _cells(lines: Lines) -> Iterator[tuple[Place, list[str]]]:
    split = ((place, line.split()) for place, line in lines)
    return ((place, cells) for place, cells in split if cells and not cells[0].startswith("#"))


def _number(written: str) -> float:
    try:
        return math.nan if "_" in written else float(written)
    except ValueError:
        return math.nan
