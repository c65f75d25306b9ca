"""A trend shows the scores over a series of versions, and where they changed."""

from collections.abc import Iterator, Mapping
from itertools import product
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

MAX_DETAIL_COLUMNS = 4
MAX_DETAIL_CHARS = 24
MIN_RUNS_FOR_TREND = 3  # outside a project, two runs are more likely rivals than versions


class VersionSeries(NamedTuple):
    """A series holds one system's versions, oldest first."""

    system: str  # empty for the runs that no project made
    versions: list[Version]
    changes: list[ChangePoint]

    @property
    def details(self) -> list[str]:
        """Return the names of the details that differ among the versions."""
        names = dict.fromkeys(name for version in self.versions for name in version.details)
        return [name for name in names if len({version.details.get(name) for version in self.versions}) > 1]


def series_in_report(snapshot: Snapshot) -> dict[str, list[str]]:
    """Return the runs that are clearly versions, by system: a project's, or runs that differ in time or number."""
    return {
        system: runs
        for system, runs in versions_by_system(snapshot).items()
        if (len(runs) > 1 if system else len(runs) >= MIN_RUNS_FOR_TREND and is_history(snapshot, runs))
    }


def trend_measures(scoring: Scoring) -> list[str]:
    """Return the measures that the user named, or else the deciding measures with latency and cost."""
    if not scoring.is_default:
        return [measure.name for measure in scoring.measures]
    names = [*(measure.name for measure in scoring.deciding), "Latency", "Cost"]
    return [name for name in dict.fromkeys(names) if name in scoring.grids]


class Trend(Result):
    """Each of `changes` has its `measure`, the run where it `began`, the `old` and `new` level, and its `topics`."""

    def __init__(self, snapshot: Snapshot, scoring: Scoring, systems: Mapping[str, list[str]]) -> None:
        self.measures, self.release = trend_measures(scoring), snapshot.release
        self._questions, self._held_out = scoring.questions, snapshot.held_out
        grids = [scoring.grids[name] for name in self.measures]
        self._scores = {(one.run_id, one.measure): one for grid in grids for one in grid.mean_scores()}
        self.series = []
        for system, runs in systems.items():
            changes = [change for grid in grids for change in change_points(grid, runs)]
            self.series.append(VersionSeries(system, [snapshot.versions[run] for run in runs], changes))
        self._versions = [version for series in self.series for version in series.versions]
        self.changes = [one._replace(topics=self.shown_topics(one)) for s in self.series for one in s.changes]
        self.method_notes = list(self._notes())
        self.notes = [*self.method_notes, *attribution(scoring), *scoring.notes_on(self.measures)]

    def score(self, run: str, measure: str) -> Score:
        return self._scores.get((run, measure)) or Score(run, ALL_TOPICS, measure, None, None, None, 0, 0)

    def scores(self, series: VersionSeries, measure: str) -> dict[int, Score]:
        """Return the scores of the versions that have one, by their positions in the series."""
        every = (self.score(version.run, measure) for version in series.versions)
        return {place: score for place, score in enumerate(every) if score.value is not None}

    def rows(self) -> list[dict[str, Any]]:
        """Return a row for each run and measure. The row where a change began has its direction and its topics."""
        began, rows = {(change.began, change.measure): change for change in self.changes}, []
        for version, measure in product(self._versions, self.measures):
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
            notes = (f"{self.change_text(series, one)} {self.topics_text(one)}" for one in series.changes)
            table.notes = [note.strip() for note in notes]
        tables[-1].notes += self.notes
        return tables

    def table(self, series: VersionSeries) -> TextTable:
        versions, marks = series.versions, {(c.began, c.measure): f" {_direction(c)}" for c in series.changes}
        about = {"Time (UTC)": [minute_text(version.time) for version in versions]}
        about["Commit"] = [version.commit[:12] for version in versions]
        for name in series.details[:MAX_DETAIL_COLUMNS]:
            about[name] = [shortened(version.details.get(name, ""), MAX_DETAIL_CHARS) for version in versions]
        about, rows = {name: cells for name, cells in about.items() if any(cells)}, []
        for run, *cells in zip((version.run for version in versions), *about.values(), strict=True):
            scores = (score_text(self.score(run, m)) + marks.get((run, m), "") for m in self.measures)
            rows.append([f"{run} (release)" if run == self.release else run, *cells, *scores])
        title = f"{series.system or 'The study'}: {counted(len(rows), 'version')}, oldest first."
        return TextTable(["Run", *about, *self.measures], rows, (), title)

    def change_text(self, series: VersionSeries, change: ChangePoint) -> str:
        """Say how the measure moved, and what else was different in the version where the change began."""
        versions = {version.run: version for version in series.versions}
        before, began = versions[change.before], versions[change.began]
        old, new = (value_text(change.measure, score) for score in (change.old, change.new))
        when = f"{'in' if change.is_exact else 'in about'} {began.run}"
        if change.ended != began.run:
            when = f"gradually, between about {began.run} and {change.ended}"
        differences = [f"commit {began.commit[:12]}"] if began.commit not in ("", before.commit) else []
        for name in series.details:
            was, now = (shortened(one.details.get(name, "none"), MAX_DETAIL_CHARS) for one in (before, began))
            differences += [f"{name} {was} → {now}"] if was != now else []
        context = f" New in {began.run}: {some(differences, MAX_DETAIL_COLUMNS)}." if differences else ""
        return f"{change.measure} got {_direction(change)} {when}, from {old} to {new}.{context}"

    def topics_text(self, change: ChangePoint) -> str:
        """Say which questions moved the most."""
        questions = [quoted(self._questions.get(topic) or topic) for topic in self.shown_topics(change)]
        hidden = len(change.topics) - len(questions)
        named = "; ".join(filter(None, [some(questions, 3), f"{hidden:,} held out" if hidden else ""]))
        return f"It hit {counted(len(change.topics), 'question')}: {named}." if change.topics else ""

    def shown_topics(self, change: ChangePoint) -> list[str]:
        return [topic for topic in change.topics if topic not in self._held_out]

    def _notes(self) -> Iterator[str]:
        yield (
            "A change is marked where versions differ by more than luck and the judge's bias can explain, on the "
            "questions that they share. For each measure, the probability of any false mark is 5%."
        ) + ("" if self.changes else " There is none.")
        for version in self._versions:
            if unread := unread_time(version):
                yield (
                    f"{version.run} is placed by when it was added, as {quoted(unread)} is not a time that assay "
                    "can read. Write times as 2027-01-31 or 2027-01-31T14:30Z."
                )
                break
        if len({version.time for version in self._versions}) < len(self._versions):
            yield "Runs with the same time, or none, are ordered by the numbers in their names, or else as added."


def _direction(change: ChangePoint) -> str:
    return change_words(change.measure)[not change.is_worse]
