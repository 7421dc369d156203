"""The further outcomes in a log of rewards, such as an order's value beside its conversion."""

import numpy as np

from banditcore.arrays import Flags, Floats
from banditcore.history.combining import combine_rewards
from banditcore.logs import limits, names
from banditcore.logs.cells.numbers import is_missing, read_numbers
from banditcore.logs.joins.account import Account
from banditcore.logs.joins.columns import find_column, holds_numbers, is_event_id
from banditcore.logs.options import LogOptions
from banditcore.logs.others import naming
from banditcore.logs.others.cells import marks_of
from banditcore.logs.rows.buffer import LINE_BITS
from banditcore.logs.tables.table import Table

_MAX_OUTCOMES = 20


def joined_outcomes(account: Account, decisions: Table, options: LogOptions) -> dict[str, Floats]:
    """A value for each decision, from the rewards that arrived in time."""
    found = _outcome_columns(account, decisions, options)
    if not found:
        return {}
    rows, matches = _in_time(account), account.sides.matches
    outcomes = {}
    for name, values in _read(account, found, options).items():
        known = rows & (np.abs(values) <= limits.LARGEST_NUMBER)
        adds_up = naming.may_be_nothing(name)
        is_rate = bool(np.isin(values[known], (0, 1)).all())
        how = "max" if is_rate else "sum" if adds_up else "mean"
        combined = combine_rewards(values[known], account.decision[known], len(account.held), how)
        if is_event_id(account.sides.key.of_rewards):
            combined[matches.copies[0]] = combined[matches.copies[1]]
        outcomes[name] = np.nan_to_num(combined) if account.is_zero and adds_up else combined
    return outcomes


def _outcome_columns(account: Account, decisions: Table, options: LogOptions) -> list[str]:
    reader = account.sides.reader
    table = reader.tables[0]
    used = {reader.key, reader.clock and reader.clock.column, *reader.value}
    given = {names.plain(each.column) for each in options.guardrails}
    free = [name for name in table.columns if name not in used and not find_column(decisions, name)]
    named = [name for name in free if naming.is_outcome(name) and not naming.is_earlier(name)]
    named = [
        name
        for name in named
        if holds_numbers(table, name) or is_missing(table.sample.columns[name]).all()
    ]
    return [name for name in free if names.plain(name) in given or name in named[:_MAX_OUTCOMES]]


def _in_time(account: Account) -> Flags:
    """Whatever their main reward: a row of another type of event may hold a refund."""
    decision, delay = account.decision, account.sides.matches.delay
    rows = (decision >= 0) & ~account.held[decision]
    if delay is not None:
        is_event = is_event_id(account.sides.key.of_rewards)
        rows &= (delay <= account.summary.window_length) & ((delay >= 0) | is_event)
    return rows & ~account.repeats(rows)[0]


def _read(account: Account, found: list[str], options: LogOptions) -> dict[str, Floats]:
    """A value for each reward. Rows that were added since the first pass are left out."""
    reader, file = account.sides.reader, account.sides.rewards.lines >> LINE_BITS
    values = {name: np.full(len(file), np.nan) for name in found}
    for number, table in enumerate(reader.tables):
        own = {name: column for name in found if (column := find_column(table, name))}
        marks = {name: marks_of(table, column, options) for name, column in own.items()}
        start, stop = np.searchsorted(file, [number, number + 1])
        for batch in table.batches(dict.fromkeys(own.values(), False)) if own else ():
            end = min(start + len(batch.lines), stop)
            for name, column in own.items():
                cells = batch.columns[column][: end - start]
                values[name][start:end] = read_numbers(cells, marks[name], True).values
            start = end
    return values
