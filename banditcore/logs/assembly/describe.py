"""The sentence that says how a log was read."""

import numpy as np

from banditcore.history import History
from banditcore.history.provenance import Reading
from banditcore.text.numbers import plural

_SHAPES = {
    "states": "states",
    "events": "events",
    "counts": "counts",
    "totals": "running totals",
}
_COUNTED = ("pulls", "successes", "failures", "rate", "variance", "sd", "squares")
_PRIOR_SOURCES = {"default": "assumed", "log": "from the log", "user": "as given"}


def sentence(history: History, reading: Reading, formats: list[str]) -> str:
    roles = reading.roles
    source = " and ".join(dict.fromkeys(formats))
    if len(formats) > 1:
        source = f"{len(formats)} {source} files"
    arms = f"{plural(len(history.arms), 'arm')} (“{roles['arm']}”)"
    if history.groups[0] is not None:
        named_by = roles.get("group", roles["arm"])
        arms += f" in {plural(len(history.group_names), 'group')} (“{named_by}”)"
    if history.records is not None and history.records.segment is not None:
        arms += (
            f", within {plural(len(history.records.segments), 'segment')} (“{roles['segment']}”)"
        )
    measures = ("reward",) if reading.shape == "events" else _COUNTED
    used = [f"“{roles[role]}”" for role in measures if role in roles and reading.shape != "states"]
    if history.logs_beliefs:
        used = ["μ and σ" if history.is_amount else "α and β"]
    shape = _SHAPES[reading.shape] + (f" ({', '.join(used)})" if used else "")
    if "unit" in roles:
        arms += f", with visitors' ids (“{roles['unit']}”)"
    if reading.order != "file":
        column = roles.get(reading.order)
        order = f"ordered by “{column}”" if column else "one file a step"
    elif reading.shape != "events" and reading.rows <= len(history.arms):
        order = "one row an arm"
    else:
        order = "in file order, as there is no time column"
    skipped = f"; {plural(reading.skipped.count, 'row')} skipped" if reading.skipped.count else ""
    if history.is_amount:
        scale = ", with rewards as amounts"
    elif reading.prior_source == "default" and not history.logs_beliefs:
        scale = ""  # the counts do not depend on it, and the leaderboard names the one that ranks
    else:
        scale = f", with {_prior(history)} {_PRIOR_SOURCES[reading.prior_source]}"
    goal = " Less is better." if history.goal == "minimize" else ""
    return (
        f"Read {plural(reading.rows, 'row')} of {source} as {shape} of {arms}, {order}"
        f"{scale}{skipped}.{goal}"
    )


def _prior(history: History) -> str:
    priors = np.unique(np.c_[history.prior_alpha, history.prior_beta], axis=0)
    shown = [f"Beta({alpha:g}, {beta:g})" for alpha, beta in priors[:3]]
    if len(priors) == 1:
        return f"the prior {shown[0]}"
    return f"the priors {' and '.join(shown)}" if len(priors) == 2 else "each arm's own prior"
