"""Further columns that are made from a file's own, once the main roles are settled.

Each is then an outcome or a spare column like any other: a type of event, one value of a category,
the time from the pull to another date, the domain of an address, a field of a JSON cell.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.cells.numbers import LENIENT, as_text, is_missing, is_value
from banditcore.logs.cells.times import clock_of, date_votes, read_times
from banditcore.logs.joins.columns import find_column
from banditcore.logs.joins.table import JoinedTable
from banditcore.logs.options import LogOptions
from banditcore.logs.others import naming
from banditcore.logs.others.cells import is_ignored, type_columns, value_counts
from banditcore.logs.roles.columns import MAX_EXAMINED, Columns
from banditcore.logs.roles.event_types import event_types
from banditcore.logs.roles.layout import Layout, View
from banditcore.logs.roles.wide import Unpivoted
from banditcore.logs.tables.ignoring import file_sample
from banditcore.logs.tables.json_cells import WithFields, json_fields
from banditcore.logs.tables.table import CellBatch, Part, Table, Wanted, WrappedTable
from banditcore.text.options import Message, Option

_FEW_VALUES = 16  # so many are compared as they stand
_LEAST_TIMESTAMP = 1e9
_EMAIL = r"^\s*[^@\s]+@(?P<domain>[^@\s]+\.[^@\s]+)\s*$"


class Recipe(NamedTuple):
    sources: tuple[str, ...]
    make: Callable[..., pa.Array]  # from the cells of each source


class Derived(WrappedTable):
    """`later` are the columns that are known to follow the pull, whatever they are called."""

    def __init__(self, inner: Table, recipes: dict[str, Recipe], later: set[str]) -> None:
        self.recipes, self.later = recipes, later
        super().__init__(inner)

    def extended_sample(self) -> CellBatch:
        sample = self.inner.sample
        made = self._made(list(self.recipes), lambda: file_sample(self.inner)).columns
        return replace(sample, columns=sample.columns | {n: made[n] for n in self.recipes})

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        own = [name for name in wanted if name in self.recipes]
        stored = dict.fromkeys(source for name in own for source in self.recipes[name].sources)
        stored |= {name: holds_ids for name, holds_ids in wanted.items() if name not in own}
        for part in self.inner.parts(stored, growing):
            yield partial(self._made, own, part)

    def _made(self, wanted: list[str], part: Part) -> CellBatch:
        batch, made = part(), {}
        for name in wanted:
            sources, make = self.recipes[name]
            made[name] = make(*(batch.columns[each] for each in sources))
        return replace(batch, columns=batch.columns | made)


def with_derived(tables: list[Table], layouts: list[Layout], options: LogOptions) -> list[Layout]:
    """Layouts whose views have those columns. Files with the same columns share their recipes."""
    seen = [layout.seen(table) for table, layout in zip(tables, layouts, strict=True)]
    if layouts[0].shape != "events" or any(isinstance(each, Unpivoted) for each in seen):
        return layouts
    # A rare type need not be among the first rows.
    types = Counter[str]()
    for table, layout in zip(seen, layouts, strict=True):
        types += value_counts(table, layout.roles["kind"]) if layout.stream else Counter()
    found, views = [], dict[tuple[str, ...], View | None]()
    for table, layout in zip(seen, layouts, strict=True):
        if (key := tuple(table.columns)) not in views:
            views[key] = _view(table, layout, options, types)
        view = views[key]
        found.append(replace(layout, view=partial(_after, layout.view, view)) if view else layout)
    _refuse_absent_values(seen, options)
    return found


def _after(first: View | None, second: View, table: Table) -> Table:
    return second(first(table) if first else table)


def _widened(fields: dict[str, tuple[str, str]], table: Table) -> Table:
    table = table.with_every_column() if isinstance(table, JoinedTable) else table
    return WithFields(table, fields) if fields else table


def _view(table: Table, layout: Layout, options: LogOptions, types: Counter[str]) -> View | None:
    joined = _widened({}, table)
    columns = Columns(joined, LogOptions())
    columns.taken = layout.taken
    many = [name for name in columns.free[:MAX_EXAMINED] if columns.cardinality(name) > _FEW_VALUES]
    fields = {n: f for n, f in json_fields(joined, many).items() if not is_ignored(n, options)}
    wide = _widened(fields, table)
    of_types = _other_types(wide, layout, options, types) if layout.stream else {}
    recipes = of_types | _days_from_the_pull(columns, layout, options) | _domains(columns, options)
    for name, (column, value) in _named_values(wide, options).items():
        recipes.setdefault(name, Recipe((column,), partial(_holds, value)))
    if wide is table and not recipes:
        return None
    later = {*of_types, *joined.columns} - set(table.columns)
    return partial(
        _after, partial(_widened, fields), partial(Derived, recipes=recipes, later=later)
    )


def _holds(value: str, cells: pa.Array) -> pa.Array:
    found = is_missing(cells) if value == naming.EMPTY else is_value(cells, value)
    return pa.array(found.astype(np.int8))


def _other_types(
    table: Table, layout: Layout, options: LogOptions, types: Counter[str]
) -> dict[str, Recipe]:
    kind, texts = layout.roles["kind"], [text for text, _ in types.most_common()]
    known = event_types(pa.array(texts, pa.string()), options)
    is_other = ~(known.decision | known.success | known.outcome)
    others = [text for text, other in zip(texts, is_other, strict=True) if other]
    return {
        name: Recipe((kind,), partial(_holds, value))
        for name, value in type_columns(kind, others, table.columns, options).items()
    }


def _named_values(table: Table, options: LogOptions) -> dict[str, tuple[str, str]]:
    """Guardrails such as `order_status=chargeback`. The column itself may be ignored."""
    found, columns = {}, {names.plain(name): name for name in file_sample(table).columns}
    for name in (each.column for each in options.guardrails):
        column, _, value = name.partition("=")
        if value and names.plain(column) in columns and not find_column(table, name):
            found[name] = columns[names.plain(column)], value
    return found


def _refuse_absent_values(tables: list[Table], options: LogOptions) -> None:
    """A misspelt value would guard nothing."""
    tables = [_widened({}, table) for table in tables]
    for name, (column, value) in _named_values(tables[0], options).items():
        own = (table for table in tables if column in file_sample(table).columns)
        batches = (batch for table in own for batch in table.batches({column: None}))
        if not any(np.any(_holds(value, batch.columns[column])) for batch in batches):
            cause = f" names “{name}”, but “{column}” is never “{value}”."
            raise InputError(Message(Option("guardrail"), cause))


def _domains(columns: Columns, options: LogOptions) -> dict[str, Recipe]:
    """Every address is unique, but staff, testers and scripts share a domain."""
    return {
        made: Recipe((name,), _domain)
        for name in columns.keys("unit") + columns.free[:MAX_EXAMINED]
        if not columns.is_numeric(name)
        and 2 * pc.count(_domain(columns.cells[name])).as_py() > columns.filled(name)
        and not is_ignored(made := naming.DOMAIN + name, options)
    }


def _domain(cells: pa.Array) -> pa.Array:
    found = pc.extract_regex(as_text(cells), _EMAIL)
    return pc.utf8_lower(pc.struct_field(found, "domain"))


def is_moment(columns: Columns, name: str) -> bool:
    if columns.holds_dates(name):
        return True
    values = columns.finite(name) if names.is_clock(name) else np.empty(0)
    return len(values) > 0 and bool(values.min() >= _LEAST_TIMESTAMP)


def _days_from_the_pull(columns: Columns, layout: Layout, options: LogOptions) -> dict[str, Recipe]:
    recipes: dict[str, Recipe] = {}
    if "time" not in layout.roles:
        return recipes

    def reader(name: str, clock: str | None) -> Callable[[pa.Array], np.ndarray]:
        votes = Counter(date_votes(columns.cells[name]))
        order = options.dates or max(("day-first", "month-first"), key=votes.__getitem__)
        return partial(read_times, clock=str(clock), marks=LENIENT, dates=order)

    time, arm = layout.roles["time"], columns.keys("group", "arm")
    for name in (each for each in columns.free[:MAX_EXAMINED] if is_moment(columns, each)):
        of_pulls = reader(time, layout.clock)
        of_dates = reader(name, clock_of(columns.cells[name], True))
        pulls, dates = of_pulls(columns.cells[time]), of_dates(columns.cells[name])
        # The pull's own day or week, or an arm's launch, says only when the arm was served.
        is_in_step = (np.diff(dates[np.lexsort([dates, pulls])]) >= np.timedelta64(0)).all()
        if is_in_step or columns.cardinality(*arm, name) == columns.cardinality(*arm):
            continue
        is_past = bool(np.sum(dates < pulls) > np.sum(dates > pulls))
        made = f"{naming.DAYS_SINCE if is_past else naming.DAYS_TO}{name}"
        if not (is_ignored(made, options) or made in columns.cells):
            recipes[made] = Recipe((time, name), partial(_days, of_pulls, of_dates, is_past))
    return recipes


def _days(
    of_pulls: Callable[[pa.Array], np.ndarray],
    of_dates: Callable[[pa.Array], np.ndarray],
    is_past: bool,
    pulls: pa.Array,
    dates: pa.Array,
) -> pa.Array:
    days = (of_dates(dates) - of_pulls(pulls)) / np.timedelta64(1, "D")
    return pa.array(-days if is_past else days, from_pandas=True)
