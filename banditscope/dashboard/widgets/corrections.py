"""The reader's options as view settings, so that a finding's button can be undone."""

from typing import Any

import streamlit as st

from banditcore.errors import InputError
from banditcore.history.metrics import Cap
from banditcore.logs.options import OPTIONS, LogOptions
from banditcore.text.options import Option
from banditscope.dashboard.runtime.corrections import RECOUNTED, REREAD
from banditscope.dashboard.runtime.sources import Source
from banditscope.dashboard.state import links
from banditscope.dashboard.widgets import controls
from banditscope.dashboard.widgets.option_labels import as_action
from banditscope.escaping import markdown_label


def setting_name(option: str) -> str:
    return f"read_{option}"


def can_take(source: Source, option: str) -> bool:
    """A demo or a simulation has no file to read again."""
    return option in (*RECOUNTED, "goal") or (option in REREAD and source.reread is not None)


def read_again(source: Source) -> Source:
    changes = _in_force(source, REREAD)
    if not changes:
        return source
    with st.spinner("Reading the log again…"):
        return source.corrected(changes)


def recounted(source: Source) -> Source:
    changes = _in_force(source, RECOUNTED)
    return source.recounted(changes) if changes else source


def assign(option: Option) -> None:
    """From a callback. A column keeps only the role that it was last given."""
    name, value = option
    if _takes_several(name):
        values = LogOptions(**{name: value}).each(name)
        earlier = [] if name == "segment" else links.split(controls.given(setting_name(name)) or "")
        columns = {each.split(":")[0] for each in values}
        value = [*(each for each in earlier if each.split(":")[0] not in columns), *values]
    controls.assign(setting_name(name), _written(value), shared=True)


def show_undo(source: Source) -> None:
    """Before the log is read with them, so that one that fails can still be taken back."""
    if changes := _in_force(source, (*REREAD, *RECOUNTED)):
        with st.container(horizontal=True):
            for name, value in changes.items():
                st.button(
                    f"Undo: {markdown_label(as_action(Option(name, value)))}",
                    icon=":material/undo:",
                    key=f"undo-{name}",
                    on_click=controls.assign,
                    args=(setting_name(name), None),
                    kwargs={"shared": True},
                )


def _in_force(source: Source, options: tuple[str, ...]) -> dict[str, Any]:
    def value(name: str) -> Any:
        def read(text: str) -> Any:
            if not can_take(source, name):
                raise InputError("this log has no file to read again")
            return _read(name, text)

        hidden: dict[str, Any] = {"shared": True, "hidden": True}
        return controls.control(None, setting_name(name), "", None, read, _written, **hidden)

    given = (name for name in options if controls.given(setting_name(name)) is not None)
    return {name: found for name in list(given) if (found := value(name)) is not None}


def _takes_several(name: str) -> bool:
    return OPTIONS[name].metadata["kind"] in ("texts", "columns")


def _read(name: str, text: str) -> Any:
    value: Any = tuple(links.split(text)) if _takes_several(name) else text
    if OPTIONS[name].metadata["kind"] == "switch":
        if text not in ("on", "off"):
            raise InputError("the choices are on, off")
        value = text == "on"
    if name == "cap":
        Cap.parse(text)
    LogOptions(**{name: value})  # refuses what it cannot take
    return value


def _written(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, bool):
        return "on" if value else "off"
    return links.join(value) if isinstance(value, list | tuple) else str(value)
