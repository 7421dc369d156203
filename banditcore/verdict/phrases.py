"""The sentences of a verdict: on the lead, the risk, the prior and the traffic."""

import math

import numpy as np

from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.traffic import RecentTraffic
from banditcore.logs.vocabulary import reward_nouns
from banditcore.text.names import quoted
from banditcore.text.numbers import chance, count, percent, plural, roughly, significant
from banditcore.text.options import Message, Option
from banditcore.text.rewards import lift_text, mean_text

MIN_PRIOR_SHARE = 0.25  # of P(best): under it, arms with little data are not worth a sentence
MONTH = 30  # days
MAX_PULLS_QUOTED = 1e6
UNKNOWN_DELAY = Message(
    "Rewards seem to arrive late while the split moves, and not knowing how late widens the "
    "intervals. Say how long one can take, with ",
    Option("delay"),
    ".",
)


def name(board: Leaderboard, arm: int, opening: bool = False) -> str:
    return quoted(board.arms[arm], opening, board.words.arm)


def on_main_metric(board: Leaderboard) -> str:
    """What must follow "chance to be best" while a guardrail rules out some arm."""
    return f" on {board.words.outcomes(board.metric)} alone" if board.standing.barred.any() else ""


def estimate(board: Leaderboard, arm: int) -> str:
    return mean_text(board.rate[arm], board.is_amount)


def record(board: Leaderboard, arm: int) -> str:
    """12 conversions in 300 visitors."""
    words, pulls, successes = board.words, board.pulls[arm], board.logged.sums[arm]
    if pulls <= 0:
        return f"no {words.pulls}" if board.pulls.any() or not board.is_amount else "little data"
    if board.is_amount:
        return words.counted(pulls)
    wins = plural(successes, *nouns(board)) if successes > 0 else f"no {nouns(board)[1]}"
    return f"{wins} in {words.counted(pulls)}"


def nouns(board: Leaderboard) -> tuple[str, str]:
    """What a reward of 1 is called, singular and plural."""
    return reward_nouns(board.metric)


def odds(board: Leaderboard, arm: int) -> str:
    return chance(board.p_best[arm]).replace(">", "over ").replace("<", "under ")


def risk_phrase(board: Leaderboard, loss: float, traffic: RecentTraffic | None) -> str:
    """A loss a pull in terms that can be weighed: by the month, or else by a round number."""
    daily, words = traffic.trials_a_day if traffic else None, board.words
    if board.is_amount:
        if loss < 1e-3 * board.standing.default_tolerance:
            return "next to nothing"
        what = words.outcomes(board.metric)
        if daily and board.sign > 0:
            return f"about {_amount(loss * daily * MONTH)} in {what} a month"
        return f"about {_amount(loss)} in {what} per {words.trial}"
    one, many = nouns(board)
    more = "" if board.sign > 0 else "more "
    if daily:
        size, period = daily * MONTH, "a month"
    else:
        size = min(10.0 ** max(math.ceil(-math.log10(max(loss, 1e-300))), 3), MAX_PULLS_QUOTED)
        period = f"in {roughly(size)} {words.trial}s"
    if loss * size < 0.95:
        return f"less than one {more}{one} {period}"
    shown = roughly(loss * size)
    return f"about {shown} {more}{one if shown == '1' else many} {period}"


def _amount(value: float) -> str:
    return roughly(value) if value >= 10 else significant(value)


def expected_lift(board: Leaderboard) -> float | None:
    """The leader's lift with its luck taken out, or None where there is no lift."""
    if not math.isfinite(board.lead.lift[0]):
        return None
    leader, rival = board.hierarchy.means[[board.leader, board.lead.rival]].tolist()
    return leader / rival - 1 if rival > 0 else None


def luck_sentence(board: Leaderboard, expected: float | None) -> str:
    """Empty unless luck accounts for a tenth of the lift."""
    if expected is None or abs(expected) > 0.9 * abs(board.lead.lift[0]):
        return ""
    return f"A winner has usually had some luck: expect nearer {lift_text(expected)} from now on."


def prior_sentence(board: Leaderboard) -> str:
    """Which prior the ranking rests on."""
    if not board.belief.is_rate:
        if board.pooled:
            return "Each arm's spread is pooled with the others', until it has many rewards."
        return "Arms are ranked from the bandit's own beliefs."
    alpha, beta = board.posterior.prior.parameters
    if np.ptp(alpha) or np.ptp(beta):
        return "Arms are ranked from the bandit's own beliefs, whose priors differ by arm."
    shapes = (alpha[0], beta[0])
    prior = f"Beta({', '.join(significant(x, 3) if x % 1 else count(x) for x in shapes)})"
    if not board.pooled:
        return f"Arms are ranked from the bandit's own beliefs, which start from {prior}."
    return f"No prior was stated, so arms are ranked from a weak one at the overall rate, {prior}."


def prior_share(board: Leaderboard) -> str:
    """Empty unless much of P(best) belongs to arms with little data."""
    thin = np.flatnonzero(board.prior_driven)
    if not len(thin) or (share := float(board.p_best[thin].sum())) < MIN_PRIOR_SHARE:
        return ""
    if len(thin) == 1:
        return (
            f"{name(board, thin[0], True)} has too little data to judge: its {chance(share)} "
            f"chance to be best rests on {record(board, thin[0])}."
        )
    return (
        f"{plural(len(thin), board.words.arm)} have too little data to judge, and their chances "
        f"to be best add up to {chance(share)}."
    )


def best_on_evidence(board: Leaderboard) -> str:
    has_data = ~board.prior_driven & (board.is_amount or board.sign < 0 or board.logged.sums > 0)
    tried = board.ranking[has_data[board.ranking]]
    if len(tried) == 0:
        return f"No {board.words.arm} has enough data yet."
    best = int(tried[0])
    return (
        f"Of the {board.words.arms} with enough data, {name(board, best)} leads at "
        f"{estimate(board, best)}, with {record(board, best)}."
    )


def traffic_sentence(board: Leaderboard, traffic: RecentTraffic) -> str:
    """Empty unless the recent traffic favours an arm that is far less likely to be best."""
    recent, leader = traffic.pulls, board.leader
    busiest = int(recent.argmax())
    # Four standard errors, since the busiest of many evenly served arms is ahead by chance.
    noise = 4 * math.sqrt(recent[busiest] + recent[leader])
    if (
        recent[busiest] <= recent[leader] + max(2 * recent[leader], noise)
        or board.p_best[busiest] > 0.1
    ):
        return ""
    share = recent / recent.sum()
    return (
        f"{name(board, leader, True)} gets {percent(share[leader])} of recent traffic, while "
        f"{name(board, busiest)} gets {percent(share[busiest])} and is estimated at "
        f"{estimate(board, busiest)}."
    )
