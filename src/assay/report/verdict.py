"""This module words the verdict so that a manager can read it. `scoring.analysis.verdict` makes the decision."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import NamedTuple

from assay.data.releases import past_runs
from assay.data.snapshot import PEOPLE
from assay.data.units import unit_of
from assay.records import LEARNED
from assay.report.comparison import CHANGED_QUESTIONS, Comparison, looks_text, trade_text, warnings_of
from assay.report.diff import tally_text
from assay.report.findings import Findings
from assay.report.gap_chart import Gap, gaps_of, gaps_text
from assay.report.glossary import both_names, plain_words, with_questions
from assay.report.leaderboard import score_text
from assay.report.masking import Mask
from assay.report.tables import note_html, notes_text
from assay.scoring.analysis.comparison import Compared, Pair
from assay.scoring.analysis.diff import count_causes, diff
from assay.scoring.analysis.plan import ON_DIFFERENT_QUESTIONS
from assay.scoring.checked_labels import checked_by, differing_items
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.logs import logs_of
from assay.scoring.measures import no_verdict_note
from assay.wording import all_of, argument, call, counted, either, shortened, some

MAX_OPENING_WORDS = 60
MAX_NAMES = 3  # of runs or causes in one sentence
WINS_SHOWN, LOSSES_SHOWN = 3, 1  # questions on which the leader is better, and worse
MAX_QUOTE_CHARS = 400
SUGGESTED_SAMPLE_LABELS = 100
NOT_YET = "Do not ship on this yet."


class ChangedQuestion(NamedTuple):
    """The leader and the runner-up score differently on this question."""

    question: str
    what: str  # which run is worse there, and why
    edit: str  # the first statement that changed, with its words marked; empty if the answers are unalike


@dataclass(frozen=True, repr=False)
class Verdict:
    """`winner` is the run that is better than every other, unless people's labels cast doubt on that."""

    headline: str
    advice: str = ""  # whether to ship
    confidence: str = ""  # how sure the verdict is
    step: str = ""  # the one thing to do next
    gaps: Sequence[Gap] = ()  # between the leader and the runner-up, on each deciding measure
    tally: str = ""  # on how many questions each is better
    changes: Sequence[ChangedQuestion] = ()
    cautions: Sequence[str] = ()  # these are about the scores, and are shown beside them
    winner: str | None = None
    leader: str | None = None  # the run that the comparison favours, whether or not it wins
    runner_up: str | None = None
    is_unpaired: bool = False  # the two are logs of different requests

    @property
    def opening(self) -> list[str]:
        """Return the headline, the advice with its confidence, and the next step."""
        advice = f"{self.advice} {self.confidence}".strip()
        return [line for line in (self.headline, advice, self.step and f"Next: {self.step}") if line]

    def masked(self, mask: Mask) -> "Verdict":
        texts = {name: mask(getattr(self, name)) for name in ("headline", "confidence", "step", "cautions")}
        return replace(self, **texts, changes=[ChangedQuestion(*mask(list(one))) for one in self.changes])

    def __repr__(self) -> str:
        changes = [notes_text([self.tally])]
        for question, *details in self.changes:
            changes += [notes_text([f"- {question}"]), notes_text(list(filter(None, details)), indent="  ")]
        return "\n\n".join(filter(None, [notes_text(self.opening), "\n".join(changes), gaps_text(self.gaps)]))

    def _repr_html_(self) -> str:
        headline, *rest = map(note_html, [*self.opening, self.tally])
        text = f"<p><b>{headline}</b></p>" + "".join(f"<p>{line}</p>" for line in rest)
        entries = ("<br>".join(map(note_html, filter(None, change))) for change in self.changes)
        changes = "".join(f"<li>{entry}</li>" for entry in entries)
        return f"{text}<ul>{changes}</ul><pre>{escape(gaps_text(self.gaps))}</pre>"


def verdict_of(findings: Findings) -> Verdict:
    compared, grid, total = findings.compared, findings.grid, len(findings.snapshot.topics)
    if not findings.scoring.has_verdict:
        return Verdict(no_verdict_note(findings.snapshot))
    if compared and grid.measure == "Length":
        return Verdict(f"{Comparison(compared).summary} Length says nothing about which run is better.")
    verdict = _Wording(findings, compared).verdict() if compared else _without_comparison(findings)
    headline = f"{verdict.headline} {findings.snapshot.selection}".rstrip()
    if 0 < 2 * len(grid.topics) <= total and not grid.is_of_rankings:
        headline += f" {grid.measure} covers only {len(grid.topics):,} of the {total:,} topics."
    cautions = [with_questions(caution, findings.scoring.questions) for caution in verdict.cautions]
    verdict = replace(verdict, headline=headline, cautions=cautions)
    if verdict.confidence and len(" ".join(verdict.opening).split()) > MAX_OPENING_WORDS:
        return replace(verdict, confidence="", cautions=[verdict.confidence, *cautions])
    return verdict


def _without_comparison(findings: Findings) -> Verdict:
    snapshot, scored = findings.snapshot, findings.grid.scored_runs
    measure = both_names(findings.grid.measure)
    headline, why = f"There is no verdict yet, as no run has a score for {measure}.", "has a score"
    step = f"Add a second run, and run {call('evaluate')} again."
    if len(snapshot.runs) == 1 < len(snapshot.whole.runs):
        why, step = "was chosen", f"Name a second run with {argument('runs')}."
    elif snapshot.has_named_systems:
        evaluate = either(shell="`assay eval`", python="`project.evaluate()`")
        step = f"Change the system, and run {evaluate} again."
    if scored:
        score = score_text(findings.board.score(scored[0], findings.grid.measure))
        headline = f"Only {scored[0]} {why}, so there is nothing to compare: {score} on {measure}."
    step, *later = [*_remedies(findings)] or [step]
    return Verdict(headline, step=step, cautions=[*_omissions(findings, scored), *later])


class _Wording:
    """This class puts the decision on two runs or more into words."""

    def __init__(self, findings: Findings, compared: Compared) -> None:
        self._findings, self._snapshot, self._compared = findings, findings.snapshot, compared
        self._decision = findings.decide(compared)
        self._runs = self._decision.leader, self._decision.runner_up
        self._pairs = compared.on_each_measure(self._decision.pair)

    def verdict(self) -> Verdict:
        findings, decision, (leader, runner_up) = self._findings, self._decision, self._runs
        headline, advice, confidence = self._opening()
        if decision.pair.is_unpaired:  # the questions were not held fixed, so nothing follows for shipping
            headline, advice = headline + ON_DIFFERENT_QUESTIONS, CHANGED_QUESTIONS
        step, *later = [*_remedies(findings)] or [self._step()]
        verdict = Verdict(
            f"{headline}.",
            advice,
            (confidence + looks_text([decision.pair])).strip(),
            step,
            cautions=[*_omissions(findings, self._runs), *self._side_findings(), *later],
            winner=decision.winner,
            leader=leader,
            runner_up=runner_up,
            is_unpaired=decision.pair.is_unpaired,
        )
        if decision.preferred_by_people:  # the model's figures would argue for the wrong run
            return verdict
        tally = f"{leader} and {runner_up} had different requests, so only their scores are compared."
        tally, changes = (tally, []) if decision.pair.is_unpaired else self._changes()
        return replace(verdict, gaps=gaps_of(findings, self._pairs, leader), tally=tally, changes=changes)

    def _opening(self) -> tuple[str, str, str]:
        """Return the headline without its full stop, the advice, and the statement of confidence."""
        decision, compared, (leader, runner_up) = self._decision, self._compared, self._runs
        pair, people, names = decision.pair, decision.by_people, compared.measures
        measures = both_names(names[0]) if len(names) == 1 else " or ".join(map(plain_words, names[:2]))
        no_verdict, on = f"There is no verdict yet on {measures}", f"on {both_names(pair.measure)}"
        by_model = f"By the model's labels {leader} leads {on}, but people's labels"
        match decision.outcome:
            case "too little data":
                return f"{no_verdict}: there is too little to compare the runs on", NOT_YET, ""
            case "winner":
                is_duel = len(compared.ranks) == 2
                advice = f"Ship {leader} rather than {runner_up}." if is_duel else f"Of these, ship {leader}."
                return self._win(compared, leader), advice, self._confidence_of_win()
            case "people's winner" if people and people.winner:
                model = "do not show it" if people.winner == leader else f"put {leader} first"
                headline = f"Corrected by people's labels, {self._win(people, people.winner)}"
                return f"{headline}. The model's alone {model}", "Go by people's labels.", ""
            case "people object":
                return f"{by_model} put it behind {_named(decision.preferred_by_people)}", NOT_YET, ""
            case "people unsure":
                return f"{by_model} so far neither confirm nor refute it", NOT_YET, ""
            case "regression":
                headline = f"The newest version, {runner_up}, is worse than {leader} {on}"
                return headline, f"Do not ship {runner_up}.", self._confidence_of_win()
            case "unscored runs":
                doubt = f"but {_named(compared.unscored)} could still be the best"
                standing = f"{leader} is better than the other runs that have a score"
                return f"{no_verdict}: {standing}, {doubt}", NOT_YET, ""
            case "missing items":
                between = f"between {leader} and {_named(decision.undecided)}"
                return f"{no_verdict}: items are missing, and they could decide {between}", NOT_YET, ""
            case "trade":
                trade = trade_text(compared, pair, plain_words)
                if any(one.provisional for one in self._pairs):
                    return f"There is no winner yet: {trade}", NOT_YET, ""
                return f"There is no winner: {trade}", "Ship the one whose strength matters more to you.", ""
            case "provisional" if pair.provisional:
                ahead = f"{pair.provisional} is ahead of {pair.other(pair.provisional)} {on}"
                why = "The gap is more than luck, but the judge's bias could explain it."
                why = f"{self._checks()} have not settled it." if decision.is_checked else why
                return f"Provisional, with no winner yet: {ahead}", NOT_YET, why
        advice, why = self._other_grounds(), "Any gap may be luck."
        if run := compared.leads.get(pair):
            advice = f"Do not replace {run} with {pair.other(run)}."
            why = f"{run} leads, but not beyond doubt."
        why = f"{self._checks()} show no clear difference." if decision.is_checked else why
        return f"There is no clear winner on {measures}: {leader} {self._standing()}", advice, why

    def _other_grounds(self) -> str:
        strong = {run: names[0] for run, names in self._decision.strengths.items() if names}
        if len(strong) != 1:
            return "Choose between them on other grounds, such as cost."
        [(run, name)] = strong.items()
        return f"Choose on other grounds: {run} is well ahead on {plain_words(name)}."

    def _standing(self) -> str:
        leader, tied = self._decision.leader, self._decision.tied
        standing = "has the best score" if self._findings.grid.unasked is None else "ranks first"
        standing = standing if self._findings.board.runs[0] == leader else "is ahead"
        standing = f"is level with {_named(tied)}" if tied else standing
        untied = (run for run in self._decision.rivals if run not in tied)
        rest = [run for run in untied if self._compared.pair(leader, run).provisional != leader]
        doubt = f", {'and' if tied else 'but'} is not shown to be better than {_named(rest)}" if rest else ""
        return standing + doubt

    def _win(self, compared: Compared, winner: str) -> str:
        pairs = [compared.pair(winner, run) for run in compared.ranks if run != winner]
        measures = [name for name in compared.measures if any(pair.measure == name for pair in pairs)]
        on = both_names(measures[0]) if len(measures) == 1 else all_of(list(map(plain_words, measures)))
        shared = list(filter(None, map(self._topics_in_common, pairs)))
        if len(pairs) == 1:
            scope = f", on the {counted(shared[0], 'topic')} that both have a score for" if shared else ""
            return f"{winner} is better than {pairs[0].other(winner)} on {on}{scope}"
        which = "" if len(compared.ranks) == len(self._snapshot.runs) else " that have a score"
        scope = ", each compared on the topics that both have a score for" if shared else ""
        return f"{winner} is the best of the {len(compared.ranks):,} runs{which} on {on}{scope}"

    def _topics_in_common(self, pair: Pair) -> int | None:
        """Return how many topics the pair was compared on, or None if those are all the topics of both runs."""
        scoring = self._findings.scoring
        rubric = next(measure.rubric for measure in scoring.measures if measure.name == pair.measure)
        if rubric and unit_of(self._snapshot.rubric(rubric)).scored_by == "rating":
            return None  # a rating is fitted to all comparisons at once
        grid, shared = scoring.grids[pair.measure], pair.wins + pair.ties + pair.losses
        most = max(grid.asked_topics(run) - grid.unscored_topics(run) for run in (pair.first, pair.second))
        return shared if shared < most else None

    def _confidence_of_win(self) -> str:
        if self._decision.pair.is_confirmed:
            return f"This is confirmed: {self._checks()} show a gap that is unlikely to be luck."
        if self._findings.scoring.grids[self._decision.pair.measure].uncertainty:
            return "The gap is more than luck and the judge's bias are likely to explain."
        return f"{'Corrected by a sample, the' if self._decision.is_corrected else 'The'} gap is unlikely to be luck."

    def _checks(self) -> str:
        """Return a phrase such as `12 blind checks by ann`."""
        labels = [
            checked.given[key]
            for checked in self._findings.scoring.checked.values()
            for key in differing_items(self._snapshot, checked.judged, self._runs)
            if key in checked.given
        ]
        return f"{counted(len(labels), 'blind check')} by {checked_by(self._snapshot, labels)}"

    def _step(self) -> str:
        snapshot, decision, runs = self._snapshot, self._decision, self._runs
        name = self._findings.grid.measure
        by, measure = self._findings.labels_by, None if self._findings.scoring.is_default else name
        chosen = None if snapshot.runs == snapshot.whole.runs else list(snapshot.runs)
        sample = call("sample", self._findings.measure.rubric, budget=SUGGESTED_SAMPLE_LABELS)
        match decision.step:
            case "sample more":
                return f"More of people's labels may settle it: {sample}."
            case "see people's labels":
                corrected = decision.by_people and decision.by_people.is_corrected
                by = by if corrected else PEOPLE
                report = self._call("report", corrected=corrected, by=by, measures=name, runs=chosen)
                return f"See what people's labels show: {report}."
            case "settle" | "confirm":
                options = {"pair": runs if chosen or decision.is_regression else None, "measure": measure}
                confirm = call("confirm", **{option: value for option, value in options.items() if value})
                items = counted(decision.items_to_check, "item")
                return f"{decision.step.capitalize()} it by checking at least {items}: {confirm}."
            case "sample":
                return f"Have people check the judge: {sample}."
            case "see failures":
                return f"See what fails: {self._call('failures', run=decision.runner_up, by=by)}."
            case "add data":
                return self._data_to_add(f"tell {runs[0]} from {runs[1]}")
            case "read changes":
                return "Read the questions below."
            case "read diff":
                return f"Read what differs: {self._call('diff', *runs, measure=measure, by=by)}."

    def _data_to_add(self, goal: str) -> str:
        need = self._findings.need
        if not need:
            is_corrected = isinstance(self._findings.grid, CorrectedGrid)
            remedy = "label a sample of both" if is_corrected else "add topics that both answer"
            return f"To {goal}, {remedy}."
        ways = {"more topic": need.more_topics, "more label": need.more_labels}
        amounts = " or ".join(counted(count, noun) for noun, count in ways.items() if count)
        if amounts:
            return f"About {amounts} would {goal}, if the gap is real."
        return f"To {goal}, add topics of other kinds."

    def _call(self, method: str, *values: str, **arguments: object) -> str:
        """Word a call on the same topics as the verdict. Arguments that are not set are left out."""
        conditions, by_facet = self._snapshot.where, dict[str, list[str]]()
        for facet, _, value in (condition.partition("=") for condition in conditions):
            by_facet.setdefault(facet, []).append(value)
        shell, python = (
            call(
                method,
                *values,
                **{name: value for name, value in (arguments | {"where": where}).items() if value},
            )
            for where in (list(conditions), by_facet)
        )
        return either(shell=shell, python=python)

    def _side_findings(self) -> Iterator[str]:
        """Name the runs that the leader beats although it does not win, and the other measures with large gaps."""
        (first, *others), rivals = self._findings.contenders, self._findings.rivals
        beaten = [run for run in others if run not in rivals]
        if rivals and beaten:
            yield f"{first} is better than {_named(beaten)}."
        for run, other in (self._runs[::-1], self._runs):
            if names := self._decision.strengths[run][:2]:
                yield f"{run} is well ahead of {other} on {all_of(list(map(both_names, names)))}."

    def _changes(self) -> tuple[str, list[ChangedQuestion]]:
        """Return the tally of questions won and lost, and examples of both."""
        findings, (leader, runner_up), measures = self._findings, self._runs, self._compared.measures
        labels = {rubric: findings.label_sets[rubric] for rubric in findings.scoring.label_sets}
        scoring = replace(findings.scoring, label_sets=labels)
        won = diff(self._snapshot, scoring, measures, leader, runner_up, WINS_SHOWN)
        lost = diff(self._snapshot, scoring, measures, runner_up, leader, LOSSES_SHOWN)
        causes = count_causes(self._snapshot, scoring, won).most_common(MAX_NAMES)
        why = "; ".join(f"{cause} ({counted(count, 'question')})" for cause, count in causes)
        return tally_text(won, "question") + (why and f" Where it is worse, {why}."), [
            ChangedQuestion(
                shortened(change.question or change.topic_id, MAX_QUOTE_CHARS),
                f"{diffed.new} is worse. {change.why[0]}",
                shortened(change.edits[0], MAX_QUOTE_CHARS) if change.edits else "",
            )
            for diffed in (won, lost)
            for change in diffed.changes
            if change.is_worse
        ]


def _named(runs: list[str]) -> str:
    return all_of(runs) if len(runs) <= MAX_NAMES else f"{runs[0]} and {len(runs) - 1:,} other runs"


def _omissions(findings: Findings, runs: Sequence[str]) -> Iterator[str]:
    """Say what the scores of these runs leave out, where the leaderboard's own notes do not."""
    grid, total = findings.grid, len(findings.snapshot.topics)
    if unscored := sorted(set(findings.snapshot.runs) - set(grid.scored_runs)):
        yield f"Not compared, having no {grid.measure} score: {some(unscored, MAX_NAMES)}."
    if total < 2 * len(grid.topics) < 2 * total and not grid.is_of_rankings:
        yield f"{grid.measure} covers {len(grid.topics):,} of the {total:,} topics."
    for run in runs:
        if missing := grid.unscored_topics(run):
            yield f"{run} has no score on {missing:,} of {counted(grid.asked_topics(run), 'topic')}."
    scores = [findings.board.score(run, grid.measure) for run in runs]
    judged, items = sum(score.judged for score in scores), sum(score.total for score in scores)
    if judged < items and findings.measure.rubric and not isinstance(grid, CorrectedGrid):
        yield f"Of the {items:,} items behind the scores of {all_of(runs)}, {judged:,} have a label."
    yield from warnings_of(findings.compared) if findings.compared else ()


def _remedies(findings: Findings) -> Iterator[str]:
    """Say how to get the answers and labels that are missing."""
    snapshot, scoring, logged = findings.snapshot, findings.scoring, logs_of(findings.snapshot).topics
    askable = snapshot.systems.keys() - past_runs(snapshot.whole)
    if failed_calls := sum(run in askable for run, _ in snapshot.unfinished):
        resume = either(shell="`assay eval --resume`", python="`project.evaluate(resume=True)`")
        retry = resume if snapshot.has_named_systems else f"{call('answer')} again"
        yield f"Run {retry} for the {counted(failed_calls, 'answer')} that it did not get."
    if behind := sorted({run for run, topic in snapshot.unasked if run in askable and topic not in logged}):
        yield f"Run {call('answer')} for the topics that have not been put to {_named(behind)}."
    if failed_rows := sum(run not in snapshot.systems for run, _ in snapshot.unfinished):
        yield f"Get answers for the {counted(failed_rows, 'row')} with an error, and add them."
    deciding = (scoring.label_sets[measure.rubric] for measure in scoring.deciding if measure.rubric)
    failed = next((labels for labels in deciding if labels.is_by_model and labels.failures), None)
    if failed and failed.source:
        judge = failed.source.name.removesuffix(LEARNED)
        evaluate = call("evaluate") if judge == "local" else call("evaluate", judge=judge)
        yield f"Run {evaluate} again for the {counted(len(failed.failures), 'item')} that the judge failed on."
    elif len(findings.grid.scored_runs) < max(len(findings.grid.runs), 1):
        yield f"{call('status')} shows what is not judged, and why."
