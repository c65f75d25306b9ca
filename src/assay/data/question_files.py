"""Keep a project's study in step with its files of questions, without losing the answers to removed questions."""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from assay.data.edits import cells_of, remove_cells
from assay.data.formats.topic_index import question_digest
from assay.data.store import tables
from assay.data.store.changes import Operation, recording
from assay.data.store.database import Database
from assay.data.texts import StudyTexts
from assay.data.topic_revisions import is_reworded, updating_nuggets
from assay.progress import log
from assay.records import Topic, digest_of
from assay.wording import counted


def follow_question_files(db: Database, before: Mapping[str, Topic], listed: Collection[str]) -> None:
    """Archive the answers to questions that were removed or reworded, and restore those to questions that returned.

    `listed` has the ids in the files, which have just been added. `before` has the study's topics until then.
    """
    study = StudyTexts(db)
    now = study.published
    reworded = {id for id in listed if id in before and is_reworded(before[id], now[id])}
    gone = (now.keys() & tables.setting(db, "project_topics", [])).difference(listed)
    tables.set_setting(db, "project_topics", sorted(listed))
    if outdated := reworded | gone:
        # The old wordings go back first, so that undoing this change also undoes the new wordings.
        tables.TOPICS.put(db, (before[id] for id in reworded))
        with recording(db, Operation("remove", counted(len(outdated), "question"))) as operation:
            operation.outcome = _archive(study, [before[id] for id in sorted(outdated)], gone)
            for id in reworded:
                with updating_nuggets(db, id):
                    tables.TOPICS.put(db, [now[id]])
        log.warning(f"{operation.outcome} They count again if the question comes back.")
    _restore(StudyTexts(db), [now[id] for id in listed if id in reworded or id not in before])


def _archive(study: StudyTexts, topics: list[Topic], gone: set[str]) -> str:
    times = _times(study)
    for topic in topics:
        runs = (run for run in times if (run, topic.id) in study.stored_answers)
        cells = tuple(
            (times[run], study.stored_answers[run, topic.id], tables.RANKINGS.get(study.db, run, topic.id))
            for run in runs
        )
        tables.ARCHIVED_ANSWERS.put(study.db, [tables.ArchivedAnswers(_archive_id(topic), cells)])
    answers, rankings = cells_of(study.db, (), {topic.id for topic in topics})
    remove_cells(study.db, answers, rankings, gone, warn=False)
    which = f"{counted(len(topics), 'question')} that left the project's files or changed"
    return f"Set aside {counted(len(answers), 'answer')} to {which}."


def _restore(study: StudyTexts, topics: list[Topic]) -> None:
    kept = list(filter(None, (tables.ARCHIVED_ANSWERS.get(study.db, _archive_id(topic)) for topic in topics)))
    if not kept:
        return
    times = _times(study)
    by_time = {version.time: version.run for version in tables.VERSIONS.all(study.db) if version.system}
    cells = []
    for time, answer, ranking in (cell for one in kept for cell in one.cells):
        # The run may have been renamed since, but its time identifies it.
        run = answer.run if times.get(answer.run) == time else by_time.get(time)
        if run and (run, answer.topic) not in study.stored_answers:
            cells.append((run, answer, ranking))
    outcome = f"Brought back {counted(len(cells), 'answer')} to questions that have returned."
    with recording(study.db, Operation("add", "earlier answers", outcome)):
        tables.ANSWERS.put(study.db, (replace(answer, run=run) for run, answer, _ in cells))
        tables.RANKINGS.put(study.db, (replace(ranking, run=run) for run, _, ranking in cells if ranking))
    if cells:
        log.info(outcome)


def _times(study: StudyTexts) -> dict[str, str]:
    times = {version.run: version.time for version in tables.VERSIONS.all(study.db)}
    return dict.fromkeys(study.runs, "") | times


def _archive_id(topic: Topic) -> str:
    return digest_of([topic.id, question_digest(topic)])
