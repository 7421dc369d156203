import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.decision.ranking import rank_arms
from benchmarks.daily_looks import daily_log, date_of


def analysis(days, arms, **options):
    """`arms` are each one's daily pulls and successes. The first is the control."""
    pulls, successes = np.tile(np.array(arms, float).T[:, None, None], (1, 1, days, 1))
    return bc.analyze(daily_log(pulls, successes), **options)


@pytest.mark.parametrize("settings", [{}, {"ends": date_of(40)}])
def test_it_is_the_median_day_on_which_the_real_rule_stops(settings):
    bandit = analysis(10, [(5000, 200), (5000, 215)], **settings).bandit()
    rng, runs = np.random.default_rng(1), 300
    means = bandit.leaderboard.hierarchy.sample(runs, rng)
    pulls = np.full((runs, 90, 2), 5000)
    successes = rng.binomial(pulls, means[:, None])
    successes[:, :10] = 200, 215
    stopped = np.zeros(runs, bool)
    for day in range(11, 90):
        boards = rank_arms(daily_log(pulls[:, :day], successes[:, :day]), **settings)
        stopped |= boards[0].boards.standing.stops()
        if stopped.mean() >= 0.5:
            break
    assert bandit.verdict().days_needed == pytest.approx(day - 10, rel=0.35)


def test_a_floor_shortens_the_wait_of_a_bandit():
    arms = [(100, 4), (3000, 138)]
    bare, floored = (
        analysis(14, arms, design="thompson", floor=floor, control="").bandit().forecast()
        for floor in (0, 0.2)
    )
    assert floored.typical < bare.typical / 1.2


def test_it_never_ends_before_the_first_week_or_after_the_planned_end():
    assert analysis(2, [(20_000, 800), (20_000, 900)]).verdicts[0].days_needed >= 4.9
    verdict = analysis(10, [(500, 20), (500, 21)], ends=date_of(21)).verdicts[0]
    assert verdict.days_needed == pytest.approx(11)
    assert "run to its planned end, in 11 days" in verdict.advice


def test_past_a_year_it_says_what_would_help():
    verdict = analysis(20, [(50, 2), (50, 2), (50, 2)]).verdicts[0]
    assert (verdict.days_needed, verdict.pulls_needed, verdict.over_a_year) == (None, None, True)
    assert "more traffic, fewer arms" in verdict.advice and "tolerance=" in verdict.advice
    lopsided = analysis(20, [(9950, 398), (50, 2)]).verdicts[0]
    assert lopsided.over_a_year and "An even split would take roughly" in lopsided.advice


@pytest.mark.parametrize("design", ["even", "thompson"])
def test_a_group_has_the_same_forecast_alone_as_among_many(design):
    wins = np.random.default_rng(1).binomial(1000, 0.05, (100, 2))
    rows = [(f"g{group}", "xy"[arm], 1000, wins[group, arm]) for group, arm in np.ndindex(100, 2)]
    table = pd.DataFrame(rows, columns=["group", "arm", "pulls", "successes"])
    together = bc.analyze(bc.read_log(table), design=design)
    for group in ("g3", "g90"):
        alone = bc.analyze(bc.read_log(table[table.group == group]), design=design)
        assert together.bandit(group).forecast() == alone.bandit().forecast()
