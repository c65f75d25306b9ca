"""What a study holds, who has judged how much of it, and what is missing and why."""

from collections import Counter
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from assay.data.formats.column_names import CALL_ERROR
from assay.data.snapshot import PEOPLE, LabelSet, Snapshot
from assay.data.store import nuggets
from assay.data.store.calls import Spent, spending
from assay.data.store.labels import current_sources, failures_from
from assay.data.store.tables import ANSWERING, PASSAGES
from assay.records import Failure, ItemId
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.scoring.logs import logs_of
from assay.text.redaction import redacted
from assay.wording import counted, quoted, some


class Coverage(NamedTuple):
    """One source's share of a rubric's items. The last four counts add up to `items`."""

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
        label_sets = [
            snapshot.label_set(rubric, name or None)
            for rubric in snapshot.in_use()
            for name in snapshot.names(rubric) or ([""] if snapshot.items(rubric) else [])
        ]
        self.coverage = [_coverage(snapshot, label_set) for label_set in label_sets]
        self.spent = spending(snapshot.db)
        by_people = (snapshot.label_set(rubric, PEOPLE) for rubric in snapshot.in_use())
        self.notes = [
            *map(_spent_text, self.spent),
            *_nugget_notes(snapshot),
            *_text_notes(snapshot),
            *_system_notes(snapshot),
            *snapshot.errata_notes,
            *(note for people in by_people for note in people.dispute_notes),
            *(n for each in label_sets for n in _failures(each)),
        ]

    @property
    def summary(self) -> str:
        held = [counted(count, noun) for noun, count in self.counts.items() if count]
        return ", ".join(held) or "The study is empty"

    def rows(self) -> list[dict[str, Any]]:
        return [coverage._asdict() for coverage in self.coverage]

    def tables(self) -> list[TextTable]:
        header = ["Rubric", "By", "Kind", "Items", "Labelled", "Failed", "No text", "Waiting"]
        rows = [
            [
                c.rubric,
                c.by or "nobody yet",
                _kind_text(c),
                *(f"{count:,}" for count in (c.items, c.labelled, c.failed, c.no_text, c.waiting)),
            ]
            for c in self.coverage
        ]
        return [TextTable(header, rows, self.notes, f"{self.summary}.")]


def _coverage(snapshot: Snapshot, label_set: LabelSet) -> Coverage:
    items, source = snapshot.items(label_set.rubric), label_set.source
    labelled = sum(map(label_set.given.__contains__, items))
    no_text = sum(key not in label_set.given and key not in label_set.failures for key in items.no_text)
    by_people = {} if label_set.is_by_model else label_set.labels
    return Coverage(
        label_set.rubric.name,
        source.name if source else None,
        ("model" if source.is_model else "person") if source else None,
        source.fingerprint if source and label_set.was_judged_here else None,
        sum(label.post_edited for key, label in by_people.items() if key in items),
        len(items),
        labelled,
        len(label_set.failures),
        no_text,
        len(items) - labelled - len(label_set.failures) - no_text,
    )


def _kind_text(coverage: Coverage) -> str:
    if coverage.kind == "person":
        return f"person, {coverage.post_edited:,} post-edited" if coverage.post_edited else "person, blind"
    return f"model {coverage.fingerprint[:8]}" if coverage.fingerprint else coverage.kind or ""


def _spent_text(spent: Spent) -> str:
    cost = "" if spent.cost is None else f", costing {spent.cost:.4g} at the prices given"
    tokens = f"{spent.prompt_tokens:,} prompt tokens and {spent.reply_tokens:,} reply tokens"
    return f"Spent on {spent.by}: {counted(spent.calls, 'call')}, {tokens}{cost}."


def _nugget_notes(snapshot: Snapshot) -> list[str]:
    how = {"file": "given by", "draft": "drafted by", "extended": "extended by", "edited": "edited by"}
    makers = Counter(
        "taken from keys" if listed.origin == "key" else f"{how[listed.origin]} {listed.by}"
        for listed in snapshot.nuggets.values()
    )
    made = ", ".join(f"{count:,} {who}" for who, count in makers.items())
    notes = [f"Nugget lists: {made}."] if made else []
    notes += [f"Unanswerable: {some(snapshot.unanswerable, 20)}."] if snapshot.unanswerable else []
    if doubtful := snapshot.thought_unanswerable:
        notes.append(f"The drafter found no answer, so they have no nugget score: {some(doubtful, 20)}.")
    without = [
        topic for topic in snapshot.topics if not (snapshot.nuggets_of(topic) or topic in snapshot.criteria)
    ]
    failed = {key.topic: why for key, why in failures_of(snapshot, nuggets.RUBRIC).items()}
    for topic in filter(failed.__contains__, without):
        notes.append(f"Drafting failed for {topic}: {failed[topic].cause}. {failed[topic].message}")
    if without and snapshot.pool:
        relevance = snapshot.label_set(snapshot.relevance)
        relevant = (key for key, grade in relevance.values.items() if grade and snapshot.passage(key.passage))
        usable = {key.topic for key in (*relevant, *relevance.failures)}
        if barren := [topic for topic in without if relevance.source and topic not in usable]:
            notes.append(f"No relevant passage, so no nuggets and no nugget score: {some(barren, 20)}.")
        if waiting := [topic for topic in without if topic not in barren]:
            notes.append(f"No nuggets yet: {some(waiting)}. `assay nuggetize` drafts them.")
    return notes


def _text_notes(snapshot: Snapshot) -> list[str]:
    missing = sorted(name for name in set().union(*snapshot.pool.values()) if not snapshot.passage(name))
    return [f"No text for {counted(len(missing), 'pooled passage')}: {some(missing, 3)}."] if missing else []


def _system_notes(snapshot: Snapshot) -> list[str]:
    failed = {(key.run, key.topic): why for key, why in failures_of(snapshot, ANSWERING).items()}
    notes, lacking = [], snapshot.unfinished | snapshot.unasked
    logged = logs_of(snapshot).topics
    for run, system in snapshot.systems.items():
        how = system.settings
        left = [ids for ids in lacking if ids[0] == run and ids[1] not in logged]
        note = f"{run} is {how['system']}, with {how['tokens']} tokens an answer and {how['open_tokens']} if open."
        note += f" It lacks {counted(len(left), 'answer')}." if left else ""
        causes = Counter(failed[ids].cause for ids in left if ids in failed)
        notes.append(note + "".join(f" Failed: {count:,} {cause}." for cause, count in causes.most_common()))
    imported = [(run, topic) for run, topic in sorted(snapshot.unfinished) if run not in snapshot.systems]
    for run, cells in groupby(imported, itemgetter(0)):
        errors = [snapshot.stored_answers[ids].columns[CALL_ERROR] for ids in cells]
        notes.append(
            f"{run} has {counted(len(errors), 'row')} with an error, such as {quoted(redacted(errors[0]))}."
        )
    return notes


def failures_of(snapshot: Snapshot, step: str) -> dict[ItemId, Failure]:
    """Of drafting or of answering."""
    return {key: why for key, _, why in failures_from(snapshot.db, current_sources(snapshot.db, step))}


def _failures(label_set: LabelSet) -> list[str]:
    causes = Counter(failure.cause for failure in label_set.failures.values())
    example = {failure.cause: failure.message for failure in label_set.failures.values()}
    who = f"{label_set.rubric.name} by {label_set.source.name}" if label_set.source else ""
    return [f"Failed, {who}: {count:,} {cause}. {example[cause]}" for cause, count in causes.most_common()]
