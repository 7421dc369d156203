"""One side of a join, read into memory: each row's id and time, and its arm or its reward."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from banditcore.arrays import Flags, Floats, Integers
from banditcore.compiled import CORES, in_parallel
from banditcore.errors import InputError
from banditcore.logs import limits
from banditcore.logs.cells.ids import fingerprints, ids_of
from banditcore.logs.cells.numbers import (
    DecimalMarks,
    as_text,
    decimal_votes,
    flags,
    read_numbers,
)
from banditcore.logs.cells.times import date_votes, read_steps, read_times
from banditcore.logs.joins.columns import Clock, Reward, find_column
from banditcore.logs.options import LogOptions, Question
from banditcore.logs.rows.buffer import LINE_BITS, GrowingFields
from banditcore.logs.tables.files import too_many_rows
from banditcore.logs.tables.table import NO_DAMAGE, Part, Table

_VOTES = {"dates": date_votes, "decimal": decimal_votes}


@dataclass(frozen=True, eq=False)
class Events:
    """`ids` has a chunk for each part of each table, and `parts` says how many each table has."""

    ids: pa.ChunkedArray
    when: Floats | None  # seconds or steps; NaN where unreadable
    values: np.ndarray
    lines: Integers  # as in `RowBuffer`
    is_empty: Flags  # of rewards only, like the next
    is_other_kind: Flags
    parts: list[int]
    damaged: list[tuple[int, str]]  # lines that are no row at all, with the reason


class _Piece(NamedTuple):
    ids: pa.Array
    fields: dict[str, np.ndarray]
    damaged: list[tuple[int, str]]


@dataclass(frozen=True)
class EventReader:
    """The values tell the arms apart, with `holds_arms`. Otherwise they are rewards, or NaN."""

    tables: list[Table]
    key: str
    clock: Clock | None
    value: Reward
    allowance: limits.Allowance
    holds_arms: bool = False

    def read(self, options: LogOptions) -> Events:
        """Where a date or a number has two readings, the rest of its column may settle it."""
        try:
            return self._events(options)
        except Question as question:
            (topic,) = next(iter(question.answers.values()))
            if topic == "encoding" and not self.holds_arms:
                raise about_rewards(question) from None
            if topic not in _VOTES or getattr(options, topic):
                raise
            name = self.clock.column if self.clock and topic == "dates" else self.value.column
            votes: Counter[str] = Counter()
            for table in self.tables:
                column = _own(table, name or self.key)
                for batch in table.batches({column: False}):
                    votes.update(_VOTES[topic](batch.columns[column]))
            if len(+votes) != 1:
                raise
            answer: dict[str, Any] = {topic: next(iter(+votes))}
            return self.read(replace(options, **answer))

    def row_fingerprints(self, rows: Integers) -> Integers:
        """A hash of all the cells of each of these rows, which are in order."""
        hashes, start = [], 0
        try:
            for table in self.tables:
                names = sorted(table.columns)
                for batch in table.batches(dict.fromkeys(names, True)):
                    first, last = np.searchsorted(rows, [start, start + len(batch.lines)])
                    cells = (batch.columns[name].take(rows[first:last] - start) for name in names)
                    texts = pc.binary_join_element_wise(*map(as_text, cells), "\0")
                    hashes.append(fingerprints(texts))
                    start += len(batch.lines)
        except Question as question:
            raise about_rewards(question) from None
        return np.concatenate(hashes)

    def _events(self, options: LogOptions) -> Events:
        others = (self.clock.column if self.clock else None, *self.value[1:3])
        ids, fields, parts, damaged = [], GrowingFields(), list[int](), list[tuple[int, str]]()
        row_limit = min(self.allowance.rows, limits.ROWS)
        for number, table in enumerate(self.tables):
            wanted = {_own(table, name): False for name in others if name}
            pieces = table.parts(wanted | {_own(table, self.key): True}, False)
            convert = partial(self._convert, options, table, number << LINE_BITS)
            parts.append(0)
            while fetched := list(islice(pieces, 2 * CORES)):
                for piece in in_parallel(convert, fetched):
                    ids.append(piece.ids)
                    fields.extend(piece.fields)
                    damaged += piece.damaged
                    parts[-1] += 1
                if fields.rows > row_limit:
                    raise too_many_rows(row_limit)
                self.allowance.require_memory(0)
        found, none = fields.finished(), np.empty(0, bool)
        return Events(
            pa.chunked_array(ids, pa.string()),
            found.get("when"),
            found["arm" if self.holds_arms else "reward"],
            found["line"],
            found.get("is_empty", none),
            found.get("is_other_kind", none),
            parts,
            damaged,
        )

    def _convert(self, options: LogOptions, table: Table, start: int, part: Part) -> _Piece:
        batch = part()

        def cells(name: str) -> pa.Array:
            return batch.columns[_own(table, name)]

        marks, rows = _marks(table, options), len(batch.lines)
        fields: dict[str, np.ndarray] = {"line": batch.lines + start}
        if self.clock and self.clock.kind == "step":
            fields["when"] = read_steps(cells(self.clock.column), marks)
        elif self.clock:
            times = read_times(cells(self.clock.column), self.clock.kind, marks, options.dates)
            fields["when"] = np.where(np.isnat(times), np.nan, times.view(np.int64) / 1e6)
        _, column, kind_column, kind, subtracts = self.value
        if self.holds_arms:
            fields["arm"] = fingerprints(cells(column)) if column else np.ones(rows, np.int64)
        else:
            values, is_empty, is_other = np.ones(rows), np.zeros(rows, bool), np.zeros(rows, bool)
            if column:
                values, is_empty = read_numbers(cells(column), marks, allow_words=True)
            if kind_column:
                is_other = ~flags(pc.equal(as_text(cells(kind_column)), kind))
            if subtracts:
                values, is_other = np.where(is_other, values, -np.abs(values)), np.zeros(rows, bool)
            counts = (np.abs(values) <= limits.LARGEST_NUMBER) & ~is_other
            fields["reward"] = np.where(counts, values, np.nan)
            fields |= {"is_empty": is_empty, "is_other_kind": is_other}
        damaged = [(line + start, reason) for line, reason in batch.bad if reason not in NO_DAMAGE]
        return _Piece(ids_of(cells(self.key)), fields, damaged)


def about_rewards(question: Question) -> Question:
    """A question of encoding, with answers that leave the decisions' files as they are."""
    if any("encoding" not in answer for answer in question.answers.values()):
        return question
    answers = {
        label: {"join_encoding": each["encoding"]} for label, each in question.answers.items()
    }
    return Question(question.question, answers)


def _marks(table: Table, options: LogOptions) -> DecimalMarks:
    if decimal := options.decimal:
        return DecimalMarks(point=decimal == "point", comma=decimal == "comma")
    return DecimalMarks(point=None if table.separator == ";" else True, comma=None)


def _own(table: Table, name: str) -> str:
    if not (column := find_column(table, name)):
        raise InputError(f"{table.name} lacks the column “{name}”, which the other parts have.")
    return column
