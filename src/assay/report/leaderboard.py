"""Runs in order, with their scores."""

from collections.abc import Collection, Sequence
from typing import Any

from msgspec.structs import asdict, replace

from assay.data.formats.track.trec import trec_line
from assay.errors import AssayError
from assay.progress import log
from assay.records import Score
from assay.report.glossary import plain_name, with_questions
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.grid import ALL_TOPICS
from assay.scoring.scores import Scoring
from assay.text.formatting import decimals_of, interval_text, value_text
from assay.wording import all_of, counted, shortened, some

# Close kin of V_strict. A terminal has no room for them unless they are asked for.
_SECONDARY = ("V", "A_strict", "A", "W_strict", "W", "Pourpre")
_FURTHER = (
    "AsPassageRank",
    "Rating_lc",
    "Disputed",
    "Stale",
    "Unreliable",
    "RetrievalFault",
    "GenerationFault",
    "UnknownFault",
)
_SPENT = ("Latency", "Cost", "Length")
MOST_COLUMNS = 4  # of measures with intervals; more go into a further table
MOST_ON_PAGE = 8


class Leaderboard(Result):
    """`runs` are best first by the first of `measures`; `sources` says whose labels each rubric used.

    A facet's scores have a topic such as `"category=billing"`.
    """

    def __init__(self, scoring: Scoring, *, per_topic: bool = False, these_topics: bool = False) -> None:
        self.measures = [measure.name for measure in scoring.measures]
        self.sources, self.has_verdict = scoring.judges, scoring.has_verdict
        self._is_default, self._pasting = scoring.is_default, scoring.pasting
        self._these_topics, self._attribution = these_topics, attribution(scoring)
        self._signs = {name: 1 if grid.lower_is_better else -1 for name, grid in scoring.grids.items()}
        self.is_corrected = any(isinstance(grid, CorrectedGrid) for grid in scoring.grids.values())
        self.notes, self._notes_on, self._asked = scoring.notes, scoring.notes_on, scoring.questions
        self.headline = list(scoring.grids)
        if scoring.is_default and "V_strict" in self.headline:
            self.headline[1:] = [name for name in self.headline[1:] if name not in _SECONDARY]
        if scoring.is_default and "DeclinedRightly" in self.headline:
            self.headline[1:] = [name for name in self.headline[1:] if name != "Declined"]
        if scoring.is_default:
            self.headline[1:] = [name for name in self.headline[1:] if name not in ("Cost_p95", "Tokens_p95")]
        self._by_weight = _by_weight(scoring, self.headline)
        self.main = self._foremost(MOST_ON_PAGE) if scoring.is_default else self.headline
        self._scores = {
            (score.run_id, score.topic_id, score.measure): score
            for grid in scoring.grids.values()
            for score in (
                *(grid.topic_scores() if per_topic else ()),
                *grid.mean_scores(these_topics=these_topics),
            )
        }
        self._standings: dict[tuple[str, str], dict[str, float]] = {
            (topic, name): dict(zip(grid.runs, grid.standings().tolist(), strict=True))
            for topic, grids in (
                (ALL_TOPICS, scoring.grids),
                *((str(found), own) for found, own in scoring.slices.items()),
            )
            for name, grid in grids.items()
            if grid.unasked is not None
        }
        self.runs = sorted({run for run, _, _ in self._scores}, key=self._rank_key)
        self._firsts = {run: self._rank_key(run)[0][0] for run in self.runs}
        self._topics = [*sorted({topic for _, topic, _ in self._scores} - {ALL_TOPICS}), ALL_TOPICS]
        self._questions = scoring.questions if per_topic else None
        self.slices = {str(found): found for found in scoring.slices}
        self._scores |= {
            (score.run_id, str(found), score.measure): replace(score, topic_id=str(found))
            for found, grids in scoring.slices.items()
            for grid in grids.values()
            for score in grid.mean_scores(these_topics=these_topics)
            if grid.topics
        }

    @property
    def scores(self) -> list[Score]:
        topics = [*self._topics, *self.slices]
        keys = ((run, topic, name) for run in self.runs for topic in topics for name in self.measures)
        return [self._scores[key] for key in keys if key in self._scores]

    def score(self, run: str, measure: str, topic: str = ALL_TOPICS) -> Score:
        if (score := self.find(run, measure, topic)) is None:
            raise AssayError(
                f"This leaderboard has no {measure} for run {run!r} on {topic!r}. See its `scores`."
            )
        return score

    def find(self, run: str, measure: str, topic: str = ALL_TOPICS) -> Score | None:
        return self._scores.get((run, topic, measure))

    def rows(self) -> list[dict[str, Any]]:
        return [asdict(score) | self._about(score.topic_id) for score in self.scores]

    def _about(self, topic: str) -> dict[str, str | None]:
        about = {} if self._questions is None else {"question": self._questions.get(topic)}
        if self.slices:
            found = self.slices.get(topic)
            about |= {"facet": found.facet if found else None, "facet_value": found.value if found else None}
        return about

    def tables(self) -> list[TextTable]:
        groups = [self.headline[at : at + MOST_COLUMNS] for at in range(0, len(self.headline), MOST_COLUMNS)]
        groups = groups if len(self.headline) > MOST_COLUMNS + 1 else [self.headline]
        tables = [self._table(names) for names in groups]
        for facet in dict.fromkeys(found.facet for found in self.slices.values()):
            measured = ([name for name in names if name in self.measures] for names in groups)
            tables += [self._facet_table(facet, names) for names in measured if names]
        tables[-1].notes = [self._legend(self.headline), *self.attribution(), *self.notes]
        return tables

    def brief(self, said: Collection[str]) -> TextTable:
        """One table of the foremost measures, without the notes that have been `said`."""
        names = self._foremost(MOST_COLUMNS)
        table, notes = self._table(names), self._notes_on(names)
        meanings = "; ".join(f"{name}: {plain.lower()}" for name in names if (plain := plain_name(name)))
        if more := len(self.measures) - len(set(names) & set(self.measures)):
            meanings += f". `assay score STUDY` and the report have {counted(more, 'more measure')}"
        legend = f"{meanings}. {self._legend(names)}".removeprefix(". ")
        worded = (with_questions(note, self._asked) for note in [legend, *self.attribution(), *notes])
        table.notes = [note for note in worded if note not in said]
        return table

    def _foremost(self, count: int) -> list[str]:
        return [name for name in self.headline if name in self._by_weight[:count]]

    def _table(self, names: list[str]) -> TextTable:
        by_topic = len(self._topics) > 1
        rows = [
            [self.rank(run), run, *([topic] if by_topic else []), *map(score_text, scores)]
            + ([shortened(self._questions.get(topic, ""), 70)] if self._questions else [])
            for run in self.runs
            for topic in self._topics
            if any(scores := [self.find(run, name, topic) for name in names])
        ]
        header = [
            "#",
            "Run",
            *(["Topic"] if by_topic else []),
            *names,
            *(["Question"] if self._questions else []),
        ]
        return TextTable(header, rows)

    def _facet_table(self, facet: str, names: list[str]) -> TextTable:
        rows = [
            [found.value, f"{len(found.topics):,}", run, *map(score_text, scores)]
            for topic, found in self.slices.items()
            for run in self.runs
            if found.facet == facet and any(scores := [self.find(run, name, topic) for name in names])
        ]
        return TextTable([facet, "Topics", "Run", *names], rows)

    def _legend(self, names: list[str]) -> str:
        legend = "[ ]: 95% interval, for topics like these."
        if self._these_topics:
            legend = "[ ]: 95% interval, for exactly these topics. It allows only for the sampling of people's labels."
        if self.is_corrected:
            legend += " 2/3: in a corrected score, people's labels on two of three items count."
            if len(self._topics) > 1:
                legend += " A single topic has people's labels where there are any, else the model's."
        elif any(score.judged < score.total for score in self._scores.values() if score.measure in names):
            legend += " 2/3: two of three items were judged; with no count, all were."
        else:
            legend += " Every item was judged."
        if lower := [name for name in names if self._signs[name] > 0]:
            legend += f" Lower is better for {all_of(lower)}."
        return legend

    def attribution(self) -> list[str]:
        return self._attribution

    def rank(self, run: str) -> str:
        """Runs with equal scores share a rank, and one with no score has none."""
        first = self._firsts[run]
        return "" if first[0] else str(1 + sum(other < first for other in self._firsts.values()))

    def _standing(self, run: str, measure: str, topic: str = ALL_TOPICS) -> float | None:
        """Return what the run is ranked by: its score, unless the runs were asked different topics."""
        score = self.find(run, measure, topic)
        if score is None or score.value is None:
            return None
        return self._standings.get((topic, measure), {}).get(run, score.value)

    def ranks_within(self, topic: str, measure: str) -> dict[str, int]:
        """Of the runs that have a score on a facet's value, such as `"category=billing"`."""
        standings = ((run, self._standing(run, measure, topic)) for run in self.runs)
        places = {
            run: self._signs[measure] * round(value, 12) for run, value in standings if value is not None
        }
        ordered = sorted(places.values())
        return {run: 1 + ordered.index(place) for run, place in places.items()}

    def _rank_key(self, run: str) -> tuple[Sequence[tuple[bool, bool, float]], str]:
        if not self.has_verdict:
            return [(True, False, 0)], run
        values = [self._standing(run, name) for name in self.measures]
        signed = zip(values, map(self._signs.get, self.measures), strict=True)
        is_last = run in self._pasting
        return [(value is None, is_last, (sign or 0) * round(value or 0, 12)) for value, sign in signed], run

    def _trec(self) -> str:
        lines = []
        for run in self.runs:
            lines.append(f"{'runid':22}\t{ALL_TOPICS}\t{run}\n")
            scores = (score for score in self.scores if score.run_id == run and score.value is not None)
            lines += [
                f"{score.measure:22}\t{self._trec_name(score.topic_id)}\t{score.value:.4f}\n"
                for score in scores
            ]
        return "".join(lines)

    def _autojudge(self) -> str:
        """It wants each measure for the same runs and topics, and takes `all` for the mean of the topics."""
        if self.is_corrected:
            raise AssayError(
                "Only a run's mean can be corrected, and AutoJudge works from the topics. Leave out --corrected."
            )
        scores = [s for s in self.scores if s.value is not None and s.topic_id not in self.slices]
        cells = {
            name: {(s.run_id, s.topic_id) for s in scores if s.measure == name} for name in self.measures
        }
        if uneven := [name for name in self.measures if cells[name] != cells[self.measures[0]]]:
            outcome = "They are left out" if self._is_default else "AutoJudge may refuse the file"
            log.warning(
                f"These have other runs or topics than {self.measures[0]}: {some(uneven, 10)}. {outcome}."
            )
            scores = [score for score in scores if not (self._is_default and score.measure in uneven)]
        if partial := dict.fromkeys(score.measure for score in scores if score.judged < score.total):
            log.warning(f"Not every item was judged for {some(partial, 10)}.")
        return "".join(
            trec_line(
                "_".join(s.run_id.split()), s.topic_id, s.measure.replace(" ", ""), s.value, separator="\t"
            )
            for s in scores
        )

    def _trec_name(self, topic: str) -> str:
        return "_".join(topic.split()) if topic in self.slices else topic


def _by_weight(scoring: Scoring, names: list[str]) -> list[str]:
    """Those that tell most come first: one measure for each of three rubrics, then what the answers took."""
    rubrics = {measure.name: measure.rubric for measure in scoring.measures}
    kept = [
        names[0],
        *(name for name in names[1:] if name not in _FURTHER and not name.startswith("Ternary@")),
    ]
    firsts: dict[str, str] = {}
    for name in kept:
        if rubric := rubrics.get(name):
            firsts.setdefault(rubric, name)
    leading = list(firsts.values())
    spent = (name for name in _SPENT if name in kept)
    expected = (name for name in ("Checks", "ToolF1") if name in kept)
    return list(dict.fromkeys([names[0], *leading[:2], *expected, *leading[:3], *spent, *leading, *kept]))


def attribution(scoring: Scoring) -> list[str]:
    names = "; ".join(
        f"{all_of([rubric for rubric, judge in scoring.judges.items() if judge == name])} by {name}"
        for name in dict.fromkeys(scoring.judges.values())
    )
    return [f"Labels: {names}."] if names else []


def score_text(score: Score | None) -> str:
    if score is None:
        return ""
    if score.measure == "Length":
        return value_text(score.measure, score.value)
    count = f" {score.judged}/{score.total}" if score.judged < score.total else ""
    interval = interval_text(score.low, score.high, decimals_of(score.measure, score.value))
    return value_text(score.measure, score.value) + interval + count
