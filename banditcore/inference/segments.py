"""The comparison of arms within each segment on its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.evidence.totals import Totals
from banditcore.inference.best_arm import best_of
from banditcore.inference.estimate import compare_periods
from banditcore.inference.lift import anytime_contrast
from banditcore.inference.posterior import pooled_posterior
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
    rival: Integers  # the overall leader, or the runner-up if that arm leads here or is absent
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


def segment_standings(
    cells: Totals, names: list[tuple[Any, Any]], overall: Integers, sign: int, tests: Floats
) -> list[SegmentStandings]:
    """Each bandit's standings by segment. `cells` has shape (bandits, segments, periods, arms).

    `names` holds each bandit's segment names and arm names, and `overall` its leader. `tests` is
    the number of comparisons among which a reversal's false alarm rate is divided.
    """
    bandits, segments, periods, arms = cells.pulls.shape
    totals = compare_periods(cells.map(lambda each: each.reshape(-1, periods, arms)), sign).totals
    posterior = pooled_posterior(totals.map(lambda each: each.reshape(bandits, segments, arms)))
    belief, pulls = posterior.belief, cells.pulls.sum(2)

    tried = (pulls > 0) & posterior.totals.sum(-1, keepdims=True).varies
    present = belief.of(*(np.where(tried, each, np.nan) for each in belief.parameters))
    p_best, thin = best_of(present, sign, 1e-5)[0], posterior.prior_driven(sign)
    has_data = tried & ~(thin & (tried & ~thin).any(-1, keepdims=True))
    leader = posterior.leader(sign, thin, ~has_data)[..., None]
    reference = np.broadcast_to(overall[:, None, None], leader.shape)
    is_compared = np.take_along_axis(tried, reference, -1)
    runner_up = posterior.leader(sign, thin, ~tried | (np.arange(arms) == leader))[..., None]
    rival = np.where(is_compared & (leader != reference), reference, runner_up)
    least, _ = anytime_contrast(posterior, reference, tests=max(tests.max(), 1)).gain(sign)
    beats = (least > 0) & tried & is_compared & (tests > 0)[:, None, None]
    reverses, p_best = (np.take_along_axis(each, leader, -1)[..., 0] for each in (beats, p_best))
    share = pulls.sum(-1) / np.maximum(pulls.sum((1, 2)), 1e-300)[:, None]
    columns = share, belief.mean, belief.sd, pulls, tried, leader[..., 0], rival[..., 0], p_best
    return [
        SegmentStandings(*named, int(overall[at]), *(each[at] for each in (*columns, reverses)))
        for at, named in enumerate(names)
    ]
