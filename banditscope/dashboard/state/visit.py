"""One visitor: the view that they are on, their upload, and what they chose on other pages."""

import secrets
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import streamlit as st

from banditscope.dashboard.runtime.sources import Kind, Memo, Source
from banditscope.dashboard.state import links
from banditscope.dashboard.state.log_view import LogView
from banditscope.dashboard.state.view import (
    LOG_PAGES,
    PLAN_ORIGIN,
    SIMULATION,
    UPLOAD,
    View,
    default_scenario,
    default_source,
)

if TYPE_CHECKING:
    import plotly.graph_objects as go

    from banditcore.simulation.policies import PolicySpec
    from banditcore.simulation.scenario import Scenario
    from banditcore.whatif.study import WhatIf

SHARED = "log pages"  # the scope of a setting that follows the visitor from one to the next
_LOG_SCOPES = (SHARED, *LOG_PAGES)


class Refusal(NamedTuple):
    """An entry that could not be used, which stays in its control beside the reason."""

    control: str
    entry: object
    reason: str


@dataclass
class Drawn:
    """What one run of the page has shown."""

    settings: dict[str, str] = field(default_factory=dict)
    log_settings: dict[str, str] = field(default_factory=dict)  # those that every log page has
    log: LogView | None = None
    what_if: "WhatIf | None" = None
    lead: str = ""
    charts: "dict[str, go.Figure]" = field(default_factory=dict)


@dataclass
class Visit:
    """The view changes in two ways only: `arrive` at an address, or `edit` with a control."""

    view: View = field(default_factory=View)
    arrivals: int = 0
    is_edited: bool = False  # since the address was last written
    has_been_drawn: bool = False  # whether any run has reached its end
    is_replaying: bool = False  # a change that the browser made before that
    link_problems: list[str] = field(default_factory=list)
    unclaimed: set[str] = field(default_factory=set)  # the link's names that no control has taken
    refusal: Refusal | None = None
    drawn: Drawn = field(default_factory=Drawn)
    # Settings by page, or SHARED. They fill in an address that names a page and nothing else.
    remembered: defaultdict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    # The same for each log that is not on show, until the visitor returns to it.
    _other_logs: dict[tuple[Kind, str], dict[str, dict[str, str]]] = field(default_factory=dict)
    # A plan's settings for the kind of reward that is not on show: by its origin, and if amounts.
    other_rewards: dict[tuple[str | None, bool], dict[str, str]] = field(default_factory=dict)
    # What the What if page last tried, for the report: by the log, and if its rewards are amounts.
    policies_tried: "dict[tuple[tuple[Kind, str], bool], tuple[PolicySpec, ...]]" = field(
        default_factory=dict
    )

    upload: Source | None = None
    upload_notice: str = ""  # why the files that were dropped are no log yet
    upload_view: LogView | None = None  # as a log page last showed it, for the report elsewhere
    private_links: dict[str, dict[str, str]] = field(default_factory=dict)
    secret: bytes = field(default_factory=secrets.token_bytes)
    _memos: dict[str, Memo] = field(default_factory=dict)

    @property
    def page(self) -> str:
        return self.view.page

    @property
    def has_upload(self) -> bool:
        return bool(self.upload or self.upload_notice)

    def arrive(self, view: View) -> None:
        self._move_to(view)
        self.arrivals += 1
        self.is_edited = False

    def edit(self, view: View, undoable: bool = True) -> None:
        self.is_edited |= undoable and view != self.view
        self._move_to(view)

    def _move_to(self, view: View) -> None:
        """Each log has its own settings, and nothing private passes to what is public."""
        old, self.view = self.view, view
        self.link_problems, self.unclaimed, self.refusal = [], set(), None
        if old.source != view.source:
            self._other_logs[old.source] = {
                scope: self.remembered.pop(scope, {}) for scope in _LOG_SCOPES
            }
            self.remembered.update(self._other_logs.pop(view.source, {}))
        if old.scenario_is_private != view.scenario_is_private:
            self._forget_simulation()

    def _forget_simulation(self) -> None:
        """The settings that were chosen for a scenario, in the simulator and on the log pages."""
        self.remembered.pop("simulate", None)
        self._other_logs.pop(SIMULATION, None)
        for scope in _LOG_SCOPES if self.view.source == SIMULATION else ():
            self.remembered.pop(scope, None)

    def recalled(self, page: str) -> dict[str, str]:
        return (self.remembered[SHARED] if page in LOG_PAGES else {}) | self.remembered[page]

    def shared_settings(self, source: tuple[Kind, str]) -> dict[str, str]:
        """What the log pages remember in common for a source, whether or not it is on show."""
        scopes = self.remembered if source == self.view.source else self._other_logs.get(source, {})
        return scopes.get(SHARED, {})

    def assign(self, name: str, text: str | None, scope: str) -> None:
        """None leaves the setting to its default."""
        if text is None:
            self.remembered[scope].pop(name, None)
        else:
            self.remembered[scope][name] = text
        if scope == self.page or (scope == SHARED and self.page in LOG_PAGES):
            settings = {**self.view.settings, name: text}
            given = {name: text for name, text in settings.items() if text is not None}
            self.edit(replace(self.view, settings=given))

    def hold(self, name: str, text: str, scope: str) -> None:
        """Keeps a default as if it had been chosen. The page looks the same, so it is no edit."""
        self.view = replace(self.view, settings={**self.view.settings, name: text})
        self.remembered[scope][name] = text

    def unset(self, *names: str) -> None:
        """Leaves these settings of the page to their defaults."""
        kept = {name: text for name, text in self.view.settings.items() if name not in names}
        self.view = replace(self.view, settings=kept)
        self.unclaimed = self.unclaimed.difference(names)
        for name in names:
            self.remembered[self.page].pop(name, None)
            self.remembered[SHARED].pop(name, None)

    def rename(self, old: str, new: str) -> None:
        """Gives a link's setting the name by which a control knows it."""
        if old in self.view.settings and old != new:
            text = self.view.settings[old]
            self.unset(old)
            self.view = replace(self.view, settings={**self.view.settings, new: text})
            self.unclaimed.add(new)

    def choose(self, kind: Kind, name: str = "", undoable: bool = True) -> None:
        if self.view.source != (kind, name):
            self.edit(replace(self.view, source=(kind, name), settings={}), undoable)
            if self.page in LOG_PAGES:
                self.view = replace(self.view, settings=self.recalled(self.page))

    def set_scenario(self, scenario: "Scenario") -> None:
        """An edited scenario is as private as it was."""
        self.edit(replace(self.view, scenario=scenario))

    def start_from(self, scenario: "Scenario", settings: dict[str, str]) -> None:
        """A built-in scenario, with none of the settings that were chosen for the last one."""
        self.edit(View(self.page, self.view.source, scenario, False, settings))
        self._forget_simulation()

    def forget_upload(self) -> None:
        """With everything that was made from it."""
        scenario = default_scenario() if self.view.scenario_is_private else self.view.scenario
        self.edit(View(self.page, default_source(), scenario), undoable=False)
        self.upload, self.upload_notice, self.drawn = None, "", Drawn()
        self.upload_view, self.private_links, self._memos = None, {}, {}
        self._other_logs.pop(UPLOAD, None)
        for is_amount in (False, True):
            self.other_rewards.pop(("upload", is_amount), None)
            self.policies_tried.pop((UPLOAD, is_amount), None)
        if self.remembered["plan"].get(PLAN_ORIGIN) == "upload":
            self.forget_plan()

    def forget_plan(self) -> None:
        self.remembered.pop("plan", None)
        self.other_rewards.clear()
        if self.page == "plan":
            self.edit(replace(self.view, settings={}))

    def memo(self, name: str, size: int = 1) -> Memo:
        """Results for this visitor alone. They may come from an upload, and so go with it."""
        return self._memos.setdefault(name, Memo(size))

    def reject(self, name: str, text: str, reason: str) -> None:
        self.link_problems.append(links.rejection(name, text, reason))


def current() -> Visit:
    if "visit" not in st.session_state:
        st.session_state.visit = Visit()
    visit: Visit = st.session_state.visit
    return visit
