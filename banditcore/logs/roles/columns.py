"""A table's columns while their roles are chosen: what each holds, and which are taken."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from banditcore.arrays import Floats, Integers
from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.cells.ids import fingerprints
from banditcore.logs.cells.numbers import (
    LENIENT,
    DecimalMarks,
    as_text,
    decimal_votes,
    distinct,
    is_missing,
    is_text,
    is_value,
    matches,
    read_numbers,
)
from banditcore.logs.cells.times import clock_of
from banditcore.logs.conditions import ANY
from banditcore.logs.names import SUMMARY_WORD
from banditcore.logs.options import COLUMN_OPTIONS, LogOptions, column_question
from banditcore.logs.others.naming import is_earlier, is_policys_own
from banditcore.logs.roles.wide import Unpivoted
from banditcore.logs.tables.table import Table
from banditcore.text.names import shortened
from banditcore.text.options import Message, Option

MAX_EXAMINED = 200  # columns with unknown names
_MAX_WORDS = 8
_MIN_SERIALS = 100
_LEAST_SERIAL = 10_000
_MAX_OFFERED = 12  # beyond the likely columns
# The roles within which a running sum may run.
_SERIES = (("arm", "group", "segment"), ("arm", "group"), ("group",), ())


class Columns:
    """Facts about cells are of the table's sample, unless they say otherwise."""

    def __init__(self, table: Table, options: LogOptions) -> None:
        self.table, self.options, self.name = table, options, table.name
        self.cells, self.rows = table.sample.columns, len(table.sample.lines)
        self.is_unpivoted = isinstance(table, Unpivoted)
        self.has_arm_columns = isinstance(table, Unpivoted) and table.grid.has_arm_columns
        self.taken: dict[str, list[str]] = {}
        self.set_aside: set[str] = set()
        self.notes: list[str] = []
        self._numbers: dict[str, Floats] = {}
        for role in COLUMN_OPTIONS:
            for name in options.each(role) if role != "arm_columns" else ():
                self._give(role, self.named(role, name))
        self.given = set(self.taken)
        further = [*(each.column for each in options.guardrails), *options.each("covariate")]
        self.set_aside |= {
            name for name in self.cells if names.plain(name) in map(names.plain, further)
        }

    def named(self, role: str, name: str) -> str:
        alike = [column for column in self.cells if names.plain(column) == names.plain(name)]
        if name in self.cells or len(alike) == 1:
            return name if name in self.cells else alike[0]
        cause = f"{self.name} has no column “{name}” for "
        raise InputError(Message(cause, Option(role), f". {self.listing}"))

    def _give(self, role: str, column: str) -> None:
        for other, columns in self.taken.items():
            if column in columns:
                both = Option(other), " and ", Option(role)
                raise InputError(Message(f"“{column}” is named for both ", *both, ". Choose one."))
        self.taken.setdefault(role, []).append(column)

    @property
    def listing(self) -> str:
        shown = [name[:40] for name in self.cells]
        if not shown:
            return "".join(f"Line {line}: {why}." for line, why in self.table.sample.bad[:1])
        if len(shown) == 1 and " " in shown[0] and self.table.format == "CSV":
            return (
                f"Its only column is “{shown[0]}”. Spaces do not separate columns: save it with "
                "commas, semicolons or tabs."
            )
        return f"Its columns are: {', '.join(shown[:25])}{', …' if len(shown) > 25 else ''}."

    @property
    def first_row(self) -> str:
        shown = [as_text(cells[:1]).to_pylist() for cells in islice(self.cells.values(), 25)]
        texts = (shortened(text, 24) or "(empty)" for cells in shown for text in cells)
        return f" Its first row is: {', '.join(texts)}." if self.rows else ""

    def __contains__(self, role: str) -> bool:
        return role in self.taken

    def __getitem__(self, role: str) -> str:
        return self.taken[role][0]

    def __setitem__(self, role: str, column: str) -> None:
        self.taken[role] = [column]

    def pop(self, role: str) -> str:
        return self.taken.pop(role)[0]

    @property
    def free(self) -> list[str]:
        used = self.set_aside.union(*self.taken.values())
        return [column for column in self.cells if column not in used]

    @property
    def unknown(self) -> list[str]:
        return [column for column in self.free if not names.is_known(column)][:MAX_EXAMINED]

    def tiers(self, role: str) -> list[list[str]]:
        if role in self.taken:
            return [self.taken[role]]
        return [] if self.options.rules_out(role) else names.tiers(role, self.free)

    def candidates(self, role: str) -> list[str]:
        return next(iter(self.tiers(role)), [])

    def take(self, role: str) -> bool:
        """Give the role its likeliest column, if there is one."""
        if role not in self.taken and (found := self.candidates(role)):
            self[role] = found[0]
        return role in self.taken

    def keys(self, *roles: str) -> list[str]:
        return [column for role in roles for column in self.taken.get(role, ())]

    def numbers(self, column: str) -> Floats:
        """NaN where a cell holds no number."""
        if (success := self.options.each("success_value")) and column in self.keys(
            "reward", "rate"
        ):
            cells = self.cells[column]
            if ANY in success:
                return (~is_missing(cells)).astype(float)
            return np.where(is_missing(cells), np.nan, is_value(cells, *success))
        if column not in self._numbers:
            self._numbers[column] = self._read(column)
        return self._numbers[column]

    def _read(self, column: str) -> Floats:
        cells = self.cells[column]
        # Semicolons go with decimal commas, and so with `2.841` for thousands.
        if self.table.separator == ";" and is_text(cells) and not decimal_votes(cells)["point"]:
            return read_numbers(cells, DecimalMarks(point=False, comma=True), True).values
        return _numbers_in(cells)

    def few_words(self, column: str) -> list[str]:
        """Its values, if they are few and not numbers, as `improved` and `worse` are."""
        cells = self.cells[column]
        texts = distinct(cells.filter(~is_missing(cells)))[0].to_pylist()
        words = {text.strip().casefold(): text.strip() for text in reversed(texts) if text}
        is_read = len(self.finite(column)) == np.sum(~is_missing(cells))
        return sorted(words.values()) if len(words) <= _MAX_WORDS and not is_read else []

    def is_mark(self, column: str) -> bool:
        """Whether text, such as an x or an order's id, stands on some rows and not on others."""
        return not len(self.finite(column)) and 0 < is_missing(self.cells[column]).sum() < self.rows

    def finite(self, column: str) -> Floats:
        values = self.numbers(column)
        return values[np.isfinite(values)]

    def counts(self, column: str) -> Floats:
        """As `numbers`, with `1.200` as 1,200: the most that a count can be."""
        return read_numbers(self.cells[column], DecimalMarks(point=False, comma=False)).values

    def is_numeric(self, column: str) -> bool:
        return 2 * len(self.finite(column)) > self.filled(column)

    def is_binary(self, column: str) -> bool:
        return self.is_numeric(column) and bool(np.isin(self.finite(column), (-1, 0, 1)).all())

    def is_whole(self, column: str) -> bool:
        return not (self.finite(column) % 1).any()

    def holds_dates(self, column: str) -> bool:
        cells = distinct(self.cells[column])[0][:5]
        has_year = any(re.search(r"(19|20)\d\d", text) for text in cells.to_pylist())
        is_text = has_year and not self.is_numeric(column)
        return is_text and clock_of(cells, False) == "calendar"

    def is_date_or_empty(self, column: str) -> bool:
        """As `converted_at` is, which marks a success by its time."""
        return self.holds_dates(column) and bool(is_missing(self.cells[column]).any())

    def magnitude(self, column: str) -> float:
        """The logarithm of a typical value's size."""
        sizes = np.abs(self.finite(column))
        return float(np.log(sizes.mean())) if sizes.any() else 0.0

    def with_summary_labels(self) -> tuple[str, ...]:
        """Unused columns that call some rows, and not most, Total or the like."""
        texts = [name for name in self.free[:MAX_EXAMINED] if is_text(self.cells[name])]
        found = {name: matches(self.cells[name], SUMMARY_WORD).sum() for name in texts}
        return tuple(name for name in texts if 0 < 2 * found[name] <= self.rows)

    def is_id(self, column: str) -> bool:
        """By its name, or since it numbers the rows."""
        values = self.finite(column)
        is_serial = (
            len(values) > 2
            and values.min() in (0, 1)
            and bool((np.diff(np.sort(values)) == 1).all())
        )
        return is_serial or (names.is_id(column) and names.plain(column) != "no")  # as in yes

    def viable(self, role: str) -> list[str]:
        """The best tier that holds numbers. An empty column with the role's own name counts."""
        tiers = self.tiers(role)
        if role in self or not tiers:
            return self.candidates(role)
        own = tiers[0][0]
        if names.tier_of(role, own) == 0 and (len(self.finite(own)) or not self.filled(own)):
            return tiers[0]
        numeric = (list(filter(self.is_numeric, tier)) for tier in tiers)
        return next(filter(None, numeric), tiers[0][:1])

    def choose_among(self, role: str, rivals: list[str], what: str) -> None:
        if len(rivals) > 1 and not self.agree(rivals):
            question = f"Which column of {self.name} {what}?"
            raise column_question(question, role, rivals + self.workable(role, rivals))
        self[role] = rivals[0]

    def workable(self, role: str, but: Sequence[str]) -> list[str]:
        """The other columns whose values would do, so that a question is no dead end."""

        def would_do(name: str) -> bool:
            if role == "arm":
                is_label = not self.is_numeric(name) or not names.is_known(name)
                is_label &= self.is_whole(name) and not self.holds_dates(name)
                is_label &= not names.is_amount(name)
                return is_label and 1 < self.cardinality(name) <= self.rows / 2
            if not self.is_numeric(name) or self.is_id(name) or names.is_clock(name):
                return role == "reward" and name in self.unknown and len(self.few_words(name)) > 1
            if role == "reward":
                return self.cardinality(name) > 1 and not (is_earlier(name) or is_policys_own(name))
            if not self.is_count(name) or names.has_unit(name):
                return False
            if role == "pulls":
                return all(self.fits(part, name) for part in self.candidates("successes")[:1])
            return all(self.fits(name, whole) for whole in self.keys("pulls"))

        others = [name for name in self.free[:MAX_EXAMINED] if name not in but]
        return list(islice(filter(would_do, others), _MAX_OFFERED))

    def offered(self) -> list[str]:
        """Columns of numbers that no name explains. An id is never a measure."""
        numeric = [name for name in self.unknown if self.is_numeric(name) and not self.is_id(name)]
        numeric = [name for name in numeric if not self._numbers_things(name)] or numeric
        return [name for name in numeric if not is_earlier(name)] or numeric

    def _numbers_things(self, column: str) -> bool:
        """Whether it holds serial numbers or Unix times: large, and unlike counts all but equal."""
        values = self.finite(column)
        if len(np.unique(values)) < _MIN_SERIALS or not self.is_whole(column):
            return False
        return bool(values.min() >= _LEAST_SERIAL and np.ptp(values) < values.min() / 10)

    def is_count(self, column: str) -> bool:
        return self.is_whole(column) and bool(self.finite(column).min() >= 0)

    def is_share(self, column: str) -> bool:
        values = self.finite(column)
        return bool(values.min() >= 0 and values.max() <= (100 if names.is_percent(column) else 1))

    def fits(self, part: str, whole: str) -> bool:
        """Whether one count can be a part of the other, in most rows."""
        beyond = self.numbers(part) > self.counts(whole)
        return bool(2 * beyond.sum() < max(self.rows, 1))

    def filled(self, column: str) -> int:
        return int(np.count_nonzero(fingerprints(self.cells[column])))

    def codes(self, columns: Sequence[str]) -> Integers:
        """One number for each combination of the columns' values."""
        return combined([distinct(self.cells[column])[1] for column in columns], self.rows)

    def cardinality(self, *columns: str) -> int:
        return int(self.codes(columns).max(initial=-1)) + 1

    @cached_property
    def _series(self) -> list[tuple[Integers, Integers]]:
        """Each way in which a running sum may run: the order of the rows, and their series."""
        forward = np.arange(self.rows)
        orders = [forward, forward[::-1]]
        for column in self.keys("time", "step")[:1]:
            texts, places = distinct(self.cells[column])
            ticks = self.numbers(column) if self.is_numeric(column) else _ranks(texts)[places]
            orders.append(np.argsort(ticks, kind="stable"))
        keyings = {tuple(self.keys(*roles)) for roles in _SERIES}
        found: list[tuple[Integers, Integers]] = []
        for codes in map(self.codes, keyings):
            for order in orders:
                rows = order[np.argsort(codes[order], kind="stable")]
                found.append((rows, codes[rows]))
        return found

    def is_running_sum(self, total: str, part: str | None) -> bool:
        """Whether `total` adds up `part`, or counts the rows, within an arm or over all arms."""
        totals = self.numbers(total)
        parts = self.numbers(part) if part else np.ones(self.rows)
        if np.array_equal(totals, parts, equal_nan=True):
            return False
        for rows, series in self._series:
            follows = series[1:] == series[:-1]
            with np.errstate(invalid="ignore"):
                gains = np.diff(totals[rows])
            starts_alike = np.allclose(
                *(v[rows][np.append(True, ~follows)] for v in (totals, parts))
            )
            # A total may be logged before its row's own part is added, or after.
            for added in (parts[rows][1:], parts[rows][:-1]):
                known = follows & np.isfinite(gains) & np.isfinite(added)
                matches = np.isclose(gains[known], added[known], rtol=1e-3, atol=1e-6)
                is_informative = (gains[known] != 0) | (added[known] != 0)
                hits, misses = np.sum(matches & is_informative), np.sum(~matches)
                if hits >= (1 if starts_alike else 3) and misses <= hits / 10:
                    return True
        return False

    def agree(self, columns: list[str]) -> bool:
        """Whether the columns hold the same numbers, over the whole table."""
        # The sample first, where most rivals already differ.
        for batch in chain([self.table.sample], self.table.batches(dict.fromkeys(columns, False))):
            first, *others = (_numbers_in(batch.columns[column]) for column in columns)
            if not all(np.array_equal(first, other, equal_nan=True) for other in others):
                return False
        return True

    def split_alike(self, columns: list[str], within: list[str]) -> bool:
        """Whether the columns split each group's rows in the same way, over the whole table."""
        wanted = dict.fromkeys([*columns, *within], True)
        seen = np.empty((0, len(wanted)), np.uint64)
        for batch in self.table.batches(wanted):
            ids = np.column_stack([fingerprints(batch.columns[column]) for column in wanted])
            ids = ids[ids[:, : len(columns)].all(1)]
            table = pd.DataFrame(np.vstack([seen, ids]), columns=list(wanted)).drop_duplicates()
            if any(table.duplicated([column, *within]).any() for column in columns):
                return False
            seen = table.to_numpy()
        return True


def _numbers_in(cells: pa.Array) -> Floats:
    if pa.types.is_temporal(cells.type):
        return np.full(len(cells), np.nan)
    return read_numbers(cells, LENIENT, allow_words=True).values


def _ranks(texts: pa.Array) -> Integers:
    return np.argsort(np.argsort(texts.to_numpy(zero_copy_only=False)))


def combined(keys: Sequence[np.ndarray], rows: int) -> Integers:
    """A code from 0 for each combination of the keys' values."""
    codes = np.zeros(rows, np.int64)
    for key in keys:
        places, values = pd.factorize(key, use_na_sentinel=False)
        codes = pd.factorize(codes * len(values) + places)[0]
    return codes
