"""What the bandit has earned over splitting the same traffic equally."""

import math
from dataclasses import dataclass

import numpy as np

from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.traffic import RecentTraffic
from banditcore.logs.vocabulary import reward_nouns
from banditcore.text.numbers import percent

MAX_DRAWS, MIN_DRAWS = 1_000, 100
DRAW_BUDGET = 400_000  # draws × arms
NEGLIGIBLE = 0.002  # of what an equal split would earn


@dataclass(frozen=True)
class Gain:
    """Extra successes, or extra reward, with a 95% interval, and what an equal split would bring.

    It is not turned round where less is better.
    """

    successes: float
    low: float
    high: float
    baseline: float
    is_amount: bool
    sign: int
    nouns: tuple[str, str] = ("success", "successes")

    def to_dict(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("successes", "low", "high", "baseline")}

    def sentence(self) -> str:
        verb = "earned" if self.sign > 0 else "cost"
        least = 0.0 if self.is_amount else 1.5
        if max(-self.low, self.high) <= max(least, NEGLIGIBLE * abs(self.baseline)):
            return f"The traffic has {verb} about what an equal split would have."
        digits = 1 - math.floor(math.log10(max(self.high - self.low, least, 1e-9)))
        digits = digits if self.is_amount else min(digits, 0)

        def shown(value: float) -> str:
            return f"{round(value, digits):z,.{max(digits, 0)}f}"

        noun = "in total" if self.is_amount else self.nouns[1]
        span = f"{shown(self.low)} to {shown(self.high)}"
        if shown(abs(self.successes)) == "1" and not self.is_amount:
            noun = self.nouns[0]
        if self.low < 0 < self.high:
            return (
                f"The traffic cannot be told from an equal split in what it has {verb}: the "
                f"difference is about {shown(self.successes)} {noun} (95% interval: {span})."
            )
        size = abs(self.successes)
        direction = "more" if self.successes >= 0 else "less" if self.is_amount else "fewer"
        share = f", or {percent(size / self.baseline)} {direction}" if self.baseline > 0 else ""
        span = " to ".join(map(shown, sorted([abs(self.low), abs(self.high)])))
        return (
            f"The traffic has {verb} about {shown(size)} {direction} {noun} (95% interval: "
            f"{span}) than an equal split would have{share}."
        )


def gain_over_equal_split(board: Leaderboard, traffic: RecentTraffic) -> Gain | None:
    """Σ (pulls − equal pulls) × mean over all cells, on plausible effects of the arms.

    An arm shares in the equal split from the period in which it was first served.
    """
    estimate = board.estimate
    cells, pulls = estimate.cells.pulls, estimate.merged.pulls
    in_doubt = traffic.forgets or board.apart.any() or board.is_late
    if len(board.arms) < 2 or min(pulls.sum(), board.pulls.sum()) <= 0 or in_doubt:
        return None
    present = cells.sum(axis=0).cumsum(axis=0) > 0
    present |= ~present[-1]
    equal = np.zeros_like(pulls)
    shares = present / np.maximum(present.sum(axis=1, keepdims=True), 1)
    np.add.at(equal, estimate.stratum, cells.sum(axis=2, keepdims=True) * shares)

    draws = min(max(DRAW_BUDGET // len(board.arms), MIN_DRAWS), MAX_DRAWS)
    means = board.hierarchy.sample(draws, np.random.default_rng(0))
    scale = traffic.pulls_a_trial / traffic.pulls_a_visitor
    earned, baseline = (
        scale * estimate.comparison.earnings(each, means) for each in (pulls, equal)
    )
    gains = earned - baseline
    low, high = np.quantile(gains, [0.025, 0.975], method="weibull").tolist()
    figures = float(gains.mean()), low, high, float(baseline.mean())
    return Gain(*figures, board.is_amount, board.sign, reward_nouns(board.metric))
