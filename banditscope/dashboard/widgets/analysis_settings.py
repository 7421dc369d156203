"""The view settings that reach `analyze`. Every log page has them, whether or not it draws them."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import streamlit as st

from banditcore.checks.serving import Serving
from banditcore.decision.design_names import DESIGNS
from banditcore.errors import InputError
from banditcore.text.options import Option, spell
from banditscope.dashboard.runtime import served_settings
from banditscope.dashboard.runtime.sources import Source
from banditscope.dashboard.state import links, visit
from banditscope.dashboard.state.log_view import LogView
from banditscope.dashboard.widgets import controls
from banditscope.dashboard.widgets.option_labels import as_control, label
from banditscope.demos import DEMOS

if TYPE_CHECKING:
    from banditcore.history import History

Value = TypeVar("Value")

MAX_CONTROLS_OFFERED = 500
_BY_GROUP = ("control", "ends", "min_days", "delay", "planned_split", "design")
OPTIONS = (*_BY_GROUP, "served_by", "floor")
# A simulation's link has a `delay` and a `floor` of its own.
_LINK_NAMES = {"delay": "reward_delay", "floor": "served_floor"}
_POLICIES = {"unknown": "Another policy, or unknown", "thompson": "Thompson sampling"}


def serving(source: Source, hidden: bool) -> dict[str, Any]:
    """The declared serving policy and floor, as keywords of `analyze`."""
    known = DEMOS[source.name].serving if source.kind == "demo" else None
    if stored := source.stored("served_by"):
        known = Serving(stored, 0.0, source.stored("lag") or 0.0)
    both: dict[str, Any] = {"shared": True, "hidden": hidden}
    help = "Declare Thompson sampling to check that the traffic follows the beliefs."
    default = known.policy if known else "unknown"
    policy = controls.pick("served_by", label("served_by"), _POLICIES, default, help=help, **both)
    both["format"] = "%g"
    usual = float(source.stored("floor") or (known.floor if known else 0.0))
    help = "0.02 is 2%. It holds for the next split, the forecast and the check of the traffic."
    floor = controls.number(
        "served_floor", label("floor"), 0.0, 0.5, usual, step=0.01, help=help, **both
    )
    options: dict[str, Any] = {"floor": floor} if floor or usual else {}
    if policy == "unknown":
        return options | ({"served_by": None, "lag": 0.0} if stored else {})
    help = "How many steps of the log old the belief in use may be."
    lag = float(known.lag) if known else 0.0
    lag = controls.number("lag", label("lag"), 0.0, 1e12, lag, step=1.0, help=help, **both)
    return options | {"served_by": policy, "lag": lag}


class ByGroup(dict[str | None, Value]):
    """Never changed once it is made, so that it can be part of a memo's key."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def setting_name(option: str, group: str | None) -> str:
    """Each group has its own, since their rates, arms and dates differ."""
    name = _LINK_NAMES.get(option, option)
    return name if group is None else f"{name}.{group}"


def address_to(group: str | None) -> None:
    """A link's plain `tolerance`, `control` or the like is for the group on show."""
    for option in ("tolerance", *_BY_GROUP):
        visit.current().rename(setting_name(option, None), setting_name(option, group))


def assign(group: str | None, option: Option) -> None:
    """From a callback. An empty text is kept where it has a settings file's value to overrule."""
    name, text = option.name, str(option.value)
    if name not in _BY_GROUP:
        return controls.assign(_LINK_NAMES.get(name, name), text, shared=True)
    log = visit.current().drawn.log
    is_needed = text or name == "control" or (log and _declared_elsewhere(log.source, group, name))
    controls.assign(setting_name(name, group), text if is_needed else None, shared=True)


def in_force(view: LogView, option: str) -> str:
    """As a link would write it. Empty where nothing is declared."""
    given = controls.given(setting_name(option, view.group))
    return _declared_elsewhere(view.source, view.group, option) if given is None else given


def _declared_elsewhere(source: Source, group: str | None, option: str) -> str:
    value = served_settings.analysis_options(source).get(option, source.stored(option, group))
    if isinstance(value, Mapping):
        return ", ".join(f"{arm}={share:g}" for arm, share in value.items())
    return "" if value is None else str(value)


def pick(view: LogView, option: str, labels: dict[str, str], help: str) -> None:
    """Only draws the choice, which `declared` has already read. A link may add one."""
    text = in_force(view, option)
    labels = labels | ({} if text in labels else {text: f"{text} (as given)"})
    controls.bind(
        st.selectbox,
        option,
        label(option),
        text,
        lambda chosen: assign(view.group, Option(option, chosen)),
        options=list(labels),
        format_func=labels.get,
        help=help,
    )


def pick_design(view: LogView) -> None:
    help = "How to split the traffic from now on. Automatic keeps a fixed split, or else samples."
    pick(view, "design", {"": "Automatic"} | DESIGNS, help)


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


def declared(source: Source, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """As keywords of `analyze`. `defaults` are for the groups where the visitor chose nothing."""
    options = {}
    for option in _BY_GROUP:
        if chosen := _given(source, option, partial(check, source, option=option), str):
            groups = source.history.group_names if defaults.get(option) is not None else ()
            options[option] = ByGroup(dict.fromkeys(groups, defaults.get(option)) | chosen)
    return options


def check(source: Source, group: str | None, text: str, *, option: str) -> str:
    """Gives the text back, or raises an InputError that says why the group cannot take it."""
    from banditcore.decision.settings import Settings

    try:
        (own,) = Settings.by_group((group,), source.history.time is not None, **{option: text})
    except InputError as error:
        raise InputError(spell(error, as_control)) from None
    for arm in filter(None, [own.control, *(own.planned_split or ())]):
        if arm not in source.group(group).arms:
            raise InputError(f"there is no arm {links.brief(arm)}")
    return text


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
    """Only draws the choice, which `declared` has already read."""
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
