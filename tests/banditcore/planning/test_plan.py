import json

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.planning.from_log import settings_from_log
from banditcore.planning.presets import OPENING, PLAN_PRESETS


def test_the_documented_call_gives_the_documented_keys():
    given = {"rates": [0.03, 0.03, 0.033], "daily": 20_000, "days": 60, "runs": 200, "seed": 1}
    printed = bc.plan(designs=["even", "thompson"], **given).to_dict()
    assert json.loads(json.dumps(printed, allow_nan=False)) == printed
    even, thompson = printed["designs"]
    assert {"design", "median_days", "undecided", "wrong_ship", "lost"} <= set(even)
    assert 7 <= even["median_days"] <= even["p80_days"] < 30
    assert even["decided_by_day"][even["median_days"] - 1] >= 0.5
    assert even["decided_by_day"][even["median_days"] - 2] < 0.5
    assert even["decided_by_day"][-1] == pytest.approx(1 - even["undecided"])
    assert thompson["lost"] < even["lost"]
    assert bc.plan(designs=["thompson"], **given).to_dict()["designs"] == [thompson]


def preset(name):
    return bc.plan(**OPENING | PLAN_PRESETS[name].settings)


def test_the_cheapest_design_that_finds_the_lift_is_recommended():
    result = preset("bandit-or-ab")
    even, thompson, *_ = result.designs
    assert result.recommended is thompson and result.detectable_lift is None
    assert even.median_days < thompson.median_days and thompson.lost < 0.8 * even.lost
    assert result.sentence().startswith(
        "Use Thompson sampling, with at least 5% of visitors on each arm: it ships the best arm in "
    )
    assert "If time matters more" in result.sentence()


def test_a_design_that_cannot_decide_is_not_recommended_however_cheap():
    result = bc.plan(designs=["even", "thompson"], runs=100)
    even, thompson = result.designs
    assert thompson.lost < even.lost and thompson.median_days is None
    assert result.recommended is even and "raise floor=" in result.notes[0]


@pytest.mark.parametrize(
    "more", [{}, {"baseline": 50, "sd": 400, "goal": "minimize", "control": False, "delay": 7}]
)
def test_the_lift_it_says_it_could_find_is_found_in_8_runs_of_10(more):
    settings = PLAN_PRESETS["small-site"].settings | {"designs": ["even"]} | more
    result = bc.plan(runs=100, **settings)
    assert result.recommended is None and "could find a lift of about" in result.sentence()
    again = bc.plan(lift=result.detectable_lift, seed=2, **settings)
    assert again.designs[0].right_ship == pytest.approx(0.8, abs=0.1)


@pytest.mark.parametrize(
    "settings",
    [
        {"lift": 0.005, "daily": 5_000_000, "arms": 2},  # the default rule stops early
        {"tolerance": 0.005},
        {"baseline": 0.001, "daily": 300, "days": 28},  # a handful of conversions
    ],
)
def test_a_lift_is_found_where_the_textbook_is_no_guide(settings):
    result = bc.plan(runs=100, **settings)
    assert any("tolerance=" in note for note in result.notes) == ("baseline" not in settings)
    again = bc.plan(runs=300, seed=2, **settings | {"lift": result.detectable_lift})
    assert max(each.right_ship for each in again.designs) == pytest.approx(0.8, abs=0.12)


def test_the_traffic_is_not_blamed_for_a_design_that_cannot_decide():
    result = bc.plan(designs="thompson", runs=100)
    assert result.recommended is None and "The traffic is enough" in result.sentence()
    assert "raise floor=" in result.notes[0]


def test_either_of_two_winners_that_are_nearly_level_will_do():
    result = bc.plan(rates=[0.03, 0.04, 0.0399], control=True, daily=200_000, days=14, runs=100)
    assert result.recommended.near_ship == result.recommended.wrong_ship > 0.2
    assert "or one nearly as good, in all 100 runs" in result.sentence()


@pytest.mark.parametrize(
    "settings",
    [
        {"daily": 1, "days": 1},
        {"rates": [0, 0]},
        {"rates": [1, 1]},
        {"rates": [0, 1], "daily": 10**10},
        {"baseline": 0.99, "lift": 0.01, "daily": 5},
        {"baseline": -5, "sd": 1e-12},
        {"baseline": 1e11, "sd": 1e12, "daily": 10**10},
        {"rates": [0, 0.1], "sd": 1, "daily": 3},
        {"arms": 20, "floor": 0.05, "delay": 8, "weekend": -0.95},
    ],
)
def test_extreme_plans_still_give_an_answer(settings):
    result = bc.plan(**{"days": 9, "runs": 10} | settings)
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert all(each.lost >= 0 for each in result.designs)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"baseline": 3}, "3 is no rate.*sd="),
        ({"baseline": 0.95}, "No rate can be 104.5%"),
        ({"baseline": 0}, "cannot be 0"),
        ({"rates": [0.1, 0.2], "lift": 0.1}, "not both"),
        ({"rates": [0.1]}, "list of 2 to 20"),
        ({"rates": [0.8, 0.9], "weekend": 0.5}, "would pass 100%"),
        ({"arms": 10, "floor": 0.2}, "10 arms cannot each get 20%"),
        ({"delay": 60}, "No reward would arrive in time"),
        ({"designs": ["ucb1"]}, "must be one of even"),
        ({"days": 10_000}, "from 1 to 365"),
        ({"days": 365, "arms": 20, "runs": 10_000}, "The limit is"),
        ({"visitors": 5}, "no setting 'visitors'"),
    ],
)
def test_a_bad_plan_is_refused_by_name(settings, complaint):
    with pytest.raises(bc.InputError, match=complaint):
        bc.plan(**settings)


def daily_counts(weekend):
    dates = pd.date_range("2026-03-04", periods=28).repeat(2)
    rates = np.tile([0.04, 0.06], 28) * np.where(dates.day_of_week >= 5, 1 + weekend, 1)
    successes = np.random.default_rng(1).binomial(30_000, rates)
    columns = {"date": dates, "arm": ["old", "new"] * 28, "pulls": 30_000, "successes": successes}
    return pd.DataFrame(columns)


def test_a_log_supplies_its_baseline_traffic_and_weekly_cycle():
    found = settings_from_log(bc.read_log(daily_counts(0.35), cumulative=False), "old")
    assert (found["arms"], found["daily"], found["goal"]) == (2, 60_000, "maximize")
    assert found["baseline"] == pytest.approx(0.044, rel=0.02)
    assert found["weekend"] == pytest.approx(0.35, abs=0.03)
    assert "weekend" not in settings_from_log(bc.read_log(daily_counts(0), cumulative=False))


def test_a_rate_near_1_gets_a_lift_that_it_has_room_for():
    frame = pd.DataFrame({"arm": ["A", "B"], "pulls": 10_000, "successes": [9790, 9810]})
    found = settings_from_log(bc.read_log(frame))
    assert bc.plan(days=7, runs=10, **found).setup.rates == pytest.approx([0.98, 0.98196])


def test_a_log_of_amounts_without_times_supplies_no_traffic():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"arm": rng.choice(list("ABC"), 9000), "cost": rng.gamma(4, 50, 9000)})
    found = settings_from_log(bc.read_log(frame, reward="cost", goal="minimize"))
    near = {"baseline": pytest.approx(200, rel=0.02), "sd": pytest.approx(100, rel=0.03)}
    assert found == {"arms": 3, "goal": "minimize", **near}
