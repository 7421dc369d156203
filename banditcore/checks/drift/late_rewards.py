"""Rewards that arrive after their pulls, which can pass for drift."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from banditcore.checks.context import CheckContext
from banditcore.checks.drift.cells import Cells
from banditcore.inference.ranking import ranking

MAX_DELAY_DAYS = 14  # a usual window of attribution; half the log, where it has no times
DELAYS = 0.7 ** np.arange(8)  # those tried, as shares of the longest
OPENING_SHARE = 0.03  # of the pulls
MIN_LATE_SHARE, MAX_LATE_SHARE = 0.25, 0.99


def longest_delay(context: CheckContext, cells: Cells) -> float:
    """In steps, for one bandit's cells."""
    ends = cells.edges[0, [0, -1]]
    times = context.times_at(ends, context.group[cells.arms[0]])
    if times is None:
        return float(np.ptp(ends) / 2)
    days = (times[1] - times[0]) / np.timedelta64(1, "D")
    return float(np.ptp(ends) * MAX_DELAY_DAYS / max(days, MAX_DELAY_DAYS))


def are_conversions(cells: Cells) -> bool:
    """Whether rewards are events that can arrive by themselves: successes, or mostly zeros."""
    if cells.squares is None:
        return True
    return (
        not cells.additive and cells.squares.sum() * cells.pulls.sum() > 2 * cells.sums.sum() ** 2
    )


def as_compared(context: CheckContext, cells: Cells) -> Cells:
    """One bandit's cells under the delay that the comparison found, if it found one."""
    if int(cells.arms[0]) not in (ranked := ranking(context.history)).late:
        return cells
    due = np.array([ranked.due_pulls(arm, cells.edges[0]) for arm in cells.arms.tolist()])
    due *= cells.pulls > 0
    return replace(cells, pulls=due * (cells.pulls.sum() / max(due.sum(), 1e-9)))


def if_delayed(context: CheckContext, cells: Cells) -> Iterator[Cells]:
    """One bandit's cells with pulls counted when their rewards were due, under several delays.

    Any mixture of delays gives a result between theirs. Late rewards leave a log's opening short,
    which bounds the share that can be late.
    """
    pulls, updates = cells.pulls.sum(), context.history.updates[cells.arms].sum()
    row_a_pull = context.history.has_single_pulls or abs(pulls - updates) < 0.01 * pulls
    if row_a_pull or not are_conversions(cells):
        return
    weight, excess = cells.pooled.weight[0].cumsum(), cells.pooled.excess[0].cumsum()
    opening = np.searchsorted(weight, OPENING_SHARE * weight[-1])
    prompt = (1 - MIN_LATE_SHARE) * (1 + excess[opening] / weight[opening])
    late = np.clip(1 - prompt, MIN_LATE_SHARE, MAX_LATE_SHARE)
    edges, totals = cells.edges[0], np.pad(cells.pulls.cumsum(axis=1), ((0, 0), (1, 0)))
    for delay in DELAYS * longest_delay(context, cells):
        place = np.interp(edges - delay, edges, np.arange(len(edges)))
        edge = np.minimum(place.astype(int), len(edges) - 2)
        due = np.diff(totals[:, edge] + (place - edge) * cells.pulls[:, edge]).clip(0)
        yield replace(cells, pulls=(1 - late) * cells.pulls + late * due)
