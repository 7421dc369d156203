"""JSON text as Python records, and records as a batch: the general, slower way."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from banditcore.logs import limits, names
from banditcore.logs.formats.json_records import Record
from banditcore.logs.tables.table import CellBatch, Wanted, check_width, column_of_any

Numbered: TypeAlias = list[tuple[int, Record]]

SURROGATE = re.compile("[\ud800-\udfff]")
SAMPLE_COLUMNS = 300  # beside those with known names
_PREAMBLE = re.compile(r"(?:\s*+(?://|#|```)[^\n]*+)*+\s*+")
_TEXT_OR_LAST_COMMA = re.compile(r'("(?:[^"\\\n]++|\\.)*+"?)|,(?=\s*+[}\]])')


def after_preamble(text: str, start: int = 0) -> int:
    """Where JSON begins, past comment lines and a code fence."""
    found = _PREAMBLE.match(text, start)
    return found.end() if found else start


def without_trailing_commas(text: str) -> str:
    return _TEXT_OR_LAST_COMMA.sub(r"\1", text) if re.search(r",\s*+[}\]]", text) else text


def loaded(line: str | bytes) -> Any:
    """None if the line is not JSON."""
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def parse_lines(
    lines: Iterable[tuple[int, bytes]],
    records_of: Callable[[Record], list[Record]] = lambda value: [value],
) -> tuple[Numbered, list[tuple[int, str]]]:
    """The records of each object, and a reason for each other line that is not blank."""
    values, bad = [], []
    for line, data in lines:
        try:
            # Files joined end to end keep their byte-order marks.
            if text := data.decode("utf-8", "surrogateescape").strip("\ufeff \t").removesuffix(","):
                value = _parsed(text)
                if not isinstance(value, dict):
                    bad.append((line, "not a JSON object"))
                elif text.count("{") + text.count("[") > limits.NESTING and _too_deep(value):
                    raise RecursionError
                else:
                    values += [(line, record) for record in records_of(value)]
        except ValueError:
            bad.append((line, "not valid JSON"))
        except RecursionError:
            bad.append((line, f"nested deeper than the limit of {limits.NESTING} levels"))
    return values, bad


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return json.loads(without_trailing_commas(text))


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        inner = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for items in inner for item in items if isinstance(item, dict | list)]
    return bool(level)


def other_spellings(name: str, keys: Iterable[str]) -> list[str]:
    """`Reward` on one line is `reward` on another. Other fields are left as they are spelled."""
    if not names.is_known(name):
        return []
    return [key for key in keys if key != name and names.plain(key) == names.plain(name)]


def batch_of_records(records: Numbered, wanted: Wanted) -> CellBatch:
    keys = sorted(set().union(*(record for _, record in records)))
    columns = {}
    for name, holds_ids in wanted.items():
        cells = [record.get(name) for _, record in records]
        for other in other_spellings(name, keys):
            cells = [
                row.get(other) if cell is None else cell
                for cell, (_, row) in zip(cells, records, strict=True)
            ]
        columns[name] = column_of_any(cells, holds_ids)
    return CellBatch(columns, np.array([line for line, _ in records], np.int64))


def sample_of(records: Numbered, file: str) -> CellBatch:
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    check_width(len(keys), file)
    kept: dict[str, str] = {}
    for place, key in enumerate(keys):
        if (place < SAMPLE_COLUMNS or names.is_known(key)) and not SURROGATE.search(key):
            kept.setdefault(names.plain(key) if names.is_known(key) else key, key)
    return batch_of_records(records, dict.fromkeys(kept.values(), False))
