"""What the choice of roles comes to: each column's role, and what its values mean."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from banditcore.history import Goal
from banditcore.logs.conditions import Condition
from banditcore.logs.others.plan import Plan
from banditcore.logs.roles.event_types import Stream
from banditcore.logs.roles.measures import Kind
from banditcore.logs.roles.scale import Scale
from banditcore.logs.tables.table import Table
from banditcore.logs.writers import NO_WRITER, Writer

View = Callable[[Table], Table]

_RATES = Scale()


@dataclass(frozen=True)
class Layout:
    shape: Kind
    taken: dict[str, list[str]]  # role -> columns; only group, segment and spare have several
    clock: str | None = None
    stream: Stream | None = None
    scale: Scale = _RATES  # for single pulls, as the sample suggests: see `Survey.settle`
    says_rate: bool = True  # a reward such as 0.3 is a part of one success
    is_percent: bool = False
    is_marked: bool = False  # a filled cell, such as a date, is a success, and an empty one not
    is_weighted: bool = False  # counts, in which all the pulls of a row had the same reward
    conditions: tuple[Condition, ...] = ()
    filters: tuple[str, ...] = ()  # columns that may say which rows count, and no condition names
    goal: Goal = "maximize"
    writer: Writer = NO_WRITER
    view: View | None = None  # makes the table that has these columns
    labels: tuple[str, ...] = ()  # unused columns in which some row is called Total or the like
    notes: tuple[str, ...] = ()
    plan: Plan = field(default_factory=Plan)  # for the columns that have no role in `taken`

    @property
    def roles(self) -> dict[str, str]:
        """Each role's first column."""
        return {role: columns[0] for role, columns in self.taken.items()}

    def columns(self, role: str) -> list[str]:
        return self.taken.get(role, [])

    @property
    def is_amount(self) -> bool:
        return self.scale.is_amount

    @property
    def is_reduced(self) -> bool:
        return self.shape == "counts" and self.columns("pulls") == ["period_pulls"]

    @property
    def has_clock(self) -> bool:
        return "time" in self.taken or "step" in self.taken

    def with_role(self, role: str, columns: list[str]) -> "Layout":
        return replace(self, taken=self.taken | {role: columns})

    def seen(self, table: Table) -> Table:
        return self.view(table) if self.view else table
