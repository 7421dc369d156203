"""What counts: a log without the days, steps or arms that the visitor leaves out."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import streamlit as st

from banditcore.errors import InputError
from banditcore.text.names import shortened
from banditcore.text.options import Option
from banditscope.dashboard.runtime.sources import OwnDates, Source
from banditscope.dashboard.state import links
from banditscope.dashboard.widgets import controls, display
from banditscope.dashboard.widgets.option_labels import as_action, label
from banditscope.escaping import markdown_label

if TYPE_CHECKING:
    from banditcore.history import History

_ARMS = "exclude_arm"
_HELP = {
    "since": "Every page and the report count from here. Times are in UTC.",
    "until": "That day or step still counts.",
    "exclude": "Such as an outage or a sale.",
}
OPTIONS = (*_HELP, _ARMS)
_SEPARATOR = re.compile(r";|,(?!\d{3}(?![\d-]))")  # any comma but that of 4,800
_MOVING = {"since": {"end-7d": "The last 7 days"}, "until": {"end-7d": "7 days before the end"}}
_FEWEST_DAYS = 3  # a shorter log is picked from by the hour


def selected(source: Source) -> Source:
    """Draws the controls in the sidebar, and says on the page what they leave."""
    from banditcore.history.exclusion import excludable_names

    own = _own_dates(source)
    has_dates = bool(own) or any(controls.given(_setting(option)) for option in _HELP)
    offers_dates = source.history.has_path or has_dates
    clock = "Steps" if source.history.time is None else "Dates"
    title = f"{clock} and arms that count" if offers_dates else "Arms that count"
    section = controls.section(title, "dates", has_dates or bool(controls.given(_ARMS)), st.sidebar)
    with section:
        since, until, exclude = (
            controls.text(_setting(option), "", shared=True, hidden=True) for option in _HELP
        )
        if section.open and offers_dates:
            (_type_steps if source.history.time is None else _pick_dates)(source)
        if section.open and own:
            _offer_to_restore(own)
        arms = controls.pick_many(
            _ARMS,
            label(_ARMS),
            source.cached(None, "arm names", lambda: excludable_names(source.history)),
            shared=True,
            hidden=not section.open,
            placeholder="None",
            help="Such as a retired arm. GROUP/ARM leaves it out of that group alone.",
        )
    holes = _holes(exclude)
    if not (since or until or holes or arms or own):
        return source
    try:
        chosen = source.selection(since, until, holes, tuple(arms), own)
    except InputError as error:
        with section:  # on a phone, the sidebar covers the page
            display.notice("problem", error.message)
        raise
    for note in chosen.history.reading.notes[len(source.history.reading.notes) :]:
        display.caption(note)
    return chosen


def assign(group: str | None, option: Option) -> None:
    """From a callback. Days and arms to leave out are added to those that already are.

    Dates are those of the `group` alone, or with None of the whole log.
    """
    name, value = option
    values = [value] if isinstance(value, str) else list(value)
    if name == _ARMS:
        earlier = links.split(controls.given(_ARMS) or "")
        controls.assign(_ARMS, links.join(dict.fromkeys([*earlier, *values])), shared=True)
    else:
        own = name if group is None else f"{name}.{group}"
        _set(own, [*_holes(_given(own)), *values] if name == "exclude" else values)


def _own_dates(source: Source) -> OwnDates:
    """What a finding's button has left out of one group."""
    given = [
        (group, option, controls.text(_setting(f"{option}.{group}"), "", shared=True, hidden=True))
        for group in filter(None, source.history.group_names)
        for option in _HELP
        if _given(f"{option}.{group}")
    ]
    return tuple((g, name, _holes(text) if name == "exclude" else text) for g, name, text in given)


def _offer_to_restore(own: OwnDates) -> None:
    for group, name, value in own:
        st.button(
            markdown_label(f"Undo in {shortened(group)}: {as_action(Option(name, value))}"),
            key=f"undo-{name}-{group}",
            icon=":material/undo:",
            on_click=_set,
            args=(f"{name}.{group}", []),
        )


def _pick_dates(source: Source) -> None:
    """From the log's own days. A link or a finding may have given a time, which is kept."""
    moments = source.cached(None, "days", lambda: _moments(source.history))
    for name in ("since", "until"):
        labels = {"": "The start" if name == "since" else "The end"} | moments | _MOVING[name]
        labels.setdefault(_given(name), _readable(_given(name)))
        controls.bind(
            st.selectbox,
            _setting(name),
            label(name),
            _given(name),
            lambda text, name=name: _set(name, [text]),  # type: ignore[misc]
            **_listing(name, labels),
        )
    holes = list(dict.fromkeys(_holes(_given("exclude"))))
    controls.bind(
        st.multiselect,
        _setting("exclude"),
        label("exclude"),
        holes,
        lambda chosen: _set("exclude", chosen),
        placeholder="None",
        **_listing("exclude", {each: _readable(each) for each in holes} | moments),
    )


def _listing(name: str, labels: dict[str, str]) -> dict[str, Any]:
    """Dates sort as text."""
    return {"options": sorted(labels), "format_func": labels.get, "help": _HELP[name]}


def _type_steps(source: Source) -> None:
    low, high = source.history.step.min(), source.history.step.max()
    first, start, end, last = (f"{low + (high - low) * at:.0f}" for at in (0, 0.4, 0.5, 1))
    for name, example in zip(_HELP, (first, last, f"{start}..{end}"), strict=True):
        more = {"placeholder": f"e.g. {example}", "help": _HELP[name]}
        controls.text(_setting(name), label(name), shared=True, **more)


def _moments(history: "History") -> dict[str, str]:
    """Each day that has a row, or each hour in a short log, with its label."""
    assert history.time is not None
    days = np.unique(history.time.astype("datetime64[D]"))
    hours = np.unique(history.time.astype("datetime64[h]")) if len(days) < _FEWEST_DAYS else days
    if len(hours) > len(days):
        return {str(each): f"{each.item():%a %d %b %Y, %H:00}" for each in hours}
    return {str(each): f"{each.item():%a %d %b %Y}" for each in days}


def _readable(text: str) -> str:
    return re.sub(r"(?<=\d)T(?=\d)", " ", text).replace("..", " to ")


def _holes(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, _SEPARATOR.split(text))))


def _given(option: str) -> str:
    return (controls.given(_setting(option)) or "").strip()


def _set(option: str, values: list[str]) -> None:
    controls.assign(_setting(option), ", ".join(dict.fromkeys(values)) or None, shared=True)


def _setting(option: str) -> str:
    """Released links of the Fisher views have `since` and `until` for the window that they draw."""
    return f"dates_{option}"
