"""TREC run files and qrels, read as trec_eval 10.0 reads them, but refusing what it lets through."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise
from sys import intern

from msgspec.structs import replace

from assay.data.formats.column_names import PASSAGE_ID
from assay.data.formats.row import Row
from assay.errors import AssayError, Place
from assay.progress import log
from assay.records import ImportedLabel, ItemId, Label, Ranking
from assay.wording import counted, some

# What the columns are called, where a run or qrels come as a table.
TOPIC = ("query_id", "topic_id", "qid", "topic")
PASSAGE = ("corpus_id", "docno", *PASSAGE_ID)

TOP_GRADE = 4  # since 2025
_CONFIDENCE = "The confidence in its file: "

Lines = Iterable[tuple[Place, str]]
Entry = tuple[float, str, str, int]  # score, passage, rank as written, line


def read_run(lines: Lines) -> Iterator[tuple[Place, Ranking]]:
    """Read a run file. As in trec_eval, its last tag names the run, unless the file is several runs joined together."""
    by_tag: dict[str, dict[str, dict[str, Entry]]] = defaultdict(lambda: defaultdict(dict))
    file = tag = ""
    for place, cells in _cells(lines):
        if len(cells) < 6:
            raise place.error(
                f"a ranking's line has six fields (topic Q0 passage rank score run), but this has "
                f"{len(cells)}. Mend the line."
            )
        topic, _, passage, rank, score, tag = cells[:6]
        _rank(by_tag[tag][topic], place, topic, passage, rank, finite_score(place, score))
        file = place.file
    if len(by_tag) > 1 and not _are_rival_runs(by_tag.values()):
        log.warning(f"{file} has several tags ({some(by_tag)}). As in trec_eval, all its lines go to {tag}.")
        by_tag = {tag: _merged(file, by_tag.values())}
    if any(map(_look_like_grades, by_tag.values())):
        log.warning(
            f"{file}: the ranks repeat and stop at {TOP_GRADE}, as grades do. If these are six-column qrels, "
            "run `assay undo STUDY`, and give them with --labels."
        )
    for run, by_topic in by_tag.items():
        yield from _rankings(Place(file), run, by_topic)


def _are_rival_runs(parts: Iterable[dict[str, dict[str, Entry]]]) -> bool:
    """Return whether two tags fill the same rank of one topic, which the parts of one run do not."""
    ranks = ({(topic, e[2]) for topic, entries in part.items() for e in entries.values()} for part in parts)
    filled = Counter(chain.from_iterable(ranks))
    return max(filled.values()) > 1


def _merged(file: str, parts: Iterable[dict[str, dict[str, Entry]]]) -> dict[str, dict[str, Entry]]:
    by_topic: dict[str, dict[str, Entry]] = defaultdict(dict)
    for topic, entries in (item for part in parts for item in part.items()):
        for score, passage, rank, line in entries.values():
            _rank(by_topic[topic], Place(file, line), topic, passage, rank, score)
    return by_topic


def _look_like_grades(by_topic: dict[str, dict[str, Entry]]) -> bool:
    ranks = {rank for entries in by_topic.values() for _, _, rank, _ in entries.values()}
    has_repeats = any(len(entries) > len(ranks) for entries in by_topic.values())
    return has_repeats and len(ranks) > 1 and ranks <= set(map(str, range(TOP_GRADE + 1)))


def read_ranked_rows(rows: Iterable[Row], default_run: str) -> Iterator[tuple[Place, Ranking]]:
    """A row for each ranked passage, with its score or its rank. They are ordered as a run file's lines are."""
    by_run: dict[str, dict[str, dict[str, Entry]]] = defaultdict(lambda: defaultdict(dict))
    for row in rows:
        topic, run = row.id(TOPIC), row.run(default_run)
        if row.has("score"):
            score = finite_score(row.place, row.unformatted(["score"]))
        else:
            score = -finite_score(row.place, row.unformatted(["rank"]))
        _rank(by_run[run][topic], row.place, topic, row.id(PASSAGE), row.unformatted(["rank"]), score)
    for run, by_topic in by_run.items():
        yield from _rankings(row.place, run, by_topic)


def _rank(entries: dict[str, Entry], place: Place, topic: str, passage: str, rank: str, score: float) -> None:
    if passage in entries:
        first = place._replace(line=entries[passage][-1])
        raise place.error(
            f"passage {passage} is ranked twice for topic {topic}, here and at {first}. Remove one."
        )
    entries[passage] = (score, intern(passage), intern(rank), place.line)


def _rankings(
    where: Place, run: str, by_topic: dict[str, dict[str, Entry]]
) -> Iterator[tuple[Place, Ranking]]:
    reordered = []
    for topic, entries in by_topic.items():
        scores, passages, ranks, lines = zip(*sorted(entries.values(), reverse=True), strict=True)
        if any(a > b for a, b in pairwise(int(rank) for rank in ranks if rank.isdecimal())):
            reordered.append(topic)
        yield where._replace(line=min(lines)), Ranking(run, topic, passages, scores)
    if reordered:
        log.warning(
            f"{where.file}: scores or their ties change the order that the rank column gives, in "
            f"{counted(len(reordered), 'topic')} ({some(reordered)}). As in trec_eval, the higher score comes "
            "first, then the later passage id."
        )


def read_qrels(lines: Lines, rubric: str) -> Iterator[tuple[Place, ImportedLabel]]:
    """Of four columns; or of the six that the judging task of TREC RAG 2025 takes."""
    rows = list(_cells(lines))
    _refuse_a_run(rows)
    for place, cells in rows:
        if len(cells) not in (4, 6):
            raise place.error(
                "a qrels line has four fields (topic 0 passage grade), or six (topic Q0 passage grade confidence "
                f"run), but this has {len(cells)}. Mend the line."
            )
        label = qrel(place, rubric, cells[0], cells[2], cells[3])
        yield place, with_confidence(place, label, *cells[4:]) if len(cells) == 6 else label


def _refuse_a_run(rows: list[tuple[Place, list[str]]]) -> None:
    """A run file has six columns too. There the fourth counts the lines of each topic."""
    ranks: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _, cells in rows:
        if len(cells) == 6:
            ranks[cells[0], cells[5]].append(_number(cells[3]))
    counts_up = all(a + 1 == b for listed in ranks.values() for a, b in pairwise(listed))
    if counts_up and any(len(listed) > 2 and listed[0] <= 1 for listed in ranks.values()):
        raise rows[0][0].error(
            "the fourth column counts up within each topic, as ranks do and grades do not. Give a run with "
            "--rankings; or, if these are grades, keep only the first four columns."
        )


def with_confidence(place: Place, label: ImportedLabel, confidence: str, run: str) -> ImportedLabel:
    assert isinstance(label.outcome, Label)
    if not (0 <= label.outcome.value <= TOP_GRADE and 0 <= _number(confidence) <= 1):
        raise place.error(
            f"six-column qrels have a grade from 0 to {TOP_GRADE} and a confidence from 0 to 1, but this has "
            f"{label.outcome.value} and {confidence}. Mend the line; or, if the file is a run, give it with --rankings."
        )
    reason = "" if _number(confidence) == 1 else _CONFIDENCE + confidence
    return replace(label, outcome=Label(label.outcome.value, reason=reason), model=run)


def qrel(place: Place, rubric: str, topic: str, passage: str, grade: str) -> ImportedLabel:
    number = _number(grade)
    if not number.is_integer() or abs(number) > 1000:
        raise place.error(
            f"the grade {grade!r} is not a small whole number. Write one, such as 0, 1, 2 or 3."
        )
    return ImportedLabel(rubric, ItemId(topic, passage=passage), {}, Label(int(number)))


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
        yield trec_line(ranking.topic, "Q0", passage, rank, score, "_".join(ranking.run.split()))


def qrels_line(key: ItemId, grade: int) -> str:
    return trec_line(key.topic, 0, key.passage, grade)


def qrels6_line(key: ItemId, label: Label, probability: float | None, judge: str) -> str:
    """The confidence is the judge's probability, or what the label's own file said, or else 1."""
    stated = label.reason.removeprefix(_CONFIDENCE) if label.reason.startswith(_CONFIDENCE) else 1
    confidence = stated if probability is None else round(probability, 4)
    return trec_line(key.topic, "Q0", key.passage, label.value, confidence, "_".join(judge.split()))


def trec_line(*cells: object, separator: str = " ") -> str:
    if spaced := next((cell for cell in map(str, cells) if len(cell.split()) != 1), None):
        raise AssayError(f"TREC files cannot hold the id {spaced!r}, which has a space. Use ids without.")
    return separator.join(map(str, cells)) + "\n"


def _cells(lines: Lines) -> Iterator[tuple[Place, list[str]]]:
    for place, line in lines:
        if (cells := line.split()) and not cells[0].startswith("#"):
            yield place, cells


def _number(written: str) -> float:
    try:
        return math.nan if "_" in written else float(written)
    except ValueError:
        return math.nan
