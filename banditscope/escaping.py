"""Keeps users' text literal in Markdown, HTML, terminals and spreadsheets."""

import csv
import re
from collections.abc import Collection, Mapping
from html import escape
from operator import call
from textwrap import wrap
from typing import TYPE_CHECKING

from banditcore.text.options import as_flag, spell

if TYPE_CHECKING:
    import pandas as pd

TERMINAL_WIDTH = 100
# Control codes, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Reading a log drops one apostrophe before a formula's sign, so text that has some gets one more.
_FORMULA = re.compile(r"'*\s*[=+\-@]|[\t\r]")
# Words, and the few marks that Markdown leaves alone.
_PLAIN = re.compile(r"(?:[^\W_]|[ ,;%'’“”]|: |(?<=\d)[.:](?=\d)|(?<=[^\W_])[_-](?=[^\W_]))+")


def printable(text: str) -> str:
    """One line that cannot steer a terminal, with any options as they are typed there."""
    text = spell(text, as_flag)
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def code_span(text: str) -> str:
    """Markdown for a user's text inside a label. Escapes are not enough: URLs become links."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {printable(text)} {fence}"


def markdown_label(text: str) -> str:
    """Plain where Markdown would leave the text as it is, and otherwise a code span."""
    return text if _PLAIN.fullmatch(text) else code_span(text)


def terminal_table(table: "pd.DataFrame", words: Collection[str] = ()) -> str:
    """Columns of ready-formatted values: the first and `words` flush left, the others right.

    Where the table would be too wide, the headings of the others take several lines.
    """
    rows = [[printable(str(cell)) for cell in row] for row in [table.columns, *table.to_numpy()]]
    if sum(_widths(rows)) + 2 * (table.shape[1] - 1) > TERMINAL_WIDTH:
        rows[0], titles = [max(each.split(" "), key=len) for each in rows[0]], rows[0]
        heads = [
            [title] if title in words else wrap(title, max(width, 1), break_on_hyphens=False)
            for title, width in zip(titles, _widths(rows), strict=True)
        ]
        lines = max(map(len, heads))
        rows[:1] = map(
            list, zip(*([""] * (lines - len(each)) + each for each in heads), strict=True)
        )
    widths = _widths(rows)
    pads = [str.ljust, *(str.ljust if name in words else str.rjust for name in table.columns[1:])]
    return "\n".join("  ".join(map(call, pads, row, widths)).rstrip() for row in rows)


def _widths(rows: list[list[str]]) -> list[int]:
    return [max(map(len, column)) for column in zip(*rows, strict=True)]


def html_table(table: "pd.DataFrame", help: Mapping[str, str] = {}, kind: str = "numbers") -> str:
    """`help` explains columns on hover. A table of `kind` "words" is flush left."""
    head = "".join(
        f'<th title="{escape(help[name])}">{escape(name)}</th>'
        if name in help
        else f"<th>{escape(name)}</th>"
        for name in table.columns
    )
    tags = ['<td class="remark">' if name == "Note" else "<td>" for name in table.columns]
    rows = (
        "".join(f"{tag}{escape(str(cell))}</td>" for tag, cell in zip(tags, row, strict=True))
        for row in table.to_numpy()
    )
    body = "".join(f"<tr>{row}</tr>" for row in (head, *rows))
    return f'<div class="plain-table {kind}" tabindex="0"><table>{body}</table></div>'


def spreadsheet_csv(table: "pd.DataFrame") -> bytes:
    """CSV in which text that a spreadsheet would run as a formula follows an apostrophe."""

    def defused(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    safe = table.apply(lambda column: column.map(defused) if column.dtype.kind == "O" else column)
    # Unquoted, a carriage return or a semicolon could start a new cell inside a name.
    written = safe.rename(columns=defused).to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)
    return written.encode("utf-8-sig")
