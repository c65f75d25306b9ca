"""A study's contents in the track's formats, which can be added again; and its record of calls."""

from collections.abc import Iterator, Sequence
from typing import get_args

from assay.data.formats import Export, topics_and_passages, trec, trec_rag
from assay.data.formats.answers import submission_row
from assay.data.formats.benchmark import benchmark_table
from assay.data.formats.submission import rules_of
from assay.data.formats.tabular import json_line
from assay.data.snapshot import Snapshot
from assay.data.store.calls import call_rows
from assay.data.store.texts import PASSAGES, RANKINGS
from assay.errors import AssayError, check_runs
from assay.progress import log
from assay.records import ItemId
from assay.wording import some


def export_lines(
    snapshot: Snapshot, what: Export, *, by: str | None, runs: Sequence[str], year: int
) -> list[str]:
    if what not in get_args(Export):
        raise AssayError(
            f"There is nothing named {what!r} to export. Choose from {some(get_args(Export), 20)}."
        )
    known = snapshot.ranking_runs if what == "rankings" else snapshot.answering_runs
    check_runs(runs, known, what)
    if not (lines := list(_lines(snapshot, what, by, runs or known, rules_of(year).year))):
        raise AssayError(f"The study has no {what} to export. `assay status` shows what it has.")
    return lines


def _lines(snapshot: Snapshot, what: Export, by: str | None, runs: Sequence[str], year: int) -> Iterator[str]:
    topics = snapshot.published
    answers = [answer for answer in snapshot.answers.values() if answer.run in runs]
    match what:
        case "topics":
            yield from (json_line(topics_and_passages.topic_row(topic)) for topic in topics.values())
        case "benchmark" if topics:
            yield benchmark_table(list(topics.values()))
        case "passages":
            yield from (
                json_line(topics_and_passages.passage_row(passage)) for passage in PASSAGES.all(snapshot.db)
            )
        case "answers":
            yield from (json_line(submission_row(a, topics[a.topic].question, year)) for a in answers)
        case "rankings":
            if len(runs) > 1:
                raise AssayError(
                    f"A TREC run file holds one run. Choose it with --run, from {some(runs, 20)}."
                )
            for ranking in RANKINGS.all(snapshot.db):
                yield from trec.run_lines(ranking) if ranking.run in runs else ()
        case "qrels":
            yield from (
                trec.qrels_line(*entry) for entry in sorted(_labels(snapshot, "relevance", by).items())
            )
        case "nuggets":
            for topic, listed in snapshot.nuggets.items():
                question = topics[topic].question if topic in topics else ""
                yield json_line(trec_rag.nuggets_row(listed, question))
        case "assignments":
            labels = _labels(snapshot, "assignment", by)
            for answer in answers:
                if answer.topic in snapshot.nuggets:
                    nuggets = snapshot.nuggets_of(answer.topic)
                    yield json_line(trec_rag.assignment_row(topics[answer.topic], answer, nuggets, labels))
        case "calls":
            yield from map(json_line, call_rows(snapshot.db))
        case "support":
            labels = _labels(snapshot, "support", by)
            yield from (json_line(trec_rag.support_row(answer, labels)) for answer in answers)


def _labels(snapshot: Snapshot, name: str, by: str | None) -> dict[ItemId, int]:
    rubric = snapshot.rubric(name)
    snapshot.check_name(by, [rubric])
    label_set = snapshot.label_set(rubric, by)
    if label_set.source is None:
        raise AssayError(f"The study has no {name} labels to export. Run `assay judge STUDY {name}`.")
    log.info(f"Labels by {label_set.source.name}.")
    return label_set.given
