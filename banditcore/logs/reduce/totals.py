"""Adds up a log's chunks, counting repeated events and returning visitors as `analyze` does."""

from contextlib import ExitStack

import numpy as np
import pandas as pd

from banditcore.evidence.trials import Trials
from banditcore.evidence.visitors import Visitors, find_visitors
from banditcore.history.metrics import Metric
from banditcore.history.records import Outcome, Records
from banditcore.logs.assembly.tallies import drop_rewarded_decisions, repeat_reason, repeated_events
from banditcore.logs.cells.ids import ArmIndex
from banditcore.logs.reduce.chunks import EXAMPLES, Chunk, Chunker, Fields, added, sums_of
from banditcore.logs.reduce.spill import Spill
from banditcore.logs.roles import Layout
from banditcore.logs.rows.buffer import LINE_BITS, RowBuffer, SkipList
from banditcore.logs.rows.survey import Survey
from banditcore.text.names import shortened
from banditcore.text.numbers import plural
from banditcore.text.options import Message, Option

_MAX_CELLS = 2_000_000  # periods times arms, in which a visitor's chance of another arm is taken
_NARROW = {"pulls": np.float32, "missing": np.float32}  # on a single event these are 0 or ±1


class PeriodSums:
    def __init__(self, chunker: Chunker, layout: Layout, temporary_files: ExitStack) -> None:
        self.chunker, self.layout = chunker, layout
        self.arms, self.segments = ArmIndex(), ArmIndex("segment")
        self.survey, self.notes = Survey(), dict[str, None]()
        self.rows = self.skipped = self.file = self.offset = self.last_period = 0
        self.examples: list[tuple[int, str]] = []
        self.sums: list[pd.DataFrame] = []
        self.spills = {role: Spill(role, temporary_files) for role in chunker.ids}
        self.unit_names: dict[int, str] = {}
        self.visitors: list[Visitors] = []

    def start_file(self, number: int) -> None:
        self.file = number
        if self.chunker.key == "line":  # each file numbers its rows from 1
            self.offset = self.last_period

    def add(self, chunk: Chunk) -> None:
        rows, fields = chunk.rows, dict(chunk.rows.fields)
        self.rows += chunk.count
        self.survey += rows.survey
        self.unit_names |= rows.unit_names
        self.notes |= dict.fromkeys(chunk.notes)
        self.skipped += chunk.skipped
        for reason, lines in rows.skipped.items():
            self._keep_examples(reason, lines + (self.file << LINE_BITS))
        if not chunk.count:
            return
        fields["arm"] = self.arms.number(rows.names, fields["arm"])
        labels = [("", label) for label in rows.segments or [""]]
        fields["segment"] = self.segments.number(labels, fields["segment"])
        fields["period"] = fields["period"] + self.offset
        self.last_period = int(fields["period"].max())
        if self.spills:
            fields["line"] = fields["line"] + (self.file << LINE_BITS)
            self.spills[self.chunker.ids[0]].add(_packed(fields))
        else:
            self._count(pd.DataFrame(fields))

    def finished(self) -> pd.DataFrame:
        for group in self.spills["event_id"].groups() if "event_id" in self.spills else ():
            fields = self._without_repeats(_unpacked(group))
            if "unit" in self.spills:
                self.spills["unit"].add(_packed(fields))
            else:
                self._count(sums_of(fields))
        for group in self.spills["unit"].groups() if "unit" in self.spills else ():
            in_order = np.lexsort([group["line"], group["time"], group["period"]])
            self._count(sums_of(self._as_trials(_unpacked(group.take(in_order)))))
        return added(self.sums)

    def _count(self, sums: pd.DataFrame) -> None:
        self.sums.append(sums)
        # Merging only when the new sums outweigh the old keeps the whole cost linear.
        if len(self.sums) > 16 and sum(map(len, self.sums[1:])) > len(self.sums[0]):
            self.sums = [added(self.sums)]

    def _keep_examples(self, reason: str, lines: np.ndarray) -> None:
        first = [(line, reason) for line in np.sort(lines)[:EXAMPLES].tolist()]
        self.examples = sorted(self.examples + first)[:EXAMPLES]

    def first_skipped(self) -> SkipList:
        skipped = SkipList()
        for line, reason in self.examples:
            skipped.add(reason, np.array([line]))
        return skipped

    def _without_repeats(self, fields: Fields) -> Fields:
        buffer = RowBuffer([], fields, SkipList(), [])
        drop_rewarded_decisions(buffer, self.chunker.options)
        if not self.layout.stream and not self.layout.is_reduced:
            buffer.fields["missing"] = np.isnan(buffer["successes"]).astype(np.float32)
        repeats = repeated_events(buffer)
        self.rows -= int(repeats.sum())
        self.skipped += int(repeats.sum())
        if repeats.any():
            self._keep_examples(repeat_reason(self.layout), buffer["line"][repeats])
            buffer.take(~repeats)
        return buffer.fields

    def _as_trials(self, fields: Fields) -> Fields:
        known = ~np.isnan(fields["successes"])
        if not known.any():
            return fields
        arm, period, rewards = (fields[name][known] for name in ("arm", "period", "successes"))
        pulls, squares = fields["pulls"][known].astype(float), rewards**2
        records = Records(
            arm,
            period.astype(float),
            pulls,
            rewards,
            squares if self.layout.is_amount else None,
            unit=fields["unit"][known],
            unit_names=self.unit_names,
        )
        groups = pd.factorize(np.array([group for group, _ in self.arms.numbers], object))[0]
        moment = pd.factorize(period)[0]
        moment //= 1 + int(moment.max()) * len(groups) // _MAX_CELLS
        group = pd.factorize(groups[arm])[0]
        if (visitors := find_visitors(records, group, moment)) is None:
            return fields
        self.visitors.append(visitors)
        once = visitors.sticky[visitors.group] | visitors.is_dominant
        trials = Trials(records, group, moment, moment, True, True, visitors, once)
        main = Outcome(Metric("reward", self.layout.is_amount, self.layout.goal), rewards)
        rows, worth = trials.effective(main, self.layout.is_amount)
        rows = rows.map(lambda values: values * worth[arm])
        counted = {name: np.full(len(known), np.nan) for name in ("pulls", "successes", "squares")}
        counted["pulls"][known], counted["successes"][known] = rows.pulls, rows.sums
        counted["squares"][known] = squares if rows.squares is None else rows.squares
        return fields | counted

    def notes_on_ids(self) -> list[str]:
        notes, found = list[str](), self.visitors
        column = self.layout.roles.get("unit", "the visitor's id")
        ways = {
            "a visitor who stays on one arm counts once": any(v.sticky.any() for v in found),
            "the pulls of visitors who return are discounted, since they are not independent": any(
                not v.sticky.all() for v in found
            ),
        }
        if how := " and ".join(way for way, is_used in ways.items() if is_used):
            notes.append(
                f"By “{column}”, {how}, as in a verdict on the whole log. So period_pulls is below "
                + Message("the number of rows; ", Option("unit", ""), " counts rows.")
            )
        for each in sorted((d for v in found for d in v.dominant), key=lambda d: -d.pulls)[:3]:
            name = f"“{shortened(each.name)}”" if each.name else "One id"
            notes.append(f"{name} in “{column}” has {plural(each.pulls, 'pull')}, and counts once.")
        return notes


def _packed(fields: Fields) -> np.ndarray:
    kinds = [(name, _NARROW.get(name, values.dtype)) for name, values in fields.items()]
    rows = np.empty(len(fields["arm"]), kinds)
    for name, values in fields.items():
        rows[name] = values
    return rows


def _unpacked(rows: np.ndarray) -> Fields:
    return {name: np.ascontiguousarray(rows[name]) for name in rows.dtype.names or ()}
