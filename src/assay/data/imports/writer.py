"""Store the records that an import has read."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import chain, starmap
from types import MappingProxyType

from msgspec.structs import replace

from assay.data.edits import remove_cells
from assay.data.exported_files import record_added
from assay.data.formats.column_names import CALL_ERROR
from assay.data.imports import notices
from assay.data.imports.labelled_splits import keep_labelled_splits
from assay.data.imports.labels import store_labels
from assay.data.imports.lists import store_criteria, store_nuggets
from assay.data.imports.pending import PendingImport
from assay.data.store import tables
from assay.data.store.database import Database
from assay.data.store.queues import change_queue, queues
from assay.data.texts import StudyTexts
from assay.data.versions import record_times
from assay.records import Answer, Cell, Ranking, Topic
from assay.wording import counted


class Added(Counter[str]):
    """`Added` counts the records of each kind that an import added or changed, and prints as a sentence."""

    removed: Mapping[str, int] = MappingProxyType({})
    topic_ids: Collection[str] = ()  # all the topics that were given, even if they did not change

    @property
    def has_changes(self) -> bool:
        return bool(self.total() or any(self.removed.values()))

    def __str__(self) -> str:
        sentences = []
        for verb, counts in (("Added", self), ("Removed", self.removed)):
            parts = [counted(count, kind.removesuffix("s")) for kind, count in counts.items() if count]
            sentences += [f"{verb} {', '.join(parts)}."] if parts else []
        return " ".join(sentences) or "Nothing new to add."


def store_import(db: Database, pending: PendingImport) -> Added:
    """Store an import, and warn of what now does not fit together. The caller opens the transaction."""
    options, added = pending.options, Added()
    added.topic_ids = list(pending.records[Topic])
    new_topics = [topic for id, topic in pending.records[Topic].items() if not tables.TOPICS.get(db, id)]
    given_answers = dict(pending.records[Answer])
    answering = {run for run, _ in pending.cells(Answer)}
    is_first = not tables.ANSWERS.count(db)
    if answering and is_first and not pending.track_runs:
        tables.set_setting(db, "began_as_table", True)
    tables.set_track_runs(db, tables.track_runs(db) - answering | pending.track_runs)
    left_out = _cells_left_out(StudyTexts(db), pending) if options.replace_runs else None
    looked_up = (tables.ANSWERS.get(db, *cell) for cell in given_answers if not is_first)
    stored = {(old.run, old.topic): old for old in looked_up if old}
    keep_labelled_splits(db, pending, stored)
    if not options.replace_runs:
        _keep_stored_columns(pending.records[Answer], stored)
    _store_texts(db, pending, added)
    if left_out:
        tables.SYSTEMS.remove(db, ([run] for run in answering))
        added.removed = remove_cells(db, *left_out)
    added["nugget lists"] = store_nuggets(db, pending)
    added["weighted rubrics"] = store_criteria(db, pending)
    added["labels"] = store_labels(db, pending)
    for number, queue in queues(db, with_deleted=True).items():
        if options.model and number in pending.filled_queues and queue.kind == "check":
            change_queue(db, number, replace(queue, checker=options.by))
    record_added(db, pending.files)
    notices.warn_after_import(StudyTexts(db), pending, given_answers, new_topics)
    return added


def _store_texts(db: Database, pending: PendingImport, added: Added) -> None:
    """Store the topics, passages, rankings and answers. Each run that is new or has changed gets the present time."""
    new_versions = pending.runs().difference(tables.stored_runs(db))
    for kind, table in tables.TEXT_TABLES.items():
        replaced = []
        for batch in chain([pending.records[kind].values()], pending.spool.batches(table)):
            changed = table.put(db, batch)
            added[table.name] += len(changed)
            replaced += [(old, new) for old, new in changed if old]
        notices.warn_of_replaced(table.name, replaced)
        new_versions.update(filter(None, starmap(_changed_run, replaced)))
    record_times(db, sorted(new_versions))


def _changed_run(old: object, new: object) -> str | None:
    """Return the run's name if its answer's text or its ranking's order has changed."""
    if isinstance(old, Answer) and isinstance(new, Answer):
        return new.run if CALL_ERROR not in old.columns and old.text != new.text else None
    if isinstance(old, Ranking) and isinstance(new, Ranking):
        return new.run if old.passages != new.passages else None
    return None


def _cells_left_out(study: StudyTexts, pending: PendingImport) -> tuple[list[Cell], list[Cell]]:
    """List the stored answers and rankings that the import's runs no longer have.

    A ranking that only lists an answer's contexts goes with that answer.
    """
    answered, ranked = pending.cells(Answer), pending.cells(Ranking)
    answering, ranking = {run for run, _ in answered}, {run for run, _ in ranked}
    answers = [cell for cell in study.stored_answers if cell[0] in answering and cell not in answered]
    of_contexts = {cell for cell in study.context_rankings if cell[0] in answering}
    rankings = (cell for cell in study.rankings if cell[0] in ranking or cell in of_contexts)
    return answers, [cell for cell in rankings if cell not in ranked]


def _keep_stored_columns(answers: dict[Cell, Answer], stored: Mapping[Cell, Answer]) -> None:
    """Keep an unchanged answer's usage and other columns when it comes again in a file with fewer columns."""
    for cell, old in stored.items():
        new = answers[cell]
        if old.sentences == new.sentences:
            answers[cell] = replace(
                new,
                usage=new.usage.filled_from(old.usage),
                columns={name: text for name, text in old.columns.items() if name != CALL_ERROR}
                | new.columns,
                metadata=new.metadata or old.metadata,
                original=old.original if new.original is None else new.original,
            )
