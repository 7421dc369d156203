"""Notes and statistics below a table. Sums are left to `rows/summaries.py`."""

import re

import numpy as np

from banditcore.arrays import Floats
from banditcore.logs import names
from banditcore.logs.tables.table import NOTE_REASON, TOTALS_REASON
from banditcore.logs.typed.sheet import Sheet

_MAX_ROWS = 16
_MIN_BODY = 5  # rows, for a statistic that has no label
_STATISTIC = re.compile(
    r"(?i)(?<![\w\\])(s\.?d|std|st\.? ?dev|stddev|deviation|s\.?e\.?m?|stderr|standard error"
    r"|var|variance|n|count|min|minimum|max|maximum|range|best|worst|peak|highest|lowest"
    r"|ci|cv|iqr|mean|median|average|avg)\b"
)
_FILLER = re.compile(r"(?i)\b(day|week|daily|weekly|standard|dev|err|error)\b|[\W\d]")
_PROSE = re.compile(r"[^\W\d]{2}.*[ :].*\w|\(\d+ rows?\)")


def drop_footer(sheet: Sheet) -> None:
    notes = [
        line
        for line, text in sheet.stray_lines.items()
        if line > sheet.lines[-1] and _is_note(text, sheet.table.separator)
    ]
    sheet.dropped |= dict.fromkeys(notes, NOTE_REASON)
    numeric = sheet.numeric()
    for start in range(max(2, len(sheet) - _MAX_ROWS), len(sheet)):
        body, reasons = _Body(sheet, numeric, start), dict[int, str]()
        for at in range(start, len(sheet)):
            reason = body.why_apart(at, TOTALS_REASON in reasons.values())
            if reason is None:
                break
            reasons[sheet.lines[at]] = reason
        else:
            for reason in (NOTE_REASON, TOTALS_REASON):
                sheet.drop([line for line, why in reasons.items() if why == reason], reason)
            return


def _is_note(text: str, separator: str | None) -> bool:
    """As against a row that was cut short."""
    return bool(_PROSE.search(text)) and not re.search(rf"[{separator}]\S", text)


class _Body:
    """The rows above a possible footer."""

    def __init__(self, sheet: Sheet, numeric: dict[str, Floats], size: int) -> None:
        self.sheet, self.numeric, self.size = sheet, numeric, size

    def why_apart(self, at: int, follows_statistic: bool) -> str | None:
        """None for a row of data, and empty for a total, which is judged later."""
        sheet, size = self.sheet, self.size
        filled = {name: cells[at] for name, cells in sheet.cells.items() if cells[at]}
        if names.TITLE_COLUMN in sheet.rewritten:
            filled.pop(names.TITLE_COLUMN)
        figures = [name for name, values in self.numeric.items() if np.isfinite(values[at])]
        labels = {
            name: text
            for name, text in filled.items()
            if name not in figures and text not in sheet.cells[name][:size]
        }
        is_set_off = sheet.lines[size] > sheet.lines[size - 1] + 1
        if len(filled) == len(labels) == 1 and len(sheet.cells) > 1:
            (text,) = labels.values()
            if (":" in text and _PROSE.search(text)) or is_set_off or len(text.split()) > 4:
                return NOTE_REASON
        if any(map(names.COMPARISON.fullmatch, labels.values())):
            return TOTALS_REASON
        words = [name for name, text in labels.items() if not re.search(r"\d(?!\d*%)", text)]
        # A word stands where every row above has a number, a date or a numbered id.
        is_unlike = any(
            all(re.search(r"\d", cell) for cell in sheet.cells[name][:size]) for name in words
        )
        is_named = any(self._names_a_statistic(name, labels[name]) for name in words)
        is_summary = any(re.search(names.SUMMARY_WORD, text) for text in filled.values())
        if is_unlike and size >= _MIN_BODY and not is_summary and (is_named or follows_statistic):
            return TOTALS_REASON
        is_told = is_named or follows_statistic
        if figures and size >= _MIN_BODY and (is_told or is_unlike or is_set_off):
            alike = np.ones(size, bool)
            for name in filled.keys() - labels.keys() - set(figures):
                alike &= np.array(sheet.cells[name][:size]) == filled[name]
            values = [(self.numeric[name][at], self.numeric[name][:size]) for name in figures]
            if any(
                all(_is_statistic(own, above[rows], is_told) for own, above in values)
                for rows in (alike, slice(None))
            ):
                return TOTALS_REASON
        return "" if is_summary else None

    def _names_a_statistic(self, column: str, label: str) -> bool:
        """Among names, "Best price" is one more. Among dates or numbers, "Best day" is not."""
        has_names = any(
            re.search(r"[^\W\d]{2}", cell) for cell in self.sheet.cells[column][: self.size]
        )
        rest = _FILLER.sub("", _STATISTIC.sub("", label))
        return bool(_STATISTIC.search(label)) and not (has_names and rest)


def _is_statistic(value: float, parts: Floats, is_told: bool) -> bool:
    """Unless a label tells, only a fraction counts: a row of data may well equal the largest."""
    parts = parts[np.isfinite(parts)]
    if len(parts) < 2:
        return False
    spread = parts.std(ddof=1)
    found = [parts.mean(), spread, parts.std(), spread**2, spread / len(parts) ** 0.5]
    if is_told:
        found += [len(parts), parts.min(), parts.max(), np.ptp(parts), np.median(parts)]
    elif not value % 1 or value in parts:
        return False
    decimals = next((places for places in range(6) if round(value, places) == value), 6)
    return bool((np.abs(np.array(found) - value) <= 0.51 * 10.0**-decimals).any())
