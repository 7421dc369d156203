"""A window of periods in the log's own terms: when it began and ended, and the means around it."""

from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.checks.context import CheckContext
from banditcore.checks.drift.cells import Cells

# Conventions, for what is worth a warning and for what is a failure.
MATERIAL_SHARE = 0.1  # of the mean, or of a half where a rate is higher
COLLAPSE = 2.0  # times worse
NO_REWARDS = 0.01  # of the usual mean
MIN_MISSING = 50  # outcomes: if none of so many came, under a tenth of the usual are coming
LIKELY, CLEAR = 1.0, 2.0  # standard errors
CLEARLY_FITS = 4.0  # a difference of χ² between two shapes, which is two standard errors
BEYOND_NOISE = 10  # times the threshold: a χ² this large is not put down to noise
ONSET_TRIALS = 64


@dataclass(frozen=True)
class Move:
    """The mean went from `before` to `after` at `step`, and came back after `until`, if it did.

    `pulls` were served meanwhile.
    """

    step: float
    until: float | None
    before: float
    after: float
    pulls: float

    @property
    def span(self) -> tuple[float, float]:
        return self.step, np.inf if self.until is None else self.until

    @property
    def has_stopped(self) -> bool:
        return abs(self.after) < NO_REWARDS * self.before


def measure(context: CheckContext, cells: Cells, rows: Flags, inside: Flags) -> Move:
    """For these rows of one bandit. Each arm weighs the same on both sides, whatever the mix."""
    sides = np.column_stack([~inside, inside])
    pulls, sums = cells.pulls[rows] @ sides, cells.sums[rows] @ sides
    means = sums / np.maximum(pulls, 1e-300)
    weight = pulls.prod(axis=1) / np.maximum(pulls.sum(axis=1), 1e-300)
    before, after = (weight @ means / max(weight.sum(), 1e-300)).tolist()

    arms, edges = cells.arms[rows], cells.edges[0]
    start, end = np.flatnonzero(inside)[[0, -1]] + [0, 1]
    midway = means.mean(axis=1, keepdims=True)
    sign = np.sign(after - before)
    began = _placed(context, arms, edges[start - 1 : start + 2], midway, sign)
    until = None
    if end < len(inside):
        until = _placed(context, arms, edges[end - 1 : end + 2], midway, -sign)
    return Move(_next_step(context, arms, began), until, before, after, float(pulls[:, 1].sum()))


def is_material(context: CheckContext, level: float, mean: float) -> bool:
    """`level` is a change as a share of the `mean`."""
    scale = 1.0 if context.history.is_amount else max(2 * mean, 1.0)
    return abs(level) * scale >= MATERIAL_SHARE


def is_collapse(context: CheckContext, cells: Cells, move: Move) -> bool:
    """Rewards that stop altogether count, even where less is better: they may go unrecorded."""
    good, bad = (move.before, move.after)[:: context.history.sign]
    return not cells.additive and (good > COLLAPSE * bad or move.has_stopped)


def _placed(
    context: CheckContext, arms: Integers, edges: Floats, midway: Floats, sign: float
) -> float:
    """The last step before a change near the middle edge: where its cumulative sum turns."""
    history, traffic = context.history, context.traffic
    steps = np.linspace(edges[0], edges[-1], ONSET_TRIALS)
    if np.ptp(history.rows_at(edges, arms), axis=1).max() <= 2:
        return float(edges[1])
    rows = history.rows_at(steps, arms)
    surplus = (traffic.successes[rows] - traffic.pulls[rows] * midway).sum(axis=0)
    return float(steps[(sign * surplus).argmin()])


def _next_step(context: CheckContext, arms: Integers, step: float) -> float:
    history = context.history
    following = history.step[np.minimum(history.rows_at(step, arms)[:, 0] + 1, history.last[arms])]
    return float(following.min(initial=following.max(), where=following > step))
