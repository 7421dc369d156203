"""GrowthBook's sequential test on daily totals. `race` runs this file in gbstats' own environment.

Standard input is JSON: `config`, which overrides the defaults, and `runs`, which has each arm's
running totals for each day of each run. The output is the day of each run's win, or null.
"""

import json
import sys

from gbstats.frequentist.tests import SequentialConfig, SequentialTwoSidedTTest
from gbstats.models.statistics import (
    ProportionStatistic,
    RegressionAdjustedStatistic,
    SampleMeanStatistic,
    compute_theta,
)


def statistics(arms: list[list[float]]) -> list[object]:
    if len(arms[0]) == 2:
        return [ProportionStatistic(n=int(n), sum=wins) for n, wins in arms]
    found = [
        RegressionAdjustedStatistic(
            n=int(n),
            post_statistic=SampleMeanStatistic(n=int(n), sum=y, sum_squares=yy),
            pre_statistic=SampleMeanStatistic(n=int(n), sum=x, sum_squares=xx),
            post_pre_sum_of_products=xy,
            theta=0,
        )
        for n, y, yy, x, xx, xy in arms
    ]
    found[0].theta = found[1].theta = compute_theta(*found)
    return found


def day_of_a_win(days: list[list[list[float]]], config: SequentialConfig) -> int | None:
    for day, arms in enumerate(days, 1):
        if SequentialTwoSidedTTest(*statistics(arms), config).confidence_interval[0] > 0:
            return day
    return None


if __name__ == "__main__":
    given = json.load(sys.stdin)
    config = SequentialConfig(**given["config"])
    print(json.dumps([day_of_a_win(days, config) for days in given["runs"]]))
