"""All three methods on one bandit, with what they say in a sentence."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from banditcore.analysis import analyze
from banditcore.arrays import Floats
from banditcore.bandit import Bandit
from banditcore.errors import InputError
from banditcore.history import History
from banditcore.simulation.outcome import Progress
from banditcore.simulation.policies import PolicySpec
from banditcore.simulation.scenario import Scenario
from banditcore.text.display import displayed
from banditcore.text.names import quoted, short_names
from banditcore.text.numbers import plural
from banditcore.text.rewards import mean_text
from banditcore.whatif.estimate import Interval, RewardScale
from banditcore.whatif.model import Simulated, model_of, shares_a_prior, simulate_policy, spread
from banditcore.whatif.replayed import Replayed, replay_policy, why_no_replay
from banditcore.whatif.weighting import FixedEstimate, Hindsight, estimate_allocation, weighted_sums

DEFAULT_POLICIES = ("random", "epsilon-greedy", "kl-ucb", "thompson")
LEADERS_TRIED = 4
NO_PROPENSITIES = (
    "The log has no propensities. Log each pull with the chance that the policy gave its arm, "
    "in a propensity column."
)

Split = Mapping[str, float]
Remember = Callable[..., Any]  # (name, compute, *settings) -> what compute() gives


@displayed()
@dataclass(frozen=True, eq=False)
class WhatIf:
    """`simulated` and `replayed` have one entry for each of the scenario's policies.

    `fixed` and `replayed` are empty where `not_estimated` gives a reason under their name.
    """

    group: str | None
    scenario: Scenario
    scale: RewardScale
    modelled_rate: Interval | None  # of the logged traffic, on the rates that the policies faced
    observed_rate: float | None  # of the pulls that have a propensity
    simulated: tuple[Simulated, ...]
    fixed: tuple[FixedEstimate, ...]
    replayed: tuple[Replayed, ...]
    not_estimated: dict[str, str]
    notes: tuple[str, ...]

    @property
    def is_amount(self) -> bool:
        return self.scale.sd is not None

    def sentence(self) -> str:
        place = int(np.argmax([self.scale.sign * each.rate.mean for each in self.simulated]))
        label, best = self.scenario.labels[place], self.simulated[place]
        opening = f"In a model of these arms over {plural(self.scenario.horizon, 'pull')}"
        rate = mean_text(best.rate.mean, self.is_amount)
        if self.modelled_rate is None or best.chance_better is None:
            return f"{opening}, {label} does best of the policies tried: {rate}."
        logged = mean_text(self.modelled_rate.mean, self.is_amount)
        odds = f"comes out ahead in {best.chance_better:.0%} of runs"
        if best.chance_better >= 0.9:
            return (
                f"{opening}, {label} beats the logged traffic: {rate} against {logged}. It {odds}."
            )
        return (
            f"{opening}, no policy tried clearly beats the logged traffic's {logged}. "
            f"The best, {label}, averages {rate} and {odds}."
        )

    def observed_sentence(self) -> str:
        if self.observed_rate is None:
            return ""
        return f"The logged traffic averaged {mean_text(self.observed_rate, self.is_amount)}."

    def _rows(self) -> dict[str, list[dict[str, Any]]]:
        names = [
            {"policy": str(spec), "label": label}
            for spec, label in zip(self.scenario.specs, self.scenario.labels, strict=True)
        ]
        return {
            "simulated": [a | asdict(b) for a, b in zip(names, self.simulated, strict=True)],
            "fixed": [estimate.to_dict() for estimate in self.fixed],
            "replayed": [a | asdict(b) for a, b in zip(names, self.replayed, strict=False)],
        }

    def table(self, method: str = "simulated") -> pd.DataFrame:
        """The estimates of one method: `simulated`, `fixed` or `replayed`."""
        return pd.json_normalize(self._rows()[method], sep="_").dropna(axis=1, how="all")

    def to_dict(self) -> dict[str, Any]:
        """Plain values for strict JSON, with None for what is unknown."""
        return {
            "group": self.group,
            "summary": self.sentence(),
            "notes": list(self.notes),
            "observed_rate": self.observed_rate,
            "modelled_rate": asdict(self.modelled_rate) if self.modelled_rate else None,
            **self._rows(),
            "not_estimated": [
                {"method": method, "reason": why} for method, why in self.not_estimated.items()
            ],
            "scenario": self.scenario.to_settings(),
        }


def what_if(
    history: History,
    policies: Sequence[str | PolicySpec] = DEFAULT_POLICIES,
    *,
    group: str | None = None,
    splits: Sequence[Split] = (),
    seed: int = 1,
) -> WhatIf:
    """How other policies would have done on one bandit of a log.

    Each of `splits` is a fixed allocation to estimate too, as shares by arm name.
    """
    if not isinstance(history, History):
        raise InputError("what_if takes a history, as read_log gives it.")
    return study(analyze(history).bandit(group), policies, splits=splits, seed=seed)


def study(
    bandit: Bandit,
    policies: Sequence[str | PolicySpec],
    *,
    splits: Sequence[Split] = (),
    seed: int = 1,
    remember: Remember = lambda name, compute, *settings: compute(),
    progress: Progress | None = None,
) -> WhatIf:
    """`remember` may keep each part between calls, so that only a changed policy is rerun."""
    history = bandit.history
    arms = len(history.arms)
    if arms < 2:
        raise InputError("With one arm every policy does the same, so there is nothing to compare.")
    allocations = _allocations(bandit, splits)
    model = remember("model", partial(model_of, bandit, seed), seed)
    scenario = model.scenario.replace(policies=policies)
    simulated = []
    for done, spec in enumerate(scenario.specs):
        told = progress and partial(_overall, progress, done, len(scenario.specs))
        simulated.append(
            remember("simulated", partial(simulate_policy, model, spec, told), spec, seed)
        )

    fixed, replayed, observed = [], [], None
    decisions = history.decisions
    if decisions is None or len(decisions.arm) == 0:
        not_estimated = dict.fromkeys(("fixed", "replayed"), NO_PROPENSITIES)
    else:
        observed = float(decisions.reward.mean())
        sums = remember("weighted-sums", partial(weighted_sums, decisions, arms))
        fixed = [
            estimate_allocation(sums, name, share, model.scale, hindsight)
            for name, share, hindsight in allocations
        ]
        reason = why_no_replay(decisions, sums)
        not_estimated = {"replayed": reason} if reason else {}
        for spec in () if reason else scenario.specs:
            play = partial(replay_policy, decisions, arms, spec, model.scale, seed)
            replayed.append(remember("replayed", play, spec, seed))
    return WhatIf(
        group=bandit.group,
        scenario=scenario,
        scale=model.scale,
        modelled_rate=None if model.logged is None else spread(model.logged),
        observed_rate=observed,
        simulated=tuple(simulated),
        fixed=tuple(fixed),
        replayed=tuple(replayed),
        not_estimated=not_estimated,
        notes=(*_doubts(bandit), *model.notes),
    )


def _overall(progress: Progress, done: int, policies: int, share: float) -> None:
    progress((done + share) / policies)


def _allocations(
    bandit: Bandit, splits: Sequence[Split]
) -> list[tuple[str, Floats, Hindsight | None]]:
    """An equal split, each of the leaders alone, and the splits asked for."""
    board = bandit.leaderboard
    leaders = [{board.arms[arm]: 1.0} for arm in board.ranking[:LEADERS_TRIED]]
    wanted = [*leaders, *splits]
    expected = board.hierarchy.means if shares_a_prior(board) else board.rate
    named = list(dict.fromkeys(str(arm) for split in wanted for arm in split))
    label = dict(zip(named, map(quoted, short_names(named)), strict=True))
    found: list[tuple[str, Floats, Hindsight | None]] = [
        ("Equal split", np.full(len(board.arms), 1 / len(board.arms)), None)
    ]
    for split in (split for at, split in enumerate(wanted) if split not in wanted[:at]):
        if unknown := set(split).difference(board.arms):
            raise InputError(f"The log has no arm named {min(map(str, unknown))!r}.")
        total = sum(split.values())
        if not (0 < total < math.inf and min(split.values()) >= 0):
            raise InputError("The shares of a split must be 0 or more, and not all 0.")
        parts = [f"{share / total:.0%} {label[arm]}" for arm, share in split.items()]
        name = f"Always {label[next(iter(split))]}" if len(split) == 1 else ", ".join(parts)
        if len(split) > 3:
            name = f"Split over {len(split)} arms, from {parts[0]}"
        shares = np.array([split.get(arm, 0) for arm in board.arms]) / total
        hindsight = Hindsight(float(shares @ board.hierarchy.observed), float(shares @ expected))
        found.append((name, shares, hindsight if split in leaders else None))
    return found


def _doubts(bandit: Bandit) -> list[str]:
    board, faults, doubts = bandit.leaderboard, bandit.faults, []
    if any(fault.check == "drift" for fault in faults):
        doubts.append("An arm changed during this log, and the model holds each at its average.")
    if board.apart.any():
        doubts.append("Some arms never ran together, so the model takes the baseline as steady.")
    if problems := [each for each in faults if each.undermines_ranking and each.check != "drift"]:
        doubts.append(f"The log has a problem, which the model inherits: {problems[0].title}.")
    if board.p_best[board.prior_driven].sum() >= 0.5:
        doubts.append("The likeliest winners have little data, so the model is mostly the prior.")
    return doubts
