import numpy as np
import pytest
from scipy import integrate, stats

from banditcore.families.beta.beliefs import BetaBeliefs
from banditcore.families.gaussian import GaussianBeliefs
from banditcore.inference import lift as lifts
from banditcore.inference.best_arm import best_of
from banditcore.inference.confidence_sequences import EFFECT_SIZES, anytime_z
from banditcore.inference.posterior import Posterior

FIRST = np.array([0])


def contrast(beliefs, reference, z):
    return lifts.contrast(Posterior(beliefs, None, beliefs), reference, z)


@pytest.mark.parametrize("pulls", [3, 500, 1e5, 1e9])
def test_the_multiplier_is_where_the_mixture_reaches_twenty(pulls):
    z = anytime_z(np.array(pulls, float))
    ratios = [
        stats.norm.pdf(z, 0, np.sqrt(1 + pulls * size**2)) / stats.norm.pdf(z)
        for size in EFFECT_SIZES
    ]
    assert np.mean(ratios) == pytest.approx(20, rel=1e-3)


@pytest.mark.parametrize("mean", [3.0, 0.1, -2.0])
def test_gaussian_bounds_solve_fiellers_equation(mean):
    beliefs = GaussianBeliefs(np.array([2.0, mean]), np.array([0.2, 0.3]))
    lift, low, high = (each[1] for each in contrast(beliefs, FIRST, 3.0).lift())
    assert low < lift < high
    for ratio in (1 + low, 1 + high):
        assert abs(mean - 2 * ratio) == pytest.approx(3 * np.hypot(0.3, 0.2 * ratio))


def test_a_control_that_may_earn_nothing_leaves_the_lift_unbounded():
    beliefs = GaussianBeliefs(np.array([[0.1, 2.0], [-1.0, 2.0]]), np.full((2, 2), 0.1))
    lift, low, high = (each[:, 1] for each in contrast(beliefs, FIRST[None], 3.0).lift())
    assert (lift[0], high[0]) == (pytest.approx(19), np.inf)
    assert 0 < low[0] < 19
    assert np.isnan([lift[1], low[1], high[1]]).all()


def test_the_bounds_of_rates_are_near_those_of_sampled_posteriors():
    beliefs = BetaBeliefs(np.array([40.0, 300]), np.array([960.0, 4_700]))
    draws = np.random.default_rng(0).beta(beliefs.alpha, beliefs.beta, (200_000, 2))
    found = contrast(beliefs, FIRST, 1.96)
    for bounds, sampled, slack in (
        (found.difference(), draws[:, 1] - draws[:, 0], 5e-4),
        (found.lift(), draws[:, 1] / draws[:, 0] - 1, 0.03),
    ):
        expected = np.quantile(sampled, [0.025, 0.975])
        assert [bounds[1][1], bounds[2][1]] == pytest.approx(expected, abs=slack)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_best_of_gaussian_beliefs_matches_direct_integration(sign):
    mu, sigma = np.array([1_000.0, 1_000.5, 999.0]), np.array([0.1, 1.0, 2.0])
    chance, loss = best_of(GaussianBeliefs(mu, sigma), sign)
    x = sign * 1_000 + np.linspace(-20, 20, 40_001)[:, None]
    below, density = stats.norm.cdf(x, sign * mu, sigma), stats.norm.pdf(x, sign * mu, sigma)
    wins = np.column_stack([density[:, a] * np.delete(below, a, 1).prod(1) for a in range(3)])
    assert chance == pytest.approx(integrate.trapezoid(wins, x, axis=0), abs=1e-6)
    best = integrate.trapezoid(wins * x, x, axis=0).sum()
    assert loss == pytest.approx(best - sign * mu, abs=1e-5)
