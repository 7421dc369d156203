"""Rewards that were logged twice, as when a tag fires again, in a log with no ids."""

import numpy as np

from banditcore.arrays import Flags
from banditcore.logs.rows.buffer import RowBuffer, run_starts

MIN_ECHOES = 20
TIMES_CHANCE = 10


def echoes(buffer: RowBuffer) -> Flags:
    """Rewards with the time and arm of the one before, in arms that have far too many of them.

    By chance, a row that shares a time and an arm has a reward only as often as any other row.
    """
    arm, arms, none = buffer["arm"], len(buffer.names), np.zeros(len(buffer), bool)
    if "time" not in buffer or "unit" in buffer:
        return none  # where visitors have ids, a check of their own can tell more
    if 2 * np.count_nonzero(run_starts(buffer["step"])) < len(buffer):
        return none  # the clock is too coarse to tell
    is_paid = np.abs(buffer["successes"]) > 0
    follows = ~run_starts(buffer["step"], arm) & np.roll(is_paid, 1)
    repeats = follows & ~run_starts(buffer["successes"])
    found, chances = (np.bincount(arm[rows], minlength=arms) for rows in (repeats, follows))
    if found.max(initial=0) < MIN_ECHOES:
        return none
    paid = np.bincount(arm[is_paid], minlength=arms)
    odds = paid / np.maximum(np.bincount(arm, minlength=arms) - paid, 1)
    return repeats & (found >= MIN_ECHOES + TIMES_CHANCE * (chances - found) * odds)[arm]
