"""Rewards that are logged when they arrive, and not with the pulls that earned them.

Running totals are like that. While the split moves, an arm that is losing traffic still collects
from its earlier pulls, so within a period it looks better than it is. The remedy is to count a
pull when its reward falls due. The delay follows no family: its shares are estimated by EM, from
reward = arm effect × period effect × Σ (share due after a lag × pulls that long ago).
"""

import math
from dataclasses import replace
from functools import cache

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
DECONVOLUTIONS = 40  # enough to recover a weekly cycle from behind a delay of some days


def allow_for_delay(cells: Totals, suspect: Flags) -> tuple[Totals, Flags, Floats]:
    """Cells of shape (bandits, periods, arms), which of the `suspect` bandits show a delay, and a
    factor on each arm's variance for the other readings that its log leaves open.

    With a delay, pulls move to the periods in which the rewards fall due, and count for less as
    far as its shares are uncertain.
    """
    overall = cells.sum((1, 2))
    dispersion = overall.variance / np.maximum(overall.mean, 1e-300)
    due, worth = np.array(cells.pulls), np.ones_like(cells.pulls[:, :1])
    late, doubt = np.zeros(len(suspect), bool), np.ones_like(cells.pulls[:, 0])
    caution = 1 if cells.squares is None else AMOUNT_CAUTION
    for bandit in np.flatnonzero(suspect & (dispersion > 0)):
        periods = np.flatnonzero((due[bandit] + cells.sums[bandit]).any(axis=1))[-1] + 1
        pulls, sums = (
            np.maximum(each[bandit, :periods], 0, order="C") for each in (due, cells.sums)
        )
        lags = _lag_edges(int(periods), min(LAG_BINS, max(MAX_WORK // pulls.size, 4)))
        earlier, outcomes = _earlier_pulls(pulls, lags), sums / dispersion[bandit]
        share, moved, level, gain = _fit_delay(earlier, outcomes)
        # An arm that changed can pass for a delay, but only with a baseline that starts high to
        # hide the slow start that a delay gives every log.
        late[bandit] = (
            gain >= caution * (MIN_DEVIANCE + len(earlier) / 2)
            and _unevenness(moved, outcomes) < _unevenness(pulls, outcomes) + gain
        )
        if late[bandit]:
            worth[bandit] = 1 / _design_effect(earlier, moved, moved * level, outcomes)
            by_lag = np.repeat(share / np.diff(lags), np.diff(lags))
            other = _effects_by_day_of_pull(pulls, by_lag, outcomes)
            # The baseline may go with the pull or with the reward, so the estimate lies halfway.
            half = _shift(level.sum(axis=0), other, outcomes) / 2
            doubt[bandit] += (outcomes * worth[bandit]).sum(axis=0) * half**2
            moved /= np.exp(half)
            due[bandit, :periods] = moved * (pulls.sum() / moved.sum())
        elif silent := int(outcomes.any(axis=1).argmax()):
            doubt[bandit] = _doubt_of_a_silent_start(pulls, outcomes, silent)
    return replace(cells, pulls=due).map(lambda values: values * worth), late, doubt


def _shift(effects: Floats, other: Floats, outcomes: Floats) -> Floats:
    """How far each arm's log ratio to the busiest moves under the `other` effects."""
    shift = np.log(np.maximum(other, 1e-100) / np.maximum(effects, 1e-100))
    return (shift - shift[outcomes.sum(axis=0).argmax()]) * outcomes.any(axis=0)


def _doubt_of_a_silent_start(pulls: Floats, outcomes: Floats, silent: int) -> Floats:
    """Rewards that begin late went unrecorded at first, or all take that long."""
    rewards = outcomes[silent:]
    prompt, delayed = np.ones((2, pulls.shape[1]))
    fits = [
        _settle(due.ravel(), rewards, effect, np.empty(rewards.size), MAX_ITERATIONS)
        for due, effect in ((pulls[silent:], prompt), (pulls[:-silent], delayed))
    ]
    missing = pulls[:silent].sum() * rewards.sum() / max(pulls[silent:].sum(), 1)
    # Twice the rewards that are missing is the deviance by which the silence is beyond chance.
    is_open = 2 * missing > MIN_DEVIANCE > fits[0] - fits[1]
    return 1 + is_open * rewards.sum(axis=0) * _shift(prompt, delayed, rewards) ** 2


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
def _fit_delay(by_lag: Floats, rewards: Floats) -> tuple[Floats, Floats, Floats, float]:
    """Each bin's share, each cell's due pulls and mean, and the deviance gained over no delay."""
    bins, periods, arms = by_lag.shape
    size = periods * arms
    earlier, flat, ratio = by_lag.reshape(bins, size), rewards.reshape(size), np.empty(size)
    due, level, effect = earlier[0].copy(), np.empty(size), np.ones(arms)
    prompt = _settle(due, rewards, effect, level, MAX_ITERATIONS)
    share, fit = np.full(bins, 0.5 / (bins - 1)), -math.inf
    share[0] = 0.5
    for iteration in range(MAX_ITERATIONS):
        due[:] = 0
        for each in range(bins):
            for cell in range(size):
                due[cell] += share[each] * earlier[each, cell]
        before, fit = fit, _settle(due, rewards, effect, level, 1)
        if fit - before < SETTLED or (iteration == TRIAL_ITERATIONS and fit < prompt):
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
    return share / scale, due.reshape(shape) / scale, level.reshape(shape) * scale, fit - prompt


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
