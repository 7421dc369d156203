"""Columns that may say which rows count: a bot flag, a cancelled status, a warm-up period."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa

from banditcore.arrays import Flags
from banditcore.logs import names
from banditcore.logs.cells.numbers import as_text, distinct, is_missing
from banditcore.logs.conditions import ANY, Condition, conditions_on
from banditcore.logs.options import Answers, LogOptions, Question
from banditcore.logs.others.naming import is_holdout_flag
from banditcore.logs.roles.columns import MAX_EXAMINED, Columns
from banditcore.logs.roles.keys import tests_question
from banditcore.logs.roles.meaning import in_both_directions
from banditcore.text.names import listed
from banditcore.text.numbers import rate_text

_MAX_VALUES = 40  # with more, a column is no flag or status
_MAX_SHOWN = 4
_WHICH = "Leaving rows out is fair only for a cause that the arm cannot affect. Which rows count?"


def possible_filters(columns: Columns) -> tuple[str, ...]:
    """A flag may be constant in the first rows, so the whole log decides whether to ask."""
    if columns.options.rules_out("where"):
        return ()
    said = {each.column for each in conditions_on(columns.cells, columns.options.each("where"))}
    found = [] if "segment" in columns.given else columns.keys("segment")
    return tuple(
        name
        for name in found + columns.free[:MAX_EXAMINED]
        if name not in said and _may_filter(columns, name)
    )


def holdout_flag(columns: Columns, name: str) -> str | None:
    """The value that is true in a column such as `is_holdout`, whose rows are then one arm."""
    if not (is_holdout_flag(name) and columns.is_binary(name)):
        return None
    is_set, arm = columns.numbers(name) == 1, columns.keys("group", "arm")
    if not is_set.any() or is_set.all():
        return None
    # Where those rows have an arm of their own already, the column only describes it.
    is_armless = is_missing(columns.cells[arm[-1]])[is_set].all()
    is_more = columns.cardinality(*arm, name) > columns.cardinality(*arm)
    value: str = as_text(columns.cells[name])[is_set.argmax()].as_py()
    return value if is_more or is_armless else None


def _may_filter(columns: Columns, name: str) -> bool:
    has_arms_as_logged = "propensity" in columns or "kind" in columns or "weight" in columns
    if "reward" in columns and not has_arms_as_logged and holdout_flag(columns, name):
        return False
    values = distinct(columns.cells[name])[0]
    if len(values) > _MAX_VALUES or names.words(name)[-1:] == ("at",) or columns.holds_dates(name):
        return _marks_when_filled(name) and 2 * columns.filled(name) < columns.rows
    if columns.is_numeric(name) and len(values) > _MAX_SHOWN:
        return False
    if names.speaks_of_tests(name) and columns.cardinality(name) == 1:
        return "group" not in columns  # the next test may start after the first rows
    is_told = names.marks_rows(name) or any(map(names.is_set_apart, values.to_pylist()))
    if not (is_told or names.plain(name).endswith("status")):
        return False
    # A label of each arm, such as "baseline", sets no rows of that arm apart.
    arm = columns.keys("group", "arm")
    return len(values) < 3 or columns.cardinality(*arm, name) > columns.cardinality(*arm)


def _marks_when_filled(name: str) -> bool:
    """A row with a `deleted_at` is gone, while one with a `cancelled_at` has an outcome."""
    return names.marks_rows(name) and "cancel" not in names.plain(name)


def values_in(cells: pa.Array, rows: Flags) -> Counter[str]:
    """How many of these rows hold each value, for the commonest values."""
    texts, places = distinct(cells)
    sizes, found = np.bincount(places[rows], minlength=len(texts)), Counter[str]()
    for at in np.argsort(-sizes, kind="stable")[:_MAX_VALUES].tolist():
        found[texts[at].as_py().strip()] += int(sizes[at])
    return +found


def only_each(column: str, values: list[str], options: LogOptions) -> Answers:
    """An answer for each value: that its rows alone count."""
    return {
        f"only rows where it is {_shown(value)}": _meeting(options, Condition(column, value))
        for value in values
    }


def ask_which_rows(filters: dict[str, Counter[str]], options: LogOptions, has_events: bool) -> None:
    """Several flags share a question, whose first answers settle them all."""
    asked: dict[str, Question] = {}
    for column, sizes in filters.items():
        try:
            _ask_about(column, sizes, options, has_events)
        except Question as question:
            asked[column] = question
    if not asked:
        return
    first, *_ = asked.values()
    likeliest = [next(iter(each.answers.values())).get("where") for each in asked.values()]
    if len(asked) == 1 or not all(likeliest):
        raise first
    unmarked = list(dict.fromkeys(text for texts in likeliest for text in texts or ()))
    answers: Answers = {
        "only rows that none of them marks": {"where": unmarked},
        "every row, whatever its marks": _meeting(options, *(Condition(c, ANY) for c in asked)),
    }
    lead = f"{listed(list(asked), True)} may each set rows apart. "
    own = {f"“{next(iter(asked))}” alone: {label}": each for label, each in first.answers.items()}
    raise Question(lead + first.question, answers | own)


def _ask_about(column: str, sizes: Counter[str], options: LogOptions, has_events: bool) -> None:
    values = [value for value, _ in sizes.most_common()]
    every_row = {"every row counts": _meeting(options, Condition(column, ANY))}
    apart = list(filter(names.is_set_apart, values))
    if len(values) > 1 and names.speaks_of_tests(column) and not names.marks_rows(column):
        if options.group is None:
            raise tests_question(column, "several arms")
        return
    if len(values) > _MAX_SHOWN and values[0] == "" and _marks_when_filled(column):
        raise Question(
            f"“{column}” is filled on some rows, which it may mark as not counting. {_WHICH}",
            only_each(column, [""], options) | every_row,
        )
    # Dates or ids, where the first rows were empty.
    are_unique = len(values) > _MAX_SHOWN and sizes[values[2]] == 1
    if len(values) < 2 or are_unique or not (apart or names.marks_rows(column)):
        return
    # Beside "pre", "test" is the test itself.
    if len(apart) == len(values) or any(re.match("(?i)pre|before|base|warm", v) for v in apart):
        apart = [value for value in apart if names.plain(value) != "test"]
    values.sort(key=apart.__contains__)
    answers: Answers = {}
    if len(values) > 2:
        for unwanted in filter(None, [apart[: len(values) - 1], *([value] for value in apart)]):
            label = f"all but {' and '.join(map(_shown, unwanted))}"
            answers[label] = _meeting(options, *(Condition(column, v, False) for v in unwanted))
    answers |= only_each(column, values[:1], options) | every_row
    answers |= only_each(column, values[1:_MAX_SHOWN], options)
    if len(values) > 2:
        rarer = (value for value in values[::-1][:_MAX_SHOWN] if value not in apart)
        answers |= {
            f"all but {_shown(value)}": _meeting(options, Condition(column, value, False))
            for value in rarer
        }
    is_trait = names.marks_outsiders(column)
    if options.group is None and not is_trait:
        answers["each is a separate test"] = {"group": column}
    if (
        has_events and len(values) == 2 and not (options.reward or is_trait)
    ):  # as `cancelled` may be
        outcome = Question("", {"it is the outcome": {"reward": column}})
        answers |= in_both_directions(outcome, options).answers
    shown = dict.fromkeys(values[: _MAX_SHOWN - 1] + values[-1:])
    held = ", ".join(
        f"{_shown(value)} on {rate_text(sizes[value] / sizes.total())}" for value in shown
    )
    raise Question(
        f"“{column}” may mark rows that should not count: it is {held} of the rows. {_WHICH}",
        answers,
    )


def _meeting(options: LogOptions, *conditions: Condition) -> dict[str, list[str]]:
    return {"where": [*options.each("where"), *map(str, conditions)]}


def _shown(value: str) -> str:
    return f"“{value[:40]}”" if value else "empty"
