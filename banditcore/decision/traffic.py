"""How one bandit is being served now, which turns a risk or a forecast into days and months."""

from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Floats
from banditcore.decision.leaderboard import Leaderboard
from banditcore.history.periods import Periods


@dataclass(frozen=True, eq=False)
class RecentTraffic:
    """`forgets` says that decay or resets have dropped much of the traffic from the beliefs.

    `pulls_a_trial` is the pulls behind one effective trial. If `by_visitor`, a mean is a visitor's,
    who makes `pulls_a_visitor`.
    """

    pulls: Floats  # one value an arm
    pulls_a_day: float | None
    forgets: bool
    spans_a_day: bool
    pulls_a_trial: float = 1.0
    by_visitor: bool = False
    pulls_a_visitor: float = 1.0

    @property
    def trials_a_day(self) -> float | None:
        """Of those that a mean is taken over. None where the log is too short to tell a month."""
        if self.pulls_a_day is None or not self.spans_a_day:
            return None
        return self.pulls_a_day / self.pulls_a_visitor


def recent_traffic(
    board: Leaderboard, periods: Periods, is_sticky: bool, group: int
) -> RecentTraffic:
    arms, known = periods.arms_of(group), periods.traffic.known
    served, daily = periods.pulls[arms, -1].sum(), periods.pulls_a_day(group)
    forgets = not known or bool(served > 2 * np.maximum(board.pulls, 0).sum())
    spans_a_day = daily is not None and bool(served > daily / 2)
    recent = np.maximum(periods.recent_pulls[arms], 0) * known, daily, forgets, spans_a_day
    pulls, trials = board.pulls.sum(), board.estimate.merged.pulls.sum()
    a_trial = float(pulls / trials) if min(pulls, trials) > 0 else 1.0
    rule = board.metric.visitor_rule if periods.history.had_single_pulls else board.metric.combine
    if not is_sticky or rule in (None, "mean"):
        return RecentTraffic(*recent, a_trial)
    return RecentTraffic(*recent, a_trial, True, float(pulls / board.evidence.traffic.sum()))
