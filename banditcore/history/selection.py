"""Cutting a history to chosen dates or steps."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import TypeVar

import numpy as np

from banditcore.arrays import Flags, Floats, Integers, Times
from banditcore.errors import InputError
from banditcore.history import History
from banditcore.history.exclusion import anomalies_of
from banditcore.history.provenance import Anomaly, Cut
from banditcore.history.records import Decisions, Records
from banditcore.history.traffic import gains, observed_traffic
from banditcore.text.names import listed
from banditcore.text.numbers import count, plural
from banditcore.text.options import Message, Option
from banditcore.text.spans import seconds_in

Rows = TypeVar("Rows", Decisions, Records)

_DATE = re.compile(r"\d{4}(-\d\d(-\d\d([T ]\d\d(:\d\d(:\d\d(\.\d+)?)?)?)?)?)?")
_YEAR = re.compile(r"(19|20)\d\d")
_PACKED_DATE = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)?")
_BEFORE_END = re.compile(r"end *- *(.*)", re.IGNORECASE)
_STEP = re.compile(r"-?\d[\d,]*(\.\d+)?")


@dataclass(frozen=True)
class _Span:
    """From `start` to `end`, both included. Each is a step, a time, or None for no limit."""

    start: float | np.datetime64 | None
    end: float | np.datetime64 | None

    def holds(self, step: Floats, time: Times | None) -> Flags:
        inside = np.ones(len(step), bool)
        for limit, within in ((self.start, np.greater_equal), (self.end, np.less_equal)):
            if limit is not None:
                values = time if isinstance(limit, np.datetime64) else step
                inside &= False if values is None else within(values, limit)
        return inside


@dataclass(frozen=True)
class ChosenDates:
    window: _Span
    holes: tuple[_Span, ...]

    @classmethod
    def of(
        cls, since: object, until: object, exclude: list[str], has_dates: bool
    ) -> "ChosenDates | None":
        """None if every date counts."""
        start, end = _text(since), _text(until)
        if not (start or end or exclude):
            return None
        window = _Span(
            _limit(has_dates, "since", start, False), _limit(has_dates, "until", end, True)
        )
        return cls(window, tuple(_hole(has_dates, text) for text in exclude))

    @property
    def has_steps(self) -> bool:
        spans = (self.window, *self.holes)
        return any(isinstance(limit, float) for span in spans for limit in (span.start, span.end))

    def keeps(self, step: Floats, time: Times | None) -> Flags:
        kept = self.window.holds(step, time)
        for hole in self.holes:
            kept &= ~hole.holds(step, time)
        return kept


def _text(limit: object) -> str:
    return "" if limit is None else str(limit).strip()


def _anchored(history: History, option: str, limit: object) -> str:
    """A limit such as "end-7d" or "end-500" as the time or step that long before the last row."""
    if not (found := _BEFORE_END.fullmatch(_text(limit))):
        return _text(limit)
    if history.time is None and not _STEP.fullmatch(found[1]):
        raise InputError(Message("The log has no dates, so give ", Option(option), " in steps."))
    if history.time is None:
        clock, span = history.step, float(found[1].replace(",", ""))
    else:
        clock = history.time.astype("datetime64[s]").astype(float)
        span = seconds_in(found[1], option)
    # "since end-7d" is the last seven days, and "until end-7d" is the rest. No row is in both.
    edge = max(clock.max() - span, clock.min() - 1)
    if option == "since":
        edge = clock.min(initial=clock.max(), where=clock > edge)
    return f"{edge:.15g}" if history.time is None else str(np.datetime64(round(edge), "s"))


def select_dates(
    history: History,
    *,
    since: object = None,
    until: object = None,
    exclude: str | Sequence[str] | None = None,
    groups: Sequence[str | None] | None = None,
) -> History:
    """Keep what was logged from `since` to `until`, less each FROM..TO of `exclude`.

    A limit is a step or an ISO date or time, in UTC unless it says otherwise. Both ends are
    included, so a span that ends on 2026-03-07 holds all of that day. `since` and `until` may
    also count back from the last row, as "end-7d" does. With `groups`, the other groups stay whole.
    """
    exclude = [exclude] if isinstance(exclude, str) else list(exclude or ())
    exclude = [
        "..".join(dict.fromkeys(_as_meant(history, end) for end in _ends(text))) for text in exclude
    ]
    log = history if groups is None else history.whole or history  # "end" is that of the uncut log
    since = _as_meant(history, _anchored(log, "since", since))
    until = _as_meant(history, _anchored(log, "until", until))
    chosen_dates = ChosenDates.of(since, until, exclude, has_dates=history.time is not None)
    if chosen_dates is None:
        return history
    keeps = chosen_dates.keeps
    logged = np.ones(len(history.step), bool)
    logged[history.first] = history.logs_beliefs
    kept = keeps(history.step, history.time) & logged
    spared = set() if groups is None else set(history.group_names).difference(groups)
    if spared:
        kept |= logged & np.repeat([each in spared for each in history.groups], history.updates + 1)
    if not kept.any():
        raise InputError(f"No row of the log is within the chosen dates. {_extent(history)}")
    # The logged beliefs stay valid only if rows are dropped from the end alone. If a kept row
    # follows a dropped one, the beliefs have to be rebuilt.
    resumes = kept[1:] & (logged & ~kept)[:-1]
    resumes[history.last[:-1]] = False
    left_out = (*([f"..{since}"] if since else []), *exclude) if resumes.any() else ()
    present = np.flatnonzero(np.logical_or.reduceat(kept, history.first))
    chosen = (
        _rebuilt(history, kept, present)
        if left_out
        else _truncated(history, kept | ~logged, present)
    )

    new_index = np.full(len(history.arms), -1, np.int32)
    new_index[present] = np.arange(len(present))

    def within(rows: Rows | None) -> Rows | None:
        if rows is None:
            return None
        states = history.rows_at(rows.step[:, None], rows.arm)[:, 0]
        return rows.take(kept[states]).renumbered(new_index)

    decisions, records = within(history.decisions), within(history.records)
    note = _note(history, chosen, since, until, exclude)
    idle = [
        text
        for text, hole in zip(exclude, chosen_dates.holes, strict=True)
        if not (hole.holds(history.step, history.time) & logged).any()
    ]
    if idle or (kept == logged).all():
        spans = " and ".join(idle).replace("..", " to ").strip()
        note += f" Leaving out {spans} removes nothing." if idle else " That removes nothing."
        note += f" {_extent(history, 'The log')}"
    if groups and spared:
        note = f"In {listed(list(map(str, groups)))} alone: {note}"
    anomalies = (
        each if spared and each.group not in (groups or ()) else _recounted(each, keeps)
        for each in history.reading.anomalies
    )
    holes = tuple(text for text in exclude if text not in idle)
    cut = Cut(since, until, holes, None if groups is None else tuple(groups))
    reading = replace(
        chosen.reading,
        notes=(*history.reading.notes, note),
        anomalies=anomalies_of(chosen, anomalies),
        left_out=(*history.reading.left_out, *left_out),
        cuts=(*history.reading.cuts, cut),
    )
    whole = history.whole or history
    return replace(chosen, reading=reading, decisions=decisions, records=records, whole=whole)


def _limit(has_dates: bool, option: str, text: str, is_end: bool) -> float | np.datetime64 | None:
    if not text:
        return None
    if _BEFORE_END.fullmatch(text):
        raise InputError(
            Message(Option(option), " cannot count back from the end here: give a date.")
        )
    if has_dates and (packed := _PACKED_DATE.fullmatch(text)):
        text = "-".join(filter(None, packed.groups()))
    # In a log with dates, 2026 is a year, and 24.12 is more likely a day than a step.
    if _STEP.fullmatch(text) and not (has_dates and (_YEAR.fullmatch(text) or "." in text)):
        return float(text.replace(",", ""))
    try:
        if _DATE.fullmatch(text):
            time = np.datetime64(text)
        else:
            zoned = datetime.fromisoformat(text)
            time = np.datetime64(zoned.replace(tzinfo=None) - (zoned.utcoffset() or timedelta()))
    except ValueError:
        example = f" takes a date such as 2026-03-01, a step, or end-7d, not “{text}”."
        raise InputError(Message(Option(option), example)) from None
    if not has_dates:
        raise InputError(Message("The log has no dates, so give ", Option(option), " in steps."))
    after = time + np.timedelta64(1, np.datetime_data(time.dtype)[0])  # type: ignore[call-overload]
    return after.astype("datetime64[us]") - np.timedelta64(1, "us") if is_end else time


def _ends(text: str) -> tuple[str, str]:
    """Split FROM..TO. A short end, as in 2026-12-24..25, takes its year and month from FROM."""
    start, dots, end = (part.strip() for part in text.partition(".."))
    if re.fullmatch(r"\d{4}(-\d\d){1,2}", start) and re.fullmatch(r"(\d\d?-)?\d\d?", end):
        given = [part.zfill(2) for part in end.split("-")]
        end = "-".join(start.split("-")[: -len(given)] + given)
    return start, end if dots else start


def _as_meant(history: History, text: str) -> str:
    """Resolve a number such as 2000, which could be a date or a step. If it is a possible step and
    far from the log's years, it gets a thousands separator so that it parses as a step."""
    if history.time is None or not (_YEAR.fullmatch(text) or _PACKED_DATE.fullmatch(text)):
        return text
    first, last = (int(str(end)[:4]) for end in (history.time.min(), history.time.max()))
    is_step = not first - 1 <= int(text[:4]) <= last + 1 and int(text) <= history.step.max()
    return f"{int(text):,}" if is_step else text


def _hole(has_dates: bool, text: str) -> _Span:
    """A single date or step is a span of its own."""
    start, end = _ends(text)
    span = _Span(
        _limit(has_dates, "exclude", start, False), _limit(has_dates, "exclude", end, True)
    )
    is_sound = isinstance(span.start, float) == isinstance(span.end, float)
    if not (start or end) or (start and end and not (is_sound and span.start <= span.end)):  # type: ignore[operator]
        example = f" takes FROM..TO, earlier first, such as 2026-03-01..2026-03-03, not “{text}”."
        raise InputError(Message(Option("exclude"), example))
    return span


def _extent(history: History, subject: str = "It") -> str:
    if history.time is None:
        return f"{subject} runs to step {count(history.step.max())}."
    first, last = (
        each.astype("datetime64[D]") for each in (history.time.min(), history.time.max())
    )
    return f"{subject} runs from {first} to {last}."


def _truncated(history: History, kept: Flags, present: Integers) -> History:
    lengths = np.add.reduceat(kept, history.first, dtype=np.int64)[present]
    return replace(history, decisions=None, records=None).select(present, lengths)


def _rebuilt(history: History, kept: Flags, present: Integers) -> History:
    """A history rebuilt from what each kept row added to the state before it."""
    traffic = observed_traffic(history)
    if not traffic.known:
        raise InputError(
            "The log's beliefs do not show what each update added, so earlier dates cannot be "
            "left out. Add columns of pulls and successes."
        )
    rows = np.flatnonzero(kept)
    arm = np.searchsorted(history.first[present], rows, "right") - 1

    def added(undone: Floats, logged: Floats) -> Floats:
        values = gains(history, undone)
        values[history.first] = logged[history.first]
        return values[rows]

    reading, prior, squares = history.reading, history.prior[present].parameters, None
    if history.logs_beliefs:
        reading, prior = replace(reading, shape="totals", prior_source="default"), (np.ones(1),) * 2
    if traffic.squares is not None and history.squares is not None:
        squares = added(traffic.squares, history.squares)
    return History.from_counts(
        [history.arms[each] for each in present],
        groups=[history.groups[each] for each in present],
        arm=arm,
        step=history.step[rows],
        time=None if history.time is None else history.time[rows],
        pulls=added(traffic.pulls, history.pulls),
        successes=added(traffic.successes, history.successes).clip(
            -np.inf if history.is_amount else 0
        ),
        squares=squares,
        prior=prior,
        goal=history.goal,
        reading=reading,
    )


def _recounted(anomaly: Anomaly, keeps: Callable[[Floats, Times | None], Flags]) -> Anomaly:
    if (rows := anomaly.rows) is None:
        return anomaly
    left = rows.take(keeps(rows.step, rows.time))
    total = int(len(left.step) if left.weight is None else max(left.weight.sum(), 0))
    return replace(anomaly, count=total, step=float(left.step[0]) if total else None, rows=left)


def _note(history: History, chosen: History, since: str, until: str, exclude: list[str]) -> str:
    def said(text: str) -> str:
        """The limit in words. In a dated log, a number that was read as a step is labelled so."""
        is_step = history.time is not None and isinstance(
            _limit(True, "", _ends(text)[0], False), float
        )
        return ("step " if is_step else "") + text.replace("..", " to ")

    limits = {
        "from": said(since),
        "up to": said(until),
        "leaving out": ", ".join(map(said, exclude)),
    }
    span = " ".join(f"{word} {text}" for word, text in limits.items() if text)
    span = span.replace("T00:00:00", "")
    pulls = chosen.pulls[chosen.last].sum()
    note = f"Counted {span}: {plural(pulls, 'pull')} of {count(history.pulls[history.last].sum())}."
    if history.logs_beliefs and not chosen.logs_beliefs:
        note += " The beliefs are rebuilt from those pulls."
    return note
