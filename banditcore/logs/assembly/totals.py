"""Counts that may be running totals: whether they are, and their latest row at each step."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from banditcore.errors import InputError
from banditcore.history.rebuild import increments
from banditcore.logs import names
from banditcore.logs.assembly.snapshots import keep_latest
from banditcore.logs.options import Question
from banditcore.logs.roles import Layout
from banditcore.logs.rows.buffer import RowBuffer, run_starts
from banditcore.text.options import Message, Option

_MIN_PERIODS = 10  # in the longest arm; a rollout's traffic can rise for a week


class _Changes(NamedTuple):
    """From each period of a series to its next."""

    pulls: np.ndarray
    successes: np.ndarray
    periods: int  # of the longest series


def _changes(buffer: RowBuffer, is_rounded: bool) -> _Changes:
    series = buffer.series()
    starts = np.flatnonzero(run_starts(series, buffer["step"]))
    opens = run_starts(series[starts])
    pulls, successes = (np.maximum.reduceat(buffer[n], starts) for n in ("pulls", "successes"))
    # A mean that was rounded moves the total that is made from it.
    gains = np.where(
        np.isclose(successes[1:], successes[:-1], 1e-2 if is_rounded else 0), 0, np.diff(successes)
    )
    lengths = np.diff(np.append(np.flatnonzero(opens), len(opens)))
    return _Changes(np.diff(pulls)[~opens[1:]], gains[~opens[1:]], int(lengths.max()))


def are_running_totals(buffer: RowBuffer, layout: Layout, is_snapshot: bool) -> bool:
    """From rows gathered by series. Running successes beside pulls a period become their like."""
    if layout.is_reduced or layout.is_weighted:
        return False
    pulls, successes, periods = _changes(buffer, "rate" in layout.roles)
    if layout.is_amount:  # a sum of signed amounts falls too
        successes = np.zeros(len(pulls))
    is_named = {
        role: names.is_running(layout.roles.get(role, "")) for role in ("pulls", "successes")
    }
    has_both = layout.taken.keys() >= is_named.keys() and not layout.is_amount
    if is_named["pulls"]:
        return True
    if not len(pulls):
        return False
    only_grows = not (successes < 0).any() and np.sum(successes > 0) >= 2 * _MIN_PERIODS
    looks_running = is_named["successes"] or (only_grows and 4 * np.sum(pulls < 0) > len(pulls))
    if has_both and looks_running and 4 * np.sum((pulls <= 0) & (successes > 0)) >= len(pulls):
        _difference(buffer, layout)
        return False
    falls, rises = np.sum((pulls < 0) | (successes < 0)), np.sum(pulls > 0)
    if not falls and (is_snapshot or (periods >= _MIN_PERIODS and rises)):
        return True
    is_newest_first = (
        not (layout.has_clock or rises) and (pulls < 0).any() and (successes <= 0).all()
    )
    if has_both and periods >= _MIN_PERIODS and (pulls > 0).all() and _is_diluted(buffer):
        raise Question(
            f"“{layout.roles['pulls']}” only rises, and “{layout.roles['successes']}” does not "
            "follow it. Is the first a running total?",
            {"a running total": {"cumulative": True}, "a count a period": {"cumulative": False}},
        )
    # Totals fall at a reset. Counts a period fall about as often as they rise.
    is_noisy = falls > len(pulls) / 6 or rises < 3 * falls
    if falls and is_noisy and not (is_snapshot or is_newest_first):
        return False
    answers = {"running totals": {"cumulative": True}, "counts a period": {"cumulative": False}}
    if is_newest_first:
        evidence = "only fall, as totals do in a file with the newest row first"
    else:
        evidence = "never fall, but a rollout's counts also rise" if rises else "hardly change"
        evidence = "seldom fall" if falls else evidence
    raise Question(
        f"Are the counts running totals, or does each row count one period? They {evidence}.",
        answers if rises or is_newest_first else dict(reversed(answers.items())),
    )


def _is_diluted(buffer: RowBuffer) -> bool:
    """Whether the rate halves, as one period's successes do over all the pulls so far."""
    late = buffer["step"] > np.median(buffer["step"])
    pulls, successes = (np.bincount(late, buffer[name], 2) for name in ("pulls", "successes"))
    return bool(2 * successes[1] * pulls[0] < successes[0] * pulls[1])


def add_up_successes(buffer: RowBuffer, layout: Layout) -> None:
    """Beside running pulls, a count of successes that often falls is that of one period."""
    column = layout.roles.get("successes")
    if not column or "pulls" not in layout.roles or layout.is_amount or names.is_running(column):
        return
    pulls, successes, _ = _changes(buffer, False)
    often_falls = 4 * np.sum((successes < 0) & (pulls > 0)) > len(pulls)
    if often_falls and not (buffer["pulls"] % 1).any():  # decayed totals fall too
        running = pd.Series(buffer["successes"]).groupby(buffer.series()).cumsum()
        buffer.fields["successes"] = running.to_numpy()
        buffer.notes.append(_mixed(layout, "pulls", "successes"))


def _mixed(layout: Layout, running: str, other: str) -> str:
    roles = layout.roles
    return f"“{roles[running]}” is a running total, and “{roles[other]}” counts a period."


def _difference(buffer: RowBuffer, layout: Layout) -> None:
    buffer.fields["successes"] = np.maximum(increments(buffer["successes"], buffer.series()), 0)
    buffer.notes.append(_mixed(layout, "successes", "pulls"))


def settle_mixed_counts(buffer: RowBuffer, layout: Layout) -> None:
    """Where pulls are said to count a period, successes that are named as running still are."""
    column = layout.roles.get("successes", "")
    is_mixed = names.is_running(column) and not names.is_running(layout.roles.get("pulls", column))
    if is_mixed and not (layout.is_amount or (_changes(buffer, False).successes < 0).any()):
        _difference(buffer, layout)


def keep_latest_totals(buffer: RowBuffer) -> None:
    _refuse_side_by_side(buffer)
    evidence = buffer["pulls"] + (0 if "squares" in buffer else buffer["successes"])
    keep_latest(buffer, evidence, ["pulls", "successes"], keep_start=False)


def _refuse_side_by_side(buffer: RowBuffer) -> None:
    """Several running totals of one arm, such as one a shop, are not one total."""
    series = buffer.series()
    starts = np.flatnonzero(run_starts(series, buffer["step"]))
    if len(starts) == len(buffer):
        return
    most, least = (end.reduceat(buffer["pulls"], starts) for end in (np.maximum, np.minimum))
    follows = ~run_starts(series[starts])
    overlaps = follows & (least < most) & (least < np.roll(most, 1))
    # Several outcomes of the same pulls, as against a late conversion now and then.
    best, worst = (end.reduceat(buffer["successes"], starts) for end in (np.maximum, np.minimum))
    overlaps |= follows & (least == most) & (worst < best) & (worst < np.roll(best, 1))
    if 2 * overlaps.sum() > follows.sum():
        raise InputError(
            Message(
                "An arm has several running totals in each period. Name the column that tells "
                "them apart with ",
                *(Option("group"), " or ", Option("segment"), "."),
            )
        )
