"""Days to a shown win, beside the real gbstats on the same seeded tests, looking daily.

Each world has the lift that one look on day 28 finds with 80% power. gbstats pins an old NumPy, so
it has an environment of its own: `make benchmark` builds it, or GBSTATS_PYTHON names its Python.
"""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import banditcore as bc
from banditcore.arrays import Floats, Integers
from banditcore.history import History
from benchmarks.daily_looks import START, daily_log, date_of, first_stops
from benchmarks.harness import Row

PLANNED_DAYS, PEER_DAYS, OUR_DAYS = 28, 50, 35  # each watched until past its median
POWER_Z = 1.96 + 0.8416
RATE, DAILY, RUNS = 0.04, 12_000, 4_000
SHOP_DAILY, SHOP_RUNS = 400, 300
NEW_VISITORS = 0.4
# Its default tests the relative lift, which shows a win a little later than the difference does.
_ABSOLUTE = {"difference_type": "absolute"}
_PEER = Path(__file__).with_name("gbstats_peer.py")
_PYTHON = Path(os.environ.get("GBSTATS_PYTHON", _PEER.parents[1] / ".venv-gbstats/bin/python"))


def conversions(runs: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Pulls and successes, of shape (runs, days, arms)."""
    gap = 0.0
    for _ in range(3):
        variance = RATE * (1 - RATE) + (RATE + gap) * (1 - RATE - gap)
        gap = POWER_Z * np.sqrt(variance / (PLANNED_DAYS * DAILY / 2))
    pulls = rng.multinomial(DAILY, [0.5, 0.5], (runs, PEER_DAYS))
    return pulls * 1.0, rng.binomial(pulls, [RATE, RATE + gap]) * 1.0


def our_days(pulls: Floats, successes: Floats, planned: bool) -> Floats:
    def log_on(runs: Integers, day: int) -> History:
        return daily_log(pulls[runs, :day], successes[runs, :day])

    if planned:
        return first_stops(log_on, len(pulls), PLANNED_DAYS, ends=date_of(PLANNED_DAYS))
    return first_stops(log_on, len(pulls), OUR_DAYS)


def shoppers(
    shape: tuple[int, ...], lift: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Revenue, and last month's, which new visitors lack. The keen buy more, and more often."""
    keenness = rng.lognormal(-0.5, 1, shape)

    def spend(chance: Floats) -> Floats:
        basket = 30 * np.sqrt(keenness) * rng.lognormal(0, 0.8, shape)
        return np.round((rng.random(shape) < chance * keenness) * basket, 2)

    before = spend(np.array(0.4))
    return spend(0.1 * (1 + lift)), np.where(rng.random(shape) < NEW_VISITORS, np.nan, before)


def peer_days(totals: Floats, **config: object) -> Floats:
    """`totals` are each day's, of shape (runs, days, arms, sums)."""
    given = json.dumps({"config": config, "runs": totals.cumsum(axis=1).tolist()})
    done = subprocess.run(
        [_PYTHON, "-I", _PEER], input=given, text=True, stdout=subprocess.PIPE, check=True
    )
    return np.array([day or np.inf for day in json.loads(done.stdout)])


def _row(name: str, ours: Floats, theirs: Floats, at_most: float | None = None) -> Row:
    mine, peer = (np.quantile(days, 0.5, method="inverted_cdf") for days in (ours, theirs))
    shown = [f"{np.mean(days <= PLANNED_DAYS):.0%}" for days in (ours, theirs)]
    detail = f"day {mine:g} against {peer:g}; shown by day 28 in {' against '.join(shown)}"
    return Row(name, mine / peer, "of its days", at_most=at_most, detail=detail)


def _on_conversions() -> Iterator[Row]:
    pulls, successes = conversions(RUNS, np.random.default_rng(25))
    totals = np.stack([pulls, successes], -1)
    default, absolute = peer_days(totals), peer_days(totals, **_ABSOLUTE)
    tuned = peer_days(totals, sequential_tuning_parameter=PLANNED_DAYS * DAILY, **_ABSOLUTE)
    open_ended, planned = (our_days(pulls, successes, each) for each in (False, True))
    yield _row("No end date, against its default", open_ended, default, 0.68)
    yield _row("A planned end, against its default", planned, default, 0.58)
    yield _row("No end date, against it on differences", open_ended, absolute, 0.68)
    yield _row("A planned end, against it on differences", planned, absolute, 0.58)
    yield _row("No end date, against it tuned to day 28", open_ended, tuned)


def _on_revenue() -> Iterator[Row]:
    """Both get the same covariate, and one cap: the 99th percentile of orders before the test."""
    rng = np.random.default_rng(26)
    earlier = shoppers((1_000_000,), np.zeros(1), rng)[0]
    cap = round(np.quantile(earlier[earlier > 0], 0.99))
    capped = np.minimum(earlier, cap)
    lift = POWER_Z * capped.std() / capped.mean() * np.sqrt(4 / (PLANNED_DAYS * SHOP_DAILY))
    arm = rng.integers(2, size=(PEER_DAYS, SHOP_RUNS, SHOP_DAILY), dtype=np.int8)
    revenue, before = shoppers(arm.shape, lift * arm, rng)

    def log_on(runs: Integers, day: int) -> History:
        days, run, _ = np.indices((day, len(runs), SHOP_DAILY)).reshape(3, -1)
        columns = {
            "date": (START + days).astype("datetime64[s]"),
            "group": pd.Categorical.from_codes(run, [f"{each:04}" for each in runs]),
            "arm": pd.Categorical.from_codes(arm[:day, runs].ravel(), ["control", "B"]),
            "revenue": revenue[:day, runs].ravel(),
            "pre_revenue": before[:day, runs].ravel(),
        }
        return bc.read_log(pd.DataFrame(columns), covariate="pre_revenue", cap=str(cap))

    y, x = np.minimum(revenue, cap), np.minimum(np.nan_to_num(before), cap)
    sums = [
        [(each * (arm == a)).sum(-1).T for a in (0, 1)] for each in (1, y, y * y, x, x * x, x * y)
    ]
    totals = np.array(sums).transpose(2, 3, 1, 0)
    ours = first_stops(log_on, SHOP_RUNS, OUR_DAYS)
    tuned = peer_days(totals, sequential_tuning_parameter=PLANNED_DAYS * SHOP_DAILY, **_ABSOLUTE)
    yield _row("Revenue with a covariate and a cap, against it tuned", ours, tuned, 1)


def run() -> Iterator[Row]:
    if not _PYTHON.exists():
        yield Row("gbstats is not installed", np.nan, "", at_most=1, detail="run make benchmark")
        return
    yield from _on_conversions()
    yield from _on_revenue()
