"""A model of where people differ from a judge: multinomial logistic regression on top of the judge's own log odds.

    log P(label k) = log P_judge(k) + Σ over traits of trait × weight_k + constant

Weights have normal priors about 0, so with no labels the model is the judge. docs/learning.md has the reasons.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from assay.scoring.stats.arrays import Floats, Ints

Matrix = Any  # one of SciPy's sparse arrays, with a row for each item
Reach = Literal["all", "some", "run", "answer"]

FOLDS = 10
LEAST_CHANCE = 0.005  # of any label, however sure the judge is
OFF_SCALE = 0.3  # of a prior's variance, the part that can favour one label, rather than higher or lower ones
STRENGTHS = (1.0, 0.15)  # for the priors of what only some items share. Cross-validation chooses
WEIGHTS_AT_ONCE = 100_000  # small fits share a call of the optimiser, whose overhead would dwarf them

# Prior variances, in log odds of the highest label against the lowest.
SHIFT, CONFUSION, SIGNAL = 1.0, 0.15, 0.1
TOPIC, KIN, RUN, ANSWER = 2.5, 1.0, 0.1, 0.35
# For runs' effects that are thrown away. With less, a trait that one run happens to have, such as length, keeps them.
RUN_APART = 5.0


class Feature(NamedTuple):
    """Columns that describe items. `reach` says which items a label tells of through them."""

    columns: Matrix
    variance: float
    reach: Reach = "some"


class ItemGroups(NamedTuple):
    """Where each item stands, as numbers from 0."""

    run: Ints
    topic: Ints
    kin: Ints  # what it shares with other runs' items: a nugget or a passage; or else its topic


@dataclass
class Dataset:
    """The items of one rubric."""

    judged: Floats  # the judge's probability of each label
    given: Ints  # the position of people's label, or -1
    places: ItemGroups
    further: Sequence[Feature] = ()  # what their text tells

    @cached_property
    def log_odds(self) -> Floats:
        logs = np.log(self.judged + LEAST_CHANCE)
        return np.asarray(logs - logs.mean(1, keepdims=True))

    @cached_property
    def design(self) -> tuple[Matrix, Any]:
        """All columns, scaled so that their weights' priors are standard; and each column's reach."""
        from scipy import sparse

        traits = [*_of_judge(self), *_of_places(self.places), *self.further]
        scaled = [sparse.csr_array(trait.columns, dtype=np.float32) * trait.variance**0.5 for trait in traits]
        reach = np.repeat([trait.reach for trait in traits], [part.shape[1] for part in scaled])
        return sparse.hstack(scaled, format="csr"), reach


class CrossFit(NamedTuple):
    probabilities: Floats
    strength: float


def cross_fit(cases: Dataset, group: Ints, *, by_run: bool) -> CrossFit:
    """Each item's probabilities from a fit that saw no label of its `group`.

    Without `by_run`, they are what a run with no labels would get.
    """
    if not len(labelled := np.flatnonzero(cases.given >= 0)):
        return CrossFit(cases.judged, STRENGTHS[0])
    fold = (np.random.default_rng(0).permutation(group.max() + 1) % FOLDS)[group]
    taught = fold[labelled, None] != np.arange(FOLDS)
    candidates = []
    for strength in STRENGTHS:
        used, weights = _fitted(cases, labelled, taught, strength, by_run=by_run)[:2]
        shifts, of_used = np.empty(cases.judged.shape), cases.design[0][:, used]
        for number in range(FOLDS):
            shifts[fold == number] = of_used[fold == number] @ weights[:, number]
        candidates.append(CrossFit(_softmax(cases.log_odds + shifts), strength))
    return max(candidates, key=lambda fit: np.log(fit.probabilities[labelled, cases.given[labelled]]).sum())


def fit_fairly(cases: Dataset, strength: float) -> Floats:
    """Probabilities from all labels, where a run's labels move its own items only as they move other runs' items.

    The weights are a sum with a term for each label, so each run's part in them is known. What that part adds to the
    run's own items, through traits that only some items share, is replaced by what it adds to their kin in the other
    runs, of which the most alike count most.
    """
    (columns, reach), (run, topic, kin) = cases.design, cases.places
    labelled = np.flatnonzero(cases.given >= 0)
    used, weights, errors = _fitted(
        cases, labelled, np.ones((len(labelled), 1), bool), strength, by_run=False
    )
    shifts, shared = columns[:, used] @ weights[:, 0], columns[:, used[reach[used] == "some"]]
    basis, nearness = _basis(cases.judged.shape[1]), _nearness(cases)
    for number in np.unique(run[labelled]):
        own, is_its = run == number, run[labelled] == number
        part = strength * (shared[labelled[is_its]].T @ errors[is_its, 0]) @ basis @ basis.T
        lifts, counts = shared @ part, np.where(own, 0, nearness[number, run])
        as_others = lifts[own]
        for alike in (np.zeros_like(run), topic, kin):  # the closest that other runs have
            sums = np.column_stack([np.bincount(alike, counts * lift) for lift in lifts.T])[alike[own]]
            total = np.bincount(alike, counts)[alike[own], None]
            as_others = np.divide(sums, total, out=as_others, where=total > 0)
        shifts[own] += as_others - lifts[own]
    return _softmax(cases.log_odds + shifts)


def indicators(numbers: Ints) -> Matrix:
    """A column for each number, with a 1 in the rows that have it."""
    from scipy import sparse

    return sparse.csr_array((np.ones(len(numbers)), numbers, np.arange(len(numbers) + 1)))


def merge_groups(group: Ints, text: Ints) -> Ints:
    """Join the groups that share a text, so that no copy of an item tells a fit that item's label."""
    from scipy.sparse.csgraph import connected_components

    _, first, text = np.unique(text, return_index=True, return_inverse=True)
    links = indicators(group).T @ indicators(group[first[text]])
    links.resize((links.shape[0], links.shape[0]))
    return np.asarray(connected_components(links, directed=False)[1][group], np.int64)


def means_within(values: Floats, groups: Ints) -> Floats:
    """In the place of each row, the mean of its group's rows."""
    return np.asarray((indicators(groups).T @ values)[groups] / np.bincount(groups)[groups, None])


def signals(columns: Floats) -> Feature:
    """Amounts that any item has."""
    return Feature((columns - columns.mean(0)) / (columns.std(0) + 0.01), SIGNAL, "all")


def _of_judge(cases: Dataset) -> list[Feature]:
    """How far to trust it; and what it made of the rest of the answer, and of the item's kin in other answers."""
    run, topic, kin = cases.places
    credit = cases.judged @ np.linspace(0, 1, cases.judged.shape[1])
    around = [means_within(credit[:, None], groups) for groups in (kin, _answers(run, topic))]
    return [
        Feature(np.ones((len(run), 1)), SHIFT, "all"),
        Feature(cases.log_odds - cases.log_odds.mean(0), CONFUSION, "all"),
        signals(np.hstack(around)),
    ]


def _of_places(places: ItemGroups) -> list[Feature]:
    run, topic, kin = places
    return [
        Feature(indicators(topic), TOPIC),
        Feature(indicators(kin), KIN),
        Feature(indicators(run), RUN, "run"),
        Feature(indicators(_answers(run, topic)), ANSWER, "answer"),
    ]


def _answers(run: Ints, topic: Ints) -> Ints:
    return np.unique(run * (topic.max() + 1) + topic, return_inverse=True)[1]


def _nearness(cases: Dataset) -> Floats:
    """Of each run to each other: the inverse of their squared distance, in the judge's labels and in their text."""
    from scipy import sparse

    columns, reach = cases.design
    judged = [indicators(cases.places.kin).multiply(chances[:, None]) for chances in cases.judged.T]
    profiles = indicators(cases.places.run).T @ sparse.hstack(
        [columns[:, reach == "some"], *judged], format="csr"
    )
    products = (profiles @ profiles.T).toarray()
    distances = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
    return np.asarray(1 / np.maximum(distances, 1e-3))


def _basis(labels: int) -> Floats:
    """Takes standard normal numbers to a trait's weight for each label."""
    steps = np.linspace(-0.5, 0.5, labels)
    covariance = (1 - OFF_SCALE) * np.outer(steps, steps) + OFF_SCALE * (np.eye(labels) - 1 / labels) / 2
    variances, directions = np.linalg.eigh(covariance)
    return np.asarray(directions[:, 1:] * np.sqrt(variances[1:]))


def _fitted(
    cases: Dataset, labelled: Ints, taught: Any, strength: float, *, by_run: bool
) -> tuple[Ints, Floats, Floats]:
    """The columns that labelled items have; their weights, by column, fit and label; and the errors that are left.

    `taught` has a column for each fit, which says what labels it sees. An answer's effect is fitted so that others
    do not take it up, and then thrown away. Without `by_run`, so are runs' effects, but for their mean.
    """
    (columns, reach), (_, labels) = cases.design, cases.judged.shape
    used = np.unique(columns[labelled].indices)
    reach, seen = reach[used], columns[labelled][:, used].astype(float)
    scale = np.sqrt(
        np.select([reach == "some", reach == "run"], [strength, 1 if by_run else RUN_APART / RUN], 1)
    )
    scaled, step = seen.multiply(scale).tocsr(), max(WEIGHTS_AT_ONCE // (len(used) * labels), 1)
    log_odds, given = cases.log_odds[labelled], cases.given[labelled]
    parts = [
        _likeliest(scaled, log_odds, given, taught[:, at : at + step])
        for at in range(0, taught.shape[1], step)
    ]
    weights = np.concatenate(parts, 1) * scale[:, None, None]
    shifts = (seen @ weights.reshape(len(used), -1)).reshape(*taught.shape, labels)
    errors = np.eye(labels)[given][:, None] - _softmax(log_odds[:, None] + shifts)
    if not by_run:
        shares = seen[:, reach == "run"].T @ (taught / np.maximum(taught.sum(0), 1))
        weights[0] += (
            np.einsum("rf,rfl->fl", shares, weights[reach == "run"]) / SHIFT**0.5
        )  # the first column is all
        weights[reach == "run"] = 0
    weights[reach == "answer"] = 0
    return used, weights, errors


def _likeliest(columns: Matrix, log_odds: Floats, given: Ints, taught: Any) -> Floats:
    from scipy.optimize import minimize

    (items, labels), fits = log_odds.shape, taught.shape[1]
    basis, truth, transposed = _basis(labels), np.eye(labels)[given][:, None], columns.T.tocsr()
    # Steps are scaled by each weight's curvature, or a column that all items have would take hundreds of them.
    step = (1 + 0.1 * (columns**2).sum(0))[:, None] ** -0.5

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = step * flat.reshape(len(step), -1)
        shifts = ((columns @ weights).reshape(-1, labels - 1) @ basis.T).reshape(items, fits, labels)
        chances = _softmax(log_odds[:, None] + shifts)
        errors = ((chances - truth) * taught[..., None]).reshape(-1, labels) @ basis
        misfit = -np.log(chances[np.arange(items), :, given][taught] + 1e-300).sum()
        slopes = step * (transposed @ errors.reshape(items, -1) + weights)
        return misfit + (weights**2).sum() / 2, slopes.ravel()

    start = np.zeros(len(step) * fits * (labels - 1))
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxcor": 5, "ftol": 1e-6}).x
    return np.asarray((step * found.reshape(len(step), -1)).reshape(len(step), fits, -1) @ basis.T)


def _softmax(logits: Floats) -> Floats:
    odds = np.exp(logits.clip(-50, 50))
    return np.asarray(odds / (odds @ np.ones(odds.shape[-1]))[..., None])
