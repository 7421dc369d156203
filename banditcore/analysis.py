"""From a history to everything that the overview, the report and `analyze` say about it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import pandas as pd

from banditcore.checks import AgeLimit, Checkup, Finding, NotChecked, Serving
from banditcore.checks.context import CheckContext
from banditcore.checks.registry import run_all
from banditcore.decision import drivers, phrases
from banditcore.decision.confounding import Confounding, confounding
from banditcore.decision.control import Control
from banditcore.decision.forecast import Forecast, Forecaster
from banditcore.decision.gain import Gain, gain_over_equal_split
from banditcore.decision.leaderboard import Leaderboard, rank_arms, standings_table
from banditcore.decision.stopping import check_tolerance
from banditcore.decision.summary import Summary, summarize
from banditcore.decision.timeline import Timeline, timeline
from banditcore.decision.traffic import RecentTraffic, recent_traffic
from banditcore.decision.unserved import holdup_sentence
from banditcore.decision.verdict import Verdict, is_decided_by_risk, judge
from banditcore.errors import InputError
from banditcore.geometry.paths import measure_paths
from banditcore.history import History
from banditcore.history.periods import Periods
from banditcore.history.recency import last_data
from banditcore.history.strata import strata
from banditcore.inference.ranking import is_pooled
from banditcore.inference.segments import SegmentStandings, segment_standings
from banditcore.text.display import displayed

# One for all groups, or each group's own. A group without one gets its default.
Tolerance = float | Mapping[str | None, float] | None
_MAIN_COLUMNS = ["group", "arm", "pulls", "rate", "lift", "lift_low", "lift_high", "p_best"]


class _Checked:
    checkup: Checkup

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.checkup.findings

    @property
    def faults(self) -> list[Finding]:
        return self.checkup.faults

    @property
    def not_checked(self) -> tuple[NotChecked, ...]:
        return self.checkup.not_checked


@dataclass(frozen=True, eq=False)
class _WholeLog:
    """What is cheaper to work out for all groups at once, on first use."""

    history: History
    leaderboards: tuple[Leaderboard, ...]
    periods: Periods

    @cached_property
    def forecaster(self) -> Forecaster:
        return Forecaster(self.leaderboards)

    @cached_property
    def buying(self) -> tuple[Leaderboard, ...] | None:
        purchases = drivers.purchases(self.history)
        return None if purchases is None else rank_arms(purchases)


@displayed(lambda bandit: bandit.verdict().sentence(), lambda bandit: bandit.leaderboard.table())
@dataclass(frozen=True, eq=False)
class Bandit(_Checked):
    """One group of a log. What a tolerance does not change is worked out once, on first use."""

    whole: _WholeLog
    place: int
    checkup: Checkup

    @property
    def log(self) -> History:
        return self.whole.history

    @property
    def group(self) -> str | None:
        return self.log.group_names[self.place]

    @property
    def leaderboard(self) -> Leaderboard:
        return self.whole.leaderboards[self.place]

    @cached_property
    def history(self) -> History:
        return self.log.group(self.group)

    @cached_property
    def periods(self) -> Periods:
        return self.whole.periods if self.history is self.log else Periods(self.history)

    @property
    def default_tolerance(self) -> float:
        return float(self.leaderboard.standing.default_tolerance)

    @cached_property
    def timeline(self) -> Timeline | None:
        return timeline(self.periods, self.leaderboard)

    @cached_property
    def traffic(self) -> RecentTraffic:
        return recent_traffic(self.leaderboard, self.whole.periods, strata(self.log), self.place)

    @property
    def forecast(self) -> Forecast:
        return self.whole.forecaster(self.leaderboard)

    @cached_property
    def confounding(self) -> Confounding | None:
        """Why plain averages mislead, if they do."""
        return confounding(self.leaderboard, strata(self.log), self.place)

    @property
    def segments(self) -> SegmentStandings | None:
        return segment_standings(self.log).get(self.place)

    @cached_property
    def orders(self) -> drivers.Orders | None:
        buying = self.whole.buying
        return None if buying is None else drivers.orders(self.leaderboard, buying[self.place])

    @cached_property
    def large_values(self) -> str:
        return drivers.large_values_sentence(self.leaderboard, self.log)

    @cached_property
    def prior_sentence(self) -> str:
        return phrases.prior_sentence(self.leaderboard)

    @cached_property
    def gain(self) -> Gain | None:
        """None where there is nothing to split, or where a fault leaves the arms in doubt."""
        if any(finding.stops_a_ship for finding in self.findings):
            return None
        return gain_over_equal_split(self.leaderboard, self.traffic, len(self.log.arms))

    def verdict(self, tolerance: float | None = None, *, detailed: bool = True) -> Verdict:
        """`tolerance` is the expected loss a pull that you accept, in the reward's own units.

        A `detailed` verdict also explains the lead, looks at the recent traffic, and forecasts the
        pulls needed. Its action is the same.
        """
        board = self.leaderboard
        check_tolerance(tolerance, board.is_amount)
        verdict = judge(board, self.checkup, tolerance, self.traffic if detailed else None)
        if not detailed:
            return verdict
        if by_risk := is_decided_by_risk(board):
            verdict = self._explained(verdict)
        if verdict.action != "continue":
            return verdict
        if holdup := holdup_sentence(board, self.traffic, tolerance, self.log):
            return replace(verdict, advice=verdict.advice + " " + holdup)
        return self._with_forecast(verdict, tolerance) if by_risk else verdict

    @cached_property
    def _brief_default(self) -> Verdict:
        return self.verdict(detailed=False)

    def brief_verdict(self, tolerance: float | None = None) -> Verdict:
        """The default is kept, so that one group's tolerance moves at no cost for the others."""
        return self._brief_default if tolerance is None else self.verdict(tolerance, detailed=False)

    def _explained(self, verdict: Verdict) -> Verdict:
        board = self.leaderboard
        # Where the segments are in doubt, the plain averages may be the ones that are right.
        in_doubt = any(fault.kind == "barren" for fault in self.faults)
        remarks = [self.confounding.sentence(board) if self.confounding and not in_doubt else ""]
        if verdict.action != "investigate" and verdict.versus is not None:
            verdict = replace(verdict, expected_lift=phrases.expected_lift(board))
            if self.orders:
                remarks.append(self.orders.sentence(board))
                buyers, size = self.orders.lifts
                verdict = replace(verdict, buyers_lift=buyers, size_lift=size)
            if verdict.ship == verdict.leader and board.leader != board.control:
                remarks.append(phrases.luck_sentence(board, verdict.expected_lift))
            remarks.append(self.large_values)
            remarks.append(phrases.traffic_sentence(board, self.traffic))
        return replace(verdict, caveats=(*filter(None, remarks), *verdict.caveats))

    def _with_forecast(self, verdict: Verdict, tolerance: float | None) -> Verdict:
        board, traffic = self.leaderboard, self.traffic
        if not board.pulls.any():
            return verdict
        if traffic.forgets:
            return replace(verdict, advice=f"{verdict.advice} {phrases.FORGETFUL}")
        outlook = phrases.forecast_sentence(
            board, self.forecast, tolerance, traffic, bool(self.large_values)
        )
        parts = verdict.advice, phrases.control_sentence(board, traffic), outlook
        verdict = replace(verdict, advice=" ".join(filter(None, parts)))
        if math.isinf(needed := self.forecast.pulls_needed(tolerance) * traffic.pulls_a_trial):
            return verdict
        days = needed / traffic.pulls_a_day if traffic.pulls_a_day else None
        return replace(verdict, pulls_needed=math.ceil(needed), days_needed=days)


@displayed(table=lambda analysis: analysis.arms.filter(_MAIN_COLUMNS))
@dataclass(frozen=True, eq=False)
class Analysis(_Checked):
    """All groups of a log. They are separate bandits, never ranked against each other."""

    history: History
    checkup: Checkup
    bandits: tuple[Bandit, ...]
    tolerance: Tolerance

    def bandit(self, group: str | None = None) -> Bandit:
        names = self.history.group_names
        if group is None and len(names) == 1:
            return self.bandits[0]
        if group not in names:
            unknown = "several groups" if group is None else f"no group {group!r}"
            raise InputError(f"The log has {unknown}. Name one, such as group={names[0]!r}.")
        return self.bandits[names.index(group)]

    def tolerance_of(self, group: str | None) -> float | None:
        return self.tolerance.get(group) if isinstance(self.tolerance, Mapping) else self.tolerance

    @cached_property
    def verdicts(self) -> tuple[Verdict, ...]:
        return tuple(bandit.verdict(self.tolerance_of(bandit.group)) for bandit in self.bandits)

    @cached_property
    def summary(self) -> Summary:
        """Each group's status. It works out no forecast, so it is quick for thousands of groups."""
        return self._summary_of([b.brief_verdict(self.tolerance_of(b.group)) for b in self.bandits])

    def _summary_of(self, verdicts: Sequence[Verdict]) -> Summary:
        by_group = dict(zip(self.history.group_names, verdicts, strict=True))
        return summarize(by_group, self.findings, last_data(self.history))

    @cached_property
    def arms(self) -> pd.DataFrame:
        """One row an arm: by group, best first. `alpha` and `beta`, or `mu` and `sigma` for
        amounts, are the bandit's own belief."""
        history, paths = self.history, measure_paths(self.history)
        standings = standings_table(self.bandits[0].whole.leaderboards)
        names = {"group": pd.Series(history.groups, dtype=object), "arm": history.arms}
        own = pd.DataFrame(names | history.belief[history.last].columns()).iloc[standings.index]
        measures = {"entropy": paths.final_entropy, "path_length": paths.path_length}
        return own.join([standings, pd.DataFrame(measures)]).reset_index(drop=True)

    def sentence(self) -> str:
        """The verdict, or for several groups how many need attention."""
        return self.summary.sentence if len(self.bandits) > 1 else self.verdicts[0].sentence()

    def findings_table(self) -> pd.DataFrame:
        columns = ["severity", "check", "group", "arm", "step", "time", "message", "advice"]
        return pd.DataFrame([finding.to_dict() for finding in self.findings], columns=columns)

    def to_dict(self) -> dict[str, Any]:
        """Plain values for strict JSON, with None for what is unknown."""
        reading, summary = self.history.reading, self._summary_of(self.verdicts)
        statuses = {each.group: each.to_dict() for each in summary.groups}
        return {
            "summary": summary.to_dict(),
            "verdicts": [
                {
                    "group": bandit.group,
                    **verdict.to_dict(),
                    **statuses[bandit.group],
                    "gain": bandit.gain and bandit.gain.to_dict(),
                }
                for bandit, verdict in zip(self.bandits, self.verdicts, strict=True)
            ],
            "arms": records(self.arms),
            "segments": [
                {"group": bandit.group, **segment}
                for bandit in self.bandits
                if bandit.segments
                for segment in bandit.segments.to_records()
            ],
            "findings": [finding.to_dict() for finding in self.findings],
            "not_checked": [gap.to_dict() for gap in self.not_checked],
            "skipped_rows": {
                "count": reading.skipped.count,
                "examples": reading.skipped.examples(),
            },
            "reading": {
                "shape": reading.shape,
                "sentence": reading.sentence,
                "notes": list(reading.notes),
                "prior": "pooled" if is_pooled(self.history) else reading.prior_source,
            },
        }


def analyze(
    history: History,
    *,
    served_by: str | None = None,
    floor: float = 0.0,
    lag: float = 0.0,
    tolerance: Tolerance = None,
    control: Control = None,
    max_age: str | timedelta | None = None,
    now: datetime | None = None,
) -> Analysis:
    """Rank the arms of each group, run the checks, and say whether to stop.

    `served_by`, with `floor` and `lag`, declares the serving policy for the traffic audit.
    `tolerance` is the expected loss at which to stop; by default about 1% of the leader's mean.
    `control` is the arm that lifts are over: by default one named like "control", and "" for none.
    For either, a mapping gives the groups that it names a value each.
    With `max_age`, such as "2d", a log or a group with no data that recent at `now` gets a warning.
    """
    if not isinstance(history, History):
        raise InputError("analyze takes a history: read the log with read_log first.")
    by_group = tolerance if isinstance(tolerance, Mapping) else {history.group_names[0]: tolerance}
    if unknown := set(by_group).difference(history.group_names):
        raise InputError(f"The log has no group {min(map(str, unknown))!r} to give a tolerance.")
    for each in by_group.values():
        check_tolerance(each, history.is_amount)
    if served_by is None and (floor or lag):
        raise InputError("A floor or a lag describes the serving policy, so name that too.")
    serving = None if served_by is None else Serving(served_by, floor, lag)
    leaderboards = rank_arms(history, control)
    context = CheckContext(history, serving, None if max_age is None else AgeLimit.of(max_age, now))
    whole, checkup = _WholeLog(history, leaderboards, context), run_all(context)
    checkups = checkup.by_group(history.group_names).values()
    bandits = tuple(Bandit(whole, place, own) for place, own in enumerate(checkups))
    return Analysis(history, checkup, bandits, tolerance)


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows for strict JSON: whole counts as integers, and None for NaN or infinity."""

    def plain(name: str) -> list[Any]:
        values = table[name].tolist()
        if table[name].dtype.kind != "f":
            return values
        if name in ("pulls", "successes"):
            values = [int(value) if value.is_integer() else value for value in values]
        return [value if math.isfinite(value) else None for value in values]

    names = list(table.columns)
    return [dict(zip(names, row, strict=True)) for row in zip(*map(plain, names), strict=True)]
