"""The learned model, on arrays."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from assay.scoring.stats import learning
from assay.scoring.stats.arrays import indicators
from assay.scoring.stats.learning import Dataset, Feature, ItemGroups, cross_fit, fit_fairly
from assay.scoring.stats.prediction_powered import unshared_weights

RUN, KIN = np.repeat(np.arange(4), 60), np.tile(np.arange(60), 4)
PLACES, ALONE = ItemGroups(RUN, KIN // 6, KIN), np.arange(len(RUN))


def random_cases(seed, labels):
    rng = np.random.default_rng(seed)
    given = np.where(rng.random(len(RUN)) < 0.4, rng.integers(labels, size=len(RUN)), -1)
    return Dataset(rng.dirichlet(np.ones(labels) / 2, len(RUN)), given, PLACES)


def test_with_no_labels_it_is_the_judge():
    cases = replace(random_cases(0, 3), given=np.full(len(RUN), -1))
    assert (cross_fit(cases, ALONE, by_run=True).probabilities == cases.judged).all()


@pytest.mark.parametrize("labels", [2, 3, 5])
def test_no_item_is_guessed_from_a_label_of_its_group(labels, monkeypatch):
    monkeypatch.setattr(learning, "STRENGTHS", (1,))
    cases, group = random_cases(labels, labels), KIN // 2
    first = cross_fit(cases, group, by_run=True).probabilities
    changed = replace(cases, given=np.where(group == 7, labels - 1, cases.given))
    second = cross_fit(changed, group, by_run=True).probabilities
    assert first.sum(1) == pytest.approx(1)
    assert np.abs(first - second)[group == 7].max() < 0.01
    assert np.abs(first - second)[group == 6].max() > 0.1  # of the same topic


def test_the_fit_is_scikit_learns(monkeypatch):
    monkeypatch.setattr(learning, "DISCARDED_RUN_PRIOR", learning.RUN_PRIOR)
    given = np.random.default_rng(0).integers(2, size=len(RUN))
    cases = Dataset(np.full((len(RUN), 2), 0.5), given, PLACES._replace(run=0 * RUN))
    columns, reach = cases.design
    weights = LogisticRegression(fit_intercept=False, tol=1e-8).fit(columns, given).coef_[0]
    no, yes = fit_fairly(cases, 1).T
    assert np.log(yes / no) == pytest.approx(columns @ (weights * (reach != "answer")), abs=0.02)


@pytest.mark.parametrize("label", [0, 1])
def test_a_runs_labels_move_it_as_far_as_the_others_though_only_it_has_their_wording(label):
    cases = Dataset(
        np.full((len(RUN), 2), 0.5), np.where(RUN == 0, label, -1), PLACES, [Feature(indicators(ALONE), 4)]
    )
    scores = fit_fairly(cases, 1)[:, label].reshape(4, -1).mean(1)
    assert scores.min() > 0.8 and np.ptp(scores) < 0.002


def test_a_close_variant_of_the_labelled_run_gets_what_that_run_gets():
    wording = np.where((RUN == 1) & (KIN > 1), KIN, ALONE)
    cases = Dataset(
        np.full((len(RUN), 2), 0.5),
        np.where(RUN == 0, KIN % 2, -1),
        PLACES,
        [Feature(indicators(wording), 4)],
    )
    labelled, variant, other, _ = fit_fairly(cases, 1)[:, 1].reshape(4, -1)[:, 3::2].mean(1)
    assert labelled == pytest.approx(variant, abs=0.02) and variant > other + 0.1


def test_text_that_two_runs_share_cancels_as_far_as_it_weighs_the_same():
    weight, side, text = (
        np.array([0.5, 0.25, 0.25, 0.5, 0.1, 0.4]),
        np.repeat([0, 1], 3),
        np.array([7, 8, 9, 7, 8, 3]),
    )
    assert unshared_weights(weight, side, text) == pytest.approx([0, 0.15, 0.25, 0, 0, 0.4])
