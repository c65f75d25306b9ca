"""The topics on which two runs' scores differ, and what in their labels and passages explains that."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.errors import AssayError, check_runs
from assay.records import Answer, History, ItemId, digest_of, with_repeats
from assay.scoring.grid import Grid
from assay.scoring.scores import Scoring
from assay.scoring.stats.intervals import TIE
from assay.text.figures import value_text
from assay.wording import counted, quoted

RELEVANT = 2  # partly answers
MOST_OF_A_KIND = 3
QUOTED = 160  # characters


class Change(NamedTuple):
    topic_id: str
    question: str
    old: float
    new: float
    change: float  # new less old
    is_worse: bool
    old_answer: str | None  # None where the run has none
    new_answer: str | None
    why: tuple[str, ...]
    history: History


class Diffed(NamedTuple):
    measure: str
    old: str
    new: str
    changes: list[Change]  # the worst first
    worse: int
    better: int
    same: int
    unscored: list[str]  # topics on which either run has no score


def diff(
    snapshot: Snapshot, scoring: Scoring, measure: str, old: str, new: str, limit: int | None = None
) -> Diffed:
    grid = scoring.grids[measure]
    scored = [run for row, run in enumerate(grid.runs) if grid.has_score(row)]
    check_runs([old, new], scored, f"a {measure} score")
    if old == new:
        raise AssayError(f"{old} is held against itself. Name two runs.")
    before, after = grid.values[[grid.runs.index(old), grid.runs.index(new)]]
    gains = (before - after if grid.lower_is_better else after - before).round(9)
    changed = [at for at in np.argsort(gains, kind="stable").tolist() if abs(gains[at]) > TIE]
    reasons, changes = _Reasons(snapshot, scoring, grid, old, new), []
    for at in changed[:limit]:
        topic, scores = grid.topics[at], (float(before[at]), float(after[at]))
        old_text, new_text = (
            answer.text if (answer := snapshot.answers.get((run, topic))) else None for run in (old, new)
        )
        changes.append(
            Change(
                topic,
                snapshot.question(topic),
                *scores,
                round(scores[1] - scores[0], 12),
                bool(gains[at] < 0),
                old_text,
                new_text,
                reasons.of(at, *scores),
                snapshot.history(topic, new),
            )
        )
    worse, unscored = int((gains < -TIE).sum()), [grid.topics[at] for at in np.flatnonzero(np.isnan(gains))]
    same = len(gains) - len(changed) - len(unscored)
    return Diffed(measure, old, new, changes, worse, len(changed) - worse, same, unscored)


class _Reasons:
    def __init__(self, snapshot: Snapshot, scoring: Scoring, grid: Grid, old: str, new: str) -> None:
        self._snapshot, self._grid, self._old, self._new = snapshot, grid, old, new
        rubric = next(measure.rubric for measure in scoring.measures if measure.name == grid.measure)
        main = scoring.label_sets.get(rubric or "")
        # The measure's own labels come first. The others are by the same judge, where that has any.
        self._label_sets = {main.rubric.name: main} if main else {}
        for other in snapshot.rubrics:
            if main and other.name not in self._label_sets and snapshot.names(other):
                self._label_sets[other.name] = snapshot.label_set_like(main, other)
        self._repeats = {
            run: [grid.runs.index(name) for name in with_repeats(run, grid.runs)] for run in (old, new)
        }

    def of(self, column: int, before: float, after: float) -> tuple[str, ...]:
        topic, grid = self._grid.topics[column], self._grid
        old, new = (self._snapshot.answers.get((run, topic)) for run in (self._old, self._new))
        found = []
        if grid.runs is self._snapshot.answering_runs:
            silent = (run for run in (self._old, self._new) if (run, topic) in self._snapshot.silent)
            found += [f"{run} gave no answer." for run in silent]
        if old and new and not found:
            for name, label_set in self._label_sets.items():
                explain = {"assignment": self._nuggets, "support": self._citations}.get(
                    name, self._whole_answer
                )
                found += explain(label_set, old, new)
        found += self._passages(topic, old, new) if self._label_sets else ()
        if not found:
            scores = " to ".join(value_text(grid.measure, value) for value in (before, after))
            lengths = (
                f", and the answer from {len(old.text.split()):,} to {counted(len(new.text.split()), 'word')}"
                if old and new
                else ""
            )
            found.append(f"{grid.measure} went from {scores}{lengths}.")
        for run, rows in self._repeats.items():
            if len(rows) > 1 and np.nanmax(values := grid.values[rows, column]) - np.nanmin(values) > TIE:
                found.append(f"This may be noise: {run}'s own repeats differ here too.")
        return tuple(found)

    def _whole_answer(self, label_set: LabelSet, old: Answer, new: Answer) -> Iterator[str]:
        key, rubric = ItemId(new.topic, new.run), label_set.rubric
        was, now = label_set.values.get(ItemId(old.topic, old.run)), label_set.values.get(key)
        if was is None or now is None or was == now:
            return
        label, names = label_set.labels[key].label, {level.value: level.name for level in rubric.labels}
        if not label.marks:
            said = f"{rubric.name.capitalize()}: {names.get(was, was)} → {names.get(now, now)}."
            yield " ".join(filter(None, [said, label.reason, "The judge is unsure." if label.review else ""]))
        for kind, sentence in label.marks[:MOST_OF_A_KIND]:
            yield f"{kind.capitalize()}: {quoted(sentence, QUOTED)}"

    def _nuggets(self, label_set: LabelSet, old: Answer, new: Answer) -> Iterator[str]:
        lost, gained, values = list[str](), list[str](), label_set.values
        for nugget in sorted(self._snapshot.nuggets_of(new.topic), key=lambda nugget: not nugget.vital):
            part = digest_of(nugget.text)
            was, now = (
                values.get(ItemId(old.topic, old.run, part)),
                values.get(ItemId(new.topic, new.run, part)),
            )
            if was is not None and now is not None and was != now:
                how = " in part" if min(was, now) else ""
                (lost if now < was else gained).append(f"{how}: {quoted(nugget.text, QUOTED)}")
        yield from _some("Nugget lost", lost)
        yield from _some("Nugget gained", gained)

    def _citations(self, label_set: LabelSet, old: Answer, new: Answer) -> Iterator[str]:
        was, now = (self._weak_sentences(label_set, answer) for answer in (old, new))
        for fault in ("Unsupported", "Only partly supported", "Uncited"):
            new_ones = [text for text, kind in now.items() if kind == fault and was.get(text) != fault]
            yield from _some(fault, [f": {quoted(text, QUOTED)}" for text in new_ones])
        mended = [text for text, kind in was.items() if kind == "Unsupported" and now.get(text) != kind]
        yield from _some("No longer unsupported", [f": {quoted(text, QUOTED)}" for text in mended[:1]])

    def _weak_sentences(self, label_set: LabelSet, answer: Answer) -> dict[str, str]:
        """An uncited one tells only where support is what is measured."""
        weak, is_measured = {}, next(iter(self._label_sets.values())) is label_set
        for at, sentence in enumerate(answer.sentences):
            if sentence.citations:
                value = label_set.values.get(ItemId(answer.topic, answer.run, str(at), sentence.citations[0]))
                if value in (0, 1):
                    weak[sentence.text] = "Only partly supported" if value else "Unsupported"
            elif is_measured and not sentence.is_heading:
                weak[sentence.text] = "Uncited"
        return weak

    def _passages(self, topic: str, old: Answer | None, new: Answer | None) -> Iterator[str]:
        """Those that are judged not to answer the question make no difference."""
        was, now = self._retrieved(self._old, topic, old), self._retrieved(self._new, topic, new)
        if was == now or (old and not new and not now):
            return
        relevance = self._label_sets["relevance"].values if "relevance" in self._label_sets else {}
        cited = {name for answer in (old, new) if answer for s in answer.sentences for name in s.citations}
        for kind, these, others in (("No longer retrieved", was, now), ("Newly retrieved", now, was)):
            texts = {passage.text for passage in map(self._snapshot.passage, others) if passage}
            grades = {
                name: relevance.get(ItemId(topic, passage=name)) for name in these if name not in others
            }
            # A local judge underrates some passages, so a lost one counts if it is so much as related.
            least = RELEVANT if these is now else 1
            telling = [
                name
                for name, grade in grades.items()
                if name in cited or (these is was if grade is None else grade >= least)
            ]
            passages = {
                name: self._snapshot.passage(name)
                for name in sorted(telling, key=lambda name: -(grades[name] or 0))
            }
            yield from _some(
                kind,
                [
                    f": {quoted(passage.text, QUOTED // 2)} ({name})" if passage else f": {name}"
                    for name, passage in passages.items()
                    if not (passage and passage.text in texts)
                ],
            )

    def _retrieved(self, run: str, topic: str, answer: Answer | None) -> tuple[str, ...]:
        ranking = self._snapshot.rankings.get((run, topic))
        ranked = ranking.passages[: self._snapshot.depth] if ranking else ()
        is_of_answers = self._grid.runs is self._snapshot.answering_runs
        return (answer.references or ranked) if answer and is_of_answers else ranked


def _some(kind: str, details: list[str]) -> Iterator[str]:
    yield from (kind + detail for detail in islice(details, MOST_OF_A_KIND))
    if len(details) > MOST_OF_A_KIND:
        yield f"{kind}: {len(details) - MOST_OF_A_KIND:,} more."
