"""Tables with the arms side by side, turned into a row for each arm."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from banditcore.logs import names
from banditcore.logs.cells.numbers import as_text, flags, is_text
from banditcore.logs.tables.table import Batch, Part, Table, Wanted, WrappedTable

_SAMPLE_CELLS = 40_000
_SEPARATOR = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z0-9])")
_SHORT_NAMES = {"c": "control", "t": "treatment"}


@dataclass(frozen=True)
class Grid:
    """`cells[measure][i]` is the column that holds a measure of `labels[i]`."""

    labels: tuple[str, ...]
    cells: dict[str, tuple[str, ...]]

    @property
    def columns(self) -> set[str]:
        return {column for columns in self.cells.values() for column in columns}


def column_per_arm(columns: list[str]) -> Grid:
    return Grid(tuple(columns), {"reward": tuple(columns)})


def grid_in_names(columns: list[str]) -> Grid | None:
    """Columns such as `count_a, count_b, mean_a, mean_b`, with the arm first or last."""
    by_measure: dict[str, dict[str, str]] = defaultdict(dict)
    for column in columns:
        for mark in _SEPARATOR.finditer(column):
            first, last = column[: mark.start()], column[mark.end() :].rstrip(")]")
            if first and last:
                by_measure[first][last] = by_measure[last][first] = column
    by_labels: dict[frozenset[str], list[str]] = defaultdict(list)
    for measure, labelled in by_measure.items():
        if len(labelled) > 1:
            by_labels[frozenset(labelled)].append(measure)

    def merit(labels: frozenset[str]) -> tuple[bool, int, int]:
        measures = by_labels[labels]
        is_log = names.describes_an_arm(tuple(measures))
        return is_log, len(labels) * len(measures), -max(map(len, labels))

    best = max(by_labels, key=merit, default=None)
    # One unknown word, as in `Banner 1, Banner 2`, is part of the arms' names.
    if best is None or (len(by_labels[best]) == 1 and not merit(best)[0]):
        return None
    labels = tuple(by_measure[by_labels[best][0]])
    cells = {name: tuple(map(by_measure[name].__getitem__, labels)) for name in by_labels[best]}
    if best == _SHORT_NAMES.keys():
        labels = tuple(map(_SHORT_NAMES.__getitem__, labels))
    return Grid(labels, cells)


class Unpivoted(WrappedTable):
    """The column `label` names each row's arm. An arm whose cells are all empty has no row."""

    def __init__(self, grid: Grid, label: str, inner: Table) -> None:
        self.grid, self.label, self.made = grid, label, {label, *grid.cells}
        super().__init__(inner)

    def extended_sample(self) -> Batch:
        sample, left_out = self.inner.sample, self.grid.columns | self.made
        shared = [name for name in sample.columns if name not in left_out]
        rows = max(_SAMPLE_CELLS // len(self.grid.labels), 2)
        return self._long(shared, partial(sample.head, rows))

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        shared = {name: holds_ids for name, holds_ids in wanted.items() if name not in self.made}
        for part in self.inner.parts(shared | dict.fromkeys(self.grid.columns, False), growing):
            yield partial(self._long, list(shared), part)

    def _long(self, shared: list[str], part: Part) -> Batch:
        batch = part()
        stacked = {
            measure: _stacked([batch.columns[column] for column in columns])
            for measure, columns in self.grid.cells.items()
        }
        is_filled = np.any([flags(cells.is_valid()) for cells in stacked.values()], axis=0)
        rows, arms = np.nonzero(is_filled.reshape(len(self.grid.labels), -1).T)
        columns = {name: batch.columns[name].take(rows) for name in shared}
        columns[self.label] = pa.DictionaryArray.from_arrays(arms, pa.array(self.grid.labels))
        places = arms * len(batch.lines) + rows
        columns |= {measure: cells.take(places) for measure, cells in stacked.items()}
        return Batch(columns, batch.lines[rows], batch.bad)


def _stacked(columns: list[pa.Array]) -> pa.Array:
    """End to end, with null for an empty cell."""
    if not any(map(is_text, columns)):
        with suppress(pa.ArrowException):
            numbers = pa.concat_arrays([each.cast(pa.float64(), safe=False) for each in columns])
            return pa.array(numbers.to_numpy(zero_copy_only=False), from_pandas=True)
    texts = pa.concat_arrays([as_text(column) for column in columns])
    return pc.if_else(pc.equal(texts, ""), None, texts)
