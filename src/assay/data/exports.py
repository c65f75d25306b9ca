"""Export a study's contents, in the TREC formats or as tables that can be added to a study again."""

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
from assay.records import LOG_SHARE, Answer, ItemId, Passage, Step
from assay.text.redaction import without_seen_keys
from assay.wording import argument, call, some

Rows = Iterable[dict[str, Any]]


def export_lines(
    snapshot: Snapshot, what: Export, *, by: str | None, runs: Sequence[str], year: int, as_csv: bool
) -> list[str]:
    if what not in get_args(Export):
        raise AssayError(
            f"There is nothing named {what!r} to export. Choose from {some(get_args(Export), 20)}."
        )
    known = snapshot.ranking_runs if what == "rankings" else snapshot.answering_runs
    check_runs(runs, known, what)
    rows = list(getattr(_Exporter(snapshot, by, runs or known, rules_of(year).year), what)())
    if not rows:
        raise AssayError(f"The study has no {what} to export. {call('status')} shows what it has.")
    if as_csv and what in ("grades", "table"):
        rows = [csv_of(rows)]
    remember_stored_keys(snapshot.db)
    return without_seen_keys([row if isinstance(row, str) else json_line(row) for row in rows])


class _Exporter:
    """Each public method is named after an export, and returns its rows or its lines of text."""

    def __init__(self, snapshot: Snapshot, by: str | None, runs: Sequence[str], year: int) -> None:
        self._study, self._by, self._runs, self._year = snapshot, by, set(runs), year
        self._answers = [answer for answer in snapshot.answers.values() if answer.run in self._runs]

    def topics(self) -> Rows:
        return map(topics_and_passages.topic_row, self._study.published.values())

    def benchmark(self) -> list[str]:
        return [benchmark_table(list(self._study.published.values()))] if self._study.published else []

    def passages(self) -> Rows:
        return map(topics_and_passages.passage_row, PASSAGES.all(self._study.db))

    def calls(self) -> Rows:
        return call_rows(self._study.db)

    def answers(self) -> Rows:
        study = self._study
        if incomplete := sorted({run for run, _ in study.unasked | study.unfinished} & self._runs):
            log.warning(
                f"TREC scores a missing topic 0, and {some(incomplete)} failed on some or was not asked them. "
                "To move these runs to another study with their scores, export `table`."
            )
        made_for_track = {run for run, origin in study.systems.items() if "ranking" in origin.settings}
        for answer in self._answers:
            fitted = within_limits(answer, rules_of(self._year)) if answer.run in made_for_track else answer
            yield submission_row(fitted, study.question(answer.topic), self._year)

    def rankings(self) -> Iterator[str]:
        if len(self._runs) > 1:
            choices = some(sorted(self._runs), 20)
            raise AssayError(
                f"A TREC run file holds one run. Choose it with {argument('runs')}, from {choices}."
            )
        rankings = (ranking for ranking in RANKINGS.all(self._study.db) if ranking.run in self._runs)
        return (line for ranking in rankings for line in trec.run_lines(ranking))

    def qrels(self) -> list[str]:
        labels = self._labels(self._study.relevance.name).given
        return [trec.qrels_line(key, labels[key]) for key in sorted(labels)]

    def qrels6(self) -> Iterator[str]:
        judged = self._labels(self._study.relevance.name)
        assert judged.source
        if judged.was_judged_here and judged.rubric.values[-1] < trec.TOP_GRADE:
            log.warning(
                "These grades are from 0 to 3, and differ in meaning from TREC RAG's 0 to 4. For those, run "
                f"{call('add', relevance_scale=4)}, and evaluate with a chat judge."
            )
        for key in sorted(judged.values):
            label = judged.labels[key].label
            yield trec.qrels6_line(key, label, judged.rubric.confidence(label), judged.source.name)

    def nuggets(self) -> Rows:
        study = self._study
        if study.nuggets and study.criteria:
            log.info("The study's weighted rubrics are exported separately, as `criteria`.")
        rows = [trec_rag.nuggets_row(listed, study.question(id)) for id, listed in study.nuggets.items()]
        return rows or self.criteria()

    def criteria(self) -> Rows:
        return (criteria.criteria_row(c, self._study.question(id)) for id, c in self._study.criteria.items())

    def verdicts(self) -> Rows:
        study, labels = self._study, self._labels(criteria.RUBRIC).given
        for answer in self._answers:
            if listed := study.criteria.get(answer.topic):
                yield criteria.verdicts_row(listed, study.question(answer.topic), answer, labels)

    def battles(self) -> Rows:
        """Yield a row for each order in which two answers were shown."""
        judged = self._labels("preference")
        model = judged.source.name if judged.source and judged.is_by_model else ""
        outcomes = {key: judged.labels[key].label for key in judged.values} | judged.failures
        for key in sorted(outcomes):
            if key.run in self._runs or key.part in self._runs:
                yield battles.battle_row(key, self._study.question(key.topic), outcomes[key], model)

    def assignments(self) -> Rows:
        study, labels = self._study, self._labels("assignment").given
        for answer in self._answers:
            if listed := study.nuggets.get(answer.topic):
                yield trec_rag.assignment_row(study.published[answer.topic], answer, listed.nuggets, labels)

    def support(self) -> Rows:
        labels = self._labels("support").given
        return (trec_rag.support_row(a, self._study.question(a.topic), labels) for a in self._answers)

    def grades(self) -> Rows:
        """Yield each answer with its grade, or with the reason why it has none."""
        graded = self._labels("grade")
        for answer in self._answers:
            key = ItemId(answer.topic, answer.run)
            if key not in self._study.items(graded.rubric):
                continue
            row = self._question_columns(answer)
            row |= {"references": self._study.topics[key.topic].references, "answer": answer.text}
            if key in graded.values:
                stored = graded.labels[key]
                label, reason = stored.label, stored.label.reason or stored.label.evidence
                row |= {"grade": label.value, "meaning": graded.rubric.label_names[label.value]}
                yield row | {"reason": reason, "by": stored.by, "review": label.review}
            else:
                reason = graded.failures[key].message if key in graded.failures else "It is not graded yet."
                yield row | {"grade": None, "meaning": None, "reason": reason}

    def table(self) -> Rows:
        return (self._full_row(a) for a in self._study.stored_answers.values() if a.run in self._runs)

    def _question_columns(self, answer: Answer) -> dict[str, Any]:
        row = {"run_id": answer.run, "topic_id": answer.topic, "question": self._study.question(answer.topic)}
        history = self._study.history(answer.topic, answer.run)
        return row | ({"history": message_rows(history)} if history else {})

    def _full_row(self, answer: Answer) -> dict[str, Any]:
        """Return everything that the study holds about an answer."""
        topic, usage, request = self._study.published[answer.topic], answer.usage, answer.request
        passages = [self._study.passage(id) or Passage(id, "") for id in answer.references]
        contexts = {passage.id: _context(passage) for passage in passages}
        steps = [_step(step, contexts) for step in answer.steps or ()]
        columns = {
            "conversation_id": topic.conversation or None,
            **answer_columns(answer, passages),
            "contexts": [contexts[id] for id in answer.references] or None,
            "steps": None if answer.steps is None else steps,
            "ground_truths": topic.references or None,
            **topics_and_passages.expectation_columns(topic),
            "latency_s": usage.seconds,
            "cost": usage.cost,
            "tokens": usage.tokens,
            "error": answer.columns.get(CALL_ERROR),
        }
        if request:
            columns |= {"request_id": request.id, "timestamp": request.time, LOG_SHARE: request.share}
        row = self._question_columns(answer)
        row |= {name: value for name, value in columns.items() if value is not None}
        others = facet_columns(topic.facets) | answer.columns
        return row | {name: text for name, text in others.items() if name not in row and name != CALL_ERROR}

    def _labels(self, name: str) -> LabelSet:
        rubric = self._study.rubric(name)
        self._study.check_name(self._by, [rubric])
        label_set = self._study.label_set(rubric, self._by)
        if label_set.source is None:
            raise AssayError(f"The study has no {name} labels to export. Run {call('judge', name)}.")
        log.info(f"Labels by {label_set.source.name}.")
        return label_set


def _context(passage: Passage) -> dict[str, str]:
    optional = {"title": passage.title, "url": passage.url}
    return {"id": passage.id, "text": passage.text} | {name: text for name, text in optional.items() if text}


def _step(step: Step, contexts: dict[str, dict[str, str]]) -> dict[str, Any]:
    row: dict[str, Any] = {"kind": step.kind, "name": step.name, "input": step.input}
    if step.error:
        row["error"] = step.error
    if step.passages or step.found_nothing:
        row["result"] = [contexts[id] for id in step.passages]
    return row
