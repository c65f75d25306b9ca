"""The findings, put into the words of a verdict."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from assay.data.snapshot import PEOPLE
from assay.data.units import unit_of
from assay.records import LEARNED, Score
from assay.report.comparison import Comparison, difference_text
from assay.report.findings import Findings
from assay.report.glossary import both_names, terms_in, with_questions
from assay.report.leaderboard import score_text
from assay.report.peoples_check import Check, check_of
from assay.report.verdict import Point, Verdict
from assay.scoring.analysis.causes import causes
from assay.scoring.analysis.comparison import Pair
from assay.scoring.analysis.diff import diff
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.grid import Grid
from assay.scoring.measures import no_verdict
from assay.scoring.scores import unasked_notes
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
    is_only_choice = len(findings.snapshot.runs) == 1 < len(findings.snapshot.whole.runs)
    if scored:
        score = findings.board.score(scored[0], findings.measure.name)
        alone = "was chosen" if is_only_choice else "has a score"
        headline = (
            f"Only {score.run_id} {alone}, so there is nothing to compare: {score_text(score)} on {measure}."
        )
    second = (
        "Name a second run with --run."
        if is_only_choice
        else "Add a second run, and run `assay eval STUDY` again."
    )
    steps = [*_mending(findings)] or [second]
    return _worded(findings, headline, {"Bear in mind": _gaps(findings, scored)}, steps)


class _Contest:
    """Of two runs or more. Whatever it says of luck is what the comparison found."""

    def __init__(self, findings: Findings, comparison: Comparison) -> None:
        self._findings, self._comparison = findings, comparison
        self._measure = both_names(findings.measure.name)
        self._leader, self._runner_up = findings.contenders[:2]
        self._rivals = findings.rivals
        shown = {rubric: findings.label_sets[rubric] for rubric in findings.scoring.label_sets}
        self._scoring = replace(findings.scoring, label_sets=shown)  # with people's labels, where they count
        self._diffed = diff(
            findings.snapshot, self._scoring, [findings.measure.name], self._leader, self._runner_up, 1
        )
        label_set = findings.scoring.label_sets.get(findings.measure.rubric or "")
        self._is_corrected = isinstance(findings.grid, CorrectedGrid) and findings.has_peoples_labels
        self._is_unchecked = bool(label_set and label_set.is_models) and not self._is_corrected
        self._check = check_of(findings, self._leader) if self._is_unchecked else None
        self._is_overturned = bool(self._check and self._check.better_than(self._leader))
        self._judge = findings.scoring.judges.get(findings.measure.rubric or "", "")

    def verdict(self) -> Verdict:
        if self._findings.measure.name == "Length":
            return Verdict(f"{self._comparison.summary} Length says nothing of which run is better.")
        is_confirmed = not self._check or self._check.comparison.winner == self._leader
        winner = self._comparison.winner if is_confirmed else None
        points = {
            "How sure": self._sureness(),
            "Why the runner-up lost" if winner else "How the runner-up differs": self._why(),
            "On other measures": self._other_measures(),
            "Bear in mind": self._caveats(),
        }
        if self._is_overturned:  # the model's reasons would argue for the wrong run
            points = {"The model and the people": self._sureness(), "Bear in mind": self._caveats()}
        verdict = _worded(self._findings, self._headline(winner), points, self._steps())
        return replace(verdict, winner=winner, leader=self._leader, runner_up=self._runner_up)

    def _headline(self, winner: str | None) -> str:
        comparison, leader, on = self._comparison, self._leader, f"on {self._measure}"
        if all(pair.low is None for pair in comparison.pairs):
            return f"There is no verdict yet {on}: there is too little to compare the runs on."
        if winner:
            return f"{self._win(comparison, winner)}."
        if self._check and (checked := self._checked_headline(self._check)):
            return checked
        if comparison.unscored and not self._rivals:
            return (
                f"There is no verdict yet {on}: {leader} is better than the other runs that have a score, but "
                f"{_named(comparison.unscored)} could still be the best."
            )
        if open_to := [run for run in self._rivals if comparison.pair(leader, run) in comparison.undecided]:
            return (
                f"There is no verdict yet {on}: items are missing, and they could decide between {leader} and "
                f"{_named(open_to)}."
            )
        standing = "has the best score" if self._findings.grid.unasked is None else "ranks first"
        rest = self._rivals
        if tied := [run for run in rest if self._is_level(run)]:
            standing, rest = f"is level with {_named(tied)}", [run for run in rest if run not in tied]
        doubt = f", {'and' if tied else 'but'} is not shown to be better than {_named(rest)}" if rest else ""
        return f"There is no clear winner {on}: {leader} {standing}{doubt}."

    def _checked_headline(self, check: Check) -> str:
        """Where people's labels and the model's do not come to the same."""
        leader, is_models_winner = self._leader, bool(self._comparison.winner)
        if check.is_corrected and (winner := check.comparison.winner):
            models = "do not show it" if winner == leader else f"put {leader} first"
            return f"Corrected by people's labels, {self._win(check.comparison, winner)}. The model's alone {models}."
        standing = (
            self._win(self._comparison, leader) if is_models_winner else f"{leader} leads on {self._measure}"
        )
        if above := check.better_than(leader):
            return f"By the model's labels {standing}, but people's labels put it behind {_named(above)}."
        unconfirmed = (
            f"By the model's labels {standing}, but people's labels so far neither confirm nor refute it."
        )
        return unconfirmed if is_models_winner else ""

    def _win(self, comparison: Comparison, winner: str) -> str:
        others = [run for run in comparison.ranks if run != winner]
        shared = [count for run in others if (count := self._topics_in_common(comparison.pair(winner, run)))]
        if len(others) == 1:
            scope = f", on the {counted(shared[0], 'topic')} that both have a score for" if shared else ""
            return f"{winner} is better than {others[0]} on {self._measure}{scope}"
        which = "" if len(comparison.ranks) == len(self._findings.snapshot.runs) else " that have a score"
        scope = ", each compared on the topics that both have a score for" if shared else ""
        return f"{winner} is the best of the {len(comparison.ranks):,} runs{which} on {self._measure}{scope}"

    def _topics_in_common(self, pair: Pair) -> int | None:
        """None where the two have scores on the same topics, so that their means give the difference."""
        grid, rubric = self._findings.grid, self._findings.measure.rubric
        if rubric and unit_of(self._findings.snapshot.rubric(rubric)).scored_by == "rating":
            return None  # it is fitted to all meetings at once
        shared = pair.wins + pair.ties + pair.losses
        most = max(grid.asked_topics(run) - grid.unscored_topics(run) for run in (pair.first, pair.second))
        return shared if shared < most else None

    def _sureness(self) -> Iterator[str]:
        leader, other = self._leader, (self._rivals or [self._runner_up])[0]
        pair = self._comparison.pair(leader, other)
        first, second = (value_text(pair.measure, self._value(run)) for run in (pair.first, pair.second))
        lower = ", where lower is better" if self._findings.grid.lower_is_better else ""
        yield f"{pair.first} scores {first} and {pair.second} {second}{lower}."
        if pair.low is not None:
            luck = "is unlikely to be luck" if pair.better else "may be luck"
            luck = "could go either way" if abs(pair.difference or 0) <= TIE else luck
            luck = "the missing items could reverse it" if pair in self._comparison.undecided else luck
            shared = self._topics_in_common(pair)
            subject = f"On the {counted(shared, 'topic')} that both have, the" if shared else "The"
            yield f"{subject} difference is {difference_text(pair)} (95% interval; p is {p_text(pair.p)}), and {luck}."
        if pair.better == other:
            yield f"On the topics that both have a score for, {other} is the better."
        if ahead := self._comparison.leads.get(pair):
            behind = other if ahead == leader else leader
            yield f"So {ahead} leads, but not beyond doubt: `assay gate` asks less, and would find {behind} worse."
        beaten = [run for run in self._findings.contenders[1:] if run not in self._rivals]
        if self._rivals and beaten:
            yield f"{leader} is better than {_named(beaten)}."
        if self._check:
            how = (
                "Corrected by people's"
                if self._check.is_corrected
                else "By people's alone, where they gave any"
            )
            yield f"That is by a model's labels ({self._judge}). {how}: {self._check.comparison.summary}"
        elif self._is_unchecked:
            yield f"The labels are a model's ({self._judge}), and this does not allow for its errors."
        elif self._judge:
            yield f"The labels are by {self._judge}."

    def _why(self) -> Iterator[str]:
        snapshot, scoring = self._findings.snapshot, self._scoring
        leader, runner_up, diffed = self._leader, self._runner_up, self._diffed
        yield (
            f"{runner_up} is worse than {leader} on {counted(diffed.worse, 'topic')}, "
            f"better on {diffed.better:,} and the same on {diffed.same:,}."
        )
        if found := causes(snapshot, scoring, leader, runner_up, diffed.worse_topics).most_common(MOST_NAMED):
            yield f"Where it is worse, {'; '.join(f'{cause} ({count:,})' for cause, count in found)}."
        for worst in (change for change in diffed.changes if change.is_worse):
            yield f"The worst case is {quoted(worst.question or worst.topic_id, 100)}. {worst.why[0]}"
        if self._is_corrected:
            yield "Single topics go by people's labels where they gave one, and elsewhere by the model's."

    def _caveats(self) -> Iterator[str]:
        yield from _gaps(self._findings, [self._leader, self._runner_up])
        yield from self._findings.compared.warnings if self._findings.compared else ()

    def _other_measures(self) -> Iterator[str]:
        board, grids = self._findings.board, self._findings.scoring.grids
        for run, other in ((self._runner_up, self._leader), (self._leader, self._runner_up)):
            ahead = []
            for name in (name for name in board.main[1:] if name != "Length"):
                own, others = board.find(run, name), board.find(other, name)
                if own and others and _is_well_ahead(own, others, grids[name]):
                    figures = " against ".join(value_text(name, score.value) for score in (own, others))
                    ahead.append(f"{both_names(name)}, {figures}")
            if ahead:
                yield f"{run} has the better score on {'; and on '.join(ahead[:MOST_MEASURES])}."

    def _steps(self) -> Iterator[str]:
        findings, rubric = self._findings, self._findings.measure.rubric
        yield from _mending(findings)
        measure, check = ["-m", findings.measure.name], self._check
        if check:
            labels = ["--corrected", *self._by()] if check.is_corrected else ["--by", PEOPLE]
            runs = [] if findings.snapshot.runs == findings.snapshot.whole.runs else findings.snapshot.runs
            chosen = [word for run in runs for word in ("--run", run)]
            yield f"See what people's labels show: {self._command('report', *labels, *measure, *chosen)}."
        elif (
            self._rivals
            and self._comparison.pair(self._leader, self._rivals[0]) not in self._comparison.undecided
        ):
            yield self._to_separate()
        sample = f"`assay sample STUDY {rubric} --budget {SAMPLE}`"
        if check and check.is_corrected and not check.comparison.winner:
            yield f"More of people's labels may settle it: {sample}."
        elif self._is_unchecked and not (check and check.is_corrected):
            yield f"Have an expert check the model{' on a sample' if findings.has_peoples_labels else ''}: {sample}."
        # `assay diff` would show the model's labels alone.
        if self._diffed.changes and not (self._is_corrected or self._is_overturned):
            named = [] if findings.scoring.is_default else measure
            yield f"Read what differs: {self._command('diff', self._leader, self._runner_up, *named, *self._by())}."

    def _command(self, name: str, *words: str) -> str:
        """On the same topics as the verdict."""
        where = (word for asked in self._findings.snapshot.where for word in ("--where", asked))
        return f"`assay {name} STUDY {shlex.join([*words, *where])}`"

    def _by(self) -> list[str]:
        """The option that selects the verdict's labels, where a command would take others."""
        used = self._findings.scoring.label_sets.get(self._findings.measure.rubric or "")
        if not (used and used.source) or used.source == self._findings.snapshot.label_set(used.rubric).source:
            return []
        is_one = used.source.name in self._findings.snapshot.names(used.rubric)
        return ["--by", used.source.name if is_one else PEOPLE]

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

    def _is_level(self, run: str) -> bool:
        """Return whether the run has the leader's score; on the topics that they share, if those are not all."""
        if self._findings.grid.unasked is None:
            return abs(self._value(run) - self._value(self._leader)) <= TIE
        difference = self._comparison.pair(self._leader, run).difference
        return difference is not None and abs(difference) <= TIE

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
    headline = " ".join(filter(None, [headline, findings.snapshot.selection, _coverage(findings)]))
    return Verdict(headline, kept, list(steps), [f"{measure.name}: {measure.about}", *terms_in(used)])


def _coverage(findings: Findings) -> str:
    """Say so where the measure leaves out most of the topics, as `Correct` does if few have a key."""
    grid, total = findings.grid, len(findings.snapshot.topics)
    if grid.is_of_rankings or not 0 < 2 * len(grid.topics) <= total:
        return ""
    return f"{grid.measure} covers only {len(grid.topics):,} of the {total:,} topics."


def _gaps(findings: Findings, runs: list[str]) -> Iterator[str]:
    """What the scores of these runs leave out."""
    grid, scoring = findings.grid, findings.scoring
    if unscored := sorted(set(findings.snapshot.runs) - set(grid.scored_runs)):
        yield f"Not compared, having no {grid.measure} score: {some(unscored, MOST_NAMED)}."
    if (
        len(findings.snapshot.topics) < 2 * len(grid.topics) < 2 * len(findings.snapshot.topics)
        and not grid.is_of_rankings
    ):
        yield f"{grid.measure} covers {len(grid.topics):,} of the {len(findings.snapshot.topics):,} topics."
    for run in runs:
        if missing := grid.unscored_topics(run):
            yield f"{run} has no score on {missing:,} of {counted(grid.asked_topics(run), 'topic')}."
    yield from unasked_notes(grid)
    if findings.measure.rubric and not isinstance(grid, CorrectedGrid):
        scores = [findings.board.score(run, grid.measure) for run in runs]
        judged, total = sum(score.judged for score in scores), sum(score.total for score in scores)
        if judged < total:
            yield f"Of the {total:,} items behind the scores of {all_of(runs)}, {judged:,} have a label."
    yield from (caution for caution in scoring.cautions if caution != findings.snapshot.selection)


def _mending(findings: Findings) -> Iterator[str]:
    snapshot, label_set = findings.snapshot, findings.scoring.label_sets.get(findings.measure.rubric or "")
    failed_calls = sum(run in snapshot.systems for run, _ in snapshot.unfinished)
    if failed_calls:
        yield f"Run `assay answer` again for the {counted(failed_calls, 'answer')} that it did not get."
    if behind := sorted({run for run, _ in snapshot.unasked if run in snapshot.systems}):
        yield f"Run `assay answer` for the topics that have not been put to {_named(behind)}."
    if failed_rows := len(snapshot.unfinished) - failed_calls:
        yield f"Get answers for the {counted(failed_rows, 'row')} with an error, and add them."
    if label_set and label_set.is_models and label_set.failures:
        failed = counted(len(label_set.failures), "item")
        judge = label_set.source.name.removesuffix(LEARNED) if label_set.source else "local"
        option = "" if judge == "local" else f" --judge {shlex.quote(judge)}"
        yield f"Run `assay eval STUDY{option}` again for the {failed} that the judge failed on."
    elif len(findings.grid.scored_runs) < max(len(findings.grid.runs), 1):
        yield "`assay status STUDY` shows what is not judged, and why."


def _is_well_ahead(score: Score, other: Score, grid: Grid) -> bool:
    """They are over the same topics, and their intervals do not meet. That only picks what is worth a mention."""
    has_scores = ~np.isnan(grid.values[[grid.runs.index(one.run_id) for one in (score, other)]])
    if (has_scores[0] != has_scores[1]).any():
        return False
    lower, higher = (score, other) if grid.lower_is_better else (other, score)
    return lower.high is not None and higher.low is not None and lower.high < higher.low


def _named(runs: list[str]) -> str:
    return all_of(runs) if len(runs) <= MOST_NAMED else f"{runs[0]} and {len(runs) - 1:,} other runs"
