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
SLOW_START = 0.85  # of the later rate. A delay that holds back less than the rest biases little
REFUTED = 36.0  # deviance. A true delay can lose by half of this, under a weekly cycle of 40%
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


class _Fit(NamedTuple):
    """Each lag bin's `share`, each cell's due pulls and mean, and twice the log likelihood."""

    share: Floats
    due: Floats
    level: Floats
    fit: float

    @property
    def effects(self) -> Floats:
        return self.level.sum(axis=0)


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
    prompt = _two_way_fit(np.ones(1), pulls, outcomes)
    is_slow = _starts_slowly(pulls @ prompt.effects, outcomes.sum(axis=1), caution * MIN_DEVIANCE)
    silent = int(outcomes.any(axis=1).argmax()) if is_slow else 0
    lags = silent + _lag_edges(len(pulls) - silent, min(LAG_BINS, max(MAX_WORK // pulls.size, 4)))
    earlier = _earlier_pulls(pulls, lags)
    opening = prompt
    if is_slow:  # period effects absorb a slow start, so the shares must come from its shape
        share = _shares_from_the_opening(earlier.sum(axis=2), outcomes.sum(axis=1), lags)
        opening = _two_way_fit(share, np.tensordot(share, earlier, 1), outcomes)
    best, doubt = _choose(prompt, opening, earlier, outcomes, caution)
    if best is prompt:
        return _Reading(None, 1.0, doubt)

    worth = 1 / _design_effect(earlier, best.due, best.due * best.level, outcomes)
    by_lag = np.append(np.zeros(silent), np.repeat(best.share / np.diff(lags), np.diff(lags)))
    # The baseline may go with the pull or with the reward, so the estimate lies halfway.
    half = _shift(best.effects, _effects_by_day_of_pull(pulls, by_lag, outcomes), outcomes) / 2
    doubt = 1 + worth * (doubt - 1 + outcomes.sum(axis=0) * half**2)
    due = np.array([np.tensordot(best.share, _earlier_pulls(each, lags), 1) for each in by_segment])
    due /= np.exp(half)
    return _Reading(due * (pulls.sum() / due.sum()), worth, doubt)


def _choose(
    prompt: _Fit, opening: _Fit, earlier: Floats, outcomes: Floats, caution: float
) -> tuple[_Fit, Floats]:
    """No delay, the one that the `opening` shows, or the one that fits the differences best.

    Also gives the doubt. After a start that is not slow, `opening` is `prompt`.
    """
    start = np.full(len(earlier), 1 / len(earlier))
    start[0] += 1
    if opening is not prompt:
        start = opening.share + start / 1000
    free, doubt = (
        _Fit(*_fit_delay(earlier, outcomes, start, prompt.fit)),
        np.ones(outcomes.shape[1]),
    )
    best = opening if opening.fit > prompt.fit else prompt
    # An arm that changed can pass for a delay, but only with a baseline that bends to hide what
    # that delay would do to the rewards of all arms together.
    bends = _unevenness(free.due, outcomes) - _unevenness(opening.due, outcomes)
    is_clear = free.fit - best.fit >= caution * (MIN_DEVIANCE + len(earlier) / 2)
    if is_clear and bends < free.fit - opening.fit:
        return free, doubt
    # A slow start may also be a soft launch, or rewards that went unrecorded.
    if opening is not prompt and opening.fit - prompt.fit < caution * MIN_DEVIANCE:
        rival = opening if opening.fit > prompt.fit - caution * REFUTED else free
        if rival.fit > prompt.fit - caution * REFUTED:
            doubt += outcomes.sum(axis=0) * _shift(prompt.effects, rival.effects, outcomes) ** 2
    return best, doubt


def _starts_slowly(expected: Floats, outcomes: Floats, least_deviance: float) -> bool:
    """Whether the first periods earn clearly less than the rest, and than any as many later.

    Both have a value a period. `expected` need only be in proportion to a steady baseline's.
    """
    due, earned = expected.cumsum(), outcomes.cumsum()
    later = (earned[-1] - earned) / np.maximum(due[-1] - due, 1e-9)
    # Five weekdays before a weekend have had no time to recur, but they do not halve a rate.
    may_recur = 2 * np.arange(1, len(due) + 1) <= len(due)
    least, seen = (
        np.where(may_recur, SLOW_START, 0.5) * later * due + STRAY_REWARDS,
        earned + STRAY_REWARDS,
    )
    deviance = 2 * (least - seen + seen * np.log(seen / least)) * (seen < least)
    last = int(deviance.argmax())
    gained, served = (each[2 * last + 1 :] - each[last : -last - 1] for each in (earned, due))
    recurs = (SLOW_START**0.5 * gained * due[last] < earned[last] * served).any()
    return bool(deviance[last] > least_deviance and not recurs)


def _shares_from_the_opening(earlier: Floats, outcomes: Floats, lags: Integers) -> Floats:
    """If the baseline is a straight line. `earlier` has shape (bins, periods), for all arms.

    A long tail and a trend look alike, so only the first third of the lags is tried.
    """
    from scipy.optimize import nnls  # here, since it is slow to import

    is_short = 3 * (lags[:-1] - lags[0]) < lags[-1] - lags[0]
    trend = earlier[0] * (np.arange(len(outcomes)) - lags[0]) / len(outcomes)
    terms, weight = np.vstack([earlier[is_short], trend, -trend]), 1 / np.sqrt(outcomes + 1)
    share = np.zeros(len(earlier))
    share[is_short] = nnls((terms * weight).T, outcomes * weight, maxiter=50 * len(terms))[0][:-2]
    share[0] += 1e-9
    return share / share.sum()


def _two_way_fit(share: Floats, due: Floats, outcomes: Floats) -> _Fit:
    """Arms that never ran together keep the ratio of their plain averages."""
    level, plain = np.empty(due.size), outcomes.sum(axis=0) / np.maximum(due.sum(axis=0), 1e-9)
    fit = _settle(due.ravel(), outcomes, plain, level, MAX_ITERATIONS)
    return _Fit(share, due, level.reshape(due.shape), fit)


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
    """A `_Fit` by EM from a first `share`, given up early if it is not going `to_beat` a fit."""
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
