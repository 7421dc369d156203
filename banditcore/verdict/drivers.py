"""What a lead in amounts comes from: more buyers or larger orders, or a few large values."""

from dataclasses import dataclass, replace

import numpy as np

from banditcore.decision.leaderboard import Leaderboard
from banditcore.history import History
from banditcore.inference.estimate import estimate
from banditcore.text.numbers import percent, plural, significant
from banditcore.text.rewards import lift_text, mean_text
from banditcore.verdict.phrases import name

# Values are large if each holds this share of their arm's variance. Among a hundred normal
# rewards, the largest holds about 7%.
LARGE_SHARE = 0.1


@dataclass(frozen=True)
class Orders:
    """The leader's and its rival's shares of pulls with a reward, and those rewards' mean size."""

    buyers: tuple[float, float]
    size: tuple[float, float]

    @property
    def lifts(self) -> tuple[float, float]:
        """In buyers and in size, which compound to the leader's lift."""
        return self.buyers[0] / self.buyers[1] - 1, self.size[0] / self.size[1] - 1

    def sentence(self, board: Leaderboard) -> str:
        buyers, size = map(lift_text, self.lifts)
        shares = " against ".join(map(percent, self.buyers))
        sizes = " against ".join(mean_text(each, True) for each in self.size)
        nouns = ("buyers", "order size") if board.sign > 0 else ("how often it pays", "how much")
        return (
            f"Its difference from {name(board, board.lead.rival)} is {buyers} in {nouns[0]} "
            f"({shares}) and {size} in {nouns[1]} ({sizes})."
        )


def orders(board: Leaderboard) -> Orders | None:
    """None unless the rewards are single amounts that are mostly zero."""
    if (bought := board.evidence.buyers) is None:
        return None
    pair = [board.leader, board.lead.rival]
    buying = estimate(replace(board.evidence, cells=(bought,), logged=bought.sum((1, 2))))
    buyers, means = buying.posterior.totals.mean[0, pair], board.posterior.totals.mean[pair]
    if buyers.min() <= 0 or means.min() <= 0:
        return None
    return Orders(tuple(buyers.tolist()), tuple((means / buyers).tolist()))


def large_values_sentence(board: Leaderboard, log: History) -> str:
    """Empty unless a few large values are most of what separates the leader from its rival."""
    arm = board.leader if board.sign > 0 else board.lead.rival
    if log.squares is None or log.logs_beliefs or board.metric.cap:
        return ""
    rows = log.rows(board.evidence.arms[0, arm])
    pulls, squares = np.diff(log.pulls[rows]), np.diff(log.squares[rows])
    if np.count_nonzero(pulls > 0) < 2:
        return ""
    # A row of many pulls shows its largest value as squares beyond those of a usual row.
    usual = np.median(squares[pulls > 0] / pulls[pulls > 0])
    excess, totals = squares - usual * pulls, board.logged[arm]
    rises = np.diff(log.successes[rows]) > totals.mean * pulls
    is_large = rises & (excess > LARGE_SHARE * totals.variance * totals.pulls)
    large = np.sqrt(np.sort(excess[is_large])[::-1])
    carried = np.cumsum(large - totals.mean) / totals.pulls
    lead = abs(board.lead.difference[0])
    if not len(large) or carried[-1] < lead / 2:
        return ""
    needed = min(int(np.searchsorted(carried, lead)) + 1, len(large))
    without = mean_text(board.rate[arm] - carried[needed - 1], True)
    return (
        f"A few large values carry the lead: without {plural(needed, 'reward')} of "
        f"{name(board, arm)}, the largest about {significant(float(f'{large[0]:.2g}'))}, "
        f"its mean would be about {without}."
    )
