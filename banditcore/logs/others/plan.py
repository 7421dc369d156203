"""What is to be made of each column that has none of the main roles."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

from banditcore.history.metrics import Metric
from banditcore.logs.cells.numbers import DecimalMarks

Use = Literal["outcome", "covariate", "number", "category"]


class Unchecked(str):
    """Why a column is not used, where it might have changed the answer."""


@dataclass(frozen=True)
class Other:
    """A "number" and a "category" are spare. Only the whole log shows if an outcome is a rate."""

    column: str
    use: Use
    marks: DecimalMarks
    metric: Metric | None = None
    is_given: bool = False  # by the user, so that it cannot be dropped in silence
    in_all_files: bool = True
    is_percent: bool = False
    is_filled: bool = False  # all that is read of a cell is whether it holds anything
    gaps: str | None = None  # the spare column that says where this outcome is empty
    labels: dict[int, str] = field(default_factory=dict, compare=False)  # by hash; "" if blank
    # In a table of counts:
    is_total: bool = False  # over the row's pulls, as against their mean
    count: str | None = None  # the column of its own denominator
    spread: tuple[str, str] | None = None  # role and column

    @property
    def blanks(self) -> list[int]:
        """The hashes of a category's empty cells."""
        return [0, *(key for key, text in self.labels.items() if not text)]

    @property
    def columns(self) -> list[str]:
        return [self.column, *filter(None, [self.count, self.spread and self.spread[1]])]

    def field(self, column: str | None = None) -> str:
        """The name under which the rows hold one of its columns."""
        return f"{self.use}\0{self.column}\0{column or self.column}"


class Holdout(NamedTuple):
    """The rows on which the `column` has the `value` are one arm."""

    column: str
    value: str
    arm: str


@dataclass(frozen=True)
class Plan:
    others: tuple[Other, ...] = ()
    unused: dict[str, str] = field(default_factory=dict)  # column -> why
    remarks: dict[str, str] = field(default_factory=dict)  # why a spare column is no outcome
    main: Metric | None = None  # the main metric, as it would be beside another
    holdout: Holdout | None = None

    @property
    def outcomes(self) -> list[Other]:
        return [other for other in self.others if other.use == "outcome"]

    def without(self, columns: list[str], why: str) -> Self:
        others = tuple(each for each in self.others if each.column not in columns)
        return replace(self, others=others, unused=self.unused | dict.fromkeys(columns, why))

    def within(self, columns: Collection[str]) -> list[Other]:
        """Those that a file with these columns has."""
        return [each for each in self.others if all(name in columns for name in each.columns)]

    def wanted(self, columns: Collection[str]) -> dict[str, None]:
        own = (name for each in self.within(columns) for name in each.columns)
        return dict.fromkeys(
            [*own, *(name for name in (self.holdout or ())[:1] if name in columns)]
        )
