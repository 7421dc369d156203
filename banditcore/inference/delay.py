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
from banditcore.evidence.table import Evidence
from banditcore.evidence.totals import Totals
from banditcore.inference.comparison import is_signed, two_way_least_squares
from banditcore.inference.estimate import split_moves
from banditcore.interpreted import interpreted_up_to
from banditcore.text.durations import DAY

MAX_DELAY_DAYS = 14  # a usual attribution window; a log with no times uses half its length
LAG_BINS = 32  # bins widen with the lag, but in four weeks of daily data each lag gets its own
MAX_WORK = 2_000_000  # bins × cells: a larger table gets fewer bins
TRIAL_ITERATIONS, MAX_ITERATIONS = 12, 300
SETTLED = 0.002  # converged once an iteration improves the deviance by less
# A delay is accepted only if it lowers the deviance by this much, plus 0.5 for each fitted share.
# That is the gain expected by chance from a parameter that cannot be negative.
MIN_DEVIANCE = 12.0
AMOUNT_CAUTION = 3  # multiplies that for amounts, where one large reward can mimic a delay
SLOW_OPENING = 0.5  # a first period under this share of the later rate marks the test's start
TOO_EARLY = 1.4  # reject a delay if the first period earned this many times what was due
UNEXPLAINED = 0.1  # a real delay leaves at most this share of the no-delay fit's deviance
STRAY_REWARDS = 0.1  # expected in any cell, so that one lucky pull is no proof of a delay
SHARE_SD = 0.1  # the prior standard deviation of a bin's share
DECONVOLUTIONS = 40  # enough to recover a weekly cycle from behind a delay of some days


class _Fit(NamedTuple):
    """A fitted delay. `share` is the part of rewards that arrives in each lag bin, `due` each
    cell's pulls whose rewards fall due in it, `level` its mean, and `fit` twice the log likelihood.
    """

    share: Floats
    due: Floats
    level: Floats
    fit: float

    @property
    def effects(self) -> Floats:
        return self.level.sum(axis=0)


def allow_for_delay(evidence: Evidence, longest: Floats) -> Evidence:
    """With each pull counted when its reward falls due, wherever rewards are late.

    `longest` is each bandit's declared delay, in periods. Where that is NaN, a delay is used only
    if the arms' differences clearly show it. Under a steady split, no delay favours any arm.
    """
    # Totals that open in mid-test differ from the later periods for reasons of their own.
    is_sought = np.where(np.isnan(longest), ~evidence.opens_in_mid_test, longest > 0)
    if not (evidence.may_be_late and (suspects := split_moves(evidence) & is_sought).any()):
        return evidence
    tables, late = [], np.zeros(len(suspects), bool)
    usual = MAX_DELAY_DAYS * DAY / np.maximum(np.median(np.diff(evidence.seconds), axis=1), 1e-9)
    usual = np.where(np.isnan(usual), evidence.edges.shape[1] / 2, usual)
    for cells in evidence.cells:
        overall, pulls = cells.sum((1, 2, 3)), np.array(cells.pulls, float)
        dispersion = overall.variance / np.maximum(overall.mean, 1e-300)
        worth = np.ones(evidence.arms.shape)
        for bandit in np.flatnonzero(suspects & (dispersion > 0) & ~is_signed(cells)).tolist():
            if found := _due_pulls(
                cells[bandit], dispersion[bandit], longest[bandit], usual[bandit]
            ):
                late[bandit], (pulls[bandit], worth[bandit]) = True, found
        tables.append(_scaled(replace(cells, pulls=pulls), worth[:, None, None]))
    return replace(evidence, cells=tuple(tables), late=late)


def _scaled(cells: Totals, worth: Floats) -> Totals:
    return cells.map(lambda values: values * worth)


def _due_pulls(
    cells: Totals, dispersion: float, longest: float, usual: float
) -> tuple[Floats, Floats] | None:
    """One bandit's pulls, moved to the periods in which their rewards fall due, and the factor that
    discounts each arm's counts for doubt about the delay. None if no delay is found.

    All segments share one delay. If `longest` is NaN, rewards are assumed to arrive within `usual`
    periods of the quickest ones.
    """
    by_segment = np.maximum(cells.pulls, 0)
    pulls = np.ascontiguousarray(by_segment.sum(axis=0))
    outcomes = np.maximum(cells.sums.sum(axis=0), 0, order="C") / dispersion
    is_declared, periods = not math.isnan(longest), len(pulls)
    # If the first periods have pulls but no rewards at all, the delay is at least that long.
    silent = int(outcomes.any(axis=1).argmax())
    reach = int(min((longest if is_declared else silent + usual) + 1, periods))
    silent *= silent < reach and outcomes.sum() * pulls[:silent].sum() > MIN_DEVIANCE * pulls.sum()
    lags = silent + _lag_edges(reach - silent, min(LAG_BINS, max(MAX_WORK // pulls.size, 4)))
    # If a delay is declared but rewards flow from the first period, the test began before the log.
    rates = outcomes.sum(axis=1) / np.maximum(pulls.sum(axis=1), 1e-9)
    is_underway = is_declared and rates[0] >= SLOW_OPENING * rates[periods // 2 :].mean()
    earlier = _earlier_pulls(pulls, lags, is_underway)
    prompt = _two_way_fit(np.ones(1), pulls, outcomes)
    # A long tail and a trend look alike, so with no declared end only short lags are tried first.
    is_short = is_declared | (3 * (lags[:-1] - silent) < periods - silent)
    share = _opening_shares(earlier.sum(axis=2), outcomes.sum(axis=1), is_short)
    to_beat = -math.inf if is_declared else prompt.fit
    best = _Fit(*_fit_delay(earlier, outcomes, share + 0.05 / len(share), to_beat))
    opening = _two_way_fit(share, np.tensordot(share, earlier, 1), outcomes)
    caution = 1 if cells.squares is None else AMOUNT_CAUTION
    if not is_declared:
        gain = max(opening.fit, best.fit - caution * len(share) / 2) - prompt.fit
        # A change in one arm can mimic a delay. The fit then needs a baseline that bends to cancel
        # the delay's effect on total rewards, so measure how much unevenness the delay adds.
        bends = _unevenness(best.due, outcomes) - _unevenness(pulls, outcomes)
        # Reject the delay if the first period earned far more than would have been due in it.
        due_first = best.due[0].sum() * outcomes.sum() / best.due.sum()
        is_too_early = outcomes[0].sum() > TOO_EARLY * due_first + 3 * np.sqrt(due_first + 1)
        # Reject it too if much is left unexplained, as when one arm had a bad spell.
        exact = 2 * (outcomes * np.log(outcomes + STRAY_REWARDS)).sum() - outcomes.size
        is_poor = exact - best.fit > UNEXPLAINED * (exact - prompt.fit) + caution * MIN_DEVIANCE
        is_unclear = gain < caution * MIN_DEVIANCE or bends >= best.fit - prompt.fit
        if is_unclear or is_too_early or is_poor:
            return None
    if best.fit - opening.fit < caution * MIN_DEVIANCE:
        best = opening

    variance = _design_effect(earlier, best.due, best.due * best.level, outcomes)
    by_lag = np.repeat(best.share / np.diff(lags), np.diff(lags))
    by_lag = np.pad(by_lag, (lags[0], periods - lags[-1]))
    # The baseline may depend on the period of the pull or on that of the reward. The log cannot
    # tell, so take the midpoint of the two estimates and add their squared gap to the variance.
    half = _shift(best.effects, _effects_by_day_of_pull(pulls, by_lag, outcomes), outcomes) / 2
    if is_underway:
        # The log lacks the start of the test, which would show the delay, and under a slowly moving
        # split a longer delay fits about as well. Allow for the longest one that fits.
        spreads = (np.tri(len(earlier)) * np.diff(lags))[::-1]
        fits = (
            _two_way_fit(each, np.tensordot(each, earlier, 1), outcomes)
            for each in spreads / spreads.sum(axis=1, keepdims=True)
        )
        slowest = next((f for f in fits if best.fit - f.fit < caution * MIN_DEVIANCE), best)
        half += _shift(best.effects, slowest.effects, outcomes) / 2
    by_bin = (_earlier_pulls(each, lags, is_underway) for each in by_segment)
    due = np.array([np.tensordot(best.share, each, 1) for each in by_bin])
    due /= np.exp(half)
    return due * (pulls.sum() / due.sum()), 1 / (variance + outcomes.sum(axis=0) * (2 * half) ** 2)


def _opening_shares(earlier: Floats, outcomes: Floats, is_tried: Flags) -> Floats:
    """The lag bins' shares, estimated from how total rewards climb at the start of the log.

    The baseline is assumed to be a straight line. The main fit cannot use this climb, because its
    period effects absorb it. `earlier` has shape (bins, periods), and `outcomes` (periods,).
    """
    share = np.eye(len(earlier))[0]
    if outcomes[0] + 3 * np.sqrt(outcomes[0] + 1) >= outcomes.mean():
        return share
    from scipy.optimize import nnls  # here, since it is slow to import

    since_first = (np.arange(len(outcomes)) - (outcomes > 0).argmax()).clip(0)
    trend, weight = earlier[0] * since_first / len(outcomes), 1 / np.sqrt(outcomes + 1)
    terms = np.vstack([earlier[is_tried], trend, -trend]) * weight
    share *= 1e-9
    share[is_tried] += nnls(terms.T, outcomes * weight, maxiter=50 * len(terms))[0][:-2]
    return share / share.sum()


def _two_way_fit(share: Floats, due: Floats, outcomes: Floats) -> _Fit:
    """Fit arm and period effects for a fixed delay. Arms that never ran together keep the ratio of
    their plain averages."""
    level, plain = np.empty(due.size), outcomes.sum(axis=0) / np.maximum(due.sum(axis=0), 1e-9)
    fit = _settle_from_python(due.ravel(), outcomes, plain, level, MAX_ITERATIONS)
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
    edges = np.arange(periods + 1) if periods <= bins else np.geomspace(1, periods, bins).round()
    return np.unique(np.append(0, edges)).astype(np.int64)


def _earlier_pulls(pulls: Floats, lags: Integers, is_underway: bool) -> Floats:
    """The mean pulls a period over each bin of lags: (bins, periods, arms). If the test
    `is_underway`, the periods before the log are taken to have been like its first."""
    running = np.concatenate([np.zeros_like(pulls[:1]), pulls.cumsum(axis=0)])
    period = np.arange(1, len(running)) - lags[:, None]
    reached = running[period.clip(0)] + is_underway * period.clip(max=0)[..., None] * pulls[0]
    return (reached[:-1] - reached[1:]) / np.diff(lags)[:, None, None]


def _unevenness(pulls: Floats, outcomes: Floats) -> float:
    """The deviance of each period's rewards from one steady rate."""
    observed = outcomes.sum(axis=1) + STRAY_REWARDS
    expected = pulls.sum(axis=1) * (outcomes.sum() / pulls.sum()) + STRAY_REWARDS
    return float(2 * observed @ np.log(observed / expected))


def _design_effect(earlier: Floats, due: Floats, fitted: Floats, outcomes: Floats) -> Floats:
    """The factor on the variance of each arm's difference from the busiest arm. It allows for the
    shares being estimated, by the delta method, and for overdispersion in the residuals."""
    slope = earlier / np.maximum(due, 1e-3)  # d log(cell's mean) / d share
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


@interpreted_up_to(8_000)
@kernel(fastmath={"reassoc", "contract"})
def _fit_delay(
    by_lag: Floats, rewards: Floats, share: Floats, to_beat: float
) -> tuple[Floats, Floats, Floats, float]:
    """The fields of a `_Fit`, by EM from the initial `share`. It gives up early if the fit is still
    below `to_beat` after `TRIAL_ITERATIONS`."""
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


_settle_from_python = interpreted_up_to(3_000)(_settle)
