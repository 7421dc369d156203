"""Cells weighted by 1 / propensity, where serving depended on something that the log omits."""

from statistics import NormalDist

import numpy as np

from banditcore.arrays import Flags, Floats, Integers, sum_by
from banditcore.history import History
from banditcore.history.records import Records

# Weights add noise, so a group gets them only if they move an arm's mean beyond chance.
FALSE_WEIGHTING_RATE = 0.001  # per look, which comes to about 1% over a month of daily looks
# Pulls averaged: enough to add only 1/8 to the noise, and few enough to follow a changing policy.
LOOKBACK = 8


def tilts(trials: Records, weight: Floats, segment: Integers, arms: int) -> Floats:
    """For each arm, a score for how its rewards covary with its weights, and two estimates of that
    score's variance. The shape is (arms, 3).

    Each log weight is compared with the mean of the arm's last few in the same segment. Those were
    fixed before the reward, so a policy that learns from past rewards is not mistaken for one that
    targets visitors. The figures can be summed over the parts of a log.
    """
    stream = segment.astype(np.int32) * arms + trials.arm
    order = np.argsort(stream.astype(np.min_scalar_type(stream.max())), kind="stable")
    order = order[trials.pulls[order] > 0]
    arm, stream = trials.arm[order], stream[order]
    pulls, rewards = trials.pulls[order], trials.successes[order]
    level, tilt = np.log(weight[order]), np.zeros(len(order))
    so_far = np.append(0, level.cumsum())
    tilt[LOOKBACK:] = level[LOOKBACK:] - (so_far[LOOKBACK:-1] - so_far[: -LOOKBACK - 1]) / LOOKBACK
    tilt[LOOKBACK:] *= stream[LOOKBACK:] == stream[:-LOOKBACK]
    tilt[np.abs(tilt) < 1e-6] = 0  # the rounding of the running sum
    residual = (
        rewards - (sum_by(stream, rewards) / sum_by(stream, pulls).clip(1e-300))[stream] * pulls
    )
    shift = tilt * residual
    # The robust variance is large if a rare reward fell on a large weight. The permutation variance
    # covers the case where, by luck, none did. The test uses the larger of the two.
    robust = sum_by(arm, shift**2, arms)
    a_pull = sum_by(arm, residual**2, arms) / sum_by(arm, pulls, arms).clip(1)
    permuted = a_pull * sum_by(arm, tilt**2 * pulls, arms)
    return np.column_stack([sum_by(arm, shift, arms), robust, permuted])


def confounded_arms(tilt: Floats, group_sizes: Integers) -> Flags:
    """The arms whose mean is moved by weighting beyond chance (a Hausman test). `group_sizes` has
    the size of each arm's group, for Bonferroni's correction."""
    sizes, place = np.unique(group_sizes, return_inverse=True)
    critical = np.array([-NormalDist().inv_cdf(FALSE_WEIGHTING_RATE / 2 / size) for size in sizes])
    return np.asarray(np.abs(tilt[:, 0]) > critical[place] * np.sqrt(tilt[:, 1:].max(axis=1)))


def has_every_propensity(history: History) -> bool:
    """Whether the decisions are the log's pulls, row for row."""
    pulls, records = history.decisions, history.records
    rows = history.pulls[history.last].sum() if records is None else len(records.arm)
    return pulls is not None and len(pulls.arm) == rows
