"""Running totals in which one arm's pulls stood still, though its rewards went on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Flags
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description, Fact
from banditcore.checks.context import CheckContext
from banditcore.decision.doubt import Version
from banditcore.text.options import Message, Option

MIN_OUTCOMES = 20  # a paused arm may still collect a few late rewards


@dataclass(frozen=True, eq=False, kw_only=True)
class Stalled(Fact):
    """`stalled` is by period and arm."""

    stalled: Flags
    speaks_only_in_doubt: bool = True

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        """The count may have caught up in the next period, so that goes too."""
        kept = ~(self.stalled | np.pad(self.stalled[:-1], ((1, 0), (0, 0))))
        yield Version(
            builder.board.evidence.map(lambda values: values * kept), "Without that spell"
        )

    def describe(self, builder: FindingBuilder) -> Description:
        periods, edges = np.flatnonzero(self.stalled.any(axis=1)), builder.board.evidence.edges[0]
        first, last = edges[periods[0] + 1], edges[min(periods[-1] + 2, len(edges) - 1)]
        pulls, span = f"{builder.words.pull}s", "..".join(map(builder.option_value, (first, last)))
        return Description(
            f"The {pulls} of {builder.name(builder.arm)} stood still",
            f"Around {builder.when(first)}, {builder.name(builder.arm)} gained rewards but no "
            f"{pulls}, while other arms gained both.",
            Message(
                "If its counter failed, leave that spell out with ",
                Option("exclude", span),
                ". If it was paused or retired, and rewards are logged when they arrive, say "
                "how long they take with ",
                Option("delay"),
                ".",
            ),
        )


def stalled_pulls(context: CheckContext) -> Iterator[Stalled]:
    for evidence in dict.fromkeys(each.boards.evidence for each in context.boards):
        if not evidence.is_running:
            continue
        cells, is_served = evidence.main.sum(1), evidence.traffic.sum(axis=1) > 0
        stalled = ~is_served & is_served.any(axis=2, keepdims=True) & (cells.sums != 0)
        overall = cells.sum(1, keepdims=True)
        outcomes = (cells.sums * stalled).sum(axis=1, keepdims=True) * overall.informative
        stalled &= np.abs(outcomes) > MIN_OUTCOMES * np.abs(overall.sums)
        for place in np.flatnonzero(stalled.any(axis=(1, 2))).tolist():
            group = evidence.groups[place]
            if not context.boards[group].settings.delay:
                yield Stalled(
                    arms=context.arms_of(group)[stalled[place].any(axis=0)],
                    kind="stalled",
                    severity="warning",
                    stalled=stalled[place],
                )
