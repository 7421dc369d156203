"""Combining several rewards of one decision or visitor into one value."""

import numpy as np

from banditcore.arrays import Floats, Integers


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
