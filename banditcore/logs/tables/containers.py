"""Folders and zip archives, whose files are the parts of one log."""

import re
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import pyarrow as pa

from banditcore.errors import InputError
from banditcore.logs import limits, names
from banditcore.logs.cells.ids import natural
from banditcore.logs.formats import ZIP
from banditcore.logs.tables.files import ZIP_ERRORS, LogFile, damaged
from banditcore.logs.tables.journals import with_journals
from banditcore.logs.tables.table import CellBatch, Part, Table, Wanted, WrappedTable

_DOCUMENT = re.compile(r"(?i)(readme|licen[sc]e)\b.*|.*\.(md|pdf|html?|png|jpe?g|py|sql|ipynb)")
_TABLE_RECORDS = {
    "_delta_log/*": "a Delta Lake",
    ".hoodie/*": "a Hudi",
    "metadata/*.metadata.json": "an Iceberg",
}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def files_in_folder(
    folder: Path, row_limit: float, encoding: str | None, notes: list[str]
) -> list[LogFile]:
    refuse_part_of_a_table(folder)
    paths = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    return [
        replace(LogFile.of(folder / path, row_limit, encoding), name=path)
        for path in _log_parts(paths, folder.resolve().name, notes)
    ]


def files_in_archive(file: LogFile, notes: list[str]) -> list[LogFile]:
    """The file itself, unless it is a zip archive other than a workbook."""
    if not file.magic().startswith(ZIP):
        return [file]
    file = file.seekable()
    try:
        with zipfile.ZipFile(file.origin) as archive:
            members = {part.filename: part for part in archive.infolist() if not part.is_dir()}
    except (*ZIP_ERRORS, OSError, ValueError) as error:
        raise damaged(file.name, error) from error
    if any(re.fullmatch(r"xl/.*\.xml|\[Content_Types\]\.xml|mimetype", path) for path in members):
        return [file]
    if any(part.flag_bits & 1 for part in members.values()):
        raise InputError(f"{file.name} is protected by a password. Unpack it first.")
    file.check_size(sum(part.file_size for part in members.values()), file.size)
    parts = [
        replace(file, name=path, member=path, size=members[path].file_size)
        for path in _log_parts(members, file.name, notes)
    ]
    return with_journals(parts)


def refuse_part_of_a_table(path: Path) -> None:
    """The record of which files are dead lies in the table's own folder, above its partitions."""
    for folder in path.resolve().parents:
        for pattern, kind in _TABLE_RECORDS.items():
            if any(folder.glob(pattern)):
                raise _holds_dead_rows(f"{path.name} is part of {kind}")
        if "=" not in folder.name and folder.name != "data":
            return


def _holds_dead_rows(what: str) -> InputError:
    return InputError(
        f"{what} table, whose files include rows that were since replaced or deleted. "
        "Export it as plain Parquet."
    )


def _log_parts(paths: Collection[str], container: str, notes: list[str]) -> list[str]:
    for pattern, kind in _TABLE_RECORDS.items():
        if any(fnmatch(f"/{path}", f"*/{pattern}") for path in paths):
            raise _holds_dead_rows(f"{container} holds {kind}")
    # Spark, Hadoop and macOS keep their own records under such names.
    shown = [path for path in paths if not re.search(r"(^|/)(?!\.+/)[._][^/=]*(/|$)", path)]
    documents = {path for path in shown if _DOCUMENT.fullmatch(PurePosixPath(path).name)}
    notes += [passed_over(path, container) for path in sorted(documents)]
    parts = sorted(set(shown) - documents, key=natural)
    if not parts:
        raise InputError(f"{container} holds no log.")
    if len(parts) > limits.FILES:
        raise InputError(f"{container} holds more than {limits.FILES:,} files, which is the limit.")
    return parts


def passed_over(path: str, container: str) -> str:
    return f"{path} in {container} is no log, and was passed over."


def with_partition_keys(table: Table, path: str) -> Table:
    """A folder such as `experiment=cart` gives a column to the files under it."""
    pairs = (folder.split("=", 1) for folder in PurePosixPath(path).parent.parts if "=" in folder)
    own = set(map(names.plain, table.columns))
    keys = {
        unquote(key): None if value == _NO_VALUE else unquote(value)
        for key, value in pairs
        if names.plain(unquote(key)) not in own
    }
    return WithConstants(table, keys) if keys else table


class WithConstants(WrappedTable):
    """A table with further columns, each of which has one value."""

    def __init__(self, table: Table, keys: dict[str, str | None]) -> None:
        self.keys = keys
        super().__init__(table)

    def extended_sample(self) -> CellBatch:
        return self._with_keys(lambda: self.inner.sample, self.keys)

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        stored = {name: is_id for name, is_id in wanted.items() if name not in self.keys}
        for part in self.inner.parts(stored or {self.inner.columns[0]: True}, growing):
            yield partial(self._with_keys, part, wanted.keys() & self.keys.keys())

    def _with_keys(self, part: Part, keys: Collection[str]) -> CellBatch:
        batch = part()
        rows = len(batch.lines)
        added = {key: pa.repeat(pa.scalar(self.keys[key], pa.string()), rows) for key in keys}
        return replace(batch, columns=batch.columns | added)
