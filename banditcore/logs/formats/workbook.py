"""The sheets of an Excel workbook. A row's number is its line."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from functools import partial, reduce
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from banditcore.errors import InputError
from banditcore.logs import limits
from banditcore.logs.tables.files import LogFile, too_large
from banditcore.logs.tables.table import (
    BATCH_ROWS,
    HEADER_SEARCH_ROWS,
    SAMPLE_ROWS,
    CellBatch,
    Part,
    Table,
    Wanted,
    batch_of_rows,
    column_names,
    find_header,
    is_blank,
    title_of,
    with_upper_header,
)

_CELL = rb"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["']%s["'][^<>]*(?<!/)>"""  # one that is not empty
_FILLED_CELL = re.compile(_CELL % rb"([A-Z]{1,3})(\d{1,9})")
_FAR_CELL = re.compile(
    _CELL % rb"(?:AL[M-Z]|A[M-Z][A-Z]|[B-Z][A-Z]{2})\d+" + rb"(?:.*?</(?:\w+:)?c>|.*)", re.DOTALL
)  # past column 1,000
_FORMULA_CELL = re.compile(
    _CELL % rb"(?P<place>\w+)"
    + rb"\s*<f\b[^<]*(?:</f>)?\s*(?:<v>(?P<value>[^<]*)</v>|<v\s*/>)?\s*</c>"
)
_UNCALCULATED = "\ue000"  # with its address, this stands for a formula that has no stored value


def sheets_of(file: LogFile, named: Collection[str]) -> dict[str, Table]:
    """Each sheet that is not empty. A hidden one counts only when it is named."""
    try:
        book = CalamineWorkbook.from_filelike(_prepared(file))
        titles = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible or sheet.name in named
        ]
        sheets = (book.get_sheet_by_name(title, load_merged_cells=True) for title in titles)
        tables = {sheet.name: SheetTable(sheet, file.name) for sheet in sheets if sheet.height}
    except InputError:
        raise
    except Exception as error:  # damage surfaces as any error of zip, zlib or calamine
        raise InputError(f"{file.name} is not a readable xlsx workbook: {error}") from error
    return {title: table for title, table in tables.items() if table.columns}


class SheetTable(Table):
    format = "xlsx"

    def __init__(self, sheet: CalamineSheet, file: str) -> None:
        self.name, rows = file, _rows(sheet)
        filled = [place for place, row in enumerate(rows) if not all(map(is_blank, row))] or [0]
        top = filled[find_header([rows[place] for place in filled[:HEADER_SEARCH_ROWS]])]
        header = list(rows[top])
        while header and is_blank(header[-1]):
            header.pop()
        width = len(header)
        data = [at for at in filled if at > top and not all(map(is_blank, rows[at][:width]))]
        # Only now, or a merged title would be as wide as the header.
        for (first_row, first), (last_row, last) in sheet.merged_cell_ranges:
            for row in rows[first_row : last_row + 1] if first < width else ():
                row[first : last + 1] = [rows[first_row][first]] * len(row[first : last + 1])
        self.header = column_names(
            with_upper_header(rows[top - 1] if top else [], rows[top][:width]), file
        )
        self.rows = {place + 1: rows[place][:width] for place in data}
        self.title = title_of(next((rows[at] for at in reversed(filled) if at < top), []))
        self.is_sampled_whole = len(data) <= SAMPLE_ROWS
        self.uncalculated: dict[str, str] = {}
        for row in self.rows.values():
            for place, cell in enumerate(row):
                if isinstance(cell, str) and cell.startswith(_UNCALCULATED):
                    self.uncalculated.setdefault(self.header[place], cell[1:])
                    row[place] = None
        self.sample = self._batch(list(self.rows)[:SAMPLE_ROWS], dict.fromkeys(self.header, False))

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        for column, cell in self.uncalculated.items():
            cause = (
                f"“{column}” in {self.name} holds formulas with no stored value, from cell {cell}"
            )
            if column in wanted:
                raise InputError(f"{cause}. Open the workbook in a spreadsheet, and save it again.")
            self.note(f"{cause}, and was not used.")
        lines = list(self.rows)
        for start in range(0, len(lines), BATCH_ROWS):
            yield partial(self._batch, lines[start : start + BATCH_ROWS], wanted)

    def texts(self, lines: Collection[int]) -> dict[int, str]:
        return {
            line: ", ".join("" if cell is None else str(cell) for cell in row)
            for line, row in self.rows.items()
            if line in lines
        }

    def _batch(self, lines: list[int], wanted: Wanted) -> CellBatch:
        return batch_of_rows([self.rows[line] for line in lines], lines, self.header, wanted)


def _prepared(file: LogFile) -> io.BytesIO:
    """A copy that is safe to load, and that shows what calamine would pass over in silence."""
    copy, cells = io.BytesIO(), 0
    with file.stored() as stream, zipfile.ZipFile(stream) as old, zipfile.ZipFile(copy, "w") as new:
        if sum(part.file_size for part in old.infolist()) > limits.WORKBOOK_BYTES:
            raise too_large(f"{file.name}, unpacked,", limits.WORKBOOK_BYTES)
        is_stale = b'fullCalcOnLoad="1"' in old.read("xl/workbook.xml")
        for name in dict.fromkeys(old.namelist()):
            xml = _FAR_CELL.sub(b"", old.read(name))
            # calamine allocates the whole rectangle up to the farthest cell.
            rows, columns = _extent(xml)
            if (cells := cells + rows * columns) > limits.SHEET_CELLS:
                raise InputError(
                    f"A sheet of {file.name} spans {rows:,} rows by {columns:,} columns, and the "
                    f"limit is {limits.SHEET_CELLS:,} cells in all. Clear stray cells, or save it "
                    "as CSV."
                )
            new.writestr(name, _with_formulas_marked(xml, is_stale) if b"<f" in xml else xml)
    copy.seek(0)
    return copy


def _extent(xml: bytes) -> tuple[int, int]:
    rows, letters = 0, {b""}
    for cell in _FILLED_CELL.finditer(xml):
        rows = max(rows, int(cell[2]))
        letters.add(cell[1])
    return rows, max(reduce(lambda sum, code: 26 * sum + code - 64, name, 0) for name in letters)


def _with_formulas_marked(xml: bytes, is_stale: bool) -> bytes:
    # XlsxWriter stores 0 for every formula, and asks Excel to calculate on opening.
    all_zero = is_stale and all(cell["value"] == b"0" for cell in _FORMULA_CELL.finditer(xml))

    def marked(cell: re.Match[bytes]) -> bytes:
        if not all_zero and (cell["value"] or b't="str"' in cell[0]):
            return cell[0]
        place = cell["place"]
        return b'<c r="%s" t="str"><v>%s%s</v></c>' % (place, _UNCALCULATED.encode(), place)

    return _FORMULA_CELL.sub(marked, xml)


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    rows = sheet.to_python(False, preserve_errors=True, empty_as_none=True)
    return [[_value(cell) for cell in row] for row in rows]


def _value(cell: Any) -> Any:
    """Excel stores every number as a float, and an id must not gain an exponent."""
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return cell.value if isinstance(cell, CellError) else cell
