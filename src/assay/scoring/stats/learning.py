"""This module predicts people's labels by multinomial logistic regression on top of a judge's own log odds.

    log P(label k) = log P_judge(k) + Σ over features of feature × weight_k + constant

Weights have normal priors about 0, so with no labels the model is the judge. docs/experts.md shows its use.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from assay.scoring.stats.arrays import Flags, Floats, Ints, Matrix, indicators
from assay.scoring.stats.ratings import variance_of_gaps

FOLDS = 10
MIN_PROBABILITY = 0.005  # of any label, however confident the judge is
NOMINAL_SHARE = 0.3  # the share of a prior's variance that can favour one label, and not just higher or lower
STRENGTHS = (1.0, 0.15)  # cross-validation picks one of these to scale the priors of sparse features
WEIGHTS_AT_ONCE = 100_000  # small fits share a call of the optimiser, whose overhead would dwarf them

# These are prior variances, in log odds of the highest label against the lowest.
INTERCEPT_PRIOR, JUDGE_PRIOR, NUMERIC_PRIOR = 1.0, 0.15, 0.1
TOPIC_PRIOR, PEER_PRIOR, RUN_PRIOR, ANSWER_PRIOR = 2.5, 1.0, 0.1, 0.35
# Run effects that are to be discarded need a wide prior, or a feature such as length would absorb them.
DISCARDED_RUN_PRIOR = 5.0


class Feature(NamedTuple):
    """A feature is a block of columns that describe the items, with the prior variance of their weights."""

    columns: Matrix
    variance: float
    scope: Literal["all", "some", "run", "answer"] = "some"  # which items share a column


class ItemGroups(NamedTuple):
    """Each array numbers, from 0, one kind of group that the items belong to."""

    run: Ints
    topic: Ints
    peer: Ints  # peers are the items about one nugget or passage in all runs, or else those on one topic


@dataclass
class Dataset:
    """A dataset holds the items of one rubric, with the labels that people gave to some of them."""

    judged: Floats  # the judge's probability of each label
    given: Ints  # the position of people's label on the scale, or -1
    groups: ItemGroups
    text_features: Sequence[Feature] = ()

    @cached_property
    def log_odds(self) -> Floats:
        logs = np.log(self.judged + MIN_PROBABILITY)
        return np.asarray(logs - logs.mean(1, keepdims=True))

    @cached_property
    def design(self) -> tuple[Matrix, NDArray[np.str_]]:
        """Return the design matrix and its columns' scopes. Only a column that a labelled item has can get a weight."""
        blocks, scopes = [], []
        for block, scope in self.blocks():
            blocks.append(block[:, np.unique(block[self.given >= 0].indices)])
            scopes += [scope] * blocks[-1].shape[1]
        return scipy.sparse.hstack(blocks, format="csr"), np.array(scopes)

    def blocks(self) -> Iterator[tuple[Matrix, str]]:
        """Yield each feature's columns, scaled so that their weights have a standard normal prior, and its scope."""
        run, topic, peer = self.groups
        answer = np.unique(run * (topic.max() + 1) + topic, return_inverse=True)[1]
        credit = self.judged @ np.linspace(0, 1, self.judged.shape[1])
        features = [
            Feature(np.ones((len(run), 1)), INTERCEPT_PRIOR, "all"),
            Feature(self.log_odds - self.log_odds.mean(0), JUDGE_PRIOR, "all"),
            # The judge's mean credit for the item's peers, and for the rest of its answer, are features too.
            standardised(np.hstack([means_within(credit[:, None], groups) for groups in (peer, answer)])),
            Feature(indicators(topic), TOPIC_PRIOR),
            Feature(indicators(peer), PEER_PRIOR),
            Feature(indicators(run), RUN_PRIOR, "run"),
            Feature(indicators(answer), ANSWER_PRIOR, "answer"),
            *self.text_features,
        ]
        for feature in features:
            yield (
                scipy.sparse.csr_array(feature.columns, dtype=np.float32) * feature.variance**0.5,
                feature.scope,
            )


class CrossFit(NamedTuple):
    probabilities: Floats
    strength: float  # the one of STRENGTHS that predicted best


def cross_fit(data: Dataset, group: Ints, *, by_run: bool) -> CrossFit:
    """Predict each item's label from a fit that saw no label in the item's `group`.

    Without `by_run`, the predictions are those that a run with no labels would get.
    """
    labelled = np.flatnonzero(data.given >= 0)
    if not len(labelled):
        return CrossFit(data.judged, STRENGTHS[0])
    fold = (np.random.default_rng(0).permutation(group.max() + 1) % FOLDS)[group]
    candidates = []
    for strength in STRENGTHS:
        weights, _ = _fit(data, fold[labelled, None] != np.arange(FOLDS), strength, by_run=by_run)
        shifts, columns = np.empty(data.judged.shape), data.design[0]
        for number in range(FOLDS):
            shifts[fold == number] = columns[fold == number] @ weights[:, number]
        candidates.append(CrossFit(_softmax(data.log_odds + shifts), strength))
    return max(candidates, key=lambda fit: np.log(fit.probabilities[labelled, data.given[labelled]]).sum())


def fit_fairly(data: Dataset, strength: float) -> Floats:
    """Predict from all labels, so that a run's labels move its own items only as they move other runs' items.

    The weights are a sum with a term for each label, so each run's contribution is known. What that adds to the run's
    own items through sparse features is replaced by what it adds to their peers, weighted by the runs' similarity.
    """
    (columns, scope), (run, topic, peer) = data.design, data.groups
    labelled = np.flatnonzero(data.given >= 0)
    weights, residuals = _fit(data, np.ones((len(labelled), 1), bool), strength, by_run=False)
    shifts, sparse_columns = columns @ weights[:, 0], columns[:, scope == "some"]
    basis, similarity = _prior_basis(data.judged.shape[1]), _run_similarity(data)
    for number in np.unique(run[labelled]):
        is_own, in_run = run == number, run[labelled] == number
        gradient = sparse_columns[labelled[in_run]].T @ residuals[in_run, 0]
        contribution = strength * gradient @ basis @ basis.T
        effects, peer_weights = sparse_columns @ contribution, np.where(is_own, 0, similarity[number, run])
        fair = effects[is_own]
        for group in (np.zeros_like(run), topic, peer):  # the narrowest group that other runs have wins
            sums = np.column_stack([np.bincount(group, peer_weights * effect) for effect in effects.T])
            total = np.bincount(group, peer_weights)[group[is_own], None]
            fair = np.divide(sums[group[is_own]], total, out=fair, where=total > 0)
        shifts[is_own] += fair - effects[is_own]
    return _softmax(data.log_odds + shifts)


def merge_groups(group: Ints, text: Ints) -> Ints:
    """Merge the groups that share a text, so that no copy of a held-out item leaks its label into a fit."""
    _, first, text = np.unique(text, return_index=True, return_inverse=True)
    links = indicators(group).T @ indicators(group[first[text]])
    links.resize((links.shape[0], links.shape[0]))
    return np.asarray(scipy.sparse.csgraph.connected_components(links, directed=False)[1][group], np.int64)


def means_within(values: Floats, groups: Ints) -> Floats:
    """Replace each row with the mean of its group's rows."""
    return np.asarray((indicators(groups).T @ values)[groups] / np.bincount(groups)[groups, None])


def standardised(columns: Floats, variance: float = NUMERIC_PRIOR) -> Feature:
    """Make a feature of dense numeric columns, each scaled to a mean of 0 and a standard deviation near 1."""
    return Feature((columns - columns.mean(0)) / (columns.std(0) + 0.01), variance, "all")


def _run_similarity(data: Dataset) -> Floats:
    """Return the inverse squared distance between every two runs, in their text and in the judge's probabilities."""
    sparse = [block for block, scope in data.blocks() if scope == "some"]
    judged = [indicators(data.groups.peer).multiply(of_label[:, None]) for of_label in data.judged.T]
    items = scipy.sparse.hstack([*sparse, *judged], format="csr")
    profiles = indicators(data.groups.run).T @ items
    return 1 / np.maximum(variance_of_gaps((profiles @ profiles.T).toarray()), 1e-3)


def _prior_basis(labels: int) -> Floats:
    """Return the matrix that maps standard normal parameters to a column's weight for each label."""
    steps = np.linspace(-0.5, 0.5, labels)
    ordinal = (1 - NOMINAL_SHARE) * np.outer(steps, steps)
    variances, directions = np.linalg.eigh(ordinal + NOMINAL_SHARE * (np.eye(labels) - 1 / labels) / 2)
    return np.asarray(directions[:, 1:] * np.sqrt(variances[1:]))


def _fit(data: Dataset, in_training: Flags, strength: float, *, by_run: bool) -> tuple[Floats, Floats]:
    """Fit one model for each column of `in_training`, which says which labelled items that model sees.

    Answers' effects are fitted so that other features do not absorb them, and are then discarded. Without `by_run`,
    so are runs' effects, apart from their mean.

    Returns:
        The weights, by column, model and label; and the residuals.
    """
    (columns, scope), labels, labelled = data.design, data.judged.shape[1], np.flatnonzero(data.given >= 0)
    columns = columns[labelled].astype(float)
    run_strength = 1 if by_run else DISCARDED_RUN_PRIOR / RUN_PRIOR
    scale = np.sqrt(np.select([scope == "some", scope == "run"], [strength, run_strength], 1))
    scaled, step = columns.multiply(scale).tocsr(), max(WEIGHTS_AT_ONCE // (len(scope) * labels), 1)
    log_odds, given = data.log_odds[labelled], data.given[labelled]
    batches = (in_training[:, start : start + step] for start in range(0, in_training.shape[1], step))
    weights = np.concatenate([_posterior_mode(scaled, log_odds, given, batch) for batch in batches], 1)
    weights *= scale[:, None, None]
    shifts = (columns @ weights.reshape(len(scope), -1)).reshape(*in_training.shape, labels)
    residuals = np.eye(labels)[given][:, None] - _softmax(log_odds[:, None] + shifts)
    if not by_run:  # the mean of the runs' effects moves into the intercept, which is the first column
        shares = columns[:, scope == "run"].T @ (in_training / np.maximum(in_training.sum(0), 1))
        weights[0] += np.einsum("rf,rfl->fl", shares, weights[scope == "run"]) / INTERCEPT_PRIOR**0.5
        weights[scope == "run"] = 0
    weights[scope == "answer"] = 0
    return weights, residuals


def _posterior_mode(columns: Matrix, log_odds: Floats, given: Ints, in_training: Flags) -> Floats:
    (items, labels), models = log_odds.shape, in_training.shape[1]
    basis, truth, transposed = _prior_basis(labels), np.eye(labels)[given][:, None], columns.T.tocsr()
    # Without this preconditioner, a column that all items have would take hundreds of steps.
    step = (1 + 0.1 * (columns**2).sum(0))[:, None] ** -0.5

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        weights = step * flat.reshape(len(step), -1)
        shifts = ((columns @ weights).reshape(-1, labels - 1) @ basis.T).reshape(items, models, labels)
        probabilities = _softmax(log_odds[:, None] + shifts)
        errors = ((probabilities - truth) * in_training[..., None]).reshape(-1, labels) @ basis
        log_loss = -np.log(probabilities[np.arange(items), :, given][in_training] + 1e-300).sum()
        gradient = step * (transposed @ errors.reshape(items, -1) + weights)
        return log_loss + (weights**2).sum() / 2, gradient.ravel()

    start, options = np.zeros(len(step) * models * (labels - 1)), {"maxcor": 5, "ftol": 1e-6}
    mode = scipy.optimize.minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x
    return np.asarray((step * mode.reshape(len(step), -1)).reshape(len(step), models, -1) @ basis.T)


def _softmax(logits: Floats) -> Floats:
    # This is the optimiser's inner loop, where SciPy's softmax is slow: it reduces twice along a very short axis.
    odds = np.exp(logits.clip(-50, 50))
    return np.asarray(odds / (odds @ np.ones(odds.shape[-1]))[..., None])
