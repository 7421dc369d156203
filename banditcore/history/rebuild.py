"""Rows of counts, gathered into each arm's running totals."""

from itertools import pairwise

import numpy as np
import pandas as pd

from banditcore.arrays import Floats, Integers


class Accumulator:
    """An arm's rows of one step are one update, and each arm starts with a state of no pulls."""

    def __init__(self, arm: Integers, step: Floats, arms: int) -> None:
        self._order = np.argsort(arm.astype(np.min_scalar_type(arms)), kind="stable")
        self._bounds = np.append(0, np.cumsum(np.bincount(arm, minlength=arms)))
        ends_update = np.append(np.diff(step[self._order]) != 0, True)
        ends_update[self._bounds[1:] - 1] = True
        self._ends = np.flatnonzero(ends_update)
        starts = np.searchsorted(self._ends, self._bounds)
        self.updates, self._starts = np.diff(starts), starts[:-1]
        self.offsets = np.append(0, np.cumsum(self.updates + 1))

    def totals(self, values: Floats, cumulative: bool) -> Floats:
        totals = values[self._order]
        # Sum each arm separately: one running sum over all would lose precision for small arms.
        for start, stop in () if cumulative else pairwise(self._bounds.tolist()):
            totals[start:stop].cumsum(out=totals[start:stop])
        if len(self._ends) < len(totals):
            totals = totals[self._ends]
        return np.insert(totals, self._starts, 0)

    def source_rows(self) -> Integers:
        """The input row behind each state. A prior has none, so it takes the row of its arm's first
        update, or the log's first row if the arm has no updates."""
        rows = self._order[self._ends]
        firsts = np.where(self.updates > 0, rows.take(self._starts, mode="clip"), 0)
        return np.insert(rows, self._starts, firsts)


def increments(totals: Floats, *keys: Integers) -> Floats:
    """What each row adds to the previous row that has the same keys."""
    return totals - pd.Series(totals).groupby(list(keys)).shift(fill_value=0).to_numpy()
