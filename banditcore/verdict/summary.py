"""Every group of a log in one line each, worst first."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from banditcore.arrays import Floats
from banditcore.checks.finding import SEVERITIES, Finding
from banditcore.history.recency import as_time
from banditcore.text.display import displayed
from banditcore.text.numbers import plural
from banditcore.verdict.ruling import Verdict

Status = Literal["investigate", "warning", "silent", "stop", "continue", "none"]
STATUSES: tuple[Status, ...] = get_args(Status)  # worst first
NEEDS_ATTENTION: tuple[Status, ...] = ("investigate", "warning")


class GroupStatus(NamedTuple):
    """`place` is the group's among the log's. `faults` are its own findings that call for a look,
    worst first."""

    place: int
    group: str | None
    status: Status
    verdict: Verdict
    faults: tuple[Finding, ...]
    last_data: float  # seconds since 1970, or NaN

    @property
    def fault(self) -> Finding | None:
        return self.faults[0] if self.faults else None

    @property
    def keeps_control(self) -> bool:
        return self.status == "stop" and self.verdict.ship == self.verdict.control

    def to_dict(self) -> dict[str, Any]:
        time = None if math.isnan(self.last_data) else f"{as_time(self.last_data)}Z"
        return {"status": self.status, "last_data": time}


@displayed(lambda summary: summary.sentence)
@dataclass(frozen=True, eq=False)
class Summary:
    """`log_faults` are the warnings and problems that belong to no one group. `noun` is what
    the log calls a group."""

    groups: tuple[GroupStatus, ...]
    log_faults: tuple[Finding, ...]
    noun: str = "group"

    @property
    def counts(self) -> dict[Status, int]:
        found = Counter(each.status for each in self.groups)
        return {status: found[status] for status in STATUSES}

    @property
    def counted(self) -> str:
        """Such as "1 of 12 tests needs attention, 4 can ship and 7 should keep running"."""
        counts, total = self.counts, len(self.groups)
        urgent = sum(counts[status] for status in NEEDS_ATTENTION)
        kept = sum(each.keeps_control for each in self.groups)
        clauses = [
            (urgent, "needs attention", "need attention"),
            (counts["silent"], "has fallen silent", "have fallen silent"),
            (counts["stop"] - kept, "can ship", "can ship"),
            (kept, "should keep its control", "should keep their control"),
            (counts["continue"], "should keep running", "should keep running"),
            (counts["none"], "has nothing to decide", "have nothing to decide"),
        ]
        (first, said), *rest = [(n, one if n == 1 else many) for n, one, many in clauses if n]
        groups = plural(total, self.noun)
        opening = f"{first:,} of {groups}" if rest or total == 1 else f"All {groups}"
        parts = [f"{opening} {said}", *(f"{n:,} {words}" for n, words in rest)]
        return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]])) + "."

    @property
    def sentence(self) -> str:
        if self.log_faults:
            return f"{self.log_faults[0].title}. {self.counted}"
        is_calm = self.groups[0].status not in (*NEEDS_ATTENTION, "silent")
        return f"{self.counted} None needs attention." if is_calm else self.counted

    def to_dict(self) -> dict[str, Any]:
        return {"sentence": self.sentence, "counts": self.counts}


def summarize(
    verdicts: Mapping[str | None, Verdict],
    findings: Sequence[Finding],
    last_data: Floats,
    noun: str = "group",
) -> Summary:
    """`verdicts` and `last_data` are in the log's order, and `findings` worst first."""
    faults: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.reaches("warning") or finding.check == "stale":
            faults[finding.group].append(finding)
    of_the_log = faults.pop(None, []) if len(verdicts) > 1 else []
    groups = []
    for place, (group, verdict) in enumerate(verdicts.items()):
        own = tuple(faults[group])
        status = _status(verdict, own)
        groups.append(GroupStatus(place, group, status, verdict, own, float(last_data[place])))
    return Summary(tuple(sorted(groups, key=_urgency)), tuple(of_the_log), noun)


def _status(verdict: Verdict, faults: Sequence[Finding]) -> Status:
    if not faults or verdict.action == "investigate":
        return verdict.action
    return "warning" if any(each.reaches("warning") for each in faults) else "silent"


def _urgency(each: GroupStatus) -> tuple[int, int, bool]:
    severity = each.fault.severity if each.fault else "note"
    return STATUSES.index(each.status), -SEVERITIES.index(severity), each.keeps_control
