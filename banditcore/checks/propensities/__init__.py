"""What logged propensities show with no policy declared: lost rows, and serving by context."""

from collections.abc import Iterator

import numpy as np

from banditcore.checks.check import Check, Fact, Known, Unsupported
from banditcore.checks.context import CheckContext
from banditcore.checks.propensities.sample_ratio import mismatches
from banditcore.checks.propensities.weighting import weighted_groups
from banditcore.evidence.propensities import has_every_propensity

INCOMPLETE = "Some pulls have no propensity. Log one for every pull."


def diagnose(context: CheckContext, _: Known) -> Iterator[Fact | Unsupported]:
    if (pulls := context.history.decisions) is None:
        return
    if not has_every_propensity(context.history):
        yield Unsupported(INCOMPLETE)
        return
    # A better arm may bring its visitors back more often, so only their first pulls are draws.
    if context.visitors:
        pulls = pulls.take(np.sort(context.visitors.first_rows))
    yield from mismatches(context, pulls)
    yield from weighted_groups(context)


CHECK = Check(diagnose)
