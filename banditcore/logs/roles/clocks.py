"""Which columns order a table's rows: a time, a step, or both."""

import re

import numpy as np

from banditcore.logs import names
from banditcore.logs.cells.numbers import LENIENT, distinct, matches
from banditcore.logs.cells.times import LOCAL_DAYS, are_local_days, clock_of, read_times
from banditcore.logs.options import Question
from banditcore.logs.roles.columns import Columns

_DATE = re.compile(r"(19|20)\d\d|^([A-Za-z]{3},? )?\d\d?(/\d\d?/|[ -][A-Za-z]{3}[ -])\d\d\b")
_MIN_DATED = 0.7  # of the rows; the others may be totals
_LARGER_UNITS = {"day": ("month", "week"), "week": ("year",), "month": ("year",)}


def choose_clock(columns: Columns) -> tuple[str | None, Question | None]:
    """How the time column tells the time, and what to ask if the table proves to be a log."""
    if columns.options.rules_out("time"):
        return None, None
    is_given = "time" in columns.given
    clock, unreadable = None, []
    while clock is None and columns.take("time"):
        column = columns.pop("time")
        is_date = bool(re.search("date|day|time|period|week|month", column.lower()))
        clock = clock_of(columns.cells[column], is_date)
        if clock == "step" and not is_given and columns.candidates("step"):
            clock = None
        elif clock:
            columns["time"] = column
        elif any(texts := distinct(columns.cells[column])[0].to_pylist()) or is_given:
            unreadable.append((column, max(texts, key=bool)))
        if clock is None:
            columns.set_aside.add(column)
            if is_given:
                break
    if clock == "step":
        columns["step"] = columns.pop("time")
        if not is_given and (dated := _take_unnamed_dates(columns)):
            return dated, None
        return None, None if is_given else _part_of_a_date(columns, columns["step"])
    if not is_given and columns.take("step"):
        found = clock_of(columns.cells[columns["step"]], False)
        if found == "calendar" and clock is None:
            clock, columns["time"] = found, columns.pop("step")
        elif found in (None, "calendar"):
            columns.pop("step")
    if clock is None and not is_given:
        clock = _take_unnamed_dates(columns)
    if clock == "calendar" and are_local_days(columns.cells[columns["time"]]):
        clock = LOCAL_DAYS
    for column, _ in unreadable:  # a stage such as "pre" or "warm-up" may say which rows count
        words = columns.few_words(column)
        is_stage = names.marks_rows(column) or (
            len(words) > 1 and not re.search(r"\d", "".join(words))
        )
        if words and is_stage and not is_given:
            columns.set_aside.remove(column)
    unreadable = [each for each in unreadable if each[0] in columns.set_aside]
    if unreadable and not columns.keys("time", "step"):
        column, example = unreadable[0]
        return None, Question(
            f"The column “{column}” of {columns.name} holds “{example[:40]}”, which is no "
            "date or step. Write times as 2024-01-31 14:00, or go by the order of the rows.",
            {"use the order of the rows": {"time": ""}},
        )
    return clock, None


def _take_unnamed_dates(columns: Columns) -> str | None:
    """A column of dates is the time, whatever it is called. Of several, one that is in order."""
    found: list[tuple[bool, int, int, str, str]] = []
    for name in columns.unknown:
        if not (clock := _dates_in(columns, name)):
            continue
        times = read_times(columns.cells[name], clock, LENIENT, "day-first")
        if clock == "calendar":
            other = read_times(columns.cells[name], clock, LENIENT, "month-first")
            times = min(times, other, key=lambda each: (np.isnat(each).sum(), _disorder(each)))
        # A date that some rows lack marks what happened to them, as `converted_at` does.
        lacking = np.isnat(times).sum() - _summary_rows(columns)
        is_filled = lacking <= max(2, columns.rows / 50) or columns.filled(name) == columns.rows
        is_filled &= np.mean(~np.isnat(times)) >= _MIN_DATED
        disorder = _disorder(times)
        # The day that each visitor signed up is no time of a pull, unless the rows follow it.
        is_past = bool(re.search("sign ?up|regist|join|member|since", " ".join(names.words(name))))
        if is_filled and not (disorder and (is_past or "step" in columns)):
            found.append((len(np.unique(times)) == 1, disorder, len(found), name, clock))
    if not found:
        return None
    *_, columns["time"], clock = min(found)
    return LOCAL_DAYS if are_local_days(columns.cells[columns["time"]]) else clock


def _summary_rows(columns: Columns) -> int:
    labelled = (
        matches(columns.cells[name], names.SUMMARY_WORD) for name in columns.with_summary_labels()
    )
    return max((int(rows.sum()) for rows in labelled), default=0)


def _dates_in(columns: Columns, name: str) -> str | None:
    """A number is a time only under a name that hints at one."""
    words = names.words(name)
    if {"birth", "born", "dob", "birthday", "birthdate"}.intersection(words):
        return None
    first = distinct(columns.cells[name][:20])[0]
    if columns.is_numeric(name):
        is_hinted = words[-1:] in (("at",), ("ts",)) or names.is_clock(name)
        clock = clock_of(first, "date" in words) if is_hinted else None
    else:
        clock = clock_of(first, False) if any(map(_DATE.search, first.to_pylist())) else None
    return None if clock == "step" else clock


def _disorder(times: np.ndarray) -> int:
    """How often the times go against their usual direction."""
    gaps = np.diff(times[~np.isnat(times)].view(np.int64))
    return int(min(np.sum(gaps < 0), np.sum(gaps > 0)))


def drop_idle_dates(columns: Columns, has_single_pulls: bool) -> None:
    """Unnamed dates that order nothing: each arm's launch, or the day of an export."""
    if "time" not in columns or "time" in columns.given or names.is_known(columns["time"]):
        return
    is_one_row_an_arm = (
        columns.cardinality(*columns.keys("group", "arm", "segment")) == columns.rows
    )
    is_constant = columns.cardinality(columns["time"]) == 1
    if is_constant != is_one_row_an_arm and not has_single_pulls:
        columns.pop("time")


def _part_of_a_date(columns: Columns, column: str) -> Question | None:
    larger = _LARGER_UNITS.get(names.plain(column), ())
    if not any(names.plain(name) in larger for name in columns.cells):
        return None
    return Question(
        f"The dates of {columns.name} are split over several columns. Join them into one, or say "
        "what orders the rows.",
        {"the order of the rows": {"time": ""}, f"{column} alone": {"time": column}},
    )
