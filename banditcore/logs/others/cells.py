"""The further columns of one batch, as fields of its rows."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from banditcore.arrays import Flags
from banditcore.logs import limits, names
from banditcore.logs.cells.ids import fingerprints
from banditcore.logs.cells.numbers import (
    DecimalMarks,
    as_text,
    decimal_votes,
    distinct,
    flags,
    is_missing,
    is_text,
    is_value,
    read_numbers,
    tidied,
)
from banditcore.logs.options import LogOptions
from banditcore.logs.others import naming
from banditcore.logs.others.plan import Plan
from banditcore.logs.tables.table import CellBatch, Table

_MAX_LABELS = 40  # with more values, a column may hold ids, which are never shown
_MAX_TYPES = 200
_LONGEST_BLANK = 4  # as `null` is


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


def labels_of(cells: pa.Array) -> dict[int, str]:
    """The values of a category, by their hashes."""
    texts = distinct(cells)[0]
    found = zip(_hashes(texts).tolist(), texts.to_pylist(), is_missing(texts), strict=True)
    is_few = len(texts) <= _MAX_LABELS
    return {key: "" if blank else text for key, text, blank in found if blank or is_few}


def _hashes(cells: pa.Array) -> np.ndarray:
    return fingerprints(cells).astype(np.int32)


def are_filled(cells: pa.Array) -> Flags:
    if cells.type != pa.string():
        return ~(is_missing(cells) if is_text(cells) else flags(cells.is_null(nan_is_null=True)))
    filled = flags(pc.greater(pc.binary_length(cells).fill_null(0), _LONGEST_BLANK)).copy()
    filled[~filled] = ~is_missing(cells.filter(~filled))
    return filled


def is_ignored(name: str, options: LogOptions) -> bool:
    return names.plain(name) in map(names.plain, options.each("ignore"))


def value_counts(table: Table, column: str) -> Counter[str]:
    """Over the whole table, without padding or capitals."""
    found = Counter[str]()
    for batch in table.batches({column: None}):
        texts, places = distinct(batch.columns[column])
        for text, size in zip(tidied(texts).to_pylist(), np.bincount(places), strict=False):
            found[text] += int(size)
    return +found


def type_columns(
    kind: str, types: list[str], taken: list[str], options: LogOptions
) -> dict[str, str]:
    """The type of each column that is made of one: `refund`, or in full `event=refund`.

    Such a column says whether a visitor met the type at all. A harm gets a second one, which counts
    their further events: `repeat refund`.
    """
    in_use, found = set(map(names.plain, taken)), {}
    given = {names.plain(each.column) for each in options.guardrails}
    for value in filter(names.plain, types[:_MAX_TYPES]):
        full = f"{kind}={value}"
        name = full if names.plain(value) in in_use or names.plain(full) in given else value
        if not (is_ignored(name, options) or is_ignored(full, options)):
            found[name] = value
            if naming.marks_a_harm(value) and not is_ignored(naming.REPEATS + name, options):
                found[naming.REPEATS + name] = value
    return found


def with_holdout(arms: pa.Array, batch: CellBatch, plan: Plan) -> pa.Array:
    """Whatever a held-out visitor was shown, the bandit did not choose it."""
    if plan.holdout is None or plan.holdout[0] not in batch.columns:
        return arms
    column, value, arm = plan.holdout
    return pc.if_else(is_value(batch.columns[column], value), arm, as_text(arms))


def other_fields(batch: CellBatch, plan: Plan) -> dict[str, np.ndarray]:
    """An empty cell is NaN, and one that holds no usable number is infinite. No row is lost."""
    fields: dict[str, np.ndarray] = {}
    for other in plan.within(batch.columns):
        if other.use == "category":
            fields[other.field()] = _hashes(batch.columns[other.column])
            continue
        kind = np.float32 if other.use == "number" else np.float64
        if other.is_filled:
            fields[other.field()] = are_filled(batch.columns[other.column]).astype(kind)
            continue
        for column in other.columns:
            values, missing = read_numbers(batch.columns[column], other.marks, allow_words=True)
            largest = limits.LARGEST_NUMBER ** (1 if column == other.column else 2)
            if (unreadable := ~(missing | (np.abs(values) <= largest))).any():
                values = np.where(unreadable, np.inf, values)
            fields[other.field(column)] = values.astype(kind, copy=False)
    return fields
