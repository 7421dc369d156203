"""Cells from a history's running totals, for logs whose rows say nothing more."""

from dataclasses import replace

import numpy as np
import pandas as pd

from banditcore.arrays import Floats, Integers
from banditcore.evidence.periods import rows_at_ends
from banditcore.evidence.totals import Totals
from banditcore.history import History
from banditcore.history.periods import Periods
from banditcore.history.traffic import gains

IMPLIED_PULLS = 1e6  # given to the most certain arm: so many that any change of split is detected


def held_totals(history: History, arms: Integers, rows: Integers) -> Totals:
    """The totals that the belief rests on at these rows. A logged pulls column may differ."""
    if history.is_amount or not history.logs_beliefs:
        return Totals(history.pulls, history.successes, history.squares)[rows]
    shapes = zip(history.belief[rows].parameters, history.prior[arms].parameters, strict=True)
    wins, losses = (np.maximum(now - start, 0) for now, start in shapes)
    return Totals(wins + losses, wins)


def with_implied_pulls(history: History) -> History:
    """The history with pulls filled in, if it logs Gaussian beliefs without them.

    Precision, 1 / σ², grows in proportion to pulls, so their ratios are known but not their scale.
    If a belief ever widens, the bandit forgets and even the ratios are unknown, so nothing is
    filled in.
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


def added_by_period(periods: Periods, arms: Integers, edges: Floats) -> Totals:
    """What each period added to each arm, in shape (bandits, 1, periods, arms).

    After decay or a reset, only what the beliefs still hold is counted. The counts in an arm's
    first state go to the period in which that state was logged.
    """
    history, traffic = periods.history, periods.traffic
    rows, exists = rows_at_ends(history, arms, edges)
    logged = Totals(history.pulls, history.successes, history.squares)
    undone = Totals(traffic.pulls, traffic.successes, traffic.squares) if traffic.known else logged
    first = history.first[arms][:, None]
    so_far = undone[rows] - (undone[first] - logged[first])
    cells = so_far.map(lambda values: np.diff(values * exists, axis=1, prepend=0))
    if history.has_running_totals:
        held = held_totals(history, arms[:, None], rows).map(lambda values: values * exists)
        cells = _remembered(cells, held)
    return cells[:, None]


def _remembered(cells: Totals, held: Totals) -> Totals:
    """The `cells`, discounted for what the bandit has since forgotten, so that they sum to the
    final totals in `held`. Both have shape (bandits, periods, arms)."""
    total = np.maximum(held.pulls, 1e-100)
    fresh = np.minimum(total / np.maximum(cells.pulls, 1e-100), 1)
    kept = np.clip((total - cells.pulls)[:, 1:] / total[:, :-1], 0, 1)
    fresh[:, :-1] *= kept[:, ::-1].cumprod(1)[:, ::-1]
    forgets = ~np.isclose(cells.pulls.sum(1), held.pulls[:, -1]).all(-1)[:, None, None]
    cells = cells.map(lambda values: np.where(forgets, values * fresh, values))
    share = np.maximum(cells.pulls, 0)
    share[:, -1] += ~share.any(axis=1)
    share /= share.sum(1, keepdims=True)
    return cells + (held[:, -1:] - cells.sum(1, keepdims=True)).map(lambda rest: rest * share)
