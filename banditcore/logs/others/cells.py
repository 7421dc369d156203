"""The further columns of one batch, as fields of its rows."""

from collections import Counter

import numpy as np

from banditcore.logs import limits
from banditcore.logs.cells.ids import fingerprints
from banditcore.logs.cells.numbers import DecimalMarks, decimal_votes, read_numbers
from banditcore.logs.options import LogOptions
from banditcore.logs.others.plan import Plan
from banditcore.logs.tables.table import CellBatch, Table


def marks_of(
    table: Table, column: str, options: LogOptions, is_count: bool = False
) -> DecimalMarks:
    """Never in doubt: a further column is not worth a question."""
    votes = +Counter(decimal_votes(table.sample.columns[column]))
    mark = options.decimal or max(votes, key=votes.__getitem__, default=None)
    if mark is None and is_count:
        return DecimalMarks(point=False, comma=False)
    is_comma = mark == "comma" if mark else table.separator == ";"
    return DecimalMarks(point=not is_comma, comma=is_comma)


def other_fields(batch: CellBatch, plan: Plan) -> dict[str, np.ndarray]:
    """An empty cell is NaN, and one that holds no usable number is infinite. No row is lost."""
    fields: dict[str, np.ndarray] = {}
    for other in plan.within(batch.columns):
        if other.use == "category":
            fields[other.field()] = fingerprints(batch.columns[other.column]).astype(np.int32)
            continue
        for column in other.columns:
            values, missing = read_numbers(batch.columns[column], other.marks, allow_words=True)
            largest = limits.LARGEST_NUMBER ** (1 if column == other.column else 2)
            if (unreadable := ~(missing | (np.abs(values) <= largest))).any():
                values = np.where(unreadable, np.inf, values)
            kind = np.float32 if other.use == "number" else np.float64
            fields[other.field(column)] = values.astype(kind, copy=False)
    return fields
