"""Many simulated tests as the groups of one log, looked at every day by the product's own rule."""

from collections.abc import Callable
from typing import Any

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.decision.ranking import rank_arms
from banditcore.history import History
from banditcore.history.provenance import Reading

START = np.datetime64("2026-03-02")


def date_of(day: int) -> str:
    """Days count from 1."""
    return str(START + day - 1)


def daily_log(
    pulls: Floats, successes: Floats, listed: Flags | None = None, dated: bool = True
) -> History:
    """From tables of shape (runs, days, arms). Arm 0 is the control.

    Only `listed` cells get a row: by default, those with pulls.
    """
    runs, _, arms = pulls.shape
    day, run, arm = np.nonzero((pulls > 0 if listed is None else listed).swapaxes(0, 1))
    return History.from_counts(
        ["control", *(f"v{each}" for each in range(1, arms))] * runs,
        groups=np.arange(runs).repeat(arms).astype(str).tolist(),
        arm=run * arms + arm,
        step=day + 1,
        time=(START + day).astype("datetime64[us]") if dated else None,
        pulls=pulls[run, day, arm],
        successes=successes[run, day, arm],
        reading=Reading("counts", "Simulated.", "time" if dated else "step"),
    )


def first_stops(
    log_on: Callable[[Integers, int], History],
    runs: int,
    days: int,
    keeps_end_a_test: bool = True,
    **settings: Any,
) -> Floats:
    """The day on which each run ships a challenger, or infinity.

    `log_on` gives some runs' log up to a day. A run that is told to keep its control ends there,
    unless its user is taken to go on looking.
    """
    shipped, running = np.full(runs, np.inf), np.arange(runs)
    for day in range(1, days + 1):
        history = log_on(running, day)
        stops, wins = np.zeros((2, len(running)), bool)
        for batch in {board.boards for board in rank_arms(history, **settings)}:
            standing, groups = batch.standing, batch.evidence.groups
            stops[groups] = standing.stops()
            wins[groups] = stops[groups] & (standing.choice != standing.control)
        shipped[running[wins]] = day
        running = running[~(stops if keeps_end_a_test else wins)]
        if not len(running):
            break
    return shipped


def thompson_on_totals(
    pulls: Floats, successes: Floats, live: Flags, floor: float, rng: Any
) -> Floats:
    """The usual bandit's shares, from lifetime totals of shape (runs, arms)."""
    draws = rng.beta(1 + successes, 1 + pulls - successes, (400, *pulls.shape)) * live
    wins = (draws.argmax(-1)[..., None] == np.arange(pulls.shape[-1])).mean(0)
    return live * (floor + (1 - live.sum() * floor) * wins)
