"""Cheap signs that two files hold the same pulls. Only then are their single rows compared."""

from collections.abc import Callable
from dataclasses import dataclass
from zlib import crc32

import numpy as np
import pandas as pd

from banditcore.logs.cells.ids import ArmName
from banditcore.logs.options import LogOptions
from banditcore.logs.roles import Layout
from banditcore.logs.rows.parser import RowReader
from banditcore.logs.tables.table import Table
from banditcore.reduce.odd_rows import Fields

_MIN_ROWS, _MIN_CHANGES = 64, 5  # of reward: a run of failures is like any other
_FEW_PERIODS = 3  # two exports that share no more may have no whole period in common
_SAME_SPAN = 0.9


def _as_bytes(names: list[ArmName], fields: Fields) -> bytes:
    arms = np.array([crc32(repr(name).encode()) for name in names], np.uint64)
    rows = pd.util.hash_array(np.nan_to_num(fields["successes"])) ^ arms[fields["arm"]]
    return rows.astype(np.uint16).tobytes()


@dataclass(frozen=True)
class Openings:
    """Each file's first rows, in a log with no clock. They are looked for in its neighbours."""

    rows: tuple[bytes, ...]

    @classmethod
    def of(cls, tables: list[Table], layouts: list[Layout], options: LogOptions) -> "Openings":
        found = []
        for table, layout in zip(tables if len(tables) > 1 else [], layouts, strict=False):
            rows = RowReader(layout.seen(table).sample, layout, options, table.separator).rows()
            changes = np.flatnonzero(np.diff(np.nan_to_num(rows.fields["successes"])))
            size = (
                max(_MIN_ROWS, changes[_MIN_CHANGES - 1] + 2) if len(changes) >= _MIN_CHANGES else 0
            )
            found.append(_as_bytes(rows.names, rows.fields)[: 2 * size])
        return cls(tuple(found))

    def search(self, file: int) -> Callable[[list[ArmName], Fields], bool]:
        """To be called on each of the file's batches in turn."""
        near = [e for number, e in enumerate(self.rows) if abs(number - file) in (1, 2) and e]
        held = b""

        def holds_one(names: list[ArmName], fields: Fields) -> bool:
            nonlocal held
            if near:
                held = held[-max(map(len, near)) :] + _as_bytes(names, fields)
            return any(each in held for each in near)

        return holds_one


class FileTraffic:
    """Each file's span, and a mark for each of its periods that equal pulls share."""

    def __init__(self, files: int) -> None:
        self.first, self.last = np.full((2, files), [[np.inf], [-np.inf]])
        self.marks: list[pd.Series] = []

    def add(self, file: int, first: float, last: float, fields: Fields) -> None:
        self.first[file], self.last[file] = min(self.first[file], first), max(self.last[file], last)
        if len(self.first) < 2:
            return
        weight = pd.util.hash_array(fields["arm"].astype(np.int64)) % 2**20
        marks = pd.Series(weight * fields.get("pulls", 1.0)).groupby(fields["period"]).sum()
        self.marks.append(pd.concat({file: marks}, names=["file", "period"]))
        if len(self.marks) > 64:
            self.marks = [self._added()]

    @property
    def span(self) -> float:
        return max(float(self.last.max() - self.first.min()), 1)

    def _added(self) -> pd.Series:
        return pd.concat(self.marks).groupby(["file", "period"]).sum()

    def may_overlap(self) -> bool:
        """Parts that were written side by side share their times too, but not their pulls."""
        if not self.marks:
            return False
        marks = self._added().reset_index(name="mark")
        shared = marks[marks.duplicated("period", keep=False)]
        alike = shared.duplicated(["period", "mark"], keep=False).groupby(shared["file"])
        for file, periods, share in alike.agg(["size", "mean"]).itertuples():
            common = np.minimum(self.last, self.last[file]) - np.maximum(
                self.first, self.first[file]
            )
            common[file] = -1
            longer = np.maximum(self.last - self.first, self.last[file] - self.first[file])
            is_brief = (
                periods <= 2 * _FEW_PERIODS
                and ((common > 0) & (common < _SAME_SPAN * longer)).any()
            )
            if is_brief or (share >= 1 / _FEW_PERIODS and (common >= 0).any()):
                return True
        return False
