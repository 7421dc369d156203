import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.evidence.gather import evidence_of
from banditcore.history import History
from banditcore.history.provenance import Reading


def cells_of(history):
    """Of its one group: (segments, periods, arms)."""
    (table,) = evidence_of(history).tables
    return table.main[0]


def test_each_logged_day_of_each_group_is_a_period():
    random = np.random.default_rng(1)
    rows = [
        (group, day, arm, 1000, random.integers(100))
        for group, days in (("long", 400), ("short", 3))
        for day in pd.date_range("2025-01-01", periods=days)
        for arm in "AB"
    ]
    frame = pd.DataFrame(rows, columns=["experiment", "date", "arm", "pulls", "successes"])
    short, long = evidence_of(bc.read_log(frame)).tables
    logged = frame.successes.to_numpy().reshape(-1, 2)
    assert np.array_equal(long.main.sums[0, 0], logged[:400])
    assert np.array_equal(short.main.sums[0, 0], logged[400:])


@pytest.mark.parametrize(("minutes", "unit"), [(0.5, "h"), (5, "D")])
def test_single_pulls_are_cut_on_the_clock_within_segments(events, minutes, unit):
    random = np.random.default_rng(2)
    arm, segment = random.integers(2, size=(2, 12_000))
    amount = random.exponential(size=len(arm))
    history = events(arm, amount, minutes, squares=amount**2, segment=segment, segments="xy")
    cells = cells_of(history)
    time = pd.Timestamp("2026-03-02") + pd.to_timedelta(np.arange(len(arm)) * minutes, "min")
    place = np.array(
        [evidence_of(history).tables[0].segments[0].tolist().index(name) for name in "xy"]
    )[segment]
    expected = pd.Series(amount**2).groupby([place, time.floor(unit), arm]).sum()
    assert cells.squares.ravel() == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize("sorted_by", ["arm", "reward", None])
def test_the_order_of_rows_stands_for_time_unless_they_were_sorted(events, sorted_by):
    random = np.random.default_rng(3)
    log = pd.DataFrame({"arm": random.integers(3, size=5000), "reward": random.random(5000) < 0.02})
    log = log.sort_values(sorted_by, kind="stable") if sorted_by else log
    cells = cells_of(events(log.arm.to_numpy(), log.reward, order="file"))
    assert (cells.pulls.shape[1] == 1) == bool(sorted_by)
    assert cells.sums.sum((0, 1)).tolist() == log.groupby("arm").reward.sum().tolist()


def test_a_state_file_keeps_the_evidence_that_its_first_rows_hold():
    rows = [
        ("A", 11, 91, 1),
        ("A", 21, 181, 2),
        ("B", 6, 46, 2),
        ("A", 26, 226, 3),
        ("B", 7, 55, 3),
    ]
    cells = cells_of(bc.read_log(pd.DataFrame(rows, columns=["arm", "alpha", "beta", "step"])))
    assert cells.pulls[0].tolist() == [[100, 0], [100, 50], [50, 10]]


def test_running_totals_of_segments_are_added_up():
    history = History.from_counts(
        ["A"],
        arm=np.zeros(4, int),
        step=[1, 1, 2, 2],
        pulls=[10, 100, 30, 150],
        successes=[1, 5, 2, 9],
        segment=np.array([0, 1, 0, 1]),
        segments=["phone", "desktop"],
        cumulative=True,
        reading=Reading("totals", ""),
    )
    assert history.pulls.tolist() == [0, 110, 180]
    assert cells_of(history).pulls[..., 0].tolist() == [[100, 50], [10, 20]]
