"""Draft a nugget list for each topic that needs one."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import NamedTuple, TypeVar

from assay.data.snapshot import PEOPLE, LabelSet, Snapshot
from assay.data.store.database import Database
from assay.data.store.labels import add_outcomes, use_source
from assay.data.store.nuggets import RUBRIC, add_version, newest_version, note_doubt, nugget_history
from assay.data.store.queues import queues, tasks_in
from assay.judges.cascade import chat_judge_of
from assay.judges.jobs.dry_run import Forecast
from assay.judges.local import LocalJudge
from assay.judges.protocol import Judge
from assay.progress import log, progress
from assay.records import NO_ANSWER, Failure, ItemId, JudgeVersion, Nugget, digest_of
from assay.steps.nuggets.chat import DEFAULT_NUGGETS, ChatDrafter
from assay.steps.nuggets.inputs import DraftInput, InputSelector, placeholder_nuggets
from assay.steps.nuggets.references import has_several_claims, is_from_old_reference, reference_nuggets
from assay.wording import argument, call, counted, nonzero_counts, some

FROM_REFERENCES = JudgeVersion("assay", RUBRIC, True, {"method": "key", "version": 1})
"""Lists that are taken from reference answers are stored under this source."""

T = TypeVar("T")
R = TypeVar("R")


class Drafted(NamedTuple):
    """The result of drafting nuggets lists the ids of the topics by their outcome."""

    drafted: list[str]
    kept: list[str]
    no_relevant_passage: list[str]
    failed: list[str]

    def __str__(self) -> str:
        kept = nonzero_counts({"kept": len(self.kept)})
        counts = f"nuggets: {counted(len(self.drafted), 'list')} drafted{kept}"
        problems = {"no relevant passage": self.no_relevant_passage, "failed": self.failed}
        return counts + "".join(f", {problem} for {some(ids)}" for problem, ids in problems.items() if ids)


class LocalDrafter:
    def __init__(self, db: Database, judge: LocalJudge) -> None:
        from assay.steps.nuggets import extractive

        self._db, self.judge = db, judge
        self.source = JudgeVersion("local", RUBRIC, True, extractive.settings(judge.profile))

    def draft_all(self, inputs: Sequence[DraftInput]) -> Iterator[tuple[str, list[Nugget] | Failure]]:
        for given, (nuggets, is_unsure) in zip(inputs, _in_parallel(self._draft, inputs), strict=True):
            if is_unsure:
                note_doubt(self._db, given.topic, _basis(given, self.source))
            yield given.topic, nuggets

    def _draft(self, given: DraftInput) -> tuple[list[Nugget] | Failure, bool]:
        from assay.models.local.language import ENGLISH, language_name, language_of_item
        from assay.steps.nuggets.extractive import draft

        asked_in = language_of_item({"question": given.question})
        languages = {passage: language_of_item({"passage": passage.text}) for passage, _ in given.passages}
        readable = [passage for passage, language in languages.items() if language == asked_in == ENGLISH]
        _, question, _, start, has_answer, history, answers = given
        found = draft(self.judge.profile, question, readable, start, answers, has_answer, history)
        unread = [language for language in (asked_in, *languages.values()) if language != ENGLISH]
        if unread and not found.finds_answer:  # the text that it could not read may hold the answer
            cause = f"The local drafter reads only English, and this is in {language_name(unread[0])}."
            remedy = "Add a reference answer or nuggets, or use a chat judge."
            return Failure("language", f"{cause} {remedy}"), False
        return found.nuggets, found.is_unsure


Drafter = ChatDrafter | LocalDrafter


class _Job(NamedTuple):
    given: DraftInput
    source: JudgeVersion
    basis: str  # a digest of everything that the list is made from
    previous_version: int


def draft_nuggets(
    snapshot: Snapshot, relevance: LabelSet, judge: Judge, *, extend: bool = False, is_requested: bool = False
) -> Drafted:
    """Draft for each topic that has no list, or whose draft was made from other inputs or by another method.

    A user's own list is kept, and a list from an old reference answer is always replaced. With `extend`, each list
    is the start of its next version. Only if drafting `is_requested` does it replace a draft that people have worked
    on, or does the local drafter replace a chat model's.
    """
    db, drafter, topics = snapshot.db, _drafter_for(snapshot, judge), snapshot.as_given
    jobs, result = _due_jobs(snapshot, relevance, drafter, extend=extend, is_requested=is_requested)
    local = drafter.judge if isinstance(drafter, LocalDrafter) else None

    def without_passages(topic: str) -> tuple[str, list[Nugget] | Failure]:
        is_from_reference = jobs[topic].source is FROM_REFERENCES
        return topic, reference_nuggets(topics[topic], local) if is_from_reference else [
            Nugget(NO_ANSWER, True)
        ]

    taken = _in_parallel(without_passages, [topic for topic, job in jobs.items() if not job.given.passages])
    drafted = drafter.draft_all([job.given for job in jobs.values() if job.given.passages])
    with progress("Drafting nuggets", len(jobs)) as advance:
        for topic, nuggets in chain(taken, drafted):
            if isinstance(nuggets, Failure):
                log.warning(f"No nuggets were drafted for topic {topic}. {nuggets.message}")
                failure = ItemId(topic), jobs[topic].basis, nuggets
                add_outcomes(db, use_source(db, drafter.source), [failure])
                result.failed.append(topic)
            else:
                (result.drafted if _save(db, jobs[topic], nuggets) else result.kept).append(topic)
            advance(1)
    if any(result) and (snapshot.pool or result.drafted):
        log.info(result)
    return result


def forecast_drafting(snapshot: Snapshot, relevance: LabelSet, judge: Judge) -> tuple[Forecast, set[str]]:
    """Forecast drafting, and return the topics whose lists are guesses. It stores them, so use a copy of the study."""
    drafter, chat = _drafter_for(snapshot, judge), chat_judge_of(judge)
    jobs, _ = _due_jobs(snapshot, relevance, drafter, extend=False, is_requested=False)
    requests, reply_tokens = [], 0
    for topic, job in jobs.items():
        if job.source is FROM_REFERENCES:
            nuggets = reference_nuggets(snapshot.as_given[topic], None)
        elif not job.given.passages:
            nuggets = [Nugget(NO_ANSWER, True)]
        elif isinstance(drafter, LocalDrafter):
            nuggets = placeholder_nuggets(job.given.passages)[:DEFAULT_NUGGETS]
        else:
            its_requests, tokens, nuggets = drafter.dry_run(job.given)
            requests += its_requests
            reply_tokens += tokens
        _save(snapshot.db, job, nuggets)
    forecast = Forecast(RUBRIC, len(jobs), is_estimate=bool(requests))
    if not chat:  # the local drafter has a model read reference answers too, so all of its lists are guesses
        return forecast, set(jobs)
    guessed = {topic for topic, job in jobs.items() if job.given.passages}
    return forecast.with_requests(requests, reply_tokens, chat.client.settings), guessed


def _drafter_for(snapshot: Snapshot, judge: Judge) -> Drafter:
    if chat := chat_judge_of(judge):
        return ChatDrafter(chat.client, snapshot.db, snapshot.most_nuggets)
    return LocalDrafter(snapshot.db, judge if type(judge) is LocalJudge else LocalJudge())


def _due_jobs(
    snapshot: Snapshot, relevance: LabelSet, drafter: Drafter, *, extend: bool, is_requested: bool
) -> tuple[dict[str, _Job], Drafted]:
    """Return a job for each topic that needs a list, and the outcomes for the other topics."""
    is_local, topics = isinstance(drafter, LocalDrafter), snapshot.as_given.values()
    result, history, jobs, protected = Drafted([], [], [], []), nugget_history(snapshot.db), {}, []
    selector = InputSelector(snapshot, relevance, is_local=is_local)
    in_use = _topics_with_human_work(snapshot)
    needs_nuggets = is_requested or snapshot.pool or not snapshot.has_references
    uses_references = needs_nuggets or any(map(has_several_claims, topics))
    with_failures = {key.topic for key in relevance.failures}
    for topic in topics:
        versions, job = history.get(topic.id, []), None
        if topic.id in snapshot.criteria and not (is_requested or versions):
            continue  # the user has given a weighted rubric to score it by
        newest = versions[-1] if versions else None
        start = newest.nuggets if newest and extend and not newest.finds_no_answer else ()
        if start or not (topic.answerable is False or topic.references):
            given = selector.select(topic, start)
            job = given and _Job(given, drafter.source, _basis(given, drafter.source), len(versions))
        elif uses_references or newest:
            inputs = topic.question, topic.references, topic.answerable
            basis = digest_of([FROM_REFERENCES.fingerprint, *inputs])
            job = _Job(DraftInput(topic.id, topic.question), FROM_REFERENCES, basis, len(versions))
        is_due = not newest or bool(job and job.basis != newest.basis and (start or newest.is_replaceable))
        if is_due and newest and not is_requested and not is_from_old_reference(newest, topic):
            is_due = topic.id not in in_use and not (is_local and newest.by.startswith("openai:"))
            protected += [topic.id] if topic.id in in_use else []
        if not is_due:
            result.kept.append(topic.id)
        elif job:
            jobs[topic.id] = job
        else:  # a passage that could not be judged may still be relevant
            (result.failed if topic.id in with_failures else result.no_relevant_passage).append(topic.id)
    if protected:
        log.warning(
            f"The nuggets of {some(protected, 3)} may be out of date. They were kept because they have human labels or "
            f"are queued for labelling. {call('nuggetize')} replaces them, and {argument('extend', True)} adds to them."
        )
    return jobs, result


def _basis(given: DraftInput, source: JudgeVersion) -> str:
    passages = [(passage.id, passage.text, label) for passage, label in given.passages]
    inputs = [given.question, passages, given.has_answer, *given.history, *given.answers]
    return digest_of([source.fingerprint, *inputs])


def _save(db: Database, job: _Job, nuggets: Sequence[Nugget]) -> bool:
    """Store a list, unless someone has saved their own since the job was made. Return whether it was stored."""
    origin = "key" if job.source is FROM_REFERENCES else "extended" if job.given.start else "draft"
    with db.transaction():
        if newest_version(db, job.given.topic) != job.previous_version:
            return False
        source = use_source(db, job.source)
        add_version(db, job.given.topic, nuggets, source=source, origin=origin, basis=job.basis)
    return True


def _topics_with_human_work(snapshot: Snapshot) -> set[str]:
    """Return the topics with a nugget that a person has labelled, or that waits in a queue."""
    by_people = [snapshot.label_set(rubric, PEOPLE) for rubric in snapshot.rubrics]
    labelled = (key for s in by_people for key in s.given if key not in snapshot.items(s.rubric).empty)
    queued = (task.key for queue in queues(snapshot.db) for task in tasks_in(snapshot.db, queue))
    return {key.topic for key in chain(labelled, queued) if key.part in snapshot.nugget_texts}


def _in_parallel(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Map over threads, because one topic has too few model calls to keep every core busy."""
    from assay.models.local.runtime import thread_count

    with ThreadPoolExecutor(thread_count()) as pool:
        yield from pool.map(function, items)  # closing this iterator cancels the rest
