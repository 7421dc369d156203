"""What a reduced log keeps of its source's single rows, beside its counts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import pandas as pd

from banditcore.arrays import Floats
from banditcore.history.metrics import Metric

# A cell is found by these. A group, an arm or a segment that there is none of is "".
KEYS = ["record", "metric", "group", "arm", "segment", "period"]
MOMENTS = ["rows", "trials", "sum", "squares"]

# The kinds of record, besides odd rows and versions. The last four are fields of `Evidence`.
LOGGED, UNKNOWN = "logged", "unknown"
COUNTED, TRAFFIC, VIEWS, BUYERS = "counted", "traffic", "views", "buyers"

Words = tuple[str, str, str]  # a finding's title, message and advice


class KeptVersion(NamedTuple):
    """The cells of its `record` are what it adds to the counted ones. `words` are for a doubt.

    `metrics` are those that it adds to the log's, or gives another role.
    """

    record: str
    condition: str
    measures_something_else: bool
    words: Words
    metrics: tuple[Metric, ...]


@dataclass(frozen=True)
class KeptFinding:
    """A fact that only single rows show, before it was weighed."""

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
    """Cells and bets add up over the parts of a log. A period is in seconds, or is a step."""

    cells: pd.DataFrame
    metrics: tuple[Metric, ...]  # the main one first
    findings: tuple[KeptFinding, ...] = ()
    spans: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # of a group, in seconds
    bets: Mapping[tuple[str, str], Floats] = field(default_factory=dict)  # on the propensities
    paid: float = 0  # the pulls whose reward is not zero
    has_returns: bool = False  # some visitor made several pulls
    sticky: frozenset[str] = frozenset()  # the groups whose visitors stay on one arm
    # The names of the metrics that have these traits of `Evidence`.
    never_negative: frozenset[str] = frozenset()
    followers: frozenset[str] = frozenset()


def merged(first: KeptFinding | None, second: KeptFinding) -> KeptFinding:
    """One finding of two parts of a log: the graver, with the versions of both."""
    if first is None:
        return second
    graver = max(first, second, key=lambda each: (bool(each.voids), each.severity != "note"))
    versions = {each.record: each for each in (*second.versions, *first.versions)}
    return replace(graver, versions=tuple(versions.values()))


def added_up(cells: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(cells).groupby(KEYS, as_index=False, sort=False)[MOMENTS].sum(min_count=1)
