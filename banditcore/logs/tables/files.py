"""A log file's bytes: unpacked, decoded and cut into blocks of whole lines, within the limits."""

import codecs
import io
import math
import os
import re
import sys
import time
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from banditcore.errors import InputError
from banditcore.logs import limits
from banditcore.logs.limits import MB
from banditcore.logs.options import Question
from banditcore.text.options import Message, Option

BLOCK = MB
QUIET_SECONDS = 1.0  # a file left alone for this long is not being written
UNDECODED = re.compile("[\udc80-\udcff]")  # what `LogFile.text` makes of a byte it cannot decode
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)

# pzstd starts with a skippable frame.
_CODECS = {rb"\x1f\x8b": "gzip", rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": "zstd"}
_ENCODINGS = {
    "UTF-8": "utf-8",
    "Western European, as Excel saves CSV on Windows": "cp1252",
    "UTF-16, as Excel's Unicode Text and PowerShell save": "utf-16",
    "Central European": "cp1250",
    "Cyrillic": "cp1251",
    "Japanese": "cp932",
    "Simplified Chinese": "gb18030",
    "Korean": "cp949",
    "Western European, on an old Mac": "mac-roman",
    "UTF-16 with no byte-order mark": "utf-16-le",
}


@dataclass
class LogFile:
    """A path or a seekable binary file. `position` is how far the latest pass has got."""

    name: str
    origin: Path | IO[bytes]
    size: int
    row_limit: float  # infinite for a reader that holds no rows, which has no size limit either
    encoding: str = "utf-8"
    member: str | None = None  # its name in `origin`, where that is a zip archive
    position: int = 0

    @classmethod
    def of(
        cls, source: str | os.PathLike[str] | IO[bytes], row_limit: float, encoding: str | None
    ) -> "LogFile":
        origin: Path | IO[bytes]
        if isinstance(source, str) and source == "-":
            name, origin = "standard input", io.BytesIO(sys.stdin.buffer.read())
            size = origin.seek(0, io.SEEK_END)
        elif isinstance(source, str | os.PathLike):
            origin = Path(source)
            try:
                with origin.open("rb") as stream:
                    if not stream.seekable():
                        return cls.of(stream, row_limit, encoding)
                    name, size = origin.name, stream.seek(0, io.SEEK_END)
            except OSError as error:
                raise InputError(f"Cannot open {origin}: {error.strerror}.") from error
        elif isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
            raise InputError(
                "A log is a path, a file opened in binary mode, a DataFrame or an Arrow stream."
            )
        else:
            name = Path(str(getattr(source, "name", "") or "the file")).name
            origin = source if source.seekable() else io.BytesIO(source.read())
            size = origin.seek(0, io.SEEK_END)
        file = cls(name, origin, size, row_limit, _text_encoding(encoding or "utf-8"))
        file.check_size(size)
        return file

    def check_size(self, size: int, packed: int | None = None) -> None:
        """`packed` is the number of stored bytes that unpack to `size`."""
        if size > limits.FILE_BYTES and math.isfinite(self.row_limit):
            raise too_large(self.name + (", unpacked," if packed else ""), limits.FILE_BYTES)
        if packed and size > max(limits.EXPANSION_ALLOWANCE, limits.EXPANSION * packed):
            raise InputError(
                f"{self.name} unpacks to over {limits.EXPANSION} times its size, which is the "
                "limit. If it is a real log, unpack it first."
            )

    def check_start(self) -> None:
        """Refuse a decompression bomb before parsing, which is far slower than unpacking."""
        with self.text() as text:
            while text.read(MB) and self.position < limits.EXPANSION_ALLOWANCE / limits.EXPANSION:
                pass

    def is_being_written(self) -> bool:
        """Whether the size has changed since opening. A fresh file is given a moment to show it."""
        if self.member or not isinstance(self.origin, Path):
            return False
        try:
            status = self.origin.stat()
            if status.st_size == self.size:
                age = max(time.time() - status.st_mtime, 0)
                time.sleep(max(QUIET_SECONDS - age, 0))
            return self.origin.stat().st_size != self.size
        except OSError:
            return False

    @contextmanager
    def stored(self) -> Iterator[IO[bytes]]:
        """The bytes as they are stored, from the start."""
        if self.member:
            try:
                with zipfile.ZipFile(self.origin) as archive, archive.open(self.member) as stream:
                    yield stream
            except ZIP_ERRORS as error:
                raise damaged(self.name, error) from error
        elif isinstance(self.origin, Path):
            with self.origin.open("rb") as stream:
                yield stream
        else:
            self.origin.seek(0)
            yield self.origin

    def _codec(self) -> str | None:
        with self.stored() as stream:
            start = stream.read(4)
        return next((name for magic, name in _CODECS.items() if re.match(magic, start)), None)

    @contextmanager
    def unpacked(self) -> Iterator[IO[bytes]]:
        codec = self._codec()
        with self.stored() as stream:
            self.position = 0
            raw = _Metered(stream, self)
            if codec:
                raw = _Unpacked(pa.CompressedInputStream(raw, codec), self)
            yield io.BufferedReader(raw)

    def magic(self) -> bytes:
        with self.unpacked() as stream:
            return stream.read(16)

    def seekable(self) -> "LogFile":
        """The file itself, or where it is packed, an unpacked copy in memory."""
        if not (self.member or self._codec()):
            return self
        copy = io.BytesIO()
        with self.unpacked() as stream:
            while copy.write(stream.read(MB)):
                if copy.tell() > limits.HELD_BYTES:
                    raise too_large(f"{self.name}, unpacked,", limits.HELD_BYTES)
        return replace(self, origin=copy, size=copy.tell(), member=None)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Undecodable bytes become lone surrogates, to be asked about only where they matter."""
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with self.unpacked() as stream:
            try:
                yield io.TextIOWrapper(stream, encoding, "surrogateescape")
            except UnicodeError as error:
                raise self.wrong_encoding() from error

    def wrong_encoding(self, line: int | None = None) -> Question:
        where = f"Line {line:,} of {self.name}" if line else self.name
        return Question(
            f"{where} is not {self.encoding.upper()} text. Which encoding was it saved in?",
            {
                label: {"encoding": name}
                for label, name in _ENCODINGS.items()
                if name != self.encoding
            },
        )

    def lines(self, numbers: Collection[int]) -> dict[int, str]:
        """The text of these lines."""
        found: dict[int, str] = {}
        for first, block in self.blocks():
            numbered = enumerate(block.removesuffix("\n").split("\n"), first)
            found |= {line: text for line, text in numbered if line in numbers}
            if len(found) == len(numbers):
                break
        return found

    def head(self, length: int) -> str:
        with self.text() as text:
            return text.read(length)

    def blocks(self, size: int = BLOCK) -> Iterator[tuple[int, str]]:
        """Runs of whole lines, each with the number of its first line."""
        line = 1
        with self.text() as text:
            while block := text.read(size):
                if not block.endswith("\n"):
                    block += text.readline(limits.LINE_BYTES)
                last_line = len(block) - block.rfind("\n", 0, -1) - 1
                lines = block.count("\n")
                if last_line > limits.LINE_BYTES:
                    raise line_too_long(self.name, line + lines - block.endswith("\n"))
                if line > self.row_limit:
                    raise too_many_rows(self.row_limit)
                yield line, block
                line += lines


class _Metered(io.RawIOBase):
    """Tracks progress, stops at the size first seen, and leaves the caller's file open."""

    def __init__(self, stream: Any, file: LogFile) -> None:
        self.stream, self.file, self.count = stream, file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.fetch(len(buffer))
        buffer[: len(data)] = data
        self.count += len(data)
        return len(data)

    def fetch(self, length: int) -> bytes:
        data: bytes = self.stream.read(min(length, self.file.size - self.count))
        self.file.position = self.count + len(data)
        return data


class _Unpacked(_Metered):
    def fetch(self, length: int) -> bytes:
        self.file.check_size(self.count, self.file.position)
        try:
            return bytes(self.stream.read(length))
        except (OSError, pa.ArrowException) as error:
            raise damaged(self.file.name, error) from error


def too_large(what: str, limit: float) -> InputError:
    return InputError(
        f"{what} is larger than the limit of {limit / MB:,.0f} MB. "
        "`banditscope reduce` turns large CSV, JSON Lines and Parquet logs into counts a period."
    )


def too_many_rows(limit: float) -> InputError:
    return InputError(
        f"The log has more than {limit:,} rows, which is the limit. "
        "`banditscope reduce` turns an event log of any size into counts a period."
    )


def line_too_long(name: str, line: int) -> InputError:
    return InputError(
        f"Line {line:,} of {name} is longer than the limit of {limits.LINE_BYTES // MB} MB."
    )


def damaged(name: str, error: Exception) -> InputError:
    return InputError(f"{name} is cut short or damaged: {error}")


def _text_encoding(name: str) -> str:
    try:
        "a".encode(name)  # refuses codecs such as zlib, which `lookup` knows too
    except (LookupError, ValueError) as error:
        raise InputError(
            Message(f"“{name}” is not an encoding. Try ", Option("encoding", "cp1252"), ".")
        ) from error
    return codecs.lookup(name).name
