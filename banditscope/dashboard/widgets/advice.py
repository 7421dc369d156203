"""Advice in words, with a button for each setting that would act on it."""

import re
from collections.abc import Callable, Iterator
from functools import partial

import streamlit as st

from banditcore.text.options import Message, Option
from banditscope.dashboard.state.log_view import LogView
from banditscope.dashboard.widgets import analysis_settings, corrections, display, selection
from banditscope.dashboard.widgets.option_labels import as_action
from banditscope.escaping import markdown_label

_LEAD_IN = re.compile(r"(,? with|^ and|^ or) $")


def show_advice(
    view: LogView, text: str, key: str, write: Callable[[str], None] = display.paragraph
) -> None:
    steps = steps_in(view, text)
    write(_without(text, [option for step in steps for option in step]))
    if steps:
        with st.container(horizontal=True):
            for place, step in enumerate(steps):
                take = partial(_take, view, step)
                st.button(
                    markdown_label(as_action(step[0])), key=f"advice-{key}-{place}", on_click=take
                )


def steps_in(view: LogView, text: str) -> list[list[Option]]:
    """The options that a button can set. Those that are joined by "and" are set together."""
    return [step for step in _grouped(text) if all(_setter(view, each) for each in step)]


def _without(text: str, buttons: list[Option]) -> str:
    """Where a button follows, "leave those days out with exclude=…" ends at "out"."""
    parts: list[str | Option] = []
    for part in getattr(text, "parts", (text,)):
        if part not in buttons:
            parts.append(part)
        elif parts and isinstance(parts[-1], str) and _LEAD_IN.search(parts[-1]):
            parts[-1] = _LEAD_IN.sub("", parts[-1])
        else:
            parts.append(f"“{as_action(part)}”")
    return Message(*parts)


def _grouped(text: str) -> Iterator[list[Option]]:
    step: list[Option] = []
    for part in (*getattr(text, "parts", ()), ""):
        if isinstance(part, Option):
            step.append(part)
        elif step and part != " and ":
            yield step
            step = []


def _setter(view: LogView, option: Option) -> Callable[[Option], None] | None:
    if option.value is None:
        return None
    if option.name in selection.OPTIONS:
        has_others = len(view.source.history.group_names) > 1
        return partial(selection.assign, view.group if has_others else None)
    if option.name in analysis_settings.OPTIONS:
        return partial(analysis_settings.assign, view.group)
    return corrections.assign if corrections.can_take(view.source, option.name) else None


def _take(view: LogView, step: list[Option]) -> None:
    for option in step:
        if setter := _setter(view, option):
            setter(option)
