"""Deals a log's rows into samples that fit in memory, so that no group is seen in thin slices."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from banditcore.arrays import Floats
from banditcore.logs.rows.buffer import RowBuffer, SkipList
from banditcore.reduce import spill
from banditcore.reduce.samples import Parts


class Dealer:
    """Small groups go whole into a sample. A larger one gets random parts of its own visitors."""

    def __init__(self, sizes: Floats, files: ExitStack) -> None:
        """`sizes` has each group's rows."""
        # Packing can leave every other sample nearly empty, and each needs a bucket.
        limit = max(spill.HELD_ROWS, 3 * sizes.sum() / spill.BUCKETS)
        self.parts = np.ceil(sizes / limit).clip(1).astype(np.uint64)
        self.first = np.zeros(len(sizes), np.uint64)
        self.bounds, held = [1], np.inf  # a key of 0 would be no bucket
        for group in np.argsort(sizes, kind="stable").tolist():
            held += sizes[group]
            if held > limit:
                self.bounds.append(self.bounds[-1] + int(self.parts[group]))
                held = sizes[group]
            self.first[group] = self.bounds[-2]
        self.spill = spill.Spill("sample", files)

    def add(self, buffer: RowBuffer) -> None:
        self.like = replace(buffer, fields={})
        group, key = buffer.group_numbers()[buffer["arm"]], buffer["line"].astype(np.uint64)
        if "unit" in buffer:
            key = np.where(buffer["unit"] == 0, key, buffer["unit"])
        sample = self.first[group] + pd.util.hash_array(key) % self.parts[group]
        self.spill.put(buffer.fields | {"sample": sample})

    def __iter__(self) -> Iterator[Parts]:
        for first, stop in zip(self.bounds, self.bounds[1:], strict=False):
            yield [partial(self._sample, number) for number in range(first, stop)]

    def _sample(self, number: int) -> RowBuffer:
        fields = spill.in_file_order(self.spill.read(number, number + 1))
        del fields["sample"]
        return replace(self.like, fields=fields, skipped=SkipList(), notes=[], anomalies=[])
