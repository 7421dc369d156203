"""A reduced log's rows of counts alone, which are read as any table of counts is."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from banditcore.history.reduced import (
    MOMENTS,
)
from banditcore.logs.cells.numbers import as_text
from banditcore.logs.options import LogOptions
from banditcore.logs.tables.table import CellBatch, Part, Table, Wanted, WrappedTable

# These say how single rows are counted, which was settled when they were reduced.
COUNTING = ("cap", "combine", "crossed", "among_buyers", "covariate", "unit", "propensity")


class Counts(WrappedTable):
    """The rows of counts alone, as version 2 has them."""

    def extended_sample(self) -> CellBatch:
        sample = _count_rows(self.inner.sample)
        further = ("record", "metric", "about", *MOMENTS)
        return replace(
            sample, columns={k: v for k, v in sample.columns.items() if k not in further}
        )

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        record = {"record": True} if "record" in self.inner.columns else {}
        for part in self.inner.parts(dict(wanted) | record, growing):
            yield partial(_counts_of, part)


def _counts_of(part: Part) -> CellBatch:
    return _count_rows(part())


def _count_rows(batch: CellBatch) -> CellBatch:
    if "record" not in batch.columns:
        return batch
    counts = np.array([not each for each in as_text(batch.columns["record"]).to_pylist()], bool)
    columns = {name: cells.filter(counts) for name, cells in batch.columns.items()}
    return replace(batch, columns=columns, lines=batch.lines[counts])


def keeps_more(table: Table) -> bool:
    return {"period_pulls", "missing_rewards", "about"} <= set(table.columns)


def counts_of(tables: list[Table]) -> list[Table]:
    return [Counts(table) if keeps_more(table) else table for table in tables]


def for_counts(options: LogOptions) -> LogOptions:
    """Without those that are about what is kept beside the counts."""
    defaults = LogOptions()
    names = (*COUNTING, "guardrail", "reward", *(["goal"] if options.reward else []))
    return replace(options, **{name: getattr(defaults, name) for name in names})
