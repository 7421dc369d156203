"""A history cut into periods, and the shared definition of "recent" traffic."""

from functools import cached_property

import numpy as np

from banditcore.arrays import Flags, Floats, Integers, Times
from banditcore.history import History
from banditcore.history.traffic import Traffic, observed_traffic, spread

MAX_PERIODS = 200
MIN_PERIODS = 12
MAX_CELLS = 400_000  # arms × periods, which bounds the time and memory of every table here
RECENT_SHARE = 0.2  # recent traffic is this last share of a group's pulls
# If arms' rows alternate faster than this, the arms ran at the same time and were only logged one
# after another. If they alternate more slowly, the arms really were served in turn.
LOGGING_ROUND = np.timedelta64(1, "h")


class Periods:
    """Each group's steps, cut at `edges` into periods of about equal numbers of rows.

    `history` has its arms sorted by group: group g owns arms `bounds[g]:bounds[g + 1]`.
    Tables of shape (arms, periods + 1) hold running totals at each edge.
    """

    def __init__(self, history: History, traffic: Traffic | None = None) -> None:
        if (np.diff(history.group_index) < 0).any():
            history = history.select(np.argsort(history.group_index, kind="stable"))
        self.history = history
        self.group = history.group_index
        self.first, self.last = history.first, history.last
        self.sizes = np.bincount(self.group)
        self.bounds = np.append(0, self.sizes.cumsum())
        self.traffic = traffic or observed_traffic(history)

    def arms_of(self, group: int) -> Integers:
        return np.arange(self.bounds[group], self.bounds[group + 1])

    def total(self, values: Floats | Integers | Flags, how: np.ufunc = np.add) -> Floats:
        """Reduce values with arms on the first axis to one value per group, by default their
        sum."""
        return how.reduceat(values, self.bounds[:-1], dtype=float)

    @cached_property
    def edges(self) -> Floats:
        """Shape (groups, periods + 1). A group with fewer periods repeats its final step."""
        return self.cut(int(np.clip(MAX_CELLS // len(self.group), MIN_PERIODS, MAX_PERIODS)))

    def cut(self, periods: int) -> Floats:
        """Edges that cut each group into at most this many periods, with about equal row counts."""
        step, rows = self.history.step, self.history.offsets[self.bounds]
        lengths = np.diff(rows)
        each = int(np.clip(MAX_CELLS // (periods * len(lengths)), 1, 25))
        sample = rows[:-1, None] + (spread(periods * each) * lengths[:, None]).astype(np.int64)
        start = self.total(step[self.first], np.minimum)[:, None]
        end = self.total(step[self.last], np.maximum)[:, None]
        edges = np.hstack([start, np.sort(step[sample])[:, each::each], end])
        edges[:, 1:] = np.sort(np.where(np.diff(edges) > 0, edges[:, 1:], end))
        return edges[:, : 1 + (edges < end).sum(axis=1).max()]

    @cached_property
    def rows(self) -> Integers:
        return self.history.rows_at(self.edges[self.group])

    @cached_property
    def pulls(self) -> Floats:
        return self._since_start(self.traffic.pulls)

    @cached_property
    def successes(self) -> Floats:
        return self._since_start(self.traffic.successes)

    @cached_property
    def squares(self) -> Floats | None:
        return None if self.traffic.squares is None else self._since_start(self.traffic.squares)

    def _since_start(self, totals: Floats) -> Floats:
        return totals[self.rows] - totals[self.first, None]

    @cached_property
    def group_pulls(self) -> Floats:
        return self.total(self.pulls)

    def edge_at(self, share: float) -> Integers:
        """For each arm, the last edge by which its group had no more than this share of pulls."""
        early = self.group_pulls <= share * self.group_pulls[:, -1:]
        return np.maximum(early.sum(axis=1)[self.group] - 1, 0)

    @cached_property
    def recent_edge(self) -> Integers:
        return self.edge_at(1 - RECENT_SHARE)

    @cached_property
    def recent_pulls(self) -> Floats:
        return self.pulls[:, -1] - at(self.pulls, self.recent_edge)

    @cached_property
    def recent_share(self) -> Floats:
        return self.recent_pulls / np.maximum(self.total(self.recent_pulls), 1e-9)[self.group]

    def pulls_a_day(self, group: int = 0) -> float | None:
        """Recent traffic, or None where the log has no times or no traffic."""
        edges = self.edges[group, [self.recent_edge[self.bounds[group]], -1]]
        if (times := self.times_at(edges, group)) is None:
            return None
        days = (times[1] - times[0]) / np.timedelta64(1, "D")
        pulls = self.recent_pulls[self.arms_of(group)].sum()
        return float(pulls / days) if days > 0 and pulls > 0 and self.traffic.known else None

    def times_at(self, steps: Floats, group: int = 0) -> Times | None:
        """The time of the group's latest row at each step, or None in a log without times."""
        if self.history.time is None:
            return None
        arms = self.arms_of(group)
        rows = self.history.rows_at(steps, arms)
        logged = self.history.step[rows]
        # A prior borrows the time of its arm's first update, so prefer a real row at the same step.
        is_prior = rows == self.first[arms, None]
        nearest = np.where(logged <= steps, logged - is_prior / 2, -np.inf).argmax(axis=0)
        return self.history.time[rows[nearest, np.arange(len(steps))]]


def at(table: np.ndarray, column: Integers) -> np.ndarray:
    """From each row of `table`, the value in that row's own `column`."""
    return table[np.arange(len(table)), column]


def in_time_order(periods: Periods) -> Flags:
    """For each group, whether its steps put the rows of all its arms in order of time.

    They do not if each arm counts its own steps, or if the file was sorted by arm or by reward.
    """
    history, total = periods.history, periods.total
    longest = total(history.updates, np.maximum)
    if history.reading.order == "time":
        return np.ones(len(longest), bool)
    is_shared = np.abs(history.step[periods.last] - history.pulls[periods.last]) > 1
    ordered = (total(is_shared) > 0) | (periods.sizes == 1)
    if not history.has_clock and not (history.has_single_pulls or history.logs_beliefs):
        # Each arm's rows were numbered, which lines them up only if none is missing.
        ordered &= total(history.updates, np.minimum) == longest
    elif not history.has_clock:
        pulls = np.diff(periods.pulls)
        shared = total(pulls > 0) >= np.minimum(periods.sizes, 2)[:, None]
        ordered &= (total(pulls) * shared).sum(axis=1) >= total(pulls).sum(axis=1) / 2
        for group in np.flatnonzero(ordered & (longest >= 2)).tolist():
            arms = periods.arms_of(group)
            rewards = np.diff(history.successes[history.rows(arms[history.updates[arms].argmax()])])
            # In random order, the mean squared difference between neighbours is twice the variance.
            # If the rows were sorted by reward, it is far smaller.
            ordered[group] = np.mean(np.diff(rewards) ** 2) >= rewards.var()
    return ordered | (longest < 2)
