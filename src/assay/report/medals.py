"""The medal table shows each run's count of each grade."""

import copy
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from assay.data.parts import slices_of
from assay.data.snapshot import PEOPLE, Snapshot
from assay.errors import AssayError
from assay.report.results import Result
from assay.report.tables import Best, TextTable
from assay.scoring.analysis.medals import GRADES, MedalRanking, Standing
from assay.scoring.scores import Scoring
from assay.text.formatting import interval_text, value_text
from assay.wording import call, counted, either

_GAP_NOTES = {
    "unanswered": "An unanswered topic counts as 0 in the mean.",
    "ungraded": "Some answers have no grade. Runs are listed by their shares of the graded answers, and share a rank "
    "where the missing grades could change their order.",
    "unasked": "The runs were asked different questions. Their ranks go by the questions that they share, and no "
    "count is marked as best.",
}


class Medals(Result):
    """`standings` has each run's `counts` of grades 5 to 1 and its `rank`, overall and for each facet value."""

    def __init__(self, snapshot: Snapshot, scoring: Scoring, facets: Sequence[str] = ()) -> None:
        grades, people = scoring.label_sets["grade"], snapshot.label_set(snapshot.rubric("grade"), PEOPLE)
        topics = [topic.id for topic in snapshot.topics.values() if topic.references]
        is_corrected = people.source is not None and "grade" in scoring.corrected
        if not topics or not (grades.source or is_corrected):
            remedy = f"Add answers, and topics with reference answers, and run {call('evaluate')}."
            raise AssayError(f"There are no grades yet. {remedy}")
        by_facet = {"": {"": topics}}
        for part in slices_of(snapshot, facets):
            if gradable := [topic for topic in part.topics if snapshot.topics[topic].references]:
                by_facet.setdefault(part.facet, {})[part.value] = gradable
        ranking = MedalRanking(snapshot, scoring, topics, is_corrected)
        self.standings = [s for facet, groups in by_facet.items() for s in ranking.standings(facet, groups)]
        self.names, self._corrected = grades.rubric.label_names, ranking.corrected
        # These are the columns, besides the grades, in which some run has a count.
        self.gaps = [name for name in _GAP_NOTES if any(getattr(one, name) for one in self.standings)]
        self.notes = notes = [f"Grades by {scoring.judges['grade']}.", *snapshot.errata_notes]
        if self._corrected:
            interval = "[ ]: 95% interval, for exactly these questions; a facet's counts are less certain."
            notes.append(f"The counts are estimates of what people would give. {interval}")
            notes += self._corrected.notes
        notes += scoring.label_notes["grade"]
        unreviewed = grades.read([key for key in grades.labels if key not in people.values])
        if marked := sum(label.review for label in unreviewed.values()):
            sheet = either(
                shell="`assay sample STUDY grade --marked --output FILE`",
                python="`study.sheet('grade', 'FILE', marked=True)`",
            )
            where = f"The report shows which, and {sheet} writes a sheet."
            notes.append(f"The judge marked {counted(marked, 'grade')} for an expert. {where}")
        notes += map(_GAP_NOTES.__getitem__, self.gaps)
        if ranking.has_copies:
            notes.append(
                "A question with several ids counts once in the ranks, and no count is marked as best."
            )

    @property
    def legend(self) -> str:
        return (
            "Most 5s first, then 4s, and so on. Marked as best: the most 5s, the fewest 1s and the highest mean. "
            f"A lead may be luck; {call('compare')} says which are not."
        )

    def overall(self) -> "Medals":
        """Return the table without its facets."""
        overall = copy.copy(self)
        overall.standings = [standing for standing in self.standings if not standing.facet]
        return overall

    def groups(self) -> dict[tuple[str, str], list[Standing]]:
        return {name: list(group) for name, group in groupby(self.standings, attrgetter("facet", "value"))}

    def cells(self, standing: Standing) -> dict[str, str]:
        """Return the texts of a run's figures, by the names of their columns: "5" to "1", and "mean"."""
        counts = (f"{count:.1f}" if self._corrected else str(count) for count in standing.counts)
        cells = dict(zip(map(str, GRADES), counts, strict=True))
        cells["5"] += interval_text(*self._interval_of_fives(standing), 1)
        return cells | {"mean": value_text("Grade", standing.mean)}

    def rows(self) -> list[dict[str, Any]]:
        interval = ("grade_5_low", "grade_5_high") if self._corrected else ()
        return [
            {"facet": s.facet or None, "value": s.value or None, "rank": s.rank or None, "run_id": s.run}
            | {f"grade_{grade}": count for grade, count in zip(GRADES, s.counts, strict=True)}
            | {name: getattr(s, name) for name in (*_GAP_NOTES, "mean")}
            | {"best": " ".join(s.best)}
            | dict(zip(interval, self._interval_of_fives(s), strict=False))
            for s in self.standings
        ]

    def tables(self) -> list[TextTable]:
        header = ["#", "Run", *(f"{g} {self.names[g]}" for g in GRADES), "Mean", *map(str.title, self.gaps)]
        tables = []
        for (facet, value), group in self.groups().items():
            rows = []
            for s in group:
                cells = (Best(text) if name in s.best else text for name, text in self.cells(s).items())
                gaps = (str(getattr(s, name)) for name in self.gaps)
                rows.append([str(s.rank or ""), s.run, *cells, *gaps])
            title = f"{facet}: {value}" if facet else "Medal table"
            tables.append(TextTable(header, rows, (), f"{title} ({counted(group[0].questions, 'question')})"))
        tables[-1].notes = [self.legend, *self.notes]
        return tables

    def _interval_of_fives(self, standing: Standing) -> tuple[float | None, float | None]:
        corrected = None if standing.facet else self._corrected
        share = corrected.share_of_fives[standing.run] if corrected else None
        if share is None or share.low is None or share.high is None:
            return None, None
        return share.low * standing.scored, share.high * standing.scored

    def _trec_rows(self) -> Iterator[tuple[str, str, object]]:
        for run in dict.fromkeys(standing.run for standing in self.standings):
            yield "runid", "all", run
            for s in (standing for standing in self.standings if standing.run == run):
                topic = "_".join(f"{s.facet}={s.value}".split()) if s.facet else "all"
                yield from ((f"grade_{grade}", topic, n) for grade, n in zip(GRADES, s.counts, strict=True))
                if s.mean is not None:
                    yield "Grade", topic, f"{s.mean:.4f}"
