"""The view settings that reach `analyze`. Every log page has them, whether or not it draws them."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import streamlit as st

from banditcore.checks.serving import Serving
from banditcore.errors import InputError
from banditscope.dashboard.runtime.sources import Source
from banditscope.dashboard.state import links, visit
from banditscope.dashboard.widgets import controls
from banditscope.dashboard.widgets.option_labels import label
from banditscope.demos import DEMOS

if TYPE_CHECKING:
    from banditcore.history import History

Value = TypeVar("Value")

MAX_CONTROLS_OFFERED = 500
_POLICIES = {"unknown": "Another policy, or unknown", "thompson": "Thompson sampling"}


def serving(source: Source, hidden: bool) -> dict[str, Any]:
    """The declared serving policy, as keywords of `analyze`."""
    known = DEMOS[source.name].serving if source.kind == "demo" else None
    if stored := source.stored("served_by"):
        known = Serving(stored, source.stored("floor") or 0.0, source.stored("lag") or 0.0)
    both: dict[str, Any] = {"shared": True, "hidden": hidden}
    help = "Declare Thompson sampling to check that the traffic follows the beliefs."
    default = known.policy if known else "unknown"
    policy = controls.pick("served_by", label("served_by"), _POLICIES, default, help=help, **both)
    if policy == "unknown":
        return {"served_by": None, "floor": 0.0, "lag": 0.0} if stored else {}
    floor, lag = (float(known.floor), float(known.lag)) if known else (0.0, 0.0)
    both["format"] = "%g"
    help = "Each arm's least share of traffic: 0.02 is 2%."
    floor = controls.number(
        "served_floor", "Traffic floor", 0.0, 0.5, floor, step=0.01, help=help, **both
    )
    help = "How many steps of the log old the belief in use may be."
    lag = controls.number("lag", label("lag"), 0.0, 1e12, lag, step=1.0, help=help, **both)
    return {"served_by": policy, "floor": floor, "lag": lag}


class ByGroup(dict[str | None, Value]):
    """Never changed once it is made, so that it can be part of a memo's key."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def setting_name(setting: str, group: str | None) -> str:
    """Each group has its own tolerance and control, since their rates and arms differ."""
    return setting if group is None else f"{setting}.{group}"


def address_to(group: str | None) -> None:
    """A link's plain `tolerance` or `control` is for the group on show."""
    for setting in ("tolerance", "control"):
        visit.current().rename(setting, setting_name(setting, group))


def tolerances(source: Source) -> ByGroup[float]:
    """Those that the visitor has set, over those of the log's settings file."""
    largest = 1e12 if source.history.is_amount else math.nextafter(1, 0)
    given = _given(
        source,
        "tolerance",
        lambda _, text: links.read_number(text, 1e-300, largest),
        links.write_number,
    )
    stored = {group: source.stored("tolerance", group) for group in source.history.group_names}
    return ByGroup({group: each for group, each in stored.items() if each} | given)


def control_arms(source: Source, default: str | None) -> dict[str, Any]:
    """As a keyword of `analyze`. `default` is for the groups where the visitor chose none."""

    def read(group: str | None, text: str) -> str:
        if text and text not in source.group(group).arms:
            raise InputError("there is no such arm")
        return text

    chosen = _given(source, "control", read, str)
    others = {} if default is None else dict.fromkeys(source.history.group_names, default)
    return {"control": ByGroup(others | chosen)} if chosen else {}


def _given(
    source: Source,
    setting: str,
    read: Callable[[str | None, str], Value],
    write: Callable[[Value], str],
) -> ByGroup[Value]:
    def written(value: Value | None) -> str | None:
        return None if value is None else write(value)

    settings, found = visit.current().view.settings, ByGroup[Value]()
    for group in source.history.group_names:
        if (name := setting_name(setting, group)) in settings:
            reader: Callable[[str], Value | None] = partial(read, group)
            value = controls.control(
                None, name, "", None, reader, written, shared=True, hidden=True
            )
            if value is not None:
                found[group] = value
    return found


def pick_control(history: "History", group: str | None) -> None:
    """Only draws the choice, which `control_arms` has already read."""
    name, arms = setting_name("control", group), history.arms
    chosen = controls.given(name)
    offered = [arms[arm] for arm in sorted(history.most_served(MAX_CONTROLS_OFFERED))]
    labels = {None: "Automatic", "": "No control"} | {arm: arm for arm in [*offered, chosen] if arm}
    # A browser reports the label, so an arm must not share one with the two choices before it.
    labels |= {arm: f"“{arm}”" for arm in (labels[None], labels[""]) if arm in labels}
    texts = list(labels)
    controls.bind(
        st.selectbox,
        "control",
        label("control"),
        texts.index(chosen),
        lambda place: controls.assign(name, texts[place], shared=True),
        options=range(len(texts)),
        format_func=lambda place: labels[texts[place]],
        help="The arm that you would keep otherwise. Lifts are measured over it. Automatic takes "
        "an arm named control, baseline or the like.",
    )
