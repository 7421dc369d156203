"""Do visitors come back, and does one id make much of the traffic?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Check, Description, Fact, Known
from banditcore.checks.context import CheckContext
from banditcore.checks.echoes import echoes
from banditcore.checks.kept import kept_facts
from banditcore.decision.doubt import Version
from banditcore.decision.ranking import recounted
from banditcore.evidence.visitors import DominantId, Visitors
from banditcore.history.metrics import Combine
from banditcore.text.names import MAX_LISTED, shortened
from banditcore.text.numbers import percent, plural, significant
from banditcore.text.options import Message, Option

MIN_DESIGN_EFFECT = 1.2  # below this, intervals widen by under a tenth
MANY_CROSSED = 0.01  # of the visitors; a few always have two devices
SATURATED = 0.9  # of the visitors: if more succeed, yet most pulls fail, "any" says little
ANY = "as a success if any of their visits was"
_RULES: dict[Combine, str] = {
    "max": "with their largest reward",
    "sum": "with the sum of their rewards",
    "mean": "with the mean of their rewards",
    "first": "with their first reward",
    "last": "with their last reward",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Repeats(Fact):
    """If `sticky`, each visitor is one trial. Otherwise `design_effect` pulls are."""

    visitors: float
    pulls: float
    sticky: bool
    design_effect: float

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        """Whether a visitor's rewards add up or average is a choice, unless nobody earns two."""
        board = builder.board
        if not self.sticky or board.metric.combine or not builder.history.has_single_pulls:
            return
        if _rule(builder) != "max" or board.logged.sums.sum() > MIN_DESIGN_EFFECT * _earned(
            builder
        ):
            other: Combine = "sum" if _rule(builder) == "mean" else "mean"
            evidence = recounted(builder.log.with_options(combine=other), board.settings)
            yield Version(evidence, _RULES[other].capitalize(), measures_something_else=True)

    def describe(self, builder: FindingBuilder) -> Description:
        seen = f"{builder.words.counted(self.pulls)} came from {plural(self.visitors, 'visitor')}"
        advice = Message("Nothing, unless ", Option("unit"), " should be another column, or none.")
        if not self.sticky:
            return Description(
                "Repeat visits are allowed for",
                f"{seen}, whose rewards are alike from one visit to the next. The comparison takes "
                f"{significant(self.design_effect)} of them to be worth one independent trial.",
                advice,
            )
        rule = _rule(builder)
        how = (
            _RULES[rule] if builder.history.is_amount else _RULES[rule].replace(_RULES["max"], ANY)
        )
        if not (builder.history.has_single_pulls or builder.board.metric.combine):
            how = "with all of their visits and rewards"
        if self.doubt:
            other = Option("combine", "sum" if rule == "mean" else "mean")
            advice = Message(
                "Say which you mean, with ", Option("combine", rule), " or ", other, "."
            )
        return Description(
            "The answer turns on how a visitor is counted"
            if self.doubt
            else "Each visitor counts once",
            f"{seen}, who stay on one arm. The comparison counts each visitor once, {how}.",
            advice,
        )


def _rule(builder: FindingBuilder) -> Combine:
    """Fractions are counted as amounts are."""
    board = builder.board
    return replace(board.metric, is_amount=not board.belief.is_rate).visitor_rule


def _earned(builder: FindingBuilder) -> float:
    """With each visitor counted once."""
    return float(
        builder.board.estimate.merged.sum((0, 1)).mean * builder.board.evidence.traffic.sum()
    )


class Saturated(Fact):
    """Each unit has so many pulls, as a company does, that nearly all have some success."""

    def describe(self, builder: FindingBuilder) -> Description:
        column = shortened(builder.history.reading.roles.get("unit", "visitor"))
        return Description(
            f"Nearly every “{column}” has a success",
            f"Each “{column}” counts once, {ANY}. That is true of nearly all of them, so a "
            "difference between the arms can hardly show.",
            Message("Count each at its own rate, with ", Option("combine", "mean"), "."),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Crossed(Fact):
    crossed: float
    visitors: float

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        if not builder.history.reading.stated.get("crossed"):
            log = builder.log.with_options(crossed="drop")
            yield Version(recounted(log, builder.board.settings), "Without them")

    def describe(self, builder: FindingBuilder) -> Description:
        is_dropped = builder.history.reading.stated.get("crossed") == "drop"
        return Description(
            "Some visitors were in two arms",
            f"{plural(self.crossed, 'visitor')} ({percent(self.crossed / self.visitors)}) met a "
            "second arm, in a test that keeps the rest on one. They "
            f"{'are left out' if is_dropped else 'count under their first arm'}.",
            Message(
                "Find what draws the arm again, such as signing in or a second device. If the "
                "log has each visitor's rows in their true order, count them with ",
                Option("crossed", "first"),
                ". Otherwise leave them out with ",
                Option("crossed", "drop"),
                ".",
            ),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Dominant(Fact):
    ids: list[DominantId]

    def describe(self, builder: FindingBuilder) -> Description:
        def name(found: DominantId) -> str:
            return "One id" if found.name is None else f"The id “{shortened(found.name)}”"

        made = " ".join(
            f"{name(found)} made {builder.words.counted(found.pulls)}, {percent(found.share)} of "
            f"all, with {percent(found.reward_share)} of the rewards, starting on "
            f"{builder.name(found.arm)}."
            for found in self.ids[:MAX_LISTED]
        )
        many = len(self.ids) > 1
        return Description(
            f"{len(self.ids):,} ids dominate the log" if many else "One id dominates the log",
            f"{made} The comparison counts {'each' if many else 'it'} once, but plain averages "
            "and the bandit's own beliefs take in every visit.",
            "If it is a crawler or a test account, keep its traffic from the bandit. If it "
            "stands for unknown visitors, leave their id empty so that each counts.",
        )


def diagnose(context: CheckContext, _: Known) -> Iterator[Fact]:
    yield from kept_facts(context, "visitors")
    yield from _of_visitors(context)


def _of_visitors(context: CheckContext) -> Iterator[Fact]:
    if (visitors := context.visitors) is None:
        return
    by_group: dict[int, list[DominantId]] = {}
    for found in visitors.dominant:
        by_group.setdefault(int(context.group[found.arm]), []).append(found)
    for ids in by_group.values():
        arms = np.array([*dict.fromkeys(found.arm for found in ids)])
        yield Dominant(arms=arms, kind="dominant-id", severity="warning", ids=ids)
    yield from echoes(context, visitors)
    yield from _repeats(context, visitors)


def _repeats(context: CheckContext, visitors: Visitors) -> Iterator[Fact]:
    counts, pulls = visitors.count, visitors.total(visitors.pulls)
    crossed, usual = (
        visitors.total(visitors.crossed),
        visitors.total(~visitors.is_dominant * visitors.pulls),
    )
    for group in np.flatnonzero(counts < pulls).tolist():
        arms, sticky = context.arms_of(group), bool(visitors.sticky[group])
        if crossed[group]:
            is_settled = "crossed" in context.history.reading.stated
            is_many = crossed[group] >= MANY_CROSSED * counts[group] and not is_settled
            yield Crossed(
                arms=arms,
                kind="crossed",
                severity="warning" if is_many else "note",
                scope="group",
                crossed=crossed[group],
                visitors=counts[group],
            )
        board = context.boards[group]
        if (
            sticky
            and board.belief.is_rate
            and not board.metric.combine
            and (
                board.estimate.merged.sum((0, 1)).mean > SATURATED
                and board.logged.sum(0).mean < 0.5
            )
        ):
            yield Saturated(arms=arms, kind="saturated", severity="warning", scope="group")
        effect = usual[group] / max(context.boards[group].estimate.merged.pulls.sum(), 1e-9)
        if sticky or effect >= MIN_DESIGN_EFFECT:
            yield Repeats(
                arms=arms,
                kind="repeats",
                severity="note",
                scope="group",
                visitors=counts[group],
                pulls=pulls[group],
                sticky=sticky,
                design_effect=effect,
            )


CHECK = Check(diagnose, of_single_rows=_of_visitors)
