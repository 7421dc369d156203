"""A whole log's rows in memory, with an account of those left out and of what was odd."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers
from banditcore.errors import InputError
from banditcore.history.provenance import NO_GROUP, Anomaly, AnomalyKind, AnomalyRows, SkippedRows
from banditcore.logs import limits
from banditcore.logs.cells.ids import ArmName
from banditcore.logs.tables.table import NotALog

LINE_BITS = 40  # a row's `line` holds its file's number above these bits
OTHER_TYPE = "other type"  # the field that marks events which are neither a pull nor its result
NO_SEGMENT = "(none)"


class Unusable(NamedTuple):
    """An arm's skipped rows, with their times, steps and rewards as far as those were read."""

    name: ArmName  # empty where it is not known
    lines: Integers
    outcomes: Floats  # as in `AnomalyRows`
    time: np.ndarray | None = None
    step: Floats | None = None

    def take(self, rows: Flags) -> "Unusable":
        time, step = (None if each is None else each[rows] for each in (self.time, self.step))
        return Unusable(self.name, self.lines[rows], self.outcomes[rows], time, step)


def unusable_rows(
    names: list[ArmName], fields: dict[str, np.ndarray], rows: Flags
) -> list[Unusable]:
    found = []
    for own in _by_arm(fields["arm"], rows):
        name = names[fields["arm"][own[0]]]
        clock = {key: fields[key][own] for key in ("time", "step") if key in fields}
        name = name if len("".join(name)) <= limits.ID_LENGTH else ("", "")
        outcomes = np.full((len(own), 2), [1, np.nan])
        for place, key in enumerate(("pulls", "successes")):
            if key in fields:
                outcomes[:, place] = fields[key][own]
        found.append(Unusable(name, fields["line"][own], outcomes, **clock))
    return found


def _by_arm(arm: Integers, rows: Flags) -> list[Integers]:
    places = np.flatnonzero(rows)
    places = places[np.argsort(arm[places], kind="stable")]
    return np.split(places, np.flatnonzero(run_starts(arm[places]))[1:]) if len(places) else []


class SkipList:
    def __init__(self) -> None:
        self.lines: dict[str, list[Integers]] = {}
        self.count = 0

    def add(self, reason: str, lines: Integers) -> None:
        if len(lines):
            self.lines.setdefault(reason, []).append(lines)
            self.count += len(lines)

    def nothing_usable(self, files: list[str], kept: int = 0) -> InputError:
        examples = self.finished(files).examples(3)
        reasons = "".join(f" Line {row['line']}: {row['reason']}." for row in examples)
        rows = "Hardly any row" if kept else "No row"
        return NotALog(f"{rows} of {', '.join(files)} can be used.{reasons}")

    def restate(self, lines: Integers, reason: str) -> None:
        """Give another reason for rows that were already skipped."""
        for parts in self.lines.values():
            parts[:] = [each[~np.isin(each, lines)] for each in parts]
        self.lines = {why: parts for why, parts in self.lines.items() if any(map(len, parts))}
        moved = self.count - sum(len(each) for parts in self.lines.values() for each in parts)
        self.count -= moved
        self.add(reason, np.resize(lines, moved))

    def finished(self, files: list[str]) -> SkippedRows:
        by_reason = [np.concatenate(parts) for parts in self.lines.values()]
        lines = np.concatenate([np.empty(0, np.int64), *by_reason])
        reasons = np.repeat(np.arange(len(by_reason), dtype=np.int32), [*map(len, by_reason)])
        order = np.argsort(lines, kind="stable")
        file_index, lines = np.divmod(lines[order], 1 << LINE_BITS)
        return SkippedRows(
            lines, reasons[order], file_index.astype(np.int32), tuple(self.lines), tuple(files)
        )


class GrowingFields:
    """Gathers batches in place: joining them at the end would hold every row twice."""

    def __init__(self) -> None:
        self.data: dict[str, tuple[np.dtype, bytearray]] = {}
        self.rows = 0

    def extend(self, fields: dict[str, np.ndarray]) -> None:
        """A field that only some files have is blank in the others."""
        added = len(fields["line"])
        for name in fields.keys() - self.data.keys():
            self.data[name] = fields[name].dtype, bytearray(_blanks(fields[name].dtype, self.rows))
        for name, (kind, data) in self.data.items():
            if name in fields:
                data += np.ascontiguousarray(fields[name], kind).view(np.uint8).data
            else:
                data += _blanks(kind, added)
        self.rows += added

    def finished(self) -> dict[str, np.ndarray]:
        data, self.data = self.data, {}
        return {name: np.frombuffer(cells, kind) for name, (kind, cells) in data.items()}


def _blanks(kind: np.dtype, rows: int) -> bytes:
    return np.full(rows, np.nan if kind.kind == "f" else 0, kind).tobytes()


@dataclass
class RowBuffer:
    """`fields` are as in `Rows`, with `arm` now a place in `names`."""

    names: list[ArmName]
    fields: dict[str, np.ndarray]
    skipped: SkipList
    notes: list[str]
    anomalies: list[Anomaly] = field(default_factory=list)
    segments: tuple[str, ...] = ()
    unit_names: dict[int, str] = field(default_factory=dict)  # of the most frequent ids
    unusable: list[Unusable] = field(default_factory=list)
    unused: dict[str, str] = field(default_factory=dict)  # columns read in vain, and why

    def __len__(self) -> int:
        return len(self.fields["arm"])

    def __getitem__(self, name: str) -> np.ndarray:
        return self.fields[name]

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    @property
    def arms(self) -> tuple[str, ...]:
        return tuple(arm for _, arm in self.names)

    @property
    def groups(self) -> tuple[str | None, ...]:
        if not any(group for group, _ in self.names):
            return (None,) * len(self.names)
        return tuple(group or NO_GROUP for group, _ in self.names)

    def group_numbers(self) -> Integers:
        """One for each arm."""
        numbers = pd.factorize(np.array([group for group, _ in self.names], object))[0]
        return numbers.astype(np.min_scalar_type(numbers.max()))

    def series(self) -> Integers:
        """Each row's arm, or its arm within its segment: what a running total runs over."""
        if "segment" not in self:
            return self["arm"]
        return self["arm"].astype(np.int64) * len(self.segments) + self["segment"]

    def clocks(self) -> list[np.ndarray]:
        """The time and the step, as far as the rows have them, as numbers."""
        times = [self["time"].view(np.int64)] if "time" in self else []
        return [*times, self["step"]] if "step" in self else times

    def evidence(self) -> Floats:
        """What never falls while a bandit learns, from rows of states or of running totals."""
        if "sigma" in self:
            with np.errstate(divide="ignore", over="ignore"):
                return self["sigma"] ** -2
        return self["alpha"] + self["beta"] if "alpha" in self else self["pulls"]

    def take(self, rows: Integers | Flags) -> None:
        """One field at a time, so that only one is ever held twice."""
        for name in self.fields:
            self.fields[name] = self.fields[name][rows]

    def skip(self, rows: Flags, reason: str) -> None:
        if rows.any():
            self.skipped.add(reason, self["line"][rows])
            self.take(~rows)

    def skip_unusable(self, rows: Flags, reason: str) -> None:
        """As `skip`, for rows that `report_unusable` is to account for."""
        self.unusable += unusable_rows(self.names, self.fields, rows)
        self.skip(rows, reason)

    def report(self, kind: AnomalyKind, rows: Flags, weights: np.ndarray | None = None) -> None:
        """One anomaly for each arm with such rows, counting them or adding up their weights."""
        if not rows.any():
            return
        groups = self.groups
        for own in _by_arm(self["arm"], rows):
            number, step = self["arm"][own[0]], self["step"][own]
            weight = None if weights is None else weights[own]
            count = len(own) if weight is None else int(weight.sum())
            when = AnomalyRows(step, self["time"][own] if "time" in self else None, weight)
            if count >= 1:
                name = self.names[number][1]
                self.anomalies.append(
                    Anomaly(kind, count, groups[number], name, float(step[0]), when)
                )

    def report_unusable(self, keeps_steps: bool) -> None:
        """Once rows are in order. One with no time of its own takes that of the row above it."""
        if not self.unusable:
            return
        by_line, has_groups = np.argsort(self["line"], kind="stable"), self.groups[0] is not None
        lines, by_name = self["line"][by_line], defaultdict(list)
        for rows in self.unusable:
            above = by_line[np.maximum(np.searchsorted(lines, rows.lines) - 1, 0)]
            logged = {"time": rows.time, "step": rows.step if keeps_steps else None}
            clock = {key: self[key][above] for key in logged if key in self}
            for key in clock:
                if (values := logged[key]) is not None:
                    clock[key] = np.where(np.isnan(values), clock[key], values)
            by_name[rows.name].append(clock | {"outcomes": rows.outcomes})
        for (group, arm), parts in by_name.items():
            own: dict[str, np.ndarray] = {
                key: np.concatenate([each[key] for each in parts]) for key in parts[0]
            }
            when = AnomalyRows(own["step"], own.get("time"), outcomes=own["outcomes"])
            named = group or (NO_GROUP if has_groups and arm else None)
            self.anomalies.append(Anomaly("skipped", len(when.step), named, arm or None, rows=when))

    def drop_unused_arms(self) -> None:
        used = np.bincount(self["arm"], minlength=len(self.names)) > 0
        if not used.all():
            self.names = [name for name, kept in zip(self.names, used, strict=True) if kept]
            self.fields["arm"] = (np.cumsum(used, dtype=np.int32) - 1)[self["arm"]]

    def by_series(self) -> Integers:
        """The order that gathers each series' rows and keeps their sequence."""
        kind = np.min_scalar_type(len(self.names) * max(len(self.segments), 1))
        return np.argsort(self.series().astype(kind), kind="stable")


def run_starts(*keys: np.ndarray) -> Flags:
    """Whether each row differs from the one before it in any key."""
    starts = np.zeros(len(keys[0]), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def place_in_run(starts: Flags) -> Integers:
    rows = np.arange(len(starts))
    return rows - np.maximum.accumulate(np.where(starts, rows, 0))
