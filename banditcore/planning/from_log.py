"""The settings of a plan that a log can supply."""

from typing import Any

import numpy as np

from banditcore.arrays import Flags
from banditcore.evidence.totals import Totals
from banditcore.history import History
from banditcore.history.periods import Periods
from banditcore.planning.setup import MAX_ARMS, SETTINGS, WEEK

_CLEAR_CYCLE = 3  # standard errors, from the scatter of the days


def settings_from_log(history: History, control: str | None = None) -> dict[str, Any]:
    """Keywords of `plan`, for one group. What the log does not show is left out.

    The baseline is the control's mean, or else that of all the traffic.
    """
    settings: dict[str, Any] = {"arms": min(max(len(history.arms), 2), MAX_ARMS)}
    settings["goal"] = history.goal
    totals = Totals(history.pulls, history.successes, history.squares)[history.last]
    overall = totals.sum(0)
    if control in history.arms and totals.pulls[place := history.arms.index(control)] > 0:
        overall = totals[place]
    mean, sd = float(overall.mean), float(np.sqrt(overall.variance))
    if mean and sd:
        settings["baseline"] = _rounded(mean) if history.is_amount or mean < 0.9 else round(mean, 6)
        if history.is_amount:
            settings["sd"] = _rounded(sd)
        elif mean > 0.5:  # the usual lift would pass 100%, so it is taken of the failures
            settings["lift"] = float(f"{SETTINGS['lift'].default * (1 - mean) / mean:.1g}")
    periods = Periods(history)
    if daily := periods.pulls_a_day():
        settings["daily"] = int(np.clip(_rounded(daily), 1, SETTINGS["daily"].high))
        if weekend := _weekend(periods):
            settings["weekend"] = weekend
    return settings


def _weekend(periods: Periods) -> float | None:
    """How much higher the mean is at weekends, if two weeks or more show that beyond chance."""
    history, traffic = periods.history, periods.traffic
    assert history.time is not None
    is_update = np.ones(len(history.time), bool)
    is_update[history.first] = False
    date = history.time[is_update].astype("datetime64[D]")
    day = (date - date.min()).astype(np.int64)
    dates = date.min() + np.arange(day.max() + 1)
    pulls, sums = (
        np.bincount(day, np.diff(totals, prepend=0)[is_update])
        for totals in (traffic.pulls, traffic.successes)
    )
    means, is_weekday = sums[pulls > 0] / pulls[pulls > 0], np.is_busday(dates[pulls > 0])
    if len(means) < 2 * WEEK or min(is_weekday.sum(), (~is_weekday).sum()) < 4:
        return None

    def mean_and_variance(days: Flags) -> tuple[float, float]:
        return means[days].mean(), means[days].var(ddof=1) / days.sum()

    (weekday, one), (weekend, other) = map(mean_and_variance, (is_weekday, ~is_weekday))
    if weekday <= 0 or abs(weekend - weekday) <= _CLEAR_CYCLE * np.sqrt(one + other):
        return None
    limits = SETTINGS["weekend"]
    return round(float(np.clip(weekend / weekday - 1, limits.low, limits.high)), 2)


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
