"""One analysis of a log whose groups are judged by different metrics."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from banditcore.analysis import Analysis, analyze
from banditcore.checks.finding import SEVERITIES, Checkup
from banditcore.decision.next_split import NextSplit
from banditcore.history import History
from banditcore.settings.own_metrics import with_own_metrics


@dataclass(frozen=True, eq=False)
class MixedAnalysis(Analysis):
    """The first of `parts` is of the whole log. Each later one replaces it for its own groups."""

    parts: tuple[Analysis, ...]

    @cached_property
    def arms(self) -> pd.DataFrame:
        return self._joined([part.arms for part in self._tolerant])

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return self._joined([part.metrics for part in self._tolerant])

    @cached_property
    def next_splits(self) -> list[NextSplit]:
        found: dict[str | None, NextSplit] = {}
        for part in self._tolerant:
            found |= zip(part.history.group_names, part.next_splits, strict=True)
        return list(found.values())

    @cached_property
    def _tolerant(self) -> list[Analysis]:
        """The parts, with each tolerance only in the one whose metric it is in units of."""
        replaced = {group for part in self.parts[1:] for group in part.history.group_names}
        given = {group: self.tolerance_of(group) for group in self.history.group_names}
        usual: Any = {group: each for group, each in given.items() if group not in replaced}
        later = (replace(part, tolerance=self.tolerance) for part in self.parts[1:])
        return [replace(self.parts[0], tolerance=usual), *later]

    def _joined(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        replaced = pd.concat([each["group"] for each in tables[1:]])
        table = pd.concat([tables[0][~tables[0]["group"].isin(replaced)], *tables[1:]])
        place = {group: at for at, group in enumerate(self.history.group_names)}
        ordered = table.sort_values("group", key=lambda each: each.map(place), kind="stable")
        return ordered.reset_index(drop=True)


def analyze_mixed(
    history: History, alike: list[list[str | None]], options: Mapping[str, Any]
) -> MixedAnalysis:
    """`alike` has the groups of each later part."""
    replaced = {group for groups in alike for group in groups}
    usual = dict(options)
    if isinstance(tolerance := options.get("tolerance"), Mapping):
        usual["tolerance"] = {g: each for g, each in tolerance.items() if g not in replaced}
    whole = analyze(history, **usual)
    parts = [_part(history, set(groups), options) for groups in alike]

    # Only the whole log shows that a group has fallen silent, or what is wrong with no one group.
    findings = [f for f in whole.findings if f.group not in replaced or f.check == "stale"]
    of_the_log = {each.id for each in findings if each.group is None}
    findings += [
        each
        for part in parts
        for each in part.findings
        if each.check != "stale" and each.id not in of_the_log
    ]
    findings.sort(key=lambda each: -SEVERITIES.index(each.severity))
    states = [each for each in whole.checkup.arm_states if each.group not in replaced]
    states += [each for part in parts for each in part.checkup.arm_states]
    checkup = Checkup(tuple(findings), whole.not_checked, tuple(states))
    own = checkup.by_group(history.group_names)
    bandits = {each.group: each for each in whole.bandits}
    for bandit in (each for part in parts for each in part.bandits):
        bandits[bandit.group] = replace(bandit, checkup=own[bandit.group])
    return MixedAnalysis(history, checkup, tuple(bandits.values()), tolerance, (whole, *parts))


def _part(history: History, groups: set[str | None], options: Mapping[str, Any]) -> Analysis:
    arms = [arm for arm, group in enumerate(history.groups) if group in groups]
    log = history.select(arms)
    own = {}
    for key, value in options.items():
        if isinstance(value, Mapping) and set(value) <= set(history.group_names):
            value = {group: each for group, each in value.items() if group in groups}
        # The log's control may be an arm of other groups alone.
        if key == "control" and isinstance(value, Mapping):
            value = {g: each for g, each in value.items() if not each or each in log.arms}
        elif key == "control" and value and value not in log.arms:
            continue
        if value != {}:
            own[key] = value
    return analyze(with_own_metrics(log), **own)
