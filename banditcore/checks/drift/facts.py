"""What the drift check finds, and the words for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from banditcore.arrays import Flags, Integers
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description, Fact, Known
from banditcore.checks.context import CheckContext
from banditcore.checks.drift.moves import Move
from banditcore.checks.finding import SEVERITIES, Evidence, Series, State
from banditcore.text.numbers import percent, plural
from banditcore.text.options import Message, Option

FORGET = "Make the bandit forget, by a reset, a discount or a sliding window."
OR_LATE = (
    " Rewards that are logged when they arrive, days after their pulls, would look the same while "
    "the split moves. If yours are, file them by the day of the pull, or hold the split still."
)
BY_ROW = " This takes the order of the rows for the order of time."


class Change(NamedTuple):
    """`rest` is the other arms' move, where they had the traffic to show that it was not theirs."""

    arm: int
    move: Move
    rest: Move | None
    level: float  # the change against the other arms, or else its own, as a share of the mean
    gradual: bool = False


class Rival(NamedTuple):
    arm: int
    mean: float


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmChange(Fact):
    """Arms that moved by themselves. `change` is the chief one's."""

    change: Change
    rival: Rival | None
    may_be_young: bool = False
    or_late: bool = False

    @classmethod
    def merged(cls, facts: Sequence[Self]) -> Self:
        facts = sorted(facts, key=lambda fact: -SEVERITIES.index(fact.severity))
        onsets = {fact.change.arm: fact.step for fact in facts}
        return replace(
            facts[0],
            arms=np.array(list(onsets)),
            onsets=np.array(list(onsets.values())),
            changes=tuple(change for fact in facts for change in fact.changes),
            undermines_ranking=any(fact.undermines_ranking for fact in facts),
        )

    @property
    def state(self) -> State | None:
        return None if self.severity == "note" else "surprised"

    def identity(self, context: CheckContext) -> tuple[str | int, ...]:
        if self.severity == "note" or len(self.arms) > 1:
            return ("small" if self.severity == "note" else "several",)
        return "change", context.history.arms[self.change.arm]

    def describe(self, builder: FindingBuilder) -> Description:
        arm, move, rest, level, gradual = self.change
        name, noun = builder.name(arm), builder.noun
        title = f"The {noun} of {name} {_verb(move)}"
        message = f"The {noun} of {name} {_course(builder, move, gradual)}."
        lines = [builder.arm_line(arm, *builder.means(self.arms[:1])), _levels(builder, move)]
        if rest is not None:
            others = builder.everyone[~np.isin(builder.everyone, self.arms)]
            whose = builder.name(others[0]) if len(others) == 1 else "the other arms"
            before, after = builder.mean(rest.before), builder.mean(rest.after)
            went = f"held at {after}" if before == after else f"went from {before} to {after}"
            message += f" Over the same pulls, {whose} {went}."
            lines[1:1] = _joint_line(builder, others, "Other arms")
            if abs(rest.after - rest.before) > abs(move.after - move.before) / 2:
                verb = "rose" if level > 0 else "fell"
                title = f"{builder.name(arm, True)} {verb} against the other arms"
        elif len(builder.everyone) > 1:
            message += (
                " Before or after, the other arms had too little traffic to tell if they moved."
            )
        if len(self.arms) > 1:
            title = f"The {noun}s of {plural(len(self.arms), 'arm')} changed"
            message = f"{builder.names(True)} changed, though not as one. {message}"
        if self.rival is not None:
            context = builder.context
            title = f"{builder.name(arm, True)} {_verb(move)}, and keeps its traffic"
            message += (
                f" It still takes {percent(context.recent_share[arm])} of recent traffic on a "
                f"lifetime average of "
                f"{builder.mean(context.successes[arm, -1] / context.pulls[arm, -1])}, while "
                f"{builder.name(self.rival.arm)} has averaged {builder.mean(self.rival.mean)}."
            )
        message += OR_LATE if self.or_late else ""
        advice = self._advice(builder) + (_if_young(builder, move) if self.may_be_young else "")
        return Description(title, message + _order(builder), advice, _evidence(builder, lines))

    def _advice(self, builder: FindingBuilder) -> str:
        move = self.change.move
        if self.severity == "note":
            if self.change.rest is None and len(builder.everyone) > 1:
                return "Nothing, if the baseline moved. A floor on each arm's traffic would tell."
            return "Nothing: the change is real, but too small to matter."
        if self.severity == "problem":
            fell = move.after < move.before
            look = "Check that its rewards are still recorded" if fell else "Find what changed"
            broken = f"{look}, and pause it if it is broken."
            return broken if self.may_be_young or self.rival is None else f"{broken} {FORGET}"
        if move.until is not None:
            return "Find what happened then. If it was a fault, " + leave_out(builder, move)
        if self.change.rest is not None and not self.undermines_ranking:
            return "Find what changed then. The leader is the same on the pulls since."
        since = Option("since", builder.option_value(move.step))
        judge = f"judge the arms on the pulls since {builder.when(move.step)}"
        return Message(f"Find what changed, and {judge}, with ", since, ".")


@dataclass(frozen=True, eq=False, kw_only=True)
class SharedMove(Fact):
    move: Move
    collapsed: bool
    gradual: bool
    may_be_young: bool

    def identity(self, context: CheckContext) -> tuple[str | int, ...]:
        return ("collapse" if self.collapsed else "level",)

    def describe(self, builder: FindingBuilder) -> Description:
        move, noun = self.move, builder.noun
        advice = "Nothing: arms are compared within the same days, so this favours none of them."
        if self.severity == "problem":
            recorded = ", and check that rewards are still being recorded"
            advice = "Arms seldom all fail at once: look for a release that they share"
            advice += f"{recorded}." if move.after < move.before else "."
        elif self.collapsed:
            advice += " If it was a fault, you can " + leave_out(builder, move)
        lines = [*_joint_line(builder, self.arms, "All arms"), _levels(builder, move)]
        return Description(
            f"Every arm's {noun} {_verb(move)} together",
            f"All arms moved together: the overall {noun} "
            f"{_course(builder, move, self.gradual)}.{_order(builder)}",
            advice + (_if_young(builder, move) if self.may_be_young else ""),
            _evidence(builder, lines),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class YoungDays(Fact):
    """The level fades toward the end of the log, as it does while conversions are still due."""

    move: Move

    def describe(self, builder: FindingBuilder) -> Description:
        before, after = builder.distinct_means(self.move.before, self.move.after)
        return Description(
            "The latest days may still be collecting conversions",
            f"The overall {builder.noun} is {after} since {builder.when(self.move.step)}, against "
            f"{before} before. A log that files rewards by the day of the pull looks like this "
            "until they have all arrived.",
            "Nothing, if rewards come late: arms are compared within the same days. If they come "
            "at once, this is a real fall, so check that they are still being recorded.",
            _evidence(builder, list(_joint_line(builder, self.arms, "All arms"))),
        )


def still_collecting(known: Known) -> Flags:
    """For each arm, whether its group's latest rewards may be yet to come."""
    young = np.zeros(len(known.context.group), bool)
    for fact in known.facts:
        unsure = isinstance(fact, ArmChange | SharedMove) and fact.may_be_young
        young[fact.arms] |= unsure or isinstance(fact, YoungDays)
    return known.context.any_in_group(young)


def _verb(move: Move) -> str:
    verbs = ("rose", "fell") if move.until is None else ("spiked", "dipped")
    return verbs[move.after < move.before]


def _course(builder: FindingBuilder, move: Move, gradual: bool) -> str:
    """For example, "fell from 5.0% to 3.1% around step 5,000"."""
    (before, after), when = builder.distinct_means(move.before, move.after), builder.when(move.step)
    if gradual:
        return f"{_verb(move)} gradually, from {before} before {when} to {after} since"
    back = ""
    if move.until is not None:
        until = builder.when(move.until)
        back = ", and soon came back" if until == when else f", and came back after {until}"
    return f"{_verb(move)} from {before} to {after} around {when}{back}"


def leave_out(builder: FindingBuilder, move: Move) -> str:
    ends = [builder.option_value(step) for step in (move.step, move.until or move.step)]
    return Message("leave those pulls out with ", Option("exclude", ["..".join(ends)]), ".")


def _if_young(builder: FindingBuilder, move: Move) -> str:
    return Message(
        " If rewards are filed by the day of the pull and can take this long, they may still be "
        "arriving: leave those days out with ",
        Option("until", builder.option_value(builder.step_before(move.step))),
        ".",
    )


def _order(builder: FindingBuilder) -> str:
    return "" if builder.history.has_clock else BY_ROW


def _joint_line(builder: FindingBuilder, arms: Integers, label: str) -> Iterator[Series]:
    if len(arms) == 1:
        yield builder.arm_line(int(arms[0]), *builder.means(arms))
    elif len(arms):
        steps, means = builder.means(arms)
        yield Series(label, steps, builder.times(steps), means)


def _levels(builder: FindingBuilder, move: Move) -> Series:
    ends = [] if move.until is None else [move.until]
    before = builder.step_before(move.step)
    steps = np.array([builder.edges[0], before, *ends, builder.edges[-1]])
    means = [move.before, move.before, move.after, move.before][: len(steps)]
    return builder.line("Average", steps, np.array(means))


def _evidence(builder: FindingBuilder, lines: list[Series]) -> Evidence:
    if builder.history.is_amount:
        return Evidence("Mean reward", tuple(lines), percent=False)
    return Evidence("Success rate", tuple(lines))
