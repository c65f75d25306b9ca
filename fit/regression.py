"""Fits a calibration, which is a softmax regression in which a row may have several possible classes."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from assay.judges.local.calibration import Calibration, Features

PRIOR_VARIANCE = 0.2  # of the weights, on standardised features
THRESHOLDS = np.arange(0.35, 0.605, 0.01)


def fit(
    features: Sequence[Features], possible: np.ndarray, weights: np.ndarray, first_positive: int
) -> Calibration:
    """Fit a calibration. `possible` has a row for each item, which is true for each class that the item may have."""
    names, classes = sorted({name for row in features for name in row}), possible.shape[1]
    table = np.array([[row.get(name, 0) for name in names] for row in features])
    mean, deviation = table.mean(0), table.std(0) + 1e-9
    design = np.c_[np.ones(len(table)), (table - mean) / deviation]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = flat.reshape(-1, classes)
        logits = design @ coefficients
        possible_logits = np.where(possible, logits, -np.inf)
        gradient = design.T @ (weights[:, None] * (softmax(logits, 1) - softmax(possible_logits, 1)))
        gradient[1:] += coefficients[1:] / PRIOR_VARIANCE
        penalty = (coefficients[1:] ** 2).sum() / (2 * PRIOR_VARIANCE)
        return weights @ (logsumexp(logits, 1) - logsumexp(possible_logits, 1)) + penalty, gradient.ravel()

    solution = minimize(loss, np.zeros(design.shape[1] * classes), jac=True, method="L-BFGS-B", tol=1e-9).x
    slopes = solution[classes:].reshape(-1, classes) / deviation[:, None]
    positive = softmax(design @ solution.reshape(-1, classes), 1)[:, first_positive:].sum(1)
    return Calibration(
        (solution[:classes] - mean @ slopes).round(4).tolist(),
        dict(zip(names, slopes.round(4).tolist(), strict=True)),
        first_positive,
        best_threshold(positive),
    )


def best_threshold(probabilities: np.ndarray) -> float:
    """Return the threshold with the best expected kappa. The best threshold on the labels themselves is far noisier."""

    def expected_kappa(threshold: float) -> float:
        predicted = probabilities >= threshold
        chance_agreement = predicted.mean() * probabilities.mean() + (1 - predicted.mean()) * (
            1 - probabilities.mean()
        )
        return (np.where(predicted, probabilities, 1 - probabilities).mean() - chance_agreement) / (
            1 - chance_agreement
        )

    return round(float(max(THRESHOLDS, key=expected_kappa)), 2)
