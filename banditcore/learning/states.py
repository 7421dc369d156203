"""Whether each arm is still learning, and how much longer it needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers
from banditcore.bandit import Bandit
from banditcore.checks import Finding
from banditcore.checks.arm_states import shares_steps
from banditcore.geometry.paths import Mark, Paths
from banditcore.geometry.window import Window, totals
from banditcore.history.periods import RECENT_SHARE
from banditcore.learning.marks import FAULTS

STATES = (*FAULTS, "learning", "settled")
# An arm with a constant share of the traffic gains `RECENT_SHARE` of its evidence recently.
SETTLED_GAIN = RECENT_SHARE / 4
SETTLED_SD = 0.005  # of the mean: a 95% interval within the default tolerance of 1%
MIN_KEPT = 0.5  # of recent evidence: a belief that keeps less forgets, and stops narrowing
_SAMPLES, _SAMPLES_AN_ARM = 400, 16


@dataclass(frozen=True, eq=False)
class Learning:
    """The arms of a bandit, or the `chosen` ones, as they stood at the end of a window."""

    bandit: Bandit
    paths: Paths
    since: float = -np.inf
    until: float = np.inf
    chosen: tuple[int, ...] = ()

    @cached_property
    def window(self) -> Window:
        return Window.of(self.paths.history, self.since, self.until, self.chosen)

    @cached_property
    def marks(self) -> dict[int, Mark]:
        """Each arm's worst mark by the window's end."""
        worst: dict[int, Mark] = {}
        for mark in self.paths.marks:
            if mark.step <= self.until and self.window.stop[mark.arm] > self.window.start[mark.arm]:
                worst.setdefault(mark.arm, mark)
        return worst

    @cached_property
    def findings(self) -> list[Finding]:
        """The warnings about these arms that had begun by the window's end."""
        names = {self.paths.history.arms[arm] for arm in self.chosen}
        return [
            finding
            for finding in self.bandit.faults
            if (finding.step is None or finding.step <= self.until)
            and not (names and finding.arms and names.isdisjoint(finding.arms))
        ]

    @cached_property
    def shares_steps(self) -> bool:
        """False where each arm counts its own steps, and nothing shows whose traffic is recent."""
        return shares_steps(self.bandit.periods)

    @cached_property
    def well_known(self) -> Flags:
        """Whether each arm's interval is so narrow that more pulls would change nothing."""
        belief = self.paths.history.belief[self._last]
        return belief.sd < SETTLED_SD * np.abs(belief.mean)

    @cached_property
    def states(self) -> Integers:
        """Each arm's place in `STATES`."""
        history, known = self.paths.history, self.well_known
        belief = history.belief[self._last]
        idle = self._recently_added < SETTLED_GAIN * belief.evidence
        settled = known | (idle & self.shares_steps)
        states = np.where(settled, STATES.index("settled"), STATES.index("learning"))
        # An arm that a warning names may be still because it is starved.
        named = {name for finding in self.findings for name in finding.arms}
        is_named = np.array([name in named for name in history.arms])
        states[settled & ~known & is_named] = STATES.index("flagged")
        states[list(self.marks)] = [STATES.index(mark.state) for mark in self.marks.values()]
        return states

    @cached_property
    def order(self) -> Integers:
        """The arms of the window: worst state first, then those marked, then the best known."""
        arms = self.window.arms
        evidence = self.paths.history.belief[self._last[arms]].evidence
        return arms[np.lexsort((-evidence, ~np.isin(arms, list(self.marks)), self.states[arms]))]

    def table(self, rows: int | None = None) -> pd.DataFrame:
        """A row an arm, in `order`. What cannot be known, or would never happen, is NaN."""
        history, arms = self.paths.history, self.order[:rows]
        since = np.array([self.marks[arm].step if arm in self.marks else np.nan for arm in arms])
        moves = np.append(-1, self.paths.moves)
        moved = moves[np.searchsorted(moves, self._last[arms], "right") - 1]
        last_move = np.where(moved > history.first[arms], history.step[moved], np.nan)
        to_halve = self._evidence_to_halve(arms)
        columns = {
            "arm": np.array(history.arms, object)[arms],
            "state": np.array(STATES, object)[self.states[arms]],
            "since": self._moments(since),
            "last_move": self._moments(last_move),
            "relative_speed": self._relative_speed(arms),
            "pulls_to_halve": np.ceil(
                (to_halve / self.paths.steady.evidence_a_pull[arms]).round(6)
            ),
        }
        ends = self.paths.clock.times_at([self._recent_step, self.until])
        if ends is not None and self.shares_steps:
            days, added = (ends[1] - ends[0]) / np.timedelta64(1, "D"), self._recently_added[arms]
            columns["days_to_halve"] = (
                to_halve * (days or np.nan) / np.where(added > 0, added, np.nan)
            )
        return pd.DataFrame(columns, index=arms)

    def _moments(self, steps: Floats) -> np.ndarray:
        times = self.paths.clock.times_at(steps)
        return (
            steps if times is None else np.where(np.isnan(steps), np.datetime64("NaT", "s"), times)
        )

    @property
    def _last(self) -> Integers:
        return np.maximum(self.window.stop - 1, self.window.start)

    @cached_property
    def _recent_step(self) -> float:
        """Recent traffic, the last fifth of the pulls by the window's end, comes after this."""
        edges, pulls = self.bandit.periods.edges[0], self.bandit.periods.group_pulls[0]
        if pulls[-1] <= 0:  # not logged: periods hold about equal numbers of rows
            pulls = np.arange(len(edges), dtype=float)
        until = min(self.until, edges[-1])
        early = pulls <= (1 - RECENT_SHARE) * np.interp(until, edges, pulls)
        return float(edges[max(np.count_nonzero(early & (edges < until)) - 1, 0)])

    @cached_property
    def _recent_row(self) -> Integers:
        """Each arm's last state before the recent traffic, or before the last fifth of its own."""
        if not self.shares_steps:
            updates = self._last - self.paths.history.first
            return self._last - np.ceil(RECENT_SHARE * updates).astype(np.int64)
        return np.minimum(self.paths.history.rows_at(self._recent_step)[:, 0], self._last)

    @cached_property
    def _recently_added(self) -> Floats:
        return totals(self.paths.steady.added, self._recent_row + 1, self._last + 1)

    @cached_property
    def _since_fault(self) -> Integers:
        """`_recent_row`, or else the state at which a later freeze or reset left the arm."""
        rows = self._recent_row.copy()
        for arm, mark in self.marks.items():
            if mark.state in ("frozen", "reset"):
                rows[arm] = max(rows[arm], mark.row + (mark.state == "reset"))
        return np.minimum(rows, self._last)

    def _relative_speed(self, arms: Integers) -> Floats:
        start = np.maximum(self._since_fault, self.window.start)[arms] + 1
        stop = self._last[arms] + 1
        updated = stop > start
        samples = int(np.clip(_SAMPLES // max(len(arms), 1), 2, _SAMPLES_AN_ARM))
        expected = np.zeros(len(arms))
        expected[updated] = self.paths.steady.path_length(
            arms[updated], start[updated], stop[updated], samples
        )
        return totals(self.paths.speed, start, stop) / np.where(expected > 0, expected, np.nan)

    def _evidence_to_halve(self, arms: Integers) -> Floats:
        """At a fixed mean, 1/sd² grows in a straight line with the evidence."""
        belief = self.paths.history.belief[self._last[arms]]
        doubled = belief.updated(belief.mean, belief.evidence)
        needed = 3 * belief.evidence / ((belief.sd / doubled.sd) ** 2 - 1)
        return np.where(self._keeps_evidence(arms), needed, np.nan)

    def _keeps_evidence(self, arms: Integers) -> Flags:
        history, start, last = self.paths.history, self._since_fault[arms], self._last[arms]
        kept = history.belief[last].evidence - history.belief[start].evidence
        added = totals(self.paths.steady.added, start + 1, last + 1)
        keeps = (kept >= MIN_KEPT * added) | (not history.logs_beliefs)
        return keeps & (self.states[arms] != STATES.index("frozen"))
