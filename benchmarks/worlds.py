"""Logs from worlds that move, with their truth. Nothing here uses the product's own statistics.

A baseline multiplies each arm's mean, or adds to it, which is not the model that rates are fitted
with. Policies see plain lifetime totals, as most bandits in production do.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.history import History
from banditcore.history.provenance import Reading

DAYS = 28
START = np.datetime64("2026-03-02", "us")
Rng = np.random.Generator
_DAY = np.arange(DAYS)
_WEEKEND = _DAY % 7 >= 5
_HALFWAY = _DAY >= DAYS // 2

BASELINES: dict[str, Callable[[Rng, int], Floats]] = {
    "steady": lambda rng, runs: np.ones(DAYS),
    "trend": lambda rng, runs: np.linspace(1, 1.3, DAYS),
    "doubling": lambda rng, runs: np.linspace(1, 2, DAYS),
    "fall": lambda rng, runs: np.linspace(1, 0.7, DAYS),
    "weekly": lambda rng, runs: 1 + 0.25 * _WEEKEND,
    "noise": lambda rng, runs: rng.lognormal(0, 0.1, (runs, DAYS)),
    "step": lambda rng, runs: 1 + 0.09 * _HALFWAY,
}
# The chance that a conversion arrives 0, 1, 2... days after its pull.
DELAYS = {
    "exponential": np.exp(-_DAY / 3),
    "lognormal": np.exp(-(np.log((_DAY + 0.5) / 2) ** 2) / 2) / (_DAY + 0.5),
    "week": (_DAY == 7).astype(float),
    "fortnight": (_DAY == 14).astype(float),
    "trial": np.exp(-np.maximum(_DAY - 3, 0) / 2) * (_DAY >= 3),
}


@dataclass(frozen=True)
class World:
    """Arm 0 is the control. The others' means are `spread` from it, or exactly `lift` for the last.

    Late conversions are `filed` by the day of their pull, or by the day that they arrive.
    """

    arms: int = 4
    daily: int = 10_000
    rate: float = 0.05
    spread: float = 0.05
    lift: float | None = None
    baseline: str = "steady"
    additive: bool = False
    split: Literal["even", "thompson", "ramp", "creep", "weekend", "late"] = "thompson"
    floor: float = 0.02
    delay: str | None = None
    filed: Literal["pull", "arrival"] = "pull"
    rewards: Literal["rate", "revenue", "latency", "signed"] = "rate"
    basket: float = 1.0  # the log standard deviation of an order

    @property
    def sign(self) -> int:
        return -1 if self.rewards == "latency" else 1


@dataclass(frozen=True, eq=False)
class Runs:
    """`pulls` and true `means` are (runs, days, arms). `sums` and `squares` are what each day's
    look shows of every day: (runs, looks, days, arms)."""

    world: World
    means: Floats
    pulls: Floats
    sums: Floats
    squares: Floats | None

    def truth(self) -> Floats:
        """Each arm's mean over the days up to each look: (runs, looks, arms)."""
        return self.means.cumsum(axis=1) / np.arange(1, DAYS + 1)[:, None]

    def history(self, runs: Integers, looks: Integers) -> History:
        """Daily counts, with a group for each of the runs at each of the looks."""
        arms = self.world.arms
        run, look, day, arm = np.indices((len(runs), len(looks), DAYS, arms)).reshape(4, -1)
        number = (run * len(looks) + look) * arms + arm
        run, look = runs[run], looks[look]
        rows = np.flatnonzero(
            (day <= look) & (self.pulls[run, day, arm] + self.sums[run, look, day, arm] != 0)
        )
        rows = rows[np.argsort(day[rows], kind="stable")]
        cell = run[rows], look[rows], day[rows], arm[rows]
        groups = len(runs) * len(looks)
        return History.from_counts(
            ["control", *(f"v{each}" for each in range(1, arms))] * groups,
            groups=None if groups == 1 else np.arange(groups).repeat(arms).astype(str).tolist(),
            arm=number[rows],
            step=day[rows] + 1,
            time=START + day[rows] * np.timedelta64(1, "D"),
            pulls=self.pulls[run[rows], day[rows], arm[rows]],
            successes=self.sums[cell],
            squares=None if self.squares is None else self.squares[cell],
            goal="maximize" if self.world.sign > 0 else "minimize",
            reading=Reading("counts", "Simulated.", "time"),
        )


def declared_delay(world: World) -> str | None:
    """As a team would declare it. calibration_faults.py has delays that nobody declared."""
    if world.delay == "week":
        return "7d"
    return "14d" if world.delay and world.filed == "arrival" else None


def play(world: World, runs: int, rng: Rng) -> Runs:
    effects = np.exp(rng.normal(0, world.spread, (runs, 1, world.arms)))
    effects[..., 0] = 1
    if world.lift is not None:
        effects[..., -1] = 1 + world.lift
    level = np.broadcast_to(BASELINES[world.baseline](rng, runs), (runs, DAYS))[..., None]
    relative = effects + level - 1 if world.additive else effects * level
    means = {
        "rate": world.rate * relative,
        "revenue": 0.03 * 40 * relative,
        "latency": 300 * relative,
        "signed": 10 * (effects + level - 2.1),
    }[world.rewards]

    pulls, squares = np.zeros((2, runs, DAYS, world.arms))
    arrivals = np.zeros((runs, DAYS, 2 * DAYS, world.arms))  # by day of pull, then of arrival
    for day in range(DAYS):
        known = pulls.sum(1), arrivals[:, :, :day].sum((1, 2)), squares.sum(1)
        served = rng.multinomial(world.daily, _shares(world, day, *known, rng), runs)
        pulls[:, day] = served
        sums, squares[:, day] = _rewards(world, served, means[:, day], rng)
        if world.delay is None:
            arrivals[:, day, day] = sums
        else:
            chances = DELAYS[world.delay] / DELAYS[world.delay].sum()
            arrivals[:, day, day : day + DAYS] = rng.multinomial(sums.astype(int), chances).mT
    by_look = (runs, DAYS, DAYS, world.arms)
    seen = arrivals[:, :, :DAYS].cumsum(2).swapaxes(1, 2)
    if world.filed == "arrival":
        seen = np.broadcast_to(arrivals[:, :, :DAYS].sum(1)[:, None], by_look)
    spread = None if world.rewards == "rate" else np.broadcast_to(squares[:, None], by_look)
    return Runs(world, means, pulls, seen, spread)


def _shares(
    world: World, day: int, pulls: Floats, sums: Floats, squares: Floats, rng: Rng
) -> Floats:
    arms = world.arms
    last = {
        "ramp": 0.95 if _HALFWAY[day] else 0.05,
        "creep": 0.5 + 0.45 * day / DAYS,
        "weekend": 0.8 if _WEEKEND[day] else 0.3,
        "late": 1 / arms if _HALFWAY[day] else 0.0,
    }.get(world.split, 1 / arms)
    if world.split != "thompson" or day == 0:
        return np.append(np.full(arms - 1, (1 - last) / (arms - 1)), last)
    size = (max(200, 2 * arms), *pulls.shape)
    if world.rewards == "rate":
        draws = rng.beta(1 + sums, 1 + np.maximum(pulls - sums, 0), size)
    else:
        variance = (squares + squares.sum(1, keepdims=True) / pulls.sum(1, keepdims=True)) / (
            pulls + 1
        )
        mean = sums / np.maximum(pulls, 1)
        draws = rng.normal(mean, np.sqrt(np.abs(variance - mean**2) / (pulls + 1)), size)
    wins = ((world.sign * draws).argmax(-1)[..., None] == np.arange(arms)).mean(0)
    return world.floor + (1 - arms * world.floor) * wins


def _rewards(world: World, pulls: Integers, means: Floats, rng: Rng) -> tuple[Floats, Floats]:
    """Each cell's sum of rewards, and of their squares."""
    if world.rewards == "rate":
        successes = rng.binomial(pulls, means).astype(float)
        return successes, successes
    # An arm's effect on revenue is half in its buyers and half in their orders.
    buying = 0.03 * np.sqrt(np.abs(means) / 1.2)
    counts = rng.binomial(pulls, buying) if world.rewards == "revenue" else pulls
    cell = np.arange(pulls.size).repeat(counts.ravel())
    if world.rewards == "revenue":
        orders = rng.lognormal(-(world.basket**2) / 2, world.basket, len(cell))
        values = (means / buying).ravel()[cell] * orders
    elif world.rewards == "latency":  # one request in 200 takes 30 times as long
        stalls = np.where(rng.random(len(cell)) < 0.005, 30, 1) / 1.145
        values = means.ravel()[cell] * rng.gamma(4, 1 / 4, len(cell)) * stalls
    else:  # the last arm is twice as noisy
        noise = np.where(cell % world.arms == world.arms - 1, 10, 5)
        values = means.ravel()[cell] + noise * rng.standard_t(4, len(cell))
    sums, squares = (np.bincount(cell, each, pulls.size) for each in (values, values**2))
    return sums.reshape(pulls.shape), squares.reshape(pulls.shape)


def returning_visitors(rng: Rng, lift: float, sticky: bool, looks: Integers) -> History:
    """Page views of 400 new visitors a day, under an even split, with a group for each look.

    Visitors differ a great deal. One who stays on an arm converts at most once, and comes back
    twice as often on the control. Otherwise each view has its own arm and its own chance.
    """
    first_day = _DAY.repeat(400)
    own_arm, keenness = rng.integers(2, size=len(first_day)), rng.beta(0.5, 4.5, len(first_day))
    views = rng.geometric(np.where(sticky & (own_arm == 0), 0.2, 0.4))
    visitor = np.arange(len(views)).repeat(views)
    is_first = np.diff(visitor, prepend=-1) > 0
    day = first_day[visitor] + np.where(is_first, 0, rng.geometric(0.5, len(visitor)) - 1)
    arm = own_arm[visitor] if sticky else rng.integers(2, size=len(visitor))
    reward = rng.random(len(visitor)) < keenness[visitor] * (1 + lift * arm)
    reward &= is_first | (not sticky)
    order = np.argsort(day, kind="stable")
    row, look = np.nonzero(day[order, None] <= looks)
    row = order[row]
    return History.from_counts(
        ["control", "v1"] * len(looks),
        groups=None if len(looks) == 1 else looks.repeat(2).astype(str).tolist(),
        arm=2 * look + arm[row],
        step=day[row] + 1,
        time=START + day[row] * np.timedelta64(1, "D"),
        pulls=1,
        successes=reward[row],
        unit=(visitor[row].astype(np.uint64) + 1) * np.uint64(1_000),
        reading=Reading("events", "Simulated.", "time"),
    )
