"""Finds where JSON values begin and end, and on which line.

No library does this for us. `json`, orjson and msgspec hold a whole array and give no positions;
ijson streams one, but has no line numbers and stops at the first bad item; Arrow reads only JSON
Lines. This scan turns an array into JSON Lines, block by block, so that memory stays flat, a bad
item is skipped by its line, and the limit on nesting holds before any parser recurses.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

from banditcore.arrays import Integers
from banditcore.compiled import kernel
from banditcore.errors import InputError
from banditcore.logs import limits
from banditcore.logs.tables.files import BLOCK, LogFile, line_too_long

_NEWLINE, _SPACE, _QUOTE, _COMMA, _BACKSLASH = b'\n ",\\'
_OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"
_NESTING = limits.NESTING


@kernel
def _scan(data: Integers, found: Integers, whole: bool) -> tuple[int, int, int]:
    """Note the line of each object, from 0, in the order they close.

    With `whole`, that is all. Otherwise only outermost values count, and `data` is rewritten in
    place to hold one a line. Returns their count (-1 if too deep), and the bytes and lines used.
    """
    opened = np.empty(_NESTING + 1, np.int64)
    count = depth = line = used = used_lines = 0
    in_text = escaped = False
    pending = False  # an item has been seen, and the next comma or line end finishes it
    for place in range(len(data)):
        byte = data[place]
        if byte == _NEWLINE:
            line += 1
            in_text = escaped = False  # no JSON string spans lines
            data[place] = _SPACE
        elif in_text:
            in_text = escaped or byte != _QUOTE
            escaped = not escaped and byte == _BACKSLASH
            continue
        if depth == 0 and not whole:
            if pending and byte in (_NEWLINE, _COMMA):
                data[place], found[count], pending = _NEWLINE, opened[0], False
                count, used, used_lines = count + 1, place + 1, line
            elif byte <= _SPACE or byte in (_COMMA, _OPEN_LIST, _CLOSE_LIST):
                data[place] = _SPACE
            elif byte == _OPEN_OBJECT and not pending:
                opened[0], depth = line, 1
            elif not pending:
                opened[0], pending = line, True
        elif byte == _QUOTE:
            in_text = True
        elif byte in (_OPEN_OBJECT, _OPEN_LIST):
            if depth == _NESTING:
                return -1, place, line
            opened[depth] = line
            depth += 1
        elif byte in (_CLOSE_OBJECT, _CLOSE_LIST) and depth > 0:
            depth -= 1
            if whole and byte == _CLOSE_OBJECT:
                found[count] = opened[depth]
                count += 1
            elif not whole and depth == 0:
                pending = True
    return count, used, used_lines


def _scanned(text: str, file: str, whole: bool) -> tuple[Integers, Integers, int, int]:
    data = np.frombuffer(bytearray(text, "utf-8", "surrogateescape"), np.uint8)
    found = np.empty(text.count("}") if whole else len(data) // 2 + 1, np.int64)
    count, used, lines = _scan(data, found, whole)
    if count < 0:
        raise InputError(f"{file} nests deeper than the limit of {_NESTING} levels.")
    return data, found[:count], used, lines


def object_lines(text: str, file: str) -> Integers:
    """The line on which each object opens, in the order that a parser completes them."""
    return _scanned(text, file, whole=True)[1] + 1


def array_items(file: LogFile, size: int = BLOCK) -> Iterator[tuple[bytes, Integers]]:
    """A JSON array as blocks of JSON Lines, with the line on which each item stood."""
    line, held = 1, ""
    with file.text() as text:
        for more in chain(iter(partial(text.read, size), ""), "\n"):
            block = held + more
            data, lines, used, used_lines = _scanned(block, file.name, whole=False)
            held = block.encode("utf-8", "surrogateescape")[used:].decode(
                "utf-8", "surrogateescape"
            )
            if used:
                yield data[:used].tobytes(), lines + line
            line += used_lines
            if len(held) > limits.LINE_BYTES:
                raise line_too_long(file.name, line)
    if rest := held.strip(" \t\n,[]"):
        line += held.count("\n", 0, held.find(rest[0]))
        raise InputError(f"{file.name} is not valid JSON: the item on line {line:,} never closes.")
