"""Draft a nugget list for each topic that needs one."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from assay.data.snapshot import PEOPLE, LabelSet, Snapshot
from assay.data.store.labels import add_outcomes, use_source
from assay.data.store.nuggets import RUBRIC, add_nugget_list, newest_version, nugget_history
from assay.data.store.queues import queues, tasks_in
from assay.models.chat.client import ChatClient
from assay.progress import log, progress
from assay.records import Failure, ItemId, JudgeVersion, Nugget, NuggetList, Passage, digest_of
from assay.steps.nuggets import extractive
from assay.steps.nuggets.brief import Brief
from assay.steps.nuggets.chat import ChatDrafter
from assay.wording import counted, some

LOWEST_RELEVANT = 1  # as in the track
STAND_IN_LABEL = 2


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
    def __init__(self) -> None:
        self.source = JudgeVersion("local", RUBRIC, True, extractive.settings())

    def draft_all(self, briefs: Sequence[Brief]) -> Iterator[tuple[Brief, list[Nugget] | Failure]]:
        return ((brief, extractive.draft(brief.question, brief.passages, brief.start)) for brief in briefs)


def draft_nuggets(
    snapshot: Snapshot, relevance: LabelSet, client: ChatClient | None, *, extend: bool, is_asked_for: bool
) -> Drafted:
    """Draft where a topic has no list, or only a draft that was made from other passages or in another way.

    A user's own list stays. With `extend`, each list is the start of its next version. Unless drafting
    `is_asked_for`, no draft that people have worked on is replaced, and no chat model's by the local drafter.
    """
    drafter = ChatDrafter(client, snapshot.db) if client else LocalDrafter()
    result = Drafted([], [], [], [])
    relevant, history = _relevant_passages(snapshot, relevance), nugget_history(snapshot.db)

    stand_ins = {} if client else _stand_ins(snapshot, relevance)

    def basis_of(brief: Brief) -> str:
        passages = [(passage.id, passage.text, grade) for passage, grade in brief.passages]
        return digest_of([drafter.source.fingerprint, brief.question, passages])

    def save(brief: Brief, nuggets: Sequence[Nugget]) -> None:
        with snapshot.db.transaction():
            # Someone may have saved a list of their own while this one was being drafted.
            if is_free := newest_version(snapshot.db, brief.topic) == len(history.get(brief.topic, ())):
                origin, by = "extended" if brief.start else "draft", use_source(snapshot.db, drafter.source)
                add_nugget_list(
                    snapshot.db, brief.topic, nuggets, source=by, origin=origin, basis=basis_of(brief)
                )
        (result.drafted if is_free else result.kept).append(brief.topic)

    briefs, with_failures = [], {key.topic for key in relevance.failures}
    in_use, spared = _topics_in_peoples_hands(snapshot), []
    for topic in snapshot.topics.values():
        versions = history.get(topic.id, [])
        start = versions[-1].nuggets if versions and extend else ()
        passages = relevant.get(topic.id, [])
        brief = Brief(topic.id, topic.question, passages and passages + stand_ins.get(topic.id, []), start)
        is_due = not versions or (
            bool(brief.passages) and _is_outdated(versions[-1], basis_of(brief), extend)
        )
        if is_due and versions and not is_asked_for:
            is_due = topic.id not in in_use and (client is not None or versions[-1].by == drafter.source.name)
            spared += [topic.id] if topic.id in in_use else []
        if not is_due:
            result.kept.append(topic.id)
        elif not brief.passages:  # a failure to judge a passage is no finding that it is irrelevant
            (result.failed if topic.id in with_failures else result.no_relevant_passage).append(topic.id)
        else:
            briefs.append(brief)
    if spared:
        log.warning(
            f"The nuggets of {some(spared, 3)} may be out of date, and stay, as people have labelled "
            "them or are to. `assay nuggetize --extend` adds what they lack; without --extend it drafts anew."
        )
    if count := sum(len(stand_ins.get(brief.topic, ())) for brief in briefs):
        log.info(
            f"For {counted(count, 'cited passage')} with no text, drafting uses the sentences that cite them."
        )
    with progress("Drafting nuggets", len(briefs)) as advance:
        for brief, nuggets in drafter.draft_all(briefs):
            if isinstance(nuggets, Failure):
                log.warning(f"No nuggets for topic {brief.topic}. {nuggets.message}")
                failure = ItemId(brief.topic), basis_of(brief), nuggets
                add_outcomes(snapshot.db, use_source(snapshot.db, drafter.source), [failure])
                result.failed.append(brief.topic)
            else:
                save(brief, nuggets)
            advance(1)
    return result


def _is_outdated(newest: NuggetList, basis: str, extend: bool) -> bool:
    return newest.basis != basis and (extend or newest.origin == "draft")


def _topics_in_peoples_hands(snapshot: Snapshot) -> set[str]:
    """Those with a nugget that a person has labelled, or that waits in a queue."""
    by_people = [snapshot.label_set(rubric, PEOPLE) for rubric in snapshot.rubrics]
    labelled = (key for s in by_people for key in s.given if key not in snapshot.items(s.rubric).empty)
    queued = (task.key for queue in queues(snapshot.db) for task in tasks_in(snapshot.db, queue))
    return {key.topic for key in chain(labelled, queued) if key.part in snapshot.nugget_texts}


def _relevant_passages(snapshot: Snapshot, relevance: LabelSet) -> dict[str, list[tuple[Passage, int]]]:
    """For each topic, the most relevant first."""
    relevant: dict[str, list[tuple[Passage, int]]] = {}
    for key, grade in sorted(relevance.values.items(), key=lambda entry: (-entry[1], entry[0])):
        if grade >= LOWEST_RELEVANT and (passage := snapshot.passage(key.passage)):
            relevant.setdefault(key.topic, []).append((passage, grade))
    return relevant


def _stand_ins(snapshot: Snapshot, relevance: LabelSet) -> dict[str, list[tuple[Passage, int]]]:
    """A cited passage with no text is known only by what is said of it. One run's word is not enough."""
    citing: dict[ItemId, dict[str, str]] = {}
    for (run, topic), answer in sorted(snapshot.answers.items()):
        for sentence in answer.sentences:
            for cited in sentence.citations[:1]:
                if cited in answer.references and not snapshot.passage(cited):
                    citing.setdefault(ItemId(topic, passage=cited), {}).setdefault(sentence.text, run)
    found: dict[str, list[tuple[Passage, int]]] = {}
    for key, runs in sorted(citing.items()):
        if len(set(runs.values())) >= 2 and (label := relevance.values.get(key, STAND_IN_LABEL)):
            found.setdefault(key.topic, []).append((Passage(key.passage, "\n".join(runs)), label))
    return found
