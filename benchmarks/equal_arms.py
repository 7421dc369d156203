"""How often equal arms ship a challenger under each boundary, for a user who looks every day."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.history import History
from benchmarks.daily_looks import daily_log, date_of, first_stops, thompson_on_totals
from benchmarks.harness import Row

RUNS, RATE, DAILY = 2_000, 0.04, 12_000
PLANNED_DAYS = 28
BOUNDARIES = {"no end date": 56, "planned end": PLANNED_DAYS, "no dates": 28}  # days watched


class World(NamedTuple):
    """`ramp` is what grows in the first two weeks. With a `floor`, Thompson sampling serves."""

    arms: int = 2
    ramp: str = ""
    floor: float | None = None


WORLDS = {
    "even split": World(),
    "traffic ramps from 2%": World(ramp="traffic"),
    "challenger ramps from 2%": World(ramp="challenger"),
    "Thompson": World(floor=0.05),
    "Thompson, 4 arms, no floor": World(arms=4, floor=0),
}


def play(world: World, runs: int, days: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Pulls and successes, of shape (runs, days, arms). Every arm does better at weekends."""
    pulls, successes = np.zeros((2, runs, days, world.arms))
    for day in range(days):
        grown = min(0.02 * 50 ** (day / 14), 1)
        shares = np.full(world.arms, 1 / world.arms)
        if world.ramp == "challenger":
            shares = np.array([1 - grown / 2, grown / 2])
        if world.floor is not None and day:
            totals, live = (pulls.sum(1), successes.sum(1)), np.ones(world.arms, bool)
            shares = thompson_on_totals(*totals, live, world.floor, rng)
        daily = round(DAILY * (grown if world.ramp == "traffic" else 1))
        pulls[:, day] = served = rng.multinomial(daily, shares, runs)
        successes[:, day] = rng.binomial(served, RATE * (1.2 if day % 7 >= 5 else 1))
    return pulls, successes


def false_ships(world: World, boundary: str, runs: int, seed: int) -> float:
    days = BOUNDARIES[boundary]
    pulls, successes = play(world, runs, days, np.random.default_rng(seed))

    def log_on(some: Integers, day: int) -> History:
        return daily_log(pulls[some, :day], successes[some, :day], dated=boundary != "no dates")

    ends = date_of(PLANNED_DAYS) if boundary == "planned end" else None
    return float(np.isfinite(first_stops(log_on, runs, days, False, ends=ends)).mean())


def run() -> Iterator[Row]:
    for boundary in BOUNDARIES:
        for seed, (name, world) in enumerate(WORLDS.items()):
            share = false_ships(world, boundary, RUNS, seed)
            yield Row(f"{boundary}: {name}", 100 * share, "% of runs", at_most=3)
