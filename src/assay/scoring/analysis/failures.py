"""A run's failing answers, grouped by the subjects of their questions."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from assay.data.clusters import normalized_turns
from assay.data.snapshot import LabelSet, Snapshot
from assay.errors import AssayError, check_runs
from assay.records import Answer, History, ItemId
from assay.scoring.analysis.reasons import MOST_OF_A_KIND, QUOTED
from assay.scoring.analysis.subjects import names_of, subjects_of
from assay.scoring.grid import Measure
from assay.scoring.measures import deciding_measures, find_measure
from assay.scoring.measures.expectations import Expectation
from assay.scoring.scores import Scoring
from assay.scoring.stats.arrays import TOLERANCE
from assay.text.formatting import value_text
from assay.wording import at_fault, quoted, some


class FailingQuestion(NamedTuple):
    """A question, with the first of its answers that failed."""

    topic_id: str
    question: str
    answer: str
    why: str
    times: int  # that it failed
    history: History


class Subject(NamedTuple):
    name: str
    failures: int
    requests: int  # on this subject, that are known to have passed or failed
    questions: list[FailingQuestion]  # those that failed most often first


def chosen_run(snapshot: Snapshot, run: str | None) -> str:
    """Return the run that was named, or else the study's only one."""
    runs = snapshot.answering_runs
    if run is None and len(runs) != 1:
        remedy = f"Name one with --run: {some(runs, 10)}." if runs else "Add some with `assay add`."
        raise AssayError(f"The study has answers of {len(runs):,} runs. {remedy}")
    check_runs([run or runs[0]], runs)
    return run or runs[0]


def failure_measures(snapshot: Snapshot, by: str | None) -> list[Measure]:
    """Return those that the verdict goes by. Without keys, what can be known is whether a run invents or declines."""
    deciding = deciding_measures(snapshot, by)
    if snapshot.is_table_without_references and not snapshot.headline:
        names = "Hallucination", "DeclinedWrongly" if snapshot.unanswerable else "Declined"
        measures = [find_measure(name, snapshot) for name in names]
        if labelled := [
            m for m in measures if snapshot.label_set(snapshot.rubric(m.rubric or ""), by).source
        ]:
            return [*labelled, *(measure for measure in deciding if isinstance(measure, Expectation))]
    return deciding


def outcomes(snapshot: Snapshot, scoring: Scoring, run: str) -> dict[str, list[str]]:
    """Return, by topic, why the run's answer failed, or an empty list if it passed. An unjudged answer is absent.

    An answer fails if it is empty, or if any measure puts it at or below the middle of its scale.
    """
    faults, passed, unjudged = dict[str, list[str]](), [], set()
    empty = {topic for _, topic in snapshot.silent - snapshot.unfinished}
    for measure in scoring.measures:
        grid = scoring.grids[measure.name]
        if not math.isfinite(sum(grid.scale)):
            raise AssayError(f"{measure.name} has no worst score, so no answer fails by it. Name another.")
        check_runs([run], grid.scored_runs, f"a {measure.name} score")
        row, sign = grid.runs.index(run), -1 if grid.lower_is_better else 1
        explain = _explainer(snapshot, scoring, measure)
        for topic, value, judged, total in zip(
            grid.topics, grid.values[row].tolist(), grid.judged[row], grid.total[row], strict=True
        ):
            is_good = sign * (value - sum(grid.scale) / 2) > TOLERANCE
            if topic in empty and not is_good:
                faults[topic] = ["The answer is empty."]
            elif judged < total:
                unjudged.add(topic)
            elif is_good:
                passed.append(topic)
            elif not math.isnan(value):
                reasons = " ".join(explain(snapshot.answers[run, topic]))
                why = reasons or f"{measure.name} is {value_text(measure.name, value)}."
                faults.setdefault(topic, []).append(why)
    return {topic: [] for topic in passed if topic not in unjudged} | faults


def _explainer(snapshot: Snapshot, scoring: Scoring, measure: Measure) -> Callable[[Answer], Iterator[str]]:
    if isinstance(measure, Expectation):
        outcomes_of = measure.outcomes(snapshot)
        return lambda answer: (text for text, passed in outcomes_of(answer) if not passed)
    return partial(_judges_reasons, scoring.label_sets.get(measure.rubric or ""))


def _judges_reasons(label_set: LabelSet | None, answer: Answer) -> Iterator[str]:
    """Yield what the judge said of the whole answer, if there is such a label."""
    key = ItemId(answer.topic, answer.run)
    if label_set and key in label_set.values:
        label, rubric = label_set.labels[key].label, label_set.rubric
        if not label.marks:
            yield f"{rubric.name.capitalize()}: {rubric.label_names[label.value]}. {label.reason}".rstrip()
        for (kind, sentence), words in label.faults()[:MOST_OF_A_KIND]:
            yield f"{kind.capitalize()}: {quoted(sentence, QUOTED)}{at_fault(words)}"


def by_subject(snapshot: Snapshot, run: str, faults: dict[str, list[str]]) -> list[Subject]:
    """Group the `outcomes`, and return the subjects that have failures, those with the most first."""
    if not any(faults.values()):
        return []
    topics: dict[str, list[str]] = {}  # by question; a follow-up is read with the question before it
    for topic in snapshot.published.values():
        if topic.id in faults:
            topics.setdefault(" ".join(topic.user_turns[-2:]), []).append(topic.id)
    groups: dict[int, list[str]] = {}
    for question, number in zip(topics, subjects_of(list(topics)).tolist(), strict=True):
        groups.setdefault(number, []).append(question)
    subjects = []
    for name, questions in zip(names_of(list(groups.values())), groups.values(), strict=True):
        asked = [topic for question in questions for topic in topics[question]]
        if failed := [topic for topic in asked if faults[topic]]:
            subjects.append(Subject(name, len(failed), len(asked), _distinct(snapshot, run, failed, faults)))
    return sorted(subjects, key=lambda subject: (-subject.failures, subject.requests))


def _distinct(
    snapshot: Snapshot, run: str, failed: Sequence[str], faults: dict[str, list[str]]
) -> list[FailingQuestion]:
    firsts: dict[tuple[str, ...], str] = {}
    times = Counter(firsts.setdefault(normalized_turns(snapshot.published[topic]), topic) for topic in failed)
    return [
        FailingQuestion(
            topic,
            snapshot.question(topic),
            snapshot.answers[run, topic].text if (run, topic) in snapshot.answers else "",
            " ".join(faults[topic]),
            count,
            snapshot.history(topic, run),
        )
        for topic, count in times.most_common()
    ]
