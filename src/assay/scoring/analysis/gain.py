"""This module tests whether a learned judge agrees with people better than the judge that it started from."""

from typing import NamedTuple

import numpy as np

from assay.scoring.stats import agreement
from assay.scoring.stats.arrays import Floats, Ints

BOOTSTRAP_SAMPLES = 200
# These are in standard errors. A gain that was luck costs little, but a judge that was fitted to noise is useless.
MIN_GAIN_Z, MIN_KAPPA_Z = 1.0, 3.0


class HumanAgreement(NamedTuple):
    exact: float
    kappa: float


class Gain(NamedTuple):
    before: HumanAgreement | None  # None if there was no judge to start from
    after: HumanAgreement
    why_rejected: str  # empty if the learned judge is worth keeping


def agreement_gain(people: Ints, before: Ints | None, after: Ints, weights: Floats, group: Ints) -> Gain:
    """Compare labels, given as positions on the scale. Errors in a `group` are correlated, so it is resampled whole."""
    rng = np.random.default_rng(0)
    size = max(labels.max() for labels in (people, before, after) if labels is not None) + 1

    def with_people(labels: Ints | None, weights: Floats) -> HumanAgreement:
        if labels is None:
            return HumanAgreement(0, 0)
        table = agreement.confusion(labels, people, size, weights)
        exact, kappa = np.trace(table) / table.sum(), np.nan_to_num(agreement.kappa(table))
        return HumanAgreement(float(exact), float(kappa))

    samples = (weights * rng.exponential(size=group.max() + 1)[group] for _ in range(BOOTSTRAP_SAMPLES))
    kappas = np.array([[with_people(before, one).kappa, with_people(after, one).kappa] for one in samples])
    old, new, why_rejected = with_people(before, weights), with_people(after, weights), ""
    if new.kappa <= MIN_KAPPA_Z * kappas[:, 1].std():
        why_rejected = "it would agree with people no better than chance could"
    elif new.kappa - old.kappa <= MIN_GAIN_Z * np.diff(kappas).std():
        why_rejected = "it would agree with people no better than before, as far as these labels can tell"
    return Gain(None if before is None else old, new, why_rejected)
