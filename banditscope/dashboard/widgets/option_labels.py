"""The label of each option's control, by which pages name it in the core's messages."""

from banditcore.planning.setup import SETTINGS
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
    "overlap": "Times that two files hold are",
    "pull_event": "Event type of a pull",
    "success_event": "Event type of a success",
    "exclude_arm": "Arms to leave out",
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
    **{name: setting.label for name, setting in SETTINGS.items()},
}


def label(name: str) -> str:
    return _LABELS.get(name, name.replace("_", " ").capitalize())


def as_control(option: Option) -> str:
    return f"the “{label(option.name)}” setting"
