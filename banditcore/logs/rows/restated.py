"""Periods that one file counts twice, as when days are loaded again or exports are pasted."""

import numpy as np
import pandas as pd

from banditcore.arrays import Integers
from banditcore.logs import names
from banditcore.logs.cells.numbers import LENIENT
from banditcore.logs.cells.times import read_times
from banditcore.logs.options import LogOptions, Question
from banditcore.logs.roles import Layout
from banditcore.logs.roles.columns import Columns, combined
from banditcore.logs.rows.buffer import LINE_BITS, RowBuffer
from banditcore.logs.tables.table import Table
from banditcore.text.numbers import plural

_MIN_PULLS = 20  # a row: small batches may well share a time
_MIN_RUN = 30  # single pulls; fewer may repeat by chance
_MOST = 0.8


def skip_restated(
    buffer: RowBuffer, tables: list[Table], layouts: list[Layout], options: LogOptions
) -> None:
    """From rows in file order, once no unused column has proved to tell them apart."""
    layout = layouts[0]
    is_running = options.cumulative or names.is_running(layout.roles.get("pulls", ""))
    adds_up = options.overlap == "add" or options.rules_out("group") or options.rules_out("segment")
    if adds_up or is_running or layout.is_reduced or layout.is_weighted or not len(buffer):
        return
    if layout.shape == "counts" and layout.has_clock:
        earlier = _earlier_counts(buffer, tables, layouts)
    elif layout.shape == "events" and "event_id" not in buffer:
        earlier = _pasted_pulls(buffer)
    else:
        return
    if not len(earlier):
        return
    if options.overlap is None:
        line = buffer["line"][earlier].min() % (1 << LINE_BITS)
        raise Question(
            f"One file seems to hold {plural(len(earlier), 'row')} twice, from line {line:,}: the "
            "same arm, with the same time or visitor. Are they of the same pulls?",
            {
                "the same: count only the latest": {"overlap": "once"},
                "different: add them up": {"overlap": "add"},
            },
        )
    buffer.notes.append(f"Left out, as given again later: {plural(len(earlier), 'row')}.")
    buffer.take(~np.isin(np.arange(len(buffer)), earlier))


def _earlier_counts(buffer: RowBuffer, tables: list[Table], layouts: list[Layout]) -> Integers:
    """Parts of a period, such as hours under a date, are many for every period, and differ."""
    none = np.empty(0, np.int64)
    series = [buffer[name] for name in ("arm", "segment", "unit") if name in buffer]
    cell = combined([*series, *buffer.clocks(), buffer["line"] >> LINE_BITS], len(buffer))
    sizes = np.bincount(cell)
    rows = np.flatnonzero(sizes[cell] > 1)
    for name in buffer.fields.keys() & {"time", "step"}:
        rows = rows[~np.isnan(buffer[name][rows])]
    if not len(rows) or np.median(buffer["pulls"][rows]) < _MIN_PULLS:
        return none
    loaded = _loading_times(buffer, rows, cell, tables, layouts)
    pulls = pd.Series(buffer["pulls"][rows]).groupby(cell[rows])
    are_equal = (pulls.min() == pulls.max()).mean() > 0.5 and pulls.max().nunique() > 1
    if loaded is None and not (are_equal or np.mean(sizes > 1) < _MOST):
        return none
    if loaded is not None:
        rows = rows[np.argsort(loaded, kind="stable")]
    earlier: Integers = rows[pd.Series(cell[rows]).duplicated(keep="last").to_numpy()]
    return earlier


def _loading_times(
    buffer: RowBuffer, rows: Integers, cell: Integers, tables: list[Table], layouts: list[Layout]
) -> Integers | None:
    """Those of a further column of dates that tells the rows apart, such as `loaded_at`."""
    seen = [layout.seen(table) for table, layout in zip(tables, layouts, strict=True)]
    columns = Columns(seen[0], LogOptions())
    columns.taken = layouts[0].taken
    for name in filter(columns.holds_dates, columns.free):
        if any(name not in table.columns for table in seen):
            continue
        by_line = pd.concat(
            pd.Series(
                read_times(batch.columns[name], "calendar", LENIENT, "day-first").view(np.int64),
                batch.lines + (number << LINE_BITS),
            )
            for number, table in enumerate(seen)
            for batch in table.batches({name: False})
        )
        times = by_line.groupby(level=0).first()[buffer["line"][rows]].to_numpy()
        if combined([cell[rows], times], len(rows)).max() + 1 > _MOST * len(rows):
            return np.asarray(times, np.int64)
    return None


def _pasted_pulls(buffer: RowBuffer) -> Integers:
    """Where the log jumps back, and the rows before the jump then come again one for one."""
    if "time" in buffer:
        key = buffer["time"].view(np.int64)
        gaps = np.diff(key)
        jumps = min(np.flatnonzero(gaps < 0), np.flatnonzero(gaps > 0), key=len) + 1
    elif "unit" in buffer and "step" not in buffer:
        key = buffer["unit"]
        is_known = pd.Series(key, copy=False).duplicated().to_numpy() & (key != 0)
        jumps = np.flatnonzero(is_known[1:] & ~is_known[:-1]) + 1
    else:
        return np.empty(0, np.int64)
    fields = [buffer[name] for name in ("arm", "unit", "successes") if name in buffer]
    found = [np.empty(0, np.int64)]
    for start, jump in zip([0, *jumps], jumps if len(jumps) < _MIN_RUN else (), strict=False):
        for first in (start + np.flatnonzero(key[start:jump] == key[jump]))[:_MIN_RUN].tolist():
            size = min(jump - first, len(key) - jump)
            before, after = slice(first, first + size), slice(jump, jump + size)
            is_telling = size >= _MIN_RUN and len(np.unique(buffer["successes"][before])) > 1
            is_one_file = not np.ptp(buffer["line"][[first, jump + size - 1]] >> LINE_BITS)
            if (
                is_telling
                and is_one_file
                and all(
                    np.array_equal(each[before], each[after], equal_nan=True)
                    for each in (key, *fields)
                )
            ):
                found.append(np.arange(first, first + size))
                break
    return np.concatenate(found)
