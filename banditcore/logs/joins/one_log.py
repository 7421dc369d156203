"""A stream of events in which only the pulls name an arm: it is its own log of rewards."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from banditcore.arrays import Flags
from banditcore.logs import names
from banditcore.logs.cells.numbers import is_missing
from banditcore.logs.joins.columns import EVERY_ROW, arm_column, find_column, key_choices
from banditcore.logs.options import LogOptions
from banditcore.logs.roles.event_types import event_types
from banditcore.logs.tables.table import CellBatch, Part, Table, Wanted, WrappedTable


def split_by_event(
    tables: list[Table], options: LogOptions
) -> tuple[list[Table], list[Table], LogOptions] | None:
    """The pulls, the successes, and the options to join them with."""
    first = tables[0]
    arm, kinds = arm_column(first, options), names.candidates("kind", first.columns)
    if not (arm and kinds) or any(kinds[0] not in table.columns for table in tables):
        return None
    types = event_types(first.sample.columns[kinds[0]], options)
    is_armless = is_missing(first.sample.columns[arm])
    if not types.success.any() or not is_armless[types.success].all():
        return None
    # Where several types could count, the reader asks first.
    if len(types.decision_types) != 1 or len(types.success_types) != 1 or types.outcome.any():
        return None
    pulls: list[Table] = [_OfType(table, kinds[0], options, False) for table in tables]
    successes: list[Table] = [_OfType(table, kinds[0], options, True) for table in tables]
    if not all(each.columns for each in (*pulls, *successes)):
        return None
    # Each event's own id is in both halves too, and ties nothing.
    shared = [key.option for key in key_choices(pulls[0], successes[0]) if "=" not in key.option]
    visitors = [find_column(first, options.unit), *names.candidates("unit", shared)]
    if not (key := options.on or next(filter(None, visitors + shared[: len(shared) == 1]), None)):
        return None
    has_values = names.candidates("reward", successes[0].columns)
    reward = options.reward or (None if has_values else EVERY_ROW)
    joining = replace(options, on=key, reward=reward, pull_event=None, success_event=None)
    return pulls, successes, joining


class _OfType(WrappedTable):
    """The pulls or the successes, with the columns that they fill."""

    def __init__(self, inner: Table, kind: str, options: LogOptions, are_successes: bool) -> None:
        self.kind, self.options, self.are_successes = kind, options, are_successes
        super().__init__(inner)

    def extended_sample(self) -> CellBatch:
        sample = self._own([name for name in self.inner.columns if name != self.kind], self._head)
        filled = {name: c for name, c in sample.columns.items() if not is_missing(c).all()}
        return replace(sample, columns=filled)

    def _head(self) -> CellBatch:
        return self.inner.sample

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        for part in self.inner.parts({**wanted, self.kind: True}, growing):
            yield partial(self._own, list(wanted), part)

    def _own(self, wanted: list[str], part: Part) -> CellBatch:
        batch = part()
        types = event_types(batch.columns[self.kind], self.options)
        rows: Flags = types.success if self.are_successes else types.decision
        if not np.all(types.success | types.decision):
            self.note("The log mixes event types. Rows of other types went uncounted.")
        columns = {name: batch.columns[name].filter(rows) for name in wanted}
        return CellBatch(columns, batch.lines[rows], [] if self.are_successes else batch.bad)
