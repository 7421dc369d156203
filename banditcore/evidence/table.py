"""The table of evidence, and the other versions of it that a check can offer."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.evidence.totals import Totals
from banditcore.families.beliefs import Beliefs
from banditcore.history.metrics import Metric

# A first period with this many times the pulls of any later one includes earlier history.
HOLDS_A_PAST = 2.0
_PER_BANDIT = (np.ndarray, Totals, Beliefs)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Bandits of one shape, along the first axis of every array. None depends on the others.

    Tables have shape (bandits, segments, periods, arms). `traffic` counts pulls, or visitors where
    each stays on one arm. `cells` has a table for each of `metrics`, the main one first. It is
    counted in effective trials: as many independent ones as would have the same error.
    """

    groups: Integers  # each bandit's place in the log
    arms: Integers  # (bandits, arms), as places in the history
    segments: np.ndarray  # (bandits, segments) of names, most served first
    edges: Floats  # (bandits, periods + 1): period t ends with step `edges[:, t + 1]`
    seconds: Floats  # the same as times since 1970, or NaN in a log without dates
    is_brief: Flags  # (bandits, periods): shorter than `LOGGING_ROUND`, or undated

    metrics: tuple[Metric, ...]
    traffic: Floats
    cells: tuple[Totals, ...]

    logged: Totals  # (bandits, arms): the main metric's plain totals
    prior: Beliefs | None = None  # and the final belief, where the log or its user stated a prior
    belief: Beliefs | None = None
    buyers: Totals | None = None  # counts of non-zero amounts, if most amounts are zero
    views: Totals | None = None  # each pull in its own period, where `cells` count visitors
    weighted: Flags | None = None  # the bandits whose pulls are weighted by 1 / propensity
    late: Flags | None = None  # the bandits whose pulls were shifted to allow for late rewards

    is_running: bool = False  # the cells are differences of running totals
    may_be_late: bool = False  # a row's rewards can belong to earlier rows' pulls
    # These two hold indices into `metrics`.
    never_negative: frozenset[int] = frozenset()
    followers: frozenset[int] = frozenset()  # costs that come only with the main reward

    def __getitem__(self, index: Any) -> Evidence:
        """Some of the bandits. Give a list or a slice, so that the first axis stays."""
        fields: dict[str, Any] = {
            name: each[index] for name, each in vars(self).items() if isinstance(each, _PER_BANDIT)
        }
        return replace(self, cells=tuple(each[index] for each in self.cells), **fields)

    @property
    def main(self) -> Totals:
        return self.cells[0]

    @property
    def opens_in_mid_test(self) -> Flags:
        """Whether each bandit's first totals hold far more than any later period adds."""
        pulls = self.traffic.sum(axis=(1, 3))
        return (pulls[:, 0] > HOLDS_A_PAST * pulls[:, 1:].max(axis=1, initial=0)) & self.is_running

    def with_main(self, cells: Totals) -> Evidence:
        return replace(self, cells=(cells, *self.cells[1:]))

    def map(self, change: Callable[[Floats], Floats]) -> Evidence:
        """A copy with `change` applied to the traffic and to every metric's table."""
        cells = tuple(each.map(change) for each in self.cells)
        return replace(self, traffic=change(self.traffic), cells=cells, buyers=None, views=None)

    def without(self, spans: Iterable[tuple[float, float]], arms: Flags | bool = True) -> Evidence:
        """Without these arms' pulls in every period that touches a span of steps, ends included."""
        starts, ends = self.edges[:, :-1].copy(), self.edges[:, 1:]
        starts[:, 0] = -np.inf
        gone = np.any([(first <= ends) & (starts < last) for first, last in spans], axis=0)
        kept = ~(gone[:, None, :, None] & arms)
        return self.map(lambda values: values * kept)

    def period_of(self, steps: Floats) -> Integers:
        """The period that holds each step. The evidence must be of a single bandit."""
        return np.searchsorted(self.edges[0, 1:-1], steps)
