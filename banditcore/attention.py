"""Which arms to show first when there are too many to show."""

from itertools import chain, zip_longest

from banditcore.bandit import Bandit


def by_attention(bandit: Bandit) -> tuple[int, ...]:
    """Every arm: a leader, a most served and a flagged one in turn."""
    board = bandit.leaderboard
    place = {name: arm for arm, name in enumerate(board.arms)}
    flagged = [place[name] for each in bandit.faults for name in each.arms if name in place]
    turns = zip_longest(board.ranking.tolist(), bandit.history.most_served(), flagged)
    return tuple(arm for arm in dict.fromkeys(chain.from_iterable(turns)) if arm is not None)
