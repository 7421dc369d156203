"""Quick cuts of the race, the false ships and the nightly loop in benchmarks/."""

import numpy as np
import pytest

from benchmarks import closed_loop, equal_arms, race


@pytest.mark.parametrize(("planned", "brownian"), [(False, 0.59), (True, 0.73)])
def test_wins_are_shown_by_day_28_as_often_as_brownian_motion_crosses(planned, brownian):
    runs = 500
    days = race.our_days(*race.conversions(runs, np.random.default_rng(1)), planned)
    assert days.min() == 7
    assert np.mean(days <= 28) == pytest.approx(brownian, abs=3 * 0.5 / runs**0.5)


@pytest.mark.parametrize(
    ("boundary", "world"),
    [
        ("planned end", "traffic ramps from 2%"),
        ("planned end", "Thompson"),
        ("no end date", "challenger ramps from 2%"),
    ],
)
def test_equal_arms_seldom_ship_a_challenger(boundary, world):
    assert equal_arms.false_ships(equal_arms.WORLDS[world], boundary, 300, seed=1) <= 0.03


@pytest.mark.parametrize(
    ("world", "most"),
    [(closed_loop.STEADY["4 arms"], 1.15), (next(iter(closed_loop.MOVING.values())), 0.5)],
    ids=["steady", "sale"],
)
def test_next_share_against_thompson_sampling_on_lifetime_totals(world, most):
    ours, theirs = (closed_loop.given_up(world, each, 80, seed=1) for each in (True, False))
    assert ours <= most * theirs
