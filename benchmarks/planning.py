"""A plan's runs against the pull-by-pull engine's, and against its own at other traffic."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from banditcore.decision.stopping import standing
from banditcore.evidence.totals import Totals
from banditcore.inference.boundary import Clock
from banditcore.planning.presets import OPENING
from banditcore.planning.results import plan
from banditcore.simulation.results import simulate
from banditcore.simulation.scenario import Scenario
from benchmarks.harness import Row, seconds

RATES, DAILY, DAYS = [0.03, 0.03, 0.033], 25_000, 40  # 40 days is the engine's longest run
RUNS, ENGINE_RUNS = 1000, 10
POLICIES = {"even": "random"}
SLIDER_MOVES = {
    "as it opens": {},
    "a lift too small to find": {"lift": 0.02},
    "five close arms": {"arms": 5, "lift": 0.05},
    "a planned end": {"planned_end": True},
    "amounts, late, with a weekly cycle": {"baseline": 2, "sd": 12, "delay": 3, "weekend": 0.2},
    "10 arms": {"arms": 10},
    "180 days": {"days": 180, "daily": 5000},
}


def run() -> Iterator[Row]:
    for design in ("even", "thompson", "top-two-thompson", "successive-elimination"):
        scenario = Scenario(
            means=RATES,
            policies=[POLICIES.get(design, design)],
            horizon=DAILY * DAYS,
            batch=DAILY,
            floor=0.05,
            runs=ENGINE_RUNS,
        )
        engine = seconds(partial(simulate, scenario), 2) / ENGINE_RUNS
        settings = {"rates": RATES, "control": True, "days": DAYS, "floor": 0.05, "runs": RUNS}
        ours = seconds(partial(_designs, daily=DAILY, designs=[design], **settings)) / RUNS
        detail = f"{1e3 * ours:.2g} ms a run, against {1e3 * engine:.3g}"
        yield Row(f"{design}, against the engine", engine / ours, "times", 50, detail=detail)
    # Every run goes to the last day, so both do the same work.
    small, large = (
        seconds(partial(_designs, daily=daily, min_days=60, runs=300)) for daily in (10**4, 10**9)
    )
    yield Row("100,000 times the traffic", large / small, "times as long", at_most=1.5)
    for name, moved in SLIDER_MOVES.items():
        yield Row(f"The page's plan, {name}", seconds(partial(_sentence, **OPENING | moved)), "s")
    for world in ((1, 15_000, 0.1), (1.5, 5000, 0.3), (2, 5000, 0.7), (1.5, 1000, 0.7)):
        yield _on_revenue(*world)


def _on_revenue(log_spread: float, daily: int, lift: float, runs: int = 400) -> Row:
    """An even split of three arms on 3% buyers with lognormal baskets, drawn one by one."""
    rng, buying = np.random.default_rng(0), 0.03 * np.array([1, 1, 1 + lift])
    totals, shipped = Totals(*np.zeros((3, runs, 3))), np.full(runs, -1)
    for day in range(1, 61):
        buyers = rng.binomial(daily // 3, buying, (runs, 3)).ravel()
        basket, cell = (
            rng.lognormal(0, log_spread, buyers.sum()),
            np.arange(3 * runs).repeat(buyers),
        )
        sums = (np.bincount(cell, each, 3 * runs).reshape(runs, 3) for each in (basket, basket**2))
        totals += Totals(np.full((runs, 3), daily // 3), *sums)
        clock = Clock.of(np.ones((runs, day, 3)), np.arange(day + 1.0), 0, np.nan)
        found = standing(totals, 0, accuracy=1e-4, clock=clock)
        shipped = np.where((shipped < 0) & (day >= 7) & found.stops(), found.choice, shipped)
    mean = 0.03 * np.exp(log_spread**2 / 2)
    sd = np.sqrt(0.03 * np.exp(2 * log_spread**2) - mean**2)
    planned = plan(baseline=mean, sd=sd, lift=lift, daily=daily, designs=["even"]).designs[0]
    name = f"Best arm shipped: log spread {log_spread}, {daily:,} a day"
    detail = f"planned {planned.right_ship:.0%}"
    return Row(name, 100 * np.mean(shipped == 2), "% of runs", detail=detail)


def _designs(**settings: object) -> object:
    return plan(**settings).designs


def _sentence(**settings: object) -> str:
    return plan(**settings).sentence()
