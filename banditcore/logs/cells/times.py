"""Dates and times in their many spellings, as UTC microseconds. A time with no zone is UTC."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from banditcore.arrays import Floats, Times
from banditcore.logs.cells.numbers import (
    LENIENT,
    DecimalMarks,
    as_text,
    distinct,
    flags,
    is_text,
    matches,
    read_numbers,
    tidied,
)
from banditcore.logs.options import Question

_YEAR_LAST = r"^(?P<first>\d\d?)[./-](?P<second>\d\d?)[./-](?P<year>\d{4}|\d\d)(?P<rest>[ t,].*|)$"
_COUNTER = r"^(?:day|week|wk\.?|month|hour|period|step|round|batch|[dwt])[ _-]?(\d+)$"
# "mixed" reads nearly anything, but a hundred times slower than the others.
_FORMATS = ("ISO8601", "%G-W%V-%u", "%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p", "mixed")
LOCAL_DAYS = "local days"  # a clock whose midnights, such as 2026-03-01T00:00+02:00, are dates
_MIDNIGHT = r"(?i)[ t]00:00(:00(\.0+)?)? ?(utc|gmt)?[+-]\d\d?(:?\d\d)?( \([a-z ]+\))? *$"
_NO_TIME = np.datetime64("NaT", "us")
_EARLIEST, _LATEST = np.datetime64("1900", "us"), np.datetime64("2200", "us")

# Numbers that stand for times: the plausible range of each, its unit and its origin.
_CLOCKS = {
    "spreadsheet": (30_000, 70_000, 86_400e6, -25_569 * 86_400e6),
    "seconds": (3e8, 5e9, 1e6, 0),
    "milliseconds": (3e11, 5e12, 1e3, 0),
    "microseconds": (3e14, 5e15, 1, 0),
    "nanoseconds": (3e17, 5e18, 1e-3, 0),
}


def clock_of(sample: pa.Array, names_a_date: bool) -> str | None:
    """How a column tells the time: "calendar", a key of `_CLOCKS`, "step", or None for not."""
    if pa.types.is_timestamp(sample.type) or pa.types.is_date(sample.type):
        return "calendar"
    dates = ~np.isnat(read_times(sample, "calendar", LENIENT, "day-first"))
    if len(dates) and dates.all():
        return "calendar"
    numbers = read_steps(sample, LENIENT)
    numbers = numbers[np.isfinite(numbers)]
    dates |= ~np.isnat(read_times(sample, "calendar", LENIENT, "month-first"))
    if dates.any() and dates.sum() >= len(numbers):
        return "calendar"
    if not len(numbers):
        return None
    typical = np.median(numbers)
    for clock, (low, high, _, _) in _CLOCKS.items():
        if low <= typical <= high and (names_a_date or clock != "spreadsheet"):
            return clock
    return "step"


def read_steps(column: pa.Array, marks: DecimalMarks) -> Floats:
    """Plain numbers, or labels such as `Day 3`."""
    values, missing = read_numbers(column, marks)
    if is_text(column) and (np.isnan(values) & ~missing).any():
        texts, places = distinct(column)
        counters = pc.replace_substring_regex(tidied(texts), _COUNTER, r"\1")
        values = read_numbers(counters, marks).values[places]
    return np.where(np.isfinite(values), values, np.nan)


def read_times(column: pa.Array, clock: str, marks: DecimalMarks, dates: str | None) -> Times:
    """NaT where a cell holds no time."""
    if clock in _CLOCKS:
        _, _, unit, origin = _CLOCKS[clock]
        micros = read_numbers(column, marks).values.clip(-1e19, 1e19) * unit + origin
        # A fraction of a day is good to the millisecond at best.
        micros = micros.round(-3 if clock == "spreadsheet" else 0)
        times = np.where(np.abs(micros) < 1e17, micros, np.nan).astype("datetime64[us]")
    else:
        times = _calendar_times(_without_zone(column) if clock == LOCAL_DAYS else column, dates)
    return np.where((times >= _EARLIEST) & (times < _LATEST), times, _NO_TIME)


def are_local_days(column: pa.Array) -> bool:
    """Whether every time is a midnight in a zone of its own. In UTC it may be the day before."""
    if pa.types.is_timestamp(column.type):
        local = pc.local_timestamp(column).drop_null()
        return bool(column.type.tz) and local.equals(pc.floor_temporal(local, unit="day"))
    stamped = matches(column, r"\d:\d\d")
    return bool(stamped.any() and matches(column, _MIDNIGHT)[stamped].all())


def _without_zone(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        return pc.local_timestamp(column)
    return pc.replace_substring_regex(as_text(column), _MIDNIGHT, "")


def _calendar_times(column: pa.Array, dates: str | None) -> Times:
    if not is_text(column):
        if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
            return _as_times(column, pa.timestamp("us"))
    elif not pa.types.is_dictionary(column.type):
        # A failed cast is slow, so a few cells try each type first.
        for unit, zone in (("us", "UTC"), ("us", None), ("ns", "UTC"), ("ns", None)):
            with suppress(pa.ArrowException):
                _as_times(column[:8], pa.timestamp(unit, zone))
                return _as_times(column, pa.timestamp(unit, zone))
    texts, places = distinct(column)
    return _parse(_year_first(tidied(texts), dates))[places]


def _as_times(column: pa.Array, kind: pa.DataType) -> Times:
    times: Times = column.cast(kind, safe=False).to_numpy(zero_copy_only=False)
    return times.astype("datetime64[us]", copy=False)


def _day_and_month(texts: pa.Array) -> tuple[Floats, Floats]:
    parts = pc.extract_regex(texts, _YEAR_LAST).flatten()[:2]
    first, second = (part.cast(pa.float64()).to_numpy(zero_copy_only=False) for part in parts)
    return first, second


def date_votes(column: pa.Array) -> dict[str, int]:
    """How many distinct dates can be read in one order only."""
    if not is_text(column):
        return {}
    texts = tidied(distinct(column)[0])
    first, second = _day_and_month(texts)
    # No convention puts the month first between dots.
    dotted = flags(pc.match_substring_regex(texts, r"^\d\d?\.\d\d?\.\d{4}"))
    return {
        "day-first": int((((first > 12) | dotted) & (second <= 12)).sum()),
        "month-first": int(((second > 12) & (first <= 12)).sum()),
    }


def _year_first(texts: pa.Array, dates: str | None) -> pa.Array:
    first, second = _day_and_month(texts)
    if dates is None and (unsure := np.flatnonzero(np.abs(first - second) > 0)).size:
        text = texts[unsure[0]].as_py()
        answers = {"day first": {"dates": "day-first"}, "month first": {"dates": "month-first"}}
        days_first = len(np.unique(first[unsure])) >= len(np.unique(second[unsure]))
        raise Question(
            f"Does the date “{text}” start with its day or its month?",
            answers if days_first else dict(reversed(answers.items())),
        )
    order = r"\3-\1-\2\4" if dates == "month-first" else r"\3-\2-\1\4"
    texts = pc.replace_substring_regex(texts, _YEAR_LAST, "#" + order)
    for pattern, replacement in (
        (r"^#(\d\d-)", r"20\1"),
        (r"^#", ""),
        (r"^(\d{4})-?(w\d\d)$", r"\1-\2-1"),
        (r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3"),
        (r"^(\d{4})[./](\d\d?)[./]", r"\1-\2-"),
        # Year, month and day, each with its mark, as in Chinese, Japanese and Korean.
        (r"^(\d{4})[^ -~]+ ?(\d\d?)[^ -~]+ ?(\d\d?)[^ -~]+(\(.+\))? ?", r"\1-\2-\3 "),
        (r" (@|at) | $", " "),
        (r"^(?:[a-z]{3},? )?(\d\d?)[ -]([a-z]{3})[ -](\d\d)$", r"\1 \2 20\3"),
        (r" \([a-z ]+\)$", ""),  # JavaScript names the zone after its offset
        # dateutil would read GMT+9 as POSIX does, nine hours behind.
        (r" ?(?:utc|gmt) ?([+-])(\d)(:?\d\d)?$", r" gmt\10\2\3"),
        (r" ?(?:utc|gmt) ?([+-]\d\d)$", r"\1:00"),
        (r" ?(?:utc|gmt) ?([+-]\d\d):?(\d\d)$", r"\1:\2"),
        (r" ?(utc|gmt)$", "z"),
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    # Without a year, or as a bare number, a text is no date.
    has_year = pc.match_substring_regex(
        texts, r"^(\d{4}-|.{0,30}[a-z].{0,30}\b\d{4}\b|\d{8}t).{0,40}$"
    )
    return pc.utf8_upper(pc.if_else(has_year, texts, None))


def _parse(texts: pa.Array) -> Times:
    left = texts.to_pandas().dropna()
    times = np.full(len(texts), _NO_TIME)
    for spelling in _FORMATS:
        with suppress(ValueError, OverflowError):
            parsed = pd.to_datetime(left, format=spelling, utc=True, errors="coerce").dropna()
            times[parsed.index] = parsed.dt.tz_localize(None).to_numpy("datetime64[us]")
            left = left.drop(parsed.index)
        if left.empty:
            break
    return times
