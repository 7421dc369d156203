"""Each compiled policy against the plain rule that it stands for."""

import numba
import numpy as np
import pytest
from scipy import optimize, special, stats

import banditcore as bc
from banditcore.simulation.agent import new_agent, plain_state
from banditcore.simulation.policies import PolicySpec, kl_ucb, posterior
from banditcore.simulation.policies.rules import highest, random_index, standard_normal
from banditcore.simulation.trace import trace

WORLDS = {
    "spread": {"means": np.linspace(0.1, 0.9, 6)},
    "clicks": {"means": np.linspace(0.02, 0.05, 6)},
    "ends": {"means": [0, 0.001, 0.98, 0.999, 1, 1]},
    "late": {"means": [0.3, 0.4, 0.5], "delay": 13, "batch": 5},
    "gaussian": {"means": [-0.2, 0.1, 0.3], "rewards": "gaussian", "noise": 0.7},
}


def kl(p, q, scenario=None):
    if scenario and scenario.gaussian:
        return (p - q) ** 2 / (2 * scenario.noise**2)
    return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)


def known_before_each_pull(run, window=None):
    """Pulls and totals of shape (steps, arms), and the number of rewards that have arrived."""
    scenario = run.scenario
    picked = np.eye(scenario.arm_count)[run.arm]
    seen = np.maximum((run.step - 1) // scenario.batch * scenario.batch - scenario.delay, 0)
    forgotten = np.maximum(seen - (window or scenario.horizon), 0)
    sums = np.stack([picked, picked * run.reward[:, None]]).cumsum(axis=1)
    sums = np.pad(sums, [(0, 0), (1, 0), (0, 0)])
    return *(sums[:, seen] - sums[:, forgotten]), seen[:, None]


def plain_kl_ucb(n, mean, t, scenario):
    low, high = mean, mean + 10 if scenario.gaussian else np.ones_like(mean)
    for _ in range(55):
        middle = (low + high) / 2
        fits = n * kl(mean, middle, scenario) <= np.log(t)
        low, high = np.where(fits, middle, low), np.where(fits, high, middle)
    return low


def plain_imed(n, mean, t, scenario):
    return -n * kl(mean, mean.max(axis=1, keepdims=True), scenario) - np.log(n)


def plain_moss(n, mean, t, scenario):
    return mean + np.sqrt(np.log(scenario.horizon / (scenario.arm_count * n)).clip(0) / n)


PLAIN_INDEX = {
    "greedy": lambda n, mean, t, scenario: mean,
    "ucb1:bonus=0.7": lambda n, mean, t, scenario: mean + 0.7 * np.sqrt(2 * np.log(t) / n),
    "moss": plain_moss,
    "kl-ucb": plain_kl_ucb,
    "imed": plain_imed,
}


def assert_pulls_the_highest(run, index, steps):
    assert steps.sum() > 0.9 * len(steps)
    shortfall = index.max(axis=1) - index[np.arange(len(index)), run.arm[steps]]
    assert np.all(np.isnan(shortfall) | (shortfall < 1e-8))  # NaN: infinite, like the highest


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("policy", PLAIN_INDEX)
def test_every_pull_has_the_highest_plain_index(policy, world):
    horizon = 70_000 if policy.startswith("ucb1") else 4000  # past the end of UCB1's table
    run = trace(bc.Scenario(policies=[policy], horizon=horizon, **WORLDS[world]))
    n, total, seen = known_before_each_pull(run)
    warm = n.all(axis=1)
    index = PLAIN_INDEX[policy](n[warm], total[warm] / n[warm], seen[warm] + 1, run.scenario)
    assert np.isfinite(index.max(axis=1)).all()
    assert_pulls_the_highest(run, index, warm)


@pytest.mark.parametrize("world", WORLDS)
def test_the_sliding_window_holds_the_latest_rewards(world):
    run = trace(bc.Scenario(policies=["sliding-window-ucb:window=40"], **WORLDS[world]))
    n, total, seen = known_before_each_pull(run, window=40)
    warm = known_before_each_pull(run)[0].all(axis=1)
    with np.errstate(all="ignore"):
        index = total / n + np.sqrt(2 * np.log(np.minimum(seen + 1, 40)) / n)
        assert_pulls_the_highest(run, np.where(n > 0, index, np.inf)[warm], warm)


def test_the_kl_index_is_the_root_at_any_count():
    s = plain_state(new_agent(PolicySpec.parse("kl-ucb"), 2, 10).state)
    for pulls in (1, 2, 7, 100, 10_000, 1_000_000):
        for wins in {1, 2, pulls // 3, pulls // 2, pulls - 2, pulls - 1} & set(range(1, pulls)):
            for level in (1.0, 5.0, 14.0):
                p = s.mean[0] = wins / pulls
                s.pulls[0] = pulls
                root = optimize.brentq(
                    lambda q, p=p, budget=level / pulls: min(kl(p, q), 99) - budget,
                    p,
                    1,
                    xtol=1e-15,
                )
                assert kl_ucb.upper_mean(s, 0, level) == pytest.approx(root, abs=1e-10)


def test_softmax_odds_follow_the_formula():
    run = trace(bc.Scenario(means=[0.3, 0.5, 0.6], policies=["softmax:temperature=0.2"]))
    n, total, _ = known_before_each_pull(run)
    odds = special.softmax(total[3:] / n[3:] / 0.2, axis=1)
    assert run.propensity[3:] == pytest.approx(odds[np.arange(997), run.arm[3:]])


def test_exp3_odds_follow_the_formula_through_rescaling():
    scenario = bc.Scenario(
        means=[0.1, 0.9], policies=["exp3:gamma=0.5"], horizon=20_000, change="abrupt", delay=3
    )
    run = trace(scenario)
    gains = np.eye(2)[run.arm] * (0.5 * run.reward / (2 * run.propensity))[:, None]
    log_weights = np.pad(gains.cumsum(axis=0), [(4, 0), (0, 0)])[:-4]
    odds = 0.5 * special.softmax(log_weights, axis=1) + 0.25
    assert run.propensity == pytest.approx(odds[np.arange(20_000), run.arm])


@numba.njit
def many_draws(state, rng, count):
    s = state[0]
    draws = np.empty((count, s.arms))
    for row in range(count):
        posterior.best_draw(s, rng)
        for arm in range(s.arms):
            draws[row, arm] = s.score[arm]
    return draws


def drawn(policy, pulls, totals, noise=None):
    agent = new_agent(PolicySpec.parse(policy), len(pulls), 10, noise=noise)
    s = plain_state(agent.state)
    s.pulls[: len(pulls)], s.total[: len(pulls)] = pulls, totals
    posterior.start(s)
    return many_draws(agent.state, np.random.default_rng(1), 1_000_000)


@pytest.mark.parametrize(("alpha", "beta"), [(1, 1), (0.3, 0.05)])
def test_beta_draws_are_exact_and_independent(alpha, beta):
    pulls = np.array([0, 1, 1, 5, 300, 1e6, 1e6])
    wins = np.array([0, 0, 1, 2, 1, 4e4, 1e6 - 2])
    odds = drawn(f"thompson:alpha={alpha},beta={beta}", pulls, wins)
    levels = np.r_[1e-4, 1e-3, 0.01, np.linspace(0.1, 0.9, 9), 0.99, 0.999, 0.9999]
    expected = len(odds) * np.diff(np.r_[0, levels, 1])
    for draws, a, b in zip(odds.T, alpha + wins, beta + pulls - wins, strict=True):
        edges = special.betaincinv(a, b, levels) / special.betaincinv(b, a, 1 - levels)
        assert stats.chisquare(np.bincount(edges.searchsorted(draws)), expected).pvalue > 0.001
    correlation = np.corrcoef((odds > np.median(odds, axis=0)).T) - np.eye(len(pulls))
    assert np.abs(correlation).max() < 4 / np.sqrt(len(odds))


def test_gaussian_draws_follow_the_conjugate_posterior():
    draws = drawn("thompson:prior_mean=1,prior_sd=2", [0, 4], [0, 12], noise=2.0)
    assert stats.kstest(draws[:, 0], stats.norm(1, 2).cdf).pvalue > 0.001
    assert stats.kstest(draws[:, 1], stats.norm(13 / 5, 2 / np.sqrt(5)).cdf).pvalue > 0.001


def test_top_two_shares_pulls_as_redrawing_would():
    means, horizon, runs = np.array([0.3, 0.4, 0.45, 0.5]), 300, 150
    rng, rows = np.random.default_rng(1), np.arange(runs)
    wins, losses = np.ones((2, runs, 4))
    for _ in range(horizon):
        leader = rng.beta(wins, losses).argmax(axis=1)
        arm, redraw = leader.copy(), rng.random(runs) > 0.5
        while redraw.any():
            tries = rng.beta(wins[redraw], losses[redraw], (20, redraw.sum(), 4)).argmax(axis=2)
            arm[redraw] = tries[(tries != leader[redraw]).argmax(axis=0), np.arange(redraw.sum())]
            redraw &= arm == leader
        won = rng.random(runs) < means[arm]
        wins[rows, arm] += won
        losses[rows, arm] += ~won
    scenario = bc.Scenario(means=means, policies=["top-two-thompson"], horizon=horizon, runs=1000)
    shares = bc.simulate(scenario).outcomes[0].pulls / horizon
    assert shares == pytest.approx((wins + losses - 2).mean(axis=0) / horizon, abs=0.03)


def test_any_below_is_numpys_integers():
    ours, numpys = np.random.default_rng(3), np.random.default_rng(3)
    counts = [2, 3, 10, 100] * 500
    assert [random_index(ours, count) for count in counts] == [numpys.integers(n) for n in counts]


def test_ties_are_shared_evenly():
    rng, values = np.random.default_rng(1), np.array([2.0, 1, 2, -np.inf, 2])
    counts = np.bincount([highest(values, 5, rng) for _ in range(3000)])
    assert counts[[1, 3]].sum() == 0
    assert stats.chisquare(counts[[0, 2, 4]]).pvalue > 0.001


def test_normal_draws_are_numpys_to_the_bit_tails_included():
    @numba.njit
    def draws(rng, count):
        return np.array([standard_normal(rng) for _ in range(count)])

    expected = np.random.default_rng(3).standard_normal(200_000)
    assert min(expected.max(), -expected.min()) > 3.7  # where the ziggurat's tail begins
    assert np.array_equal(draws(np.random.default_rng(3), len(expected)), expected)
