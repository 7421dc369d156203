"""Rewards that are logged when they arrive, and not with the pulls that earned them.

Running totals are like that. While the split moves, an arm that is losing traffic still collects
from its earlier pulls, so within a period it looks better than it is. The remedy is to count a
pull when its reward falls due. The delay follows no family: its shares are estimated by EM, from
reward = arm effect × period effect × Σ (share due after a lag × pulls that long ago).
"""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.compiled import kernel
from banditcore.inference.comparison import two_way_least_squares
from banditcore.inference.totals import Totals

LAG_BINS = 32  # of growing width. In four weeks of days, each lag up to ten has its own
MAX_WORK = 2_000_000  # bins × cells: a larger table gets fewer bins
TRIAL_ITERATIONS, MAX_ITERATIONS = 12, 300
SETTLED = 0.002  # a gain in deviance, per iteration
# A delay is believed once it lowers the deviance by this much, and by a half more for each bin,
# which is what a share that cannot be negative gains by chance.
MIN_DEVIANCE = 12.0
AMOUNT_CAUTION = 3  # times that for amounts, where one large reward in a thin cell looks late
STRAY_REWARDS = 0.1  # expected in any cell, so that one lucky pull is no proof of a delay
SHARE_SD = 0.1  # how far a bin's share may be wrong where the log cannot tell
SLOW_START = 0.5  # of the later rate: weekends and seasons do not double a baseline
DECONVOLUTIONS = 40  # enough to recover a weekly cycle from behind a delay of some days


class Delays(NamedTuple):
    """`cells` count the pulls of `late` bandits when their rewards fall due. `doubt` is a factor
    on each arm's variance, for the other readings that its log leaves open."""

    cells: Totals
    late: Flags
    doubt: Floats


class _Reading(NamedTuple):
    """One bandit's. `due` is None without a delay, and `worth` is what is left of each pull."""

    due: Floats | None
    worth: Floats | float
    doubt: Floats | float


def allow_for_delay(cells: Totals, suspect: Flags) -> Delays:
    """For cells of shape (bandits, segments, periods, arms). A bandit's segments share a delay."""
    overall, pooled = cells.sum((1, 2, 3)), cells.sum(1)
    dispersion = overall.variance / np.maximum(overall.mean, 1e-300)
    due, late = np.array(cells.pulls), np.zeros(len(suspect), bool)
    worth, doubt = np.ones((2, *pooled.pulls[:, 0].shape))
    caution = 1 if cells.squares is None else AMOUNT_CAUTION
    for bandit in np.flatnonzero(suspect & (dispersion > 0)):
        periods = np.flatnonzero((pooled.pulls[bandit] + pooled.sums[bandit]).any(axis=1))[-1] + 1
        outcomes = np.maximum(pooled.sums[bandit, :periods], 0, order="C") / dispersion[bandit]
        moved, worth[bandit], doubt[bandit] = _read(due[bandit, :, :periods], outcomes, caution)
        if moved is not None:
            late[bandit], due[bandit, :, :periods] = True, moved
    discounted = replace(cells, pulls=due).map(lambda values: values * worth[:, None, None])
    return Delays(discounted, late, doubt)


def _read(by_segment: Floats, outcomes: Floats, caution: float) -> _Reading:
    by_segment = np.maximum(by_segment, 0)
    pulls = np.ascontiguousarray(by_segment.sum(axis=0))
    is_slow = _starts_slowly(pulls, outcomes, caution * MIN_DEVIANCE)
    silent = int(outcomes.any(axis=1).argmax()) if is_slow else 0
    lags = silent + _lag_edges(len(pulls) - silent, min(LAG_BINS, max(MAX_WORK // pulls.size, 4)))
    earlier, (prompt_effects, prompt) = _earlier_pulls(pulls, lags), _two_way_fit(pulls, outcomes)
    share = np.full(len(earlier), 1 / len(earlier))
    share[0] += 1
    opening_gain, doubt = -math.inf, np.ones(pulls.shape[1])
    if is_slow:
        # Period effects absorb a slow start, so only a steady baseline can tell its shares.
        steady = _shares_under_a_steady_baseline(earlier.sum(axis=2), outcomes.sum(axis=1))
        effects, fit = _two_way_fit(np.tensordot(steady, earlier, 1), outcomes)
        share, opening_gain = steady + share / 1000, fit - prompt
    share, moved, level, fit = _fit_delay(earlier, outcomes, share, prompt)
    # An arm that changed can pass for a delay, but only with a baseline that starts high to
    # hide the slow start that a delay gives every log.
    is_shown = (
        fit - prompt >= caution * (MIN_DEVIANCE + len(earlier) / 2)
        and _unevenness(moved, outcomes) < _unevenness(pulls, outcomes) + fit - prompt
    )
    if not is_shown and abs(opening_gain) < caution * MIN_DEVIANCE:
        # The first rewards may as well have gone unrecorded.
        doubt += outcomes.sum(axis=0) * _shift(prompt_effects, effects, outcomes) ** 2
    if not (is_shown or opening_gain > 0):
        return _Reading(None, 1.0, doubt)

    worth = 1 / _design_effect(earlier, moved, moved * level, outcomes)
    by_lag = np.append(np.zeros(silent), np.repeat(share / np.diff(lags), np.diff(lags)))
    # The baseline may go with the pull or with the reward, so the estimate lies halfway.
    other = _effects_by_day_of_pull(pulls, by_lag, outcomes)
    half = _shift(level.sum(axis=0), other, outcomes) / 2
    doubt = 1 + worth * (doubt - 1 + outcomes.sum(axis=0) * half**2)
    due = np.array([np.tensordot(share, _earlier_pulls(each, lags), 1) for each in by_segment])
    due /= np.exp(half)
    return _Reading(due * (pulls.sum() / due.sum()), worth, doubt)


def _starts_slowly(pulls: Floats, outcomes: Floats, least_deviance: float) -> bool:
    """Whether some opening stretch earns under half the rate of the rest, beyond chance."""
    served, earned = pulls.sum(axis=1).cumsum(), outcomes.sum(axis=1).cumsum()
    later = (earned[-1] - earned) / np.maximum(served[-1] - served, 1)
    expected, seen = SLOW_START * later * served + STRAY_REWARDS, earned + STRAY_REWARDS
    deviance = 2 * (expected - seen + seen * np.log(seen / expected))
    return bool((deviance[seen < expected] > least_deviance).any())


def _shares_under_a_steady_baseline(earlier: Floats, outcomes: Floats) -> Floats:
    """For all arms together: `earlier` has shape (bins, periods)."""
    from scipy.optimize import nnls  # here, since it is slow to import

    weight = 1 / np.sqrt(outcomes + 1)
    share: Floats = nnls((earlier * weight).T, outcomes * weight, maxiter=50 * len(earlier))[0]
    return share / share.sum()


def _two_way_fit(due: Floats, outcomes: Floats) -> tuple[Floats, float]:
    """The arms' effects, and twice the log likelihood."""
    effect = np.ones(due.shape[1])
    return effect, _settle(due.ravel(), outcomes, effect, np.empty(due.size), MAX_ITERATIONS)


def _shift(effects: Floats, other: Floats, outcomes: Floats) -> Floats:
    """How far each arm's log ratio to the busiest moves under the `other` effects."""
    shift = np.log(np.maximum(other, 1e-100) / np.maximum(effects, 1e-100))
    return (shift - shift[outcomes.sum(axis=0).argmax()]) * outcomes.any(axis=0)


def _effects_by_day_of_pull(pulls: Floats, shares: Floats, outcomes: Floats) -> Floats:
    """The arms' effects if the baseline belongs to the period of the pull, and not to that of the
    reward. Richardson-Lucy deconvolution, with one of the `shares` a lag."""
    period = np.arange(len(pulls))
    falls_due = np.tril(shares[period[:, None] - period])
    seen = pulls * falls_due.sum(axis=0)[:, None]
    level = np.ones((len(pulls), 1))
    for _ in range(DECONVOLUTIONS):
        effect = outcomes.sum(axis=0) / ((level * seen).sum(axis=0) + 1e-100)
        earned = level * pulls * (falls_due.T @ (outcomes / (falls_due @ (level * pulls) + 1e-100)))
        level = (earned.sum(axis=1) / (seen @ effect + 1e-100))[:, None]
    return effect


@cache
def _lag_edges(periods: int, bins: int) -> Integers:
    edges = np.geomspace(1, max(periods, 2), bins).round()
    return np.unique(np.append(0, edges)).astype(np.int64)


def _earlier_pulls(pulls: Floats, lags: Integers) -> Floats:
    """The mean pulls a period over each bin of lags: (bins, periods, arms)."""
    running = np.concatenate([np.zeros_like(pulls[:1]), pulls.cumsum(axis=0)])
    reached = running[np.maximum(np.arange(1, len(running)) - lags[:, None], 0)]
    return (reached[:-1] - reached[1:]) / np.diff(lags)[:, None, None]


def _unevenness(pulls: Floats, outcomes: Floats) -> float:
    """The deviance of each period's rewards from one steady rate."""
    observed = outcomes.sum(axis=1) + STRAY_REWARDS
    expected = pulls.sum(axis=1) * (outcomes.sum() / pulls.sum()) + STRAY_REWARDS
    return float(2 * observed @ np.log(observed / expected))


def _design_effect(earlier: Floats, due: Floats, fitted: Floats, outcomes: Floats) -> Floats:
    """How much the unknown shares widen each arm's difference from the busiest, by the delta
    method, times the dispersion of whatever the fit leaves unexplained."""
    slope = earlier / np.maximum(due, 1e-3)  # of the log of a cell's mean, in each share
    weighted = slope * fitted
    by_period, by_arm = two_way_least_squares(fitted, weighted.sum(2), weighted.sum(1))
    rest = (slope - by_period[:, :, None] - by_arm[:, None]).reshape(len(slope), -1)
    precision = rest * fitted.ravel() @ rest.T + np.eye(len(rest)) / SHARE_SD**2
    information = fitted.sum(axis=0)
    shift = by_arm - by_arm[:, [information.argmax()]]
    variance = (shift * np.linalg.solve(precision, shift)).sum(axis=0)
    misfit = ((outcomes - fitted) ** 2 / (fitted + 1)).sum() / (fitted / (fitted + 1)).sum()
    # Shares cannot be negative, so their errors are one-sided, with a bias as large as their noise.
    return (1 + 2 * information * variance) * max(misfit, 1)


@kernel(fastmath={"reassoc", "contract"})
def _fit_delay(
    by_lag: Floats, rewards: Floats, share: Floats, to_beat: float
) -> tuple[Floats, Floats, Floats, float]:
    """From a first `share`: each bin's, each cell's due pulls and mean, and the fit."""
    bins, periods, arms = by_lag.shape
    size = periods * arms
    earlier, flat, ratio = by_lag.reshape(bins, size), rewards.reshape(size), np.empty(size)
    due, level, effect = np.empty(size), np.empty(size), np.ones(arms)
    share, fit = share / share.sum(), -math.inf
    for cell in range(size):
        due[cell] = (share * earlier[:, cell]).sum()
    _settle(due, rewards, effect, level, MAX_ITERATIONS)
    for iteration in range(MAX_ITERATIONS):
        due[:] = 0
        for each in range(bins):
            for cell in range(size):
                due[cell] += share[each] * earlier[each, cell]
        before, fit = fit, _settle(due, rewards, effect, level, 1)
        if fit - before < SETTLED or (iteration == TRIAL_ITERATIONS and fit < to_beat):
            break
        for cell in range(size):
            ratio[cell] = flat[cell] / due[cell] if due[cell] > 0 else 0.0
        for each in range(bins):
            observed = expected = 0.0
            for cell in range(size):
                observed += ratio[cell] * earlier[each, cell]
                expected += level[cell] * earlier[each, cell]
            share[each] *= observed / expected if expected > 0 else 0.0
    scale = share.sum()
    shape = periods, arms
    return share / scale, due.reshape(shape) / scale, level.reshape(shape) * scale, fit


@kernel(fastmath={"reassoc", "contract"})
def _settle(due: Floats, rewards: Floats, effect: Floats, level: Floats, rounds: int) -> float:
    """Proportional fitting of arms' `effect` and cells' `level`. Gives twice the log likelihood."""
    periods, arms = rewards.shape
    earned, exposure, fit = np.empty(arms), np.empty(arms), -math.inf
    for _ in range(rounds):
        before, fit = fit, 0.0
        earned[:], exposure[:] = 0.0, 0.0
        for period in range(periods):
            total = weight = 0.0
            for arm in range(arms):
                total += rewards[period, arm]
                weight += effect[arm] * due[period * arms + arm]
            baseline = total / weight if weight > 0 else 0.0
            for arm in range(arms):
                cell, reward = period * arms + arm, rewards[period, arm]
                level[cell] = baseline * effect[arm]
                earned[arm] += reward
                exposure[arm] += baseline * due[cell]
                if reward > 0:
                    fit += 2 * reward * math.log(level[cell] * due[cell] + STRAY_REWARDS)
        for arm in range(arms):
            effect[arm] = earned[arm] / exposure[arm] if exposure[arm] > 0 else 0.0
        if fit - before < SETTLED:
            break
    return fit
