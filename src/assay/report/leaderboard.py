"""The leaderboard lists the runs in order, with their scores."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping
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
from assay.wording import all_of, argument, call, counted, shortened, some

MAX_TERMINAL_COLUMNS = 4  # of measures; further measures go into another table
MAX_PAGE_COLUMNS = 8

# Unless they were asked for, tables leave out these close variants of a measure that they show.
_VARIANTS = {
    "V_strict": ("V", "A_strict", "A", "W_strict", "W", "Pourpre"),
    "DeclinedRightly": ("Declined",),
    "Cost": ("Cost_p95",),
    "Tokens": ("Tokens_p95",),
}
# A short table never has room for these.
_MINOR = {"AsPassageRank", "Rating_lc", "Disputed", "Stale", "Unreliable"}
_MINOR |= {"RetrievalFault", "GenerationFault", "UnknownFault"}


class Leaderboard(Result):
    """`runs` are best first by the first of `measures`, and `sources` says whose labels each rubric used.

    The scores of a facet value have a topic such as `"category=billing"`.
    """

    def __init__(self, scoring: Scoring, *, per_topic: bool = False, these_topics: bool = False) -> None:
        self._scoring, self._these_topics, self._per_topic = scoring, these_topics, per_topic
        self.measures, self.sources = [measure.name for measure in scoring.measures], scoring.judges
        self.notes, self.attribution = scoring.notes, attribution(scoring)
        self.slices = {str(part): part for part in scoring.slices}
        self._is_corrected = any(isinstance(grid, CorrectedGrid) for grid in scoring.grids.values())
        self.headline = self.main = list(scoring.grids)  # the columns of the full table, and of the report's
        if scoring.is_default:
            variants = {variant for name in scoring.grids for variant in _VARIANTS.get(name, ())}
            self.headline = [name for at, name in enumerate(scoring.grids) if not at or name not in variants]
            self.main = self._most_important(MAX_PAGE_COLUMNS)
        self._scores: dict[tuple[str, str, str], Score] = {}
        self._standings: dict[tuple[str, str], dict[str, float]] = {}
        sliced = ((str(part), grids) for part, grids in scoring.slices.items())
        for topic, grids in [(ALL_TOPICS, scoring.grids), *sliced]:
            for name, grid in grids.items():
                scores = list(grid.topic_scores()) if per_topic and topic == ALL_TOPICS else []
                if grid.topics or topic == ALL_TOPICS:
                    means = grid.mean_scores(these_topics=these_topics)
                    scores += (replace(mean, topic_id=topic) for mean in means)
                self._scores |= {(score.run_id, score.topic_id, name): score for score in scores}
                if grid.unasked is not None:
                    standings = grid.standings().tolist()
                    self._standings[topic, name] = dict(zip(grid.runs, standings, strict=True))
        topics = {topic for _, topic, _ in self._scores} - self.slices.keys()
        self._topics = [*sorted(topics - {ALL_TOPICS}), ALL_TOPICS]
        keys = {run: self._sort_key(run) for grid in scoring.grids.values() for run in grid.runs}
        self.runs = sorted(keys, key=lambda run: (keys[run], run))
        self._ranks = _shared_ranks({run: key[0] for run, key in keys.items() if key and not key[0][0]})

    @property
    def scores(self) -> list[Score]:
        return [score for run in self.runs for score in self._scores_of(run)]

    def score(self, run: str, measure: str, topic: str = ALL_TOPICS) -> Score:
        score = self.find(run, measure, topic)
        if score is None:
            raise AssayError(f"There is no {measure} score for run {run!r} on {topic!r}. See `scores`.")
        return score

    def find(self, run: str, measure: str, topic: str = ALL_TOPICS) -> Score | None:
        return self._scores.get((run, topic, measure))

    def rank(self, run: str) -> str:
        """Return a run's rank as text. Runs with equal scores share a rank, and a run with no score has none."""
        return str(self._ranks.get(run, ""))

    def ranks_within(self, topic: str, measure: str) -> dict[str, int]:
        """Rank the runs that have a score on a facet value, such as `"category=billing"`."""
        places = {run: self._place(run, measure, topic) for run in self.runs}
        return _shared_ranks({run: place for run, place in places.items() if place is not None})

    def rows(self) -> list[dict[str, Any]]:
        rows = [asdict(score) for score in self.scores]
        for row in rows:
            if self._per_topic:
                row["question"] = self._scoring.questions.get(row["topic_id"])
            if self.slices:
                part = self.slices.get(row["topic_id"])
                row["facet"], row["facet_value"] = (part.facet, part.value) if part else (None, None)
        return rows

    def tables(self) -> list[TextTable]:
        width = MAX_TERMINAL_COLUMNS if len(self.headline) > MAX_TERMINAL_COLUMNS + 1 else len(self.headline)
        groups = [self.headline[at : at + width] for at in range(0, len(self.headline), width)]
        tables = [self._table(names) for names in groups]
        for facet in dict.fromkeys(part.facet for part in self.slices.values()):
            measured = ([name for name in names if name in self.measures] for names in groups)
            tables += [self._facet_table(facet, names) for names in measured if names]
        tables[-1].notes = [self._legend(self.headline), *self.attribution, *self.notes]
        return tables

    def brief(self, already_shown: Collection[str]) -> TextTable:
        """Return one table of the most important measures, without the notes that were already shown."""
        names = self._most_important(MAX_TERMINAL_COLUMNS)
        meanings = "; ".join(f"{name}: {plain_name(name).lower()}" for name in names if plain_name(name))
        if more := len(set(self.measures) - set(names)):
            meanings += f". {call('score')} and the report have {counted(more, 'more measure')}"
        legend = f"{meanings}. {self._legend(names)}".removeprefix(". ")
        notes = [legend, *self.attribution, *self._scoring.notes_on(names)]
        table, worded = self._table(names), (with_questions(note, self._scoring.questions) for note in notes)
        table.notes = [note for note in worded if note not in already_shown]
        return table

    def _most_important(self, count: int) -> list[str]:
        """Choose columns: the first measure, one for each of three rubrics, the user's checks, then time and cost."""
        first, *others = self.headline
        names = [first, *(name for name in others if name not in _MINOR and not name.startswith("Ternary@"))]
        rubrics, by_rubric = {one.name: one.rubric for one in self._scoring.measures}, dict[str | None, str]()
        for name in names:
            by_rubric.setdefault(rubrics.get(name), name)
        judged = [name for rubric, name in by_rubric.items() if rubric]
        order = [first, *judged[:2], "Checks", "ToolF1", *judged[:3], "Latency", "Cost", "Length"]
        order += [*judged, *names]
        chosen = [name for name in dict.fromkeys(order) if name in names][:count]
        return [name for name in self.headline if name in chosen]

    def _table(self, names: list[str]) -> TextTable:
        by_topic, questions, rows = len(self._topics) > 1, self._per_topic and self._scoring.questions, []
        for run in self.runs:
            for topic in self._topics:
                scores = [self.find(run, name, topic) for name in names]
                question = [shortened(questions.get(topic, ""), 70)] if questions else []
                if any(scores):
                    about = [self.rank(run), run, *([topic] if by_topic else [])]
                    rows.append([*about, *map(score_text, scores), *question])
        header = ["#", "Run", *(["Topic"] if by_topic else []), *names, *(["Question"] if questions else [])]
        return TextTable(header, rows)

    def _facet_table(self, facet: str, names: list[str]) -> TextTable:
        rows = []
        for topic, part in self.slices.items():
            for run in self.runs if part.facet == facet else ():
                scores = [self.find(run, name, topic) for name in names]
                if any(scores):
                    rows.append([part.value, f"{len(part.topics):,}", run, *map(score_text, scores)])
        return TextTable([facet, "Topics", "Run", *names], rows)

    def _legend(self, names: list[str]) -> str:
        legend = "[ ]: 95% interval, for topics like these."
        if self._these_topics:
            legend = "[ ]: 95% interval, for exactly these topics. It allows only for the sampling of people's labels."
        if self._is_corrected:
            legend += " 2/3: in a corrected score, people's labels on two of three items count."
            if len(self._topics) > 1:
                legend += " A single topic has people's labels if there are any, or else the model's."
        elif any(score.judged < score.total for score in self._scores.values() if score.measure in names):
            legend += " 2/3: two of three items were judged; with no count, all were."
        else:
            legend += " Every item was judged."
        lower = [name for name in names if self._scoring.grids[name].lower_is_better]
        return f"{legend} Lower is better for {all_of(lower)}." if lower else legend

    def _place(self, run: str, measure: str, topic: str = ALL_TOPICS) -> float | None:
        """Return a number that sorts better runs first. It follows the score, unless runs had different topics."""
        score = self.find(run, measure, topic)
        if score is None or score.value is None:
            return None
        value = round(self._standings.get((topic, measure), {}).get(run, score.value), 12)
        return value if self._scoring.grids[measure].lower_is_better else -value

    def _sort_key(self, run: str) -> list[tuple[bool, bool, float]]:
        places = [self._place(run, name) for name in self.measures] if self._scoring.has_verdict else []
        return [(place is None, run in self._scoring.pasting, place or 0) for place in places]

    def _scores_of(self, run: str) -> Iterator[Score]:
        topics = *self._topics, *self.slices
        return filter(None, (self.find(run, name, topic) for topic in topics for name in self.measures))

    def _trec_rows(self) -> Iterator[tuple[str, str, object]]:
        for run in self.runs:
            yield "runid", ALL_TOPICS, run
            for score in self._scores_of(run):
                topic = "_".join(score.topic_id.split()) if score.topic_id in self.slices else score.topic_id
                if score.value is not None:
                    yield score.measure, topic, f"{score.value:.4f}"

    def _autojudge(self) -> str:
        """Write for AutoJudge, which wants every measure on the same runs and topics, and `all` as their mean."""
        if self._is_corrected:
            raise AssayError(
                "Only a run's mean can be corrected, and AutoJudge works from the topics. "
                f"Leave out {argument('corrected')}."
            )
        scores = [s for s in self.scores if s.value is not None and s.topic_id not in self.slices]
        cells = {m: {(s.run_id, s.topic_id) for s in scores if s.measure == m} for m in self.measures}
        first, is_default = self.measures[0], self._scoring.is_default
        if uneven := [name for name in self.measures if cells[name] != cells[first]]:
            outcome = "They are left out" if is_default else "AutoJudge may refuse the file"
            log.warning(f"These have other runs or topics than {first}: {some(uneven, 10)}. {outcome}.")
            scores = [score for score in scores if not (is_default and score.measure in uneven)]
        if partial := dict.fromkeys(score.measure for score in scores if score.judged < score.total):
            log.warning(f"Not every item was judged for {some(partial, 10)}.")
        fields = [
            ("_".join(s.run_id.split()), s.topic_id, s.measure.replace(" ", ""), s.value) for s in scores
        ]
        return "".join(trec_line(*line, separator="\t") for line in fields)


def _shared_ranks(places: Mapping[str, Any]) -> dict[str, int]:
    ordered = sorted(places.values())
    return {run: 1 + bisect_left(ordered, place) for run, place in places.items()}


def attribution(scoring: Scoring) -> list[str]:
    """Return a note that says whose labels the scores use, if they use any."""
    rubrics: dict[str, list[str]] = {}
    for rubric, judge in scoring.judges.items():
        rubrics.setdefault(judge, []).append(rubric)
    sources = "; ".join(f"{all_of(names)} by {judge}" for judge, names in rubrics.items())
    return [f"Labels: {sources}."] if sources else []


def score_text(score: Score | None) -> str:
    if score is None:
        return ""
    value = value_text(score.measure, score.value)
    interval = interval_text(score.low, score.high, decimals_of(score.measure, score.value))
    count = f" {score.judged}/{score.total}" if score.judged < score.total else ""
    return value if score.measure == "Length" else value + interval + count
