"""The evidence of a reduced log, whose cells were counted from single rows when it was written."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from banditcore.arrays import Floats, Integers, sum_by
from banditcore.errors import InputError
from banditcore.evidence.periods import period_of
from banditcore.evidence.table import Evidence
from banditcore.evidence.totals import Totals
from banditcore.history import History
from banditcore.history.periods import Periods
from banditcore.history.provenance import NO_GROUP
from banditcore.history.recency import seconds
from banditcore.history.reduced import BUYERS, COUNTED, TRAFFIC, VIEWS, KeptVersion, Reduced
from banditcore.text.options import Message, Option

_ROUNDING = 1e-9  # relative to the largest count: less is rounding error left by a subtraction


def stored_name(group: str | None) -> str:
    return "" if group is None or group == NO_GROUP else group


def placed(cells: pd.DataFrame, history: History) -> pd.DataFrame:
    """The cells with `arm` as an index into the history, and a `step` column added. Cells of arms
    or dates that the history lacks are dropped."""
    groups = np.array([stored_name(group) for group in history.groups], object)
    if history.groups[0] is None:
        cells = cells.assign(group="")
    arms = pd.DataFrame({"group": groups, "arm": history.arms, "place": range(len(groups))})
    cells = cells.merge(arms).merge(moments(history))
    return cells.assign(arm=cells.pop("place"))


def moments(history: History) -> pd.DataFrame:
    """The `step` of each `period` of each `group`."""
    clock = history.step if history.time is None else seconds(history.time)
    groups = np.array([stored_name(group) for group in history.groups], object)
    rows = {"group": groups.repeat(history.updates + 1), "period": clock, "step": history.step}
    return (
        pd.DataFrame(rows).drop(index=history.first.tolist()).drop_duplicates(["group", "period"])
    )


def _table(cells: pd.DataFrame, size: int) -> Totals:
    cell = cells["cell"].to_numpy(np.int64)
    return Totals(*(sum_by(cell, cells[n].to_numpy(), size) for n in ("trials", "sum", "squares")))


def _as_judged(cells: Totals, is_amount: bool, has_prior: bool) -> Totals:
    """The cells as a rate (no squares) or as an amount, as the source log would be judged.

    If the squares equal the sums, all rewards were 0 or 1, so they are a rate. Fractional rewards
    are judged as amounts, unless a prior was stated. They then stay a rate, scaled to the number of
    0/1 trials that would give the same standard error.
    """
    if is_amount or cells.squares is None:
        return cells
    rate = Totals(cells.pulls, cells.sums)
    if np.allclose(cells.squares, cells.sums):
        return rate
    if not has_prior:
        return cells
    plain, own = (each.sum((1, 2), keepdims=True).variance for each in (rate, cells))
    worth = np.where((own > 0) & (plain > 0), plain / np.maximum(own, 1e-300), 1)
    return rate.map(lambda values: values * worth)


class KeptCells:
    """A reduced log's stand-in for `gather._Tally`, with the cells in the same order."""

    def __init__(
        self,
        periods: Periods,
        kept: Reduced,
        names: np.ndarray,
        edges: list[Floats],
        shapes: Integers,
    ) -> None:
        self.history = history = periods.history
        outcomes = history.records.outcomes if history.records else ()
        self.metrics = (history.metric, *(each.metric for each in outcomes))
        if {each.name: each.cap for each in kept.metrics}[
            history.metric.name
        ] != history.metric.cap:
            raise InputError(Message(Option("cap"), " needs single amounts: give it to reduce."))
        is_same_main = history.metric.name == kept.metrics[0].name
        traits = {
            "never_negative": kept.never_negative,
            "followers": kept.followers if is_same_main else (),
        }
        self.traits = {
            trait: frozenset(place for place, each in enumerate(self.metrics) if each.name in own)
            for trait, own in traits.items()
        }
        cells = kept.cells[kept.cells["record"].isin([COUNTED, TRAFFIC, VIEWS, BUYERS])]
        cells = placed(cells, history)
        arm = cells["arm"].to_numpy()
        group = periods.group[arm]
        known = pd.DataFrame(names).stack().dropna()
        own = pd.MultiIndex.from_arrays([known.index.get_level_values(0), known.to_numpy()])
        found = own.get_indexer(pd.MultiIndex.from_arrays([group, cells["segment"]]))
        segment = np.where(found < 0, shapes[group, 0] - 1, known.index.get_level_values(1)[found])
        self.starts = np.append(0, shapes.prod(axis=1).cumsum())
        stratum = segment * shapes[group, 1] + period_of(cells["step"].to_numpy(), group, edges)
        cells["cell"] = (
            self.starts[group] + stratum * shapes[group, 2] + arm - periods.bounds[group]
        )
        self.tables = {
            key: _table(rows, self.starts[-1]) for key, rows in cells.groupby(["record", "metric"])
        }

    def of(
        self, groups: Integers, arms: Integers, shape: list[int], is_pooled: bool
    ) -> dict[str, Any]:
        """Fields of `Evidence`, for groups of one shape."""
        cell = self.starts[groups, None, None, None] + np.arange(np.prod(shape)).reshape(shape)
        history, none = self.history, Totals(*np.zeros((3, self.starts[-1])))
        main = self.metrics[0]
        cells = tuple(
            _as_judged(
                self.tables.get((COUNTED, each.name), none)[cell],
                each.is_amount,
                each is main and not is_pooled,
            )
            for each in self.metrics
        )
        traffic = self.tables.get((TRAFFIC, ""), none).pulls[cell]
        fields: dict[str, Any] = {"metrics": self.metrics, "cells": cells, "traffic": traffic}
        is_graded = cells[0].squares is not None
        if views := self.tables.get((VIEWS, main.name)):
            fields["views"] = (views if is_graded else replace(views, squares=None))[cell]
        if buyers := self.tables.get((BUYERS, main.name)):
            fields["buyers"] = replace(buyers, squares=None)[cell]
        if is_graded and not history.is_amount:
            logged = Totals(history.pulls, history.successes)[history.last[arms]]
            second = cells[0].sum((1, 2)).variance + logged.mean**2
            fields["logged"] = replace(logged, squares=logged.pulls * second)
        return fields


def within_span(times: Floats, history: History, arms: Integers) -> Floats:
    """The periods' edges, clipped to the first and last times of a reduced log's source, so that
    rounding to whole periods does not change the test's age."""
    if not (kept := history.reading.reduced) or history.time is None:
        return times
    groups = (stored_name(history.groups[arm]) for arm in arms[:, 0])
    first, last = np.array([kept.spans.get(each, (-np.inf, np.inf)) for each in groups]).T
    times = np.maximum.accumulate(times.clip(first[:, None], last[:, None]), axis=1)
    if history.whole is None:
        times[:, -1] = np.where(np.isfinite(last), last, times[:, -1])
    return times


def kept_version(
    evidence: Evidence, log: History, version: KeptVersion, is_pooled: bool
) -> Evidence:
    """One bandit's evidence with a version's cells added. It may have segments of its own."""
    assert log.reading.reduced is not None
    cells = log.reading.reduced.cells
    cells = placed(cells[cells["record"].isin([COUNTED, TRAFFIC, version.record])], log)
    traffic = cells[cells["metric"] == ""].groupby("segment")["trials"].sum()
    segments = traffic.index[traffic > _ROUNDING * traffic.max()]
    cells = cells[cells["segment"].isin(segments)]
    shape = (1, len(segments), *evidence.traffic.shape[2:])
    stratum = segments.get_indexer(cells["segment"]) * shape[2]
    stratum += evidence.period_of(cells["step"].to_numpy())
    cells = cells.assign(cell=stratum * shape[3] + cells["arm"])

    def table(metric: str) -> Totals:
        own = _table(cells[cells["metric"] == metric], int(np.prod(shape)))
        is_left = own.pulls > _ROUNDING * own.pulls.max()
        return own.map(lambda values: (values * is_left).reshape(shape))

    named = {each.name: each for each in (*evidence.metrics, *version.metrics)}
    metrics = (evidence.metrics[0], *list(named.values())[1:])
    tables = tuple(
        _as_judged(table(each.name), each.is_amount, not (place or is_pooled))
        for place, each in enumerate(metrics)
    )
    logged = evidence.logged
    if (tables[0].squares is None) != (logged.squares is None):
        logged = tables[0].sum((1, 2))
    return replace(
        evidence,
        segments=segments.to_numpy(object)[None],
        traffic=table("").pulls,
        metrics=metrics,
        cells=tables,
        logged=logged,
        views=None,
        buyers=None,
    )
