"""The rows of a history within a range of steps, and the few of them that are worth drawing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.compiled import kernel
from banditcore.history import History
from banditcore.interpreted import interpreted_up_to

Spacing = Literal["even", "geometric", "both"]


@dataclass(frozen=True, eq=False)
class Window:
    """Arm i has rows `start[i]:stop[i]`: where it stood as the window opened, then its updates.

    `origin[i]` is its first row in the log. An arm that the log has yet to mention has no rows.
    """

    origin: Integers
    start: Integers
    stop: Integers

    @classmethod
    def of(
        cls,
        history: History,
        since: float = -np.inf,
        until: float = np.inf,
        arms: Sequence[int] = (),
    ) -> "Window":
        """Updates from step `since` to step `until`, both included, of `arms` or else of all."""
        start, end = history.rows_at([np.nextafter(since, -np.inf), until]).T.copy()
        stop = np.where(history.step[end] <= until, np.maximum(start, end) + 1, start)
        if len(arms):
            stop = np.where(np.isin(np.arange(len(stop)), arms), stop, start)
        return cls(history.first, start, stop)

    @property
    def arms(self) -> Integers:
        """The arms that have a state here."""
        return np.flatnonzero(self.stop > self.start)

    @cached_property
    def updates(self) -> Integers:
        return np.maximum(self.stop - self.start - 1, 0)

    def total(self, values: Floats) -> Floats:
        """Each arm's sum, over its updates, of a value that every state has."""
        return totals(values, self.start + 1, self.stop)

    def largest(self, values: Floats, count: int) -> Integers:
        """The updates with the `count` largest positive values, largest first."""
        rows = _largest(values, self.start + 1, self.stop, count)
        return rows[rows >= 0]

    def buckets(self, arm: int, count: int, spacing: Spacing = "both") -> Integers:
        """Edges that cut an arm's rows into at most `count` runs: single rows, if they all fit."""
        start, stop, before = self.start[arm], self.stop[arm], self.origin[arm] - 1
        if stop - start <= count:
            return np.arange(start, stop + 1)
        share = np.linspace(0, 1, max(count // 2 if spacing == "both" else count, 1) + 1)
        even = start + (stop - start) * share
        geometric = before + (start - before) * ((stop - before) / (start - before)) ** share
        edges = {"even": [even], "geometric": [geometric], "both": [even, geometric]}[spacing]
        return np.unique(np.concatenate(edges).round().astype(np.int64))

    def outline(self, arm: int, values: Floats, points: int) -> Integers:
        """About `points` rows at most: both ends, and each bucket's highest and lowest value."""
        start, stop = self.start[arm], self.stop[arm]
        if stop - start <= points:
            return np.arange(start, stop)
        highest, lowest = extremes(values, self.buckets(arm, points // 2))
        return np.unique(np.concatenate([[start, stop - 1], highest, lowest]))

    def track(
        self, arm: int, speed: Floats, points: int, spacing: Spacing
    ) -> tuple[Integers, Floats]:
        """Rows that trace an arm's path, each with the top speed of the stretch that leads to it.

        Both ends of each bucket's fastest update are kept, so a jump keeps its shape.
        """
        start, stop = self.start[arm], self.stop[arm]
        if stop - start <= points:
            return np.arange(start, stop), speed[start:stop]
        edges = self.buckets(arm, points // 3, spacing)
        edges = np.unique(np.maximum(edges, start + 1))
        fastest = extremes(speed, edges)[0]
        rows = np.concatenate([[start], edges[1:] - 1, fastest, fastest - 1])
        rows = np.unique(rows)
        return rows, speed[fastest][np.maximum(np.searchsorted(edges, rows, "right") - 1, 0)]


def _rows_in_ranges(values: Floats, start: Integers, stop: Integers, *_: int) -> float:
    return float(np.maximum(stop - start, 0).sum())


@interpreted_up_to(300_000, work=lambda values, edges: edges[-1] - edges[0])
@kernel
def extremes(values: Floats, edges: Integers) -> tuple[Integers, Integers]:
    """The rows of the highest and of the lowest value between each two edges."""
    highest, lowest = np.empty(len(edges) - 1, np.int64), np.empty(len(edges) - 1, np.int64)
    for bucket in range(len(edges) - 1):
        high, low = -np.inf, np.inf
        highest[bucket] = lowest[bucket] = edges[bucket]
        for row in range(edges[bucket], edges[bucket + 1]):
            if values[row] > high:
                high, highest[bucket] = values[row], row
            if values[row] < low:
                low, lowest[bucket] = values[row], row
    return highest, lowest


@interpreted_up_to(500_000, work=_rows_in_ranges)
@kernel(fastmath={"reassoc"})
def totals(values: Floats, start: Integers, stop: Integers) -> Floats:
    """The sum over each range of rows."""
    sums = np.empty(len(start))
    for arm in range(len(start)):
        total = 0.0
        for row in range(np.uint64(start[arm]), np.uint64(stop[arm])):
            total += values[row]
        sums[arm] = total
    return sums


@interpreted_up_to(200_000, work=_rows_in_ranges)
@kernel
def _largest(values: Floats, start: Integers, stop: Integers, count: int) -> Integers:
    rows, kept = np.full(count + 1, -1), np.zeros(count + 1)
    for arm in range(len(start)):
        for row in range(start[arm], stop[arm]):
            place = count
            while place > 0 and values[row] > kept[place - 1]:
                rows[place], kept[place] = rows[place - 1], kept[place - 1]
                place -= 1
            if place < count:
                rows[place], kept[place] = row, values[row]
    return rows[:count]
