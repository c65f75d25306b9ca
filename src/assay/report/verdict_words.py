"""The findings, put into the words of a verdict."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from assay.records import Score
from assay.report.comparison import Comparison, difference_text
from assay.report.findings import Findings
from assay.report.glossary import both_names, terms_in, with_questions
from assay.report.leaderboard import score_text
from assay.report.verdict import Point, Verdict
from assay.scoring.analysis.causes import causes
from assay.scoring.analysis.diff import diff
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.measures import no_verdict
from assay.scoring.stats.intervals import TIE
from assay.text.figures import p_text, value_text
from assay.wording import all_of, counted, quoted, some

MOST_NAMED = 3
MOST_MEASURES = 2
SAMPLE = 100  # labels


def verdict_of(findings: Findings) -> Verdict:
    scored, measure = findings.grid.scored_runs, both_names(findings.measure.name)
    if not findings.scoring.has_verdict:
        return Verdict(no_verdict(findings.snapshot))
    if findings.comparison:
        return _Contest(findings, findings.comparison).verdict()
    headline = f"There is no verdict yet, as no run has a score for {measure}."
    if scored:
        score = findings.board.score(scored[0], findings.measure.name)
        headline = f"Only {score.run_id} has a score, so there is nothing to compare: {score_text(score)} on {measure}."
    steps = [*_mending(findings)] or ["Add a second run, and run `assay eval STUDY` again."]
    return _worded(findings, headline, {"Bear in mind": _gaps(findings, scored)}, steps)


class _Contest:
    """Of two runs or more. Whatever it says of luck is what the comparison found."""

    def __init__(self, findings: Findings, comparison: Comparison) -> None:
        self._findings, self._comparison = findings, comparison
        self._measure = both_names(findings.measure.name)
        self._leader, self._runner_up = findings.contenders[:2]
        self._rivals = findings.rivals
        self._diffed = diff(
            findings.snapshot, findings.scoring, findings.measure.name, self._leader, self._runner_up, 1
        )
        label_set = findings.scoring.label_sets.get(findings.measure.rubric or "")
        is_corrected = isinstance(findings.grid, CorrectedGrid) and findings.has_peoples_labels
        self._is_unchecked = bool(label_set and label_set.is_models) and not is_corrected
        of_rubric = (
            c.comparison for c in findings.corrections if c.measure.rubric == findings.measure.rubric
        )
        self._by_people = next(of_rubric, None) if self._is_unchecked else None
        self._judge = findings.scoring.judges.get(findings.measure.rubric or "", "")

    def verdict(self) -> Verdict:
        if self._findings.measure.name == "Length":
            return Verdict(f"{self._comparison.summary} Length says nothing of which run is better.")
        is_confirmed = not self._by_people or self._by_people.winner == self._leader
        winner = self._comparison.winner if is_confirmed else None
        points = {
            "How sure": self._sureness(),
            "Why the runner-up lost" if winner else "How the runner-up differs": self._why(),
            "On other measures": self._other_measures(),
            "Bear in mind": self._caveats(),
        }
        verdict = _worded(self._findings, self._headline(winner), points, self._steps())
        return replace(verdict, winner=winner, leader=self._leader, runner_up=self._runner_up)

    def _headline(self, winner: str | None) -> str:
        comparison, leader, on = self._comparison, self._leader, f"on {self._measure}"
        if all(pair.low is None for pair in comparison.pairs):
            return f"There is no verdict yet {on}: there is too little to compare the runs on."
        if comparison.winner:
            are_all = len(comparison.ranks) == len(self._findings.snapshot.runs)
            best = f"the best of the {len(comparison.ranks):,} runs{'' if are_all else ' that have a score'}"
            best = f"better than {self._runner_up}" if len(comparison.ranks) == 2 else best
            doubt = f"By the model's labels {leader} is {best} {on}, but people's labels do not confirm it."
            return f"{leader} is {best} {on}." if winner else doubt
        standing, rest = "has the best score", self._rivals
        if tied := [run for run in rest if abs(self._value(run) - self._value(leader)) <= TIE]:
            standing, rest = f"is level with {_named(tied)}", [run for run in rest if run not in tied]
        doubt = f", {'and' if tied else 'but'} is not shown to be better than {_named(rest)}" if rest else ""
        return f"There is no clear winner {on}: {leader} {standing}{doubt}."

    def _sureness(self) -> Iterator[str]:
        leader, other = self._leader, (self._rivals or [self._runner_up])[0]
        pair = self._comparison.pair(leader, other)
        first, second = (value_text(pair.measure, self._value(run)) for run in (pair.first, pair.second))
        lower = ", where lower is better" if self._findings.grid.lower_is_better else ""
        yield f"{pair.first} scores {first} and {pair.second} {second}{lower}."
        if pair.low is not None:
            luck = "is unlikely to be luck" if pair.better else "may be luck"
            luck = "could go either way" if abs(pair.difference or 0) <= TIE else luck
            yield f"The difference is {difference_text(pair)} (95% interval; p is {p_text(pair.p)}), and {luck}."
        if pair.better == other:
            yield f"On the topics that both have a score for, {other} is the better."
        if ahead := self._comparison.leads.get(pair):
            behind = other if ahead == leader else leader
            yield f"So {ahead} leads, but not beyond doubt: `assay gate` asks less, and would find {behind} worse."
        beaten = [run for run in self._findings.contenders[1:] if run not in self._rivals]
        if self._rivals and beaten:
            yield f"{leader} is better than {_named(beaten)}."
        if self._by_people:
            yield f"That is by a model's labels ({self._judge}). Corrected by people's: {self._by_people.summary}"
        elif self._is_unchecked:
            yield f"The labels are a model's ({self._judge}), and this does not allow for its errors."
        elif self._judge:
            yield f"The labels are by {self._judge}."

    def _why(self) -> Iterator[str]:
        snapshot, scoring = self._findings.snapshot, self._findings.scoring
        leader, runner_up, diffed = self._leader, self._runner_up, self._diffed
        yield (
            f"{runner_up} is better than {leader} on {counted(diffed.better, 'topic')}, "
            f"the same on {diffed.same:,} and worse on {diffed.worse:,}."
        )
        if found := causes(snapshot, scoring, leader, runner_up, diffed.worse_topics).most_common(MOST_NAMED):
            yield f"Of those, {'; '.join(f'on {count:,} {cause}' for cause, count in found)}."
        for worst in (change for change in diffed.changes if change.is_worse):
            yield f"The worst case is {quoted(worst.question or worst.topic_id, 100)}. {worst.why[0]}"

    def _caveats(self) -> Iterator[str]:
        yield from _gaps(self._findings, [self._leader, self._runner_up])
        yield from self._findings.compared.warnings if self._findings.compared else ()

    def _other_measures(self) -> Iterator[str]:
        board, grids = self._findings.board, self._findings.scoring.grids
        for run, other in ((self._runner_up, self._leader), (self._leader, self._runner_up)):
            ahead = []
            for name in (name for name in board.main[1:] if name != "Length"):
                own, others = board.find(run, name), board.find(other, name)
                if own and others and _is_well_ahead(own, others, grids[name].lower_is_better):
                    figures = " against ".join(value_text(name, score.value) for score in (own, others))
                    ahead.append(f"{both_names(name)}, {figures}")
            if ahead:
                yield f"{run} has the better score on {'; and on '.join(ahead[:MOST_MEASURES])}."

    def _steps(self) -> Iterator[str]:
        findings, rubric = self._findings, self._findings.measure.rubric
        yield from _mending(findings)
        if self._by_people:
            measure = shlex.quote(self._by_people.measure)
            yield f"Go by the corrected scores: `assay compare STUDY --corrected -m {measure}`."
        elif self._rivals:
            yield self._to_separate()
        if self._is_unchecked and not self._by_people:
            yield f"Have an expert check the model: `assay sample STUDY {rubric} --budget {SAMPLE}`."
        if self._diffed.changes:
            named = [] if findings.scoring.is_default else ["-m", findings.measure.name]
            yield f"Read what differs: `assay diff STUDY {shlex.join([self._leader, self._runner_up, *named])}`."

    def _to_separate(self) -> str:
        goal, plan = f"tell {self._leader} from {self._rivals[0]}", self._findings.plan
        if not plan:
            is_corrected = isinstance(self._findings.grid, CorrectedGrid)
            return (
                f"To {goal}, {'label a sample of both' if is_corrected else 'add topics that both answer'}."
            )
        [need] = plan.needs
        ways = {"more topic": need.more_topics, "more label": need.more_labels}
        if amounts := [counted(count, noun) for noun, count in ways.items() if count]:
            return f"If the difference is what it seems, about {' or '.join(amounts)} would {goal}."
        return f"Nothing so far can {goal}. Add topics of other kinds, or choose on other grounds."

    def _value(self, run: str) -> float:
        return self._findings.board.score(run, self._findings.measure.name).value or 0


def _worded(
    findings: Findings, headline: str, points: Mapping[str, Iterable[str]], steps: Iterable[str]
) -> Verdict:
    """With the points that have something to say, and the meanings of the measure and of the words in them."""
    questions, measure = findings.scoring.questions, findings.measure
    worded = (Point(title, [with_questions(s, questions) for s in said]) for title, said in points.items())
    kept = [point for point in worded if point.sentences]
    used = " ".join(["run", measure.about, *(sentence for point in kept for sentence in point.sentences)])
    return Verdict(headline, kept, list(steps), [f"{measure.name}: {measure.about}", *terms_in(used)])


def _gaps(findings: Findings, runs: list[str]) -> Iterator[str]:
    """What the scores of these runs leave out."""
    grid, scoring = findings.grid, findings.scoring
    if unscored := sorted(set(findings.snapshot.runs) - set(grid.scored_runs)):
        yield f"Not compared, having no {grid.measure} score: {some(unscored, MOST_NAMED)}."
    for run in runs:
        if missing := grid.unscored_topics(run):
            yield f"{run} has no score on {missing:,} of {counted(len(grid.topics), 'topic')}."
    if findings.measure.rubric and not isinstance(grid, CorrectedGrid):
        scores = [findings.board.score(run, grid.measure) for run in runs]
        judged, total = sum(score.judged for score in scores), sum(score.total for score in scores)
        if judged < total:
            yield f"Of the {total:,} items behind the scores of {all_of(runs)}, {judged:,} have a label."
    yield from scoring.cautions


def _mending(findings: Findings) -> Iterator[str]:
    snapshot, label_set = findings.snapshot, findings.scoring.label_sets.get(findings.measure.rubric or "")
    if snapshot.unfinished:
        yield f"Run `assay answer` again for the {counted(len(snapshot.unfinished), 'answer')} that it did not get."
    if label_set and label_set.is_models and label_set.failures:
        failed = counted(len(label_set.failures), "item")
        yield f"Run `assay eval STUDY` again for the {failed} that the judge failed on."
    elif len(findings.grid.scored_runs) < max(len(findings.grid.runs), 1):
        yield "`assay status STUDY` shows what is not judged, and why."


def _is_well_ahead(score: Score, other: Score, lower_is_better: bool) -> bool:
    """Their intervals do not meet. That is no test, and only picks what is worth a mention."""
    lower, higher = (score, other) if lower_is_better else (other, score)
    return lower.high is not None and higher.low is not None and lower.high < higher.low


def _named(runs: list[str]) -> str:
    return all_of(runs) if len(runs) <= MOST_NAMED else f"{runs[0]} and {len(runs) - 1:,} other runs"
