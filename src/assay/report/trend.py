"""Scores over a series of versions, and where they changed."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from assay.data.releases import is_history, versions_by_system
from assay.data.snapshot import Snapshot
from assay.data.versions import unread_time
from assay.records import Score, Version
from assay.report.glossary import change_words
from assay.report.leaderboard import attribution, score_text
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.scoring.analysis.trend import ChangePoint, change_points
from assay.scoring.grid import ALL_TOPICS
from assay.scoring.scores import Scoring
from assay.text.formatting import value_text
from assay.wording import counted, minute_text, quoted, shortened, some

MOST_QUESTIONS = 3  # that are quoted for a change
MOST_DETAILS = 4  # columns
FEWEST_IN_REPORT = 3  # runs that no project made; two are more likely rivals than versions
LONGEST_DETAIL = 24  # characters
SPENT = ("Latency", "Cost")


class Series(NamedTuple):
    """One system's versions, oldest first."""

    system: str  # empty for the runs that no project made
    versions: list[Version]
    changes: list[ChangePoint]

    @property
    def details(self) -> list[str]:
        """The names of the details that differ among the versions."""
        names = dict.fromkeys(name for version in self.versions for name in version.details)
        return [name for name in names if len({version.details.get(name) for version in self.versions}) > 1]


def series_in_report(snapshot: Snapshot) -> dict[str, list[str]]:
    """Return the series that are sure to be versions: a project's, or runs that differ in time or only by number."""
    return {
        system: runs
        for system, runs in versions_by_system(snapshot).items()
        if (len(runs) > 1 if system else len(runs) >= FEWEST_IN_REPORT and is_history(snapshot, runs))
    }


def trend_measures(scoring: Scoring) -> list[str]:
    """Return the measures that were named; or else those that decide, with latency and cost."""
    if not scoring.is_default:
        return [measure.name for measure in scoring.measures]
    names = [*(measure.name for measure in scoring.deciding), *SPENT]
    return [name for name in dict.fromkeys(names) if name in scoring.grids]


def _direction(change: ChangePoint) -> str:
    return change_words(change.measure)[not change.is_worse]


class Trend(Result):
    """`changes` have the `measure`, the run in which each `began`, the `old` and `new` level, and the `topics` hit."""

    def __init__(self, snapshot: Snapshot, scoring: Scoring, systems: Mapping[str, list[str]]) -> None:
        self.measures, self.release = trend_measures(scoring), snapshot.release
        self._questions, self._held_out = scoring.questions, snapshot.held_out
        grids = [scoring.grids[name] for name in self.measures]
        self._scores = {
            (score.run_id, score.measure): score for grid in grids for score in grid.mean_scores()
        }
        self.series = [
            Series(
                system,
                [snapshot.versions[run] for run in runs],
                [found for grid in grids for found in change_points(grid, runs)],
            )
            for system, runs in systems.items()
        ]
        self.changes = [
            change._replace(topics=self.in_sight(change)) for s in self.series for change in s.changes
        ]
        self.own_notes = list(self._notes())
        self.notes = [*self.own_notes, *attribution(scoring), *scoring.notes_on(self.measures)]

    def score(self, run: str, measure: str) -> Score:
        return self._scores.get((run, measure)) or Score(run, ALL_TOPICS, measure, None, None, None, 0, 0)

    def scores(self, series: Series, measure: str) -> dict[int, Score]:
        """Return the scores of those versions that have one, by their positions."""
        every = (self.score(version.run, measure) for version in series.versions)
        return {place: score for place, score in enumerate(every) if score.value is not None}

    def rows(self) -> list[dict[str, Any]]:
        """Return a row for each run and measure. That in which a change began says which, and the topics hit."""
        began = {(change.began, change.measure): change for change in self.changes}
        rows = []
        for version in (version for series in self.series for version in series.versions):
            for measure in self.measures:
                score, change = self.score(version.run, measure), began.get((version.run, measure))
                rows.append(
                    {"run_id": version.run, "system": version.system or None, "time": version.time or None}
                    | {"commit": version.commit or None, "is_release": version.run == self.release}
                    | {
                        name: getattr(score, name)
                        for name in ("measure", "value", "low", "high", "judged", "total")
                    }
                    | {"change": change and ("worse" if change.is_worse else "better")}
                    | {"topics": change.topics if change else [], "details": version.details}
                )
        return rows

    def tables(self) -> list[TextTable]:
        tables = [self.table(series) for series in self.series]
        for table, series in zip(tables, self.series, strict=True):
            table.notes = [
                f"{self.described(series, change)} {self.hit(change)}".strip() for change in series.changes
            ]
        tables[-1].notes = [*tables[-1].notes, *self.notes]
        return tables

    def table(self, series: Series) -> TextTable:
        marks = {(one.began, one.measure): f" {_direction(one)}" for one in series.changes}
        about = {"Time (UTC)": [minute_text(version.time) for version in series.versions]}
        about["Commit"] = [version.commit[:12] for version in series.versions]
        for name in series.details[:MOST_DETAILS]:
            about[name] = [shortened(one.details.get(name, ""), LONGEST_DETAIL) for one in series.versions]
        about = {name: cells for name, cells in about.items() if any(cells)}
        rows = [
            [
                version.run + " (release)" * (version.run == self.release),
                *(cells[at] for cells in about.values()),
                *(
                    self.score_text(version.run, name) + marks.get((version.run, name), "")
                    for name in self.measures
                ),
            ]
            for at, version in enumerate(series.versions)
        ]
        title = f"{series.system or 'The study'}: {counted(len(rows), 'version')}, oldest first."
        return TextTable(["Run", *about, *self.measures], rows, (), title)

    def score_text(self, run: str, measure: str) -> str:
        return score_text(self.score(run, measure))

    def described(self, series: Series, change: ChangePoint) -> str:
        """Say how the measure moved, and what else was different in the version where that began."""
        versions = {version.run: version for version in series.versions}
        before, began = versions[change.before], versions[change.began]
        old, new = (value_text(change.measure, score) for score in (change.old, change.new))
        when = f"{'in' if change.is_exact else 'in about'} {began.run}"
        if change.ended != began.run:
            when = f"gradually, between about {began.run} and {change.ended}"
        differences = (
            [f"commit {began.commit[:12]}"] if began.commit and began.commit != before.commit else []
        )
        for name in series.details:
            was, now = (shortened(one.details.get(name, "none"), LONGEST_DETAIL) for one in (before, began))
            differences += [f"{name} {was} → {now}"] if was != now else []
        return (
            f"{change.measure} got {_direction(change)} {when}, from {old} to {new}."
            + f" New in {began.run}: {some(differences, MOST_DETAILS)}." * bool(differences)
        )

    def hit(self, change: ChangePoint) -> str:
        """Say which questions moved the most."""
        questions = [quoted(self._questions.get(topic) or topic) for topic in self.in_sight(change)]
        hidden = len(change.topics) - len(questions)
        parts = [some(questions, MOST_QUESTIONS), f"{hidden:,} held out" * bool(hidden)]
        named = "; ".join(filter(None, parts))
        return f"It hit {counted(len(change.topics), 'question')}: {named}." if change.topics else ""

    def command(self, change: ChangePoint) -> str:
        """Return the command that lists a change's answers and reasons."""
        return shlex.join(["assay", "diff", "STUDY", change.before, change.ended, "-m", change.measure])

    def in_sight(self, change: ChangePoint) -> list[str]:
        return [topic for topic in change.topics if topic not in self._held_out]

    def _notes(self) -> Iterator[str]:
        yield (
            "A change is marked where versions differ by more than luck and the judge's bias, on the questions that "
            "they share. For each measure, the probability of any false mark is 5%."
            + " There is none."
            * (not self.changes)
        )
        versions = [version for series in self.series for version in series.versions]
        for version in versions:
            if unread := unread_time(version):
                yield (
                    f"{version.run} goes by when it was added, as {quoted(unread)} is no time that assay can read. "
                    "Write times as 2027-01-31 or 2027-01-31T14:30Z."
                )
                break
        if len({version.time for version in versions}) < len(versions):
            yield "Runs with one time, or none, go by the numbers in their names, or else by the order of adding."
