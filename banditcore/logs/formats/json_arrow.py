"""The fast path for a block of JSON Lines: Arrow, with an explicit schema."""

from collections.abc import Container
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from banditcore.arrays import Flags, Integers
from banditcore.logs import limits
from banditcore.logs.formats.columnar import flat_columns
from banditcore.logs.formats.json_records import Record
from banditcore.logs.formats.json_text import SAMPLE_COLUMNS, loaded, parse_lines
from banditcore.logs.tables.table import CellBatch, Wanted

_PROBES = 8  # lines of a block from which its types are learnt
_SCALARS = {str: pa.string(), int: pa.int64(), bool: pa.bool_()}


def read_with_arrow(
    data: bytes, lines: Integers | int, wanted: Wanted, examples: list[Record]
) -> CellBatch | None:
    """None unless Arrow reads the block just as `json` would.

    `lines` numbers every line, or the first. `examples` show fields that the block may have.
    """
    # Arrow sees only lines that are wrapped in braces: it crashes on a leading `null`.
    codes = np.frombuffer(data, np.uint8)
    ends = np.append(np.flatnonzero(codes[:-1] == ord("\n")), len(data) - data.endswith(b"\n"))
    starts = np.append(0, ends[:-1] + 1)
    numbers = np.arange(lines, lines + len(ends)) if isinstance(lines, int) else lines
    regular = _wrapped(codes, starts, ends)
    if not regular.any():
        return None
    odd = [(numbers[at], data[starts[at] : ends[at]]) for at in np.flatnonzero(~regular)]
    values, bad = parse_lines(odd)
    if values:
        return None
    chosen = np.flatnonzero(regular)
    probes = chosen[np.linspace(0, len(chosen) - 1, _PROBES).astype(int)]
    examples = examples + [loaded(data[starts[at] : ends[at]]) for at in probes]
    if odd:
        data = codes[np.repeat(regular, np.diff(starts, append=len(data)))].tobytes()
    with suppress(pa.ArrowException, UnicodeError, _Irregular):
        ids = [name for name, holds_ids in wanted.items() if holds_ids]
        schema = pa.schema(_type_of([{}, *examples], ids))
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
        if table.num_rows == len(chosen):
            found = flat_columns(table)
            columns = {name: found.get(name, pa.nulls(len(chosen))) for name in wanted}
            fields = frozenset(name for name in found if not pa.types.is_nested(found[name].type))
            return CellBatch(columns, numbers[chosen], bad, fields)
    return None


def _wrapped(codes: Integers, starts: Integers, ends: Integers) -> Flags:
    """Whether each line is `{...}`, within a little padding."""
    first, last = starts.copy(), ends - 1
    for edge, inwards in ((first, 1), (last, -1)):
        padded = np.arange(len(edge))
        for _ in range(16):
            padded = padded[first[padded] < last[padded]]
            padded = padded[codes[edge[padded]] <= ord(" ")]
            edge[padded] += inwards
    wrapped: Flags = (first < last) & (codes[first] == ord("{")) & (codes[last] == ord("}"))
    return wrapped


class _Irregular(Exception):
    """No one schema fits the examples."""


def _type_of(values: list[Any], ids: Container[str], path: tuple[str, ...] = ()) -> pa.DataType:
    """A number is a float, since a fraction may follow; but an id keeps all its digits."""
    values = [value for value in values if value is not None]
    kinds = set(map(type, values))
    if len(path) >= limits.NESTING:
        raise _Irregular
    if kinds == {dict}:
        keys = dict.fromkeys(key for value in values for key in value)
        if len(keys) > SAMPLE_COLUMNS:
            raise _Irregular
        return pa.struct(
            {key: _type_of([value.get(key) for value in values], ids, (*path, key)) for key in keys}
        )
    if kinds == {list}:
        return pa.list_(_type_of([item for value in values for item in value], ids, (*path, "")))
    if not kinds:
        return pa.null()
    if kinds <= {int, float} and ".".join(path) not in ids:
        return pa.float64()
    if len(kinds) > 1 or float in kinds:
        raise _Irregular
    return _SCALARS[kinds.pop()]
