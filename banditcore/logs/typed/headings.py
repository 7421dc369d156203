"""Labels that are written once for several rows: titles, blank repeats and a pivot's outline."""

import re
from bisect import bisect
from collections import Counter
from itertools import pairwise

import numpy as np
import pyarrow as pa

from banditcore.arrays import Floats
from banditcore.logs import names
from banditcore.logs.roles.keys import has_arm_labels
from banditcore.logs.tables.table import NOTE_REASON, TOTALS_REASON
from banditcore.logs.typed.sheet import Sheet

_MIN_HEADING = 20  # smaller counts add up by chance


def unstack(sheet: Sheet) -> None:
    """Tables below each other, each under its own title, become one with a column of titles."""
    header = [names.plain(name) for name in sheet.cells]
    if len(header) < 2:
        return
    first = next(iter(sheet.cells.values()))
    headers = {
        sheet.lines[at]: own
        for at in range(len(sheet))
        if names.plain(first[at]) in header
        and sorted(own := list(map(names.plain, sheet.row(at)))) == sorted(header)
    }
    if not headers:
        _title_sections(sheet)
        return
    lone = _lone_texts(sheet)
    every = sorted({*sheet.lines, *lone})
    above = {line: before for before, line in pairwise(every)}
    titles = {line: lone[above[line]] for line in headers if above.get(line) in lone}
    sheet.drop([*headers, *(above[line] for line in titles)], NOTE_REASON)
    starts = list(headers)
    blocks = [bisect(starts, line) for line in sheet.lines]
    orders = [header, *headers.values()]
    if any(order != header for order in orders):
        rows = [
            dict(zip(orders[block], sheet.row(at), strict=True)) for at, block in enumerate(blocks)
        ]
        for name in sheet.cells:
            sheet.write(name, [row[names.plain(name)] for row in rows])
    if titles:
        labels = [sheet.table.title, *(titles.get(line, "") for line in starts)]
        sheet.add(names.TITLE_COLUMN, [labels[at] or f"table {at + 1}" for at in blocks])


def _lone_texts(sheet: Sheet) -> dict[int, str]:
    """By line. A merged cell has its text in each of its columns."""
    rows = (set(row) - {""} for row in zip(*sheet.cells.values(), strict=True))
    lone = {line: row.pop() for line, row in zip(sheet.lines, rows, strict=True) if len(row) == 1}
    return sheet.stray_lines | lone


def _title_sections(sheet: Sheet) -> None:
    """Under one row of column names, each run of rows may have a title on a row of its own."""
    lone = _lone_texts(sheet)
    data = [line for line in sheet.lines if line not in lone]
    titles = sorted(line for line in lone if data and line < data[-1])
    if len(sheet.cells) < 3 or len(titles) < 2 or titles[0] > data[0]:
        return
    texts, sizes = [lone[line] for line in titles], Counter(bisect(titles, at) for at in data)
    is_cut_row = any(f"{sheet.table.separator}" in text for text in texts)
    if (
        is_cut_row
        or len(set(texts)) < len(texts)
        or min(sizes[n + 1] for n in range(len(texts))) < 2
    ):
        return
    sheet.drop(titles, NOTE_REASON)
    sheet.add(names.TITLE_COLUMN, [texts[bisect(titles, line) - 1] for line in sheet.lines])


def fill_down(sheet: Sheet) -> None:
    """In the leading columns, a label that stands only on the first of its rows holds for all."""
    columns, outer = list(sheet.cells), list[list[str]]()
    for name, inner in pairwise(columns):
        cells = sheet.cells[name]
        if all(cells) or not cells[0]:
            if name in sheet.numeric() and not names.is_clock(name):
                return
            outer.append(cells)
            continue
        is_data = [
            bool(sheet.cells[inner][at])
            and not any(re.search(names.SUMMARY_WORD, cell) for cell in sheet.row(at))
            for at in range(len(sheet))
        ]
        rows = [at for at in range(len(sheet)) if is_data[at]]
        heads = [at for at in rows if cells[at]]
        labels = {(*(each[at] for each in outer), cells[at]) for at in heads}
        is_sparse = 1 < len(heads) <= len(rows) / 2
        is_followed = all(not cells[b] for a, b in pairwise(rows) if cells[a])
        is_measure = any(names.tiers(role, [name]) for role in names.MEASURES)
        if is_measure or not (is_sparse and is_followed and len(labels) == len(heads)):
            return
        if name in sheet.numeric() and outer and not (names.is_clock(name) or names.is_id(name)):
            return
        filled = list(cells)
        for at in range(1, len(filled)):
            filled[at] = filled[at] or filled[at - 1]
        sheet.write(name, [new if is_data[at] else cells[at] for at, new in enumerate(filled)])
        sheet.table.note(f"An empty cell of “{name}” was read as the label above it.")
        outer.append(sheet.cells[name])


def unfold_outline(sheet: Sheet) -> None:
    """A pivot table lists each outer label, with its subtotal, above its inner ones."""
    name, labels = next(iter(sheet.cells.items()))
    size = len(sheet) - bool(labels and re.search(names.SUMMARY_WORD, labels[-1]))
    if size < 5 or not all(labels) or re.search(names.SUMMARY_WORD, labels[0]):
        return
    outlines = [
        heads
        for column, values in sheet.numeric().items()
        if column != name and (heads := _headings(values[:size]))
    ]
    heads = max(outlines, key=outlines.count, default=[])
    if outlines.count(heads) < 2 or len({labels[at] for at in heads}) < len(heads):
        return
    outer = [labels[heads[bisect(heads, at) - 1]] for at in range(len(sheet))]
    if has_arm_labels(pa.array(outer)):
        sheet.write(name, outer)
        sheet.add("inner label", labels)
    else:
        sheet.add("outer label", outer)
    sheet.drop([sheet.lines[at] for at in heads] + sheet.lines[size:], TOTALS_REASON)


def _headings(values: Floats) -> list[int]:
    """The rows that each sum the run below them, if such runs make up the whole column."""
    heads, at = [], 0
    while at < len(values):
        ends = np.flatnonzero(np.isclose(np.nancumsum(values[at + 1 :]), values[at], 1e-9, 0))
        if not len(ends):
            return []
        heads.append(at)
        at += int(ends[-1]) + 2
    is_telling = len(values) > 2 * len(heads) > 2 and values[heads].max() >= _MIN_HEADING
    return heads if is_telling else []
