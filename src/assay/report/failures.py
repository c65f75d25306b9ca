"""This module presents a run's failures by subject, and writes the sheet that turns them into test questions."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from assay.data.exported_files import write_export
from assay.data.formats.column_names import CALL_ERROR
from assay.data.formats.messages import message_rows
from assay.data.formats.serializers import json_line
from assay.data.formats.sheets import check_ending, spreadsheet
from assay.data.snapshot import Snapshot
from assay.data.store.database import Database
from assay.data.store.exports import was_edited
from assay.errors import AssayError
from assay.report.diff import MAX_ANSWER_CHARS
from assay.report.leaderboard import attribution
from assay.report.results import Result
from assay.report.tables import BlockTable, TableRow, TextTable
from assay.scoring.analysis.failures import FailingQuestion, failure_reasons, group_by_subject
from assay.scoring.logs import sample_notes
from assay.scoring.scores import Scoring
from assay.text.redaction import redacted
from assay.wording import all_of, counted, quoted, shortened, some

EXAMPLES_PER_SUBJECT = 2
MAX_SHEET_ANSWER_CHARS = 2000
COLUMNS_TO_FILL = ("ground_truth", "contains", "not_contains", "expected_tools", "answerable")
_ANSWERABLE = {"yes": "The system should answer it.", "no": "The system should decline it."}
_TASK = "Delete the rows you do not want as tests. For the rest, fill in a reference answer, checks or tools."


class Failures(Result):
    """`subjects`, those with the most failures first, have a `name`, `failures`, `requests` and failing `questions`.

    `failed_calls` counts the errors of the calls that gave no answer. Those calls belong to no subject.
    """

    def __init__(self, snapshot: Snapshot, scoring: Scoring, run: str, groups: Sequence[int] = ()) -> None:
        """`snapshot` must hold only this run. `groups` are the numbers of the subjects to keep, counted from 1."""
        reasons = failure_reasons(snapshot, scoring, run)
        found = dict(enumerate(group_by_subject(snapshot, run, reasons), 1))
        if unknown := sorted(set(groups) - found.keys()):
            raise AssayError(f"There is no group {unknown[0]}: {run} has {counted(len(found), 'group')}.")
        self._numbered = {number: found[number] for number in sorted(set(groups) or found)}
        self.subjects = list(self._numbered.values())
        errors = (snapshot.stored_answers[cell].columns[CALL_ERROR] for cell in sorted(snapshot.unfinished))
        self.failed_calls = Counter(map(redacted, errors))
        failures, measures = sum(map(bool, reasons.values())), all_of([one.name for one in scoring.measures])
        self.summary = f"{run} fails on {failures:,} of {counted(len(reasons), 'answer')}, by {measures}."
        self.notes = notes = []
        if unjudged := sum(topic not in reasons for _, topic in snapshot.answers):
            notes.append(f"Not counted, as they are not fully judged: {counted(unjudged, 'answer')}.")
        if causes := some((f"{quoted(error)} ({n:,})" for error, n in self.failed_calls.most_common()), 3):
            notes.append(f"Not counted, as the call to the system failed: {causes}.")
        if failures and any(label_set.is_by_model for label_set in scoring.label_sets.values()):
            notes.append("A judge can be wrong on one answer, so read each before you make it a test.")
        notes += [*sample_notes(snapshot), *attribution(scoring)]

    def rows(self) -> list[dict[str, Any]]:
        """Return a row for each distinct failing question, with its subject's counts."""
        return [
            {
                "group": number,
                "subject": name,
                "failures": failures,
                "requests": requests,
                "rate": failures / requests,
            }
            | failing._asdict()
            | {"history": message_rows(failing.history)}
            for number, (name, failures, requests, questions) in self._numbered.items()
            for failing in questions
        ]

    def tables(self) -> list[TextTable]:
        counts, examples = list[TableRow](), []
        for number, (name, failures, requests, questions) in self._numbered.items():
            counts.append([number, name, failures, requests, f"{failures / requests:.0%}"])
            for failing in questions[:EXAMPLES_PER_SUBJECT]:
                texts = (shortened(text, MAX_ANSWER_CHARS) for text in (failing.question, failing.answer))
                examples.append([f"{number}. {name}", *texts, _why(failing)])
        return [
            TextTable(["Group", "Subject", "Failures", "Answers", "Rate"], counts, (), self.summary),
            BlockTable(
                ["Subject", "Question", "Answer", "Why"], examples, self.notes, "Examples" if examples else ""
            ),
        ]

    def write_sheet(self, db: Database, path: Path) -> int:
        """Write the distinct failing questions as a sheet of topics, and return how many there are.

        The columns `response` and `result` are ignored in a table of topics, so they become no reference or facet.
        """
        check_ending(path)
        rows: list[dict[str, Any]] = [
            {"subject": subject.name, "history": message_rows(failing.history), "question": failing.question}
            | {"response": shortened(failing.answer, MAX_SHEET_ANSWER_CHARS), "result": _why(failing)}
            | dict.fromkeys(COLUMNS_TO_FILL, "")
            for subject in self.subjects
            for failing in subject.questions
        ]
        if not rows:
            raise AssayError(f"{self.summary} So there is nothing to write to {path}.")
        if path.is_file() and was_edited(db, hashlib.sha256(path.read_bytes()).hexdigest()) is not False:
            raise AssayError(
                f"{path}: this file was edited, or did not come from this study, and its content would be lost. "
                "Name another file, or delete it."
            )
        if path.suffix.lower() == ".jsonl":
            content = "".join(map(json_line, rows)).encode()
        else:
            for row in rows:
                row["history"] = json.dumps(row["history"], ensure_ascii=False) if row["history"] else ""
            table = [list(rows[0]), *(list(row.values()) for row in rows)]
            content = spreadsheet(path, table, _ANSWERABLE, {"Task": _TASK})
        write_export(db, path, content, overwrite=False)
        return len(rows)


def _why(failing: FailingQuestion) -> str:
    return f"{failing.why} It failed {failing.times:,} times." if failing.times > 1 else failing.why
