"""Combining several rewards of one decision or visitor into one value."""

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers


def combine_rewards(rewards: Floats, owner: Integers, owners: int, how: str) -> Floats:
    """One value for each of `owners`, or NaN where it has no reward. Rewards are oldest first."""
    combined = np.full(owners, np.nan)
    if how == "max":
        np.fmax.at(combined, owner, rewards)
    elif how in ("first", "last"):
        order = slice(None, None, 1 if how == "first" else -1)
        rewarded, first = np.unique(owner[order], return_index=True)
        combined[rewarded] = rewards[order][first]
    else:
        combined[owner] = 0
        np.add.at(combined, owner, rewards)
        if how == "mean":
            combined /= np.maximum(np.bincount(owner, minlength=owners), 1)
    return combined


def pull_of_each(arm: Integers, unit: Integers | None, is_pull: Flags) -> Integers:
    """For rows in order: the visitor's latest pull of the arm, or else their next one.

    A row that no id ties to a pull goes to its arm's latest, which keeps the arm's totals.
    """
    rows = np.arange(len(arm))
    pulls, found = pd.Series(np.where(is_pull, rows, np.nan)), np.full(len(arm), np.nan)
    for key in [arm] if unit is None else [unit.astype(np.uint64) + arm.astype(np.uint64), arm]:
        own = pulls.groupby(key, sort=False)
        found = np.where(np.isnan(found), own.ffill().fillna(own.bfill()), found)
    return np.where(np.isnan(found), rows, found).astype(np.int64)
