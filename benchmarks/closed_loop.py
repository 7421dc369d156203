"""A nightly job that serves `next_share`, against Thompson sampling on lifetime totals.

Both have the same floor, and meet the same arms. What is given up is against the best live arm.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import binom

from banditcore.analysis import analyze
from banditcore.arrays import Floats
from benchmarks.daily_looks import daily_log, thompson_on_totals
from benchmarks.harness import Row

RUNS, DAYS, RATE = 600, 42, 0.04
_DAY = np.arange(DAYS)
_STEADY, _SALE = np.ones(DAYS), np.where((_DAY >= 7) & (_DAY < 14), 1.6, 1)


class World(NamedTuple):
    """`level` multiplies every rate. Each arm `joins` on a day, and the first is the control."""

    level: Floats = _STEADY
    joins: tuple[int, ...] = (0, 0, 0, 0)
    spread: float = 0.1  # of the arms' rates, as a share
    daily: int = 12_000
    floor: float = 0.02


STEADY = {
    "4 arms": World(),
    "2 arms": World(joins=(0, 0)),
    "8 arms, far apart": World(joins=(0,) * 8, spread=0.25),
    "thin traffic": World(daily=2_000),
    "no floor": World(floor=0),
}
MOVING = {
    "a sale week, with arms that join in it and after": World(_SALE, (0, 0, 0, 7, 16)),
    "a rising baseline, with late arms": World(np.linspace(1, 1.6, DAYS), (0, 0, 0, 10, 20)),
    "a falling baseline, with late arms": World(np.linspace(1.6, 1, DAYS), (0, 0, 0, 10, 20)),
}


def given_up(world: World, ours: bool, runs: int, seed: int, days: int = DAYS) -> float:
    """Conversions a run."""
    rng, joins = np.random.default_rng(seed), np.array(world.joins)
    rates = RATE * rng.lognormal(0, world.spread, (runs, len(joins)))
    luck = rng.random((runs, days, len(joins)))  # the same for both, which steadies their ratio
    pulls, successes = np.zeros((2, runs, days, len(joins)))
    lost = 0.0
    for day in range(days):
        live = joins <= day
        if not day:
            shares = live / live.sum()
        elif ours:
            # An arm is announced by a row with no pulls, the night before it starts.
            listed = np.broadcast_to(joins <= _DAY[:day, None] + 1, (runs, day, len(joins)))
            log = daily_log(*(each[:, :day, live] for each in (pulls, successes, listed)))
            found = analyze(log, design="thompson", floor=world.floor).next_splits
            shares = np.zeros(rates.shape)
            shares[:, live] = [each.shares for each in found]
        else:
            shares = thompson_on_totals(pulls.sum(1), successes.sum(1), live, world.floor, rng)
        today = rates * world.level[day]
        pulls[:, day] = served = rng.multinomial(world.daily, shares * (1 - 1e-12), runs)
        successes[:, day] = binom.ppf(luck[:, day], served, today)
        lost += (served * (today[:, live].max(-1, keepdims=True) - today)).sum() / runs
    return lost


def run() -> Iterator[Row]:
    def row(name: str, ours: float, theirs: float, most: float | None, more: str = "") -> Row:
        detail = f"{ours:.0f} conversions against {theirs:.0f}{more}"
        return Row(name, ours / theirs, "of its cost", at_most=most, detail=detail)

    for seed, (name, world) in enumerate(STEADY.items()):
        ours, theirs = (given_up(world, each, RUNS, seed) for each in (True, False))
        yield row(f"Steady: {name}", ours, theirs, 1.15)
    costs = []
    for seed, (name, world) in enumerate(MOVING.items()):
        costs.append([given_up(world, each, RUNS, seed) for each in (True, False)])
        # What the arms and the floor cost anyway, which no allowance for the baseline can save.
        still = given_up(world._replace(level=_STEADY * world.level.mean()), False, RUNS, seed)
        yield row(f"Moving: {name}", *costs[-1], None, f", or {still:.0f} had nothing moved")
    yield row("Moving: all three", *np.sum(costs, axis=0), 0.5)
