"""Does a learned judge agree with people better than the judge that it started from?"""

from typing import NamedTuple

import numpy as np

from assay.scoring.stats import agreement
from assay.scoring.stats.arrays import Floats, Ints

RESAMPLES = 200
# In standard errors. A gain that was luck costs little, but a judge that was fitted to noise is useless.
LEAST_GAIN, LEAST_AGREEMENT = 1.0, 3.0


class Figures(NamedTuple):
    exact: float
    kappa: float


class Gain(NamedTuple):
    before: Figures | None  # None where there was no judge
    after: Figures
    why_rejected: str  # why it is not worth having; empty if it is


def agreement_gain(people: Ints, before: Ints | None, after: Ints, weights: Floats, group: Ints) -> Gain:
    """Labels are positions on the scale. A `group`'s labels may err together, so groups are resampled whole."""
    rng = np.random.default_rng(0)
    labels = max(said.max() for said in (people, before, after) if said is not None) + 1

    def figures(said: Ints | None, counts: Floats) -> Figures:
        if said is None:
            return Figures(0, 0)
        table = agreement.confusion(said, people, labels, counts)
        return Figures(float(np.trace(table) / table.sum()), float(np.nan_to_num(agreement.kappa(table))))

    resampled = (weights * rng.exponential(size=group.max() + 1)[group] for _ in range(RESAMPLES))
    kappas = np.array([[figures(said, counts).kappa for said in (before, after)] for counts in resampled])
    was, now = figures(before, weights), figures(after, weights)
    doubt = ""
    if now.kappa <= LEAST_AGREEMENT * kappas[:, 1].std():
        doubt = "it would agree with people no better than chance could"
    elif now.kappa - was.kappa <= LEAST_GAIN * np.diff(kappas).std():
        doubt = "it would agree with people no better than before, as far as these labels can tell"
    return Gain(None if before is None else was, now, doubt)
