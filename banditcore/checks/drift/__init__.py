"""Did the arms' differences change, did a lone or dominant arm break, or did all collapse?"""

from collections.abc import Iterator

import numpy as np

from banditcore.arrays import Floats
from banditcore.checks.check import Check, Fact, Known, Unsupported
from banditcore.checks.context import CheckContext
from banditcore.checks.drift.cells import cells_of
from banditcore.checks.drift.differences import changed_differences, gathered
from banditcore.checks.drift.late_rewards import maybe_late
from banditcore.checks.drift.levels import changed_level
from banditcore.checks.drift.unseen_start import unseen_starts
from banditcore.checks.integrity.counts import ExcessSuccesses
from banditcore.checks.support import lacks_means

# The χ² at which one steady stream alarms in about 3% of logs, over any dozen looks: measured by
# benchmarks/calibration_checks.py. A stream with a share s of the budget needs 2 ln(1 / s) more.
ALARM = 15.0
BY_TRAFFIC = 0.75  # of the budget is shared out by pulls, and the rest equally
POOLED_SHARE = 0.25  # of a bandit's budget is for its overall level, unless it has one arm


def diagnose(context: CheckContext, known: Known) -> Iterator[Fact | Unsupported]:
    cells = cells_of(context)
    if (impossible := known.warned(ExcessSuccesses)).any():
        yield Unsupported("Successes exceed pulls, so no rate can be followed. Fix that first.")
        cells = cells.only(~impossible[:, None])
    pulls = cells.pulls.sum(axis=1)
    budget = BY_TRAFFIC * pulls / max(pulls.sum(), 1e-9) + (1 - BY_TRAFFIC) / len(pulls)
    changed = np.zeros(len(pulls), bool)
    for facts in changed_differences(context, cells, _threshold(budget)):
        for fact in gathered([each.weighed(context) for each in facts]):
            changed[fact.arms] |= fact.severity != "note"
            yield fact
    yield from maybe_late(context)
    yield from unseen_starts(context)

    if changed.any():
        cells = cells.only(~changed[:, None])
    threshold = _threshold(
        cells.total(budget) * np.where(np.diff(cells.bounds) > 1, POOLED_SHARE, 1)
    )
    for bandit in np.flatnonzero(cells.pooled.strongest().chi_square >= threshold).tolist():
        own = cells.select(bandit)
        yield from changed_level(context, own, threshold[bandit], bool(changed[own.arms].any()))


def _threshold(budget: Floats) -> Floats:
    return ALARM - 2 * np.log(budget)


CHECK = Check(diagnose, needs=lacks_means, after=("integrity",))
