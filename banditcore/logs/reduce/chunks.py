"""A file's batches as sums a period, or as compact rows where ids must first be matched."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from banditcore.errors import InputError
from banditcore.history.selection import ChosenDates
from banditcore.logs.options import LogOptions
from banditcore.logs.reduce.period import Period
from banditcore.logs.roles import Layout
from banditcore.logs.rows.ordering import unplaced_reason
from banditcore.logs.rows.parser import Rows
from banditcore.logs.rows.passes import rows_of
from banditcore.logs.tables.table import Table
from banditcore.text.options import Message, Option

EXAMPLES = 20  # of skipped rows
Fields = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Chunk:
    """`rows.fields` has `period`, `arm`, `segment`, `pulls`, `successes` and `missing`."""

    rows: Rows
    count: int  # of the log's usable rows
    skipped: int  # `rows.skipped` has only the first few
    share_read: float
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Chunker:
    """`key` is what periods are cut from: "time", "step", or "line" for the rows' order."""

    options: LogOptions
    period: Period
    key: str
    ids: tuple[str, ...]  # of "event_id" and "unit", those that any file has
    dates: ChosenDates | None

    @classmethod
    def of(cls, layouts: list[Layout], options: LogOptions, period: Period) -> "Chunker":
        ids = [role for role in ("event_id", "unit") if any(role in e.roles for e in layouts)]
        key, limits = _key_of(layouts[0], period), (options.since, options.until)
        dates = ChosenDates.of(*limits, options.each("exclude"), "time" in layouts[0].roles)
        if dates and dates.has_steps and (key != "step" or "time" in layouts[0].roles):
            raise InputError(
                "Only a log that is ordered by a column of steps can be reduced between steps. "
                "Give dates, or choose the steps when reading the result."
            )
        return cls(options, period, key, tuple(ids), dates)

    def all_chunks(self, file: tuple[Table, Layout]) -> list[Chunk]:
        return list(self.chunks(file))

    def chunks(self, file: tuple[Table, Layout]) -> Iterator[Chunk]:
        (table, layout), before = file, 0
        for rows in rows_of(table, layout, self.options):
            fields, skipped = rows.fields, dict(rows.skipped)
            if self.key != "line" and (unplaced := np.isnan(fields[self.key])).any():
                skipped[unplaced_reason(layout, self.key)] = fields["line"][unplaced]
                fields = {name: values[~unplaced] for name, values in fields.items()}
            if self.dates:
                kept = self.dates.keeps(fields.get("step", fields["line"]), fields.get("time"))
                fields = {name: values[kept] for name, values in fields.items()}
            count = len(fields["arm"])
            fields = self._placed(fields, before)
            if not self.ids:
                fields = {str(name): cells.to_numpy() for name, cells in sums_of(fields).items()}
            first = {reason: lines[:EXAMPLES].copy() for reason, lines in skipped.items()}
            rows = replace(rows, fields=fields, skipped=first, unusable=[])
            yield Chunk(
                rows, count, sum(map(len, skipped.values())), table.share_read(), table.notes
            )
            before += count

    def _placed(self, fields: Fields, before: int) -> Fields:
        size = len(fields["arm"])
        if self.key == "time":
            periods = self.period.of_times(fields["time"])
        else:
            steps = fields["step"] if self.key == "step" else np.arange(size) + before + 1
            periods = self.period.of_steps(steps)
        placed = {
            "period": periods,
            "arm": fields["arm"].astype(np.int32),
            "segment": fields.get("segment", np.zeros(size)).astype(np.int32),
            "pulls": fields.get("pulls", np.ones(size)),
            "successes": fields["successes"],
            # A row with no reward is a missing one, unless the log counts those itself.
            "missing": np.where(
                np.isnan(fields["successes"]),
                "missing" not in fields,
                np.nan_to_num(fields.get("missing", 0)),
            ),
        }
        if "squares" in fields:
            placed["squares"] = fields["squares"]
        if self.ids:
            placed["time"] = fields["time"].view(np.int64) if "time" in fields else 0 * periods
            placed["line"] = fields["line"]
        return placed | {role: fields.get(role, np.zeros(size, np.uint64)) for role in self.ids}


def sums_of(fields: Fields) -> pd.DataFrame:
    rewards = np.nan_to_num(fields["successes"])
    columns = {name: fields[name] for name in ("period", "arm", "segment")} | {
        "pulls": np.where(np.isnan(fields["successes"]), 0, fields["pulls"]).astype(float),
        "successes": rewards,
        "squares": np.nan_to_num(fields["squares"]) if "squares" in fields else rewards**2,
        "missing": fields["missing"].astype(float),
    }
    return added([pd.DataFrame(columns, copy=False)])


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
