"""Rewards that no arm was given, since their rows lack an arm, a group or a time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description, Fact
from banditcore.checks.context import CheckContext
from banditcore.checks.integrity.anomalies import MANY_ROWS, RULES
from banditcore.checks.integrity.worst_case import FALSE_ALARM_RATE, Standings, log_likelihood_ratio
from banditcore.history.provenance import NO_GROUP
from banditcore.text.numbers import plural, significant


class _Strays(NamedTuple):
    """The totals of rows that lack the same thing, and the arms that they may belong to."""

    lacking: str
    arms: Integers
    pulls: float
    rewards: float
    squares: float


@dataclass(frozen=True, eq=False, kw_only=True)
class StrayRewards(Fact):
    strays: _Strays

    def describe(self, builder: FindingBuilder) -> Description:
        lacking, _, pulls, rewards, _ = self.strays
        held = f"{plural(rewards, 'success', 'successes')} in {plural(pulls, 'pull')}"
        if lacking == "decision":
            return Description(
                "Rewards that could not be joined could change the ranking",
                "Some rewards match no decision, come before theirs, or cannot be read. Counted "
                "where they belong, they could overturn the lead.",
                RULES["lost-reward"].advice,
            )
        if builder.history.is_amount:
            held = f"rewards of {significant(rewards, 3)} over {plural(pulls, 'pull')}"
        return Description(
            f"Rows with no {lacking} could change the ranking",
            f"Rows with no readable {lacking} hold {held}. Counted where they belong, they could "
            "overturn the lead.",
            f"Find out why they have no {lacking}, fill it in, and read the log again.",
        )


def stray_rewards(context: CheckContext) -> Iterator[StrayRewards]:
    """One fact for each group whose leader may owe its lead to them."""
    if context.history.has_running_totals:  # a later row holds whatever a lost one did
        return
    gain, loss = np.zeros((2, len(context.group)))
    chief: dict[int, tuple[float, _Strays]] = {}
    for strays in _strays(context):
        shift = context.history.sign * _shift(context, strays)
        if size := np.abs(shift).max():
            # A lost reward whose arm is known counts for that arm, whether it leads or not.
            is_certain = strays.lacking == "decision" and len(strays.arms) == 1
            gain[strays.arms] += shift if is_certain else shift.clip(0)
            loss[strays.arms] -= shift if is_certain else shift.clip(None, 0)
            for group in np.unique(context.group[strays.arms]).tolist():
                if group not in chief or size > chief[group][0]:
                    chief[group] = size, strays
    for group, (_, strays) in chief.items():
        standings = Standings(context, group)
        bias = np.where(standings.is_rival, gain[standings.arms], loss[standings.arms])
        if len(arms := standings.at_risk(bias)):
            yield StrayRewards(
                arms=arms,
                kind="stray-rewards",
                severity="warning",
                scope="group",
                undermines_ranking=True,
                strays=strays,
            )


def _strays(context: CheckContext) -> Iterator[_Strays]:
    history = context.history
    if not history.reading.anomalies and NO_GROUP not in history.group_names:
        return
    # The arms that a row's group and arm leave open. None is a name that could not be read.
    owners: defaultdict[tuple[str | None, str | None], list[int]] = defaultdict(list)
    for place, (group, arm) in enumerate(zip(history.groups, history.arms, strict=True)):
        if group != NO_GROUP and history.pulls[context.last[place]] > 0:
            for key in {(group, arm), (group, None), (None, arm), (None, None)}:
                owners[key].append(place)

    for each in history.reading.anomalies:
        arms = owners[None if each.group == NO_GROUP else each.group, each.arm]
        if arms and each.kind == "lost-reward" and each.rows and each.rows.outcomes is not None:
            earned = history.successes if history.nonzero is None else history.nonzero
            usual = history.successes[context.last].sum() / max(earned[context.last].sum(), 1)
            pulls, rewards = np.nan_to_num(each.rows.outcomes, nan=usual).sum(axis=0)
            yield _Strays("decision", np.array(arms), pulls, rewards, 0)
        elif arms and each.kind == "skipped" and each.rows and each.rows.outcomes is not None:
            pulls, rewards = each.rows.outcomes[np.isfinite(each.rows.outcomes).all(axis=1)].T
            lacking = "arm" if each.arm is None else "time"
            power = (rewards**2 / np.maximum(pulls, 1)).sum()  # for counts, the least it can be
            yield _Strays(lacking, np.array(arms), pulls.sum(), rewards.sum(), power)

    # Rows with an empty group are read as a bandit of their own, but may be another's.
    squares = history.successes if history.squares is None else history.squares
    for group, arm, row in zip(history.groups, history.arms, context.last, strict=True):
        if group == NO_GROUP and (arms := owners[None, arm]):
            totals = history.pulls[row], history.successes[row], squares[row]
            yield _Strays("group", np.array(arms), *totals)


def _shift(context: CheckContext, strays: _Strays) -> Floats:
    """How far each arm's mean would move, if it alone had lost these rows."""
    history, last = context.history, context.last[strays.arms]
    pulls, rewards = history.pulls[last], history.successes[last]
    if strays.lacking == "decision":
        return (rewards + strays.rewards) / (pulls + strays.pulls) - rewards / pulls
    # In a stream of events a success is a row of its own, and may be lost without its pull.
    lost = max(strays.pulls, 1 if history.is_amount else strays.rewards)
    is_their_total = np.allclose([lost, strays.rewards], [pulls.sum(), rewards.sum()])
    if not lost or is_their_total:
        return np.zeros(len(last))

    # Rows of an unknown group are usual if they would be so in any.
    group = np.unique(context.group[strays.arms], return_inverse=True)[1]
    means, mean = np.bincount(group, rewards) / np.bincount(group, pulls), strays.rewards / lost
    usual = float(np.clip(mean, means.min(), means.max()))
    excess = strays.rewards - lost * usual
    if history.squares is None:
        evidence = float(log_likelihood_ratio(strays.rewards, lost, lost * usual))
        surplus = abs(excess) / max(1 - usual if excess > 0 else usual, 1e-300)
    else:
        # The rows' own spread covers a rare large amount, and the arms' covers its absence.
        own = max(strays.squares - 2 * usual * strays.rewards + lost * usual**2, 1e-300)
        variance = history.squares[last].sum() / pulls.sum() - (rewards.sum() / pulls.sum()) ** 2
        evidence = excess**2 / max(own, lost * variance) / 2
        surplus = excess**2 / own
    is_unusual = evidence > -np.log(FALSE_ALARM_RATE)

    if history.has_single_pulls or len(means) > 1:
        # Only the surplus rows, which carry the excess, were not lost at random.
        return is_unusual * excess / (pulls + surplus)
    # A row of counts is one arm's. With one row an arm, it is an arm of its own.
    is_best = (history.sign * (mean - rewards / pulls) > 0).all()
    if strays.lacking == "arm" and not history.has_path and is_unusual and is_best:
        return mean - rewards / pulls
    is_weighty = is_unusual or lost >= MANY_ROWS * pulls.sum()
    return is_weighty * (strays.rewards - lost * rewards / pulls) / (pulls + lost)
