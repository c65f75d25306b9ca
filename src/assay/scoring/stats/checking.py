"""Which topics to check next, and what the checked ones show. A run's value on a topic goes from 0, worst, to 1."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from assay.scoring.stats.intervals import TIE, Floats
from assay.scoring.stats.prediction_powered import Flags
from assay.scoring.stats.sequential import sequential_p
from assay.scoring.stats.significance import LEVEL, paired_p

SURE = 0.8  # of a topic's value by the judge's probabilities
FEWEST_TO_GIVE_UP = 12  # topics
REFUTED = 4  # the judge's lead on the checked topics is so many times the checker's


@dataclass
class Checking:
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
    def judges_p(self) -> float:
        """The p of the judge's gap. Probabilities that no label bears out show none."""
        if (self.judged[self.leader] - self.judged[1 - self.leader]).sum() <= TIE:
            return 1
        return float(paired_p(self.likely[:1] - self.likely[1:])[0])

    @property
    def is_known(self) -> Flags:
        return np.asarray(self.most - self.least <= TIE)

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
        return predicted >= REFUTED * max(abs(seen), 1) or self.judges_p >= 2 * LEVEL

    def wanted(self) -> Flags:
        """Return, for each run and topic, whether it is to be checked for the next look.

        That is as many topics as would settle it if the judge were right about the leader's wins. Where the judge
        passes the other run's answer, only the leader's is checked: if that is right, the topic is no loss. A judge
        that errs loses this trust.
        """
        leader, other = self.leader, 1 - self.leader
        is_passed = self.judged >= 1 - TIE
        is_sure = ((self.likely >= SURE) & is_passed).all(0)
        _, predicted, seen = self._leads_so_far()
        wanted = np.ones(self.judged.shape, bool)
        if self.judges_p < 2 * LEVEL and seen >= predicted / 2 and (self.most[:, is_sure] >= 1 - TIE).all():
            wanted[other] = ~is_passed[other] | (self.most[leader] < 1 - TIE)
        hoped = np.where(self.is_known, self.least, self.judged)
        leads = hoped[leader] - hoped[other]
        leads = np.where(self.is_known[leader], leads, np.maximum(leads, 0))[: self.independent]
        settling = np.flatnonzero(np.minimum(self._p_after_each(leads), self._p_after_each(-leads)) < LEVEL)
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
