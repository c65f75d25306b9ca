"""Deciding on waiting questions without the app: by their ids, all at once, or in a sheet."""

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
from assay.data.store.questions import Revision, RevisionStep, revisions
from assay.errors import AssayError
from assay.progress import log
from assay.records import Topic, digest_of
from assay.steps.questions import decisions
from assay.steps.questions import revisions as questions
from assay.steps.questions.plan import FACET
from assay.steps.questions.view import sources_of, to_know
from assay.text.terms import words
from assay.wording import counted, quoted, some

_DECISIONS = dict.fromkeys(
    ("approve", "approved", "accept", "accepted", "yes", "y", "ok", "keep", "true", "1"), True
) | dict.fromkeys(("reject", "rejected", "no", "n", "drop", "false", "0"), False)
_STEPS: dict[bool, RevisionStep] = {True: "approved", False: "rejected"}
_DRAFT = re.compile(r"q-(.+)-v(\d+)-(\w+)")


class Reviewed(NamedTuple):
    approved: list[str]
    rejected: list[str]
    waiting: list[Topic]

    def __str__(self) -> str:
        done = [
            f"{len(ids):,} {what}"
            for what, ids in (("approved", self.approved), ("rejected", self.rejected))
            if ids
        ]
        return f"{', '.join([*done, counted(len(self.waiting), 'question') + ' waiting'])}."


def review(
    snapshot: Snapshot, by: str, approve: Sequence[str], reject: Sequence[str], sheet: Path | None
) -> Reviewed:
    """The sheet's decisions come first, then the rejections; "all" is all that is left."""
    decided: dict[bool, list[str]] = {True: [], False: []}
    for row in RowFile(sheet).rows() if sheet else ():
        if decision := _take_row(snapshot, by, row):
            decided[decision[1]].append(decision[0])
    approve, reject = _ids(approve), _ids(reject)
    if both := [id for id in approve if id in reject]:
        raise AssayError(f"{some(both)} cannot be both approved and rejected. Choose one.")
    named = [(id, is_approved) for is_approved, ids in ((False, reject), (True, approve)) for id in ids]
    for id, is_approved in sorted(named, key=lambda entry: entry[0] == "all"):
        if id == "all":
            decided[is_approved] += decisions.decide_all(snapshot, by, approve=is_approved)
            continue
        if id not in (waiting := questions.pending(snapshot)):
            raise AssayError(f"No question {id!r} is waiting. These are: {some(waiting, 20) or 'none'}.")
        version = len(revisions(snapshot.db)[id])
        decided[is_approved].append(decisions.decide(snapshot, by, id, version, _STEPS[is_approved]))
    return Reviewed(
        decided[True], decided[False], [step.topic for step in questions.pending(snapshot).values()]
    )


def _ids(given: Sequence[str]) -> list[str]:
    """Also from a list with commas, and as a sheet has them."""
    names = (name.strip() for entry in given for name in str(entry).split(","))
    ids = (named[1] if (named := _DRAFT.fullmatch(name)) else name for name in names)
    return list(dict.fromkeys("all" if id.lower() == "all" else id for id in ids))


def _has_unread_work(snapshot: Snapshot, path: Path) -> bool:
    """Whether it is a sheet with a decision or an edit on a question that still waits as the sheet had it."""
    waiting, steps = questions.pending(snapshot), revisions(snapshot.db)
    drafts = {_draft_of(steps[id]): step.topic for id, step in waiting.items()}
    try:
        rows = [
            (row, drafts[name]) for row in RowFile(path).rows() if (name := row.text(["draft"])) in drafts
        ]
    except AssayError:  # no table, and so no sheet
        return False
    return any(row.text(["decision"]).strip() or _as_edited(row, topic) != topic for row, topic in rows)


def _draft_of(steps: Sequence[Revision]) -> str:
    return f"q-{steps[-1].topic.id}-v{len(steps)}-{_mark_of(steps[-1])}"


def write_question_sheet(snapshot: Snapshot, path: Path) -> None:
    if path.is_file() and _has_unread_work(snapshot, path):
        raise AssayError(
            f"{path}: it has decisions or edits that would be lost. Give it to --review, or name another file."
        )
    steps, waiting = (
        revisions(snapshot.db),
        {id: step.topic for id, step in questions.pending(snapshot).items()},
    )
    notes = {id: to_know(snapshot, steps[id]) for id in waiting}
    has_notes = any(notes.values())
    rows = [
        {
            "draft": _draft_of(steps[id]),
            "type": topic.facets.get(FACET, ""),
            "question": topic.question,
            "key": "\n\n".join(topic.references[:1]),
            "answerable": "no" if topic.answerable is False else "yes",
            "sources": "\n\n".join(
                f"[{p.id}]\n{p.text}" for p in map(snapshot.passage, sources_of(topic)) if p
            ),
            **({"to_know": "\n".join(notes[id])} if has_notes else {}),
            "decision": "",
        }
        for id, topic in waiting.items()
    ]
    if not rows:
        raise AssayError("No question is waiting for a decision. Draft some with --count.")
    write_file(path, question_sheet(path, rows))


def _mark_of(revision: Revision) -> str:
    """It keeps the sheet of one study from deciding on the questions of another."""
    return digest_of(revision.topic.question)[:4]


def _take_row(snapshot: Snapshot, by: str, row: Row) -> tuple[str, bool] | None:
    """A changed question or key is a revision by the reviewer, who may then approve it."""
    for name in ("draft", "question", "decision"):
        row.require([name])
    named, all_steps = _DRAFT.fullmatch(row.id(["draft"])), revisions(snapshot.db)
    steps, version = (all_steps.get(named[1], []), int(named[2])) if named else ([], 0)
    if not named or not 0 < version <= len(steps) or _mark_of(steps[version - 1]) != named[3]:
        raise row.error(
            f"this study has no draft {row.id(['draft'])}. Give the sheet to the study that wrote it."
        )
    if (
        written := " ".join(words(row.text(["decision"]))) or row.text(["decision"]).strip()
    ) and written not in _DECISIONS:
        raise row.error(f"`decision` is {written!r:.40}. Write approve or reject, or leave it empty.")
    is_approved, wanted = _DECISIONS.get(written), _as_edited(row, steps[version - 1].topic)
    last, is_edited = steps[-1], wanted != steps[version - 1].topic and is_approved is not False
    if is_approved is None and (not is_edited or last.topic == wanted):
        return None
    made = steps[(decisions.last_decision(steps) or len(steps)) - 1]
    if made.step == _STEPS[bool(is_approved)] and (not is_approved or made.topic == wanted):
        return None  # the sheet was read before
    if any(step.by != by or step.step != "written" for step in steps[version:]):
        raise row.error(
            f"meanwhile this question was {last.step} by {last.by}. Remove the row, or write a new sheet."
        )
    try:
        if is_approved is not False and last.topic != wanted:
            questions.write(Snapshot(snapshot.db), by, wanted, len(steps))
        if is_edited:  # a spreadsheet may have made a date of a key
            key = quoted(wanted.references[0]) if wanted.references else "none"
            log.info(f"Revised: {wanted.id}. {quoted(wanted.question)}, with the key {key}.")
        if is_approved is None:
            return None
        count, was_drafted = len(revisions(snapshot.db)[wanted.id]), steps[version - 1].by != by
        id = decisions.decide(snapshot, by, wanted.id, count, _STEPS[is_approved], may_be_own=was_drafted)
    except AssayError as error:
        raise row.error(str(error)) from error
    return id, is_approved


def _as_edited(row: Row, topic: Topic) -> Topic:
    """Spreadsheets change spacing and line breaks, which is no edit."""
    question, key, answerable = (
        row.text(["question"]),
        row.text(["key"]).strip(),
        read_yes_or_no(row, ["answerable"]),
    )
    if digest_of(question) != digest_of(topic.question):
        topic = replace(topic, question=question.strip())
    if row.has("key") and digest_of(key) != digest_of("".join(topic.references[:1])):
        topic = replace(topic, references=(key, *topic.references[1:]) if key else ())
    if answerable is not None and answerable != (topic.answerable is not False):
        topic = replace(topic, answerable=answerable, references=topic.references if answerable else ())
    return topic
