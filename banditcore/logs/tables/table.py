"""What every format becomes: named columns, read in batches that know their line numbers."""

import datetime
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from banditcore.arrays import Integers
from banditcore.errors import InputError
from banditcore.logs import limits, names
from banditcore.logs.cells.numbers import as_text

SAMPLE_ROWS = 2000
BATCH_ROWS = 100_000
HEADER_SEARCH_ROWS = 40
HALF_WRITTEN = "the last line is still being written"
TOTALS_REASON = "a row of totals"
NOTE_REASON = "a title, a heading or a note"
BLANK_REASON = "no counts"
NO_DAMAGE = (TOTALS_REASON, NOTE_REASON, BLANK_REASON)

_FIGURE = re.compile(r"-?\d[\d.,]*%?")
_EXPECTED_FORMAT = """A log has a row for each state, pull or period of an arm:
  states   {"arm_id": "A", "alpha": 3, "beta": 7, "step": 8}
  events   columns such as timestamp, arm, reward
  counts   columns such as date, arm, pulls, successes"""

# The columns to read, each with whether it holds ids, which must keep their spelling.
# None marks a further column, whose odd bytes are not worth a question.
Wanted: TypeAlias = Mapping[str, bool | None]


@dataclass
class CellBatch:
    columns: dict[str, pa.Array]
    lines: Integers
    bad: list[tuple[int, str]] = field(default_factory=list)  # line and reason
    new_columns: frozenset[str] = frozenset()  # JSON fields that the table's sample lacks

    def head(self, rows: int) -> "CellBatch":
        columns = {name: cells[:rows] for name, cells in self.columns.items()}
        return CellBatch(columns, self.lines[:rows], self.bad)


Part: TypeAlias = Callable[[], CellBatch]


class Table:
    """`sample` holds every column of the first rows, from which the roles are chosen."""

    name: str
    format: str
    sample: CellBatch
    separator: str | None = None
    is_snapshot = False
    is_sampled_whole = False  # known of text files and sheets only
    title = ""  # what stands alone above the column names
    notes: tuple[str, ...] = ()  # complete only after a pass over `parts`

    @property
    def columns(self) -> list[str]:
        return list(self.sample.columns)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes += (text,)

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        """Pieces of work, in file order, that may run on any thread."""
        raise NotImplementedError

    def batches(self, wanted: Wanted) -> Iterator[CellBatch]:
        """The parts, read one by one on this thread."""
        return (part() for part in self.parts(wanted, False))

    def texts(self, lines: Collection[int]) -> dict[int, str]:
        """What these lines hold, for the list of skipped rows."""
        found: dict[int, str] = {}
        for batch in self.batches(dict.fromkeys(self.columns, True)):
            rows = [row for row, line in enumerate(batch.lines.tolist()) if line in lines]
            if rows:
                cells = (as_text(each.take(rows)).to_pylist() for each in batch.columns.values())
                texts = map(", ".join, zip(*cells, strict=True))
                found.update(zip(batch.lines[rows].tolist(), texts, strict=True))
        return found

    def share_read(self) -> float:
        """How far the latest `parts` has got, from 0 to 1."""
        return 1.0

    def find_late_columns(self) -> bool:
        """Widen the sample with the fields that first appear after it. True if there were any."""
        return False


class WrappedTable(Table):
    """Another table, with columns that its file does not hold."""

    def __init__(self, inner: Table) -> None:
        self.inner, self.name, self.format = inner, inner.name, inner.format
        self.separator, self.is_snapshot = inner.separator, inner.is_snapshot
        self.sample = self.extended_sample()

    def extended_sample(self) -> CellBatch:
        raise NotImplementedError

    @property
    def notes(self) -> tuple[str, ...]:
        return self.inner.notes

    @notes.setter
    def notes(self, notes: tuple[str, ...]) -> None:
        self.inner.notes = notes

    def texts(self, lines: Collection[int]) -> dict[int, str]:
        return self.inner.texts(lines)

    def share_read(self) -> float:
        return self.inner.share_read()

    def find_late_columns(self) -> bool:
        found = self.inner.find_late_columns()
        self.sample = self.extended_sample()
        return found


class NotALog(InputError):
    """Nothing usable was found, so the message goes on to show what a log looks like."""

    @property
    def cause(self) -> str:
        return super().message

    @property
    def message(self) -> str:
        return self.cause + f"\n{_EXPECTED_FORMAT}"

    def __str__(self) -> str:
        return self.message


class EmptyFile(InputError):
    """Among several files, this one is passed over with a note."""


def one_a_line(texts: Iterable[tuple[int, str]]) -> dict[int, str]:
    """Where several rows share a line, its number does not tell which of them is meant."""
    found: dict[int, str] = {}
    for line, text in texts:
        found[line] = "(one of several rows on this line)" if line in found else text
    return found


def column_of(cells: Sequence[Any], holds_ids: bool | None = False) -> pa.Array:
    """Python values as a column: numbers where all are, and otherwise text."""
    kinds = set(map(type, cells)) - {type(None)}
    try:
        if kinds <= {str}:
            return pa.array(cells, pa.string())
        if kinds == {float} or (kinds == {int, float} and not holds_ids):
            return pa.array(cells, pa.float64())
        if kinds == {int}:
            return pa.array(cells, pa.int64())
    except (OverflowError, pa.ArrowInvalid):
        pass
    return pa.array([_text_of(cell, holds_ids) for cell in cells], pa.string())


def column_of_any(cells: Sequence[Any], holds_ids: bool | None) -> pa.Array:
    """Also where cutting a text short has left half of an emoji, which UTF-8 cannot hold."""
    try:
        return column_of(cells, holds_ids)
    except UnicodeEncodeError:
        texts = (_text_of(cell, holds_ids) for cell in cells)
        return column_of(
            [text and text.encode("utf-8", "backslashreplace").decode() for text in texts]
        )


def _text_of(cell: Any, is_id: bool | None) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        # With an exponent, the point in 1.234 cannot be taken for a thousands separator.
        return str(cell).removesuffix(".0") if is_id else f"{cell:.17e}"
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    if isinstance(cell, bytes):
        return cell.hex()
    return None if isinstance(cell, list | dict) else str(cell)


def batch_of_rows(
    rows: Sequence[Sequence[Any]], lines: Sequence[int], header: list[str], wanted: Wanted
) -> CellBatch:
    """Rows at least as long as the header, as columns."""
    places = {name: place for place, name in enumerate(header) if name in wanted}
    columns = {}
    for name, place in places.items():
        convert = column_of_any if wanted[name] is None else column_of
        columns[name] = convert([row[place] for row in rows], wanted[name])
    return CellBatch(columns, np.array(lines, np.int64))


def is_blank(cell: Any) -> bool:
    return cell is None or not str(cell).strip()


def find_header(rows: Sequence[Sequence[Any]]) -> int:
    """The row of column names, which titles and export details may stand above."""
    filled = [[str(cell) for cell in row if not is_blank(cell)] for row in rows]
    widest = max(map(len, filled))
    wide = [place for place, cells in enumerate(filled) if 2 * len(cells) > widest]
    known = [len({cell for cell in cells if names.is_known(cell)}) for cells in filled]
    # Below a row of words alone, one that is no wider and has a number is data.
    has_number = [any(map(_FIGURE.fullmatch, cells)) for cells in filled]
    if False in has_number:
        first = max(range(len(rows)), key=lambda at: (not has_number[at], len(filled[at]), -at))
        for at in range(first + 1, len(rows)):
            known[at] *= not (has_number[at] and len(filled[at]) <= len(filled[first]))
        # Narrower lines above it, such as a pivot table's filters, are no header of the figures.
        if has_number[first + 1 :] and all(has_number[first + 1 :]) and not any(has_number[:first]):
            wide = [place for place in wide if place >= first] or wide
    if max(known) > 1:
        # A data row can hold known words too, so the first wide row with two of them wins.
        return next(
            place
            for place, count in enumerate(known)
            if count == max(known) or (count > 1 and place in wide and len(filled[place]) > 2)
        )
    return wide[0] if wide else 0


def title_of(above: Sequence[Any]) -> str:
    filled = {str(cell).strip() for cell in above if not is_blank(cell)}
    return filled.pop() if len(filled) == 1 else ""


def with_upper_header(above: Sequence[Any], header: Sequence[Any]) -> list[Any]:
    """Names that repeat are told apart by the row above: `A` over `clicks` is `A clicks`."""
    joined, upper, counts = list(header), None, Counter(header)
    if sum(not is_blank(cell) for cell in above) < 2:  # a title
        return joined
    for place, (over, cell) in enumerate(zip_longest(above[: len(header)], header)):
        upper = upper if is_blank(over) else over  # a merged cell is saved once
        if upper is not None and not is_blank(cell) and counts[cell] > 1:
            joined[place] = f"{upper} {cell}"
    return joined


def column_names(cells: Sequence[Any], file: str) -> list[str]:
    """Trimmed and distinct. A nameless column is called by its number."""
    check_width(len(cells), file)
    header: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = f"column {number}" if is_blank(cell) else str(cell).strip()
        while name in header:
            name += "_"
        header[name] = None
    return list(header)


def check_width(columns: int, file: str) -> None:
    if columns > limits.COLUMNS:
        raise InputError(f"{file} has more than {limits.COLUMNS:,} columns, which is the limit.")
