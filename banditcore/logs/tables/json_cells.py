"""Tables in which a column holds JSON objects as text, as a warehouse exports an event's fields."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa

from banditcore.logs import names
from banditcore.logs.cells.numbers import distinct, is_text
from banditcore.logs.formats.json_records import Record, flattened
from banditcore.logs.formats.json_text import loaded
from banditcore.logs.tables.table import (
    CellBatch,
    Part,
    Table,
    Wanted,
    WrappedTable,
    column_of_any,
)

_MAX_FIELDS = 200
_FIRST_ROWS = 20


def with_json_fields(table: Table) -> Table:
    """Parsing is slow, so a table that names its arms and rewards is left as it is."""
    if names.tiers("arm", table.columns) and names.describes_an_arm(tuple(table.columns)):
        return table
    fields = json_fields(table, table.columns)
    return WithFields(table, fields) if fields else table


def json_fields(table: Table, columns: list[str]) -> dict[str, tuple[str, str]]:
    """The column and the key of each field that is no column yet."""
    fields = {
        f"{column}.{key}": (column, key)
        for column, cells in ((each, table.sample.columns[each]) for each in columns)
        if is_text(cells) and any(_objects(distinct(cells)[0][:_FIRST_ROWS]))
        for record in _objects(distinct(cells)[0])
        for key in record
        if key.isprintable() and f"{column}.{key}" not in table.sample.columns
    }
    return dict(list(fields.items())[:_MAX_FIELDS])


def _objects(texts: pa.Array) -> list[Record]:
    values = (loaded(text) if text.startswith("{") else None for text in texts.to_pylist())
    return [flattened(value) if isinstance(value, dict) else {} for value in values]


class WithFields(WrappedTable):
    def __init__(self, inner: Table, fields: dict[str, tuple[str, str]]) -> None:
        self.fields = fields  # name -> column and key
        super().__init__(inner)

    def extended_sample(self) -> CellBatch:
        return self._unpacked(dict.fromkeys(self.fields, False), lambda: self.inner.sample)

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        own = {name: holds_ids for name, holds_ids in wanted.items() if name in self.fields}
        stored = dict.fromkeys(self.fields[name][0] for name in own)
        stored |= {name: holds_ids for name, holds_ids in wanted.items() if name not in own}
        for part in self.inner.parts(stored, growing):
            yield partial(self._unpacked, own, part)

    def _unpacked(self, wanted: Wanted, part: Part) -> CellBatch:
        batch, added = part(), {}
        for column in dict.fromkeys(self.fields[name][0] for name in wanted):
            texts, places = distinct(batch.columns[column])
            records = _objects(texts)
            for name in (name for name in wanted if self.fields[name][0] == column):
                cells = [record.get(self.fields[name][1]) for record in records]
                added[name] = column_of_any(cells, wanted[name]).take(places)
        return replace(batch, columns=batch.columns | added)
