"""What a learning policy would have earned on a log, by rejection sampling."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from banditcore.arrays import Floats, Integers
from banditcore.compiled import in_parallel
from banditcore.errors import InputError
from banditcore.interpreted import attempt_in_python, can_do_without
from banditcore.simulation.agent import by_address, in_python, new_agent
from banditcore.simulation.blocks import PYTHON_ALLOWANCE, stream, supervised
from banditcore.simulation.engine import play_log
from banditcore.simulation.policies import PolicyLike, PolicySpec
from banditcore.simulation.policies.declaration import MAX_ARMS
from banditcore.simulation.setting import checked_number
from banditcore.simulation.world import WORLD


@dataclass(frozen=True, eq=False)
class Replay:
    events: tuple[Integers, ...]  # for each run, the indices of the events that it kept
    kept: Integers  # (runs,)
    reward: Floats  # (runs,), summed over the kept events
    pulls: Integers  # (runs, arms)


def replay(
    policy: PolicyLike,
    arm_count: int,
    arm: ArrayLike,
    reward: ArrayLike,
    accept: ArrayLike,
    *,
    runs: int = 20,
    seed: int = 1,
    horizon: int | None = None,
    noise: float | None = None,
) -> Replay:
    """Keeps event i with probability `accept[i]` if the policy picks its arm, and learns from it.

    With `accept` inversely proportional to the logged propensity, the kept events are
    distributed as the policy's own run would be. A run ends after `horizon` kept events.
    Rewards are from 0 to 1, unless `noise` gives the standard deviation of amounts.
    """
    spec = PolicySpec.parse(policy)
    checked_number("The number of arms to replay", arm_count, 2, MAX_ARMS, whole=True)
    runs, seed = int(WORLD["runs"].checked(runs)), int(WORLD["seed"].checked(seed))
    arms, rewards, odds = (  # of one kind each, or numba would compile the loop again
        np.require(values, kind, ["C", "A", "W", "E"])
        for values, kind in ((arm, np.int64), (reward, float), (accept, float))
    )
    if not (arms.ndim == 1 and arms.shape == rewards.shape == odds.shape):
        raise InputError("arm, reward and accept need one value for each event.")
    low, high = (0, 1) if noise is None else (-1e100, 1e100)
    limits = {
        "arm": (arms, 0, arm_count - 1),
        "reward": (rewards, low, high),
        "accept": (odds, 0, 1),
    }
    for name, (values, lowest, highest) in limits.items():
        if not np.all((values >= lowest) & (values <= highest)):
            raise InputError(f"Every {name} must be from {lowest} to {highest}.")
    expected = max(arm_count, round(odds.sum() / arm_count))

    def play(run: int, loop: Callable[..., None]) -> Integers:
        kept = np.zeros(len(arms), bool)
        agent = new_agent(spec, arm_count, horizon or expected, noise=noise)
        rng = stream(seed, 0, run)
        with supervised(spec, agent, rng):
            loop(agent, rng, arms, rewards, odds, kept)
        return np.flatnonzero(kept)[:horizon]

    def kept_in(run: int) -> Integers:
        if is_small:
            with attempt_in_python():
                return play(run, partial(in_python, play_log))
        return play(run, partial(by_address, play_log))

    work = runs * len(arms) * arm_count
    is_small = not spec.factory and can_do_without(play_log, work, PYTHON_ALLOWANCE)
    events = tuple(map(kept_in, range(runs)) if spec.factory else in_parallel(kept_in, range(runs)))
    return Replay(
        events=events,
        kept=np.array([len(kept) for kept in events]),
        reward=np.array([rewards[kept].sum() for kept in events]),
        pulls=np.array([np.bincount(arms[kept], minlength=arm_count) for kept in events]),
    )
