"""Reader options that a visitor sets from a finding, on top of those that a log was read with."""

from collections.abc import Mapping
from typing import Any

from banditcore.logs.guardrails import Guardrail
from banditcore.logs.options import FURTHER_COLUMN_OPTIONS, LogOptions

# These only say how rows are counted, so any log can take them without being read again.
RECOUNTED = ("cap", "combine", "crossed")
REREAD = (
    *FURTHER_COLUMN_OPTIONS,
    "segment",
    "where",
    "unit",
    "propensity",
    "goal",
    "missing_as_zero",
    "ignore_unmatched",
    "add_prior",
)


def over(stated: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The options to read with. A column that gains a role loses the one that it had."""
    roles = (*FURTHER_COLUMN_OPTIONS, "segment")
    named = {_column(each) for role in roles for each in changes.get(role, ())}
    merged = dict(changes)
    for role in FURTHER_COLUMN_OPTIONS:
        given = LogOptions(**{role: stated.get(role)}).each(role)
        kept = [each for each in given if _column(each) not in named]
        if role in changes or kept != given:
            merged[role] = [*kept, *changes.get(role, ())]
    return merged


def _column(text: str) -> str:
    return Guardrail.parse(text).column
