"""Learning policies replayed on a log's own pulls, where its propensities allow that."""

from dataclasses import dataclass

import numpy as np

from banditcore.history import Decisions
from banditcore.simulation.policies import PolicySpec
from banditcore.simulation.policies.declaration import MAX_ARMS
from banditcore.simulation.replay import replay
from banditcore.text.numbers import plural
from banditcore.whatif.estimate import Interval, RewardScale
from banditcore.whatif.model import cost_of_a_pull
from banditcore.whatif.weighting import WeightedSums, poor_overlap

MIN_PULLS = 100
MIN_PULLS_AN_ARM = 5
MAX_RUNS, MIN_RUNS = 40, 5
CHOICE_BUDGET = 4_000_000  # asked of a policy over all runs, and fewer where each costs more


@dataclass(frozen=True)
class Replayed:
    """A policy's mean reward over its first `pulls` pulls."""

    rate: Interval
    pulls: float


def why_no_replay(decisions: Decisions, sums: WeightedSums) -> str | None:
    arms, rarest = len(sums.w), float(decisions.propensity.min())
    if arms > MAX_ARMS:
        return f"Replay takes up to {MAX_ARMS} arms, and the log has {arms:,}."
    kept, needed = int(sums.events * rarest), max(MIN_PULLS, MIN_PULLS_AN_ARM * arms)
    if kept < needed:
        return (
            f"The overlap is too thin. With a smallest propensity of {rarest:.2g}, a fair replay "
            f"keeps about {plural(kept, 'pull')} of {sums.events:,}, and needs {needed}. "
            "A traffic floor for every arm would make later logs fit for it."
        )
    if poor_overlap(float(sums.w.mean()) / sums.events) or sums.w.min() < sums.events / 2:
        return (
            "The overlap is too thin. By their propensities, the arms did not all have a chance "
            "of being served throughout the log."
        )
    return None


def replay_policy(
    decisions: Decisions, arms: int, policy: PolicySpec, scale: RewardScale, seed: int
) -> Replayed:
    """Rejection sampling at the smallest propensity, which leaves the kept pulls unbiased.

    So does thinning a long log evenly, until the fewest runs fit the budget.
    """
    budget = CHOICE_BUDGET / cost_of_a_pull(arms)
    runs = min(max(int(budget / len(decisions.arm)), MIN_RUNS), MAX_RUNS)
    accept = decisions.propensity.min() / decisions.propensity
    accept *= min(1.0, budget / (runs * accept.sum()))
    rewards, noise = scale.to_policy(decisions.reward), None if scale.sd is None else 1.0
    played = replay(policy, arms, decisions.arm, rewards, accept, runs=runs, seed=seed, noise=noise)
    kept, pulls = np.concatenate(played.events), float(played.kept.mean())
    earned = decisions.reward[kept]
    # Runs share the log's pulls, so averaging them removes noise only as far as they differ.
    uses = np.bincount(kept)
    effective = float(uses.sum() ** 2 / (uses @ uses))
    between_runs = np.var(scale.from_policy(played.reward / np.maximum(played.kept, 1)), ddof=1)
    variance = float(earned.var() + pulls * between_runs) / effective
    return Replayed(scale.interval(float(earned.mean()), effective, variance), pulls)
