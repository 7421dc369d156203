"""Whether lost or repeated rows fall on one arm heavily enough to change the answer."""

from collections.abc import Sequence

import numpy as np

from banditcore.checks.context import CheckContext
from banditcore.checks.integrity.worst_case import FALSE_ALARM_RATE, Standings, log_likelihood_ratio
from banditcore.history.provenance import Anomaly

MIN_LOST_ARM = 10  # rows of a name with no usable one: fewer are more likely a garbled name
EXTREME = 3.0  # standard deviations: the worst case for an amount that was lost


def lopsided_arm(context: CheckContext, group: int, anomalies: Sequence[Anomaly]) -> str | None:
    """Rows that all arms lose alike are taken as chance. An arm's excess gets the worst case."""
    history, kind = context.history, anomalies[0].kind
    counted_twice = kind == "duplicate" and "event_id" not in history.reading.roles
    if not (counted_twice or kind in ("skipped", "missing-reward")):
        return None
    arms = context.arms_of(group)
    odd = np.zeros(len(arms))
    for each in anomalies:
        if (arm := context.index.get((each.group, each.arm))) is not None:
            odd[arm - arms[0]] += each.count
        elif each.arm is not None and (each.count >= MIN_LOST_ARM or not history.has_path):
            return each.arm
    if len(arms) < 2 or not (history.has_single_pulls or kind == "missing-reward"):
        return None

    standings = Standings(context, group)
    pulls, belief = standings.pulls, standings.belief
    evidence = log_likelihood_ratio(odd, odd.sum(), odd.sum() * pulls / pulls.sum())
    uneven = evidence > np.log(len(arms) / FALSE_ALARM_RATE)
    excess = (odd - pulls * (odd.sum() - odd) / (pulls.sum() - pulls)).clip(0) * uneven
    if history.is_amount:
        reach = EXTREME * belief.sd * np.sqrt(pulls)
    else:
        # A rival gains most from rows that it won, and the leader loses most from its losses.
        by_successes = (standings.is_rival == (history.sign > 0)) != counted_twice
        reach = np.where(by_successes, 1 - belief.mean, belief.mean)
    at_risk = standings.at_risk(reach * excess / (pulls + excess))
    return history.arms[at_risk[0]] if len(at_risk) else None
