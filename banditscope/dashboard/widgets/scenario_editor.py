"""The simulator's sidebar. Its controls hold nothing: each shows the scenario, and edits it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from banditcore.errors import InputError
from banditcore.simulation.policies import POLICIES
from banditcore.simulation.policies.declaration import MAX_ARMS
from banditcore.simulation.presets import DEFAULT, PRESETS, Preset
from banditcore.simulation.scenario import Scenario
from banditcore.simulation.world import CHANGES, WORLD
from banditscope.dashboard.state import scenario_edits as edits
from banditscope.dashboard.state import visit
from banditscope.dashboard.state.scenario_links import opening_settings
from banditscope.dashboard.state.view import SIMULATION
from banditscope.dashboard.state.visit import Refusal
from banditscope.dashboard.widgets import controls, display, source
from banditscope.escaping import code_span

Edit = Callable[[Scenario, Any], Scenario]

_STARTS = {"default": Preset("Four classic policies", "", DEFAULT), **PRESETS}
_REWARDS = {"bernoulli": "Win or lose", "gaussian": "Gaussian"}
_SLIDERS_AT_ONCE = 10
NOT_CHANGED = "That change was not made."


def sidebar() -> None:
    scenario = source.scenario()
    with st.sidebar.container(gap="xsmall"):
        _start_from(scenario)
        st.subheader("Arms", anchor=False)
        first_arm = _first_arm_with_a_slider(scenario)
        _means(scenario, first_arm)
        _world_sliders(scenario, "noise")
        _section("Number and kind of arms", "kind", partial(_kind_of_arms, scenario))
        conditions = partial(_conditions, scenario, first_arm)
        _section(_conditions_label(scenario), "conditions", conditions)
        st.subheader("Experiment", anchor=False)
        _world_sliders(scenario, "horizon", "runs")
        _section(f"Luck: seed {scenario.seed}", "luck", partial(_luck, scenario))
        st.subheader("Policies", anchor=False)
        _policies(scenario)


def apply(edit: Callable[[Scenario], Scenario], control: str = "", entry: object = None) -> None:
    """A callback that edits the visitor's scenario, or leaves the reason why not."""
    state = visit.current()
    try:
        state.set_scenario(edit(state.view.scenario))
    except InputError as error:
        state.refusal = Refusal(control, entry, error.message)


def _bound(widget: Any, name: str, label: str, value: object, edit: Edit, **more: Any) -> None:
    def changed(new: object) -> None:
        apply(lambda scenario: edit(scenario, new), name, new)

    refusal = visit.current().refusal
    refusal = refusal if refusal and refusal.control == name else None
    if refusal and widget is st.text_input:
        value = refusal.entry
    controls.bind(widget, f"scenario-{name}", label, value, changed, **more)
    if refusal:
        display.notice("problem", refusal.reason, NOT_CHANGED)


def _field(name: str) -> Edit:
    return lambda scenario, value: scenario.replace(**{name: value})


def _slider(
    name: str, label: str, value: float, stops: Sequence[float], edit: Edit, help: str | None = None
) -> None:
    options = sorted({*stops, value})
    if len(options) < 2:
        return
    shown = "{:,.10g}".format
    _bound(
        st.select_slider, name, label, value, edit, options=options, format_func=shown, help=help
    )


def _list(name: str, label: str, value: str, titles: Mapping[str, str], edit: Edit) -> None:
    _bound(st.selectbox, name, label, value, edit, options=list(titles), format_func=titles.get)


def _world_sliders(scenario: Scenario, *names: str) -> None:
    for name in filter(scenario.uses, names):
        setting, stops = WORLD[name], WORLD[name].stops
        if name == "floor":
            stops = tuple(stop for stop in stops if stop * scenario.arm_count <= 1)
        if name == "spread" and not scenario.gaussian:
            stops = tuple(
                stop for stop in stops if stop <= min(scenario.centre, 1 - scenario.centre)
            )
        _slider(name, setting.label, getattr(scenario, name), stops, _field(name), setting.help)


def _section(label: str, name: str, draw: Callable[[], None], expanded: bool = False) -> None:
    """An expander whose controls cost nothing while it is closed."""
    section = controls.section(label, name, expanded)
    if section.open:
        with section:
            draw()


def _start_from(scenario: Scenario) -> None:
    titles = {name: start.title for name, start in _STARTS.items()}
    current = next((name for name, start in _STARTS.items() if start.scenario == scenario), "")
    if not current:
        titles[""] = "Your own scenario"

    def start(name: str) -> None:
        if name:
            visit.current().start_from(_STARTS[name].scenario, opening_settings(name))

    more = {"options": list(titles), "format_func": titles.get}
    controls.bind(st.selectbox, "scenario-start", "Start from", current, start, **more)


def _first_arm_with_a_slider(scenario: Scenario) -> int:
    arms = len(scenario.means)
    if arms <= _SLIDERS_AT_ONCE:
        return 0
    firsts = range(0, arms, _SLIDERS_AT_ONCE)
    chosen = min(st.session_state.get("first arm", 0), firsts[-1])
    controls.bind(
        st.selectbox,
        "scenario-first-arm",
        "Sliders for arms",
        chosen,
        lambda first: st.session_state.update({"first arm": first}),
        options=firsts,
        format_func=lambda at: f"{at + 1} to {min(at + _SLIDERS_AT_ONCE, arms)}",
    )
    return chosen


def _means(scenario: Scenario, first: int) -> None:
    if not scenario.means:
        centre, stops = WORLD["centre"], edits.mean_stops(scenario)
        _slider("centre", centre.label, scenario.centre, stops, edits.with_centre, centre.help)
        _world_sliders(scenario, "spread")
        return
    _mean_sliders(scenario, "mean", "Mean of {}", scenario.means, Scenario.with_mean, first)


def _mean_sliders(
    scenario: Scenario,
    name: str,
    label: str,
    means: Sequence[float],
    edit: Callable[[Scenario, int, float], Scenario],
    first: int,
) -> None:
    def edit_of(arm: int) -> Edit:
        return lambda old, mean: edit(old, arm, mean)

    stops = edits.mean_stops(scenario)
    for arm in range(len(means))[first : first + _SLIDERS_AT_ONCE]:
        shown = code_span(scenario.arms[arm]) if scenario.names else scenario.arms[arm]
        _slider(f"{name}-{arm}", label.format(shown), means[arm], stops, edit_of(arm))


def _kind_of_arms(scenario: Scenario) -> None:
    count = {"min_value": 2, "max_value": MAX_ARMS}
    _bound(st.number_input, "count", "Arms", scenario.arm_count, edits.with_arm_count, **count)
    _bound(
        st.segmented_control,
        "rewards",
        "Rewards",
        scenario.rewards,
        edits.with_rewards,
        options=list(_REWARDS),
        format_func=_REWARDS.get,
        required=True,
        help="Win or lose is Bernoulli: a pull pays 1 with the arm's mean as its chance, or else "
        "0. A Gaussian pull pays the mean plus noise.",
    )
    label = "New means in each run"
    _bound(st.toggle, "drawn", label, not scenario.means, edits.with_drawn_means)
    if scenario.means:
        means, names = (
            scenario.to_settings()["means"].replace(",", ", "),
            edits.names_text(scenario),
        )
        help = "With commas between them, such as 0.04, 0.05 or 4%, 5%."
        _bound(st.text_input, "means", "Exact means", means, edits.with_typed_means, help=help)
        help = 'With commas between them. A name with a comma goes in quotes: "red, large".'
        _bound(st.text_input, "names", "Names", names, edits.with_typed_names, help=help)


def _conditions_label(scenario: Scenario) -> str:
    active = (scenario.change != "none", scenario.delay, scenario.batch > 1, scenario.floor)
    count = sum(map(bool, active))
    return f"Change and delay ({count} on)" if count else "Change, delay and batches"


def _conditions(scenario: Scenario, first: int) -> None:
    _list("change", "The means change", scenario.change, CHANGES, _field("change"))
    _world_sliders(scenario, "change_at", "period")
    if scenario.change != "none":
        means = scenario.final_means
        _mean_sliders(scenario, "after", "{} changes to", means, edits.with_final_mean, first)
    _world_sliders(scenario, "delay", "batch", "floor")


def _policies(scenario: Scenario) -> None:
    names = [spec.name for spec in scenario.specs]
    for at, name in enumerate(names):
        copy = names[:at].count(name)
        title = POLICIES[name].title + (f", copy {copy + 1}" if copy else "")
        draw = partial(_policy, scenario, at)
        _section(title, f"{name}-{copy}", draw, expanded=name == "epsilon-greedy" or copy > 0)

    def offer(name: str) -> str:
        suits = scenario.rewards in POLICIES[name].rewards
        note = " (again)" if name in names else "" if suits else " (win-or-lose rewards only)"
        return POLICIES[name].title + note

    def add(old: Scenario, name: str) -> Scenario:
        return edits.with_policy(old, name) if name else old

    offers = {"": f"Choose from {len(POLICIES)}…"} | {name: offer(name) for name in POLICIES}
    _list("add", "Add a policy", "", offers, add)


def _policy(scenario: Scenario, at: int) -> None:
    def edit_of(name: str) -> Edit:
        return lambda old, value: edits.with_policy_setting(old, at, name, value)

    spec = scenario.specs[at]
    display.caption(f"{spec.policy.explanation} ({spec.policy.source})")
    for setting in spec.settings_for(scenario.rewards):
        name, value = f"p{at}-{spec.name}-{setting.name}", spec.settings[setting.name]
        _slider(name, setting.label, value, setting.stops, edit_of(setting.name), setting.help)
    if (count := len(scenario.policies)) > 1:
        st.button(
            "Remove",
            key=f"scenario-remove-{at}-of-{count}",
            type="tertiary",
            icon=":material/close:",
            on_click=_remove,
            args=[at, count],
        )


def _remove(policy: int, among: int) -> None:
    """Pickers name a policy by its place, and follow it when an earlier one goes."""
    state = visit.current()
    if len(state.view.scenario.policies) != among:  # a second click, on a button that is going
        return
    apply(partial(edits.without_policy, policy=policy))
    for name in ("sim_policy", "sim_sweep"):
        if (text := controls.given(name)) is not None:
            controls.assign(name, edits.renumbered(text, policy))
    shared = state.shared_settings(SIMULATION)
    if (text := shared.pop("policy_shown", None)) and (moved := edits.renumbered(text, policy)):
        shared["policy_shown"] = moved


def _luck(scenario: Scenario) -> None:
    seed = WORLD["seed"]
    limits = {"min_value": seed.low, "max_value": seed.high, "help": seed.help}
    _bound(st.number_input, "seed", seed.label, scenario.seed, _field("seed"), **limits)
    _bound(
        st.toggle,
        "paired",
        "Same luck for every policy",
        scenario.paired,
        _field("paired"),
        help="Off, one random stream serves both choices and rewards, as in a short NumPy script.",
    )
