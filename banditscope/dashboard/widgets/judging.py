"""Judge by: which of a log's metrics is the main one."""

import streamlit as st

from banditcore.errors import InputError
from banditcore.text.names import shortened
from banditscope.dashboard.runtime.sources import Source
from banditscope.dashboard.state import visit
from banditscope.dashboard.widgets import controls, display

_SETTING = "metric"
_GOALS = {"maximize": "More", "minimize": "Less"}


def judged(source: Source) -> Source:
    """Draws the control, where the log has several metrics."""
    history = source.history
    main = history.metric.name
    others = {e.metric.name: e.metric for e in history.records.outcomes} if history.records else {}

    def read(text: str) -> str:
        if text != main and text not in others:
            raise InputError("the log has no such metric")
        return text

    def write(name: str) -> str | None:
        """The log's own is left out, so that the pages follow a correction on Upload."""
        return None if name == main else name

    name = controls.control(None, _SETTING, "", main, read, write, shared=True, hidden=True)
    if others:
        controls.bind(
            st.selectbox,
            _SETTING,
            "Judge by",
            name,
            lambda name: _choose(write(name)),
            options=[main, *others],
            help="The main metric, by which every page ranks and draws the arms.",
        )
    if name == main:
        return source
    goal = others[name].goal
    if goal is None:
        chosen = controls.choice("better", "Better is", _GOALS, shared=True)
        goal = "minimize" if chosen == "minimize" else "maximize"
    return source.judged_by(name, goal)


def say_if_switched(source: Source, logged: Source) -> None:
    """On a phone, the control is out of sight."""
    if source is not logged:
        better = _GOALS[source.history.goal].lower()
        display.caption(f"Judged by “{shortened(source.history.metric.name)}”: {better} is better.")


def _choose(name: str | None) -> None:
    """A tolerance and a cap are in one metric's units, and a direction is one metric's too."""
    for setting in list(visit.current().view.settings):
        if setting.partition(".")[0] in ("tolerance", "better", "read_cap", "read_combine"):
            controls.assign(setting, None, shared=True)
    controls.assign(_SETTING, name, shared=True)
