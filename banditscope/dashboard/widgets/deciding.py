"""The controls that say when a test may be decided. `analysis_settings` has already read them."""

from bisect import bisect_left
from collections.abc import Callable
from datetime import date
from typing import Any

import streamlit as st

from banditcore.decision.settings import AT_THE_END, MIN_DAYS
from banditcore.decision.stopping import tolerance_ladder
from banditcore.errors import InputError
from banditcore.text.options import Option
from banditcore.text.rewards import difference_text
from banditscope.dashboard.state import links
from banditscope.dashboard.state.log_view import LogView
from banditscope.dashboard.widgets import analysis_settings, controls, display
from banditscope.dashboard.widgets.option_labels import label

TITLE = "Risk and test plan"
_DELAYS = ("1d", "2d", "3d", "5d", "7d", "10d", "14d", "21d", "30d")
_STEPS = ("1", "2", "3", "5", "10", "20", "50", "100")


def show_controls(view: LogView) -> None:
    is_dated = view.history.time is not None
    with st.expander(TITLE):
        _tolerance(view)
        _planned_end(view, is_dated)
        if is_dated:
            days = {"": f"Automatic: {MIN_DAYS:g}"} | {n: n for n in ("0", "3", "14", "21", "28")}
            help = "A challenger does not ship sooner, since weekdays differ and novelty wears off."
            analysis_settings.pick(view, "min_days", days, help)
        delays = {each: each.removesuffix("d") for each in (_DELAYS if is_dated else _STEPS)}
        help = "How long after it was earned a reward may be logged. In steps, without dates."
        analysis_settings.pick(view, "delay", {"": "Automatic", "0": "None"} | delays, help)
        _planned_split(view)


def _tolerance(view: LogView) -> None:
    """Automatic asks more than its own figure would if it were stated."""
    board, stored = view.bandit.leaderboard, view.source.stored("tolerance", view.group)
    is_amount, default = board.is_amount, view.bandit.default_tolerance
    stated = view.tolerances.get(view.group)
    rungs = sorted({*tolerance_ladder(default, is_amount), *filter(None, [stated, stored])})
    automatic = stored or 0.0
    if not stored:
        rungs.insert(bisect_left(rungs, default), automatic)
    unit = "in the metric's own units" if is_amount else "in percentage points"
    controls.control(
        st.select_slider,
        analysis_settings.setting_name("tolerance", view.group),
        label("tolerance"),
        automatic,
        float,  # `analysis_settings.tolerances` has checked it
        lambda rung: links.write_number(rung) if rung else None,
        options=rungs,
        format_func=lambda rung: difference_text(rung, is_amount) if rung else "Automatic",
        shared=True,
        help=f"Stop once shipping is expected to give up less than this, {unit}. Automatic is "
        "about 1% of the leader's mean, and waits until no rival is likely to be 3% better.",
    )


def _planned_end(view: LogView, is_dated: bool) -> None:
    text = analysis_settings.in_force(view, "ends")
    help = "Fix it before the test begins. That day needs less evidence, and its verdict is final."
    if is_dated and text.lower() != AT_THE_END:
        day = date.fromisoformat(text[:10]) if text else None
        more: dict[str, Any] = {
            "min_value": date.min,
            "max_value": date.max,
            "format": "YYYY-MM-DD",
        }
        changed = _assigning(view, "ends", lambda day: str(day or ""))
        controls.bind(_clearable_date, "ends", label("ends"), day, changed, help=help, **more)
    else:
        changed = _assigning(view, "ends", lambda is_on: AT_THE_END * is_on)
        controls.bind(st.toggle, "ended", "Ran to its planned end", bool(text), changed, help=help)


def _clearable_date(label: str, **more: Any) -> None:
    """Streamlit lets a date be cleared only if its default is None."""
    more.pop("value", None)
    st.date_input(label, None, **more)


def _planned_split(view: LogView) -> None:
    def changed(text: str) -> None:
        try:
            analysis_settings.check(view.source, view.group, text.strip(), option="planned_split")
        except InputError as error:
            st.session_state["refused split"] = f"This could not be used: {error}"
        else:
            analysis_settings.assign(view.group, Option("planned_split", text.strip()))

    controls.bind(
        st.text_input,
        "planned_split",
        label("planned_split"),
        analysis_settings.in_force(view, "planned_split"),
        changed,
        placeholder="even, or A=90, B=10",
        help="The share of traffic that each arm was meant to get. Visitors who go missing from "
        "an arm then raise a warning.",
    )
    if reason := st.session_state.pop("refused split", None):
        display.notice("problem", reason)


def _assigning(view: LogView, name: str, write: Callable[[Any], str]) -> Callable[[Any], None]:
    return lambda value: analysis_settings.assign(view.group, Option(name, write(value)))
