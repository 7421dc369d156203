import json

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.planning.advice import recommendation
from banditcore.planning.choice import DesignResult, choose
from banditcore.planning.from_log import settings_from_log
from banditcore.planning.presets import OPENING, PLAN_PRESETS
from banditcore.planning.setup import Setup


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
    result = bc.plan(designs=["even", "thompson"], days=21)
    even, thompson = result.designs
    assert thompson.lost < even.lost and thompson.p80_days is None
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
    result = bc.plan(designs="thompson", days=21)
    assert result.recommended is None and "The traffic is enough" in result.sentence()
    assert "raise floor=" in result.notes[0]


def test_either_of_two_winners_that_are_nearly_level_will_do():
    result = bc.plan(rates=[0.03, 0.04, 0.0399], control=True, daily=200_000, days=14, runs=100)
    assert result.recommended.near_ship == result.recommended.wrong_ship > 0.2
    assert "or one nearly as good, in every run" in result.sentence()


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
        ({"cap_effect": 0.2}, "Only amounts can be capped"),
        ({"correlation": 1}, "from -0.99 to 0.99"),
        ({"planned_end": "2026-03-28"}, "True or False"),
        ({"visitors": 5}, "no setting 'visitors'"),
    ],
)
def test_a_bad_plan_is_refused_by_name(settings, complaint):
    with pytest.raises(bc.InputError, match=complaint):
        bc.plan(**settings)


def test_each_remedy_gives_a_recommendation_when_it_is_followed():
    short = {"arms": 5, "lift": 0.07, "days": 28, "designs": "even"}
    result = bc.plan(**short)
    lift, days, arms = result.remedies
    assert result.recommended is None
    assert f"run for {days} days or test only {arms} arms" in result.sentence()
    for change in ({"lift": lift}, {"days": days}, {"arms": arms}):
        assert 0.8 <= bc.plan(**short | change).recommended.right_ship < 0.97


def test_the_advice_is_the_same_whatever_the_runs_and_the_seed():
    close = {"daily": 12_000, "days": 28, "floor": 0.1}
    plans = [bc.plan(**close | more) for more in ({}, {"runs": 20}, {"runs": 50, "seed": 7})]
    assert len({(each.sentence(), each.recommended.design) for each in plans}) == 1


def figures(design, days, lost):
    return DesignResult(design, days, days + 5, 0, 0, 0, 1, lost, 1, np.ones(1))


def test_a_near_tie_goes_to_the_quicker_and_is_called_one():
    results = [figures("thompson", 30, 100), figures("top-two-thompson", 20, 105)]
    choice = choose(results)
    assert (choice.best, choice.tied) == (results[1], (results[0],))
    assert "near tie with Thompson sampling" in recommendation(Setup.of(), results, choice)


def test_a_quick_design_that_another_beats_on_both_counts_is_not_named():
    even, elimination = figures("even", 10, 400), figures("successive-elimination", 10, 300)
    assert choose([even, figures("thompson", 30, 100), elimination]).quicker is elimination


def test_a_planned_end_has_nearly_the_textbook_power_and_always_decides():
    settings = {"rates": [0.04, 0.04191], "control": True, "daily": 12_000, "days": 28}
    open_ended, planned = (
        bc.plan(designs="even", runs=2000, planned_end=each, **settings).designs[0]
        for each in (False, True)
    )
    # The chances that Brownian motion with this drift crosses each boundary by day 28.
    assert (open_ended.shown_win, planned.shown_win) == pytest.approx((0.59, 0.73), abs=0.035)
    assert planned.undecided == 0 < open_ended.undecided


def test_a_covariate_and_a_cap_are_worth_the_spread_that_they_remove():
    common = {"baseline": 2, "daily": 8000, "designs": "even", "runs": 1000}
    adjusted = bc.plan(sd=20, correlation=0.6, cap_effect=0.36, **common).designs[0]
    quieter = bc.plan(sd=20 * 0.8 * 0.8, **common).designs[0]
    assert adjusted.median_days == pytest.approx(quieter.median_days, rel=0.1)
    assert adjusted.lost == pytest.approx(quieter.lost, rel=0.1)


def test_the_settings_file_hands_the_design_and_the_end_on_to_the_verdict(tmp_path):
    result = bc.plan(days=28, planned_end=True, floor=0.05, lift=0.2, designs="thompson")
    (path := tmp_path / "test.toml").write_text(result.settings("2026-03-04").to_toml())
    assert 'ends = "2026-03-31"' in path.read_text()
    level = daily_counts(0).assign(pulls=500, successes=20)
    running, ended = (
        bc.analyze(bc.read_log(rows, cumulative=False, settings=path))
        for rows in (level[:-2], level)
    )
    assert [each.verdicts[0].action for each in (running, ended)] == ["continue", "stop"]
    assert running.next_splits[0][1:3] == ("thompson", 0.05)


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
