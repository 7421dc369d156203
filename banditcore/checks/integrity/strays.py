"""Rewards that no arm was given, since their rows lack an arm, a group, a time or a decision."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from banditcore.arrays import Floats
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description, Fact
from banditcore.checks.context import CheckContext
from banditcore.checks.integrity.anomalies import FALSE_ALARM_RATE, MANY_ROWS, RULES, usual_reward
from banditcore.checks.worst_case import in_periods, log_likelihood_ratio, with_rows
from banditcore.decision.doubt import Version, favourite
from banditcore.evidence.totals import Totals
from banditcore.history.provenance import NO_GROUP
from banditcore.text.numbers import significant

MAX_RIVALS = 3  # to try the rewards on, besides the favourite


class _Strays(NamedTuple):
    """Rows that lack the same thing. `group` and `arm` are None where they could be any."""

    lacking: str
    group: str | None
    arm: str | None
    step: Floats
    rows: Totals


@dataclass(frozen=True, eq=False, kw_only=True)
class StrayRewards(Fact):
    strays: list[_Strays]
    speaks_only_in_doubt: bool = True

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        """Rows with a known arm go back to it. The rest go to each likely arm in turn."""
        board = builder.board
        takers = dict.fromkeys(
            [favourite(board.standing), *board.ranking[: MAX_RIVALS + 1].tolist()]
        )
        is_open = any(each.arm is None for each in self.strays)
        for taker in list(takers)[: None if is_open else 1]:
            table = np.zeros((3, board.evidence.edges.shape[1] - 1, len(board.arms)))
            for each in self.strays:
                arm = taker if each.arm is None else board.arms.index(each.arm)
                for total, values in zip(table, vars(each.rows).values(), strict=True):
                    total[:, arm] += in_periods(board, each.step, values, arm)
            whose = f"for {builder.name(builder.everyone[taker])}" if is_open else "for their arms"
            yield Version(with_rows(board, Totals(*table)), f"With them counted {whose}")

    def describe(self, builder: FindingBuilder) -> Description:
        lacking = max(self.strays, key=lambda each: np.abs(each.rows.sums).sum()).lacking
        if lacking == "decision":
            return Description(
                "Rewards that could not be joined could change the ranking",
                "Some rewards match no decision, come before theirs, or cannot be read.",
                RULES["lost-reward"].advice,
            )
        rows = [each.rows.sum(0) for each in self.strays if each.lacking == lacking]
        pulls, rewards = sum(float(each.pulls) for each in rows), sum(float(e.sums) for e in rows)
        words = builder.words
        held = f"{words.count_of(builder.board.metric, rewards)} in {words.counted(pulls)}"
        if builder.history.is_amount:
            held = f"rewards of {significant(rewards, 3)} over {words.counted(pulls)}"
        return Description(
            f"Rows with no {lacking} could change the ranking",
            f"Rows with no readable {lacking} hold {held}.",
            f"Find out why they have no {lacking}, fill it in, and read the log again.",
        )


def stray_rewards(context: CheckContext) -> Iterator[StrayRewards]:
    """One fact for each group that may own rows which were not lost at random."""
    history = context.history
    if history.has_running_totals:  # a later row holds whatever a lost one did
        return
    if not history.reading.anomalies and NO_GROUP not in history.group_names:
        return
    owners: defaultdict[tuple[str | None, str | None], list[int]] = defaultdict(list)
    for place, (group, arm) in enumerate(zip(history.groups, history.arms, strict=True)):
        if group != NO_GROUP and history.pulls[context.last[place]] > 0:
            for key in {(group, arm), (group, None), (None, arm), (None, None)}:
                owners[key].append(place)
    logged = Totals(history.pulls, history.successes, history.squares)[context.last]
    found: defaultdict[int, list[_Strays]] = defaultdict(list)
    is_an_arm = False
    for strays in _strays(context):
        arms = owners[strays.group, strays.arm]
        if arms and (strays.lacking == "decision" or _is_telling(context, strays, logged, arms)):
            for number in np.unique(context.group[arms]).tolist():
                found[number].append(strays)
            # With one row an arm, a row with no name is an arm of its own, and may be the best.
            ahead = history.sign * (strays.rows.sum(0).mean - logged.mean[arms])
            is_an_arm |= strays.lacking == "arm" and not history.has_path and bool(ahead.min() > 0)
    for number, own in found.items():
        yield StrayRewards(
            arms=context.arms_of(number),
            kind="stray-rewards",
            severity="warning",
            scope="group",
            voids=is_an_arm,
            strays=own,
        )


def _strays(context: CheckContext) -> Iterator[_Strays]:
    history = context.history
    for each in history.reading.anomalies:
        if each.rows and each.rows.outcomes is not None:
            outcomes, lacking = each.rows.outcomes, "arm" if each.arm is None else "time"
            if each.kind == "lost-reward":
                usual = usual_reward(context) * (
                    1 if each.rows.weight is None else each.rows.weight
                )
                outcomes = np.where(np.isnan(outcomes), np.reshape(usual, (-1, 1)), outcomes)
                lacking = "decision"
            readable = np.isfinite(outcomes).all(axis=1)
            pulls, rewards = outcomes[readable].T
            squared = rewards**2 / np.maximum(pulls, 1)
            if each.rows.squares is not None:
                squared = np.where(np.isnan(kept := each.rows.squares[readable]), squared, kept)
            rows = Totals(pulls, rewards, squared)
            group = None if each.group == NO_GROUP else each.group
            yield _Strays(lacking, group, each.arm, each.rows.step[readable], rows)

    # Rows with an empty group are read as a bandit of their own, but may be another's.
    squares = history.successes if history.squares is None else history.squares
    for group, arm, row in zip(history.groups, history.arms, context.last, strict=True):
        if group == NO_GROUP:
            rows = Totals(history.pulls, history.successes, squares)[[row]]
            yield _Strays("group", None, arm, np.full(1, np.nan), rows)


def _is_telling(context: CheckContext, strays: _Strays, logged: Totals, arms: list[int]) -> bool:
    """Whether the rows' rewards differ from their possible owners' beyond chance, or else are so
    many counts that the one arm which they belong to would move."""
    rows, owned, history = strays.rows.sum(0), logged[arms], context.history
    overall = owned.sum(0)
    # In a stream of events a success is a row of its own, and may be lost without its pull.
    lost = float(max(rows.pulls, 1 if history.is_amount else rows.sums))
    if not lost or (np.isclose(lost, overall.pulls) and np.isclose(rows.sums, overall.sums)):
        return False
    # Rows of an unknown group are usual if they would be so in any.
    group = np.unique(context.group[arms], return_inverse=True)[1]
    means = np.bincount(group, owned.sums) / np.bincount(group, owned.pulls)
    usual = float(np.clip(rows.sums / lost, means.min(), means.max()))
    if history.is_amount:
        # The rows' own spread covers a rare large amount, and the arms' covers its absence.
        own = (rows.squares or 0) - 2 * usual * rows.sums + lost * usual**2
        evidence = (
            (rows.sums - lost * usual) ** 2 / np.maximum(own, lost * overall.variance + 1e-300) / 2
        )
    else:
        evidence = log_likelihood_ratio(float(rows.sums), lost, lost * usual)
    is_weighty = not history.had_single_pulls and lost >= MANY_ROWS * overall.pulls
    return bool(evidence > -np.log(FALSE_ALARM_RATE) or (is_weighty and len(means) == 1))
