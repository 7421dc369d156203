"""Running totals that open in mid-test, so that their first row hides how the split moved."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description, Fact
from banditcore.checks.context import CheckContext
from banditcore.checks.drift.moves import CLEAR
from banditcore.decision.doubt import Version
from banditcore.evidence.table import Evidence
from banditcore.inference.estimate import estimate, strata_of
from banditcore.text.numbers import percent
from banditcore.text.options import Message, Option


@dataclass(frozen=True, eq=False, kw_only=True)
class UnseenStart(Fact):
    """The first rows hold this `share` of the pulls.

    The `rest` must not contradict a ship. If the opening `flatters` the leader beyond chance, the
    rest must support the ship by itself.
    """

    rest: Evidence
    share: float
    flatters: bool

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        yield Version(self.rest, "On what the later rows added", not self.flatters)

    def describe(self, builder: FindingBuilder) -> Description:
        return Description(
            "The log opens in mid-test, and its opening disagrees with the rest",
            f"Its first rows already hold {percent(self.share)} of the pulls, split differently "
            "from the later ones. If the split moved while the baseline did, those totals rank "
            "the days as much as the arms.",
            Message(
                "Give the log from its first day, or judge the arms on what it shows, with ",
                Option("since", builder.option_value(self.rest.edges[0, 2])),
                ".",
            ),
        )


def unseen_starts(context: CheckContext) -> Iterator[UnseenStart]:
    batches = dict.fromkeys(each.boards.evidence for each in context.boards)
    for group in (group for each in batches for group in each.groups[each.opens_in_mid_test]):
        board = context.boards[group]
        evidence = board.evidence
        if len(board.arms) < 2 or not np.ptp(strata_of(evidence)[0, 0]):
            continue
        pulls = evidence.traffic[0].sum(axis=(0, 2))
        is_first = (np.arange(len(pulls)) == 0)[:, None]
        opening, rest = (_only(evidence, kept) for kept in (is_first, ~is_first))
        pair = [board.leader, board.lead.rival]
        (before, noise), (after, more_noise) = (_gap(each, pair) for each in (opening, rest))
        yield UnseenStart(
            arms=context.arms_of(group),
            kind="unseen-start",
            severity="warning",
            scope="group",
            speaks_only_in_doubt=True,
            rest=rest,
            share=pulls[0] / pulls.sum(),
            flatters=board.sign * (before - after) >= CLEAR * np.hypot(noise, more_noise),
        )


def _only(evidence: Evidence, periods: np.ndarray) -> Evidence:
    return evidence.map(lambda values: values * periods)


def _gap(evidence: Evidence, pair: list[int]) -> tuple[float, float]:
    """The difference of two arms' means, and its standard error."""
    belief = estimate(evidence).posterior.belief[0, pair]
    return float(belief.mean[0] - belief.mean[1]), float(np.hypot(*belief.sd))
