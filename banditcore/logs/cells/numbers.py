"""Numbers as programs write them and as people type them."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from banditcore.arrays import Flags, Floats
from banditcore.logs.options import Question

MISSING = pa.array(["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "nil", "-", "\\n"])
_YES = "true t yes y success win won clicked converted pass passed thumbs_up"
_NO = "false f no n failure fail failed loss lost thumbs_down"
# Spreadsheets in other languages write these for true and false.
_TRUE = pa.array(f"{_YES} wahr vrai verdadero ja oui si si\u0301 sim evet tak да 是 はい".split())
_FALSE = pa.array(f"{_NO} falsch faux falso nein non na\u0303o hayır nie нет 否 いいえ".split())

_CURRENCY = r"(?:[a-z]{0,2}\p{Sc}|usd|eur|gbp|chf|kr\.?|zł|円|元)"
_WITH_POINT = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?)$"
_DURATION = r"^\d{1,4}(:[0-5]\d){1,2}(\.\d{1,9})?$"  # 7:33 or 0:07:33, read as seconds
_WITH_COMMA = r"^[+-]?(\d+(,\d+)?(e[+-]?\d+)?|[1-9]\d{0,2}(\.\d{3})+(,\d+)?)$"


class Numbers(NamedTuple):
    values: Floats  # NaN where there is no number
    missing: Flags  # of those, the cells that are empty, as against unreadable


class DecimalMarks(NamedTuple):
    """Whether the mark in `1.234`, and the one in `1,234`, is a decimal mark. None: ask."""

    point: bool | None
    comma: bool | None


LENIENT = DecimalMarks(point=True, comma=False)  # for a first look, which must ask nothing


def is_text(column: pa.Array) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def distinct(column: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct values as text, with an empty one for nulls, and each cell's place in them."""
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        column = pa.nulls(len(column), pa.string())
    coded = column.dictionary_encode()
    try:
        values = coded.dictionary.cast(pa.string()).fill_null("")
    except pa.ArrowException:  # raw bytes, such as a UUID's
        cells = coded.dictionary.to_pylist()
        values = pa.array(
            [cell.hex() if isinstance(cell, bytes) else str(cell) for cell in cells], pa.string()
        )
    places = coded.indices.cast(pa.int32()).fill_null(len(values)).to_numpy()
    return pa.concat_arrays([values, pa.array([""])]), places


def as_text(column: pa.Array) -> pa.Array:
    values, places = distinct(column)
    return values.take(places)


def matches(column: pa.Array, pattern: str) -> Flags:
    """The cells in whose text the regular expression is found."""
    texts, places = distinct(column)
    return flags(pc.match_substring_regex(texts, pattern))[places]


def tidied(texts: pa.Array) -> pa.Array:
    """Without padding, capitals or full-width forms."""
    return pc.utf8_trim_whitespace(pc.utf8_lower(pc.utf8_normalize(texts, "NFKD")))


def flags(mask: pa.Array) -> Flags:
    return np.asarray(mask.to_numpy(zero_copy_only=False), bool)


def is_missing(column: pa.Array) -> Flags:
    texts, places = distinct(column)
    return flags(pc.is_in(tidied(texts), MISSING))[places]


def is_value(column: pa.Array, *values: str) -> Flags:
    """The cells that hold one of these words, in any letter case, or of these numbers."""
    texts, places = distinct(column)
    wanted = pa.array(values)
    is_same = np.isin(read_numbers(texts, LENIENT).values, read_numbers(wanted, LENIENT).values)
    found: Flags = is_same | flags(pc.is_in(tidied(texts), tidied(wanted)))
    return found[places]


def read_numbers(column: pa.Array, marks: DecimalMarks, allow_words: bool = False) -> Numbers:
    is_plain = not pa.types.is_dictionary(column.type)
    if is_plain and (not is_text(column) or marks.point or not _may_hold_a_point(column)):
        with suppress(pa.ArrowException):
            column[:64].cast(pa.float64(), safe=False)  # a failed cast is slow, so fail early
            values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            return Numbers(values, np.isnan(values))
    texts, places = distinct(column)
    texts = tidied(texts)
    by_point, by_comma = _both_readings(texts)
    values = np.where(np.isnan(by_point), by_comma, by_point)
    for place in np.flatnonzero((by_point < by_comma) | (by_point > by_comma)):
        text = texts[place].as_py()
        is_decimal = marks.point if "." in text else marks.comma
        if is_decimal is None:
            point, comma = f"{by_point[place]:g}", f"{by_comma[place]:g}"
            answers = {point: {"decimal": "point"}, comma: {"decimal": "comma"}}
            raise Question(
                f"Is the number “{text}” {point} or {comma}? Its mark could be a decimal mark "
                "or a thousands separator.",
                dict(sorted(answers.items(), key=lambda answer: -abs(float(answer[0])))),
            )
        if is_decimal != ("." in text):
            values[place] = by_comma[place]
    if allow_words:
        words = pc.utf8_rtrim(texts, ".")
        values[flags(pc.is_in(words, _TRUE))] = 1
        values[flags(pc.is_in(words, _FALSE))] = 0
        for place in np.flatnonzero(flags(pc.match_substring_regex(texts, _DURATION))):
            parts = texts[place].as_py().split(":")[::-1]
            values[place] = sum(float(part) * 60**power for power, part in enumerate(parts))
    return Numbers(values[places], flags(pc.is_in(texts, MISSING))[places])


def _may_hold_a_point(column: pa.Array) -> bool:
    if column.type != pa.string():
        return bool(pc.any(pc.match_substring(column, ".")).as_py())
    return b"." in (column.buffers()[2] or pa.py_buffer(b"")).to_pybytes()


def _both_readings(texts: pa.Array) -> tuple[Floats, Floats]:
    """Each text with a decimal point, and with a decimal comma; NaN where it cannot be so read."""
    scale = np.where(flags(pc.ends_with(texts, "%")), 100, 1)
    texts = pc.replace_substring(texts, "−", "-")
    # A number may come with its label or its share: `5 - Excellent`, `47 (4.6%)`.
    texts = pc.replace_substring_regex(texts, r"^(\d+) ([-–=] \pL.*|\([\d.,]+ ?%\))$", r"\1")
    # In accounts, `$ -` is zero, and `$ (3)`, `($3)` and `3-` are below it.
    texts = pc.replace_substring_regex(texts, rf"^{_CURRENCY} *-$|^- *{_CURRENCY}$", "0")
    texts = pc.replace_substring_regex(texts, rf"^(?:{_CURRENCY} *)?\((.+)\)$|^(.+)-$", r"-\1\2")
    texts = pc.replace_substring_regex(
        texts, rf"^([+-]?)(?:'|{_CURRENCY}) *| *(?:%|{_CURRENCY})$", r"\1"
    )
    texts = pc.replace_substring_regex(texts, r"[ '’_](\d{3})", r"\1")

    def reading(pattern: str, thousands: str) -> Floats:
        valid = pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)
        digits = pc.replace_substring(pc.replace_substring(valid, thousands, ""), ",", ".")
        values: Floats = digits.cast(pa.float64()).to_numpy(zero_copy_only=False) / scale
        return values

    return reading(_WITH_POINT, ","), reading(_WITH_COMMA, ".")


def decimal_votes(column: pa.Array) -> dict[str, int]:
    """How many distinct values can be read with one decimal mark only."""
    if not is_text(column):
        return {}
    by_point, by_comma = map(np.isnan, _both_readings(tidied(distinct(column)[0])))
    return {"point": int((by_comma & ~by_point).sum()), "comma": int((by_point & ~by_comma).sum())}
