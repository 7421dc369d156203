"""One bandit's standing in plain words: who leads, by how much, and what to do about it."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from banditcore.arrays import Flags
from banditcore.checks.finding import Checkup, Finding
from banditcore.checks.guardrails import change_phrase
from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.stopping import MARGIN
from banditcore.decision.traffic import RecentTraffic
from banditcore.inference.posterior import TIE_TOL
from banditcore.text.display import displayed
from banditcore.text.numbers import plural
from banditcore.text.options import Message, Option
from banditcore.text.rewards import lift_span, mean_text
from banditcore.verdict import confounding
from banditcore.verdict.phrases import (
    best_on_evidence,
    estimate,
    lead_phrase,
    name,
    odds,
    outcome_nouns,
    prior_share,
    record,
    risk_phrase,
)

Action = Literal["stop", "continue", "investigate", "none"]

NO_HISTORY = "That takes the baseline to have held still, which this log cannot show."
_NUMBERS = dict(enumerate(("one", "two", "three", "four", "five"), 1))


@displayed()
@dataclass(frozen=True)
class Verdict:
    """All text is plain, and may quote names from the log. `title` is the action in words.

    `ship` is the arm to serve after a stop. The lifts are the leader's over `versus`: the control,
    or else the runner-up. `expected_lift` has the leader's luck taken out. For amounts that are
    mostly zero, `buyers_lift` and `size_lift` compound to the lift.
    """

    action: Action
    headline: str
    title: str
    advice: str
    caveats: tuple[str, ...]
    leader: str | None
    expected_loss: float | None
    tolerance: float
    metric: str = "reward"
    control: str | None = None
    clear_winner: bool = False
    ship: str | None = None
    versus: str | None = None
    lift: float | None = None
    lift_low: float | None = None
    lift_high: float | None = None
    expected_lift: float | None = None
    buyers_lift: float | None = None
    size_lift: float | None = None
    pulls_needed: int | None = None
    days_needed: float | None = None

    def sentence(self) -> str:
        return f"{self.headline} {self.title}"

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "caveats": list(self.caveats)}


class _Ruling(NamedTuple):
    action: Action
    headline: str
    title: str
    advice: str
    caveats: tuple[str, ...] = ()


def judge(
    board: Leaderboard,
    checkup: Checkup,
    tolerance: float | None = None,
    traffic: RecentTraffic | None = None,
) -> Verdict:
    """Apply the stopping rule, if the data can be trusted. `traffic` only words the risk."""
    faults = checkup.faults
    blocker = next((fault for fault in faults if fault.undermines_ranking), None)
    unranked = _nothing_to_rank(board)
    doubt = unranked or _led_by_prior(board) or _no_overlap(board)
    if blocker:
        headline = doubt.headline if doubt else f"{_leads(board)}, if the log can be trusted."
        is_problem = blocker.reaches("problem")
        title = "Fix the problem first." if is_problem else "Do not ship on these figures."
        ruling = _Ruling("investigate", headline, title, f"{blocker.title}. " + blocker.advice)
    else:
        ruling = doubt or _by_risk(
            board, tolerance, traffic, warned=any(each.check != "guardrails" for each in faults)
        )
    if stale := next((each for each in checkup.findings if each.check == "stale"), None):
        ruling = _without_more_data(ruling, stale)
    compared = not (unranked or board.apart[board.lead.rival])
    lift, low, high = (x if compared and math.isfinite(x) else None for x in board.lead.lift)
    return Verdict(
        ruling.action,
        f"{ruling.headline} {_tally(faults)}",
        ruling.title,
        ruling.advice,
        tuple(filter(None, ruling.caveats)),
        leader=None if unranked else board.arms[board.leader],
        expected_loss=None if unranked else float(board.expected_loss[board.leader]),
        tolerance=float(tolerance or board.standing.default_tolerance),
        metric=board.metric.name,
        control=None if board.control is None else board.arms[board.control],
        clear_winner=bool(board.standing.clear_winner) and not (doubt or blocker),
        ship=board.arms[board.standing.choice] if ruling.action == "stop" else None,
        versus=board.arms[board.lead.rival] if compared else None,
        lift=lift,
        lift_low=low,
        lift_high=high,
    )


def is_decided_by_risk(board: Leaderboard) -> bool:
    """Whether more of the same traffic is what the verdict waits for."""
    return bool(board.standing.ranked) and not confounding.blocks_a_stop(board)


def _leads(board: Leaderboard) -> str:
    return f"{name(board, board.leader, True)} leads at {estimate(board, board.leader)}"


def _nothing_to_rank(board: Leaderboard) -> _Ruling | None:
    if board.standing.ranked:
        return None
    overall = board.estimate.lifetime.totals.sum(-1)
    if overall.pulls <= 0 and (board.pooled or not board.is_amount):
        advice = "Any ranking would be the prior alone. Check that pulls are being logged."
        return _Ruling("none", "No arm has been pulled yet.", "Nothing to decide yet.", advice)
    if overall.pulls > 0 and not overall.varies:
        pulls = plural(board.pulls.sum(), "pull")
        if board.is_amount:
            headline = f"Every reward in {pulls} has been {mean_text(float(overall.mean), True)}."
            advice = "If you expected them to vary by now, check that rewards reach the log."
        elif overall.mean < 0.5:
            one, many = outcome_nouns(board)
            headline = f"No arm has had {'a' if board.sign > 0 else 'an'} {one} in {pulls}."
            advice = (
                f"In any ranking the prior would be doing the talking. If you expected {many} by "
                "now, check that rewards reach the log."
            )
        else:
            headline = f"No arm has had a failure in {pulls}."
            advice = (
                "If you expected failures by now, check that pulls without a reward are logged."
            )
        return _Ruling("continue", headline, "No leader yet.", advice)
    if len(board.arms) > 1:
        return None
    low, high = (mean_text(board[f"anytime_{end}"][0], board.is_amount) for end in ("low", "high"))
    headline = f"{name(board, 0, True)} is the only arm, at {estimate(board, 0)}."
    has = f"It has {record(board, 0)}, and its" if board.pulls[0] > 0 else "Its"
    advice = f"{has} average is probably between {low} and {high}."
    return _Ruling("none", headline, "Nothing to compare.", advice)


def _led_by_prior(board: Leaderboard) -> _Ruling | None:
    if not board.prior_driven[leader := int(board.standing.candidate)]:
        return None
    return _Ruling(
        "continue",
        f"{name(board, leader, True)} ranks first at {estimate(board, leader)}, but the prior is "
        f"doing the talking: it has {record(board, leader)}.",
        "Keep running.",
        "Do not ship it until its own data outweighs the prior.",
        (best_on_evidence(board),),
    )


def _no_overlap(board: Leaderboard) -> _Ruling | None:
    if not confounding.blocks_a_stop(board):
        return None
    return _Ruling(
        "continue",
        f"{_leads(board)}, but it was {confounding.no_overlap_phrase(board)}.",
        "Serve them side by side.",
        "Arms with no overlap cannot be compared without assuming a steady baseline: the "
        "difference could be one of days or visitors, and not of arms. Split the same traffic "
        "between them for a while.",
    )


def _by_risk(
    board: Leaderboard, tolerance: float | None, traffic: RecentTraffic | None, warned: bool
) -> _Ruling:
    standing, leader = board.standing, board.leader
    risk, choice = risk_phrase(board, board.expected_loss[leader], traffic), int(standing.choice)
    stake = f"{'Keeping' if leader == board.control else 'Shipping'} it now risks {risk}"
    if choice != leader:
        kept = risk_phrase(board, float(standing.risk), traffic)
        stake = f"That is no shown win. Keeping {name(board, choice)} risks {kept}"
    headline = f"{_leads(board)}, {lead_phrase(board)}. {stake}."
    if trade := _trade(board, leader, board.boards.decision.harms[0]):
        headline = trade
    gaps = np.abs(board.rate - board.rate[leader])
    level = np.flatnonzero((gaps <= TIE_TOL * abs(board.rate[leader])) & ~board.prior_driven)
    if len(level) > 1:
        others = name(board, board.ranking[1]) if len(level) == 2 else None
        headline = (
            f"{name(board, leader, True)} and {others or plural(len(level) - 1, 'other arm')} are "
            f"level at {estimate(board, leader)}. Shipping one now risks {risk}."
        )
    has = f"{record(board, leader)}, and " if board.pulls[leader] > 0 else ""
    chances = f"{name(board, leader, True)} has {has}a P(best) of {odds(board, leader)}."
    caveats = [prior_share(board), confounding.overlap_sentence(board)]
    caveats.append(confounding.noise_sentence(board))
    if traffic and traffic.by_visitor:
        caveats.append("Each visitor counts once, so estimates and risks are for visitors.")
    if board.control is not None and board.control_is_assumed:
        taken = f"{name(board, board.control, True)} is taken for the control, as the first of a "
        caveats.append(
            Message(taken + "fixed split. Name another, or none, with ", Option("control"), ".")
        )
    accepted = float(tolerance or standing.default_tolerance)
    if standing.is_settled(tolerance) and standing.days_to_wait > 0:
        wait = plural(math.ceil(standing.days_to_wait), "more day")
        advice: str = Message(
            f"{chances} The evidence would be enough, but the test is too young: weekdays differ, "
            f"and what is new wears off. Wait {wait}, or lower ",
            Option("min_days"),
            ".",
        )
        return _Ruling("continue", headline, "Keep running.", advice, tuple(caveats))
    if not standing.stops(tolerance):
        advice = f"{chances} {_what_is_missing(board, accepted, traffic)}"
        return _Ruling("continue", headline, "Keep running.", advice, tuple(caveats))

    title = (
        f"You can stop and {'keep' if choice == board.control else 'ship'} {name(board, choice)}"
    )
    if warned:
        title += ", unless a warning changes your mind"
    elif board.control is None and not standing.clear_winner:
        title += ", though it is no clear winner"
    if board.evidence.edges.shape[1] <= 2:
        caveats.append(NO_HISTORY)
    advice = f"{_why_stop(board, accepted)} {chances}"
    return _Ruling("stop", headline, f"{title}.", advice, tuple(caveats))


def _trade(board: Leaderboard, arm: int, faults: Flags) -> str:
    """What the arm gains, and the guardrails that it fails by these `faults`. Empty with none."""
    metrics = board.boards.evidence.metrics
    failed = np.flatnonzero(faults[:, board.place, arm]).tolist()
    losses = [change_phrase(board, at, arm) for at in failed if metrics[at].role == "guardrail"]
    if not losses:
        return ""
    return (
        f"{name(board, arm, True)} has {change_phrase(board, 0, arm)} than "
        f"{name(board, board.reference)}, but {' and '.join(losses)}."
    )


def _without_more_data(ruling: _Ruling, stale: Finding) -> _Ruling:
    """A bandit that gets no data cannot be told to keep running. Other rulings gain a caveat."""
    if ruling.action != "continue":
        return ruling._replace(caveats=(f"{stale.title}. {stale.message}", *ruling.caveats))
    return ruling._replace(
        action="investigate" if stale.reaches("warning") else "none",
        title=f"{stale.title}, with no decision reached.",
        advice=f"{stale.message} {stale.advice}",
    )


def _what_is_missing(board: Leaderboard, tolerance: float, traffic: RecentTraffic | None) -> str:
    standing, choice = board.standing, int(board.standing.choice)
    if standing.held[choice]:
        trade = _trade(board, choice, board.boards.decision.harms[1])
        return f"{trade} That harm is not yet shown to be within what is allowed."
    if choice != standing.candidate:
        return (
            f"It is not yet shown to beat {name(board, choice)}, nor is the difference known to be "
            "too small to matter."
        )
    if standing.risk > tolerance:
        return f"The risk must fall to the tolerance: {risk_phrase(board, tolerance, traffic)}."
    return f"The risk is small, but another arm could still be over {MARGIN:.0%} better."


def _why_stop(board: Leaderboard, tolerance: float) -> str:
    standing, rival = board.standing, board.lead.rival
    if standing.barred[board.leader]:
        best = name(board, int(standing.choice))
        return f"An arm that harms a guardrail is not shipped. Of the rest, {best} is the choice."
    if standing.clock.has_ended and not standing.lead_is_shown:
        _, low, high = board.lead.lift
        ruled_out = f" A lift outside {lift_span(low, high)} is ruled out." * math.isfinite(low)
        return f"The test has reached its planned end with no significant difference.{ruled_out}"
    if standing.lead_is_shown and standing.choice != board.leader:
        trade = _trade(board, board.leader, board.boards.decision.harms[1])
        return f"{trade} The test has ended, and that harm was not ruled out."
    if standing.lead_is_shown:
        is_challenger = rival == board.control or len(board.arms) == 2
        beaten = name(board, rival) if is_challenger else "every other arm"
        return f"It is shown to beat {beaten}, however often you have looked."
    if standing.choice != board.leader:
        return "There is no detectable difference, and the risk is within the tolerance."
    if board.expected_loss[rival] <= tolerance:
        return f"There is no detectable difference from {name(board, rival)}, so either will do."
    return (
        f"Its lead over {name(board, rival)} could still be chance, but the risk is within the "
        "tolerance: an arm that beats it is unlikely to do so by much."
    )


def _tally(faults: list[Finding]) -> str:
    found = Counter(fault.severity for fault in faults)
    parts = [
        f"one {severity}" if number == 1 else f"{_NUMBERS.get(number, number)} {severity}s"
        for severity in ("problem", "warning")
        if (number := found[severity])
    ]
    return f"{' and '.join(parts).capitalize()}." if parts else "No warnings."
