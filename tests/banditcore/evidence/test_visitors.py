import numpy as np
import pandas as pd
import pytest

from banditcore.evidence.gather import evidence_of


def cells_of(history):
    """Of its one group: (segments, periods, arms)."""
    (table,) = evidence_of(history).tables
    return table.main[0]


def visits(random, visitors=2000, views=4):
    return random.permutation(np.arange(visitors).repeat(random.geometric(1 / views, visitors)))


def test_a_visitor_who_stays_on_one_arm_counts_once(events):
    random = np.random.default_rng(1)
    visitor = visits(random)
    arm, reward = visitor % 2, random.random(len(visitor)) < 0.05
    cells = cells_of(log := events(arm, reward, unit=visitor + 1))
    converted = pd.Series(reward).groupby([arm, visitor]).any().groupby(level=0)
    assert evidence_of(log).visitors.sticky[0]
    assert cells.pulls.sum((0, 1)).tolist() == converted.size().tolist()
    assert cells.sums.sum((0, 1)).tolist() == converted.sum().tolist()


def test_a_visitors_purchases_add_up_and_their_clicks_can_be_averaged(events):
    random = np.random.default_rng(2)
    visitor = visits(random, 300, 40)
    arm = visitor % 2
    spent = random.lognormal(3, 1, len(arm)) * (random.random(len(arm)) < 0.03)
    cells = cells_of(events(arm, spent, squares=spent**2, unit=visitor + 1))
    assert cells.squares.sum() == pytest.approx((np.bincount(visitor, spent) ** 2).sum())

    clicks = pd.Series(random.random(len(arm)) < 0.3)
    cells = cells_of(events(arm, clicks, unit=visitor + 1).with_options(combine="mean"))
    rate = cells.sums.sum() / cells.pulls.sum()
    assert rate == pytest.approx(clicks.groupby(visitor).mean().mean())


@pytest.mark.parametrize("alike", [3, 300])
def test_a_visitors_click_rate_is_worth_what_the_scatter_of_many_logs_shows(events, alike):
    random = np.random.default_rng(alike)
    visitor = np.tile(np.arange(120), 30)
    scores = []
    for _ in range(150):
        reward = random.random(len(visitor)) < random.beta(alike, 3 * alike, 120)[visitor]
        cells = cells_of(events(visitor % 2, reward, unit=visitor + 1).with_options(combine="mean"))
        arms = cells.sum((0, 1))
        scores.append(np.diff(arms.mean)[0] / np.sqrt((arms.variance / arms.pulls).sum()))
    assert 0.75 < np.std(scores) < 1.1


def test_a_lopsided_split_does_not_pass_for_visitors_who_stay(events):
    random = np.random.default_rng(3)
    visitor = visits(random, 5000, 2)
    arm = (random.random(len(visitor)) < 0.02).astype(int)
    cells = cells_of(log := events(arm, random.random(len(arm)) < 0.1, unit=visitor + 1))
    assert not evidence_of(log).visitors.sticky[0]
    assert cells.pulls.sum() > 0.8 * len(arm)


@pytest.mark.parametrize("session", [1, 8])
def test_repeats_are_worth_what_the_scatter_of_many_logs_shows(events, session):
    """Visitors differ widely, and keep an arm for a session of this many views."""
    random = np.random.default_rng(session)
    visitor = np.arange(150).repeat(24)
    scores = []
    for _ in range(150):
        arm = random.integers(2, size=len(visitor) // session).repeat(session)
        reward = random.random(len(arm)) < random.beta(0.5, 1.5, 150)[visitor]
        cells = cells_of(events(arm, reward, unit=visitor + 1))
        pulls = cells.pulls.sum((0, 1))
        rate = cells.sums.sum((0, 1)) / pulls
        scores.append((rate[0] - rate[1]) / np.sqrt((rate * (1 - rate) / pulls).sum()))
    assert np.std(scores) == pytest.approx(1, abs=0.15)


def test_an_id_that_dominates_is_named_and_counts_once(events):
    random = np.random.default_rng(4)
    visitor = np.append(visits(random) + 2, np.ones(3000, int))
    arm = np.where(visitor == 1, 0, random.integers(2, size=len(visitor)))
    reward = (random.random(len(arm)) < 0.2) & (visitor != 1)
    cells = cells_of(log := events(arm, reward, unit=visitor, unit_names={1: "bot"}))
    (found,) = evidence_of(log).visitors.dominant
    assert (found.name, found.arm, found.pulls) == ("bot", 0, 3000)
    assert cells.sums.sum((0, 1)) / cells.pulls.sum((0, 1)) == pytest.approx(0.2, abs=0.02)
