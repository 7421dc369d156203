"""Parquet, Arrow streams and DataFrames, whose columns have types. A row's number is its line."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.tables.files import LogFile, too_many_rows
from banditcore.logs.tables.table import (
    BATCH_ROWS,
    SAMPLE_ROWS,
    CellBatch,
    Part,
    Table,
    Wanted,
    check_width,
    column_names,
    column_of_any,
)


class ParquetTable(Table):
    format = "Parquet"

    def __init__(self, file: LogFile) -> None:
        self.file, self.name, self.rows_read = file, file.name, 0
        with self._opened() as parquet:
            metadata = parquet.metadata
            self.rows = metadata.num_rows
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            unpacked = sum(group.total_byte_size for group in groups)
            check_width(metadata.num_columns, file.name)
            file.check_size(unpacked, file.size)
            if self.rows > file.row_limit:
                raise too_many_rows(file.row_limit)
            empty = flat_columns(parquet.schema_arrow.empty_table())
        kept = dict.fromkeys(name for name in empty if not pa.types.is_nested(empty[name].type))
        no_rows = CellBatch({name: empty[name] for name in kept}, np.empty(0, np.int64))
        self.sample = next(self._batches(list(kept), SAMPLE_ROWS), no_rows)

    @contextmanager
    def _opened(self) -> Iterator[pyarrow.parquet.ParquetFile]:
        try:
            with self.file.stored() as stream:
                metadata = pyarrow.parquet.read_metadata(stream)
                yield pyarrow.parquet.ParquetFile(
                    stream,
                    metadata=metadata,
                    read_dictionary=_stored_as_dictionaries(metadata),
                    buffer_size=2**20,
                    pre_buffer=False,
                )
        except InputError:
            raise
        except (OSError, ValueError, KeyError, pa.ArrowException) as error:
            raise InputError(f"{self.name} is a damaged Parquet file: {error}") from error

    def _batches(self, columns: list[str], size: int) -> Iterator[CellBatch]:
        self.rows_read = 0
        with self._opened() as parquet:
            for rows in parquet.iter_batches(size, columns=columns, use_threads=False):
                rows.validate(full=True)
                found = flat_columns(pa.Table.from_batches([rows]))
                lines = np.arange(len(rows)) + self.rows_read + 1
                self.rows_read += len(rows)
                yield CellBatch({name: found[name] for name in columns}, lines)

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        for batch in self._batches(list(wanted), BATCH_ROWS):
            yield partial(CellBatch, batch.columns, batch.lines)

    def share_read(self) -> float:
        return self.rows_read / max(self.rows, 1)


def _stored_as_dictionaries(metadata: pyarrow.parquet.FileMetaData) -> list[str]:
    """Text to read as dictionaries, so that a value that many rows share is held once.

    Arrow cannot do so for nested or delta-encoded text.
    """
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    return [
        leaf.path
        for place, leaf in enumerate(metadata.schema)
        if leaf.physical_type == "BYTE_ARRAY"
        and leaf.path == leaf.name
        and not any("DELTA" in name for group in groups for name in group.column(place).encodings)
    ]


def _flattened(table: pa.Table) -> pa.Table:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def flat_columns(table: pa.Table) -> dict[str, pa.Array]:
    table = _flattened(table)
    columns = zip(table.schema, table.columns, strict=True)
    return {field.name: _plain(column.combine_chunks(), field) for field, column in columns}


def _plain(column: pa.Array, field: pa.Field | None = None) -> pa.Array:
    """Without the extension and view types, which most of Arrow's kernels do not take."""
    details = (field.metadata if field else None) or {}
    extension = details.get(b"ARROW:extension:name", b"").decode()
    settings = details.get(b"ARROW:extension:metadata")
    if isinstance(column, pa.ExtensionArray):
        extension = column.type.extension_name
        settings = extension == "pandas.period" and column.type.__arrow_ext_serialize__()
        column = column.storage
    if extension == "pandas.period":
        ordinals = column.fill_null(pd.NaT.value).to_numpy()
        periods = pd.PeriodIndex.from_ordinals(ordinals, freq=json.loads(settings or "")["freq"])
        return pa.array(periods.start_time)
    if extension == "arrow.uuid":
        return _uuid_texts(column)
    if pa.types.is_dictionary(column.type) and pa.types.is_string_view(column.type.value_type):
        return pa.DictionaryArray.from_arrays(column.indices, _plain(column.dictionary))
    if pa.types.is_run_end_encoded(column.type):
        return _plain(pc.run_end_decode(column))
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def _uuid_texts(column: pa.Array) -> pa.Array:
    """Spelled as a CSV export spells them, so that the two can be joined."""
    data = column.buffers()[1].slice(16 * column.offset, 16 * len(column))
    digits = np.frombuffer(data.to_pybytes().hex().encode(), np.uint8).reshape(-1, 32)
    dashed = np.ascontiguousarray(np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1))
    texts = pa.array(dashed.view("S36").ravel(), pa.string())
    return pc.if_else(column.is_valid(), texts, None)


class ArrowTable(Table):
    """Anything with `__arrow_c_stream__`. A stream can be read only once, so it is held whole."""

    name, format = "the Arrow table", "Arrow"

    def __init__(self, source: Any, row_limit: float) -> None:
        batches, rows = [], 0
        try:
            reader = pa.RecordBatchReader.from_stream(source)
            for batch in reader:
                batches.append(batch)
                if (rows := rows + len(batch)) > row_limit:
                    raise too_many_rows(row_limit)
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"The Arrow stream cannot be read as a table: {error}") from error
        table = _flattened(pa.Table.from_batches(batches, reader.schema))
        self.table = table.rename_columns(column_names(table.column_names, self.name))
        kept = [field.name for field in self.table.schema if not pa.types.is_nested(field.type)]
        self.sample = self._batch(kept, 0, SAMPLE_ROWS)

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        for start in range(0, len(self.table), BATCH_ROWS):
            yield partial(self._batch, list(wanted), start, BATCH_ROWS)

    def _batch(self, columns: list[str], start: int, length: int) -> CellBatch:
        rows = self.table.slice(start, length)
        return CellBatch(flat_columns(rows.select(columns)), np.arange(len(rows)) + start + 1)


class FrameTable(Table):
    name, format = "the DataFrame", "DataFrame"

    def __init__(self, frame: pd.DataFrame) -> None:
        # An index may hold the arms or the times, as it does after `groupby`.
        if any(name is not None for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        elif not pd.api.types.is_numeric_dtype(frame.index) and frame.index.nlevels == 1:
            role = "time" if isinstance(frame.index, pd.DatetimeIndex) else "arm"
            if not names.candidates(role, [str(name) for name in frame.columns]):
                frame = frame.reset_index(names=role)
        self.frame = frame.set_axis(column_names(list(frame.columns), self.name), axis="columns")
        self.sample = self._batch(dict.fromkeys(self.frame.columns, False), 0, SAMPLE_ROWS)

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        for start in range(0, len(self.frame), BATCH_ROWS):
            yield partial(self._batch, wanted, start, BATCH_ROWS)

    def _batch(self, wanted: Wanted, start: int, length: int) -> CellBatch:
        rows = self.frame.iloc[start : start + length]
        columns = {name: _column(rows[name], holds_ids) for name, holds_ids in wanted.items()}
        return CellBatch(columns, np.arange(len(rows)) + start + 1)


def _column(series: pd.Series, holds_ids: bool | None) -> pa.Array:
    try:
        return _plain(pa.table({"cells": pa.array(series)})["cells"].combine_chunks())
    except (pa.ArrowException, OverflowError, UnicodeEncodeError):
        return column_of_any(series.astype(object).where(series.notna(), None).tolist(), holds_ids)
