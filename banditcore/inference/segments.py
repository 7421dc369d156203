"""The comparison of arms within each segment on its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.history import History
from banditcore.history.memo import once_per_history
from banditcore.history.strata import strata
from banditcore.inference.best_arm import best_of
from banditcore.inference.comparison import compare_within_strata
from banditcore.inference.lift import anytime_contrast
from banditcore.inference.merging import merge_steady, merged_cells
from banditcore.inference.posterior import pooled_posterior
from banditcore.inference.ranking import Batch, ranking
from banditcore.text.display import displayed


@displayed()
@dataclass(frozen=True, eq=False)
class SegmentStandings:
    """One bandit's segments, largest first. `mean`, `sd` and `pulls` are by segment and arm.

    `overall` is the bandit's own leader, and a segment `reverses` it if its `leader` is shown to
    be better there, however often one looked. Both are places in `arms`.
    """

    segments: tuple[str, ...]
    arms: tuple[str, ...]
    overall: int
    share: Floats  # of the trials
    mean: Floats
    sd: Floats
    pulls: Floats
    tried: Flags
    leader: Integers
    rival: Integers  # the overall leader, or else the runner-up
    p_best: Floats
    reverses: Flags

    def to_records(self) -> list[dict[str, Any]]:
        return [
            {
                "segment": segment,
                "share": float(self.share[place]),
                "leader": self.arms[leader] if ranked else None,
                "p_best": float(self.p_best[place]) if ranked else None,
                "reverses": bool(self.reverses[place]),
                "rates": {
                    self.arms[arm]: float(self.mean[place, arm])
                    for arm in np.flatnonzero(self.tried[place]).tolist()
                },
            }
            for place, (segment, leader, ranked) in enumerate(
                zip(self.segments, self.leader.tolist(), self.tried.sum(1) > 1, strict=True)
            )
        ]


@once_per_history
def segment_standings(history: History) -> dict[int, SegmentStandings]:
    """By each group's place, for the groups with two segments and two arms or more."""
    batches = ranking(history).batches if len(strata(history).segments) > 1 else ()
    several = (batch for batch in batches if batch.arms.shape[1] > 1)
    return dict(each for batch in several for each in _standings(history, batch))


def _standings(history: History, batch: Batch) -> Iterator[tuple[int, SegmentStandings]]:
    sign, (bandits, segments, periods, arms) = history.sign, batch.cells.pulls.shape
    cells = batch.cells.map(lambda values: values.reshape(-1, 1, periods, arms))
    merged = merged_cells(cells, merge_steady(cells.pulls))
    link = batch.comparison.adjustment.link
    totals = compare_within_strata(merged.pulls, merged.sums, merged.squares, sign, link).totals
    posterior = pooled_posterior(totals.map(lambda each: each.reshape(bandits, segments, arms)))
    belief, pulls = posterior.belief, batch.cells.pulls.sum(2)

    tried = (pulls > 0) & posterior.totals.sum(-1, keepdims=True).varies
    present = belief.of(*(np.where(tried, each, np.nan) for each in belief.parameters))
    p_best = best_of(present, sign, 1e-5)[0]
    believed = np.where(posterior.prior_driven(sign), -np.finfo(float).max, sign * belief.mean)
    leader = np.where(tried, believed, -np.inf).argmax(-1)[..., None]
    overall = batch.posterior.leader(sign, batch.prior_driven)
    others = np.where(tried & (np.arange(arms) != leader), believed, -np.inf)
    others[(np.arange(arms) == overall[:, None, None]) & np.isfinite(others)] = np.inf
    reference = np.broadcast_to(overall[:, None, None], leader.shape)
    # All segments and rivals of all bandits share the chance of a false alarm.
    tests = segments * (len(history.arms) - len(history.group_names))
    _, low, high = anytime_contrast(posterior, reference, tests).difference()
    beats = (low > 0 if sign > 0 else high < 0) & tried & np.take_along_axis(tried, reference, -1)
    beats &= ~batch.late[:, None, None]  # one delay was fitted to all, and each may have its own
    reverses, p_best = (np.take_along_axis(each, leader, -1)[..., 0] for each in (beats, p_best))

    names = strata(history).segments
    for place, traffic in enumerate(pulls.sum(-1)):
        shown = np.argsort(-traffic, kind="stable")[: np.count_nonzero(traffic)]
        if len(shown) > 1:
            of_arms = belief.mean, belief.sd, pulls, tried
            columns = *of_arms, leader[..., 0], others.argmax(-1), p_best, reverses
            yield (
                int(batch.groups[place]),
                SegmentStandings(
                    tuple(names[each] for each in shown.tolist()),
                    tuple(history.arms[each] for each in batch.arms[place].tolist()),
                    int(overall[place]),
                    traffic[shown] / traffic.sum(),
                    *(column[place, shown] for column in columns),
                ),
            )
