"""Brings rows with one key together in bounded memory, through a temporary file."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise
from typing import IO

import numpy as np

from banditcore.errors import InputError

HELD_ROWS = 500_000
BUCKETS = 2048  # so past a billion rows, a group outgrows HELD_ROWS


class Spill:
    """Takes rows whose field `key` is a hash, or 0 for a row that is like no other."""

    def __init__(self, key: str, files: ExitStack) -> None:
        self.key, self.files, self.rows = key, files, 0
        self.held: list[np.ndarray] = []
        self.file: IO[bytes] | None = None
        self.runs: list[np.ndarray] = []  # the byte at which each bucket of a run starts

    def put(self, fields: dict[str, np.ndarray]) -> None:
        size = len(next(iter(fields.values())))
        fields = {self.key: np.zeros(size, np.uint64)} | fields
        rows = np.empty(size, sorted((name, values.dtype) for name, values in fields.items()))
        for name, values in fields.items():
            rows[name] = values
        self.held.append(rows)
        self.rows += len(rows)
        if sum(map(len, self.held)) > HELD_ROWS:
            self._write_run()

    @property
    def is_whole(self) -> bool:
        """Whether all of the rows are in one group."""
        return self.file is None

    def groups(self) -> Iterator[np.ndarray]:
        """Random samples of the keys, of like size, with each key's rows in the order they came."""
        if self.file is None:
            if self.rows:
                yield np.concatenate(self.held)
            return
        count = min(math.ceil(self.rows / HELD_ROWS), BUCKETS)
        for first, stop in pairwise(np.linspace(0, BUCKETS, count + 1).astype(int)):
            if len(rows := self.read(first, stop)):
                yield rows

    def read(self, first: int, stop: int) -> np.ndarray:
        """The rows of these buckets. A key's bucket is its remainder by `BUCKETS`."""
        if self.held:
            self._write_run()
        assert self.file is not None
        data = bytearray()
        for run in self.runs:
            self.file.seek(run[first])
            data += self.file.read(run[stop] - run[first])
        return np.frombuffer(data, self.kind)

    def _write_run(self) -> None:
        rows, self.held = np.concatenate(self.held), []
        keys, self.kind = rows[self.key], rows.dtype
        buckets = np.where(keys == 0, np.arange(len(rows), dtype=np.uint64), keys) % BUCKETS
        buckets = buckets.astype(np.uint16)
        starts = np.append(0, np.cumsum(np.bincount(buckets, minlength=BUCKETS)))
        try:
            self.file = self.file or self.files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            self.runs.append(self.file.tell() + starts * rows.itemsize)
            self.file.write(rows.take(np.argsort(buckets, kind="stable")).tobytes())
            self.file.flush()
        except OSError as error:
            raise InputError(
                f"Matching this log's ids needs room in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder that has more."
            ) from error


def in_file_order(rows: np.ndarray) -> dict[str, np.ndarray]:
    order = np.argsort(rows["line"], kind="stable")
    return {name: rows[name][order] for name in rows.dtype.names or ()}
