"""Rows of one arm that clash, and the unused columns that tell them apart."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from banditcore.arrays import Floats, Integers
from banditcore.logs import names
from banditcore.logs.cells.numbers import matches
from banditcore.logs.cells.times import clock_of
from banditcore.logs.options import Answers, LogOptions, Question
from banditcore.logs.roles import Layout
from banditcore.logs.roles.columns import Columns, combined
from banditcore.logs.roles.filters import only_each, values_in
from banditcore.logs.roles.visits import as_a_person
from banditcore.logs.rows.buffer import LINE_BITS, RowBuffer
from banditcore.logs.rows.parser import spare_field
from banditcore.logs.tables.table import Table

_MAX_SPARE = 16
_MAX_VIEWS = 4
_MOMENTS = "moments in time"
_MAX_UNEXPLAINED = 0.2  # of the clashes: a file may also hold a few true duplicates
_MIN_EXPLAINED = 0.02  # of the clashes, by each column that is named
_MIN_TREND = 10  # a rise or a zigzag over fewer rows may be chance
_NEVER_SPARE = (*names.MEASURES, *names.SPREADS, "propensity", "prior_alpha", "prior_beta", "kind")


class Clashes(NamedTuple):
    found: int
    pairs: int  # of rows that could have clashed


@dataclass(frozen=True)
class _Spare:
    name: str
    is_numeric: bool
    is_clock: bool


Measure = Callable[[RowBuffer, list[np.ndarray]], Clashes]


def columns_to_add_over(
    buffer: Callable[[], RowBuffer],
    tables: list[Table],
    layouts: list[Layout],
    options: LogOptions,
    read: Callable[[list[Layout]], RowBuffer],
) -> list[str]:
    """The unused columns that tell clashing rows apart, once the user has said to add them up.

    Until then they raise a question. `buffer` gives the rows in file order, and `read` gives them
    under other layouts. Either may leave rows out evenly, for single pulls.
    """
    layout = layouts[0]
    adds_up = options.rules_out("group") or options.rules_out("segment")
    if layout.is_weighted:
        return []
    if layout.is_reduced or (adds_up and (layout.shape != "counts" or "segment" in layout.taken)):
        return []
    if layout.shape == "events" and layout.taken.keys() & {"time", "step"} != {"step"}:
        return []
    if layout.shape == "events" and options.unit is not None:  # each person has their own steps
        return []
    spares = _spare_columns(tables, layouts, options.rules_out("time"))
    if spares and layout.shape == "events":
        _check_side_by_side(layout.seen(tables[0]), layout, spares)
    measures = _clashing(buffer(), layout) if spares else {}
    if not measures:
        return []
    rows = read([each.with_role("spare", _names(spares)) for each in layouts])
    for symptom, measure in measures.items():
        telling = [each for each in _telling(rows, spares, measure) if not each.is_clock]
        if telling and not _counts_updates(rows, telling, layout):
            ordered = [name for name in layout.seen(tables[0]).columns if name in _names(telling)]
            if adds_up:
                return ordered
            raise _with_each_alone(_question(symptom, ordered, layout), ordered, tables, options)
    return []


def _with_each_alone(
    question: Question, telling: list[str], tables: list[Table], options: LogOptions
) -> Question:
    """The rows may also be several views of the same pulls, of which one is wanted."""
    if len(telling) > 1 or (cells := tables[0].sample.columns.get(telling[0])) is None:
        return question
    values = list(values_in(cells, np.ones(len(cells), bool)))
    if _MOMENTS in question.answers and not clock_of(cells, False) and _are_numbered(cells):
        question.answers[_MOMENTS] = {"time": ""}
    alone = only_each(telling[0], values, options) if len(values) <= _MAX_VIEWS else {}
    return Question(question.question, question.answers | alone)


def _are_numbered(cells: pa.Array) -> bool:
    """Whether labels such as `3 März` or `KW 12` may be times, which only the rows put in order."""
    return bool(matches(cells, r"\d").all())


def _check_side_by_side(table: Table, layout: Layout, spares: list[_Spare]) -> None:
    """Runs that take turns in the file: each step has one pull for each value of a column."""
    columns, step = Columns(table, LogOptions()), layout.columns("group") + layout.columns("step")
    steps = columns.cardinality(*step)
    if steps < _MIN_TREND or columns.cardinality(*step, *layout.columns("arm")) == columns.rows:
        return
    for name in _names([e for e in spares if not (e.is_clock or names.is_position(e.name))]):
        is_full = steps * columns.cardinality(name) <= 1.1 * columns.rows
        if is_full and columns.cardinality(*step, name) == columns.rows:
            raise _question(f"Each “{step[-1]}” has several pulls", [name], layout)


def _names(spares: list[_Spare]) -> list[str]:
    return [spare.name for spare in spares]


def _spare_columns(tables: list[Table], layouts: list[Layout], by_row: bool) -> list[_Spare]:
    """Unused columns that could name something, likeliest first."""
    layout, seen = layouts[0], [each.seen(t) for t, each in zip(tables, layouts, strict=True)]
    columns = Columns(seen[0], LogOptions())
    used = {role: taken for role, taken in layout.taken.items() if role != "unit"}
    columns.taken = used if layout.shape == "events" else layout.taken
    found = []
    for name in columns.unknown + list(filter(names.is_known, columns.free)):
        is_measure = names.is_amount(name) or any(names.tiers(r, [name]) for r in _NEVER_SPARE)
        if is_measure or any(name not in table.sample.columns for table in seen):
            continue
        if columns.cardinality(name) > max(columns.rows / 2, 1):
            continue
        is_numeric = columns.is_numeric(name)
        is_clock = names.is_clock(name) or columns.holds_dates(name)
        is_clock |= by_row and not is_numeric and _are_numbered(columns.cells[name])
        if is_clock or columns.is_whole(name):
            found.append(_Spare(name, is_numeric, is_clock))
    found.sort(
        key=lambda s: (s.is_numeric and not names.is_id(s.name), columns.cardinality(s.name))
    )
    return found[:_MAX_SPARE]


def _clashing(buffer: RowBuffer, layout: Layout) -> dict[str, Measure]:
    """The kinds of clash that the rows have, each under the words for it."""
    if layout.shape == "events":
        restarts = _restarts(buffer, []).found and _restarts(buffer, [buffer["arm"]]).found
        return {f"“{layout.roles['step']}” starts again": _restarts} if restarts else {}
    found: dict[str, Measure] = {}
    has_clock = layout.has_clock
    if _repeats(buffer, []).found:
        found["An arm has several rows" + (" at one time" if has_clock else "")] = _repeats
    falls, pairs = _falls(buffer, [])
    # With a clock, a rare fall is a reset.
    if falls >= max(_MIN_TREND, pairs / 10) or (
        falls and layout.shape == "states" and not has_clock
    ):
        found["An arm's totals rise and fall"] = _falls
    return found


def _clock(buffer: RowBuffer) -> list[np.ndarray]:
    return buffer.clocks() or [buffer["line"] >> LINE_BITS]


def _repeats(buffer: RowBuffer, keys: list[np.ndarray]) -> Clashes:
    known = [buffer[name] for name in ("arm", "segment", "unit") if name in buffer]
    codes = combined([*known, *_clock(buffer), *keys], len(buffer))
    return Clashes(len(buffer) - int(codes.max()) - 1, len(buffer))


def _changes(values: Floats, series: Integers, clock: list[np.ndarray]) -> Clashes:
    """Moves against a series' usual direction, which is down in a file with the newest first."""
    order = np.lexsort([*clock[::-1], series])
    with np.errstate(invalid="ignore"):  # a σ of zero is infinite evidence
        gains = np.diff(values[order])[np.diff(series[order]) == 0]
    return Clashes(int(min(np.sum(gains < 0), np.sum(gains > 0) or len(gains))), len(gains))


def _falls(buffer: RowBuffer, keys: list[np.ndarray]) -> Clashes:
    series = combined([buffer.series(), *keys], len(buffer))
    return _changes(buffer.evidence(), series, _clock(buffer))


def _restarts(buffer: RowBuffer, keys: list[np.ndarray]) -> Clashes:
    series = combined([buffer.group_numbers()[buffer["arm"]], *keys], len(buffer))
    return _changes(buffer["step"], series, [])


def _telling(buffer: RowBuffer, spares: list[_Spare], measure: Measure) -> list[_Spare]:
    """The fewest columns that end the clashes, or none."""

    def keys(chosen: list[_Spare]) -> list[np.ndarray]:
        return [buffer[spare_field(name)] for name in _names(chosen)]

    clashes = partial(measure, buffer)
    before, least = clashes([]), clashes(keys(spares)).found
    if least > _MAX_UNEXPLAINED * before.found:
        return []
    chosen = spares
    for spare in reversed(spares):
        fewer = [other for other in chosen if other is not spare]
        if clashes(keys(fewer)).found <= least + _MIN_EXPLAINED * before.found:
            chosen = fewer
    # Columns that give nearly every row a series of its own explain nothing.
    named = keys([spare for spare in chosen if not spare.is_clock])
    if 2 * (combined(named, len(buffer)).max() + 1) > len(buffer):
        return []
    return chosen if 2 * clashes(keys(chosen)).pairs >= before.pairs else []


def _counts_updates(buffer: RowBuffer, telling: list[_Spare], layout: Layout) -> bool:
    """Whether a column only numbers the states of a history that needs no such help."""
    if layout.shape != "states" or len(telling) > 1 or not telling[0].is_numeric:
        return False
    values = len(np.unique(buffer[spare_field(telling[0].name)]))
    return values >= _MIN_TREND and not _falls(buffer, []).found


def _question(symptom: str, telling: list[str], layout: Layout) -> Question:
    def given(role: str) -> dict[str, str | list[str]]:
        columns = [name for name in layout.columns(role) if name not in telling] + telling
        return {role: columns[0] if len(columns) == 1 else columns}

    answers: Answers = {"separate bandits": given("group")}
    if layout.shape == "states":
        answers["one bandit's history"] = {"segment": ""}
    else:
        answers |= {"segments of one bandit": given("segment"), "add them up": {"segment": ""}}
    if layout.shape == "events":
        answers["one after the other, in the order of the rows"] = {"time": ""}
        answers |= as_a_person(telling[0]) if len(telling) == 1 else {}
    elif len(telling) == 1 and not layout.has_clock:
        answers[_MOMENTS] = {"time": telling[0]}
    named = " and ".join(f"“{name}”" for name in telling)
    verb = "tells" if len(telling) == 1 else "tell"
    return Question(f"{symptom}, and {named} {verb} the rows apart. What are they?", answers)
