"""Which column plays which role in a table, and so which shape of log it is."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from banditcore.errors import InputError
from banditcore.history import Goal
from banditcore.logs import names
from banditcore.logs.cells.numbers import distinct, is_text
from banditcore.logs.options import COLUMN_OPTIONS, Answers, LogOptions, Question
from banditcore.logs.roles import stacked, wide
from banditcore.logs.roles.beliefs import separate_bandits
from banditcore.logs.roles.clocks import choose_clock
from banditcore.logs.roles.columns import Columns
from banditcore.logs.roles.event_types import Stream, choose_stream, unnamed_types
from banditcore.logs.roles.keys import choose_arm, choose_group, choose_segments, group_states
from banditcore.logs.roles.measures import Kind, choose_measures, unnamed_measures
from banditcore.logs.rows.survey import RewardCounts
from banditcore.logs.tables.table import NotALog, Table
from banditcore.logs.writers import NO_WRITER, Inheriting, Writer, writer_of
from banditcore.text.options import Message, Option

ID_ROLES = ("arm", "group", "segment", "unit", "event_id", "spare")
_EXTRAS = {
    "states": ("pulls", "successes", "failures", "prior_alpha", "prior_beta", "reward", "kind"),
    "events": ("propensity", "event_id", "unit"),
    "counts": ("prior_alpha", "prior_beta", "missing", "unit"),
}

View = Callable[[Table], Table]


@dataclass(frozen=True)
class Layout:
    shape: Kind
    taken: dict[str, list[str]]  # role -> columns; only group, segment and spare have several
    clock: str | None = None
    stream: Stream | None = None
    is_amount: bool = False  # for single pulls, as the sample suggests: see `Survey.settle`
    has_signs: bool = False  # −1 is a failure
    is_percent: bool = False
    is_dated: bool = False  # a date is a success, and an empty cell a failure
    goal: Goal = "maximize"
    writer: Writer = NO_WRITER
    view: View | None = None  # makes the table that has these columns
    notes: tuple[str, ...] = ()

    @property
    def roles(self) -> dict[str, str]:
        """Each role's first column."""
        return {role: columns[0] for role, columns in self.taken.items()}

    def columns(self, role: str) -> list[str]:
        return self.taken.get(role, [])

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


class _ArmsInNames(Exception):
    """The table has no measure as it stands, and plainly has one for each of several arms."""


def choose_layout(table: Table, options: LogOptions) -> Layout:
    if not (options.wide or options.each("arm_columns")):
        if stack := stacked.find_stack(table, options):
            pivot = partial(stacked.Pivoted, stack)
            return replace(_long_layout(pivot(table), options), view=pivot)
        with suppress(_ArmsInNames):
            return _long_layout(table, options)
    # Naming another column as the arm makes the names' parts its segments.
    label = "segment" if options.arm not in (None, "arm") else "arm"
    view = partial(wide.Unpivoted, _grid(table, options), label)
    return replace(_long_layout(view(table), replace(options, wide=False)), view=view)


def _long_layout(table: Table, options: LogOptions) -> Layout:
    writer, view = writer_of(table.columns), None
    columns = Columns(table, with_habits(options, writer))
    clock, clock_question = choose_clock(columns)
    if not any(map(columns.tiers, (*names.MEASURES, "kind"))):
        _check_for_a_log(columns)
    elif _has_arms_beside_totals(columns):
        raise _ArmsInNames
    choose_arm(columns)
    if writer.inherited:
        keys = [columns.named("group", writer.inherited_within), columns["arm"]]
        view = partial(Inheriting, columns.named("group", writer.inherited), keys)
        columns.cells = view(table).sample.columns
    choose_group(columns)
    is_given_segment = "segment" in columns
    choose_segments(columns)
    shape = choose_measures(columns)
    if shape == "states":
        if not is_given_segment:
            columns.taken.pop("segment", None)
        group_states(columns)
        separate_bandits(columns, writer.owner)
    if shape == "counts":
        _check_spread(columns)
    stream = choose_stream(columns) if shape == "events" else None
    if shape == "events" and "reward" not in columns and stream != "successes":
        raise _no_measure(columns)
    if clock_question:
        raise clock_question
    for role in _EXTRAS[shape]:
        columns.take(role)
    if shape == "states":
        _drop_points(columns)
    if writer.seed_column:
        columns["seeded"] = columns.named("prior", writer.seed_column)
    layout = Layout(shape, columns.taken, clock, stream, writer=writer, view=view)
    is_percent = _is_percent(columns, shape)
    is_amount, has_signs = _scale(columns, shape, is_percent)
    return replace(
        layout,
        is_amount=is_amount,
        has_signs=has_signs,
        is_percent=is_percent,
        is_dated="reward" in columns.given
        and any(map(columns.holds_dates, columns.keys("reward"))),
        goal=_goal(columns, layout),
        notes=(*columns.notes, *filter(None, [writer.note])),
    )


def _drop_points(columns: Columns) -> None:
    """Beside a belief, a sum of rewards counts successes only if it fits within the pulls."""
    if "successes" not in columns or "successes" in columns.given:
        return
    is_sum = names.is_reward_sum(columns["successes"])
    if "alpha" not in columns or names.is_side_effect("successes", columns["successes"]):
        columns.pop("successes")
    elif is_sum:
        values = columns.numbers(columns["successes"])
        limit = columns.numbers(columns["pulls"] if "pulls" in columns else columns["alpha"])
        if (values < 0).any() or 2 * np.sum(values > limit * (1 + 1e-9)) >= np.sum(values > 0) > 0:
            columns.notes.append(f"“{columns.pop('successes')}” holds points, so it was not used.")


def with_habits(options: LogOptions, writer: Writer) -> LogOptions:
    """A writer's habits, for all that the user leaves open."""
    named = {column for role in COLUMN_OPTIONS for column in options.each(role)}
    habits = LogOptions(**writer.options)
    unsaid = {
        name: value
        for name, value in writer.options.items()
        if getattr(options, name) is None and named.isdisjoint(habits.each(name))
    }
    return replace(options, **unsaid)


def _grid(table: Table, options: LogOptions) -> wide.Grid:
    columns = Columns(table, LogOptions())
    if named := options.each("arm_columns"):
        return wide.column_per_arm([columns.named("arm_columns", name) for name in named])
    others = {names.plain(name) for role in COLUMN_OPTIONS for name in options.each(role)}
    columns.set_aside = {name for name in table.columns if names.plain(name) in others}
    if grid := _grid_in_names(columns):
        return grid
    if arms := _arm_columns(columns):
        return wide.column_per_arm(arms)
    cause = (
        f"No columns of {table.name} look like arms side by side. {columns.listing} Name each with "
    )
    raise InputError(Message(cause, Option("arm_columns"), "."))


def _grid_in_names(columns: Columns) -> wide.Grid | None:
    grid = wide.grid_in_names(columns.free)
    first = [cells[0] for cells in grid.cells.values()] if grid else []
    return grid if any(map(columns.is_numeric, first)) else None


def _arm_columns(columns: Columns) -> list[str]:
    """Columns of numbers that may each be an arm. Beside 0/1 columns, the others are not."""
    unnamed = (name for name in columns.free if not (names.is_known(name) or names.is_clock(name)))
    numeric = [name for name in unnamed if columns.is_numeric(name) and not columns.is_id(name)]
    binary = list(filter(columns.is_binary, numeric))
    return next((found for found in (binary, numeric) if len(found) > 1), [])


def _has_arms_beside_totals(columns: Columns) -> bool:
    """As in `a_clicks, b_clicks, total_clicks`, with no column that could name an arm."""
    if columns.options.wide is False or columns.tiers("arm"):
        return False
    if not all(map(columns.is_numeric, columns.unknown)) or not (grid := _grid_in_names(columns)):
        return False
    own = [name for name in next(iter(grid.cells.values())) if not names.is_sum(name)]
    return len(own) > 1 and names.describes_an_arm(tuple(grid.cells))


def _check_for_a_log(columns: Columns) -> None:
    """With no measure by name, the arms may be side by side, or the table may be no log."""
    if not columns.given and not any(map(names.is_known, columns.cells)):
        numbers = [name for name in columns.cells if re.fullmatch(r"[01](\.\d+)?_*", name)]
        if numbers:
            raise NotALog(
                f"{columns.name} seems to start with data. Give it a first row of column names."
            )
    arms = columns.candidates("arm")
    grid = _grid_in_names(columns) if columns.options.wide is None else None
    if grid and names.describes_an_arm(tuple(grid.cells)):
        if not arms or "arm" in columns.given:
            raise _ArmsInNames
        labels = ", ".join(grid.labels[:4])
        answers: Answers = {f"the arms are {labels}": {"wide": True}}
        answers[f"they are segments of each “{arms[0]}”"] = {"wide": True, "arm": arms[0]}
        raise Question(f"The column names of {columns.name} hold {labels}. What are they?", answers)
    if arms:
        return
    may_reward = (
        columns.is_numeric(name) or columns.is_date_or_empty(name) for name in columns.unknown
    )
    if not any(may_reward) or len(columns.unknown) < 2:
        raise NotALog(f"No log was found in {columns.name}. {columns.listing}")
    side_by_side = (grid or _arm_columns(columns)) and columns.options.wide is None
    try:
        choose_arm(columns)
    except Question as question:
        if not side_by_side:
            raise
        in_names: Answers = {"none: the arms are side by side": {"wide": True}}
        is_likelier = all(map(columns.is_numeric, columns.unknown))
        named = {
            label: answer
            for label, answer in question.answers.items()
            if not columns.is_numeric(label) or 2 * columns.cardinality(label) <= columns.rows
        }
        answers = in_names | named if is_likelier else named | in_names
        raise Question(question.question, answers) from None


def _no_measure(columns: Columns) -> InputError:
    if answers := unnamed_measures(columns) | unnamed_types(columns):
        question = f"No column of {columns.name} has a usual name for rewards. "
        question += "If they were logged, what holds them?"
        return Question(question, answers)
    for column in columns.candidates("successes")[:1]:
        return NotALog(
            f"“{column}” is a sum of rewards, and no column of {columns.name} counts its pulls. "
            f"{columns.listing} Add their number, or each pull's own reward."
        )
    return NotALog(
        Message(
            f"{columns.name} names the arms that were served, but no column of rewards was found: "
            f"were rewards ever logged? {columns.listing} Name the column with ",
            Option("reward"),
            ", or give the file of rewards with this one.",
        )
    )


def lacks_spread(subject: str) -> InputError:
    return InputError(
        Message(
            f"{subject} holds amounts, such as points or money. Ranking those needs their spread. "
            "Add a column of the standard deviation or the variance of single rewards, named by ",
            *(Option("sd"), " or ", Option("variance")),
            ", or give a log of single pulls.",
        )
    )


def _check_spread(columns: Columns) -> None:
    column = columns.keys("successes", "rate", "failures")[0]
    is_amount = (
        names.is_amount(column) if columns.options.amounts is None else columns.options.amounts
    )
    if is_amount and not columns.keys(*names.SPREADS):
        raise lacks_spread(f"“{column}”")


def _scale(columns: Columns, shape: Kind, is_percent: bool) -> tuple[bool, bool]:
    """Whether rewards are amounts, and whether they are −1 and +1."""
    options = columns.options
    if shape != "events":
        has_spread = bool(columns.keys(*names.SPREADS)) and options.amounts is not False
        has_spread &= "failures" not in columns
        return "mu" in columns or (shape == "counts" and has_spread), False
    if "reward" not in columns or options.threshold is not None:
        return False, False
    counts = RewardCounts.of(columns.finite(columns["reward"]) / (100 if is_percent else 1))
    is_amount = (
        counts.are_amounts(columns["reward"]) if options.amounts is None else options.amounts
    )
    return bool(is_amount), counts.are_signs and not is_amount


def _is_percent(columns: Columns, shape: Kind) -> bool:
    """Whether cells with no % sign of their own are in percent."""
    role = "reward" if shape == "events" else "rate"
    if role not in columns or columns.options.percent is not None:
        return bool(columns.options.percent)
    column = columns[role]
    most = columns.finite(column).max(initial=0)
    answers: Answers = {"percent": {"percent": True}}
    if names.is_percent(column):
        # A spreadsheet stores a cell that shows 5% as 0.05.
        if is_text(columns.cells[column]) or most > 1:
            columns.notes.append(f"“{column}” is read as percent.")
            return True
        answers["fractions of 1"] = {"percent": False}
    elif not (role == "rate" and names.is_rate(column) and 1 < most <= 100) or columns.keys(
        *names.SPREADS
    ):
        return False
    example = distinct(columns.cells[column])[0][0].as_py()
    raise Question(f"Is “{column}”, which holds {example}, in percent?", answers)


def _goal(columns: Columns, layout: Layout) -> Goal:
    if columns.options.goal:
        return "minimize" if columns.options.goal == "minimize" else "maximize"
    if layout.is_reduced and "goal" in columns.cells:
        stored = distinct(columns.cells["goal"])[0].to_pylist()
        return "minimize" if "minimize" in stored else "maximize"
    roles = ("mu",) if layout.shape == "states" else ("reward", "successes", "rate")
    for column in filter(names.is_lower_better, columns.keys(*roles)):
        raise Question(
            f"Is less “{column}” better, or more?",
            {"less is better": {"goal": "minimize"}, "more is better": {"goal": "maximize"}},
        )
    return "maximize"
