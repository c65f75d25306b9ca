"""A sequential sign test confirms a verdict, and stays valid wherever the checking stops.

It is a test by betting (Shafer, 2021; Waudby-Smith and Ramdas, 2024). If two runs are equal, a gambler who bets on one
of them, topic after topic, ever multiplies their capital by x with a probability of at most 1/x (Ville's inequality).
The order of the topics must not depend on their labels.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from assay.scoring.stats.arrays import TOLERANCE, Flags, Floats
from assay.scoring.stats.significance import ALPHA, paired_p

# Three gamblers share the capital, and each stakes a fixed fraction on every topic. The boldest succeeds after six
# straight wins, as a plain sign test does. The others survive some losses.
STAKES, CAPITAL_SHARES = np.array([1.0, 0.7, 0.35]), np.array([0.6, 0.2, 0.2])
FULL_WIN = 1 / 3  # of the scale; a smaller lead wins or loses only part of the stake
MAX_LOG_CAPITAL = 700

CONFIDENT_SCORE = 0.8  # the judge is confident of a pass if its probabilities give at least this score
MIN_FUTILITY_TOPICS = 12
REFUTING_RATIO = 4  # the judge is refuted if its lead on the checked topics is so many times the checker's


def sequential_p(leads: Floats) -> Floats:
    """Return the two-sided p-value after each topic, given a lower bound from -1 to 1 on the run's lead on each.

    A partly checked topic counts at its worst. That can only raise the p-value, so any items may stay unchecked.
    """
    wins = np.clip(leads / FULL_WIN, -1, 1)
    with np.errstate(divide="ignore"):
        log_capital = np.cumsum(np.log1p(np.outer(wins, STAKES)), 0)
    capital = np.exp(np.minimum(log_capital, MAX_LOG_CAPITAL)) @ CAPITAL_SHARES
    return np.asarray(2 / np.maximum(np.maximum.accumulate(capital), 2))


@dataclass
class SequentialCheck:
    """A sequential check tracks two runs' scores, from 0 (worst) to 1 (best), while a checker relabels their items.

    Each array has a row for each run, and a column for each topic on which they differ, in a random order.
    """

    by_labels: Floats  # from the judge's labels
    by_probabilities: Floats  # from the judge's probabilities
    least: Floats  # from the checker's labels, with every unchecked item at its worst
    most: Floats
    independent: int  # the first so many topics are from different conversations
    turn: int = 1  # 2 for the second rubric on which the pair is checked, and so on

    @property
    def leader(self) -> int:
        """Return the row of the run that the judge puts ahead."""
        return int(self.by_probabilities[1].sum() > self.by_probabilities[0].sum())

    @cached_property
    def judge_p(self) -> float:
        """Return the p-value of the gap by the judge's probabilities, or 1 if its labels do not show that gap."""
        if self._leads(self.by_labels).sum() <= TOLERANCE:
            return 1
        return float(paired_p(self._leads(self.by_probabilities)[None])[0])

    @property
    def is_known(self) -> Flags:
        return np.asarray(self.most - self.least <= TOLERANCE)

    def p_values(self) -> Floats:
        """Return, for each run, the p-value of the evidence that it is the better one."""
        return np.array([self._running_p(leads).min(initial=1) for leads in self.least - self.most[::-1]])

    @property
    def is_futile(self) -> bool:
        """Return whether the checker sees almost no gap, where the judge either predicted a clear gap or has none."""
        topics, predicted, observed = self._checked_leads()
        if topics < MIN_FUTILITY_TOPICS or abs(observed) > max(1, topics / 10):
            return False
        return predicted >= REFUTING_RATIO * max(abs(observed), 1) or self.judge_p >= 2 * ALPHA

    def wanted(self) -> Flags:
        """Return which answers to check next: enough to reach significance if the judge is right about the wins.

        Where the judge passes the trailing run's answer, only the leader's is checked, since the topic is no loss if
        that is right. This shortcut ends once the judge is seen to err.
        """
        leader, other, is_known = self.leader, 1 - self.leader, self.is_known
        is_passed, may_pass = self.by_labels >= 1 - TOLERANCE, self.most >= 1 - TOLERANCE
        is_confident = ((self.by_probabilities >= CONFIDENT_SCORE) & is_passed).all(0)
        _, predicted, observed = self._checked_leads()
        wanted = ~is_known
        if self.judge_p < 2 * ALPHA and observed >= predicted / 2 and may_pass[:, is_confident].all():
            wanted[other] &= ~(is_passed[other] & may_pass[leader])
        leads = self._leads(np.where(is_known, self.least, self.by_labels))
        leads = np.where(is_known[leader], leads, np.maximum(leads, 0))
        significant = np.flatnonzero(np.minimum(self._running_p(leads), self._running_p(-leads)) < ALPHA)
        if len(significant):
            wanted[:, significant[0] + 1 :] = False
        return wanted if wanted.any() else ~is_known

    def _running_p(self, leads: Floats) -> Floats:
        # Each further rubric is another opportunity for a false verdict, so it needs stronger evidence.
        return self.turn**2 * sequential_p(leads[: self.independent])

    def _leads(self, scores: Floats) -> Floats:
        return np.asarray(scores[self.leader] - scores[1 - self.leader])

    def _checked_leads(self) -> tuple[int, float, float]:
        """Return the number of fully checked topics, and the leader's total lead on them by judge and by checker."""
        known = self.is_known.all(0)
        predicted, observed = (self._leads(scores)[known].sum() for scores in (self.by_labels, self.least))
        return int(known.sum()), predicted, observed
