"""Keeping a project's study in step with its files of questions, so that a question that returns has its history."""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from assay.data.edits import take_out
from assay.data.formats.topic_index import question_digest
from assay.data.store.changes import Operation, recording
from assay.data.store.database import Database
from assay.data.store.tables import (
    ANSWERS,
    ARCHIVED_ANSWERS,
    RANKINGS,
    TOPICS,
    VERSIONS,
    set_setting,
    setting,
)
from assay.data.texts import StudyTexts
from assay.data.topic_revisions import is_reworded, nuggets_following
from assay.progress import log
from assay.records import ArchivedAnswers, Topic, digest_of
from assay.wording import counted


def follow_question_files(db: Database, before: Mapping[str, Topic], listed: Collection[str]) -> None:
    """Set aside the answers to questions that are gone or reworded, and bring back those to questions that return.

    The questions that are `listed` in the files have just been added to those that the study had `before`.
    """
    study = StudyTexts(db)
    now = study.published
    reworded = {id for id in listed if id in before and is_reworded(before[id], now[id])}
    gone = (now.keys() & setting(db, "project_topics", [])).difference(listed)
    set_setting(db, "project_topics", sorted(listed))
    if outdated := reworded | gone:
        TOPICS.put(db, (before[id] for id in reworded))  # so that the new wording is part of this change
        with recording(db, Operation("remove", counted(len(outdated), "question"))) as operation:
            operation.outcome = _set_aside(study, [before[id] for id in sorted(outdated)], gone)
            for id in reworded:
                with nuggets_following(db, id):
                    TOPICS.put(db, [now[id]])
        log.warning(f"{operation.outcome} They count again if the question comes back.")
    _bring_back(StudyTexts(db), [now[id] for id in listed if id in reworded or id not in before])


def _set_aside(study: StudyTexts, topics: list[Topic], gone: set[str]) -> str:
    times, ids = _times(study), {topic.id for topic in topics}
    for topic in topics:
        cells = tuple(
            (time, answer, RANKINGS.get(study.db, run, topic.id))
            for run, time in times.items()
            if (answer := study.stored_answers.get((run, topic.id)))
        )
        ARCHIVED_ANSWERS.put(study.db, [ArchivedAnswers(_key(topic), cells)])
    answers, rankings = (
        [(run, id) for run, id in cells if id in ids] for cells in (study.stored_answers, study.rankings)
    )
    take_out(study.db, answers, rankings, gone, is_quiet=True)
    which = f"{counted(len(topics), 'question')} that left the project's files or changed"
    return f"Set aside {counted(len(answers), 'answer')} to {which}."


def _bring_back(study: StudyTexts, topics: list[Topic]) -> None:
    kept = list(filter(None, (ARCHIVED_ANSWERS.get(study.db, _key(topic)) for topic in topics)))
    if not kept:
        return
    times = _times(study)
    by_time = {version.time: version.run for version in VERSIONS.all(study.db) if version.system}
    cells = []
    for time, answer, ranking in (cell for one in kept for cell in one.cells):
        # A name that has gone to another run has another time.
        run = answer.run if times.get(answer.run) == time else by_time.get(time)
        if run and (run, answer.topic) not in study.stored_answers:
            cells.append((run, answer, ranking))
    outcome = f"Brought back {counted(len(cells), 'answer')} to questions that have returned."
    with recording(study.db, Operation("add", "earlier answers", outcome)):
        ANSWERS.put(study.db, (replace(answer, run=run) for run, answer, _ in cells))
        RANKINGS.put(study.db, (replace(ranking, run=run) for run, _, ranking in cells if ranking))
    if cells:
        log.info(outcome)


def _times(study: StudyTexts) -> dict[str, str]:
    return dict.fromkeys(study.runs, "") | {version.run: version.time for version in VERSIONS.all(study.db)}


def _key(topic: Topic) -> str:
    return digest_of([topic.id, question_digest(topic)])
