"""Rows that sum or average other rows. They are no data and no damage.

Values decide. A label such as Total, or the lack of an arm or a date, only spares the question.
"""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers
from banditcore.logs import names
from banditcore.logs.options import LogOptions, Question
from banditcore.logs.roles import Layout
from banditcore.logs.roles.columns import combined
from banditcore.logs.rows.buffer import LINE_BITS, NO_SEGMENT, RowBuffer, run_starts
from banditcore.logs.tables.table import TOTALS_REASON

_ANY = "*"  # as `totals_row`: whichever rows sum the others
_NO_NAME = rf"^({re.escape(NO_SEGMENT)})?$"
_DASHES = r"^[-\u2013\u2014]+$"
_MIN_SURE_PULLS = 100
_MIN_SPREAD = 5  # of pulls a row, for a rounded mean to stand out from its parts
_MAX_WALKED = 10_000  # rows; longer tables are written by programs, which label their totals
_MOST = 0.8


class _Key(NamedTuple):
    """A group, an arm, a time or one column of segments, for each row."""

    role: str
    codes: Integers
    labels: list[str]  # of each code; none for a time

    def says(self, pattern: str) -> Flags:
        """What every row is called tells none apart."""
        found = np.array([bool(re.search(pattern, label)) for label in self.labels])
        if not found.any():
            return np.zeros(len(self.codes), bool)
        rows: Flags = found[self.codes]
        return rows & ~rows.all()

    def is_open(self) -> Flags:
        """Whether a row may cover every value, as a day's total covers every arm."""
        return (self.codes < 0) | self.says(names.SUMMARY_WORD) | self.says(_NO_NAME)


class _Counts(NamedTuple):
    """A log's rows in file order, with those that were left out for want of an arm."""

    line: Integers
    values: Floats  # pulls and successes, (rows, 2)
    keys: list[_Key]  # the group and the arm come first
    series: Integers
    is_lost: Flags  # it has no arm or no time
    says_sum: Flags  # in a column that has no role
    says_mean: Flags
    place: Integers  # in the buffer, or -1
    is_rounded: bool  # successes were made from a rounded mean

    @property
    def file(self) -> Integers:
        return self.line >> LINE_BITS

    def says(self, pattern: str) -> Flags:
        return np.any([key.says(pattern) for key in self.keys], axis=0)


def skip_summaries(buffer: RowBuffer, layout: Layout, options: LogOptions) -> None:
    """From counts in file order."""
    if layout.shape != "counts" or layout.is_reduced or options.totals_row == "":
        return
    counts = _counts(buffer, "rate" in layout.roles)
    for field in ("says sum", "says mean"):
        buffer.fields.pop(field, None)
    found = _marked_summaries(counts)
    found |= _sums_of_any_run(counts, ~found)
    group, arm, *others = counts.keys
    is_running = options.cumulative or names.is_running(layout.roles.get("pulls", ""))
    if not is_running:
        found |= _summaries_in_runs(counts, ~found, [counts.series], options, not layout.has_clock)
    if others and not layout.has_clock:  # the segments may be periods, such as months
        found |= _summaries_in_runs(counts, ~found, [group.codes, arm.codes], options, True)
    for key in (*others, arm, group):
        found |= _summing_names(counts, key, ~found, options)
    if not (others or layout.has_clock) and len(set(counts.series[~found])) == np.sum(~found):
        found |= _summaries_in_runs(counts, ~found, [group.codes], options, False)
    found |= counts.says_sum & arm.says(_DASHES)  # such as a whole account's, below one campaign
    found |= _labelled_ends(counts, ~found, options)
    if options.totals_row is None:
        _ask_about_wider_segment(counts, ~found, layout)
    if not found.any():
        return
    lines = counts.line[found & (counts.place < 0)]
    buffer.skipped.restate(lines, TOTALS_REASON)
    left = (each.take(~np.isin(each.lines, lines)) for each in buffer.unusable)
    buffer.unusable = [each for each in left if len(each.lines)]
    buffer.skip(np.isin(np.arange(len(buffer)), counts.place[found]), TOTALS_REASON)


def _counts(buffer: RowBuffer, is_rounded: bool) -> _Counts:
    lost = [e for e in buffer.unusable if not e.name[1] and np.isfinite(e.outcomes[:, 0]).any()]
    sizes = [len(each.lines) for each in lost]
    line = np.concatenate([buffer["line"], *(each.lines for each in lost)])
    order = np.argsort(line, kind="stable").astype(np.int32)

    def padded(field: str, kind: type) -> np.ndarray:
        own = buffer.fields.get(field, np.zeros(len(buffer), kind))
        return np.r_[own, np.zeros(sum(sizes), kind)][order]

    def key(role: str, labels: Iterable[str], places: Integers) -> _Key:
        codes, distinct = pd.factorize(np.array(list(labels), object))
        return _Key(role, codes.astype(np.int32)[places], distinct.tolist())

    groups, arms = zip(*buffer.names, *(each.name for each in lost), strict=True)
    arm = np.r_[buffer["arm"], np.repeat(len(buffer.names) + np.arange(len(lost)), sizes)][order]
    segment = padded("segment", np.int32)
    series = combined([arm, segment], len(arm))  # first, as it needs much memory for a moment
    keys = [key("group", groups, arm), key("arm", arms, arm)]
    if "segment" in buffer:
        columns = zip_longest(*(label.split(" / ") for label in buffer.segments), fillvalue="")
        keys += [key("segment", labels, segment) for labels in columns]
    is_lost = order >= len(buffer)
    if clock := next((name for name in ("time", "step") if name in buffer), None):
        times = np.concatenate([buffer[clock], *(getattr(each, clock) for each in lost)])
        keys.append(_Key("time", pd.factorize(times)[0].astype(np.int32)[order], []))
        is_lost |= keys[-1].codes < 0
    values = np.vstack([np.c_[buffer["pulls"], buffer["successes"]], *(e.outcomes for e in lost)])
    return _Counts(
        line=line[order],
        values=values[order],
        keys=keys,
        series=series,
        is_lost=is_lost,
        says_sum=padded("says sum", bool),
        says_mean=padded("says mean", bool),
        place=np.where(order < len(buffer), order, -1),
        is_rounded=is_rounded,
    )


def _equal(counts: _Counts, values: Floats, sums: Floats, parts: Floats | int = 1) -> Flags:
    """Whether each row is these sums over this many parts, as far as rounding lets it be."""
    with np.errstate(all="ignore"):
        expected = sums / np.reshape(parts, (-1, 1))
    rounding = np.where(values % 1, 0.051, 0.5) if np.ndim(parts) else 1e-9
    allowed = np.maximum(rounding, 1e-9 * np.abs(expected))
    if counts.is_rounded:
        allowed[:, 1] += 0.005 * values[:, 0] + 0.02 * np.abs(expected[:, 1])
    is_close = np.abs(values - expected) <= allowed
    return is_close[:, 0] & (values[:, 0] > 0) & (is_close[:, 1] | np.isnan(values[:, 1]))


def _sums_by(codes: Integers, values: Floats, rows: Flags) -> tuple[Floats, Floats]:
    """For each row: the sums and the number of those `rows` that share its code."""
    weights = [np.where(rows, np.nan_to_num(column), 0) for column in values.T]
    return _added(codes, weights)[codes], _added(codes, [rows])[codes, 0]


def _added(codes: Integers, columns: Iterable[np.ndarray]) -> Floats:
    return np.column_stack([np.bincount(codes, each) for each in columns]).astype(float)


def _parts_of(
    counts: _Counts, fixed: list[Integers], is_data: Flags, is_marked: Flags
) -> Iterator[tuple[Floats, Floats]]:
    """What a row may sum of the data that shares its keys: all, its file's, or a run beside it."""
    size = len(is_data)
    yield _sums_by(combined(fixed, size), counts.values, is_data)
    shared = combined([*fixed, counts.file], size)
    yield _sums_by(shared, counts.values, is_data)
    in_order = np.argsort(shared, kind="stable")
    for order in (in_order, in_order[::-1]):
        # A run ends with the marked rows that follow its data.
        starts = run_starts(shared[order]) | (is_data[order] & np.roll(is_marked[order], 1))
        run = np.empty(size, np.int64)
        run[order] = np.cumsum(starts) - 1
        yield _sums_by(run, counts.values, is_data)


def _marked_summaries(counts: _Counts) -> Flags:
    """Of the rows that have a label or lack a key, those that match the rows they would cover."""
    pattern = np.zeros(len(counts.line), np.int64)
    for place, key in enumerate(counts.keys):
        pattern |= key.is_open().astype(np.int64) << place
    is_marked = counts.says_sum | (pattern > 0)
    if not is_marked.any():
        return is_marked
    found = _matching(counts, pattern, is_marked)
    # An arm called "Free shipping on all orders" has proved to be data, which a total covers.
    is_plain = counts.is_lost | counts.says_sum | counts.says(names.SUMMARY_LABEL)
    if (is_marked & ~found & ~is_plain).any() and (is_plain & ~found).any():
        found |= _matching(counts, pattern, found | is_plain)
    return found


def _matching(counts: _Counts, pattern: Integers, is_marked: Flags) -> Flags:
    """`pattern` has a bit for each key that a row leaves open."""
    is_match, has_parts = np.zeros((2, len(is_marked)), bool)
    # Where all rows are alike, each is the mean of the others.
    varies = bool((counts.values[~is_marked] != counts.values[~is_marked][:1]).any())
    # A day's row that has lost its arm often lies between the others.
    is_dated = np.any([key.codes >= 0 for key in counts.keys if key.role == "time"], axis=0)
    stands_out = counts.is_lost & varies & (~is_dated | (counts.values[:, 0] % 1 > 0))
    may_be_mean = counts.says_mean | counts.says(names.MEAN_WORD) | stands_out
    for bits in np.unique(pattern[is_marked]).tolist():
        rows = is_marked & (pattern == bits)
        fixed = [key for place, key in enumerate(counts.keys) if not bits >> place & 1]
        # A total's date may mean nothing, or be the first of the days that it covers.
        for loose in ("", "time") if (rows & (counts.says_sum | counts.is_lost)).any() else ("",):
            shared = [key.codes for key in fixed if key.role != loose]
            for sums, parts in _parts_of(counts, shared, ~is_marked, is_marked):
                own = counts.values[rows]
                is_mean = _equal(counts, own, sums[rows], parts[rows]) & may_be_mean[rows]
                matches = _equal(counts, own, sums[rows]) | is_mean
                is_match[rows] |= matches
                has_parts[rows] |= matches & (parts[rows] > 1)
    # Among many rows of a real arm or segment, a few match by chance.
    kind = combined([counts.series, counts.says_sum, counts.is_lost], len(is_marked))
    is_usual = np.bincount(kind, is_match) >= _MOST * np.bincount(kind)
    is_usual &= np.bincount(kind, has_parts) > 0
    is_told = counts.is_lost | counts.says_sum | counts.says(names.SUMMARY_WORD)
    is_large = np.bincount(kind, np.nan_to_num(counts.values[:, 0])) >= _MIN_SURE_PULLS
    is_usual &= is_large | (np.bincount(kind, is_told) > 0)
    return np.where(
        counts.is_lost, has_parts | (is_usual[kind] & is_match), is_usual[kind] & is_marked
    )


def _sums_of_any_run(counts: _Counts, left: Flags) -> Flags:
    """Undated rows that sum a stretch of their arm's rows, as weeks below a table of days do."""
    found = np.zeros(len(left), bool)
    suspects = np.flatnonzero(left & counts.is_lost & (counts.values[:, 0] >= _MIN_SURE_PULLS))
    for row in suspects[: _MAX_WALKED // 100].tolist():
        parts = counts.values[left & ~counts.is_lost & (counts.series == counts.series[row])]
        running = np.vstack([[0, 0], np.nancumsum(parts, axis=0)])
        ends = np.searchsorted(running[:, 0], running[:, 0] + counts.values[row, 0]).clip(
            max=len(parts)
        )
        is_sum = np.isclose(running[ends] - running, counts.values[row], 1e-9, 0).all(1)
        # Where all rows are alike, many stretches match, and that says nothing.
        found[row] = np.sum(is_sum & (ends - np.arange(len(ends)) > 1)) == 1
    return found


def _walk(values: list[list[float]], has_peers: bool) -> Iterator[tuple[int, bool]]:
    """The rows that sum all before them or the run before them, or that end in their mean.

    Each comes with whether so close a match could hardly be chance.
    """
    seen: list[list[float]] = []
    whole, run, run_length = [0.0, 0.0], [0.0, 0.0], 0
    for place, row in enumerate(values):
        if not row[0]:  # a period with no pulls is no part of anything
            continue
        parts = len(seen) if _is_near(row, whole) else run_length if _is_near(row, run) else 0
        # The third row of an even running total is the sum of the first two.
        if row[1] and (parts > 2 or (parts == 2 and seen[-1][0] < 1.5 * seen[-2][0])):
            yield place, parts > 2 and row[0] >= _MIN_SURE_PULLS
            run, run_length = [0.0, 0.0], 0
        elif place >= len(values) - 2 and _is_mean(row, seen, has_peers or not run_length):
            yield place, bool(row[0] % 1 or row[1] % 1 or not run_length)
        else:
            seen.append(row)
            whole, run = ([sums[0] + row[0], sums[1] + row[1]] for sums in (whole, run))
            run_length += 1


def _is_near(row: list[float], sums: list[float]) -> bool:
    return math.isclose(row[0], sums[0]) and math.isclose(row[1], sums[1])


def _is_mean(row: list[float], parts: list[list[float]], may_be_whole: bool) -> bool:
    """A fraction among whole counts stands out. A mean that was rounded needs varied parts."""
    own, others = np.array(row), np.array(parts)
    if len(parts) < 2 or (np.abs(own - others.mean(0)) > np.where(own % 1, 0.051, 0.5)).any():
        return False
    is_fraction = ((own % 1 > 0) & ~(others % 1).any(0)).any()
    return bool(
        is_fraction or (may_be_whole and len(parts) > 2 and others[:, 0].std() > _MIN_SPREAD)
    )


def _summaries_in_runs(
    counts: _Counts, left: Flags, keys: list[Integers], options: LogOptions, may_be_sure: bool
) -> Flags:
    """Rows with no mark at all, which sum or average the rows that share these keys."""
    found = np.zeros(len(left), bool)
    if len(left) > _MAX_WALKED:
        return found
    rows = np.flatnonzero(left & ~counts.is_lost)
    series = combined([codes[rows] for codes in (*keys, counts.file)], len(rows))
    members = [
        rows[own] for own in pd.Series(rows).groupby(series).indices.values() if len(own) > 2
    ]
    hits: list[bool] = []  # for each series with a match, whether it could hardly be chance
    for own in members:
        # Rounded means are looked for only at the end of several undated series.
        for order, has_peers in ((own, may_be_sure and len(members) > 1), (own[::-1], False)):
            if places := dict(_walk(counts.values[order].tolist(), has_peers)):
                found[order[list(places)]] = True
                hits.append(all(places.values()))
                break
    # A summary has a figure for each arm, though a damaged cell may spoil one arm's match.
    is_usual = len(hits) >= _MOST * len(members)
    if not (any(hits) or (hits and is_usual)):
        return np.zeros(len(left), bool)
    found = left & np.isin(counts.line, counts.line[found])
    if not (may_be_sure and is_usual and len(hits) > 1 and all(hits)):
        _confirm(counts, found, "holds the sum or the mean of other rows", options)
    return found


def _labelled_ends(counts: _Counts, left: Flags, options: LogOptions) -> Flags:
    """A row that is called Total below the data may have gone stale, and so match nothing."""
    is_labelled = left & counts.says_sum & ~counts.is_lost
    if not is_labelled.any():
        return is_labelled
    data = pd.Series(counts.line).where(left & ~counts.says_sum).groupby(counts.series)
    is_below = (counts.line > data.transform("max")) & (data.transform("count") > 1)
    is_few = np.bincount(counts.series, is_labelled)[counts.series] <= 2
    found: Flags = is_labelled & np.asarray(is_below) & is_few
    if found.any():
        _confirm(counts, found, "is labelled like a total, but does not match the rest", options)
    return found


def _confirm(counts: _Counts, rows: Flags, finding: str, options: LogOptions) -> None:
    if options.totals_row != _ANY:
        line = counts.line[rows.argmax()] % (1 << LINE_BITS)
        raise Question(
            f"Line {line:,} {finding}. Is it a summary?",
            {"a summary: leave it out": {"totals_row": _ANY}, "no": {"totals_row": ""}},
        )


def _summing_names(counts: _Counts, key: _Key, left: Flags, options: LogOptions) -> Flags:
    """An arm or a segment that holds as much as all the others of its group, or their mean."""
    found, rows = np.zeros(len(left), bool), left & (counts.place >= 0)
    if len(key.labels) < 3 or not rows.any():
        return found
    within = 0 if key.role == "group" else counts.keys[0].codes[rows].astype(np.int64)
    cell, pairs = pd.factorize(within * len(key.labels) + key.codes[rows])
    group, label = np.divmod(pairs, len(key.labels))
    own = _added(cell, np.nan_to_num(counts.values[rows], copy=False).T)
    every, size = _sums_by(group, own, np.ones(len(own), bool))
    others, has_others = every - own, (size > 2) & (own[:, 0] > 0)
    sums_pulls = np.isclose(own[:, 0], others[:, 0], 2e-4, 0) & has_others
    is_sum = sums_pulls & _equal(counts, own, others) & (own[:, 1] != 0)
    is_fraction = (own[:, 0] % 1 > 0) & np.isclose(others[:, 0], others[:, 0].round(), 0)
    is_mean = has_others & is_fraction & _equal(counts, own, others, size - 1)
    is_called = np.array([bool(re.search(names.SUM_LABEL, name)) for name in key.labels])[label]
    is_blank = np.array([bool(re.search(_NO_NAME, name)) for name in key.labels])[label]
    is_total = (sums_pulls & is_called) | (is_sum & is_blank)
    # Each visitor counts once in a total of visitors, which may also cover rows that are hidden.
    starts_so = np.array([name.casefold().startswith("total") for name in key.labels])[label]
    is_large = (is_called | starts_so) & has_others & (own[:, 0] > _MOST * others[:, 0])
    is_large &= key.role == "arm"
    is_total |= is_large & is_called & (own[:, 0] >= others[:, 0]) & (np.bincount(cell) == 1)
    unsure = (is_sum | is_mean | is_large) & ~is_total
    if options.totals_row == _ANY:
        is_total |= unsure
    elif unsure.any() and options.totals_row is None:
        at = unsure.argmax()
        name = key.labels[label[at]]
        held = "exactly the sum" if is_sum[at] else "the mean" if is_mean[at] else "about the sum"
        raise Question(
            f"“{name}” holds {held} of the other {key.role}s. Is it their total?",
            {"a total: leave it out": {"totals_row": name}, "no": {"totals_row": ""}},
        )
    found[rows] = is_total[cell]
    return found


def _ask_about_wider_segment(counts: _Counts, left: Flags, layout: Layout) -> None:
    """Analytics tools put All Users beside segments that overlap, or that are only part of it."""
    for key in (key for key in counts.keys if key.role == "segment"):
        pulls = np.bincount(key.codes[left], np.nan_to_num(counts.values[left, 0]), len(key.labels))
        name = key.labels[pulls.argmax()]
        if np.count_nonzero(pulls) > 1 and re.search(names.SUMMARY_WORD, name):
            apart = layout.columns("group") + layout.columns("segment")
            raise Question(
                f"The segment “{name}” may include the others, though it is not their sum. "
                "Adding them up would then count pulls twice. How should they be read?",
                {
                    "judge each segment apart": {"group": apart, "segment": ""},
                    f"leave out “{name}”": {"totals_row": name},
                    "add them up": {"totals_row": ""},
                },
            )
