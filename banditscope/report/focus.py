"""What a visitor of the dashboard was looking at, which their report holds too."""

from collections.abc import Sequence
from typing import NamedTuple

import plotly.graph_objects as go

from banditcore.simulation.policies import PolicySpec
from banditcore.whatif.study import DEFAULT_POLICIES


class Focus(NamedTuple):
    """`place` is the group on show, and `arms` those picked in it. Every what-if tries `policies`.

    A Fisher `page` gives its opening `sentence` and its `charts`, with their window and settings.
    """

    place: int | None = None
    arms: tuple[int, ...] = ()
    policies: Sequence[str | PolicySpec] = DEFAULT_POLICIES
    page: str = ""
    sentence: str = ""
    charts: Sequence[go.Figure] = ()
