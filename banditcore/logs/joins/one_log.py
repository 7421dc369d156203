"""A stream of events in which only the pulls name an arm: it is its own log of rewards."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from banditcore.arrays import Flags
from banditcore.logs import names
from banditcore.logs.cells.numbers import distinct, is_missing, is_text, tidied
from banditcore.logs.joins.columns import EVERY_ROW, arm_column, find_column, key_choices
from banditcore.logs.options import LogOptions
from banditcore.logs.roles.event_types import event_types
from banditcore.logs.tables.table import CellBatch, Part, Table, Wanted, WrappedTable


def split_by_event(
    tables: list[Table], options: LogOptions
) -> tuple[list[Table], list[Table], LogOptions] | None:
    """The pulls, the successes, and the options to join them with."""
    first = tables[0]
    if not (arm := arm_column(first, options)):
        return None
    is_armless = is_missing(first.sample.columns[arm])
    kinds = names.candidates("kind", first.columns) or _types_by_value(first, is_armless, options)
    if not kinds or any(kinds[0] not in table.columns for table in tables):
        return None
    types = event_types(first.sample.columns[kinds[0]], options)
    if not types.result.any() or not is_armless[types.result].all():
        return None
    results = tidied(distinct(first.sample.columns[kinds[0]].filter(types.result))[0])
    results = set(results.to_pylist()) - {""}
    # Where several types could count, the reader asks first.
    if len(types.decision_types) != 1 or len(results) != 1:
        return None
    (success,) = results
    pulls: list[Table] = [_OfType(table, kinds[0], options, None) for table in tables]
    successes: list[Table] = [_OfType(table, kinds[0], options, success) for table in tables]
    if not all(set(each.columns) - {kinds[0]} for each in (*pulls, *successes)):
        return None
    # Each event's own id is in both halves too, and ties nothing.
    shared = [key.option for key in key_choices(pulls[0], successes[0]) if "=" not in key.option]
    visitors = [find_column(first, options.unit), *names.candidates("unit", shared)]
    if not (key := options.on or next(filter(None, visitors + shared[: len(shared) == 1]), None)):
        return None
    has_values = names.candidates("reward", _filled(first.sample, types.result))
    reward = options.reward or (None if has_values else EVERY_ROW)
    joining = replace(options, on=key, reward=reward, pull_event=None, success_event=None)
    return pulls, successes, joining


def _types_by_value(table: Table, is_armless: Flags, options: LogOptions) -> list[str]:
    """Columns, such as a service's `msg`, whose words mark a decision on every row that
    names an arm, and on no other."""
    if not is_armless.any():
        return []
    return [
        name
        for name, cells in table.sample.columns.items()
        if is_text(cells) and np.array_equal(event_types(cells, options).decision, ~is_armless)
    ]


def successes_in(table: Table) -> "_OfType | None":
    while isinstance(table, WrappedTable) and not isinstance(table, _OfType):
        table = table.inner
    return table if isinstance(table, _OfType) else None


def _filled(batch: CellBatch, rows: Flags) -> list[str]:
    return [name for name, cells in batch.columns.items() if not is_missing(cells)[rows].all()]


class _OfType(WrappedTable):
    """The pulls, or with a type of `success` all other events, with the columns that they fill."""

    def __init__(self, inner: Table, kind: str, options: LogOptions, success: str | None) -> None:
        self.kind, self.options, self.success = kind, options, success
        super().__init__(inner)

    def extended_sample(self) -> CellBatch:
        sample = self._own(self.inner.columns, self._head)
        types = event_types(sample.columns[self.kind], self.options)
        filled = _filled(sample, np.ones(len(sample.lines), bool))
        # None of these is the reward.
        self.of_other_types = {self.kind, *set(filled).difference(_filled(sample, types.result))}
        kept = (name for name in filled if self.success or name != self.kind)
        return replace(sample, columns={name: sample.columns[name] for name in kept})

    def _head(self) -> CellBatch:
        return self.inner.sample

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        for part in self.inner.parts({**wanted, self.kind: True}, growing):
            yield partial(self._own, list(wanted), part)

    def _own(self, wanted: list[str], part: Part) -> CellBatch:
        batch = part()
        rows = event_types(batch.columns[self.kind], self.options).decision != bool(self.success)
        texts, places = distinct(batch.columns[self.kind])
        cells = batch.columns | {self.kind: tidied(texts).take(places)}
        columns = {name: cells[name].filter(rows) for name in wanted}
        return CellBatch(columns, batch.lines[rows], [] if self.success else batch.bad)
