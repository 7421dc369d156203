"""The keys of a settings file, which follow from the options' own declarations."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from difflib import get_close_matches
from functools import cache
from inspect import signature
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from banditcore.errors import InputError
from banditcore.logs.options import OPTIONS, LogOptions

JUDGE_BY = "judge_by"  # another metric, made the main one once the log is read
MAIN_KEYS = ("reward", "successes", "rate")
DATES = ("since", "until", "exclude")
METRIC_KEYS = ("reward", "goal", "guardrail", "ignore")  # a group's are applied once it is read
FILES = tuple(name for name, option in OPTIONS.items() if option.metadata["kind"] == "file")
_SELECTIONS = (*DATES, "exclude_arm")  # of `read_log`, and applied once the groups are known


@cache
def analysis_keys() -> dict[str, Any]:
    """The keywords of `analyze`, with their types."""
    from banditcore.analysis import analyze

    hints, parameters = get_type_hints(analyze), signature(analyze).parameters.values()
    return {each.name: hints[each.name] for each in parameters if each.kind is each.KEYWORD_ONLY}


def group_keys() -> list[str]:
    """An option of `analyze` is one of these once its type allows a mapping from groups."""
    by_group = (key for key, hint in analysis_keys().items() if any(map(_is_by_group, _arms(hint))))
    return [*METRIC_KEYS, *by_group, *_SELECTIONS]


def checked(key: str, value: Any, in_group: bool) -> Any:
    """The value as its option takes it. An error's message completes "In FILE, ..."."""
    hints = get_type_hints(LogOptions) | analysis_keys() | {JUDGE_BY: str}
    if key not in hints:
        similar = "".join(f" Did you mean “{each}”?" for each in get_close_matches(key, hints, 1))
        raise InputError(f"“{key}” is not an option.{similar}")
    if in_group and key not in group_keys():
        raise InputError(
            f"“{key}” is for the whole log. A group can set {', '.join(group_keys())}."
        )
    arms = [arm for arm in _arms(hints[key]) if not _is_by_group(arm)]
    # TOML has dates and numbers of its own, and an arm called 2 is easily left without quotes.
    for spelling in (value, _as_text(value)):
        for arm in arms:
            with suppress(TypeError):
                return _as_type(arm, spelling)
    raise InputError(f"“{key}” takes {_described(arms[0])}, not {value!r}.")


def _arms(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _is_by_group(hint: Any) -> bool:
    return get_origin(hint) is Mapping and get_args(hint)[0] == str | None


def _as_text(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_as_text, value))
    return str(value) if isinstance(value, date) or type(value) in (int, float) else value


def _as_type(hint: Any, value: Any) -> Any:
    origin, inner = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        for arm in inner:
            with suppress(TypeError):
                return _as_type(arm, value)
    elif origin and isinstance(value, dict) and len(inner) == 2 and origin is not tuple:
        return {name: _as_type(inner[1], each) for name, each in value.items()}
    elif origin and isinstance(value, list) and origin not in (Mapping, dict):
        items = [_as_type(inner[0], each) for each in value]
        return tuple(items) if origin is tuple else items
    elif hint is float and type(value) is int:
        return float(value)
    elif type(value) is hint or (isinstance(value, str) and _takes_text(hint, value)):
        return value
    raise TypeError


def _takes_text(hint: Any, text: str) -> bool:
    return hint in (object, Any) or (get_origin(hint) is Literal and text in get_args(hint))


def _described(hint: Any) -> str:
    plain = {bool: "true or false", float: "a number", int: "a whole number"}
    return "numbers in brackets" if get_origin(hint) is tuple else plain.get(hint, "text in quotes")
