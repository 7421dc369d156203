"""Tables without the columns that the user says to ignore."""

from collections.abc import Iterator
from dataclasses import replace

from banditcore.errors import Absent, InputError
from banditcore.logs import names
from banditcore.logs.options import COLUMN_OPTIONS, LogOptions
from banditcore.logs.others import naming
from banditcore.logs.others.cells import value_counts
from banditcore.logs.tables.json_cells import json_fields
from banditcore.logs.tables.table import CellBatch, Part, Table, Wanted, WrappedTable
from banditcore.text.options import Message, Option


class Without(WrappedTable):
    def __init__(self, inner: Table, ignored: list[str]) -> None:
        self.ignored = ignored
        super().__init__(inner)

    def extended_sample(self) -> CellBatch:
        sample = self.inner.sample
        gone = {column for name in self.ignored for column in _called(name, self.inner)}
        kept = {name: cells for name, cells in sample.columns.items() if name not in gone}
        return replace(sample, columns=kept)

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        return self.inner.parts(wanted, growing)


def _called(name: str, table: Table) -> list[str]:
    if name in table.sample.columns:
        return [name]
    return [column for column in table.columns if names.plain(column) == names.plain(name)]


def _derives(name: str, table: Table) -> bool:
    """Whether a column of this name may be made from the table's, as `others/derived.py` does."""
    sources = [
        name.removeprefix(each) for each in (naming.DAYS_TO, naming.DAYS_SINCE, naming.DOMAIN)
    ]
    if any(_called(each, table) for each in (*sources, name.partition("=")[0])):
        return True
    if names.plain(name) in map(names.plain, json_fields(table, table.columns)):
        return True
    kinds = (each for each in table.columns if names.tiers("kind", [each]))
    return any(
        name.lower().removeprefix(naming.REPEATS) in value_counts(table, each) for each in kinds
    )


def ignoring(options: LogOptions, *logs: list[Table]) -> list[list[Table]]:
    """Each log's tables. A column need be in only one of them."""
    if not (ignored := options.each("ignore")):
        return list(logs)
    tables = [table for log in logs for table in log]
    named = {role: options.each(role) for role in (*COLUMN_OPTIONS, "covariate")}
    named["guardrail"] = [each.column for each in options.guardrails]
    for name in ignored:
        for role in (role for role, columns in named.items() if name in columns):
            both = Option(role), " and ", Option("ignore")
            raise InputError(Message(f"“{name}” is named for both ", *both, ". Choose one."))
        if not any(_called(name, table) or _derives(name, table) for table in tables) and not any(
            table.find_late_columns() and _called(name, table) for table in tables
        ):
            listing = f". Its columns are: {', '.join(tables[0].columns[:25])}."
            cause = f"{tables[0].name} has no column “{name}” for "
            raise Absent(Message(cause, Option("ignore"), listing), "ignore", name)
    return [[Without(table, ignored) for table in log] for log in logs]


def file_sample(table: Table) -> CellBatch:
    """The first rows, with the ignored columns back in their places."""
    inner = table
    while isinstance(inner, WrappedTable) and not isinstance(inner, Without):
        inner = inner.inner
    if not isinstance(inner, Without):
        return table.sample
    return replace(table.sample, columns=inner.inner.sample.columns | table.sample.columns)
