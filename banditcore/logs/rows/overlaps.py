"""Times that two files both hold, as overlapping exports and a log beside its copy do.

Equal rows prove nothing by themselves, since the parts of one honest log have many. Two files
overlap where they hold the same numbers of pulls, moment after moment and arm by arm.
"""

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Integers
from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.options import LogOptions, Question
from banditcore.logs.roles import Layout
from banditcore.logs.rows.buffer import LINE_BITS, RowBuffer
from banditcore.text.numbers import plural
from banditcore.text.options import Message, Option

_MIN_PULLS = 20  # fewer may agree by chance
_MIN_CELLS = 4
_MOSTLY = 0.8
_WORTH_COMPARING = 0.25  # of a file's cells
_NEIGHBOURS = 3
_CELL = ("time", "step", "arm", "segment", "unit")
_ROW = (*_CELL, "pulls", "successes")
_PROBE = 64  # rows, by which the start of a file is looked for in another


def skip_overlaps(buffer: RowBuffer, layout: Layout, options: LogOptions, files: list[str]) -> None:
    """From rows in file order. States, running totals and events with ids cannot count twice."""
    is_running = options.cumulative or names.is_running(layout.roles.get("pulls", ""))
    if len(files) < 2 or options.overlap == "add" or not len(buffer):
        return
    if layout.shape == "states" or is_running or "event_id" in buffer:
        return
    log = _Files(buffer, layout)
    repeated = np.zeros(len(buffer), bool)
    for pair in log.likely_pairs():
        first, second = (log.rows(number, repeated) for number in pair)
        if not (len(first) and len(second)):
            continue
        first, second = log.common_run(*sorted((first, second), key=log.recency))
        is_sure = log.is_copy(first, second)
        if is_sure is None:
            continue
        older, newer = (files[log.file[rows[0]]] for rows in (first, second))
        if not is_sure and log.have_other_periods(first, second):
            raise InputError(
                Message(
                    f"{older} and {newer} count the same time in periods of different lengths. "
                    "Read one of them, or, if they are of different pulls, pass ",
                    *(Option("overlap", "add"), "."),
                )
            )
        if not is_sure and options.overlap is None:
            # Counts of just the same days are more often of two markets than of two exports.
            are_parts = log.is_counts and np.array_equal(log.clock[first], log.clock[second])
            raise _question(f"{older} and {newer}", layout, log.span(first, second), are_parts)
        twice = log.held_twice(first, second)
        repeated[twice] = True
        buffer.notes.append(
            f"{older} and {newer} both hold {plural(len(twice), 'row')}"
            f"{log.span(first, second)}, which count once."
        )
    if repeated.any():
        buffer.take(~repeated)


def _question(files: str, layout: Layout, span: str, are_parts: bool) -> Question:
    answers = {
        "the same: count them once": {"overlap": "once"},
        "different: add them up": {"overlap": "add"},
    }
    held = "counts of the same arms" if layout.shape == "counts" else "rows that look alike"
    return Question(
        f"{files} both hold {held}{span}. Are they of the same pulls?",
        dict(reversed(answers.items())) if are_parts else answers,
    )


def _hashed(columns: list[np.ndarray], size: int) -> Integers:
    hashes = np.zeros(size, np.uint64)
    for column in columns:
        hashes = pd.util.hash_array(hashes ^ pd.util.hash_array(column))
    return hashes


class _Files:
    """A cell is an arm at one moment, for one segment and one visitor."""

    def __init__(self, buffer: RowBuffer, layout: Layout) -> None:
        self.buffer, self.is_counts = buffer, layout.shape == "counts"
        self.has_clock, self.file = layout.has_clock, buffer["line"] >> LINE_BITS
        self.starts = np.searchsorted(self.file, np.arange(self.file[-1] + 2))
        self.clock = next(iter(buffer.clocks()), np.zeros(len(buffer)))
        self.is_placed = np.ones(len(buffer), bool)
        for name in buffer.fields.keys() & {"time", "step"}:
            self.is_placed &= ~np.isnan(buffer[name])

    def rows(self, number: int, repeated: Flags) -> Integers:
        rows = np.arange(self.starts[number], self.starts[number + 1])
        return rows[self.is_placed[rows] & ~repeated[rows]]

    def _hashes(self, rows: Integers, *fields: str) -> Integers:
        return _hashed(
            [self.buffer[name][rows] for name in fields if name in self.buffer], len(rows)
        )

    def _cells(self, rows: Integers) -> pd.DataFrame:
        cell = self._hashes(rows, *_CELL)
        pulls = self.buffer["pulls"][rows] if "pulls" in self.buffer else np.ones(len(rows))
        sums = {
            "clock": self.clock[rows],
            "pulls": pulls,
            "successes": self.buffer["successes"][rows],
        }
        return (
            pd.DataFrame(sums)
            .groupby(cell)
            .agg({"clock": "first", "pulls": "sum", "successes": "sum"})
        )

    def recency(self, rows: Integers) -> tuple[float, ...]:
        """A later export goes on longer, or has more pulls, or more late rewards."""
        pulls = self.buffer["pulls"][rows].sum() if "pulls" in self.buffer else len(rows)
        return self.clock[rows].max(), pulls, np.nansum(self.buffer["successes"][rows])

    def likely_pairs(self) -> list[tuple[int, int]]:
        """Files with cells in common, found without comparing each with each."""
        none = np.zeros(len(self.file), bool)
        rows = {n: own for n in range(len(self.starts) - 1) if len(own := self.rows(n, none))}
        low, high = (
            np.array([end(self.clock[own]) for own in rows.values()]) for end in (np.min, np.max)
        )
        cells = []
        for place, (number, own) in enumerate(rows.items()):
            meets = (low <= high[place]) & (high >= low[place])
            meets[place] = False
            if meets.any():
                clock = self.clock[own]
                shared = own[(clock >= low[meets].min()) & (clock <= high[meets].max())]
                cells.append(self._cells(shared).assign(file=number))
        if not cells:
            return []
        every = pd.concat(cells).rename_axis("cell").reset_index()
        # Each cell is matched with the next few files that have it.
        by_cell = every.groupby("cell")["file"]
        matches = pd.concat(
            every.assign(other=by_cell.shift(-lag)).dropna(subset="other")
            for lag in range(1, _NEIGHBOURS + 1)
        )
        if not self.is_counts and self.has_clock:
            # Parts that were written side by side share a few cells by chance.
            found = matches.groupby(["file", "other"])["clock"].agg(["size", "min", "max"])
            clocks = {
                int(each["file"].iloc[0]): np.sort(each["clock"]) for each in cells if len(each)
            }
            return [
                (file, int(other))
                for (file, other), size, first, last in found.itertuples()
                if size
                >= _WORTH_COMPARING
                * min(_between(clocks[int(n)], first, last) for n in (file, other))
            ]
        return sorted(
            {
                (file, int(other))
                for file, other in zip(matches["file"], matches["other"], strict=True)
            }
        )

    def common_run(self, first: Integers, second: Integers) -> tuple[Integers, Integers]:
        """With no clock: the end of one file and the start of the other, if those are equal."""
        if self.has_clock or self.is_counts:
            return first, second
        one, other = (self._hashes(rows, *_ROW).tobytes() for rows in (first, second))
        for ending, starting, is_swapped in ((one, other, False), (other, one, True)):
            at = ending.find(starting[: 8 * _PROBE])
            if at > 0 and not at % 8 and starting.startswith(ending[at:]):
                size = (len(ending) - at) // 8
                run = (
                    (first[:size], second[-size:]) if is_swapped else (first[-size:], second[:size])
                )
                if self._runs_alike(*run):
                    return run
        return first, second

    def have_other_periods(self, first: Integers, second: Integers) -> bool:
        """As daily and weekly counts have."""
        gaps = [np.diff(np.unique(self.clock[rows])) for rows in (first, second)]
        if not (self.is_counts and all(map(len, gaps))):
            return False
        short, long = sorted(each.min() for each in gaps)
        return bool(long > 3 * short)

    def _shared(self, first: Integers, second: Integers) -> tuple[Integers, Integers]:
        """Each file's rows within the span that both cover."""
        low = max(self.clock[rows].min() for rows in (first, second))
        high = min(self.clock[rows].max() for rows in (first, second))
        one, other = (
            rows[(self.clock[rows] >= low) & (self.clock[rows] <= high)] for rows in (first, second)
        )
        return one, other

    def is_copy(self, first: Integers, second: Integers) -> bool | None:
        """True if the shared times are plainly the same, False if they may be, None if not."""
        smaller = min(len(first), len(second))
        first, second = self._shared(first, second)
        if not (len(first) and len(second)):
            return None
        if self._runs_alike(first, second):
            return True
        one, other = self._cells(first), self._cells(second)
        sizes = len(one), len(other)
        one, other = one.align(other, join="inner", axis=0)
        if one.empty:
            return None
        same_pulls = (one["pulls"] == other["pulls"]).to_numpy()
        same = same_pulls & np.isclose(one["successes"], other["successes"])
        if self.is_counts and self.has_clock:
            return bool(same.all() or self._is_alike_within(one, same))
        if self.is_counts or not (self.has_clock or "unit" in self.buffer):
            is_equal = same.all() and len(first) == len(second) and len(one) == max(sizes) > 1
            return False if is_equal else None
        if (
            len(one) == min(sizes)
            and same.all()
            and one["pulls"].sum() >= _MIN_PULLS
            and len(one) >= _MIN_CELLS
        ):
            return True
        if len(one) >= min(sizes) - 2 * len(self.buffer.names) and self._is_alike_within(one, same):
            return True
        is_enough = one["pulls"][same_pulls].sum() >= min(_MIN_PULLS, smaller)
        agreeing = same_pulls if self.has_clock else same
        # With one row a visitor, each visitor whom both files hold is in doubt.
        if not self.has_clock and sizes == (len(first), len(second)):
            sizes = len(one), len(one)
        return False if is_enough and agreeing.sum() >= _MOSTLY * min(sizes) else None

    def _is_alike_within(self, cells: pd.DataFrame, same: Flags) -> bool:
        """Whether all agree but the first and the last moment, which an export may cut short."""
        inner = (
            (cells["clock"] > cells["clock"].min()) & (cells["clock"] < cells["clock"].max())
        ).to_numpy()
        return bool(
            inner.sum() > 1 and same[inner].all() and cells["pulls"][inner].sum() >= _MIN_PULLS
        )

    def _runs_alike(self, first: Integers, second: Integers) -> bool:
        """Whether one is the start or the end of the other, row for row."""
        short, long = sorted((self._hashes(rows, *_ROW) for rows in (first, second)), key=len)
        if self.is_counts:
            return len(short) > 1 and np.array_equal(short, long)
        rewards = self.buffer["successes"][min(first, second, key=len)]
        # A run of failures, of one arm or of arms that take turns, is like any other.
        is_telling = (
            np.count_nonzero(np.diff(short)) >= _MIN_PULLS
            and np.count_nonzero(np.diff(rewards)) > _MIN_CELLS
        )
        return bool(is_telling) and any(
            np.array_equal(short, part) for part in (long[: len(short)], long[-len(short) :])
        )

    def held_twice(self, first: Integers, second: Integers) -> Integers:
        """Of each cell that both hold, the rows of the file with fewer pulls, or of the older."""
        first, second = self._shared(first, second)
        one, other = self._cells(first).align(self._cells(second), join="inner", axis=0)
        older_has_more = (one["pulls"] > other["pulls"]).to_numpy() & ~(
            self.is_counts & (one["clock"] > self.clock[second].min()).to_numpy()
        )
        beaten = ((first, one.index[~older_has_more]), (second, one.index[older_has_more]))
        return np.concatenate(
            [rows[pd.Index(self._hashes(rows, *_CELL)).isin(cells)] for rows, cells in beaten]
        )

    def span(self, first: Integers, second: Integers) -> str:
        if not self.has_clock:
            return ""
        rows = self._shared(first, second)[0]
        ends = rows[[self.clock[rows].argmin(), self.clock[rows].argmax()]]
        if "time" in self.buffer:
            start, end = map(str, self.buffer["time"][ends].astype("datetime64[D]"))
        else:
            start, end = (f"step {step:,.15g}" for step in self.clock[ends])
        return f" of {start}" if start == end else f" from {start} to {end}"


def _between(values: np.ndarray, low: float, high: float) -> int:
    return int(np.searchsorted(values, high, "right") - np.searchsorted(values, low))
