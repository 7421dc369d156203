"""What a lead in amounts comes from: more buyers or larger orders, or a few large values."""

from dataclasses import dataclass, replace

import numpy as np

from banditcore.decision.decide import Decision
from banditcore.decision.doubt import Answer
from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.ranking import recounted
from banditcore.decision.stopping import Standing
from banditcore.errors import InputError
from banditcore.history import History
from banditcore.inference.estimate import estimate
from banditcore.inference.lift import anytime_contrast
from banditcore.text.numbers import percent, plural, significant
from banditcore.text.options import Message, Option
from banditcore.text.rewards import lift_span, lift_text, mean_text, signed_text
from banditcore.verdict.phrases import name

# Values are large if each holds this share of their arm's variance. Among a hundred normal
# rewards, the largest holds about 7%.
LARGE_SHARE = 0.1
CAP_SAVING = 0.5  # of the variance: a cap that takes out less is not worth its bias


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
        """Of the challenger over the control, like every lift that is shown."""
        arm, other, shown = board.leader, board.lead.rival, self
        if arm == board.control:
            arm, other, shown = other, arm, Orders(self.buyers[::-1], self.size[::-1])
        buyers, size = map(lift_text, shown.lifts)
        shares = " against ".join(map(percent, shown.buyers))
        sizes = " against ".join(mean_text(each, True) for each in shown.size)
        nouns = ("buyers", "order size") if board.sign > 0 else ("how often it pays", "how much")
        return (
            f"{name(board, arm, True)} differs from {name(board, other)} by {buyers} in "
            f"{nouns[0]} ({shares}) and {size} in {nouns[1]} ({sizes})."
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


def cap_offer(board: Leaderboard, log: History) -> str:
    """The answer with and without a cap. Empty unless a few single amounts carry the variance.

    `log` is the group's own history.
    """
    if (records := log.records) is None or not log.has_single_pulls:
        return ""
    amounts = records.successes[records.pulls > 0]
    paid = amounts[amounts != 0]
    # With at least two amounts above it, a percentile is not drawn up by the largest.
    if (top := next((each for each in (1, 5) if each * len(paid) >= 200), None)) is None:
        return ""
    limit = float(np.quantile(paid, 1 - top / 100))
    saving = 1 - np.minimum(amounts, limit).var() / max(amounts.var(), 1e-300)
    if saving < CAP_SAVING or not (amounts > limit).any():
        return ""
    cap, decision, own = f"{100 - top}%", board.boards.decision, [board.place]
    try:
        evidence = recounted(log.with_options(cap=cap), board.settings)
    except InputError:  # a visitor's rewards are a ratio, which has no cap
        return ""
    capped = Decision(evidence, decision.control[own], decision.clock[own]).standing[0]
    arm = next(each for each in board.ranking.tolist() if each != board.reference)
    return Message(
        f"A few large values carry {min(saving, 0.99):.0%} of the variance, and the largest is "
        f"{significant(amounts.max(), 3)}. As logged, {name(board, arm)} is at "
        f"{_answer(board, board.standing, arm)}. With the largest {top}% capped, it is at "
        f"{_answer(board, capped, arm)}. A cap changes what is estimated, so use ",
        Option("cap", cap),
        " only if you would accept it whichever arm it favoured.",
    )


def _answer(board: Leaderboard, standing: Standing, arm: int) -> str:
    """+35% against control (95% interval: +12% to +63%), and the answer is to ship B."""
    found = anytime_contrast(standing.posterior, np.array([board.reference]), standing.clock)
    lift, low, high = (float(each[arm]) for each in found.lift())
    size, span = lift_text(lift), lift_span(low, high)
    if not np.isfinite(low):
        size, *ends = (signed_text(float(each[arm]), 3) for each in found.difference())
        span = " to ".join(ends)
    action = "keep running"
    if (choice := Answer.of(standing).arm) is not None and standing.days_to_wait <= 0:
        action = f"{'keep' if choice == board.control else 'ship'} {name(board, choice)}"
    versus = name(board, board.reference)
    return f"{size} against {versus} (95% interval: {span}), and the answer is to {action}"


def large_values_sentence(board: Leaderboard, log: History) -> str:
    """Empty unless a few large values are most of what separates the leader from its rival.

    This is for logs that cannot be capped, such as daily totals.
    """
    arm = board.leader if board.sign > 0 else board.lead.rival
    if log.squares is None:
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
