"""Each design's figures, and which design to choose."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from banditcore.arrays import Floats
from banditcore.decision.design_names import DESIGNS
from banditcore.planning.days import UNDECIDED, Runs
from banditcore.planning.remedies import POWER, is_nearly_best
from banditcore.planning.setup import Setup
from banditcore.text.display import displayed

# An even split is simpler to run, so another design must give up this share less to be chosen.
WORTHWHILE_SAVING = 0.2
NEAR_TIE = 0.1  # of the cost, or two standard errors if that is more
MUCH_SOONER = 0.8  # of the days
AS_SURE = 0.05  # more runs that ship a worse arm


@displayed()
@dataclass(frozen=True, eq=False)
class DesignResult:
    """Chances are shares of the runs. A number of days is None if too few runs decide."""

    design: str
    median_days: int | None
    p80_days: int | None
    undecided: float
    wrong_ship: float
    near_ship: float  # the part of `wrong_ship` that is nearly as good as the best
    shown_win: float
    lost: float
    lost_se: float
    decided_by_day: Floats  # from day 1

    @classmethod
    def of(cls, setup: Setup, design: str, runs: Runs) -> Self:
        median, p80 = np.quantile(runs.days, [0.5, 0.8], method="inverted_cdf")
        decided = runs.shipped != UNDECIDED
        wrong = decided & (np.array(setup.rates)[runs.shipped] != setup.best)
        return cls(
            design,
            median_days=int(median) if math.isfinite(median) else None,
            p80_days=int(p80) if math.isfinite(p80) else None,
            undecided=float(np.mean(~decided)),
            wrong_ship=float(wrong.mean()),
            near_ship=float(np.mean(wrong & is_nearly_best(setup)[runs.shipped])),
            shown_win=float(runs.shown_win.mean()),
            lost=float(runs.lost.mean()),
            lost_se=float(runs.lost.std(ddof=1) / math.sqrt(setup.runs)),
            decided_by_day=(runs.days[:, None] <= np.arange(1, setup.days + 1)).mean(axis=0),
        )

    @property
    def label(self) -> str:
        return DESIGNS[self.design]

    @property
    def right_ship(self) -> float:
        """The best arm, or one nearly as good."""
        return round(1 - self.undecided - self.wrong_ship + self.near_ship, 12)

    @property
    def days(self) -> float:
        return self.median_days or math.inf


class Choice(NamedTuple):
    """The design to use, those that cost about the same, and one that is much quicker."""

    best: DesignResult
    tied: tuple[DesignResult, ...]
    quicker: DesignResult | None


def choose(results: Sequence[DesignResult]) -> Choice | None:
    """Among the designs that ship the best arm in 80% of runs. Of the cheapest, the quickest."""
    if not (able := [each for each in results if each.right_ship >= POWER]):
        return None
    cheapest = min(able, key=lambda each: each.lost)
    best = min((each for each in able if _cost_alike(each, cheapest)), key=_time_then_cost)
    for even in (each for each in able if each.design == "even"):
        is_outdone = any(e.days < MUCH_SOONER * even.days and e.lost <= even.lost for e in able)
        if cheapest.lost >= (1 - WORTHWHILE_SAVING) * even.lost and not is_outdone:
            best = even
    quick = [
        each
        for each in able
        if each.days < MUCH_SOONER * best.days
        and each.wrong_ship <= best.wrong_ship + AS_SURE
        and not any(_beats(other, each) for other in results)
    ]
    tied = tuple(each for each in able if each is not best and _cost_alike(each, best))
    return Choice(best, tied, min(quick, key=_time_then_cost, default=None))


def _cost_alike(one: DesignResult, other: DesignResult) -> bool:
    noise = 2 * math.hypot(one.lost_se, other.lost_se)
    return abs(one.lost - other.lost) <= max(NEAR_TIE * min(one.lost, other.lost), noise)


def _time_then_cost(result: DesignResult) -> tuple[float, float]:
    return result.days, result.lost


def _beats(one: DesignResult, other: DesignResult) -> bool:
    return one.days <= other.days and one.lost < other.lost
