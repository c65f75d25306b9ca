"""The findings, put into the words of a verdict."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from assay.data.releases import versions_by_system
from assay.data.snapshot import PEOPLE
from assay.data.units import unit_of
from assay.report.comparison import Comparison, on_looks
from assay.report.diff import tally_text
from assay.report.findings import Findings
from assay.report.gaps import gaps_of
from assay.report.glossary import both_names, plain_words, with_questions
from assay.report.leaderboard import score_text
from assay.report.peoples_check import Check, check_of
from assay.report.verdict import MOST_WORDS, Changed, Verdict
from assay.report.verdict_cautions import (
    MOST_NAMED,
    beside_the_verdict,
    coverage,
    left_out,
    named,
    remedies,
    well_ahead_on,
)
from assay.scoring.analysis.causes import causes
from assay.scoring.analysis.comparison import CHANGED_QUESTIONS, ON_DIFFERENT_QUESTIONS, Pair
from assay.scoring.analysis.confirmation import labels_needed
from assay.scoring.analysis.diff import Diffed, diff
from assay.scoring.checked_labels import checked_by, differing_items
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.measures import no_verdict_note
from assay.scoring.stats.arrays import TOLERANCE
from assay.wording import all_of, counted, shortened

SAMPLE = 100  # labels
MOST_WON, MOST_LOST = 3, 1  # of the questions that are shown
LONGEST_TEXT = 400  # characters of a question or a statement
NOT_YET = "Do not ship on this yet."


def verdict_of(findings: Findings) -> Verdict:
    if not findings.scoring.has_verdict:
        return Verdict(no_verdict_note(findings.snapshot))
    if findings.comparison and findings.measure.name == "Length":
        return Verdict(f"{findings.comparison.summary} Length says nothing of which run is better.")
    verdict = _Contest(findings, findings.comparison).verdict() if findings.comparison else _alone(findings)
    headline = " ".join(filter(None, [verdict.headline, findings.snapshot.selection, coverage(findings)]))
    cautions = [with_questions(caution, findings.scoring.questions) for caution in verdict.cautions]
    verdict = replace(verdict, headline=headline, cautions=cautions)
    if len(" ".join(verdict.opening).split()) > MOST_WORDS:
        return replace(verdict, sureness="", cautions=[*filter(None, [verdict.sureness]), *cautions])
    return verdict


def _alone(findings: Findings) -> Verdict:
    """Return the verdict on fewer than two runs."""
    scored, measure = findings.grid.scored_runs, both_names(findings.measure.name)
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
    if not is_only_choice and findings.snapshot.has_named_systems:
        second = "Change the system, and run `assay eval` again."
    step, *later = [*remedies(findings)] or [second]
    return Verdict(headline, step=step, cautions=[*left_out(findings, scored), *later])


def _fallen_version(findings: Findings, comparison: Comparison) -> tuple[str, str] | None:
    """Return an earlier version that is ahead of its system's newest, and that one. A team must hear of this first."""
    if not findings.snapshot.has_named_systems:
        return None
    for system, (*earlier, newest) in versions_by_system(findings.snapshot).items():
        if not system or newest not in findings.contenders:
            continue
        for run in (run for run in findings.contenders if run in earlier):
            pair = comparison.pair(run, newest)
            if run in (pair.better, pair.provisional):
                return run, newest
    return None


class _Contest:
    """The verdict on two runs or more. Whatever it says of luck and bias is what the comparison found."""

    def __init__(self, findings: Findings, comparison: Comparison) -> None:
        self._findings, self._comparison = findings, comparison
        self._leader, self._rivals = findings.contenders[0], findings.rivals
        # The verdict is as weak as the leader's weakest pair.
        self._rival = min(self._rivals or findings.contenders[1:], key=self._is_provisionally_behind)
        self._fallen = None if comparison.winner else _fallen_version(findings, comparison)
        if self._fallen:
            (self._leader, self._rival), self._rivals = self._fallen, []
        self._pair = comparison.pair(self._leader, self._rival)
        self._aspects = comparison.on_each_measure(self._pair)
        shown = {rubric: findings.label_sets[rubric] for rubric in findings.scoring.label_sets}
        self._scoring = replace(findings.scoring, label_sets=shown)  # with people's labels, where they count
        self._is_corrected = isinstance(findings.grid, CorrectedGrid) and findings.has_peoples_labels
        self._is_checked = any(pair.checked for pair in self._aspects)
        is_models_alone = findings.grid.uncertainty and not self._is_checked
        self._check = check_of(findings, self._leader) if is_models_alone else None
        is_doubted = self._check and self._check.comparison.winner != self._leader
        self._winner = None if is_doubted else comparison.winner

    def verdict(self) -> Verdict:
        findings, leader, rival = self._findings, self._leader, self._rival
        opening, later = self._opening(), list(remedies(findings))
        verdict = replace(
            opening,
            sureness=(opening.sureness + on_looks([self._pair])).strip(),
            step=later.pop(0) if later else self._step(),
            cautions=[
                *left_out(findings, [leader, rival]),
                *beside_the_verdict(findings, leader, rival),
                *later,
            ],
            winner=self._winner,
            leader=leader,
            runner_up=rival,
        )
        if self._pair.is_unpaired:  # what the users asked was not held fixed, so nothing follows for shipping
            headline = f"{verdict.headline.removesuffix('.')}{ON_DIFFERENT_QUESTIONS}."
            verdict = replace(verdict, headline=headline, advice=CHANGED_QUESTIONS, is_unpaired=True)
        # The model's figures would argue for the wrong run.
        if self._check and self._check.better_than(leader):
            return verdict
        if self._pair.is_unpaired:
            tally = f"{leader} and {rival} had different requests, so only their scores are compared."
            return replace(verdict, gaps=gaps_of(findings, leader, rival), tally=tally)
        won = diff(findings.snapshot, self._scoring, self._comparison.measures, leader, rival, MOST_WON)
        lost = diff(findings.snapshot, self._scoring, self._comparison.measures, rival, leader, MOST_LOST)
        changes = [*_changes(won), *_changes(lost)]
        return replace(
            verdict, gaps=gaps_of(findings, leader, rival), tally=self._tally(won), changes=changes
        )

    def _opening(self) -> Verdict:
        comparison, pair, leader, rival = self._comparison, self._pair, self._leader, self._rival
        on = f"on {self._measures()}"
        if all(pair.low is None for pair in comparison.pairs):
            return Verdict(
                f"There is no verdict yet {on}: there is too little to compare the runs on.", NOT_YET
            )
        if self._winner:
            advice = (
                f"Ship {leader} rather than {rival}."
                if len(comparison.ranks) == 2
                else f"Of these, ship {leader}."
            )
            return Verdict(f"{self._win(comparison, leader)}.", advice, self._sureness_of_win())
        if self._check and (headline := self._sampled_headline(self._check)):
            is_settled = self._check.is_corrected and self._check.comparison.winner
            return Verdict(headline, "Go by people's labels." if is_settled else NOT_YET)
        if self._fallen and pair.better:
            headline = f"The newest version, {rival}, is worse than {leader} on {both_names(pair.measure)}."
            return Verdict(headline, f"Do not ship {rival}.", self._sureness_of_win())
        if comparison.unscored and not self._rivals:
            return Verdict(
                f"There is no verdict yet {on}: {leader} is better than the other runs that have a score, but "
                f"{named(comparison.unscored)} could still be the best.",
                NOT_YET,
            )
        if open_to := [run for run in self._rivals if comparison.pair(leader, run) in comparison.undecided]:
            return Verdict(
                f"There is no verdict yet {on}: items are missing, and they could decide between {leader} and "
                f"{named(open_to)}.",
                NOT_YET,
            )
        if pair.is_trade:
            is_sure = not any(own.provisional for own in self._aspects)
            return Verdict(
                f"There is no winner{'' if is_sure else ' yet'}: {comparison.trade_text(pair, plain_words)}.",
                "Ship the one whose strength matters more to you." if is_sure else NOT_YET,
            )
        if pair.provisional:
            return Verdict(
                f"Provisional, with no winner yet: {pair.provisional} is ahead of {pair.other(pair.provisional)} "
                f"on {both_names(pair.measure)}.",
                NOT_YET,
                f"{self._checks()} have not settled it."
                if self._is_checked
                else "The gap is more than luck, but the judge's bias could make it.",
            )
        if ahead := comparison.leads.get(pair):
            advice = f"Do not replace {ahead} with {pair.other(ahead)}."
            sureness = f"{ahead} leads, but not beyond doubt."
        else:
            advice, sureness = self._other_grounds(), "Any gap may be luck."
        if self._is_checked:
            sureness = f"{self._checks()} show no clear difference."
        return Verdict(f"There is no clear winner {on}: {self._standing()}.", advice, sureness)

    def _other_grounds(self) -> str:
        pairs = ((self._leader, self._rival), (self._rival, self._leader))
        strengths = [
            f"{run} is well ahead on {plain_words(names[0])}"
            for run, other in pairs
            if (names := well_ahead_on(self._findings, run, other))
        ]
        if len(strengths) == 1:
            return f"Choose on other grounds: {strengths[0]}."
        return "Choose between them on other grounds, such as cost."

    def _measures(self) -> str:
        names = self._comparison.measures
        return both_names(names[0]) if len(names) == 1 else " or ".join(map(plain_words, names[:2]))

    def _standing(self) -> str:
        standing = "has the best score" if self._findings.grid.unasked is None else "ranks first"
        standing = standing if self._findings.board.runs[0] == self._leader else "is ahead"
        rest = [run for run in self._rivals if not self._is_provisionally_behind(run)]
        if tied := [run for run in rest if self._is_level(run)]:
            standing, rest = f"is level with {named(tied)}", [run for run in rest if run not in tied]
        doubt = f", {'and' if tied else 'but'} is not shown to be better than {named(rest)}" if rest else ""
        return f"{self._leader} {standing}{doubt}"

    def _sampled_headline(self, check: Check) -> str:
        """Return the headline where people's labels on a sample and the model's do not come to the same."""
        leader, is_models_winner = self._leader, bool(self._comparison.winner)
        if check.is_corrected and (winner := check.comparison.winner):
            models = "do not show it" if winner == leader else f"put {leader} first"
            return f"Corrected by people's labels, {self._win(check.comparison, winner)}. The model's alone {models}."
        standing = f"By the model's labels {leader} leads on {both_names(self._pair.measure)}"
        if above := check.better_than(leader):
            return f"{standing}, but people's labels put it behind {named(above)}."
        return f"{standing}, but people's labels so far neither confirm nor refute it." * is_models_winner

    def _win(self, comparison: Comparison, winner: str) -> str:
        pairs = [comparison.pair(winner, run) for run in comparison.ranks if run != winner]
        measures = [name for name in comparison.measures if any(pair.measure == name for pair in pairs)]
        on = both_names(measures[0]) if len(measures) == 1 else all_of(list(map(plain_words, measures)))
        shared = [count for pair in pairs if (count := self._topics_in_common(pair))]
        if len(pairs) == 1:
            scope = f", on the {counted(shared[0], 'topic')} that both have a score for" if shared else ""
            return f"{winner} is better than {pairs[0].other(winner)} on {on}{scope}"
        which = "" if len(comparison.ranks) == len(self._findings.snapshot.runs) else " that have a score"
        scope = ", each compared on the topics that both have a score for" if shared else ""
        return f"{winner} is the best of the {len(comparison.ranks):,} runs{which} on {on}{scope}"

    def _topics_in_common(self, pair: Pair) -> int | None:
        """Return None where the two have scores on the same topics, so that their means give the difference."""
        grid = self._findings.scoring.grids[pair.measure]
        rubric = next(measure.rubric for measure in self._scoring.measures if measure.name == pair.measure)
        if rubric and unit_of(self._findings.snapshot.rubric(rubric)).scored_by == "rating":
            return None  # it is fitted to all meetings at once
        shared = pair.wins + pair.ties + pair.losses
        most = max(grid.asked_topics(run) - grid.unscored_topics(run) for run in (pair.first, pair.second))
        return shared if shared < most else None

    def _sureness_of_win(self) -> str:
        if self._pair.is_confirmed:
            return f"This is confirmed: {self._checks()} show a gap that is unlikely to be luck."
        if self._findings.scoring.grids[self._pair.measure].uncertainty:
            return "The gap is more than luck and the judge's bias are likely to make."
        return f"{'Corrected by a sample, the' if self._is_corrected else 'The'} gap is unlikely to be luck."

    def _checks(self) -> str:
        """Return words such as `12 blind checks by ann`."""
        snapshot, runs = self._findings.snapshot, (self._leader, self._rival)
        labels = [
            checked.given[key]
            for checked in self._scoring.checked.values()
            for key in differing_items(snapshot, checked.judged, runs)
            if key in checked.given
        ]
        return f"{counted(len(labels), 'blind check')} by {checked_by(snapshot, labels)}"

    def _tally(self, won: Diffed) -> str:
        found = causes(self._findings.snapshot, self._scoring, self._leader, self._rival, won.worse_topics)
        why = "; ".join(
            f"{cause} ({counted(count, 'question')})" for cause, count in found.most_common(MOST_NAMED)
        )
        return tally_text(won, "question") + (why and f" Where it is worse, {why}.")

    def _step(self) -> str:
        pair, runs = self._pair, (self._leader, self._rival)
        if self._check:
            return self._step_after_sample(self._check)
        is_open = any(own.provisional for own in self._aspects) and not pair.better
        is_judged = bool(self._findings.scoring.grids[pair.measure].uncertainty)
        is_unconfirmed = is_open or (is_judged and self._comparison.is_apart(pair) and not pair.is_confirmed)
        if is_unconfirmed and (step := self._to_confirm("Settle" if is_open else "Confirm")):
            return step
        if is_open:
            return f"Have people check the judge: {self._sample_command()}."
        if pair.is_unpaired:
            return f"See what fails: {self._command('failures', '--run', self._rival, *self._by())}."
        if self._rivals and not (pair.is_trade or self._is_checked or pair in self._comparison.undecided):
            return self._to_separate()
        if self._is_corrected:  # `assay diff` would show the model's labels alone
            return "Read the questions below."
        return f"Read what differs: {self._command('diff', *runs, *self._named_measure(), *self._by())}."

    def _to_confirm(self, verb: str) -> str:
        """Return nothing where `assay confirm` would check other labels than the verdict's, or none."""
        snapshot, runs = self._findings.snapshot, (self._leader, self._rival)
        if self._is_corrected or self._by() or self._pair.is_unpaired:
            return ""
        count = labels_needed(snapshot.whole, runs, self._scoring.deciding)
        chosen = [] if snapshot.runs == snapshot.whole.runs and not self._fallen else ["--pair", *runs]
        command = shlex.join(["assay", "confirm", "STUDY", *chosen, *self._named_measure()])
        return f"{verb} it by checking at least {counted(count, 'item')}: `{command}`." if count else ""

    def _named_measure(self) -> list[str]:
        return [] if self._scoring.is_default else ["-m", self._findings.measure.name]

    def _sample_command(self) -> str:
        return f"`assay sample STUDY {self._findings.measure.rubric} --budget {SAMPLE}`"

    def _step_after_sample(self, check: Check) -> str:
        findings = self._findings
        if check.is_corrected and not check.comparison.winner:
            return f"More of people's labels may settle it: {self._sample_command()}."
        labels = ["--corrected", *self._by()] if check.is_corrected else ["--by", PEOPLE]
        runs = [] if findings.snapshot.runs == findings.snapshot.whole.runs else findings.snapshot.runs
        chosen = [word for run in runs for word in ("--run", run)]
        command = self._command("report", *labels, "-m", findings.measure.name, *chosen)
        return f"See what people's labels show: {command}."

    def _command(self, name: str, *words: str) -> str:
        """Return the command, on the same topics as the verdict."""
        where = (word for asked in self._findings.snapshot.where for word in ("--where", asked))
        return f"`assay {name} STUDY {shlex.join([*words, *where])}`"

    def _by(self) -> list[str]:
        """Return the option that selects the verdict's labels, where a command would take others."""
        used = self._findings.scoring.label_sets.get(self._findings.measure.rubric or "")
        if not (used and used.source) or used.source == self._findings.snapshot.label_set(used.rubric).source:
            return []
        is_one = used.source.name in self._findings.snapshot.names(used.rubric)
        return ["--by", used.source.name if is_one else PEOPLE]

    def _to_separate(self) -> str:
        goal, plan = f"tell {self._leader} from {self._rival}", self._findings.plan
        if not plan:
            is_corrected = isinstance(self._findings.grid, CorrectedGrid)
            return (
                f"To {goal}, {'label a sample of both' if is_corrected else 'add topics that both answer'}."
            )
        [need] = plan.needs
        ways = {"more topic": need.more_topics, "more label": need.more_labels}
        if amounts := [counted(count, noun) for noun, count in ways.items() if count]:
            return f"About {' or '.join(amounts)} would {goal}, if the gap is real."
        return f"To {goal}, add topics of other kinds."

    def _is_provisionally_behind(self, run: str) -> bool:
        return self._comparison.pair(self._leader, run).provisional == self._leader

    def _is_level(self, run: str) -> bool:
        """Return whether the run has the leader's scores; on the topics that they share, if those are not all."""
        pairs = self._comparison.on_each_measure(self._comparison.pair(self._leader, run))
        if self._findings.grid.unasked is not None:
            return all(pair.difference is not None and abs(pair.difference) <= TOLERANCE for pair in pairs)
        scores = ([self._findings.board.find(one, p.measure) for one in (run, self._leader)] for p in pairs)
        return all(
            one and other and abs((one.value or 0) - (other.value or 0)) <= TOLERANCE for one, other in scores
        )


def _changes(diffed: Diffed) -> Iterator[Changed]:
    for change in diffed.changes:
        if change.is_worse:
            question = shortened(change.question or change.topic_id, LONGEST_TEXT)
            edit = shortened(change.edits[0], LONGEST_TEXT) if change.edits else ""
            yield Changed(question, f"{diffed.new} is worse. {change.why[0]}", edit)
