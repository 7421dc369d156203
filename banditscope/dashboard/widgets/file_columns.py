"""The uploaded file's columns, each with what it was taken for and a picker to change that."""

import html
from collections import defaultdict
from typing import Any, NamedTuple

import streamlit as st

from banditcore.errors import InputError
from banditcore.history.provenance import Column
from banditcore.logs import names
from banditcore.logs.guardrails import Guardrail
from banditcore.logs.options import COLUMN_OPTIONS, FURTHER_COLUMN_OPTIONS, OPTIONS, LogOptions
from banditcore.text.names import shortened
from banditscope.dashboard.widgets import display
from banditscope.dashboard.widgets.option_labels import label

MAX_SHOWN = 40
MAIN_ROLES = ("reward", "successes", "rate")

_GUARDS = {"maximize": "Guardrail: more is better", "minimize": "Guardrail: less is better"}
_FIRST = ("arm", "reward", "pulls", "successes")
_LABELS = {
    **{role: label(role) for role in _FIRST},
    **_GUARDS,
    "covariate": "Covariate",
    "ignore": "Ignore",
    **{role: label(role) for role in COLUMN_OPTIONS},
    "arm_columns": "One arm's rewards",
}
# What the reader makes of a column, where no picker says the same.
_FOUND = {
    "step": label("time"),
    "outcome": "Another metric",
    "spare": "Spare",
    "unused": "Not used",
    "key": "Join key",
    "filter": "Filter",
    "kind": "Type of event",
    "stacked": "Measures",
    "squares": "Sum of squares",
    "missing": "Missing rewards",
    "prior_alpha": "Prior α",
    "prior_beta": "Prior β",
}


class Pick(NamedTuple):
    role: str | None = None  # a key of `_LABELS`, or None for the reader's own choice
    margin: float | None = None


def shown_columns(columns: list[Column], version: str) -> list[Column]:
    """Of a very wide file, those in use and then the first; or those that the visitor looks for."""
    if len(columns) <= MAX_SHOWN:
        return columns
    sought = st.text_input("Find a column", key=f"find-column-{version}", width=420).casefold()
    found = [column for column in columns if sought.strip() in column.name.casefold()]
    first = set(sorted(found, key=lambda each: each.role in ("unused", "spare"))[:MAX_SHOWN])
    display.caption(f"Showing {len(first)} of {len(columns):,} columns.")
    return [column for column in found if column in first]


def pickers(columns: list[Column], options: dict[str, Any], version: str) -> dict[str, Any]:
    """Draws a row for each column. Gives the options that name columns, as the pickers stand."""
    given = _given(options)
    before = {column: given.get(names.plain(column.name), Pick()) for column in columns}
    picked = {column: _row(column, pick, version) for column, pick in before.items()}
    changes = {column: pick for column, pick in picked.items() if pick != before[column]}
    kept = [column for column in columns if picked[column].role is None and column not in changes]
    return _changed(options, changes, kept)


def _given(options: dict[str, Any]) -> dict[str, Pick]:
    """By each column's plain name, since an option may spell it loosely."""
    found = {}
    for role in (*FURTHER_COLUMN_OPTIONS, *COLUMN_OPTIONS):
        for text in _each(options, role):
            if role == "guardrail":
                column, goal, margin = _guardrail(text)
                found[names.plain(column)] = Pick(goal, margin)
            else:
                found[names.plain(text)] = Pick(role)
    return found


def _each(options: dict[str, Any], role: str) -> list[str]:
    """The options need not be valid: this form is where they are mended."""
    return LogOptions(ignore=options.get(role)).each("ignore")


def _guardrail(text: str) -> Guardrail:
    try:
        return Guardrail.parse(text)
    except InputError:
        return Guardrail(text.partition(":")[0])


def _row(column: Column, given: Pick, version: str) -> Pick:
    key = f"{column.name}-{version}"
    automatic = "Automatic" if given.role or not column.role else f"{_found(column)} (automatic)"
    labels = {None: automatic} | _LABELS
    roles = list(labels)
    about, choice = st.columns([3, 2], vertical_alignment="center", gap="small")
    about.html(_description(column))
    with choice.container(horizontal=True, vertical_alignment="bottom"):
        place = st.selectbox(
            _plain_label(column.name),
            range(len(roles)),
            roles.index(given.role),
            lambda place: labels[roles[place]],
            key=f"column-{key}",
            label_visibility="collapsed",
        )
        role, margin = roles[place], given.margin
        if column.role == "guardrail" or given.role in _GUARDS:
            typed = st.number_input(
                f"Harm allowed in {_plain_label(column.name)}, in percent",
                0.0,
                value=None if margin is None else 100 * margin,
                step=1.0,
                format="%g",
                placeholder="Margin, %",
                key=f"margin-{key}",
                label_visibility="collapsed",
                width=110,
            )
            if typed != (None if margin is None else 100 * margin):
                margin = None if typed is None else typed / 100
                role = role or (column.metric.goal if column.metric else None)
    return Pick(role, margin if role in _GUARDS or role == given.role else None)


def _plain_label(name: str) -> str:
    """A label is Markdown, even a hidden one."""
    return "".join(each if each.isalnum() or each == "_" else " " for each in name).strip() or "?"


def _found(column: Column) -> str:
    return _FOUND.get(column.role) or label(column.role)


def _description(column: Column) -> str:
    samples = ", ".join(column.samples) or "empty in the first rows"
    note = column.note
    if not note and (summary := OPTIONS.get(column.role)):
        note = f"It holds {summary.metadata['help']}."
    name, samples, note = map(html.escape, (shortened(column.name, 80), samples, note))
    return (
        f'<p class="file-column"><b>{name}</b> <span>{samples}</span><br><small>{note}</small></p>'
    )


def _changed(
    options: dict[str, Any], changes: dict[Column, Pick], automatic: list[Column]
) -> dict[str, Any]:
    """A column gives up its former role, and takes a single role from its former holder."""
    gone = {names.plain(name) for column in changes for name in (column.name, _name(column))}
    taken = defaultdict(list)
    for column, (role, margin) in changes.items():
        if role in ("maximize", "minimize"):
            goal: Any = role
            taken["guardrail"].append(str(Guardrail(_name(column), goal, margin)))
        elif role:
            taken[role].append(_name(column) if role in MAIN_ROLES else column.name)
    chosen = {}
    for role in (*COLUMN_OPTIONS, *FURTHER_COLUMN_OPTIONS):
        before = _each(options, role)
        column_of = (lambda text: _guardrail(text).column) if role == "guardrail" else str
        stay = [text for text in before if names.plain(column_of(text)) not in gone]
        if taken[role] and OPTIONS[role].metadata["kind"] == "columns":
            stay += [column.name for column in automatic if column.role == role]
        is_main_taken = role in MAIN_ROLES and any(taken[each] for each in MAIN_ROLES)
        if is_main_taken or (taken[role] and OPTIONS[role].metadata["kind"] == "column"):
            stay = []
        after = list(dict.fromkeys(stay + taken[role]))
        if after == before:
            chosen[role] = options.get(role)  # an empty name, too, stays as it is
        else:
            chosen[role] = after if len(after) > 1 else next(iter(after), None)
    return chosen


def _name(column: Column) -> str:
    """In a wide table, each arm's column of a metric stands for the metric."""
    return column.metric.name if column.metric else column.name
