"""Whether it matters that a test has reached the end that was planned for it."""

from dataclasses import replace

import numpy as np

from banditcore.decision.decide import Decision
from banditcore.decision.leaderboard import Leaderboard
from banditcore.text.options import Message, Option

FIXED_BEFOREHAND = (
    "Use this only if the end date was fixed before the test began. Stopping on a day that looks "
    "good finds wins that are not there."
)
IF_FINISHED = Message(
    "If this test ran to its planned end, ",
    Option("ends", "end"),
    f" makes the verdict final. {FIXED_BEFOREHAND}",
)


def reads_differently_if_finished(board: Leaderboard, tolerance: float | None) -> bool:
    """False once an end is declared."""
    if board.settings.ends is not None or not board.standing.ranked:
        return False
    own, running = slice(board.place, board.place + 1), board.standing
    decision = board.boards.decision
    clock = decision.clock[own]
    ended = replace(
        clock, progress=np.ones_like(clock.days), days_to_wait=np.zeros_like(clock.days)
    )
    finished = Decision(board.evidence, decision.control[own], ended).standing[0]
    if not running.stops(tolerance):
        return bool(finished.stops(tolerance))
    return bool(
        finished.choice != running.choice or finished.lead_is_shown != running.lead_is_shown
    )
