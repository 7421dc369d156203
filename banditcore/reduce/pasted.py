"""Finds the rows that one file holds twice, as when two exports are pasted together.

Two cheap signs come first, since the rows are then compared in memory, as `analyze` compares them.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from banditcore.arrays import Integers
from banditcore.logs.cells.ids import ArmIndex
from banditcore.logs.options import LogOptions
from banditcore.logs.roles import Layout
from banditcore.logs.rows.buffer import LINE_BITS, GrowingFields, RowBuffer, SkipList
from banditcore.logs.rows.passes import rows_of
from banditcore.logs.rows.restated import skip_restated
from banditcore.logs.tables.table import Table
from banditcore.reduce.odd_rows import Fields

RUN = 30  # rows that must come again, and more jumps than pasting would make, in `skip_restated`


class Jumps:
    """The lines at which a file's time falls, and those at which it rises: the first few."""

    def __init__(self) -> None:
        self.lines: tuple[list[int], list[int]] = [], []
        self.last = np.empty(0, np.int64)

    def see(self, fields: Fields) -> None:
        times = np.append(self.last, fields["time"].view(np.int64))
        lines, self.last = fields["line"][1 - len(self.last) :], times[-1:]
        for found, moves in zip(self.lines, (np.less, np.greater), strict=True):
            if len(found) < RUN:
                found += lines[moves(times[1:], times[:-1])][:RUN].tolist()

    @property
    def few(self) -> list[int]:
        """Those against the file's usual direction, unless it has none."""
        lines = min(self.lines, key=len)
        return list(lines) if len(lines) < RUN else []


def returns_in_runs(fields: Fields) -> Integers:
    """The lines at which visitors start to come again. Any sample of the visitors has no more."""
    is_known = pd.Series(fields["unit"]).duplicated().to_numpy() & (fields["unit"] != 0)
    return np.asarray(fields["line"][1:][is_known[1:] & ~is_known[:-1]])


def pasted_lines(
    jumps: Integers, tables: list[Table], layouts: list[Layout], options: LogOptions
) -> Integers:
    """The earlier of each two rows, once the user has said that they are the same."""
    arms, fields = ArmIndex(), GrowingFields()

    def batches(file: int) -> Iterator[Fields]:
        for rows in rows_of(tables[file], layouts[file], options):
            own = {n: rows.fields[n] for n in ("time", "unit", "successes") if n in rows.fields}
            arm = arms.number(rows.names, rows.fields["arm"])
            yield own | {"arm": arm, "line": rows.fields["line"] + (file << LINE_BITS)}

    for file in np.unique(jumps >> LINE_BITS).tolist():
        if "time" not in layouts[file].roles or _comes_twice(batches(file), batches(file), jumps):
            for batch in batches(file):
                fields.extend(batch)
    if not fields.rows:
        return np.empty(0, np.int64)
    buffer = RowBuffer(list(arms.numbers), fields.finished(), SkipList(), [])
    lines = buffer["line"]
    skip_restated(buffer, tables, layouts, options)
    return np.setdiff1d(lines, buffer["line"], assume_unique=True)


def _comes_twice(first: Iterator[Fields], second: Iterator[Fields], jumps: Integers) -> bool:
    """Whether the rows after some jump also come before it. It takes two readings of a file."""
    runs = dict.fromkeys(jumps.tolist(), b"")
    for batch in first:
        marks = _marks(batch)
        for line, run in runs.items():
            start = np.searchsorted(batch["line"], line)
            runs[line] += marks[start : start + RUN - len(run) // marks.itemsize].tobytes()
    held = b""
    for batch in second:
        marks = _marks(batch)
        for line, run in runs.items():
            stop = np.searchsorted(batch["line"], line)
            if stop and len(run) == RUN * marks.itemsize and run in held + marks[:stop].tobytes():
                return True
        held = (held + marks[-RUN:].tobytes())[-RUN * marks.itemsize :]
    return False


def _marks(batch: Fields) -> np.ndarray:
    rows = pd.DataFrame({name: cells for name, cells in batch.items() if name != "line"})
    return pd.util.hash_pandas_object(rows, index=False).to_numpy()
