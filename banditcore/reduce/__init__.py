"""Event logs of any size as counts a period, in memory that follows only the result's size."""

import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import pandas as pd

from banditcore.arrays import Integers
from banditcore.errors import InputError
from banditcore.history.metrics import Cap
from banditcore.history.provenance import SkippedRows
from banditcore.logs.assembly.assemble import assemble
from banditcore.logs.assembly.tallies import among_buyers_refusal
from banditcore.logs.cells.ids import ArmIndex
from banditcore.logs.joins.asking import asking_first
from banditcore.logs.joins.table import join_of
from banditcore.logs.limits import Allowance
from banditcore.logs.options import LogOptions, Question
from banditcore.logs.others.choice import with_plans
from banditcore.logs.questions import with_all_open
from banditcore.logs.reduced.counts import counts_of, for_counts
from banditcore.logs.reduced.source import source_of
from banditcore.logs.roles import Layout
from banditcore.logs.rows.buffer import RowBuffer, SkipList
from banditcore.logs.rows.passes import Progress, rows_of, with_layouts
from banditcore.logs.rows.repeats import columns_to_add_over
from banditcore.logs.tables.sources import Source, open_tables
from banditcore.logs.tables.table import Table
from banditcore.reduce.chunks import Chunker
from banditcore.reduce.pasted import pasted_lines
from banditcore.reduce.period import Period
from banditcore.reduce.result import result_of
from banditcore.reduce.totals import PeriodSums
from banditcore.text.numbers import plural
from banditcore.text.options import Message, Option

_THINNED_ROWS = 500_000

Mapper: TypeAlias = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]


@dataclass(frozen=True, eq=False)
class Reduction:
    table: pd.DataFrame
    rows: int
    notes: tuple[str, ...]
    skipped_count: int
    skipped: SkippedRows  # the first few


def reduce_log(
    source: Source,
    every: str,
    *,
    mapper: Mapper | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Reduction:
    """Count pulls and successes for each arm and period, such as `1h`, `1d` or `1000` steps.

    `mapper(work, files)` may run the files elsewhere, and must give their results in order.
    """
    period, settings = Period.parse(every), LogOptions(**options)
    if settings.each("exclude_arm"):
        advice = " does not apply to reduce: give it when reading the result."
        raise InputError(Message(Option("exclude_arm"), advice))
    if settings.cap:
        Cap.parse(settings.cap)  # refused before a long read
    tables, notes = open_tables(source, Allowance(math.inf), settings)
    if join := join_of(tables):
        with asking_first(join.questions):
            settings = join.options
    if settings.among_buyers and not settings.combine:  # a buyer's orders must not add up
        settings = replace(settings, combine="mean")
    earlier, tables = source_of(tables, settings), counts_of(tables)
    names = [table.name for table in tables]

    def run(
        layouts: list[Layout],
        options: LogOptions,
        stretch: float | None = None,
        pasted: Integers | None = None,
    ) -> Reduction:
        """One pass, and another if it shows that rows may be repeated."""
        layouts = with_plans(tables, layouts, options)
        chunker = Chunker.of(tables, layouts, options, period)
        chunker = replace(
            chunker, keeps_rows=chunker.keeps_rows or bool(stretch or join), pasted=pasted
        )
        if layouts[0].is_reduced and (options.among_buyers or options.cap):
            raise among_buyers_refusal() if options.among_buyers else _needs_single_amounts()
        read = partial(_thinned, tables, options)
        columns_to_add_over(partial(read, layouts), tables, layouts, options, read)
        files = list(zip(range(len(tables)), tables, layouts, strict=True))
        with ExitStack() as temporary_files:
            totals = PeriodSums(chunker, layouts[0], names, join, temporary_files, stretch)
            results = mapper(chunker.all_chunks, files) if mapper else map(chunker.chunks, files)
            for number, chunks in enumerate(results):
                totals.start_file(number)
                for chunk in chunks:
                    totals.add(chunk)
                    if progress:
                        progress((number + chunk.share_read) / len(files))
            told = [*notes, *totals.survey.settle(layouts[0], options)]
            if pasted is not None:
                told.append(f"Left out, as given again later: {plural(len(pasted), 'row')}.")
            is_first = pasted is None and not stretch
            if is_first and len(lines := pasted_lines(totals.jumps(), tables, layouts, options)):
                pasted = lines
            elif found := totals.stretch_to_compare():
                stretch = found
            else:
                summary = join.summary if join else None
                has_cohorts = "dated_by" in tables[0].columns
                table, more = result_of(totals, earlier, summary, has_cohorts)
                skipped = totals.first_skipped().finished(names)
                return Reduction(table, totals.rows, (*told, *more), totals.skipped, skipped)
        return run(layouts, options, stretch, pasted)

    options_left = for_counts(settings) if earlier else settings
    try:
        return with_layouts(tables, options_left, run)
    except Question as question:
        raise with_all_open(question, tables, options_left, assemble) from None


def _needs_single_amounts() -> InputError:
    return InputError(Message(Option("cap"), " needs a log of single amounts."))


def _thinned(tables: list[Table], options: LogOptions, layouts: list[Layout]) -> RowBuffer:
    """Evenly spaced rows of the whole log: enough to show a step that starts again."""
    arms, stride, seen = ArmIndex(), 1, 0
    parts: list[pd.DataFrame] = []
    for table, layout in zip(tables, layouts, strict=True):
        for rows in rows_of(table, layout, options):
            fields = rows.fields | {"arm": arms.number(rows.names, rows.fields["arm"])}
            part = pd.DataFrame(fields, index=pd.RangeIndex(seen, seen + len(fields["arm"])))
            seen += len(part)
            parts.append(part[part.index % stride == 0])
            while seen > stride * _THINNED_ROWS:
                stride *= 2
                parts = [each[each.index % stride == 0] for each in parts]
    kept = {str(name): cells.to_numpy() for name, cells in pd.concat(parts).items()}
    return RowBuffer(list(arms.numbers) or [("", "")], kept, SkipList(), [])
