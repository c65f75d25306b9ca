"""These results show what a study holds, who has judged how much of it, what is missing, and what changed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from assay.data.formats.column_names import CALL_ERROR
from assay.data.snapshot import PEOPLE, LabelSet, Snapshot
from assay.data.store import nuggets
from assay.data.store.calls import Spent, spending
from assay.data.store.changes import Change
from assay.data.store.labels import current_sources, failures_from
from assay.data.store.tables import ANSWERING, PASSAGES
from assay.records import Failure, ItemId
from assay.report.results import Result
from assay.report.tables import TableRow
from assay.scoring.logs import logs_of
from assay.text.redaction import redacted
from assay.wording import call, counted, minute_text, quoted, some

_NUGGET_ORIGINS = {
    "file": "given by {}",
    "draft": "drafted by {}",
    "extended": "extended by {}",
    "edited": "edited by {}",
    "key": "taken from reference answers",
}


class LabelCounts(NamedTuple):
    """These counts say how many of a rubric's items one source has labelled. The last four add up to `items`."""

    rubric: str
    by: str | None
    kind: str | None
    fingerprint: str | None
    post_edited: int
    items: int
    labelled: int
    failed: int
    no_text: int
    waiting: int


class Status(Result):
    """`counts` has the size of the study, `coverage` each source's labels, and `spent` the cost of paid calls."""

    _header = ("Rubric", "By", "Kind", "Items", "Labelled", "Failed", "No text", "Waiting")

    def __init__(self, snapshot: Snapshot) -> None:
        self.counts = {
            "topic": len(snapshot.topic_ids),
            "passage": PASSAGES.count(snapshot.db),
            "run": len({*snapshot.answering_runs, *snapshot.ranking_runs}),
            "answer": len(snapshot.answers),
            "ranking": len(snapshot.rankings),
            "pooled passage": sum(map(len, snapshot.pool.values())),
            "nugget": sum(len(listed.nuggets) for listed in snapshot.nuggets.values()),
        } | ({"weighted rubric": len(snapshot.criteria)} if snapshot.criteria else {})
        held = ", ".join(counted(count, noun) for noun, count in self.counts.items() if count)
        self.summary, rubrics = held or "The study is empty", snapshot.in_use()
        label_sets = [
            snapshot.label_set(rubric, name or None)
            for rubric in rubrics
            for name in snapshot.names(rubric) or ([""] if snapshot.items(rubric) else [])
        ]
        self.coverage = self._records = [_label_counts(snapshot, label_set) for label_set in label_sets]
        self.spent = spending(snapshot.db)
        self.notes = [
            *map(_spent_text, self.spent),
            *_nugget_notes(snapshot),
            *_missing_text_and_answers(snapshot),
            *snapshot.errata_notes,
            *(note for rubric in rubrics for note in snapshot.label_set(rubric, PEOPLE).dispute_notes),
            *(note for label_set in label_sets for note in _failure_notes(label_set)),
        ]

    def _cells(self, row: LabelCounts) -> TableRow:
        kind = f"model {row.fingerprint[:8]}" if row.fingerprint else row.kind or ""
        if row.kind == "person":
            kind = f"person, {row.post_edited:,} post-edited" if row.post_edited else "person, blind"
        counts = row.items, row.labelled, row.failed, row.no_text, row.waiting
        return row.rubric, row.by or "nobody yet", kind, *counts


class _LogEntry(NamedTuple):
    number: int
    time: str
    action: str
    subject: str
    outcome: str
    undone: bool


class ChangeLog(Result):
    """The change log lists what was added to a study, removed and renamed, oldest first."""

    _header = ("#", "When (UTC)", "Change", "Outcome", "")

    def __init__(self, changes: Sequence[Change]) -> None:
        self._records = [
            _LogEntry(number, created, operation.action, operation.subject, operation.outcome, is_undone)
            for number, operation, is_undone, _, created in changes
        ]
        undo = f"{call('undo')} takes back the latest change, and {call('undo', 2)} an earlier removal by its number."
        self.notes = [undo if changes else "No change is on record. Version 0.1.0 did not record changes."]

    def _cells(self, row: _LogEntry) -> TableRow:
        change, outcome = f"{row.action} {row.subject}", row.outcome or "It stopped early."
        return str(row.number), minute_text(row.time), change, outcome, "undone" if row.undone else ""


def step_failures(snapshot: Snapshot, step: str) -> dict[ItemId, Failure]:
    """Return the failures of a step that gives no labels, such as drafting nuggets or answering."""
    sources = current_sources(snapshot.db, step)
    return {key: failure for key, _, failure in failures_from(snapshot.db, sources)}


def _label_counts(snapshot: Snapshot, label_set: LabelSet) -> LabelCounts:
    items, source, failed = snapshot.items(label_set.rubric), label_set.source, len(label_set.failures)
    labelled = sum(map(label_set.given.__contains__, items))
    no_text = sum(key not in label_set.given and key not in label_set.failures for key in items.no_text)
    by_people = {} if label_set.is_by_model else label_set.labels
    post_edited = sum(label.post_edited for key, label in by_people.items() if key in items)
    name, kind = (source.name, "model" if source.is_model else "person") if source else (None, None)
    fingerprint = source.fingerprint if source and label_set.was_judged_here else None
    counts = len(items), labelled, failed, no_text, len(items) - labelled - failed - no_text
    return LabelCounts(label_set.rubric.name, name, kind, fingerprint, post_edited, *counts)


def _spent_text(spent: Spent) -> str:
    cost = "" if spent.cost is None else f", costing {spent.cost:.4g} at the prices given"
    tokens = f"{spent.prompt_tokens:,} prompt tokens and {spent.reply_tokens:,} reply tokens"
    return f"Spent on {spent.by}: {counted(spent.calls, 'call')}, {tokens}{cost}."


def _nugget_notes(snapshot: Snapshot) -> Iterator[str]:
    if origins := Counter(_NUGGET_ORIGINS[one.origin].format(one.by) for one in snapshot.nuggets.values()):
        yield f"Nugget lists: {', '.join(f'{count:,} {origin}' for origin, count in origins.items())}."
    if snapshot.unanswerable:
        yield f"Unanswerable: {some(snapshot.unanswerable, 20)}."
    if snapshot.thought_unanswerable:
        yield f"The drafter found no answer, so they have no nugget score: {some(snapshot.thought_unanswerable, 20)}."
    without = [t for t in snapshot.topics if not (snapshot.nuggets_of(t) or t in snapshot.criteria)]
    failed = {key.topic: failure for key, failure in step_failures(snapshot, nuggets.RUBRIC).items()}
    for topic in filter(failed.__contains__, without):
        yield f"Drafting failed for {topic}: {failed[topic].cause}. {failed[topic].message}"
    if without and snapshot.pool:
        relevance = snapshot.label_set(snapshot.relevance)
        relevant = (key for key, grade in relevance.values.items() if grade and snapshot.passage(key.passage))
        draftable = {k.topic for k in (*relevant, *relevance.failures)} if relevance.source else set(without)
        if topics := some((topic for topic in without if topic not in draftable), 20):
            yield f"No relevant passage, so no nuggets and no nugget score: {topics}."
        if topics := some(topic for topic in without if topic in draftable):
            yield f"No nuggets yet: {topics}. {call('nuggetize')} drafts them."


def _missing_text_and_answers(snapshot: Snapshot) -> Iterator[str]:
    if missing := sorted(name for name in set().union(*snapshot.pool.values()) if not snapshot.passage(name)):
        yield f"No text for {counted(len(missing), 'pooled passage')}: {some(missing, 3)}."
    failures, logged = step_failures(snapshot, ANSWERING), logs_of(snapshot).topics
    lacking: dict[str, list[Failure | None]] = {run: [] for run in snapshot.systems}
    for run, topic in snapshot.unfinished | snapshot.unasked:
        if run in lacking and topic not in logged:
            lacking[run].append(failures.get(ItemId(topic, run)))
    for run, system in snapshot.systems.items():
        how, causes = system.settings, Counter(failure.cause for failure in lacking[run] if failure)
        note = f"{run} is {how['system']}, with {how['tokens']} tokens an answer and {how['open_tokens']} if open."
        note += f" It lacks {counted(len(lacking[run]), 'answer')}." if lacking[run] else ""
        yield note + "".join(f" Failed: {count:,} {cause}." for cause, count in causes.most_common())
    imported = [(run, topic) for run, topic in sorted(snapshot.unfinished) if run not in snapshot.systems]
    for run, cells in groupby(imported, itemgetter(0)):
        errors = [snapshot.stored_answers[cell].columns[CALL_ERROR] for cell in cells]
        yield f"{run} has {counted(len(errors), 'row')} with an error, such as {quoted(redacted(errors[0]))}."


def _failure_notes(label_set: LabelSet) -> list[str]:
    causes = Counter(failure.cause for failure in label_set.failures.values())
    example = {failure.cause: failure.message for failure in label_set.failures.values()}
    who = f"{label_set.rubric.name} by {label_set.source.name}" if label_set.source else ""
    return [f"Failed, {who}: {count:,} {cause}. {example[cause]}" for cause, count in causes.most_common()]
