"""What a log's rows show of its metrics, which their totals do not."""

import re

import numpy as np

from banditcore.arrays import sum_by
from banditcore.evidence.trials import Trials
from banditcore.history import History

MIN_EXPECTED = 10  # costs expected among unrewarded trials if the two were independent
UNDOES_AN_ORDER = re.compile(r"refund|charge_?back|return(s|ed)\b|return_rate", re.I)


def never_negative(history: History) -> frozenset[int]:
    """The indices of the metrics with no negative reward. Logged beliefs hide their rewards, so
    they never qualify."""
    if (records := history.records) is None:
        steps = np.delete(np.diff(history.successes), history.last[:-1])
        added = history.successes if history.has_running_totals else steps
        return frozenset([] if history.logs_beliefs or (added < 0).any() else [0])
    sums = [records.successes, *(each.sums for each in records.outcomes)]
    return frozenset(place for place, each in enumerate(sums) if not (each < 0).any())


def followers(trials: Trials) -> frozenset[int]:
    """The indices of the cost metrics that occur only with the main reward, as refunds do with
    orders. Aggregated rows cannot show this, so for them the metric's name decides."""
    records, found = trials.records, []
    for place, outcome in enumerate(records.outcomes, 1):
        if outcome.metric.goal != "minimize" or outcome.metric.combine == "mean":
            continue
        if not trials.rows_are_units:
            found += [place] * bool(UNDOES_AN_ORDER.search(outcome.metric.name))
            continue
        happened, rewarded = np.nan_to_num(outcome.sums) != 0, records.successes != 0
        if trials.visitors is not None:
            owner = trials.visitors.of_row
            happened, rewarded = (sum_by(owner, each) > 0 for each in (happened, rewarded))
        expected = happened.sum() * (1 - rewarded.mean())
        # A few refunds are of orders from before the log began.
        if expected >= MIN_EXPECTED and (happened & ~rewarded).sum() <= expected / 20:
            found.append(place)
    return frozenset(found)
