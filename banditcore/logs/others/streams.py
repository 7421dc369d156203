"""In a log of mixed events, what the rows that are no pull say of their pull."""

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.history.combining import combine_rewards, pull_of_each
from banditcore.logs.others import naming
from banditcore.logs.others.plan import Other
from banditcore.logs.roles.layout import Layout
from banditcore.logs.rows.buffer import OTHER_TYPE, RowBuffer


def move_to_pulls(buffer: RowBuffer, layout: Layout) -> None:
    """Each pull takes the further cells of its events. The rows of other types then go."""
    if OTHER_TYPE not in buffer:
        return
    is_other, is_pull = buffer.fields.pop(OTHER_TYPE), buffer["pulls"] > 0
    owner = pull_of_each(buffer["arm"], buffer.fields.get("unit"), is_pull)
    for other in (each for each in layout.plan.others if each.use != "covariate"):
        values = buffer[other.field()]
        says = _says_something(other, values)
        # One type of row speaks for a column: a pull's value may be repeated on its result's row,
        # and a refund's amount is no revenue.
        kinds = is_pull, ~is_pull & ~is_other, is_other
        tests = [says] if other.use == "category" or other.is_filled else [says, ~np.isnan(values)]
        rows = next((own for test in tests for own in kinds if (test & own).any()), is_pull)
        if other.use == "outcome" and rows is is_pull:
            values = np.where(is_pull, values, 0)
        elif (
            other.use == "outcome" and rows is not is_other and naming.may_be_nothing(other.column)
        ):
            values = np.where(rows & ~np.isnan(values), values, 0)  # as the main reward is dated
        elif rows is is_pull:
            values = values[owner]
        elif other.use == "category":
            latest = np.zeros_like(values)
            latest[owner[rows & says]] = values[rows & says]
            values = latest[owner]
        else:
            values = _of_events(other, values, rows, owner, "unit" in buffer)
            values = np.where(is_pull, values, 0) if other.use == "outcome" else values[owner]
        buffer.fields[other.field()] = values.astype(buffer[other.field()].dtype)
    buffer.take(~is_other)
    buffer.drop_unused_arms()


def _says_something(other: Other, values: np.ndarray) -> Flags:
    if other.use == "category":
        return ~np.isin(values, other.blanks)
    return np.asarray((values != 0) & ~np.isnan(values))


def _of_events(other: Other, values: Floats, rows: Flags, owner: Integers, has_ids: bool) -> Floats:
    """With no ids, the events of one pull may be of several visitors, so that each must count."""
    is_flag = bool(np.isin(values, (0, 1)).all())  # on every row, as that of a type is
    rows = rows & ~np.isnan(values)
    if is_flag and other.column.startswith(naming.REPEATS):
        return (np.bincount(owner[rows], values[rows], len(owner)) - 1).clip(0) * has_ids
    adds_up = is_flag or (other.use == "outcome" and naming.may_be_nothing(other.column))
    how = "max" if is_flag and has_ids else "sum" if adds_up else "mean"
    found = combine_rewards(values[rows], owner[rows], len(owner), how)
    return np.where(np.isnan(found), 0, found) if adds_up else found
