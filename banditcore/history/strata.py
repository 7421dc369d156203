"""The cells within which arms are compared: a period, within a segment where the log has them."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers, sum_by
from banditcore.compiled import kernel
from banditcore.history import History
from banditcore.history.memo import once_per_history
from banditcore.history.periods import MAX_CELLS, MIN_PERIODS, Periods
from banditcore.history.propensities import confounded_arms, effective_weights
from banditcore.history.records import Decisions, Records
from banditcore.history.traffic import gains
from banditcore.history.visitors import Visitors, count_visitors

MAX_PERIODS = 2_400  # hours in 100 days
MIN_PULLS_A_PERIOD = 50  # on average: a period that holds one arm alone compares nothing
MAX_SEGMENTS = 64
OTHER_SEGMENTS = "(other)"
IMPLIED_PULLS = 1e6  # for the surest belief: so many that any change of split is a stratum
# Arms that take turns faster than this were logged in turn. Slower, they were served in turn.
LOGGING_ROUND = np.timedelta64(1, "h")
_CLOCK_UNITS = ("datetime64[h]", "datetime64[D]")


@dataclass(frozen=True, eq=False)
class Strata:
    """What each cell holds, of shape (segments, periods, arms), counted in independent trials.

    Arms are sorted by group: `arms` gives each one's place in the history, and group g owns
    `bounds[g]:bounds[g + 1]`. Period t of group g ends with step `edges[g, t + 1]`; a group with
    fewer periods ends in empty ones. In running totals, late rewards can outnumber a cell's pulls.
    Where a visitor counts at their first pull, `visits` has each pull in its own period instead.
    """

    arms: Integers
    bounds: Integers
    edges: Floats
    pulls: Floats
    successes: Floats
    squares: Floats | None
    segments: tuple[str, ...] = ()
    visitors: Visitors | None = None
    weighted: Flags | None = None  # the groups whose cells are weighted by 1 / propensity
    unweighted: "Strata | None" = None
    visits: "Strata | None" = None


@once_per_history
def strata(history: History) -> Strata:
    """Worked out once for a history, since the ranking and several checks all start from it."""
    periods = Periods(_with_implied_pulls(history))
    arms, records = np.argsort(history.group_index, kind="stable"), periods.history.records
    weight = None
    decisions = periods.history.decisions
    if decisions and has_every_propensity(history) and np.ptp(decisions.propensity) > 0:
        weight = 1 / decisions.propensity
        records = records or _as_records(decisions, history.is_amount)
    if records is None:
        edges = _edges(periods, 1)
        return Strata(arms, periods.bounds, edges, *_from_totals(periods, edges))

    segment, names = _largest_segments(records)
    edges = _edges(periods, max(len(names), 1))
    group = periods.group[records.arm]
    period = period_of(records.step, group, edges)
    trials, visits, visitors = count_visitors(records, group, period, history.sign)
    size = (max(len(names), 1), edges.shape[1] - 1, len(arms))
    cell = np.ravel_multi_index((segment, period, records.arm), size)

    def cells(rows: Records, scale: Floats | float = 1.0) -> Strata:
        def table(values: Floats) -> Floats:
            return sum_by(cell, values * scale, math.prod(size)).reshape(size)

        squares = None if rows.squares is None else table(rows.squares)
        tables = table(rows.pulls), table(rows.successes), squares
        return Strata(arms, periods.bounds, edges, *tables, names, visitors)

    plain = replace(cells(trials), visits=None if visits is trials else cells(visits))
    if weight is None:
        return plain
    confounded = confounded_arms(trials, weight, segment, periods.sizes[periods.group])
    if not (weighted := periods.total(confounded) > 0).any():
        return plain
    scale = np.where(weighted[group], effective_weights(trials, weight), 1)
    return replace(cells(trials, scale), weighted=weighted, unweighted=plain, visits=plain.visits)


def _with_implied_pulls(history: History) -> History:
    """Gaussian beliefs logged without pulls: 1 / σ² grows in proportion to them.

    Only the proportions are known. A belief that widens has forgotten, and shows not even those.
    """
    if not (history.is_amount and history.logs_beliefs) or history.pulls.any():
        return history
    mean, variance = history.belief.mean, history.belief.sd**2
    if (gains(history, variance) > 1e-9 * variance).any():
        return history
    least = pd.Series(variance[history.last]).groupby(history.group_index).transform("min")
    spread = IMPLIED_PULLS * least.to_numpy().repeat(history.updates + 1)
    pulls = spread / variance
    return replace(history, pulls=pulls, successes=pulls * mean, squares=pulls * (spread + mean**2))


def has_every_propensity(history: History) -> bool:
    """Whether the decisions are the log's pulls, row for row."""
    pulls, records = history.decisions, history.records
    rows = history.pulls[history.last].sum() if records is None else len(records.arm)
    return pulls is not None and len(pulls.arm) == rows


def _as_records(decisions: Decisions, is_amount: bool) -> Records:
    reward, pulls = decisions.reward, np.broadcast_to(1.0, decisions.arm.shape)
    return Records(decisions.arm, decisions.step, pulls, reward, reward**2 if is_amount else None)


def _from_totals(periods: Periods, edges: Floats) -> tuple[Floats, Floats, Floats | None]:
    """What an arm's first state already held goes to the period in which it was logged."""
    history, traffic = periods.history, periods.traffic
    ends = edges[periods.group, 1:]
    rows = history.rows_at(ends)
    exists = history.step[rows] <= ends

    def added(undone: Floats, logged: Floats) -> Floats:
        totals = undone if traffic.known else logged
        since_start = totals[rows] - (totals - logged)[periods.first, None]
        return np.diff(since_start * exists, prepend=0).T[None].copy()

    squares = None
    if traffic.squares is not None and history.squares is not None:
        squares = added(traffic.squares, history.squares)
    return added(traffic.pulls, history.pulls), added(traffic.successes, history.successes), squares


def _largest_segments(records: Records) -> tuple[Integers, tuple[str, ...]]:
    """Most served first, with any past the limit as one."""
    if records.segment is None:
        return np.zeros(len(records.arm), np.int8), ()
    pulls = np.bincount(records.segment, records.pulls, len(records.segments))
    order = np.argsort(-pulls, kind="stable")[: max(np.count_nonzero(pulls), 1)]
    limit = int(np.clip(MAX_CELLS // (int(records.arm.max()) + 1), 2, MAX_SEGMENTS))
    names = [records.segments[each] for each in order[:limit].tolist()]
    if len(order) > limit:
        names[-1] = OTHER_SEGMENTS
    place = np.full(len(pulls), len(names) - 1, np.int8)
    place[order[:limit]] = np.arange(len(names))
    return place[records.segment], tuple(names)


def _edges(periods: Periods, segments: int) -> Floats:
    """The finest of: each logged moment, clock hours, days, and runs of equal rows.

    Splits and rates change on the hour or at midnight, and a period across such a change would
    still mix the arms' traffic unfairly.
    """
    history, whole = periods.history, periods.cut(1)
    if not (periods.traffic.known and is_in_time_order(periods)) or whole.shape[1] < 2:
        return np.hstack([whole[:, :1], whole[:, -1:]])
    room = np.clip(MAX_CELLS // (len(history.arms) * segments), MIN_PERIODS, MAX_PERIODS)
    filled = periods.group_pulls[:, -1].max() / segments / MIN_PULLS_A_PERIOD
    limit = int(min(room, max(filled, MIN_PERIODS)))
    if (edges := _cut_where_changed(periods, history.step, limit)) is not None:
        return edges
    for unit in _CLOCK_UNITS if history.time is not None else ():
        clock = np.asarray(history.time).astype(unit).view(np.int64)
        edges = _cut_where_changed(periods, clock, limit)
        if edges is not None and edges.shape[1] > MIN_PERIODS:
            return edges
    return periods.cut(limit)


def _cut_where_changed(periods: Periods, key: np.ndarray, limit: int) -> Floats | None:
    """A period for each value of the key, or None if some group has more than `limit`."""
    history = periods.history
    closes = np.append(key[1:] != key[:-1], True)
    closes[periods.first] &= history.logs_beliefs  # a rebuilt prior is no moment of the log
    closes[periods.last] = True
    if np.count_nonzero(closes) > limit * len(history.arms):
        return None
    rows = np.flatnonzero(closes)
    group = periods.group[np.searchsorted(history.offsets, rows, "right") - 1]
    ends = pd.Series(history.step[rows]).groupby([group, key[rows]]).max()
    group = ends.index.get_level_values(0).to_numpy()
    column = 1 + np.arange(len(ends)) - np.searchsorted(group, group)
    if column.max() > limit:
        return None
    edges = np.full((len(periods.sizes), column.max() + 1), -np.inf)
    edges[:, 0] = periods.total(history.step[periods.first], np.minimum)
    edges[group, column] = ends.to_numpy()
    return np.maximum.accumulate(edges, axis=1)


def is_in_time_order(periods: Periods) -> bool:
    """False where a step means something else for each arm, or the rows were sorted."""
    history = periods.history
    if history.reading.order == "time" or history.updates.max() < 2:
        return True
    counts_own_pulls = history.step[periods.last] - history.pulls[periods.last]
    if (np.abs(counts_own_pulls) <= 1).all() and periods.sizes.max() > 1:
        return False
    if history.has_clock:
        return True
    if not (history.has_single_pulls or history.logs_beliefs):
        # Each arm's rows were numbered, which lines them up only if none is missing.
        longest = periods.total(history.updates, np.maximum)
        return bool((history.updates == longest[periods.group]).all())
    pulls = np.diff(periods.pulls)
    shared = periods.total(pulls > 0) >= np.minimum(periods.sizes, 2)[:, None]
    if (periods.total(pulls) * shared).sum() < pulls.sum() / 2:
        return False
    # Neighbours in a random order differ by twice the variance, and in a sorted one by far less.
    rewards = np.diff(history.successes[history.rows(int(history.updates.argmax()))])
    return bool(np.mean(np.diff(rewards) ** 2) >= rewards.var())


def period_of(step: Floats, group: Integers, edges: Floats) -> Integers:
    return _period_of(np.array(step), group.astype(np.int32), np.ascontiguousarray(edges))


@kernel
def _period_of(step: Floats, group: Integers, edges: Floats) -> Integers:
    period = np.empty(len(step), np.int32)
    for row in range(len(step)):
        period[row] = np.searchsorted(edges[group[row], 1:-1], step[row])
    return period
