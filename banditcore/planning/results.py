"""Each design's figures, and which design to choose."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from banditcore.arrays import Floats
from banditcore.decision.stopping import MARGIN
from banditcore.planning import advice
from banditcore.planning.days import UNDECIDED, Runs, play
from banditcore.planning.power import POWER, detectable_lift
from banditcore.planning.setup import DESIGNS, Setup
from banditcore.text.display import displayed

if TYPE_CHECKING:
    import pandas as pd

# An even split is simpler to run, so another design must give up this share less to be chosen.
WORTHWHILE_SAVING = 0.2
NEARLY_BEST = 0.1  # of the gap from the best arm to the worst, and within the verdict's margin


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
    def of(cls, setup: Setup, design: str, runs: Runs) -> DesignResult:
        median, p80 = np.quantile(runs.days, [0.5, 0.8], method="inverted_cdf")
        decided = runs.shipped != UNDECIDED
        behind = np.abs(np.subtract(setup.rates, setup.best))
        is_near = behind <= min(NEARLY_BEST * behind.max(), MARGIN * abs(setup.best))
        wrong = decided & (behind[runs.shipped] > 0)
        return cls(
            design,
            median_days=int(median) if math.isfinite(median) else None,
            p80_days=int(p80) if math.isfinite(p80) else None,
            undecided=float(np.mean(~decided)),
            wrong_ship=float(wrong.mean()),
            near_ship=float(np.mean(wrong & is_near[runs.shipped])),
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


@displayed()
@dataclass(frozen=True, eq=False)
class Plan:
    setup: Setup
    designs: tuple[DesignResult, ...]

    @cached_property
    def recommended(self) -> DesignResult | None:
        """Of the designs that ship the best arm in 80% of runs, the one that gives up least."""

        def cost(result: DesignResult) -> tuple[float, float]:
            discount = WORTHWHILE_SAVING if result.design == "even" else 0
            return result.lost * (1 - discount), result.median_days or math.inf

        able = [result for result in self.designs if result.right_ship >= POWER]
        return min(able, key=cost, default=None)

    @cached_property
    def detectable_lift(self) -> float | None:
        """Where no design is recommended, about the least lift that this traffic could find."""
        return None if self.recommended else detectable_lift(self.setup)

    @cached_property
    def even_split(self) -> DesignResult:
        """What the traffic can do, whether or not this design was asked for."""
        asked = next((each for each in self.designs if each.design == "even"), None)
        return asked or plan(self.setup, designs="even").designs[0]

    def sentence(self) -> str:
        """The recommendation and its reason."""
        return advice.recommendation(self)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(advice.notes(self))

    def rows(self) -> list[dict[str, Any]]:
        return [{"design": each.design, "label": each.label} | vars(each) for each in self.designs]

    def table(self) -> pd.DataFrame:
        """One row a design."""
        import pandas as pd

        return pd.DataFrame(self.rows()).drop(columns="decided_by_day")

    def to_dict(self) -> dict[str, Any]:
        """Plain values for strict JSON, with None for what is unknown."""
        setup = asdict(self.setup)
        return {
            "setup": setup | {name: list(setup[name]) for name in ("rates", "designs")},
            "summary": self.sentence(),
            "notes": list(self.notes),
            "recommended": self.recommended and self.recommended.design,
            "detectable_lift": self.detectable_lift,
            "designs": [
                row | {"decided_by_day": row["decided_by_day"].tolist()} for row in self.rows()
            ],
        }


def plan(
    setup: Setup | None = None,
    /,
    *,
    progress: Callable[[float], object] | None = None,
    **settings: Any,
) -> Plan:
    """Simulates each design of a test day by day, stopping as the verdict would.

    Takes a `Setup`, or its fields as keywords: `rates` (or `baseline`, `lift` and `arms`), `sd`,
    `goal`, `control`, `daily`, `days`, `delay`, `floor`, `weekend`, `min_days`, `tolerance`,
    `designs`, `runs` and `seed`. `progress` is told the share done, and may raise to cancel.
    """
    setup = Setup.of(**settings) if setup is None else replace(setup, **settings)
    means = np.tile(setup.rates, (setup.runs, 1))
    played = zip(setup.designs, play(setup, setup.designs, means, progress), strict=True)
    return Plan(setup, tuple(DesignResult.of(setup, design, runs) for design, runs in played))
