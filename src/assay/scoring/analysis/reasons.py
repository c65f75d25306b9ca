"""What in two runs' labels and passages explains why their scores differ on a topic."""

from collections import Counter
from collections.abc import Iterator
from itertools import count, islice, takewhile

import numpy as np

from assay.data.formats.track import criteria
from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units.references import FROM_ANSWER, FROM_REFERENCE
from assay.records import Answer, ItemId, digest_of, with_repeats
from assay.scoring.grid import Grid
from assay.scoring.measures import expectations
from assay.scoring.measures.criteria import net_weights
from assay.scoring.measures.diagnosis import Diagnosis
from assay.scoring.measures.nuggets import NUGGET_F
from assay.scoring.scores import Scoring
from assay.scoring.stats.arrays import TOLERANCE
from assay.text.formatting import change_texts
from assay.wording import all_of, at_fault, counted, quoted

RELEVANT = 2  # partly answers
MOST_OF_A_KIND = 3
QUOTED = 160  # characters

_CRITERION_CHANGES = {  # by whether it describes a fault, and whether it became truer
    (False, False): "Criterion no longer met",
    (True, True): "New fault",
    (False, True): "Criterion now met",
    (True, False): "Fault gone",
}


class Reasons:
    def __init__(self, snapshot: Snapshot, scoring: Scoring, grid: Grid, old: str, new: str) -> None:
        self._snapshot, self._grid, self._old, self._new = snapshot, grid, old, new
        rubric = next(measure.rubric for measure in scoring.measures if measure.name == grid.measure)
        self._main = main = scoring.label_sets.get(rubric or "")
        self._relevance = snapshot.relevance.name
        self._is_of_rankings = rubric == self._relevance
        # The measure's own labels come first. The others are by the same judge, where that has any.
        self._label_sets = {main.rubric.name: main} if main else {}
        for other in snapshot.rubrics:
            if main and other.name not in self._label_sets and snapshot.names(other):
                self._label_sets[other.name] = snapshot.label_set_like(main, other)
        self._diagnosis = Diagnosis(snapshot, main) if "presence" in self._label_sets else None
        self._outcomes = {
            measure.name: measure.outcomes(snapshot)
            for measure in sorted(expectations.MEASURES, key=lambda measure: measure.name != grid.measure)
        }
        checked = scoring.checked.get(rubric or "")
        self._overruled = checked.overruled() if checked else set()
        self._repeats = {
            run: [grid.runs.index(name) for name in with_repeats(run, grid.runs)] for run in (old, new)
        }

    def estimated(self, column: int) -> list[str]:
        """Return the runs whose score on that topic is estimated from checks, against the judge's own label."""
        return [run for run in (self._old, self._new) if (run, self._grid.topics[column]) in self._overruled]

    def of(self, column: int, before: float, after: float) -> tuple[str, ...]:
        topic, grid = self._grid.topics[column], self._grid
        if runs := self.estimated(column):
            return (
                f"This is an estimate: the judge was wrong on like answers of {all_of(runs)} that were checked.",
            )
        old, new = (self._snapshot.answers.get((run, topic)) for run in (self._old, self._new))
        found = list(self._of_rankings(topic) if self._is_of_rankings else self._of_answers(topic, old, new))
        if not found or (grid.measure == NUGGET_F.name and old and new and old.text and new.text):
            scores = " to ".join(change_texts(grid.measure, before, after))
            lengths = (
                f", and the answer from {len(old.text.split()):,} to {counted(len(new.text.split()), 'word')}"
                if old and new and self._main
                else ""
            )
            # NuggetF also charges for length, which is the reason for a fall where no nugget was lost.
            lost = sum(reason.startswith("Nugget lost") for reason in found)
            found.insert(lost, f"{grid.measure} went from {scores}{lengths}.")
        for run, rows in self._repeats.items():
            if (
                len(rows) > 1
                and np.nanmax(values := grid.values[rows, column]) - np.nanmin(values) > TOLERANCE
            ):
                found.append(f"This may be noise: {run}'s own repeats differ here too.")
        return _each_sentence_once(found)

    def _of_rankings(self, topic: str) -> Iterator[str]:
        if unranked := [run for run in (self._old, self._new) if (run, topic) not in self._snapshot.rankings]:
            yield from (f"{run} gave no ranking." for run in unranked)
            return
        yield from self._passages(topic, None, None)
        yield from self._moves(topic)

    def _of_answers(self, topic: str, old: Answer | None, new: Answer | None) -> Iterator[str]:
        silent = [run for run in (self._old, self._new) if (run, topic) in self._snapshot.silent]
        if old and new and self._grid.measure == expectations.TOOL_F1.name:
            silent = []  # a call may be the whole reply
        yield from (f"{run} gave no answer." for run in silent)
        if old and new and not silent:
            explainers = {
                "assignment": self._nuggets,
                "support": self._citations,
                "presence": self._diagnosed,
                "key_claims": self._key_claims,
                criteria.RUBRIC: self._criteria,
            }
            for name, label_set in self._label_sets.items():
                yield from explainers.get(name, self._whole_answer)(label_set, old, new)
            yield from self._expectations(old, new)
            failures = [failure for failure in _failures(new) if failure not in _failures(old)]
            yield from failures[:MOST_OF_A_KIND]
        if self._main and new:
            yield from self._passages(topic, old, new)

    def _whole_answer(self, label_set: LabelSet, old: Answer, new: Answer) -> Iterator[str]:
        key, rubric = ItemId(new.topic, new.run), label_set.rubric
        was, now = label_set.values.get(ItemId(old.topic, old.run)), label_set.values.get(key)
        if (pair := key._replace(part=old.run)) in label_set.values and label_set is self._main:
            label = label_set.labels[pair].label
            yield f"With {new.run} shown first: {_name(label_set, label.value)}. {label.reason}".rstrip()
        if was is None or now is None or was == now:
            return
        label = label_set.labels[key].label
        if not label.marks:
            said = f"{rubric.name.capitalize()}: {_name(label_set, was)} → {_name(label_set, now)}."
            yield " ".join(filter(None, [said, label.reason, "The judge is unsure." if label.review else ""]))
        for (kind, sentence), words in label.faults()[:MOST_OF_A_KIND]:
            yield f"{kind.capitalize()}: {quoted(sentence, QUOTED)}{at_fault(words)}"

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

    def _diagnosed(self, label_set: LabelSet, old: Answer, new: Answer) -> Iterator[str]:
        """Say why each run missed the facts that the other did not miss in the same way."""
        assert self._diagnosis is not None
        was, now = (self._diagnosis.missed(answer.run, answer.topic) for answer in (old, new))
        for run, own, other in ((new.run, now, was), (old.run, was, now)):
            for fault in dict.fromkeys(own.values()):
                facts = [fact for fact in own if own[fact] == fault != other.get(fact)]
                yield from _some(f"{fault.capitalize()} by {run}", [f": {quoted(f, QUOTED)}" for f in facts])

    def _expectations(self, old: Answer, new: Answer) -> Iterator[str]:
        """Yield the outcomes that are new, failures first; or, if none is, the failures that are gone."""
        for outcomes in self._outcomes.values():
            was, now = Counter(outcomes(old)), Counter(outcomes(new))
            changed = [outcome.text for outcome in sorted(now - was, key=lambda outcome: outcome.passed)]
            changed = changed or [f"Only in {old.run}. {text}" for text, passed in was - now if not passed]
            yield from changed[: 2 * MOST_OF_A_KIND]

    def _key_claims(self, label_set: LabelSet, old: Answer, new: Answer) -> Iterator[str]:
        was, now = (self._missing_claims(label_set, answer) for answer in (old, new))
        for kind, side, found, other in (
            ("Claim of the key lost", FROM_REFERENCE, now, was),
            ("Not in the key", FROM_ANSWER, now, was),
            ("Claim of the key gained", FROM_REFERENCE, was, now),
        ):
            sentences = (text for its_side, text in found if its_side == side and (side, text) not in other)
            yield from _some(kind, [f": {quoted(text, QUOTED)}" for text in sentences])

    def _missing_claims(self, label_set: LabelSet, answer: Answer) -> list[tuple[str, str]]:
        """Return the side and the text of each sentence that the other side lacks."""
        items, missing = self._snapshot.items(label_set.rubric), []
        for side in (FROM_REFERENCE, FROM_ANSWER):
            keys = (ItemId(answer.topic, answer.run, f"{side}{at}") for at in count())
            for key in takewhile(items.__contains__, keys):
                if label_set.values.get(key) == label_set.rubric.values[0]:
                    missing.append((side, items[key].fields["sentence"]))
        return missing

    def _criteria(self, label_set: LabelSet, old: Answer, new: Answer) -> Iterator[str]:
        listed = self._snapshot.criteria.get(new.topic)
        weights = net_weights(listed.criteria if listed else ())
        found: dict[str, list[str]] = {kind: [] for kind in _CRITERION_CHANGES.values()}
        for part in sorted(weights, key=lambda part: -abs(weights[part])):
            was, now = (label_set.values.get(ItemId(a.topic, a.run, part)) for a in (old, new))
            if weights[part] and was is not None and now is not None and was != now:
                how, text = "" if abs(now - was) > 1 else " in part", self._snapshot.criterion_texts[part]
                kind = _CRITERION_CHANGES[weights[part] < 0, now > was]
                found[kind].append(f"{how}: {quoted(text, QUOTED)} (weight {weights[part]:g})")
        for kind, details in found.items():
            yield from _some(kind, details)

    def _citations(self, label_set: LabelSet, old: Answer, new: Answer) -> Iterator[str]:
        was, now = (self._weak_sentences(label_set, answer) for answer in (old, new))
        for fault in ("Unsupported", "Only partly supported", "Uncited"):
            new_ones = [text for text, kind in now.items() if kind == fault and was.get(text) != fault]
            yield from _some(fault, [f": {quoted(text, QUOTED)}" for text in new_ones])
        tallies = [self._support_tally(label_set, answer) for answer in (old, new)]
        if label_set is self._main and tallies[0] != tallies[1]:
            yield f"Support of the citations: {' → '.join(tallies)}."
        mended = [text for text, kind in was.items() if kind == "Unsupported" and now.get(text) != kind]
        yield from _some("No longer unsupported", [f": {quoted(text, QUOTED)}" for text in mended[:1]])

    def _support_tally(self, label_set: LabelSet, answer: Answer) -> str:
        """Count the labels behind the score, which also falls when supported sentences are dropped."""
        labels = Counter(
            label_set.values.get(ItemId(answer.topic, answer.run, str(at), passage))
            for at, sentence in enumerate(answer.sentences)
            for passage in sentence.citations[: None if "_all" in self._grid.measure else 1]
        )
        sentences = counted(sum(not sentence.is_heading for sentence in answer.sentences), "sentence")
        return f"{labels[2]} full, {labels[1]} partial and {labels[0]} none, in {sentences}"

    def _weak_sentences(self, label_set: LabelSet, answer: Answer) -> dict[str, str]:
        """An uncited one tells only where support is what is measured."""
        weak, is_measured = {}, label_set is self._main
        for at, sentence in enumerate(answer.sentences):
            if sentence.citations:
                value = label_set.values.get(ItemId(answer.topic, answer.run, str(at), sentence.citations[0]))
                if value in (0, 1):
                    weak[sentence.text] = "Only partly supported" if value else "Unsupported"
            elif is_measured and not sentence.is_heading:
                weak[sentence.text] = "Uncited"
        return weak

    def _passages(self, topic: str, old: Answer | None, new: Answer | None) -> Iterator[str]:
        was, now = self._retrieved(self._old, topic, old), self._retrieved(self._new, topic, new)
        if was == now:
            return
        relevance = self._label_sets.get(self._relevance)
        grades = {
            name: relevance and relevance.values.get(ItemId(topic, passage=name)) for name in (*was, *now)
        }
        # A model takes some passages that answer to be unrelated, so its word does not hide one that is lost.
        is_trusted = relevance and (relevance is self._main or not relevance.is_by_model)
        lost = [name for name in was if name not in now and not (is_trusted and grades[name] == 0)]
        gained = [name for name in now if name not in was and (grades[name] or 0) >= RELEVANT]
        for kind, names, others in (("No longer retrieved", lost, now), ("Newly retrieved", gained, was)):
            yield from _some(
                kind, self._described(sorted(names, key=lambda name: -(grades[name] or 0)), others)
            )

    def _described(self, names: list[str], others: tuple[str, ...]) -> list[str]:
        """Without those whose text one of the `others` has, under another id."""
        texts = {passage.text for passage in map(self._snapshot.passage, others if names else ()) if passage}
        return [
            f": {quoted(passage.text, QUOTED // 2)} ({name})" if passage else f": {name}"
            for name, passage in zip(names, map(self._snapshot.passage, names), strict=True)
            if not (passage and passage.text in texts)
        ]

    def _moves(self, topic: str) -> Iterator[str]:
        """Of the relevant passages that both runs rank, those that were highest first."""
        was, now = (
            {name: rank for rank, name in enumerate(self._retrieved(run, topic, None), 1)}
            for run in (self._old, self._new)
        )
        grades = self._label_sets[self._relevance].values
        relevant = (
            name
            for name in was
            if grades.get(ItemId(topic, passage=name)) and now.get(name, was[name]) != was[name]
        )
        yield from _some("Moved", [f": {name}, from rank {was[name]} to {now[name]}." for name in relevant])

    def _retrieved(self, run: str, topic: str, answer: Answer | None) -> tuple[str, ...]:
        ranking = self._snapshot.rankings.get((run, topic))
        ranked = ranking.passages[: self._snapshot.depth] if ranking else ()
        return (answer and answer.references) or ranked


def _each_sentence_once(found: list[str]) -> tuple[str, ...]:
    """Where several reasons quote one sentence, the later ones follow the first without quoting it again."""
    merged: dict[str, str] = {}
    for reason in dict.fromkeys(found):
        kind, _, detail = reason.partition(': "')
        sentence, opening, words = detail.partition(" Wrong words")
        if sentence in merged:
            merged[sentence] += ("" if merged[sentence].startswith(kind) else f" {kind}.") + opening + words
        else:
            merged[sentence or reason] = reason
    return tuple(merged.values())


def _failures(answer: Answer) -> list[str]:
    return [expectations.failure_text(step) for step in answer.steps or () if step.error]


def _name(label_set: LabelSet, value: int) -> str:
    return next((level.name for level in label_set.rubric.labels if level.value == value), str(value))


def _some(kind: str, details: list[str]) -> Iterator[str]:
    yield from (kind + detail for detail in islice(details, MOST_OF_A_KIND))
    if len(details) > MOST_OF_A_KIND:
        yield f"{kind}: {len(details) - MOST_OF_A_KIND:,} more."
