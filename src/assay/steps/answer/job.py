"""Run a system over a study's topics, and store each answer as it comes."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import astuple, replace

from assay.data.formats.column_names import CALL_ERROR
from assay.data.formats.topic_index import is_same_question
from assay.data.snapshot import Snapshot
from assay.data.store import calls
from assay.data.store.changes import Operation, recording
from assay.data.store.database import Database
from assay.data.store.labels import add_outcomes, find_source, use_source
from assay.data.store.tables import ANSWERING, ANSWERS, PASSAGES, RANKINGS, SYSTEMS, TOPICS, VERSIONS
from assay.errors import check_run_name
from assay.progress import log, progress
from assay.records import (
    Answer,
    Failure,
    ItemId,
    JudgeVersion,
    Ranking,
    RunOrigin,
    Usage,
    Version,
    repeat_name,
    with_repeats,
)
from assay.steps.answer.chat import ChatSystem
from assay.steps.answer.protocol import AnswerTask, System
from assay.steps.answer.provenance import run_origin, run_version
from assay.steps.answer.replies import SystemAnswer, answer_of
from assay.steps.answer.tasks import AnswerOptions, task_settings, tasks_for
from assay.wording import argument, counted, either, nonzero_counts

_Failures = list[tuple[str, Failure]]  # each with its topic


class Answered(NamedTuple):
    run: str
    answered: int
    kept: int  # answered by an earlier job
    failed: int

    def __str__(self) -> str:
        rest = {"already answered": self.kept, "failed": self.failed}
        return f"{self.run}: {self.answered:,} answered{nonzero_counts(rest)}"


def answer_study(snapshot: Snapshot, system: System, run: str, options: AnswerOptions) -> Answered:
    """Ask a system each topic that the run and its repeats lack, as one change that can be undone."""
    check_run_name(run)
    settings = task_settings(snapshot, options) | system.settings()
    version = run_version(snapshot, run, settings, options)
    names = [repeat_name(run, number) for number in range(1, options.repeats + 1)]
    origins = [run_origin(snapshot, name, settings, options) for name in names]
    to_replace = with_repeats(run, snapshot.runs) if options.again else []
    kept = {} if options.again else snapshot.answers
    asked, failures = 0, _Failures()
    with recording(snapshot.db, Operation("answer", f"{run} with {settings['system']}")) as operation:
        for origin in origins:
            topics = [t for t in snapshot.topics.values() if (origin.run, t.id) not in kept]
            tasks = tasks_for(snapshot, topics, settings)
            if not tasks:
                SYSTEMS.put(snapshot.db, [origin])
                continue
            if origin.run == run:
                system.check(tasks)
            failures += _answer_tasks(snapshot, system, origin, version, tasks, to_replace)
            asked += len(tasks)
        if stored := VERSIONS.get(snapshot.db, run):
            VERSIONS.put(snapshot.db, [replace(stored, is_interrupted=False)])
        total = len(names) * len(snapshot.topics)
        result = Answered(run, asked - len(failures), total - asked, len(failures))
        operation.outcome = str(result)
    if failures:
        _warn_of_failures(snapshot, failures, options)
    elif not (asked or options.version_of):
        log.info(f"Nothing was asked. If the system has changed since, give {argument('again', True)}.")
    return result


def _warn_of_failures(snapshot: Snapshot, failures: _Failures, options: AnswerOptions) -> None:
    retry = f"Running again, without {argument('again')}," if options.again else "Running again"
    if options.version_of:
        retry = either(shell="`assay eval --resume`", python="`project.evaluate(resume=True)`")
    # A failure's message could quote a held-out question.
    messages = (failure.message for topic, failure in failures if topic not in snapshot.held_out)
    cause = next(messages, f"They are held out, and the cause is: {failures[0][1].cause}.")
    log.warning(f"{counted(len(failures), 'topic')} failed. {retry} retries them. {cause}")


def _answer_tasks(
    snapshot: Snapshot,
    system: System,
    origin: RunOrigin,
    version: Version,
    tasks: Sequence[AnswerTask],
    to_replace: list[str],
) -> _Failures:
    """Store each attempt, and return the topics that failed.

    The runs in `to_replace` are cleared only at the first reply, and that list is then emptied.
    """
    db, run, ranking, failures = snapshot.db, origin.run, origin.settings.get("ranking"), []
    source = JudgeVersion(f"run {run}", ANSWERING, True, origin.settings)
    usages: dict[str, list[Usage]] = {}  # by topic, for all its attempts
    if isinstance(system, ChatSystem):
        system.client.do_without(calls.refusals(db, origin.settings))
        system.client.spending.expect_overrun(calls.largest_overrun(db, find_source(db, source)))
    with progress(f"Answering as {run}", len(tasks)) as advance:
        for task, output, usage, call in system.attempts(tasks):
            outcome = None if output is None else answer_of(db, origin, task, output)
            usages.setdefault(task.topic, []).append(usage)
            if call and call.refused:
                origin = RunOrigin(run, calls.as_sent(origin.settings, call))
            with db.transaction():
                while to_replace:
                    _clear_run(snapshot, to_replace.pop(), ranking)
                SYSTEMS.put(db, [origin])
                VERSIONS.put(db, [version])
                source_id = use_source(db, source)
                call_id = calls.add_call(db, source_id, call) if call else None
                if isinstance(outcome, Failure):
                    add_outcomes(db, source_id, [(ItemId(task.topic, run), "", outcome)], call=call_id)
                    columns = {CALL_ERROR: outcome.message or outcome.cause}
                    ANSWERS.put(db, [Answer(run, task.topic, (), columns=columns)])
                    failures.append((task.topic, outcome))
                elif outcome and not _was_reworded(db, task):
                    _store_answer(db, outcome, usages.pop(task.topic), ranking)
            advance(outcome is not None)
    return failures


def _was_reworded(db: Database, task: AnswerTask) -> bool:
    """Return whether a revision of the question was approved while the system was answering it."""
    topic = TOPICS.get(db, task.topic)
    return bool(topic and not is_same_question(topic.question, task.question))


def _clear_run(snapshot: Snapshot, run: str, given_ranking: str | None) -> None:
    ANSWERS.remove(snapshot.db, (ids for ids in snapshot.stored_answers if ids[0] == run))
    RANKINGS.remove(snapshot.db, (ids for ids in snapshot.context_rankings if ids[0] == run != given_ranking))
    SYSTEMS.remove(snapshot.db, [[run]])


def _store_answer(db: Database, outcome: SystemAnswer, usages: list[Usage], ranking: str | None) -> None:
    """Store an answer, with its contexts as its ranking. The system's own account of its usage overrides ours."""
    answer, passages = outcome
    columns = zip(*map(astuple, usages), strict=True)
    measured = Usage(*(None if set(column) == {None} else sum(filter(None, column)) for column in columns))
    ANSWERS.put(db, [replace(answer, usage=answer.usage.filled_from(measured))])
    by_id = {passage.id: passage for passage in passages}
    PASSAGES.put(db, [passage for id, passage in by_id.items() if not PASSAGES.get(db, id)])
    if passages and answer.run != ranking:
        RANKINGS.put(db, [Ranking(answer.run, answer.topic, tuple(by_id))])
