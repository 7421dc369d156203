"""Does traffic follow the belief, as Thompson sampling says it must?

A sequential likelihood ratio bets on each arm's pulls falling above or below its expected range.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from banditcore.arrays import Floats, Integers
from banditcore.checks.allocation.expected_shares import ExpectedShares, expected_shares
from banditcore.checks.builder import FindingBuilder, ratios
from banditcore.checks.check import Check, Description, Fact, Known, Unsupported
from banditcore.checks.contenders import ACCURACY
from banditcore.checks.context import CheckContext
from banditcore.checks.drift.facts import still_collecting
from banditcore.checks.finding import SEVERITIES, Evidence
from banditcore.checks.hidden_traffic import HIDDEN_BY, HIDDEN_TRAFFIC, hidden_traffic
from banditcore.checks.support import lacks_shares, learned_before_the_log
from banditcore.history import History
from banditcore.text.numbers import percent, plural
from banditcore.text.options import Message, Option

FALSE_ALARM_RATE = 0.04  # for the whole log, by Ville's inequality
BETS = np.array([1.1, 1.5, 3.0, 20.0])  # odds ratios of served to expected, from a tilt to a leak
WARNING_SHARE, PROBLEM_SHARE = 0.005, 0.25  # of the traffic that went astray; conventions
REBUILT = " The belief is rebuilt from the log, so this holds only if the log has every pull."
WARM_START = (
    "The first propensities are already uneven, so the bandit knew more than this log holds. Add "
    "alpha and beta columns."
)
STILL_COLLECTING = (
    "Rewards seem to arrive late, so a belief rebuilt from them knows more than the bandit did. "
    "Add alpha and beta columns."
)
UNDECLARED = Message(
    "No serving policy is declared. If it is Thompson sampling, say so with ",
    Option("served_by", "thompson"),
    ", and give its traffic floor and update lag.",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Misallocation(Fact):
    """Of the group's `pulls` since `step`, the chief arm's `served` and `expected` shares."""

    pulls: float
    served: float
    expected: float
    shares: ExpectedShares

    def identity(self, context: CheckContext) -> tuple[str | int, ...]:
        return ()

    def describe(self, builder: FindingBuilder) -> Description:
        arm, shares, others = builder.arm, self.shares, len(self.arms) - 1
        edges, total = shares.edges[builder.group], shares.total[arm]

        def binned(values: Floats) -> tuple[Floats, Floats]:
            return ratios(edges, np.append(0, values.cumsum()), np.append(0, total.cumsum()))

        lines = (
            builder.arm_line(arm, *binned(shares.served[arm])),
            builder.line("Expected share", *binned(shares.middle[arm] * total)),
        )
        direction = "more" if self.served > self.expected else "less"
        noun, verb = ("shares", "are") if others > 1 else ("share", "is")
        also = f" The {noun} of {plural(others, 'other arm')} {verb} off too." if others else ""
        return Description(
            f"{builder.name(arm, True)} gets {direction} traffic than its belief calls for",
            f"Since {builder.when(self.step or 0)}, {builder.name(arm)} has had "
            f"{percent(self.served)} of {builder.words.counted(self.pulls)}, where Thompson "
            "sampling would have given it "
            f"{percent(self.expected) if self.expected >= ACCURACY else 'almost none'}.{also}",
            "If the bandit has a traffic floor, an update lag or another prior, declare it. "
            "Otherwise look for a fallback or cache that bypasses the bandit, a constant random "
            f"seed, or an inverted reward.{'' if builder.history.logs_beliefs else REBUILT}",
            Evidence("Share of traffic", lines),
        )


def diagnose(context: CheckContext, known: Known) -> Iterator[Misallocation | Unsupported]:
    if context.serving is None:
        yield Unsupported(UNDECLARED)
        return
    if reason := _unknown_belief(context.history):
        yield Unsupported(reason)
        return
    unknown = {WARM_START: learned_before_the_log(context), HIDDEN_TRAFFIC: hidden_traffic(known)}
    unknown[STILL_COLLECTING] = still_collecting(known) & (not context.history.logs_beliefs)
    yield from (Unsupported(reason) for reason, arms in unknown.items() if arms.any())
    shares = expected_shares(context, context.serving)
    over, over_from = _log_e_value(shares, shares.served, shares.high)
    under, under_from = _log_e_value(shares, shares.total - shares.served, 1 - shares.low)
    alarm = np.maximum(over, under) >= np.log(2 * len(BETS) * len(over) / FALSE_ALARM_RATE)
    alarm &= ~np.any(list(unknown.values()), axis=0)
    start = np.where(over > under, over_from, under_from)
    served, expected = shares.served.sum(axis=1), (shares.middle * shares.total).sum(axis=1)
    misfit = np.abs(np.sqrt(served) - np.sqrt(expected))
    for arms in context.by_group(alarm):
        # An arm that gets too much is the cause, and the others' shortfall its effect.
        arms = arms[np.lexsort((-misfit[arms], over[arms] < under[arms]))]
        yield _measured(context, shares, arms, int(start[arms[0]]))


CHECK = Check(diagnose, needs=lacks_shares, after=(*HIDDEN_BY, "drift"))


def _unknown_belief(history: History) -> str | None:
    if not history.is_whole:
        return "Some dates are left out, so the beliefs are not those that the bandit used."
    if history.reading.left_out_arms:
        return "Some arms are left out, so the beliefs are not all that the bandit chose from."
    if history.is_amount and not history.logs_beliefs:
        return "A belief about amounts cannot be rebuilt from them. Add mu and sigma columns."
    return None


def _log_e_value(shares: ExpectedShares, served: Floats, most: Floats) -> tuple[Floats, Integers]:
    """The best log likelihood ratio for too many pulls over a run of periods, and its first.

    Half the stake is on the run beginning with the log, and the rest is spread over later starts.
    """
    odds = BETS[:, None, None]
    served = (served - shares.unplaced).clip(0)
    won = served * np.log(odds) - shares.total * np.log1p(most * (odds - 1))
    # Cap a period's evidence by the chance that the belief itself moved that far within it.
    share = served / np.maximum(shares.total, 1e-9)
    seen, allowed = (ndtri(each.clip(1e-9, 1 - 1e-9)) for each in (share, most))
    won = np.minimum(won, ((seen - allowed).clip(0) / shares.wander) ** 2 / 2)
    wealth = np.concatenate([np.zeros_like(won[..., :1]), won.cumsum(axis=2)], axis=2)
    risen = wealth - np.minimum.accumulate(wealth, axis=2)
    staked = np.maximum(wealth, risen - np.log(served.shape[1])).max(axis=2) - np.log(2)
    risen = risen[staked.argmax(axis=0), np.arange(len(served))]
    edge = np.arange(risen.shape[1])
    at_rest = (risen == 0) & (edge < risen.argmax(axis=1)[:, None])
    return staked.max(axis=0), np.where(at_rest, edge, 0).max(axis=1)


def _measured(
    context: CheckContext, shares: ExpectedShares, arms: Integers, start: int
) -> Misallocation:
    arm, group = arms[0], context.group[arms[0]]
    everyone, total = context.arms_of(group), shares.total[arm, start:]
    served = shares.served[everyone, start:].sum(axis=1) / total.sum()
    expected = shares.middle[everyone, start:] @ total / total.sum()
    astray, own = (served - expected).clip(0).sum(), arm - everyone[0]
    return Misallocation(
        arms=arms,
        kind="over-served" if served[own] > expected[own] else "under-served",
        severity=SEVERITIES[sum(astray >= least for least in (WARNING_SHARE, PROBLEM_SHARE))],
        step=shares.edges[group, start],
        pulls=total.sum(),
        served=served[own],
        expected=expected[own],
        shares=shares,
    )
