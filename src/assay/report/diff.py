"""This module presents what changed between two runs, topic by topic."""

from collections.abc import Iterator, Sequence
from typing import Any

from assay.data.formats.messages import message_rows
from assay.report.glossary import change_words
from assay.report.results import Result
from assay.report.tables import BlockTable, TextTable
from assay.scoring.analysis.diff import RunDiff, TopicChange
from assay.text.formatting import change_texts
from assay.wording import all_of, call, counted, shortened, some

MAX_ANSWER_CHARS = 300  # in tables; `rows` has whole answers
MAX_STEP_CHARS = 70  # for a step's input, and again for its result
MAX_EDITS = 5
MAX_STEPS = 8


class Diff(Result):
    """`changes`, worst first, have `topic_id`, `question`, `old`, `new`, `change`, both answers, `edits` and `why`."""

    def __init__(self, diffed: RunDiff, notes: Sequence[str] = ()) -> None:
        self.measure, self.changes, self._diffed = diffed.measures[0], diffed.changes, diffed
        self.summary = f"On {all_of(diffed.measures)}, {tally_text(diffed, 'topic')}"
        self.notes = [*_notes(diffed), *notes]

    def rows(self) -> list[dict[str, Any]]:
        left_out = {"history", *(() if _has_steps(self.changes) else ("old_steps", "new_steps"))}
        return [
            {name: value for name, value in change._asdict().items() if name not in left_out}
            | {"why": " ".join(change.why), "edits": "\n".join(change.edits)}
            | ({"history": message_rows(change.history)} if change.history else {})
            for change in self.changes
        ]

    def tables(self) -> list[TextTable]:
        return [self.table(self.changes, self.notes, self.summary)]

    def table(self, changes: Sequence[TopicChange], notes: Sequence[str], title: str) -> TextTable:
        old, new = self._diffed.old, self._diffed.new
        score = self.measure if len(self._diffed.measures) == 1 else "Score"
        header = ["Question", "Changed", score, old, new, "Why"]
        header += [f"Steps of {old}", f"Steps of {new}"] if _has_steps(changes) else []
        return BlockTable(header, (self._cells(change)[: len(header)] for change in changes), notes, title)

    def _cells(self, change: TopicChange) -> list[str]:
        earlier = [message.content for message in change.history if message.role == "user"]
        after = f" (after: {shortened(earlier[-1], MAX_ANSWER_CHARS // 3)})" if earlier else ""
        question = f"{change.topic_id}: {shortened(change.question, MAX_ANSWER_CHARS)}{after}"
        scores = f"{change.measure} " if len(self._diffed.measures) > 1 else ""
        scores += " → ".join(change_texts(change.measure, change.old, change.new))
        scores += f" ({change_words(change.measure)[not change.is_worse]})"
        texts = change.old_answer, change.new_answer
        answers = ["", ""] if texts == (None, None) else map(_excerpt, texts)  # runs may have only rankings
        steps = map(_steps_text, (change.old_steps, change.new_steps))
        edits, why = _first_lines(change.edits, MAX_EDITS), "\n".join(change.why)
        return [question.removesuffix(": "), edits, scores, *answers, why, *steps]


def tally_text(diffed: RunDiff, noun: str) -> str:
    """Say on how many topics the new run is worse, better and the same. `noun` is the word for a topic."""
    mixed = f" ({diffed.mixed:,} of them better on another measure)" if diffed.mixed else ""
    estimated = " These counts are estimated from the checks." if diffed.is_estimated else ""
    worse, better = change_words(diffed.measures[0])
    return (
        f"{diffed.new} is {worse} than {diffed.old} on {counted(len(diffed.worse_topics), noun)}{mixed}, "
        f"{better} on {diffed.better:,} and the same on {diffed.same:,}.{estimated}"
    )


def _notes(diffed: RunDiff) -> Iterator[str]:
    if left := len(diffed.worse_topics) + diffed.better - diffed.held_out - len(diffed.changes):
        yield f"Not shown: {counted(left, 'more change')}."
    if diffed.held_out:
        yield f"Counted, but not shown: {counted(diffed.held_out, 'change')} on held-out questions."
    if diffed.unscored:
        yield f"Not compared, as one run has no score there: {some(diffed.unscored, 10)}."
    if diffed.changes:
        doubt = "A judge can be wrong on one topic. " if diffed.is_by_model else ""
        yield f"{doubt}{call('compare')} says whether the runs differ overall."


def _has_steps(changes: Sequence[TopicChange]) -> bool:
    return any(change.old_steps or change.new_steps for change in changes)


def _first_lines(lines: Sequence[str], limit: int) -> str:
    return "\n".join([*lines[:limit], *([f"And {len(lines) - limit:,} more."] if len(lines) > limit else [])])


def _steps_text(steps: list[dict[str, Any]] | None) -> str:
    if not steps:
        return "(not recorded)" if steps is None else "(none)"
    lines = []
    for number, step in enumerate(steps, 1):
        asked = " ".join(filter(None, [step["kind"], step["name"], shortened(step["input"], MAX_STEP_CHARS)]))
        results = ["result not recorded"] if step["result"] is None else step["result"]
        count = f"{len(results):,} results: " if len(results) > 1 else ""
        got = f"failed: {step['error']}" if step["error"] else count + " | ".join(results)
        lines.append(f"{number}. {asked} → {shortened(got, MAX_STEP_CHARS) or 'nothing'}")
    return _first_lines(lines, MAX_STEPS)


def _excerpt(answer: str | None) -> str:
    """Shorten an answer, but keep the line breaks and indentation that code and tables need."""
    if answer is None:
        return "(no answer)"
    text = "\n".join(filter(str.strip, answer.splitlines())) or "(empty)"
    return f"{text[: MAX_ANSWER_CHARS - 1]}…" if len(text) > MAX_ANSWER_CHARS else text
