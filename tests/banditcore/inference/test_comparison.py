from types import SimpleNamespace

import numpy as np
import pytest
from scipy import optimize, special

from banditcore.evidence.totals import Totals
from banditcore.inference import comparison as two_way
from banditcore.inference.merging import merge_steady
from banditcore.inference.posterior import pooled_beliefs


def compare_within_strata(*moments):
    """The comparison, with its adjusted totals."""
    cells = Totals(*moments)
    found = two_way.compare_within_strata(cells, 1, cells.sums.min() < 0)
    return SimpleNamespace(**vars(found), totals=found.adjustment.of(cells.sum(-2)))


def ragged_cells(strata, arms, seed=0):
    rng = np.random.default_rng(seed)
    pulls = np.round(20_000 * rng.dirichlet(np.full(arms, 0.7), strata)) + 200
    rates = special.expit(-2 + rng.normal(0, 0.4, (strata, 1)) + rng.normal(0, 0.1, arms))
    return pulls, rng.binomial(pulls.astype(int), rates).astype(float)


def logistic_regression(pulls, successes):
    """Fitted rates and the covariance of the arms' effects, from a plain design matrix."""
    strata, arms = pulls.shape
    design = np.hstack([np.tile(np.eye(arms), (strata, 1)), np.eye(strata).repeat(arms, 0)[:, 1:]])
    n, y = pulls.ravel(), successes.ravel()

    def score(effects):
        return design.T @ (y - n * special.expit(design @ effects))

    fitted = special.expit(design @ optimize.root(score, np.zeros(design.shape[1])).x)
    covariance = np.linalg.inv(design.T * (n * fitted * (1 - fitted)) @ design)
    return fitted.reshape(pulls.shape), covariance[:arms, :arms]


@pytest.mark.parametrize("shape", [(2, 2), (9, 3), (12, 6), (3, 10)])
def test_the_fit_and_its_errors_match_logistic_regression(shape):
    pulls, successes = ragged_cells(*shape)
    comparison = compare_within_strata(pulls, successes)
    fitted, covariance = logistic_regression(pulls, successes)
    assert comparison.fitted == pytest.approx(fitted, rel=2e-3)
    assert comparison.totals.mean == pytest.approx(np.average(fitted, 0, pulls.sum(1)), rel=2e-3)

    wins, losses = comparison.totals.outcomes
    variance, leader = 1 / wins + 1 / losses, comparison.totals.mean.argmax()
    exact = covariance.diagonal() + covariance[leader, leader] - 2 * covariance[leader]
    # An effect within strata moves the logit of the overall rate by this much.
    rate = np.average(fitted[:, leader], 0, pulls.sum(1))
    slope = np.average(fitted[:, leader] * (1 - fitted[:, leader]), 0, pulls.sum(1))
    exact *= (slope / (rate * (1 - rate))) ** 2
    ratio = np.delete(variance + variance[leader], leader) / np.delete(exact, leader)
    assert ratio.min() > 0.99
    assert ratio.max() < 1.1
    for arm in range(shape[1]):
        between = covariance.diagonal() + covariance[arm, arm] - 2 * covariance[arm]
        found = comparison.covariance.of_differences(np.array([arm]))
        assert np.delete(found, arm) == pytest.approx(np.delete(between, arm), rel=0.02)


@pytest.mark.parametrize("kind", ["rates", "positive", "signed"])
def test_a_steady_split_gives_the_plain_means(kind):
    rng = np.random.default_rng(1)
    pulls = np.outer([1e4, 3e4, 2e4], [1, 2, 7])
    means = rng.uniform(-1 if kind == "signed" else 0.1, 0.9, (3, 3))
    squares = None if kind == "rates" else pulls * (means**2 + 1)
    comparison = compare_within_strata(pulls, pulls * means, squares)
    assert comparison.totals.mean == pytest.approx(np.average(means, 0, pulls), rel=1e-9)
    assert comparison.totals.pulls == pytest.approx(pulls.sum(0), rel=0.1)


@pytest.mark.parametrize(
    ("means", "link"), [([[2.0, 1.9], [3.0, 2.85]], "log"), ([[-1, -1.1], [2, 1.9]], "identity")]
)
def test_a_ramp_of_amounts_is_undone(means, link):
    pulls, means = np.array([[9e4, 1e4], [1e4, 9e4]]), np.array(means)
    comparison = compare_within_strata(pulls, pulls * means, pulls * (means**2 + 4))
    assert two_way.is_signed(Totals(pulls, pulls * means, pulls * (means**2 + 4))[None]) == (
        link == "identity"
    )
    assert comparison.totals.mean == pytest.approx(means.mean(0), rel=1e-3)
    assert pooled_beliefs(comparison.totals).mean.argmax() == 0


def test_bandits_in_a_batch_and_empty_strata_do_not_affect_each_other():
    first, second = ragged_cells(5, 3), ragged_cells(3, 3, seed=1)
    padded = (np.pad(each, ((0, 2), (0, 0))) for each in second)
    batch = compare_within_strata(*(np.stack(pair) for pair in zip(first, padded, strict=True)))
    for place, cells in enumerate((first, second)):
        alone = compare_within_strata(*cells).totals
        assert batch.totals.sums[place] == pytest.approx(alone.sums, rel=1e-4)
        assert batch.totals.pulls[place] == pytest.approx(alone.pulls, rel=1e-4)


def test_arms_are_linked_through_others_or_else_compared_plainly():
    pulls = 1e4 * np.array([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1]])
    comparison = compare_within_strata(pulls, pulls * np.array([[0.05], [0.1], [0.2]]))
    assert comparison.component[0] == comparison.component[2] != comparison.component[3]
    assert comparison.totals.mean == pytest.approx([0.075, 0.075, 0.075, 0.2], rel=5e-3)
    assert comparison.totals.pulls[3] == pytest.approx(1e4, rel=0.5)


def served(shares, daily=2_000, seed=0):
    return np.random.default_rng(seed).multinomial(daily, shares)[None].astype(float)


def test_a_steady_split_is_one_stratum_in_nearly_every_log():
    logs = np.stack([served([[0.1, 0.3, 0.6]] * 60, seed=seed) for seed in range(300)])
    assert np.mean(merge_steady(logs).max(axis=(1, 2)) > 0) < 0.03


def test_each_change_of_split_opens_a_stratum():
    shares = [[0.95, 0.05]] * 4 + [[0.5, 0.5]] * 3 + [[0.95, 0.05]] * 2
    assert merge_steady(served(shares))[0].tolist() == [0] * 4 + [1] * 3 + [2] * 2


def test_a_split_that_goes_to_and_fro_is_not_merged():
    strata = merge_steady(served([[0.48, 0.52], [0.52, 0.48]] * 50))
    assert strata.max() > 5


def test_no_two_segments_share_a_stratum():
    even, lopsided = served([[0.5, 0.5]] * 3), served([[0.8, 0.2]] * 3)
    assert merge_steady(np.vstack([even, even])).tolist() == [[0] * 3, [1] * 3]
    assert merge_steady(np.vstack([even, lopsided])).tolist() == [[0] * 3, [1] * 3]


def test_arms_logged_in_turn_are_served_together_but_arms_in_sequence_are_not():
    in_turn, in_sequence = 1e3 * np.tile(np.eye(2), (4, 1)), 1e3 * np.eye(2).repeat(4, 0)
    is_brief = np.ones(8, bool)
    assert merge_steady(in_turn[None], is_brief).max() == 0
    assert merge_steady(in_turn[None], ~is_brief).max() == 7
    assert merge_steady(in_sequence[None], is_brief)[0].tolist() == [0] * 4 + [1] * 4
