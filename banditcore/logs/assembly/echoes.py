"""Rewards that were logged twice, as when a tag fires again, in a log with no event ids."""

import numpy as np

from banditcore.arrays import Flags, sum_by
from banditcore.logs.rows.buffer import RowBuffer, run_starts

MIN_ECHOES = 20
TIMES_CHANCE = 10
SOON = np.timedelta64(60, "s")


def echoes(buffer: RowBuffer, is_amount: bool) -> Flags:
    """The repeated rewards of arms that have far more of them than chance or the other arms."""
    if "unit" in buffer and not is_amount:
        return np.zeros(len(buffer), bool)  # a visitor's successes count once
    if "time" not in buffer or 2 * np.count_nonzero(run_starts(buffer["step"])) < len(buffer):
        return np.zeros(len(buffer), bool)  # the clock is too coarse to tell
    is_paid = np.abs(buffer["successes"]) > 0
    return _of_one_visitor(buffer, is_paid) if "unit" in buffer else _at_one_time(buffer, is_paid)


def _at_one_time(buffer: RowBuffer, is_paid: Flags) -> Flags:
    """By chance, a row that shares its time and arm has a reward only as often as any other."""
    arm, arms = buffer["arm"], len(buffer.names)
    follows = ~run_starts(buffer["step"], arm) & np.roll(is_paid, 1)
    repeats = follows & ~run_starts(buffer["successes"])
    found, chances = (np.bincount(arm[rows], minlength=arms) for rows in (repeats, follows))
    if found.max() < MIN_ECHOES:
        return np.zeros(len(buffer), bool)
    paid = np.bincount(arm[is_paid], minlength=arms)
    odds = paid / np.maximum(np.bincount(arm, minlength=arms) - paid, 1)
    return repeats & (found >= MIN_ECHOES + TIMES_CHANCE * (chances - found) * odds)[arm]


def _of_one_visitor(buffer: RowBuffer, is_paid: Flags) -> Flags:
    """Equal amounts may follow each other honestly, so the other arms show how often."""
    found, rows = np.zeros(len(buffer), bool), np.flatnonzero(is_paid & (buffer["unit"] != 0))
    if len(rows) < MIN_ECHOES:
        return found
    rows = rows[np.argsort(buffer["unit"][rows], kind="stable")]
    unit, arm, amount, time = (buffer[name][rows] for name in ("unit", "arm", "successes", "time"))
    repeats = ~run_starts(unit, arm, amount) & (time - np.roll(time, 1) <= SOON)
    group = buffer.group_numbers().astype(np.int64)
    own, paid = (np.bincount(each, minlength=len(group)) for each in (arm[repeats], arm))
    usual = (sum_by(group, own)[group] - own + 1) / (sum_by(group, paid)[group] - paid + 1)
    found[rows] = repeats & (own >= MIN_ECHOES + TIMES_CHANCE * usual * paid)[arm]
    return found
