"""Where a value that holds for a period lies on the axis of time, and how its period is written."""

from typing import Any

import numpy as np
import pandas as pd

from banditcore.arrays import Floats, Times
from banditcore.history import History

_DAY, _SECOND = np.timedelta64(1, "D"), np.timedelta64(1, "s")


def spans(history: History, steps: Floats, times: Times | None) -> tuple[Any, list[str]]:
    """For the periods between `steps`: their edges as plotly takes them, and a text for each edge.

    An edge's text is for the period that it opens, and the last one's for the period it closes.
    """
    if times is None:
        texts = [f"Up to step {step:,.15g}" for step in steps[1:]]
        return steps, texts + texts[-1:]
    is_daily = bool((times == times.astype("datetime64[D]")).all())
    ends = times[1:]
    if is_daily or history.reading.shape == "counts":
        times = _openings(history, steps)
        ends = times[1:] - _SECOND
        times[-1] -= _SECOND  # so that no date lies past the log's last
    written = "%d %b %Y" if is_daily else "%d %b %Y %H:%M"
    starts, stops = (
        pd.DatetimeIndex(each).strftime(written).str.lstrip("0") for each in (times[:-1], ends)
    )
    texts = [a if a == b else f"{a} to {b}" for a, b in zip(starts, stops, strict=True)]
    return np.datetime_as_string(times, "ms").tolist(), texts + texts[-1:]


def _openings(history: History, steps: Floats) -> Times:
    """When the row after each step begins. A row of counts is dated by the start of its period."""
    assert history.time is not None
    rows = history.rows_at(steps)
    following = history.time[np.minimum(rows + 1, history.last[:, None])]
    busiest = history.time[history.rows(int(history.updates.argmax()))]
    gaps = np.diff(np.unique(busiest))
    end = history.time[history.last].max() + (gaps.min() if len(gaps) else _DAY)
    return np.where(rows < history.last[:, None], following, end).min(axis=0)
