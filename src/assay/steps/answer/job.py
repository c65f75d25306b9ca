"""Run a system over a study's topics, and store each answer as it comes."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from string import Template
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from assay.data.formats.column_names import CALL_ERROR
from assay.data.formats.topic_index import is_same_question
from assay.data.releases import past_runs
from assay.data.snapshot import Snapshot
from assay.data.store.calls import add_call, as_sent, largest_overrun, refusals
from assay.data.store.changes import Operation, recording
from assay.data.store.database import Database
from assay.data.store.labels import add_outcomes, find_source, use_source
from assay.data.store.tables import ANSWERING, ANSWERS, PASSAGES, RANKINGS, SYSTEMS, TOPICS, VERSIONS
from assay.errors import AssayError, check_run_name
from assay.judges.fingerprint import own_changes_ignored
from assay.models.chat.prompts import prompt_text
from assay.models.workers import mapped, on_device
from assay.progress import log, progress
from assay.records import (
    Answer,
    Call,
    Failure,
    ItemId,
    JudgeVersion,
    Ranking,
    RunOrigin,
    Topic,
    Usage,
    Version,
    as_asked,
    repeat_name,
    with_repeats,
)
from assay.steps.answer import AnySystem
from assay.steps.answer.chat import ChatSystem
from assay.steps.answer.function import Function
from assay.steps.answer.protocol import AnswerTask, Given, System
from assay.steps.answer.replies import MOST_REFERENCES, Reply, answer_of
from assay.steps.answer.version import version_now
from assay.steps.search.corpus import pull
from assay.text.redaction import redacted, without_seen_keys
from assay.wording import counted, nonzero_counts, some

# The settings that are hashes: of a user's code, of a model, and of the query in an address.
_VERSION = ("code", "uses", "revision", "query")


class Answered(NamedTuple):
    run: str
    answered: int
    kept: int  # answered before
    failed: int

    def __str__(self) -> str:
        rest = {"already answered": self.kept, "failed": self.failed}
        return f"{self.run}: {self.answered:,} answered{nonzero_counts(rest)}"


class AnswerOptions(NamedTuple):
    """What every question is asked with. Limits that are None get their defaults."""

    prompts: str | None
    tokens: int | None
    open_tokens: int | None
    ranking: str | None  # the run whose passages the system is given
    top: int
    attribute: bool
    repeats: int = 1
    again: bool = False  # in place of the run's stored answers
    keep: bool = False  # or after them, although the system's source has changed
    details: Mapping[str, object] = {}  # what the user says of this version
    system: str = ""  # the project's name for the system


def answer_study(snapshot: Snapshot, system: AnySystem, run: str, asking: AnswerOptions) -> Answered:
    check_run_name(run)
    settings = _settings(snapshot, asking) | system.settings()
    runs = [repeat_name(run, number) for number in range(1, asking.repeats + 1)]
    version = _version(snapshot, run, settings, asking)
    try:
        records = [
            RunOrigin(name, settings) if asking.again else _origin(snapshot, name, settings, asking.keep)
            for name in runs
        ]
    except AssayError as error:
        if not asking.system:
            raise
        raise AssayError(
            f"{asking.system} has changed since {run} began, so {run} cannot be carried on. Make a new version."
        ) from error
    if isinstance(system, ChatSystem):
        system.client.do_without(refusals(snapshot.db, settings))
    outdated = with_repeats(run, snapshot.runs) if asking.again else []
    with (
        recording(snapshot.db, Operation("answer", f"{run} with {settings['system']}")) as operation,
        own_changes_ignored(system.function) if isinstance(system, Function) else nullcontext(),
    ):
        answered = kept = 0
        failures: list[tuple[str, Failure]] = []
        for record in records:
            topics = [
                t
                for t in snapshot.topics.values()
                if asking.again or (record.run, t.id) not in snapshot.answers
            ]
            tasks = _tasks(snapshot, topics, settings)
            if tasks and record is records[0] and not isinstance(system, ChatSystem):
                system.check(tasks)
            failed = _answer_all(snapshot, system, record, version, tasks, outdated)
            answered += len(tasks) - len(failed)
            kept += len(snapshot.topics) - len(tasks)
            failures += failed
        if stored := VERSIONS.get(snapshot.db, run):
            VERSIONS.put(snapshot.db, [replace(stored, is_interrupted=False)])
        operation.outcome = str(result := Answered(run, answered, kept, len(failures)))
    if failures:
        retry = "The same command, without --again," if asking.again else "The same command"
        retry = "`assay eval --resume`" if asking.system else retry
        log.warning(
            f"{counted(len(failures), 'topic')} failed. {retry} tries those again. {_cause(snapshot, failures)}"
        )
    elif not (answered or asking.system):
        log.info("Nothing was asked. If the system has changed since, give --again.")
    return result


def _version(snapshot: Snapshot, run: str, settings: dict[str, Any], asking: AnswerOptions) -> Version:
    """Return what is recorded of the run. The release and a system's older versions are not today's system."""
    version = version_now(run, asking.system, settings, asking.details, snapshot.db.path)
    if asking.again and run == snapshot.release:
        raise AssayError(f"{run} is pinned as the release, so its answers stay. Name a new run with --run.")
    if not asking.again and any(name == run for name, _ in snapshot.answers):
        lacks_some = any((run, topic) not in snapshot.answers for topic in snapshot.topics)
        if lacks_some and run in past_runs(snapshot) and not asking.keep:
            raise AssayError(
                f"{run} is the release or an older version, and the system may have changed since. Make a new "
                "version; or, if the system is still the same, run `assay answer` with --keep."
            )
        begun = VERSIONS.get(snapshot.db, run) or Version(run)
        version = replace(begun, details=begun.details | version.details)
    return replace(version, is_interrupted=True)


def _cause(snapshot: Snapshot, failures: Sequence[tuple[str, Failure]]) -> str:
    """Return the first failure's message, unless that might quote a held-out question."""
    held_out = snapshot.held_out
    messages = (failure.message for topic, failure in failures if topic not in held_out)
    return next(messages, f"They are held out, and the cause is: {failures[0][1].cause}.")


def _answer_all(
    snapshot: Snapshot,
    system: AnySystem,
    record: RunOrigin,
    version: Version,
    tasks: Sequence[AnswerTask],
    outdated: list[str],
) -> list[tuple[str, Failure]]:
    """Return the topics that failed. The `outdated` runs go at the first reply, and that list is then emptied."""
    db, run, failures = snapshot.db, record.run, []
    source = JudgeVersion(f"run {run}", ANSWERING, True, record.settings)
    spent: dict[str, Usage] = {}  # by topic, over all its attempts
    if not tasks:
        SYSTEMS.put(db, [record])
    elif isinstance(system, ChatSystem):
        system.client.spending.expect_overrun(largest_overrun(db, find_source(db, source)))
    with progress(f"Answering as {run}", len(tasks)) as advance:
        for task, given, call, usage in _outcomes(system, tasks):
            outcome = (
                answer_of(run, task, given, partial(PASSAGES.get, db), attribute=record.settings["attribute"])
                if isinstance(given, str | dict)
                else given
            )
            spent[task.topic] = _added(spent.get(task.topic, Usage()), usage)
            if call and call.refused:
                record = RunOrigin(run, as_sent(record.settings, call))
            with db.transaction():
                while outdated:
                    _clear(snapshot, outdated.pop(), record.settings.get("ranking"))
                SYSTEMS.put(db, [record])
                VERSIONS.put(db, [version])
                source_id = use_source(db, source)
                call_id = add_call(db, source_id, call) if call else None
                if isinstance(outcome, Failure):
                    add_outcomes(db, source_id, [(ItemId(task.topic, run), "", outcome)], call=call_id)
                    ANSWERS.put(
                        db,
                        [Answer(run, task.topic, (), columns={CALL_ERROR: outcome.message or outcome.cause})],
                    )
                    failures.append((task.topic, outcome))
                elif outcome is not None and not _was_reworded(db, task):
                    _store(db, outcome, spent[task.topic], is_ranking=run != record.settings.get("ranking"))
            advance(outcome is not None)
    return failures


def _was_reworded(db: Database, task: AnswerTask) -> bool:
    """Whether a revision was approved while the system was answering."""
    topic = TOPICS.get(db, task.topic)
    return bool(topic and not is_same_question(topic.question, task.question))


def _added(one: Usage, other: Usage) -> Usage:
    both = zip(asdict(one).values(), asdict(other).values(), strict=True)
    return Usage(*(None if amounts == (None, None) else sum(filter(None, amounts)) for amounts in both))


def _clear(snapshot: Snapshot, run: str, ranking: str | None) -> None:
    ANSWERS.remove(snapshot.db, (ids for ids in snapshot.stored_answers if ids[0] == run))
    RANKINGS.remove(snapshot.db, (ids for ids in snapshot.brought_rankings if ids[0] == run != ranking))
    SYSTEMS.remove(snapshot.db, [[run]])


def _store(db: Database, reply: Reply, measured: Usage, *, is_ranking: bool) -> None:
    """What the system says that it spent outranks what was measured. Its contexts are its ranking, as in a table."""
    answer = reply.answer
    ANSWERS.put(db, [replace(answer, usage=answer.usage.filled_from(measured))])
    PASSAGES.put(db, {p.id: p for p in reply.passages if not PASSAGES.get(db, p.id)}.values())
    if reply.passages and is_ranking:
        RANKINGS.put(
            db, [Ranking(answer.run, answer.topic, tuple(dict.fromkeys(p.id for p in reply.passages)))]
        )


def _settings(snapshot: Snapshot, asking: AnswerOptions) -> dict[str, Any]:
    if not snapshot.topics:
        raise AssayError("The study has no questions to answer. Add them with --topics.")
    # Only a question with a key is known to want a short answer.
    is_quiz = any(topic.references for topic in snapshot.topics.values())
    tokens = (64 if is_quiz else 512) if asking.tokens is None else asking.tokens
    open_tokens = max(tokens, 256) if asking.open_tokens is None else asking.open_tokens
    if min(tokens, open_tokens) < 1 or not 1 <= asking.top <= MOST_REFERENCES:
        raise AssayError(f"Give limits of at least 1 token, and from 1 to {MOST_REFERENCES} passages.")
    if asking.repeats < 1 or (asking.again and asking.keep):
        raise AssayError("Give --repeats 1 or more, and only one of --again and --keep.")
    if asking.ranking not in (None, *snapshot.ranking_runs):
        raise AssayError(f"No run named {asking.ranking!r} has rankings. Make one with `assay search`.")
    # Asked for markers, a small model may write nothing else.
    with_passages = "passage-answer" if asking.attribute else "cited-answer"
    prompt = prompt_text(asking.prompts, with_passages if asking.ranking else "answer")
    needed = {"question", "passages"} if asking.ranking else {"question"}
    if lacking := needed - set(Template(prompt).get_identifiers()):
        raise AssayError(f"The prompt for answering lacks ${min(lacking)}. Put it where that belongs.")
    given = {"ranking": asking.ranking, "top": asking.top} if asking.ranking else {}
    return {
        "prompt": prompt,
        "tokens": tokens,
        "open_tokens": open_tokens,
        "attribute": asking.attribute,
    } | given


def _tasks(snapshot: Snapshot, topics: Sequence[Topic], settings: dict[str, Any]) -> list[AnswerTask]:
    rankings = (snapshot.rankings.get((settings.get("ranking", ""), topic.id)) for topic in topics)
    names = [ranking.passages[: settings["top"]] if ranking else () for ranking in rankings]
    pull(snapshot, [name for ranked in names for name in ranked])
    if lacking := [name for ranked in names for name in ranked if not snapshot.passage(name)]:
        log.warning(
            f"Left out, for lack of text: {counted(len(lacking), 'ranked passage')}, such as {lacking[0]}."
        )
    tasks = []
    for topic, ranked in zip(topics, names, strict=True):
        passages = tuple(filter(None, map(snapshot.passage, ranked)))
        texts = [" ".join(passage.text.split()) for passage in passages]
        lines = texts if settings["attribute"] else [f"[{n}] {text}" for n, text in enumerate(texts, 1)]
        prompt = Template(settings["prompt"]).safe_substitute(
            question=topic.question, passages="\n".join(lines)
        )
        limit = settings["open_tokens" if topic.is_open else "tokens"]
        tasks.append(
            AnswerTask(
                topic.id,
                topic.question,
                prompt,
                limit,
                passages if "ranking" in settings else None,
                topic.history,
            )
        )
    return tasks


def _origin(snapshot: Snapshot, run: str, settings: dict[str, Any], keep: bool) -> RunOrigin:
    """What a run carries on under. One run never mixes two systems' answers."""
    if not any(name == run for name, _ in snapshot.answers):
        return RunOrigin(run, settings)
    stored = snapshot.systems[run].settings if run in snapshot.systems else {}
    held = as_asked(stored)
    changed = [
        name for name in {**settings, **held} if name not in _VERSION and held.get(name) != settings.get(name)
    ]
    if changed:
        how = f"with another {', '.join(changed)}" if held else "from a file"
        raise AssayError(
            f"The run {run!r} was made {how}. Name this one with --run, or replace that with --again."
        )
    if held.get("revision") != settings.get("revision") and not keep:
        raise AssayError(
            f"{settings['system']} is at revision {settings['revision']}, and {run}'s answers are from "
            f"{held.get('revision') or 'an unknown one'}. Give --again to answer anew, or --run to name a new run; "
            "or --keep, if the model is the same."
        )
    if held.get("query") != settings.get("query") and not keep:
        raise AssayError(
            f"{run}'s answers may be from another query of {settings['system']}. Give --again to answer anew, or "
            "--run to name a new run; or --keep, if the system is the same."
        )
    if "code" in settings and "code" not in held:
        log.warning(
            f"Whether the source has changed since {run}'s answers were stored is not known. If so, give --again."
        )
        return RunOrigin(run, stored)
    if held.get("code") != settings.get("code") and not keep:
        names = some(name for name, value in settings["uses"].items() if held["uses"].get(name) != value)
        where = f" (in {names})" if names else ""
        raise AssayError(
            f"The source of {settings['system']} has changed{where} since {run}'s answers were stored, so they may "
            "be the old code's. Give --again to answer anew, or --run to name a new run; or --keep, if the change "
            "makes no difference to them."
        )
    return RunOrigin(
        run, stored | {name: settings[name] for name in _VERSION if name in settings}
    )  # it knows what was refused


def _outcomes(
    system: AnySystem, tasks: Sequence[AnswerTask]
) -> Iterator[tuple[AnswerTask, Given | None, Call | None, Usage]]:
    if isinstance(system, ChatSystem):
        for task, text, call in system.answer_all(tasks):
            yield (
                task,
                text,
                call,
                Usage(call.seconds, call.cost, call.prompt_tokens + call.reply_tokens) if call else Usage(),
            )
    else:
        with on_device(system.device):
            timed = mapped(partial(_timed, system), tasks)
        for task, (given, seconds) in timed:
            yield task, _without_keys(given), None, Usage(seconds)


def _timed(system: System, task: AnswerTask) -> tuple[Given, float]:
    system.prepare()
    start = time.perf_counter()
    return system.answer(task), time.perf_counter() - start


def _without_keys(given: Given) -> Given:
    """A system may echo its key in an answer, and any key in an error."""
    if isinstance(given, Failure):
        return Failure(given.cause, redacted(given.message))
    if isinstance(given, dict) and given.get("error"):
        given = given | {"error": redacted(given["error"])}
    return without_seen_keys(given)
