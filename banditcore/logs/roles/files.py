"""The layouts of a log's several files, each of which may be an arm."""

import re
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.cells.numbers import distinct
from banditcore.logs.conditions import Condition, conditions_on
from banditcore.logs.options import Answers, LogOptions, Question
from banditcore.logs.roles import choose_layout
from banditcore.logs.roles.columns import MAX_EXAMINED
from banditcore.logs.roles.keys import has_arm_labels
from banditcore.logs.roles.layout import Layout, View
from banditcore.logs.roles.meaning import in_both_directions
from banditcore.logs.tables.containers import WithConstants
from banditcore.logs.tables.table import NotALog, Table
from banditcore.text.options import Message, Option

_COLUMN = "file or sheet"
_NUMBER = re.compile(r"(\.log)?\.\d+$|\d+")  # as in part-2, or a rotated access.log.2
_EACH_AN_ARM: Answers = {"each file or sheet is an arm": {"file_arms": True}}


def choose_layouts(tables: list[Table], options: LogOptions) -> list[Layout]:
    try:
        layouts = _layouts(tables, options)
    except Question as question:
        raise in_both_directions(question, options) from None
    except InputError as error:
        raise _with_other_columns(error, tables) from None
    _check_alike(tables, layouts)
    used = [each.column for layout in layouts for each in layout.conditions]
    for text in options.each("where"):
        if not conditions_on(used, [text]):
            cause = f"{tables[0].name} has no column “{Condition.parse(text).column}” for "
            listing = f". Its columns are: {', '.join(tables[0].columns[:25])}."
            raise InputError(Message(cause, Option("where"), listing))
    return layouts


def _with_other_columns(error: InputError, tables: list[Table]) -> InputError:
    """Files that each lack some of the other's columns are seldom parts of one log."""
    first = set(map(names.plain, tables[0].columns))
    for table in tables[1:]:
        if (own := set(map(names.plain, table.columns))) - first and first - own:
            return InputError(
                Message(
                    f"{tables[0].name} and {table.name} have different columns. If one holds "
                    "decisions and the other their rewards, name the id that they share with ",
                    Option("on"),
                    ". If they hold different counts of the same arms, put those side by side in "
                    "one table. Read as parts of one log, they fail: ",
                    error.message,
                )
            )
    return error


def _layouts(tables: list[Table], options: LogOptions) -> list[Layout]:
    if options.file_arms:
        labelled = zip(tables, _arm_names(tables), strict=True)
        return [_as_an_arm(table, label, options) for table, label in labelled]
    may_be_arms = len(tables) > 1 and options.file_arms is None and options.arm is None
    if not may_be_arms or any(map(_names_its_arms, tables)):
        return [choose_layout(table, options) for table in tables]
    asked = f"No column of {tables[0].name} has a usual name for the arm. What are the arms?"
    are_numbered = len({_NUMBER.sub("", label) for label in _arm_names(tables)}) == 1
    try:
        layouts = [choose_layout(table, options) for table in tables]
    except NotALog:
        raise Question(asked, _partitions(tables) | _EACH_AN_ARM) from None
    except Question as question:
        if not any(answer.keys() & {"arm", "wide"} for answer in question.answers.values()):
            raise
        parts = question.answers if are_numbered else {}  # of one log, likelier than arms
        raise Question(
            asked, _partitions(tables) | parts | _EACH_AN_ARM | question.answers
        ) from None
    column = layouts[0].roles["arm"]
    if layouts[0].view or are_numbered or has_arm_labels(tables[0].sample.columns[column]):
        return layouts
    raise Question(asked, {column: {"arm": column}} | _EACH_AN_ARM)


def _names_its_arms(table: Table) -> bool:
    """A `label` or a `name` may be of anything, such as the page that a load test asked for."""
    named = (name for tier in names.tiers("arm", table.columns) for name in tier)
    return any(names.plain(name) not in ("label", "name", "key") for name in named)


def _partitions(tables: list[Table]) -> Answers:
    """Columns with one word a file, which no single file shows to be the arm."""
    answers = Answers()
    for name in tables[0].columns[:MAX_EXAMINED]:
        is_key = names.is_clock(name) or names.is_id(name) or names.tiers("unit", [name])
        if is_key or any(name not in table.columns for table in tables):
            continue
        values = [set(distinct(each.sample.columns[name])[0].to_pylist()) - {""} for each in tables]
        if all(len(own) == 1 for own in values) and len(set().union(*values)) > 1:
            answers[name] = {"arm": name}
    return answers


def _arm_names(tables: list[Table]) -> list[str]:
    """A sheet's title or a file's name; or its folder's, where the files are called alike."""
    titles = [re.fullmatch(r".* \[(.*)\]", table.name) for table in tables]
    paths = [PurePosixPath(re.sub(r"(\.[A-Za-z]\w{0,6})+$", "", table.name)) for table in tables]
    if all(titles) and len(sheets := [title[1] for title in titles if title]) > 1:
        return sheets
    folders = [path.parent.name for path in paths]
    return folders if len(set(folders)) > 1 and all(folders) else [path.name for path in paths]


def _as_an_arm(table: Table, label: str, options: LogOptions) -> Layout:
    named = partial(WithConstants, keys={_COLUMN: label})
    layout = choose_layout(named(table), replace(options, arm=_COLUMN))
    return replace(layout, view=partial(_chained, named, layout.seen))


def _chained(first: View, second: View, table: Table) -> Table:
    return second(first(table))


def _check_alike(tables: list[Table], layouts: list[Layout]) -> None:
    def summary(layout: Layout) -> str:
        extras: list[str] = [role for role in ("group", "time", "step") if role in layout.roles]
        extras += ["kind"] if layout.stream else []
        extras += [role for role in ("mu", *names.SPREADS) if role in layout.roles][:1]
        return layout.shape + (f" with a {' and a '.join(extras)}" if extras else "")

    for table, layout in zip(tables, layouts, strict=True):
        if summary(layout) != summary(layouts[0]):
            raise InputError(
                f"These files are not parts of one log: {tables[0].name} holds "
                f"{summary(layouts[0])}, and {table.name} holds {summary(layout)}. "
                "Give only the files of one kind."
            )
