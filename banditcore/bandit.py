"""One group of an analysed log: its verdict, and all that explains it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

from banditcore.checks import Checkup, Finding, NotChecked
from banditcore.decision.design_names import FIXED
from banditcore.decision.forecast import YEAR, Forecast, Forecaster
from banditcore.decision.gain import Gain, gain_over_equal_split
from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.next_split import Designs, NextSplit, next_splits
from banditcore.decision.ranking import stays_nearly_even
from banditcore.decision.stopping import check_tolerance
from banditcore.decision.timeline import Timeline, timeline
from banditcore.decision.traffic import RecentTraffic, recent_traffic
from banditcore.evidence.gather import evidence_of, stay_on_one_arm
from banditcore.history import History
from banditcore.history.periods import Periods
from banditcore.inference.segments import SegmentStandings
from banditcore.text.display import displayed
from banditcore.verdict import drivers, outlook, phrases
from banditcore.verdict.confounding import Confounding, blocks_a_stop, confounding
from banditcore.verdict.holdout import Holdout, against_holdout
from banditcore.verdict.planned_end import reads_differently_if_finished
from banditcore.verdict.ruling import Verdict, is_decided_by_risk, judge
from banditcore.verdict.scope import covariates_sentence, scope_sentence
from banditcore.verdict.unserved import holdup_sentence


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
    def designs(self) -> Designs:
        return Designs(self.history, self.leaderboards)

    @cached_property
    def forecaster(self) -> Forecaster:
        return Forecaster(self.leaderboards, self.designs, self.traffic)

    @cached_property
    def traffic(self) -> Callable[[int], RecentTraffic]:
        """A cached function from a group's index to its recent traffic."""
        boards, periods, log = self.leaderboards, self.periods, self.history
        return cache(lambda at: recent_traffic(boards[at], periods, stay_on_one_arm(log, at), at))


@displayed(lambda bandit: bandit.verdict().sentence(), lambda bandit: bandit.leaderboard.table())
@dataclass(frozen=True, eq=False)
class Bandit(Checked):
    """One group of a log. Results that do not depend on the tolerance are cached on first use."""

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

    @property
    def traffic(self) -> RecentTraffic:
        return self.whole.traffic(self.place)

    def forecast(self, tolerance: float | None = None, design: str | None = None) -> Forecast:
        """How many more pulls a decision needs, under `design` or else that of `next_split`."""
        return self.whole.forecaster(self.place, tolerance, design)

    @cached_property
    def confounding(self) -> Confounding | None:
        """Why plain averages mislead, if they do."""
        visitors = evidence_of(self.log).visitors
        returns = (
            visitors and visitors.count[self.place] < visitors.total(visitors.pulls)[self.place]
        )
        kept = self.log.reading.reduced
        return confounding(self.leaderboard, kept.has_returns if kept else bool(returns))

    @property
    def segments(self) -> SegmentStandings | None:
        return self.leaderboard.segments

    @cached_property
    def orders(self) -> drivers.Orders | None:
        return drivers.orders(self.leaderboard)

    @cached_property
    def large_values(self) -> str:
        """A sentence on large values that dominate the variance or the lead, or "" if none do."""
        if not self.log.is_amount or self.leaderboard.metric.cap or self.log.logs_beliefs:
            return ""
        offer = drivers.cap_offer(self.leaderboard, self.history)
        return offer or drivers.large_values_sentence(self.leaderboard, self.log)

    @cached_property
    def holdout(self) -> Holdout | None:
        """All other arms together, compared with an arm that is named as a holdout. None if a
        finding puts the ranking in doubt."""
        if any(finding.undermines_ranking for finding in self.findings):
            return None
        return against_holdout(self.leaderboard)

    @cached_property
    def prior_sentence(self) -> str:
        return phrases.prior_sentence(self.leaderboard)

    @cached_property
    def gain(self) -> Gain | None:
        """The gain over an equal split. None if there is no traffic to split, or if a finding puts
        the ranking in doubt."""
        if any(finding.undermines_ranking for finding in self.findings):
            return None
        if self.history.reading.stated.get("among_buyers"):  # buyers are no traffic
            return None
        return gain_over_equal_split(self.leaderboard, self.traffic)

    @property
    def gain_sentence(self) -> str:
        """Empty for a test that has had an equal split all along."""
        is_even = stays_nearly_even(self.leaderboard.evidence)[0]
        return "" if is_even or not self.gain else self.gain.sentence()

    @property
    def is_in_doubt(self) -> bool:
        """Whether a fault, or arms that never ran together, could change which is best."""
        is_undermined = any(finding.undermines_ranking for finding in self.findings)
        board = self.leaderboard
        return is_undermined or (bool(board.standing.ranked) and blocks_a_stop(board))

    def end_matters(self, tolerance: float | None = None) -> bool:
        """Whether reaching a planned end would change the verdict. A bandit has no such end."""
        board = self.leaderboard
        is_test = self.whole.designs[board].name in ("even", FIXED) and not self.is_in_doubt
        return is_test and reads_differently_if_finished(board, tolerance)

    def next_split(self, tolerance: float | None = None) -> NextSplit:
        """Each arm's share of the traffic from now on."""
        boards, designs = [self.leaderboard], self.whole.designs
        return next_splits(boards, designs, [tolerance], [self.is_in_doubt])[0]

    def next_split_sentence(self, tolerance: float | None = None) -> str:
        return outlook.split_sentence(self.leaderboard, self.next_split(tolerance))

    def verdict(self, tolerance: float | None = None, *, detailed: bool = True) -> Verdict:
        """`tolerance` is the expected loss a pull that you accept, in the reward's own units.

        A `detailed` verdict also explains the lead, looks at the recent traffic, and forecasts the
        pulls needed. Its action is the same.
        """
        board = self.leaderboard
        check_tolerance(tolerance, board.is_amount)
        verdict = judge(board, self.checkup, tolerance, self.traffic if detailed else None)
        has_ended = bool(self.leaderboard.standing.clock.has_ended)
        verdict = replace(verdict, scope=scope_sentence(self.log, self.group, has_ended))
        if not detailed:
            return verdict
        if by_risk := is_decided_by_risk(board):
            verdict = self._explained(verdict)
        if verdict.action != "continue":
            return verdict
        standing = self.leaderboard.standing
        if by_risk and standing.is_settled(tolerance):
            days, daily = float(math.ceil(standing.days_to_wait)), self.traffic.pulls_a_day
            return replace(
                verdict, days_needed=days, pulls_needed=math.ceil(days * daily) if daily else None
            )
        if holdup := holdup_sentence(board, self.traffic, tolerance, self.log):
            return replace(verdict, advice=verdict.advice + " " + holdup)
        return self._with_forecast(verdict, tolerance) if by_risk else verdict

    @cached_property
    def _brief_default(self) -> Verdict:
        return self.verdict(detailed=False)

    def brief_verdict(self, tolerance: float | None = None) -> Verdict:
        """The verdict without details. It is cached for the default tolerance, so that changing one
        group's tolerance does not recompute the other groups."""
        return self._brief_default if tolerance is None else self.verdict(tolerance, detailed=False)

    def _explained(self, verdict: Verdict) -> Verdict:
        board = self.leaderboard
        # While the segments are in doubt, the plain averages may be the ones that are right.
        is_told = not any(f.check == "segments" and f.undermines_ranking for f in self.findings)
        remarks = [self.confounding.sentence(board) if self.confounding and is_told else ""]
        if verdict.action != "investigate" and verdict.versus is not None:
            verdict = replace(verdict, expected_lift=phrases.expected_lift(board))
            if self.orders:
                remarks.append(self.orders.sentence(board))
                buyers, size = self.orders.lifts
                verdict = replace(verdict, buyers_lift=buyers, size_lift=size)
            if verdict.ship == verdict.leader and board.leader != board.control:
                remarks.append(phrases.luck_sentence(board, verdict.expected_lift))
            if verdict.action == "continue" and board.is_late and board.settings.delay is None:
                remarks.append(phrases.UNKNOWN_DELAY)
            remarks += [self.large_values, covariates_sentence(self.log)]
            remarks.append(phrases.traffic_sentence(board, self.traffic))
        return replace(verdict, caveats=(*filter(None, remarks), *verdict.caveats))

    def _with_forecast(self, verdict: Verdict, tolerance: float | None) -> Verdict:
        board, traffic = self.leaderboard, self.traffic
        if not board.pulls.any():
            return verdict
        if traffic.forgets:
            return replace(verdict, advice=f"{verdict.advice} {outlook.FORGETFUL}")
        standing = board.standing
        if standing.held.any() and standing.but(held=standing.barred).is_settled(tolerance):
            return verdict  # only a guardrail is pending, and the forecast does not model those
        found, is_fragile = self.forecast(tolerance), bool(self.large_values)
        bet = outlook.best_bet(board, self.findings, is_fragile)
        days = found.typical / traffic.pulls_a_day if traffic.pulls_a_day else None
        if math.isinf(found.typical) or (days or 0) > YEAR:
            even = self.forecast(tolerance, "even")
            wait = outlook.out_of_reach_sentence(board, found, even, traffic, is_fragile, bet)
            verdict = replace(verdict, over_a_year=days is not None)
        else:
            wait = outlook.forecast_sentence(board, found, traffic, bet)
            verdict = replace(verdict, pulls_needed=math.ceil(found.typical), days_needed=days)
        starved = outlook.control_sentence(board, traffic)
        return replace(verdict, advice=verdict.advice + f" {starved}".rstrip() + " " + wait)
