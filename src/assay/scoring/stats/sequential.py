"""A sign test that stays valid wherever it stops, by betting (Shafer, 2021; Waudby-Smith and Ramdas, 2024).

If two runs are equal, a topic is as likely to favour one as the other. A gambler who bets on one run, topic after
topic, then multiplies their capital by x with a probability of at most 1/x, ever (Ville's inequality). That needs
the topics in an order that does not depend on what the judge or the checker made of them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from assay.scoring.stats.arrays import TOLERANCE, Flags, Floats
from assay.scoring.stats.significance import ALPHA, paired_p

# The capital is split among three gamblers, who stake these shares of theirs on each topic. The boldest wins after six
# straight wins, as a plain sign test does. The others survive some losses.
STAKES, SHARES = np.array([1.0, 0.7, 0.35]), np.array([0.6, 0.2, 0.2])
FULL_WIN = 1 / 3  # of the scale; a smaller gap wins or loses a part of the stake
MOST_LOG_CAPITAL = 700


def sequential_p(least_gaps: Floats) -> Floats:
    """Return the two-sided p after each topic, given the least that the run's lead on each could be, from -1 to 1.

    A topic that is only partly checked counts at its worst. That can only raise p, so any items may be left out.
    """
    wins = np.clip(least_gaps / FULL_WIN, -1, 1)
    with np.errstate(divide="ignore"):
        log_capital = np.cumsum(np.log1p(np.outer(wins, STAKES)), 0)
    capital = np.exp(np.minimum(log_capital, MOST_LOG_CAPITAL)) @ SHARES
    return np.asarray(2 / np.maximum(np.maximum.accumulate(capital), 2))


SURE = 0.8  # of a topic's value by the judge's probabilities
FEWEST_TO_GIVE_UP = 12  # topics
REFUTED = 4  # the judge's lead on the checked topics is so many times the checker's


@dataclass
class SequentialCheck:
    """Two runs' values: a row for each run, and a column for each topic on which they differ, in a random order."""

    judged: Floats  # by the judge's labels
    likely: Floats  # by its probabilities
    least: Floats  # with the items that are not checked at their worst
    most: Floats
    independent: int  # the first so many topics are from different conversations
    turn: int = 1  # 2 for the second rubric on which the pair is checked, and so on

    @property
    def leader(self) -> int:
        """The row of the run that the judge puts ahead."""
        return int(self.likely[1].sum() > self.likely[0].sum())

    @cached_property
    def judge_p(self) -> float:
        """The p of the judge's gap. Probabilities that no label bears out show none."""
        if (self.judged[self.leader] - self.judged[1 - self.leader]).sum() <= TOLERANCE:
            return 1
        return float(paired_p(self.likely[:1] - self.likely[1:])[0])

    @property
    def is_known(self) -> Flags:
        return np.asarray(self.most - self.least <= TOLERANCE)

    def p_values(self) -> Floats:
        """Return, for each run, the p of its being the better."""
        least_leads = (self.least - self.most[::-1])[:, : self.independent]
        return np.array([self._p_after_each(leads).min(initial=1) for leads in least_leads])

    @property
    def is_futile(self) -> bool:
        """Whether the checker sees next to no gap, where the judge saw a clear one or sees none anywhere."""
        topics, predicted, seen = self._leads_so_far()
        if topics < FEWEST_TO_GIVE_UP or abs(seen) > max(1, topics / 10):
            return False
        return predicted >= REFUTED * max(abs(seen), 1) or self.judge_p >= 2 * ALPHA

    def wanted(self) -> Flags:
        """Return, for each run and topic, whether it is to be checked for the next look.

        That is as many topics as would settle it if the judge were right about the leader's wins. Where the judge
        passes the other run's answer, only the leader's is checked: if that is right, the topic is no loss. A judge
        that errs loses this trust.
        """
        leader, other = self.leader, 1 - self.leader
        is_passed = self.judged >= 1 - TOLERANCE
        is_sure = ((self.likely >= SURE) & is_passed).all(0)
        _, predicted, seen = self._leads_so_far()
        wanted = np.ones(self.judged.shape, bool)
        if (
            self.judge_p < 2 * ALPHA
            and seen >= predicted / 2
            and (self.most[:, is_sure] >= 1 - TOLERANCE).all()
        ):
            wanted[other] = ~is_passed[other] | (self.most[leader] < 1 - TOLERANCE)
        hoped = np.where(self.is_known, self.least, self.judged)
        leads = hoped[leader] - hoped[other]
        leads = np.where(self.is_known[leader], leads, np.maximum(leads, 0))[: self.independent]
        settling = np.flatnonzero(np.minimum(self._p_after_each(leads), self._p_after_each(-leads)) < ALPHA)
        first_look = wanted & ~self.is_known
        first_look[:, settling[0] + 1 if len(settling) else self.judged.shape[1] :] = False
        if first_look.any():
            return first_look
        return np.asarray(~self.is_known)

    def _p_after_each(self, leads: Floats) -> Floats:
        """Each further rubric is another chance of a false verdict, so it needs stronger evidence."""
        return self.turn**2 * sequential_p(leads)

    def _leads_so_far(self) -> tuple[int, float, float]:
        """Return how many topics are checked for both runs, and the leader's lead on them by judge and by checker."""
        known = self.is_known.all(0)
        predicted, seen = (
            values[self.leader] - values[1 - self.leader] for values in (self.judged, self.least)
        )
        return int(known.sum()), float(predicted[known].sum()), float(seen[known].sum())
