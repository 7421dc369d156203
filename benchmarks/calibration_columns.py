"""Error rates of guardrails, spare columns and covariates.

Each world is an event log drawn here, with nothing of the product in it, and is looked at once.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

import banditcore as bc
from banditcore.inference.lift import contrast
from benchmarks.harness import Row

RUNS = 300
DAYS = 14
World = Callable[[np.random.Generator], pd.DataFrame]


def visitors(random, rows=8_000, share=0.5, **columns) -> pd.DataFrame:
    """`share` is B's chance of each visitor. The column `b` is dropped before reading."""
    b = columns.pop("b", random.random(rows) < share)
    day = np.datetime64("2026-03-02") + np.arange(len(b)) * DAYS // len(b)
    return pd.DataFrame({"date": day, "variant": np.where(b, "B", "control"), "b": b, **columns})


def winner(random, **given) -> pd.DataFrame:
    """B converts 15% against 10%, which is nearly seven standard errors."""
    log = visitors(random, **given)
    return log.assign(converted=(random.random(len(log)) < 0.1 + 0.05 * log.b) * 1)


def harmful(random, column: str, is_rate: bool = False, beside: int = 0) -> pd.DataFrame:
    """A winner that is worse by five standard errors, `beside` some guardrails that are level."""
    log = winner(random)
    error = np.sqrt(4 / len(log))
    if is_rate:
        worse = np.sin(np.arcsin(np.sqrt(0.03)) + 2.5 * error) ** 2
        log[column] = (random.random(len(log)) < np.where(log.b, worse, 0.03)) * 1
    else:
        log[column] = random.gamma(4, 50, len(log)) + 5 * 100 * error * log.b
    level = {f"errors_{each}": (random.random(len(log)) < 0.05) * 1 for each in "abcd"[:beside]}
    return log.assign(**level)


def cluttered(random, **given) -> pd.DataFrame:
    """Sound: 20 columns of noise, and outcomes that only follow the main one."""
    log = winner(random, **given)
    rows, bought = len(log), log.converted.to_numpy()
    kinds = [
        lambda: random.normal(size=rows),
        lambda: random.lognormal(0, 2, rows) * (random.random(rows) < 0.1),
        lambda: (random.random(rows) < 0.01) * 1,
        lambda: np.char.add("k", random.zipf(1.5, rows).clip(max=200).astype(str)),
        lambda: np.where(random.random(rows) < 0.3, np.nan, random.poisson(2, rows)),
    ]
    noise = {f"trait_{letter}": kinds[at % 5]() for at, letter in enumerate("abcdefghijklmnopqrst")}
    return log.assign(
        **noise,
        revenue=bought * random.lognormal(3.5, 0.6, rows),
        refunded=bought * (random.random(rows) < 0.3),
        basket=bought * random.integers(1, 6, rows),
        paid_with=np.where(bought, random.choice(["card", "cash"], rows), ""),
        session_duration=random.gamma(2, 60, rows) + 300 * bought,
    )


def moving_share(rows: int = 8_000) -> np.ndarray:
    return np.repeat(
        [0.15, 0.5, 0.85], np.diff(np.searchsorted(np.arange(rows) * DAYS // rows, [0, 5, 9, 14]))
    )


def position(random, rows=12_000) -> pd.DataFrame:
    """B is a fifth worse in every slot, and is mostly shown first."""
    log = visitors(random, rows)
    slot = 1 + random.binomial(2, np.where(log.b, 0.2, 0.7))
    rate = np.array([0, 0.2, 0.09, 0.04])[slot] * np.where(log.b, 0.8, 1)
    return log.assign(position=slot, converted=(random.random(rows) < rate) * 1)


def company(random, companies=60) -> pd.DataFrame:
    """Equal arms, dealt out to companies that differ in size and in rate."""
    sizes = np.ceil(random.lognormal(4.5, 0.7, companies)).astype(int)
    own = random.permutation(np.arange(companies).repeat(sizes))
    log = visitors(random, b=own % 2 == 1, company_id=np.char.add("c", own.astype(str)))
    rate = random.beta(2, 8, companies)[own]
    return log.assign(converted=(random.random(len(log)) < rate) * 1)


def unequal_before(random, rows=8_000) -> pd.DataFrame:
    """No effect, but B's visitors were better customers already."""
    log = visitors(random, rows)
    worth = random.gamma(4, 10, rows) * (1 + 0.12 * log.b)
    past, now = (worth * random.gamma(6, 1 / 6, rows) for _ in range(2))
    return log.assign(pre_revenue=past, revenue=now)


def with_a_past(random, kind: str, rows=6_000) -> pd.DataFrame:
    """B is 10% better. The split and the baseline move, and 40% of visitors have no past."""
    log, is_new = visitors(random, rows, moving_share(rows)), random.random(rows) < 0.4
    worth = random.gamma(2, 0.5, rows) * np.where(is_new, 0.6, 1.2) * np.linspace(0.8, 1.2, rows)
    log["pre_score"] = np.where(is_new, np.nan, worth * random.gamma(8, 1 / 8, rows))
    better = 1 + 0.1 * log.b
    if kind == "amount":
        return log.assign(revenue=20 * worth * better * random.gamma(3, 1 / 3, rows))
    rate = (0.15 * worth).clip(max=0.9) * better
    if kind == "rate":
        return log.assign(converted=(random.random(rows) < rate) * 1)
    views = 1 + random.poisson(6, rows)
    return log.assign(user_id=range(rows), views=views, clicks=random.binomial(views, rate))


def analyzed(log: pd.DataFrame, **settings):
    reward = next((name for name in ("converted", "revenue") if name in log), None)
    return bc.analyze(bc.read_log(log.drop(columns="b"), reward=reward), **settings)


def ships(world: World, runs: int, seed: int = 0) -> np.ndarray:
    logs = (world(np.random.default_rng([seed, run])) for run in range(runs))
    return np.array([analyzed(log).bandit().brief_verdict().ship == "B" for log in logs])


def held_up(world: World, runs: int, seed: int = 0) -> np.ndarray:
    """Of the runs that ship on the main metric alone, those that do not with every column."""
    found = []
    for log in (world(np.random.default_rng([seed, run])) for run in range(runs)):
        if analyzed(log).bandit().brief_verdict().ship == "B":
            found.append(False)
        elif analyzed(log[["date", "variant", "b", "converted"]]).bandit().brief_verdict().ship:
            found.append(True)
    return np.array(found)


def errors(kind: str, runs: int, seed: int = 0, adjusted: bool = True) -> tuple[np.ndarray, float]:
    """Each run's error in the lift, in its own standard errors, and the mean of those."""
    found = []
    for run in range(runs):
        log = with_a_past(np.random.default_rng([seed, run]), kind)
        board = analyzed(log if adjusted else log.drop(columns="pre_score")).bandit().leaderboard
        lifts = contrast(board.posterior, np.array([board.control]), 1.0).lift()
        lift, low, high = (each[board.arms.index("B")] for each in lifts)
        found.append(((lift - 0.1) / ((high - low) / 2), (high - low) / 2))
    return np.array(found)[:, 0], float(np.mean(found, axis=0)[1])


HARMS: dict[str, World] = {
    "latency": partial(harmful, column="latency_ms"),
    "unsubscribes, beside 4 level guardrails": partial(
        harmful, column="unsubscribed", is_rate=True, beside=4
    ),
    "an outcome of unknown direction": partial(harmful, column="session_duration"),
    "a column of unknown meaning": partial(harmful, column="zeta", is_rate=True),
}
SOUND: dict[str, World] = {
    "steady split": cluttered,
    "moving split": partial(cluttered, rows=12_000, share=moving_share(12_000)),
}
TRAPS: dict[str, World] = {
    "a worse item in a better position": position,
    "equal arms, assigned by company": company,
    "equal arms that differed beforehand": unequal_before,
}
KINDS = ("rate", "amount", "ratio")


def run() -> Iterator[Row]:
    for name, world in HARMS.items():
        shipped = 100 * ships(world, RUNS).mean()
        yield Row(f"Ships a harm of 5 s.e.: {name}", shipped, "% of runs", at_most=2)
    for name, world in SOUND.items():
        held = 100 * held_up(world, RUNS).mean()
        yield Row(f"Winner held up by 25 harmless columns: {name}", held, "% of runs", at_most=5)
    for name, world in TRAPS.items():
        yield Row(f"Ships {name}", 100 * ships(world, RUNS).mean(), "% of runs", at_most=3)
    for kind in KINDS:
        z = errors(kind, RUNS)[0]
        error, plain = (errors(kind, 20, adjusted=each)[1] for each in (True, False))
        detail = f"bias {z.mean():+.2f} s.e.; variance {(error / plain) ** 2:.2f} of the plain"
        yield Row(f"Errors with a covariate: {kind}", z.std(), "× the s.e.", 0.85, 1.1, detail)
