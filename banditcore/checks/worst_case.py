"""Versions of one bandit's evidence with lost rows put back, at their worst for the answer."""

import numpy as np

from banditcore.arrays import Floats
from banditcore.decision.doubt import favourite
from banditcore.decision.leaderboard import Leaderboard
from banditcore.evidence.table import Evidence
from banditcore.evidence.totals import Totals

EXTREME = 3.0  # standard deviations: the least that a lost amount may be from the mean


def pulls_by_period(board: Leaderboard) -> Floats:
    """As logged, in shape (periods, arms)."""
    traffic = board.evidence.traffic[0].sum(axis=0).clip(0)
    return traffic * np.maximum(board.pulls, 0) / np.maximum(traffic.sum(axis=0), 1e-9)


def in_periods(board: Leaderboard, steps: Floats, values: Floats, arm: int | None) -> Floats:
    """The values added up by period. Those with no step are spread as the traffic is."""
    pulls, placed = pulls_by_period(board), np.isfinite(steps)
    spread = pulls.sum(axis=1) * 1e-9 + (0 if arm is None else pulls[:, arm]) + 1e-100
    known = np.bincount(board.evidence.period_of(steps[placed]), values[placed], len(spread))
    return known + values[~placed].sum() * spread / spread.sum()


def at_their_worst(board: Leaderboard, rows: Floats) -> Evidence:
    """With these pulls added, of shape (periods, arms): bad ones to the favourite, and good ones
    to its rivals. A negative number takes pulls away, which is worst for the opposite ones."""
    overall = board.estimate.merged.sum((0, 1))
    low, high = 0.0, 1.0
    if overall.squares is not None:
        # The most extreme share p of any rewards averages up to √(1 / p - 1) deviations out.
        kept_per_lost = (np.maximum(board.pulls, 1) / np.abs(rows).sum(axis=0).clip(1)).min()
        mean = float(overall.mean)
        reach = float(np.sqrt(overall.variance * max(EXTREME**2, kept_per_lost)))
        low, high = mean - reach, mean + reach
        if not board.estimate.comparison.adjustment.link.adds.any():
            low, high = (
                max(low, 0),
                max(high, float(overall.squares) / max(float(overall.sums), 1e-300)),
            )
    is_favourite = np.arange(rows.shape[1]) == favourite(board.standing)
    reward = np.where((is_favourite == (board.sign < 0)) == (rows > 0), high, low)
    return with_rows(board, Totals(rows, rows * reward, rows * reward**2))


def with_rows(board: Leaderboard, rows: Totals) -> Evidence:
    """`rows` has shape (periods, arms), and is shared between the segments as their traffic is."""
    cells, evidence = board.estimate.cells, board.evidence
    mix = evidence.traffic[0].sum(axis=2, keepdims=True).clip(0) + 1e-9
    mix /= mix.sum(axis=0)
    # A pull is one trial, unless visitors come back. Each lost row may be a visitor of its own.
    worth = cells.pulls.sum() / max(evidence.traffic.sum(), 1e-9)
    filled = cells + rows.map(lambda values: values * mix * worth)
    pulls = filled.pulls.clip(0)
    sums = (
        filled.sums.clip(0, np.maximum(pulls, cells.sums)) if cells.squares is None else filled.sums
    )
    squares = None if filled.squares is None else filled.squares.clip(0)
    return evidence.with_main(Totals(pulls, sums, squares)[None])


def log_likelihood_ratio(count: Floats | float, total: float, expected: Floats | float) -> Floats:
    """Of a binomial count. By chance it passes x, on either side, less often than e⁻ˣ."""
    seen, due = np.array([count, total - count]), np.array([expected, total - expected])
    return np.asarray((seen * (np.log(seen.clip(1e-300)) - np.log(due.clip(1e-300)))).sum(axis=0))
