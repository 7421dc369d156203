"""Reads a reduced log of version 3: its counts as any others, and then what it keeps beside them.

The format is described in `banditcore.reduce.stored`, which writes it.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast, get_args

import numpy as np
import pandas as pd

from banditcore.errors import InputError
from banditcore.evidence.reduced import moments, placed
from banditcore.history import History
from banditcore.history.metrics import Cap, Goal, Metric
from banditcore.history.provenance import NO_GROUP, Anomaly, AnomalyKind, AnomalyRows, JoinSummary
from banditcore.history.records import Outcome, Records
from banditcore.history.reduced import (
    COUNTED,
    KEYS,
    LOGGED,
    MOMENTS,
    TRAFFIC,
    UNKNOWN,
    KeptFinding,
    KeptVersion,
    Reduced,
    Words,
    merged,
)
from banditcore.logs.cells.numbers import as_text, read_numbers
from banditcore.logs.cells.times import read_times
from banditcore.logs.options import LogOptions
from banditcore.logs.others.cells import marks_of
from banditcore.logs.roles.files import choose_layouts
from banditcore.logs.rows.buffer import NO_SEGMENT
from banditcore.logs.tables.table import CellBatch, Part, Table, Wanted, WrappedTable
from banditcore.text.names import listed
from banditcore.text.options import Message, Option

VERSION = 3
_NAMES = ("record", "metric", "group", "arm", "segment", "about")
_COUNTS = {"trials": "period_pulls", "sum": "period_successes", "squares": "period_squares"}
# These say how single rows are counted, which was settled when they were reduced.
COUNTING = ("cap", "combine", "crossed", "among_buyers", "covariate", "unit", "propensity")


@dataclass(frozen=True, eq=False)
class Source:
    """What is known of the log that was reduced."""

    kept: Reduced
    roles: dict[str, str]
    stated: dict[str, Any]
    join: JoinSummary | None
    has_records: bool = False  # it was read from a file that has more than counts


class Counts(WrappedTable):
    """The rows of counts alone, as version 2 has them."""

    def extended_sample(self) -> CellBatch:
        sample = _count_rows(self.inner.sample)
        further = ("record", "metric", "about", *MOMENTS)
        return replace(
            sample, columns={k: v for k, v in sample.columns.items() if k not in further}
        )

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        record = {"record": True} if "record" in self.inner.columns else {}
        for part in self.inner.parts(dict(wanted) | record, growing):
            yield partial(_counts_of, part)


def _counts_of(part: Part) -> CellBatch:
    return _count_rows(part())


def _count_rows(batch: CellBatch) -> CellBatch:
    if "record" not in batch.columns:
        return batch
    counts = np.array([not each for each in as_text(batch.columns["record"]).to_pylist()], bool)
    columns = {name: cells.filter(counts) for name, cells in batch.columns.items()}
    return replace(batch, columns=columns, lines=batch.lines[counts])


def keeps_more(table: Table) -> bool:
    return {"period_pulls", "missing_rewards", "about"} <= set(table.columns)


def counts_of(tables: list[Table]) -> list[Table]:
    return [Counts(table) if keeps_more(table) else table for table in tables]


def for_counts(options: LogOptions) -> LogOptions:
    """Without those that are about what is kept beside the counts."""
    defaults = LogOptions()
    names = (*COUNTING, "guardrail", "reward", *(["goal"] if options.reward else []))
    return replace(options, **{name: getattr(defaults, name) for name in names})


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


def source_of(tables: list[Table], options: LogOptions) -> Source | None:
    """None for counts alone, as in the earlier versions."""
    if not any(map(keeps_more, tables)):
        return None
    layouts = choose_layouts(counts_of(tables), for_counts(options))
    if not layouts[0].is_reduced:
        return None
    try:
        files = [
            _rows(table, each.clock, options) for table, each in zip(tables, layouts, strict=True)
        ]
        source = _source(files)
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(
            Message(
                f"{tables[0].name} was cut short or changed after it was reduced, so its counts no "
                "longer go with what it keeps beside them. Reduce the source again. To leave out "
                "days or arms, use ",
                *(Option("exclude"), " or ", Option("exclude_arm"), "."),
            )
        ) from error
    for name in COUNTING if source else ():
        if source and (given := getattr(options, name)) and given != source.stated.get(name):
            advice = (
                " needs single rows, and this log is reduced. Give it to reduce, with the source."
            )
            raise InputError(Message(Option(name), advice))
    return source


def _rows(table: Table, clock: str | None, options: LogOptions) -> pd.DataFrame:
    key = "period" if "period" in table.columns else "step"
    numbers = [name for name in (*MOMENTS, *_COUNTS.values()) if name in table.columns]
    texts = [name for name in _NAMES if name in table.columns]
    marks, parts = marks_of(table, "period_successes", options), []
    for batch in table.batches(dict.fromkeys([key, *numbers], False) | dict.fromkeys(texts, True)):
        cells = batch.columns
        part: dict[str, Any] = {name: read_numbers(cells[name], marks).values for name in numbers}
        for name in texts:
            part[name] = as_text(cells[name]).fill_null("").to_pandas().str.removeprefix("'")
        if key == "period":
            times = read_times(cells[key], str(clock), marks, options.dates)
            part["period"] = (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        else:
            part["period"] = read_numbers(cells[key], marks).values
        parts.append(pd.DataFrame(part))
    rows = pd.concat(parts, ignore_index=True)
    blanks = dict.fromkeys(_NAMES, "") | dict.fromkeys(MOMENTS, np.nan)
    rows = rows.assign(**{name: blank for name, blank in blanks.items() if name not in rows})
    is_count = rows["record"] == ""
    if "segment" in table.columns:
        rows.loc[is_count & (rows["segment"] == ""), "segment"] = NO_SEGMENT
    for name, column in _COUNTS.items():
        rows.loc[is_count, name] = rows[column if column in rows else "period_successes"]
    return rows


def _source(files: list[pd.DataFrame]) -> Source | None:
    logs, cells = list[dict[str, Any]](), list[pd.DataFrame]()
    findings: dict[tuple[str | int, ...], KeptFinding] = {}
    spans: dict[str, tuple[float, float]] = {}
    bets: dict[tuple[str, str], Any] = {}
    sticky = set[str]()
    for rows in files:
        for group, arm, text in rows.loc[rows["about"] != "", ["group", "arm", "about"]].to_numpy():
            about = json.loads(text)
            if "version" in about:
                logs.append(about)
            if "span" in about:
                first, last = spans.get(group, (np.inf, -np.inf))
                spans[group] = min(first, about["span"][0]), max(last, about["span"][1])
            if about.get("sticky"):
                sticky.add(group)
            if "bets" in about:
                bets[group, arm] = bets.get((group, arm), 0) + np.array(about["bets"], float)
            if "finding" in about:
                found = _finding(about["finding"])
                findings[found.key] = merged(findings.get(found.key), found)
    if any(log["version"] > VERSION for log in logs):
        raise InputError("This reduced log was written by a later release. Upgrade to read it.")
    if sum(log["records"] for log in logs) != sum((rows["record"] != "").sum() for rows in files):
        raise ValueError("some records are gone")
    if not logs:
        return None
    counts = pd.concat(rows[rows["record"] == ""] for rows in files if (rows["about"] != "").any())
    has_records, totals = any(e["records"] for e in logs), np.sum([e["totals"] for e in logs], 0)
    if has_records and not np.allclose(counts[["trials", "sum"]].sum(), totals, rtol=1e-7):
        raise ValueError("the counts were changed")
    log, has_returns = logs[0], any(log["has_returns"] for log in logs)
    metrics = _metrics(log["metrics"])
    is_alike = all(each["metrics"] == log["metrics"] for each in logs)
    if len(files) > 1 and (
        has_returns or not is_alike or (len(metrics) > 1 and len(logs) < len(files))
    ):
        cause = "Visitors cannot be matched between" if has_returns else "The metrics differ in"
        raise InputError(f"{cause} these reduced logs. Reduce all of their sources together.")
    for rows in files:
        counts = rows[rows["record"] == ""].assign(record=LOGGED, metric=metrics[0].name)
        cells += [counts, rows[(rows["record"] != "") & rows["period"].notna()]]
        logged = pd.concat([counts, rows[rows["record"] == LOGGED]])
        for record, own in ((COUNTED, logged), (TRAFFIC, counts.assign(metric=""))):
            stored = rows.loc[rows["record"] == record, "metric"].unique()
            cells.append(own[~own["metric"].isin(stored)].assign(record=record))
    kept = Reduced(
        pd.concat(cells, ignore_index=True)[KEYS + MOMENTS],
        metrics,
        tuple(findings.values()),
        spans if len(logs) >= len(files) else {},
        bets,
        sum(each["paid"] for each in logs),
        has_returns,
        frozenset(sticky),
        frozenset.intersection(*(frozenset(each["never_negative"]) for each in logs)),
        frozenset(name for each in logs for name in each["followers"]),
    )
    join = logs[-1]["join"]
    tuples = {name: tuple(join[name]) for name in ("delays", "unmatched_ids")} if join else {}
    summary = join and JoinSummary(**join | tuples)
    return Source(kept, log["roles"], log["stated"], summary, has_records)


def _metrics(stored: list[dict[str, Any]]) -> tuple[Metric, ...]:
    return tuple(replace(Metric(**each), cap=each["cap"] and Cap(*each["cap"])) for each in stored)


def _words(stored: list[list[Any]]) -> Words:
    title, message, advice = (
        Message(*(part if isinstance(part, str) else Option(*part) for part in parts))
        for parts in stored
    )
    return title, message, advice


def _finding(stored: dict[str, Any]) -> KeptFinding:
    if stored["severity"] not in ("note", "warning", "problem"):
        raise ValueError(stored["severity"])
    versions = (
        KeptVersion(**e | {"words": _words(e["words"]), "metrics": _metrics(e["metrics"])})
        for e in stored["versions"]
    )
    return replace(
        KeptFinding(**stored),
        identity=tuple(stored["identity"]),
        arms=tuple(stored["arms"]),
        words=_words(stored["words"]),
        versions=tuple(versions),
    )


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
        pulls, sums, squares = (wide[name][metric.name].to_numpy(float) for name in _COUNTS)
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
