"""Whether the leader's win would still be shown, had the rows that were lost gone against it."""

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.checks.context import CheckContext
from banditcore.inference.confidence_sequences import anytime_z
from banditcore.inference.lift import MISS
from banditcore.inference.posterior import pooled_beliefs
from banditcore.inference.totals import Totals

FALSE_ALARM_RATE = 0.001  # of taking a loss at random for one that is not, in a group
MIN_BIAS = 0.5  # standard errors: a smaller bias is lost in chance


class Standings:
    """The arms of one group, by their totals. `leader` is a place in `arms`."""

    def __init__(self, context: CheckContext, group: int) -> None:
        history, self.arms = context.history, context.arms_of(group)
        last = context.last[self.arms]
        squares = None if history.squares is None else history.squares[last]
        self.belief = pooled_beliefs(Totals(history.pulls[last], history.successes[last], squares))
        self.pulls = np.maximum(history.pulls[last], 1)
        self.merit = history.sign * self.belief.mean
        self.leader = int(self.merit.argmax())
        self.is_rival = np.arange(len(last)) != self.leader

    def at_risk(self, bias: Floats) -> Integers:
        """The arms whose order is in doubt, most biased first, or none.

        `bias` is how far each rival's mean may be too poor, and the leader's too good.
        """
        pulls, leader = self.pulls, self.leader
        error, both = np.hypot(self.belief.sd, self.belief.sd[leader]), bias + bias[leader]
        # The lead must survive the worst case as a shown win, since that is what a ship claims.
        shown = anytime_z(pulls * pulls[leader] / (pulls + pulls[leader]), MISS) * error
        lead = self.merit[leader] - self.merit - both
        in_doubt = self.is_rival & (both >= MIN_BIAS * error) & (lead < shown)
        in_doubt[leader] = in_doubt.any()
        return self.arms[in_doubt][np.argsort(-bias[in_doubt], kind="stable")]


def log_likelihood_ratio(count: Floats | float, total: float, expected: Floats | float) -> Floats:
    """Of a binomial count. By chance it passes x, on either side, less often than e⁻ˣ."""
    seen, due = np.array([count, total - count]), np.array([expected, total - expected])
    return np.asarray((seen * (np.log(seen.clip(1e-300)) - np.log(due.clip(1e-300)))).sum(axis=0))
