"""A study's contents in the track's formats or as tables, which can be added again; and its record of calls."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, get_args

from assay.data.formats import Export, topics_and_passages
from assay.data.formats.answers import answer_columns
from assay.data.formats.benchmark import benchmark_table
from assay.data.formats.column_names import CALL_ERROR
from assay.data.formats.messages import message_rows
from assay.data.formats.serializers import csv_of, json_line
from assay.data.formats.tables.facets import facet_columns
from assay.data.formats.track import battles, criteria, trec, trec_rag
from assay.data.formats.track.rules import rules_of
from assay.data.formats.track.submissions import submission_row, within_limits
from assay.data.snapshot import LabelSet, Snapshot
from assay.data.store.calls import call_rows
from assay.data.store.labels import remember_stored_keys
from assay.data.store.tables import PASSAGES, RANKINGS
from assay.errors import AssayError, check_runs
from assay.progress import log
from assay.records import LOG_SHARE, Answer, ItemId, Passage
from assay.text.redaction import without_seen_keys
from assay.wording import some


def export_lines(
    snapshot: Snapshot, what: Export, *, by: str | None, runs: Sequence[str], year: int, as_csv: bool
) -> list[str]:
    if what not in get_args(Export):
        raise AssayError(
            f"There is nothing named {what!r} to export. Choose from {some(get_args(Export), 20)}."
        )
    known = snapshot.ranking_runs if what == "rankings" else snapshot.answering_runs
    check_runs(runs, known, what)
    if not (lines := list(_lines(snapshot, what, by, runs or known, rules_of(year).year, as_csv))):
        raise AssayError(f"The study has no {what} to export. `assay status` shows what it has.")
    remember_stored_keys(snapshot.db)
    return without_seen_keys(lines)


def _lines(
    snapshot: Snapshot, what: Export, by: str | None, runs: Sequence[str], year: int, as_csv: bool
) -> Iterator[str]:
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
            if lacking := sorted({run for run, _ in snapshot.unasked | snapshot.unfinished if run in runs}):
                log.warning(
                    f"The track scores a missing topic 0, and {some(lacking)} failed on some or was not asked them. "
                    "To move these runs to another study with their scores, export `table`."
                )
            made_for_the_track = {
                run for run, origin in snapshot.systems.items() if "ranking" in origin.settings
            }
            for answer in answers:
                fitted = within_limits(answer, rules_of(year)) if answer.run in made_for_the_track else answer
                yield json_line(submission_row(fitted, topics[answer.topic].question, year))
        case "rankings":
            if len(runs) > 1:
                raise AssayError(
                    f"A TREC run file holds one run. Choose it with --run, from {some(runs, 20)}."
                )
            for ranking in RANKINGS.all(snapshot.db):
                yield from trec.run_lines(ranking) if ranking.run in runs else ()
        case "qrels":
            labels = _labels(snapshot, snapshot.relevance.name, by)
            yield from (trec.qrels_line(*entry) for entry in sorted(labels.items()))
        case "qrels6":
            yield from _qrels6(_label_set(snapshot, snapshot.relevance.name, by))
        case "nuggets" if snapshot.nuggets:
            if snapshot.criteria:
                log.info("The study's weighted rubrics are exported apart, as `criteria`.")
            for topic, listed in snapshot.nuggets.items():
                yield json_line(trec_rag.nuggets_row(listed, snapshot.question(topic)))
        case "nuggets" | "criteria":
            for topic, weighted in snapshot.criteria.items():
                yield json_line(criteria.criteria_row(weighted, snapshot.question(topic)))
        case "verdicts":
            labels = _labels(snapshot, criteria.RUBRIC, by)
            for answer in (answer for answer in answers if answer.topic in snapshot.criteria):
                weighted, question = snapshot.criteria[answer.topic], snapshot.question(answer.topic)
                yield json_line(criteria.verdicts_row(weighted, question, answer, labels))
        case "battles":
            yield from map(json_line, _battle_rows(snapshot, _label_set(snapshot, "preference", by), runs))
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
            yield from (json_line(trec_rag.support_row(a, topics[a.topic].question, labels)) for a in answers)
        case "grades":
            yield from _table(_grade_rows(snapshot, answers, by), as_csv)
        case "table":
            rows = (answer for answer in snapshot.stored_answers.values() if answer.run in runs)
            yield from _table([_answer_row(snapshot, answer) for answer in rows], as_csv)


def _qrels6(judged: LabelSet) -> Iterator[str]:
    assert judged.source
    if judged.was_judged_here and judged.rubric.values[-1] < trec.TOP_GRADE:
        log.warning(
            "These grades are from 0 to 3, and mean other things than the track's 0 to 4. For those, run "
            "`assay eval STUDY --relevance-scale 4` with a chat judge."
        )
    for key in sorted(judged.values):
        label = judged.labels[key].label
        yield trec.qrels6_line(key, label, judged.rubric.confidence(label), judged.source.name)


def _battle_rows(snapshot: Snapshot, judged: LabelSet, runs: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Each order in which two answers were shown is a battle."""
    model = judged.source.name if judged.source and judged.is_by_model else ""
    outcomes = {key: judged.labels[key].label for key in judged.values} | judged.failures
    for key in sorted(outcomes):
        if key.run in runs or key.part in runs:
            yield battles.battle_row(key, snapshot.question(key.topic), outcomes[key], model)


def _table(rows: list[dict[str, Any]], as_csv: bool) -> Iterable[str]:
    return [csv_of(rows)] if rows and as_csv else map(json_line, rows)


def _about(snapshot: Snapshot, answer: Answer) -> dict[str, Any]:
    topic = snapshot.published[answer.topic]
    row: dict[str, Any] = {"run_id": answer.run, "topic_id": topic.id, "question": topic.question}
    if history := snapshot.history(topic.id, answer.run):
        row["history"] = message_rows(history)
    return row


def _grade_rows(snapshot: Snapshot, answers: list[Answer], by: str | None) -> list[dict[str, Any]]:
    """An answer that has no grade has the reason for that."""
    graded, rows = _label_set(snapshot, "grade", by), []
    names = graded.rubric.label_names
    for answer in answers:
        if (key := ItemId(answer.topic, answer.run)) not in snapshot.items(graded.rubric):
            continue
        row = _about(snapshot, answer) | {
            "references": snapshot.topics[key.topic].references,
            "answer": answer.text,
        }
        if key in graded.values:
            stored = graded.labels[key]
            label, reason = stored.label, stored.label.reason or stored.label.evidence
            row |= {"grade": label.value, "meaning": names[label.value], "reason": reason}
            row |= {"by": stored.by, "review": label.review}
        else:
            failure = graded.failures.get(key)
            row |= {
                "grade": None,
                "meaning": None,
                "reason": failure.message if failure else "It is not graded yet.",
            }
        rows.append(row)
    return rows


def _answer_row(snapshot: Snapshot, answer: Answer) -> dict[str, Any]:
    """All that the study holds of it."""
    topic, usage = snapshot.published[answer.topic], answer.usage
    listed = [snapshot.passage(name) or Passage(name, "") for name in answer.references]
    contexts = {
        passage.id: {"id": passage.id, "text": passage.text}
        | {name: value for name, value in (("title", passage.title), ("url", passage.url)) if value}
        for passage in listed
    }
    steps = [
        {"kind": step.kind, "name": step.name, "input": step.input}
        | ({"error": step.error} if step.error else {})
        | ({"result": [contexts[id] for id in step.passages]} if step.passages or step.found_nothing else {})
        for step in answer.steps or ()
    ]
    known = {
        "conversation_id": topic.conversation or None,
        **answer_columns(answer, listed),
        "contexts": [contexts[passage.id] for passage in listed] or None,
        "steps": None if answer.steps is None else steps,
        "ground_truths": topic.references or None,
        **topics_and_passages.expectation_columns(topic),
        "latency_s": usage.seconds,
        "cost": usage.cost,
        "tokens": usage.tokens,
        "error": answer.columns.get(CALL_ERROR),
        **(
            {
                "request_id": answer.request.id,
                "timestamp": answer.request.time,
                LOG_SHARE: answer.request.share,
            }
            if answer.request
            else {}
        ),
    }
    row = _about(snapshot, answer) | {name: value for name, value in known.items() if value is not None}
    others = facet_columns(topic.facets) | answer.columns
    return row | {name: text for name, text in others.items() if name not in (*row, CALL_ERROR)}


def _labels(snapshot: Snapshot, name: str, by: str | None) -> dict[ItemId, int]:
    return _label_set(snapshot, name, by).given


def _label_set(snapshot: Snapshot, name: str, by: str | None) -> LabelSet:
    rubric = snapshot.rubric(name)
    snapshot.check_name(by, [rubric])
    label_set = snapshot.label_set(rubric, by)
    if label_set.source is None:
        raise AssayError(f"The study has no {name} labels to export. Run `assay judge STUDY {name}`.")
    log.info(f"Labels by {label_set.source.name}.")
    return label_set
