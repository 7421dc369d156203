"""Did serving depend on the visitor, so much that the propensities change the answer?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description, Fact
from banditcore.checks.context import CheckContext
from banditcore.decision.doubt import Version
from banditcore.decision.ranking import recounted
from banditcore.text.options import Message, Option


class Weighted(Fact):
    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        if not builder.history.reading.stated.get("propensity"):
            plain = replace(builder.log, decisions=None)
            yield Version(recounted(plain, builder.board.settings), "Without the weights")

    def weighed(self, context: CheckContext) -> Self:
        fact = super().weighed(context)
        return replace(fact, kind="reversal") if fact.doubt else fact

    def describe(self, builder: FindingBuilder) -> Description:
        title = "Pulls are weighted by their propensities"
        advice = Message(
            "If the log has the column that serving depended on, name it with ",
            Option("segment"),
            ", which is more precise and shows each segment's winner.",
        )
        if self.doubt:
            column = Option("propensity", builder.history.reading.roles.get("propensity"))
            title = "The answer rests on the propensities"
            advice = Message("If they are right, confirm them with ", column, ". ", advice)
        return Description(
            title,
            "Arms were served to different kinds of visitor, which only their propensities show. "
            "The comparison weighs each row by 1 / propensity to allow for it.",
            advice,
        )


def weighted_groups(context: CheckContext) -> Iterator[Weighted]:
    for group, board in enumerate(context.boards):
        if (weighted := board.boards.evidence.weighted) is not None and weighted[board.place]:
            yield Weighted(
                arms=context.arms_of(group), kind="weighted", severity="note", scope="group"
            )
