"""When a log, and each of its groups, last had data. Times are seconds since 1970, in UTC."""

import numpy as np

from banditcore.arrays import Flags, Floats, Times
from banditcore.history import History
from banditcore.history.traffic import gains
from banditcore.text.durations import DAY


def seconds(times: Times | np.datetime64) -> Floats:
    return np.asarray((times - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def as_time(moment: float) -> np.datetime64:
    return np.datetime64(round(moment), "s")


def is_dated_by_day(history: History) -> bool:
    """Whether the times are bare dates, each of which stands for the whole of its day."""
    return history.time is not None and not (seconds(history.time[history.last]) % DAY).any()


def brought_data(history: History) -> Flags:
    """The states that added pulls or moved a belief. A row of zeros or a repeated dump does not."""
    counts = history.pulls if history.pulls.any() else history.belief.evidence
    return np.asarray(gains(history, counts) != 0)


def last_data(history: History) -> Floats:
    """For each group, the time of its last data, or NaN in a log without times."""
    latest = np.full(len(history.group_names), np.nan)
    if history.time is not None:
        rows = np.where(brought_data(history), np.arange(len(history.time)), 0)
        rows = np.maximum(np.maximum.reduceat(rows, history.first), history.first)
        np.fmax.at(latest, history.group_index, seconds(history.time[rows]))
    return latest


def last_row(history: History, now: float) -> float | None:
    """The time of the latest row, or in a log without times that of its file.

    Rows dated past tomorrow count only if there are no others.
    """
    if history.time is None:
        modified = history.reading.modified
        return None if modified is None else float(seconds(modified))
    if (latest := float(seconds(history.time[history.last].max()))) <= now + DAY:
        return latest
    clock = seconds(history.time)
    past = clock[clock <= now + DAY]
    return float(past.max()) if len(past) else latest


def age(history: History, moment: float | Floats, now: float) -> Floats:
    """Seconds from `moment` to `now`. A bare date counts from the end of its day.

    A joined log leaves out decisions whose reward window is still open, so the window's length is
    subtracted. Otherwise such a log would always look stale.
    """
    join = history.reading.join
    waited = join.window_length if join and join.held_out and not join.in_steps else 0
    lag = (DAY if is_dated_by_day(history) else 0) + (waited if np.isfinite(waited) else 0)
    return np.asarray(now - moment - lag)
