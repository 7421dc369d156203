"""Changes of mean in a log of μ and σ alone, where the checks have no pulls to count."""

from collections.abc import Iterator

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.geometry.steady import RESET_SHARE
from banditcore.history import History

FALSE_ALARMS = 0.01  # the chance of marking any arm of a steady bandit, by Bonferroni's bound
MIN_UPDATES = 5  # on each side of a change


def lacks_pulls(history: History) -> bool:
    return history.is_amount and not history.pulls.any()


def mean_shifts(history: History) -> Iterator[tuple[int, float]]:
    """Each arm whose mean changed since its last reset, and the first step after the change."""
    from scipy.special import stdtr

    for arm in np.flatnonzero(history.updates >= 2 * MIN_UPDATES).tolist():
        rows = _moves_since_reset(history, arm)
        if len(rows) <= 2 * MIN_UPDATES:
            continue
        belief = history.belief[rows]
        # A belief also moves steadily away from a poor prior, so the move must show without it.
        mean, evidence = belief[1:].batch_since(belief[:1])
        with np.errstate(divide="ignore", invalid="ignore"):
            with_prior, _ = _later_moves(belief.mean[1:], belief.sd[1:] ** 2)
            without_prior, plain = _later_moves(mean, 1 / evidence)
        scores = np.nan_to_num(np.minimum(with_prior, without_prior))
        after = np.arange(len(scores), 0, -1)  # updates after each state
        tried = slice(MIN_UPDATES - 1, len(scores) - MIN_UPDATES + 1)
        chances = 2 * stdtr(after[tried] - 1, -scores[tried])
        if chances.min() * len(chances) * len(history.arms) < FALSE_ALARMS:
            last_before = 1 + tried.start + int(np.nan_to_num(plain[tried]).argmax())
            yield arm, float(history.step[rows[last_before + 1]])


def _moves_since_reset(history: History, arm: int) -> Integers:
    """The row of the arm's first state or its last reset, and each later row that moved it."""
    belief = history.belief[history.rows(arm)]
    resets = np.flatnonzero(belief.evidence[1:] < RESET_SHARE * belief.evidence[:-1]) + 1
    start = resets.max(initial=0)
    moves = np.flatnonzero(np.diff(belief.parameters).any(axis=0)) + 1
    return history.first[arm] + np.append(start, moves[moves > start])


def _later_moves(mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """How far the belief moved from each state to the last, in standard errors, reckoned two ways.

    At a steady mean, that move's variance is the fall in σ², which gives the second result. The
    first also allows for a belief that forgets or assumes too little noise. It takes the largest
    of that fall, the scatter of these updates about their trend, and the arm's usual scatter.
    """

    def later(values: Floats) -> Floats:
        return np.nan_to_num(values)[::-1].cumsum()[::-1]

    moves, falls = np.diff(mean), -np.diff(variance)
    moved, fallen = mean[-1] - mean[:-1], variance[:-1] - variance[-1]
    fallen = np.where(fallen > 0, fallen, np.nan)
    trend = moved / fallen
    explained = 2 * trend * later(moves * falls) - trend**2 * later(falls**2)
    scatter = later(moves**2) - np.maximum(explained, 0)
    # Differences between neighbours, so that the change itself does not count as noise.
    usual = np.nan_to_num(np.diff(moves / variance[1:]) ** 2).mean() / 2 * later(variance[1:] ** 2)
    return np.abs(moved) / np.sqrt(np.max([fallen, scatter, usual], axis=0)), np.abs(
        moved
    ) / np.sqrt(fallen)
