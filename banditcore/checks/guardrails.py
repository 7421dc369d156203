"""Does an arm harm a second metric? The decision allows for that; this reports it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from banditcore.checks.builder import FindingBuilder
from banditcore.checks.changes import Change
from banditcore.checks.check import Check, Description, Fact, Known
from banditcore.checks.context import CheckContext
from banditcore.text.names import quoted
from banditcore.text.numbers import percent
from banditcore.text.options import Message, Option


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
        change = Change.of(board, arm, self.metric)
        share = abs(change.difference[0] / change.means[1]) if change.means[1] else 0
        share = abs(change.lift[0]) if change.has_lift else share
        margin = Option("guardrail", [f"{better}:{np.ceil(150 * share):.0f}%"])
        allow = "If the harm is a price worth paying, allow it with ", margin, ". "
        return Description(
            f"{builder.names(True)} {builder.one_or_many('is', 'are')} worse on "
            f"{board.words.outcomes(metric)}",
            f"{builder.name(builder.arm, True)} gets {change.phrase()} than "
            f"{quoted(board.arms[board.reference])} (95% interval: {change.interval()}){allowed}.",
            Message(
                "" if self.voids else f"Stop serving {builder.one_or_many('it', 'them')}. ",
                *(allow if share else ()),
                "If the column does not matter, leave it out with ",
                Option("ignore", [metric.name]),
                ".",
            ),
        )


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
                    severity="warning",  # it does harm while it is served, even if it never ships
                    voids=leads and board.control is None,
                    metric=metric,
                )


CHECK = Check(diagnose)
