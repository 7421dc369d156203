from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.history.selection import select_dates

START = datetime(2026, 3, 2, tzinfo=UTC)  # a Monday


def daily(**days_by_group):
    """Two arms that stay too close to call. A negative day has rows with no pulls."""
    rows = [
        (
            f"{START + timedelta(abs(day)):%Y-%m-%d}",
            group,
            arm,
            0 if day < 0 else 100,
            0 if day < 0 else 5 + day % 3,
        )
        for group, days in days_by_group.items()
        for day in days
        for arm in "AB"
    ]
    return bc.read_log(pd.DataFrame(rows, columns=["date", "group", "arm", "pulls", "successes"]))


def stale(analysis):
    return [(f.group, f.kind, f.severity) for f in analysis.findings if f.check == "stale"]


@pytest.mark.parametrize(("days", "expected"), [(21.9, 0), (22.1, 1), (80, 1)])
def test_a_log_is_stale_once_its_last_day_ended_more_than_max_age_ago(days, expected):
    log = daily(a=range(20), b=range(20))
    analysis = bc.analyze(log, max_age="2d", now=START + timedelta(days))
    assert stale(analysis) == [(None, "stale", "warning")] * expected
    assert {v.action for v in analysis.verdicts} == {"investigate" if expected else "continue"}
    assert stale(bc.analyze(log)) == []


@pytest.mark.parametrize("dates", [{"until": "end-7d"}, {"exclude": "2026-03-15..2026-04-30"}])
@pytest.mark.parametrize(("days", "expected"), [(21, []), (80, [(None, "stale", "warning")])])
def test_the_dates_that_count_neither_age_a_log_nor_hide_its_age(dates, days, expected):
    log = select_dates(daily(a=range(20), b=range(20)), **dates)
    assert stale(bc.analyze(log, max_age="2d", now=START + timedelta(days))) == expected


def test_a_row_dated_in_the_future_hides_nothing_and_silences_nobody():
    log = daily(a=[*range(200), 9000], b=range(200))
    analysis = bc.analyze(log, max_age="2d", now=START + timedelta(300))
    assert stale(analysis) == [(None, "stale", "warning")]


@pytest.mark.parametrize("days", [range(20), [0], [*range(20), *range(-20, -30, -1)]])
def test_a_group_that_fell_silent_is_not_told_to_keep_running(days):
    log = daily(going=range(30), ended=days)
    analysis = bc.analyze(log)
    assert stale(analysis) == [("ended", "silent", "note")]
    verdict = analysis.bandit("ended").verdict()
    assert verdict.action != "continue"
    assert "keep running" not in f"{verdict.title} {verdict.advice}".lower()
    assert [each.status for each in analysis.summary.groups] == ["silent", "continue"]

    watched = bc.analyze(log, max_age=timedelta(2), now=START + timedelta(30))
    assert stale(watched) == [("ended", "overdue", "warning")]


def test_weekends_weekly_rows_and_late_starts_are_not_silence():
    weekdays = [day for day in range(28) if day % 7 < 5]
    log = daily(all=range(28), office=weekdays, weekly=range(0, 28, 7), late=range(24, 28))
    assert stale(bc.analyze(log)) == []


def test_thin_traffic_in_many_groups_is_not_silence():
    random = np.random.default_rng(1)
    events = pd.DataFrame(
        {
            "time": START + pd.to_timedelta(np.sort(random.uniform(0, 30, 12_000)), unit="D"),
            "group": random.zipf(1.2, 12_000) % 1500,
            "arm": random.choice(["A", "B"], 12_000),
            "reward": random.integers(2, size=12_000),
        }
    )
    assert stale(bc.analyze(bc.read_log(events))) == []


@pytest.mark.parametrize("max_age", ["2", "0d", "soon", "-1d", "1M"])
def test_max_age_needs_a_length_of_time(max_age):
    with pytest.raises(bc.InputError, match="such as 90min"):
        bc.analyze(daily(a=range(9)), max_age=max_age)


def test_max_age_never_passes_a_log_whose_age_is_unknown():
    log = bc.read_log(pd.DataFrame({"arm": ["A", "B"], "pulls": 9, "successes": 1}))
    with pytest.raises(bc.InputError, match="time column"):
        bc.analyze(log, max_age="2d")
