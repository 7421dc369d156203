"""Which columns order a table's rows: a time, a step, or both."""

import re

from banditcore.logs import names
from banditcore.logs.cells.numbers import distinct
from banditcore.logs.cells.times import clock_of
from banditcore.logs.options import Question
from banditcore.logs.roles.columns import Columns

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
        return None, None if is_given else _part_of_a_date(columns, columns["step"])
    if not is_given and columns.take("step"):
        found = clock_of(columns.cells[columns["step"]], False)
        if found == "calendar" and clock is None:
            clock, columns["time"] = found, columns.pop("step")
        elif found in (None, "calendar"):
            columns.pop("step")
    if unreadable and not columns.keys("time", "step"):
        column, example = unreadable[0]
        return None, Question(
            f"The column “{column}” of {columns.name} holds “{example[:40]}”, which is no "
            "date or step. Write times as 2024-01-31 14:00, or go by the order of the rows.",
            {"use the order of the rows": {"time": ""}},
        )
    return clock, None


def _part_of_a_date(columns: Columns, column: str) -> Question | None:
    larger = _LARGER_UNITS.get(names.plain(column), ())
    if not any(names.plain(name) in larger for name in columns.cells):
        return None
    return Question(
        f"The dates of {columns.name} are split over several columns. Join them into one, or say "
        "what orders the rows.",
        {"the order of the rows": {"time": ""}, f"{column} alone": {"time": column}},
    )
