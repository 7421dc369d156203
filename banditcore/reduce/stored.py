"""The reduced log: a stored format, which every later release must read with no options.

Version 1 has `period` or `step`, `group` if any, `arm`, `period_pulls`, `period_successes`,
`missing_rewards`, and `prior_alpha` and `prior_beta` if a prior was given. Version 2 adds
`segment`, `period_squares`, `goal` and `dated_by`, each only where needed. Version 3 adds `about`,
which holds JSON, and where needed further rows, each of which names its `record` and has no counts.
A name that begins with one of `'=+-@` follows an apostrophe, so that no spreadsheet runs it.
"""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from banditcore.history.reduced import COUNTED, KEYS, LOGGED, MOMENTS, TRAFFIC, KeptFinding, Words
from banditcore.logs.options import LogOptions
from banditcore.logs.reduced.source import VERSION, Source
from banditcore.logs.roles import Layout
from banditcore.logs.rows.buffer import NO_SEGMENT

_COUNTS = {
    "period_pulls": "trials",
    "period_successes": "sum",
    "period_squares": "squares",
    "missing_rewards": "missing",
}


def stored_table(
    counts: pd.DataFrame,
    source: Source | None,
    key: str,
    layout: Layout,
    options: LogOptions,
    has_cohorts: bool,
) -> pd.DataFrame:
    """`counts` are the main metric's cells, with `missing`. With no `source`, it is version 2."""
    table = counts[["period", "group", "arm", "segment"]].replace({"segment": {NO_SEGMENT: ""}})
    for column, name in _COUNTS.items():
        if name != "squares" or layout.is_amount:
            table[column] = _whole_if_so(counts[name].to_numpy())
    if source:
        table = _with_records(table, source, _records(counts, source, layout))
    is_used = {
        "group": (counts["group"] != "").any(),
        "segment": (table["segment"].fillna("") != "").any(),
    }
    table = table.drop(columns=[name for name, used in is_used.items() if not used])
    for name in table.columns.intersection(["group", "arm", "segment", "metric"]):
        codes, names = pd.factorize(table[name].fillna(""))
        table[name] = names.str.replace("^(?=['=+@-])", "'", regex=True).to_numpy(object)[codes]
    if key == "time":
        table["period"] = table["period"].to_numpy(np.int64).view("datetime64[s]")
    else:
        table = table.rename(columns={"period": "step"})
    constants: dict[str, Any] = {"goal": layout.goal} if layout.goal == "minimize" else {}
    if has_cohorts:
        constants["dated_by"] = "first pull"
    if options.prior and not layout.is_amount:
        constants["prior_alpha"], constants["prior_beta"] = options.prior
    table = table.assign(**constants)
    last = table.columns.intersection(["record", "metric", *MOMENTS, "about"], sort=False)
    return table[[*table.columns.difference(last, sort=False), *sorted(last, key="about".__eq__)]]


def _whole_if_so(values: np.ndarray) -> np.ndarray:
    is_whole = not (values % 1).any() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if is_whole else values


def _records(counts: pd.DataFrame, source: Source, layout: Layout) -> pd.DataFrame:
    """The kept cells, without those that only repeat the plain totals."""
    cells, main = source.kept.cells, source.kept.metrics[0].name
    is_change = cells["record"].str.startswith("version")
    is_nothing = (cells[MOMENTS].abs().fillna(0) < 10.0**-9).all(axis=1)
    cells = cells[~(is_change & is_nothing)]
    if is_change.any():  # they are changes to the counted cells
        return cells
    plain = {
        (TRAFFIC, ""): counts.assign(sum=0.0, squares=0.0),
        (COUNTED, main): counts if layout.is_amount else counts.assign(squares=counts["sum"]),
    }
    for metric, own in cells[cells["record"] == LOGGED].groupby("metric"):
        plain[COUNTED, str(metric)] = own
    for (record, metric), own in plain.items():
        rows = (cells["record"] == record) & (cells["metric"] == metric)
        moments = MOMENTS[1 : 2 if record == TRAFFIC else None]
        totals = (each.groupby(["group", "arm"])[moments].sum() for each in (cells[rows], own))
        if np.allclose(*next(totals).align(next(totals), fill_value=0), rtol=1e-10, atol=0):
            cells = cells[~rows]
    return cells


def _with_records(table: pd.DataFrame, source: Source, cells: pd.DataFrame) -> pd.DataFrame:
    kept, start = source.kept, int(table["period"].min())
    told = [("finding", each.group, "", {"finding": _finding(each)}) for each in kept.findings]
    told += [("propensities", *name, {"bets": own.tolist()}) for name, own in kept.bets.items()]
    firsts = table.drop_duplicates("group")["group"]
    about: dict[Any, dict[str, Any]] = {
        row: {"span": kept.spans[group]} for row, group in firsts.items() if group in kept.spans
    }
    for row in firsts.index[firsts.isin(kept.sticky)]:
        about.setdefault(row, {})["sticky"] = True
    about[table.index[0]] = about.get(table.index[0], {}) | {
        "version": VERSION,
        "records": len(cells) + len(told),
        "totals": [float(table[name].sum()) for name in ("period_pulls", "period_successes")],
        "metrics": [asdict(each) for each in kept.metrics],
        "never_negative": sorted(kept.never_negative),
        "followers": sorted(kept.followers),
        "roles": source.roles,
        "stated": source.stated,
        "paid": kept.paid,
        "has_returns": kept.has_returns,
        "join": source.join and asdict(source.join),
    }
    table = table.assign(about=pd.Series({row: _json(each) for row, each in about.items()}))
    parts = [cells.sort_values(KEYS)] if len(cells) else []
    if told:
        rows = pd.DataFrame(told, columns=["record", "group", "arm", "about"])
        parts.append(rows.assign(period=start, about=rows["about"].map(_json)))
    if not parts:
        return table
    table = table.astype(
        {name: "Int64" for name in table.select_dtypes("int64") if name != "period"}
    )
    table = pd.concat([table, *parts], ignore_index=True)
    return table.drop(
        columns=[name for name in MOMENTS if name in table and table[name].isna().all()]
    )


def _json(value: dict[str, Any]) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=lambda e: e.item())


def _finding(found: KeptFinding) -> dict[str, Any]:
    versions = [
        each._asdict() | {"words": _parts(each.words), "metrics": list(map(asdict, each.metrics))}
        for each in found.versions
    ]
    return vars(found) | {"words": _parts(found.words), "versions": versions}


def _parts(words: Words) -> list[Any]:
    """Options stay apart from the text, since each interface spells them its own way."""
    return [getattr(text, "parts", [text]) for text in words]
