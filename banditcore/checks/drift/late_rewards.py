"""Rewards that arrive after their pulls, which can pass for drift."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description, Fact
from banditcore.checks.context import CheckContext
from banditcore.checks.drift.cells import Cells
from banditcore.checks.drift.moves import MIN_MISSING
from banditcore.decision.decide import delay_in_periods
from banditcore.decision.doubt import Version
from banditcore.inference.delay import MAX_DELAY_DAYS, SLOW_OPENING, allow_for_delay
from banditcore.inference.estimate import split_moves
from banditcore.text.durations import DAY
from banditcore.text.options import Message, Option


@dataclass(frozen=True, eq=False, kw_only=True)
class MaybeLate(Fact):
    """The first period earned next to nothing, while the split moves and no delay is declared."""

    delay: float  # the longest that is usual, in seconds or steps

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        evidence, settings = (
            builder.board.evidence,
            replace(builder.board.settings, delay=self.delay),
        )
        delayed = allow_for_delay(evidence, delay_in_periods(evidence, [settings]))
        yield Version(delayed, "If they are late")

    def describe(self, builder: FindingBuilder) -> Description:
        delay = f"{self.delay:.0f}" if builder.history.time is None else f"{self.delay / DAY:.0f}d"
        return Description(
            "Rewards may be arriving late",
            "The log opens with under half of its later rewards, as it does when they are logged "
            "on arrival. While the split moves, that flatters the arm that is losing traffic.",
            Message(
                "Say how long a reward can take, with ",
                Option("delay", delay),
                ", or that rewards come at once, with ",
                Option("delay", "0"),
                ".",
            ),
        )


def maybe_late(context: CheckContext) -> Iterator[MaybeLate]:
    for boards in dict.fromkeys(each.boards for each in context.boards):
        evidence = boards.evidence
        if not evidence.may_be_late or (periods := evidence.edges.shape[1] - 1) < 2:
            continue
        cells = evidence.main.sum((1, 3))
        first, later, last = cells[:, 0], cells[:, periods // 2 :].sum(1), cells[:, -2:].sum(1)
        expected = later.informative * first.pulls / np.maximum(later.pulls, 1e-9)
        # A sale raises the later rewards too, but only for a while.
        is_slow = (first.mean < SLOW_OPENING * np.minimum(later.mean, last.mean)) & (
            first.mean >= 0
        )
        for place in np.flatnonzero(is_slow & (expected >= MIN_MISSING) & split_moves(evidence)):
            board = context.boards[group := evidence.groups[place]]
            if board.settings.delay is None and not board.is_late:
                clock, usual = evidence.seconds[place], MAX_DELAY_DAYS * DAY
                if np.isnan(clock).any():
                    clock, usual = evidence.edges[place], np.ptp(evidence.edges[place]) / 2
                yield MaybeLate(
                    arms=context.arms_of(group),
                    kind="maybe-late",
                    severity="warning",
                    scope="group",
                    delay=max(clock[(cells.sums[place] > 0).argmax()] - clock[0], usual),
                )


def longest_delay(context: CheckContext, cells: Cells) -> float:
    """In steps, for one bandit's cells: the declared delay, or else the longest that is usual."""
    ends, group = cells.edges[0, [0, -1]], context.group[cells.arms[0]]
    board = context.boards[group]
    declared, span = board.settings.delay, np.ptp(board.evidence.seconds)
    if np.isnan(span):
        return float(np.ptp(ends) / 2 if declared is None else declared)
    return float(np.ptp(ends) * (MAX_DELAY_DAYS * DAY if declared is None else declared) / span)


def are_conversions(cells: Cells) -> bool:
    """Whether rewards are events that can arrive by themselves: successes, or mostly zeros."""
    if cells.squares is None:
        return True
    return (
        not cells.additive and cells.squares.sum() * cells.pulls.sum() > 2 * cells.sums.sum() ** 2
    )


def as_compared(context: CheckContext, cells: Cells) -> Cells:
    """One bandit's cells under the delay that the comparison uses, if it uses one."""
    group = context.group[cells.arms[0]]
    if not (board := context.boards[group]).is_late:
        return cells
    so_far = np.pad(board.estimate.cells.pulls.sum(0).cumsum(0), ((1, 0), (0, 0)))
    own = so_far.T[cells.arms - context.bounds[group]]
    due = np.diff([np.interp(cells.edges[0], board.evidence.edges[0], each) for each in own])
    due *= cells.pulls > 0
    scale = cells.pulls.sum(1, keepdims=True) / np.maximum(due.sum(1, keepdims=True), 1e-9)
    return replace(cells, pulls=due * scale)
