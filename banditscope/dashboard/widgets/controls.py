"""View settings. Each has a stable name, under which links carry it and page switches keep it.

A setting belongs to its page unless it is `shared`. A `hidden` one is in force without being drawn.
A `held` one keeps the default that it was first drawn with, for when that follows the results.
Other keywords go to the Streamlit widget.
"""

import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from banditcore.errors import InputError
from banditscope.dashboard.state import links, visit
from banditscope.dashboard.state.visit import SHARED

Value = TypeVar("Value")
Number = TypeVar("Number", int, float)


def choice(
    name: str, label: str, options: Mapping[str, str], default: str | None = None, **more: Any
) -> str:
    """A row of buttons. `options` maps link values to labels, which are Markdown: no user text."""
    more.update(options=list(options), format_func=options.get, required=True)
    default = next(iter(options)) if default is None else default
    return control(st.segmented_control, name, label, default, _one_of(options), str, **more)


def pick(
    name: str,
    label: str,
    options: Mapping[str, str] | Sequence[str],
    default: str | None = None,
    **more: Any,
) -> str:
    """A searchable list, safe for user text. A mapping gives each link value a label."""
    # One that can be hidden must not change other pages' addresses just by coming into view.
    more["held"] = "hidden" not in more
    if isinstance(options, Mapping):
        more["format_func"] = options.get
    default = next(iter(options)) if default is None else default
    more["options"] = list(options)
    return control(st.selectbox, name, label, default, _one_of(options), str, **more)


def pick_many(
    name: str, label: str, options: Sequence[str], default: Sequence[str] = (), **more: Any
) -> list[str]:
    def read(text: str) -> list[str]:
        chosen = list(dict.fromkeys(links.split(text)))
        if unknown := set(chosen).difference(options):
            raise InputError(f"there is no {links.brief(min(unknown))} here")
        if len(chosen) > more.get("max_selections", len(chosen)):
            raise InputError(f"at most {more['max_selections']} can be chosen")
        return chosen

    def write(chosen: list[str]) -> str | None:
        # One that can be hidden must not change the address just by coming into view.
        return None if "hidden" in more and not (chosen or default) else links.join(chosen)

    more["options"] = options
    return control(st.multiselect, name, label, list(default), read, write, **more)


def toggle(name: str, label: str, default: bool = False, **more: Any) -> bool:
    def read(text: str) -> bool:
        return _one_of(("on", "off"))(text) == "on"

    return control(st.toggle, name, label, default, read, ("off", "on").__getitem__, **more)


def slider(
    name: str, label: str, low: Number, high: Number, default: Number, **more: Any
) -> Number:
    return _bounded(st.slider, name, label, low, high, default, **more)


def number(
    name: str, label: str, low: Number, high: Number, default: Number, **more: Any
) -> Number:
    return _bounded(st.number_input, name, label, low, high, default, **more)


def optional_number(name: str, label: str, low: float, high: float, **more: Any) -> float | None:
    """Empty by default."""

    def read(text: str) -> float | None:
        return links.read_number(text, low, high) if text else None

    def write(number: float | None) -> str | None:
        return None if number is None else links.write_number(number)

    widget = partial(st.number_input, min_value=low, max_value=high, value=None)
    return control(widget, name, label, None, read, write, **more)


def text(name: str, label: str, **more: Any) -> str:
    return control(
        st.text_input, name, label, "", str.strip, lambda text: text.strip() or None, **more
    )


def ladder(name: str, label: str, rungs: Sequence[Number], default: Number, **more: Any) -> Number:
    """A slider over uneven values, such as 1, 2, 5, 10. A link may add one between them."""

    def read(text: str) -> Any:
        whole = all(isinstance(rung, int) for rung in rungs)
        return links.read_number(text, min(rungs), max(rungs), whole=whole)

    def widget(label: str, key: str, **more: Any) -> Any:
        return st.select_slider(label, sorted({*rungs, st.session_state[key]}), key=key, **more)

    return control(widget, name, label, default, read, links.write_number, **more)


def section(label: str, name: str, expanded: bool = False, parent: Any = st) -> Any:
    """An expander that says whether it is `.open`, so that closed controls need not be drawn."""
    states = st.session_state.setdefault("sections", {})
    key = f"section-{name}"
    # A new label makes a new expander, which must open as the old one was.
    states[name] = st.session_state.get(key, states.get(name, expanded))
    return parent.expander(label, states[name], key=key, on_change="rerun")


def assign(name: str, text: str | None, *, shared: bool = False) -> None:
    """Moves a control to a link value, from a callback. None moves it to its default."""
    state = visit.current()
    state.assign(name, text, SHARED if shared else state.page)


def given(name: str) -> str | None:
    """The link text of a setting that the visitor or a link has set."""
    return visit.current().view.settings.get(name)


def _one_of(options: Mapping[str, str] | Sequence[str]) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text not in options:
            few = len(options) <= 16
            raise InputError(f"the choices are {', '.join(options)}" if few else "there is none")
        return text

    return read


def _bounded(
    widget: Any, name: str, label: str, low: Number, high: Number, default: Number, **more: Any
) -> Number:
    def read(text: str) -> Any:
        return links.read_number(text, low, high, whole=isinstance(low, int))

    more.update(min_value=low, max_value=high)
    return control(widget, name, label, default, read, links.write_number, **more)


def control(
    widget: Any,
    name: str,
    label: str,
    default: Value,
    read: Callable[[str], Value],
    write: Callable[[Value], str | None],
    *,
    shared: bool = False,
    hidden: bool = False,
    held: bool = False,
    **more: Any,
) -> Value:
    """`read` turns link text into a value, or raises an InputError that says why it cannot.

    `write` is its inverse, and gives None for a value that a link leaves out.
    """
    state = visit.current()
    scope = SHARED if shared else state.page
    is_from_link = name in state.unclaimed
    state.unclaimed.discard(name)
    value = default
    if (text := given(name)) is not None:
        try:
            value = read(text)
        except InputError as error:
            # A visitor's own earlier choice may simply not exist in another group or scenario.
            state.unset(name)
            if is_from_link:
                state.reject(name, text, str(error))
        else:
            state.remembered[scope][name] = text

    def changed(new: Value) -> None:
        assign(name, write(new), shared=shared)

    if not hidden:
        bind(widget, f"{'' if shared else state.page}-{name}", label, value, changed, **more)
    if (not hidden or given(name) is not None) and (text := write(value)) is not None:
        state.drawn.settings.pop(name, None)  # its place in the address is where it was last drawn
        state.drawn.settings[name] = text
        if held:
            state.hold(name, text, scope)
    return value


def bind(
    widget: Any, key: str, label: str, value: object, changed: Callable[[Any], None], **more: Any
) -> None:
    """Draws a widget that holds nothing itself: it shows `value`, and reports a change."""
    if widget in (st.selectbox, st.multiselect) and "format_func" in more:
        # A browser keeps the label that it last showed, so other labels need a new widget.
        labels = repr(list(map(more["format_func"], more["options"])))
        key += f"-{zlib.crc32(labels.encode()):x}"  # unlike `hash`, the same after a restart
    # Assigning an unchanged value would pull a slider back while it is being dragged. A replay
    # has to, since the run before it has just sent the browser the old value.
    is_current = key in st.session_state and st.session_state[key] == value
    if not is_current or visit.current().is_replaying:
        st.session_state[key] = value
    # A browser that missed that assignment, in a run cut short, falls back on the default.
    elif widget is st.selectbox:
        more["index"] = more["options"].index(value)
    else:
        more["default" if widget in (st.multiselect, st.segmented_control) else "value"] = value
    widget(label, key=key, on_change=lambda: changed(st.session_state[key]), **more)
