"""Verdicts on revenue, latency and signed rewards."""

import json

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditscope.demos import DEMOS
from banditscope.tables.leaderboard import leaderboard_table


def bandit_of(arms, **options):
    """Single rewards, which the arms take turns to earn."""
    table = pd.DataFrame(arms).stack().rename("amount").rename_axis(["step", "arm"]).reset_index()
    return bc.analyze(bc.read_log(table.assign(step=table.index), **options)).bandit()


def baskets(seed, size=4_000):
    rng = np.random.default_rng(seed)
    return (rng.random(size) < 0.03) * rng.lognormal(3, 0.5, size)


def test_a_difference_in_revenue_is_split_into_buyers_and_order_size():
    history = DEMOS["discount"].history()
    verdict = bc.analyze(history).verdicts[0]
    rows = history.records
    buyers = np.bincount(rows.arm, rows.successes > 0) / np.bincount(rows.arm)
    assert (verdict.ship, verdict.versus) == ("Full price", "20% off")
    assert verdict.buyers_lift == pytest.approx(buyers[0] / buyers[1] - 1)
    assert verdict.buyers_lift < 0 < verdict.size_lift
    assert (1 + verdict.buyers_lift) * (1 + verdict.size_lift) == pytest.approx(
        1 + verdict.lift, 1e-3
    )


def test_one_large_order_is_named_and_wins_nothing():
    whale = baskets(1)
    whale[100] = 5_000
    verdict = bandit_of({"control": 1.1 * baskets(1), "B": whale}).verdict()
    assert (verdict.leader, verdict.action, verdict.clear_winner) == ("B", "continue", False)
    assert "the largest is 5,000" in " ".join(verdict.caveats)
    days = pd.DataFrame({"control": 1.1 * baskets(1), "B": whale}).groupby(lambda row: row // 200)
    totals = days.agg(["size", "mean", "std"]).stack(0).rename_axis(["step", "arm"]).reset_index()
    log = bc.read_log(
        totals, pulls="size", rate="mean", sd="std", goal="maximize", cumulative=False
    )
    caveats = " ".join(bc.analyze(log).verdicts[0].caveats)
    assert "without 1 reward of B, the largest about 5,000" in caveats
    assert "large values" not in " ".join(
        bandit_of({"A": baskets(1), "B": baskets(2)}).verdict().caveats
    )


def test_an_arm_with_no_order_yet_is_not_taken_to_be_certain():
    table = pd.DataFrame({"arm": ["A"] * 4_000 + ["B"] * 30, "amount": [*baskets(1), *[0.0] * 30]})
    assert bc.analyze(bc.read_log(table)).arms.p_best[1] > 0.1


def test_minimizing_mirrors_maximizing_the_negated_rewards():
    rng = np.random.default_rng(0)
    costs = {"A": rng.normal(5, 1, 400), "B": rng.normal(4.9, 1, 400)}
    low = bandit_of(costs, goal="minimize").leaderboard
    high = bandit_of({arm: -values for arm, values in costs.items()}).leaderboard
    assert low.leader == high.leader == int(costs["B"].mean() < costs["A"].mean())
    assert low.p_best == pytest.approx(high.p_best)
    assert low.expected_loss == pytest.approx(high.expected_loss)


def test_a_control_with_a_negative_mean_has_a_difference_and_no_lift():
    rng = np.random.default_rng(0)
    bandit = bandit_of({"control": rng.normal(-1, 2, 900), "B": rng.normal(0.5, 2, 900)})
    board, verdict = bandit.leaderboard, bandit.verdict()
    assert board["difference_low"][board.leader] < 1.5 < board["difference_high"][board.leader]
    assert (verdict.lift, verdict.ship) == (None, "B")
    assert "B gets 1.5 higher amount than control" in verdict.headline


def test_the_units_of_an_amount_change_nothing():
    arms = {"control": baskets(1), "B": 1.5 * baskets(2)}
    dollars, cents = (bandit_of({a: unit * x for a, x in arms.items()}) for unit in (1e-3, 1e5))
    assert cents.verdict().lift_low == pytest.approx(dollars.verdict().lift_low)
    assert cents.default_tolerance == pytest.approx(1e8 * dollars.default_tolerance)
    assert cents.verdict(5e4).tolerance == 5e4


@pytest.mark.parametrize(
    ("arms", "headline"),
    [
        ({"A": [2.5] * 9, "B": [2.5] * 9}, "In 18 pulls, amount has always been 2.50."),
        ({"A": [0.0] * 9, "B": [0.0] * 9}, "In 18 pulls, amount has always been 0."),
        ({"A": [7.0], "B": [3.0]}, "It is too early to tell. A ranks first"),
        ({"A": [7.0, 9.0, 8.0]}, "A is the only arm"),
        ({"A": [2.0] * 50, "B": [3.0] * 50}, "B gets 50% higher amount"),
    ],
)
def test_awkward_amounts(arms, headline):
    bandit = bandit_of(arms)
    assert bandit.verdict().headline.startswith(headline)
    json.dumps(bc.analyze(bandit.history).to_dict(), allow_nan=False)


def test_a_gaussian_belief_that_never_moved_is_put_down_to_the_prior():
    table = pd.DataFrame({"arm": ["A", "B", "new"], "mu": [-2.1, -1.5, 0], "sigma": [0.1, 0.1, 5]})
    assert "ranks first, but on little data" in bc.analyze(bc.read_log(table)).verdicts[0].headline


def test_there_is_no_lift_over_a_control_that_is_barely_above_zero():
    noise = np.tile([-1.0, 1.0], 500)
    bandit = bandit_of({"control": noise + 0.001, "B": noise - 0.2})
    assert np.isnan(bandit.leaderboard["lift"]).all()
    assert "Difference" in leaderboard_table(bandit)
