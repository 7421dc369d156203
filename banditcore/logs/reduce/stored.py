"""The reduced log: a stored format, which every later release must read with no options.

Version 1 has `period` or `step`, `group` if any, `arm`, `period_pulls`, `period_successes`,
`missing_rewards`, and `prior_alpha` and `prior_beta` if a prior was given. Version 2 adds
`segment`, `period_squares`, `goal` and `dated_by`, each only where needed. A name that begins with
one of `'=+-@` follows an apostrophe, so that no spreadsheet runs it.
"""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from banditcore.logs.assembly.assemble import MAX_FOUND_SEGMENTS
from banditcore.logs.cells.ids import ArmName
from banditcore.logs.options import LogOptions
from banditcore.logs.reduce.chunks import added
from banditcore.logs.roles import Layout


def stored_table(
    sums: pd.DataFrame,
    names: list[ArmName],
    segments: list[str],
    key: str,
    layout: Layout,
    options: LogOptions,
    has_cohorts: bool,
) -> pd.DataFrame:
    has_segments = 1 < len(segments) <= MAX_FOUND_SEGMENTS or bool(options.each("segment"))
    if not has_segments:
        sums = added([sums.assign(segment=0)])
    periods = sums["period"].to_numpy()
    columns: dict[str, Any] = (
        {"period": periods.view("datetime64[s]")} if key == "time" else {"step": periods}
    )
    if any(group for group, _ in names):
        columns["group"] = _guarded(group for group, _ in names)[sums["arm"]]
    columns["arm"] = _guarded(arm for _, arm in names)[sums["arm"]]
    if has_segments:
        columns["segment"] = _guarded(segments)[sums["segment"]]
    counts = {"period_pulls": "pulls", "period_successes": "successes"}
    counts |= {"period_squares": "squares"} if layout.is_amount else {}
    for column, name in (counts | {"missing_rewards": "missing"}).items():
        values = sums[name].to_numpy()
        is_whole = not (values % 1).any() and np.abs(values).max() < 2**53
        columns[column] = values.astype(np.int64) if is_whole else values
    if layout.goal == "minimize":
        columns["goal"] = layout.goal
    if has_cohorts:
        columns["dated_by"] = "first pull"
    if options.prior and not layout.is_amount:
        columns["prior_alpha"], columns["prior_beta"] = options.prior
    return pd.DataFrame(columns)


def _guarded(names: Iterable[str]) -> np.ndarray:
    return np.array([re.sub("^(?=['=+@-])", "'", name) for name in names], object)
