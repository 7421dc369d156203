"""Puts rows in time order, and gives each a step that compares across the arms of its group."""

from math import lgamma

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers
from banditcore.history.periods import LOGGING_ROUND
from banditcore.history.provenance import Order
from banditcore.logs.roles import Layout
from banditcore.logs.rows.buffer import LINE_BITS, RowBuffer, place_in_run, run_starts
from banditcore.logs.tables.sources import date_in_name

# Of the time between an arm's rows: within a round of logging, and at least between two rounds.
WITHIN_ROUND, BETWEEN_ROUNDS = 0.25, 0.5
CLEAR_ROUNDS = 0.9  # the share of them that must be so far apart
_CHANCE = 1e-4
_SORT_SAMPLE = 20_000  # rows, which show most logs to be unsorted


def put_in_order(buffer: RowBuffer, layout: Layout, files: list[str]) -> Order:
    """Sorts the rows by group and then step. Ties run from the oldest line to the newest."""
    _settle_unplaced_rows(buffer, layout)
    if not len(buffer):
        return "file"
    keys = [name for name in ("time", "step") if name in buffer]
    if not keys and len(files) > 1 and layout.shape != "events" and _are_snapshots(buffer):
        keys = [_date_by_file(buffer, files)]
    if not keys:
        _sort_by_group(buffer)
        buffer.fields["step"] = _steps_from_position(buffer, layout)
        if layout.shape == "counts" and _are_frequencies(buffer, layout):
            buffer.fields["step"] = np.ones(len(buffer))
        if layout.shape == "events" and _is_sorted_by_reward(buffer):
            buffer.fields["step"] = np.ones(len(buffer))
            buffer.notes.append(
                "The rows are sorted by reward, so their order is not taken for time."
            )
        return "file"
    _sort_by_clock(buffer)
    starts_group = _sort_by_group(buffer)
    if "time" in keys and layout.shape != "events":
        _align_rounds(buffer, starts_group)
    if "time" in keys and not _steps_follow_time(buffer, starts_group):
        ticks = np.cumsum(run_starts(*(buffer[key] for key in keys)) | starts_group, dtype=float)
        if starts_group[1:].any():
            ticks -= np.maximum.accumulate(np.where(starts_group, ticks, 0)) - 1
        buffer.fields["step"] = ticks
    return "time" if "time" in keys else "step"


def oldest_first(buffer: RowBuffer, layout: Layout) -> None:
    """Turn round undated states or totals that only ever fall. Rows end up gathered by series."""
    buffer.take(buffer.by_series())
    if layout.has_clock or (buffer["line"] >> LINE_BITS).any():
        return
    with np.errstate(invalid="ignore"):
        gains = np.diff(buffer.evidence())[~run_starts(buffer.series())[1:]]
    # Between two states, a fall is as likely a reset.
    if not (gains > 0).any() and np.sum(gains < 0) >= (3 if layout.shape == "states" else 1):
        buffer.take(np.argsort(buffer["line"], kind="stable")[::-1])
        _sort_by_group(buffer)
        buffer.fields["step"] = _steps_from_position(buffer, layout)
        buffer.take(buffer.by_series())
        buffer.notes.append("The rows only ever fall, so they are read as newest first.")


def _settle_unplaced_rows(buffer: RowBuffer, layout: Layout) -> None:
    """A row with no time cannot be placed, unless the log needs no times."""
    for key in [key for key in ("step", "time") if key in buffer]:
        unplaced = np.isnan(buffer[key])
        if not unplaced.any():
            continue
        column = layout.roles[key]
        is_snapshot = layout.shape != "events" and pd.Index(buffer.series()).is_unique
        is_optional = key == "step" and ("time" in buffer or _file_order_agrees(buffer, unplaced))
        if is_snapshot or is_optional:
            del buffer.fields[key]
            buffer.notes.append(f"Some rows have no readable “{column}”, so it was not used.")
        else:
            buffer.skip_unusable(unplaced, unplaced_reason(layout, key))


def unplaced_reason(layout: Layout, key: str) -> str:
    return f"{layout.roles[key]} is missing or is not a {'date' if key == 'time' else 'number'}"


def _file_order_agrees(buffer: RowBuffer, unplaced: Flags) -> bool:
    """Whether the steps that a state file does give add nothing to the order of its lines."""
    if "alpha" not in buffer and "mu" not in buffer:
        return False
    order = buffer.by_series()
    order = order[~unplaced[order]]
    return bool(
        ((np.diff(buffer["step"][order]) >= 0) | run_starts(buffer["arm"][order])[1:]).all()
    )


def _are_frequencies(buffer: RowBuffer, layout: Layout) -> bool:
    """Whether each row counts the pulls that had one reward, so that the rows are no periods."""
    is_pure = (buffer["successes"] == 0) | (buffer["successes"] == buffer["pulls"])
    return layout.is_weighted or ("rate" in layout.roles and bool(is_pure.all()))


def _is_sorted_by_reward(buffer: RowBuffer) -> bool:
    """Whether an arm's rewards only rise or only fall, over more rows than chance would do.

    Where the arms take turns, every arm's must: one arm alone may really have broken.
    """
    series, rewards = buffer.series(), buffer["successes"]
    is_by_arm = np.count_nonzero(run_starts(buffer["arm"])) <= len(buffer.names)
    if not is_by_arm and len(_turning(series[:_SORT_SAMPLE], rewards[:_SORT_SAMPLE])):
        return False
    turning = _turning(series, rewards)
    if len(turning) and not is_by_arm:
        return False
    steady = pd.DataFrame({"series": series, "reward": rewards})[~np.isin(series, turning)].dropna()
    alike = steady.groupby(["series", "reward"]).size()
    # The logarithm of the number of orders that each arm's rewards could have had.
    orders = (alike.groupby("series").sum() + 1).map(lgamma)
    orders -= (alike + 1).map(lgamma).groupby("series").sum()
    return bool(orders.max() > np.log(2 * len(buffer.names) / _CHANCE))


def _turning(series: Integers, rewards: Floats) -> Integers:
    """The series whose rewards both rise and fall."""
    changes = pd.Series(rewards).groupby(series).diff().to_numpy()
    return np.intersect1d(series[changes > 0], series[changes < 0])


def _are_snapshots(buffer: RowBuffer) -> bool:
    """Whether each file names each of its arms once."""
    pairs = buffer.series().astype(np.int64) << (64 - LINE_BITS - 1) | buffer["line"] >> LINE_BITS
    return len(pd.unique(pairs)) == len(pairs)


def _date_by_file(buffer: RowBuffer, files: list[str]) -> str:
    file = buffer["line"] >> LINE_BITS
    dates = [date_in_name(name) for name in files]
    if any(date is None for date in dates) or len(set(dates)) < len(dates):
        buffer.fields["step"] = file + 1.0
        buffer.notes.append(f"Each file is one step, from {files[0]} to {files[-1]}.")
        return "step"
    buffer.fields["time"] = np.array(dates)[file]
    buffer.notes.append("Each file is dated by its name.")
    return "time"


def _sort_by_clock(buffer: RowBuffer) -> None:
    leading = buffer.clocks()[0]
    falls = np.count_nonzero(leading[1:] < leading[:-1])
    if falls > np.count_nonzero(leading[1:] > leading[:-1]):
        buffer.take(np.arange(len(buffer))[::-1])  # newest first
    if falls or (len(buffer.clocks()) > 1 and (np.diff(buffer["step"]) < 0).any()):
        buffer.take(np.lexsort(buffer.clocks()[::-1]))


def _sort_by_group(buffer: RowBuffer) -> Flags:
    """Returns where each group starts."""
    numbers = buffer.group_numbers()
    if numbers.any():
        buffer.take(np.argsort(numbers[buffer["arm"]], kind="stable"))
    return run_starts(numbers[buffer["arm"]])


def _align_rounds(buffer: RowBuffer, starts_group: Flags) -> None:
    """A job that stamps each arm's row as it writes it has still logged one moment."""
    time, series = buffer["time"], buffer.series()
    own = np.diff(time[series == series[len(series) // 2]])
    if not len(own):
        return
    gaps, spacing = np.diff(time)[~starts_group[1:]], np.median(own)
    is_within = gaps < min(WITHIN_ROUND * spacing, LOGGING_ROUND)
    clear = np.count_nonzero(gaps >= BETWEEN_ROUNDS * spacing)
    if not gaps[is_within].any() or clear <= CLEAR_ROUNDS * np.count_nonzero(~is_within):
        return
    opens = starts_group.copy()
    opens[~starts_group] = ~is_within
    first = np.maximum.accumulate(np.where(opens, np.arange(len(time)), 0))
    if pd.Index(first * (int(series.max()) + 1) + series).is_unique:
        buffer.fields["time"] = time[first]


def _steps_follow_time(buffer: RowBuffer, starts_group: Flags) -> bool:
    """A logged step is kept unless it restarts, counts each arm apart or spans several times."""
    if "step" not in buffer:
        return False
    change = np.diff(buffer["step"])
    same_time = buffer["time"][1:] == buffer["time"][:-1]
    return bool(((change > 0) | ((change == 0) & same_time) | starts_group[1:]).all())


def _steps_from_position(buffer: RowBuffer, layout: Layout) -> Floats:
    """A row's number in its group; or in its arm, where rows are periods or are sorted by arm."""
    arm = buffer.series() if layout.shape == "counts" else buffer["arm"]
    one_run_an_arm = np.count_nonzero(run_starts(arm)) <= len(buffer.names)
    steps = np.empty(len(buffer))
    if layout.shape == "counts" or (layout.shape == "states" and one_run_an_arm):
        order: Integers = buffer.by_series()
        steps[order] = place_in_run(run_starts(arm[order])) + 1
    else:
        steps[:] = place_in_run(_sort_by_group(buffer)) + 1
    return steps
