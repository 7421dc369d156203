"""Rewards that a join could not count, handed over as the reader's other lost rows are."""

from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.history.provenance import Anomaly, AnomalyKind, AnomalyRows
from banditcore.logs.rows.buffer import RowBuffer, run_starts


@dataclass(frozen=True, eq=False)
class OddRewards:
    """One value a reward. A reward with no decision is dated by the last decision before it."""

    kind: AnomalyKind
    decision_lines: Integers  # as in `RowBuffer`
    has_decision: Flags
    outcomes: Floats  # as in `AnomalyRows`: what counting it would add to an arm's totals

    def anomalies(self, buffer: RowBuffer) -> list[Anomaly]:
        """One for each arm, and one for the rewards whose arm is not known."""
        if not len(self.decision_lines):
            return []
        by_line = np.argsort(buffer["line"], kind="stable")
        places = np.searchsorted(buffer["line"], self.decision_lines, sorter=by_line)
        rows = by_line[np.minimum(places, len(by_line) - 1)]
        is_known = self.has_decision & (buffer["line"][rows] == self.decision_lines)
        arms = np.where(is_known, buffer["arm"][rows], -1)
        names = [*zip(buffer.groups, buffer.arms, strict=True), (None, None)]
        found = []
        order = np.lexsort([buffer["step"][rows], arms])
        for own in np.split(order, np.flatnonzero(run_starts(arms[order]))[1:]):
            step = buffer["step"][rows[own]]
            time = buffer["time"][rows[own]] if "time" in buffer else None
            when = AnomalyRows(step, time, outcomes=self.outcomes[own])
            group, name = names[arms[own[0]]]
            found.append(Anomaly(self.kind, len(own), group, name, float(step[0]), when))
        return found
