"""The tables of a SQLite database, which is never written to. A row's number is its line."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from banditcore.errors import InputError
from banditcore.logs import limits
from banditcore.logs.tables.files import LogFile
from banditcore.logs.tables.table import (
    BATCH_ROWS,
    SAMPLE_ROWS,
    EmptyFile,
    Part,
    Table,
    Wanted,
    batch_of_rows,
    check_width,
)

# Views and virtual tables are left out, since reading one runs code from the file.
_TABLES = """SELECT name FROM sqlite_master
    WHERE type = 'table' AND rootpage > 0 AND name NOT LIKE 'sqlite!_%' ESCAPE '!'"""
JOURNAL_MODE = slice(18, 20)  # in the file's header
_WAL, ROLLBACK = b"\2\2", b"\1\1"
_ABOUT_WAL = (
    "While a program has the database open, new rows are in the -wal file beside it. Give that "
    "file too, or copy the database with SQLite's .backup command."
)
_COMPUTED = 2  # `hidden` of a generated column that is not stored
_COMPUTED_LENGTH = 1000


def tables_of(file: LogFile) -> dict[str, Table]:
    with _connected(file) as database:
        titles = [title for (title,) in database.execute(_TABLES)]
        tables = {title: SqliteTable(file, database, title) for title in titles}
    if _uses_wal(file) and not _has_journal(file) and not any(t.rows for t in tables.values()):
        raise EmptyFile(f"{file.name} has no rows of its own. {_ABOUT_WAL}")
    return dict(tables)


class SqliteTable(Table):
    format = "SQLite"

    def __init__(self, file: LogFile, database: sqlite3.Connection, title: str) -> None:
        self.file, self.name, self.title, self.rows_read = file, file.name, title, 0
        found = database.execute("SELECT name, hidden FROM pragma_table_xinfo(?)", [title])
        self.cells = {name: _cell(name, hidden == _COMPUTED) for name, hidden in found}
        check_width(len(self.cells), file.name)
        wanted = {name: False for name in self.cells if self._can_read(database, name)}
        (self.rows,) = database.execute(f"SELECT count(*) FROM {_quoted(title)}").fetchone()
        self.sample = next(self._parts(database, wanted, SAMPLE_ROWS))()
        if not isinstance(file.origin, Path) and _uses_wal(file):
            self.note(f"{file.name} may lack its latest changes. {_ABOUT_WAL}")

    def _can_read(self, database: sqlite3.Connection, name: str) -> bool:
        try:
            database.execute(f"SELECT {self.cells[name]} FROM {_quoted(self.title)} LIMIT 0")
        except sqlite3.OperationalError as error:
            self.note(f"The column “{name}” of {self.name} cannot be computed: {error}.")
            return False
        return True

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        with _connected(self.file) as database:
            yield from self._parts(database, wanted, BATCH_ROWS)

    def _parts(self, database: sqlite3.Connection, wanted: Wanted, size: int) -> Iterator[Part]:
        columns = ", ".join(self.cells[name] for name in wanted) or "1"
        # An index that covers the columns would give the rows in its own order.
        query = f"SELECT {columns} FROM {_quoted(self.title)} NOT INDEXED"
        with closing(database.execute(query)) as cursor:
            self.rows_read, is_last = 0, False
            while not is_last:
                rows = cursor.fetchmany(size)
                lines = range(self.rows_read + 1, self.rows_read + len(rows) + 1)
                self.rows_read, is_last = self.rows_read + len(rows), len(rows) < size
                yield partial(batch_of_rows, rows, lines, list(wanted), wanted)

    def share_read(self) -> float:
        return min(self.rows_read / max(self.rows, 1), 1)


@contextmanager
def _connected(file: LogFile) -> Iterator[sqlite3.Connection]:
    address = ":memory:"
    if isinstance(file.origin, Path):
        path = file.origin.resolve()
        # Even a reader leaves -wal and -shm files behind, unless it is told that nobody writes.
        is_at_rest = _uses_wal(file) and not _has_journal(file)
        address = f"{path.as_uri()}?mode=ro{'&immutable=1' if is_at_rest else ''}"
    try:
        with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
            if not isinstance(file.origin, Path):
                database.deserialize(_without_wal(file))
            database.execute("PRAGMA trusted_schema = OFF")
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.DOCUMENT_BYTES)
            yield database
    except (sqlite3.Error, UnicodeError) as error:
        raise InputError(f"The SQLite database {file.name} cannot be read: {error}.") from error


def _uses_wal(file: LogFile) -> bool:
    with file.stored() as stream:
        return stream.read(JOURNAL_MODE.stop)[JOURNAL_MODE] == _WAL


def _has_journal(file: LogFile) -> bool:
    return isinstance(file.origin, Path) and Path(f"{file.origin.resolve()}-wal").exists()


def _without_wal(file: LogFile) -> bytearray:
    """SQLite opens no database in memory whose header asks for a write-ahead log."""
    with file.stored() as stream:
        data = bytearray(stream.read())
    data[JOURNAL_MODE] = ROLLBACK
    return data


def _cell(name: str, is_computed: bool) -> str:
    """A computed value takes no room in the file, so its size needs a limit of its own."""
    column = _quoted(name)
    return (
        f"CASE WHEN length({column}) <= {_COMPUTED_LENGTH} THEN {column} END"
        if is_computed
        else column
    )


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
