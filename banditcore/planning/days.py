"""Plays one design day by day, until the verdict's own rule says to stop."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.compiled import CORES, a_few_ahead
from banditcore.decision.stopping import Standing, standing
from banditcore.evidence.totals import Totals
from banditcore.inference.boundary import WEEK, Clock
from banditcore.inference.estimate import compare_periods
from banditcore.inference.play_forward import Futures
from banditcore.inference.posterior import Posterior
from banditcore.planning.designs import SPLITS
from banditcore.planning.setup import DESIGNS, Setup

UNDECIDED = -1
_BLOCK_CELLS = 800_000  # runs × days × arms played together, which bounds the memory
_RISK_ACCURACY = 1e-4
_SCREEN = 1.5  # at 1, a fifth of Thompson's runs stop late; at 1.5, up to one in fifty
# No split depends on the verdict, so several days are played and then judged in one call.
_DAYS_AT_ONCE = 6
_SCREENS_A_LENGTH = 30  # one screen serves for days that add no more than a thirtieth to the data


class Runs(NamedTuple):
    """One value a run."""

    days: Floats  # until the stop; infinite without one
    shipped: Integers  # or `UNDECIDED`
    shown_win: Flags
    lost: Floats  # expected reward given up over all the days, the shipped arm's included


def play(
    setup: Setup,
    designs: Sequence[str],
    means: Floats,
    progress: Callable[[float], object] | None = None,
) -> list[Runs]:
    """Each design's runs. `means` has a row for each run."""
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
    """Also gives the runs' logs, (runs, days, arms): the rewards in by the stop, by day of pull."""
    count = len(means)
    futures = Futures(means, None if setup.sd is None else np.array(setup.sd), rng)
    served = np.zeros((count, setup.days, setup.arms))
    log = futures.totals.map(lambda _: np.zeros(served.shape))
    days, shipped, shown = np.full(count, np.inf), np.full(count, UNDECIDED), np.zeros(count, bool)
    share = np.full(means.shape, 1 / setup.arms)
    judged = setup.first_look - 1
    for day in range(setup.days):
        running, arrived = futures.running, day - setup.delay
        with_floor = setup.floor + (1 - setup.floor * setup.arms) * share
        served[running, day] = futures.split(setup.daily, np.maximum(with_floor, 0))
        if arrived < 0:
            continue
        batch = futures.observe(served[running, arrived], setup.level(arrived))
        for table, values in zip(vars(log).values(), vars(batch).values(), strict=True):
            if table is not None:
                table[running, arrived] = values
        unjudged = range(judged + 1, day + 2)
        if len(unjudged) >= _DAYS_AT_ONCE * _stride(day) or day + 1 == setup.days:
            stopped, when, verdict = _first_stops(setup, log, running, unjudged)
            days[stopped], shipped[stopped], shown[stopped] = (
                when,
                verdict.choice,
                verdict.clear_winner,
            )
            going_on, judged = np.isinf(days[running]), day + 1
            if not going_on.any():
                break
            futures.keep(going_on)
            share = share[going_on]
        share = SPLITS[design](futures.totals, share, setup.sign)
    served *= (np.arange(setup.days) < days[:, None])[..., None]
    lost = _lost(setup, means, served, days, shipped)
    return Runs(days, shipped, shown, lost), _until(log, days - setup.delay)


def _first_stops(
    setup: Setup, log: Totals, running: Integers, days: range
) -> tuple[Integers, Integers, Standing]:
    """The runs that stop on one of these days, the first such day, and where each then stands.

    The verdict compares arms within periods, which is slow. So that is done only where a run is
    close: where its plain totals would stop on `_SCREEN` times the data.
    """

    known = np.array(days) - setup.delay  # days of rewards
    log, stride = log[running, : known[-1]], _stride(known[0])
    pulls = np.maximum(log.pulls.cumsum(axis=1), 1e-9)

    def stand(evidence: Totals | Posterior, run: Integers, age: Integers) -> Standing:
        first_week = pulls[run, np.minimum(age, int(WEEK)) - 1] / pulls[run, age - 1]
        ages = np.broadcast_to(age[..., None].astype(float), first_week.shape)
        clock = Clock(ages, first_week, np.nan * first_week, 0 * first_week)
        return standing(evidence, 0 if setup.control else None, setup.sign, _RISK_ACCURACY, clock)

    ages = np.minimum(known[::stride] + stride - 1, known[-1])
    so_far = np.arange(known[-1]) < ages[:, None]
    inflated = log.map(lambda values: _SCREEN * so_far @ values)
    screened = stand(inflated, np.arange(len(running))[:, None], ages)
    run, day = np.nonzero(screened.stops(setup.tolerance)[:, np.arange(len(known)) // stride])
    if not len(run):
        return run, day, screened[run, day]
    found = stand(compare_periods(_until(log[run], known[day]), setup.sign), run, known[day])
    stops = np.flatnonzero(found.stops(setup.tolerance))
    first = stops[np.unique(run[stops], return_index=True)[1]]
    return running[run[first]], days[0] + day[first], found[first]


def _stride(days: int) -> int:
    return max(days // _SCREENS_A_LENGTH, 1)


def _until(log: Totals, days: Floats | Integers) -> Totals:
    """Each run's log, emptied after its own number of days."""
    kept = np.arange(log.pulls.shape[1]) < days[:, None]
    return log.map(lambda values: values * kept[..., None])


def _lost(setup: Setup, means: Floats, served: Floats, days: Floats, shipped: Integers) -> Floats:
    gap = (setup.sign * means).max(-1, keepdims=True) - setup.sign * means
    level = np.array([setup.level(day) for day in range(setup.days)])
    level_after = (np.arange(setup.days) >= days[:, None]) @ level
    after_stop = setup.daily * level_after * gap[np.arange(len(gap)), shipped]
    return (level @ served * gap).sum(-1) + after_stop
