"""The least lift that a test's traffic can find."""

import math

import numpy as np
from scipy.special import ndtr

from banditcore.arrays import Flags, Floats
from banditcore.decision.stopping import DEFAULT_TOLERANCE
from banditcore.planning.days import play
from banditcore.planning.setup import WEEK, Setup

POWER = 0.8  # the share of runs that must ship the best arm
_RUNS = 300
# The stopping rule wants about 3 standard errors, and 80% power 0.84 more. Lifts are tried from
# well below that to well above it.
_USUAL_Z = 3.84
_SPAN = (0.3, 3.0)
_NEXT_SPAN, _SPANS_TRIED = 4, 3  # each overlaps the last
_BY_POWER = ("successive-elimination", "even", "top-two-thompson", "thompson")


def detectable_lift(setup: Setup) -> float | None:
    """As a share of the first arm's mean, if all arms but one match it. None if no lift will do.

    Each run has a lift of its own, and a probit curve through them gives the one with 80% power.
    """
    baseline, sign = setup.rates[0], setup.sign
    sd = math.sqrt(baseline * (1 - baseline)) if setup.sd is None else setup.sd
    if not baseline or not sd:
        return None
    pulls = setup.daily * (setup.days - setup.delay) / setup.arms
    guess, room = _USUAL_Z * sd * math.sqrt(2 / pulls), math.inf
    if setup.sd is None:
        room = 1 / max(map(setup.level, range(WEEK))) - baseline if sign > 0 else baseline
    # However great the traffic, a test stops early where the loss is within the tolerance.
    largest = _SPAN[1] * max(guess, setup.tolerance or DEFAULT_TOLERANCE * min(abs(baseline), room))
    for _ in range(_SPANS_TRIED if room > 0 else 0):
        if (gap := _least_gap(setup, min(largest, room))) < math.inf:
            return float(f"{gap / abs(baseline):.2g}")
        if largest >= room:
            break
        largest *= _NEXT_SPAN
    return None


def _least_gap(setup: Setup, largest: float) -> float:
    """Infinite if it lies beyond the `largest`."""
    gaps = np.geomspace(largest * _SPAN[0] / _SPAN[1], largest, _RUNS)
    means = np.full((_RUNS, setup.arms), setup.rates[0])
    means[:, -1] += setup.sign * gaps
    # Elimination is as a rule the strongest, but not on a handful of conversions.
    designs = [name for name in _BY_POWER if name in setup.designs][:2]
    found = (runs.shipped == setup.arms - 1 for runs in play(setup, designs, means))
    return math.exp(min(_where_power_is_reached(np.log(gaps), each) for each in found))


def _where_power_is_reached(x: Floats, found: Flags) -> float:
    """By maximum likelihood on a grid, which holds even where one threshold separates the runs."""
    points = np.linspace(x[0], x[-1], 120)[:, None, None]
    slopes = np.geomspace(1, 10, 8)[:, None]
    power = ndtr(0.8416 + slopes * (x - points)).clip(1e-3, 1 - 1e-3)
    likelihood = np.log(np.where(found, power, 1 - power)).sum(-1).max(-1)
    best = int(likelihood.argmax())
    return math.inf if best == len(points) - 1 else float(points.flat[best])
