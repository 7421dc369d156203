"""Does an arm harm a second metric? The decision allows for that; this reports it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Check, Description, Fact, Known
from banditcore.checks.context import CheckContext
from banditcore.decision.leaderboard import Leaderboard
from banditcore.inference.lift import anytime_contrast
from banditcore.text.names import quoted, shortened
from banditcore.text.numbers import percent, significant
from banditcore.text.options import Message, Option
from banditcore.text.rewards import lift_span


@dataclass(frozen=True, eq=False, kw_only=True)
class Harm(Fact):
    """`metric` is a place among the log's."""

    metric: int

    def identity(self, context: CheckContext) -> tuple[str | int, ...]:
        return self.kind, context.boards[0].evidence.metrics[self.metric].name

    def describe(self, builder: FindingBuilder) -> Description:
        board, arm = builder.board, builder.arm - builder.everyone[0]
        metric = board.evidence.metrics[self.metric]
        allowed = f", where {percent(metric.margin)} is allowed" if metric.margin else ""
        better = f"{metric.name}:{'higher' if metric.sign > 0 else 'lower'}"
        lift = change(board, self.metric, arm)[0]
        margin = f"{better}:{np.ceil(150 * abs(lift)):.0f}%" if np.isfinite(lift) else None
        return Description(
            f"{builder.names(True)} {builder.one_or_many('harms', 'harm')} "
            f"“{shortened(metric.name)}”",
            f"{builder.name(builder.arm, True)} has {change_phrase(board, self.metric, arm, True)} "
            f"than {quoted(board.arms[board.reference])}{allowed}.",
            Message(
                "If that is a price worth paying, allow it with ",
                Option("guardrail", margin and [margin]),
                ". If the column does not matter, leave it out with ",
                Option("ignore", [metric.name]),
                ".",
            ),
        )


def change(board: Leaderboard, metric: int, arm: int) -> list[float]:
    """An arm's lift over the reference with its bounds, and then the same as a difference."""
    posterior = board.boards.decision.estimates[metric].posterior[board.place]
    found = anytime_contrast(posterior, np.array([board.reference]), board.standing.clock)
    return [float(each[arm]) for each in (*found.lift(), *found.difference())]


def change_phrase(board: Leaderboard, metric: int, arm: int, interval: bool = False) -> str:
    """Such as: 13% less “revenue”."""
    lift, low, high, difference, *_ = change(board, metric, arm)
    size = percent(abs(lift)) if np.isfinite(lift) else significant(abs(difference))
    name = shortened(board.evidence.metrics[metric].name)
    span = f" (95% interval: {lift_span(low, high)})" if interval and np.isfinite(low) else ""
    return f"{size} {'more' if difference > 0 else 'less'} “{name}”{span}"


def diagnose(context: CheckContext, _: Known) -> Iterator[Harm]:
    for boards in dict.fromkeys(each.boards for each in context.boards):
        guards = np.array([each.role == "guardrail" for each in boards.evidence.metrics])
        if not guards.any():
            return
        harmed = boards.decision.harms[0] & guards[:, None, None]
        for metric, place in np.argwhere(harmed.any(axis=2)).tolist():
            board = context.boards[group := boards.evidence.groups[place]]
            arms = board.ranking[harmed[metric, place, board.ranking]]
            leads = bool(arms[0] == board.leader)
            if leads or board.control is not None:
                yield Harm(
                    arms=context.arms_of(group)[arms],
                    kind="harm",
                    severity="warning" if leads else "note",
                    voids=leads and board.control is None,
                    metric=metric,
                )


CHECK = Check(diagnose)
