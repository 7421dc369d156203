"""The log as a page shows it: one group, under the visitor's settings."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from banditscope.dashboard.runtime.sources import Source

if TYPE_CHECKING:
    from banditcore.analysis import Analysis
    from banditcore.bandit import Bandit
    from banditcore.history import History

Result = TypeVar("Result")


@dataclass(frozen=True)
class LogView:
    """One bandit of the chosen log, whole, and the arms that the visitor picked (often none)."""

    source: Source
    group: str | None
    chosen: tuple[int, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)  # keywords of `analyze`
    tolerances: Mapping[str | None, float] = field(default_factory=dict)
    shows_all: bool = False  # the page is about every group, and `group` is only the first

    @property
    def group_title(self) -> str:
        return self.group or "Rows with no group"

    @property
    def history(self) -> "History":
        """As it is judged, and so only up to a planned end."""
        has_end = self.options.get("ends") or self.source.stored("ends", self.group)
        return self.bandit.history if has_end else self.source.group(self.group)

    @property
    def bandit(self) -> "Bandit":
        return self.source.analysis(**self.options).bandit(self.group)

    @property
    def analysis(self) -> "Analysis":
        """Of every group, each at its own tolerance."""
        analysis = self.source.analysis(**self.options)
        if not self.tolerances:
            return analysis
        key = frozenset(self.tolerances.items())
        tolerant = partial(replace, analysis, tolerance=self.tolerances)
        return self.source.cached(None, "analysis", tolerant, key, *self.options.items())

    def cached(self, name: str, compute: Callable[[], Result], *settings: Hashable) -> Result:
        """`compute()`, remembered for this log, group and `settings`. Never change the result."""
        key = (name, *self.options.items()) if self.options else name
        return self.source.cached(self.group, key, compute, *settings)
