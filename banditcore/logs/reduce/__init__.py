"""Event logs of any size as counts a period, in memory that follows only the result's size."""

import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from banditcore.errors import InputError
from banditcore.history.provenance import SkippedRows
from banditcore.logs.assembly.tallies import never_rewarded
from banditcore.logs.cells.ids import ArmIndex, ask_about_nulls, settle_names, settle_segments
from banditcore.logs.joins.asking import asking_first
from banditcore.logs.joins.table import join_of
from banditcore.logs.limits import Allowance
from banditcore.logs.options import LogOptions
from banditcore.logs.reduce.chunks import Chunker, added
from banditcore.logs.reduce.period import Period
from banditcore.logs.reduce.stored import stored_table
from banditcore.logs.reduce.totals import PeriodSums
from banditcore.logs.roles import Layout
from banditcore.logs.rows.buffer import RowBuffer, SkipList
from banditcore.logs.rows.passes import Progress, rows_of, with_layouts
from banditcore.logs.rows.repeats import columns_to_add_over
from banditcore.logs.tables.sources import Source, open_tables
from banditcore.logs.tables.table import Table
from banditcore.text.numbers import count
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
    for name in ("guardrail", "covariate", "among_buyers"):
        if getattr(settings, name):
            advice = " does not apply to reduce, which keeps one metric, over all pulls."
            raise InputError(Message(Option(name), advice))
    tables, notes = open_tables(source, Allowance(math.inf), settings)
    if join := join_of(tables):
        with asking_first(join.questions):
            settings = join.options

    def run(layouts: list[Layout], options: LogOptions) -> Reduction:
        chunker = Chunker.of(layouts, options, period)
        read = partial(_thinned, tables, options)
        columns_to_add_over(partial(read, layouts), tables, layouts, options, read)
        files = list(zip(tables, layouts, strict=True))
        with ExitStack() as temporary_files:
            totals = PeriodSums(chunker, layouts[0], temporary_files)
            results = mapper(chunker.all_chunks, files) if mapper else map(chunker.chunks, files)
            for number, chunks in enumerate(results):
                totals.start_file(number)
                for chunk in chunks:
                    totals.add(chunk)
                    if progress:
                        progress((number + chunk.share_read) / len(files))
            return _finished(totals, tables, layouts[0], options, notes)

    return with_layouts(tables, settings, run)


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


def _finished(
    totals: PeriodSums, tables: list[Table], layout: Layout, options: LogOptions, notes: list[str]
) -> Reduction:
    notes = [*notes, *totals.notes, *totals.survey.settle(layout, options)]
    files = [table.name for table in tables]
    if totals.chunker.dates:
        if not totals.rows:
            raise InputError("No usable row of the log is within the chosen dates.")
        notes.append("Only the rows within the chosen dates were counted.")
    if not totals.rows:
        raise totals.first_skipped().nothing_usable(files)
    sums = totals.finished()
    if not sums["pulls"].any():
        raise never_rewarded(sums["missing"].sum(), layout.roles.get("reward", "reward"))
    arms = list(totals.arms.numbers)
    traffic = np.bincount(sums["arm"], sums["pulls"] + sums["missing"], len(arms))
    if options.nulls_missing is None and not layout.is_reduced:
        ask_about_nulls(arms, traffic)
    merge = False if layout.is_reduced else options.merge_similar
    names, numbers = settle_names(arms, traffic.astype(np.int64), merge)
    labels = [label for _, label in totals.segments.numbers]
    is_merged = options.merge_similar is not False
    segments, segment = settle_segments(labels, sums["segment"].to_numpy(), is_merged)
    sums = added([sums.assign(arm=numbers[sums["arm"]], segment=segment)])
    if missing := sums["missing"].sum():
        notes.append(f"Pulls with no reward, counted apart in missing_rewards: {count(missing)}.")
    cohorts = any(each.sticky.any() for each in totals.visitors) or "dated_by" in tables[0].columns
    key = totals.chunker.key
    return Reduction(
        table=stored_table(sums, names, list(segments), key, layout, options, cohorts),
        rows=totals.rows,
        notes=(*notes, *totals.notes_on_ids(), *_losses(layout)),
        skipped_count=totals.skipped,
        skipped=totals.first_skipped().finished(files),
    )


def _losses(layout: Layout) -> list[str]:
    losses = []
    if column := layout.roles.get("propensity"):
        losses.append(
            f"“{column}” is not kept. Without it there are no what-if estimates and no check of "
            "the sample ratio, and the verdict cannot allow for serving that depended on context."
        )
    if layout.is_amount and not layout.is_reduced:
        losses.append(
            "Amounts are kept as sums and sums of squares, which do not show the share of buyers, "
            "or whether a few large values carry a lead."
        )
    return losses
