"""How much input is read before it is refused. `docs/formats.md` lists these."""

from collections.abc import Callable
from dataclasses import dataclass

MB = 2**20

FILE_BYTES = 16_384 * MB  # as stored, and again after decompression
ROWS = 50_000_000
UPLOAD_ROWS = 20_000_000  # a server holds the logs of several visitors
SKIPPED_ROWS = 500_000  # while they outnumber the usable ones ten to one
ID_LENGTH = 10_000
ARMS = 200_000
COLUMNS = 20_000
LINE_BYTES = 8 * MB
NESTING = 64
FILES = 10_000  # in a folder or a zip archive

# These are held whole.
HELD_BYTES = 1024 * MB  # Parquet or SQLite inside gzip, zstd or zip
DOCUMENT_BYTES = 64 * MB
DOCUMENT_OBJECTS = 1_000_000
WORKBOOK_BYTES = 256 * MB
SHEET_CELLS = 20_000_000  # rows times columns over all sheets, empty cells included

# Real logs pack to between a third and a hundredth of their size.
EXPANSION = 300
EXPANSION_ALLOWANCE = 64 * MB

LARGEST_NUMBER = 1e15  # counts stay exact in a float
SMALLEST_SHAPE = 1e-12
STACKED_ROWS = 1_000_000  # of a table with a row for each measure, which is held whole


@dataclass(frozen=True)
class Allowance:
    """What one reading may hold. `require_memory` raises if so many more bytes would not fit."""

    rows: float = ROWS
    require_memory: Callable[[int], object] = lambda size: None
