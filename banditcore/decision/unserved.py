"""Arms that hold up a stop while they get next to no traffic, so that waiting settles nothing."""

import numpy as np

from banditcore.decision import confounding
from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.stopping import Standing
from banditcore.decision.traffic import RecentTraffic
from banditcore.text.names import MAX_LISTED, listed
from banditcore.text.numbers import count, plural
from banditcore.text.options import Message, Option

# Below this share of both its P(best) and an equal split, no forecast's traffic is near an arm's.
SHORTFALL = 0.1
MIN_DUE_PULLS = 10  # where so many are due, chance alone leaves none once in 22,000


def holdup_sentence(board: Leaderboard, traffic: RecentTraffic, tolerance: float | None) -> str:
    """Empty unless the other arms alone could stop. The control is never left out."""
    recent, arms = traffic.pulls, np.arange(len(board.arms))
    due = recent.sum() * np.minimum(board.p_best, 1 / len(arms))
    unserved = (recent < SHORTFALL * due) & (due >= MIN_DUE_PULLS) & (arms != board.control)
    unserved &= 2 * recent <= board.pulls  # or it has only just joined
    if not unserved.any():
        return ""
    if confounding.blocks_a_stop(board) and np.ptp(board.comparison.component[~unserved]):
        return ""
    control = board.standing.control - np.count_nonzero(unserved[: board.control or 0])
    rest = Standing(
        board.posterior[~unserved], np.asarray(control), board.sign, board.prior_driven[~unserved]
    )
    if not rest.stops(tolerance):
        return ""
    names = [board.arms[arm] for arm in board.ranking[unserved[board.ranking]]]
    it, holds = ("it", "holds") if len(names) == 1 else ("them", "hold")
    got = recent[unserved].sum()
    return Message(
        f"Only {listed(names)}, with {count(got) if got else 'none'} of the last "
        f"{plural(recent.sum(), 'pull')}, {holds} up a stop, so waiting will not settle this. "
        f"Give {it} traffic or, if you would not ship {it}, leave {it} out with ",
        Option("exclude_arm", names if len(names) <= MAX_LISTED + 1 else None),
        ".",
    )
