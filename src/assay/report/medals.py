"""Runs ranked as in an Olympic medal table: by their 5s, then their 4s, and so on."""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from assay.data.parts import slices_of
from assay.data.snapshot import PEOPLE, LabelSet, Snapshot
from assay.errors import AssayError
from assay.records import ItemId
from assay.report.results import Result
from assay.report.tables import Best, TextTable
from assay.scoring.analysis.grade_shares import GradeShares
from assay.scoring.grid import groups_of
from assay.scoring.logs import logs_of
from assay.scoring.measures import find_measure
from assay.scoring.scores import Scoring, grid_on_topics
from assay.scoring.stats.arrays import TOLERANCE, Flags, Floats, leads, merged_copies
from assay.text.formatting import interval_text, value_text
from assay.wording import counted

GRADES = (5, 4, 3, 2, 1)
LEGEND = (
    "Most 5s first, then 4s, and so on. Marked as best: the most 5s, the fewest 1s and the highest mean. "
    "A lead may be luck; `assay compare` says which are not."
)


class Standing(NamedTuple):
    """One run's grades on all topics (`facet` is empty), or on those with one value of a facet."""

    facet: str
    value: str
    run: str
    counts: tuple[float, ...]  # of 5s first; whole, unless they are corrected
    unanswered: int
    ungraded: int
    unasked: int = 0
    rank: int = 0
    mean: float | None = None  # the run's `Grade` on these topics

    @property
    def scored(self) -> int:
        return round(sum(self.counts)) + self.unanswered

    @property
    def questions(self) -> int:
        return self.scored + self.ungraded + self.unasked

    @property
    def shares(self) -> tuple[Fraction, ...]:
        """The share of each grade, so that an answer which was not graded costs its run nothing."""
        return tuple(Fraction(count) / (self.scored or 1) for count in self.counts)

    def if_ungraded_were(self, grade: int) -> "Standing":
        counts = (
            count + self.ungraded * (value == grade) for value, count in zip(GRADES, self.counts, strict=True)
        )
        mean = ((self.mean or 0) * self.scored + grade * self.ungraded) / (self.scored + self.ungraded or 1)
        return self._replace(counts=tuple(counts), ungraded=0, mean=round(mean, 9))


class Figure(NamedTuple):
    text: str
    is_best: bool


class Medals(Result):
    def __init__(self, snapshot: Snapshot, scoring: Scoring, facets: Sequence[str] = ()) -> None:
        label_set, people = scoring.label_sets["grade"], snapshot.label_set(snapshot.rubric("grade"), PEOPLE)
        topics = [topic for topic in snapshot.topics.values() if topic.references]
        is_corrected = people.source is not None and "grade" in scoring.corrected
        if not topics or not (label_set.source or is_corrected):
            raise AssayError(
                "There are no grades yet. Add topics with keys and answers, and run `assay eval`."
            )
        self._shares = GradeShares(snapshot, label_set) if is_corrected else None
        keyed = [topic.id for topic in topics]
        by_facet: dict[str, dict[str, list[str]]] = {"": {"": keyed}}
        for found in slices_of(snapshot, facets):
            if with_keys := [topic for topic in found.topics if snapshot.topics[topic].references]:
                by_facet.setdefault(found.facet, {})[found.value] = with_keys
        self.standings = []
        self._has_copies = groups_of(keyed, logs_of(snapshot).clusters.copies) is not None
        for facet, groups in by_facet.items():
            by_run = [
                self._standings(snapshot, label_set, facet, groups, run) for run in snapshot.answering_runs
            ]
            for topic_ids, group in zip(groups.values(), zip(*by_run, strict=True), strict=True):
                grid = grid_on_topics(snapshot, scoring, find_measure("Grade", snapshot), topic_ids)
                means = {score.run_id: score.value for score in grid.mean_scores()}
                with_means = [standing._replace(mean=means[standing.run]) for standing in group]
                self.standings += _ranked(with_means, self._ahead(snapshot, label_set, topic_ids, group))
        self.names = label_set.rubric.label_names
        self.notes = [f"Grades by {scoring.judges['grade']}.", *snapshot.errata_notes]
        if self._shares:
            self.notes.append(
                "The counts are estimates of what people would give. "
                "[ ]: 95% interval, for exactly these questions; a facet's counts are less sure."
            )
            self.notes += self._shares.notes
        self.notes += scoring.label_notes["grade"]
        if marked := sum(
            stored.label.review for key, stored in label_set.labels.items() if key not in people.values
        ):
            self.notes.append(
                f"The judge marked {counted(marked, 'grade')} for an expert. The report shows which, "
                "and `assay sample STUDY grade --marked --output FILE` writes a sheet."
            )
        if any(standing.unanswered for standing in self.standings):
            self.notes.append("An unanswered topic counts as 0 in the mean.")
        if any(standing.ungraded for standing in self.standings):
            self.notes.append(
                "Some answers have no grade. Runs are listed by their shares of the graded ones, and share a rank "
                "where the missing grades could change their order."
            )
        if self._has_copies:
            self.notes.append(
                "A question that has several ids counts once in the ranks, and no count is marked as best."
            )
        if any(standing.unasked for standing in self.standings):
            self.notes.append(
                "The runs were asked different questions. Their ranks go by the questions that they share, "
                "and no count is marked as best."
            )

    def overall(self) -> "Medals":
        """Without the facets."""
        overall = copy.copy(self)
        overall.standings = [standing for standing in self.standings if not standing.facet]
        return overall

    def groups(self) -> dict[tuple[str, str], list[Standing]]:
        grouped: dict[tuple[str, str], list[Standing]] = {}
        for standing in self.standings:
            grouped.setdefault((standing.facet, standing.value), []).append(standing)
        return grouped

    def rows(self) -> list[dict[str, Any]]:
        estimated = ("grade_5_low", "grade_5_high") if self._shares else ()
        return [
            {"facet": s.facet or None, "value": s.value or None, "rank": s.rank or None, "run_id": s.run}
            | {f"grade_{grade}": count for grade, count in zip(GRADES, s.counts, strict=True)}
            | {"unanswered": s.unanswered, "ungraded": s.ungraded, "unasked": s.unasked, "mean": s.mean}
            | {"best": " ".join(best)}
            | dict(zip(estimated, self._interval_of_fives(s), strict=False))
            for group in self.groups().values()
            for s, best in zip(group, self._marked_best(group), strict=True)
        ]

    @property
    def gaps(self) -> list[str]:
        """The counts of a `Standing` besides its grades that some run has any of."""
        return [
            name
            for name in ("unanswered", "ungraded", "unasked")
            if any(getattr(s, name) for s in self.standings)
        ]

    def cells(self, group: list[Standing]) -> Iterator[tuple[Standing, dict[str, Figure]]]:
        """For each run, its figures by their columns' names: `"5"` to `"1"`, and `"mean"`."""
        for standing, best in zip(group, self._marked_best(group), strict=True):
            texts = [*self._count_texts(standing), value_text("Grade", standing.mean)]
            named = zip([*map(str, GRADES), "mean"], texts, strict=True)
            yield standing, {name: Figure(text, name in best) for name, text in named}

    def tables(self) -> list[TextTable]:
        gaps, grades = self.gaps, (f"{grade} {self.names[grade]}" for grade in GRADES)
        header = ["#", "Run", *grades, "Mean", *map(str.title, gaps)]
        tables = []
        for (facet, value), group in self.groups().items():
            rows = []
            for s, cells in self.cells(group):
                marked = [Best(cell.text) if cell.is_best else cell.text for cell in cells.values()]
                rows.append([str(s.rank or ""), s.run, *marked, *(str(getattr(s, name)) for name in gaps)])
            size = counted(group[0].questions, "question")
            title = f"{facet}: {value}" if facet else "Medal table"
            tables.append(TextTable(header, rows, (), f"{title} ({size})"))
        tables[-1].notes = [LEGEND, *self.notes]
        return tables

    def _standings(
        self, snapshot: Snapshot, label_set: LabelSet, facet: str, groups: dict[str, list[str]], run: str
    ) -> list[Standing]:
        """One run's, for each value of a facet."""
        attempted = snapshot.answers.keys() | snapshot.unfinished
        due = [[topic for topic in topics if (run, topic) in attempted] for topics in groups.values()]
        if self._shares:
            counts = self._shares.counts(run, due)
        else:
            grades = (Counter(label_set.values.get(ItemId(topic, run)) for topic in topics) for topics in due)
            counts = [tuple(given[grade] for grade in GRADES) for given in grades]
        standings = []
        for (value, topics), answered, given in zip(groups.items(), due, counts, strict=True):
            unasked = sum((run, topic) in snapshot.unasked for topic in topics)
            unanswered, ungraded = len(topics) - len(answered) - unasked, len(answered) - round(sum(given))
            standings.append(Standing(facet, value, run, given, unanswered, ungraded, unasked))
        return standings

    def _ahead(
        self, snapshot: Snapshot, label_set: LabelSet, topics: list[str], group: Sequence[Standing]
    ) -> Flags:
        """Return, for each two runs, whether the first is ahead whatever the missing grades are."""
        if self._is_uneven(group):
            copies = groups_of(topics, logs_of(snapshot).clusters.copies)
            grades = np.array([self._grades(snapshot, label_set, standing.run, topics) for standing in group])
            is_ungraded = np.isnan(grades[:, :, 0]) & [
                [(s.run, t) not in snapshot.unasked for t in topics] for s in group
            ]
            worst, best = (
                np.where(is_ungraded[:, :, None], np.equal(GRADES, grade), grades).T for grade in (1, 5)
            )
            margins = np.array(
                [
                    leads(merged_copies(low.T, copies), merged_copies(high.T, copies))
                    for low, high in zip(worst, best, strict=True)
                ]
            )
        else:
            worst, best = (
                np.array([s.if_ungraded_were(grade).shares for s in group], float).T for grade in (1, 5)
            )
            margins = worst[:, :, None] - best[:, None, :]
        # The highest grade in which two runs differ decides.
        deciding = (np.abs(margins) > TOLERANCE).argmax(0)
        return np.asarray(np.take_along_axis(margins, deciding[None], 0)[0] > TOLERANCE)

    def _grades(self, snapshot: Snapshot, label_set: LabelSet, run: str, topics: list[str]) -> Floats:
        """Return a row for each topic with the run's share of each grade there, or NaN if it has none."""
        if self._shares:
            return self._shares.by_topic(run, topics).T
        silent = {t for t in topics if (run, t) in snapshot.silent and (run, t) not in snapshot.unfinished}
        given = [label_set.values.get(ItemId(t, run), 0 if t in silent else np.nan) for t in topics]
        return np.where(np.isnan(given)[:, None], np.nan, np.equal.outer(given, GRADES))

    def _is_uneven(self, group: Sequence[Standing]) -> bool:
        """Counts over different questions, or over copies of one, cannot be held against each other."""
        return self._has_copies or any(standing.unasked for standing in group)

    def _marked_best(self, group: list[Standing]) -> list[list[str]]:
        return [[] for _ in group] if self._is_uneven(group) else _bests(group)

    def _interval_of_fives(self, standing: Standing) -> tuple[float | None, float | None]:
        correct = self._shares.correct[standing.run] if self._shares and not standing.facet else None
        if correct is None or correct.low is None or correct.high is None:
            return None, None
        return correct.low * standing.scored, correct.high * standing.scored

    def _count_texts(self, standing: Standing) -> list[str]:
        if not self._shares:
            return list(map(str, standing.counts))
        fives, *lower = (f"{count:.1f}" for count in standing.counts)
        return [fives + interval_text(*self._interval_of_fives(standing), 1), *lower]

    def _trec(self) -> str:
        lines = []
        for run in dict.fromkeys(standing.run for standing in self.standings):
            lines.append(f"{'runid':22}\tall\t{run}\n")
            for s in (standing for standing in self.standings if standing.run == run):
                group = "_".join(f"{s.facet}={s.value}".split()) if s.facet else "all"
                lines += [f"{f'grade_{g}':22}\t{group}\t{n}\n" for g, n in zip(GRADES, s.counts, strict=True)]
                lines += [] if s.mean is None else [f"{'Grade':22}\t{group}\t{s.mean:.4f}\n"]
        return "".join(lines)


def _ranked(group: Sequence[Standing], is_ahead: Flags) -> list[Standing]:
    """A run ranks below each that is ahead of it. One with no grade has no rank."""
    ranks = (0 if s.mean is None else 1 + int(count) for s, count in zip(group, is_ahead.sum(0), strict=True))
    ranked = [standing._replace(rank=rank) for standing, rank in zip(group, ranks, strict=True)]
    return sorted(ranked, key=lambda s: (not s.rank, s.rank, [-share for share in s.shares], s.run))


def _bests(group: list[Standing]) -> list[list[str]]:
    """For each run, the columns in which it is the best, whatever the missing grades are.

    A column in which all are equal has no best. Only the ends of the scale have a better way: a run may have few 3s
    because it is right, or because it is worse still. Silence must not earn the fewest 1s, so it counts among them.
    """

    def merits(s: Standing) -> dict[str, Fraction | float]:
        # Estimated counts go by what is shown of them.
        fives, ones = (Fraction(round(count, 1)) for count in (s.counts[0], s.counts[-1]))
        return {"5": fives / s.scored, "1": -(ones + s.unanswered) / s.scored, "mean": s.mean or 0}

    least, most = ({s.run: merits(s.if_ungraded_were(grade)) for s in group} for grade in (1, 5))
    fewest = min(
        (Fraction(round(s.counts[-1], 1)) / (s.scored + s.ungraded) for s in group if s.mean is not None),
        default=0,
    )

    def is_best(run: str, name: str) -> bool:
        own, others = least[run][name], [merit[name] for other, merit in most.items() if other != run]
        if name == "1" and own != -fewest:  # a silent run shows fewer, so that no mark would read rightly
            return False
        return bool(others) and own >= max(others) and own > min(others)

    return [
        [name for name in ("5", "1", "mean") if s.mean is not None and is_best(s.run, name)] for s in group
    ]
