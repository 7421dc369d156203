"""Which arms could still be best, on the evidence that is fair to them."""

from collections.abc import Sequence

import numpy as np

from banditcore.arrays import Flags, Floats
from banditcore.checks.check import Fact
from banditcore.checks.context import CheckContext
from banditcore.evidence.totals import Totals
from banditcore.families.beliefs import Beliefs
from banditcore.history.periods import at
from banditcore.inference.best_arm import best_of
from banditcore.inference.posterior import pooled_beliefs

ACCURACY = 1e-4  # of P(best): far below any share that a check tells apart
UNFAIR_SHARE = 0.1  # extra share of an arm's pulls in a dip, which costs it a tenth


class Contention:
    """`beliefs` has shape (3, arms): on all pulls, before the recent ones, and the bandit's own.

    Pulls from a dip that all arms shared are left out, since they say nothing about an arm.
    `dipped` marks the arms that it hit harder than the rest.
    """

    def __init__(self, context: CheckContext, dips: Sequence[Fact]) -> None:
        history, traffic, last = context.history, context.traffic, context.last
        self.context = context
        rows = np.array([last, at(context.rows, context.recent_edge), last])
        spans, in_dip_group = [], np.zeros(len(last), bool)
        for dip in dips:
            ends = np.nextafter(dip.step or 0, -np.inf), dip.until or 0
            spans.append((dip.arms, history.rows_at(ends, dip.arms).T))
            in_dip_group[dip.arms] = True

        def outside_dips(totals: Floats) -> Floats:
            kept = totals[rows] - totals[context.first]
            for arms, (start, end) in spans:
                kept[:, arms] -= totals[rows[:, arms].clip(start, end)] - totals[start]
            return kept

        totals = Totals(traffic.pulls, traffic.successes, traffic.squares).map(outside_dips)
        pulls = np.maximum(context.pulls[:, -1], 1e-9)
        lost = (pulls - totals.pulls[0]) * in_dip_group
        usual = (context.total(lost) / context.total(pulls))[context.group]
        self.dipped = lost / pulls > usual + UNFAIR_SHARE
        stated = history.logs_beliefs or history.reading.prior_source != "default"
        is_own = np.array([stated, stated, True])[:, None] & ~in_dip_group
        parameters = np.array(history.belief[rows].parameters)
        for arms in context.by_size:
            pooled = pooled_beliefs(totals[:, arms]).parameters
            parameters[:, :, arms] = np.where(is_own[:, arms], parameters[:, :, arms], pooled)
        self.beliefs = history.belief.of(*parameters)
        self.mean, self.error = self.beliefs[0].mean, self.beliefs[0].sd


def best_among(context: CheckContext, beliefs: Beliefs, live: Flags) -> tuple[Floats, Floats]:
    """P(best) and expected loss among each group's live arms. Shapes are (moments, arms)."""
    beliefs = beliefs.of(*(np.where(live, each, np.nan) for each in beliefs.parameters))
    chance, loss = np.zeros((2, *beliefs.parameters[0].shape))
    for arms in context.by_size:
        chance[:, arms], loss[:, arms] = best_of(beliefs[:, arms], context.history.sign, ACCURACY)
    return chance, loss
