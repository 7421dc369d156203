"""Steps that several policies share."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from banditcore.simulation.policies.declaration import Random, State, rule
from banditcore.simulation.setting import Setting, ladder

if TYPE_CHECKING:
    from banditcore.arrays import Floats

WARM_UP = Setting(
    "warm_up", "Warm-up pulls of each arm", 1, 0, 100_000, (0, *ladder(1, 1000)),
    "Every arm is pulled this often before the policy takes over. An untried arm counts as 0.",
)  # fmt: skip
BONUS = Setting(
    "bonus", "Bonus size", 1.0, 0, 1000, (0.0, *ladder(0.02, 5)),
    "Multiplies the bonus for rarely pulled arms. 1 is the published size, for rewards of 0 to 1.",
)  # fmt: skip


def standard_normal(rng: Random) -> float:
    """Compiled, this is `ziggurat.standard_normal`, which draws the same values sooner."""
    return rng.standard_normal()


@rule
def random_index(rng: Random, count: int) -> int:
    """`rng.integers(count)` from the same 32 random bits, without the array that numba makes."""
    return int(rng.random(dtype=np.float32) * float(count))


@rule
def top_two(values: Floats, arms: int) -> tuple[int, float, float]:
    """The first arm with the highest value, that value, and the next highest."""
    winner, top, second = 0, -math.inf, -math.inf
    for arm in range(arms):
        winner = arm if values[arm] > top else winner
        top, second = max(top, values[arm]), max(second, min(top, values[arm]))
    return winner, top, second


@rule
def highest(values: Floats, arms: int, rng: Random) -> int:
    """The arm with the highest value. Ties break at random."""
    winner, top, second = top_two(values, arms)
    return winner if top > second else random_tie(values, arms, top, rng)


@rule
def random_tie(values: Floats, arms: int, top: float, rng: Random) -> int:
    ties = 0
    for arm in range(arms):
        ties += values[arm] == top
    skip, winner = random_index(rng, ties), 0
    for arm in range(arms):
        skip -= values[arm] == top
        winner += skip >= 0
    return winner


@rule
def propensity_of_highest(values: Floats, arms: int, arm: int) -> float:
    """The probability that `highest` returns `arm`."""
    ties = 0
    for other in range(arms):
        if values[other] > values[arm]:
            return 0.0
        ties += values[other] == values[arm]
    return 1 / ties


def propensity_by_score(s: State, arm: int) -> float:
    return propensity_of_highest(s.score, s.arms, arm)


@rule
def in_proportion(s: State, rng: Random) -> int:
    """An arm drawn with probability proportional to its score."""
    left = rng.random() * sum_of(s.score, s.arms)
    for arm in range(s.arms - 1):
        left -= s.score[arm]
        if left < 0:
            return arm
    return s.arms - 1


def propensity_in_proportion(s: State, arm: int) -> float:
    return s.score[arm] / sum_of(s.score, s.arms)


@rule
def sum_of(values: Floats, arms: int) -> float:
    total = 0.0
    for arm in range(arms):
        total += values[arm]
    return total


@rule
def divergence(p: float, q: float, gaussian: int, noise: float) -> float:
    """The Kullback-Leibler divergence from rewards with mean `p` to rewards with mean `q`."""
    if gaussian:
        return 0.5 * ((p - q) / noise) ** 2
    if p == q:
        return 0.0
    if q <= 0 or q >= 1:
        return math.inf
    from_successes = p * math.log(p / q) if p > 0 else 0.0
    from_failures = (1 - p) * math.log((1 - p) / (1 - q)) if p < 1 else 0.0
    return from_successes + from_failures
