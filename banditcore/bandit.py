"""One group of an analysed log: its verdict, and all that explains it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from banditcore.checks import Checkup, Finding, NotChecked
from banditcore.decision import drivers, phrases
from banditcore.decision.confounding import Confounding, confounding
from banditcore.decision.forecast import Forecast, Forecaster
from banditcore.decision.gain import Gain, gain_over_equal_split
from banditcore.decision.leaderboard import Leaderboard, rank_arms
from banditcore.decision.stopping import check_tolerance
from banditcore.decision.timeline import Timeline, timeline
from banditcore.decision.traffic import RecentTraffic, recent_traffic
from banditcore.decision.unserved import holdup_sentence
from banditcore.decision.verdict import Verdict, is_decided_by_risk, judge
from banditcore.history import History
from banditcore.history.periods import Periods
from banditcore.history.strata import strata
from banditcore.inference.segments import SegmentStandings, segment_standings
from banditcore.text.display import displayed


class Checked:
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
class WholeLog:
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
class Bandit(Checked):
    """One group of a log. What a tolerance does not change is worked out once, on first use."""

    whole: WholeLog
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
