"""From a history to its evidence."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers, has_fractions, sum_by
from banditcore.compiled import in_parallel
from banditcore.evidence.periods import edge_times, last_stamps, period_edges, period_of
from banditcore.evidence.propensities import confounded_arms, has_every_propensity, tilts
from banditcore.evidence.reduced import KeptCells, stored_name, within_span
from banditcore.evidence.table import Evidence
from banditcore.evidence.totals import Totals
from banditcore.evidence.totals_by_period import added_by_period, held_totals, with_implied_pulls
from banditcore.evidence.traits import followers, never_negative
from banditcore.evidence.trials import Trials
from banditcore.evidence.visitors import Visitors, find_visitors
from banditcore.history import MIN_VISITOR_ROWS, History
from banditcore.history.memo import once_per_history
from banditcore.history.metrics import Metric
from banditcore.history.periods import LOGGING_ROUND, MAX_CELLS, Periods
from banditcore.history.records import Outcome, Records

MAX_SEGMENTS = 64
MIN_VISITORS_A_CELL = 20  # with fewer, rows are more likely subtotals by some column than visitors
OTHER_SEGMENTS = "(other)"


@dataclass(frozen=True, eq=False)
class LogEvidence:
    """The evidence of all groups. Groups with equal numbers of segments, periods and arms share one
    table, so that they can be fitted together."""

    tables: tuple[Evidence, ...]
    visitors: Visitors | None
    tilt: Floats | None = None  # where the propensities vary: see `propensities.tilts`


def is_pooled(history: History) -> bool:
    """Whether neither the log nor its user stated a prior, so that a pooled one is used."""
    if history.logs_beliefs:
        return False
    return history.is_amount or history.reading.prior_source == "default"


@once_per_history
def evidence_of(history: History) -> LogEvidence:
    """Worked out once for a history, since no setting of the analysis changes it."""
    periods = Periods(with_implied_pulls(history))
    records = periods.history.records or _weighted_pulls(periods.history)
    segment, names = segments_of(records, periods)
    segments = np.count_nonzero(pd.notna(names), axis=1)
    edges, by_moment = period_edges(periods, segments)
    shapes = np.column_stack([segments, [len(each) - 1 for each in edges], periods.sizes])
    kept = history.reading.reduced and KeptCells(
        periods, history.reading.reduced, names, edges, shapes
    )
    tally = None if kept else records and _Tally(periods, records, segment, edges, shapes)
    places = np.argsort(history.group_index, kind="stable")
    traits: dict[str, Any] = {"never_negative": never_negative(history)}
    if tally and history.sign > 0:
        traits["followers"] = followers(tally.trials)
    traits |= kept.traits if kept else {}

    def tables() -> Iterator[Evidence]:
        log, (kinds, kind) = periods.history, np.unique(shapes, axis=0, return_inverse=True)
        for number, shape in enumerate(kinds.tolist()):
            groups = np.flatnonzero(kind == number)
            arms = periods.bounds[groups, None] + np.arange(shape[2])
            own_edges, own = np.array([edges[each] for each in groups.tolist()]), places[arms]
            fields: dict[str, Any] = {"logged": held_totals(history, own, history.last[own])}
            if not is_pooled(history):
                fields |= {"prior": history.prior[own], "belief": history.belief[history.last[own]]}
            if kept:
                fields |= kept.of(groups, arms, shape, is_pooled(history))
            elif tally:
                fields |= tally.of(groups, arms, shape)
            else:
                cells = added_by_period(periods, arms, own_edges)
                fields |= {"metrics": (log.metric,), "cells": (cells,), "traffic": cells.pulls}
            stamps, pulls = last_stamps(log, arms, own_edges), fields["traffic"].sum((1, 3))
            pauses = np.diff(stamps, prepend=np.nan)
            yield Evidence(
                groups,
                own,
                names[groups, : shape[0]],
                own_edges,
                within_span(edge_times(log, arms, stamps, by_moment[groups], pulls), log, arms),
                ~(pauses >= LOGGING_ROUND / np.timedelta64(1, "s")),
                is_running=log.has_running_totals,
                may_be_late=bool(history.pulls.any())
                and not (tally.trials.rows_are_units if tally else log.had_single_pulls),
                **fields | traits,
            )

    return LogEvidence(
        tuple(tables()), tally.trials.visitors if tally else None, tally.tilt if tally else None
    )


def stay_on_one_arm(history: History, group: int) -> bool:
    """Whether the group's visitors each stay on one arm, so that each counts as one trial."""
    if kept := history.reading.reduced:
        return stored_name(history.group_names[group]) in kept.sticky
    return bool((visitors := evidence_of(history).visitors) and visitors.sticky[group])


def _weighted_pulls(history: History) -> Records | None:
    """The pulls as records, where their propensities may call for weights."""
    pulls = history.decisions
    if pulls is None or propensity_weights(history) is None:
        return None
    return Records(pulls.arm, pulls.step, np.ones(len(pulls.arm)), pulls.reward, None)


def propensity_weights(history: History) -> Floats | None:
    pulls = history.decisions
    if pulls is None or not has_every_propensity(history) or np.ptp(pulls.propensity) == 0:
        return None
    return 1 / pulls.propensity


def segments_of(records: Records | None, periods: Periods) -> tuple[Integers | int, np.ndarray]:
    """Each row's segment index within its group, and each group's segment names, padded with None.

    Segments are ordered by pulls, most first. Those past the limit are merged into "(other)".
    """
    groups = len(periods.sizes)
    if records is None or records.segment is None:
        return 0, np.full((groups, 1), "", object)
    pair = periods.group[records.arm] * len(records.segments) + records.segment
    pulls = sum_by(pair, records.pulls, groups * len(records.segments)).reshape(groups, -1)
    order, used = np.argsort(-pulls, kind="stable"), np.maximum(np.count_nonzero(pulls, 1), 1)
    count = np.minimum(used, np.clip(MAX_CELLS // periods.sizes, 2, MAX_SEGMENTS))
    names = np.array(records.segments, object)[order[:, : count.max()]]
    names[np.arange(count.max()) >= count[:, None]] = None
    names[used > count, count[used > count] - 1] = OTHER_SEGMENTS
    return np.minimum(np.argsort(order), count[:, None] - 1).ravel()[pair], names


class _Tally:
    """Every metric's moments in every cell of the log, one group's cells after another's."""

    def __init__(
        self,
        periods: Periods,
        records: Records,
        segment: Integers | int,
        edges: list[Floats],
        shapes: Integers,
    ) -> None:
        history, group = periods.history, periods.group[records.arm]
        self.starts = np.append(0, shapes.prod(axis=1).cumsum())
        stratum = segment * shapes[group, 1] + period_of(records.step, group, edges)
        cell = self.starts[group] + stratum * shapes[group, 2] + records.arm - periods.bounds[group]
        stratum = stratum + np.append(0, (shapes[:, 0] * shapes[:, 1]).cumsum())[group]
        trials = Trials(
            records,
            group,
            stratum,
            cell,
            rows_are_units(periods, records),
            history.has_single_pulls,
        )
        if visitors := find_visitors(records, group, stratum):
            once = visitors.sticky[visitors.group] | visitors.is_dominant
            dropped = visitors.crossed if history.reading.stated.get("crossed") == "drop" else None
            trials = replace(trials, visitors=visitors, once=once, dropped=dropped)
        main = Outcome(history.metric, records.successes, squares=records.squares)
        self.weighted: Flags | None = None
        self.tilt: Floats | None = None
        if (weight := propensity_weights(history)) is not None:
            rows = trials.rows(main, history.is_amount)
            counted = replace(records, pulls=rows.pulls, successes=rows.sums)
            sizes, segments = periods.sizes[periods.group], np.broadcast_to(segment, group.shape)
            self.tilt = tilts(counted, weight, segments, len(sizes))
            self.weighted = periods.total(confounded_arms(self.tilt, sizes)) > 0
            if (settled := history.reading.weighted) is not None:
                self.weighted = np.array([stored_name(e) in settled for e in history.group_names])
            if self.weighted.any():
                trials = replace(trials, weight=np.where(self.weighted[group], weight, 1))
        self.trials, self.arms = trials, len(history.arms)

        as_amount = history.is_amount or (is_pooled(history) and _is_graded(main, trials))
        others = [_counted_like(main, each) for each in records.outcomes]
        self.metrics = (main.metric, *(each.metric for each in others))

        def cells(outcome: Outcome) -> Totals:
            is_graded = as_amount if outcome is main else _is_graded(outcome, trials)
            return self._cells(trials, outcome, is_graded)

        self.cells = list(in_parallel(cells, [main, *others])) if others else [cells(main)]
        self.tables: dict[str, Any] = {"traffic": self._table(trials.traffic)}
        if visitors and visitors.sticky.any():
            self.tables["views"] = self._cells(trials.each_pull(), main, as_amount)
        if history.is_amount and history.has_single_pulls and _are_purchases(records):
            bought = Outcome(Metric("buyers"), np.sign(main.sums))
            self.tables["buyers"] = self._cells(trials, bought, False)
        self.logged = None
        if as_amount and not history.is_amount:
            rows = Totals(records.pulls, main.sums, main.sums**2 / np.maximum(records.pulls, 1))
            self.logged = rows.map(lambda values: sum_by(records.arm, values, self.arms))

    def _table(self, values: Floats) -> Floats:
        return sum_by(self.trials.cell, values, self.starts[-1])

    def _cells(self, trials: Trials, outcome: Outcome, as_amount: bool) -> Totals:
        rows, worth = trials.effective(outcome, as_amount)
        if (worth != 1).any():
            rows = rows.map(lambda values: values * worth[trials.records.arm])
        return rows.map(self._table)

    def of(self, groups: Integers, arms: Integers, shape: list[int]) -> dict[str, Any]:
        """Fields of `Evidence`, for groups of one shape."""
        cell = self.starts[groups, None, None, None] + np.arange(np.prod(shape)).reshape(shape)
        fields = {name: table[cell] for name, table in self.tables.items()}
        if self.logged is not None:
            fields["logged"] = self.logged[arms]
        return fields | {
            "metrics": self.metrics,
            "cells": tuple(each[cell] for each in self.cells),
            "weighted": None if self.weighted is None else self.weighted[groups],
        }


def rows_are_units(periods: Periods, records: Records) -> bool:
    """Whether each row is one randomised unit, such as a pull or a visitor, and not a subtotal.

    Rows of counts with no id are taken for visitors if there are many and they are not laid out by
    period.
    """
    history = periods.history
    if history.has_single_pulls or records.unit is not None:
        return True
    if history.has_running_totals or len(records.arm) < MIN_VISITOR_ROWS * len(history.arms):
        return False
    rows = np.bincount(records.arm, minlength=len(history.arms))
    is_balanced = (periods.total(rows, np.maximum) == periods.total(rows, np.minimum)).all()
    cells = history.updates.sum() * max(len(records.segments), 1)
    is_crowded = len(records.arm) >= MIN_VISITORS_A_CELL * cells
    return not history.has_clock or bool(is_crowded and not is_balanced)


def _counted_like(main: Outcome, other: Outcome) -> Outcome:
    """`other`, averaged within each unit if it is a rate and the main metric is averaged too.

    For a large unit such as a company, the default of "any success" would nearly always be true, so
    a guardrail could never show harm.
    """
    if main.metric.combine != "mean" or other.metric.is_amount:
        return other
    return replace(other, metric=replace(other.metric, combine="mean"))


def _is_graded(outcome: Outcome, trials: Trials) -> bool:
    """Whether a trial's reward can be other than 0 or 1, so that its variance must be measured."""
    if outcome.metric.is_amount:
        return True
    if trials.records.unit is not None and outcome.metric.combine in ("sum", "mean"):
        return True
    return trials.has_single_pulls and has_fractions(outcome.sums)


def _are_purchases(records: Records) -> bool:
    """Whether the amounts look like purchases: never negative, and mostly zero."""
    amounts = records.successes
    return bool(2 * np.count_nonzero(amounts) < records.pulls.sum() and amounts.min() >= 0)
