"""A small run of benchmarks/calibration_columns.py on other seeds, and a peer's figures."""

import numpy as np
import pytest
import tea_tasting as tt
from scipy.stats import binomtest, chi2

from banditcore.inference.lift import contrast
from benchmarks import calibration_columns as worlds


def at_most(flags, share):
    return binomtest(int(np.sum(flags)), len(flags), share, "greater").pvalue > 0.05


@pytest.mark.parametrize("name", worlds.HARMS)
def test_a_harm_of_five_standard_errors_seldom_ships(name):
    assert at_most(worlds.ships(worlds.HARMS[name], 20, seed=7), 0.02)


def test_harmless_columns_seldom_hold_up_a_winner():
    held = worlds.held_up(worlds.SOUND["moving split"], 20, seed=7)
    assert len(held) >= 15 and at_most(held, 0.05)


@pytest.mark.parametrize("name", worlds.TRAPS)
def test_a_lead_that_another_column_explains_seldom_ships(name):
    assert at_most(worlds.ships(worlds.TRAPS[name], 15, seed=7), 0.03)


@pytest.mark.parametrize("kind", worlds.KINDS)
def test_errors_with_a_covariate_are_as_large_as_stated(kind):
    z, _ = worlds.errors(kind, 30, seed=7)
    assert 0.005 < chi2.cdf((z**2).sum(), len(z)) < 0.995


@pytest.mark.parametrize(
    ("columns", "peer"),
    [
        (["converted"], tt.Mean("converted")),
        (["revenue"], tt.Mean("revenue")),
        (["revenue", "pre_revenue"], tt.Mean("revenue", "pre_revenue")),
        (["views", "clicks"], tt.RatioOfMeans("clicks", "views")),
        (["views", "clicks", "pre_clicks"], tt.RatioOfMeans("clicks", "views", "pre_clicks")),
    ],
    ids=["rate", "mean", "mean with a covariate", "ratio", "ratio with a covariate"],
)
def test_lifts_and_their_errors_agree_with_tea_tasting(columns, peer):
    random, rows = np.random.default_rng(7), 40_000
    log, worth = worlds.visitors(random, rows, user_id=range(rows)), random.gamma(3, 1 / 3, rows)
    better, views = worth * (1 + 0.05 * log.b), 1 + random.poisson(5, rows)
    log = log.assign(
        converted=(random.random(rows) < 0.2 * better) * 1,
        revenue=better * random.gamma(2, 10, rows),
        pre_revenue=worth * random.gamma(4, 5, rows),
        views=views,
        clicks=random.binomial(views, np.minimum(0.15 * better, 1)),
        pre_clicks=random.poisson(3 * worth),
    )[["date", "user_id", "variant", "b", *columns]]
    theirs = peer.analyze(log[["variant", *columns]], "control", "B", "variant")
    board = worlds.analyzed(log).bandit().leaderboard
    ours = contrast(board.posterior, np.array([board.control]), 1.959964)
    lift, difference = (
        [each[board.arms.index("B")] for each in three]
        for three in (ours.lift(), ours.difference())
    )
    width = theirs.rel_effect_size_ci_upper - theirs.rel_effect_size_ci_lower
    assert lift[0] == pytest.approx(theirs.rel_effect_size, abs=0.02 * width)
    assert lift[2] - lift[1] == pytest.approx(width, rel=0.01)
    assert difference[2] - difference[1] == pytest.approx(
        theirs.effect_size_ci_upper - theirs.effect_size_ci_lower, rel=0.01
    )
