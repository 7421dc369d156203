"""A lead that rests on one segment, whose logging looks unlike that of the others."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description, Fact
from banditcore.checks.drift.moves import COLLAPSE
from banditcore.decision.doubt import Version
from banditcore.decision.leaderboard import Leaderboard
from banditcore.inference.estimate import split_moves
from banditcore.inference.segments import SegmentStandings
from banditcore.text.names import shortened
from banditcore.text.numbers import percent
from banditcore.text.options import Message, Option
from banditcore.text.rewards import mean_text

OUT_OF_LINE = 3.5  # standard errors from the other segments


@dataclass(frozen=True, eq=False, kw_only=True)
class OneSegment(Fact):
    """The leader, which is the first of `pair`, is far further ahead in the segment at `place`.

    If it `is_short` there, it also has a smaller share of the pulls than elsewhere.
    """

    standings: SegmentStandings
    pair: list[int]
    place: int
    is_short: bool
    speaks_only_in_doubt: bool = True

    @property
    def name(self) -> str:
        return f"“{shortened(self.standings.segments[self.place])}”"

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        kept = (np.arange(len(self.standings.segments)) != self.place)[:, None, None]
        evidence = builder.board.evidence.map(lambda values: values * kept)
        yield Version(evidence, f"Without {self.name}")

    def describe(self, builder: FindingBuilder) -> Description:
        table, (leader, rival) = self.standings, map(builder.name, self.arms.tolist())
        means = (mean_text(table.mean[self.place, a], builder.history.is_amount) for a in self.pair)
        message = (
            f"In {self.name}, {leader} beats {rival} by {' to '.join(means)}, which is far more "
            "than elsewhere."
        )
        if self.is_short:
            there = table.pulls[self.place, self.pair]
            elsewhere = table.pulls[:, self.pair].sum(axis=0) - there
            message += (
                f" It has {percent(there[0] / there.sum())} of their {builder.words.trial}s there, "
                f"against {percent(elsewhere[0] / elsewhere.sum())} elsewhere."
            )
        return Description(
            f"The lead rests on {self.name}",
            message,
            Message(
                f"Check that both arms' {builder.words.trial}s and rewards are recorded there. If "
                "they are, judge all the traffic together with ",
                Option("segment", ""),
                ".",
            ),
        )


def leads_from_one_segment(
    board: Leaderboard, table: SegmentStandings, arms: Integers
) -> Iterator[OneSegment]:
    """A change may well help on one device alone. So the lead there must be over twice what it is
    elsewhere, or come with missing pulls under a steady split."""
    pair = [board.leader, board.lead.rival]
    is_usable = (table.tried & (table.mean > 0))[:, pair].all(axis=1)
    if np.count_nonzero(is_usable) < 2:
        return
    mean, sd, pulls = (each[is_usable][:, pair] for each in (table.mean, table.sd, table.pulls))
    lead = board.sign * np.log(mean[:, 0] / mean[:, 1])
    excess, z = against_the_rest(lead, ((sd / mean) ** 2).sum(axis=1))
    _, surplus = against_the_rest(np.log(pulls[:, 0] / pulls[:, 1]), (1 / pulls).sum(axis=1))
    is_short = (surplus <= -OUT_OF_LINE) & ~split_moves(board.evidence)
    z *= is_short | (excess >= np.log(COLLAPSE))
    if z[worst := z.argmax()] >= OUT_OF_LINE:
        yield OneSegment(
            arms=arms[pair],
            kind="one-segment",
            severity="warning",
            standings=table,
            pair=pair,
            place=int(np.flatnonzero(is_usable)[worst]),
            is_short=bool(is_short[worst]),
        )


def against_the_rest(values: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Each value less the weighted mean of the others in its row, and that in standard errors."""
    others, weight = 1 - np.eye(values.shape[-1]), 1 / np.maximum(variance, 1e-100)
    total = np.maximum(weight @ others, 1e-300)
    excess = values - (weight * values) @ others / total
    return excess, excess / np.sqrt(variance + 1 / total)
