"""Off-policy estimates for fixed allocations, from rewards weighted by 1 / propensity."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.compiled import kernel
from banditcore.history import Decisions
from banditcore.text.numbers import count, percent
from banditcore.whatif.estimate import Interval, RewardScale

MIN_SAMPLE_SIZE = 50
# Weights average 1 where the logging policy could have served all that the allocation would.
MEAN_WEIGHT = (0.75, 1.33)
BEYOND_CHANCE = 2.58  # standard errors
_MIN_PROPENSITY = 1e-100


@dataclass(frozen=True, eq=False)
class WeightedSums:
    """One value an arm, summed over its pulls, with w = 1 / propensity and reward r.

    `robust` sums m + w (r − m) over every event of the log, where the model m is the arm's mean
    reward before that event, and `robust_squares` sums (w (r − m))².
    """

    events: int
    w: Floats
    wr: Floats
    ww: Floats
    wwr: Floats
    wwrr: Floats
    robust: Floats
    robust_squares: Floats


@dataclass(frozen=True)
class FixedEstimate:
    """A fixed allocation's mean reward. If `declined` gives a reason, there are no estimates."""

    allocation: str
    effective_sample_size: float
    snips: Interval | None = None
    doubly_robust: Interval | None = None
    declined: str | None = None

    def to_dict(self) -> dict[str, Any]:
        keys = {"snips": "self_normalised", "effective_sample_size": "effective_pulls"}
        return {keys.get(name, name): value for name, value in asdict(self).items()}


class Hindsight(NamedTuple):
    """A leader's mean as the ranking `observed` it, and as it is `expected` with luck taken out."""

    observed: float
    expected: float

    def corrected(self, estimate: float, variance: float) -> float:
        """A weighted estimate is luckier still, since rewards at low propensities are what made
        the arm a leader. So of its gap from the ranking, only what chance cannot explain is kept.
        """
        gap = estimate - self.observed
        noise = BEYOND_CHANCE**2 * variance
        return self.expected + (gap - noise / gap if gap**2 > noise else 0.0)


def weighted_sums(decisions: Decisions, arms: int) -> WeightedSums:
    sums = np.zeros((7, arms))
    reward = decisions.reward.astype(float)
    weight = 1 / np.maximum(decisions.propensity, _MIN_PROPENSITY, dtype=float)
    events = decisions.counts.cumsum()
    model = np.full(arms, reward.mean())
    _add_up(decisions.arm.astype(np.int64), reward, weight, events, model, sums)
    return WeightedSums(round(events[-1]), *sums)


@kernel
def _add_up(
    arm: Integers, reward: Floats, weight: Floats, events: Floats, model: Floats, sums: Floats
) -> None:
    # The model sees only earlier rewards, so the estimate stays unbiased under adaptive logging.
    seen, counted = np.zeros(len(model)), np.zeros(len(model))
    for event in range(len(arm)):
        a, r, w = arm[event], reward[event], weight[event]
        correction = w * (r - model[a])
        sums[0, a] += w
        sums[1, a] += w * r
        sums[2, a] += w * w
        sums[3, a] += w * w * r
        sums[4, a] += w * w * r * r
        sums[5, a] += correction + model[a] * (events[event] - counted[a])
        sums[6, a] += correction * correction
        counted[a] = events[event]
        seen[a] += 1
        model[a] += (r - model[a]) / (seen[a] + 1)
    for a in range(len(model)):
        sums[5, a] += model[a] * (events[-1] - counted[a])


def estimate_allocation(
    sums: WeightedSums,
    name: str,
    share: Floats,
    scale: RewardScale,
    hindsight: Hindsight | None = None,
) -> FixedEstimate:
    """The mean reward of serving each arm with its `share`, over the log's own moments.

    `hindsight` is for an arm that was chosen because it looked good in this log.
    """
    squared = share**2
    weight, weight_squares = float(share @ sums.w), float(squared @ sums.ww)
    effective = weight**2 / weight_squares if weight > 0 else 0.0
    if effective < MIN_SAMPLE_SIZE:
        reason = f"The log is worth {count(int(effective))} of the {MIN_SAMPLE_SIZE} pulls needed."
        return FixedEstimate(name, effective, declined=reason)
    if mismatch := poor_overlap(weight / sums.events):
        return FixedEstimate(name, effective, declined=mismatch)

    rate = float(share @ sums.wr) / weight
    scatter = float(squared @ (sums.wwrr - 2 * rate * sums.wwr + rate**2 * sums.ww))
    robust = float(share @ sums.robust) / sums.events
    robust_variance = float(squared @ sums.robust_squares) / sums.events**2
    estimates = [
        scale.interval(
            hindsight.corrected(mean, variance) if hindsight else mean, effective, variance
        )
        for mean, variance in ((rate, scatter / weight**2), (robust, robust_variance))
    ]
    return FixedEstimate(name, effective, estimates[0], estimates[1])


def poor_overlap(mean_weight: float) -> str | None:
    if mean_weight < MEAN_WEIGHT[0]:
        return f"The log covers only {percent(mean_weight)} of the traffic that this would serve."
    if mean_weight > MEAN_WEIGHT[1]:
        return "Arms were served more often than their propensities allow for."
    return None
