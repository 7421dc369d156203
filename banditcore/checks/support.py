"""What a log can show. Each `lacks_` function gives the reason that it cannot, or None."""

import numpy as np

from banditcore.arrays import Flags
from banditcore.checks.context import CheckContext
from banditcore.checks.roster import EARLY_SHARE, arrived_after

OPENING_DECISIONS = 100_000  # searched for each group's first propensity, to bound the cost
PROPENSITY_SLACK = 0.15  # allows for propensities that were estimated by sampling


def lacks_history(context: CheckContext) -> str | None:
    history = context.history
    if history.updates.max() < 2:
        return (
            "The log has no history. Log each arm at several moments, with a time or step column."
        )
    return None


def lacks_means(context: CheckContext) -> str | None:
    """Can each arm's pulls and rewards be followed?"""
    if (reason := lacks_history(context)) or context.traffic.known:
        return reason
    if context.history.is_amount:
        return "μ and σ do not say how many pulls each update added. Add a pulls column."
    return "Decay hides what each update added. Add pulls and successes columns."


def lacks_shares(context: CheckContext) -> str | None:
    """Can the arms' pulls be set side by side, moment by moment?"""
    if (reason := lacks_means(context)) or context.shares_a_clock:
        return reason
    return (
        "The rows are sorted by arm, or count each arm's own pulls. Add a time or step column "
        "that all arms share."
    )


def learned_before_the_log(context: CheckContext) -> Flags:
    """Groups whose first logged propensity is not the equal share that one shared prior gives."""
    history, decisions = context.history, context.history.decisions
    warm = np.zeros(len(context.sizes), bool)
    if decisions is not None and history.reading.prior_source == "default":
        groups, first = np.unique(
            context.group[decisions.arm[:OPENING_DECISIONS]], return_index=True
        )
        arms = 1 / decisions.propensity[first]
        from_the_start = context.total(~arrived_after(context, EARLY_SHARE))[groups]
        too_few = arms < (1 - PROPENSITY_SLACK) * from_the_start
        warm[groups] = too_few | (arms > (1 + PROPENSITY_SLACK) * context.sizes[groups])
    return warm[context.group]
