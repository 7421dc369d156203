"""Sums and means that were typed above or below a table of single pulls or of states."""

import numpy as np

from banditcore.arrays import Flags, Floats, Integers

_EDGE_LINES = 8
_TOP_LINES = 100  # a batch that starts lower cannot hold the whole table
_MIN_PARTS = 5  # not zero: one of fewer rewards may equal the sum of the rest by chance
_ROUNDING = 0.0051


def edge_rows(lines: Integers) -> Integers:
    """The rows of the last few lines, and then those of the first."""
    if not len(lines):
        return lines
    last = np.searchsorted(lines, max(lines[-1] - _EDGE_LINES, lines[0]), "right")
    return np.r_[last : len(lines), : np.searchsorted(lines, lines[0], "right")]


def summaries_at_edges(
    values: Floats, arm: Integers, lines: Integers, is_keyless: Flags, is_labelled: Flags
) -> Flags:
    """Rows that sum or average those before them, or in the first line those after."""
    found, edges = np.zeros(len(values), bool), edge_rows(lines)
    may_match = ~np.isin(values[edges], (0, 1)) & (lines[edges[-1:]] <= _TOP_LINES)
    for row in edges[is_labelled[edges] | may_match].tolist():
        covered = np.isfinite(values) & ~found & ~is_labelled
        covered &= lines > lines[row] if lines[row] == lines[0] else lines < lines[row]
        own, every = values[covered & (arm == arm[row])], values[covered]
        is_marked = is_keyless[row] or is_labelled[row]
        found[row] = any(_sums_up(values[row], parts, is_marked) for parts in (own, every))
        # A row called Total may also count rows that this batch lacks.
        if is_labelled[row] and len(parts := own if len(own) else every) > 1:
            found[row] |= not values[row] < parts.sum()
    return found


def _sums_up(value: float, parts: Floats, is_marked: bool) -> bool:
    if np.count_nonzero(parts) < (2 if is_marked else _MIN_PARTS):
        return False
    # Whole numbers of both signs often add up to one of themselves.
    is_telling = is_marked or parts.min() >= 0 or value % 1
    if is_telling and np.isclose(value, parts.sum(), 1e-9, _ROUNDING if is_marked else 0):
        return True
    if is_marked or np.isin(parts, (0, 1)).all():
        return bool(abs(value - parts.mean()) <= _ROUNDING)
    # A rounded mean could be any row's own reward.
    return bool(
        np.isclose(value, parts.mean(), 1e-9, 0) and round(value, 4) != value and np.ptp(parts)
    )
