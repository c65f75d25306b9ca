"""These functions write the notes under a table of scores: whose labels count, what is left out, what to distrust."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress

import numpy as np

from assay.data.snapshot import PEOPLE, RELEVANCE, LabelSet, Snapshot
from assay.data.store.nuggets import is_in_doubt
from assay.records import repeated_run
from assay.scoring.grid import Grid
from assay.scoring.learned import learning_notes
from assay.scoring.logs import logs_of, sample_notes
from assay.scoring.measures.rating import RatingGrid
from assay.scoring.measures.usage import MIN_PERCENTILE_TOPICS, PercentileGrid, UsageGrid
from assay.scoring.stats.arrays import TOLERANCE, positions
from assay.text.formatting import value_text
from assay.wording import argument, call, counted, quoted, some


def no_labels_notes(snapshot: Snapshot, rubrics: Sequence[str], by: str | None) -> Iterator[str]:
    """Say how to get labels for these rubrics, which have none."""
    for name in rubrics:
        yield f"There are no {name} labels{f' by {by}' if by else ''}. {call('judge', name)} makes them."
    for top, name in RELEVANCE.items() if snapshot.relevance.name in rubrics else ():
        if top != snapshot.relevance_scale and snapshot.names(snapshot.rubric(name)):
            yield f"The labels of {name} are on another scale. {call('add', relevance_scale=top)} goes back to it."


def label_notes(snapshot: Snapshot, label_set: LabelSet, override: bool, corrected: bool) -> list[str]:
    """Say what a reader should know about whose labels count under one rubric."""
    rubric, people = label_set.rubric, snapshot.label_set(label_set.rubric, PEOPLE)
    if override:
        warning = "Warning: people's labels override the model's, which holds some runs to another standard."
        return [warning, *label_set.dispute_notes]
    if corrected:
        return people.dispute_notes
    if learned := learning_notes(snapshot, label_set):
        return learned
    unused = people.values.keys() - snapshot.items(rubric).empty
    if not (unused and label_set.is_by_model):
        return label_set.dispute_notes
    options = f"{argument('corrected', True)}, {argument('override', True)} or {argument('by')}"
    return [
        f"Not used: {counted(len(unused), f'{rubric.name} label')} by people. {call('score')} uses them with "
        f"{options}, and {call('learn', rubric.name)} fits the judge to them."
    ]


def nugget_cautions(snapshot: Snapshot) -> Iterator[str]:
    """Warn of nuggets that a model drafted, and that may be wrong."""
    lists = [listed for topic, listed in snapshot.nuggets.items() if topic in snapshot.topics]
    if drafts := sum(listed.origin in ("draft", "extended") for listed in lists):
        yield (
            f"The nuggets of {drafts:,} of {counted(len(lists), 'topic')} are a model's drafts that nobody has "
            f"read. A wrong nugget gives wrong scores: read and save them in `assay serve STUDY`."
        )
    local = (listed.topic for listed in lists if (listed.origin, listed.by) == ("draft", "local"))
    if follow_ups := [topic for topic in local if snapshot.history(topic)]:
        yield (
            "The local drafter follows a conversation poorly, so the nuggets of "
            f"{counted(len(follow_ups), 'follow-up')} may answer another question: {some(follow_ups)}. "
            "Give those a reference answer, or use a chat judge."
        )
    if unanswered := [quoted(snapshot.shown_questions[topic]) for topic in snapshot.thought_unanswerable]:
        yield (
            f"The drafter found no answer in any run's passages for {counted(len(unanswered), 'question')}, which "
            f"therefore count for no run: {some(dict.fromkeys(unanswered))}. Retrieval or the drafter may have "
            "missed the answer. To settle that, add a reference answer or an `answerable` column."
        )
    in_doubt = (quoted(snapshot.shown_questions[one.topic]) for one in lists if is_in_doubt(snapshot.db, one))
    if named := some(dict.fromkeys(in_doubt), 10):
        yield f"The drafter is unsure whether the passages answer {named}. Read these first."


def coverage_notes(
    snapshot: Snapshot, grids: Sequence[Grid], label_sets: Mapping[str, LabelSet]
) -> Iterator[str]:
    """Say which runs, topics and items are left out of the scores, or score 0 by default."""
    if snapshot.with_older_versions:
        count = len(snapshot.with_older_versions.versions) - len(snapshot.versions)
        yield f"Left out: {counted(count, 'older version')}, which {call('trend')} shows."
    yield from snapshot.errata_notes
    if runs := some(sorted({run for run, _ in snapshot.unfinished}), 3):
        topics = counted(len(snapshot.unfinished), "topic")
        yield f"In no score: {topics} on which the call to the system failed, in {runs}."
    yield from sample_notes(snapshot)
    yield from _unasked(snapshot, grids[0])
    yield from _unanswered(snapshot, [grid for grid in grids if not grid.is_of_rankings])
    without_text = {
        name: len(snapshot.items(labels.rubric).no_text - labels.given.keys())
        for name, labels in label_sets.items()
        if labels.was_judged_here
    }
    if items := ", ".join(counted(count, f"{name} item") for name, count in without_text.items() if count):
        yield f"Not judged, and in no score, for lack of passage text: {items}."
    answers = snapshot.answers.values() if "support" in label_sets else ()
    if invented := Counter(answer.run for answer in answers for _ in answer.invented_citations):
        runs = _counts_by_run(invented.most_common(), "citation", 10)
        yield f"Citations to no source that the answer lists count as unsupported: {runs}."


def _counts_by_run(counts: Iterable[tuple[str, int]], noun: str, limit: int) -> str:
    return some((f"{run} ({counted(count, noun)})" for run, count in counts), limit)


def _unasked(snapshot: Snapshot, grid: Grid) -> Iterator[str]:
    """Name the runs that lack some test questions. No run is expected to answer a log's requests."""
    if grid.unasked is None:
        return
    logs = logs_of(snapshot)
    is_test = np.array([topic not in logs.topics for topic in grid.topics])
    asked, total = zip(grid.runs, (is_test & ~grid.unasked).sum(1), strict=True), is_test.sum()
    if lacking := [(run, count) for run, count in asked if count < total and (count or run not in logs.runs)]:
        yield (
            f"Asked only some of the {total:,} topics: {_counts_by_run(lacking, 'topic', 10)}. A score is over its "
            "run's own topics, while ranks and comparisons go by the topics that runs share."
        )


def _unanswered(snapshot: Snapshot, grids: list[Grid]) -> Iterator[str]:
    """Name the unanswered topics, if some measure scores them 0. Other measures have notes of their own."""
    if all(g.lower_is_better or g.measure == "Length" or isinstance(g, RatingGrid) for g in grids):
        return
    by_run, order = defaultdict(list), positions(snapshot.topics)
    for run, topic in sorted(snapshot.unanswered, key=lambda cell: (cell[0], order[cell[1]])):
        by_run[run].append(topic)
    if named := some((f"{run} ({some(topics, 3)})" for run, topics in by_run.items()), 3):
        where = " where higher is better" if any(grid.lower_is_better for grid in grids) else ""
        yield f"Scored 0{where}: {counted(len(snapshot.unanswered), 'unanswered topic')}, in {named}."


def measure_notes(grids: Iterable[Grid]) -> list[str]:
    """Return each of the grids' notes once, after the names of the measures that it applies to."""
    applies_to = defaultdict(list)
    for grid in grids:
        for note in (*grid.notes, *_left_out(grid)):
            applies_to[note].append(grid.measure)
    return [f"{', '.join(names)}. {note}" for note, names in applies_to.items()]


def _left_out(grid: Grid) -> Iterator[str]:
    if grid.measure == "Length" or isinstance(grid, RatingGrid):
        return
    counts = grid.unscored.sum(1)
    runs = _counts_by_run(compress(zip(grid.runs, counts, strict=True), counts), "topic", 3)
    if runs and isinstance(grid, UsageGrid):
        yield f"Left out: answers that are empty or have no figure, in {runs}."
    elif runs:
        topics = counted(int(counts.sum()), "topic")
        yield f"Left out of their run's mean: {topics} with no answer, or nothing judged, in {runs}."
    sizes = grid.stats().effective_size if isinstance(grid, PercentileGrid) else ()
    if any(0 < size < MIN_PERCENTILE_TOPICS for size in sizes):
        yield f"A 95th percentile has an interval only from {MIN_PERCENTILE_TOPICS} independent topics on."


def dependence_notes(grid: Grid) -> Iterator[str]:
    """Say which topics are not independent, and how far a system differs from itself when it is asked again."""
    if grid.clusters is not None:
        topics = f"The {len(grid.topics):,} topics"
        count = counted(int(grid.clusters.max()) + 1, grid.cluster_name)
        if grid.cluster_name == "conversation":
            yield f"{topics} are turns of {count}. Intervals and tests take each as a whole."
        elif grid.copies is None and not grid.is_of_rankings:
            yield f"{topics} ask only {count}. Intervals and tests take the repeats of each as a whole."
        else:
            remedy = "If they are different questions, give each its own reference answer or wording."
            yield f"{topics} ask only {count}, and each counts once. {remedy}"
    repeats: dict[str, list[int]] = {run: [] for run in grid.runs}
    for row in np.flatnonzero(grid.has_score).tolist():
        for run in repeats.keys() & {grid.runs[row], repeated_run(grid.runs[row])}:
            repeats[run].append(row)
    for run, rows in repeats.items():
        if len(rows) > 1:
            scores, values = grid.means()[0][rows], grid.values[rows]
            varying = int((np.fmax.reduce(values) - np.fmin.reduce(values) > TOLERANCE).sum())
            low, high = (value_text(grid.measure, score) for score in (scores.min(), scores.max()))
            yield (
                f"{run}'s own noise: asked {len(rows)} times, it has {grid.measure} from {low} to {high}, and "
                f"differs from itself on {varying:,} of {counted(len(grid.topics), 'topic')}."
            )
