"""Which column plays which role in a table, and so which shape of log it is."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.cells.numbers import is_value
from banditcore.logs.conditions import ANY, conditions_on
from banditcore.logs.options import COLUMN_OPTIONS, Answers, LogOptions, Question
from banditcore.logs.roles import stacked, wide
from banditcore.logs.roles.beliefs import separate_bandits
from banditcore.logs.roles.clocks import choose_clock, drop_idle_dates
from banditcore.logs.roles.columns import Columns
from banditcore.logs.roles.event_types import choose_stream, unnamed_types
from banditcore.logs.roles.filters import possible_filters
from banditcore.logs.roles.keys import (
    ask_about_tests,
    choose_arm,
    choose_group,
    choose_segments,
    group_states,
    has_arm_labels,
)
from banditcore.logs.roles.layout import Layout as Layout
from banditcore.logs.roles.meaning import check_spread, goal_of, in_percent, says_rate, scale_of
from banditcore.logs.roles.measures import choose_measures, unnamed_measures
from banditcore.logs.roles.single_pulls import (
    as_counts,
    check_repeated_ids,
    check_repeated_successes,
    check_rewards,
    id_that_carries_the_arm,
)
from banditcore.logs.roles.visits import check_visits
from banditcore.logs.tables.table import NotALog, Table
from banditcore.logs.writers import Inheriting, Writer, writer_of
from banditcore.text.options import Message, Option

ID_ROLES = ("arm", "group", "segment", "unit", "event_id", "spare")
_FEW_ROWS = 10
_MAX_RIVALS = 3
_EXTRAS = {
    "states": ("pulls", "successes", "failures", "prior_alpha", "prior_beta", "reward", "kind"),
    "events": ("propensity", "event_id", "unit"),
    "counts": ("prior_alpha", "prior_beta", "missing", "unit"),
}


class _ArmsInNames(Exception):
    """The table has no measure as it stands, and plainly has one for each of several arms."""


def choose_layout(table: Table, options: LogOptions) -> Layout:
    if not (options.wide or options.each("arm_columns") or _names_a_wide_measure(table, options)):
        if stack := stacked.find_stack(table, options):
            pivot = partial(stacked.Pivoted, stack)
            return replace(_long_layout(pivot(table), options), view=pivot)
        try:
            with suppress(_ArmsInNames):
                return _long_layout(table, options)
        except InputError as error:
            raise stacked.with_rows_as_measures(error, table, options) from None
    # Naming another column as the arm makes the names' parts its segments.
    label = "segment" if options.arm not in (None, "arm") else "arm"
    view = partial(wide.Unpivoted, _grid(table, options), label)
    return replace(_long_layout(view(table), replace(options, wide=False)), view=view)


def _names_a_wide_measure(table: Table, options: LogOptions) -> bool:
    """As `--successes clicks` does, where the columns are `clicks_a` and `clicks_b`."""
    named = {names.plain(name) for role in names.MEASURES for name in options.each(role)}
    if options.wide is False or not (absent := named - set(map(names.plain, table.columns))):
        return False
    grid = _grid_in_names(Columns(table, LogOptions()))
    return grid is not None and absent <= set(map(names.plain, grid.cells))


def _long_layout(table: Table, options: LogOptions) -> Layout:
    writer, view = writer_of(table.columns), None
    columns = Columns(table, with_habits(options, writer))
    if not columns.given and _starts_with_data(columns):
        raise NotALog(
            f"{columns.name} seems to start with data. Give it a first row of column names."
        )
    clock, clock_question = choose_clock(columns)
    if not any(map(columns.tiers, (*names.MEASURES, "kind"))) or _has_arms_beside_totals(columns):
        _check_for_a_log(columns)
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
        check_spread(columns)
    stream = choose_stream(columns) if shape == "events" else None
    if shape == "events" and "reward" not in columns and stream != "successes":
        columns["reward"] = _only_reward(columns)
    if stream == "successes":
        check_repeated_successes(columns)
    if shape == "events" and not stream:
        if not (view or columns.is_unpivoted) and (key := id_that_carries_the_arm(columns)):
            view = partial(Inheriting, columns["arm"], [key])
            columns.cells = view(table).sample.columns
            columns.notes.append(f"A row with no arm has that of the first row of its “{key}”.")
        check_rewards(columns)
        check_visits(columns)
        check_repeated_ids(columns)
    if shape != "states":
        ask_about_tests(columns)
    if clock_question:
        raise clock_question
    for role in _EXTRAS[shape]:
        columns.take(role)
    if shape == "states":
        _drop_points(columns)
    if writer.seed_column:
        columns["seeded"] = columns.named("prior", writer.seed_column)
    drop_idle_dates(columns, shape == "events")
    layout = Layout(shape, columns.taken, clock, stream, writer=writer, view=view)
    is_percent = in_percent(columns, shape)
    is_dated = "reward" in columns.given and any(map(columns.holds_dates, columns.keys("reward")))
    layout = replace(
        layout,
        scale=scale_of(columns, shape, is_percent),
        says_rate=says_rate(columns, is_percent),
        is_percent=is_percent,
        is_marked=is_dated or ANY in options.each("success_value"),
        conditions=conditions_on(columns.cells, options.each("where")),
        filters=() if layout.is_reduced or shape == "states" else possible_filters(columns),
        goal=goal_of(columns, layout),
        labels=() if layout.is_reduced else columns.with_summary_labels(),
        notes=(*columns.notes, *filter(None, [writer.note])),
    )
    return as_counts(layout) if "weight" in columns else layout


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
        wide.refuse_stray_arms(grid, list(filter(columns.is_numeric, columns.free)), table.name)
        return grid
    if arms := _arm_columns(columns):
        return wide.column_per_arm(arms)
    cause = (
        f"No columns of {table.name} look like arms side by side. {columns.listing} Name each with "
    )
    raise InputError(Message(cause, Option("arm_columns"), "."))


def _grid_in_names(columns: Columns) -> wide.Grid | None:
    grid = wide.grid_in_names(columns.free, columns.magnitude)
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


def _starts_with_data(columns: Columns) -> bool:
    """Whether the columns' names are like the cells below them."""
    numbers = [name for name in columns.cells if re.fullmatch(r"-?\d[\d.,]*%?_*", name)]
    if not numbers:
        return False
    is_named = any(map(names.is_known, columns.cells))
    if not is_named and any(re.fullmatch(r"[01](\.\d+)?_*", name) for name in numbers):
        return True
    # One label an arm, as in a short table of counts, cannot come again.
    is_short = columns.rows < _FEW_ROWS and not is_named
    return all(
        not columns.is_numeric(name)
        and (is_short or re.search(r"\d", name) or is_value(columns.cells[name], name).any())
        for name in columns.cells
        if name not in numbers
    )


def _may_split(columns: Columns, name: str, grid: wide.Grid) -> bool:
    """Whether the rows may be of several arms, and the column names of something else."""
    is_label = not columns.is_numeric(name) or columns.is_binary(name)
    is_other = name in grid.columns or names.is_clock(name) or names.tiers("segment", [name])
    return is_label and not is_other


def _check_for_a_log(columns: Columns) -> None:
    """With no measure by name, the arms may be side by side, or the table may be no log."""
    arms = columns.candidates("arm")
    grid = _grid_in_names(columns) if columns.options.wide is None else None
    if grid and names.describes_an_arm(tuple(grid.cells)):
        if not arms and not has_arm_labels(pa.array(grid.labels)):
            arms = [name for name in columns.workable("arm", ()) if _may_split(columns, name, grid)]
        if not arms or "arm" in columns.given:
            raise _ArmsInNames
        labels = ", ".join(grid.labels[:4])
        answers: Answers = {f"the arms are {labels}": {"wide": True}}
        answers[f"they are segments of each “{arms[0]}”"] = {"wide": True, "arm": arms[0]}
        for arm in arms[:_MAX_RIVALS]:
            answers[f"separate measures of each “{arm}”"] = {"wide": False, "arm": arm}
        if len(grid.cells) == 1 and not has_arm_labels(pa.array(grid.labels)):  # gross and net
            answers = dict(sorted(answers.items(), key=lambda answer: answer[1]["wide"]))
        raise Question(f"The column names of {columns.name} hold {labels}. What are they?", answers)
    if arms:
        return
    may_reward = (
        columns.is_numeric(name) or columns.is_date_or_empty(name) for name in columns.unknown
    )
    repeated = [name for name in columns.workable("arm", ()) if columns.few_words(name)]
    if not (any(may_reward) or len(repeated) > 1) or len(columns.unknown) < 2:
        raise NotALog(
            f"No log was found in {columns.name}: it needs a column of arms, and one of rewards "
            f"as plain numbers. {columns.listing}{columns.first_row}"
        )
    side_by_side = (grid or _arm_columns(columns)) and columns.options.wide is None
    try:
        choose_arm(columns)
    except Question as question:
        if not side_by_side:
            raise
        in_names: Answers = {"none: the arms are side by side": {"wide": True}}
        if not (grid or columns.options.goal):
            in_names = {
                "none: the arms are side by side, and more is better": {"wide": True},
                "none: the arms are side by side, and less is better": {
                    "wide": True,
                    "goal": "minimize",
                },
            }
        is_likelier = all(map(columns.is_numeric, columns.unknown))
        is_likelier &= "group" not in map(names.plain, question.answers)
        named = {
            label: answer
            for label, answer in question.answers.items()
            if not columns.is_numeric(label) or 2 * columns.cardinality(label) <= columns.rows
        }
        answers = in_names | named if is_likelier else named | in_names
        raise Question(question.question, answers) from None


def _only_reward(columns: Columns) -> str:
    """Where one column alone could be it, a name such as `activated` spares the question."""
    error = _no_measure(columns)
    answers = list(error.answers.values()) if isinstance(error, Question) else []
    name: str = answers[0].get("reward", "") if len(answers) == 1 else ""
    if name and columns.is_binary(name) and names.is_surely_a_gain(name):
        return name
    raise error


def _no_measure(columns: Columns) -> InputError:
    measures, types = unnamed_measures(columns), unnamed_types(columns)
    has_events = any(names.tier_of("kind", name) == 0 for name in columns.candidates("kind"))
    has_numbers = any(
        "reward" not in each or columns.is_numeric(each["reward"]) for each in measures.values()
    )
    if answers := measures | types if has_numbers and not has_events else types | measures:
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
            f"{columns.name} has arms in “{columns['arm']}”, but no column of rewards was found. "
            f"{columns.listing}{columns.first_row} Name the column with ",
            Option("reward"),
            ", or give the file of rewards with this one.",
        )
    )
