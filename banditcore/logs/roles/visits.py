"""Studies that measure each person at several visits, of which only some may count."""

from itertools import chain, combinations

import numpy as np

from banditcore.logs import names
from banditcore.logs.cells.numbers import distinct
from banditcore.logs.conditions import conditions_on
from banditcore.logs.options import Answers, Question
from banditcore.logs.roles.columns import MAX_EXAMINED, Columns
from banditcore.logs.roles.filters import only_each

_MIN_PEOPLE = 10
_MAX_VISITS = 12
_LEAST_FULL = 0.6  # of the people's visits have a row


def as_a_person(column: str) -> Answers:
    return {
        f"each “{column}” is one person, whose {what}": {"unit": column, "combine": rule}
        for rule, what in (
            ("last", "last reward counts"),
            ("mean", "rewards are averaged"),
            ("sum", "rewards add up"),
        )
    }


def check_visits(columns: Columns) -> None:
    """A weight or a score at every visit, the baseline included, is no reward to be pooled."""
    options = columns.options
    if options.combine or options.rules_out("unit") or "weight" in columns or columns.is_unpivoted:
        return
    people = columns.candidates("unit")[:1]
    if people and names.is_higher_better(columns["reward"]):  # a visitor's clicks, day by day
        return
    said = {each.column for each in conditions_on(columns.cells, options.each("where"))}
    labels = columns.keys("time", "step") + columns.free[:MAX_EXAMINED]
    labels = [name for name in labels if 1 < columns.cardinality(name) <= _MAX_VISITS]
    labels.sort(key=lambda name: (name not in said, columns.is_numeric(name)))
    for person in people or columns.unknown:
        for visit in (name for name in _visit_keys(columns, person, labels) if name not in said):
            *earlier, last = _in_order(columns, visit)
            raise Question(
                f"Each “{person}” has one arm, and rows for each “{visit}”. What counts?",
                only_each(visit, [last], options)
                | as_a_person(person)
                | only_each(visit, earlier[::-1], options)
                | {"every row is a pull of its own": {"unit": ""}},
            )


def _visit_keys(columns: Columns, person: str, labels: list[str]) -> tuple[str, ...]:
    """The one or two columns, such as a week and a measure, that tell a person's rows apart."""
    count = columns.cardinality(person)
    if not _MIN_PEOPLE <= count <= columns.rows / 1.5:
        return ()
    if columns.cardinality(person, columns["arm"]) > count:
        return ()

    def is_full(*keys: str) -> bool:
        return columns.cardinality(person, *keys) >= _LEAST_FULL * count * columns.cardinality(
            *keys
        )

    crossed = list(filter(is_full, labels))[:_MAX_VISITS]
    for keys in chain(combinations(crossed, 1), combinations(crossed, 2)):
        if columns.cardinality(person, *keys) == columns.rows and is_full(*keys):
            return keys
    return ()


def _in_order(columns: Columns, visit: str) -> list[str]:
    """Numbers by size, and other labels as they first appear."""
    texts, places = distinct(columns.cells[visit])
    rows = np.argsort(columns.numbers(visit), kind="stable")
    return list(dict.fromkeys(texts.take(places[rows]).to_pylist()))
