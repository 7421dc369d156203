"""Where a history came from: how its log was read, and what was odd about it."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers, Times
from banditcore.history.metrics import Metric
from banditcore.history.reduced import Reduced

Shape = Literal["states", "events", "counts", "totals"]
Order = Literal["time", "step", "file"]
PriorSource = Literal["default", "log", "user"]
AnomalyKind = Literal[
    "duplicate", "missing-reward", "successes-above-pulls", "bad-shape", "skipped", "lost-reward"
]

NO_GROUP = "(no group)"  # the group of rows that name none, in a log whose other rows do


@dataclass(frozen=True, eq=False)
class SkippedRows:
    """Every row left out of the history. Row i is `lines[i]` of `files[file_index[i]]`."""

    lines: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    reason_index: Integers = field(default_factory=lambda: np.empty(0, np.int32))
    file_index: Integers = field(default_factory=lambda: np.empty(0, np.int32))
    reasons: tuple[str, ...] = ()
    files: tuple[str, ...] = ()

    @property
    def count(self) -> int:
        return len(self.lines)

    def to_frame(self, limit: int | None = None) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "line": self.lines[:limit],
                "reason": np.array(self.reasons, object)[self.reason_index[:limit]],
                "file": np.array(self.files, object)[self.file_index[:limit]],
            }
        )

    def examples(self, limit: int = 20) -> list[dict[Any, Any]]:
        return self.to_frame(limit).to_dict("records")


@dataclass(frozen=True, eq=False)
class AnomalyRows:
    """When the odd rows were logged, so that they can be counted again within chosen dates."""

    step: Floats
    time: Times | None
    weight: Floats | None = None
    outcomes: Floats | None = None  # skipped rows' pulls and rewards, (rows, 2); NaN if unreadable
    squares: Floats | None = None  # of those rewards, where a row stands for `weight` rows

    def take(self, rows: Flags) -> Self:
        given = {name: each for name, each in vars(self).items() if each is not None}
        return replace(self, **{name: each[rows] for name, each in given.items()})


@dataclass(frozen=True)
class Anomaly:
    """Irregular rows of one kind in one arm, noted while reading. `step` is the first row's.

    A "lost-reward" is a row of a joined log of rewards. It has no arm if it matches no decision.
    """

    kind: AnomalyKind
    count: int
    group: str | None = None
    arm: str | None = None
    step: float | None = None
    rows: AnomalyRows | None = field(default=None, compare=False)


@dataclass(frozen=True)
class JoinSummary:
    """What became of each decision and each reward, where the two were logged apart."""

    on: str
    window: str
    window_length: float  # seconds or steps, like `delays`; infinite for no limit
    in_steps: bool
    combine: str  # how several rewards of one decision were merged
    delays: tuple[float, ...]  # percentiles 0 to 100, late rewards included; empty if unknown

    decisions: int
    held_out: int  # decisions left out because their reward window is still open
    rewards_end_early: bool
    last_reward: float | None  # its time in seconds, or its step, if the rewards end early
    before_rewards: int  # decisions left out because the log of rewards starts after them
    unanswered: int
    unanswered_as_zero: bool

    # These add up to the rows of the rewards' log.
    counted: int
    repeated: int
    late: int
    early: int
    of_held_out: int
    unmatched: int
    unusable: int
    unmatched_ids: tuple[str, ...]  # a few examples


@dataclass(frozen=True)
class Column:
    """A column of the file, and how it was used.

    `role` is the option that would name it, or else "outcome", "spare", "spread", "denominator",
    "key", "filter", "stacked", "ignored" or "unused". `note` explains the role to the user.
    `metric` is the metric that the column holds. The main metric is described as it would be if it
    were a secondary one.
    """

    name: str
    role: str
    note: str = ""
    samples: tuple[str, ...] = ()
    metric: Metric | None = None
    is_unchecked: bool = False  # unused, though it might have changed the answer

    @classmethod
    def of_metric(cls, name: str, metric: Metric) -> Self:
        kind = "an amount" if metric.is_amount else "a rate"
        if metric.goal is None:
            return cls(name, "outcome", f"It is {kind}, and may be better either way.", (), metric)
        note = f"It is {kind}, and {'more' if metric.sign > 0 else 'less'} is better."
        if metric.margin is not None:
            note += f" It may be {100 * metric.margin:g}% worse."
        return cls(name, "guardrail", note, (), metric)

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "role": self.role, "note": self.note, "samples": [*self.samples]}


@dataclass(frozen=True)
class Cut:
    """The dates or steps that the user chose, for these `groups` or else for all."""

    since: str
    until: str
    exclude: tuple[str, ...]
    groups: tuple[str | None, ...] | None


@dataclass(frozen=True, eq=False)
class Reading:
    """How a log was read. `sentence` and `notes` are plain text, and may quote names from it."""

    shape: Shape
    sentence: str
    order: Order = "step"
    prior_source: PriorSource = "default"
    rows: int = 0
    roles: dict[str, str] = field(default_factory=dict)  # role -> column
    stated: dict[str, Any] = field(default_factory=dict)  # the options that the user gave
    notes: tuple[str, ...] = ()
    columns: tuple[Column, ...] = field(default=(), repr=False)
    skipped: SkippedRows = field(default_factory=SkippedRows)
    anomalies: tuple[Anomaly, ...] = ()
    has_cohorts: bool = False  # each trial is a visitor, dated by their first pull
    left_out: tuple[str, ...] = ()  # spans that the user chose not to count, as FROM..TO
    cuts: tuple[Cut, ...] = ()
    left_out_arms: tuple[str, ...] = ()
    join: JoinSummary | None = None
    reduced: Reduced | None = None  # what a reduced log keeps of its source's single rows
    # For a sample of a larger log: the groups to weight by propensity, as decided on the whole log.
    weighted: frozenset[str] | None = None
    # Options for `analyze` from the settings file, by group. Those under None apply to all groups.
    settings: dict[str | None, dict[str, Any]] = field(default_factory=dict)
    modified: np.datetime64 | None = None  # when its files last changed, in UTC, if they are paths
