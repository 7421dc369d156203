"""From tables whose layouts are chosen to a history."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from banditcore.history import History
from banditcore.logs import limits
from banditcore.logs.assembly.describe import sentence
from banditcore.logs.assembly.states import history_of_states
from banditcore.logs.assembly.tallies import (
    among_buyers_refusal,
    history_of_counts,
    history_of_events,
)
from banditcore.logs.cells.ids import (
    ArmIndex,
    ask_about_joined_names,
    ask_about_nulls,
    settle_names,
    settle_segments,
)
from banditcore.logs.joins.table import join_of
from banditcore.logs.options import LogOptions
from banditcore.logs.others.account import account
from banditcore.logs.others.choice import with_plans
from banditcore.logs.reduced import read_reduced
from banditcore.logs.reduced.counts import keeps_more
from banditcore.logs.roles import Layout
from banditcore.logs.roles.columns import combined
from banditcore.logs.rows.buffer import (
    LINE_BITS,
    NO_SEGMENT,
    OTHER_TYPE,
    GrowingFields,
    RowBuffer,
    SkipList,
    Unusable,
)
from banditcore.logs.rows.ordering import put_in_order
from banditcore.logs.rows.overlaps import skip_overlaps
from banditcore.logs.rows.passes import Progress, rows_of, with_layouts
from banditcore.logs.rows.repeats import columns_to_add_over
from banditcore.logs.rows.restated import skip_restated
from banditcore.logs.rows.summaries import skip_summaries
from banditcore.logs.rows.survey import Survey
from banditcore.logs.tables.files import too_many_rows
from banditcore.logs.tables.table import Table

MAX_FOUND_SEGMENTS = 1000  # where the sample had few


def assemble(
    tables: list[Table],
    options: LogOptions,
    row_limit: float = limits.ROWS,
    progress: Progress | None = None,
    growing: bool = False,
) -> History:
    def read(tables: list[Table], options: LogOptions) -> History:
        assembler = _Assembler(tables, row_limit, progress, growing)
        return with_layouts(tables, options, assembler.history)

    return (
        read_reduced(tables, options, read)
        if any(map(keeps_more, tables))
        else read(tables, options)
    )


@dataclass
class _Assembler:
    tables: list[Table]
    row_limit: float
    progress: Progress | None
    growing: bool

    def history(self, layouts: list[Layout], options: LogOptions) -> History:
        if options.among_buyers and layouts[0].shape != "events":
            raise among_buyers_refusal()
        layouts = with_plans(self.tables, layouts, options)
        layout, files = layouts[0], [table.name for table in self.tables]
        buffer = self._buffer(layouts, options)
        read = partial(self._buffer, options=options)
        # Running totals can be added up only within the series that they run over.
        if series := columns_to_add_over(lambda: buffer, self.tables, layouts, options, read):
            layout = replace(
                layout, plan=layout.plan.without(series, "The rows are added up over it.")
            )
            layouts = [replace(each, plan=layout.plan) for each in layouts]
            buffer = read([each.with_role("segment", series) for each in layouts])
        else:
            skip_restated(buffer, self.tables, layouts, options)
        if options.split_arms is None and options.group is None and not layout.is_reduced:
            ask_about_joined_names(buffer.names)
        is_snapshot = all(table.is_snapshot for table in self.tables) and len(files) > 1
        if not is_snapshot:
            skip_overlaps(buffer, layout, options, files)
        order = put_in_order(buffer, layout, files)
        if not len(buffer):
            raise buffer.skipped.nothing_usable(files)
        buffer.drop_unused_arms()
        buffer.report_unusable(keeps_steps=order == "step")
        listed = files
        if join := join_of(self.tables):
            join.report_to(buffer)
            listed = files + [table.name for table in join.reward_tables]
        roles = {role: " / ".join(columns) for role, columns in layout.taken.items()}
        if "segment" in roles and not _keeps_segments(buffer, layout, options):
            del buffer.fields["segment"], roles["segment"]
        rows, skipped_before = len(buffer), buffer.skipped.count
        if layout.shape == "events":
            history: History | None = history_of_events(buffer, layout, options)
        elif layout.shape == "counts":
            history = history_of_counts(buffer, layout, options, is_snapshot)
        else:
            history = history_of_states(buffer, layout, options)
        if history is None:
            raise buffer.skipped.nothing_usable(files)
        is_merged = layout.shape == "counts" and options.merge_similar is not False
        if series:
            records = history.records
            unsplit = records and replace(records, segment=None, segments=())
            has_columns = records and (records.outcomes or records.covariates or records.spare)
            history = replace(history, records=unsplit if "unit" in buffer or has_columns else None)
        elif (records := history.records) and records.segment is not None and is_merged:
            labels, segment = settle_segments(records.segments, records.segment, True)
            history = replace(history, records=replace(records, segment=segment, segments=labels))
        reading = replace(
            history.reading,
            order=order,
            rows=rows + skipped_before - buffer.skipped.count,
            roles=roles,
            has_cohorts=layout.is_reduced and "dated_by" in self.tables[0].columns,
            notes=tuple(buffer.notes),
            columns=account(self.tables, layouts, history, roles, buffer.unused),
            skipped=buffer.skipped.finished(listed),
            anomalies=tuple(sorted(buffer.anomalies, key=lambda each: each.kind == "skipped")),
        )
        summary = sentence(history, reading, [table.format for table in self.tables])
        return replace(history, reading=replace(reading, sentence=summary))

    def _buffer(self, layouts: list[Layout], options: LogOptions) -> RowBuffer:
        index, segments, skipped = ArmIndex(), ArmIndex("segment"), SkipList()
        segments.numbers["", ""] = 0  # that of a file with no such column
        columns, survey, kept = GrowingFields(), Survey(), 0
        unusable, unit_names = list[Unusable](), dict[int, str]()
        files = [table.name for table in self.tables]
        for number, (table, layout) in enumerate(zip(self.tables, layouts, strict=True)):
            start = number << LINE_BITS
            for rows in rows_of(table, layout, options, self.growing):
                rows.fields["arm"] = index.number(rows.names, rows.fields["arm"])
                rows.fields["line"] = rows.fields["line"] + start
                if "segment" in rows.fields:
                    labels = [("", label) for label in rows.segments]
                    rows.fields["segment"] = segments.number(labels, rows.fields["segment"])
                columns.extend(rows.fields)
                for reason, lines in rows.skipped.items():
                    skipped.add(reason, lines + start)
                survey += rows.survey
                unusable += [each._replace(lines=each.lines + start) for each in rows.unusable]
                unit_names |= rows.unit_names
                kept += len(rows.fields["arm"])
                dropped = 0 if OTHER_TYPE in rows.fields else survey.other_events
                if kept + skipped.count + dropped > self.row_limit:
                    raise too_many_rows(self.row_limit)
                if skipped.count > max(limits.SKIPPED_ROWS, 10 * kept):
                    survey.settle(layouts[0], options)
                    raise skipped.nothing_usable(files, kept)
                if self.progress:
                    self.progress((number + table.share_read()) / len(self.tables))
        notes = survey.settle(layouts[0], options)
        if not kept:
            raise skipped.nothing_usable(files)
        fields = columns.finished()
        pa.default_memory_pool().release_unused()
        if options.nulls_missing is None and not layouts[0].is_reduced:
            pulls = fields["pulls"] if layouts[0].shape == "counts" else None
            pulls = fields["alpha"] + fields["beta"] if "alpha" in fields else pulls
            ask_about_nulls(list(index.numbers), np.bincount(fields["arm"], pulls))
        merge = False if layouts[0].is_reduced else options.merge_similar
        names, numbers = settle_names(list(index.numbers), np.bincount(fields["arm"]), merge)
        fields["arm"] = numbers[fields["arm"]]
        buffer = RowBuffer(names, fields, skipped, notes, unit_names=unit_names)
        buffer.segments = tuple(label or NO_SEGMENT for _, label in segments.numbers)
        for each in unusable:
            is_read = each.name in index.numbers
            name = names[numbers[index.numbers[each.name]]] if is_read else each.name
            buffer.unusable.append(each._replace(name=name))
        skip_summaries(buffer, layouts[0], options)
        if not len(buffer):
            raise skipped.nothing_usable(files)
        return buffer


def _keeps_segments(buffer: RowBuffer, layout: Layout, options: LogOptions) -> bool:
    """Drops the unused ones. A column found unasked must have several, and arms to compare."""
    logged = buffer.segments, buffer["segment"]
    labels, segment = settle_segments(*logged, options.merge_similar is not False)
    # Spellings that share a period may each have a running total, so they are merged later.
    if layout.shape == "counts" and len(labels) < np.count_nonzero(np.bincount(logged[1])):
        periods = (
            combined([buffer["arm"], buffer["step"], s], len(s)) for s in (segment, logged[1])
        )
        if len({codes.max() for codes in periods}) > 1:
            labels, segment = settle_segments(*logged, False)
    buffer.segments, buffer.fields["segment"] = labels, segment
    if options.each("segment"):
        return True
    is_needed = layout.shape == "counts" and len(pd.unique(buffer.series())) > len(buffer.names)
    has_rivals = np.bincount(buffer.group_numbers()).max() > 1
    return is_needed or (has_rivals and 1 < len(buffer.segments) <= MAX_FOUND_SEGMENTS)
