"""What a judge learned from people, or why it declined to."""

from typing import Any

from assay.report.results import Result
from assay.report.tables import TextTable
from assay.steps.learn import LearningResult
from assay.text.formatting import number_text
from assay.wording import counted

_CROSS_VALIDATED = (
    "Agreement with people is cross-validated: no fit saw a label of the answer that it judged."
)


class Learned(Result):
    """`stored` says whether `judge` now has labels. `before` and `after` have `exact` and `kappa`, or are None."""

    def __init__(self, lesson: LearningResult) -> None:
        self._lesson = lesson
        self.judge, self.stored, self.labels = lesson.judge, not lesson.doubt, lesson.basis.labels
        self.before = lesson.gain.before if lesson.gain else None
        self.after = lesson.gain.after if lesson.gain else None
        self.notes = [_CROSS_VALIDATED, *self._on_use()] if lesson.gain else self._on_use()

    def rows(self) -> list[dict[str, Any]]:
        lesson = self._lesson
        figures = {
            f"{name}_{when}": getattr(found, name, None)
            for name in ("exact", "kappa")
            for when, found in (("before", self.before), ("after", self.after))
        }
        about = {"rubric": lesson.rubric, "judge": self.judge, "stored": self.stored, "labels": self.labels}
        return [about | figures | {"declined": lesson.doubt or None}]

    def tables(self) -> list[TextTable]:
        lesson = self._lesson
        rows = [
            [name, *(number_text(figure, 2) for figure in found)]
            for name, found in ((lesson.basis.learned_from or "", self.before), (self.judge, self.after))
            if found
        ]
        title = f"{lesson.rubric}: {self.judge} has learned from {lesson.basis}."
        if lesson.doubt:
            title = f"{lesson.rubric}: declined to learn from {lesson.basis}, as {lesson.doubt}."
        return [TextTable(["Judge", "Exact", "Kappa"], rows or [[self.judge, "–", "–"]], self.notes, title)]

    def _on_use(self) -> list[str]:
        lesson = self._lesson
        if lesson.doubt:
            return [
                "Nothing is stored. More labels may help, and `assay score --corrected` uses these all the same."
            ]
        base, (with_labels, topics) = lesson.basis.learned_from, lesson.basis.topics
        notes = [f"Scores can now go by {self.judge}, and `assay eval` keeps it up to date."]
        if base:
            notes = [
                f"It changes {counted(lesson.changed, 'label')}. {notes[0]} `--by {base}` gives the old ones."
            ]
        if base and with_labels < topics:
            notes.append(
                f"Expect less on the {counted(topics - with_labels, 'topic')} that people have not labelled."
            )
        return notes
