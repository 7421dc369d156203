"""What single rows show, taken from one sample of a log after another.

Each sample is read, counted and checked by the same code as a whole log. Its evidence, and what
each other version of it would change, are cells that add up.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from banditcore.arrays import Floats, Integers
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Fact
from banditcore.checks.context import CheckContext
from banditcore.checks.propensities.sample_ratio import bets_on
from banditcore.checks.registry import CHECKS
from banditcore.checks.spare_columns.facts import Clustered
from banditcore.decision.doubt import Answer, Doubt
from banditcore.decision.ranking import rank_arms
from banditcore.evidence.propensities import has_every_propensity
from banditcore.evidence.reduced import stored_name
from banditcore.evidence.table import Evidence
from banditcore.evidence.totals import Totals
from banditcore.history import History
from banditcore.history.metrics import Metric
from banditcore.history.reduced import (
    BUYERS,
    COUNTED,
    LOGGED,
    MOMENTS,
    TRAFFIC,
    UNKNOWN,
    VIEWS,
    KeptFinding,
    KeptVersion,
    Words,
    added_up,
    merged,
)
from banditcore.logs.assembly.tallies import history_of_events
from banditcore.logs.options import LogOptions
from banditcore.logs.others.streams import move_to_pulls
from banditcore.logs.roles import Layout
from banditcore.logs.rows.buffer import RowBuffer, run_starts
from banditcore.logs.rows.ordering import put_in_order
from banditcore.reduce.clusters import Clusters
from banditcore.reduce.columns import Hashes
from banditcore.reduce.whole import WholeGroup

PeriodAt = Callable[[int, Floats], Integers]  # of a group's steps
Parts = list[Callable[[], RowBuffer]]  # each gives rows in file order, with their `period`

_COLUMNS = "spare-columns"
_FOLLOWING = 0.9  # of a cost's events, that must be in samples where it follows the main reward


@dataclass(frozen=True, eq=False)
class _Sample:
    context: CheckContext
    period_at: PeriodAt
    # A value for each of the history's records.
    period: Integers
    line: Integers
    hashes: Hashes


class Samples:
    def __init__(
        self, layout: Layout, options: LogOptions, roles: dict[str, str], stated: dict[str, Any]
    ) -> None:
        self.layout, self.options, self.roles, self.stated = layout, options, roles, stated
        self.cells: list[pd.DataFrame] = []
        self.metrics: dict[str, Metric] = {}
        self.findings: dict[tuple[str | int, ...], KeptFinding] = {}
        self.bets: dict[tuple[str, str], Floats] = {}
        self.has_returns, self.sticky, self.parts = False, set[str](), 1
        self.signed, self.following = set[str](), Counter[tuple[str, bool]]()  # by metric

    def add(self, parts: Parts) -> None:
        """One sample of whole groups, or else the random parts of one group."""
        self.parts = len(parts)
        if len(parts) == 1:
            for sample in self._read(parts):
                self._count(sample, CHECKS[_COLUMNS].of_single_rows(sample.context))
            return
        whole, before = WholeGroup(), (self.cells, dict(self.findings), dict(self.bets))
        for sample in self._read(parts):
            whole.see(sample.context, sample.hashes)
            self._count(sample, [])
        if whole.needs_a_recount:
            self.cells, self.findings, self.bets = before
            self._recount(parts, whole)

    def _recount(self, parts: Parts, whole: WholeGroup) -> None:
        clusters, metrics = dict[tuple[str, str], Clusters](), dict(self.metrics)
        with ExitStack() as files:
            for sample in self._read(parts, whole.settled):
                history = sample.context.history
                facts = whole.columns.differing(sample.context, sample.hashes)
                self._count(sample, facts)
                for fact in (each for each in facts if isinstance(each, Clustered)):
                    assert history.records is not None
                    values = sample.hashes.get(fact.column, history.records.spare[fact.column])
                    key = _COLUMNS, whole.group, *fact.identity(sample.context)
                    record = self.findings[key].versions[0].record
                    own = clusters.setdefault((whole.group, record), Clusters(files))
                    own.add(history, values, sample.period, sample.line)
            for (group, record), own in clusters.items():
                self._replace_version(group, record, list(own.cells()))
        self.metrics = metrics  # with the cap as it was stated

    def _replace_version(self, group: str, record: str, counted: list[pd.DataFrame]) -> None:
        (cells,) = self.cells
        is_own = cells["group"] == group
        less = cells[is_own & cells["record"].isin([COUNTED, TRAFFIC])].copy()
        less[MOMENTS] *= -1
        version = pd.concat([less, *counted]).assign(group=group, record=record)
        self.cells = [added_up([cells[~(is_own & (cells["record"] == record))], version])]

    def followers(self) -> frozenset[str]:
        return frozenset(
            name
            for (name, follows), events in self.following.items()
            if follows and events >= _FOLLOWING * (events + self.following[name, False])
        )

    def _read(
        self, parts: Parts, settled: Callable[[History], History] = lambda history: history
    ) -> Iterator[_Sample]:
        for buffer in (part() for part in parts):
            if not np.isnan(buffer["successes"]).all() and np.any(buffer.fields.get("pulls", 1)):
                yield self._sample(buffer, settled)

    def _sample(self, buffer: RowBuffer, settled: Callable[[History], History]) -> _Sample:
        order = put_in_order(buffer, self.layout, [])
        move_to_pulls(buffer, self.layout)
        buffer.drop_unused_arms()
        starts = np.flatnonzero(run_starts(buffer.group_numbers()[buffer["arm"]]))[1:]
        steps, periods = np.split(buffer["step"], starts), np.split(buffer["period"], starts)

        def period_at(group: int, at: Floats) -> Integers:
            return periods[group][(np.searchsorted(steps[group], at, "right") - 1).clip(0)]

        # Reading uses these up. Under another name they stay, and lose the same rows as the rest.
        labels = {e.column: e.field() for e in self.layout.plan.others if e.use == "category"}
        buffer.fields |= {f"kept {name}": buffer[name] for name in ("line", *labels.values())}
        history = history_of_events(buffer, self.layout, self.options)
        reading = replace(history.reading, order=order, roles=self.roles, stated=self.stated)
        history = settled(replace(history, reading=reading))
        return _Sample(
            CheckContext(history, rank_arms(history), None),
            period_at,
            buffer["period"],
            buffer["kept line"],
            {column: buffer[f"kept {name}"] for column, name in labels.items()},
        )

    def _count(self, sample: _Sample, of_columns: Iterable[Fact]) -> None:
        context, period_at, history = sample.context, sample.period_at, sample.context.history
        self.has_returns |= bool(context.visitors)
        for group in np.flatnonzero(context.visitors.sticky).tolist() if context.visitors else ():
            self.sticky.add(stored_name(history.group_names[group]))
        first = context.boards[0].evidence
        for place, each in enumerate(first.metrics):
            self.signed |= set() if place in first.never_negative else {each.name}
            if each.is_amount or each.name not in self.metrics:
                self.metrics[each.name] = each
        for place, outcome in enumerate(history.records.outcomes if history.records else (), 1):
            events = int(np.count_nonzero(np.nan_to_num(outcome.sums)))
            self.following[outcome.metric.name, place in first.followers] += events
        cells = list(_logged(history, period_at))
        for boards in dict.fromkeys(each.boards for each in context.boards):
            evidence, name = boards.evidence, history.metric.name
            tables = _tables(evidence) | {
                (VIEWS, name): evidence.views,
                (BUYERS, name): evidence.buyers,
            }
            cells += _cells(evidence, tables, history, period_at)
        for title, check in CHECKS.items():
            for fact in of_columns if title == _COLUMNS else check.of_single_rows(context):
                cells += self._keep(title, fact, context, period_at)
        if has_every_propensity(history):
            names = zip(map(stored_name, history.groups), history.arms, strict=True)
            for arm, own in zip(names, np.column_stack(bets_on(context, False)), strict=True):
                self.bets[arm] = self.bets.get(arm, 0) + own
        self.cells = [added_up([*self.cells, *cells])]

    def _words(self, fact: Fact, builder: FindingBuilder) -> Words:
        title, message, advice = fact.describe(builder)[:3]
        if self.parts > 1:
            message += f" These figures are from one of {self.parts:,} random parts of the log."
        return title, message, advice

    def _keep(
        self, check: str, fact: Fact, context: CheckContext, period_at: PeriodAt
    ) -> Iterator[pd.DataFrame]:
        history, builder = context.history, FindingBuilder(context, fact.arms)
        group, identity = stored_name(history.groups[builder.arm]), fact.identity(context)
        own, versions = builder.board.evidence, list[KeptVersion]()
        answer = Answer.of(builder.board.standing)
        is_weighed = len(builder.everyone) > 1 and not fact.voids
        for offered, condition, is_other in fact.versions(builder) if is_weighed else ():
            earlier = sum(each.condition == condition for each in versions)
            key = json.dumps([check, *identity, condition, earlier])
            record = f"version {hashlib.sha256(key.encode()).hexdigest()[:8]}"
            evidence = _with_level_named(offered if self.parts > 1 else _by_mix(offered, own))
            words = self._words(replace(fact, doubt=Doubt(answer, condition, answer)), builder)
            metrics = tuple(each for each in evidence.metrics[1:] if each not in own.metrics)
            versions.append(KeptVersion(record, condition, is_other, words, metrics))
            for sign, each in ((1, evidence), (-1, own)):
                tables = {
                    (record, metric): table.map(np.positive if sign > 0 else np.negative)
                    for (_, metric), table in _tables(each).items()
                }
                placed = replace(each, groups=own.groups, arms=own.arms)
                yield from _cells(placed, tables, history, period_at)
        found = KeptFinding(
            check,
            fact.kind,
            identity,
            fact.severity,
            fact.scope,
            group,
            tuple(history.arms[arm] for arm in fact.arms),
            fact.voids,
            fact.speaks_only_in_doubt,
            self._words(fact, builder),
            tuple(versions),
        )
        self.findings[found.key] = merged(self.findings.get(found.key), found)


def _by_mix(version: Evidence, own: Evidence) -> Evidence:
    """A version may cut a column into levels, which each reduced log numbers in its own way.

    So that several add up, segments are named by their mix of arms, and a level leans one way.
    """
    places = np.arange(version.traffic.shape[-1])
    if not set(version.segments[0]) <= set(own.segments[0]):
        served = version.traffic[0].sum(axis=1)
        mix = served @ places / np.maximum(served.sum(axis=1), 1e-300)
        names = [f"(mix {rank + 1})" for rank in np.argsort(np.argsort(mix)).tolist()]
        version = replace(version, segments=np.array([names], object))
    if version.metrics[-1].name:
        return version
    level = version.cells[-1]
    if level.sum((0, 1, 2)).mean @ (places - places.mean()) < 0:
        squares = None if level.squares is None else level.pulls - 2 * level.sums + level.squares
        level = Totals(level.pulls, level.pulls - level.sums, squares)
    return replace(version, cells=(*version.cells[:-1], level))


def _with_level_named(version: Evidence) -> Evidence:
    """No name would be the traffic's."""
    metrics = tuple(replace(each, name=each.name or "(level)") for each in version.metrics)
    return replace(version, metrics=metrics)


def _tables(evidence: Evidence) -> dict[tuple[str, str], Totals]:
    traffic = Totals(evidence.traffic, np.zeros(evidence.traffic.shape))
    pairs = zip(evidence.metrics, evidence.cells, strict=True)
    return {(TRAFFIC, ""): traffic} | {(COUNTED, metric.name): cells for metric, cells in pairs}


def _names(history: History, arm: Integers) -> dict[str, np.ndarray]:
    groups = np.array([stored_name(group) for group in history.groups], object)
    return {"group": groups[arm], "arm": np.array(history.arms, object)[arm]}


def _moments(totals: Totals) -> dict[str, Floats | float]:
    squares = totals.sums if totals.squares is None else totals.squares
    return {"rows": np.nan, "trials": totals.pulls, "sum": totals.sums, "squares": squares}


def _cells(
    evidence: Evidence,
    tables: Mapping[tuple[str, str], Totals | None],
    history: History,
    period_at: PeriodAt,
) -> Iterator[pd.DataFrame]:
    """Each of the evidence's periods goes to the one that its last row is in."""
    periods = np.array(list(map(period_at, evidence.groups.tolist(), evidence.edges[:, 1:])))
    for (record, metric), table in tables.items():
        if table is None:
            continue
        bandit, segment, period, arm = cells = np.nonzero((table.pulls != 0) | (table.sums != 0))
        keys = _names(history, evidence.arms[bandit, arm]) | {
            "segment": evidence.segments[bandit, segment],
            "period": periods[bandit, period],
        }
        yield pd.DataFrame({"record": record, "metric": metric, **keys, **_moments(table[cells])})


def _logged(history: History, period_at: PeriodAt) -> Iterator[pd.DataFrame]:
    """The plain totals of the other metrics, by which the log can be judged instead."""
    if (records := history.records) is None or not records.outcomes:
        return
    group = history.group_index[records.arm]
    starts = np.flatnonzero(run_starts(group))
    steps = np.split(records.step, starts[1:])
    period = np.concatenate(list(map(period_at, group[starts].tolist(), steps)))
    segment = np.zeros(len(period), np.int32) if records.segment is None else records.segment
    for each in records.outcomes:
        unknown = np.isnan(each.sums)
        sums = np.where(unknown, 0, each.sums)
        rows = Totals(records.pulls if each.pulls is None else each.pulls, sums, sums**2)
        keys = {"record": unknown, "arm": records.arm, "segment": segment, "period": period}
        cells = (
            pd.DataFrame(keys | _moments(rows)).groupby([*keys], as_index=False).sum(min_count=1)
        )
        yield cells.assign(
            record=np.where(cells["record"], UNKNOWN, LOGGED),
            metric=each.metric.name,
            segment=np.array(records.segments or [""], object)[cells["segment"]],
            **_names(history, cells["arm"].to_numpy()),
        )
