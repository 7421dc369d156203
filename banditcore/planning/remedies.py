"""What would do where traffic falls short: a larger lift, more days, or fewer arms.

Each is played under an even split, which is quick, and which anyone can run. It is then checked
on the very runs that a plan with that change would play, so that the advice holds when followed.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from banditcore.arrays import Flags, Floats
from banditcore.decision.stopping import DEFAULT_TOLERANCE, MARGIN
from banditcore.planning.days import UNDECIDED, play
from banditcore.planning.setup import SETTINGS, WEEK, Setup

POWER = 0.8  # the share of runs that must ship the best arm
NEARLY_BEST = 0.1  # of the gap from the best arm to the worst, and within the verdict's margin
_RUNS = 300
# The stopping rule wants about 3 standard errors, and 80% power 0.84 more. Lifts are tried from
# well below that to well above it.
_USUAL_Z = 3.84
_SPAN = (0.3, 3.0)
_NEXT_SPAN, _SPANS_TRIED = 4, 3  # each overlaps the last
# The visitors needed go with 1 / lift², but only roughly: the boundary moves with days and arms.
_LEEWAY = 1.5
_STEPS = (1, 1.1, 1.2, 1.35, _LEEWAY)  # of the visitors first guessed


class Remedies(NamedTuple):
    """Each would do by itself. None where no value would."""

    lift: float | None = None
    days: int | None = None
    arms: int | None = None


def remedies(setup: Setup) -> Remedies:
    if (lift := detectable_lift(setup)) is None:
        return Remedies()
    ranked = sorted(setup.rates, reverse=setup.sign > 0)
    rival = setup.rates[0] if setup.control and setup.rates[0] != setup.best else ranked[1]
    # With equal arms, what must be ruled out is a lift of the margin.
    gap = abs(setup.best - rival) or MARGIN * abs(setup.best)
    shortfall = max((lift * setup.rates[0] / gap) ** 2 if gap else math.inf, 1)
    return Remedies(lift, _days_needed(setup, shortfall), _arms_allowed(setup, shortfall))


def is_nearly_best(setup: Setup) -> Flags:
    """For each arm."""
    behind = np.abs(np.subtract(setup.rates, setup.best))
    return np.asarray(behind <= min(NEARLY_BEST * behind.max(), MARGIN * abs(setup.best)))


def _day_of_power(setup: Setup) -> float:
    """By which an even split has shipped the best arm in enough runs, or infinity."""
    (runs,) = play(setup, ["even"])
    is_right = (runs.shipped != UNDECIDED) & is_nearly_best(setup)[runs.shipped]
    return float(np.quantile(np.where(is_right, runs.days, np.inf), POWER, method="higher"))


def _will_do(setup: Setup, **changes: object) -> bool:
    return math.isfinite(_day_of_power(setup.with_usual_runs(**changes)))


def _days_needed(setup: Setup, shortfall: float) -> int | None:
    """In whole weeks."""
    most, guess = int(SETTINGS["days"].high), setup.delay + (setup.days - setup.delay) * shortfall

    def in_weeks(days: float) -> int:
        return min(WEEK * math.ceil(max(days, setup.days + 1) / WEEK), most)

    if setup.days == most or guess > most * _LEEWAY:
        return None
    if not setup.planned_end:  # then one long test shows how every shorter one would go
        guess = _day_of_power(setup.with_usual_runs(days=in_weeks(guess * _LEEWAY)))
    tried = dict.fromkeys(in_weeks(guess * step) for step in _STEPS if math.isfinite(guess))
    return next((days for days in tried if _will_do(setup, days=days)), None)


def _arms_allowed(setup: Setup, shortfall: float) -> int | None:
    """The first arm and the best of the rest stay."""
    first, *rest = setup.rates
    rest.sort(reverse=setup.sign < 0)
    arms = min(int(setup.arms / shortfall * _LEEWAY), setup.arms - 1)
    while arms >= 2 and not _will_do(setup, rates=[first, *rest[1 - arms :]]):
        arms = int(0.85 * arms)
    return arms if arms >= 2 else None


def detectable_lift(setup: Setup) -> float | None:
    """As a share of the first arm's mean, if all arms but one match it. None if no lift will do.

    Each run has a lift of its own, and a probit curve through them gives the one with 80% power.
    """
    baseline, sign = setup.rates[0], setup.sign
    sd = math.sqrt(baseline * (1 - baseline)) if setup.sd is None else setup.sd
    if not baseline or not sd:
        return None
    pulls = setup.daily / setup.variance_left * (setup.days - setup.delay) / setup.arms
    guess, room = _USUAL_Z * sd * math.sqrt(2 / pulls), math.inf
    if setup.sd is None:
        room = 1 / max(map(setup.level, range(WEEK))) - baseline if sign > 0 else baseline
    # However great the traffic, a test stops early where the loss is within the tolerance.
    largest = _SPAN[1] * max(guess, setup.tolerance or DEFAULT_TOLERANCE * min(abs(baseline), room))
    for _ in range(_SPANS_TRIED if room > 0 else 0):
        if (gap := _least_gap(setup, min(largest, room))) < math.inf:
            return _checked_lift(setup, gap / abs(baseline), room)
        if largest >= room:
            break
        largest *= _NEXT_SPAN
    return None


def _checked_lift(setup: Setup, guess: float, room: float) -> float:
    """To two digits, and a little higher if the guess falls just short."""
    baseline, lifts = setup.rates[0], [float(f"{guess * step**0.5:.2g}") for step in _STEPS]
    for lift in dict.fromkeys(each for each in lifts if each * abs(baseline) < room):
        best = float(f"{baseline + setup.sign * lift * abs(baseline):.12g}")
        if _will_do(setup, rates=[*[baseline] * (setup.arms - 1), best]):
            return lift
    return lifts[0]


def _least_gap(setup: Setup, largest: float) -> float:
    """Infinite if it lies beyond the `largest`."""
    gaps = np.geomspace(largest * _SPAN[0] / _SPAN[1], largest, _RUNS)
    means = np.full((_RUNS, setup.arms), setup.rates[0])
    means[:, -1] += setup.sign * gaps
    (runs,) = play(setup, ["even"], means)
    return math.exp(_where_power_is_reached(np.log(gaps), runs.shipped == setup.arms - 1))


def _where_power_is_reached(x: Floats, found: Flags) -> float:
    """By maximum likelihood on a grid, which holds even where one threshold separates the runs."""
    points = np.linspace(x[0], x[-1], 120)[:, None, None]
    slopes = np.geomspace(1, 10, 8)[:, None]
    power = ndtr(0.8416 + slopes * (x - points)).clip(1e-3, 1 - 1e-3)
    likelihood = np.log(np.where(found, power, 1 - power)).sum(-1).max(-1)
    best = int(likelihood.argmax())
    return math.inf if best == len(points) - 1 else float(points.flat[best])
