"""Files that lie beside a log and are no part of it: manifests, lists of arms, and copies."""

import re
from collections import defaultdict
from itertools import zip_longest
from typing import Any

from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.cells.numbers import as_text, distinct
from banditcore.logs.joins.columns import (
    arm_column,
    has_arm,
    has_measure,
    key_choices,
    looks_like_rewards,
)
from banditcore.logs.options import LogOptions
from banditcore.logs.tables.table import NotALog, Table

_MIN_COPIED_ROWS = 50
_MAX_CODEBOOK_ROWS = 50
_MAX_COMPARED = 3
_DATA_FILE = re.compile(
    r"(?i).*\.(csv|tsv|jsonl?|ndjson|log|parquet|xls[xmb]?|ods|sqlite3?|avro|arrow|feather"
    r"|duckdb|gz|zst|bz2|xz|7z|rar|zip|\d+)"
)


def may_be_a_part(name: str, error: InputError, logs: list[Table]) -> bool:
    """Whether a file that cannot be opened may hold rows of the log, which must not be lost."""
    if any(_ending(name) == _ending(log.name) for log in logs):
        return True
    is_owner_file = name.rpartition("/")[2].startswith("~$")  # of a workbook that is open
    return bool(_DATA_FILE.fullmatch(name)) and not (is_owner_file or isinstance(error, NotALog))


def _ending(name: str) -> str:
    return name.rpartition("/")[2].partition(".")[2].casefold()


def side_tables(tables: list[Table], options: LogOptions) -> list[Table]:
    """Those that hold no rewards, and are unlike every table that is plainly a log."""
    kinds = {tuple(table.columns): table for table in tables}
    if len(kinds) < 2:
        return []
    merit = {columns: _merit(table, options) for columns, table in kinds.items()}
    logs = [table for columns, table in kinds.items() if merit[columns] == max(merit.values())]
    sides = {
        columns
        for columns, table in kinds.items()
        if not any(_goes_with(table, log, options) for log in logs)
    }
    return [table for table in tables if tuple(table.columns) in sides]


def _merit(table: Table, options: LogOptions) -> tuple[bool, ...]:
    has_rows = len(table.sample.lines) > 1 and len(table.columns) > 1
    is_measured = has_measure(table, options)
    is_long = not is_measured and len(table.sample.lines) > _MAX_CODEBOOK_ROWS
    return is_measured, is_measured and has_arm(table, options), has_rows, is_long


def _goes_with(table: Table, log: Table, options: LogOptions) -> bool:
    own, usual = (set(map(names.plain, each.columns)) for each in (table, log))
    rows = len(table.sample.lines)
    if not own:  # it may be a damaged part
        return _ending(table.name) == _ending(log.name) and table.format == log.format
    if own <= usual or len(own & usual) > max(1, len(usual) / 2) or has_measure(table, options):
        return True
    if arm := arm_column(table, options):  # a list of the arms names each once
        return len(distinct(table.sample.columns[arm])[0]) <= rows
    # It may be a part that has lost its header, or one half of a join.
    is_headless = (
        table.format == log.format
        and len(own) == len(usual)
        and any(re.fullmatch(r"[\d.]+_*", name) for name in table.columns)
    )
    may_join = not has_arm(log, options) or looks_like_rewards(table, options)
    return is_headless or (may_join and bool(key_choices(table, log)))


def copies(tables: list[Table]) -> dict[Table, Table]:
    """Each long table that equals an earlier one cell for cell, with that one.

    Reading finds overlaps of any size among the rows. This finds whole copies in time for a join
    or a reduction, which never hold all rows.
    """
    found: dict[Table, Table] = {}
    by_start: dict[tuple[Any, ...], list[Table]] = defaultdict(list)
    for table in (each for each in tables if len(each.sample.lines) >= _MIN_COPIED_ROWS):
        start = table.sample.head(_MIN_COPIED_ROWS).columns.values()
        cells = tuple(tuple(as_text(column).to_pylist()) for column in start)
        # Rows with no time or id of their own may be alike by chance.
        if 2 * len(set(zip(*cells, strict=True))) < _MIN_COPIED_ROWS:
            continue
        alike = by_start[(*table.columns, *cells)]
        if original := next(
            (other for other in alike[:_MAX_COMPARED] if _are_equal(table, other)), None
        ):
            found[table] = original
        else:
            alike.append(table)
    return found


def _are_equal(one: Table, other: Table) -> bool:
    wanted = dict.fromkeys(one.columns, True)
    return all(
        first and second and first.columns == second.columns
        for first, second in zip_longest(one.batches(wanted), other.batches(wanted))
    )
