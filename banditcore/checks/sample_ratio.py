"""Did each arm get the share of visitors that was meant for it?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Floats
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Check, Description, Fact, Known
from banditcore.checks.context import CheckContext
from banditcore.checks.integrity.anomalies import OddRows
from banditcore.checks.worst_case import at_their_worst
from banditcore.decision.doubt import Answer, Version
from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.ranking import stays_nearly_even
from banditcore.text.numbers import count, percent
from banditcore.text.options import Message, Option

ALARM = 16.0  # χ². Daily looks for a year pass it by chance in about 1 test in 500


@dataclass(frozen=True, eq=False, kw_only=True)
class SampleRatio(Fact):
    """`served` is by period and arm, and `planned` each arm's share. The chief arm is shortest."""

    served: Floats
    planned: Floats

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        """The arm with the most, for its share, is taken to have lost nobody."""
        standing = builder.board.standing
        if not standing.lead_is_shown and Answer.of(standing).arm in (None, builder.board.control):
            return  # there is no lead for them to explain
        fullest = np.argmax(self.served.sum(axis=0) / np.where(self.planned, self.planned, np.inf))
        due = self.served[:, [fullest]] * self.planned / self.planned[fullest]
        missing = (due - self.served).sum(axis=0).clip(0) * due / np.maximum(due.sum(axis=0), 1e-9)
        yield Version(
            at_their_worst(builder.board, missing), "With the missing ones at their worst"
        )

    def describe(self, builder: FindingBuilder) -> Description:
        board, own = builder.board, builder.arm - builder.everyone[0]
        served = self.served.sum(axis=0)
        shares = [f"{board.arms[a]}={served[a] / served.sum():.4g}" for a in np.flatnonzero(served)]
        meant = "an even split" if not board.settings.planned_split else "the planned split"
        pulls = f"{board.words.trial}s"
        return Description(
            f"{builder.name(builder.arm, True)} has too few {pulls} for {meant}",
            f"{builder.name(builder.arm, True)} has {count(served[own])} of {count(served.sum())} "
            f"{pulls}, or {percent(served[own] / served.sum(), 4)}, where {meant} gives it "
            f"{percent(self.planned[own], 4)}. The gap is too large for chance, and those that "
            "go missing are seldom like the rest.",
            Message(
                "Find where they are lost or added: a redirect, a crash, a slow page or a bot "
                "filter. If this split was meant, say so with ",
                Option("planned_split", ",".join(shares)),
                ".",
            ),
            builder.traffic_evidence(self.arms[:1]),
        )


def diagnose(context: CheckContext, known: Known) -> Iterator[SampleRatio]:
    history, explained = context.history, known.warned(OddRows)
    # Where the log shows a bandit at work, no even split was meant.
    may_be_even = not (history.logs_beliefs or history.has_propensities or context.serving)
    for boards in dict.fromkeys(each.boards for each in context.boards):
        looks_even = stays_nearly_even(boards.evidence) & may_be_even
        for place, group in enumerate(boards.evidence.groups.tolist()):
            board, arms = context.boards[group], context.arms_of(group)
            is_even = looks_even[place] and board.control is not None and not explained[arms[0]]
            if (planned := _planned(board, is_even)) is None:
                continue
            served = boards.evidence.traffic[place].sum(axis=0).clip(0) * (planned > 0)
            z = _z_scores(served, planned)
            if (z**2).max() >= ALARM + 2 * np.log(len(context.group) / 2):
                yield SampleRatio(
                    arms=arms[[z.argmin()]],
                    kind="sample-ratio",
                    severity="warning",
                    served=served,
                    planned=planned,
                )


def _planned(board: Leaderboard, looks_even: bool) -> Floats | None:
    if (split := board.settings.planned_split) is None and not looks_even:
        return None
    shares = np.array([split.get(arm, 0.0) if split else 1.0 for arm in board.arms])
    return shares / shares.sum() if np.count_nonzero(shares) > 1 else None


def _z_scores(served: Floats, planned: Floats) -> Floats:
    """Page views scatter more than visitors do, so chance is measured from period to period."""
    total = served.sum(axis=1, keepdims=True)
    served, total = served[total[:, 0] > 0], total[total[:, 0] > 0]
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


CHECK = Check(diagnose, after=("integrity",))
