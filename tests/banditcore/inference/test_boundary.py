"""The boundary, against the crossing chance of Brownian motion worked out apart from it."""

import numpy as np
import pytest
from scipy import stats

from banditcore.inference.boundary import Clock

FIRST = np.array([0])
SIEGMUND = 0.5826  # standard deviations of a step: what turns looks in steps into constant ones


def crossing_chance(bounds, step):
    """Of z, an Ornstein-Uhlenbeck process in log time, by carrying its density along a grid."""
    z = np.linspace(-6, 6, 601)
    kept = np.exp(-step / 2)
    spread = np.sqrt(1 - kept**2)
    moves = stats.norm.pdf(z[:, None], kept * z, spread)
    moves /= moves.sum(axis=0)
    density = stats.norm.pdf(z) / stats.norm.pdf(z).sum()
    for bound in bounds:
        density = moves @ (
            density * np.clip((bound - SIEGMUND * spread - abs(z)) / 0.02 + 0.5, 0, 1)
        )
    return 1 - density.sum()


def multipliers(days, ends=np.nan, tests=1):
    """Under steady traffic."""
    days = np.repeat(days[:, None], 2, axis=1)
    clock = Clock(days, np.minimum(7 / days, 1), days / ends, 0 * days)
    return clock.z(1000 * days, FIRST[None], tests)[:, 1]


@pytest.mark.parametrize("tests", [1, 3, 20])
def test_with_no_end_it_is_ever_crossed_in_one_test_of_twenty(tests):
    days = 7 * np.exp(np.arange(-6, 14, 0.02))
    assert 0.03 < tests * crossing_chance(multipliers(days, tests=tests), 0.02) <= 0.05


@pytest.mark.parametrize("tests", [1, 3, 20])
def test_and_so_it_is_up_to_a_planned_end(tests):
    days = 28 * np.exp(np.arange(-400, 1) * 0.01)
    assert 0.025 < tests * crossing_chance(multipliers(days, 28, tests), 0.01) <= 0.05


def test_time_is_information_and_a_late_arm_has_a_first_week_of_its_own():
    pulls = np.zeros((28, 3))
    pulls[:, 0], pulls[:, 1], pulls[24:, 2] = 1000, np.repeat([100, 1000, 1000, 1000], 7), 1000
    clock = Clock.of(pulls, np.arange(29.0), 7.0, np.nan)
    assert clock.first_week == pytest.approx([1 / 4, 1 / 31, 1])
    assert clock.days_to_wait == pytest.approx([0, 0, 3], abs=0.05)
    _, ramped, late = clock.z(pulls.sum(axis=0), FIRST, 1)
    growth = (1 / 7000 + 1 / 700) / (1 / 28_000 + 1 / 21_700)
    assert ramped == pytest.approx(multipliers(np.array([7 * growth]))[0])
    assert late > 3.75


def test_a_planned_end_counts_on_recent_traffic():
    pulls = np.repeat([[100.0, 100], [300, 300]], 5, axis=0)
    assert Clock.of(pulls, np.arange(11.0), 7.0, 10.0).progress == pytest.approx(2_000 / 5_000)
    assert Clock.of(pulls, np.arange(11.0), 30.0, 0.0).has_ended
