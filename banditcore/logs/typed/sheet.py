"""A small table's cells as text, while it is rewritten."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa

from banditcore.arrays import Floats
from banditcore.logs import limits
from banditcore.logs.cells.numbers import LENIENT, DecimalMarks, as_text, read_numbers
from banditcore.logs.tables.table import Table


class Sheet:
    def __init__(self, table: Table) -> None:
        self.table, sample = table, table.sample
        self.lines: list[int] = sample.lines.tolist()
        self.cells: dict[str, list[str]] = {
            name: [text.strip() for text in as_text(cells).to_pylist()]
            for name, cells in sample.columns.items()
        }
        self.dropped: dict[int, str] = {}  # line -> reason
        self.rewritten: set[str] = set()
        self.refusals: dict[str, str] = {}  # column -> why it can have no main role
        # A title or a note in a text file has too few fields to be a row.
        texts = table.texts({line for line, _ in sample.bad}) if sample.bad else {}
        marks = f'\r\n "{table.separator or ""}'
        self.stray_lines = {line: text.strip(marks) for line, text in texts.items()}

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, place: int) -> list[str]:
        return [cells[place] for cells in self.cells.values()]

    def numbers(self, name: str) -> Floats:
        marks = DecimalMarks(point=False, comma=True) if self.table.separator == ";" else LENIENT
        values = read_numbers(pa.array(self.cells[name], pa.string()), marks).values
        return np.where(np.abs(values) <= limits.LARGEST_NUMBER, values, np.nan)

    def numeric(self) -> dict[str, Floats]:
        """The columns that mostly hold numbers."""
        return {
            name: values
            for name, cells in self.cells.items()
            if any(re.search(r"\d", cell) for cell in cells)
            and 2 * np.isfinite(values := self.numbers(name)).sum() > sum(map(bool, cells))
        }

    def write(self, name: str, cells: list[str]) -> None:
        self.cells[name] = cells
        self.rewritten.add(name)

    def add(self, name: str, cells: list[str]) -> None:
        while name in self.cells:
            name += "_"
        self.write(name, cells)

    def drop(self, lines: Collection[int], reason: str) -> None:
        self.dropped |= dict.fromkeys(lines, reason)
        kept = [place for place, line in enumerate(self.lines) if line not in self.dropped]
        self.lines = [self.lines[place] for place in kept]
        self.cells = {name: [cells[at] for at in kept] for name, cells in self.cells.items()}
