"""What logged propensities show with no policy declared: lost rows, and serving by context."""

from collections.abc import Iterator

import numpy as np

from banditcore.checks.check import Check, Fact, Known, Unsupported
from banditcore.checks.context import CheckContext
from banditcore.checks.kept import kept_facts
from banditcore.checks.propensities.sample_ratio import STAKES, Bets, bets_on, mismatches
from banditcore.checks.propensities.weighting import weighted_groups
from banditcore.checks.sample_ratio import needs_every_visitor
from banditcore.evidence.propensities import has_every_propensity
from banditcore.evidence.reduced import stored_name

INCOMPLETE = "Some pulls have no propensity. Log one for every pull."


def diagnose(context: CheckContext, _: Known) -> Iterator[Fact | Unsupported]:
    history = context.history
    if needs_every_visitor(context):  # `sample-ratio` says so
        yield from kept_facts(context, "propensities")
        yield from weighted_groups(context) if has_every_propensity(history) else ()
    elif (kept := history.reading.reduced) and kept.bets:
        none = np.zeros(len(Bets._fields) - 1 + len(STAKES))
        names = zip(map(stored_name, history.groups), history.arms, strict=True)
        table = np.array([kept.bets.get(name, none) for name in names])
        yield from mismatches(context, Bets(table[:, 0], table[:, 1], table[:, 2], table[:, 3:]))
        yield from kept_facts(context, "propensities")
    elif has_every_propensity(history):
        yield from mismatches(context, bets_on(context))
        yield from weighted_groups(context)
    elif history.decisions is not None:
        yield Unsupported(INCOMPLETE)


CHECK = Check(diagnose, of_single_rows=weighted_groups)
