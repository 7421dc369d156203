"""Arms that hold up a stop while they get next to no traffic."""

import numpy as np

from banditcore.arrays import Flags
from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.traffic import RecentTraffic
from banditcore.history import History
from banditcore.history.exclusion import in_group
from banditcore.text.names import MAX_LISTED, listed
from banditcore.text.numbers import count
from banditcore.text.options import Message, Option
from banditcore.verdict import confounding

# Below this share of both its P(best) and an equal split, no forecast's traffic is near an arm's.
SHORTFALL = 0.1
MIN_DUE_PULLS = 10  # with so many pulls due, getting none has a chance of 1 in 22,000
MAX_NAMED = MAX_LISTED + 1
MAX_PRUNED = 12  # among more arms than these, all are taken to hold it up


def holdup_sentence(
    board: Leaderboard, traffic: RecentTraffic, tolerance: float | None, log: History
) -> str:
    """Empty unless the other arms alone could stop."""
    unserved = _unserved(board, traffic)
    if not (unserved.any() and _stops_without(board, unserved, tolerance)):
        return ""
    suspects = board.ranking[unserved[board.ranking]]
    for arm in suspects[::-1] if len(suspects) <= MAX_PRUNED else ():
        unserved[arm] = False
        unserved[arm] = not (unserved.any() and _stops_without(board, unserved, tolerance))
    names = [board.arms[arm] for arm in suspects[unserved[suspects]]]
    group = log.groups[board.evidence.arms[0, 0]]
    values = names if len(log.group_names) == 1 else [in_group(group, each) for each in names]
    it, holds = ("it", "holds") if len(names) == 1 else ("them", "hold")
    got = traffic.pulls[unserved].sum()
    return Message(
        f"Only {listed(names)}, with {count(got) if got else 'none'} of the last "
        f"{board.words.counted(traffic.pulls.sum())}, {holds} up a decision, so waiting "
        f"{'may take long' if got else 'will not settle this'}. "
        f"Give {it} traffic or, if you would not ship {it}, leave {it} out with ",
        Option("exclude_arm", values if len(values) <= MAX_NAMED else None),
        ".",
    )


def _unserved(board: Leaderboard, traffic: RecentTraffic) -> Flags:
    """Never the control, an arm that has only just joined, or a served leader with real data."""
    recent, arms = traffic.pulls, np.arange(len(board.arms))
    due = recent.sum() * np.minimum(board.p_best, 1 / len(arms))
    short = (recent < SHORTFALL * due) & (due >= MIN_DUE_PULLS) & (2 * recent <= board.pulls)
    leads = (arms == board.leader) & (recent > 0) & ~board.prior_driven
    return np.asarray(short & ~leads & (arms != board.control))


def _stops_without(board: Leaderboard, gone: Flags, tolerance: float | None) -> bool:
    if np.count_nonzero(~gone) < 2:
        return False
    if confounding.blocks_a_stop(board) and np.ptp(board.estimate.comparison.component[~gone]):
        return False
    return bool(board.standing.but(barred=board.standing.barred | gone).is_settled(tolerance))
