"""Rebuilding a log's records and reading with another of its metrics as the main one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from banditcore.arrays import Floats, Times
from banditcore.errors import InputError
from banditcore.history.metrics import Goal, Metric
from banditcore.history.provenance import Anomaly, AnomalyRows, Column, Reading
from banditcore.history.records import Decisions, Outcome, Records
from banditcore.text.names import listed

# These roles, options and faults are about the main metric alone.
_ROLES = ("reward", "successes", "failures", "rate", "variance", "sd", "squares")
_OPTIONS = (*_ROLES, "goal", "amounts", "threshold", "percent", "cap", "combine", "among_buyers")
_SETTINGS = ("tolerance", "reward", "goal")
_ANOMALIES = ("missing-reward", "successes-above-pulls")
_JUDGED = " Now judged by “"


@dataclass(frozen=True, eq=False)
class Switch:
    """A change of main metric to `chosen`. `former` is the old main metric, as a secondary one."""

    chosen: Outcome
    former: Outcome
    goal: Goal
    before: Records
    read_as: Reading

    @classmethod
    def to(
        cls, name: str, goal: Goal | None, main: Metric, records: Records | None, reading: Reading
    ) -> Self:
        outcomes = {each.metric.name: each for each in (records.outcomes if records else ())}
        if records is None or name not in outcomes:
            known = listed([main.name, *outcomes])
            raise InputError(f"The log has no metric “{name}” to judge by. It has {known}.")
        if goal not in (None, "maximize", "minimize"):
            raise InputError(f"The goal must be maximize or minimize, not “{goal}”.")
        chosen, former = outcomes[name], _as_outcome(records, main, reading)
        return cls(chosen, former, goal or chosen.metric.goal or "maximize", records, reading)

    def _pulls(self, outcome: Outcome) -> Floats:
        return self.before.pulls if outcome.pulls is None else outcome.pulls

    @cached_property
    def records(self) -> Records:
        """The records with the chosen metric as the reward. A row that lacks it counts as zero
        pulls, but is kept because the other metrics may need it."""
        chosen, counts = self.chosen, ~np.isnan(self.chosen.sums)

        def counted(values: Floats) -> Floats:
            return values if counts.all() else np.where(counts, values, 0)

        def beside(outcome: Outcome) -> Outcome:
            own = self._pulls(outcome)
            return replace(outcome, pulls=None if np.array_equal(own, pulls) else own)

        pulls, sums, squares = counted(self._pulls(chosen)), counted(chosen.sums), None
        if chosen.metric.is_amount:
            squares = sums**2 if chosen.squares is None else counted(chosen.squares)
        others = [self.former, *(each for each in self.before.outcomes if each is not chosen)]
        outcomes = tuple(map(beside, others))
        return replace(self.before, pulls=pulls, successes=sums, squares=squares, outcomes=outcomes)

    def decisions(self, former: Decisions | None) -> Decisions | None:
        rows = self.records
        if rows.propensity is None:
            return None
        usable = (rows.propensity > 0) & (rows.propensity <= 1) & (rows.pulls > 0)
        found = Decisions(rows.arm, rows.successes, rows.propensity, rows.step).take(usable)
        if former is None or former.stands_for is None:
            return found if usable.any() else None
        # The pulls of arms that were left out are known only for the former metric's rows.
        is_same = np.array_equal(found.step, former.step)
        return replace(found, stands_for=former.stands_for) if is_same else None

    def reading(self, time: Times | None, names: list[tuple[str | None, str]]) -> Reading:
        """The reading after the switch. `time` has a value per record, and `names` has each arm's
        group and name."""
        old, chosen, former = self.read_as, self.chosen.metric, self.former.metric
        role = "reward" if old.shape == "events" else "successes"
        stated = {name: each for name, each in old.stated.items() if name not in _OPTIONS}
        if chosen.cap:
            stated["cap"] = f"{chosen.cap.value:.15g}{'%' * chosen.cap.is_percentile}"

        def recast(column: Column) -> Column:
            if column.metric and column.metric.name == chosen.name:
                return replace(column, role=role, note="")
            if column.metric and column.metric.name == former.name:
                return replace(Column.of_metric(column.name, former), samples=column.samples)
            return column

        better = "less" if self.goal == "minimize" else "more"
        roles = {name: each for name, each in old.roles.items() if name not in _ROLES}
        anomalies = [_unknown_reward(each) for each in old.anomalies if each.kind not in _ANOMALIES]
        return replace(
            old,
            sentence=old.sentence.partition(_JUDGED)[0]
            + f"{_JUDGED}{chosen.name}”, of which {better} is better.",
            roles=roles | {role: chosen.name},
            stated=stated,
            settings={
                group: {name: each for name, each in own.items() if name not in _SETTINGS}
                for group, own in old.settings.items()
            },
            anomalies=(*self._missing_rewards(time, names), *anomalies),
            columns=tuple(map(recast, old.columns)),
        )

    def _missing_rewards(
        self, time: Times | None, names: list[tuple[str | None, str]]
    ) -> list[Anomaly]:
        records, pulls = self.before, self._pulls(self.chosen)
        missing = np.flatnonzero(np.isnan(self.chosen.sums) & (pulls > 0))
        missing = missing[np.argsort(records.arm[missing], kind="stable")]
        arms, starts = np.unique(records.arm[missing], return_index=True)
        found = []
        for arm, own in zip(arms, np.split(missing, starts[1:]), strict=False):
            rows = AnomalyRows(records.step[own], None if time is None else time[own], pulls[own])
            count, step = int(pulls[own].sum()), float(rows.step[0])
            group, name = names[int(arm)]
            found.append(Anomaly("missing-reward", count, group, name, step, rows))
        return found


def _unknown_reward(anomaly: Anomaly) -> Anomaly:
    """The anomaly with its skipped rows' rewards set to NaN, since they were the old metric's."""
    if anomaly.rows is None or anomaly.rows.outcomes is None:
        return anomaly
    return replace(
        anomaly, rows=replace(anomaly.rows, outcomes=anomaly.rows.outcomes * [1, np.nan])
    )


def _as_outcome(records: Records, main: Metric, reading: Reading) -> Outcome:
    known = (each.metric for each in reading.columns if each.metric)
    metric = next((each for each in known if each.name == main.name), main)
    metric = replace(metric, role="guardrail" if metric.goal else "other", cap=main.cap)
    if reading.stated.get("among_buyers"):  # a secondary metric is averaged over all visitors
        return Outcome(metric, records.successes, np.ones(len(records.arm)))
    metric = replace(metric, combine=main.combine or metric.combine)
    squares = None if reading.shape == "events" else records.squares
    return Outcome(metric, records.successes, records.pulls, squares)
