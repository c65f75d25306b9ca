"""This module explains, from two runs' labels and passages, why their scores differ on a topic."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, takewhile
from typing import NamedTuple

import numpy as np

from assay.data.formats.track import criteria
from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units.references import FROM_ANSWER, FROM_REFERENCE
from assay.records import Answer, ItemId, Label, digest_of, with_repeats
from assay.scoring.grid import Grid
from assay.scoring.measures import expectations
from assay.scoring.measures.criteria import net_weights
from assay.scoring.measures.diagnosis import Diagnosis
from assay.scoring.measures.nuggets import NUGGET_F
from assay.scoring.scores import Scoring
from assay.scoring.stats.arrays import TOLERANCE
from assay.text.formatting import change_texts
from assay.wording import all_of, at_fault, counted, quoted

MIN_RELEVANT_LABEL = 2  # "partly answers"
MAX_REASONS_OF_A_KIND = 3
MAX_QUOTED_CHARS = 160

_NUGGET_LOST = "Nugget lost"
_CRITERION_CHANGES = {  # by whether the criterion describes a fault, and whether its label rose
    (False, False): "Criterion no longer met",
    (True, True): "New fault",
    (False, True): "Criterion now met",
    (True, False): "Fault gone",
}


class Reason(NamedTuple):
    kind: str  # a heading such as "Nugget lost", or a whole sentence
    subject: str = ""  # the quoted sentence, nugget or passage that it is about
    ending: str = ""
    in_part: bool = False

    @property
    def heading(self) -> str:
        return f"{self.kind} in part" if self.in_part else self.kind

    def __str__(self) -> str:
        return f"{self.heading}: {self.subject}{self.ending}" if self.subject else self.kind + self.ending


def marked_faults(label: Label) -> Iterator[Reason]:
    """Yield a reason for each of the first few sentences that the judge marked."""
    for (kind, sentence), words in label.faults()[:MAX_REASONS_OF_A_KIND]:
        yield Reason(kind.capitalize(), _quoted(sentence), at_fault(words))


class Explainer:
    """An explainer gives the reasons for the changes in one measure from the run `old` to the run `new`."""

    def __init__(self, snapshot: Snapshot, scoring: Scoring, grid: Grid, old: str, new: str) -> None:
        self._snapshot, self._grid, self._runs = snapshot, grid, (old, new)
        rubric = next(measure.rubric for measure in scoring.measures if measure.name == grid.measure)
        self._main = main = scoring.label_sets.get(rubric or "")
        self._is_of_rankings = rubric == snapshot.relevance.name
        # The measure's own labels come first. The other rubrics' labels are by the same judge, if it has any.
        self._label_sets = {main.rubric.name: main} if main else {}
        for other in snapshot.rubrics:
            if main and other.name not in self._label_sets and snapshot.names(other):
                self._label_sets[other.name] = snapshot.label_set_like(main, other)
        self._diagnosis = Diagnosis(snapshot, main) if "presence" in self._label_sets else None
        own_first = sorted(expectations.MEASURES, key=lambda measure: measure.name != grid.measure)
        self._expectations = [measure.outcomes(snapshot) for measure in own_first]
        checked = scoring.checked.get(rubric or "")
        self._overruled = checked.overruled() if checked else set()
        self._repeats = {run: list(map(grid.runs.index, with_repeats(run, grid.runs))) for run in self._runs}

    def estimated_runs(self, column: int) -> list[str]:
        """Return the runs whose score on a topic is estimated from checks, against the judge's own label."""
        return [run for run in self._runs if (run, self._grid.topics[column]) in self._overruled]

    def explain(self, column: int, before: float, after: float) -> tuple[str, ...]:
        topic, measure = self._grid.topics[column], self._grid.measure
        if runs := self.estimated_runs(column):
            checked = f"similar answers of {all_of(runs)} that were checked"
            return (f"This is an estimate: the judge was wrong on {checked}.",)
        old, new = (self._snapshot.answers.get((run, topic)) for run in self._runs)
        reasons = [*(self._on_rankings(topic) if self._is_of_rankings else self._on_answers(topic, old, new))]
        # NuggetF also penalises length, which explains a drop where no nugget was lost.
        if not reasons or (measure == NUGGET_F.name and old and new and old.text and new.text):
            change = f"{measure} went from {' to '.join(change_texts(measure, before, after))}"
            if old and new and self._main:
                change += f", and the answer from {len(old.text.split()):,} to {counted(len(new.text.split()), 'word')}"
            reasons.insert(sum(reason.kind == _NUGGET_LOST for reason in reasons), Reason(f"{change}."))
        for run, rows in self._repeats.items():
            values = self._grid.values[rows, column]
            if len(rows) > 1 and np.nanmax(values) - np.nanmin(values) > TOLERANCE:
                reasons.append(Reason(f"This may be noise: {run}'s own repeats differ here too."))
        return _merged(reasons)

    def _on_rankings(self, topic: str) -> Iterator[Reason]:
        if unranked := [run for run in self._runs if (run, topic) not in self._snapshot.rankings]:
            yield from (Reason(f"{run} gave no ranking.") for run in unranked)
            return
        yield from self._passages(topic, None, None)
        rankings = (self._retrieved(run, topic, None) for run in self._runs)
        was, now = ({name: rank for rank, name in enumerate(ranking, 1)} for ranking in rankings)
        grades = self._label_sets[self._snapshot.relevance.name].values
        moved = (name for name in was if name in now and now[name] != was[name])
        relevant = (name for name in moved if grades.get(ItemId(topic, passage=name)))
        moves = [Reason("Moved", name, f", from rank {was[name]} to {now[name]}.") for name in relevant]
        yield from _first_few(moves)

    def _on_answers(self, topic: str, old: Answer | None, new: Answer | None) -> Iterator[Reason]:
        silent = [run for run in self._runs if (run, topic) in self._snapshot.silent]
        if old and new and self._grid.measure == expectations.TOOL_F1.name:
            silent = []  # a tool call may be the whole reply
        yield from (Reason(f"{run} gave no answer.") for run in silent)
        if old and new and not silent:
            by_rubric = {
                "assignment": self._nuggets,
                "support": self._citations,
                "presence": self._missed_facts,
                "key_claims": self._reference_claims,
                criteria.RUBRIC: self._criteria,
            }
            for name, label_set in self._label_sets.items():
                yield from by_rubric.get(name, self._whole_answer)(label_set, old, new)
            yield from map(Reason, self._checks_and_calls(old, new))
        if self._main and new:
            yield from self._passages(topic, old, new)

    def _whole_answer(self, label_set: LabelSet, old: Answer, new: Answer) -> Iterator[Reason]:
        key, rubric = ItemId(new.topic, new.run), label_set.rubric
        preference = key._replace(part=old.run)
        if preference in label_set.values and label_set is self._main:
            label = label_set.labels[preference].label
            preferred = rubric.label_names[label.value]
            yield Reason(f"With {new.run} shown first: {preferred}. {label.reason}".rstrip())
        if change := changed_label(label_set, old.topic, self._runs):
            label = label_set.labels[key].label
            names = " → ".join(rubric.label_names.get(value, str(value)) for value in change)
            doubt = "The judge is unsure." if label.review else ""
            parts = f"{rubric.name.capitalize()}: {names}.", label.reason, doubt
            yield from marked_faults(label) if label.marks else [Reason(" ".join(filter(None, parts)))]

    def _nuggets(self, label_set: LabelSet, old: Answer, new: Answer) -> Iterator[Reason]:
        reasons = []
        for nugget in sorted(self._snapshot.nuggets_of(new.topic), key=lambda nugget: not nugget.vital):
            if change := changed_label(label_set, new.topic, self._runs, digest_of(nugget.text)):
                kind = _NUGGET_LOST if change[1] < change[0] else "Nugget gained"
                reasons.append(Reason(kind, _quoted(nugget.text), in_part=min(change) > 0))
        return _first_few(reasons, [_NUGGET_LOST, "Nugget gained"])

    def _missed_facts(self, label_set: LabelSet, old: Answer, new: Answer) -> Iterator[Reason]:
        """Say why each run missed the facts that the other run did not miss for the same cause."""
        assert self._diagnosis is not None
        was, now = (self._diagnosis.missed(answer.run, answer.topic) for answer in (old, new))
        for run, own, other in ((new.run, now, was), (old.run, was, now)):
            kinds = {cause: f"{cause.capitalize()} by {run}" for cause in own.values()}
            facts = (fact for fact, cause in own.items() if cause != other.get(fact))
            reasons = [Reason(kinds[own[fact]], _quoted(fact)) for fact in facts]
            yield from _first_few(reasons, kinds.values())

    def _checks_and_calls(self, old: Answer, new: Answer) -> Iterator[str]:
        """Yield the new outcomes of checks, or else the failures that are gone; and then the newly failed calls."""
        for outcomes in self._expectations:
            was, now = Counter(outcomes(old)), Counter(outcomes(new))
            changed = [outcome.text for outcome in sorted(now - was, key=lambda outcome: outcome.passed)]
            changed = changed or [f"Only in {old.run}. {text}" for text, passed in was - now if not passed]
            yield from changed[: 2 * MAX_REASONS_OF_A_KIND]
        before, after = ([expectations.failure_text(s) for s in a.steps or () if s.error] for a in (old, new))
        yield from [failure for failure in after if failure not in before][:MAX_REASONS_OF_A_KIND]

    def _reference_claims(self, label_set: LabelSet, old: Answer, new: Answer) -> Iterator[Reason]:
        items, lowest = self._snapshot.items(label_set.rubric), label_set.rubric.values[0]

        def unmatched(answer: Answer, side: str) -> list[str]:
            numbered = (ItemId(answer.topic, answer.run, f"{side}{at}") for at in count())
            keys = takewhile(items.__contains__, numbered)
            return [items[key].fields["sentence"] for key in keys if label_set.values.get(key) == lowest]

        for kind, side, answers in (
            ("Claim of the reference answer lost", FROM_REFERENCE, (new, old)),
            ("Not in the reference answer", FROM_ANSWER, (new, old)),
            ("Claim of the reference answer gained", FROM_REFERENCE, (old, new)),
        ):
            own, other = (unmatched(answer, side) for answer in answers)
            yield from _first_few([Reason(kind, _quoted(text)) for text in own if text not in other])

    def _criteria(self, label_set: LabelSet, old: Answer, new: Answer) -> Iterator[Reason]:
        listed, reasons = self._snapshot.criteria.get(new.topic), []
        weights = net_weights(listed.criteria if listed else ())
        for part, weight in sorted(weights.items(), key=lambda entry: -abs(entry[1])):
            change = changed_label(label_set, new.topic, self._runs, part)
            if weight and change:
                (was, now), text = change, _quoted(self._snapshot.criterion_texts[part])
                kind = _CRITERION_CHANGES[weight < 0, now > was]
                reasons.append(Reason(kind, f"{text} (weight {weight:g})", in_part=abs(now - was) == 1))
        return _first_few(reasons, _CRITERION_CHANGES.values())

    def _citations(self, label_set: LabelSet, old: Answer, new: Answer) -> Iterator[Reason]:
        (was, old_tally), (now, new_tally) = (self._support(label_set, answer) for answer in (old, new))
        newly_weak = [Reason(fault, _quoted(text)) for text, fault in now.items() if was.get(text) != fault]
        yield from _first_few(newly_weak, ["Unsupported", "Only partly supported", "Uncited"])
        if label_set is self._main and old_tally != new_tally:  # losing supported sentences also costs
            yield Reason(f"Support of the citations: {old_tally} → {new_tally}.")
        fixed = [text for text, fault in was.items() if fault == "Unsupported" != now.get(text)]
        yield from (Reason("No longer unsupported", _quoted(text)) for text in fixed[:1])

    def _support(self, label_set: LabelSet, answer: Answer) -> tuple[dict[str, str], str]:
        """Return the fault of each weakly supported sentence, and a tally of the labels behind the score."""
        weak, tally = {}, Counter[int | None]()
        for at, sentence in enumerate(answer.sentences):
            cited = sentence.citations[: None if "_all" in self._grid.measure else 1]
            labels = [label_set.values.get(ItemId(answer.topic, answer.run, str(at), name)) for name in cited]
            tally.update(labels)
            if labels and labels[0] in (0, 1):
                weak[sentence.text] = "Only partly supported" if labels[0] else "Unsupported"
            elif not (labels or sentence.is_heading) and label_set is self._main:
                weak[sentence.text] = "Uncited"
        sentences = counted(sum(not sentence.is_heading for sentence in answer.sentences), "sentence")
        return weak, f"{tally[2]} full, {tally[1]} partial and {tally[0]} none, in {sentences}"

    def _passages(self, topic: str, old: Answer | None, new: Answer | None) -> Iterator[Reason]:
        was, now = map(self._retrieved, self._runs, (topic, topic), (old, new))
        labels = self._label_sets.get(self._snapshot.relevance.name)
        grades = {name: labels and labels.values.get(ItemId(topic, passage=name)) for name in (*was, *now)}
        # A model labels some useful passages as unrelated, so its label does not hide a passage that was lost.
        is_trusted = labels and (labels is self._main or not labels.is_by_model)
        lost = [name for name in was if name not in now and not (is_trusted and grades[name] == 0)]
        gained = [name for name in now if name not in was and (grades[name] or 0) >= MIN_RELEVANT_LABEL]
        for kind, names, others in (("No longer retrieved", lost, now), ("Newly retrieved", gained, was)):
            texts = {one.text for one in map(self._snapshot.passage, others if names else ()) if one}
            reasons = []
            for name in sorted(names, key=lambda name: -(grades[name] or 0)):
                passage = self._snapshot.passage(name)
                if not passage:
                    reasons.append(Reason(kind, name))
                elif passage.text not in texts:  # the other run may have the same text under another id
                    reasons.append(Reason(kind, f"{quoted(passage.text, MAX_QUOTED_CHARS // 2)} ({name})"))
            yield from _first_few(reasons)

    def _retrieved(self, run: str, topic: str, answer: Answer | None) -> tuple[str, ...]:
        ranking = self._snapshot.rankings.get((run, topic))
        return (answer and answer.references) or (ranking.passages[: self._snapshot.depth] if ranking else ())


def changed_label(
    label_set: LabelSet, topic: str, runs: Sequence[str], part: str = ""
) -> tuple[int, int] | None:
    """Return two runs' labels for the same item, if both have a label and the labels differ."""
    first, second = (label_set.values.get(ItemId(topic, run, part)) for run in runs)
    return None if first is None or second is None or first == second else (first, second)


def _quoted(text: str) -> str:
    return quoted(text, MAX_QUOTED_CHARS)


def _first_few(reasons: list[Reason], kinds: Iterable[str] = ()) -> Iterator[Reason]:
    """Yield the first few reasons of each kind, in the order of `kinds`, and count the rest."""
    for kind in kinds or dict.fromkeys(reason.kind for reason in reasons):
        of_kind = [reason for reason in reasons if reason.kind == kind]
        yield from of_kind[:MAX_REASONS_OF_A_KIND]
        if len(of_kind) > MAX_REASONS_OF_A_KIND:
            yield Reason(kind, "", f": {len(of_kind) - MAX_REASONS_OF_A_KIND:,} more.")


def _merged(reasons: list[Reason]) -> tuple[str, ...]:
    """Word the reasons. Those with the same subject are joined, so that the subject is quoted only once."""
    groups: dict[object, list[Reason]] = {}
    for reason in dict.fromkeys(reasons):
        groups.setdefault(reason.subject or reason, []).append(reason)
    texts = []
    for first, *later in groups.values():
        additions = (r.ending if r.heading == first.heading else f" {r.heading}.{r.ending}" for r in later)
        texts.append(str(first) + "".join(additions))
    return tuple(texts)
