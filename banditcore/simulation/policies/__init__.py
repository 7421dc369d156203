"""The table of policies, and a policy with its settings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import TypeAlias

from banditcore.errors import InputError
from banditcore.simulation.policies.declaration import Factory, Policy
from banditcore.simulation.policies.own import declare
from banditcore.simulation.setting import Setting, checked_word, short_repr, written

POLICIES: dict[str, Policy] = {
    name: import_module(f"{__name__}.{name.replace('-', '_')}").POLICY
    for name in (
        "random",
        "greedy",
        "epsilon-greedy",
        "explore-then-commit",
        "softmax",
        "ucb1",
        "moss",
        "kl-ucb",
        "imed",
        "thompson",
        "top-two-thompson",
        "successive-elimination",
        "exp3",
        "discounted-thompson",
        "sliding-window-ucb",
    )
}


@dataclass(frozen=True)
class PolicySpec:
    """A policy with a value for each of its settings. `parse` and `of` make checked ones."""

    name: str
    values: tuple[float, ...]
    factory: Factory | None = None  # of a policy in plain Python

    @classmethod
    def parse(cls, given: PolicyLike) -> PolicySpec:
        """Takes `ucb1`, `epsilon-greedy:epsilon=0.1,decay=0.01` or a class. Text loads no code."""
        if isinstance(given, PolicySpec) and given.factory:
            return given
        if callable(given):
            declared = cls("", (), given).policy
            return cls(declared.name, tuple(each.default for each in declared.settings), given)
        if hasattr(given, "choose"):
            raise InputError(
                f"Give the class {type(given).__name__} itself: each run makes its own."
            )
        name, _, listed = str(given).partition(":")
        return cls.of(name.strip().lower(), settings_from_text(listed))

    @classmethod
    def of(cls, name: str, settings: Mapping[str, object], owner: str = "") -> PolicySpec:
        """`owner` goes before a setting's name in a message."""
        declared = POLICIES[checked_word("A policy", name, tuple(POLICIES))].settings
        return cls(name, tuple(each.default for each in declared)).with_settings(settings, owner)

    @cached_property
    def policy(self) -> Policy:
        return POLICIES[self.name] if self.factory is None else declare(self.factory)

    @property
    def settings(self) -> dict[str, float]:
        names = (setting.name for setting in self.policy.settings)
        return dict(zip(names, self.values, strict=True))

    def settings_for(self, rewards: str) -> list[Setting]:
        return [setting for setting in self.policy.settings if rewards in setting.rewards]

    def replace(self, **settings: float) -> PolicySpec:
        return self.with_settings(settings)

    def with_settings(self, settings: Mapping[str, object], owner: str = "") -> PolicySpec:
        known = self.settings
        for key in settings:
            if key not in known:
                offer = f"Its settings are {', '.join(known)}." if known else "It has none."
                raise InputError(f"{self.name} has no setting {short_repr(owner + key)}. {offer}")
        wanted, owner = {**known, **settings}, owner or f"{self.name}: "
        values = (each.checked(wanted[each.name], owner) for each in self.policy.settings)
        return PolicySpec(self.name, tuple(values), self.factory)

    @property
    def label(self) -> str:
        return self.label_with(self.changed)

    @property
    def changed(self) -> list[str]:
        """The settings that are not at their defaults."""
        pairs = zip(self.policy.settings, self.values, strict=True)
        return [setting.name for setting, value in pairs if value != setting.default]

    def label_with(self, names: list[str]) -> str:
        shown = ", ".join(
            f"{_SYMBOLS.get(name, name.replace('_', ' '))} {value:g}"
            for name, value in self.settings.items()
            if name in names
        )
        return f"{self.policy.title} ({shown})" if shown else self.policy.title

    def __str__(self) -> str:
        listed = ",".join(f"{name}={written(self.settings[name])}" for name in self.changed)
        return f"{self.name}:{listed}" if listed else self.name


PolicyLike: TypeAlias = str | PolicySpec | Factory


def settings_from_text(listed: str) -> dict[str, str]:
    """Reads `epsilon=0.1,decay=0.01`."""
    pairs = [part.partition("=") for part in listed.split(",") if listed]
    settings = {key.strip().replace("-", "_"): value for key, _, value in pairs}
    if len(settings) < len(pairs):
        raise InputError(f"{short_repr(listed)} gives one setting twice.")
    return settings


_SYMBOLS = {"epsilon": "ε", "alpha": "α", "beta": "β", "gamma": "γ", "warm_up": "warm-up"}
