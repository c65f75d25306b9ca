"""Fit a calibration: a softmax regression whose rows may each have several possible classes."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from assay.judges.local.calibration import Calibration, Features

PRIOR_VARIANCE = 0.2  # of the weights, on standardised signals
THRESHOLDS = np.arange(0.35, 0.605, 0.01)


def fit(
    signals: Sequence[Features], possible: np.ndarray, weights: np.ndarray, first_positive: int
) -> Calibration:
    """`possible` has a row for each item, which is true at the classes that it may be of."""
    names, classes = sorted({name for row in signals for name in row}), possible.shape[1]
    table = np.array([[row.get(name, 0) for name in names] for row in signals])
    mean, spread = table.mean(0), table.std(0) + 1e-9
    design = np.c_[np.ones(len(table)), (table - mean) / spread]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = flat.reshape(-1, classes)
        every = design @ coefficients
        right = np.where(possible, every, -np.inf)
        gradient = design.T @ (weights[:, None] * (softmax(every, 1) - softmax(right, 1)))
        gradient[1:] += coefficients[1:] / PRIOR_VARIANCE
        penalty = (coefficients[1:] ** 2).sum() / (2 * PRIOR_VARIANCE)
        return weights @ (logsumexp(every, 1) - logsumexp(right, 1)) + penalty, gradient.ravel()

    found = minimize(loss, np.zeros(design.shape[1] * classes), jac=True, method="L-BFGS-B", tol=1e-9).x
    slopes = found[classes:].reshape(-1, classes) / spread[:, None]
    positive = softmax(design @ found.reshape(-1, classes), 1)[:, first_positive:].sum(1)
    return Calibration(
        (found[:classes] - mean @ slopes).round(4).tolist(),
        dict(zip(names, slopes.round(4).tolist(), strict=True)),
        first_positive,
        best_threshold(positive),
    )


def best_threshold(probabilities: np.ndarray) -> float:
    """Return the one with the best kappa if the probabilities are right. The labels' own best is far noisier."""

    def expected_kappa(threshold: float) -> float:
        said = probabilities >= threshold
        by_luck = said.mean() * probabilities.mean() + (1 - said.mean()) * (1 - probabilities.mean())
        return (np.where(said, probabilities, 1 - probabilities).mean() - by_luck) / (1 - by_luck)

    return round(float(max(THRESHOLDS, key=expected_kappa)), 2)
