"""The ruling where arms can be compared: a win, a loss, a tie, a trade, or too early to tell."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from banditcore.arrays import Flags
from banditcore.checks.changes import Change
from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.stopping import MARGIN
from banditcore.decision.traffic import RecentTraffic
from banditcore.inference.posterior import TIE_TOL
from banditcore.logs.vocabulary import is_added_up
from banditcore.text.numbers import percent, plural
from banditcore.text.options import Message, Option
from banditcore.verdict import confounding
from banditcore.verdict.phrases import (
    estimate,
    name,
    odds,
    on_main_metric,
    prior_share,
    record,
    risk_phrase,
)

Action = Literal["stop", "continue", "investigate", "none"]

KEEP_RUNNING = "Keep running"
TOO_EARLY = "It is too early to tell. "
NO_HISTORY = "The log has only totals, so this assumes that nothing changed along the way."


class Ruling(NamedTuple):
    """`decision` is the action in a few words, and `title` a longer form where one is needed."""

    action: Action
    decision: str
    headline: str
    advice: str
    caveats: tuple[str, ...] = ()
    title: str = ""


@dataclass(frozen=True, eq=False)
class Comparing:
    """Speaks of one challenger against the control, or else of the leader against the runner-up."""

    board: Leaderboard
    tolerance: float | None
    traffic: RecentTraffic | None

    @cached_property
    def challenger(self) -> int:
        """The best that does no harm, unless the control is better than all of those."""
        board = self.board
        arms = int(board.standing.candidate), board.leader, board.lead.rival
        return next((arm for arm in arms if arm != board.control), board.leader)

    @cached_property
    def change(self) -> Change:
        return Change.of(self.board, self.challenger)

    def ruling(self) -> Ruling:
        board, standing = self.board, self.board.standing
        caveats = [prior_share(board), confounding.overlap_sentence(board)]
        caveats += [confounding.noise_sentence(board), self._barred_leader(), self._assumption()]
        if not standing.is_settled(self.tolerance):
            ruling = self._undecided()
        elif standing.days_to_wait > 0:
            ruling = self._too_young()
        else:
            ruling = self._kept() if standing.choice == board.control else self._shipped()
            caveats.append(NO_HISTORY if board.evidence.edges.shape[1] <= 2 else "")
        return ruling._replace(caveats=tuple(caveats))

    def apparent(self) -> str:
        """What the figures say, with no claim that they are right."""
        return self._gets("seems to get", opening=False)

    def trade(self) -> str:
        """B gets 16% more conversions, but 13% less revenue per visitor."""
        arm, board = self.challenger, self.board
        harms = [each.phrase() for each in self._guardrails(board.boards.decision.harms[0], arm)]
        return (
            f"{name(board, arm, True)} gets {self.change.phrase(per=False)} than "
            f"{name(board, board.reference)}, but {' and '.join(harms)}."
        )

    def _shipped(self) -> Ruling:
        board = self.board
        decision = f"Ship {name(board, self.challenger)}"
        if board.standing.lead_is_shown:
            cleared = [each for each in board.boards.evidence.metrics if each.role == "guardrail"]
            # A mean can hide a longer tail.
            names = " or ".join(
                "the mean of " * (each.is_amount and not is_added_up(each))
                + board.words.outcomes(each)
                for each in cleared
            )
            limit = " beyond what is allowed" if any(each.margin for each in cleared) else ""
            guarded = f" It shows no harm to {names}{limit}." if cleared else ""
            return Ruling("stop", decision, self._reason(), self._significant() + guarded)
        title = f"{decision}, though its lead is not proven"
        if board.standing.clock.has_ended:
            return Ruling("stop", decision, self._ended(), self._risk(), title=title)
        is_either = board.expected_loss[board.reference] <= self._accepted
        why = "Either will do." if is_either else "Shipping it risks little."
        advice = f"{self._interval()} {self._risk()}"
        return Ruling("stop", decision, f"{self._reason()} {why}", advice, title=title)

    def _kept(self) -> Ruling:
        board, standing = self.board, self.board.standing
        decision = f"Keep {name(board, board.reference)}"
        if self._is_a_trade:
            advice = "The harm is statistically significant, so this does not count as a win."
            return Ruling("stop", decision, self.trade(), advice)
        if standing.lead_is_shown and standing.candidate != board.control:
            advice = "The test reached its planned end before that harm was ruled out."
            return Ruling("stop", decision, self._uncleared(), advice)
        if board.sign * self.change.difference[1:][board.sign > 0] < 0:  # even at its best
            return Ruling("stop", decision, self._reason(), self._significant())
        if harms := self._guardrails(board.boards.decision.harms[0], self.challenger):
            own, worse = name(board, self.challenger, True), harms[0]
            headline = f"{own} gets {worse.phrase()}, and does no better on {self._metric}."
            advice = f"The harm is statistically significant (95% interval: {worse.interval()})."
            return Ruling("stop", decision, headline, advice)
        if standing.clock.has_ended:
            return Ruling("stop", decision, self._ended(), self._interval())
        who = name(board, self.challenger, True) + " shows no"
        who = f"No {board.words.arm} shows a" if len(board.arms) > 2 else who
        headline = f"{who} detectable improvement in {self._metric}. {self._ruled_out()}"
        return Ruling("stop", decision, headline, self._interval())

    def _too_young(self) -> Ruling:
        board, days = self.board, math.ceil(self.board.standing.days_to_wait)
        young = "it" if board.standing.choice == self.challenger else "the test"
        least = plural(board.settings.min_days, "day")
        return Ruling(
            "continue",
            f"Wait {plural(days, 'day')}",
            f"{self._gets()} so far, but {young} has run for under {least}.{self._direction}",
            Message(
                "The evidence would be enough, but weekdays differ and novelty wears off. To "
                "decide sooner, lower ",
                Option("min_days"),
                ".",
            ),
            title=f"Wait {plural(days, 'more day')}",
        )

    def _undecided(self) -> Ruling:
        board, standing = self.board, self.board.standing
        if standing.held[standing.choice]:
            advice = f"More {board.words.pulls} will show whether the harm is real."
            return Ruling("continue", KEEP_RUNNING, self._uncleared(), advice)
        if self._is_a_trade:
            advice = f"The other {board.words.arms} may still beat {name(board, board.reference)}."
            title = f"{KEEP_RUNNING}, but do not ship {name(board, self.challenger)}"
            return Ruling("continue", KEEP_RUNNING, self.trade(), advice, title=title)
        if thin := [arm for arm in (self.challenger, board.reference) if board.prior_driven[arm]]:
            lacking = f"{name(board, thin[0], True)} has {record(board, thin[0])}"
            headline = f"{TOO_EARLY}{lacking}, too little to judge {self._metric}."
        elif standing.lead_is_shown:
            headline = f"{self._reason()} The risk is still more than you accept."
        else:
            chance = "" if self._is_level else " so far, but that could be chance"
            headline = f"{TOO_EARLY}{self._gets()}{chance}.{self._direction}"
        parts = [self._interval()]
        if board.control is None or self.tolerance is not None:
            parts.append(self._risk())
        if standing.choice == standing.candidate and self.tolerance is not None:
            parts.append(f"You accept {risk_phrase(board, self.tolerance, self.traffic)}.")
        elif standing.choice == standing.candidate and standing.risk <= self._accepted:
            rival = (
                name(board, 1 - int(standing.choice), True) if len(board.arms) == 2 else "A rival"
            )
            parts.append(f"{rival} could still be over {MARGIN:.0%} better.")
        return Ruling("continue", KEEP_RUNNING, headline, " ".join(parts))

    def _gets(self, verb: str = "gets", opening: bool = True) -> str:
        board = self.board
        own, other = name(board, self.challenger, opening), name(board, board.reference)
        if self._is_level:
            level = estimate(board, self.challenger)
            return f"{own} and {other} are level on {self._metric}, at {level}"
        if len(board.arms) > 2 and board.control is None:
            other = f"the next best ({other})"
        elif len(board.arms) > 2 and board.leader == board.control:
            own = f"{'The' if opening else 'the'} best challenger, {name(board, self.challenger)},"
        return f"{own} {verb} {self.change.phrase()} than {other}"

    def _reason(self) -> str:
        figures = "" if self._is_level else f": {self.change.against()}"
        return f"{self._gets()}{figures}.{self._direction}"

    def _uncleared(self) -> str:
        board, arm = self.board, self.challenger
        doubts = [
            f"be over {percent(each.metric.margin)} worse on {board.words.metric(each.metric)}"
            if each.metric.margin
            else f"get {each.phrase()}"
            for each in self._guardrails(board.boards.decision.harms[1], arm)
        ]
        return f"{self._gets()}, but it may {' or '.join(doubts)}."

    def _ended(self) -> str:
        board, what = self.board, "difference"
        if len(board.arms) > 2:
            what = "difference between the best two" if board.control is None else "improvement"
        return f"The test ended with no significant {what} in {self._metric}. {self._ruled_out()}"

    def _ruled_out(self) -> str:
        """How much better a challenger may still be. One with less data may reach further."""
        board, is_up = self.board, self.board.sign > 0
        most = board.sign * self.change.lift[1:][is_up]
        if board.control is not None:
            bounds = board.sign * board["lift_high" if is_up else "lift_low"]
            most = float(bounds[~board.standing.barred].max(initial=most))
        if self.change.has_lift and math.isfinite(most):
            return f"{'A gain' if is_up else 'A fall'} of over {percent(most)} is ruled out."
        own = name(board, self.challenger)
        return f"For {own}, the difference is within {self.change.interval()}."

    def _significant(self) -> str:
        board, interval = self.board, self.change.interval()
        beats_all = board.control is None and len(board.arms) > 2
        what = f"Its lead over every other {board.words.arm}" if beats_all else "The difference"
        return f"{what} is statistically significant (95% interval: {interval})."

    def _interval(self) -> str:
        what = "lift" if self.change.has_lift else "difference"
        return f"The {what} has a 95% interval of {self.change.interval()}."

    def _risk(self) -> str:
        board, choice = self.board, int(self.board.standing.choice)
        verb = "Keeping" if choice == board.control else "Shipping"
        risk = risk_phrase(board, float(board.standing.risk), self.traffic)
        return (
            f"The chance that {name(board, choice)} is best{on_main_metric(board)} is "
            f"{odds(board, choice)}. {verb} it now risks {risk}."
        )

    def _barred_leader(self) -> str:
        board = self.board
        if board.leader == self.challenger or not board.standing.barred[board.leader]:
            return ""
        harms = self._guardrails(board.boards.decision.harms[0], board.leader)
        return (
            f"{name(board, board.leader, True)} leads on {self._metric}, but is ruled out: it gets "
            f"{' and '.join(each.phrase() for each in harms)}."
        )

    def _assumption(self) -> str:
        if not self.board.control_is_assumed:
            return ""
        taken = f"{name(self.board, self.board.reference, True)} is taken to be the control. "
        return Message(taken, "Choose another, or none, with ", Option("control"), ".")

    def _guardrails(self, faults: Flags, arm: int) -> list[Change]:
        """The arm's change in each guardrail that it fails by these `faults`."""
        board = self.board
        failed, metrics = np.flatnonzero(faults[:, board.place, arm]), board.boards.evidence.metrics
        return [
            Change.of(board, arm, at) for at in failed.tolist() if metrics[at].role == "guardrail"
        ]

    @property
    def _is_a_trade(self) -> bool:
        """Whether the challenger leads on the main metric, and is barred by another."""
        arm = self.challenger
        return bool(self.board.standing.barred[arm]) and arm == self.board.leader

    @property
    def _is_level(self) -> bool:
        own, other = self.change.means
        return abs(own - other) <= TIE_TOL * abs(other)

    @property
    def _accepted(self) -> float:
        return float(self.tolerance or self.board.standing.default_tolerance)

    @property
    def _metric(self) -> str:
        return self.board.words.metric(self.board.metric)

    @property
    def _direction(self) -> str:
        return "" if self.board.sign > 0 else " Less is better."
