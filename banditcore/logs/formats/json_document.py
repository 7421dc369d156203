"""One JSON object, or several in a row, with the arms somewhere inside. It is held whole."""

import json
from collections.abc import Collection, Iterator
from functools import partial

from banditcore.errors import InputError
from banditcore.logs import limits
from banditcore.logs.formats.json_records import Record, nested_records
from banditcore.logs.formats.json_scan import object_lines
from banditcore.logs.formats.json_text import (
    SURROGATE,
    after_preamble,
    batch_of_records,
    sample_of,
    without_trailing_commas,
)
from banditcore.logs.tables.files import LogFile, too_large
from banditcore.logs.tables.table import SAMPLE_ROWS, NotALog, Part, Table, Wanted, one_a_line


class JsonDocument(Table):
    format = "JSON"
    is_snapshot = True

    def __init__(self, file: LogFile) -> None:
        self.name = file.name
        text = file.head(limits.DOCUMENT_BYTES + 1)
        if len(text) > limits.DOCUMENT_BYTES:
            raise too_large(f"The JSON object in {file.name}", limits.DOCUMENT_BYTES)
        if SURROGATE.search(text):
            raise file.wrong_encoding()
        if text.count("{") + text.count("[") > limits.DOCUMENT_OBJECTS:
            raise InputError(
                f"{file.name} nests more than {limits.DOCUMENT_OBJECTS:,} objects and lists, "
                "which is the limit. Write them as JSON Lines, or as one array."
            )
        text = without_trailing_commas(text)
        lines = object_lines(text, file.name)
        objects: list[Record] = []

        def keep(value: Record) -> Record:
            objects.append(value)
            return value

        decoder, roots, end = json.JSONDecoder(object_hook=keep), [], 0
        try:
            while (start := after_preamble(text, end)) < len(text):
                root, end = decoder.raw_decode(text, start)
                roots.append(root)
        except (ValueError, RecursionError) as error:
            raise NotALog(f"{file.name} is not valid JSON: {error}.") from error
        line_of = dict(zip(map(id, objects), lines.tolist(), strict=False))
        self.records = [
            (line_of.get(id(holder), 1), record)
            for root in roots
            for record, holder in nested_records(root)
        ]
        one_of_each_kind = {tuple(entry[1]): entry for entry in self.records[SAMPLE_ROWS:]}
        chosen = self.records[:SAMPLE_ROWS] + list(one_of_each_kind.values())[:SAMPLE_ROWS]
        self.sample = sample_of(chosen, file.name)

    def texts(self, lines: Collection[int]) -> dict[int, str]:
        rows = ((line, record) for line, record in self.records if line in lines)
        return one_a_line((line, json.dumps(record, ensure_ascii=False)) for line, record in rows)

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        yield partial(batch_of_records, self.records, wanted)
