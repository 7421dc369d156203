"""Is an arm that could still be best getting almost no traffic?"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Check, Description, Fact, Known, Unsupported
from banditcore.checks.contenders import Contention, best_among
from banditcore.checks.context import CheckContext
from banditcore.checks.drift.facts import ArmChange, SharedMove, leave_out, still_collecting
from banditcore.checks.drift.moves import LIKELY, Move
from banditcore.checks.hidden_traffic import HIDDEN_BY, HIDDEN_TRAFFIC, hidden_traffic
from banditcore.checks.roster import EARLY_SHARE, new_arms, retired_arms
from banditcore.checks.support import lacks_shares
from banditcore.decision.doubt import Version
from banditcore.history.periods import at
from banditcore.text.names import MAX_LISTED
from banditcore.text.numbers import chance, count, percent
from banditcore.text.options import Message, Option

STARVED_SHARE = 0.04  # of an equal share: less than ε-greedy gives at ε = 0.05
MIN_EPSILON = 0.004  # of an equal share: this much for every loser is a small ε, not a fault
# Chosen so that the sound policies of benchmarks/calibration_checks.py are not reported.
SHORTFALL = 10  # times fewer pulls than Thompson sampling would give the arm
MIN_CHANCE = 0.2  # that the best arm is among the starved
MIN_STAKE = 0.03  # the favourite's expected loss, as a share of its rate
CLEARLY_BETTER = 1.5  # standard errors, where the worse arm takes all the traffic
MIN_RECENT_PULLS = 100
MIN_PLANNED_PULLS = 50

Cause = Literal["dip", "low-stakes", "small-epsilon", "planned", "no-exploration", "unknown"]
EXPLORE = "Give each arm a floor of a few percent of traffic until it is beaten."
PARTIAL = " If the log is a sample, or starts late, the bandit may know more than it shows."
ADVICE: dict[Cause, str] = {
    "dip": "The bandit is still holding the dip against arms that did nothing wrong. Restore its "
    "state from before the dip, or reset it.",
    "low-stakes": "Little is at stake: a better arm would be only slightly better.",
    "small-epsilon": f"The bandit does explore, but slowly. {EXPLORE}",
    "planned": "Nothing, if the trial was meant to end there, but it was short.",
    "no-exploration": "Check for a constant random seed, or a greedy choice in place of a random "
    f"draw. {EXPLORE} Ignore this if you ended the test on purpose.",
    "unknown": f"{EXPLORE} Ignore this for an arm that you retired.",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Starved(Fact):
    """`p_best` is the chance that one of the arms is best, and `favourite` gets most traffic."""

    cause: Cause
    p_best: float
    favourite: int
    dip: Move | None  # the latest that all arms shared

    def identity(self, context: CheckContext) -> tuple[str | int, ...]:
        return ("starved",)

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        if self.dip is not None and self.cause == "dip":
            yield Version(builder.board.evidence.without([self.dip.span]), "Without the dip")

    def describe(self, builder: FindingBuilder) -> Description:
        recent = builder.context.recent_pulls
        got, advice = recent[self.arms].sum(), ADVICE[self.cause]
        message = (
            f"{builder.names(True)} got {count(got) if got else 'none'} of the last "
            f"{builder.words.counted(recent[builder.everyone].sum())}, though "
            f"{builder.one_or_many('its chance of being', 'the chance that one of them is')} "
            f"best is {chance(self.p_best)}"
        )
        if self.dip is not None and self.cause == "dip":
            usual, low = builder.distinct_means(self.dip.before, self.dip.after)
            message += (
                " once the dip that all arms shared is left out. From "
                f"{builder.when(self.dip.step)} to {builder.when(self.dip.until or 0)}, the "
                f"overall {builder.noun} was {low}, against a usual {usual}"
            )
            advice += " To rank the arms without the dip, " + leave_out(builder, self.dip)
        elif not builder.history.has_running_totals:
            advice += PARTIAL
        if self.cause == "no-exploration":
            name = builder.name(self.favourite)
            message += f". Exploration has stopped: {name} takes all the traffic"
        title = f"{builder.names(True)} {builder.one_or_many('is', 'are')} starved of traffic"
        evidence = builder.traffic_evidence([*self.arms[:MAX_LISTED], self.favourite])
        return Description(title, f"{message}.", advice, evidence)


@dataclass(frozen=True, eq=False, kw_only=True)
class Inverted(Fact):
    """Traffic has gathered on `worst`, and the fact's arms are better. `mean` is every arm's."""

    worst: int
    mean: Floats

    def describe(self, builder: FindingBuilder) -> Description:
        worst, best, share = self.worst, builder.arm, builder.context.recent_share
        maximizes = builder.history.sign > 0
        return Description(
            f"Traffic is going to the worst arm, {builder.name(worst)}",
            f"{builder.name(worst, True)} is among the worst arms, at "
            f"{builder.mean(self.mean[worst])}, yet takes {percent(share[worst])} of recent "
            f"traffic. {builder.name(best, True)}, at "
            f"{builder.mean(self.mean[best])}, gets {percent(share[best])}.",
            Message(
                "If a bandit set this split, its reward looks inverted. Check for a cost read as "
                "a reward, successes and failures swapped, or an argmin in place of an argmax. If "
                f"{'lower' if maximizes else 'higher'} really is better here, say so with ",
                Option("goal", "minimize" if maximizes else "maximize"),
                ".",
            ),
            builder.traffic_evidence([worst, best]),
        )


def diagnose(context: CheckContext, known: Known) -> Iterator[Fact | Unsupported]:
    if (hidden := hidden_traffic(known)).any():
        yield Unsupported(HIDDEN_TRAFFIC)
    dips = [each for each in known.of(SharedMove) if each.until and each.collapsed]
    contention = Contention(context, dips)
    absent = hidden | (retired_arms(context) & ~contention.dipped)
    backwards = _favoured_though_worst(context, contention, absent)
    backwards &= ~known.warned(ArmChange) & ~still_collecting(known)
    for arms in context.by_group(backwards):
        is_planned = context.boards[context.group[arms[0]]].settings.planned_split is not None
        if _trails_within_periods(context, arms[0]) and not is_planned:
            yield _inverted(context, contention, absent, int(arms[0]))
            absent[context.arms_of(context.group[arms[0]])] = True

    sizes = context.sizes[context.group]
    recent = context.total(context.recent_pulls)[context.group]
    needed = SHORTFALL * (context.recent_pulls + 2) / np.maximum(recent, 1)
    needed = np.maximum(needed, np.minimum(0.05, 0.5 / sizes))
    thin = (context.recent_share < STARVED_SHARE / sizes) & (needed < 1)
    thin &= ~absent & ~new_arms(context)
    if not thin.any():
        return
    chances, losses = best_among(context, contention.beliefs, context.any_in_group(thin) & ~absent)
    # The bandit cannot have acted on a P(best) that is new, or that its own belief does not share.
    least = chances.min(axis=0)
    starved = thin & (least >= needed)
    starved &= context.total(least * starved)[context.group] >= MIN_CHANCE
    latest = {context.group[dip.arms[0]]: dip.move for dip in dips}
    for arms in context.by_group(starved):
        ranked, dip = arms[np.argsort(-chances[0, arms])], latest.get(context.group[arms[0]])
        yield _starved(contention, ranked, chances[0], losses[0], dip)


CHECK = Check(diagnose, needs=lacks_shares, after=(*HIDDEN_BY, "drift"))


def _favoured_though_worst(context: CheckContext, contention: Contention, absent: Flags) -> Flags:
    group, share = context.group, context.recent_share
    rate, error = context.history.sign * contention.mean, contention.error
    early = at(context.pulls, context.edge_at(EARLY_SHARE).clip(1))
    early_share = early / np.maximum(context.total(early), 1e-9)[group]
    # A share that never grew, as in a 90/10 split, has not gathered.
    gathered = share >= np.clip(
        early_share + 0.05, np.maximum(0.4, 1.3 / context.sizes[group]), 0.93
    )
    lowest = context.total(np.where(absent, np.inf, rate + error), np.minimum)[group]
    # Under late rewards, an arm that rightly won the traffic looks worst until they arrive.
    earlier = context.history.sign * contention.beliefs[1].mean
    gathered &= earlier < context.total(np.where(absent, -np.inf, earlier), np.maximum)[group]
    gathered &= context.pulls[:, -1] == context.total(context.pulls[:, -1], np.maximum)[group]
    top_share = context.total(share, np.maximum)[group]
    suspect = gathered & ~absent & (rate <= lowest) & (share == top_share)
    suspect &= context.recent_pulls >= MIN_RECENT_PULLS
    its_rate, its_error = (context.total(each * suspect)[group] for each in (rate, error))
    better = ~absent & (
        (rate - its_rate) * top_share >= CLEARLY_BETTER * np.hypot(error, its_error)
    )
    return suspect & context.any_in_group(better & (share < 0.5 / context.sizes[group]))


def _trails_within_periods(context: CheckContext, arm: int) -> bool:
    """An arm that was served as the baseline fell looks worse on its lifetime average.

    So does one that gains traffic while rewards come late.
    """
    group = context.group[arm]
    belief, own = context.boards[group].belief, arm - context.bounds[group]
    behind = context.history.sign * (belief.mean - belief.mean[own])
    return bool((behind > LIKELY * np.hypot(belief.sd, belief.sd[own])).any())


def _inverted(context: CheckContext, contention: Contention, absent: Flags, worst: int) -> Inverted:
    rate = context.history.sign * contention.mean
    others = context.arms_of(context.group[worst])
    others = others[~absent[others] & (rate[others] > rate[worst])]
    arms = others[np.argsort((contention.error - rate)[others])]
    steps, shares = FindingBuilder(context, arms).shares(worst)
    step = steps[np.argmax(shares >= 0.7 * context.recent_share[worst])]
    # A person may ramp up a worse arm by choice. Only a bandit that does so is broken.
    history = context.history
    is_a_bandit = context.serving or history.logs_beliefs or history.has_propensities
    return Inverted(
        arms=arms,
        kind="inverted",
        severity="problem" if is_a_bandit else "warning",
        step=step,
        worst=worst,
        mean=contention.mean,
    )


def _starved(
    contention: Contention, arms: Integers, chances: Floats, losses: Floats, dip: Move | None
) -> Starved:
    context = contention.context
    everyone = context.arms_of(context.group[arms[0]])
    shares = context.recent_share[everyone] * len(everyone)
    favourite = int(everyone[shares.argmax()])
    thin, mean = shares[shares < 2 * STARVED_SHARE], contention.mean[favourite]
    scale = abs(mean) if context.history.is_amount else min(mean, 1 - mean)
    has_floor = shares[arms - everyone[0]].min() >= STARVED_SHARE / 2
    causes: dict[Cause, bool | np.bool_] = {
        "dip": contention.dipped[arms].any(),
        "low-stakes": losses[favourite] < MIN_STAKE * scale,
        "small-epsilon": has_floor
        or (len(thin) >= 2 * len(everyone) / 3 - 0.5 and thin.mean() >= MIN_EPSILON),
        "planned": not context.recent_pulls[arms].any() and _planned(context, everyone, favourite),
        "no-exploration": context.recent_share[favourite] > 0.999,
        "unknown": True,
    }
    cause = next(cause for cause, holds in causes.items() if holds)
    return Starved(
        arms=arms,
        kind={"dip": "after-dip", "no-exploration": "no-exploration"}.get(cause, "starved"),
        severity="note" if cause in ("low-stakes", "small-epsilon", "planned") else "warning",
        step=_starved_since(context, arms[0]),
        cause=cause,
        p_best=chances[arms].sum(),
        favourite=favourite,
        dip=dip,
    )


def _planned(context: CheckContext, everyone: Integers, favourite: int) -> bool:
    """Whether all arms had one trial of the same length, as under explore-then-commit."""
    history, losers = context.history, everyone[everyone != favourite]
    trials = context.pulls[losers, -1]
    if np.ptp(trials) > 1 or trials[0] < MIN_PLANNED_PULLS:
        return False
    if len(losers) > 1:
        return True
    # A lone loser kept level with the winner, up to its last row with pulls or the one before.
    rows = history.rows(losers[0])
    final = rows.start + history.pulls[rows].argmax() - np.arange(2)
    level = history.pulls[history.rows_at(history.step[final], [favourite])[0]]
    return bool(((np.abs(level - history.pulls[final]) <= 1) & (level > 0)).any())


def _starved_since(context: CheckContext, arm: int) -> float:
    """The step at which the arm's pulls were furthest ahead of twice a starved arm's."""
    group = context.group[arm]
    trickle = 2 * STARVED_SHARE / context.sizes[group] * context.group_pulls[group]
    return float(context.history.step[context.rows[arm, (context.pulls[arm] - trickle).argmax()]])
