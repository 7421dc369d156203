"""CSV and TSV. Arrow reads the regular lines of a block, and `csv` reads all the others."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from banditcore.logs import limits, names
from banditcore.logs.tables.files import UNDECODED, LogFile
from banditcore.logs.tables.table import (
    HALF_WRITTEN,
    HEADER_SEARCH_ROWS,
    NOTE_REASON,
    SAMPLE_ROWS,
    TOTALS_REASON,
    CellBatch,
    EmptyFile,
    Part,
    Table,
    Wanted,
    batch_of_rows,
    column_names,
    find_header,
    title_of,
    with_upper_header,
)
from banditcore.text.names import shortened
from banditcore.text.numbers import plural

_SEPARATORS = ",\t;|"
_RULE = re.compile(r"[-=+:]{3,}")
_MAX_RECORD_LINES = 20_000
_MAX_RAGGED_LINES = 5000  # in one block; beyond that, `csv` alone is faster
_COMPARED_LINES = 50
_WHOLE_HEAD = 2**16  # characters; a head so short is all of its file

# The default of 128 KB is one setting for the whole process, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))


class DelimitedTable(Table):
    separator: str

    def __init__(self, file: LogFile, head: str) -> None:
        self.file, self.name = file, file.name
        lines = head.split("\n")
        tops = {mark: self._top(lines, mark) for mark in _SEPARATORS}

        def merit(mark: str) -> tuple[bool, int, int]:
            """A stray tab in one cell does not make its line the header."""
            below = lines[tops[mark][0] - 1 :][:HEADER_SEARCH_ROWS]
            return any(mark in line for line in below), *_header_score(tops[mark][1])

        self.separator = max(tops, key=merit)
        self.data_line, header, above, self.title = tops[self.separator]
        if not header:
            raise EmptyFile(f"{file.name} is empty.")
        if any(map(UNDECODED.search, header)):
            raise file.wrong_encoding()
        self.header = column_names(header, file.name)
        self.width = 1 + max((place for place, cell in enumerate(header) if cell), default=0)
        self.format = "TSV" if self.separator == "\t" else "CSV"
        if above:
            self.notes = (f"The text above the column names of {file.name} was passed over.",)
        blocks = self._blocks(len(head))
        line, block = next(blocks, (1, ""))
        if len(lines) < SAMPLE_ROWS and len(head) < _WHOLE_HEAD:
            block += "".join(rest for _, rest in blocks)
            self.is_sampled_whole = block.count("\n") < SAMPLE_ROWS
        block = "\n".join(block.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS])
        self.sample = self._by_line(
            UNDECODED.sub("\ufffd", block), line, dict.fromkeys(self.header, False)
        )

    @staticmethod
    def _top(lines: list[str], separator: str) -> tuple[int, list[str], int, str]:
        """The first line of data, the header's cells, the number of rows above, and the title."""
        records = _records(lines[: 10 * HEADER_SEARCH_ROWS], separator)
        top = list(islice((record for record in records if any(record[2])), HEADER_SEARCH_ROWS))
        if not top:
            return 1, [], 0, ""
        place = find_header([cells for _, _, cells in top])
        above = top[place - 1][2] if place else []
        header = with_upper_header(above, top[place][2])
        return top[place][1] + 1, header, place - (header != top[place][2]), title_of(above)

    def share_read(self) -> float:
        return self.file.position / self.file.size

    def texts(self, lines: Collection[int]) -> dict[int, str]:
        return self.file.lines(lines)

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        for line, block in self._blocks():
            if not block.endswith("\n"):
                whole, _, rest = block.rpartition("\n")
                last = line + block.count("\n")
                if rest.strip() and (growing or self.file.is_being_written()):
                    yield partial(self._parse, whole, line, wanted)
                    yield partial(self._half_written, last, wanted)
                    continue
                if self.header[self.width - 1] in wanted:
                    self._note_if_cut(block, last)
            yield partial(self._parse, block, line, wanted)

    def _note_if_cut(self, block: str, line: int) -> None:
        """A last line with no line end looks cut if its last cell is shorter than is usual."""
        recent = block.rsplit("\n", _COMPARED_LINES)[-_COMPARED_LINES:]
        *above, cell = (text.rpartition(self.separator)[2].strip() for text in recent)
        longer = sum(len(other) > len(cell) for other in above)
        if self.separator in recent[-1] and cell not in above and longer > 0.75 * len(above):
            self.note(
                f"{self.name} may be cut short: line {line:,} has no line end, and its last value, "
                f"“{shortened(cell)}”, is shorter than those above it. It was read as it stands."
            )

    def _half_written(self, line: int, wanted: Wanted) -> CellBatch:
        return replace(self._by_line("", line, wanted), bad=[(line, HALF_WRITTEN)])

    def _blocks(self, *size: int) -> Iterator[tuple[int, str]]:
        """Blocks below the header, not cut inside a quoted field."""
        held = ""
        for line, block in self.file.blocks(*size):
            if line < self.data_line:
                *_, block = pieces = block.split("\n", self.data_line - line)
                if len(pieces) <= self.data_line - line:
                    continue
                line = self.data_line
            line, block = line - held.count("\n"), held + block
            cut = _end_of_whole_records(block)
            held, held_line = block[cut:], line + (block.count("\n", 0, cut) if block[cut:] else 0)
            yield line, block[:cut]
        if held:
            yield held_line, held

    def _parse(self, block: str, line: int, wanted: Wanted) -> CellBatch:
        with suppress(pa.ArrowInvalid, UnicodeEncodeError):
            if batch := self._with_arrow(block, line, wanted):
                return batch
        try:
            return self._by_line(block, line, wanted)
        except UnicodeEncodeError as error:
            line += block.count("\n", 0, max(block.find(error.object), 0))
            raise self.file.wrong_encoding(line) from error

    def _with_arrow(self, block: str, line: int, wanted: Wanted) -> CellBatch | None:
        """None unless every line is one record, since only then are line numbers known."""
        if '"' in block and (f'{self.separator} "' in block or block.count('"') % 2):
            return None
        data, unnamed = block.encode(), self.header[self.width :]
        ragged: dict[int, str] = {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            ragged[row.number - 1] = row.text
            return "skip" if len(ragged) < _MAX_RAGGED_LINES else "error"

        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=self.header
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys([*wanted, *unnamed], pa.string()),
                include_columns=list({*wanted, *unnamed}),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        count = 1 + np.count_nonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n"))
        if table.num_rows + len(ragged) != count:
            return None
        if any(table[name].null_count < len(table) for name in unnamed):
            return None
        places = np.delete(np.arange(count), list(ragged))
        if all(table[name].null_count for name in wanted):
            texts = block.split("\n")
            blank = np.flatnonzero(np.all([table[name].is_null() for name in wanted], axis=0))
            blank = blank[[not texts[at].strip(f' "{self.separator}') for at in places[blank]]]
            kept = np.delete(np.arange(len(table)), blank)
            table, places = table.take(kept), places[kept]
        others = [self._by_line(text, line + place, {}) for place, text in ragged.items()]
        if any(len(batch.lines) for batch in others):
            return None
        columns = {name: table[name].combine_chunks() for name in wanted}
        return CellBatch(columns, line + places, [row for batch in others for row in batch.bad])

    def _by_line(self, block: str, line: int, wanted: Wanted) -> CellBatch:
        rows, lines, bad = [], [], []
        for start, _, cells in _records(block.split("\n"), self.separator):
            if not any(cells):
                continue
            # A row of totals that was typed by hand may stop short.
            is_short = len(cells) < self.width and not re.search(names.SUMMARY_LABEL, cells[0])
            if is_short or any(cells[len(self.header) :]):
                found, expected = plural(len(cells), "field"), f"the header has {self.width}"
                bad.append((line + start, _no_data(cells) or f"{found} where {expected}"))
            else:
                rows.append(cells + [""] * (len(self.header) - len(cells)))
                lines.append(line + start)
        return replace(batch_of_rows(rows, lines, self.header, wanted), bad=bad)


def _no_data(cells: list[str]) -> str | None:
    """Why a row of the wrong width is no loss: it is a ruled line, or is labelled as a total."""
    if _RULE.fullmatch("".join(cells)):
        return NOTE_REASON
    return TOTALS_REASON if re.fullmatch("(?i)(grand )?totals?", cells[-1]) else None


def _header_score(header: list[str]) -> tuple[int, int]:
    return (sum(map(names.is_known, header)) if len(header) > 1 else 0), len(header)


def _end_of_whole_records(block: str) -> int:
    if '"' not in block or block.count('"') % 2 == 0:
        return len(block)
    end, quotes = len(block), 0
    for _ in range(_MAX_RECORD_LINES):
        start = block.rfind("\n", 0, max(end - 1, 0)) + 1
        quotes += block.count('"', start, end)
        if quotes % 2 and start:
            return start
        end = start
    return len(block)


def _records(lines: list[str], separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each record's span of lines and its trimmed cells. An unclosed quote spoils one line only."""
    parse = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    reader, start = parse((line + "\n" for line in lines), strict=True), 0
    while start < len(lines):
        try:
            cells = next(reader)
        except csv.Error:
            for place in range(start, reader.line_num):
                cells = [lines[place]]
                with suppress(csv.Error):
                    cells = next(parse(cells))
                yield place, place + 1, [cell.strip() for cell in cells]
        else:
            yield start, reader.line_num, [cell.strip() for cell in cells]
        start = reader.line_num
