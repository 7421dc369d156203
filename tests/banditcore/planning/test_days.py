"""The day-by-day simulation, against the pull-by-pull engine, a textbook and `analyze`."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import banditcore as bc
from banditcore.inference.boundary import OPEN_Z
from banditcore.planning.days import UNDECIDED, play_block
from banditcore.planning.setup import Setup
from benchmarks.daily_looks import daily_log, first_stops


def played(design, **settings):
    setup = Setup.of(**settings)
    means = np.tile(setup.rates, (setup.runs, 1))
    runs, log = play_block(setup, design, means, np.random.default_rng(1))
    return SimpleNamespace(**runs._asdict(), log=log)


@pytest.mark.parametrize("design", ["even", "thompson", "top-two-thompson"])
@pytest.mark.parametrize(
    ("rates", "more"),
    [
        ([0.10, 0.11, 0.13], {}),
        ([0.10, 0.11, 0.13], {"delay": 2, "floor": 0.1}),
        ([2.0, 2.1, 2.3], {"sd": 3.0}),
    ],
)
def test_traffic_goes_where_the_engine_sends_it(design, rates, more):
    daily, days, runs = 500, 10, 500
    ours = played(design, rates=rates, daily=daily, days=days, min_days=days, runs=runs, **more)
    scenario = bc.Scenario(
        means=rates,
        rewards="gaussian" if "sd" in more else "bernoulli",
        noise=more.get("sd", 1),
        policies=["random" if design == "even" else design],
        horizon=daily * days,
        batch=daily,
        delay=daily * more.get("delay", 0),
        floor=more.get("floor", 0),
        runs=runs,
    )
    engine = bc.simulate(scenario).outcomes[0]
    error = np.hypot(stats.sem(ours.lost), engine.regret_se)
    assert ours.lost.mean() == pytest.approx(engine.curve[-1], abs=3.5 * error)
    if "delay" in more:  # the last days' pulls are not in the log
        return
    served = ours.log.pulls.sum(axis=1)
    assert np.all(np.abs(served.mean(axis=0) - engine.pulls) < 3.5 * 2**0.5 * stats.sem(served))


def test_an_even_split_has_the_textbook_power():
    low, high, z = 0.03, 0.033, stats.norm.isf(0.025)
    variance = low * (1 - low) + high * (1 - high)
    each = (z + stats.norm.ppf(0.8)) ** 2 * variance / (high - low) ** 2
    one_look = {"daily": round(2 * each / 7), "days": 7, "runs": 4000, "control": True}
    runs = played("even", rates=[low, high], **one_look)
    totals = runs.log.sum(1)
    score = np.diff(totals.mean)[:, 0] / np.sqrt((totals.variance / totals.pulls).sum(axis=1))
    assert np.mean(score > z) == pytest.approx(0.8, abs=0.02)
    # The rule's own threshold is higher, since it allows any number of looks.
    power = stats.norm.sf(OPEN_Z - z - stats.norm.ppf(0.8))
    assert runs.shown_win.mean() == pytest.approx(power, abs=0.025)


@pytest.mark.parametrize("design", ["even", "thompson", "successive-elimination"])
def test_equal_arms_rarely_show_a_win_however_often_one_looks(design):
    runs = played(design, lift=0, weekend=0.5, floor=0.05, days=40, min_days=1, runs=400)
    assert runs.shown_win.mean() < 0.05 and runs.lost.max() == 0


def test_a_sure_winner_ships_after_a_week_of_rewards_and_the_cost_is_by_hand():
    runs = played("even", rates=[0.1, 0.5], daily=10**6, days=30, delay=2, weekend=0.4, runs=10)
    assert set(runs.days) == {9} and set(runs.shipped) == {1} and runs.shown_win.all()
    weekday = 7 / (5 + 2 * 1.4)
    assert runs.lost.mean() == pytest.approx(0.4 * 500_000 * (7 + 2 * weekday), rel=1e-3)
    by_day = runs.log.sum((0, 2)).mean
    assert by_day[:8] == pytest.approx(0.3 * weekday * np.r_[[1] * 5, 1.4, 1.4, 0], abs=1e-3)


def test_a_worse_arm_costs_until_the_last_day():
    runs = played("even", rates=[0.3, 0.301], daily=10_000, days=50, tolerance=0.1, runs=100)
    worse = runs.shipped == 0
    assert 10 < worse.sum() < 50
    assert runs.lost == pytest.approx(0.001 * (7 * 5000 + worse * 43 * 10_000), rel=0.02)


def test_elimination_drops_a_loser_for_good_but_for_the_floor():
    settings = {"rates": [0.01, 0.1, 0.1], "daily": 6000, "days": 7, "runs": 50}
    assert not played("successive-elimination", **settings).log.pulls[:, 1:, 0].any()
    floored = played("successive-elimination", floor=0.1, **settings).log.pulls[:, 1:, 0]
    assert floored.mean() == pytest.approx(600, rel=0.02)


@pytest.mark.parametrize("design", ["thompson", "top-two-thompson", "successive-elimination"])
def test_minimizing_mirrors_maximizing(design):
    common = {"daily": 2000, "days": 20, "floor": 0.05, "control": True, "runs": 300}
    up = played(design, rates=[0.1, 0.1, 0.12], **common)
    down = played(design, rates=[0.9, 0.9, 0.88], goal="minimize", **common)
    assert stats.ks_2samp(up.lost, down.lost).pvalue > 0.001
    assert stats.ks_2samp(up.days.clip(max=99), down.days.clip(max=99)).pvalue > 0.001


def verdict_on(log, days, arms, ends=None):
    """What `analyze` says of a run's first days, read as the counts that a user would upload."""
    cells = log[:days]
    frame = pd.DataFrame(
        {
            "date": pd.date_range("2026-03-02", periods=days).repeat(len(arms)),
            "arm": arms * days,
            "pulls": cells.pulls.ravel(),
        }
    )
    if cells.squares is None:
        frame["successes"] = cells.sums.ravel()
    else:
        unbiased = cells.variance * cells.pulls / np.maximum(cells.pulls - 1, 1)
        frame["mean"], frame["variance"] = cells.mean.ravel(), unbiased.ravel()
    history = bc.read_log(frame[frame.pulls > 0], cumulative=False, goal="maximize")
    return (
        bc.analyze(history, control=None if "control" in arms else "", ends=ends)
        .bandit()
        .verdict(detailed=False)
    )


@pytest.mark.parametrize(
    ("design", "settings"),
    [
        ("even", {}),
        ("thompson", {"planned_end": True, "lift": 0.06}),
        ("thompson", {"floor": 0.05, "weekend": 0.4}),
        ("top-two-thompson", {"control": False, "lift": 0.05}),
        ("successive-elimination", {"baseline": 2, "sd": 8}),
    ],
)
def test_runs_stop_when_analyze_would(design, settings):
    runs = played(design, days=28, runs=10, **settings)
    arms = ["control" if settings.get("control", True) else "A", "B", "C"]
    missed, ends = 0, "2026-03-29" if "planned_end" in settings else None
    for run, shipped in enumerate(runs.shipped):
        last = int(min(runs.days[run], 28))
        verdict = verdict_on(runs.log[run], last, arms, ends)
        if shipped != UNDECIDED:
            assert (verdict.action, verdict.ship) == ("stop", arms[shipped])
            assert verdict.clear_winner == runs.shown_win[run]
        day_before = last - (shipped != UNDECIDED)
        missed += (
            day_before >= 7 and verdict_on(runs.log[run], day_before, arms, ends).action == "stop"
        )
    assert missed <= 1 and (runs.shipped != UNDECIDED).sum() >= 3


def test_a_long_test_is_still_judged_every_day():
    runs = played("even", arms=2, daily=1500, days=120, runs=200)
    pulls, successes = runs.log.pulls, runs.log.sums
    late = np.flatnonzero((runs.days > 60) & (runs.days <= 75) & (runs.shipped == 1))
    days = first_stops(
        lambda some, day: daily_log(pulls[late[some], :day], successes[late[some], :day]),
        len(late),
        75,
    )
    assert len(late) > 10 and days.tolist() == runs.days[late].tolist()
