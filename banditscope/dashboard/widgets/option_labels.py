"""The label of each option's control, by which pages name it in the core's messages."""

from typing import Any

from banditcore.logs.guardrails import Guardrail
from banditcore.planning.setup import SETTINGS
from banditcore.text.dates import moment_text, spans_text
from banditcore.text.names import listed
from banditcore.text.numbers import plural
from banditcore.text.options import Option

# Any other option's label is its name, capitalised.
_LABELS = {
    "alpha": "α",
    "beta": "β",
    "mu": "μ",
    "sigma": "σ",
    "unit": "Visitor id",
    "sd": "Standard deviation",
    "arm_columns": "One column an arm",
    "goal": "Better is",
    "amounts": "Rewards are",
    "percent": "The mean reward is in",
    "wide": "The arms are",
    "totals_row": "Rows of totals are called",
    "file_arms": "Files or sheets are",
    "overlap": "Times that come twice are",
    "split_arms": "“price:low” is",
    "success_value": "A success is the value",
    "missing_code": "Codes for a missing reward",
    "pull_event": "Event type of a pull",
    "success_event": "Event type of a success",
    "exclude_arm": "Arms to leave out",
    "where": "Rows that count",
    "event_id": "Pull id",
    "crossed": "A visitor in two arms",
    "among_buyers": "The reward is judged",
    "on": "Join on",
    "window": "Reward window",
    "combine": "Several rewards are",
    "ignore_unmatched": "Unmatched rewards are",
    "join_encoding": "Encoding of the rewards",
    "time": "Time or step",
    "rate": "Mean reward",
    "cumulative": "Counts are",
    "add_prior": "α and β are stored",
    "missing_as_zero": "A missing reward is",
    "nulls_missing": "“null” as an arm or group is",
    "merge_similar": "“Red” and “red” are",
    "dates": "01/02/2024 is",
    "decimal": "The decimal mark is",
    "threshold": "A success is a reward above",
    "lag": "Update lag, in steps",
    "tolerance": "Risk you can accept",
    "ends": "Planned end",
    "exclude": "Leave out",
    **{name: setting.label for name, setting in SETTINGS.items()},
}


def label(name: str) -> str:
    return _LABELS.get(name, name.replace("_", " ").capitalize())


def as_control(option: Option) -> str:
    return f"the “{label(option.name)}” setting"


# What a button says that sets an option to one of a few values.
_ACTIONS: dict[tuple[str, Any], str] = {
    ("goal", "maximize"): "Take more as better",
    ("goal", "minimize"): "Take less as better",
    ("combine", "sum"): "Add up each visitor's rewards",
    ("combine", "mean"): "Average each visitor's rewards",
    ("combine", "max"): "Count each visitor's largest reward",
    ("combine", "first"): "Count each visitor's first reward",
    ("combine", "last"): "Count each visitor's last reward",
    ("crossed", "first"): "Count them under their first arm",
    ("crossed", "drop"): "Leave out visitors in two arms",
    ("missing_as_zero", True): "Count missing rewards as zero",
    ("ignore_unmatched", True): "Ignore unmatched rewards",
    ("add_prior", True): "Add the prior",
    ("delay", "0"): "Rewards arrive at once",
    ("served_by", "thompson"): "Declare Thompson sampling",
    ("segment", ""): "Ignore the segments",
}


def as_action(option: Option) -> str:
    """What a button says that sets the option to its value. Of a list, the last is what is new."""
    name, value = option
    values = [str(each) for each in (value if isinstance(value, list | tuple) else [value])] or [""]
    last = values[-1]
    if fixed := _ACTIONS.get((name, value if isinstance(value, bool) else last)):
        return fixed
    match name:
        case "exclude":
            return f"Leave out {spans_text(values)}"
        case "exclude_arm":
            return f"Leave out {listed(values)}"
        case "since" | "until":
            return f"Count {'from' if name == 'since' else 'up to'} {moment_text(last)}"
        case "guardrail":
            column, goal, margin = Guardrail.parse(last)
            way = "rise" if goal == "minimize" else "fall"
            if margin:
                return f"Let {column} {way} by up to {100 * margin:g}%"
            return f"Guard against a {way} in {column}"
        case "delay":
            unit = "day" if last.endswith("d") else "step"
            return f"Allow a delay of {plural(float(last.removesuffix('d')), unit)}"
        case "planned_split":
            return "Accept this split as planned"
    verbs = {
        "segment": f"Compare within {' and '.join(values)}",
        "covariate": f"Adjust for {last}",
        "ignore": f"Ignore {last}",
        "where": f"Count only {last.replace('!=', ' ≠ ')}",
        "unit": f"Count each {last} once",
        "propensity": f"Weigh by {last}",
        "cap": f"Cap at {last}",
    }
    return verbs.get(name, f"Set {label(name)} to {last}")
