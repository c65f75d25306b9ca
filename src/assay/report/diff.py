"""What changed between two runs, topic by topic."""

import textwrap
from collections.abc import Sequence
from typing import Any

from assay.data.formats.messages import message_rows
from assay.report.glossary import change_words
from assay.report.results import Result
from assay.report.tables import TextTable, notes_text
from assay.scoring.analysis.diff import Change, Diffed
from assay.text.formatting import change_texts
from assay.wording import all_of, counted, shortened, some, without_controls

LONGEST = 300  # characters of an answer, where people read it
MOST_EDITS = 5
MOST_STEPS = 8
LONGEST_OF_STEP = 70  # characters of its input, and of its result
WIDTH = 110


class Diff(Result):
    """`changes`, worst first, have `topic_id`, `question`, `old`, `new`, `change`, both answers, `edits` and `why`."""

    def __init__(self, diffed: Diffed, notes: Sequence[str] = ()) -> None:
        self.measure, self.changes, self._diffed = diffed.measures[0], diffed.changes, diffed
        self.summary = f"On {all_of(diffed.measures)}, {tally_text(diffed, 'topic')}"
        self.notes = []
        if left := diffed.worse + diffed.better - diffed.held_out - len(diffed.changes):
            self.notes.append(f"Not shown: {counted(left, 'more change')}.")
        if diffed.held_out:
            self.notes.append(
                f"Counted, but not shown: {counted(diffed.held_out, 'change')} on held-out questions."
            )
        if diffed.unscored:
            self.notes.append(f"Not compared, as one run has no score there: {some(diffed.unscored, 10)}.")
        if diffed.changes:
            doubt = "A judge can be wrong on one topic. " if diffed.is_by_model else ""
            self.notes.append(f"{doubt}`assay compare` says whether the runs differ in all.")
        self.notes = [*self.notes, *notes]

    def rows(self) -> list[dict[str, Any]]:
        left_out = {"history", *(() if _has_steps(self.changes) else ("old_steps", "new_steps"))}
        return [
            {name: value for name, value in change._asdict().items() if name not in left_out}
            | {"why": " ".join(change.why), "edits": "\n".join(change.edits)}
            | ({"history": message_rows(change.history)} if change.history else {})
            for change in self.changes
        ]

    def tables(self) -> list[TextTable]:
        table = self.table(self.changes, self.summary)
        table.notes = self.notes
        return [table]

    def table(self, changes: Sequence[Change], title: str) -> TextTable:
        rows = [
            [_asked(change), _edits(change), self._scores(change), *_answers(change), "\n".join(change.why)]
            for change in changes
        ]
        score = self.measure if len(self._diffed.measures) == 1 else "Score"
        header = ["Question", "Changed", score, self._diffed.old, self._diffed.new, "Why"]
        if _has_steps(changes):
            header += [f"Steps of {run}" for run in (self._diffed.old, self._diffed.new)]
            for row, change in zip(rows, changes, strict=True):
                row += [_steps(change.old_steps), _steps(change.new_steps)]
        return Blocks(header, rows, (), title)

    def _scores(self, change: Change) -> str:
        scores = " → ".join(change_texts(change.measure, change.old, change.new))
        name = f"{change.measure} " if len(self._diffed.measures) > 1 else ""
        return f"{name}{scores} ({change_words(change.measure)[not change.is_worse]})"


def tally_text(diffed: Diffed, noun: str) -> str:
    """Say on how many topics, which are called by `noun`, the new run is worse, better and the same."""
    mixed = f" ({diffed.mixed:,} of them better on another measure)" if diffed.mixed else ""
    estimated = " These counts are estimated from the checks." if diffed.is_estimated else ""
    worse, better = change_words(diffed.measures[0])
    return (
        f"{diffed.new} is {worse} than {diffed.old} on {counted(diffed.worse, noun)}{mixed}, "
        f"{better} on {diffed.better:,} and the same on {diffed.same:,}.{estimated}"
    )


class Blocks(TextTable):
    """Its cells are too long for a terminal's columns, so there each row is a block of lines."""

    line_break = "<br>"

    def text(self) -> str:
        width, blocks = max(map(len, self.header[1:])), []
        for first, *cells in self.rows:
            lines = textwrap.wrap(first, WIDTH)
            for name, cell in zip(self.header[1:], cells, strict=True):
                wrapped = (
                    line
                    for part in cell.splitlines()
                    for line in textwrap.wrap(part, max(WIDTH - width - 4, 40))
                )
                lines += [f"  {'' if at else name:{width}}  {line}" for at, line in enumerate(wrapped)]
            blocks.append("\n".join(lines))
        return (
            without_controls("\n\n".join(filter(None, [self.title, *blocks, notes_text(self.notes)]))) + "\n"
        )


def _asked(change: Change) -> str:
    before = [message.content for message in change.history if message.role == "user"]
    after = f" (after: {shortened(before[-1], LONGEST // 3)})" if before else ""
    return f"{change.topic_id}: {shortened(change.question, LONGEST)}{after}".removesuffix(": ")


def _edits(change: Change) -> str:
    more = [f"And {len(change.edits) - MOST_EDITS:,} more."] if len(change.edits) > MOST_EDITS else []
    return "\n".join([*change.edits[:MOST_EDITS], *more])


def _has_steps(changes: Sequence[Change]) -> bool:
    return any(change.old_steps or change.new_steps for change in changes)


def _steps(steps: list[dict[str, Any]] | None) -> str:
    if not steps:
        return "(not recorded)" if steps is None else "(none)"
    lines = []
    for number, step in enumerate(steps[:MOST_STEPS], 1):
        asked = " ".join(
            filter(None, [step["kind"], step["name"], shortened(step["input"], LONGEST_OF_STEP)])
        )
        results = ["result not recorded"] if step["result"] is None else step["result"]
        count = f"{len(results):,} results: " if len(results) > 1 else ""
        got = f"failed: {step['error']}" if step["error"] else count + " | ".join(results)
        lines.append(f"{number}. {asked} → {shortened(got, LONGEST_OF_STEP) or 'nothing'}")
    more = [f"And {len(steps) - MOST_STEPS:,} more."] if len(steps) > MOST_STEPS else []
    return "\n".join([*lines, *more])


def _answers(change: Change) -> list[str]:
    texts = change.old_answer, change.new_answer
    if texts == (None, None):  # the runs only rank
        return ["", ""]
    return [_opening(text or "") or ("(no answer)" if text is None else "(empty)") for text in texts]


def _opening(answer: str) -> str:
    """Shorten an answer, but keep the lines and the indentation that code and tables need."""
    text = "\n".join(filter(str.strip, answer.splitlines()))
    return f"{text[: LONGEST - 1]}…" if len(text) > LONGEST else text
