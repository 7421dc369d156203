"""Recognises a file's format from its content, never from its name."""

import re
from collections.abc import Collection

from banditcore.errors import InputError
from banditcore.logs.formats.columnar import ParquetTable
from banditcore.logs.formats.delimited import DelimitedTable
from banditcore.logs.formats.dsjson import is_dsjson, refuse_vw_text
from banditcore.logs.formats.json_document import JsonDocument
from banditcore.logs.formats.json_rows import JsonRows
from banditcore.logs.formats.json_text import after_preamble, loaded
from banditcore.logs.formats.sqlite import tables_of
from banditcore.logs.formats.workbook import sheets_of
from banditcore.logs.tables.files import LogFile
from banditcore.logs.tables.table import EmptyFile, Table

ZIP = b"PK\x03\x04"
_HEAD = 2**18
_REFUSED = {
    rb"\x80[\x02-\x05]": "a pickle, which can run code when opened and so is never read",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a": "packed in a way other than zip, gzip or zstd",
    rb"\x37\x7f\x06[\x82\x83]": "the -wal file of a SQLite database, of no use by itself",
    rb"ARROW1\0": "an Arrow or Feather file",
    rb"Obj\x01": "an Avro file",
    rb"(?s).{8}DUCK[^\n -~]": "a DuckDB database",
    rb"%PDF-": "a PDF",
    rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01\0": "a Stata file",
    rb"\$FL[23]@": "an SPSS file",
    rb"\0{12}\xc2\xea|HEADER RECORD\*": "a SAS file",
    rb"RD[AX][23]\n|X\n\0\0\0": "an R data file",
    rb"\x89HDF|MATLAB \d|\x93NUMPY": "an HDF5, MATLAB or NumPy file",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
}
# Text that is no table, by what most of its lines look like.
_NO_TABLES = {
    r'(\S+ ){0,6}(\S+=("[^"]*"|\S*) ){2}.*': "lines of key=value pairs",
    r'[^{"\t]{8,200}[ :]\{".*\}': "JSON objects with other text before each",
    r"# (HELP|TYPE) .*|[\w:]+\{.*\} [\d.e+-]+( \d+)?": "Prometheus metrics",
    r"\s*<.*>": "HTML or XML",
}


def open_file(file: LogFile, sheets: Collection[str]) -> tuple[dict[str, Table], str]:
    """The file's tables by title, and the option that picks one where there can be several."""
    magic = file.magic()
    if magic.startswith(ZIP):
        return sheets_of(file.seekable(), sheets), "sheet"
    if magic.startswith(b"SQLite format 3"):
        return tables_of(file.seekable()), "table"
    if magic.startswith(b"PAR1"):
        return {"": ParquetTable(file.seekable())}, ""
    for pattern, what in _REFUSED.items():
        if re.match(pattern, magic):
            raise InputError(
                f"{file.name} is {what}. Export it as CSV, JSON Lines, JSON, Parquet or xlsx."
            )
    return {"": _open_text(file)}, ""


def _open_text(file: LogFile) -> Table:
    file.check_start()
    head = file.head(_HEAD)
    if not head.strip():
        raise EmptyFile(f"{file.name} is empty.")
    if "\0" in head[:4]:
        raise file.wrong_encoding()
    if table := _open_json(file, head):
        return table
    refuse_vw_text(head, file.name)
    lines = [line.strip()[:2000] for line in head.split("\n", 20)[:20] if line.strip()]
    for pattern, what in _NO_TABLES.items():
        if sum(bool(re.fullmatch(pattern, line)) for line in lines) > 0.8 * len(lines):
            raise InputError(
                f"{file.name} holds {what}, which cannot be read. Convert it to CSV, or to JSON "
                "Lines with nothing but one object on each line."
            )
    return DelimitedTable(file, head)


def _open_json(file: LogFile, head: str) -> Table | None:
    """None if the file is not JSON. JSON Lines may begin with a damaged line."""
    body = head[after_preamble(head) :]
    lines = [line.rstrip() for line in body.split("\n", 200)[:200] if line.strip()]
    objects = [line for line in lines if line[0] == "{" and isinstance(loaded(line), dict)]
    if re.match(r"\[\s*[{\]]", body) and not (objects and loaded(lines[0]) is not None):
        return JsonRows(file, is_array=True)
    if re.match(r'\{\s*["}]', body):
        if len(lines) == 1:
            is_document = not (objects and is_dsjson(loaded(objects[0])))
        else:
            is_document = not lines[1].startswith("{") and 2 * len(objects) < len(lines)
            is_document &= not lines[0].endswith("}") or lines[1].startswith("```")
        if is_document:
            return JsonDocument(file)
    return JsonRows(file, is_array=False) if objects or body.startswith("{") else None
