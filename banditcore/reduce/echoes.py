"""Rewards that were logged twice in a log with no ids: `logs.assembly.echoes`, from sums."""

import numpy as np
import pandas as pd

from banditcore.logs.assembly.echoes import MIN_ECHOES, TIMES_CHANCE
from banditcore.logs.cells.ids import ArmName
from banditcore.logs.rows.buffer import run_starts
from banditcore.reduce.odd_rows import Fields, names_of

_KEYS = ["group", "arm", "period"]


def echo_sums(fields: Fields, names: list[ArmName]) -> pd.DataFrame | None:
    """A batch's, by group, arm and period. None if its clock is too coarse to tell."""
    time = fields["time"].view(np.int64)
    if 2 * np.count_nonzero(run_starts(time)) < len(time):
        return None
    group = pd.factorize(np.array([group for group, _ in names], object))[0][fields["arm"]]
    order = np.lexsort([time, group])
    arm, rewards = fields["arm"][order], fields["successes"][order]
    is_paid = np.abs(rewards) > 0
    follows = ~run_starts(time[order], arm) & np.roll(is_paid, 1)
    repeats = follows & ~run_starts(rewards)
    rows = {"rows": repeats, "others": follows & ~repeats, "paid": is_paid, "unpaid": ~is_paid}
    sums = pd.DataFrame(rows).groupby([arm, fields["period"][order]]).sum()
    named = names_of(names, sums.index.get_level_values(0).to_numpy())
    period = sums.index.get_level_values(1).to_numpy()
    return sums.reset_index(drop=True).assign(group=named[:, 0], arm=named[:, 1], period=period)


def added_echoes(parts: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts).groupby(_KEYS, as_index=False).sum()


def echo_cells(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """As odd rows, in the arms that have far too many."""
    cells = added_echoes(parts)
    arm = cells.drop(columns="period").groupby(_KEYS[:2]).transform("sum")
    by_chance = arm["others"] * arm["paid"] / arm["unpaid"].clip(lower=1)
    cells = cells[(cells["rows"] > 0) & (arm["rows"] >= MIN_ECHOES + TIMES_CHANCE * by_chance)]
    unknown = dict.fromkeys(("trials", "sum", "squares"), np.nan)
    return cells[[*_KEYS, "rows"]].assign(record="duplicate", **unknown)
