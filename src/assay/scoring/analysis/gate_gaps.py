"""What a gate cannot check: missing answers and labels, and topics that its measure does not cover."""

from collections import Counter
from collections.abc import Collection, Mapping

from assay.data.snapshot import Snapshot
from assay.data.units import unit_of
from assay.records import Cell
from assay.scoring.analysis.gate_rules import GateRules
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.grid import Grid, Measure
from assay.scoring.logs import logs_of
from assay.scoring.measures.usage import UsageGrid
from assay.scoring.scores import Scoring
from assay.wording import counted, quoted, some


def topics_of(snapshot: Snapshot, grid: Grid, run: str) -> list[str]:
    """Return the grid's topics for which the run has an answer or a ranking, or on which its call failed."""
    given: Collection[Cell] = snapshot.rankings if grid.is_of_rankings else snapshot.answers
    return [topic for topic in grid.topics if (run, topic) in given or (run, topic) in snapshot.unfinished]


def uncovered_topics(snapshot: Snapshot, grid: Grid, run: str) -> str:
    """Say how many of the run's topics the measure covers, unless that is all of them."""
    answered = {topic for name, topic in snapshot.answers if name == run}
    covered = answered.intersection(grid.topics)
    if len(covered) == len(answered):
        return ""
    return f"{grid.measure} covers only {len(covered):,} of the {len(answered):,} topics that {run} answered"


def missing_answers(snapshot: Snapshot, grid: Grid, rules: GateRules, baseline: str) -> str:
    """Say which of the answers or rankings that are due the run lacks.

    The baseline's are due. For a floor or with no baseline, so are all those whose absence would not lower the score.
    But a log owes no answer to what its users did not ask, and no run owes one to another log's requests.
    """
    if grid.is_of_rankings:
        kind, given = "ranking", set(snapshot.rankings)
    else:
        kind, given = "answer", snapshot.answers.keys() - snapshot.silent
    run = rules.run
    excused = _excused(snapshot, run)
    due = [topic for name, topic in given if name == baseline and topic not in excused]
    lacking = [topic for topic in due if (run, topic) not in given]
    whose = f"that {baseline} has"
    if not lacking and (grid.measure in rules.floors or not baseline):
        due, whose = [topic for topic in grid.topics if topic not in excused], "that are due"
        absent = (topic for topic in due if (run, topic) not in given)
        is_left_out = grid.lower_is_better and not baseline
        lacking = [topic for topic in absent if is_left_out or (run, topic) in snapshot.unasked]
    if not lacking:
        return ""
    named = named_topics(snapshot.shown_questions, sorted(lacking))
    return f"{run} lacks {len(lacking):,} of the {counted(len(due), kind)} {whose}: {named}"


def _excused(snapshot: Snapshot, run: str) -> set[str]:
    """Return the topics that the run was not asked, and need not be. A log that replays a test set needs all of it."""
    logs, topics = logs_of(snapshot), snapshot.published
    requests = {
        id for id, topic in topics.items() if id in logs.topics and (topic.from_answers or topic.repeats)
    }
    unasked = {id for id in topics if (run, id) not in snapshot.stored_answers}
    is_traffic = run in logs.runs and topics.keys() - unasked <= requests
    return unasked if is_traffic else unasked & requests


def named_topics(questions: Mapping[str, str], topics: list[str]) -> str:
    """Quote the first few questions. A table's topics have hashes for ids, which tell a reader nothing."""
    return some((quoted(questions.get(topic, topic)) for topic in topics), 3)


def missing_labels(
    snapshot: Snapshot,
    scoring: Scoring,
    measure: Measure,
    runs: list[str],
    allow_missing_text: bool,
) -> list[str]:
    """Say what the scores of these runs lack, besides answers that the baseline has."""
    grid, failed = scoring.grids[measure.name], Counter(run for run, _ in snapshot.unfinished)
    gaps = [f"the call to {run} failed on {counted(failed[run], 'topic')}" for run in runs if failed[run]]
    if isinstance(grid, UsageGrid):
        cells = (ids for at, ids in grid.cells() if ids[0] in runs and not grid.judged[at])
        if unknown := sum(ids in snapshot.answers and ids not in snapshot.silent for ids in cells):
            gaps.append(f"{counted(unknown, 'answer')} with no figure for it")
    if measure.rubric is None:
        return gaps
    label_set = scoring.label_sets[measure.rubric]
    if isinstance(grid, CorrectedGrid):
        rows = [grid.runs.index(run) for run in runs]
        missing, no_text = (
            int(grid.waiting[rows].sum() + grid.ppi.unreached[rows].sum()),
            int(grid.total[rows].sum() - grid.items[rows].sum()),
        )
    else:
        ranked = {
            (topic, p)
            for (run, topic), ranking in snapshot.rankings.items()
            if run in runs
            for p in ranking.passages
        }
        lacking = [
            key
            for key in snapshot.items(label_set.rubric)
            if key not in label_set.labels
            if key.run in runs
            or (not key.run and label_set.was_judged_here and (key.topic, key.passage) in ranked)
        ]
        missing = sum(key not in snapshot.items(label_set.rubric).no_text for key in lacking)
        no_text = len(lacking) - missing
    remedy = " (`assay sample` draws some for people)" if isinstance(grid, CorrectedGrid) else ""
    gaps += [f"{counted(missing, 'item')} failed or unlabelled{remedy}"] if missing else []
    if no_text and not allow_missing_text:
        gaps.append(f"{counted(no_text, 'item')} with no passage text (--allow-missing-text accepts those)")
    # Those topics count for no run, so a system that retrieves little would be checked on little.
    guessed = set(snapshot.thought_unanswerable) - set(grid.topics)
    if 2 * len(guessed) > len(snapshot.topics):
        gaps.append(
            f"no passage seems to answer {counted(len(guessed), 'question')}; mark them with `answerable`"
        )
    return gaps + unit_of(label_set.rubric).gaps(snapshot)
