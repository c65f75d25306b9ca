"""Runs ranked as in an Olympic medal table: by their 5s, then their 4s, and so on."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from operator import eq
from typing import Any, NamedTuple

from assay.data.parts import UNSET, facet_named
from assay.data.snapshot import PEOPLE, LabelSet, Snapshot
from assay.errors import AssayError
from assay.records import ItemId
from assay.report.results import Result
from assay.report.tables import Best, TextTable
from assay.scoring.analysis.grade_shares import GradeShares
from assay.scoring.scores import Scoring
from assay.text.figures import interval_text
from assay.wording import counted

GRADES = (5, 4, 3, 2, 1)


class Standing(NamedTuple):
    """One run's grades on all topics (`facet` is empty), or on those with one value of a facet."""

    facet: str
    value: str
    run: str
    counts: tuple[float, ...]  # of 5s first; whole, unless they are corrected
    unanswered: int
    ungraded: int
    rank: int = 0

    @property
    def scored(self) -> int:
        return round(sum(self.counts)) + self.unanswered

    @property
    def shares(self) -> tuple[Fraction, ...]:
        """Runs are ranked by these, so that an answer which was not graded costs its run nothing."""
        return tuple(Fraction(count) / (self.scored or 1) for count in self.counts)

    @property
    def mean(self) -> float | None:
        total = sum(grade * count for grade, count in zip(GRADES, self.counts, strict=True))
        return total / self.scored if any(self.counts) or not self.ungraded else None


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
        self.standings = []
        for facet in dict.fromkeys(["", *(facet_named(name, topics) for name in facets)]):
            groups: dict[str, list[str]] = {}
            for topic in topics:
                groups.setdefault(topic.facets.get(facet, UNSET) if facet else "", []).append(topic.id)
            by_run = [
                self._standings(snapshot, label_set, facet, groups, run) for run in snapshot.answering_runs
            ]
            self.standings += [standing for group in zip(*by_run, strict=True) for standing in _ranked(group)]
        self.names = {level.value: level.name for level in label_set.rubric.labels}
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
                "Some answers have no grade, so runs are ranked by their shares of the graded ones."
            )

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
            | {"unanswered": s.unanswered, "ungraded": s.ungraded, "mean": s.mean}
            | {
                "best": " ".join(
                    name for name, is_best in zip([*map(str, GRADES), "mean"], best, strict=True) if is_best
                )
            }
            | dict(zip(estimated, self._interval_of_fives(s), strict=False))
            for group in self.groups().values()
            for s, best in zip(group, _bests(group), strict=True)
        ]

    def tables(self) -> list[TextTable]:
        gaps = [name for name in ("unanswered", "ungraded") if any(getattr(s, name) for s in self.standings)]
        header = [
            "#",
            "Run",
            *(f"{grade} {self.names[grade]}" for grade in GRADES),
            "Mean",
            *map(str.title, gaps),
        ]
        tables = []
        for (facet, value), group in self.groups().items():
            rows = []
            for s, best in zip(group, _bests(group), strict=True):
                cells = [*self._count_texts(s), "–" if s.mean is None else f"{s.mean:.2f}"]
                marked = [Best(cell) if is_best else cell for cell, is_best in zip(cells, best, strict=True)]
                rows.append([str(s.rank or ""), s.run, *marked, *(str(getattr(s, name)) for name in gaps)])
            size = counted(group[0].scored + group[0].ungraded, "question")
            title = f"{facet}: {value}" if facet else "Medal table"
            tables.append(TextTable(header, rows, (), f"{title} ({size})"))
        legend = (
            "Most 5s first, then 4s, and so on. Marked as best: the most 5s, 4s and 3s; the fewest 2s and 1s."
        )
        legend += " A lead may be luck; `assay compare` says which are not."
        tables[-1].notes = [legend, *self.notes]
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
        return [
            Standing(facet, value, run, given, len(topics) - len(answered), len(answered) - round(sum(given)))
            for (value, topics), answered, given in zip(groups.items(), due, counts, strict=True)
        ]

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


def _ranked(group: Sequence[Standing]) -> list[Standing]:
    """Equal runs share a rank, and one with no grade has none."""
    ranks = (0 if s.mean is None else 1 + sum(other.shares > s.shares for other in group) for s in group)
    ranked = [standing._replace(rank=rank) for standing, rank in zip(group, ranks, strict=True)]
    return sorted(ranked, key=lambda standing: (not standing.rank, standing.rank, standing.run))


def _bests(group: list[Standing]) -> list[list[bool]]:
    """For each run, in which columns it is the best. A column in which all are equal has no best."""
    # Estimated counts go by what is shown of them.
    shown = {s.run: [Fraction(round(count, 1)) / (s.scored or 1) for count in s.counts] for s in group}
    merits = {
        s.run: [*shown[s.run][:3], *(-share for share in shown[s.run][3:]), s.mean]
        for s in group
        if s.mean is not None
    }
    columns = [set(column) for column in zip(*merits.values(), strict=True)]
    best = [max(column) if len(column) > 1 else None for column in columns]
    return [list(map(eq, merits[s.run], best)) if s.run in merits else [False] * 6 for s in group]
