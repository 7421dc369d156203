"""The engine against vectorised NumPy, a jitted JAX scan and PyMAB, and for every policy."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import product

import numpy as np

from banditcore.simulation.policies import POLICIES, PolicyLike
from banditcore.simulation.results import simulate
from banditcore.simulation.scenario import Scenario
from benchmarks.harness import Row, seconds
from benchmarks.simulation_peers import jax_regret, numpy_regret, pymab_regret

PEER_RUNS = 10  # PyMAB plays runs one after another, so its rate does not depend on their number
COMPARED = ("epsilon-greedy", "ucb1", "thompson", "kl-ucb")
TIMES_NUMPY, TIMES_PYMAB = 4, 50


class RoundRobin:
    def __init__(self, arms: int, rng: np.random.Generator) -> None:
        self.arms, self.rewards = arms, 0

    def choose(self) -> int:
        return self.rewards % self.arms

    def update(self, arm: int, reward: float) -> None:
        self.rewards += 1


def run() -> Iterator[Row]:
    has_jax, has_pymab = bool(find_spec("jax")), bool(find_spec("pymab"))
    for (low, high), policy in product([(0.1, 0.9), (0.02, 0.05)], POLICIES):
        race = _Race(policy, 10, low, high, horizon=10_000, runs=1000)
        yield race.row
        if policy in COMPARED:
            yield race.against("NumPy", numpy_regret, TIMES_NUMPY, repeats=1)
        if policy in COMPARED and has_pymab:
            yield race.against("PyMAB", pymab_regret, TIMES_PYMAB, repeats=2, runs=PEER_RUNS)
    # These take milliseconds, and a seeded stream cannot be vectorised across runs: no targets.
    for policy, arms, horizon in product(COMPARED[:2], (2, 12, 50), (200, 1000, 5000)):
        race = _Race(policy, arms, 0.02, 0.03, horizon, runs=1000)
        yield race.row
        yield race.against("NumPy", numpy_regret)
        if has_jax:
            yield race.against("JAX", jax_regret)
    own = _Race(RoundRobin, 10, 0.1, 0.9, horizon=10_000, runs=50)
    yield own.row
    if has_pymab:
        yield own.against("PyMAB's ε-greedy", pymab_regret, 1, runs=PEER_RUNS, policy=COMPARED[0])


class _Race:
    def __init__(
        self, policy: PolicyLike, arms: int, low: float, high: float, horizon: int, runs: int
    ) -> None:
        self.means = np.linspace(low, high, arms)
        self.scenario = Scenario(
            means=list(self.means), policies=[policy], horizon=horizon, runs=runs
        )
        regret = simulate(self.scenario).outcomes[0].curve[-1]
        repeats = 3 if policy in COMPARED else 1
        self.rate = self.scenario.pulls / seconds(partial(simulate, self.scenario), repeats)
        name = f"{self.scenario.specs[0]}, {arms} means {low}–{high}, {horizon:,} pulls"
        self.row = Row(name, self.rate / 1e6, "M pulls/s", detail=f"regret {regret:.1f}")

    def against(
        self,
        peer: str,
        play: Callable[..., float],
        target: float | None = None,
        *,
        repeats: int = 3,
        runs: int = 0,
        policy: str = "",
    ) -> Row:
        horizon, runs = self.scenario.horizon, runs or self.scenario.runs
        work = partial(play, policy or self.scenario.specs[0].name, self.means, horizon, runs)
        regrets = []
        peer_rate = horizon * runs / seconds(lambda: regrets.append(work()), repeats)
        detail = f"{peer_rate / 1e6:.3g} M pulls/s, regret {regrets[0]:.1f}"
        return Row(f"  against {peer}", self.rate / peer_rate, "times", target, detail=detail)
