"""Stretches with no rows at all, far longer than the log's usual pauses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Floats, Integers, Times
from banditcore.checks.builder import MAX_POINTS, FindingBuilder, moment
from banditcore.checks.check import Description, Fact
from banditcore.checks.context import CheckContext
from banditcore.checks.finding import Evidence, Series
from banditcore.history.recency import seconds
from banditcore.text.durations import duration
from banditcore.text.numbers import count, plural

# Conventions, set so that nights, weekends and bursts of traffic are not gaps.
MIN_MOMENTS = 8
MAX_GAPS = 3  # more long pauses than these are the log's rhythm
MIN_RATIO = 3.0  # to the longest usual pause: a weekend in daily rows is not more
MIN_SHARE = 0.02  # of the log's span
MIN_SECONDS = 300
STRAY_SHARE = 0.005  # so few rows beyond a gap are more likely misdated
ROWS_LOST = "If traffic went on, rows are missing: look for a logging outage or a file left out."
STRAY = "Only a few rows lie on one side of it. Check their times: a zero reads as 1970."
DETAIL_LOST = "The totals carry across it, so only the detail of that stretch is lost."


@dataclass(frozen=True, eq=False, kw_only=True)
class Gap(Fact):
    """`ends` and `bins` are in seconds, or in steps. Each bin has this many `rows`."""

    ends: Floats
    shorter_gaps: int
    stray: bool
    bins: Floats
    rows: Floats

    def identity(self, context: CheckContext) -> tuple[str | int, ...]:
        return self.kind, int(self.ends[0])

    def describe(self, builder: FindingBuilder) -> Description:
        (start, end), times = self.ends, None
        stretch = f"from step {count(start)} to step {count(end)}"
        if builder.history.time is not None:
            times, (began, ended) = _times(self.bins), _times(self.ends)
            since, until = moment(began, ended - began), moment(ended, ended - began)
            stretch = f"for {duration(end - start)}, from {since} to {until}"
        more = (
            f" It has {plural(self.shorter_gaps, 'shorter gap')} too." if self.shorter_gaps else ""
        )
        lost = DETAIL_LOST if builder.history.has_running_totals else ROWS_LOST
        line = Series("Rows logged", self.bins, times, np.append(self.rows[0], self.rows))
        return Description(
            "The log has a gap",
            f"The log has a gap: no rows {stretch}.{more}",
            STRAY if self.stray else lost,
            Evidence("Rows", (line,), percent=False),
        )


def gaps(context: CheckContext) -> Iterator[Gap]:
    """The longest gap of the whole log, if it has one."""
    history, time = context.history, context.history.time
    if not (history.has_clock and history.is_whole):
        return
    clock = history.step if time is None else seconds(time)
    in_order = np.sort(clock)
    moments = in_order[np.append(True, in_order[1:] > in_order[:-1])]
    if len(moments) <= MIN_MOMENTS:
        return
    found, regular = _unusual(np.diff(moments), 0 if time is None else MIN_SECONDS)
    if not len(found):
        return
    ends = moments[found[0] : found[0] + 2]
    regular &= time is None or not _weekend(*_times(ends))
    earlier = np.searchsorted(in_order, ends[1])
    stray = bool(min(earlier, len(clock) - earlier) < STRAY_SHARE * len(clock))
    last_row = np.where(clock == ends[0], history.step, -np.inf).argmax()
    bins = np.linspace(moments[0], moments[-1], min(2 * MAX_POINTS, len(moments) // 2) + 1)
    yield Gap(
        arms=np.searchsorted(history.offsets, [last_row], "right") - 1,
        kind="gap",
        severity="warning" if regular and not (history.has_running_totals or stray) else "note",
        step=history.step[last_row],
        scope="log",
        ends=ends,
        shorter_gaps=len(found) - 1,
        stray=stray,
        bins=bins,
        rows=np.diff(np.searchsorted(in_order, bins, "right")).astype(float),
    )


def _unusual(pauses: Floats, least: float) -> tuple[Integers, bool]:
    """The gaps, longest first, and whether the other pauses are regular enough to go by."""
    rank = min(MAX_GAPS, len(pauses) // 4)
    longest = np.sort(np.partition(pauses, -2 * rank - 2)[-2 * rank - 2 :])[::-1]
    usual = longest[rank]
    found = np.flatnonzero(pauses > max(MIN_RATIO * usual, MIN_SHARE * pauses.sum(), least))
    if not len(found):
        return found, False
    # Checkpoints that are spaced ever wider have no gap.
    padded = np.pad(pauses, 1)
    found = found[pauses[found] > MIN_RATIO * np.maximum(padded[found], padded[found + 2])]
    # Steady arrivals, or a rhythm such as nights. Bursts make long pauses by chance.
    steady = len(pauses) >= 100 and usual <= 2.5 * np.log(len(pauses)) * np.median(pauses)
    return found[np.argsort(-pauses[found])], bool(steady or usual <= 1.1 * longest[-1])


def _times(clock: Floats) -> Times:
    return (clock * 1000).round().astype(np.int64).astype("datetime64[ms]")


def _weekend(began: np.datetime64, ended: np.datetime64) -> bool:
    first, last = np.array([began, ended], "datetime64[D]")
    return bool(last - first >= 2 and not np.busday_count(first + 1, last))
