"""Intervals that stay valid however often they are looked at."""

import math

import numpy as np

from banditcore.arrays import Floats
from banditcore.compiled import kernel
from banditcore.families.beta.logit_density import log_density_at, tail_offset
from banditcore.interpreted import interpreted_up_to

NEWTON_STEPS = np.int64(8)
# Stands in for a count of zero, whose logit is infinite.
ALMOST_NONE = 1e-12
# The normal mixture looks for effects of these sizes, in standard deviations of one reward. They
# keep its multiplier between 3.2 and 3.6 from 30 pulls to a million.
EFFECT_SIZES = (0.3, 0.05, 0.01)


def anytime_z(pulls: Floats, miss: float = 0.05) -> Floats:
    """The multiplier that replaces 1.96 for a normal mean of this many pulls, if the result may be
    looked at any number of times.

    It is where Robbins's normal-mixture martingale reaches 1 / `miss`.
    """
    ratio = np.multiply.outer(np.square(EFFECT_SIZES), np.maximum(pulls, 1))
    slope, start = ratio / (1 + ratio) / 2, np.log(miss / len(ratio)) - np.log1p(ratio) / 2
    # The log of the mixture is convex in z², so Newton's steps from above stay valid bounds.
    square = (-start / slope).min(axis=0)
    for _ in range(2):
        terms = np.exp(start + slope * square)
        total = terms.sum(axis=0)
        square = square - np.log(total) * total / (slope * terms).sum(axis=0)
    return np.sqrt(square)


def anytime_interval(
    successes: Floats, failures: Floats, level: float = 0.95
) -> tuple[Floats, Floats]:
    """Robbins's confidence sequence: the rates p at which B(½+s, ½+f) / B(½, ½) is under
    p^s (1−p)^f / (1 − level).

    With chance `level` it holds an arm's rate at every look, whatever policy served the arm,
    for any rewards in [0, 1]. The guarantee is for one arm, and ends if the rate moves.
    """
    low, high = np.empty(len(successes)), np.empty(len(successes))
    counts = (np.maximum(each, ALMOST_NONE, dtype=float) for each in (successes, failures))
    _fill_bounds(*counts, 1 - level, low, high)
    return low, high


@interpreted_up_to(2_000)
@kernel
def _fill_bounds(
    successes: Floats, failures: Floats, miss: float, low: Floats, high: Floats
) -> None:
    for arm in range(len(low)):
        s, f = successes[arm], failures[arm]
        centre = math.log(s / f)
        # How far the mixture's log likelihood lies under the best single rate's.
        shortfall = log_density_at(s + 0.5, f + 0.5, centre)
        shortfall += math.log(math.pi * (s + f) / math.sqrt(s * f))
        fall = shortfall - math.log(miss)
        low[arm] = 1 / (1 + math.exp(tail_offset(f, s, fall, NEWTON_STEPS) - centre))
        high[arm] = 1 / (1 + math.exp(-tail_offset(s, f, fall, NEWTON_STEPS) - centre))
