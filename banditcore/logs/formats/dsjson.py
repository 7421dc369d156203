"""Vowpal Wabbit's DSJSON: one decision a line, with keys in either letter case."""

import re
import statistics
from typing import Any

from banditcore.errors import InputError
from banditcore.logs.formats.json_records import Record
from banditcore.logs.tables.table import Table

_LABELS = {"_label_cost", "_labelindex", "_label_action"}
_OTHER_KINDS = {"_outcomes", "_slots", "_label_ca"}
# The text format: `shared | features` opens an example, and `action:cost:probability |` is a label.
_TEXT_START = re.compile(r"\s*(?:(?:ccb |slates )?shared [^|\n]*)?\|[^\n]*\n")
_TEXT_LABEL = re.compile(r"(?:ca )?[\d.]+:-?[\d.e-]+:[\d.e-]+ [^|\n]*\|")
_DEPENDENCE_Z = 4  # standard errors of a correlation
_ADVICE = "Export one row for each action that was shown, with its reward."


def is_dsjson(record: Record) -> bool:
    return any(key.lower() in _LABELS | _OTHER_KINDS for key in record)


def refuse_vw_text(head: str, file: str) -> None:
    is_multiline = _TEXT_START.match(head) and (
        head.startswith(("ccb ", "slates ")) or any(map(_TEXT_LABEL.match, head.split("\n", 500)))
    )
    if is_multiline or _TEXT_LABEL.match(head):
        raise InputError(
            f"{file} is in Vowpal Wabbit's text format, which is not read, though DSJSON is. "
            + _ADVICE
        )


def reward_of_no_cost(sample: list[Record], table: Table) -> float:
    """A cost is usually minus a reward. Where costs run from 0 to 1, they are losses."""
    costs = [cost for record in sample if (cost := _number(_lowered(record).get("_label_cost")))]
    if not (costs and all(0 < cost <= 1 for cost in costs)):
        return 0
    table.note("Costs run from 0 to 1, so a cost of 0 is read as a success, and 1 as a failure.")
    return 1


def least_kept_share(sample: list[Record], table: Table) -> float | None:
    """The lowest 1 − `pdrop`, if `pdrop` depends on the cost, where plain counts mislead."""
    pairs = [
        (_kept_share(fields), cost)
        for fields in map(_lowered, sample)
        if (cost := _number(fields.get("_label_cost"))) is not None and abs(cost) < 1e100
    ]
    try:
        correlation = statistics.correlation(*zip(*pairs, strict=True)) if pairs else 0
    except statistics.StatisticsError:  # one of them is constant
        return None
    if not abs(correlation) * len(pairs) ** 0.5 > _DEPENDENCE_Z:
        return None
    table.note(
        "The chance that a decision was dropped before logging (pdrop) depends on its reward, so "
        "each is weighted by 1 / (1 − pdrop), scaled so that the heaviest counts as one pull."
    )
    return min(share for share, _ in pairs)


def _kept_share(fields: Record) -> float:
    dropped = _number(fields.get("pdrop")) or 0
    return 1 - dropped if 0 <= dropped < 1 else 1


def dsjson_events(record: Record, table: Table, base: float, scale: float | None) -> list[Record]:
    """The pull that a line records, if any. The reward is `base` minus the cost.

    With `scale`, from `least_kept_share`, it is a weighted count instead.
    """
    fields = _lowered(record)
    context = _lowered(fields.get("c"))
    _refuse_other_kinds(fields, context, table.name)
    if fields.get("_skiplearn"):
        table.note("Lines marked _skipLearn were left out: those decisions were never shown.")
        return []
    if not fields.keys() & _LABELS and (
        "rewardvalue" in fields or any("checkpoint" in key for key in fields)
    ):
        table.note("Checkpoints, and rewards that belong to no decision, were left out.")
        return []
    if _number(fields.get("pdrop")) and scale is None:
        table.note(
            "Some decisions were dropped at random before logging (pdrop), so the counts are of a "
            "sample, in which busy times weigh less."
        )
    index, cost = _number(fields.get("_labelindex")), _number(fields.get("_label_cost"))
    if index is None:  # `_labelIndex` counts from 0, and `_label_Action` from 1
        index = (_number(fields.get("_label_action")) or 0) - 1
    event = {
        "timestamp": fields.get("timestamp"),
        "arm": _arm(context.get("_multi", fields.get("_multi")), index),
        "reward": fields.get("_label_cost") if cost is None else base - cost,
        "propensity": fields.get("_label_probability"),
        "event_id": fields.get("eventid"),
    }
    if scale is None or cost is None:
        return [event]
    weight, reward = scale / _kept_share(fields), base - cost
    sums = {"pulls": weight, "successes": weight * reward, "squares": weight * reward * reward}
    counts = {f"period_{name}": value for name, value in sums.items()}
    return [{"timestamp": event["timestamp"], "arm": event["arm"], **counts}]


def _refuse_other_kinds(fields: Record, context: Record, file: str) -> None:
    if "_label_ca" in fields:
        raise InputError(
            f"{file} is a Vowpal Wabbit log of continuous actions (CATS), which has no arms. "
            "Cut the actions into ranges, and export one row a decision."
        )
    if "_outcomes" in fields or "_slots" in fields or "_slots" in context:
        kind = "slates" if "_label_cost" in fields else "conditional contextual bandits (CCB)"
        raise InputError(
            f"{file} is a Vowpal Wabbit log of {kind}, which fill several slots in one decision. "
            f"{_ADVICE} Make the slot its group."
        )


def _arm(actions: Any, index: float) -> Any:
    """An action's place can change between lines, so it is known by its name or its features."""
    if not (index >= 0 and index % 1 == 0):
        return None
    if not isinstance(actions, list):
        return int(index) + 1
    if index >= len(actions):
        return None
    action = actions[int(index)]
    fields = _lowered(action)
    name = fields["_tag"] if "_tag" in fields else _lowered(fields.get("i")).get("id")
    if name is not None:
        return name
    return ", ".join(sorted(_features(action))) or int(index) + 1


def _features(value: Any, key: str = "") -> list[str]:
    if isinstance(value, dict):
        inner = [item for item in value.items() if item[0] == "_text" or item[0][:1] != "_"]
        return [text for name, cell in inner for text in _features(cell, name)]
    if isinstance(value, list):
        if any(isinstance(item, dict | list) for item in value):
            return [text for item in value for text in _features(item, key)]
        value = " ".join(map(str, value))
    return [f"{key}={value}"]


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _lowered(value: Any) -> Record:
    return {key.lower(): cell for key, cell in value.items()} if isinstance(value, dict) else {}
