"""A simulation's whole definition: the arms, how the world treats them, and who competes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from string import ascii_uppercase
from typing import Any

from banditcore.errors import InputError
from banditcore.simulation.policies import PolicyLike, PolicySpec
from banditcore.simulation.policies.declaration import MAX_ARMS
from banditcore.simulation.setting import (
    REWARDS,
    checked_number,
    checked_word,
    short_repr,
    written,
)
from banditcore.simulation.world import CHANGES, MAX_MEAN, WORLD

MAX_POLICIES = 16
MAX_PULLS = 500_000_000  # horizon × runs × policies; above 10 arms, fewer in proportion
LONGEST_NAME = 40

# What a link says in place of an empty list.
_EMPTY = {"means": "drawn", "means_after": "flipped"}
_POLICY_KEY = re.compile(r"p\d+\.")


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """Give `means`, or `drawn_arms` for means drawn afresh in each run.

    `world.WORLD` describes the numeric settings. `means_after` is where a change leads: by
    default the ranking flips, and drawn means are drawn again. Unless `paired`, one random
    stream serves choices and rewards alike, as in a script that calls `default_rng(seed)`.
    """

    rewards: str = "bernoulli"
    means: Sequence[float] = ()
    names: Sequence[str] = ()
    drawn_arms: int = int(WORLD["drawn_arms"].default)
    centre: float = WORLD["centre"].default
    spread: float = WORLD["spread"].default
    noise: float = WORLD["noise"].default
    change: str = "none"
    means_after: Sequence[float] = ()
    change_at: float = WORLD["change_at"].default
    period: int = int(WORLD["period"].default)
    delay: int = int(WORLD["delay"].default)
    batch: int = int(WORLD["batch"].default)
    floor: float = WORLD["floor"].default
    horizon: int = int(WORLD["horizon"].default)
    runs: int = int(WORLD["runs"].default)
    seed: int = int(WORLD["seed"].default)
    paired: bool = True
    policies: Sequence[PolicyLike] = ("random", "epsilon-greedy", "ucb1", "thompson")

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            name: setting.checked(getattr(self, name)) for name, setting in WORLD.items()
        }
        checked["rewards"] = checked_word("rewards", self.rewards, REWARDS)
        checked["change"] = checked_word("change", self.change, tuple(CHANGES))
        if not isinstance(self.paired, bool):
            raise InputError(f"paired must be True or False, not {short_repr(self.paired)}.")
        low, high = self.mean_limits
        for name in _EMPTY:
            what = f"With {self.rewards.title()} rewards, each of {name}"
            means = _listed(name, getattr(self, name), MAX_ARMS)
            checked[name] = tuple(checked_number(what, mean, low, high) for mean in means)
        checked["names"] = tuple(map(str, _listed("names", self.names, MAX_ARMS)))
        is_one = isinstance(self.policies, str | PolicySpec) or callable(self.policies)
        policies = _listed("policies", [self.policies] if is_one else self.policies, MAX_POLICIES)
        checked["policies"] = tuple(map(PolicySpec.parse, policies))
        vars(self).update(checked)
        self._check_arms()
        self._check_policies()
        if self.names == self._default_names:
            vars(self)["names"] = ()

    def _check_arms(self) -> None:
        count = self.arm_count
        if self.means and self.drawn_arms:
            raise InputError("Give means or drawn_arms, not both.")
        if count < 2:
            raise InputError("A scenario needs at least 2 arms: give means, or drawn_arms.")
        if self.means_after and len(self.means_after) != len(self.means):
            raise InputError(f"means_after needs one value for each of {len(self.means)} means.")
        if self.names and (len(self.names) != count or len(set(self.names)) != count):
            raise InputError(f"names needs {count} different names, one for each arm.")
        for name in self.names:
            if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
                wanted = f"1 to {LONGEST_NAME} printable characters"
                raise InputError(f"names must have {wanted}, not {short_repr(name)}.")
        outside = not self.spread <= min(self.centre, 1 - self.centre) + 1e-12
        if self.drawn_arms and not self.gaussian and outside:
            raise InputError("With Bernoulli rewards, centre ± spread must stay within 0 to 1.")
        if self.floor * count > 1 + 1e-12:
            raise InputError(f"floor can be at most 1/{count} with {count} arms, not {self.floor}.")
        if self.horizon < count:
            raise InputError(f"horizon must allow a pull of each of the {count} arms.")

    def _check_policies(self) -> None:
        if not self.policies:
            raise InputError("policies must name at least one policy.")
        for spec in self.specs:
            if self.rewards not in spec.policy.rewards:
                raise InputError(
                    f"{spec.name} needs rewards from 0 to 1, so it does not suit "
                    f"{self.rewards.title()} rewards."
                )
        if self.pulls > self.pull_limit:
            raise InputError(
                f"This scenario has {self.pulls:,} pulls (horizon {self.horizon:,} × runs "
                f"{self.runs:,} × policies {len(self.policies)}). The limit with "
                f"{self.arm_count} arms is {self.pull_limit:,}."
            )

    def replace(self, **changes: Any) -> Scenario:
        """A copy with changes. Names and later means are dropped if they no longer fit the arms."""
        if len(changes.get("means", ())):
            changes = {"drawn_arms": 0} | changes
            if len(changes["means"]) != len(self.means):
                changes = {"names": (), "means_after": ()} | changes
        elif changes.get("drawn_arms"):
            changes = {"means": (), "names": (), "means_after": ()} | changes
        return replace(self, **changes)

    def with_mean(self, arm: int, mean: float) -> Scenario:
        return self.replace(means=[mean if at == arm else old for at, old in enumerate(self.means)])

    def uses(self, setting: str) -> bool:
        """Whether a setting of the world has any effect here."""
        needs = {
            **dict.fromkeys(("drawn_arms", "centre", "spread"), not self.means),
            "noise": self.gaussian,
            "change_at": self.change == "abrupt",
            "period": self.change == "cycle",
        }
        return needs.get(setting, True)

    @property
    def specs(self) -> tuple[PolicySpec, ...]:
        return tuple(spec for spec in self.policies if isinstance(spec, PolicySpec))

    @property
    def labels(self) -> tuple[str, ...]:
        """A distinct label for each policy. Twins show the settings in which they differ."""
        seen: Counter[str] = Counter()
        labels = []
        for spec in self.specs:
            twins = [other.settings for other in self.specs if other.name == spec.name]
            differing = [key for key in spec.settings if len({twin.get(key) for twin in twins}) > 1]
            label = spec.label_with(differing) if differing else spec.label
            seen[label] += 1
            labels.append(label if seen[label] == 1 else f"{label}, copy {seen[label]}")
        return tuple(labels)

    @property
    def gaussian(self) -> bool:
        return self.rewards == "gaussian"

    @property
    def mean_limits(self) -> tuple[float, float]:
        return (-MAX_MEAN, MAX_MEAN) if self.gaussian else (0, 1)

    @property
    def arm_count(self) -> int:
        return len(self.means) or self.drawn_arms

    @property
    def arms(self) -> tuple[str, ...]:
        return tuple(self.names) or self._default_names

    @property
    def _default_names(self) -> tuple[str, ...]:
        """Drawn arms are sorted, best first, so that their figures can be averaged over runs."""
        if not self.drawn_arms and self.arm_count <= len(ascii_uppercase):
            return tuple(ascii_uppercase[: self.arm_count])
        word = "rank" if self.drawn_arms else "arm"
        return tuple(f"{word}-{number + 1}" for number in range(self.arm_count))

    @property
    def final_means(self) -> tuple[float, ...]:
        """Where a change leads."""
        ranked = sorted(range(len(self.means)), key=lambda arm: self.means[arm])
        opposite = dict(zip(ranked, reversed(ranked), strict=True))
        return tuple(self.means_after or (self.means[opposite[arm]] for arm in sorted(ranked)))

    @property
    def change_step(self) -> int:
        """The number of pulls before an abrupt change."""
        return round(self.change_at * self.horizon)

    @property
    def pulls(self) -> int:
        return self.horizon * self.runs * len(self.policies)

    @property
    def pull_limit(self) -> int:
        return MAX_PULLS * 10 // max(10, self.arm_count)

    def to_settings(self) -> dict[str, str]:
        """Every value, defaults included, as flat text under names that never change."""
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        settings |= {name: written(settings[name]) for name in WORLD}
        settings |= {
            name: ",".join(map(written, settings[name])) or _EMPTY[name] for name in _EMPTY
        }
        settings["names"] = ",".join(
            arm.replace("%", "%25").replace(",", "%2C") for arm in self.arms
        )
        settings["paired"] = "yes" if self.paired else "no"
        settings["policies"] = ",".join(spec.name for spec in self.specs)
        for number, spec in enumerate(self.specs, 1):
            settings |= {f"p{number}.{key}": written(value) for key, value in spec.settings.items()}
        return settings

    @classmethod
    def from_settings(cls, settings: Mapping[str, str]) -> Scenario:
        """The inverse of `to_settings`: nothing falls back on a default. Ignores other keys."""

        def given(key: str) -> str:
            if not settings.get(key):
                raise InputError(f"The scenario has no value for {key}.")
            return settings[key]

        values = {
            field.name: field_from_text(field.name, given(field.name)) for field in fields(cls)
        }
        specs = []
        for number, name in enumerate(given("policies").split(",")[: MAX_POLICIES + 1], 1):
            owner = f"p{number}."
            own = {key: given(owner + key) for key in PolicySpec.of(name, {}).settings}
            specs.append(PolicySpec.of(name, own, owner))
        values["policies"] = specs
        scenario = cls(**values)
        if stray := set(filter(_POLICY_KEY.match, settings)) - set(scenario.to_settings()):
            raise InputError(
                f"{short_repr(min(stray))} is not a setting of the scenario's policies."
            )
        return scenario


def field_from_text(name: str, text: str) -> Any:
    """A field as a link or an option spells it. Numbers stay text until a scenario checks them."""
    if name in _EMPTY:
        return () if text == _EMPTY[name] else [*map(_mean, text.rstrip(", ").split(","))]
    if name == "names":
        return [re.sub("(?i)%2C", ",", arm).replace("%25", "%") for arm in text.split(",")]
    if name == "paired":
        return checked_word(name, text, ("yes", "no")) == "yes"
    return text


def _mean(text: str) -> str:
    """4% is 0.04."""
    return re.sub(r"^\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*%\s*$", r"\1e-2", text)


def _listed(name: str, values: object, most: int) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list, not {short_repr(values)}.")
    listed = list(values)
    if len(listed) > most:
        raise InputError(f"{name} has too many entries ({len(listed):,}). The limit is {most}.")
    return listed
