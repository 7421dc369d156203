"""Adds up a log's chunks, counting repeated events and overlapping files as `analyze` does."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
import pandas as pd

from banditcore.arrays import Integers, sum_by
from banditcore.history.recency import seconds
from banditcore.history.reduced import KEYS, MOMENTS
from banditcore.logs.assembly.assemble import MAX_FOUND_SEGMENTS
from banditcore.logs.assembly.tallies import drop_rewarded_decisions, repeat_reason, repeated_events
from banditcore.logs.cells.ids import (
    ArmIndex,
    ArmName,
    ask_about_joined_names,
    ask_about_nulls,
    settle_names,
    settle_segments,
)
from banditcore.logs.joins.table import Join
from banditcore.logs.roles import Layout
from banditcore.logs.rows.buffer import LINE_BITS, NO_SEGMENT, RowBuffer, SkipList
from banditcore.logs.rows.overlaps import skip_overlaps
from banditcore.logs.rows.survey import Survey
from banditcore.reduce.chunks import EXAMPLES, Chunk, Chunker, added, sums_of, without_other_types
from banditcore.reduce.dealing import Dealer
from banditcore.reduce.echoes import added_echoes, echo_cells
from banditcore.reduce.odd_rows import (
    Fields,
    Instants,
    LostRewards,
    SampledInstants,
    names_of,
    odd_cells,
    repeated_instants,
)
from banditcore.reduce.overlaps import FileTraffic
from banditcore.reduce.pasted import RUN, returns_in_runs
from banditcore.reduce.samples import Samples
from banditcore.reduce.spill import Spill, in_file_order
from banditcore.text.numbers import plural

MAX_SHORT_CELLS = 1_000_000  # of periods shorter than were asked for
_ROWS_A_STRETCH = 50_000
_WEIGHTS = 100_000  # rows that stand for all, in telling a segment's commonest spelling


class PeriodSums:
    """With a `stretch` of seconds or steps, each one's rows come together to show copies."""

    def __init__(
        self,
        chunker: Chunker,
        layout: Layout,
        files: list[str],
        join: Join | None,
        temporary_files: ExitStack,
        stretch: float | None,
    ) -> None:
        self.chunker, self.layout, self.files = chunker, layout, files
        self.temporary_files, self.jumps_in_time = temporary_files, dict[int, list[int]]()
        self.arms, self.segments = ArmIndex(), ArmIndex("segment")
        self.survey, self.notes = Survey(), dict[str, None]()
        self.rows = self.skipped = self.file = self.offset = self.last_period = 0
        self.examples: list[tuple[int, str]] = []
        self.sums, self.grains = list[pd.DataFrame](), chunker.period.grains
        self.unit_names: dict[int, str] = {}
        self.served = {"arm": np.zeros(0), "segment": np.zeros(0)}
        self.spans: dict[str, tuple[float, float]] = {}
        self.tick, self.stretch = np.inf, stretch
        self.is_signed, self.sampled = False, SampledInstants()
        self.twice = 0  # rows of overlapping files that no note has yet told of
        self.odd, self.instants = list[pd.DataFrame](), Instants()
        self.echoes: list[pd.DataFrame] = []
        self.lost = [LostRewards(each) for each in (join.odd_rewards if join else ())]
        self.traffic, self.holds_an_opening = FileTraffic(len(files)), False
        keys = {"moment": stretch, "event_id": "event_id" in chunker.further}
        # With no visitors' ids, the rows that an earlier stage brings together are a sample too.
        keys["unit"] = "unit" in chunker.further or (chunker.needs_samples and not keys["event_id"])
        self.spills = {key: Spill(key, temporary_files) for key, is_used in keys.items() if is_used}

    def start_file(self, number: int) -> None:
        self.file = number
        if self.chunker.key == "line":  # each file numbers its rows from 1
            self.offset = int(self.chunker.period.of(np.array([self.last_period]))[0])

    def add(self, chunk: Chunk) -> None:
        rows, fields = chunk.rows, dict(chunk.rows.fields)
        self.rows += chunk.count
        self.survey += rows.survey
        self.unit_names |= rows.unit_names
        self.notes |= dict.fromkeys(chunk.notes)
        self.skipped += chunk.skipped
        for reason, lines in rows.skipped.items():
            self._keep_examples(reason, lines + (self.file << LINE_BITS))
        for odd in chunk.odd:
            self._keep_odd(odd.assign(period=odd["period"] + self.offset))
        self.jumps_in_time[self.file] = chunk.jumps
        if not chunk.count:
            return
        if not (self.stretch and chunk.instants.are_copies):  # else each stretch is looked at whole
            self.instants += chunk.instants
        if chunk.marks is not None:
            self.sampled.add(chunk.marks)
        self.echoes += [] if chunk.echoes is None else [chunk.echoes]
        if len(self.echoes) > 256:
            self.echoes = [added_echoes(self.echoes)]
        self.is_signed |= chunk.is_signed
        self.holds_an_opening |= chunk.holds_an_opening
        fields["arm"] = self.arms.number(rows.names, fields["arm"])
        labels = [("", label) for label in rows.segments or [""]]
        fields["segment"] = self.segments.number(labels, fields["segment"])
        fields["period"] = fields["period"] + self.offset
        self.last_period = int(fields["period"].max())
        self._measure(chunk, fields)
        if not self.chunker.keeps_rows:
            self._count(pd.DataFrame(fields))
            return
        fields["line"] = fields["line"] + (self.file << LINE_BITS)
        for each in self.lost:
            each.see(fields)
        if self.stretch:
            clock = fields[self.chunker.key]
            clock = seconds(clock) if self.chunker.key == "time" else clock
            fields["moment"] = pd.util.hash_array(clock // self.stretch) | np.uint64(1 << 63)
        if self.spills:
            next(iter(self.spills.values())).put(fields)
        else:
            self._count(sums_of(fields))

    def _measure(self, chunk: Chunk, fields: Fields) -> None:
        rows = None if self.chunker.keeps_rows else fields["pulls"] + np.abs(fields["missing"])
        for name, index in (("arm", self.arms), ("segment", self.segments)):
            served = np.bincount(fields[name], rows, len(index.numbers)).astype(float)
            served[: len(self.served[name])] += self.served[name]
            self.served[name] = served
        first, last, tick = chunk.span
        self.tick = min(self.tick, tick)
        for (group, _), start, end in zip(
            chunk.rows.names, first.tolist(), last.tolist(), strict=True
        ):
            so_far = self.spans.get(group, (np.inf, -np.inf))
            self.spans[group] = min(so_far[0], start), max(so_far[1], end)
        if self.chunker.key != "line":
            self.traffic.add(self.file, first.min(), last.max(), fields)

    @property
    def _has_only_visitors(self) -> bool:
        """With no clock, it is a visitor's rows that show an overlap, and they meet anyway."""
        return self.chunker.key == "line" and "unit" in self.chunker.further

    def jumps(self) -> Integers:
        """The few lines at which a file goes back in time, or to visitors that it has had."""
        options, roles = self.chunker.options, self.layout.roles
        if options.overlap == "add" or self.layout.shape != "events" or "event_id" in roles:
            return np.empty(0, np.int64)
        lines = [
            line + (file << LINE_BITS) for file, own in self.jumps_in_time.items() for line in own
        ]
        for rows in self.spills["unit"].groups() if self._has_only_visitors else ():
            if len(own := returns_in_runs(in_file_order(rows[["line", "unit"]]))) >= RUN:
                return np.empty(0, np.int64)
            lines += own.tolist()
        return np.array(lines, np.int64)

    def stretch_to_compare(self) -> float | None:
        """For a second pass, if rows may be there twice. With no clock, all are one stretch."""
        if self.stretch or "event_id" in self.chunker.further:
            return None
        is_open = self.chunker.options.overlap != "add"
        if is_open and self.holds_an_opening:
            return np.inf
        has_copies = self.instants.are_copies and self.sampled.has_copies()
        if has_copies or (is_open and self.traffic.may_overlap()):
            return self.traffic.span * _ROWS_A_STRETCH / self.rows
        return None

    def settle(self) -> None:
        """Merges the spellings of one name, and says whether the segments are worth keeping."""
        options, arms, served = self.chunker.options, list(self.arms.numbers), self.served
        if options.nulls_missing is None and not self.layout.is_reduced:
            ask_about_nulls(arms, served["arm"])
        merge = False if self.layout.is_reduced else options.merge_similar
        self.names, self.arm_number = settle_names(arms, served["arm"].astype(np.int64), merge)
        if options.split_arms is None and options.group is None and not self.layout.is_reduced:
            ask_about_joined_names(self.names)
        labels = [label or NO_SEGMENT for _, label in self.segments.numbers]
        shares = np.ceil(served["segment"] / max(served["segment"].sum(), 1) * _WEIGHTS).astype(int)
        rows = np.arange(len(labels)).repeat(shares)
        self.labels, numbers = settle_segments(labels, rows, options.merge_similar is not False)
        self.segment_number = np.zeros(len(labels), np.int32)
        self.segment_number[rows] = numbers
        has_rivals = len({group for group, _ in self.names}) < len(self.names)
        is_found = has_rivals and 1 < len(self.labels) <= MAX_FOUND_SEGMENTS
        self.has_segments = is_found or bool(options.each("segment"))
        if not self.has_segments:
            self.labels, self.segment_number = ("",), 0 * self.segment_number

    def finished(self, samples: Samples) -> pd.DataFrame:
        """The sums, by the arms' and the segments' settled numbers."""
        if not self.spills:
            return added([pd.DataFrame(self._settled(dict(added(self.sums).items())))])
        stages, dealer = list(self.spills.values()), None
        if self.chunker.needs_samples and not stages[0].is_whole:
            group = pd.factorize(np.array(self.names, object)[:, 0])[0][self.arm_number]
            dealer = Dealer(sum_by(group, self.served["arm"]), self.temporary_files)
        for place, spill in enumerate(stages):
            for buffer in self._buffers(spill, is_first=not place):
                if spill.key == "event_id":
                    self._drop_repeats(buffer)
                elif spill.key == "moment" or (not place and self._has_only_visitors):
                    self._drop_overlaps(buffer, spill.is_whole)
                if spill.key == "moment" and self.instants.are_copies and len(buffer):
                    self.instants += repeated_instants(buffer.fields, self.names)
                if spill is not stages[-1]:
                    stages[place + 1].put(buffer.fields)
                else:
                    self._take_in(buffer, samples, dealer)
                self.notes |= dict.fromkeys(buffer.notes if spill.is_whole else ())
        for parts in dealer or ():
            samples.add(parts)
        if self.twice:
            self.notes[f"Two files both hold {plural(self.twice, 'row')}, which count once."] = None
        return added(self.sums)

    def _buffers(self, spill: Spill, is_first: bool) -> Iterator[RowBuffer]:
        for group in spill.groups():
            fields = in_file_order(group)
            if spill.key not in self.chunker.further:
                del fields[spill.key]
            buffer = RowBuffer(
                self.names, self._settled(fields) if is_first else fields, SkipList(), []
            )
            buffer.segments, buffer.unit_names = self.labels, self.unit_names
            yield buffer

    def _settled(self, fields: dict[Any, Any]) -> Fields:
        arm, segment = self.arm_number[fields["arm"]], self.segment_number[fields["segment"]]
        return fields | {"arm": arm, "segment": segment}

    def _take_in(self, buffer: RowBuffer, samples: Samples, dealer: Dealer | None) -> None:
        fields = without_other_types(buffer.fields)
        if self.chunker.options.among_buyers:
            orders = np.nan_to_num(fields["successes"])
            fields = fields | {"successes": orders, "pulls": 1.0 * (orders != 0)}
        self._count(sums_of(fields))
        if self.chunker.needs_samples:
            if not self.has_segments:
                del buffer.fields["segment"]
            if dealer:
                dealer.add(buffer)
            else:
                samples.add([lambda: buffer])

    def _count(self, sums: pd.DataFrame) -> None:
        self.sums.append(sums)
        # Merging only when the new sums outweigh the old keeps the whole cost linear.
        if len(self.sums) > 16 and sum(map(len, self.sums[1:])) > len(self.sums[0]):
            self.sums = [added([self._in_grain(each) for each in self.sums])]
            while len(self.sums[0]) > MAX_SHORT_CELLS and len(self.grains) > 1:
                self.grains = self.grains[1:]
                self.sums = [added([self._in_grain(self.sums[0])])]

    def _in_grain(self, sums: pd.DataFrame) -> pd.DataFrame:
        return sums.assign(period=self.grains[0].of(sums["period"].to_numpy()))

    def _keep_examples(self, reason: str, lines: np.ndarray) -> None:
        first = [(line, reason) for line in np.sort(lines)[:EXAMPLES].tolist()]
        self.examples = sorted(self.examples + first)[:EXAMPLES]

    def first_skipped(self) -> SkipList:
        skipped = SkipList()
        for line, reason in self.examples:
            skipped.add(reason, np.array([line]))
        return skipped

    def _keep_odd(self, cells: pd.DataFrame) -> None:
        self.odd.append(cells)
        if len(self.odd) > 256:
            self.odd = [added_odd(self.odd)]

    def odd_rows(self) -> pd.DataFrame | None:
        """By the arms' settled names. One whose time is quite unknown goes to the last period."""
        logged, has_dates = list(self.arms.numbers), self.chunker.dates is not None
        copies = self.instants.duplicates(len(self.names))  # which include any echoes
        parts = self.odd + (copies or ([echo_cells(self.echoes)] if self.echoes else []))
        parts += [each.cells(logged, not has_dates) for each in self.lost]
        if not (parts := [each for each in parts if len(each)]):
            return None
        cells = added_odd(parts)
        settled: dict[ArmName, ArmName] = {
            name: self.names[number] for name, number in zip(logged, self.arm_number, strict=True)
        }
        names = [settled.get(name, name) for name in zip(cells["group"], cells["arm"], strict=True)]
        cells[["group", "arm"]] = np.array(names, object)
        return cells.assign(period=cells["period"].fillna(self.last_period).astype(np.int64))

    def _drop_repeats(self, buffer: RowBuffer) -> None:
        drop_rewarded_decisions(buffer, self.chunker.options, self.layout)
        self.notes |= dict.fromkeys(buffer.notes)
        repeats = repeated_events(buffer, keeps_last=bool(self.chunker.options.event_id))
        self.rows -= int(repeats.sum())
        self.skipped += int(repeats.sum())
        if repeats.any():
            self._keep_examples(repeat_reason(self.layout), buffer["line"][repeats])
            cells = odd_cells("duplicate", names_of(self.names, buffer["arm"][repeats]))
            self._keep_odd(added_odd([cells.assign(period=buffer["period"][repeats])]))
            buffer.take(~repeats)

    def _drop_overlaps(self, buffer: RowBuffer, is_whole: bool) -> None:
        before = len(buffer)
        skip_overlaps(buffer, self.layout, self.chunker.options, self.files)
        self.rows -= before - len(buffer)
        self.twice += 0 if is_whole else before - len(buffer)


def added_odd(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Rows whose reward could be read stay apart from those whose could not."""
    cells = pd.concat(parts, ignore_index=True).assign(metric="", segment="")
    keys = [*KEYS, cells["sum"].notna().rename("is_read"), cells["trials"].notna().rename("counts")]
    return (
        cells.groupby(keys, dropna=False)[MOMENTS]
        .sum(min_count=1)
        .reset_index(KEYS)
        .reset_index(drop=True)
    )
