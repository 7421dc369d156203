"""The plan's sidebar, and the link that fills it in from a log."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import streamlit as st

from banditcore.decision.design_names import IN_A_SENTENCE
from banditcore.planning.presets import OPENING
from banditcore.planning.results import Plan
from banditcore.planning.setup import MAX_AMOUNT, SETTINGS, Setup, first_day
from banditcore.simulation.setting import Setting, ladder
from banditscope.dashboard.state import links, visit
from banditscope.dashboard.state.log_view import LogView
from banditscope.dashboard.state.view import PLAN_ORIGIN
from banditscope.dashboard.widgets import controls, display, navigation
from banditscope.dashboard.widgets.option_labels import label

_RATE = replace(
    SETTINGS["baseline"],
    label="Baseline rate",
    low=1e-9,
    high=1,
    stops=(*ladder(0.001, 0.02), 0.025, 0.03, 0.04, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 0.9),
)
_AMOUNT = replace(
    SETTINGS["baseline"], label="Baseline amount", default=2.0, stops=ladder(0.01, 10_000)
)
_SD = Setting(
    "sd", label("sd"), 12.0, 1e-12, MAX_AMOUNT, ladder(0.01, 10_000),
    "Of one reward, over all visitors, those who pay nothing included.",
)  # fmt: skip
_KINDS = {False: "Conversions", True: "Amounts"}
_OF_ONE_KIND = (
    "baseline",
    "sd",
    "tolerance",
    "cap_effect",
)  # they mean nothing for the other
_GOALS = {"maximize": "Higher", "minimize": "Lower"}
_ORIGINS = ("log", "upload")


def sidebar() -> Setup:
    _say_origin()
    with st.sidebar.container(gap="xsmall"):
        given = _Inputs(controls.toggle("typed", "Type exact values"))
        st.subheader("The test", anchor=False)
        _rewards(given)
        given.ask(SETTINGS["lift"], percent=True)
        given.ask(SETTINGS["arms"])
        given.ask(SETTINGS["daily"])
        given.ask(SETTINGS["days"])
        given.values["planned_end"] = controls.toggle(
            "planned_end",
            "Fix the last day beforehand",
            help="A test with a planned end can still stop early, and needs less evidence as that "
            "day nears. Its verdict then is final: it cannot be extended.",
        )
        st.subheader("Conditions", anchor=False)
        given.ask(replace(SETTINGS["floor"], default=OPENING["floor"]), percent=True)
        given.ask(SETTINGS["delay"])
        given.ask(SETTINGS["weekend"], percent=True)
        with st.expander("Less noise"):
            given.ask(SETTINGS["correlation"])
            if "sd" in given.values:
                given.ask(SETTINGS["cap_effect"], percent=True)
        with st.expander("When to stop"):
            _stopping(given)
        with st.expander("Simulation"):
            runs = SETTINGS["runs"]
            given.values["runs"] = controls.optional_number(
                "runs", runs.label, float(runs.low), float(runs.high),
                step=100.0, format="%g", placeholder="Automatic", help=runs.help,
            )  # fmt: skip
            given.ask(SETTINGS["seed"])
    return Setup.of(**given.values)


class _Inputs:
    def __init__(self, typed: bool) -> None:
        self.typed = typed
        self.values: dict[str, Any] = {}

    def ask(self, setting: Setting, percent: bool = False) -> None:
        """A link holds a share as a fraction, and the control shows it as a percentage."""
        scale, unit = (100, "%") if percent else (1, "")

        def shown(value: float) -> Any:
            return int(value) if setting.whole else float(f"{scale * value:.12g}")

        def stored(number: float) -> float:
            return float(f"{number / scale:.12g}")

        def read(text: str) -> Any:
            if percent and text.endswith("%"):
                return links.read_number(text[:-1], shown(setting.low), shown(setting.high))
            return shown(links.read_number(text, setting.low, setting.high, whole=setting.whole))

        title, more = setting.label, dict[str, Any](help=setting.help)
        if self.typed or not setting.stops:
            widget: Any = st.number_input
            title += ", in %" if percent else ""
            more |= {"min_value": shown(setting.low), "max_value": shown(setting.high)}
            more |= {} if setting.whole else {"format": "%g", "step": 1.0}
        else:
            widget = _slider([shown(stop) for stop in setting.stops])
            more["format_func"] = lambda number: f"{number:,.12g}{unit}"
        default = shown(setting.default)
        number = controls.control(
            widget, setting.name, title, default, read,
            lambda number: links.write_number(stored(number)), **more,
        )  # fmt: skip
        self.values[setting.name] = stored(number)


def _slider(stops: Sequence[float]) -> Any:
    def widget(title: str, key: str, **more: Any) -> Any:
        return st.select_slider(title, sorted({*stops, st.session_state[key]}), key=key, **more)

    return widget


def _rewards(given: _Inputs) -> None:
    def switch(to_amounts: bool) -> None:
        kept, origin = visit.current().other_rewards, controls.given(PLAN_ORIGIN)
        kept[origin, not to_amounts] = {
            name: text for name in _OF_ONE_KIND if (text := controls.given(name)) is not None
        }
        fresh = {"sd": links.write_number(_SD.default)} if to_amounts else {}
        for name in _OF_ONE_KIND:
            controls.assign(name, kept.get((origin, to_amounts), fresh).get(name))

    is_amount = controls.optional_number("sd", "", _SD.low, _SD.high, hidden=True) is not None
    controls.bind(
        st.segmented_control, "plan-kind", "Rewards", is_amount, switch,
        options=list(_KINDS), format_func=_KINDS.get, required=True, label_visibility="collapsed",
    )  # fmt: skip
    given.ask(_AMOUNT if is_amount else _RATE, percent=not is_amount)
    if is_amount:
        given.ask(_SD)


def _stopping(given: _Inputs) -> None:
    given.values["goal"] = controls.choice("goal", label("goal"), _GOALS)
    given.values["control"] = controls.toggle(
        "control",
        "The baseline is a control",
        True,
        help="A control stays unless another arm is shown to beat it. Without one, any arm ships "
        "once it is safe, which comes sooner.",
    )
    given.ask(SETTINGS["min_days"])
    is_amount = "sd" in given.values
    given.values["tolerance"] = controls.optional_number(
        "tolerance",
        label("tolerance"),
        1e-12,
        MAX_AMOUNT if is_amount else 1.0,
        format="%g",
        placeholder="Automatic",
        help="The expected loss a visitor at which to stop"
        + ("." if is_amount else ", as a difference of rates: 0.0001 is a hundredth of a point."),
    )


def _say_origin() -> None:
    origin = controls.pick(PLAN_ORIGIN, "", _ORIGINS, "", hidden=True)
    untimed = controls.toggle("untimed", "", hidden=True)
    if not origin:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        privacy = " This plan stays out of links." if origin == "upload" else ""
        display.caption(f"Filled in from a log. The lift and the days are yours to set.{privacy}")
        st.button("Start afresh", type="tertiary", on_click=visit.current().forget_plan)
    daily = SETTINGS["daily"]
    if untimed and controls.given("daily") in (None, links.write_number(daily.default)):
        display.notice("warning", f"The log has no times, so “{daily.label}” is only an example.")


def hand_on(plan: Plan) -> None:
    """The settings file that carries the plan over to the running test."""
    st.subheader("Run it", anchor=False)
    starts = date.today()
    if plan.setup.planned_end:
        starts = controls.control(
            st.date_input, "starts", "First day", starts, first_day, str, width=160
        )
    settings = plan.settings(starts)
    kept = f"the design ({IN_A_SENTENCE[settings.options['design']]})"
    if ends := settings.options.get("ends"):
        kept += f" and the last day ({ends})"
    display.caption(
        f"The settings file holds {kept}. Drop it on Upload with each export of the "
        "test, and the verdict and tomorrow's split will follow this plan."
        + " In the log, call the baseline “control”."
        * plan.setup.control
    )
    display.download("Settings for this test", "test.toml", settings.to_toml, type="secondary")


def link_from(view: LogView) -> None:
    """A button on a log's page. A plan made from an upload is as private as the upload."""
    from banditcore.planning.from_log import settings_from_log

    control = view.bandit.verdict(detailed=False).control
    found = view.cached("plan", lambda: settings_from_log(view.history, control))
    settings = {
        name: value if isinstance(value, str) else links.write_number(value)
        for name, value in found.items()
    }
    settings[PLAN_ORIGIN] = "upload" if visit.current().view.is_private else "log"
    if "daily" not in found:
        settings["untimed"] = "on"
    help = "How long would the next test take, at this log's baseline and traffic?"
    navigation.link("plan", "Plan from this log", settings, icon=":material/event:", help=help)
