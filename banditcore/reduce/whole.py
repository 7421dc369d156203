"""What only the whole of a group can settle, where it is read in parts."""

from dataclasses import replace
from typing import Any

import numpy as np

from banditcore.arrays import Floats
from banditcore.checks.context import CheckContext
from banditcore.checks.propensities.weighting import weighted_groups
from banditcore.evidence.gather import evidence_of
from banditcore.evidence.propensities import confounded_arms
from banditcore.evidence.reduced import stored_name
from banditcore.evidence.trials import Trials
from banditcore.history import History
from banditcore.history.records import Outcome
from banditcore.reduce.columns import Columns, Hashes

MAX_AMOUNTS = 2_000_000  # the parts are random, so that the first so many stand for the rest


class WholeGroup:
    """Its weights, the amount at its cap's percentile, and its columns that differ."""

    def __init__(self) -> None:
        self.columns, self.amounts = Columns(), list[Floats]()
        self.tilts, self.weighted_in_each = dict[str, Floats](), set[bool]()
        self.has_columns = False

    def see(self, context: CheckContext, hashes: Hashes) -> None:
        history, cap = context.history, context.history.metric.cap
        self.group, self.cap = stored_name(history.groups[0]), cap
        if (tilt := evidence_of(history).tilt) is not None:
            for arm, own in zip(history.arms, tilt, strict=True):
                self.tilts[arm] = self.tilts.get(arm, 0) + own
            self.weighted_in_each.add(any(weighted_groups(context)))
        if cap and cap.is_percentile and sum(map(len, self.amounts)) < MAX_AMOUNTS:
            self.amounts.append(_amounts(context))
        self.columns.see(context, hashes)
        if len(history.arms) > 1:
            self.has_columns = bool(self.columns.differing(context, hashes))

    @property
    def _is_weighted(self) -> bool:
        sizes = np.full(len(self.tilts), len(self.tilts))
        return bool(self.tilts and confounded_arms(np.array([*self.tilts.values()]), sizes).any())

    @property
    def needs_a_recount(self) -> bool:
        """Whether the parts, each left to itself, were counted otherwise than the whole is."""
        is_misweighted = bool(self.weighted_in_each - {self._is_weighted})
        return is_misweighted or self.has_columns or any(map(len, self.amounts))

    def settled(self, history: History) -> History:
        """A part, to be counted as the whole is."""
        stated: dict[str, Any] = dict(history.reading.stated)
        if self.cap and any(map(len, self.amounts)):
            limit = np.quantile(np.concatenate(self.amounts), self.cap.value / 100)
            stated |= {"cap": str(limit)} if limit > 0 else {}
        weighted = frozenset([self.group] if self._is_weighted else [])
        return replace(history, reading=replace(history.reading, stated=stated, weighted=weighted))


def _amounts(context: CheckContext) -> Floats:
    """The trials' rewards that are not zero, before any cap."""
    history, visitors = context.history, context.visitors
    records = history.records
    assert records is not None
    unsplit = np.zeros(len(records.arm), np.int64)
    trials = Trials(records, unsplit, unsplit, unsplit, True, True)
    if visitors:
        once = visitors.sticky[visitors.group] | visitors.is_dominant
        dropped = visitors.crossed if history.reading.stated.get("crossed") == "drop" else None
        trials = replace(trials, visitors=visitors, once=once, dropped=dropped)
    sums = trials.rows(Outcome(replace(history.metric, cap=None), records.successes), True).sums
    return np.asarray(sums[sums != 0])
