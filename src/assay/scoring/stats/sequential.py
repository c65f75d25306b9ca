"""A sign test that stays valid wherever it stops, by betting (Shafer, 2021; Waudby-Smith and Ramdas, 2024).

If two runs are equal, a topic is as likely to favour one as the other. A gambler who bets on one run, topic after
topic, then multiplies their capital by x with a probability of at most 1/x, ever (Ville's inequality). That needs
the topics in an order that does not depend on what the judge or the checker made of them.
"""

import numpy as np

from assay.scoring.stats.intervals import Floats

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
