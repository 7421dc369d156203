"""The sentences on what comes next: the split to serve, and the wait for a decision."""

import math
from collections.abc import Sequence

from banditcore.arrays import Floats
from banditcore.checks.finding import Finding
from banditcore.decision.design_names import FIXED, IN_A_SENTENCE
from banditcore.decision.designs import CONTROL_SHARE
from banditcore.decision.forecast import YEAR, Forecast
from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.next_split import NextSplit
from banditcore.decision.traffic import RecentTraffic
from banditcore.text.durations import DAY, duration
from banditcore.text.names import listed
from banditcore.text.numbers import percent, plural, roughly
from banditcore.text.options import Message, Option
from banditcore.verdict.phrases import name

LONG_WAIT = 10  # times the pulls so far
MIN_CONTROL_SHARE = 0.2  # a split of 20 to 80 has two thirds of the power of an even one
FORGETFUL = "This bandit forgets old pulls, so waiting may never lower the risk much."


def split_sentence(board: Leaderboard, found: NextSplit) -> str:
    """Why the shares are what they are."""
    if len(board.arms) < 2:
        return f"The only {board.words.arm} gets all the traffic."
    if found.floor * len(board.arms) >= 1:
        return f"A floor of {100 * found.floor:g}% leaves room only for an even split."
    if found.basis == "doubt":
        how = "as it is" if found.design == FIXED else "even"
        return f"The figures are in doubt, so the split is kept {how} until that is settled."
    if found.basis == "stop":
        rest = (
            f", but for the floor of {100 * found.floor:g}% for each other {board.words.arm}"
            if found.floor
            else ""
        )
        chosen = name(board, int(board.standing.choice))
        return f"The test can stop, so {chosen} gets all the traffic{rest}."
    design = _design_phrase(found.design, found.floor, board, found.shares)
    text = f"From now on, the test should use {design}."
    if harmful := [arm for arm, out in zip(board.arms, board.standing.barred, strict=True) if out]:
        gets = "only the floor" if found.floor else "no traffic"
        text += f" For harming a guardrail, {listed(harmful)} will get {gets}."
    return text


def _design_phrase(
    design: str, floor: float, board: Leaderboard, shares: Floats | None = None
) -> str:
    """`shares` show whether the control is still kept served."""
    terms = [f"a floor of {100 * floor:g}%"] if floor and design != "even" else []
    least = min(CONTROL_SHARE, 1 / len(board.arms))
    is_challenged = board.standing.choice != board.standing.candidate
    is_kept = shares is None or shares[board.control or 0] > 0.999 * least
    if "thompson" in design and is_challenged and is_kept and floor < least:
        terms.append(f"at least {100 * least:.2g}% for the control")
    return IN_A_SENTENCE[design] + (f" ({', '.join(terms)})" if terms else "")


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


def forecast_sentence(board: Leaderboard, found: Forecast, traffic: RecentTraffic, bet: str) -> str:
    typical, slow, daily = found.typical, found.slow, traffic.pulls_a_day
    if found.has_an_end and daily and typical >= found.furthest:
        left = plural(math.ceil(round(found.furthest / daily, 1)), "day")
        return f"It will probably run to its planned end, in {left}."
    wait = f" ({duration(DAY * typical / daily)} at recent traffic)" if daily else ""
    tail = ""
    if found.has_an_end and slow >= found.furthest:
        tail = ", or until the planned end at the latest"
    elif daily and slow > YEAR * daily:
        tail = ". There is a one in five chance that it takes over a year"
    elif (most := roughly(math.ceil(min(slow, found.furthest)))) != roughly(math.ceil(typical)):
        tail = f". There is a one in five chance that it takes over {most}"
    if found.has_an_end and daily and found.furthest > YEAR * daily:
        tail += ". The planned end is over a year away, which makes a win harder to show now"
    is_long = typical > LONG_WAIT * board.pulls.sum()
    return (
        f"With {_design_phrase(found.design, found.floor, board)}, a decision takes roughly "
        f"{roughly(math.ceil(typical))} more {board.words.pulls}{wait}{tail}."
        + (bet if is_long else "")
    )


def out_of_reach_sentence(
    board: Leaderboard,
    found: Forecast,
    even: Forecast,
    traffic: RecentTraffic,
    is_fragile: bool,
    bet: str,
) -> str:
    """What would help, where a number of days would not. `even` is for an even split."""
    daily, design = traffic.pulls_a_day, _design_phrase(found.design, found.floor, board)
    words = board.words
    away = "a year" if daily else f"{roughly(found.furthest)} more {words.pulls}"
    text = f"With {design}, a decision is probably over {away} away."
    if math.isfinite(even.typical) and not (daily and even.typical > YEAR * daily):
        wait = f"{roughly(even.typical)} {words.pulls}"
        wait = duration(DAY * even.typical / daily) if daily else wait
        return Message(
            f"{text} An even split would take roughly {wait}, and a higher ",
            Option("floor"),
            " would help too.",
        )
    fewer = [f"fewer {words.arms}"] * (len(board.arms) > 2)
    remedies = ["more traffic", *fewer, f"{words.arms} that differ more"]
    remedies += ["a cap on the largest values"] * is_fragile
    return Message(
        f"{text} It would take {', '.join(remedies[:-1])} or {remedies[-1]}. To stop sooner at a "
        "greater risk, raise ",
        Option("tolerance"),
        f".{bet}",
    )


def best_bet(board: Leaderboard, findings: Sequence[Finding], is_fragile: bool) -> str:
    """Empty where more than chance may be behind the lead: a few large values, a fault, rates that
    moved or swing. Also where a guardrail has yet to clear it."""
    best = int(board.standing.candidate)
    is_disturbed = board.estimate.dispersion > 1 or any(
        each.check == "drift" or (each.reaches("warning") and each.kind != "harm")
        for each in findings
    )
    if is_fragile or is_disturbed or board.standing.held[best]:
        return ""
    return f" If you cannot wait, {name(board, best)} is the best bet."
