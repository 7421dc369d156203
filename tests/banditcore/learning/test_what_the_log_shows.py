"""Logs that leave something out: pulls, or a clock that the arms share."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.learning import sentences
from banditcore.learning.shifts import mean_shifts
from tests.banditcore.learning.test_states import learning

CASES = Path(__file__).parents[2] / "cases" / "dashboard"


def gaussian_log(rewards, *, prior=(0, 10), noise=1.0, kept=1.0, every=1):
    """The beliefs of a bandit that pulls each arm once a step. `rewards` is (steps, arms)."""
    arms = rewards.shape[1]
    if noise is None:  # it estimates the noise, and has no prior
        so_far = pd.DataFrame(rewards).expanding(3)
        mu, sigma = so_far.mean().to_numpy()[2:], so_far.sem().to_numpy()[2:].clip(1e-6)
    else:
        totals = [np.zeros((2, arms))]
        for reward in rewards:
            totals.append(kept * totals[-1] + [np.ones(arms), reward])
        pulls, sums = np.transpose(totals, (1, 0, 2)) / noise**2
        evidence = pulls + prior[1] ** -2
        mu, sigma = (sums + prior[0] * prior[1] ** -2) / evidence, evidence**-0.5
    step, arm = np.indices(mu[::every].shape).reshape(2, -1)
    columns = {"mu": mu[::every].ravel(), "sigma": sigma[::every].ravel()}
    return bc.read_log(pd.DataFrame({"arm": arm.astype(str), "step": step * every, **columns}))


def test_without_pulls_the_most_served_arms_are_those_with_most_evidence():
    rows = {"arm": ["a", "b", "c"], "mu": [1, 2, 3], "sigma": [0.5, 0.1, 0.2]}
    assert bc.read_log(pd.DataFrame(rows)).most_served() == [1, 2, 0]


@pytest.mark.parametrize("bandit", [{}, {"every": 30}, {"noise": None}, {"noise": 0.2}])
def test_a_mean_that_jumps_by_a_standard_deviation_shows_in_mu_and_sigma(bandit):
    rewards = np.random.default_rng(0).normal(5, 1, (900, 3))
    rewards[600:, 1] += 1
    found = learning(gaussian_log(rewards, **bandit))
    assert sentences.curves_answer(found).startswith("Arm 1 was surprised by a change")
    assert list(found.marks) == [1]
    assert found.marks[1].step == pytest.approx(600, abs=35)
    assert "evidence in σ stands in" in sentences.not_checked(found)[0]


@pytest.mark.parametrize(
    "bandit",
    [{}, {"every": 20}, {"noise": None}, {"noise": 0.1}, {"prior": (-5, 0.1)}, {"kept": 0.98}],
)
@pytest.mark.parametrize("skewed", [False, True])
def test_steady_arms_are_not_taken_for_shifted(bandit, skewed):
    random = np.random.default_rng(1)
    rewards = random.normal(5, 1, (400, 40))
    if skewed:
        rewards = random.lognormal(0, 1, rewards.shape) * (random.random(rewards.shape) < 0.2)
    assert not list(mean_shifts(gaussian_log(rewards, **bandit)))


def test_arms_that_count_their_own_steps_do_not_settle_for_want_of_traffic():
    found = learning(bc.read_log(CASES / "own-steps.jsonl.gz"))
    table = found.table()
    assert set(table["state"]) == {"learning"}
    assert table["relative_speed"].between(0.4, 1.6).all()
    assert "cannot tell which of them are still served" in sentences.not_checked(found)[0]


def test_own_steps_are_recognised_without_pulls():
    frame = gaussian_log(np.random.default_rng(0).normal(5, 9, (300, 3)), noise=9).to_frame()
    frame = frame[frame.step <= frame.arm.map({"0": 300, "1": 120, "2": 60})]
    found = learning(bc.read_log(frame[["arm", "step", "mu", "sigma"]]))
    assert set(found.table()["state"]) == {"learning"}


def test_only_a_pulls_column_tells_that_a_still_arm_in_snapshots_is_not_served():
    pulls = np.minimum(np.arange(41)[:, None] * 100, [4000, 4000, 1500])
    wins = pulls * [0.3, 0.3, 0.2]
    day, arm = np.indices(pulls.shape).reshape(2, -1)
    frame = pd.DataFrame({"step": day, "arm": np.array(list("ABC"))[arm]}).assign(
        alpha=1 + wins.ravel(), beta=1 + (pulls - wins).ravel()
    )
    assert sentences.curves_answer(learning(bc.read_log(frame))).startswith(
        "C stopped moving at step 15: the log cannot tell whether traffic or updates stopped."
    )
    counted = learning(bc.read_log(frame.assign(pulls=pulls.ravel())))
    assert sentences.curves_answer(counted).startswith("C is no longer served, since step 15.")
    assert sentences.not_checked(counted) == []
