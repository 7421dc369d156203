"""A plan in words."""

from collections.abc import Iterator, Sequence

from banditcore.decision.design_names import IN_A_SENTENCE
from banditcore.decision.stopping import MARGIN
from banditcore.planning.choice import Choice, DesignResult
from banditcore.planning.remedies import POWER, Remedies
from banditcore.planning.setup import WEEK, Setup
from banditcore.text.numbers import count, plural, roughly, significant
from banditcore.text.options import Message, Option

_NOTABLE = 0.2  # a share of the runs


def recommendation(setup: Setup, results: Sequence[DesignResult], choice: Choice) -> str:
    chosen = choice.best
    name = IN_A_SENTENCE[chosen.design]
    if setup.floor and chosen.design != "even":  # without it, the design may never decide
        name += f", with at least {100 * setup.floor:.3g}% of visitors on each arm"
    timing = f"It typically decides in {plural(chosen.days, 'day')}"
    if chosen.p80_days != chosen.median_days:
        timing += f", and by day {chosen.p80_days} in 8 runs of 10"
    timing += "."
    if _are_equal(setup):
        return f"The arms are equal, so nothing is given up. Use {name}. {timing}"
    others = [each for each in results if each is not chosen]
    even = next((each for each in others if each.design == "even"), None)
    nearly = ", or one nearly as good," if chosen.near_ship else ""
    reason = f"it ships the best arm{nearly} in {_of_runs(chosen.right_ship)}"
    reason += f", at a cost of about {_cost(setup, chosen)}"
    if even and even.right_ship < POWER:
        timing += f" An even split ships the best arm in only {_of_runs(even.right_ship)}."
    elif even and even.lost > chosen.lost:
        reason += f" against {_amount(even.lost)} for an even split"
    elif chosen.design == "even" and others:
        timing += " It is the simplest, and no design as sure costs much less."
    text = f"Use {name}: {reason}. {timing}"
    if choice.tied:
        rivals = " and ".join(IN_A_SENTENCE[each.design] for each in choice.tied)
        text += f" On cost, it is a near tie with {rivals}."
    if quick := choice.quicker:
        text += (
            f" If time matters more, {IN_A_SENTENCE[quick.design]} takes "
            f"{plural(quick.days, 'day')}, and costs about {_amount(quick.lost)}."
        )
    return text


def shortfall(
    setup: Setup, results: Sequence[DesignResult], even: DesignResult, remedies: Remedies
) -> str:
    """Where no design is sure enough."""
    best = max(each.right_ship for each in results)
    traffic = f"{plural(setup.daily, 'visitor')} a day for {plural(setup.days, 'day')}"
    if even.right_ship >= POWER:
        return (
            f"No design tried ships the best arm in more than {max(best, 0.01):.0%} of runs. "
            f"The traffic is enough: an even split does so in {_of_runs(even.right_ship)}."
        )
    if _are_equal(setup):
        text = (
            f"With equal arms, {traffic} cannot reliably rule out a lift: the best design decides "
            f"in {_of_runs(best)}."
        )
    else:
        text = (
            f"{traffic} cannot reliably find {_sought(setup)}: no design ships the best arm in "
            f"more than {max(best, 0.01):.0%} of runs."
        )
    if remedies.lift is None:
        return f"{text} No lift would be found reliably with these settings."
    is_larger = remedies.lift > round(_lift(setup) or 0, 9)
    if is_larger:
        text += f" This traffic could find a lift of about {_percent(remedies.lift)}."
    changes = [f"run for {remedies.days} days"] if remedies.days else []
    changes += [f"test only {remedies.arms} arms"] if remedies.arms else []
    if changes:
        purpose = "rule one out" if _are_equal(setup) else f"find {_sought(setup)}"
        return f"{text} To {purpose}, {' or '.join(changes)}."
    if is_larger:
        return text
    if len(set(setup.rates)) > 2 or setup.rates.count(setup.best) > 1:
        return f"{text} It would take a clearer lead over the next best arm."
    return f"{text} It falls only just short: a little more traffic would do."


def notes(setup: Setup, results: Sequence[DesignResult], even: DesignResult) -> Iterator[str]:
    stuck = next((each.undecided for each in results if each.design == "thompson"), 0.0)
    if stuck > _NOTABLE + min(each.undecided for each in (*results, even)):
        yield Message(
            "Thompson sampling soon sends nearly everyone to its favourite. That is cheap, but "
            "leaves too little evidence on the others to stop. To decide sooner, raise ",
            Option("floor"),
            ".",
        )
    lift = _lift(setup)
    # A planned end forces an answer, so only the stops before it can be the rule's doing.
    forced = [1 - each.decided_by_day[:-1].max(initial=0) for each in results]
    often_wrong = any(
        each.wrong_ship - each.near_ship - setup.planned_end * at_the_end > _NOTABLE
        for each, at_the_end in zip(results, forced, strict=True)
    )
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


def _of_runs(share: float) -> str:
    return "every run" if share == 1 else f"{min(share, 0.99):.0%} of runs"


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
