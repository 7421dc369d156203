"""A stand-in for a column's spread, where a table of counts has too few rows to show it.

It is wide enough that only a clear difference passes, and that leads to a question, never a ruling.
"""

import numpy as np

from banditcore.arrays import Flags, Floats, Integers, sum_by
from banditcore.checks.spare_columns.draws import centred
from banditcore.evidence.traits import UNDOES_AN_ORDER
from banditcore.history import History
from banditcore.history.records import Records
from banditcore.logs import names
from banditcore.logs.others import naming

FEW_ROWS = 8  # of an arm
UNDONE = 0.1  # the share of orders that a sum of refunds is taken to rest on


def lacks_a_spread(history: History, records: Records, group_of_arm: Integers) -> Flags:
    """For each group. Beside running totals, a mean may be that of all the days so far."""
    most = np.zeros(int(group_of_arm.max()) + 1, np.int64)
    np.maximum.at(most, group_of_arm, np.bincount(records.arm, minlength=len(group_of_arm)))
    return (most < FEW_ROWS) | history.has_running_totals


def assumed_variance(column: str, values: Floats, records: Records, group: Integers) -> Floats:
    """Of one pull, for each of the records. `values` are their means, and `group` is each one's."""
    pulls, values = records.pulls.clip(0), values.astype(float)
    mean = np.abs(np.nan_to_num(values) - centred(values, group, pulls))
    if naming.is_time(column):  # a standard deviation of twice the mean
        return 4 * mean**2
    # An amount comes only with a reward, and then varies by as much as its own mean.
    squares = records.successes if records.squares is None else records.squares
    served, sums, squares = (sum_by(group, each) for each in (pulls, records.successes, squares))
    amounts = 2 * mean**2 * np.maximum(served * squares / np.maximum(sums**2, 1e-300), 1)[group]
    if UNDOES_AN_ORDER.search(column) and naming.combine_in(column):
        return amounts / UNDONE
    if names.has_unit(column):
        return amounts
    if names.is_percent(column):
        return 200 * mean
    # An event has twice the variance of independent ones. A whole number may be the row's count.
    is_count = not (np.nan_to_num(values) % 1).any() and not naming.is_mean(column)
    return np.maximum(np.where(mean <= 1, 2 * mean, amounts), is_count * mean * pulls)


def z_by_variance(
    values: Floats, variance: Floats, pulls: Floats, arm: Integers, period: Integers, arms: int
) -> Floats:
    """Each arm against its periods' means."""
    pulls = pulls.clip(0) * np.isfinite(values)
    share = pulls / np.maximum(sum_by(period, pulls), 1e-300)[period]
    surplus = sum_by(arm, pulls * centred(values, period, pulls), arms)
    noise = sum_by(arm, np.nan_to_num(variance) * pulls * (1 - share), arms)
    return np.abs(surplus) / np.sqrt(np.where(noise > 0, noise, np.inf))
