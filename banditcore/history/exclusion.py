"""Leaving chosen arms out of a history."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from banditcore.arrays import Flags
from banditcore.errors import Absent, InputError
from banditcore.history import History
from banditcore.history.provenance import Anomaly
from banditcore.history.records import Decisions
from banditcore.history.traffic import gains
from banditcore.text.names import listed
from banditcore.text.numbers import count, plural
from banditcore.text.options import Message, Option


def in_group(group: str | None, arm: str) -> str:
    """The name "group/arm", for an arm in one group. A bare name means that arm in all groups."""
    return f"{group or ''}/{arm}"


def excludable_names(history: History) -> list[str]:
    if len(history.group_names) == 1:
        return list(history.arms)
    shared = [arm for arm, groups in Counter(history.arms).items() if groups > 1]
    return list(
        dict.fromkeys([*shared, *map(in_group, history.groups, history.arms), *history.arms])
    )


def exclude_arms(history: History, names: Sequence[str]) -> History:
    if not names:
        return history
    unwanted, scoped = set(names), list(map(in_group, history.groups, history.arms))
    if unknown := sorted(unwanted.difference(history.arms, scoped)):
        known = listed(list(dict.fromkeys(history.arms)))
        cause = f"The log has no arm {listed(unknown[:1])} to leave out. It has {known}."
        raise Absent(cause, "exclude_arm", unknown[0])
    kept = np.array([unwanted.isdisjoint(each) for each in zip(history.arms, scoped, strict=True)])
    if not kept.any():
        raise InputError(Message(Option("exclude_arm"), " leaves no arm to count."))
    if (rows := history.decisions) is not None:
        history = replace(history, decisions=_standing_for_the_rest(rows, kept, history))
    chosen, pulls = history.select(np.flatnonzero(kept)), history.pulls[history.last]
    groups = len(np.unique(history.group_index[~kept]))
    where = f" in {plural(groups, 'group')}" if len(history.group_names) > 1 else ""
    lost = f"{plural(pulls[~kept].sum(), 'pull')} of {count(pulls.sum())}"
    reading = replace(
        history.reading,
        notes=(*history.reading.notes, f"Left out {listed(names)}{where}: {lost}."),
        anomalies=anomalies_of(chosen, history.reading.anomalies),
        left_out_arms=(*history.reading.left_out_arms, *names),
    )
    return replace(chosen, reading=reading)


def anomalies_of(history: History, anomalies: Iterable[Anomaly]) -> tuple[Anomaly, ...]:
    """The anomalies that concern groups and arms which the history still has."""
    names: set[tuple[str | None, str | None]] = {*zip(history.groups, history.arms, strict=True)}
    names |= {(group, None) for group in (None, *history.group_names)}
    return tuple(each for each in anomalies if each.count and (each.group, each.arm) in names)


def _standing_for_the_rest(rows: Decisions, kept: Flags, history: History) -> Decisions:
    """The decisions of the kept arms, each also counting the excluded pulls just before it.

    Propensities are shares of all pulls, so estimates that use them need the full count.
    """
    stays, arm_of_row = kept[rows.arm], np.arange(len(kept)).repeat(history.updates + 1)
    goes = ~kept[arm_of_row]  # read from the history, as such pulls may have no propensity
    pulls = pd.DataFrame(
        {
            "group": history.group_index[np.append(rows.arm, arm_of_row[goes])],
            "step": np.append(rows.step, history.step[goes]),
            "count": np.append(rows.counts - ~stays, gains(history, history.pulls)[goes]),
        }
    )
    so_far = pulls.sort_values("step", kind="stable").groupby("group")["count"].cumsum()
    so_far = so_far.reindex(np.flatnonzero(stays))
    counts = so_far.groupby(pulls["group"]).diff().fillna(so_far)
    return replace(rows.take(stays), stands_for=np.asarray(counts, np.float64))
