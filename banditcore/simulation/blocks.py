"""Divides a scenario's runs into blocks, each with its own random streams, and plays one.

Blocks follow from the scenario alone, so threads cannot change a result. Shared links depend on
their size and seeding: changing either changes every result.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.interpreted import attempt_in_python, can_do_without
from banditcore.simulation.agent import Agent, by_address, compiled_in, in_python, new_agent
from banditcore.simulation.engine import Pulls, Rngs, Totals, World, engine_for, play_queued
from banditcore.simulation.own_policy import Callback, bad_arm
from banditcore.simulation.policies import PolicySpec
from banditcore.simulation.policies.declaration import Random
from banditcore.simulation.scenario import Scenario
from banditcore.simulation.world import CHANGES

CHECKPOINTS = 200
_BLOCK_PULLS = 2**17
_CHOICES, _REWARDS, _MEANS, _ORDERS = range(4)
# What the slower ways to play get through in the time that the next one takes to compile.
PYTHON_ALLOWANCE = 300_000  # pulls × arms
_GENERAL_LOOP_ALLOWANCE = 100_000_000  # pulls

Loop = Callable[[Agent, World, Rngs, Pulls, Totals, int], None]


@dataclass(frozen=True, eq=False)
class PlayedBlock:
    agent: Agent
    world: World
    pulls: Pulls
    totals: Totals


def checkpoints(horizon: int) -> Integers:
    count = min(horizon, CHECKPOINTS)
    return np.arange(1, count + 1) * horizon // count


def blocks(scenario: Scenario) -> list[range]:
    size = max(1, _BLOCK_PULLS // scenario.horizon)
    runs = range(scenario.runs)
    return [runs[first : first + size] for first in runs[::size]]


def run_means(scenario: Scenario) -> Floats:
    """Each run's means at the start and after any change: shape (2, runs, arms)."""
    shape = (scenario.runs, 2, scenario.arm_count)
    if scenario.means:
        return np.broadcast_to([scenario.means, scenario.final_means], shape).swapaxes(0, 1)
    rng = stream(scenario.seed, _MEANS, 0)
    offsets = rng.standard_normal(shape) if scenario.gaussian else rng.uniform(-1, 1, shape)
    offsets[:, 0] = -np.sort(-offsets[:, 0])
    return (scenario.centre + scenario.spread * offsets).swapaxes(0, 1)


def play_block(
    scenario: Scenario, spec: PolicySpec, means: Floats, runs: range, stop: int = 0
) -> PlayedBlock:
    """Plays a block, or its first runs. With `stop`, the last run is recorded up to that pull.

    The same source runs in Python, in the general compiled loop, or in a loop compiled for this
    policy. All three give the same results. Each is faster than the last, and slower to get ready.
    """
    play = partial(_play_block, scenario, spec, means, runs, stop)
    policy, pulls = spec.policy, len(runs) * scenario.horizon
    suits_python = len(runs) == 1 and not spec.factory
    if suits_python and can_do_without(play_queued, pulls * scenario.arm_count, PYTHON_ALLOWANCE):
        with attempt_in_python():
            return play(partial(in_python, play_queued))
    if stop or scenario.delay or scenario.batch > 1 or policy.needs_propensity:
        return play(partial(by_address, play_queued))
    own_loop = engine_for(policy.choose, policy.learn)
    if can_do_without(own_loop, pulls, _GENERAL_LOOP_ALLOWANCE):
        return play(partial(by_address, play_queued))
    return play(partial(compiled_in, own_loop))


def _play_block(
    scenario: Scenario, spec: PolicySpec, means: Floats, runs: range, stop: int, loop: Loop
) -> PlayedBlock:
    horizon, arms = scenario.horizon, scenario.arm_count
    noise = scenario.noise if scenario.gaussian else None
    agent = new_agent(spec, arms, horizon, noise=noise, floor=scenario.floor, propensities=stop > 0)
    change_times = {"abrupt": scenario.change_step, "drift": horizon - 1}
    world = World(
        means=means[0, runs.start : runs.stop].copy(),
        final_means=means[1, runs.start : runs.stop].copy(),
        now=np.zeros(arms),
        sent_before=np.zeros(arms),
        change=list(CHANGES).index(scenario.change),
        change_time=change_times.get(scenario.change, scenario.period),
        delay=scenario.delay,
        batch=scenario.batch,
    )
    ring = 1 << (max(stop, min(horizon, scenario.delay + scenario.batch)) - 1).bit_length()
    pulls = Pulls(
        np.zeros(ring, np.int64), np.zeros(ring), np.full(ring, np.nan), np.zeros(ring, np.int8)
    )
    steps = checkpoints(horizon)
    totals = Totals(
        steps=steps,
        regret=np.zeros((len(runs), len(steps))),
        served=np.zeros((len(steps), arms)),
        on_best=np.zeros(len(steps)),
        reward=np.zeros(len(runs)),
        oracle=np.zeros(len(runs)),
        right_pick=np.zeros(len(runs)),
        estimates=np.zeros((len(runs), arms)),
    )
    rngs = _rngs(scenario, runs.start)
    # Drawn arms are listed best first, which would reward a class that breaks ties by position.
    is_shuffled = spec.factory and not scenario.means
    shuffler = stream(scenario.seed, _ORDERS, runs.start) if is_shuffled else None
    with supervised(spec, agent, rngs.choice, shuffler):
        loop(agent, world, rngs, pulls, totals, stop)
    return PlayedBlock(agent, world, pulls, totals)


def _rngs(scenario: Scenario, first_run: int) -> Rngs:
    if scenario.paired:
        return Rngs(*(stream(scenario.seed, use, first_run) for use in (_CHOICES, _REWARDS)))
    if first_run == 0:
        rng = np.random.Generator(np.random.PCG64(scenario.seed))
    else:
        rng = stream(scenario.seed, _CHOICES, first_run)
    return Rngs(rng, rng)


@contextmanager
def supervised(
    spec: PolicySpec, agent: Agent, rng: Random, shuffler: np.random.Generator | None = None
) -> Iterator[None]:
    """Connects a policy in plain Python, and reports any policy's fault by name and step."""
    callback = Callback(spec, agent, rng, shuffler) if spec.factory else None
    yield
    if callback and callback.failure:
        raise callback.failure
    if agent.state["failed"][0]:
        raise bad_arm(spec, agent, int(agent.state["bad_arm"][0]))


def stream(seed: int, use: int, first_run: int) -> np.random.Generator:
    """SFC64 is NumPy's fastest generator."""
    sequence = np.random.SeedSequence(seed, spawn_key=(use, first_run))
    return np.random.Generator(np.random.SFC64(sequence))
