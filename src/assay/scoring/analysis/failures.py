"""This module finds a run's failing answers, and groups them by the subjects of their questions."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from assay.data.clusters import normalized_turns
from assay.data.snapshot import LabelSet, Snapshot
from assay.errors import AssayError, check_runs
from assay.records import History, ItemId
from assay.scoring.analysis.reasons import marked_faults
from assay.scoring.analysis.subjects import cluster_questions, name_clusters
from assay.scoring.grid import Measure
from assay.scoring.measures import deciding_measures, find_measure
from assay.scoring.measures.expectations import Expectation
from assay.scoring.scores import Scoring
from assay.scoring.stats.arrays import TOLERANCE
from assay.text.formatting import value_text
from assay.wording import argument, some


class FailingQuestion(NamedTuple):
    """A failing question is shown with the first of its answers that failed."""

    topic_id: str
    question: str
    answer: str
    why: str
    times: int  # how often it failed
    history: History


class Subject(NamedTuple):
    name: str
    failures: int
    requests: int  # the answers on this subject that are known to have passed or failed
    questions: list[FailingQuestion]  # the most frequent failures first


def chosen_run(snapshot: Snapshot, run: str | None) -> str:
    """Return the run that was named, or else the study's only run."""
    runs = snapshot.answering_runs
    if run is None and len(runs) != 1:
        remedy = f"Name one with {argument('run')}: {some(runs, 10)}." if runs else "Add some answers first."
        raise AssayError(f"The study has answers of {len(runs):,} runs. {remedy}")
    check_runs([run or runs[0]], runs)
    return run or runs[0]


def failure_measures(snapshot: Snapshot, by: str | None) -> list[Measure]:
    """Return the verdict's measures. Without reference answers, return those for hallucinating and declining."""
    deciding = deciding_measures(snapshot, by)
    if snapshot.headline or not snapshot.is_table_without_references:
        return deciding
    names = "Hallucination", "DeclinedWrongly" if snapshot.unanswerable else "Declined"
    measures = (find_measure(name, snapshot) for name in names)
    labelled = [one for one in measures if snapshot.label_set(snapshot.rubric(one.rubric or ""), by).source]
    return [*labelled, *(one for one in deciding if isinstance(one, Expectation))] if labelled else deciding


def failure_reasons(snapshot: Snapshot, scoring: Scoring, run: str) -> dict[str, list[str]]:
    """Return, by topic, why the run's answer failed, or an empty list if it passed. Unjudged answers are left out.

    An answer fails if it is empty, or if any measure puts it at or below the middle of its scale.
    """
    failed, passed, unjudged = dict[str, list[str]](), [], set()
    empty = {topic for _, topic in snapshot.silent - snapshot.unfinished}
    for measure in scoring.measures:
        name, grid = measure.name, scoring.grids[measure.name]
        if not math.isfinite(sum(grid.scale)):
            raise AssayError(f"{name} has no worst score, so no answer fails by it. Name another measure.")
        check_runs([run], grid.scored_runs, f"a {name} score")
        row, sign = grid.runs.index(run), -1 if grid.lower_is_better else 1
        outcomes = measure.outcomes(snapshot) if isinstance(measure, Expectation) else None
        is_partly_judged = grid.judged[row] < grid.total[row]
        cells = zip(grid.topics, grid.values[row].tolist(), is_partly_judged, strict=True)
        for topic, value, is_open in cells:
            is_good = sign * (value - sum(grid.scale) / 2) > TOLERANCE
            if topic in empty and not is_good:
                failed[topic] = ["The answer is empty."]
            elif is_open:
                unjudged.add(topic)
            elif is_good:
                passed.append(topic)
            elif not math.isnan(value):
                reasons = _judges_reasons(scoring.label_sets.get(measure.rubric or ""), ItemId(topic, run))
                if outcomes:
                    reasons = (one.text for one in outcomes(snapshot.answers[run, topic]) if not one.passed)
                why = " ".join(reasons) or f"{name} is {value_text(name, value)}."
                failed.setdefault(topic, []).append(why)
    return {topic: [] for topic in passed if topic not in unjudged} | failed


def _judges_reasons(label_set: LabelSet | None, key: ItemId) -> Iterator[str]:
    if label_set and key in label_set.values:
        label, rubric = label_set.labels[key].label, label_set.rubric
        summary = f"{rubric.name.capitalize()}: {rubric.label_names[label.value]}. {label.reason}".rstrip()
        yield from map(str, marked_faults(label)) if label.marks else [summary]


def group_by_subject(snapshot: Snapshot, run: str, reasons: dict[str, list[str]]) -> list[Subject]:
    """Group the `failure_reasons` by subject. Return the subjects that have failures, those with the most first."""
    if not any(reasons.values()):
        return []
    topics: dict[str, list[str]] = {}  # by question; a follow-up is read together with the question before it
    for topic in snapshot.published.values():
        if topic.id in reasons:
            topics.setdefault(" ".join(topic.user_turns[-2:]), []).append(topic.id)
    clusters, subjects = cluster_questions(list(topics)), []
    for name, questions in zip(name_clusters(clusters), clusters, strict=True):
        asked = [topic for question in questions for topic in topics[question]]
        if failed := [topic for topic in asked if reasons[topic]]:
            distinct = list(_distinct(snapshot, run, failed, reasons))
            subjects.append(Subject(name, len(failed), len(asked), distinct))
    return sorted(subjects, key=lambda subject: (-subject.failures, subject.requests))


def _distinct(
    snapshot: Snapshot, run: str, failed: Sequence[str], reasons: dict[str, list[str]]
) -> Iterator[FailingQuestion]:
    firsts: dict[tuple[str, ...], str] = {}
    times = Counter(firsts.setdefault(normalized_turns(snapshot.published[topic]), topic) for topic in failed)
    for topic, count in times.most_common():
        answer = snapshot.answers[run, topic].text if (run, topic) in snapshot.answers else ""
        why = " ".join(reasons[topic])
        history = snapshot.history(topic, run)
        yield FailingQuestion(topic, snapshot.question(topic), answer, why, count, history)
