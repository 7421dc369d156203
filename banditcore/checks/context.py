"""A log laid out for the checks: its groups, its traffic and its periods."""

from functools import cached_property

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.checks.age_limit import AgeLimit
from banditcore.checks.serving import Serving
from banditcore.decision.leaderboard import Leaderboard
from banditcore.evidence.gather import evidence_of
from banditcore.evidence.totals import Totals
from banditcore.history import History
from banditcore.history.periods import Periods, in_time_order


class CheckContext(Periods):
    """Checks screen all groups at once. `boards` has each group's decision."""

    def __init__(
        self,
        history: History,
        boards: tuple[Leaderboard, ...],
        serving: Serving | None,
        age_limit: AgeLimit | None = None,
    ) -> None:
        super().__init__(history)
        self.boards, self.visitors = boards, evidence_of(history).visitors
        self.serving = serving
        self.age_limit = age_limit

    def by_group(self, flags: Flags) -> list[Integers]:
        """The flagged arms, a group at a time."""
        arms = np.flatnonzero(flags)
        return np.split(arms, np.flatnonzero(np.diff(self.group[arms])) + 1) if len(arms) else []

    def any_in_group(self, flags: Flags) -> Flags:
        """For each arm, whether any arm of its group is flagged."""
        return self.total(flags)[self.group] > 0

    @cached_property
    def by_size(self) -> list[Integers]:
        """The arms, as a table of shape (groups, arms) for each size of group."""
        starts = self.bounds[:-1]
        return [
            starts[self.sizes == size, None] + np.arange(size) for size in np.unique(self.sizes)
        ]

    @cached_property
    def shares_a_clock(self) -> bool:
        return bool(in_time_order(self).all())

    @cached_property
    def outcomes(self) -> Floats:
        """What each arm's mean rests on: its rarer outcome's count, or about its buyers."""
        history = self.history
        return Totals(history.pulls, history.successes, history.squares)[self.last].informative

    @cached_property
    def index(self) -> dict[tuple[str | None, str | None], int]:
        pairs = zip(self.history.groups, self.history.arms, strict=True)
        return {pair: arm for arm, pair in enumerate(pairs)}
