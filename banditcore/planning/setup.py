"""What is known of a test before it starts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from typing import Any

from banditcore.decision.design_names import DESIGNS
from banditcore.errors import InputError
from banditcore.simulation.setting import (
    Setting,
    checked_number,
    checked_word,
    ladder,
    short_repr,
)
from banditcore.text.options import Message, Option

MAX_ARMS = 20
MAX_AMOUNT = 1e12
MAX_CELLS = 7_500_000  # runs × days × arms, which sets a design's time
_USUAL_CELLS, _FEWEST_RUNS = 54_000, 100
WEEK = 7

SETTINGS = {
    setting.name: setting
    for setting in (
        Setting(
            "baseline", "Baseline", 0.03, -MAX_AMOUNT, MAX_AMOUNT, (),
            "The control's conversion rate, or its mean reward a visitor.",
        ),
        Setting(
            "lift", "Lift worth finding", 0.1, 0, 10, (0.0, *ladder(0.005, 1)),
            "One arm is better than the baseline by this share of it. The rest match the baseline.",
        ),
        Setting(
            "arms", "Arms", 3, 2, MAX_ARMS, tuple(range(2, MAX_ARMS + 1)),
            "The number of variants, the control included.",
        ),
        Setting(
            "daily", "Visitors a day", 20_000, 1, 10**10, ladder(50, 5_000_000),
            "Over all arms. Each visitor is one pull.",
        ),
        Setting(
            "days", "Days available", 60, 1, 365, (7, 14, 21, 28, 42, 60, 90, 120, 180, 365),
            "At most 365. A test that has not stopped by then is undecided.",
        ),
        Setting(
            "delay", "Reward delay, in days", 0, 0, 90, (0, 1, 2, 3, 5, 7, 10, 14, 21, 30),
            "The days until a visitor's reward is known. The visit counts only from then.",
        ),
        Setting(
            "floor", "Minimum share of each arm", 0.0, 0, 0.5, (0.0, 0.01, 0.02, 0.05, 0.1, 0.2),
            "The share of visitors that each arm gets, whatever the design wants.",
        ),
        Setting(
            "weekend", "Weekends against weekdays", 0.0, -0.95, 5,
            tuple(tenths / 10 for tenths in range(-5, 6)),
            "Every arm's mean is higher at weekends by this share. The test starts on a Monday, "
            "and a week averages the baseline.",
        ),
        Setting(
            "min_days", "Days of data before stopping", WEEK, 1, 365, (1, 3, 7, 14, 21, 28),
            "The days of rewards before a stop. With fewer available, only the last day is judged.",
        ),
        Setting(
            "correlation", "Correlation with a covariate", 0.0, -0.99, 0.99,
            tuple(tenths / 10 for tenths in range(10)),
            "How well something known before the visit, such as past spend, predicts the reward. "
            "Its square is the share of the variance that goes.",
        ),
        Setting(
            "cap_effect", "Variance that a cap removes", 0.0, 0, 0.95,
            tuple(tenths / 10 for tenths in range(10)),
            "For amounts: the share of the variance that goes when the largest values are capped. "
            "The lift is assumed to stay the same.",
        ),
        Setting(
            "runs", "Runs", 300, 10, 10_000, ladder(100, 2000),
            "How often each design is simulated for the table. A large test gets as few as 100 "
            "unless you say. Runs × days × arms is at most 7.5 million.",
        ),
        Setting("seed", "Seed", 1, 0, 2**32 - 1, (), "The same seed gives the same results."),
    )
}  # fmt: skip
_USUAL: Any = None  # as many runs as suit the size of the test
_SHORTHAND = ("baseline", "lift", "arms")


@dataclass(frozen=True, kw_only=True)
class Setup:
    """`SETTINGS` describes the numbers. With `sd`, the rewards are amounts of that spread.

    With `control`, the first arm stays unless another is shown to beat it. `tolerance` is as in
    `analyze`. With `planned_end`, the last of the `days` is fixed beforehand, and is final.
    """

    rates: Sequence[float]
    sd: float | None = None
    goal: str = "maximize"
    control: bool = False
    daily: int = int(SETTINGS["daily"].default)
    days: int = int(SETTINGS["days"].default)
    delay: int = int(SETTINGS["delay"].default)
    floor: float = SETTINGS["floor"].default
    weekend: float = SETTINGS["weekend"].default
    min_days: int = int(SETTINGS["min_days"].default)
    tolerance: float | None = None
    planned_end: bool = False
    correlation: float = SETTINGS["correlation"].default
    cap_effect: float = SETTINGS["cap_effect"].default
    designs: Sequence[str] = tuple(DESIGNS)
    runs: int = _USUAL
    seed: int = int(SETTINGS["seed"].default)

    @classmethod
    def of(cls, **given: Any) -> Setup:
        """Takes `rates`, or else `baseline`, `lift` and `arms`. None stands for a default.

        A baseline is a control's, unless `control` says otherwise.
        """
        given = {name: value for name, value in given.items() if value is not None}
        if unknown := set(given).difference(_SHORTHAND, (field.name for field in fields(cls))):
            raise InputError(f"A plan has no setting {short_repr(min(unknown))}.")
        if "rates" in given:
            if both := [name for name in _SHORTHAND if name in given]:
                raise _error("Give ", Option("rates"), " or ", Option(both[0]), ", not both.")
            return cls(**given)
        baseline, lift, arms = (
            SETTINGS[name].checked(given.pop(name, SETTINGS[name].default)) for name in _SHORTHAND
        )
        if baseline == 0:
            raise _error("A lift is a share of ", Option("baseline"), ", which cannot be 0.")
        best = baseline + (-1 if given.get("goal") == "minimize" else 1) * lift * abs(baseline)
        if "sd" not in given and 0 < baseline < 1 and not 0 <= best <= 1:
            raise _error(f"No rate can be {100 * best:.4g}%. Lower ", Option("lift"), ".")
        given.setdefault("control", True)
        return cls(rates=[*[baseline] * (int(arms) - 1), float(f"{best:.12g}")], **given)

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            name: setting.checked(getattr(self, name))
            for name, setting in SETTINGS.items()
            if name not in _SHORTHAND and not (name == "runs" and self.runs is _USUAL)
        }
        checked["goal"] = checked_word("goal", self.goal, ("maximize", "minimize"))
        for name in ("control", "planned_end"):
            if not isinstance(value := getattr(self, name), bool):
                raise InputError(f"{name} must be True or False, not {short_repr(value)}.")
        rates = _listed("rates", self.rates, 2, MAX_ARMS)
        checked["rates"] = tuple(
            checked_number("A rate", r, -MAX_AMOUNT, MAX_AMOUNT) for r in rates
        )
        designs = [self.designs] if isinstance(self.designs, str) else self.designs
        designs = _listed("designs", designs, 1, 2 * len(DESIGNS))
        checked["designs"] = tuple(
            dict.fromkeys(checked_word("A design", name, tuple(DESIGNS)) for name in designs)
        )
        if self.sd is not None:
            checked["sd"] = checked_number("sd", self.sd, 1e-12, MAX_AMOUNT)
        if self.tolerance is not None:
            most = 1 if self.sd is None else MAX_AMOUNT
            checked["tolerance"] = checked_number("tolerance", self.tolerance, 1e-12, most)
        # Fewer for a long test or many arms, so that the page still follows a slider.
        suited = round(_USUAL_CELLS / (checked["days"] * len(rates)), -1)
        checked.setdefault("runs", int(min(max(suited, _FEWEST_RUNS), SETTINGS["runs"].default)))
        vars(self).update(checked)
        self._check_together()

    def _check_together(self) -> None:
        if self.sd is None and (odd := [rate for rate in self.rates if not 0 <= rate <= 1]):
            advice = (
                "A rate is from 0 to 1, such as 0.03 for 3%. For an amount, give its spread as "
            )
            raise _error(f"{odd[0]:g} is no rate. {advice}", Option("sd"), ".")
        if self.sd is None and max(self.rates) * max(map(self.level, range(WEEK))) > 1:
            raise _error(
                "A rate would pass 100% on some days. Bring ", Option("weekend"), " nearer 0."
            )
        if self.sd is None and self.cap_effect:
            raise _error("Only amounts can be capped. Give their spread as ", Option("sd"), ".")
        if self.floor * self.arms > 1 + 1e-12:
            each = f"{self.arms} arms cannot each get {100 * self.floor:g}% of the visitors. Lower "
            raise _error(each, Option("floor"), ".")
        if (cells := self.runs * self.days * self.arms) > MAX_CELLS:
            size = f"Runs × days × arms is {cells:,}. The limit is {MAX_CELLS:,}. Lower "
            raise _error(size, Option("runs"), ".")
        if self.delay >= self.days:
            raise _error("No reward would arrive in time. Raise ", Option("days"), ".")

    def with_usual_runs(self, **changes: Any) -> Setup:
        return replace(self, runs=_USUAL, seed=int(SETTINGS["seed"].default), **changes)

    @property
    def variance_left(self) -> float:
        """After the cap, and then the covariate."""
        return (1 - self.cap_effect) * (1 - self.correlation**2)

    @property
    def arms(self) -> int:
        return len(self.rates)

    @property
    def sign(self) -> int:
        return 1 if self.goal == "maximize" else -1

    @property
    def best(self) -> float:
        return max(self.rates) if self.sign > 0 else min(self.rates)

    @property
    def cost_title(self) -> str:
        """What is lost by not always serving the best arm."""
        if self.sd is None:
            return "Conversions given up" if self.sign > 0 else "Extra failures"
        return "Reward given up" if self.sign > 0 else "Extra cost"

    @property
    def first_look(self) -> int:
        """The first day on which the test may stop: at the latest, its last."""
        return min(self.min_days + self.delay, self.days)

    def level(self, day: int) -> float:
        """What multiplies the means on a day, counted from 0, a Monday. A week averages 1."""
        return (1 + self.weekend * (day % WEEK >= 5)) / (1 + self.weekend * 2 / WEEK)


def first_day(starts: date | str | None) -> date:
    """Of a test: today, unless it is given."""
    try:
        day = date.fromisoformat(str(starts)[:10]) if starts else date.today()
    except ValueError:
        day = date.max
    if day.year == date.max.year:  # no room for an end
        takes = f" takes a date such as 2026-03-02, not {short_repr(starts)}."
        raise _error(Option("starts"), takes)
    return day


def _error(*parts: str | Option) -> InputError:
    return InputError(Message(*parts))


def _listed(name: str, values: object, fewest: int, most: int) -> list[Any]:
    if not isinstance(values, str) and isinstance(values, Iterable):
        listed = list(values)
        if fewest <= len(listed) <= most:
            return listed
    raise InputError(f"{name} must be a list of {fewest} to {most}, not {short_repr(values)}.")
