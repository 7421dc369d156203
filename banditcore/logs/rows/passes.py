"""The one pass over a log's tables that both reading and reducing make."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, TypeAlias, TypeVar

from banditcore.compiled import CORES, in_parallel
from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.cells.numbers import decimal_votes
from banditcore.logs.cells.times import date_votes
from banditcore.logs.options import LogOptions, Question
from banditcore.logs.others.naming import is_outcome
from banditcore.logs.roles import ID_ROLES, Layout
from banditcore.logs.roles.files import choose_layouts
from banditcore.logs.rows.parser import RowReader, Rows
from banditcore.logs.rows.survey import Rescale
from banditcore.logs.tables.table import CellBatch, Part, Table

Progress: TypeAlias = Callable[[float], object]
Result = TypeVar("Result")

_VOTES = {"dates": date_votes, "decimal": decimal_votes}
_MEASURES = (*names.MEASURES, *names.SPREADS, "propensity")


class LateColumns(Exception):
    """A JSON field that may play a role first appears after the sample."""


def with_layouts(
    tables: list[Table],
    options: LogOptions,
    work: Callable[[list[Layout], LogOptions], Result],
) -> Result:
    """Do `work` as the samples suggest. Where they mislead or do not tell, look further first."""
    widened, rescaled = False, None
    while True:
        layouts = None
        try:
            layouts = choose_layouts(tables, options)
            layouts = [replace(each, scale=rescaled or layouts[0].scale) for each in layouts]
            seen = [layout.seen(table) for table, layout in zip(tables, layouts, strict=True)]
            return work(layouts, _with_conventions(seen, layouts, options))
        except Rescale as misled:
            (rescaled,) = misled.args
        except (LateColumns, InputError) as error:
            if isinstance(error, LateColumns) or layouts is None:
                # A list, not a generator: every table must look.
                if widened or not any([table.find_late_columns() for table in tables]):  # noqa: C419
                    raise
                widened = True
                continue
            answers = list(error.answers.values()) if isinstance(error, Question) else [{}]
            topic = next((topic for topic in _VOTES if topic in answers[0]), None)
            answer = topic and _look_further(seen, layouts, topic)
            if not answer:
                raise
            options = replace(options, **{str(topic): answer})  # type: ignore[arg-type]


def _voters(layout: Layout, topic: str) -> list[str]:
    roles = ("time",) if topic == "dates" else _MEASURES
    return [layout.roles[role] for role in roles if role in layout.roles]


def _tally(topic: str, batches: list[tuple[CellBatch, list[str]]]) -> str | None:
    votes: Counter[str] = Counter()
    for batch, columns in batches:
        for column in columns:
            votes.update(_VOTES[topic](batch.columns[column]))
    ranked = [*(+votes).most_common(), (None, 0), (None, 0)]
    return ranked[0][0] if ranked[0][1] > ranked[1][1] else None


def _with_conventions(
    tables: list[Table], layouts: list[Layout], options: LogOptions
) -> LogOptions:
    """The order of dates and the decimal mark, where values that admit one reading settle them."""
    settled: dict[str, Any] = {}
    for topic in _VOTES:
        samples = [
            (table.sample, _voters(layout, topic) + (_rates(table) if topic == "decimal" else []))
            for table, layout in zip(tables, layouts, strict=True)
        ]
        settled[topic] = getattr(options, topic) or _tally(topic, samples)
    return replace(options, **settled)


def _rates(table: Table) -> list[str]:
    return names.candidates("rate", table.columns)


def _look_further(tables: list[Table], layouts: list[Layout], topic: str) -> str | None:
    for table, layout in zip(tables, layouts, strict=True):
        columns = _voters(layout, topic)
        for batch in table.batches(dict.fromkeys(columns, False)) if columns else ():
            if answer := _tally(topic, [(batch, columns)]):
                return answer
    return None


def rows_of(
    table: Table, layout: Layout, options: LogOptions, growing: bool = False
) -> Iterator[Rows]:
    """A few batches at a time, so that memory does not follow the file's size."""
    wanted = {name: role in ID_ROLES for role, taken in layout.taken.items() for name in taken}
    table_seen = layout.seen(table)
    further = layout.plan.wanted(table_seen.sample.columns)
    further |= dict.fromkeys([*layout.filters, *(each.column for each in layout.conditions)])
    parts = table_seen.parts(further | dict.fromkeys(layout.labels, True) | wanted, growing)
    work = partial(_rows_of_part, layout, options, table.separator)
    running: Iterator[Rows] = iter(())
    # The next parts are fetched while the threads work on these.
    while fetched := list(islice(parts, min(CORES, 4))):
        started = in_parallel(work, fetched)
        yield from running
        running = started
    yield from running


def _rows_of_part(layout: Layout, options: LogOptions, separator: str | None, part: Part) -> Rows:
    batch = part()
    tests = names.is_known, is_outcome, names.marks_rows
    if any(matters(name) for name in batch.new_columns for matters in tests):
        raise LateColumns
    return RowReader(batch, layout, options, separator).rows()
