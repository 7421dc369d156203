"""Tables with the arms side by side, turned into a row for each arm."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice, permutations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.cells.numbers import as_text, flags, is_text
from banditcore.logs.tables.table import CellBatch, Part, Table, Wanted, WrappedTable
from banditcore.text.names import listed

_SAMPLE_CELLS = 40_000
_MAX_SETS = 100  # of arms that the names may hold
_SEPARATOR = re.compile(r"(?!(?<=\d)\.\d)[\W_]+|(?<=[a-z])(?=[A-Z0-9])")
_SHORT_NAMES = {"c": "control", "t": "treatment"}


@dataclass(frozen=True)
class Grid:
    """`cells[measure][i]` is the column that holds a measure of `labels[i]`."""

    labels: tuple[str, ...]
    cells: dict[str, tuple[str, ...]]

    @property
    def has_arm_columns(self) -> bool:
        """Whether each column is an arm, with no word of what it measures."""
        return self.cells.get("reward") == self.labels

    def is_total(self, column: str) -> bool:
        """Whether another column sums a measure over the arms, as `total_views` does."""
        measures = set(map(_key, self.cells))
        return any(
            _key(measure) in measures and re.search(names.SUMMARY_LABEL, label)
            for measure, label in _halves(column)
        )

    @property
    def columns(self) -> set[str]:
        return {column for columns in self.cells.values() for column in columns}


def column_per_arm(columns: list[str]) -> Grid:
    return Grid(tuple(columns), {"reward": tuple(columns)})


def _halves(column: str) -> Iterator[tuple[str, str]]:
    """Each way to read a name as a measure and an arm."""
    for mark in _SEPARATOR.finditer(column):
        first, last = column[: mark.start()], column[mark.end() :].rstrip(')]}"')
        if first and last:
            yield from ((first, last), (last, first))


def _key(text: str) -> str:
    """What `Unique Clicks` and `unique_click` have in common."""
    return re.sub(r"[\s_:]+|(?<=[a-z]{3})s$", "", text.casefold())


def grid_in_names(columns: list[str], magnitude: Callable[[str], float]) -> Grid | None:
    """Columns such as `count_a, count_b, mean_a, mean_b`, with the arm first or last."""
    by_measure: dict[str, dict[str, str]] = defaultdict(dict)
    spelled: dict[str, str] = {}
    for column in columns:
        for measure, label in _halves(column):
            labelled = by_measure[spelled.setdefault(_key(measure), measure)]
            usual = spelled.setdefault(_key(label), label)
            # Two columns that differ in spelling alone are of two arms.
            labelled[label if labelled.get(usual, column) != column else usual] = column
    by_labels: dict[frozenset[str], list[str]] = defaultdict(list)
    for measure, labelled in by_measure.items():
        if len(labelled) > 1:
            by_labels[frozenset(labelled)].append(measure)
    # A measure may have a further column, as in `total_views`, that the other measures lack.
    exact = {labels: list(measures) for labels, measures in islice(by_labels.items(), _MAX_SETS)}
    for fewer, more in permutations(exact, 2):
        by_labels[fewer] += exact[more] if fewer < more else []

    def merit(labels: frozenset[str]) -> tuple[bool, int]:
        measures = by_labels[labels]
        return names.describes_an_arm(tuple(measures)), len(labels) * len(measures)

    def unlikeness(labels: frozenset[str]) -> tuple[float, int]:
        """Arms are of like size, while sends and opens are not."""
        sizes = [[magnitude(by_measure[name][arm]) for arm in labels] for name in by_labels[labels]]
        return round(float(np.ptp(sizes, axis=1).mean()), 1), max(map(len, labels))

    most = max(map(merit, by_labels), default=None)
    best = min((each for each in by_labels if merit(each) == most), key=unlikeness, default=None)
    # One unknown word, as in `Banner 1, Banner 2`, is part of the arms' names.
    if best is None or (len(by_labels[best]) == 1 and not merit(best)[0]):
        return None
    labels = tuple(by_measure[by_labels[best][0]])
    cells = {name: tuple(map(by_measure[name].__getitem__, labels)) for name in by_labels[best]}
    if best == _SHORT_NAMES.keys():
        labels = tuple(map(_SHORT_NAMES.__getitem__, labels))
    return Grid(labels, cells)


def refuse_stray_arms(grid: Grid, numeric: list[str], file: str) -> None:
    """An arm whose headings are worded unlike the others' must not vanish."""
    known = set(map(_key, grid.labels))
    strays: dict[str, dict[str, str]] = defaultdict(dict)
    for column in (name for name in numeric if name not in grid.columns):
        for measure, label in _halves(column):
            is_other = _key(label) not in known and not re.search(names.SUMMARY_WORD, label)
            if is_other and not names.is_known(column):
                strays[label][measure] = column
    for label, own in strays.items():
        is_counted = any(names.tiers("pulls", [measure]) for measure in own)
        if is_counted and sum(measure.casefold() not in ("share", "%") for measure in own) > 1:
            usual = [columns[0] for columns in grid.cells.values()]
            raise InputError(
                f"“{label}” in {file} looks like an arm, but its headings, "
                f"{listed(list(own.values()), noun='column')}, are worded unlike "
                f"{listed(usual, noun='column')}. "
                "Word them alike, or remove them."
            )


class Unpivoted(WrappedTable):
    """The column `label` names each row's arm. An arm whose cells are all empty has no row."""

    def __init__(self, grid: Grid, label: str, inner: Table) -> None:
        self.grid, self.label, self.made = grid, label, {label, *grid.cells}
        super().__init__(inner)

    def extended_sample(self) -> CellBatch:
        sample, left_out = self.inner.sample, self.grid.columns | self.made
        shared = [
            name for name in sample.columns if not (name in left_out or self.grid.is_total(name))
        ]
        rows = max(_SAMPLE_CELLS // len(self.grid.labels), 2)
        return self._long(shared, partial(sample.head, rows))

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        shared = {name: holds_ids for name, holds_ids in wanted.items() if name not in self.made}
        for part in self.inner.parts(shared | dict.fromkeys(self.grid.columns, False), growing):
            yield partial(self._long, list(shared), part)

    def _long(self, shared: list[str], part: Part) -> CellBatch:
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
        return CellBatch(columns, batch.lines[rows], batch.bad)


def _stacked(columns: list[pa.Array]) -> pa.Array:
    """End to end, with null for an empty cell."""
    if not any(map(is_text, columns)):
        with suppress(pa.ArrowException):
            numbers = pa.concat_arrays([each.cast(pa.float64(), safe=False) for each in columns])
            return pa.array(numbers.to_numpy(zero_copy_only=False), from_pandas=True)
    texts = pa.concat_arrays([as_text(column) for column in columns])
    return pc.if_else(pc.equal(texts, ""), None, texts)
