"""What a reduced log keeps of its source's single rows, beside its counts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import pandas as pd

from banditcore.arrays import Floats
from banditcore.history.metrics import Metric

# The columns that identify a cell. A missing group, arm or segment is stored as "".
KEYS = ["record", "metric", "group", "arm", "segment", "period"]
MOMENTS = ["rows", "trials", "sum", "squares"]

# Values of the "record" column, other than those that name an anomaly or a `KeptVersion`. The last
# four become the `cells`, `traffic`, `views` and `buyers` of `Evidence`.
LOGGED, UNKNOWN = "logged", "unknown"
COUNTED, TRAFFIC, VIEWS, BUYERS = "counted", "traffic", "views", "buyers"

Words = tuple[str, str, str]  # a finding's title, message and advice


class KeptVersion(NamedTuple):
    """A check's alternative version of the evidence, as a reduced log stores it.

    The cells under `record` are its differences from the counted cells. `words` are shown if it
    changes the decision. `metrics` are those that it adds, or to which it gives another role.
    """

    record: str
    condition: str
    measures_something_else: bool
    words: Words
    metrics: tuple[Metric, ...]


@dataclass(frozen=True)
class KeptFinding:
    """A check's fact that needs single rows, stored before its effect on the decision is known."""

    check: str
    kind: str
    identity: tuple[str | int, ...]
    severity: Literal["note", "warning", "problem"]
    scope: Literal["arms", "group", "log"]
    group: str
    arms: tuple[str, ...]
    voids: bool | None
    speaks_only_in_doubt: bool
    words: Words
    versions: tuple[KeptVersion, ...]

    @property
    def key(self) -> tuple[str | int, ...]:
        return self.check, self.group, *self.identity


@dataclass(frozen=True, eq=False)
class Reduced:
    """A reduced log's extra data. Cells and bets can be summed over the parts of a log.

    A cell's period is a time in seconds, or a step if the log has no times.
    """

    cells: pd.DataFrame
    metrics: tuple[Metric, ...]  # the main one first
    findings: tuple[KeptFinding, ...] = ()
    # Each group's first and last time, in seconds.
    spans: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    # Statistics for the test of the logged propensities.
    bets: Mapping[tuple[str, str], Floats] = field(default_factory=dict)
    paid: float = 0  # the pulls whose reward is not zero
    has_returns: bool = False  # some visitor made several pulls
    sticky: frozenset[str] = frozenset()  # the groups whose visitors stay on one arm
    # The names of the metrics that have these traits of `Evidence`.
    never_negative: frozenset[str] = frozenset()
    followers: frozenset[str] = frozenset()


def merged(first: KeptFinding | None, second: KeptFinding) -> KeptFinding:
    """Merge a finding from two parts of a log: keep the more severe, with the versions of both."""
    if first is None:
        return second
    graver = max(first, second, key=lambda each: (bool(each.voids), each.severity != "note"))
    versions = {each.record: each for each in (*second.versions, *first.versions)}
    return replace(graver, versions=tuple(versions.values()))


def added_up(cells: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(cells).groupby(KEYS, as_index=False, sort=False)[MOMENTS].sum(min_count=1)
