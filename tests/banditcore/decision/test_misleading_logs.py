"""Logs on which a careless reading ships the worse arm, or cannot decide."""

import numpy as np
import pandas as pd
import pytest

import banditcore as bc

DAYS = pd.date_range("2026-03-01", periods=24)


def daily_counts(seed, pulls, rates):
    """Both have shape (days, 2)."""
    successes = np.random.default_rng(seed).binomial(pulls, rates)
    columns = {"date": DAYS.repeat(2), "arm": ["control", "B"] * len(DAYS)}
    return pd.DataFrame(columns | {"pulls": pulls.ravel(), "successes": successes.ravel()})


def test_a_lead_that_has_worn_off_is_seldom_shipped():
    day = np.arange(len(DAYS))[:, None]
    pulls = np.where(day < 5, [9000, 9000], [500, 17_500])
    rates = np.hstack([np.full(day.shape, 0.04), 0.033 + 0.04 * np.exp(-day / 4)])
    logs = (bc.read_log(daily_counts(seed, pulls, rates)) for seed in range(30))
    assert sum(bc.analyze(log).verdicts[0].ship == "B" for log in logs) <= 1


@pytest.mark.parametrize("cumulative", [False, True])
@pytest.mark.parametrize("seconds", [1, 600])
def test_arms_that_are_stamped_moments_apart_were_logged_together(seconds, cumulative):
    day = np.arange(len(DAYS))[:, None]
    pulls = np.where(day < 10, [7500, 7500], [2500, 12_500])
    table = daily_counts(0, pulls, np.array([0.05, 0.044]) * (1 + day / 15))
    if cumulative:
        table[["pulls", "successes"]] = table.groupby("arm")[["pulls", "successes"]].cumsum()
    apart = table.assign(date=table.date + pd.to_timedelta(seconds * (table.arm == "B"), "s"))
    clean, found = (bc.analyze(bc.read_log(each, cumulative=cumulative)) for each in (table, apart))
    assert found.verdicts == clean.verdicts and found.verdicts[0].leader == "control"


@pytest.mark.parametrize(("known", "expected"), [((0.3, 0.1), ["uneven"]), ((0.2, 0.2), [])])
def test_a_segment_that_converting_fills_in_stops_a_ship_if_it_is_uneven(known, expected):
    rng, rows = np.random.default_rng(0), 60_000
    is_b = rng.random(rows) < 0.5
    reward = rng.random(rows) < np.where(is_b, 0.042, 0.05)
    has_country = reward | (rng.random(rows) < np.where(is_b, known[1], known[0]))
    country = np.where(has_country, rng.choice(["US", "UK"], rows), "unknown")
    arm = np.where(is_b, "B", "control")
    events = pd.DataFrame({"arm": arm, "country": country, "reward": reward.astype(int)})
    analysis = bc.analyze(bc.read_log(events))
    assert [each.kind for each in analysis.faults] == expected
    assert "mislead" not in str(analysis.verdicts[0].caveats)
    assert analysis.verdicts[0].ship == (None if expected else "control")
    assert bc.analyze(bc.read_log(events, segment="")).verdicts[0].ship == "control"
