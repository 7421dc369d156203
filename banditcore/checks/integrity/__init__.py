"""Can the log's numbers be believed?"""

from collections.abc import Iterator

from banditcore.checks.check import Check, Fact, Known
from banditcore.checks.context import CheckContext
from banditcore.checks.integrity.anomalies import odd_rows
from banditcore.checks.integrity.counts import excess_successes, miscounted_shapes, no_rewards
from banditcore.checks.integrity.gaps import gaps
from banditcore.checks.integrity.resets import falls
from banditcore.checks.integrity.stalls import stalled_pulls
from banditcore.checks.integrity.strays import stray_rewards


def diagnose(context: CheckContext, _: Known) -> Iterator[Fact]:
    impossible = list(excess_successes(context))
    yield from impossible
    yield from odd_rows(context, reported=impossible)
    for search in (stray_rewards, miscounted_shapes, no_rewards, falls, gaps, stalled_pulls):
        yield from search(context)


CHECK = Check(diagnose)
