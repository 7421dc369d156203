"""The sentences on what comes next: the split to serve, and the wait for a decision."""

import math

from banditcore.decision.design_names import FIXED, IN_A_SENTENCE
from banditcore.decision.forecast import Forecast
from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.next_split import NextSplit
from banditcore.decision.traffic import RecentTraffic
from banditcore.text.durations import DAY, duration
from banditcore.text.names import listed
from banditcore.text.numbers import percent, roughly
from banditcore.verdict.phrases import name

LONG_WAIT = 10  # times the pulls so far
MIN_CONTROL_SHARE = 0.2  # a split of 20 to 80 has two thirds of the power of an even one
FORGETFUL = "This bandit forgets old pulls, so waiting may never lower the risk much."


def split_sentence(board: Leaderboard, found: NextSplit) -> str:
    """Why the shares are what they are."""
    if len(board.arms) < 2:
        return "The only arm gets all the traffic."
    if found.floor * len(board.arms) >= 1:
        return f"A floor of {100 * found.floor:g}% leaves room only for an even split."
    if found.basis == "doubt":
        how = "as it is" if found.design == FIXED else "even"
        return f"The figures are in doubt, so the split is kept {how} and no arm is starved."
    if found.basis == "stop":
        rest = f", but for the floor of {100 * found.floor:g}% an arm" if found.floor else ""
        chosen = name(board, int(board.standing.choice))
        return f"The test can stop, so {chosen} gets all the traffic{rest}."
    text = f"The test goes on under {_design_phrase(found.design, found.floor)}."
    if harmful := [arm for arm, out in zip(board.arms, board.standing.barred, strict=True) if out]:
        gets = "only the floor" if found.floor else "no traffic"
        text += f" For harming a guardrail, {listed(harmful)} will get {gets}."
    return text


def _design_phrase(design: str, floor: float) -> str:
    has_floor = floor and design != "even"
    return IN_A_SENTENCE[design] + (f" with a floor of {100 * floor:g}%" if has_floor else "")


def control_sentence(board: Leaderboard, traffic: RecentTraffic) -> str:
    """Empty unless a win over the control waits on a control that is seldom served."""
    recent = traffic.pulls
    if (
        board.standing.choice == board.standing.candidate
        or board.control is None
        or not recent.any()
    ):
        return ""
    if (share := recent[board.control] / recent.sum()) >= MIN_CONTROL_SHARE / 2:
        return ""
    return (
        f"The control gets {percent(share)} of recent traffic, too little to show a win soon: give "
        f"it a floor of {MIN_CONTROL_SHARE:.0%} or more."
    )


def forecast_sentence(
    board: Leaderboard,
    outlook: Forecast,
    tolerance: float | None,
    traffic: RecentTraffic,
    is_fragile: bool,
) -> str:
    """A leader is not offered as the best bet if its lead `is_fragile`."""
    typical, slow = (outlook.pulls_needed(tolerance, share) for share in (0.5, 0.8))
    furthest = outlook.extra_pulls[:, -1].min()
    typical, slow, furthest = (each * traffic.pulls_a_trial for each in (typical, slow, furthest))
    best_bet = f" If you cannot wait, {name(board, board.leader)} is the best bet."
    meanwhile = "" if is_fragile else best_bet
    if math.isinf(typical):
        return f"Getting there would probably take over {roughly(furthest)} more pulls.{meanwhile}"
    daily = traffic.pulls_a_day
    wait = f" ({duration(DAY * typical / daily)} at recent traffic)" if daily else ""
    split = "stays evenly split" if outlook.even_split else "favours the likely winners"
    unlucky = roughly(math.ceil(min(slow, furthest)))
    tail = f"; one time in five, over {unlucky}" if slow > typical else ""
    return (
        f"If traffic {split}, getting there takes roughly {roughly(math.ceil(typical))} more "
        f"pulls{wait}{tail}.{meanwhile if typical > LONG_WAIT * board.pulls.sum() else ''}"
    )
