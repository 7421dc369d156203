"""Which rows count, as in `is_bot=0` or `status!=cancelled`."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from banditcore.arrays import Flags
from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.cells.numbers import is_value
from banditcore.text.options import Message, Option

ANY = "*"


class Condition(NamedTuple):
    column: str
    value: str
    is_wanted: bool = True

    @classmethod
    def parse(cls, text: str) -> "Condition":
        column, mark, value = text.partition("=")
        if not (mark and column.rstrip("! ")):
            form = f" takes COLUMN=VALUE or COLUMN!=VALUE, not “{text}”."
            raise InputError(Message(Option("where"), form))
        return cls(column.removesuffix("!").strip(), value.strip(), not column.endswith("!"))

    def __str__(self) -> str:
        return f"{self.column}{'=' if self.is_wanted else '!='}{self.value}"


def conditions_on(columns: Iterable[str], texts: list[str]) -> tuple[Condition, ...]:
    """Those that concern these columns, under the columns' own spelling."""
    spelled = {names.plain(name): name for name in columns} | {name: name for name in columns}
    return tuple(
        each._replace(column=column)
        for each in map(Condition.parse, texts)
        if (column := spelled.get(each.column) or spelled.get(names.plain(each.column)))
    )


def rows_that_meet(
    conditions: tuple[Condition, ...], cells: Mapping[str, pa.Array], rows: int
) -> Flags:
    """Of several values that are wanted of one column, any will do."""
    kept, wanted = np.ones(rows, bool), dict[str, Flags]()
    for column, value, is_wanted in conditions:
        found = np.ones(rows, bool) if value == ANY else is_value(cells[column], value)
        if is_wanted:
            wanted[column] = found | wanted.get(column, False)
        else:
            kept &= ~found
    for found in wanted.values():
        kept &= found
    return kept
