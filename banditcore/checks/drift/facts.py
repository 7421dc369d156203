"""What the drift check finds, and the words for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from banditcore.arrays import Flags, Integers
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description, Fact, Known
from banditcore.checks.context import CheckContext
from banditcore.checks.drift.moves import LIKELY, Move
from banditcore.checks.finding import SEVERITIES, Evidence, RateChange, Series, State
from banditcore.decision.doubt import Version, favourite
from banditcore.evidence.totals import Totals
from banditcore.inference.estimate import split_moves
from banditcore.text.names import MAX_LISTED, capitalised
from banditcore.text.numbers import percent, plural
from banditcore.text.options import Message, Option

FORGET = "Make the bandit forget, by a reset, a discount or a sliding window."
OR_LATE = Message(
    " If rewards are logged when they arrive, days after the visit, a moving split looks the "
    "same: say how long they can take with ",
    Option("delay"),
    ".",
)
LONG_SHARE = (
    0.25  # of its pulls: so long an excursion may be the true level, and the rest the fault
)
FAVOURED_SHARE, FAVOURED_RATIO = 0.3, 1.2  # of recent traffic, and to an equal share; conventions
BY_ROW = " This takes the order of the rows for the order of time."


class Change(NamedTuple):
    """`rest` is the other arms' move, where they had the traffic to show that it was not theirs."""

    arm: int
    move: Move
    rest: Move | None
    level: float  # the change against the other arms, or else its own, as a share of the mean
    gradual: bool = False


def better_rival(context: CheckContext, change: Change) -> int | None:
    """An arm whose average probably beats this one's new mean, while this one is still favoured."""
    arms, sign = context.arms_of(context.group[change.arm]), context.history.sign
    is_favoured = context.recent_share[change.arm] >= max(
        FAVOURED_SHARE, FAVOURED_RATIO / len(arms)
    )
    if not is_favoured or change.move.until is not None or sign * change.level > 0:
        return None
    plain = context.boards[context.group[change.arm]].estimate.lifetime.belief
    at_least = np.where(arms == change.arm, -np.inf, sign * plain.mean - LIKELY * plain.sd)
    return int(arms[at_least.argmax()]) if at_least.max() > sign * change.move.after else None


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmChange(Fact):
    """Arms that moved by themselves. `change` is the chief one's, and `moves` all its dips.

    It `may_be_the_baseline` if the other arms had too little traffic to show otherwise.
    """

    change: Change
    moves: tuple[Move, ...]
    rival: int | None = None
    may_be_young: bool = False
    may_be_the_baseline: bool = False
    is_weighed: bool = False

    @classmethod
    def of(cls, context: CheckContext, change: Change, matters: bool, collapsed: bool) -> Self:
        move, name = change.move, context.history.arms[change.arm]
        lasts = move.until is None
        latest = RateChange(
            name, move.step, move.before, move.after, move.pulls, move.after * move.pulls
        )
        return cls(
            arms=np.array([change.arm]),
            kind="change" if matters or collapsed else "small",
            severity="problem" if collapsed and lasts else "warning" if matters else "note",
            step=move.step,
            until=move.until,
            changes=(latest,) if lasts else (),
            onsets=np.array([move.step]),
            voids=lasts and collapsed and move.has_stopped,
            change=change,
            moves=(move,),
        )

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        """The change may be real, or a fault in the logging. A gradual one, such as novelty wearing
        off, began before its date, and has gone further than its average."""
        board, move, own = builder.board, self.change.move, builder.everyone == self.change.arm
        evidence, when = board.evidence, builder.when(move.step)
        if self.may_be_the_baseline:
            return
        if evidence.edges.shape[1] <= 2:  # the arms share no clock, so there are no periods to drop
            cells = evidence.main
            share = move.pulls / max(board.pulls[own].sum(), 1e-9)
            shift = cells.pulls * (move.after - cells.mean)
            squares = None if cells.squares is None else cells.squares + 2 * cells.mean * shift
            since = Totals(cells.pulls, cells.sums + shift, squares).map(lambda each: each * share)
            if move.until is None:
                yield Version(evidence.with_main(since.where(own, cells)), f"Since {when}")
        elif move.until is not None:
            spans = [each.span for each in self.moves]
            yield Version(evidence.without(spans, own), "Without that spell")
            if move.pulls >= LONG_SHARE * board.pulls[own].sum() and not move.has_stopped:
                after = evidence.without([(np.nextafter(move.until, np.inf), np.inf)], own)
                yield Version(after, f"Up to {builder.when(move.until)}")
        else:
            helps = (board.sign * self.change.level > 0) == own[favourite(board.standing)]
            if helps:
                yield Version(evidence.without([move.span], own), f"Before {when}")
            if helps and self.change.gradual:
                early = builder.step_before((builder.edges[0] + move.step) / 2)
                until_then = evidence.without([(np.nextafter(early, np.inf), np.inf)], own)
                yield Version(until_then, f"Up to {builder.when(early)}")
            if not (helps and board.standing.is_settled()):
                for start in (move.step, (move.step + builder.edges[-1]) / 2):
                    last = evidence.edges[0, evidence.period_of(np.array([start]))[0]]
                    since_then = evidence.without([(-np.inf, last)], own)
                    yield Version(since_then, f"Since {builder.when(start)}")

    def weighed(self, context: CheckContext) -> Self:
        if self.is_weighed:
            return self
        fact = replace(super().weighed(context), is_weighed=True)
        if fact.doubt is None and fact.severity != "problem":
            return fact
        if (rival := better_rival(context, self.change)) is None:
            return replace(fact, kind="change")
        return replace(fact, kind="fallen-leader", severity="problem", rival=rival)

    @classmethod
    def merged(cls, facts: Sequence[Self]) -> Self:
        facts = sorted(facts, key=lambda fact: (not fact.doubt, -SEVERITIES.index(fact.severity)))
        onsets = {fact.change.arm: fact.step for fact in facts}
        return replace(
            facts[0],
            severity=max((fact.severity for fact in facts), key=SEVERITIES.index),
            arms=np.array(list(onsets)),
            onsets=np.array(list(onsets.values())),
            changes=tuple(change for fact in facts for change in fact.changes),
            voids=any(fact.voids for fact in facts),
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
        if again := [builder.when(each.step) for each in self.moves[1:]]:
            more = f", and {plural(len(again) - MAX_LISTED, 'more time')}" * (
                len(again) > MAX_LISTED
            )
            message += f" It did so again around {' and '.join(again[:MAX_LISTED])}{more}."
        lines = [builder.arm_line(arm, *builder.means(self.arms[:1])), _levels(builder, move)]
        if rest is not None:
            others = builder.everyone[~np.isin(builder.everyone, self.arms)]
            whose = builder.name(others[0]) if len(others) == 1 else "the other arms"
            before, after = builder.mean(rest.before), builder.mean(rest.after)
            went = f"held at {after}" if before == after else f"went from {before} to {after}"
            message += f" Over the same time, {whose} {went}."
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
            mean = context.successes[:, -1] / np.maximum(context.pulls[:, -1], 1e-9)
            message += (
                f" It still takes {percent(context.recent_share[arm])} of recent traffic on a "
                f"lifetime average of {builder.mean(mean[arm])}, while "
                f"{builder.name(self.rival)} has averaged {builder.mean(mean[self.rival])}."
            )
        advice = self._advice(builder) + (_if_young(builder, move) if self.may_be_young else "")
        board = builder.board
        is_open = self.doubt and board.evidence.may_be_late and board.settings.delay is None
        advice += OR_LATE if is_open and split_moves(board.evidence)[0] else ""
        return Description(title, message + _order(builder), advice, _evidence(builder, lines))

    def _advice(self, builder: FindingBuilder) -> str:
        move = self.change.move
        if self.severity == "note":
            if self.change.rest is None and len(builder.everyone) > 1:
                return "Nothing, if the baseline moved. A floor on each arm's traffic would tell."
            return "Nothing: the change is real, but too small to matter."
        if move.until is not None:
            return "Find what happened then. If it was a fault, " + leave_out(builder, *self.moves)
        look = "Find what changed then."
        if self.severity == "problem":
            fell = move.after < move.before
            look = "Check that its rewards are still recorded" if fell else "Find what changed"
            look += ", and pause it if it is broken."
            is_stuck = self.rival is not None and not self.may_be_young
            adapts = builder.history.logs_beliefs or split_moves(builder.board.evidence)[0]
            look += f" {FORGET}" if is_stuck and adapts else ""
        if self.change.rest is not None and not self.undermines_ranking:
            return f"{look} The answer is the same either way."
        return Message(
            f"{look} If the change is real, judge on the data since, with ",
            Option("since", builder.option_value(move.step)),
            ". If the logging broke, judge on the data before, with ",
            Option("until", builder.option_value(builder.step_before(move.step))),
            ".",
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class SharedMove(Fact):
    move: Move
    collapsed: bool
    gradual: bool
    may_be_young: bool

    def identity(self, context: CheckContext) -> tuple[str | int, ...]:
        return ("collapse" if self.collapsed else "level",)

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        if self.collapsed and builder.board.evidence.edges.shape[1] > 2:
            yield Version(builder.board.evidence.without([self.move.span]), "Without that spell")

    def describe(self, builder: FindingBuilder) -> Description:
        move, noun = self.move, builder.noun
        advice = "Nothing: arms are compared within the same days, so this favours none of them."
        if self.severity == "problem":
            recorded = ", and check that rewards are still being recorded"
            advice = "Arms seldom all fail at once: look for a release that they share"
            advice += f"{recorded}." if move.after < move.before else "."
        if self.collapsed and not self.may_be_young:
            advice = advice * (not self.doubt or self.severity == "problem")
            advice += " " * bool(advice) + "If it was a fault, you can " + leave_out(builder, move)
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
            f"{before} before. A log that files rewards by the day of the visit looks like this "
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


def leave_out(builder: FindingBuilder, *moves: Move) -> str:
    ends = [(each.step, builder.edges[-1] if each.until is None else each.until) for each in moves]
    spans = ["..".join(map(builder.option_value, each)) for each in ends]
    return Message("leave that spell out with ", Option("exclude", spans), ".")


def _if_young(builder: FindingBuilder, move: Move) -> str:
    return Message(
        " If rewards are filed by the day of the visit and can take this long, they may still be "
        "arriving: say how long with ",
        Option("delay"),
        ", or leave those days out with ",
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
    quantity = capitalised(builder.words.metric(builder.board.metric))
    return Evidence(quantity, tuple(lines), percent=not builder.history.is_amount)
