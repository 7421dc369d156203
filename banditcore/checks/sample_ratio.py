"""Did each arm get the share of visitors that was meant for it?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from banditcore.arrays import Floats
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Check, Description, Fact, Known
from banditcore.checks.context import CheckContext
from banditcore.checks.integrity.anomalies import OddRows
from banditcore.checks.worst_case import at_their_worst
from banditcore.decision.doubt import Answer, Version
from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.ranking import NEARLY_EVEN
from banditcore.inference.merging import merge_steady
from banditcore.text.numbers import count, percent
from banditcore.text.options import Message, Option

ALARM = 16.0  # χ². Daily looks for a year pass it by chance in about 1 test in 500
MEANT_AS_EVEN = 0.185  # of an equal share: just short of 60/40, which people choose
MOST, HELD = 0.75, 0.25  # of the pulls
STRAYS = 0.02  # of its share: an arm with less is not being served


@dataclass(frozen=True, eq=False, kw_only=True)
class SampleRatio(Fact):
    """`served` and its `planned` shares are by period and arm. The chief arm is shortest."""

    served: Floats
    planned: Floats

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        """Restores lost visitors, taking the arm furthest above its share to have lost none."""
        standing = builder.board.standing
        if not standing.lead_is_shown and Answer.of(standing).arm in (None, builder.board.control):
            return  # there is no lead for them to explain
        due = self._due().sum(axis=0)
        kept = np.where(due > 0, self.served.sum(axis=0) / np.maximum(due, 1e-9), np.nan)
        # What loses an arm's visitors in the periods that were tested does so in the others too.
        traffic = builder.board.evidence.traffic[0].sum(axis=0).clip(0)
        missing = traffic * np.nan_to_num(np.nanmax(kept) / kept - 1)
        yield Version(
            at_their_worst(builder.board, missing), "With the missing ones at their worst"
        )

    def _due(self) -> Floats:
        return self.served.sum(axis=1, keepdims=True) * self.planned

    def describe(self, builder: FindingBuilder) -> Description:
        board, own = builder.board, builder.arm - builder.everyone[0]
        served = self.served.sum(axis=0)
        shares = [f"{board.arms[a]}={served[a] / served.sum():.4g}" for a in np.flatnonzero(served)]
        meant = "an even split" if not board.settings.planned_split else "the planned split"
        pulls = f"{board.words.trial}s"
        chart, due = builder.traffic_evidence(self.arms[:1]), self.planned[:, own]
        plan = builder.line("Planned share", board.evidence.edges[0], np.append(due[:1], due))
        return Description(
            f"{builder.name(builder.arm, True)} gets less than its share of {pulls}",
            f"{builder.name(builder.arm, True)} has {count(served[own])} of {count(served.sum())} "
            f"{pulls}, or {percent(served[own] / served.sum(), 4)}, where {meant} gives it "
            f"{percent(self._due()[:, own].sum() / served.sum(), 4)}. The gap is too large for "
            "chance. Those that go missing may differ from the rest, which would skew the result.",
            Message(
                "Waiting will not mend this. Find where they are lost or added: a redirect, a "
                "crash, a slow page or a bot filter. Then count only the days after the fix. If "
                "this split was meant, say so with ",
                Option("planned_split", ",".join(shares)),
                ".",
            ),
            replace(chart, series=(*chart.series, plan)),
        )


def diagnose(context: CheckContext, known: Known) -> Iterator[SampleRatio]:
    history, explained = context.history, known.warned(OddRows)
    # Where the log shows a bandit at work, no even split was meant.
    may_be_even = not (history.logs_beliefs or history.has_propensities or context.serving)
    for group, board in enumerate(context.boards):
        arms, split = context.arms_of(group), board.settings.planned_split
        if split is None and (not may_be_even or board.control is None or explained[arms[0]]):
            continue
        served, planned = _served_and_planned(board)
        z = _z_scores(served, planned)
        if (z**2).max() >= ALARM + 2 * np.log(len(context.group) / 2):
            due = served.sum(axis=1) @ planned
            is_far = (np.abs(served.sum(axis=0) - due) > NEARLY_EVEN * due).any()
            yield SampleRatio(
                arms=arms[[z.argmin()]],
                kind="sample-ratio",
                severity="warning",
                speaks_only_in_doubt=bool(split is None and is_far),
                served=served,
                planned=planned,
            )


def _served_and_planned(board: Leaderboard) -> tuple[Floats, Floats]:
    """Pulls and shares, by period and arm. Arms come and go, so the live ones share the plan.

    With no plan, only the periods that are about even count. A bandit passes through such splits,
    so they must be most of the log, or one split that was held, as at the end of a ramp.
    """
    evidence, split = board.boards.evidence, board.settings.planned_split
    served = evidence.traffic[board.place].sum(axis=0).clip(0)
    run = merge_steady(served[None], evidence.is_brief[board.place])[0]
    in_run = np.add.reduceat(served, np.flatnonzero(np.diff(run, prepend=-1)))[run]
    shares = in_run / np.maximum(in_run.sum(axis=1, keepdims=True), 1e-9)
    weights = np.array([split.get(arm, 0.0) if split else 1.0 for arm in board.arms])
    planned = weights * (shares > STRAYS * weights / weights.sum())
    planned /= np.maximum(planned.sum(axis=1, keepdims=True), 1e-300)
    if not split:  # thirds are typed as 34, 33 and 33
        planned = shares.clip(*(each(100 * planned) / 100 for each in (np.floor, np.ceil)))
        planned /= np.maximum(planned.sum(axis=1, keepdims=True), 1e-300)
    counts = np.count_nonzero(planned, axis=1) > 1
    if split is None:
        counts &= (np.abs(shares - planned) <= MEANT_AS_EVEN * planned + ~(planned > 0)).all(axis=1)
        is_held = in_run.sum(axis=1) >= HELD * served.sum()
        counts &= is_held | (served[counts].sum() >= MOST * served.sum())
    return served * (planned > 0) * counts[:, None], planned


def _z_scores(served: Floats, planned: Floats) -> Floats:
    """Page views scatter more than visitors do, so chance is measured from period to period."""
    total = served.sum(axis=1, keepdims=True)
    served, planned, total = (each[total[:, 0] > 0] for each in (served, planned, total))
    surplus, variance = served - total * planned, total * planned * (1 - planned) + 1e-300
    square = surplus.sum(axis=0) ** 2 / np.maximum(variance.sum(axis=0), 1e-300)
    if len(served) > 2:
        noise = np.diff(surplus / total, axis=0) ** 2 / (
            (variance / total**2)[1:] + (variance / total**2)[:-1]
        )
        # An F statistic, as the χ² that is about as rare. Neighbouring differences overlap.
        freedom, dispersion = 2 / 3 * len(noise), np.maximum(noise.mean(axis=0), 1e-9)
        scattered = freedom * np.log1p(square / (dispersion * freedom))
        is_scattered = dispersion > 1 + 3 * np.sqrt(2 / freedom)
        square = np.where(is_scattered, scattered, square / np.maximum(dispersion, 1))
    return np.sign(surplus.sum(axis=0)) * np.sqrt(square)


def needs_every_visitor(context: CheckContext) -> str | None:
    if context.history.reading.stated.get("among_buyers"):
        return (
            "Only buyers count, so the split of visitors is unknown. Judge by visitor to test it."
        )
    return None


CHECK = Check(diagnose, needs_every_visitor, after=("integrity",))
