"""Draft a nugget list for each topic that needs one."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from assay.data.snapshot import PEOPLE, LabelSet, Snapshot
from assay.data.store.database import Database
from assay.data.store.labels import add_outcomes, use_source
from assay.data.store.nuggets import RUBRIC, add_version, newest_version, note_doubt, nugget_history
from assay.data.store.queues import queues, tasks_in
from assay.judges.cascade import chat_judge_of
from assay.judges.jobs.dry_run import Forecast
from assay.judges.local import LocalJudge
from assay.judges.protocol import Judge
from assay.models.chat.messages import ChatRequest
from assay.progress import log, progress
from assay.records import NO_ANSWER, Failure, ItemId, JudgeVersion, Nugget, Topic, digest_of
from assay.steps.nuggets.brief import Brief, Material, stand_in_nuggets
from assay.steps.nuggets.chat import MOST_KEPT, ChatDrafter
from assay.steps.nuggets.references import has_several_claims, is_of_another_key, nuggets_of_key
from assay.wording import counted, some

if TYPE_CHECKING:
    from assay.steps.nuggets.extractive import Draft

FROM_KEYS = JudgeVersion("assay", RUBRIC, True, {"method": "key", "version": 1})  # who takes lists from keys

T = TypeVar("T")
R = TypeVar("R")


class Drafted(NamedTuple):
    """The ids of the topics, by what became of them."""

    drafted: list[str]
    kept: list[str]
    no_relevant_passage: list[str]
    failed: list[str]

    def __str__(self) -> str:
        parts = [f"nuggets: {counted(len(self.drafted), 'list')} drafted"]
        parts += [f"{len(self.kept):,} kept"] if self.kept else []
        parts += (
            [f"no relevant passage for {some(self.no_relevant_passage)}"] if self.no_relevant_passage else []
        )
        return ", ".join(parts + ([f"failed for {some(self.failed)}"] if self.failed else []))


class LocalDrafter:
    def __init__(self, db: Database, judge: LocalJudge) -> None:
        from assay.steps.nuggets import extractive

        self._db, self.judge, self.profile = db, judge, judge.profile
        self.source = JudgeVersion("local", RUBRIC, True, extractive.settings(self.profile))

    def draft_all(self, briefs: Sequence[Brief]) -> Iterator[tuple[Brief, list[Nugget] | Failure]]:
        for brief, draft in zip(briefs, _in_parallel(self._draft, briefs), strict=True):
            if not isinstance(draft, Failure) and draft.is_unsure:
                note_doubt(self._db, brief.topic, _from_passages(brief, self.source).basis)
            yield brief, draft if isinstance(draft, Failure) else draft.nuggets

    def dry_run(self, brief: Brief) -> tuple[list[ChatRequest], int, list[Nugget]]:
        """Return what the chat drafter's `dry_run` does. This one makes no request."""
        return [], 0, stand_in_nuggets(brief.passages)[:MOST_KEPT]

    def _draft(self, brief: Brief) -> "Draft | Failure":
        from assay.models.local.language import ENGLISH, language_name, language_of_item
        from assay.steps.nuggets import extractive

        asked = language_of_item({"question": brief.question})
        languages = {passage: language_of_item({"passage": passage.text}) for passage, _ in brief.passages}
        draft = extractive.draft(
            self.profile,
            brief.question,
            [passage for passage, language in languages.items() if language == asked == ENGLISH],
            brief.start,
            answers=brief.answers,
            has_answer=brief.has_answer,
            history=brief.history,
        )
        unread = [language for language in (asked, *languages.values()) if language != ENGLISH]
        if unread and not draft.finds_answer:  # what it could not read may hold the answer
            cause = f"The local drafter reads only English, and this is in {language_name(unread[0])}."
            return Failure("language", f"{cause} Give a key or nuggets, or use --judge openai:MODEL.")
        return draft


class _Job(NamedTuple):
    brief: Brief
    by: JudgeVersion
    basis: str  # a digest of all that the list is made from
    after: int = 0  # the version of the topic's list that it follows

    @property
    def origin(self) -> str:
        return "key" if self.by is FROM_KEYS else "extended" if self.brief.start else "draft"


def draft_nuggets(
    snapshot: Snapshot, relevance: LabelSet, judge: Judge, *, extend: bool, is_asked_for: bool
) -> Drafted:
    """Draft where a topic has no list, or only a draft that was made from other passages or in another way.

    A user's own list stays. With `extend`, each list is the start of its next version. Unless drafting
    `is_asked_for`, no draft that people have worked on is replaced, and no chat model's by the local drafter.
    A list that was taken from an earlier key is always replaced.
    """
    drafter = _drafter_of(snapshot, judge)
    local = drafter.judge if isinstance(drafter, LocalDrafter) else None
    jobs, result = _jobs_due(snapshot, relevance, drafter, extend=extend, is_asked_for=is_asked_for)
    topics = snapshot.as_given
    to_draft = [job.brief for job in jobs.values() if job.brief.passages]
    at_hand = [job for job in jobs.values() if not job.brief.passages]
    from_keys = _in_parallel(
        lambda job: (job.brief, _without_drafter(job, topics[job.brief.topic], local)),
        at_hand,
    )
    with progress("Drafting nuggets", len(jobs)) as advance:
        for brief, nuggets in chain(from_keys, drafter.draft_all(to_draft)):
            if isinstance(nuggets, Failure):
                log.warning(f"No nuggets for topic {brief.topic}. {nuggets.message}")
                failure = ItemId(brief.topic), jobs[brief.topic].basis, nuggets
                add_outcomes(snapshot.db, use_source(snapshot.db, drafter.source), [failure])
                result.failed.append(brief.topic)
            else:
                is_saved = _save(snapshot.db, jobs[brief.topic], nuggets)
                (result.drafted if is_saved else result.kept).append(brief.topic)
            advance(1)
    return result


def dry_run_drafting(snapshot: Snapshot, relevance: LabelSet, judge: Judge) -> tuple[Forecast, set[str]]:
    """Forecast an evaluation's drafting, and store its lists, so the study must be a copy.

    Also return the topics whose lists are stand-ins for what a model would draft.
    """
    drafter = _drafter_of(snapshot, judge)
    jobs, _ = _jobs_due(snapshot, relevance, drafter, extend=False, is_asked_for=False)
    asked, reply_tokens = list[ChatRequest](), 0
    for topic, job in jobs.items():
        if job.brief.passages:
            requests, tokens, nuggets = drafter.dry_run(job.brief)
            asked += requests
            reply_tokens += tokens
        else:
            nuggets = _without_drafter(job, snapshot.as_given[topic], None)
        _save(snapshot.db, job, nuggets)
    # The local drafter has a model read keys too.
    guessed = {topic for topic, job in jobs.items() if job.brief.passages or not chat_judge_of(judge)}
    found = Forecast(RUBRIC, len(jobs), is_estimate=bool(asked))
    if chat := chat_judge_of(judge):
        found = found.with_requests(asked, reply_tokens, chat.client.settings)
    return found, guessed


def _drafter_of(snapshot: Snapshot, judge: Judge) -> ChatDrafter | LocalDrafter:
    if chat := chat_judge_of(judge):
        return ChatDrafter(chat.client, snapshot.db, snapshot.most_nuggets)
    return LocalDrafter(snapshot.db, judge if type(judge) is LocalJudge else LocalJudge())


def _jobs_due(
    snapshot: Snapshot,
    relevance: LabelSet,
    drafter: ChatDrafter | LocalDrafter,
    *,
    extend: bool,
    is_asked_for: bool,
) -> tuple[dict[str, _Job], Drafted]:
    """Return the job of each topic that needs a list, and what becomes of the other topics."""
    is_local = isinstance(drafter, LocalDrafter)
    result, history = Drafted([], [], [], []), nugget_history(snapshot.db)
    material = Material(snapshot, relevance, is_local=is_local)
    uses_keys = (
        is_asked_for or bool(snapshot.pool) or any(map(has_several_claims, snapshot.as_given.values()))
    )
    in_use, spared, jobs = _topics_in_peoples_hands(snapshot), [], {}
    for topic in snapshot.as_given.values():
        if topic.id in snapshot.criteria and not (is_asked_for or topic.id in history):
            continue  # the user has said what to score it by
        newest = history[topic.id][-1] if topic.id in history else None
        start = newest.nuggets if newest and extend and not newest.finds_no_answer else ()
        if not start and (topic.answerable is False or topic.references):
            job = _from_key(topic) if uses_keys or newest or not snapshot.has_references else None
        else:
            brief = material.brief(topic, start)
            job = brief and _from_passages(brief, drafter.source)
        is_due = not newest or bool(job and job.basis != newest.basis and (start or newest.is_replaceable))
        if is_due and newest and not is_asked_for and not is_of_another_key(newest, topic):
            is_due = topic.id not in in_use and not (is_local and newest.by.startswith("openai:"))
            spared += [topic.id] if topic.id in in_use else []
        if not is_due:
            result.kept.append(topic.id)
        elif job:
            jobs[topic.id] = job._replace(after=len(history.get(topic.id, ())))
        else:  # a failure to judge a passage is no finding that it is irrelevant
            (result.failed if topic.id in material.with_failures else result.no_relevant_passage).append(
                topic.id
            )
    if spared:
        log.warning(
            f"The nuggets of {some(spared, 3)} may be out of date, and stay, as people have labelled "
            "them or are to. `assay nuggetize --extend` adds what they lack; without --extend it drafts anew."
        )
    return jobs, result


def _in_parallel(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """One topic has too few passes of the verifier to keep every core busy."""
    from assay.models.local.runtime import thread_count

    with ThreadPoolExecutor(thread_count()) as pool:
        yield from pool.map(function, items)  # which cancels the rest when it is closed


def _from_key(topic: Topic) -> _Job:
    basis = digest_of([FROM_KEYS.fingerprint, topic.question, topic.references, topic.answerable])
    return _Job(Brief(topic.id, topic.question, (), ()), FROM_KEYS, basis)


def _from_passages(brief: Brief, by: JudgeVersion) -> _Job:
    passages = [(passage.id, passage.text, grade) for passage, grade in brief.passages]
    basis = [by.fingerprint, brief.question, passages, brief.has_answer, *brief.history, *brief.answers]
    return _Job(brief, by, digest_of(basis))


def _without_drafter(job: _Job, topic: Topic, judge: LocalJudge | None) -> list[Nugget]:
    """From the key; or else no passage bears on the question."""
    return nuggets_of_key(topic, judge) if job.origin == "key" else [Nugget(NO_ANSWER, True)]


def _save(db: Database, job: _Job, nuggets: Sequence[Nugget]) -> bool:
    """Unless someone has saved a list of their own since the job was made."""
    with db.transaction():
        if is_free := newest_version(db, job.brief.topic) == job.after:
            by = use_source(db, job.by)
            add_version(db, job.brief.topic, nuggets, source=by, origin=job.origin, basis=job.basis)
    return is_free


def _topics_in_peoples_hands(snapshot: Snapshot) -> set[str]:
    """Those with a nugget that a person has labelled, or that waits in a queue."""
    by_people = [snapshot.label_set(rubric, PEOPLE) for rubric in snapshot.rubrics]
    labelled = (key for s in by_people for key in s.given if key not in snapshot.items(s.rubric).empty)
    queued = (task.key for queue in queues(snapshot.db) for task in tasks_in(snapshot.db, queue))
    return {key.topic for key in chain(labelled, queued) if key.part in snapshot.nugget_texts}
