"""Decide on waiting questions without the app: by their ids, all at once, or in a sheet."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from assay.data.formats.files import write_file
from assay.data.formats.readers import RowFile
from assay.data.formats.row import Row
from assay.data.formats.sheets import question_sheet
from assay.data.formats.topics_and_passages import read_yes_or_no
from assay.data.snapshot import Snapshot
from assay.data.store.questions import Revision, RevisionStep
from assay.errors import AssayError
from assay.progress import log
from assay.records import Topic, digest_of
from assay.steps.questions import decisions
from assay.steps.questions.plan import TYPE_FACET
from assay.steps.questions.revisions import History, history_of, waiting_histories, write_question
from assay.steps.questions.view import reviewer_notes, source_passages
from assay.text.terms import words
from assay.wording import call, counted, either, nonzero_counts, quoted, some

_DECISIONS: dict[str, RevisionStep] = {
    **dict.fromkeys(
        ("approve", "approved", "accept", "accepted", "yes", "y", "ok", "keep", "true", "1"), "approved"
    ),
    **dict.fromkeys(("reject", "rejected", "no", "n", "drop", "false", "0"), "rejected"),
}
_DRAFT_ID = re.compile(r"q-(.+)-v(\d+)-(\w+)")


class Reviewed(NamedTuple):
    approved: list[str]
    rejected: list[str]
    waiting: list[Topic]

    def __str__(self) -> str:
        decided = nonzero_counts({"approved": len(self.approved), "rejected": len(self.rejected)})
        return f"{decided}, {counted(len(self.waiting), 'question')} waiting.".removeprefix(", ")


def review(
    snapshot: Snapshot, by: str, approve: Sequence[str], reject: Sequence[str], sheet: Path | None
) -> Reviewed:
    """Apply the sheet's decisions first, and then those given by id. The id "all" means all questions that are left."""
    decided: dict[RevisionStep, list[str]] = {"approved": [], "rejected": []}
    for row in RowFile(sheet).rows() if sheet else ():
        if decision := _apply_row(snapshot, by, row):
            decided[decision[0]].append(decision[1])
    named: dict[RevisionStep, list[str]] = {"rejected": _ids(reject), "approved": _ids(approve)}
    if both := [id for id in named["approved"] if id in named["rejected"]]:
        raise AssayError(f"{some(both)} cannot be both approved and rejected. Choose one.")
    versions = {id: len(history) for id, history in waiting_histories(snapshot).items()}
    for step, ids in named.items():
        for id in (id for id in ids if id != "all"):
            if id not in versions:
                raise AssayError(f"No question {id!r} is waiting. These are: {some(versions, 20) or 'none'}.")
            decided[step].append(decisions.decide(snapshot, by, id, versions.pop(id), step))
    for step in (step for step, ids in named.items() if "all" in ids):
        versions = {id: len(history) for id, history in waiting_histories(snapshot).items()}
        decided[step] += decisions.decide_all(snapshot, by, versions, approve=step == "approved")
    waiting = [history[-1].topic for history in waiting_histories(snapshot).values()]
    return Reviewed(decided["approved"], decided["rejected"], waiting)


def _ids(given: Sequence[str]) -> list[str]:
    """Read ids that may be separated by commas, or written as in a sheet's `draft` column."""
    names = (name.strip() for entry in given for name in str(entry).split(","))
    ids = (_DRAFT_ID.sub(r"\1", name) if _DRAFT_ID.fullmatch(name) else name for name in names)
    return list(dict.fromkeys("all" if id.lower() == "all" else id for id in ids))


def write_question_sheet(snapshot: Snapshot, path: Path) -> None:
    waiting = {_draft_id(history): history for history in waiting_histories(snapshot).values()}
    if path.is_file() and _has_unread_work(path, waiting):
        option = either(shell="--review", python="`sheet`")
        remedy = f"Read it in with {option}, or name another file."
        raise AssayError(f"{path}: its decisions or edits would be lost. {remedy}")
    if not waiting:
        raise AssayError(f"No question is waiting. Draft some with {call('questions', count=20)}.")
    notes, rows = {id: reviewer_notes(snapshot, history) for id, history in waiting.items()}, []
    for id, history in waiting.items():
        topic = history[-1].topic
        row = {
            "draft": id,
            "type": topic.facets.get(TYPE_FACET, ""),
            "question": topic.question,
            "key": "".join(topic.references[:1]),
            "answerable": "no" if topic.answerable is False else "yes",
            "sources": "\n\n".join(
                f"[{passage.id}]\n{passage.text}" for passage in source_passages(snapshot, topic)
            ),
        }
        if any(notes.values()):
            row["to_know"] = "\n".join(notes[id])
        rows.append(row | {"decision": ""})
    write_file(path, question_sheet(path, rows))


def _has_unread_work(path: Path, waiting: dict[str, History]) -> bool:
    try:
        rows = [row for row in RowFile(path).rows() if row.text(["draft"]) in waiting]
    except AssayError:  # the file is not a table, so it is not a sheet
        return False
    topics = ((row, waiting[row.text(["draft"])][-1].topic) for row in rows)
    return any(row.text(["decision"]).strip() or _with_edits(row, topic) != topic for row, topic in topics)


def _draft_id(history: History) -> str:
    return f"q-{history[-1].topic.id}-v{len(history)}-{_checksum(history[-1])}"


def _checksum(wording: Revision) -> str:
    """Hash the question, so that a sheet from one study cannot decide on another study's questions."""
    return digest_of(wording.topic.question)[:4]


def _apply_row(snapshot: Snapshot, by: str, row: Row) -> tuple[RevisionStep, str] | None:
    """Store a row's edits as the reviewer's revision, and then its decision. Return the decision and the id."""
    for column in ("draft", "question", "decision"):
        row.require([column])
    draft = _DRAFT_ID.fullmatch(row.id(["draft"]))
    history, version = (history_of(snapshot, draft[1]), int(draft[2])) if draft else ([], 0)
    if not draft or not 0 < version <= len(history) or _checksum(history[version - 1]) != draft[3]:
        raise row.error(f"this study has no draft {row.id(['draft'])}. Use the study that wrote the sheet.")
    written = " ".join(words(row.text(["decision"]))) or row.text(["decision"]).strip()
    if written and written not in _DECISIONS:
        raise row.error(f"`decision` is {written!r:.40}. Write approve or reject, or leave it empty.")
    step, shown, last = _DECISIONS.get(written), history[version - 1], history[-1]
    wanted = _with_edits(row, shown.topic)
    is_edited = wanted != shown.topic and step != "rejected"
    if not step and (not is_edited or last.topic == wanted):
        return None
    made = history[decisions.last_decision(history) - 1]
    if made.step == (step or "rejected") and (step != "approved" or made.topic == wanted):
        return None  # the sheet was read before
    if any(later.by != by or later.step != "written" for later in history[version:]):
        remedy = "Remove the row, or write a new sheet."
        raise row.error(f"meanwhile this question was {last.step} by {last.by}. {remedy}")
    try:
        if step != "rejected" and last.topic != wanted:
            write_question(Snapshot(snapshot.db), by, wanted, len(history))
        if is_edited:  # a spreadsheet may have turned a reference answer into a date
            reference = quoted(wanted.references[0]) if wanted.references else "none"
            log.info(f"Revised {wanted.id}: {quoted(wanted.question)}. Reference answer: {reference}.")
        if not step:
            return None
        newest = len(history_of(snapshot, wanted.id))
        return step, decisions.decide(snapshot, by, wanted.id, newest, step, may_be_own=shown.by != by)
    except AssayError as error:
        raise row.error(str(error)) from error


def _with_edits(row: Row, topic: Topic) -> Topic:
    """Apply a row's edits to its topic. Spreadsheets change spacing and line breaks, so those are not edits."""
    question, reference = row.text(["question"]).strip(), row.text(["key"]).strip()
    answerable = read_yes_or_no(row, ["answerable"])
    if digest_of(question) != digest_of(topic.question):
        topic = replace(topic, question=question)
    if row.has("key") and digest_of(reference) != digest_of("".join(topic.references[:1])):
        topic = replace(topic, references=(reference, *topic.references[1:]) if reference else ())
    if answerable is not None and answerable != (topic.answerable is not False):
        topic = replace(topic, answerable=answerable, references=topic.references if answerable else ())
    return topic
