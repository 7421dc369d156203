"""Plays all the runs of single policies on the shared threads, and sums up each policy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.compiled import CORES, a_few_ahead, in_parallel
from banditcore.simulation.blocks import blocks, checkpoints, play_block, run_means
from banditcore.simulation.engine import Totals
from banditcore.simulation.scenario import Scenario
from banditcore.text.display import displayed

Progress: TypeAlias = Callable[[float], object]

_BLOCKS_AHEAD = 3 * CORES
_REGRETS_A_TASK = 50_000


@displayed()
@dataclass(frozen=True, eq=False)
class Outcome:
    """One policy's results. Regret is pseudo-regret: the best mean less the pulled mean, summed."""

    # One value a run, at the horizon.
    regret: Floats
    reward: Floats
    # Means over the runs.
    oracle: float  # what always pulling the best arm is expected to earn
    right_pick: float  # how often the arm with the best final estimate is the best arm
    pulls: Floats  # one value an arm
    estimates: Floats  # one value an arm, over the runs that have one
    # One value a checkpoint.
    curve: Floats  # mean regret
    curve_se: Floats
    low: Floats  # a tenth of the runs have less regret
    high: Floats  # a tenth have more
    on_best: Floats  # share of the pulls since the last checkpoint
    allocation: Floats  # likewise, shape (checkpoints, arms)

    @property
    def regret_se(self) -> float:
        return float(self.curve_se[-1])


# `memo(key, compute)` returns `compute()`, or what it returned for that key before.
Memo: TypeAlias = Callable[[Scenario, Callable[[], Outcome]], Outcome]


def one_policy_each(scenario: Scenario) -> list[Scenario]:
    """The scenario once for each policy, alone. A policy's results do not depend on its rivals."""
    return [scenario.replace(policies=[spec], names=()) for spec in scenario.specs]


def play_policies(
    scenarios: Sequence[Scenario],
    memo: Memo | None = None,
    progress: Progress | None = None,
    means: Floats | None = None,
) -> list[Outcome]:
    """`means`, shaped as by `run_means`, replaces the scenarios' own, and then `memo` is unused."""
    outcomes, done, total = [], 0, sum(scenario.pulls for scenario in scenarios)

    def play(scenario: Scenario, done: int) -> Outcome:
        def report(runs: int) -> None:
            if progress:
                progress((done + runs * scenario.horizon) / total)

        own_means = run_means(scenario) if means is None else means
        return _summarize(scenario, _play_blocks(scenario, own_means, report))

    for scenario in scenarios:
        compute = partial(play, scenario, done)
        outcomes.append(memo(scenario, compute) if memo and means is None else compute())
        done += scenario.pulls
    return outcomes


def _play_blocks(
    scenario: Scenario, means: Floats, report: Callable[[int], None]
) -> Iterator[Totals]:
    """`report` is called before each block is awaited, and may raise to cancel."""
    play, every = partial(play_block, scenario, scenario.specs[0], means), blocks(scenario)
    # Plain Python gains nothing from threads, and may be unsafe on them.
    is_plain = scenario.specs[0].factory is not None
    played = map(play, every) if is_plain else a_few_ahead(play, every, _BLOCKS_AHEAD)
    for runs in every:
        report(runs.start)
        yield next(played).totals


def _summarize(scenario: Scenario, block_totals: Iterator[Totals]) -> Outcome:
    runs, steps = scenario.runs, checkpoints(scenario.horizon)
    served, on_best = np.zeros((len(steps), scenario.arm_count)), np.zeros(len(steps))
    curves, by_run = [], []
    for totals in block_totals:
        served += totals.served
        on_best += totals.on_best
        curves.append(totals.regret)
        by_run.append(
            (
                totals.regret[:, -1],
                totals.reward,
                totals.oracle,
                totals.right_pick,
                totals.estimates,
            )
        )
    regret, reward, oracle, right_pick, estimates = map(np.concatenate, zip(*by_run, strict=True))
    pulls_between = runs * np.diff(steps, prepend=0)
    pieces = np.array_split(range(len(steps)), -(-runs * len(steps) // _REGRETS_A_TASK))
    each = in_parallel if len(pieces) > 1 else map
    curve, variance, low, high = np.hstack(list(each(partial(_across_runs, curves), pieces)))
    with np.errstate(invalid="ignore"):  # no run has an estimate, or there is only one run
        estimate = np.nansum(estimates, axis=0) / np.isfinite(estimates).sum(axis=0)
        curve_se = np.sqrt(variance / (runs - 1))
    return Outcome(
        regret=regret,
        reward=reward,
        oracle=float(oracle.mean()),
        right_pick=float(right_pick.mean()),
        pulls=served.sum(axis=0) / runs,
        estimates=estimate,
        curve=curve,
        curve_se=curve_se,
        low=low,
        high=high,
        on_best=on_best / pulls_between,
        allocation=served / pulls_between[:, None],
    )


def _across_runs(curves: list[Floats], columns: Integers) -> Floats:
    """The mean, variance, and 10th and 90th percentiles of regret at neighbouring checkpoints."""
    regret = np.concatenate([block[:, columns[0] : columns[-1] + 1] for block in curves])
    figures = [regret.mean(axis=0), regret.var(axis=0)]
    by_step, tenth = regret.T.copy(), (len(regret) - 1) // 10
    for place in (tenth, len(regret) - 1 - tenth):
        by_step.partition(place)  # one place at a time, which NumPy does with vector instructions
        figures.append(by_step[:, place].copy())
    return np.array(figures)
