"""What a reduced log says of its source, from `about` and from its rows of records."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from banditcore.errors import InputError
from banditcore.history.metrics import Cap, Metric
from banditcore.history.provenance import JoinSummary
from banditcore.history.reduced import (
    COUNTED,
    KEYS,
    LOGGED,
    MOMENTS,
    TRAFFIC,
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
from banditcore.logs.reduced.counts import COUNTING, counts_of, for_counts, keeps_more
from banditcore.logs.roles.files import choose_layouts
from banditcore.logs.rows.buffer import NO_SEGMENT
from banditcore.logs.tables.table import Table
from banditcore.text.options import Message, Option

VERSION = 3
_NAMES = ("record", "metric", "group", "arm", "segment", "about")
_COUNTS = {"trials": "period_pulls", "sum": "period_successes", "squares": "period_squares"}


@dataclass(frozen=True, eq=False)
class Source:
    """What is known of the log that was reduced."""

    kept: Reduced
    roles: dict[str, str]
    stated: dict[str, Any]
    join: JoinSummary | None
    has_records: bool = False  # it was read from a file that has more than counts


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
