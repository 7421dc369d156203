"""From an address to its view, and from a view to its address."""

import hmac
from collections.abc import Mapping, Sequence
from dataclasses import replace
from urllib.parse import urlencode

from banditcore.errors import InputError
from banditcore.simulation.presets import PRESETS
from banditscope.dashboard.runtime import served
from banditscope.dashboard.state import links, scenario_links
from banditscope.dashboard.state.view import LOG_PAGES, SIMULATION, UPLOAD, View, default_source
from banditscope.dashboard.state.visit import SHARED, Visit
from banditscope.demos import DEMOS

MAX_PRIVATE_LINKS = 500  # ten times what a browser's history holds
# In an address written before its page was drawn, which may so hold settings that it does not use.
DRAFT = "draft"
_SUBJECTS = ("demo", "log", "preset", "source")
# Added by mail and chat programs, and no part of the link.
_TRACKING = ("utm_", "fbclid", "gclid", "mc_")
_UPLOAD_IS_GONE = (
    "This address showed an uploaded log. An upload never enters a link, and is gone once it is "
    "forgotten or its tab is reloaded: upload the file again, or ask for its report."
)


def open_address(state: Visit, page: str, query: Mapping[str, Sequence[str]]) -> None:
    """An address decides the whole view. A bare page carries on from the last one."""
    query = {name: texts for name, texts in query.items() if not name.startswith(_TRACKING)}
    if not query:
        view = replace(state.view, page=page, settings=state.recalled(page))
        if page == "upload" and (state.has_upload or view.source == UPLOAD):
            view = replace(view, source=UPLOAD if state.has_upload else default_source())
        state.arrive(view)
        return
    is_draft = query.pop(DRAFT, None) is not None
    problems: list[str] = []
    try:
        view = _view_of(state, page, links.unseal(query), problems)
    except InputError as error:
        view = _without_subject(state.view, page)
        problems.append(str(error))
    state.arrive(view)
    for scope in (page, SHARED) if page in LOG_PAGES else (page,):
        state.remembered[scope].clear()
    state.link_problems, state.unclaimed = problems, set(() if is_draft else view.settings)


def _without_subject(last: View, page: str) -> View:
    """What a new visitor would see on this page. What it does not show stays as it was."""
    if page == "simulate":
        return View(page, last.source)
    source = default_source() if page in LOG_PAGES else last.source
    return replace(last, page=page, source=source, settings={})


def _view_of(state: Visit, page: str, values: dict[str, str], problems: list[str]) -> View:
    view = _without_subject(state.view, page)
    is_private = values.get("source") == "upload"
    if is_private:
        values = dict(state.private_links.get(values.pop("private", ""), values))
    named = {kind: values.pop(kind) for kind in _SUBJECTS if kind in values}
    if len(named) > 1:
        raise InputError("The link has both “{}” and “{}”, and can show only one.".format(*named))
    if "source" in named:
        _known("source", named["source"], ["simulation", "upload"])

    if "demo" in named:
        view = replace(view, source=("demo", _known("demo", named["demo"], list(DEMOS))))
    elif "log" in named:
        view = replace(view, source=("log", _known("log", named["log"], list(served.LOGS))))
    elif named.get("source") == "upload":
        is_derived = page in ("simulate", "plan")
        if is_derived or not state.has_upload:
            problems.append(_UPLOAD_IS_GONE)
        if not is_derived:
            view = replace(view, source=UPLOAD)
    elif named or (view.subject and any(map(scenario_links.is_setting, values))):
        name = named.get("preset")
        preset = None if name is None else PRESETS[_known("preset", name, list(PRESETS))].scenario
        given = {key: values.pop(key) for key in list(filter(scenario_links.is_setting, values))}
        scenario, reasons = scenario_links.read(given, preset)
        problems += [links.rejection(key, given[key], why) for key, why in reasons.items()]
        view = replace(view, scenario=scenario, scenario_is_private=is_private)
        # A trip to the simulator leaves the visitor's log on the log pages.
        if page != "simulate" or name or not state.arrivals:
            view = replace(view, source=SIMULATION)
        if page == "simulate" and name:
            values = scenario_links.opening_settings(name) | values
    if page in ("paths", "distances") and values.keys() & {"since", "until"}:
        # Released links give the window's ends apart.
        ends = values.pop("since", "start"), values.pop("until", "end")
        values.setdefault("steps", ",".join(ends))
    return replace(view, settings=values)


def _known(kind: str, name: str, known: list[str]) -> str:
    if name not in known:
        choices = f"This server has: {', '.join(known)}." if known else "This server has none."
        raise InputError(f"The link's {kind} {links.brief(name)} does not exist. {choices}")
    return name


def query_of(state: Visit, view: View) -> dict[str, str]:
    """A private view stays on the server, and its address holds only a key that is this visit's."""
    values = dict(view.settings)
    if view.subject == SIMULATION:
        values = {"source": "simulation", **view.scenario.to_settings(), **values}
    elif view.subject == UPLOAD:
        values = {"source": "upload", **values}
    elif view.subject:
        values = {view.source[0]: view.source[1], **values}
    if view.is_private and len(values) > 1:
        key = hmac.digest(state.secret, urlencode(values).encode(), "sha256").hex()[:12]
        state.private_links.pop(key, None)
        state.private_links[key] = values
        if len(state.private_links) > MAX_PRIVATE_LINKS:
            del state.private_links[next(iter(state.private_links))]
        values = {"source": "upload", "private": key}
    return links.seal(values) if values else {}


def draft_of(state: Visit) -> dict[str, str]:
    """The address of an edit. It stays in the history if the visitor leaves before the run ends."""
    query = query_of(state, state.view)
    return {DRAFT: "1", **query} if state.view.settings else query
