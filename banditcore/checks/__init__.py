"""Is the bandit broken? Importing this loads neither numba nor pandas."""

from typing import TYPE_CHECKING

from banditcore.checks.age_limit import AgeLimit as AgeLimit
from banditcore.checks.finding import Checkup as Checkup
from banditcore.checks.finding import Finding as Finding
from banditcore.checks.finding import NotChecked as NotChecked
from banditcore.checks.serving import Serving as Serving

if TYPE_CHECKING:
    from banditcore.history import History


def run_checks(
    history: "History", serving: Serving | None = None, age_limit: AgeLimit | None = None
) -> Checkup:
    """Check every bandit of a log. They share one budget of false alarms."""
    from banditcore.checks.context import CheckContext
    from banditcore.checks.registry import run_all
    from banditcore.decision.ranking import rank_arms

    return run_all(CheckContext(history, rank_arms(history), serving, age_limit))
