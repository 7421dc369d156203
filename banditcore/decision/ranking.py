"""From a history and its settings to a leaderboard for each group."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from banditcore.arrays import Flags
from banditcore.decision.control import first_in_sequence, named_control
from banditcore.decision.decide import Decision, clock_of, delay_in_periods
from banditcore.decision.designs import normalised
from banditcore.decision.leaderboard import Leaderboard, Leaderboards
from banditcore.decision.settings import AT_THE_END, Settings
from banditcore.decision.stopping import NO_CONTROL
from banditcore.errors import InputError
from banditcore.evidence.gather import evidence_of
from banditcore.evidence.table import Evidence
from banditcore.history import History
from banditcore.history.recency import as_time, seconds
from banditcore.history.selection import select_dates
from banditcore.inference.delay import allow_for_delay
from banditcore.inference.estimate import split_moves
from banditcore.text.durations import DAY
from banditcore.text.names import listed, quoted
from banditcore.text.options import Message, Option

NEARLY_EVEN = 0.1  # of an equal share


def rank_arms(history: History, **given: Any) -> tuple[Leaderboard, ...]:
    """In the log's order. An arm competes only within its group. The keywords are `Settings`."""
    settings = Settings.by_group(history.group_names, history.time is not None, **given)
    _check_names(history, settings)
    names, found = np.array(history.arms, object), {}
    for table in evidence_of(history).tables:
        own = [settings[group] for group in table.groups.tolist()]
        arms = [tuple(each) for each in names[table.arms].tolist()]
        wanted = [each.control for each in own]
        control = np.array(list(map(named_control, arms, wanted)))
        first = np.array(list(map(first_in_sequence, arms)))
        assumed = (control == NO_CONTROL) & (first != NO_CONTROL) & (np.array(wanted) != "")
        if assumed.any():
            assumed &= has_fixed_split(history, table, own)
        evidence = as_due(history, table, own)
        decision = Decision(evidence, np.where(assumed, first, control), clock_of(table, own))
        boards = Leaderboards(history, decision)
        for place, group in enumerate(table.groups.tolist()):
            found[group] = Leaderboard(arms[place], boards, place, own[place], bool(assumed[place]))
    return tuple(found[group] for group in range(len(found)))


def up_to_the_end(history: History, ends: Any) -> tuple[History, Any]:
    """Without the rows after a planned end, since its verdict is final, and `ends` for the rest."""
    if ends is None or history.time is None:
        return history, ends
    names, clock = history.group_names, seconds(history.time)
    planned = np.array([each.ends for each in Settings.by_group(names, True, ends=ends)], float)
    after = np.where(np.isfinite(planned), planned + DAY, np.inf)[history.group_index]
    has_run_on = np.bincount(history.group_index, clock[history.last] >= after) > 0
    if not np.bincount(history.group_index, clock[history.first] < after).all():
        raise InputError(Message(Option("ends"), " is before the first row of the log."))
    ends = dict(ends) if isinstance(ends, Mapping) else dict.fromkeys(names, ends)
    for day in np.unique(planned[has_run_on]).tolist():
        groups = [names[at] for at in np.flatnonzero(has_run_on & (planned == day))]
        history = select_dates(history, until=str(as_time(day))[:10], groups=groups)
        ends |= dict.fromkeys(groups, AT_THE_END)
    return history, ends


def recounted(history: History, settings: Settings) -> Evidence:
    """The evidence that `rank_arms` would decide on, for the history of one group."""
    (table,) = evidence_of(history).tables
    return as_due(history, table, [settings])


def has_fixed_split(history: History, table: Evidence, settings: Sequence[Settings]) -> Flags:
    """Whether the split is declared, nearly even, or steady over more than one moment."""
    is_steady = ~split_moves(table) & ((table.edges.shape[1] > 2) | (table.arms.shape[1] == 2))
    is_planned = np.array([each.planned_split is not None for each in settings])
    return is_planned | ((is_steady | stays_nearly_even(table)) & (not history.logs_beliefs))


def stays_nearly_even(table: Evidence) -> Flags:
    """Whether each arm has had within a tenth of an equal share since it began, and no period
    shows otherwise."""
    pulls = table.traffic.sum(axis=1)
    has_begun = pulls.cumsum(axis=1) > 0
    equal = normalised(has_begun) * pulls.sum(axis=2, keepdims=True).clip(0)
    in_each = np.abs(pulls - equal) <= 2 * NEARLY_EVEN * equal + 5 * np.sqrt(equal)
    overall = np.abs((pulls - equal).sum(axis=1)) <= NEARLY_EVEN * equal.sum(axis=1)
    return np.asarray(in_each.all(axis=(1, 2)) & overall.all(axis=1))


def as_due(history: History, table: Evidence, settings: Sequence[Settings]) -> Evidence:
    """With late rewards allowed for.

    Chosen dates also hold late rewards of the pulls before them. Only the whole log shows those
    pulls, so the cells are then taken from it.
    """
    evidence = allow_for_delay(table, delay_in_periods(table, settings))
    if (whole := history.whole) is None or history.is_whole or not table.may_be_late:
        return evidence
    cells = evidence.main.map(np.array)
    late = np.zeros(len(settings), bool) if evidence.late is None else evidence.late.copy()
    for place, own in enumerate(settings):
        log = whole.group(history.groups[table.arms[place, 0]])
        (source,) = evidence_of(log).tables
        source = allow_for_delay(source, delay_in_periods(source, [own]))
        if (
            source.late is None
            or not source.late[0]
            or source.segments.size != table.segments[0].size
        ):
            continue
        ends = source.edges[0, 1:]
        is_kept = np.diff(history.rows_at(source.edges[0], table.arms[place])).any(axis=0)
        period = np.searchsorted(table.edges[place, 1:-1], ends)
        adds_up = (period == np.arange(cells.pulls.shape[2])[:, None]) & is_kept
        segments = [source.segments[0].tolist().index(each) for each in table.segments[place]]
        arms = [log.arms.index(history.arms[each]) for each in table.arms[place]]
        due = source.main[0, segments][..., arms]
        for target, values in zip(vars(cells).values(), vars(due).values(), strict=True):
            if target is not None:
                target[place] = (adds_up & (ends > table.edges[place, 0])) @ values
        late[place] = True
    return replace(evidence.with_main(cells), late=late)


def _check_names(history: History, settings: Sequence[Settings]) -> None:
    known = dict.fromkeys(history.arms)
    for own in {id(each): each for each in settings}.values():
        named = {"control": [own.control], "planned_split": own.planned_split or ()}
        for option, arms in named.items():
            if absent := [arm for arm in arms if arm and arm not in known]:
                fault = f" names {quoted(absent[0])}, but the arms are {listed(list(known))}."
                saved = history.reading.settings.items()
                groups = [g for g, kept in saved if g and kept.get(option) == getattr(own, option)]
                where = f" in the settings of the group {quoted(groups[0])}" if groups else ""
                raise InputError(Message(Option(option), where + fault))
