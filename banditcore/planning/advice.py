"""A plan in words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from banditcore.decision.stopping import MARGIN
from banditcore.planning.power import POWER
from banditcore.planning.setup import WEEK, Setup
from banditcore.text.numbers import count, plural, roughly, significant
from banditcore.text.options import Message, Option

if TYPE_CHECKING:
    from banditcore.planning.results import DesignResult, Plan

_IN_A_SENTENCE = {
    "even": "an even split",
    "thompson": "Thompson sampling",
    "top-two-thompson": "top-two Thompson",
    "successive-elimination": "successive elimination",
}
_NOTABLE = 0.2  # a share of the runs


def recommendation(plan: Plan) -> str:
    if (chosen := plan.recommended) is None:
        return _too_little_traffic(plan)
    setup, name = plan.setup, _IN_A_SENTENCE[chosen.design]
    if setup.floor and chosen.design != "even":  # without it, the design may never decide
        name += f", with at least {100 * setup.floor:.3g}% of visitors on each arm"
    timing = f"It typically decides in {plural(chosen.median_days or 0, 'day')}"
    if chosen.p80_days != chosen.median_days:
        timing += f", and by day {chosen.p80_days} in 8 runs of 10"
    timing += "."
    if _are_equal(setup):
        return f"The arms are equal, so nothing is given up. Use {name}. {timing}"
    others = [each for each in plan.designs if each is not chosen]
    even = next((each for each in others if each.design == "even"), None)
    nearly = ", or one nearly as good," if chosen.near_ship else ""
    reason = f"it ships the best arm{nearly} in {_of_runs(setup, chosen.right_ship)}"
    reason += f", at a cost of about {_cost(setup, chosen)}"
    if even and even.right_ship < POWER:
        reason += f". An even split does so in {_of_runs(setup, even.right_ship)}"
    elif even and even.lost > chosen.lost:
        reason += f" against {_amount(even.lost)} for an even split"
    elif chosen.design == "even" and others:
        reason += ", and no design as sure costs much less"
    text = f"Use {name}: {reason}. {timing}"
    able = [
        each for each in others if each.p80_days and each.wrong_ship <= chosen.wrong_ship + 0.05
    ]
    quickest = min(able, key=lambda each: each.median_days or 0, default=None)
    if quickest and (quickest.median_days or 0) < 0.8 * (chosen.median_days or 0):
        sooner = plural(quickest.median_days or 0, "day")
        text += f" If time matters more, {_IN_A_SENTENCE[quickest.design]} takes {sooner}."
    return text


def _too_little_traffic(plan: Plan) -> str:
    setup = plan.setup
    best = max(plan.designs, key=lambda each: each.right_ship)
    traffic = f"{plural(setup.daily, 'visitor')} a day for {plural(setup.days, 'day')}"
    if (even := plan.even_split).right_ship >= POWER:
        return (
            f"No design tried ships the best arm in more than {max(best.right_ship, 0.01):.0%} of "
            "runs. The traffic is enough: an even split does so in "
            f"{_of_runs(setup, even.right_ship)}."
        )
    if _are_equal(setup):
        text = (
            f"With equal arms, {traffic} cannot reliably rule out a lift: the best design decides "
            f"in {_of_runs(setup, best.right_ship)}."
        )
    else:
        text = (
            f"{traffic} cannot reliably find {_sought(setup)}: no design ships the best arm in "
            f"more than {max(best.right_ship, 0.01):.0%} of runs."
        )
    lift = plan.detectable_lift
    if lift is None:
        return f"{text} No lift would be found reliably with these settings."
    if lift > round(_lift(setup) or 0, 9):
        return f"{text} This traffic could find a lift of about {_percent(lift)}."
    if len(set(setup.rates)) > 2 or setup.rates.count(setup.best) > 1:
        return f"{text} It would take a clearer lead over the next best arm."
    return f"{text} It falls only just short: a few more days would do."


def notes(plan: Plan) -> Iterator[str]:
    setup = plan.setup
    stuck = next((each.undecided for each in plan.designs if each.design == "thompson"), 0.0)
    # The first test spares simulating an even split that was not asked for.
    if stuck > _NOTABLE and stuck > _NOTABLE + min(
        each.undecided for each in (*plan.designs, plan.even_split)
    ):
        yield Message(
            "Thompson sampling soon sends nearly everyone to its favourite. That is cheap, but "
            "leaves too little evidence on the others to stop. To decide sooner, raise ",
            Option("floor"),
            ".",
        )
    lift = _lift(setup)
    often_wrong = any(each.wrong_ship - each.near_ship > _NOTABLE for each in plan.designs)
    if often_wrong and setup.tolerance:
        yield Message(
            "The test often stops on a worse arm, as the loss is one that you accept. To hold out "
            "for less, lower ",
            Option("tolerance"),
            ".",
        )
    elif often_wrong and lift and lift < MARGIN:
        yield Message(
            f"The default rule does not wait for a lift under {MARGIN:.0%}, so it often stops on "
            "an arm that is slightly worse. To hold out for less, give a small value for ",
            Option("tolerance"),
            ".",
        )
    if setup.first_look - setup.delay < min(WEEK, setup.min_days):
        data = plural(setup.first_look - setup.delay, "day")
        yield f"The test can stop only on its last day, with {data} of rewards: less than a week."


def _of_runs(setup: Setup, share: float) -> str:
    return f"all {setup.runs:,} runs" if share == 1 else f"{min(share, 0.99):.0%} of runs"


def _cost(setup: Setup, result: DesignResult) -> str:
    units = ("conversions", "extra failures") if setup.sd is None else ("in reward", "in all")
    return f"{_amount(result.lost)} {units[setup.sign < 0]}"


def _amount(value: float) -> str:
    return roughly(value) if value >= 1 else significant(value)


def _are_equal(setup: Setup) -> bool:
    return len(set(setup.rates)) == 1


def _lift(setup: Setup) -> float | None:
    """Of the best arm over the first."""
    return abs(setup.best / setup.rates[0] - 1) if setup.rates[0] else None


def _sought(setup: Setup) -> str:
    return f"a lift of {_percent(lift)}" if (lift := _lift(setup)) else "the best arm"


def _percent(share: float) -> str:
    return f"{count(100 * share) if share >= 0.01 else significant(100 * share)}%"
