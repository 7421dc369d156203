"""One side of a join, read into memory: each row's id and time, and its arm or its reward."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from banditcore.arrays import Floats
from banditcore.compiled import CORES, in_parallel
from banditcore.errors import InputError
from banditcore.logs import limits
from banditcore.logs.cells.ids import fingerprints
from banditcore.logs.cells.numbers import (
    DecimalMarks,
    as_text,
    decimal_votes,
    flags,
    is_text,
    read_numbers,
)
from banditcore.logs.cells.times import date_votes, read_steps, read_times
from banditcore.logs.joins.columns import Clock, Reward, find_column
from banditcore.logs.options import LogOptions, Question
from banditcore.logs.tables.files import too_many_rows
from banditcore.logs.tables.table import Part, Table


@dataclass(frozen=True, eq=False)
class Events:
    """`ids` has a chunk for each part of each table, and `parts` says how many each table has."""

    ids: pa.ChunkedArray
    when: Floats | None  # seconds or steps; NaN where unreadable
    values: np.ndarray
    parts: list[int]
    damaged: int  # lines that are no row at all


@dataclass(frozen=True)
class EventReader:
    """The values tell the arms apart, with `holds_arms`. Otherwise they are rewards, or NaN."""

    tables: list[Table]
    key: str
    clock: Clock | None
    value: Reward
    options: LogOptions
    holds_arms: bool = False

    def read(self) -> Events:
        """Where a date or a number has two readings, the rest of its column may settle it."""
        try:
            return self._events()
        except Question as question:
            (topic,) = next(iter(question.answers.values()))
            name = self.clock.column if self.clock and topic == "dates" else self.value.column
            count_votes = date_votes if topic == "dates" else decimal_votes
            votes: Counter[str] = Counter()
            for table in self.tables:
                column = _own(table, name or self.key)
                for batch in table.batches({column: False}):
                    votes.update(count_votes(batch.columns[column]))
            if len(+votes) != 1:
                raise
            answer: dict[str, Any] = {topic: next(iter(+votes))}
            return replace(self, options=replace(self.options, **answer)).read()

    def _events(self) -> Events:
        others = (self.clock.column if self.clock else None, *self.value[1:3])
        converted, parts, rows = [], [], 0
        for table in self.tables:
            wanted = {_own(table, name): False for name in others if name}
            pieces = table.parts(wanted | {_own(table, self.key): True}, False)
            parts.append(0)
            while fetched := list(islice(pieces, 2 * CORES)):
                for each in in_parallel(partial(self._convert, table), fetched):
                    converted.append(each)
                    parts[-1] += 1
                    if (rows := rows + len(each[0])) > limits.ROWS:
                        raise too_many_rows(limits.ROWS)
        ids, when, values, damaged = zip(*converted, strict=True)
        return Events(
            pa.chunked_array(ids, pa.string()),
            np.concatenate(when) if self.clock else None,
            np.concatenate(values),
            parts,
            sum(damaged),
        )

    def _convert(self, table: Table, part: Part) -> tuple[pa.Array, Floats, np.ndarray, int]:
        batch = part()

        def cells(name: str) -> pa.Array:
            return batch.columns[_own(table, name)]

        marks, when, values = self._marks(table), np.empty(0), np.ones(len(batch.lines))
        if self.clock and self.clock.kind == "step":
            when = read_steps(cells(self.clock.column), marks)
        elif self.clock:
            times = read_times(cells(self.clock.column), self.clock.kind, marks, self.options.dates)
            when = np.where(np.isnat(times), np.nan, times.view(np.int64) / 1e6)
        _, column, kind_column, kind = self.value
        if column and self.holds_arms:
            return ids_of(cells(self.key)), when, fingerprints(cells(column)), len(batch.bad)
        if column:
            values = read_numbers(cells(column), marks, allow_words=True).values
        counts = np.abs(values) <= limits.LARGEST_NUMBER
        if kind_column:
            counts &= flags(pc.equal(as_text(cells(kind_column)), kind))
        return ids_of(cells(self.key)), when, np.where(counts, values, np.nan), len(batch.bad)

    def _marks(self, table: Table) -> DecimalMarks:
        if decimal := self.options.decimal:
            return DecimalMarks(point=decimal == "point", comma=decimal == "comma")
        return DecimalMarks(point=None if table.separator == ";" else True, comma=None)


def _own(table: Table, name: str) -> str:
    if not (column := find_column(table, name)):
        raise InputError(f"{table.name} lacks the column “{name}”, which the other parts have.")
    return column


def ids_of(cells: pa.Array) -> pa.Array:
    """As text, so that 7, "7" and "7.0" are one id whichever format holds them. Empty is null."""
    if pa.types.is_floating(cells.type):
        cells = cells.cast(pa.int64(), safe=False)
    is_plain = is_text(cells) or pa.types.is_integer(cells.type)
    texts = pc.utf8_trim_whitespace(cells.cast(pa.string()) if is_plain else as_text(cells))
    if pc.any(pc.ends_with(texts, ".0")).as_py():
        texts = pc.replace_substring_regex(texts, r"^(\d+)\.0$", r"\1")
    is_empty = pc.equal(texts, "")
    return pc.if_else(is_empty, None, texts) if pc.any(is_empty).as_py() else texts
