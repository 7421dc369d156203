"""Plays one design day by day, until the verdict's own rule says to stop."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.compiled import CORES, a_few_ahead
from banditcore.decision.design_names import DESIGNS
from banditcore.decision.designs import split
from banditcore.decision.stopping import Standing, standing
from banditcore.evidence.totals import Totals
from banditcore.inference.boundary import DAY_SLACK, RECENT_DAYS, WEEK, Clock
from banditcore.inference.estimate import compare_periods
from banditcore.inference.posterior import Posterior
from banditcore.planning.draws import draw_pulls, draw_rewards
from banditcore.planning.setup import Setup

UNDECIDED = -1
_BLOCK_CELLS = 800_000  # runs × days × arms played together, which bounds the memory
_RISK_ACCURACY, _SHARE_ACCURACY = 1e-4, 1e-3
_SCREEN = 1.4  # at 1, a fifth of Thompson's runs would stop late
# No split depends on the verdict, so several days are played and then judged in one call.
_DAYS_AT_ONCE = 6
_SCREENS_A_LENGTH = 10  # one screen serves for days that add no more than a tenth to the data
_SPLITS_A_LENGTH = 6  # and one split for days that add no more than a sixth


class Runs(NamedTuple):
    """One value a run."""

    days: Floats  # until the stop; infinite without one
    shipped: Integers  # or `UNDECIDED`
    shown_win: Flags
    lost: Floats  # expected reward given up over all the days, the shipped arm's included


def play(
    setup: Setup,
    designs: Sequence[str],
    means: Floats | None = None,
    progress: Callable[[float], object] | None = None,
) -> list[Runs]:
    """Each design's runs. `means` has a row for each run, where they are not the setup's."""
    means = np.tile(setup.rates, (setup.runs, 1)) if means is None else means
    blocks = np.array_split(means, -(-means.size * setup.days // _BLOCK_CELLS))
    tasks = list(product(designs, range(len(blocks))))

    def play_one(task: tuple[str, int]) -> Runs:
        design, block = task
        rng = np.random.default_rng([setup.seed, list(DESIGNS).index(design), block])
        return play_block(setup, design, blocks[block], rng)[0]

    played: defaultdict[str, list[Runs]] = defaultdict(list)
    for done, runs in enumerate(a_few_ahead(play_one, tasks, CORES + 1)):
        played[tasks[done][0]].append(runs)
        if progress:
            progress((done + 1) / len(tasks))
    return [Runs(*map(np.concatenate, zip(*played[each], strict=True))) for each in designs]


def play_block(
    setup: Setup, design: str, means: Floats, rng: np.random.Generator
) -> tuple[Runs, Totals]:
    """Also gives the runs' logs, (runs, days, arms): the rewards in by the stop, by day of pull.

    Pulls are effective ones: a covariate or a cap makes each visitor worth more than one.
    """
    count, shape = len(means), (len(means), setup.days, setup.arms)
    log = Totals(np.zeros(shape), np.zeros(shape), None if setup.sd is None else np.zeros(shape))
    days, shipped, shown = np.full(count, np.inf), np.full(count, UNDECIDED), np.zeros(count, bool)
    level = np.array([setup.level(day) for day in range(setup.days)])
    running, day, judged = np.arange(count), 0, setup.first_look - 1
    while day < setup.days and len(running):
        known, at_once = day - setup.delay, max(_DAYS_AT_ONCE, day // 3)
        shares = np.full((len(running), setup.arms), 1 / setup.arms)
        if known > 0 and design != "even":
            so_far = log[running, :known]
            clock = _clock(setup, so_far.pulls, np.array([known]))[:, 0]
            shares = split(
                design, _stand(setup, so_far.sum(1), clock, _SHARE_ACCURACY), setup.floor
            )
        length = at_once if design == "even" else max(known // _SPLITS_A_LENGTH, 1)
        span = slice(day, day := min(day + length, setup.days))
        pulls = draw_pulls(setup.daily / setup.variance_left, shares, day - span.start, rng)
        drawn = draw_rewards(pulls, level[span, None] * means[running, None], setup.sd, rng)
        for table, values in zip(vars(log).values(), vars(drawn).values(), strict=True):
            if table is not None:
                table[running, span] = values
        if day - judged >= at_once or day == setup.days:
            looks = np.arange(judged + 1, day + 1)
            run, when, verdict = _first_stops(setup, log[running, :day], looks, design == "even")
            stopped = running[run]
            days[stopped], shipped[stopped] = when, verdict.choice
            shown[stopped] = verdict.clear_winner
            running, judged = np.delete(running, run), day
    served = _until(log, days).pulls * setup.variance_left
    lost = _lost(setup, means, level, served, days, shipped)
    return Runs(days, shipped, shown, lost), _until(log, np.minimum(days, setup.days) - setup.delay)


def _first_stops(
    setup: Setup, log: Totals, looks: Integers, is_steady: bool
) -> tuple[Integers, Integers, Standing]:
    """The runs that stop on one of these days, the first such day, and where each then stands.

    The verdict compares arms within periods, which is slow, and needless if the split `is_steady`.
    So it is done only where a run's plain totals would stop on `_SCREEN` times the data.
    """
    known = looks - setup.delay  # days of rewards
    so_far = (np.arange(log.pulls.shape[1]) < known[:, None]).astype(float)
    clock, totals = _clock(setup, log.pulls, known), log.map(lambda values: so_far @ values)
    if is_steady:
        found = _stand(setup, totals, clock)
        would_stop = found.stops(setup.tolerance)
        run = np.flatnonzero(would_stop.any(axis=1))
        look = would_stop[run].argmax(axis=1)
        return run, looks[look], found[run, look]
    stride = max(known[0] // _SCREENS_A_LENGTH, 1)
    ends = np.minimum(np.arange(0, len(known), stride) + stride - 1, len(known) - 1)
    inflated = totals[:, ends].map(lambda values: _SCREEN * values)
    screened = _stand(setup, inflated, clock[:, ends])
    is_close = screened.stops(setup.tolerance)[:, np.arange(len(known)) // stride]
    run, look = np.nonzero(is_close)
    if not len(run):
        return run, look, screened[run, look]
    evidence = compare_periods(_until(log[run], known[look]), setup.sign)
    found = _stand(setup, evidence, clock[run, look])
    stops = np.flatnonzero(found.stops(setup.tolerance))
    first = stops[np.unique(run[stops], return_index=True)[1]]
    return run[first], looks[look[first]], found[first]


def _stand(
    setup: Setup, evidence: Totals | Posterior, clock: Clock, accuracy: float = _RISK_ACCURACY
) -> Standing:
    return standing(evidence, 0 if setup.control else None, setup.sign, accuracy, clock)


def _clock(setup: Setup, pulls: Floats, known: Integers) -> Clock:
    """Of shape (runs, looks, arms), after `known` days of rewards: `Clock.of`, for many at once."""
    day, age = np.arange(pulls.shape[1]), known[:, None].astype(float)

    def pulls_by(days: Floats) -> Floats:
        return np.maximum((days - day).clip(0, 1) @ pulls, 1e-9)

    total = pulls_by(age)
    progress = np.full(total.shape, np.nan)
    if setup.planned_end:
        recent_daily = (total - pulls_by((1 - RECENT_DAYS) * age)) / (RECENT_DAYS * age)
        progress = total / (total + recent_daily * (setup.days - setup.delay - age))
    ages, no_wait = np.broadcast_to(age + DAY_SLACK, total.shape), np.zeros(total.shape)
    return Clock(ages, pulls_by(np.minimum(age, WEEK)) / total, progress, no_wait)


def _until(log: Totals, days: Floats | Integers) -> Totals:
    """Each run's log, emptied after its own number of days."""
    kept = np.arange(log.pulls.shape[1]) < days[:, None]
    return log.map(lambda values: values * kept[..., None])


def _lost(
    setup: Setup, means: Floats, level: Floats, served: Floats, days: Floats, shipped: Integers
) -> Floats:
    gap = (setup.sign * means).max(-1, keepdims=True) - setup.sign * means
    level_after = (np.arange(setup.days) >= days[:, None]) @ level
    after_stop = setup.daily * level_after * gap[np.arange(len(gap)), shipped]
    return (level @ served * gap).sum(-1) + after_stop
