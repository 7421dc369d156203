"""What the user declares about a test, because no log can show it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import date
from numbers import Real
from typing import Any, Self

import numpy as np

from banditcore.decision.design_names import DESIGNS
from banditcore.errors import InputError
from banditcore.text.durations import DAY
from banditcore.text.options import Message, Option
from banditcore.text.spans import seconds_in

MIN_DAYS = 7.0
AT_THE_END = "end"
_NUMBER = re.compile(r"\d+(\.\d+)?")


@dataclass(frozen=True)
class Settings:
    """One group's. None is not declared. A `control` of "" says that there is none.

    `delay` is in seconds, or in steps in a log without dates. `ends` is the start of the last
    planned day, in seconds since 1970, or minus infinity if the log has reached its end.
    An empty `planned_split` is an even one. `design` and `floor` split the traffic from now on.
    """

    control: str | None = None
    min_days: float = MIN_DAYS
    delay: float | None = None
    ends: float | None = None
    planned_split: Mapping[str, float] | None = None
    design: str | None = None
    floor: float = 0.0

    @classmethod
    def by_group(cls, groups: tuple[str | None, ...], has_dates: bool, **given: Any) -> list[Self]:
        """Each value is for all groups, or a mapping from the groups that it names."""
        shared, own = dict[str, Any](), dict[str | None, dict[str, Any]]()
        for name in (each.name for each in fields(cls)):
            value: Any = given.get(name)
            if not _is_by_group(name, value):
                shared |= _parsed(name, value, has_dates)
                continue
            if unknown := set(value).difference(groups):
                missing = f"The log has no group {min(map(str, unknown))!r} to give "
                raise InputError(Message(missing, Option(name), "."))
            for group, each in value.items():
                own.setdefault(group, {}).update(_parsed(name, each, has_dates))
        usual = cls(**shared)
        return [cls(**shared | own[group]) if group in own else usual for group in groups]


def _is_by_group(name: str, value: object) -> bool:
    if not isinstance(value, Mapping):
        return False
    return name != "planned_split" or not all(isinstance(v, int | float) for v in value.values())


def _parsed(name: str, value: Any, has_dates: bool) -> dict[str, Any]:
    if value is None or (value == "" and name != "control"):
        return {}
    parse = {
        "control": str,
        "min_days": _days,
        "delay": lambda span: _delay(span, has_dates),
        "ends": lambda day: _end(day, has_dates),
        "planned_split": _split,
        "design": _design,
        "floor": _floor,
    }[name]
    return {name: parse(value)}  # type: ignore[operator]


def _refused(name: str, takes: str, value: object) -> InputError:
    return InputError(Message(Option(name), f" takes {takes}, not “{value}”."))


def _days(value: Any) -> float:
    if not _NUMBER.fullmatch(str(value).strip()):
        raise _refused("min_days", "a number of days, 0 or more", value)
    return float(value)


def _design(name: Any) -> str:
    if str(name) not in DESIGNS:
        raise _refused("design", f"one of {', '.join(DESIGNS)}", name)
    return str(name)


def _floor(share: Any) -> float:
    if not (isinstance(share, Real) and 0 <= float(share) <= 0.5):
        raise _refused("floor", "each arm's least share of traffic, from 0 to 0.5", share)
    return float(share)


def _delay(span: Any, has_dates: bool) -> float:
    text = str(span).strip()
    if re.fullmatch(r"0+(\.0+)? *[a-z]*|0:00:00", text):
        return 0.0
    if has_dates:
        return seconds_in(span, "delay")
    if not _NUMBER.fullmatch(text):
        raise _refused("delay", "a number of steps in a log without dates", span)
    return float(text)


def _end(day: Any, has_dates: bool) -> float:
    text = str(day).strip()
    if text.lower() == AT_THE_END:
        return -math.inf
    try:
        last = date.fromisoformat(text[:10] if isinstance(day, date) else text)
    except ValueError:
        raise _refused("ends", f"a date such as 2026-03-28, or “{AT_THE_END}”", day) from None
    if not has_dates:
        advice = "The log has no dates. If the test has reached its planned end, say so with "
        raise InputError(Message(advice, Option("ends", AT_THE_END), "."))
    return float(np.datetime64(last, "D").astype(np.int64) * DAY)


def _split(value: Any) -> dict[str, float]:
    """Shares need not add up to 1: 90 and 10 will do."""
    if isinstance(value, Mapping):
        pairs = list(value.items())
    elif str(value).strip().lower() == "even":
        return {}
    else:
        found = re.findall(r" *(.+?) *= *([\d.]+) *%? *(?:,|$)", str(value))
        pairs = found if len(found) == len(re.findall(r"=[^=,]*(?:,|$)", str(value))) else []
    try:
        shares = {str(arm): float(share) for arm, share in pairs}
    except (TypeError, ValueError):
        shares = {}
    if len(shares) < 2 or not all(0 < share < math.inf for share in shares.values()):
        raise _refused("planned_split", "“even”, or shares such as control=0.9,B=0.1", value)
    return shares
