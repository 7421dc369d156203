"""Which log a page shows: the picker in the sidebar, the group, and the arms."""

import threading
from dataclasses import replace
from typing import TYPE_CHECKING

import streamlit as st

from banditcore.errors import InputError
from banditcore.text.names import shortened
from banditscope.dashboard.runtime import served, served_settings
from banditscope.dashboard.runtime.sources import Kind, Memo, Reread, Source
from banditscope.dashboard.state import visit
from banditscope.dashboard.state.log_view import LogView
from banditscope.dashboard.state.view import SIMULATION, UPLOAD
from banditscope.dashboard.widgets import (
    analysis_settings,
    controls,
    corrections,
    deciding,
    display,
    judging,
    selection,
)
from banditscope.demos import DEMOS

if TYPE_CHECKING:
    from banditcore.history import History
    from banditcore.simulation.scenario import Scenario

MAX_CHOSEN_ARMS = 500
SERVING = "Serving"
_MAX_NOTES = 3
_ALL_GROUPS = "All groups"
_DEMO_SOURCES = Memo(len(DEMOS))


def log_view(*, with_analysis_settings: bool = False, all_groups: bool = False) -> LogView:
    """Draws the sidebar of a log page. With `all_groups`, several groups open on all of them."""
    state = visit.current()
    with st.sidebar:
        _pick_source()
    if state.view.source == UPLOAD and not state.upload:
        display.notice("warning", state.upload_notice or "No log is uploaded.")
        st.page_link("pages/upload.py", label="Go to Upload", icon=":material/upload:")
        raise display.PageDone
    with st.sidebar:
        whole = _load(*state.view.source)
        pickers = st.container()
    corrections.show_undo(whole)
    corrected = corrections.read_again(whole)
    with st.sidebar:
        judged = judging.judged(corrected)
    judging.say_if_switched(judged, corrected)
    source = selection.selected(corrections.recounted(judged))
    groups, named = source.history.group_names, controls.given("group")
    if named is not None or len(groups) == 1 or not all_groups:
        analysis_settings.address_to(named if named in groups[1:] else groups[0])
    with st.sidebar:
        options = served_settings.analysis_options(source)
        options |= analysis_settings.declared(source, options)
        plan = st.container()
        serving = st.expander(SERVING) if with_analysis_settings else st.container()
        with serving:
            options |= analysis_settings.serving(source, hidden=not with_analysis_settings)
        if source.kind == "demo":
            display.caption(DEMOS[source.name].sentence)
        display.caption(judged.history.reading.sentence)
    view = LogView(source, groups[0], (), options, analysis_settings.tolerances(source))
    with pickers:
        picked = _pick_group(view, all_groups)
        view = replace(view, group=groups[picked or 0], shows_all=picked is None)
        if picked is not None:
            view = replace(view, chosen=_pick_arms(view.history))
            if with_analysis_settings and len(view.history.arms) > 1:
                analysis_settings.pick_control(view.history, view.group)
    if with_analysis_settings and not view.shows_all:
        with serving:
            analysis_settings.pick_design(view)
        with st.spinner("Checking the log…"), plan:
            deciding.show_controls(view)
    if len(groups) > 1 and not all_groups:  # on a phone, the picker is out of sight
        display.paragraph(f"Group: {shortened(view.group_title)}, one of {len(groups):,}.")
    _show_age(whole)
    if whole.kind == "log" and with_analysis_settings:
        show_reading_notes(whole)
    state.drawn.log, state.drawn.log_settings = view, dict(state.drawn.settings)
    if whole is state.upload:
        state.upload_view = view
    return view


def arms_to_draw(view: LogView, limit: int) -> tuple[int, ...]:
    """Those picked, or the `limit` that matter most. Says what is hidden."""
    from banditcore.attention import by_attention

    total = len(view.history.arms)
    if view.chosen or total <= limit:
        return view.chosen or tuple(range(total))
    busiest = "most served" if view.history.pulls[view.history.last].any() else "best known"
    display.caption(
        f"Showing {limit:,} of {total:,} arms: leaders, {busiest} and flagged first. "
        f"Search under Arms in the sidebar for the other {total - limit:,}."
    )
    return view.cached("attention", lambda: by_attention(view.bandit))[:limit]


def _show_age(source: Source) -> None:
    from banditscope.tables.summary import last_row_sentence

    if age := last_row_sentence(source.history):
        display.caption(age)


def show_reading_notes(source: Source) -> None:
    """Such as a last line that looks cut. An upload has its own page for these."""
    notes = source.history.reading.notes
    more = [f"And {len(notes) - _MAX_NOTES:,} more."] if len(notes) > _MAX_NOTES else []
    for note in [*notes[:_MAX_NOTES], *more]:
        display.notice("note", note)


def open_group(name: str | None) -> None:
    """A callback. None goes back to all groups."""
    controls.assign("group", name, shared=True)


def _pick_group(view: LogView, offers_all: bool) -> int | None:
    """The group's place in the log, or None for all."""
    names = [name or "" for name in view.source.history.group_names]
    if len(names) == 1:
        return 0
    from banditscope.tables.summary import picker_labels

    labels = picker_labels(view.analysis)

    def read(text: str) -> int:
        if text not in names:
            raise InputError("the log has no such group")
        return names.index(text)

    place = controls.control(
        st.selectbox,
        "group",
        "Group",
        -1 if offers_all else 0,
        read,
        lambda place: None if place < 0 else names[place],
        options=range(-1 if offers_all else 0, len(names)),
        format_func=lambda place: _ALL_GROUPS if place < 0 else labels[place],
        shared=True,
        help="Each group is a bandit of its own.",
    )
    return None if place < 0 else place


def _pick_arms(history: "History") -> tuple[int, ...]:
    names = controls.pick_many(
        "arms",
        "Arms",
        history.arms,
        shared=True,
        placeholder=f"Search {len(history.arms):,} arms",
        max_selections=MAX_CHOSEN_ARMS,
    )
    return tuple(map(history.arms.index, names))


def scenario() -> "Scenario":
    return visit.current().view.scenario


def set_upload(
    history: "History | None",
    name: str = "",
    problem: Exception | None = None,
    reread: Reread | None = None,
) -> None:
    """Shows a newly read upload, or says that `name` is not read. With neither, forgets it."""
    from banditcore.logs.options import Question
    from banditscope.dashboard.runtime.analyses import prepare

    state = visit.current()
    state.forget_upload()
    if history is not None:
        state.upload = Source("upload", name, history, private=True, reread=reread)
        threading.Thread(target=prepare, args=[state.upload], daemon=True).start()
    elif isinstance(problem, Question):
        state.upload_notice = f"{name} is waiting for your answer to a question."
    elif name:
        state.upload_notice = f"{name} {'could not be read' if problem else 'is not read yet'}."
    if state.has_upload:
        state.choose("upload", undoable=False)


def _pick_source() -> None:
    state = visit.current()
    options: dict[tuple[Kind, str], str] = {("log", name): f"Log: {name}" for name in served.LOGS}
    if state.has_upload or state.view.source == UPLOAD:
        options[UPLOAD] = state.upload.label if state.upload else "Upload"
    options[SIMULATION] = "Current simulation"
    options |= {("demo", name): f"Demo: {demo.title}" for name, demo in DEMOS.items()}
    controls.bind(
        st.selectbox,
        "source",
        "Showing",
        state.view.source,
        lambda chosen: state.choose(*chosen),
        options=list(options),
        format_func=options.get,
    )


def _load(kind: Kind, name: str) -> Source:
    state = visit.current()
    if kind == "demo":
        return _DEMO_SOURCES.get(name, lambda: Source(kind, name, DEMOS[name].history()))
    if kind == "log":
        return _served(served.LOGS[name])
    if kind == "upload" and state.upload:
        return state.upload
    return _simulated()


def _served(log: served.ServedLog) -> Source:
    version = log.version()

    @st.fragment(run_every=3)
    def watch() -> None:
        if log.version() != version:
            st.rerun()

    if controls.toggle("refresh", "Refresh when the file changes", shared=True):
        watch()
    with st.spinner("Reading the log…"):
        return log.source()


def _simulated() -> Source:
    from banditcore.simulation.trace import trace

    state, world = visit.current(), scenario()
    labels = {str(number): label for number, label in enumerate(world.labels, 1)}
    policy = controls.pick("policy_shown", "Policy", labels, list(labels)[-1], shared=True)
    run = controls.number("run", "Run", 1, world.runs, 1, shared=True)
    threshold = None
    if world.rewards == "gaussian":
        threshold = controls.optional_number(
            "threshold",
            "Success is a reward above",
            -1e12,
            1e12,
            step=0.1,
            format="%g",
            placeholder="Keep the amounts",
            shared=True,
        )
    private = state.view.scenario_is_private

    def play() -> Source:
        history = trace(world, int(policy) - 1, run - 1).history(threshold)
        return Source("simulation", f"{labels[policy]}, run {run}", history, private)

    return state.memo("run").get((world, private, policy, run, threshold), play)
