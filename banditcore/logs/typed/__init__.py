"""Small tables that were laid out for people to read, turned into plain rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from banditcore.errors import InputError
from banditcore.logs.tables.table import SAMPLE_ROWS, CellBatch, Part, Table, Wanted, WrappedTable
from banditcore.logs.typed.figures import (
    drop_percentages,
    expand_abbreviations,
    lift_sizes,
    split_fractions,
    split_spreads,
)
from banditcore.logs.typed.footers import drop_footer
from banditcore.logs.typed.headings import fill_down, unfold_outline, unstack
from banditcore.logs.typed.sheet import Sheet

_FORMATS = ("CSV", "TSV", "xlsx")
_MAX_COLUMNS = 100


def plain_rows(table: Table, drops_footer: bool) -> Table:
    """The table itself, unless it has headings, a footer or figures that are written for show."""
    rows = len(table.sample.lines) + len(table.sample.bad)
    if table.format not in _FORMATS or len(table.columns) > _MAX_COLUMNS:
        return table
    if not (len(table.sample.lines) and rows < SAMPLE_ROWS and table.is_sampled_whole):
        return table
    sheet = Sheet(table)
    unstack(sheet)
    if drops_footer:
        drop_footer(sheet)
    lift_sizes(sheet)
    split_fractions(sheet)
    drop_percentages(sheet)
    split_spreads(sheet)
    expand_abbreviations(sheet)
    fill_down(sheet)
    unfold_outline(sheet)
    return _Rewritten(table, sheet) if sheet.dropped or sheet.rewritten else table


class _Rewritten(WrappedTable):
    def __init__(self, inner: Table, sheet: Sheet) -> None:
        self.sheet = sheet
        super().__init__(inner)

    def extended_sample(self) -> CellBatch:
        return self._rewritten(list(self.sheet.cells), lambda: self.inner.sample)

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        for name, cause in self.sheet.refusals.items():
            if wanted.get(name) is not None:
                raise InputError(cause)
        stored = {name: ids for name, ids in wanted.items() if name not in self.sheet.rewritten}
        for part in self.inner.parts(stored or {self.inner.columns[0]: True}, growing):
            yield partial(self._rewritten, list(wanted), part)

    def _rewritten(self, wanted: list[str], part: Part) -> CellBatch:
        batch, sheet = part(), self.sheet
        kept = np.isin(batch.lines, sheet.lines)
        places = np.searchsorted(sheet.lines, batch.lines[kept])
        columns = {
            name: pa.array([sheet.cells[name][at] or None for at in places], pa.string())
            if name in sheet.rewritten
            else batch.columns[name].filter(kept)
            for name in wanted
        }
        left_out = dict.fromkeys(batch.lines[~kept].tolist(), "") | dict(batch.bad)
        bad = [(line, sheet.dropped.get(line, why)) for line, why in left_out.items()]
        bad = sorted(each for each in bad if each[1])
        return replace(batch, columns=columns, lines=batch.lines[kept], bad=bad)
