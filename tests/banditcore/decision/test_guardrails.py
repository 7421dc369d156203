"""Second metrics, caps and holdouts, from a log to its verdict."""

import json

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from benchmarks.calibration_columns import visitors, winner


def judged(log, reward="converted", **options):
    return bc.analyze(bc.read_log(log.drop(columns="b"), reward=reward, **options))


def harmed(analysis):
    return analysis.metrics[analysis.metrics.harmed].metric.tolist()


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.mark.parametrize("guardrail", [None, "spend:higher"])
def test_an_arm_that_converts_more_and_earns_less_is_not_shipped(random, guardrail):
    log = winner(random, rows=20_000, user_id=range(20_000))
    log["spend"] = log.converted * random.gamma(4, np.where(log.b, 4.5, 10))
    analysis = judged(log, guardrail=guardrail)
    assert (analysis.verdicts[0].ship, harmed(analysis)) == ("control", ["spend"])


def test_a_harm_within_its_margin_ships_and_one_beyond_it_does_not(random):
    log = winner(random)
    log["latency_ms"] = random.gamma(9, 20 * (1 + 0.04 * log.b))
    ships = [judged(log, guardrail=f"latency_ms:lower:{m}%").verdicts[0].ship for m in (10, 4, 0.5)]
    assert ships == ["B", None, "control"]


def test_refunds_may_rise_with_orders_but_no_faster(random):
    log = winner(random, rows=20_000)
    chance = random.random(len(log))
    in_step = log.assign(refunded=log.converted * (chance < 0.3))
    assert judged(in_step).verdicts[0].ship == "B"
    assert harmed(judged(in_step, guardrail="refunded:lower:0%")) == ["refunded"]
    faster = log.assign(refunded=log.converted * (chance < 0.2 + 0.2 * log.b))
    assert harmed(judged(faster)) == ["refunded"]
    unrelated = log.assign(unsubscribed=(chance < 0.03 * (1 + 0.5 * log.b)) * 1)
    assert harmed(judged(unrelated)) == ["unsubscribed"]


@pytest.fixture
def one_test_order(random):
    log = visitors(random, 30_000)
    is_buyer = random.random(len(log)) < 0.05 * (1 + 0.36 * log.b)
    log["revenue"] = is_buyer * random.lognormal(3.3, 0.6, len(log))
    log.loc[log.index[log.b][0], "revenue"] = 20_000
    return log


def test_a_cap_is_offered_with_both_answers(one_test_order):
    plain, capped = (judged(one_test_order, "revenue", cap=c).verdicts[0] for c in (None, "99%"))
    (offer,) = (each for each in plain.caveats if "large values" in each)
    assert (plain.action, capped.ship) == ("continue", "B")
    assert "keep running" in offer and "ship B" in offer and "cap='99%'" in offer
    assert f"{capped.lift:+.0%}" in offer and capped.lift_low < 0.36 < capped.lift_high
    assert not any("large values" in each for each in capped.caveats)


def test_only_an_amount_that_can_be_negative_has_a_lift_below_minus_100_percent(one_test_order):
    analysis = judged(
        one_test_order.assign(revenue=one_test_order.revenue.replace(20_000, 9e4)), "revenue"
    )
    assert analysis.arms.lift_low.min() == analysis.verdicts[0].lift_low == -1
    assert (
        np.nanmin(analysis.bandit().timeline.against(analysis.bandit().leaderboard.control, True))
        == -1
    )
    profit = one_test_order.assign(revenue=one_test_order.revenue.replace(20_000, 9e4) - 0.1)
    assert judged(profit, "revenue").arms.lift_low.min() < -1


def bandit_log(holdout, rates=(0.05, 0.05, 0.07)):
    """Traffic moves to the best arm as the baseline doubles, and the holdout's share shrinks."""
    rows = []
    for day in range(14):
        pulls = np.array([3_000 - 200 * day, 4_000 - 250 * day, 3_000 + 450 * day])
        wins = (pulls * np.array(rates) * (1 + day / 13)).round()
        rows += zip(
            [f"2026-03-{day + 1:02}"] * 3, [holdout, "red", "blue"], pulls, wins, strict=True
        )
    table = pd.DataFrame(rows, columns=["date", "arm", "visitors", "conversions"])
    return bc.analyze(bc.read_log(table, cumulative=False))


@pytest.mark.parametrize("name", ["holdout", "Hold-out 5%", "global_holdback"])
def test_the_bandit_is_compared_with_its_holdout_within_periods(name):
    analysis = bandit_log(name)
    holdout = analysis.bandit().holdout
    # Blue is 40% better, and has about two thirds of the bandit's traffic beside the holdout.
    assert holdout.lift[0] == pytest.approx(0.27, abs=0.02)
    assert holdout.sentence().startswith("The bandit beats")
    written = json.loads(json.dumps(analysis.to_dict(), allow_nan=False))["verdicts"][0]["holdout"]
    assert (written["arm"], written["lift_low"]) == (name, holdout.lift[1])


def test_a_bandit_no_better_than_its_holdout_is_not_said_to_be():
    assert "cannot yet be told" in bandit_log("holdout", (0.05,) * 3).bandit().holdout.sentence()
    assert "does worse" in bandit_log("holdout", (0.08, 0.05, 0.06)).bandit().holdout.sentence()
    assert bandit_log("Holdout juror speaks").to_dict()["verdicts"][0]["holdout"] is None
