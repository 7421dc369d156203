"""Was each arm served as often as its logged propensities say?

While an arm is available, served / propensity has mean 1 at every pull, and otherwise it is 0.
Rows that are lost or added therefore push some arm's sum above the number of pulls, which
nothing else does: not a changing policy, and not arms that come and go. So the test is one-sided.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from banditcore.arrays import Floats, sum_by
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description, Fact
from banditcore.checks.context import CheckContext
from banditcore.checks.worst_case import at_their_worst, pulls_by_period
from banditcore.decision.doubt import Version
from banditcore.text.numbers import percent

FALSE_ALARM_RATE = 0.001  # for a whole log, at any look; the custom for sample ratio tests
STAKES = np.geomspace(1e-4, 0.5, 12)  # shares of its wealth that each e-process bets on an excess
MAX_ROUNDED_DECIMALS = 4
CONFIGURED_STEP = 0.05  # a split such as 0.5 or 0.85 was typed, not rounded


@dataclass(frozen=True, eq=False, kw_only=True)
class SampleRatio(Fact):
    """The chief arm has `excess` times the rows that its propensities allow."""

    excess: float
    served: float

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        pulls, is_short = pulls_by_period(builder.board), builder.everyone != builder.arm
        lost = pulls * is_short * (self.excess - 1) / max(1 - self.served, 1e-9)
        yield Version(at_their_worst(builder.board, lost), "With the lost rows at their worst")

    def describe(self, builder: FindingBuilder) -> Description:
        return Description(
            "Traffic does not match the logged propensities",
            f"{builder.name(builder.arm, True)} has {percent(self.served, 3)} of the rows, where "
            f"its propensities call for {percent(self.served / self.excess, 3)}, a gap too large "
            "for chance. Either other arms' rows are being lost, or rows from outside the "
            "bandit are filed under it. Both bias the comparison.",
            "Find where rows are dropped or added: a redirect, a crash, a bot filter, or a "
            "fallback that logs as this arm. Check too that the propensities are those in use.",
        )


class Bets(NamedTuple):
    """For each arm. They add up over the parts of a log, so that a reduced log can keep them."""

    span: Floats  # the pulls of all arms, from its first to its last
    served: Floats
    weight: Floats  # the sum of 1 / propensity
    wealth: Floats  # the log of Π (1 + stake × (served / propensity − 1)), for each stake


def bets_on(context: CheckContext, of_suspects_alone: bool = True) -> Bets:
    arms, pulls = len(context.group), context.history.decisions
    assert pulls is not None
    # A better arm may bring its visitors back more often, so only their first pulls are draws.
    if context.visitors:
        pulls = pulls.take(np.sort(context.visitors.first_rows))
    place = pd.Series(pulls.counts).groupby(context.group[pulls.arm]).cumsum().to_numpy() - 1
    first, last = np.zeros((2, arms))
    first[pulls.arm[::-1]], last[pulls.arm] = place[::-1], place
    # The first pull only shows that the arm is there; betting starts after it.
    span, is_bet = last - first, place != first[pulls.arm]
    weight = is_bet / _largest_before_rounding(pulls.propensity)
    served, logged = (sum_by(pulls.arm, each, arms) for each in (is_bet, is_bet / pulls.propensity))
    if of_suspects_alone:  # an excess within two standard errors is far from the threshold
        total, power = sum_by(pulls.arm, weight, arms), sum_by(pulls.arm, weight**2, arms)
        is_bet &= (total - span > 2 * np.sqrt(np.maximum(power - span, 0)))[pulls.arm]
    arm, weight = pulls.arm[is_bet], weight[is_bet]
    won = np.array([sum_by(arm, np.log1p(stake * (weight - 1)), arms) for stake in STAKES]).T
    return Bets(span, served, logged, won + np.outer(span - served, np.log1p(-STAKES)))


def mismatches(context: CheckContext, bets: Bets) -> Iterator[SampleRatio]:
    log_e_value = np.logaddexp.reduce(bets.wealth, axis=1) - np.log(len(STAKES))
    for found in context.by_group(log_e_value > np.log(len(context.group) / FALSE_ALARM_RATE)):
        found = found[np.argsort((bets.span - bets.weight)[found])]
        yield SampleRatio(
            arms=found,
            kind="sample-ratio",
            severity="warning",
            excess=bets.weight[found[0]] / bets.span[found[0]],
            served=bets.served[found[0]] / bets.span[found[0]],
        )


def _largest_before_rounding(propensity: Floats) -> Floats:
    """0.33 may stand for a third, which would pass for an excess of 1%."""

    def are_multiples(of: float) -> bool:
        return np.allclose(sample / of, np.rint(sample / of), rtol=1e-6, atol=0)

    sample = propensity[:: 1 + len(propensity) // 10_000]
    if not are_multiples(CONFIGURED_STEP):
        for decimals in range(2, MAX_ROUNDED_DECIMALS + 1):
            if are_multiples(10.0**-decimals):
                return propensity + 10.0**-decimals / 2
    return propensity
