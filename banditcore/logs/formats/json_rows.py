"""A stream of JSON objects: one a line, or the items of an array."""

from collections.abc import Collection, Iterator
from functools import partial

from banditcore.arrays import Integers
from banditcore.logs import names
from banditcore.logs.formats.dsjson import (
    dsjson_events,
    is_dsjson,
    least_kept_share,
    reward_of_no_cost,
)
from banditcore.logs.formats.json_arrow import read_with_arrow
from banditcore.logs.formats.json_records import (
    Record,
    are_pairs,
    flattened,
    nested_records,
    scalars,
)
from banditcore.logs.formats.json_scan import array_items
from banditcore.logs.formats.json_text import (
    Numbered,
    batch_of_records,
    other_spellings,
    parse_lines,
    sample_of,
)
from banditcore.logs.tables.files import BLOCK, UNDECODED, LogFile
from banditcore.logs.tables.table import (
    HALF_WRITTEN,
    SAMPLE_ROWS,
    CellBatch,
    Part,
    Table,
    Wanted,
    check_width,
    one_a_line,
)

_SAMPLE_BYTES = 2**18
_DSJSON = "Vowpal Wabbit DSJSON"


class JsonRows(Table):
    def __init__(self, file: LogFile, is_array: bool) -> None:
        self.file, self.name, self.is_array = file, file.name, is_array
        self.format = "JSON" if is_array else "JSON Lines"
        data, lines = next(self._blocks(_SAMPLE_BYTES), (b"", 1))
        values, bad = parse_lines(_numbered(data, lines)[:SAMPLE_ROWS])
        if any(is_dsjson(value) for _, value in values):
            self.format = _DSJSON
            self.base_reward = reward_of_no_cost([value for _, value in values], self)
            self.scale = least_kept_share([value for _, value in values], self)
        self.is_flat = self.format != _DSJSON and not any(_holds_arms(v) for _, v in values[:20])
        has_pairs = any(are_pairs(cell) for _, value in values for cell in value.values())
        self.suits_arrow = self.is_flat and not has_pairs
        self.examples = list({tuple(value): value for _, value in values}.values())[:20]
        self.sampled = [(line, row) for line, value in values for row in self._records(value)]
        self.seen = {key for _, record in self.sampled for key in record}
        self.sample = sample_of(self.sampled, self.name)
        self.sample.bad = bad

    def _blocks(self, size: int = BLOCK) -> Iterator[tuple[bytes, Integers | int]]:
        if self.is_array:
            return array_items(self.file, size)
        blocks = self.file.blocks(size)
        return ((block.encode("utf-8", "surrogateescape"), line) for line, block in blocks)

    def _records(self, value: Record) -> list[Record]:
        if self.is_flat:
            return [flattened(value)]
        if self.format == _DSJSON:
            return dsjson_events(value, self, self.base_reward, self.scale)
        return [record for record, _ in nested_records(value)] or [{}]

    def share_read(self) -> float:
        return self.file.position / self.file.size

    def texts(self, lines: Collection[int]) -> dict[int, str]:
        if not self.is_array:
            return self.file.lines(lines)
        items = (item for block in self._blocks() for item in _numbered(*block))
        return one_a_line(
            (line, " ".join(data.decode("utf-8", "replace").split()))
            for line, data in items
            if line in lines
        )

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        for data, lines in self._blocks():
            yield partial(self._parse, data, lines, wanted, growing)

    def _parse(
        self, data: bytes, lines: Integers | int, wanted: Wanted, growing: bool
    ) -> CellBatch:
        batch = read_with_arrow(data, lines, wanted, self.examples) if self.suits_arrow else None
        if batch is None or any(other_spellings(name, batch.new_columns) for name in wanted):
            records, bad = parse_lines(_numbered(data, lines), self._records)
            self._check_encoding(data, records, wanted)
            batch = batch_of_records(records, wanted)
            batch.bad, batch.new_columns = bad, frozenset().union(*(row for _, row in records))
        if batch.bad and isinstance(lines, int) and not data.endswith(b"\n"):
            last = lines + data.count(b"\n")
            if batch.bad[-1][0] == last and (growing or self.file.is_being_written()):
                batch.bad[-1] = (last, HALF_WRITTEN)
        batch.new_columns -= self.seen
        return batch

    def _check_encoding(self, data: bytes, records: Numbered, wanted: Wanted) -> None:
        if not data.isascii() and UNDECODED.search(data.decode("utf-8", "surrogateescape")):
            needed = [name for name in wanted if wanted[name] is not None]
            for line, record in records:
                if any(UNDECODED.search(str(record.get(name))) for name in needed):
                    raise self.file.wrong_encoding(line)

    def find_late_columns(self) -> bool:
        before = len(self.seen)
        for data, lines in self._blocks():
            if new := self._parse(data, lines, {}, False).new_columns:
                room = dict.fromkeys(new, 50)  # rows to sample for each new field
                for line, record in parse_lines(_numbered(data, lines), self._records)[0]:
                    if keys := [key for key in record if room.get(key)]:
                        self.sampled.append((line, record))
                        room.update({key: room[key] - 1 for key in keys})
                self.seen |= new
                check_width(len(self.seen), self.name)
        if len(self.seen) > before:
            self.sample = sample_of(self.sampled, self.name)
        return len(self.seen) > before


def _holds_arms(value: Record) -> bool:
    """Whether the arms' entries are nested in the line, as in a snapshot."""
    own = list(scalars(value))
    if len(own) == len(value) or (
        names.describes_an_arm(tuple(own)) and names.candidates("arm", own)
    ):
        return False
    records = [record for record, _ in nested_records(value)]
    if not records or not names.describes_an_arm(tuple(records[0])):
        return False
    # Keys above single rewards, as in `{"result": {"grade": 1}}`, name fields rather than arms.
    if not (names.sums_up_an_arm(tuple(records[0])) or _holds_a_list(value)):
        return False
    flat = list(flattened(value))
    return len(records) > 1 or not (
        names.candidates("arm", flat) and names.describes_an_arm(tuple(flat))
    )


def _holds_a_list(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_a_list, value.values()))
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _numbered(data: bytes, lines: Integers | int) -> list[tuple[int, bytes]]:
    texts = data.split(b"\n")
    numbers = range(lines, lines + len(texts)) if isinstance(lines, int) else lines.tolist()
    return list(zip(numbers, texts, strict=False))
