"""A plan: each design's figures, the recommendation, and the settings to run it with."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any

from banditcore.planning import advice
from banditcore.planning.choice import Choice, DesignResult, choose
from banditcore.planning.days import play
from banditcore.planning.remedies import Remedies, remedies
from banditcore.planning.setup import WEEK, Setup, first_day
from banditcore.settings.stored import Settings
from banditcore.text.display import displayed

if TYPE_CHECKING:
    import pandas as pd


@displayed()
@dataclass(frozen=True, eq=False)
class Plan:
    setup: Setup
    designs: tuple[DesignResult, ...]

    @cached_property
    def basis(self) -> Plan:
        """What the advice rests on: the usual runs and seed, so that one test gets one answer."""
        usual = self.setup.with_usual_runs()
        return self if usual == self.setup else plan(usual)

    @cached_property
    def choice(self) -> Choice | None:
        return choose(self.basis.designs)

    @property
    def recommended(self) -> DesignResult | None:
        """None where no design ships the best arm in 80% of runs."""
        name = self.choice and self.choice.best.design
        return next((each for each in self.designs if each.design == name), None)

    @cached_property
    def remedies(self) -> Remedies:
        """Where no design is recommended: the lift, the days or the arms that would do."""
        return Remedies() if self.choice else remedies(self.basis.setup)

    @property
    def detectable_lift(self) -> float | None:
        return self.remedies.lift

    @cached_property
    def even_split(self) -> DesignResult:
        """What the traffic can do, whether or not this design was asked for."""
        asked = next((each for each in self.designs if each.design == "even"), None)
        return asked or plan(self.setup, designs="even").designs[0]

    def sentence(self) -> str:
        """The recommendation and its reason."""
        basis = self.basis
        if self.choice is None:
            return advice.shortfall(basis.setup, basis.designs, basis.even_split, self.remedies)
        return advice.recommendation(basis.setup, basis.designs, self.choice)

    @property
    def notes(self) -> tuple[str, ...]:
        basis = self.basis
        return tuple(advice.notes(basis.setup, basis.designs, basis.even_split))

    def settings(self, starts: date | str | None = None) -> Settings:
        """For `analyze`, once the test runs. `to_toml` gives the file.

        `starts` is the test's first day, by default today, from which a planned end is counted.
        Where no design is recommended, the file has the one that most often ships the best arm.
        """
        setup, first = self.setup, first_day(starts)
        surest = max(self.basis.designs, key=lambda each: each.right_ship)
        options: dict[str, Any] = {"design": (self.recommended or surest).design}
        if setup.goal == "minimize":
            options["goal"] = setup.goal
        if setup.floor:
            options["floor"] = setup.floor
        if setup.planned_end:
            options["ends"] = str(first + timedelta(setup.days - 1))
        if setup.first_look != WEEK:
            options["min_days"] = setup.first_look
        if setup.tolerance:
            options["tolerance"] = setup.tolerance
        if not setup.control:
            options["control"] = ""
        return Settings(options)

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
            "near_ties": [each.design for each in self.choice.tied] if self.choice else [],
            "detectable_lift": self.detectable_lift,
            "days_needed": self.remedies.days,
            "arms_allowed": self.remedies.arms,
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
    `planned_end`, `correlation`, `cap_effect`, `designs`, `runs` and `seed`. `progress` is told
    the share done, and may raise to cancel.
    """
    setup = Setup.of(**settings) if setup is None else replace(setup, **settings)
    played = zip(setup.designs, play(setup, setup.designs, progress=progress), strict=True)
    return Plan(setup, tuple(DesignResult.of(setup, design, runs) for design, runs in played))
