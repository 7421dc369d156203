"""Advice in words, with a button for each setting that would act on it."""

from collections.abc import Callable, Iterator
from functools import partial

import streamlit as st

from banditcore.text.options import Option, spell
from banditscope.dashboard.state.log_view import LogView
from banditscope.dashboard.widgets import analysis_settings, corrections, display, selection
from banditscope.dashboard.widgets.option_labels import as_action, as_control
from banditscope.escaping import markdown_label


def show_advice(
    view: LogView, text: str, key: str, write: Callable[[str], None] = display.paragraph
) -> None:
    steps = steps_in(view, text)
    labels = {id(option): _label(step) for step in steps for option in step}
    spelled = spell(
        text, lambda each: f"“{labels[id(each)]}”" if id(each) in labels else as_control(each)
    )
    for label in labels.values():  # two options that go together have one button
        spelled = spelled.replace(f"“{label}” and “{label}”", f"“{label}”")
    write(spelled)
    if steps:
        with st.container(horizontal=True):
            for place, step in enumerate(steps):
                take = partial(_take, view, step)
                st.button(markdown_label(_label(step)), key=f"advice-{key}-{place}", on_click=take)


def steps_in(view: LogView, text: str) -> list[list[Option]]:
    """The options that a button can set. Those that are joined by "and" are set together."""
    return [step for step in _grouped(text) if all(_setter(view, each) for each in step)]


def _grouped(text: str) -> Iterator[list[Option]]:
    step: list[Option] = []
    for part in (*getattr(text, "parts", ()), ""):
        if isinstance(part, Option):
            step.append(part)
        elif step and part != " and ":
            yield step
            step = []


def _label(step: list[Option]) -> str:
    return as_action(step[0])


def _setter(view: LogView, option: Option) -> Callable[[Option], None] | None:
    if option.value is None:
        return None
    if option.name in selection.OPTIONS:
        return selection.assign
    if option.name in analysis_settings.OPTIONS:
        return partial(analysis_settings.assign, view.group)
    return corrections.assign if corrections.can_take(view.source, option.name) else None


def _take(view: LogView, step: list[Option]) -> None:
    for option in step:
        if setter := _setter(view, option):
            setter(option)
