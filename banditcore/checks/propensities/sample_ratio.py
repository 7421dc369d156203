"""Was each arm served as often as its logged propensities say?

While an arm is available, served / propensity has mean 1 at every pull, and otherwise it is 0.
Rows that are lost or added therefore push some arm's sum above the number of pulls, which
nothing else does: not a changing policy, and not arms that come and go. So the test is one-sided.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from banditcore.arrays import Floats, sum_by
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description, Fact
from banditcore.checks.context import CheckContext
from banditcore.checks.worst_case import at_their_worst, pulls_by_period
from banditcore.decision.doubt import Version
from banditcore.history.records import Decisions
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


def mismatches(context: CheckContext, pulls: Decisions) -> Iterator[SampleRatio]:
    arms = len(context.group)
    weight = 1 / _largest_before_rounding(pulls.propensity)
    place = pd.Series(pulls.counts).groupby(context.group[pulls.arm]).cumsum().to_numpy() - 1
    first, last = np.zeros((2, arms))
    first[pulls.arm[::-1]], last[pulls.arm] = place[::-1], place
    # The first pull only shows that the arm is there; betting starts after it.
    span, weight = last - first, np.where(place == first[pulls.arm], 0, weight)
    total, power = sum_by(pulls.arm, weight, arms), sum_by(pulls.arm, weight**2, arms)
    threshold = np.log(arms / FALSE_ALARM_RATE)
    flagged = np.zeros(arms, bool)
    # An excess within two standard errors is far from the threshold.
    for arm in np.flatnonzero(total - span > 2 * np.sqrt(np.maximum(power - span, 0))):
        flagged[arm] = _log_e_value(weight[pulls.arm == arm][1:], span[arm]) > threshold
    for found in context.by_group(flagged):
        found = found[np.argsort((span - total)[found])]
        own = pulls.propensity[pulls.arm == found[0]][1:]
        yield SampleRatio(
            arms=found,
            kind="sample-ratio",
            severity="warning",
            excess=(1 / own).sum() / span[found[0]],
            served=len(own) / span[found[0]],
        )


def _log_e_value(weights: Floats, pulls: float) -> float:
    """The mean wealth of the bets Π (1 + stake × (served / propensity − 1))."""
    won = [np.log1p(stake * (weights - 1)).sum() for stake in STAKES]
    wealth = won + (pulls - len(weights)) * np.log1p(-STAKES)
    return float(np.logaddexp.reduce(wealth) - np.log(len(STAKES)))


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
