"""The statistics, by simulation and against established libraries."""

from itertools import combinations, product

import krippendorff
import numpy as np
import pytest
from scipy.stats import kendalltau, permutation_test, ttest_1samp
from sklearn.metrics import cohen_kappa_score

from assay.scoring.stats import agreement, planning, sampling
from assay.scoring.stats import significance as tests
from assay.scoring.stats.learning import Dataset, ItemGroups, cross_fit
from assay.scoring.stats.prediction_powered import Population, estimate

RUNS, TOPICS, EACH = 3, 20, 10
ANSWER = np.repeat(np.arange(RUNS * TOPICS), EACH)
RUN, TOPIC = ANSWER // TOPICS, ANSWER % TOPICS
WEIGHT = np.full(len(RUN), 1 / (TOPICS * EACH))
CREDIT = np.array([0.0, 1.0])

_rng = np.random.default_rng(1)
CHANCE = _rng.beta(0.4, 0.4, len(RUN))
LABELS = (_rng.random(len(RUN)) < CHANCE).astype(float)
TRUTH = np.bincount(RUN, WEIGHT * LABELS)
SKEWED = np.where(RUN == 0, np.minimum(CHANCE + 0.4, 0.99), CHANCE)
USELESS = _rng.permutation(CHANCE)


def simulate(judge, budgets, *, repeats=300, focus=None, finished=1.0, picked=None, learns=True):
    """The mean error of each run, the share of intervals that cover, and the root mean squared error."""
    rng = np.random.default_rng(0)
    predicted, variance = sampling.credit_moments(np.c_[1 - judge, judge], CREDIT)
    errors, covered = [], []
    for _ in range(repeats):
        chance, drawn_in = np.zeros((len(budgets), len(RUN))), np.full(len(RUN), -1)
        observed = np.full(len(RUN), np.nan)
        for number, budget in enumerate(budgets):
            left = np.flatnonzero((drawn_in < 0) & np.isnan(observed))
            importance = np.sqrt(variance) * (focus(observed) if focus and number else 1)
            chance[number, left] = sampling.inclusion_probabilities(importance[left], budget)
            drawn = left[sampling.draw(chance[number, left], ANSWER[left], rng)]
            drawn_in[drawn] = number
            done = drawn[sampling.serving_order(ANSWER[drawn], rng)][: round(finished * budget)]
            observed[done] = LABELS[done]
            if picked is not None:
                observed[picked] = LABELS[picked]
        guesses = (predicted, variance)
        if learns:
            cases = Dataset(
                np.c_[1 - judge, judge],
                np.nan_to_num(observed, nan=-1).astype(int),
                ItemGroups(RUN, TOPIC, TOPIC),
            )
            guesses = sampling.credit_moments(cross_fit(cases, ANSWER, by_run=True).probabilities, CREDIT)
        found = estimate(Population(RUN, ANSWER, WEIGHT, *guesses, observed, chance, drawn_in, (0, 1)), RUNS)
        errors.append(np.bincount(RUN, WEIGHT * found.credit) - TRUTH)
        covered.append((found.low <= TRUTH + 1e-9) & (found.high >= TRUTH - 1e-9))
    return np.mean(errors, 0), np.mean(covered), np.sqrt(np.mean(np.square(errors)))


def toward_errors(observed):
    """A lead who looks at the first round, and then asks for more where the judge was wrong."""
    wrong = np.bincount(TOPIC, np.nan_to_num(np.abs(observed - SKEWED)))
    return np.where(wrong[TOPIC] > np.median(wrong), 3, 1)


@pytest.mark.parametrize(
    "design",
    [
        {"budgets": [120]},
        {"budgets": [60, 60], "focus": toward_errors},
        {"budgets": [300], "finished": 0.4},
        {"budgets": [100, 100], "finished": 0.6, "learns": False},
        {"budgets": [60, 60], "picked": (LABELS == 1) & (TOPIC < 6), "learns": False},
    ],
    ids=["one round", "adaptive rounds", "left early", "two left early", "cherry-picked extras"],
)
def test_a_judge_skewed_toward_one_run_leaves_no_bias(design):
    assert (WEIGHT * SKEWED)[RUN == 0].sum() - TRUTH[0] > 0.2
    bias, coverage, spread = simulate(SKEWED, **design)
    assert np.abs(bias).max() < 3.5 * spread / np.sqrt(300)
    assert 0.93 <= coverage <= 0.995


def test_other_runs_do_not_vouch_for_one_whose_own_labels_show_errors():
    run, at = np.divmod(np.arange(3000), 100)
    labels = np.where((run == 0) & (at % 2 == 0), 0.0, 1.0)
    items = Population(
        run, np.arange(3000), np.full(3000, 0.01), np.full(3000, 0.99), np.full(3000, 0.01),
        np.where(at < 6, labels, np.nan), np.full((1, 3000), 0.06), np.where(at < 6, 0, -1), (0, 1),
    )  # fmt: skip
    by_its_own = 0.94 * labels[:6].var(ddof=1) / 6
    assert by_its_own <= estimate(items, 30).error.variance[0] <= 1.5 * by_its_own


def test_one_error_alone_in_its_round_shows_in_the_variance():
    run, at = np.divmod(np.arange(3000), 100)
    labels = np.where((run == 0) & (at == 0), 0.0, 1.0)
    chance = np.array([np.where(at < number, 0, 0.01) for number in range(3)])
    items = Population(
        run, np.arange(3000), np.full(3000, 0.01), np.full(3000, 0.99), np.full(3000, 0.01),
        np.where(at < 3, labels, np.nan), chance, np.where(at < 3, at, -1), (0, 1),
    )  # fmt: skip
    assert estimate(items, 30).high[0] > 0.98


def test_very_few_labels_still_cover():
    assert simulate(SKEWED, [6])[1] >= 0.93


def test_a_good_judge_helps_and_a_useless_one_does_no_harm():
    alone = np.sqrt(np.mean(TRUTH * (1 - TRUTH)) * (1 / 50 - 1 / 200))
    assert simulate(CHANCE, [150], repeats=100)[2] < 0.7 * alone
    vague = 0.5 + (USELESS - 0.5) * 0.7
    assert simulate(vague, [150])[2] < min(1.1 * alone, simulate(vague, [150], learns=False)[2])


def test_with_every_item_labelled_the_estimate_is_peoples_score():
    assert simulate(SKEWED, [200, 400], repeats=2)[1:] == (1, pytest.approx(0))


@pytest.mark.parametrize("weight", [0.0, 0.6, 1.0])
def test_the_uniform_case_is_ppi_pythons(weight):
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    rng, size, count = np.random.default_rng(0), 200_000, 1000
    predicted = rng.random(size)
    labels, drawn = (rng.random(size) < predicted).astype(float), np.arange(size) < count
    items = Population(
        np.zeros(size, int), np.arange(size), np.full(size, 1 / size), weight * predicted, np.full(size, 0.2),
        np.where(drawn, labels, np.nan), np.full((1, size), count / size), np.where(drawn, 0, -1), (0, 1),
    )  # fmt: skip
    found, theirs = estimate(items, 1), (labels[drawn], predicted[drawn], predicted)
    assert found.credit.mean() == pytest.approx(ppi_mean_pointestimate(*theirs, lam=weight).item(), abs=1e-12)
    # Of a half-width near 0.03. Theirs takes the population to be endless, and has no prior on the variance.
    assert np.ravel(ppi_mean_ci(*theirs, alpha=0.05, lam=weight)) == pytest.approx(
        [*found.low, *found.high], abs=5e-4
    )


def test_a_draw_has_its_size_and_keeps_to_its_chances():
    rng = np.random.default_rng(0)
    chance = sampling.inclusion_probabilities(np.r_[1000, np.zeros(5), rng.random(14)], 8)
    assert (chance.sum(), chance[0], chance.min() > 0) == (pytest.approx(8), 1, True)
    draws = np.array([sampling.draw(chance, np.arange(20) // 4, rng) for _ in range(4000)])
    assert np.bincount(draws.ravel()) / 4000 == pytest.approx(chance, abs=0.03)


def test_the_paired_test_is_scipys_however_many_topics_tie():
    scores = np.random.default_rng(0).random((2, 10))
    theirs = permutation_test(scores, lambda a, b: np.mean(a - b), permutation_type="samples").pvalue
    gaps = np.r_[np.zeros(30), scores[0] - scores[1]][None]
    assert (tests.paired_p(gaps)[0], tests.max_t_p(gaps)[0]) == pytest.approx((theirs, theirs))
    assert tests.holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])


@pytest.mark.parametrize("exact", [True, False])
def test_max_t_is_the_step_down_on_students_t(exact, monkeypatch):
    monkeypatch.setattr(tests, "MAX_EXACT_TOPICS", 13 if exact else 0)
    scores = np.random.default_rng(0).normal([[0], [0.5], [1], [3]], [[1], [0.3], [1], [2]], (4, 9))
    gaps = np.array([a - b for a, b in combinations(scores, 2)])
    flipped = np.array(list(product([1, -1], repeat=9)))[:, None] * gaps
    t = np.abs(ttest_1samp(flipped, 0, axis=2).statistic)
    shares = [(t[:, t[0] <= seen].max(1) >= seen - 1e-9).mean() for seen in t[0]]
    expected = [
        max(share for share, other in zip(shares, t[0], strict=True) if other >= seen) for seen in t[0]
    ]
    assert tests.max_t_p(gaps) == pytest.approx(expected, abs=1e-9 if exact else 0.02)


def test_a_weight_counts_as_so_many_items():
    rng = np.random.default_rng(0)
    given, times = rng.integers(3, size=(2, 40)), rng.integers(1, 5, 40)
    counts = np.eye(3, dtype=int)[given].sum(0)
    assert agreement.alpha(counts, times) == pytest.approx(agreement.alpha(counts.repeat(times, 0)))
    assert agreement.kappa(agreement.confusion(*given, 3, times)) == pytest.approx(
        cohen_kappa_score(*given, sample_weight=times)
    )


@pytest.mark.parametrize("seed", range(5))
def test_kappa_alpha_and_tau_are_the_libraries(seed):
    rng = np.random.default_rng(seed)
    given = np.clip(rng.integers(4, size=80) + rng.integers(-1, 2, (3, 80)), 0, 3)
    table = agreement.confusion(given[0], given[1], 4)
    assert agreement.kappa(table) == pytest.approx(cohen_kappa_score(*given[:2]))
    assert agreement.kappa(table, weighted=True) == pytest.approx(
        cohen_kappa_score(*given[:2], weights="quadratic")
    )
    partly = np.where(rng.random(given.shape) < 0.3, np.nan, given)
    counts = np.array([(partly == label).sum(0) for label in range(4)]).T
    assert agreement.alpha(counts) == pytest.approx(
        krippendorff.alpha(partly, level_of_measurement="ordinal")
    )
    assert agreement.tau(*partly[:2]) == pytest.approx(kendalltau(*partly[:2], nan_policy="omit")[0])


def test_planned_labels_reach_the_width_that_they_promise():
    now = simulate(CHANCE, [90])[2]
    more = planning.more_labels(now**2, (now / 1.6) ** 2, 90, len(RUN))
    assert simulate(CHANCE, [90 + more])[2] == pytest.approx(now / 1.6, rel=0.15)
    assert (planning.more_topics(10, lambda count: count >= 40), planning.more_labels(1, -1, 5, 10)) == (
        30,
        None,
    )
