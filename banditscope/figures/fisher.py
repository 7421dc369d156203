"""The main figure of each Fisher view, from a log or its analysis, as its page first shows it."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from banditcore.checks.arm_states import shares_steps
from banditcore.errors import InputError
from banditcore.geometry import comparison
from banditcore.geometry.paths import Paths
from banditcore.learning.marks import arms_to_draw, marked_paths
from banditcore.text.names import quoted
from banditscope.figures import curves, distances, paths
from banditscope.figures.main import Source, bandit_of

Names = Sequence[str] | None


def plot_paths(
    source: Source, *, group: str | None = None, arms: Names = None, **options: Any
) -> go.Figure:
    """Where each belief went. `options` are those of `paths_figure`."""
    measured, drawn = _drawn(source, group, arms, paths.DEFAULT_ARMS)
    return paths.paths_figure(measured, drawn, **{"others": arms is None, **options})


def plot_distances(
    source: Source, *, group: str | None = None, arms: Names = None, **options: Any
) -> go.Figure:
    """Which arms believe the same. `options` are those of `heatmap_figure`."""
    measured, drawn = _drawn(source, group, arms, comparison.DEFAULT_ARMS)
    if len(drawn) < 2:
        raise InputError("A distance needs two arms.")
    return distances.heatmap_figure(comparison.compare_arms(measured.history, drawn), **options)


def plot_curves(source: Source, *, group: str | None = None, arms: Names = None) -> go.Figure:
    """Whether each arm is still learning. A snapshot gives each arm's entropy and evidence."""
    bandit = bandit_of(source, group)
    measured, drawn = _drawn(bandit, group, arms, curves.DEFAULT_ARMS)
    if not measured.history.has_path:
        return curves.standing_figure(measured, drawn, others=arms is None)
    along = curves.XAxis("time", own_steps=not shares_steps(bandit.periods))
    return curves.entropy_figure(measured, drawn, along)


def _drawn(
    source: Source, group: str | None, arms: Names, limit: int
) -> tuple[Paths, Sequence[int]]:
    bandit = bandit_of(source, group)
    measured = marked_paths(bandit)
    if not arms:
        return measured, arms_to_draw(bandit, measured, limit)
    names = [arms] if isinstance(arms, str) else list(dict.fromkeys(arms))
    if unknown := [name for name in names if name not in bandit.history.arms]:
        raise InputError(f"The log has no arm named {quoted(str(unknown[0]))}.")
    return measured, [bandit.history.arms.index(name) for name in names]
