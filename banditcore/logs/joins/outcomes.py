"""The further columns of a log of rewards, such as an order's value, status or refund."""

import numpy as np
import pyarrow as pa

from banditcore.arrays import Flags, Floats, Integers
from banditcore.history.combining import combine_rewards
from banditcore.logs import limits, names
from banditcore.logs.cells.numbers import (
    as_text,
    distinct,
    is_missing,
    is_value,
    read_numbers,
    tidied,
)
from banditcore.logs.joins.account import Account
from banditcore.logs.joins.columns import find_column, holds_numbers, is_event_id
from banditcore.logs.options import LogOptions
from banditcore.logs.others import naming
from banditcore.logs.others.cells import are_filled, marks_of, type_columns
from banditcore.logs.rows.buffer import LINE_BITS
from banditcore.logs.tables.table import Table

_MAX_OUTCOMES, _MAX_SPARE = 20, 32


def joined_columns(
    account: Account, decisions: Table, options: LogOptions
) -> tuple[dict[str, pa.Array], dict[str, pa.Array]]:
    """The outcomes and the rest, with a cell for each decision from its rewards that came in time.

    The rest must take no main role: an order's `country` is no segment of the visitors.
    """
    reader = account.sides.reader
    table, kind = reader.tables[0], reader.value.kind_column
    used = {reader.key, reader.clock and reader.clock.column, *reader.value[1:3]}
    free = [name for name in table.columns if name not in used and not find_column(decisions, name)]
    given = {names.plain(each.column) for each in options.guardrails}
    outcomes = [name for name in free if _is_outcome(table, name)][:_MAX_OUTCOMES]
    rest = [name for name in free if name not in outcomes and not _is_own_id(table, name)]
    found = [n for n in free if n in (*outcomes, *rest[:_MAX_SPARE]) or names.plain(n) in given]
    kinds = [kind] if kind and not reader.value.subtracts else []
    if not (found or kinds):
        return {}, {}
    timely, is_other, columns = _in_time(account, options), account.sides.rewards.is_other_kind, {}
    for name, cells in _read(account, found + kinds).items():
        # Elsewhere `won` and `lost` are no 1 and 0, but values of a category.
        has_words = name in outcomes or names.plain(name) in given
        values, missing = read_numbers(cells, marks_of(table, name, options), has_words)
        # One type of event speaks for a column: a refund's amount is no revenue.
        is_of_rewards = name != kind and (~is_other & ~missing & (values != 0)).any()
        rows = timely & ~is_other if is_of_rewards else timely
        if name == kind:
            others = distinct(tidied(cells.filter(is_other & rows)))[0]
            taken = decisions.columns + table.columns
            for made, value in type_columns(name, others.to_pylist(), taken, options).items():
                events = account.decision[rows & is_value(cells, value)]
                count = np.bincount(events, minlength=len(account.held)).astype(np.int32)
                first = count.clip(max=1)
                columns[made] = pa.array(
                    count - first if made.startswith(naming.REPEATS) else first
                )
        elif 2 * np.sum(np.isfinite(values)) >= np.sum(~missing):
            combined = _combined(account, name, values, rows, names.plain(name) in given)
            columns[name] = pa.array(combined, from_pandas=True)
        else:
            columns[name] = cells.take(pa.array(_latest(account, rows, missing), from_pandas=True))
    if is_event_id(account.sides.key.of_rewards):
        source, (copy, original) = np.arange(len(account.held)), account.sides.matches.copies
        source[copy] = original
        columns = {name: cells.take(source) for name, cells in columns.items()}
    shown = [name for name in columns if name in outcomes or names.plain(name) in given]
    return {name: columns.pop(name) for name in shown}, columns


def _is_outcome(table: Table, name: str) -> bool:
    is_named = naming.is_outcome(name) and not naming.is_earlier(name)
    return is_named and (holds_numbers(table, name) or all(is_missing(table.sample.columns[name])))


def _is_own_id(table: Table, name: str) -> bool:
    return names.is_id(name) and bool(are_filled(table.sample.columns[name]).all())


def _combined(account: Account, name: str, values: Floats, rows: Flags, is_given: bool) -> Floats:
    known = rows & (np.abs(values) <= limits.LARGEST_NUMBER)
    is_rate = bool(np.isin(values[known], (0, 1)).all())
    adds_up = naming.may_be_nothing(name) and (naming.is_outcome(name) or is_given)
    how = "max" if is_rate else "sum" if adds_up else "mean"
    combined = combine_rewards(values[known], account.decision[known], len(account.held), how)
    return np.nan_to_num(combined) if account.is_zero and adds_up else combined


def _latest(account: Account, rows: Flags, missing: Flags) -> Integers:
    """Each decision's last reward whose cell is filled, or else its last. Masked if it has none."""
    latest = np.full(len(account.held), -1)
    for own in map(np.flatnonzero, (rows, rows & ~missing)):
        latest[account.decision[own]] = own
    return np.ma.masked_less(latest, 0)


def _in_time(account: Account, options: LogOptions) -> Flags:
    """Whatever their main reward: a row of another type of event may hold a refund."""
    decision, delay = account.decision, account.sides.matches.delay
    rows = (decision >= 0) & ~account.held[decision]
    if delay is not None:
        is_event = is_event_id(account.sides.key.of_rewards)
        # A window that was fitted to the purchases would be too short for their refunds.
        may_be_late = account.sides.rewards.is_other_kind & (options.window is None)
        rows &= ((delay <= account.summary.window_length) | may_be_late) & ((delay >= 0) | is_event)
    return rows & ~account.repeats(rows)[0]


def _read(account: Account, found: list[str]) -> dict[str, pa.Array]:
    """A cell for each reward. Rows that were added since the first pass are left out."""
    reader, file = account.sides.reader, account.sides.rewards.lines >> LINE_BITS
    parts: dict[str, list[pa.Array]] = {name: [] for name in found}
    for table, size in zip(reader.tables, np.bincount(file, None, len(reader.tables)), strict=True):
        own, left = {name: find_column(table, name) for name in found}, int(size)
        wanted = dict.fromkeys(filter(None, own.values()))
        for batch in table.batches(wanted) if wanted else ():
            rows = min(len(batch.lines), left)
            for name, column in own.items():
                parts[name].append(batch.columns[column][:rows] if column else pa.nulls(rows))
            left -= rows
        for each in parts.values():
            each.append(pa.nulls(left))
    return {name: _as_one(each) for name, each in parts.items()}


def _as_one(parts: list[pa.Array]) -> pa.Array:
    """Numbers stay numbers, unless some part holds text."""
    tests = pa.types.is_floating, pa.types.is_integer, pa.types.is_null
    if all(any(test(each.type) for test in tests) for each in parts):
        return pa.concat_arrays([each.cast(pa.float64(), safe=False) for each in parts])
    return pa.concat_arrays(list(map(as_text, parts)))
