"""A log of 5,000 experiments, against the analysis that each of its views starts from."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

import banditcore as bc
from banditscope.tables.summary import SummaryTable
from benchmarks.harness import Row, seconds

GROUPS, DAYS, ARMS = 5_000, 14, ("control", "B", "C")


def experiments(groups: int = GROUPS) -> pd.DataFrame:
    """Daily counts of 400 pulls an arm, whose rates differ by about 6%."""
    rng = np.random.default_rng(0)
    day, group, arm = np.indices((DAYS, groups, len(ARMS))).reshape(3, -1)
    rates = rng.uniform(0.02, 0.2, (groups, 1)) * rng.normal(1, 0.06, (groups, len(ARMS)))
    pulls = rng.poisson(400, len(day))
    return pd.DataFrame(
        {
            "date": np.datetime64("2026-03-01") + day,
            "group": group,
            "arm": np.array(ARMS)[arm],
            "pulls": pulls,
            "successes": rng.binomial(pulls, rates[group, arm]),
        }
    )


def run() -> Iterator[Row]:
    bc.analyze(bc.read_log(experiments(3))).to_dict()
    counts, made = experiments(), []
    base = seconds(lambda: made.append(bc.analyze(bc.read_log(counts))), 1)
    yield Row(f"Reading and analysing {GROUPS:,} groups", base, "s")
    analysis = made[0]
    views = {
        "Every group's status": lambda: analysis.summary,
        "The Overview's table, with its forecasts": lambda: SummaryTable(analysis).frame,
        "Every status again, after one tolerance moved": lambda: (
            replace(analysis, tolerance={"0": 0.01}).summary
        ),
        "The JSON, with the other forecasts": analysis.to_dict,
    }
    for name, view in views.items():
        taken = seconds(view, 1)
        yield Row(f"{name} / analysing", taken / base, "×", detail=f"{taken:.2f} s")
