"""Rows that were skipped, repeated or lost in a join, as cells that the checks can put back."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers
from banditcore.logs.cells.ids import ArmName
from banditcore.logs.joins.losses import OddRewards
from banditcore.logs.rows.buffer import Unusable, run_starts

Fields = dict[str, np.ndarray]

_PROBE = 2000  # rows, which show of most logs that one instant holds several pulls
_MIN_INSTANTS = 20
_SAMPLED_INSTANTS = 23  # one in so many: a prime, which no unit of time is a multiple of
_MAX_MARKS = 200_000


def odd_cells(kind: str, names: np.ndarray, outcomes: Floats | None = None) -> pd.DataFrame:
    """One a row. `names` has each one's group and arm, and `outcomes` is as in `AnomalyRows`."""
    pulls, rewards = np.full((2, len(names)), np.nan) if outcomes is None else outcomes.T
    rewards = np.where(np.isfinite(rewards), rewards, np.nan)
    squares = rewards**2 / np.maximum(pulls, 1)
    moments = {"rows": 1.0, "trials": pulls, "sum": rewards, "squares": squares}
    return pd.DataFrame({"record": kind, "group": names[:, 0], "arm": names[:, 1], **moments})


def names_of(names: list[ArmName], arm: Integers) -> np.ndarray:
    return np.array([*names, ("", "")], object)[arm]


def skipped_cells(rows: Unusable, usable: Fields, key: str) -> pd.DataFrame:
    """With a `clock`. A row that has no time of its own takes that of the row above it."""
    clock = np.full(len(rows.lines), np.nan).astype(usable[key].dtype)
    if len(usable[key]):
        clock = usable[key][np.maximum(np.searchsorted(usable["line"], rows.lines) - 1, 0)]
    if (own := getattr(rows, key, None)) is not None:
        clock = np.where(np.isnan(own), clock, own)
    names = names_of([rows.name], np.zeros(len(clock), np.int64))
    return odd_cells("skipped", names, rows.outcomes).assign(clock=clock)


@dataclass(frozen=True, eq=False)
class Instants:
    """Rows that share their time or step with the one before. They add up over a log's parts."""

    are_copies: bool = True  # all of them, with the same arm and reward
    distinct: int = 0
    is_precise: bool = False
    copies: pd.DataFrame | None = None

    def __add__(self, other: "Instants") -> "Instants":
        if not (self.are_copies and other.are_copies):
            return Instants(are_copies=False)
        copies = self.copies if other.copies is None else other.copies
        if self.copies is not None and other.copies is not None:
            keys = ["record", "group", "arm", "period"]
            both = pd.concat([self.copies, other.copies])
            copies = both.groupby(keys, as_index=False).sum(min_count=1)
        is_precise = self.is_precise or other.is_precise
        return Instants(True, self.distinct + other.distinct, is_precise, copies)

    def duplicates(self, arms: int) -> list[pd.DataFrame]:
        """As in a whole log: where an instant otherwise marks a single pull."""
        if self.copies is None or self.distinct < _MIN_INSTANTS:
            return []
        is_many = self.copies["rows"].sum() >= _MIN_INSTANTS and arms > 1
        return [self.copies] if self.is_precise or is_many else []


def repeated_instants(fields: Fields, names: list[ArmName]) -> Instants:
    clocks = [fields[key] for key in ("step", "time") if key in fields]
    clocks = [each.view(np.int64) if each.dtype.kind == "M" else each for each in clocks]
    group = pd.factorize(np.array([group for group, _ in names], object))[0]
    size = len(clocks[0])
    for rows in (min(_PROBE, size), size):
        if run_starts(np.sort(clocks[0][:rows])).all():
            copies = np.empty(0, np.int64)
            continue
        keys = [*(each[:rows] for each in clocks), group[fields["arm"][:rows]]]
        order = np.lexsort(keys)
        same: Flags = ~run_starts(*(each[order] for each in keys))
        rewards = np.nan_to_num(fields["successes"][order])
        if (same & run_starts(fields["arm"][order], rewards)).any():
            return Instants(are_copies=False)
        copies = order[same]
    if not len(copies):
        return Instants(distinct=size)
    is_precise = "time" not in fields or bool((clocks[-1][copies] % 1000).any())
    cells = odd_cells("duplicate", names_of(names, fields["arm"][copies]))
    return Instants(
        True, size - len(copies), is_precise, cells.assign(period=fields["period"][copies])
    )


class SampledInstants:
    """Marks of the rows at a few instants, which show copies that lie in different batches."""

    def __init__(self) -> None:
        self.marks, self.stride = np.empty((0, 2), np.uint64), 1

    def add(self, marks: np.ndarray) -> None:
        self.marks = np.concatenate([self.marks, marks[marks[:, 0] % self.stride == 0]])
        if len(self.marks) > _MAX_MARKS:
            self.stride *= 2
            self.marks = self.marks[self.marks[:, 0] % self.stride == 0]

    def has_copies(self) -> bool:
        instants, rows = (len(pd.unique(each)) for each in self.marks.T)
        return instants == rows < len(self.marks)


def instant_marks(fields: Fields, names: list[ArmName], key: str) -> np.ndarray:
    """For `SampledInstants`: a hash of the instant in its group, and one of the whole row."""
    clock = fields[key].view(np.int64) if key == "time" else fields[key].astype(np.int64)
    rows = np.flatnonzero(clock % _SAMPLED_INSTANTS == 0)
    named = pd.util.hash_array(np.array(names, object).ravel()).reshape(-1, 2)[fields["arm"][rows]]
    instant = pd.util.hash_array(pd.util.hash_array(fields[key][rows]) ^ named[:, 0])
    row = instant ^ named[:, 1] ^ pd.util.hash_array(np.nan_to_num(fields["successes"][rows]))
    return np.column_stack([instant, row])[~pd.Index(row).duplicated()]


class LostRewards:
    """Gives a join's odd rewards the arm and the period of their decisions, as those go by."""

    def __init__(self, odd: OddRewards) -> None:
        self.odd, size = odd, len(odd.decision_lines)
        self.order = np.argsort(odd.decision_lines)
        self.lines, self.done = odd.decision_lines[self.order], 0
        self.arm, self.period = np.full(size, -1), np.full(size, np.nan)

    def see(self, fields: Fields) -> None:
        stop = max(int(np.searchsorted(self.lines, fields["line"].max(), "right")), self.done)
        own, lines = self.order[self.done : stop], self.lines[self.done : stop]
        rows = np.searchsorted(fields["line"], lines).clip(0, len(fields["line"]) - 1)
        is_known = self.odd.has_decision[own] & (fields["line"][rows] == lines)
        self.arm[own] = np.where(is_known, fields["arm"][rows], -1)
        self.period[own], self.done = fields["period"][rows], stop

    def cells(self, names: list[ArmName], are_all_dates: bool) -> pd.DataFrame:
        cells = odd_cells(self.odd.kind, names_of(names, self.arm), self.odd.outcomes)
        cells = cells.assign(period=self.period)
        # Under chosen dates, a decision that never went by is outside them.
        return cells if are_all_dates else cells[~(self.odd.has_decision & (self.arm < 0))]
