"""Each group's periods, within which its arms are compared. They depend on no other group."""

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers
from banditcore.compiled import kernel
from banditcore.history import History
from banditcore.history.periods import MAX_CELLS, MIN_PERIODS, Periods, in_time_order
from banditcore.history.recency import seconds
from banditcore.history.traffic import spread
from banditcore.interpreted import interpreted_up_to
from banditcore.text.durations import DAY

MAX_PERIODS = 2_400  # hours in 100 days
MIN_PULLS_A_PERIOD = 50  # on average: a period that holds one arm alone compares nothing
_CLOCK_UNITS = ("datetime64[h]", "datetime64[D]")
_SAMPLED_ROWS = 25  # rows sampled per period to place its edge


def period_edges(periods: Periods, segments: Integers) -> tuple[list[Floats], Flags]:
    """Each group's period edges, and whether the group has a period for every logged moment.

    Periods are the finest of these that fits the limit: logged moments, clock hours, days, or runs
    of equally many rows. Clock boundaries come first because splits and rates tend to change on the
    hour or at midnight, and a period that spans such a change would still be confounded.
    """
    history = periods.history
    start = periods.total(history.step[periods.first], np.minimum)
    end = periods.total(history.step[periods.last], np.maximum)
    room = np.clip(MAX_CELLS // (periods.sizes * segments), MIN_PERIODS, MAX_PERIODS)
    pulls = periods.total(
        periods.traffic.pulls[periods.last] - periods.traffic.pulls[periods.first]
    )
    limit = np.clip(pulls / segments / MIN_PULLS_A_PERIOD, MIN_PERIODS, room).astype(np.int64)
    limit[~in_time_order(periods) | (start == end) | (not periods.traffic.known)] = 0

    ends = _where_changed(periods, history.step, limit)
    by_moment = np.isin(np.arange(len(limit)), list(ends)) | (start == end)
    for unit in _CLOCK_UNITS if history.time is not None else ():
        limit[list(ends)] = 0
        if limit.any():
            clock = np.asarray(history.time).astype(unit).view(np.int64)
            found = _where_changed(periods, clock, limit).items()
            ends |= {group: own for group, own in found if len(own) >= MIN_PERIODS}
    rows = history.offsets[periods.bounds]
    for group in set(range(len(limit))).difference(ends):
        steps = history.step[rows[group] : rows[group + 1]]
        inner = _equal_runs(steps, int(limit[group])) if limit[group] else np.empty(0)
        ends[group] = np.append(inner[(start[group] < inner) & (inner < end[group])], end[group])
    return [np.append(start[group], ends[group]) for group in range(len(limit))], by_moment


def _where_changed(periods: Periods, key: np.ndarray, limit: Integers) -> dict[int, Floats]:
    """The last step at each value of the key, for the groups that have at most `limit` values."""
    history = periods.history
    closes = np.append(key[1:] != key[:-1], True)
    closes[periods.first] &= history.logs_beliefs  # a rebuilt prior is not a logged row
    closes[periods.last] = True
    bounds = history.offsets[periods.bounds]
    may_fit = np.add.reduceat(closes, bounds[:-1], dtype=np.int64) <= limit * periods.sizes
    if not may_fit.any():
        return {}
    rows = np.flatnonzero(closes & may_fit.repeat(np.diff(bounds)))
    group = np.searchsorted(bounds, rows, "right") - 1
    ends = pd.Series(history.step[rows]).groupby([group, key[rows]]).max()
    groups, firsts = np.unique(ends.index.get_level_values(0), return_index=True)
    parts = zip(groups.tolist(), np.split(ends.to_numpy(), firsts[1:]), strict=True)
    return {group: np.maximum.accumulate(own) for group, own in parts if len(own) <= limit[group]}


def _equal_runs(steps: Floats, count: int) -> Floats:
    sample = np.sort(steps[(spread(count * _SAMPLED_ROWS) * len(steps)).astype(np.int64)])
    return np.unique(sample[_SAMPLED_ROWS::_SAMPLED_ROWS])


def rows_at_ends(history: History, arms: Integers, edges: Floats) -> tuple[Integers, Flags]:
    """Each arm's row at each period's end, and whether it exists: (bandits, periods, arms)."""
    ends = edges[:, 1:].repeat(arms.shape[1], axis=0)
    rows = history.rows_at(ends, arms.ravel()).reshape(*arms.shape, -1).mT
    return rows, history.step[rows] <= edges[:, 1:, None]


def last_stamps(history: History, arms: Integers, edges: Floats) -> Floats:
    """The time of each period's last row, in seconds: (bandits, periods). NaN without dates."""
    if history.time is None:
        return np.full(edges[:, 1:].shape, np.nan)
    rows, exists = rows_at_ends(history, arms, edges)
    # A rebuilt prior has the time of the update after it.
    exists &= history.logs_beliefs | (rows > history.first[arms][:, None])
    opening = seconds(history.time[history.first[arms]]).min(-1)[:, None, None]
    return np.where(exists, seconds(history.time[rows]), opening).max(-1)


def edge_times(
    history: History, arms: Integers, stamps: Floats, by_moment: Flags, pulls: Floats
) -> Floats:
    """The times of the periods' edges, in seconds. `pulls` has shape (bandits, periods).

    A row of counts, or one with a bare date, covers the span up to the next row. The first row of
    running totals also holds all earlier pulls, so the start is moved back by the time that those
    would have taken at the later rate of traffic.
    """
    if history.time is None:
        return np.full((len(arms), stamps.shape[1] + 1), np.nan)
    start, span = seconds(history.time[history.first[arms]]).min(-1), stamps[:, -1] - stamps[:, 0]
    spacing = np.full(len(arms), np.nan if history.has_running_totals else DAY)
    if stamps.shape[1] > 1:
        spacing = np.quantile(np.diff(stamps), 0.5, axis=1, method="lower")
    spacing = np.where(by_moment, spacing, DAY * ~(stamps % DAY).any(axis=1))
    if history.has_running_totals:
        first = span * pulls[:, 0] / np.maximum(pulls[:, 1:].sum(axis=1), 1)
        start = np.minimum(start, stamps[:, 0] + spacing - first)
    return np.column_stack([start, stamps + spacing[:, None]])


def period_of(step: Floats, group: Integers, edges: list[Floats]) -> Integers:
    bounds = np.cumsum([0, *map(len, edges)])
    return _period_of(np.array(step), group.astype(np.int32), np.concatenate(edges), bounds)


@interpreted_up_to(200_000)
@kernel
def _period_of(step: Floats, group: Integers, edges: Floats, bounds: Integers) -> Integers:
    period = np.empty(len(step), np.int32)
    for row in range(len(step)):
        inner = edges[bounds[group[row]] + 1 : bounds[group[row] + 1] - 1]
        period[row] = np.searchsorted(inner, step[row])
    return period
