"""A file's batches as sums a period, or as compact rows where single rows say more."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from banditcore.arrays import Floats, Integers, sum_by
from banditcore.errors import InputError
from banditcore.history.selection import ChosenDates
from banditcore.logs.options import LogOptions
from banditcore.logs.roles import Layout
from banditcore.logs.rows.buffer import LINE_BITS, OTHER_TYPE, unusable_rows
from banditcore.logs.rows.ordering import unplaced_reason
from banditcore.logs.rows.parser import Rows
from banditcore.logs.rows.passes import rows_of
from banditcore.logs.tables.table import Table
from banditcore.reduce.echoes import echo_sums
from banditcore.reduce.odd_rows import (
    Fields,
    Instants,
    instant_marks,
    repeated_instants,
    skipped_cells,
)
from banditcore.reduce.overlaps import Openings
from banditcore.reduce.pasted import Jumps
from banditcore.reduce.period import Period
from banditcore.text.durations import DAY, HOUR
from banditcore.text.options import Message, Option

EXAMPLES = 20  # of skipped rows
_SAMPLED_TIMES = 1000
_KINDS: dict[str, type] = {
    "event_id": np.uint64,
    "unit": np.uint64,
    "propensity": np.float64,
    "step": np.float64,
}
_KINDS_BY_USE: dict[str, type] = {"category": np.int32, "number": np.float32}


class Span(NamedTuple):
    """Each arm's first and last clock reading. Times are seconds, and all multiples of `tick`."""

    first: Floats
    last: Floats
    tick: float


@dataclass(frozen=True, eq=False)
class Chunk:
    """`rows.fields` are sums, as `sums_of` gives them, or single rows, each with its `period`."""

    rows: Rows
    count: int  # of the log's usable rows
    skipped: int  # `rows.skipped` has only the first few
    share_read: float
    notes: tuple[str, ...]
    span: Span
    odd: list[pd.DataFrame]
    instants: Instants
    marks: np.ndarray | None  # of some instants, while each may be a single pull's
    holds_an_opening: bool
    is_signed: bool  # some reward is below zero
    jumps: list[int]  # as in `Jumps.few`, of the file so far
    echoes: pd.DataFrame | None


@dataclass(frozen=True)
class Chunker:
    """`key` is what periods are cut from: "time", "step", or "line" for the rows' order.

    Every file's rows get the `further` fields, so that they can be stored together.
    """

    options: LogOptions
    period: Period
    key: str
    dates: ChosenDates | None
    further: dict[str, np.dtype]
    needs_samples: bool  # single rows say more than their sums
    keeps_rows: bool
    openings: Openings
    pasted: Integers | None = None  # the lines to leave out, as a later row repeats each

    @classmethod
    def of(
        cls, tables: list[Table], layouts: list[Layout], options: LogOptions, period: Period
    ) -> "Chunker":
        layout, roles = layouts[0], {role for each in layouts for role in each.roles}
        key, limits = _key_of(layout, period), (options.since, options.until)
        dates = ChosenDates.of(*limits, options.each("exclude"), "time" in layout.roles)
        if dates and dates.has_steps and (key != "step" or "time" in layout.roles):
            raise InputError(
                "Only a log that is ordered by a column of steps can be reduced between steps. "
                "Give dates, or choose the steps when reading the result."
            )
        roles -= {"propensity"} if layout.stream else set()
        further: dict[str, np.dtype] = {
            role: np.dtype(kind) for role, kind in _KINDS.items() if role in roles
        }
        further |= {
            e.field(): np.dtype(_KINDS_BY_USE.get(e.use, float)) for e in layout.plan.others
        }
        further |= {OTHER_TYPE: np.dtype(bool)} if layout.stream and layout.plan.others else {}
        needs_samples = not layout.is_reduced and bool(
            further.keys() - {"event_id", "step"} or options.cap or options.among_buyers
        )
        keeps_rows = needs_samples or "event_id" in further
        is_bare = key == "line" and not roles & {"unit", "event_id"}
        openings = Openings.of(tables if is_bare else [], layouts, options)
        return cls(options, period, key, dates, further, needs_samples, keeps_rows, openings)

    def all_chunks(self, file: tuple[int, Table, Layout]) -> list[Chunk]:
        return list(self.chunks(file))

    def chunks(self, file: tuple[int, Table, Layout]) -> Iterator[Chunk]:
        (number, table, layout), before = file, 0
        search, jumps = self.openings.search(number), Jumps()
        has_instants = layout.shape == "events" and not (
            layout.stream or "event_id" in self.further
        )
        may_echo = has_instants and self.key == "time" and "unit" not in self.further
        for rows in rows_of(table, layout, self.options):
            fields, skipped, unusable = rows.fields, dict(rows.skipped), rows.unusable
            if "time" in fields:
                jumps.see(fields)
            if self.pasted is not None:
                kept = ~np.isin(fields["line"] + (number << LINE_BITS), self.pasted)
                fields = {name: values[kept] for name, values in fields.items()}
            if self.key != "line" and (unplaced := np.isnan(fields[self.key])).any():
                skipped[unplaced_reason(layout, self.key)] = fields["line"][unplaced]
                unusable = unusable + unusable_rows(rows.names, fields, unplaced)
                fields = {name: values[~unplaced] for name, values in fields.items()}
            fields = fields | {self._clock: self._readings(fields, before)}
            before += len(fields["arm"])
            odd = [self._dated(skipped_cells(each, fields, self._clock)) for each in unusable]
            if self.dates:
                kept = self.dates.keeps(fields.get("step", fields["line"]), fields.get("time"))
                fields = {name: values[kept] for name, values in fields.items()}
            count, span = len(fields["arm"]), self._span(fields, rows)
            fields["period"] = self._periods(fields[self._clock])
            instants = Instants(are_copies=False)
            if has_instants and self.key != "line":
                instants = repeated_instants(fields, rows.names)
                has_instants = instants.are_copies
            marks = instant_marks(fields, rows.names, self.key) if instants.are_copies else None
            echoes = echo_sums(fields, rows.names) if may_echo and count else None
            holds_an_opening = search(rows.names, fields)
            is_signed = bool((fields["successes"] < 0).any())
            fields.setdefault("segment", np.zeros(count, np.int32))
            if self.keeps_rows:
                fields = self._uniform(fields)
            else:
                fields = {str(name): cells.to_numpy() for name, cells in sums_of(fields).items()}
            first = {reason: lines[:EXAMPLES].copy() for reason, lines in skipped.items()}
            yield Chunk(
                replace(rows, fields=fields, skipped=first, unusable=[]),
                count,
                sum(map(len, skipped.values())),
                table.share_read(),
                table.notes,
                span,
                odd,
                instants,
                marks,
                holds_an_opening,
                is_signed,
                jumps.few,
                echoes,
            )

    @property
    def _clock(self) -> str:
        return "place" if self.key == "line" else self.key

    def _readings(self, fields: Fields, before: int) -> np.ndarray:
        is_counted = self.key == "line"
        return np.arange(len(fields["arm"])) + before + 1.0 if is_counted else fields[self.key]

    def _periods(self, clock: np.ndarray) -> Integers:
        grain = self.period.grains[0]
        return grain.of_times(clock) if self.key == "time" else grain.of_steps(clock)

    def _dated(self, odd: pd.DataFrame) -> pd.DataFrame:
        """Within the chosen dates. A row whose clock is unknown has no period yet."""
        clock = odd.pop("clock").to_numpy()
        known = ~np.isnan(clock)
        odd["period"] = np.nan
        odd.loc[known, "period"] = self._periods(clock[known])
        if self.dates:
            odd = odd[~known | self.dates.keeps(clock, clock if self.key == "time" else None)]
        odd = odd.assign(is_read=odd["sum"].notna())
        keys = ["record", "group", "arm", "period", "is_read"]
        return odd.groupby(keys, as_index=False, dropna=False).sum(min_count=1)

    def _span(self, fields: Fields, rows: Rows) -> Span:
        fields = without_other_types(fields)
        clock, unit, tick = fields[self._clock], 1.0, 0.0
        if self.key == "time":
            unit = np.timedelta64(1, "s") / np.timedelta64(1, np.datetime_data(clock.dtype)[0])  # type: ignore[call-overload]
            clock = clock.view(np.int64)
            some = clock[:: 1 + len(clock) // _SAMPLED_TIMES] / unit
            tick = next((each for each in (DAY, HOUR) if not (some % each).any()), 0)
        first, last = np.full((2, len(rows.names)), [[np.inf], [-np.inf]])
        if len({group for group, _ in rows.names}) > 1:
            np.minimum.at(first, fields["arm"], clock.astype(float))
            np.maximum.at(last, fields["arm"], clock.astype(float))
        elif len(clock):
            first[:], last[:] = clock.min(), clock.max()
        return Span(first / unit, last / unit, tick)

    def _uniform(self, fields: Fields) -> Fields:
        size = len(fields["arm"])
        own = (
            "period",
            "arm",
            "segment",
            "line",
            "time",
            "pulls",
            "successes",
            "squares",
            "missing",
        )
        uniform = {name: fields[name] for name in own if name in fields}
        for name, kind in self.further.items():
            blank = np.nan if kind.kind == "f" else 0
            uniform[name] = (
                fields[name].astype(kind) if name in fields else np.full(size, blank, kind)
            )
        return uniform


def without_other_types(fields: Fields) -> Fields:
    if OTHER_TYPE not in fields:
        return fields
    return {name: values[~fields[OTHER_TYPE]] for name, values in fields.items()}


def sums_of(fields: Fields) -> pd.DataFrame:
    """`pulls`, `successes`, `squares` and `missing`, by `period`, `arm` and `segment`."""
    unknown, rewards = np.isnan(fields["successes"]), fields["successes"]
    # A row with no reward is a missing one, unless the log counts those itself.
    missing = np.nan_to_num(fields["missing"]) * ~unknown if "missing" in fields else unknown
    rewards = np.where(unknown, 0, rewards)
    values = {
        "pulls": np.where(unknown, 0.0, fields.get("pulls", 1.0)),
        "successes": rewards,
        "squares": np.nan_to_num(fields["squares"]) if "squares" in fields else rewards**2,
        "missing": missing,
    }
    period, periods = pd.factorize(fields["period"])
    shape = (
        max(len(periods), 1),
        *(int(fields[key].max(initial=0)) + 1 for key in ("arm", "segment")),
    )
    cell, cells = pd.factorize((period * shape[1] + fields["arm"]) * shape[2] + fields["segment"])
    period, arm, segment = np.unravel_index(cells, shape)
    keys = {"period": periods[period], "arm": arm, "segment": segment}
    return pd.DataFrame(keys | {name: sum_by(cell, each) for name, each in values.items()})


def added(sums: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(sums).groupby(["period", "arm", "segment"], as_index=False).sum()


def _key_of(layout: Layout, period: Period) -> str:
    if layout.shape != "events" and not layout.is_reduced:
        raise InputError(f"Only logs of single pulls are reduced, and this holds {layout.shape}.")
    if period.unit != "step":
        if "time" not in layout.roles:
            raise InputError(
                Message("The log has no column of dates or times. Name one with ", Option("time"))
                + Message(", or give the period in steps, as in ", Option("every", "1000"), ".")
            )
        return "time"
    if "time" in layout.roles and "step" not in layout.roles:
        raise InputError(
            f"The log is ordered by “{layout.roles['time']}”, so give the period with a unit, "
            + Message("such as ", Option("every", "1h"), ".")
        )
    return "step" if "step" in layout.roles else "line"
