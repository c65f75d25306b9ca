"""A run's failures by subject, and the sheet that turns them into test questions."""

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
from assay.report.diff import LONGEST, Blocks
from assay.report.leaderboard import attribution
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.scoring.analysis.failures import FailingQuestion, by_subject, outcomes
from assay.scoring.logs import sample_notes
from assay.scoring.scores import Scoring
from assay.text.redaction import redacted
from assay.wording import all_of, counted, quoted, shortened, some

EXAMPLES = 2  # of each subject
LONGEST_RESPONSE = 2000  # characters, in a sheet
TO_FILL = ("ground_truth", "contains", "not_contains", "expected_tools", "answerable")
_ANSWERABLE = {"yes": "The system should answer it.", "no": "The system should decline it."}
_TASK = (
    "Delete the rows that you do not want as tests. Fill in a key, checks or expected tools for the others."
)


class Failures(Result):
    """`subjects`, those with the most failures first, have a `name`, `failures`, `requests` and failing `questions`.

    `failed_calls` counts the errors of the calls that gave no answer. Those are in no subject.
    """

    def __init__(self, snapshot: Snapshot, scoring: Scoring, run: str, groups: Sequence[int] = ()) -> None:
        """`snapshot` has only this run. `groups` are the numbers of the subjects to keep, from 1."""
        faults = outcomes(snapshot, scoring, run)
        found = dict(enumerate(by_subject(snapshot, run, faults), 1))
        if unknown := sorted(set(groups) - found.keys()):
            raise AssayError(f"There is no group {unknown[0]}: {run} has {counted(len(found), 'group')}.")
        self._numbered = {number: found[number] for number in sorted(set(groups) or found)}
        self.subjects = list(self._numbered.values())
        errors = (snapshot.stored_answers[ids].columns[CALL_ERROR] for ids in sorted(snapshot.unfinished))
        self.failed_calls = Counter(map(redacted, errors))
        failures, measures = sum(map(bool, faults.values())), [measure.name for measure in scoring.measures]
        self.summary = (
            f"{run} fails on {failures:,} of {counted(len(faults), 'answer')}, by {all_of(measures)}."
        )
        notes = []
        if unjudged := sum(topic not in faults for _, topic in snapshot.answers):
            notes.append(f"Not counted, as they are not fully judged: {counted(unjudged, 'answer')}.")
        if self.failed_calls:
            causes = some((f"{quoted(error)} ({n:,})" for error, n in self.failed_calls.most_common()), 3)
            notes.append(f"Not counted, as the call to the system failed: {causes}.")
        if any(label_set.is_by_model for label_set in scoring.label_sets.values()) and failures:
            notes.append("A judge can be wrong on one answer, so read each before you make it a test.")
        self.notes = [*notes, *sample_notes(snapshot), *attribution(scoring)]

    def rows(self) -> list[dict[str, Any]]:
        """Return a row for each distinct failing question, with its subject's figures."""
        return [
            {
                "group": number,
                "subject": subject.name,
                "failures": subject.failures,
                "requests": subject.requests,
            }
            | {"rate": subject.failures / subject.requests}
            | failing._asdict()
            | {"history": message_rows(failing.history)}
            for number, subject in self._numbered.items()
            for failing in subject.questions
        ]

    def tables(self) -> list[TextTable]:
        counts = [
            [str(number), s.name, f"{s.failures:,}", f"{s.requests:,}", f"{s.failures / s.requests:.0%}"]
            for number, s in self._numbered.items()
        ]
        examples = [
            [
                f"{number}. {subject.name}",
                *(shortened(text, LONGEST) for text in (q.question, q.answer)),
                _why(q),
            ]
            for number, subject in self._numbered.items()
            for q in subject.questions[:EXAMPLES]
        ]
        return [
            TextTable(["Group", "Subject", "Failures", "Answers", "Rate"], counts, (), self.summary),
            Blocks(
                ["Subject", "Question", "Answer", "Why"], examples, self.notes, "Examples" * bool(examples)
            ),
        ]

    def write_sheet(self, db: Database, path: Path) -> int:
        """Write the distinct failing questions as a sheet of topics, and return how many there are.

        A table of topics ignores `response` and `result`, so neither becomes a key or a facet.
        """
        check_ending(path)
        rows: list[dict[str, Any]] = [
            {"subject": subject.name, "history": message_rows(q.history), "question": q.question}
            | {"response": shortened(q.answer, LONGEST_RESPONSE), "result": _why(q)}
            | dict.fromkeys(TO_FILL, "")
            for subject in self.subjects
            for q in subject.questions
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
    return failing.why + f" It failed {failing.times:,} times." * (failing.times > 1)
