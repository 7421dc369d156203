"""Regret against the values of any one setting."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats
from banditcore.errors import InputError
from banditcore.simulation.outcome import Memo, Progress, one_policy_each, play_policies
from banditcore.simulation.results import gaps_to_leader, margin
from banditcore.simulation.scenario import Scenario
from banditcore.simulation.setting import Setting, checked_word
from banditcore.simulation.world import WORLD
from banditcore.text.display import displayed
from banditcore.text.numbers import significant

_MAX_VALUES = 12
_NOT_SWEPT = ("runs", "seed")


@dataclass(frozen=True)
class Sweepable:
    """A setting that can be swept. `policy` is its owner, or None for the world's."""

    label: str
    value: float
    stops: tuple[float, ...]
    scenario_at: Callable[[float], Scenario]
    policy: int | None = None


def sweepable_settings(scenario: Scenario) -> dict[str, Sweepable]:
    """The settings that matter in this scenario, as a link names them, and `mean.1` and so on."""

    def stops(setting: Setting) -> tuple[float, ...]:
        return tuple(at for at in setting.stops if not setting.whole or at <= scenario.horizon)

    def with_policy(policy: int, name: str, value: float) -> Scenario:
        return scenario.replace(policies=[scenario.specs[policy].replace(**{name: value})])

    def with_world(name: str, value: float) -> Scenario:
        return scenario.replace(**{name: value})

    found = {}
    for at, (spec, label) in enumerate(zip(scenario.specs, scenario.labels, strict=True)):
        for setting in spec.settings_for(scenario.rewards):
            name, scenario_at = setting.name, partial(with_policy, at, setting.name)
            found[f"p{at + 1}.{name}"] = Sweepable(
                f"{label}: {setting.label}", spec.settings[name], stops(setting), scenario_at, at
            )
    for name, setting in WORLD.items():
        if scenario.uses(name) and name not in _NOT_SWEPT:
            value, scenario_at = getattr(scenario, name), partial(with_world, name)
            found[name] = Sweepable(setting.label, value, stops(setting), scenario_at)
    low, high = min(scenario.means, default=0), max(scenario.means, default=0)
    reach = (high - low) / 2 or 0.5
    around = np.linspace(low - reach, high + reach, _MAX_VALUES - 1)
    for arm, mean in enumerate(scenario.means):
        means = tuple(float(f"{value:.3g}") for value in around.round(9))
        scenario_at = partial(scenario.with_mean, arm)
        found[f"mean.{arm + 1}"] = Sweepable(
            f"Mean of {scenario.arms[arm]}", mean, means, scenario_at
        )
    return found


@displayed()
@dataclass(frozen=True, eq=False)
class Sweep:
    scenario: Scenario
    setting: str
    swept: Sweepable
    values: tuple[float, ...]
    policies: tuple[int, ...]  # those that the setting touches
    regret: Floats  # (policies, values)
    margin: Floats  # half the 95% interval of each
    worse: Flags  # whether it is clearly worse than the policy's best value

    @property
    def labels(self) -> tuple[str, ...]:
        """One for each of `policies`. A swept policy's usual label would state a single value."""
        if self.swept.policy is None:
            return self.scenario.labels
        return (self.scenario.specs[self.swept.policy].policy.title,)

    @property
    def best(self) -> list[int]:
        """For each policy, the index of the value with the least regret."""
        return self.regret.argmin(axis=1).tolist()

    @property
    def has_best(self) -> bool:
        """Regret is a sum over pulls, so the shortest horizon would always have the least."""
        return self.setting != "horizon"

    def sentence(self) -> str:
        if not self.has_best:
            return self._by_horizon()
        row = int(self.regret.min(axis=1).argmin())
        best, label = self.best[row], self.labels[row]
        text = (
            f"Of the values tried, {self.values[best]:,g} gives {label} the least regret: "
            f"{significant(self.regret[row, best], 3)}."
        )
        if self.swept.value in self.values and self.swept.value != self.values[best]:
            now = self.regret[row, self.values.index(self.swept.value)]
            text += f" The present {self.swept.value:,g} gives {significant(now, 3)}."
        if self.scenario.runs > 1 and np.count_nonzero(~self.worse[row]) > 1:
            text += f" Too close to call: {_spans(self.values, ~self.worse[row])}."
        return text

    def _by_horizon(self) -> str:
        leaders = self.regret.argmin(axis=0)
        row, (first, last) = leaders[-1], (self.values[0], self.values[-1])
        early, late = (significant(self.regret[row, at] / self.values[at]) for at in (0, -1))
        text = (
            f"Regret adds up, so a longer run has more. For each pull, {self.labels[row]} gives up "
            f"{early} in a run of {first:,g}, and {late} in a run of {last:,g}."
        )
        if len(self.labels) == 1:
            return text
        if len(overtaken := np.flatnonzero(leaders != row)) == 0:
            return f"{text} It has the least regret at every length tried."
        return f"{text} It has the least regret from {self.values[overtaken[-1] + 1]:,g} pulls on."

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "label": np.repeat(self.labels, len(self.values)),
                "value": np.tile(self.values, len(self.labels)),
                "regret": self.regret.ravel(),
                "regret_low": (self.regret - self.margin).ravel(),
                "regret_high": (self.regret + self.margin).ravel(),
            }
        )

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON. With one run, the bounds are None."""
        return {
            "scenario": self.scenario.to_settings(),
            "setting": self.setting,
            "summary": self.sentence(),
            "results": self.table().replace(np.nan, None).to_dict("records"),
        }


def sweep(
    scenario: Scenario,
    setting: str,
    values: Sequence[float] | None = None,
    *,
    memo: Memo | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """All values share a seed. `setting` is a key of `sweepable_settings`, like `p1.epsilon`."""
    offered = sweepable_settings(scenario)
    swept = offered[checked_word("The setting to sweep", setting, tuple(offered))]
    if values is None and not swept.stops:
        raise InputError(f"Give the values of {setting} to try.")
    tried = _usual_values(swept) if values is None else tuple(sorted(set(values)))
    if not tried:
        raise InputError("A sweep needs at least one value.")
    variants = [swept.scenario_at(value) for value in tried]
    if (pulls := sum(variant.pulls for variant in variants)) > scenario.pull_limit:
        raise InputError(
            f"This sweep has {pulls:,} pulls over its {len(tried)} values, and the limit is "
            f"{scenario.pull_limit:,}. Use fewer runs or a shorter horizon."
        )
    outcomes = play_policies(
        [single for variant in variants for single in one_policy_each(variant)], memo, progress
    )
    policies = range(len(scenario.policies)) if swept.policy is None else [swept.policy]
    rows = [outcomes[at :: len(policies)] for at in range(len(policies))]
    return Sweep(
        scenario,
        setting,
        swept,
        tried,
        tuple(policies),
        regret=np.array([[each.curve[-1] for each in row] for row in rows]),
        margin=margin(np.array([[each.regret_se for each in row] for row in rows]), scenario.runs),
        worse=np.array([[gap.clear for gap in gaps_to_leader(row)] for row in rows]),
    )


def _spans(values: Sequence[float], chosen: Flags) -> str:
    """Such as "0, 0.1 to 0.3 and 1". A range holds only values that are chosen."""
    parts = []
    for is_chosen, places in groupby(range(len(values)), chosen.__getitem__):
        shown = [f"{values[place]:,g}" for place in places if is_chosen]
        parts += [f"{shown[0]} to {shown[-1]}"] if len(shown) > 2 else shown
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _usual_values(swept: Sweepable) -> tuple[float, ...]:
    """The present value, and a spread of the slider's stops that the scenario allows."""
    allowed = []
    for stop in swept.stops:
        with suppress(InputError):
            swept.scenario_at(stop)
            allowed.append(stop)
    spread = np.linspace(0, len(allowed) - 1, min(len(allowed), _MAX_VALUES)).round()
    return tuple(sorted({swept.value, *(allowed[int(at)] for at in spread)}))
