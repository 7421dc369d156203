"""A SQLite database that comes with its -wal file, which holds its latest rows."""

import io
import math
import os
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

from banditcore.errors import InputError
from banditcore.logs import limits
from banditcore.logs.formats.sqlite import JOURNAL_MODE, ROLLBACK
from banditcore.logs.tables.files import LogFile, too_large

_SIDE_FILES = ("-wal", "-shm")
_HEADER = struct.Struct(">I4xI4x8s8x")  # magic, page size, salt
_FRAME = struct.Struct(">II8s8x")  # page number, pages in all after a commit, salt
_MAGICS = (0x377F0682, 0x377F0683)


def with_journals(files: list[LogFile]) -> list[LogFile]:
    """Each database with its journal's rows, and without its side files."""
    by_name = {file.name: file for file in files}
    return [
        _with_journal(file, by_name.get(f"{file.name}-wal"))
        for file in files
        if not (file.name.endswith(_SIDE_FILES) and file.name[:-4] in by_name)
    ]


def sources_with_journals(sources: list[Any]) -> list[Any]:
    """The same for paths and open files. SQLite itself reads the journal beside a path."""
    names = [
        os.fspath(one) if isinstance(one, str | os.PathLike) else str(getattr(one, "name", ""))
        for one in sources
    ]
    by_name, kept = dict(zip(names, sources, strict=True)), []
    for name, source in zip(names, sources, strict=True):
        if name.endswith(_SIDE_FILES) and name[:-4] in by_name:
            continue
        if f"{name}-wal" in by_name and hasattr(source, "read"):
            pair = (LogFile.of(by_name[each], math.inf, None) for each in (name, f"{name}-wal"))
            source = _with_journal(*pair).origin
        kept.append(source)
    return kept


def _with_journal(database: LogFile, journal: LogFile | None) -> LogFile:
    if journal is None or (isinstance(database.origin, Path) and not database.member):
        return database
    if database.size + journal.size > limits.HELD_BYTES:
        raise too_large(f"{database.name}, with its -wal file,", limits.HELD_BYTES)
    with database.stored() as stream:
        data = bytearray(stream.read())
    with journal.stored() as stream:
        if journal.size:
            _apply(stream.read(), data, journal.name)
    data[JOURNAL_MODE] = ROLLBACK
    whole = io.BytesIO(data)
    whole.name = database.name
    return replace(database, origin=whole, size=len(data), member=None)


def _apply(journal: bytes, data: bytearray, name: str) -> None:
    """Writes the committed pages into `data`: see sqlite.org/fileformat.html#walformat."""
    magic, size, salt = _HEADER.unpack_from(journal.ljust(_HEADER.size))
    if magic not in _MAGICS or not 512 <= size <= 65_536:
        raise InputError(f"{name} is not the -wal file of a SQLite database.")
    most, step = (len(data) + len(journal)) // size, _FRAME.size + size
    pending: dict[int, int] = {}
    for start in range(_HEADER.size, len(journal) - step + 1, step):
        page, pages, own_salt = _FRAME.unpack_from(journal, start)
        if own_salt != salt:  # left from before the journal was last started afresh
            break
        if not page or pages > most:
            raise InputError(f"{name} is damaged, or belongs to another database.")
        pending[page] = start + _FRAME.size
        if pages:
            data[pages * size :] = b""
            data += bytes(pages * size - len(data))
            for number, at in pending.items():
                if number <= pages:
                    data[(number - 1) * size : number * size] = journal[at : at + size]
            pending.clear()
