"""What a check reports. All text is plain, and may quote names from the log."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from banditcore.arrays import Floats, Times
from banditcore.text.display import displayed

Severity = Literal["note", "warning", "problem"]
State = Literal["frozen", "reset", "surprised", "still", "unserved", "late"]
STATES: tuple[State, ...] = get_args(State)  # worst first
SEVERITIES: tuple[Severity, ...] = get_args(Severity)  # mildest first


@dataclass(frozen=True, eq=False)
class Series:
    """A line of at most a few hundred points. A reference is what the arm is compared with."""

    label: str
    step: Floats
    time: Times | None
    value: Floats
    arm: str | None = None
    reference: bool = False


@displayed()
@dataclass(frozen=True, eq=False)
class Evidence:
    """The data of a finding's small chart."""

    quantity: str
    series: tuple[Series, ...]
    percent: bool = True
    stepped: bool = True  # each value holds back to the step before it


@dataclass(frozen=True)
class RateChange:
    """A lasting change in an arm's own mean. `pulls` and `successes` count from `step` on."""

    arm: str
    step: float
    before: float
    after: float
    pulls: float
    successes: float


@displayed(lambda finding: f"{finding.title} ({finding.severity}). {finding.message}")
@dataclass(frozen=True, eq=False)
class Finding:
    """One fault or remark. `arms` are all that it touches, and `arm` the chief one, if any.

    `kind` tells a check's diagnoses apart. `step` and `time` say when it began, and `until` is
    the step at which it ended, if it did. `undermines_ranking` says that it could change the arm
    to serve, so that nothing ships. `id` stays the same for one fault as its log grows.
    """

    check: str
    kind: str
    severity: Severity
    title: str
    message: str
    advice: str
    group: str | None = None
    arm: str | None = None
    arms: tuple[str, ...] = ()
    step: float | None = None
    time: np.datetime64 | None = None
    until: float | None = None
    evidence: Evidence | None = None
    changes: tuple[RateChange, ...] = ()
    undermines_ranking: bool = False
    id: str = ""

    def reaches(self, severity: Severity) -> bool:
        return SEVERITIES.index(self.severity) >= SEVERITIES.index(severity)

    def to_dict(self) -> dict[str, Any]:
        whole_step = self.step is not None and self.step.is_integer()
        return {
            "id": self.id,
            "check": self.check,
            "kind": self.kind,
            "severity": self.severity,
            "undermines_ranking": self.undermines_ranking,
            "group": self.group,
            "arm": self.arm,
            "arms": list(self.arms),
            "step": int(self.step or 0) if whole_step else self.step,
            "time": None if self.time is None else f"{self.time.astype('datetime64[s]')}Z",
            "title": self.title,
            "message": self.message,
            "advice": self.advice,
        }


@dataclass(frozen=True)
class NotChecked:
    """A check that the log cannot support. The reason names what would enable it."""

    check: str
    reason: str

    def to_dict(self) -> dict[str, str]:
        return {"check": self.check, "reason": self.reason}


class ArmState(NamedTuple):
    """What has become of an arm, and since when. A surprised arm's own mean has changed."""

    state: State
    group: str | None
    arm: str
    step: float
    time: np.datetime64 | None


@displayed()
@dataclass(frozen=True, eq=False)
class Checkup:
    """Findings and states are worst first. An arm may have several states; a sound one has none."""

    findings: tuple[Finding, ...]
    not_checked: tuple[NotChecked, ...]
    arm_states: tuple[ArmState, ...] = ()

    @property
    def faults(self) -> list[Finding]:
        """The warnings and problems."""
        return [finding for finding in self.findings if finding.reaches("warning")]

    def by_group(self, names: Sequence[str | None]) -> dict[str | None, "Checkup"]:
        """A finding that names no group is about the whole log, and goes to each."""
        findings: dict[str | None, list[Finding]] = {name: [] for name in names}
        states: dict[str | None, list[ArmState]] = {name: [] for name in names}
        for finding in self.findings:
            for name in names if finding.group is None else [finding.group]:
                findings[name].append(finding)
        for state in self.arm_states:
            states[state.group].append(state)
        return {
            name: Checkup(tuple(findings[name]), self.not_checked, tuple(states[name]))
            for name in names
        }
