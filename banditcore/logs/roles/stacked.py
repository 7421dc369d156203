"""Tables with a row for each measure, such as impressions and clicks, turned into columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations

import numpy as np
import pandas as pd
import pyarrow as pa

from banditcore.errors import InputError
from banditcore.logs import limits, names
from banditcore.logs.cells.ids import loose, read_labels
from banditcore.logs.options import Answers, LogOptions, Question, column_question
from banditcore.logs.roles.columns import Columns, combined
from banditcore.logs.roles.keys import has_arm_labels
from banditcore.logs.tables.table import (
    SAMPLE_ROWS,
    CellBatch,
    NotALog,
    Part,
    Table,
    Wanted,
    WrappedTable,
    column_of,
)

_MAX_MEASURES = 100
_MAX_STEPS = 8
_COUNT_NAMES = ("count", "cnt", "n", "events", "eventcount", "nevents", "numevents", "totalevents")


@dataclass(frozen=True)
class Stack:
    """`measure` names what a row counts. Several columns of `values` are each an arm."""

    measure: str
    values: list[str]
    keys: list[str]
    is_named: bool = False  # the options name its measures, which must keep their spelling


def find_stack(table: Table, options: LogOptions) -> Stack | None:
    columns = Columns(table, LogOptions())
    named = [name for role in names.MEASURES for name in options.each(role)]
    if any(name in columns.cells for name in named):
        return None
    for stack in _possible_stacks(columns) if len(named) > 1 else ():
        if set(map(loose, named)) <= set(_measures(columns.cells[stack.measure])):
            return replace(stack, is_named=True)
    if names.describes_an_arm(tuple(columns.cells)):
        return None
    for measure in dict.fromkeys(columns.candidates("kind") + columns.unknown):
        kinds = tuple(filter(None, pd.unique(_measures(columns.cells[measure])).tolist()))
        if not 1 < len(kinds) <= _MAX_MEASURES or columns.is_numeric(measure):
            continue
        # Below a column of periods, Total and Average are no measures.
        known = [kind for kind in kinds if names.is_known(kind)]
        are_labels = all(re.search(names.SUMMARY_LABEL, kind) for kind in known) and len(kinds) > 2
        are_measures = names.sums_up_an_arm(kinds) and not are_labels
        if not are_measures and measure not in columns.candidates("kind"):
            continue
        values, keys = _values_and_keys(columns, measure)
        is_summary = 1.5 * columns.cardinality(*keys) <= columns.rows
        is_summary &= columns.cardinality(measure, *keys) > 0.9 * columns.rows
        if not are_measures:
            values = [name for name in values if _counts_events(columns, name, is_summary)]
        if not values:
            continue
        if options.value_column:
            values = [columns.named("value_column", options.value_column)]
        elif len(values) > 1 and (not are_measures or names.tiers("arm", keys)):
            question = f"Which column of {table.name} gives the number of each “{measure}”?"
            raise column_question(question, "value_column", values)
        return Stack(measure, values, keys)
    return None


def _possible_stacks(columns: Columns) -> Iterator[Stack]:
    """By values alone: each of a few labels comes once for an arm, beside a count."""
    for measure in list(columns.cells)[:_MAX_STEPS]:
        kinds = columns.cardinality(measure)
        if columns.is_numeric(measure) or columns.holds_dates(measure) or kinds < 2:
            continue
        values, keys = _values_and_keys(columns, measure)
        is_full = 1.5 * columns.cardinality(*keys) <= columns.cardinality(measure, *keys)
        has_arms = len(values) > 1 and not names.tiers("arm", keys)
        has_arms &= not any(names.tiers(role, values) for role in names.MEASURES)
        is_one_each = columns.cardinality(measure, *keys) == columns.rows
        if kinds <= _MAX_STEPS and is_full and is_one_each and not names.tiers("arm", [measure]):
            yield from [Stack(measure, values, keys)] * (has_arms or len(values) == 1 <= len(keys))


def with_rows_as_measures(error: InputError, table: Table, options: LogOptions) -> InputError:
    """Where no column is plainly the arm or the outcome, the rows may be the steps of a funnel."""
    roles = ("arm", *names.MEASURES)
    is_open = isinstance(error, NotALog) or (
        isinstance(error, Question)
        and any(e.get(role) for e in error.answers.values() for role in roles)
    )
    if not is_open or any(options.each(role) for role in names.MEASURES):
        return error
    columns, answers = Columns(table, LogOptions()), Answers()
    for stack in _possible_stacks(columns):
        if has_arm_labels(columns.cells[stack.measure]):
            continue
        kinds = _measures(columns.cells[stack.measure])
        numbers = np.array([columns.counts(name) for name in stack.values])
        sizes = {
            kind: np.nansum(numbers[:, kinds == kind], axis=1)
            for kind in filter(None, pd.unique(kinds).tolist())
            if not (np.nan_to_num(numbers[:, kinds == kind]) % 1).any()
        }
        for whole, part in permutations(sorted(sizes, key=lambda kind: -sizes[kind].sum()), 2):
            if (sizes[part] < sizes[whole]).all() and not names.is_money(whole):
                answers[f"{part} among {whole}"] = {"pulls": whole, "successes": part}
        for wins, losses in permutations(sizes, 2) if len(sizes) == 2 else ():
            answers[f"{wins} successes, {losses} failures"] = {
                "successes": wins,
                "failures": losses,
            }
        if answers:
            question = f"Each “{stack.measure}” of {table.name} may be a count of its own. "
            if isinstance(error, Question):
                rest = {f"rows of “{stack.measure}”: {k}": each for k, each in answers.items()}
                return Question(error.question, error.answers | rest)
            return Question(question + "Which are the pulls, and which the successes?", answers)
    return error


def _counts_events(columns: Columns, name: str, is_summary: bool) -> bool:
    """On single events, a name such as `visits` is a fact about the visitor."""
    is_plain = names.plain(name) in _COUNT_NAMES
    is_named = is_plain or (is_summary and bool(names.tiers("pulls", [name])))
    return is_named and columns.is_count(name) and bool((columns.finite(name) > 1).any())


def _values_and_keys(columns: Columns, measure: str) -> tuple[list[str], list[str]]:
    """A last column that only compares or sums the others, as `Change` does, is neither."""
    values = [name for name in columns.cells if _holds_values(columns, name, measure)]
    keys = [name for name in columns.cells if name not in (measure, *values)]
    while len(values) > 2 and _compares(columns, values[-1], values[:-1][:_MAX_STEPS]):
        values.pop()
    return values, keys


def _compares(columns: Columns, name: str, others: list[str]) -> bool:
    """Whether it is their total, or the difference or relative change between two, as rounded."""
    if re.search(names.SUM_LABEL, name) or names.COMPARISON.fullmatch(name):
        return True
    own = columns.numbers(name)
    known = np.isfinite(own)
    with np.errstate(all="ignore"):
        return any(
            np.allclose(own[known], each[known], rtol=0.02, atol=0.005)
            for old, new in permutations(map(columns.numbers, others), 2)
            for each in (new - old, new / old - 1)
        )


def _holds_values(columns: Columns, name: str, measure: str) -> bool:
    """A key, such as a day's number, has the same values for each measure."""
    if not columns.is_numeric(name) or names.is_id(name) or names.is_clock(name):
        return False
    is_key = columns.cardinality(name, measure) == (
        columns.cardinality(name) * columns.cardinality(measure)
    )
    return not is_key and 2 * columns.filled(name) > columns.rows


def _measures(cells: pa.Array) -> np.ndarray:
    """Each row's measure, in one spelling."""
    labels, places = read_labels([cells])
    return np.array([loose(label) for label in labels], object)[places]


def _is_count(name: str) -> bool:
    return any(names.is_listed(role, name) for role in ("pulls", "successes", "failures"))


class Pivoted(WrappedTable):
    """It is held whole, since the rows of one arm and period may lie anywhere in the file."""

    def __init__(self, stack: Stack, inner: Table) -> None:
        self.stack = stack
        super().__init__(inner)

    def extended_sample(self) -> CellBatch:
        self.whole = self._pivoted()
        stack = self.stack
        for name in self.inner.columns:
            if name not in (stack.measure, *stack.values, *stack.keys):
                self.note(f"“{name}” was not read as an arm or a count.")
        return self.whole.head(SAMPLE_ROWS)

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        yield partial(CellBatch, self.whole.columns, self.whole.lines, self.whole.bad)

    def _pivoted(self) -> CellBatch:
        measure, values, keys = self.stack.measure, self.stack.values, self.stack.keys
        wanted = dict.fromkeys([measure, *keys], True) | dict.fromkeys(values, False)
        batches: list[CellBatch] = []
        for batch in self.inner.batches(wanted):
            batches.append(batch)
            if sum(len(batch.lines) for batch in batches) > limits.STACKED_ROWS:
                raise InputError(
                    f"{self.name} has a row for each “{measure}”, and such a table is limited to "
                    f"{limits.STACKED_ROWS:,} rows. Export it with a column for each instead."
                )

        kinds = np.concatenate([_measures(batch.columns[measure]) for batch in batches])
        lines, is_named = np.concatenate([batch.lines for batch in batches]), kinds != ""
        bad = [each for batch in batches for each in batch.bad]
        bad += [(line, f"{measure} is missing") for line in lines[~is_named].tolist()]
        kinds, lines = kinds[is_named], lines[is_named]

        def cells(name: str) -> np.ndarray:
            each = [cell for batch in batches for cell in batch.columns[name].to_pylist()]
            return np.array([None if cell == "" else cell for cell in each], object)[is_named]

        shared = {name: cells(name) for name in keys}
        key = combined(list(shared.values()), len(lines))
        # A measure that comes twice under one key starts another row, so nothing is lost.
        repeat = pd.Series(key).groupby(combined([key, kinds], len(key))).cumcount().to_numpy()
        row = combined([key, repeat], len(key))
        first = np.tile(np.unique(row, return_index=True)[1], len(values))
        rows = len(first) // len(values)
        columns = {name: column_of(each[first].tolist(), True) for name, each in shared.items()}
        if len(values) > 1:
            columns["arm"] = pa.array(np.repeat(values, rows))
        numbers = np.array([cells(name) for name in values])
        for kind in pd.unique(kinds).tolist():
            # An export has no row for what never happened.
            is_statistic = any(names.tiers(role, [kind]) for role in ("rate", *names.SPREADS))
            counted = np.full((len(values), rows), None if is_statistic else 0, object)
            counted[:, row[kinds == kind]] = numbers[:, kinds == kind]
            name = f"{kind}s" if _is_count(f"{kind}s") and not self.stack.is_named else kind
            columns[name] = column_of(counted.ravel().tolist())
        return CellBatch(columns, lines[first], bad)
