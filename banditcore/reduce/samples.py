"""What single rows show, taken from one random sample of the visitors after another.

Each sample is read, counted and checked by the same code as a whole log. Its evidence, and what
each other version of it would change, are cells that add up.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from banditcore.arrays import Floats, Integers
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Fact
from banditcore.checks.context import CheckContext
from banditcore.checks.propensities.sample_ratio import bets_on
from banditcore.checks.propensities.weighting import weighted_groups
from banditcore.checks.registry import CHECKS
from banditcore.decision.doubt import Answer, Doubt
from banditcore.decision.ranking import rank_arms
from banditcore.evidence.gather import evidence_of
from banditcore.evidence.propensities import confounded_arms, has_every_propensity
from banditcore.evidence.reduced import stored_name
from banditcore.evidence.table import Evidence
from banditcore.evidence.totals import Totals
from banditcore.history import History
from banditcore.history.metrics import Metric
from banditcore.history.reduced import (
    BUYERS,
    COUNTED,
    LOGGED,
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
from banditcore.logs.roles import Layout
from banditcore.logs.rows.buffer import RowBuffer, run_starts
from banditcore.logs.rows.ordering import put_in_order

PeriodAt = Callable[[int, Floats], Integers]  # of a group's steps


class Reweigh(Exception):
    """The samples misled: its argument has the groups whose pulls the whole log weights."""


class Samples:
    def __init__(
        self,
        layout: Layout,
        options: LogOptions,
        roles: dict[str, str],
        stated: dict[str, Any],
        weighted: frozenset[str] | None,
    ) -> None:
        self.layout, self.options, self.roles, self.stated = layout, options, roles, stated
        self.weighted, self.tilts = weighted, dict[tuple[str, str], Floats]()
        self.weighted_in_each: set[frozenset[str]] = set()
        self.cells: list[pd.DataFrame] = []
        self.metrics: dict[str, Metric] = {}
        self.findings: dict[tuple[str | int, ...], KeptFinding] = {}
        self.bets: dict[tuple[str, str], Floats] = {}
        self.count, self.has_returns, self.sticky = 0, False, set[str]()
        self.signed, self.followers = set[str](), set[str]()  # names of metrics

    def add(self, buffer: RowBuffer) -> None:
        """The rows are in file order, each with its `period`."""
        if np.isnan(buffer["successes"]).all() or not np.any(buffer.fields.get("pulls", 1)):
            return
        history, period_at = self._history(buffer)
        context = CheckContext(history, rank_arms(history), None)
        self.count, self.has_returns = self.count + 1, self.has_returns or bool(context.visitors)
        for group in np.flatnonzero(context.visitors.sticky).tolist() if context.visitors else ():
            self.sticky.add(stored_name(history.group_names[group]))
        first = context.boards[0].evidence
        for place, each in enumerate(first.metrics):
            self.signed |= set() if place in first.never_negative else {each.name}
            self.followers |= {each.name} if place in first.followers else set()
            if each.is_amount or each.name not in self.metrics:
                self.metrics[each.name] = each
        cells = list(_logged(history, period_at))
        for boards in dict.fromkeys(each.boards for each in context.boards):
            evidence, name = boards.evidence, history.metric.name
            tables = _tables(evidence) | {
                (VIEWS, name): evidence.views,
                (BUYERS, name): evidence.buyers,
            }
            cells += _cells(evidence, tables, history, period_at)
        for title, check in CHECKS.items():
            for fact in check.of_single_rows(context):
                cells += self._keep(title, fact, context, period_at)
        if has_every_propensity(history):
            names = zip(map(stored_name, history.groups), history.arms, strict=True)
            for arm, own in zip(names, np.column_stack(bets_on(context, False)), strict=True):
                self.bets[arm] = self.bets.get(arm, 0) + own
        self._see_tilts(context)
        self.cells = [added_up([*self.cells, *cells])]

    def _see_tilts(self, context: CheckContext) -> None:
        history = context.history
        if (tilt := evidence_of(history).tilt) is None:
            return
        names = zip(map(stored_name, history.groups), history.arms, strict=True)
        for arm, own in zip(names, tilt, strict=True):
            self.tilts[arm] = self.tilts.get(arm, 0) + own
        groups = (history.groups[fact.arms[0]] for fact in weighted_groups(context))
        self.weighted_in_each.add(frozenset(map(stored_name, groups)))

    def check_weights(self) -> None:
        """The whole log shows a slight tilt that no sample does, and all must be counted alike."""
        if self.weighted is not None or not self.tilts:
            return
        groups = pd.Series([group for group, _ in self.tilts])
        sizes = groups.groupby(groups).transform("size").to_numpy()
        weighted = frozenset(groups[confounded_arms(np.array([*self.tilts.values()]), sizes)])
        if self.weighted_in_each != {weighted}:
            raise Reweigh(weighted)

    def _history(self, buffer: RowBuffer) -> tuple[History, PeriodAt]:
        order = put_in_order(buffer, self.layout, [])
        buffer.drop_unused_arms()
        starts = np.flatnonzero(run_starts(buffer.group_numbers()[buffer["arm"]]))[1:]
        steps, periods = (
            np.split(buffer["step"], starts),
            np.split(buffer.fields.pop("period"), starts),
        )

        def period_at(group: int, at: Floats) -> Integers:
            return periods[group][(np.searchsorted(steps[group], at, "right") - 1).clip(0)]

        history = history_of_events(buffer, self.layout, self.options)
        reading = replace(
            history.reading,
            order=order,
            roles=self.roles,
            stated=self.stated,
            weighted=self.weighted,
        )
        return replace(history, reading=reading), period_at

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
            evidence = _alike_in_every_sample(offered, own)
            words = _words(replace(fact, doubt=Doubt(answer, condition, answer)), builder)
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
            _words(fact, builder),
            tuple(versions),
        )
        self.findings[found.key] = merged(self.findings.get(found.key), found)

    def found(self) -> tuple[KeptFinding, ...]:
        if self.count < 2:
            return tuple(self.findings.values())

        def of_a_sample(words: Words) -> Words:
            remark = f" These figures are from one of {self.count:,} random parts of the log."
            return words[0], words[1] + remark, words[2]

        return tuple(
            replace(
                each,
                words=of_a_sample(each.words),
                versions=tuple(v._replace(words=of_a_sample(v.words)) for v in each.versions),
            )
            for each in self.findings.values()
        )


def _alike_in_every_sample(version: Evidence, own: Evidence) -> Evidence:
    """A version may cut a column into levels, which each sample numbers in its own way.

    Segments are then named by their mix of arms, and a level's share is turned to lean one way.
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
    metrics = (*version.metrics[:-1], replace(version.metrics[-1], name="(level)"))
    return replace(version, metrics=metrics, cells=(*version.cells[:-1], level))


def _words(fact: Fact, builder: FindingBuilder) -> Words:
    return fact.describe(builder)[:3]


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
