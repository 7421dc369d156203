"""Noise beyond chance in the arms' differences, as when each arm has good and bad days of its own.

It is measured from one block of periods to the next, so that a lasting change, or an arm that suits
one segment, does not count as noise. A bad day hides among its own hours, so blocks of several
lengths are tried.
"""

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.evidence.totals import Totals
from banditcore.evidence.trials import STUDENT_WIDENING
from banditcore.inference.changepoints import ALL_SCALES
from banditcore.inference.comparison import Comparison

BEYOND_CHANCE = 3.1  # standard deviations: one sound log in a thousand
MIN_INFORMATION = 5.0  # the outcomes that a cell needs for its residual to be nearly normal
# Neighbouring differences share a period, so three of them tell as much as two independent ones.
INDEPENDENT_SHARE = 2 / 3


def overdispersion(cells: Totals, stratum: Integers, comparison: Comparison) -> Floats:
    """A factor on each bandit's variances: 1 unless the excess is beyond chance.

    `cells` has shape (bandits, segments, periods, arms).
    """
    own = np.arange(len(stratum))[:, None, None], stratum
    fitted, unit = comparison.fitted[own], comparison.unit_variance[own]
    pulls = np.maximum(cells.pulls, 0)
    weight = variance = pulls * unit
    outcomes = variance
    if cells.squares is not None:
        arms = cells.sum((1, 2), keepdims=True)
        spread = np.maximum(arms.variance, arms.sum(-1, keepdims=True).variance)
        variance = pulls * spread
        signed = comparison.adjustment.link.adds[..., None, None]
        outcomes = pulls * np.where(signed, 1, fitted**2 / np.maximum(spread + 1e-300, fitted**2))

    # Each period's own level is taken out, which also takes out part of each cell's noise.
    share = weight / np.maximum(weight.sum(-1, keepdims=True), 1e-300)
    residual = cells.sums - pulls * fitted
    residual -= share * residual.sum(-1, keepdims=True)
    variance = variance * (1 - 2 * share) + share**2 * variance.sum(-1, keepdims=True)
    tables = residual, variance, weight * (1 - share), outcomes * (1 - share)
    periods = pulls.shape[2]
    factors = []
    for length in np.unique(np.ceil(periods / ALL_SCALES).clip(1)).astype(int):
        starts = np.arange(0, periods, length)
        factors.append(_excess(*(np.add.reduceat(each, starts, axis=2) for each in tables)))
    return np.max(factors, axis=0)


def _excess(residual: Floats, variance: Floats, weight: Floats, size: Floats) -> Floats:
    """Each bandit's overdispersion by von Neumann's successive differences, or 1 if it is within
    chance. `size` is the effective number of outcomes in each block."""
    usable = size >= MIN_INFORMATION
    weight = np.where(usable, weight, 1)
    effect, error = residual / weight, variance / weight**2

    mass = np.minimum(size[:, :, 1:], size[:, :, :-1]) * (usable[:, :, 1:] & usable[:, :, :-1])
    noise = np.where(mass > 0, error[:, :, 1:] + error[:, :, :-1], 1) + 1e-300
    total = np.maximum(mass.sum((1, 2, 3)), 1e-100)
    ratio = (mass * np.diff(effect, axis=2) ** 2 / noise).sum((1, 2, 3)) / total
    # A period's residuals sum to zero, which costs at most half of the degrees of freedom.
    freedom = INDEPENDENT_SHARE / 2 * total**2 / np.maximum((mass**2).sum((1, 2, 3)), 1e-300)
    freedom = np.maximum(freedom, 1)
    step = 2 / (9 * freedom)  # Wilson and Hilferty's quantile of χ²
    is_excess = ratio > (1 - step + BEYOND_CHANCE * np.sqrt(step)) ** 3
    return np.where(is_excess, ratio * (1 + STUDENT_WIDENING / freedom), 1.0)


def share_within_segments(cells: Totals) -> Floats:
    """The share of each bandit's variance that its segments do not explain."""
    by_segment = cells.sum(2)
    arms, segments = by_segment.sum(1, keepdims=True), cells.pulls.shape[1]
    if segments == 1:
        return np.ones(len(cells.pulls))
    total = np.maximum((arms.pulls * arms.variance).sum((1, 2)), 1e-300)
    pulls = np.maximum(by_segment.pulls.sum(-1), 1e-9)
    between = ((by_segment.sums - by_segment.pulls * arms.mean).sum(-1) ** 2 / pulls).sum(-1)
    # Correct for degrees of freedom: by chance alone, each segment explains one pull's variance.
    freedom = np.maximum(pulls.sum(-1) - segments, 1)
    return np.clip((1 - between / total) * (freedom + segments - 1) / freedom, 1e-6, 1)
