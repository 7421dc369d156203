"""The simulator's views. Only the chosen one is drawn."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import streamlit as st

from banditcore.simulation import recipes
from banditcore.simulation.moment import moment
from banditcore.simulation.results import Simulation
from banditcore.simulation.sweep import sweepable_settings
from banditcore.simulation.trace import Trace, trace
from banditscope.dashboard.state import visit
from banditscope.dashboard.widgets import controls, display, navigation, scenario_editor
from banditscope.dashboard.widgets.simulation_runs import swept
from banditscope.escaping import spreadsheet_csv
from banditscope.figures import simulation as figures
from banditscope.figures.one_run import MAX_ROWS, moment_figure, strip_figure
from banditscope.tables import simulation as tables
from banditscope.tables.run_files import event_log, state_file

_MANY_RUNS = 500
_BANDS = {"runs": "Band: 8 runs in 10", "mean": "Band: 95% interval of the mean"}
_COLUMN_HELP = {
    "Oracle": "The expected reward of always pulling the best arm.",
    "Regret": "Expected reward given up against the oracle, ± its standard error.",
    "Behind the leader": "Extra regret, compared run by run, and in brackets its 95% interval.",
    "On best arm": "The share of all pulls that went to the best arm.",
    "Right pick": "How often the arm with the best final estimate is the best arm.",
}


def _csv(label: str, name: str, table: Callable[[], pd.DataFrame]) -> None:
    display.download(label, f"{name}.csv", lambda: spreadsheet_csv(table()))


def regret(simulation: Simulation) -> None:
    scenario = simulation.scenario
    chart = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        leader = simulation.ranking[0]
        label = f"Watch {scenario.specs[leader].policy.title} choose"
        st.button(label, key="watch", icon=":material/play_circle:", on_click=_watch, args=[leader])
        band = "runs"
        if scenario.runs > 1:
            band = controls.choice("sim_band", "Band", _BANDS, label_visibility="collapsed")
        else:
            _offer_more_runs()
        log_axis = controls.toggle("sim_log", "Log scale for pulls")
        applies = simulation.lai_robbins is not None
        bound = controls.toggle("sim_bound", "Lai-Robbins line", hidden=not applies)
    with chart:
        display.chart(figures.regret_figure(simulation, band, log_axis, bound), "regret")
    display.plain_table(tables.results_table(simulation), _COLUMN_HELP)
    display.caption("Pulls of each arm, and in brackets the policy's final estimate of its mean:")
    display.plain_table(tables.arms_table(simulation), {})
    with st.container(horizontal=True):
        _csv("Results as CSV", "results", simulation.table)
        _csv("Arms as CSV", "arms", simulation.arm_table)
    display.how_to_read(
        "The **oracle** knows the best arm and always pulls it. **Regret** adds up, pull by pull, "
        "the best mean less the mean of the arm pulled. It leaves out the luck of the rewards, so "
        "it is close to the oracle's reward less the policy's, but not equal. A straight line has "
        "stopped learning; a curve that flattens has found the best arm.\n\n"
        "Regret comes ± its standard error. **Behind the leader** compares two policies run by "
        "run, with 95% intervals that hold for all pairs together. **Right pick** is how often "
        "the arm with the best final estimate is the best arm.\n\n"
        r"**Lai-Robbins** is $\ln t \sum_a \Delta_a / \mathrm{KL}(\mu_a, \mu^*)$, the slowest "
        "that regret can grow *in the long run* for a policy that works on every problem. It is "
        "no floor at a given horizon, and on low rates it can lie above every curve.",
        lazy=True,
    )


def _offer_more_runs() -> None:
    st.button(
        f"Was it luck? Repeat {_MANY_RUNS} times",
        icon=":material/repeat:",
        on_click=scenario_editor.apply,
        args=[lambda scenario: scenario.replace(runs=_MANY_RUNS, paired=True)],
    )


def _watch(policy: int, run: int = 0) -> None:
    controls.assign("sim_view", "run")
    controls.assign("sim_policy", str(policy + 1))
    controls.assign("sim_run", str(run + 1))
    controls.assign("sim_pull", None)


def spread(simulation: Simulation) -> None:
    if simulation.scenario.runs == 1:
        display.paragraph("One run has no spread. An average of many can hide runs that got stuck.")
        _offer_more_runs()
        return
    display.paragraph(
        f"Where each of the {simulation.scenario.runs:,} runs ended. "
        "Bars far to the right of a policy's mean are runs that settled on the wrong arm."
    )
    display.chart(figures.spread_figure(simulation), "spread")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        most_varied = np.argmax([outcome.regret_se for outcome in simulation.outcomes])
        policy = _pick_policy(simulation, int(most_varied))
        worst = int(simulation.outcomes[policy].regret.argmax())
        icon = ":material/play_circle:"
        st.button("Watch its worst run", icon=icon, on_click=_watch, args=[policy, worst])
    _csv("Every run as CSV", "runs", simulation.run_table)


def pulls(simulation: Simulation) -> None:
    display.paragraph("How often each policy pulls the best arm, as the run goes on.")
    display.chart(figures.best_arm_figure(simulation), "best-arm")
    policy = _pick_policy(simulation, simulation.ranking[0], "Where the pulls go")
    display.chart(figures.allocation_figure(simulation, policy), "allocation")
    _csv("Curves as CSV", "curves", simulation.curve_table)


def _pick_policy(simulation: Simulation, default: int, label: str = "Policy") -> int:
    labels = {str(number): name for number, name in enumerate(simulation.scenario.labels, 1)}
    return int(controls.pick("sim_policy", label, labels, str(default + 1), width=280)) - 1


def one_run(simulation: Simulation) -> None:
    scenario = simulation.scenario
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        policy = _pick_policy(simulation, simulation.ranking[0])
        number = 1
        if scenario.runs > 1:
            number = controls.number("sim_run", "Run", 1, scenario.runs, 1, width=140)
    run = (
        visit.current()
        .memo("watched run")
        .get((scenario, policy, number), lambda: trace(scenario, policy, number - 1))
    )
    # It opens on the first exploration that has some estimates behind it.
    first = run.next_exploration(2 * scenario.arm_count - 1) or scenario.horizon
    step = controls.slider(
        "sim_pull", "Pull", 1, scenario.horizon, first, held=True, label_visibility="collapsed"
    )
    with row.container(horizontal=True, width="content"):
        _step_buttons(run, step)
    choice = moment(scenario, policy, number - 1, step)
    display.notice("note", choice.sentence())
    display.chart(moment_figure(choice), "moment")
    if scenario.arm_count > MAX_ROWS:
        display.caption(
            f"Showing {MAX_ROWS} of {scenario.arm_count} arms: this pull's, and the most pulled."
        )
    display.chart(strip_figure(run, step), "strip")
    _take_away(run)
    declared = scenario.specs[policy].policy
    display.how_to_read(
        f"**{declared.title}**: {declared.explanation}\n\n"
        "To **exploit** is to pull the arm with the best estimate so far. To **explore** is to "
        "pull another, in case the estimate is wrong. A coin flip never stops exploring arms that "
        "it knows are bad. "
        r"UCB1 adds a bonus of $\sqrt{2 \ln t / n}$ to an arm with $n$ of the $t$ pulls: "
        "pulling an arm shrinks its bonus, and neglect grows it, so it explores where it doubts. "
        "Thompson sampling draws from each belief, and a wide belief sometimes draws high."
    )


def _step_buttons(run: Trace, step: int) -> None:
    for label, icon, target in (
        ("Back", "chevron_left", step - 1),
        ("Next pull", "chevron_right", step + 1),
        ("Next exploration", "last_page", run.next_exploration(step) or 0),
    ):
        st.button(
            label,
            key=f"scrub-{icon}",
            icon=f":material/{icon}:",
            disabled=not 1 <= target <= run.scenario.horizon,
            on_click=controls.assign,
            args=["sim_pull", str(target)],
        )


def _take_away(run: Trace) -> None:
    threshold = None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if run.scenario.gaussian:
            threshold = controls.optional_number(
                "sim_threshold",
                "Success is a reward above",
                -1e12,
                1e12,
                step=0.1,
                format="%g",
                width=220,
                placeholder="Keep the amounts",
                help="With a value, the Fisher views and the state file count successes instead.",
            )
        shown = {"policy_shown": str(run.policy + 1), "run": str(run.run + 1)}
        if threshold is not None:
            shown["threshold"] = repr(threshold)
        navigation.link("paths", "Open in the Fisher views", shown, icon=":material/route:")
        display.download("Event log", "events.csv", lambda: event_log(run))
        display.download("State file", "states.jsonl", lambda: state_file(run, threshold))


def sweep(simulation: Simulation) -> None:
    labels = {name: each.label for name, each in sweepable_settings(simulation.scenario).items()}
    setting = controls.pick("sim_sweep", "Setting to sweep", labels, width=420)
    result = swept(simulation.scenario, setting)
    display.paragraph(result.sentence())
    display.chart(figures.sweep_figure(result), "sweep")
    if simulation.scenario.runs > 1:
        display.caption("Bands are 95% intervals of the mean.")
    else:
        _offer_more_runs()
    _csv("Sweep as CSV", "sweep", result.table)


def code(simulation: Simulation) -> None:
    display.paragraph("Either of these gives exactly the results on this page.")
    st.code(recipes.python_snippet(simulation.scenario), "python", wrap_lines=True)
    st.code(recipes.command_line(simulation.scenario), "bash", wrap_lines=True)


VIEWS: dict[str, tuple[str, Callable[[Simulation], None]]] = {
    "regret": ("Regret", regret),
    "spread": ("Run to run", spread),
    "pulls": ("Best arm", pulls),
    "run": ("Pull by pull", one_run),
    "sweep": ("Sweep", sweep),
    "code": ("Code", code),
}
