"""Reads a reduced log of version 3: its counts as any others, and then what it keeps beside them.

The format is described in `banditcore.reduce.stored`, which writes it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import cast, get_args

import numpy as np
import pandas as pd

from banditcore.errors import InputError
from banditcore.evidence.reduced import moments, placed
from banditcore.history import History
from banditcore.history.metrics import Goal, Metric
from banditcore.history.provenance import NO_GROUP, Anomaly, AnomalyKind, AnomalyRows
from banditcore.history.records import Outcome, Records
from banditcore.history.reduced import LOGGED, MOMENTS, UNKNOWN, Reduced
from banditcore.logs.options import LogOptions
from banditcore.logs.reduced.counts import counts_of, for_counts
from banditcore.logs.reduced.source import source_of
from banditcore.logs.tables.table import Table
from banditcore.text.names import listed
from banditcore.text.options import Message, Option


def read_reduced(
    tables: list[Table], options: LogOptions, assemble: Callable[[list[Table], LogOptions], History]
) -> History:
    source = source_of(tables, options)
    if source is None:
        return assemble(counts_of(tables), options)
    history = assemble(counts_of(tables), for_counts(options))
    kept, reading = source.kept, history.reading
    cells = placed(kept.cells[kept.cells["record"].isin([LOGGED, UNKNOWN])], history)
    main = cells[cells["metric"] == kept.metrics[0].name]
    pulls = np.bincount(main["arm"], main["trials"], len(history.arms))
    if not np.allclose(pulls, history.pulls[history.last]) or len(main) < _count_of_rows(kept):
        if not source.has_records:
            return history  # counts alone, of which some were mended or passed over
        raise InputError(
            f"The counts of {listed([table.name for table in tables], noun='file')} overlap or "
            "were changed, and no longer match what is kept beside them. Reduce the source again, "
            "all of its files together."
        )
    roles = {
        role: name
        for role, name in source.roles.items()
        if role != "segment" or role in reading.roles
    }
    reading = replace(
        reading,
        reduced=kept,
        roles=reading.roles | roles | {"reward": kept.metrics[0].name},
        stated=source.stated,
        join=source.join,
        anomalies=(*reading.anomalies, *_anomalies(kept.cells, history)),
    )
    metrics = _with_guardrails(kept.metrics, options)
    records = _records(cells, metrics, history) if len(metrics) > 1 else history.records
    history = replace(history, reading=reading, records=records)
    goal = cast("Goal | None", options.goal)
    return history.judged_by(options.reward, goal) if options.reward else history


def _count_of_rows(kept: Reduced) -> int:
    cells = kept.cells
    return int(((cells["record"] == LOGGED) & (cells["metric"] == kept.metrics[0].name)).sum())


def _with_guardrails(metrics: tuple[Metric, ...], options: LogOptions) -> list[Metric]:
    """A metric's role changes no count, so it can still be chosen, or the metric left out."""
    named = {each.name: each for each in metrics}
    for given in options.guardrails:
        if (metric := named.get(given.column)) is None or not (goal := given.goal or metric.goal):
            form = f" takes one of {listed(list(named), noun='metric')}, with :higher or :lower."
            raise InputError(Message("In this reduced log, ", Option("guardrail"), form))
        named[given.column] = replace(metric, goal=goal, role="guardrail", margin=given.margin)
    return list(named.values())


def _records(cells: pd.DataFrame, metrics: list[Metric], history: History) -> Records:
    """A row a cell, and another for its pulls on which some metric is unknown."""
    cells = cells.assign(group=history.group_index[cells["arm"]])
    keys = ["group", "step", "arm", "segment", "record"]
    wide = (
        cells.groupby([*keys, "metric"])[["trials", "sum", "squares"]].sum().unstack(fill_value=0)
    )
    step, arm, labels, record = (wide.index.get_level_values(n).to_numpy() for n in keys[1:])

    def outcome(metric: Metric) -> Outcome:
        pulls, sums, squares = (wide[name][metric.name].to_numpy(float) for name in MOMENTS[1:])
        sums = np.where((record == UNKNOWN) & (pulls > 0), np.nan, sums)
        return Outcome(metric, sums, pulls, squares if metric.is_amount else None)

    main, *others = map(outcome, metrics)
    assert main.pulls is not None
    segment, segments = pd.factorize(labels, sort=True)
    is_split = history.records is not None and history.records.segment is not None
    return Records(
        arm,
        step,
        main.pulls,
        main.sums,
        main.squares if history.is_amount else None,
        segment if is_split else None,
        tuple(segments) if is_split else (),
        outcomes=tuple(others),
    )


def _anomalies(cells: pd.DataFrame, history: History) -> Iterator[Anomaly]:
    """Odd rows may name arms and groups that have no usable row, or name none."""
    odd = cells[cells["record"].isin(get_args(AnomalyKind))]
    every, has_groups = moments(history).sort_values("period"), history.groups[0] is not None
    for (kind, group, arm), rows in odd.groupby(["record", "group", "arm"]):
        own = every[every["group"] == group] if (every["group"] == group).any() else every
        rows = rows.sort_values("period")
        before = np.searchsorted(own["period"], rows["period"], "right") - 1
        step, time = own["step"].to_numpy()[before.clip(0)], None
        if history.time is not None:
            time = rows["period"].to_numpy().astype("datetime64[s]").astype(history.time.dtype)
        count, squares = rows["rows"].fillna(1).to_numpy(), rows["squares"].to_numpy()
        outcomes = None if kind == "duplicate" else rows[["trials", "sum"]].to_numpy()
        named = (group or (NO_GROUP if arm else None)) if has_groups else None
        when = AnomalyRows(step, time, count, outcomes, squares)
        start = None if kind == "skipped" else float(step[0])
        yield Anomaly(kind, int(count.sum()), named, arm or None, start, when)  # type: ignore[arg-type]
