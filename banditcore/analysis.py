"""From a history to everything that the overview, the report and `analyze` say about it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from banditcore.bandit import Bandit, Checked, WholeLog
from banditcore.checks import AgeLimit, Checkup, Serving
from banditcore.checks.context import CheckContext
from banditcore.checks.registry import run_all
from banditcore.decision.leaderboard import standings_table
from banditcore.decision.next_split import NextSplit, next_splits
from banditcore.decision.ranking import rank_arms, up_to_the_end
from banditcore.decision.stopping import check_tolerance
from banditcore.errors import InputError
from banditcore.evidence.gather import is_pooled
from banditcore.geometry.paths import measure_paths
from banditcore.history import History
from banditcore.history.recency import last_data
from banditcore.text.display import displayed
from banditcore.verdict.ruling import Verdict
from banditcore.verdict.summary import Summary, summarize

# Either one value for all groups, or a mapping by group. Groups not named get their default.
Tolerance = float | Mapping[str | None, float] | None
Control = str | Mapping[str | None, str] | None
Split = str | Mapping[str, float]
_MAIN_COLUMNS = ["group", "arm", "pulls", "rate", "lift", "lift_low", "lift_high", "p_best"]


@displayed(table=lambda analysis: analysis.arms.filter(_MAIN_COLUMNS))
@dataclass(frozen=True, eq=False)
class Analysis(Checked):
    """All groups of a log. They are separate bandits, never ranked against each other."""

    history: History
    checkup: Checkup
    bandits: tuple[Bandit, ...]
    tolerance: Tolerance

    def bandit(self, group: str | None = None) -> Bandit:
        names = self.history.group_names
        if group is None and len(names) == 1:
            return self.bandits[0]
        if group not in names:
            unknown = "several groups" if group is None else f"no group {group!r}"
            raise InputError(f"The log has {unknown}. Name one, such as group={names[0]!r}.")
        return self.bandits[names.index(group)]

    def tolerance_of(self, group: str | None) -> float | None:
        return self.tolerance.get(group) if isinstance(self.tolerance, Mapping) else self.tolerance

    @cached_property
    def verdicts(self) -> tuple[Verdict, ...]:
        return tuple(bandit.verdict(self.tolerance_of(bandit.group)) for bandit in self.bandits)

    @cached_property
    def summary(self) -> Summary:
        """Each group's status. This skips the forecasts, so it is quick for thousands of groups."""
        return self._summary_of([b.brief_verdict(self.tolerance_of(b.group)) for b in self.bandits])

    def _summary_of(self, verdicts: Sequence[Verdict]) -> Summary:
        by_group = dict(zip(self.history.group_names, verdicts, strict=True))
        noun = self.bandits[0].leaderboard.words.group
        return summarize(by_group, self.findings, last_data(self.history), noun)

    @cached_property
    def arms(self) -> pd.DataFrame:
        """One row an arm: by group, best first. `alpha` and `beta`, or `mu` and `sigma` for
        amounts, are the bandit's own belief."""
        history, paths = self.history, measure_paths(self.history)
        standings = standings_table(self.bandits[0].whole.leaderboards)
        names = {"group": pd.Series(history.groups, dtype=object), "arm": history.arms}
        own = pd.DataFrame(names | history.belief[history.last].columns()).iloc[standings.index]
        measures = {"entropy": paths.final_entropy, "path_length": paths.path_length}
        shares = np.empty(len(history.arms))
        for bandit, found in zip(self.bandits, self.next_splits, strict=True):
            board = bandit.leaderboard
            shares[board.boards.evidence.arms[board.place]] = found.shares
        added = pd.DataFrame(measures | {"next_share": shares})
        return own.join([standings, added]).reset_index(drop=True)

    @cached_property
    def next_splits(self) -> list[NextSplit]:
        """What each group should serve from now on."""
        whole, doubts = self.bandits[0].whole, [bandit.is_in_doubt for bandit in self.bandits]
        tolerances = [self.tolerance_of(group) for group in self.history.group_names]
        return next_splits(whole.leaderboards, whole.designs, tolerances, doubts)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """One row a metric and arm, with its lift over the control. The main metric comes first."""
        boards, tables = self.bandits[0].whole.leaderboards, []
        groups, arms = (np.array(each, object) for each in (self.history.groups, self.history.arms))
        for place, metric in enumerate(boards[0].evidence.metrics):
            table = standings_table(boards, place)
            names = {"group": groups[table.index], "metric": metric.name, "arm": arms[table.index]}
            about = {"goal": metric.goal, "role": metric.role, "margin": metric.margin}
            tables.append(pd.DataFrame(names | about, table.index, dtype=object).join(table))
        return pd.concat(tables, ignore_index=True)

    def sentence(self) -> str:
        """The verdict, or for several groups how many need attention."""
        return self.summary.sentence if len(self.bandits) > 1 else self.verdicts[0].sentence()

    def findings_table(self) -> pd.DataFrame:
        columns = ["severity", "check", "group", "arm", "step", "time", "message", "advice"]
        return pd.DataFrame([finding.to_dict() for finding in self.findings], columns=columns)

    def to_dict(self) -> dict[str, Any]:
        """Plain values for strict JSON, with None for what is unknown."""
        reading, summary = self.history.reading, self._summary_of(self.verdicts)
        statuses = {each.group: each.to_dict() for each in summary.groups}
        return {
            "summary": summary.to_dict(),
            "verdicts": [
                {
                    "group": bandit.group,
                    **verdict.to_dict(),
                    **statuses[bandit.group],
                    "gain": bandit.gain and bandit.gain.to_dict(),
                    "holdout": bandit.holdout and bandit.holdout.to_dict(),
                    "design": split.design,
                    "share_basis": split.basis,
                }
                for bandit, verdict, split in zip(
                    self.bandits, self.verdicts, self.next_splits, strict=True
                )
            ],
            "arms": records(self.arms),
            "metrics": records(self.metrics),
            "segments": [
                {"group": bandit.group, **segment}
                for bandit in self.bandits
                if bandit.segments
                for segment in bandit.segments.to_records()
            ],
            "findings": [finding.to_dict() for finding in self.findings],
            "not_checked": [gap.to_dict() for gap in self.not_checked],
            "skipped_rows": {
                "count": reading.skipped.count,
                "examples": reading.skipped.examples(),
            },
            "reading": {
                "shape": reading.shape,
                "sentence": reading.sentence,
                "notes": list(reading.notes),
                "columns": [column.to_dict() for column in reading.columns],
                "prior": "pooled" if is_pooled(self.history) else reading.prior_source,
            },
        }


def analyze(
    history: History,
    *,
    served_by: str | None = None,
    design: str | Mapping[str | None, str] | None = None,
    floor: float = 0.0,
    lag: float = 0.0,
    tolerance: Tolerance = None,
    control: Control = None,
    min_days: float | Mapping[str | None, float] | None = None,
    ends: str | date | Mapping[str | None, str | date] | None = None,
    delay: str | float | timedelta | Mapping[str | None, str | float | timedelta] | None = None,
    planned_split: Split | Mapping[str | None, Split] | None = None,
    max_age: str | timedelta | None = None,
    now: datetime | None = None,
) -> Analysis:
    """Rank the arms of each group, run the checks, and say whether to stop.

    `served_by`, with `lag`, declares the serving policy for the traffic audit.
    `floor` is each arm's least share: in that audit, in `next_share` and in the forecast.
    `design` gives `next_share`. By default a fixed split is kept, and any other is "thompson".
    `tolerance` is the expected loss at which to stop; by default about 1% of the leader's mean.
    `control` is the arm that lifts are over: by default one named like "control", and "" for none.
    `min_days` is how long a dated test runs before a challenger can ship: a week by default.
    `ends` is the last day that was planned beforehand, or "end" if the log has reached it.
    `delay` is how long after its pull a reward may be logged, such as "3d", or 0 for at once.
    `planned_split` is the split that was meant: "even", or each arm's share.
    For any of these, a mapping gives the groups that it names a value each.
    With `max_age`, such as "2d", a log or a group with no data that recent at `now` gets a warning.
    """
    if not isinstance(history, History):
        raise InputError("analyze takes a history: read the log with read_log first.")
    by_group = tolerance if isinstance(tolerance, Mapping) else {history.group_names[0]: tolerance}
    if unknown := set(by_group).difference(history.group_names):
        raise InputError(f"The log has no group {min(map(str, unknown))!r} to give a tolerance.")
    for each in by_group.values():
        check_tolerance(each, history.is_amount)
    if served_by is None and lag:
        raise InputError("A lag describes the serving policy, so name that too.")
    history, ends = up_to_the_end(history, ends)
    leaderboards = rank_arms(
        history,
        control=control,
        min_days=min_days,
        ends=ends,
        delay=delay,
        planned_split=planned_split,
        design=design,
        floor=floor,
    )
    serving = None if served_by is None else Serving(served_by, floor, lag)
    age_limit = None if max_age is None else AgeLimit.of(max_age, now)
    context = CheckContext(history, leaderboards, serving, age_limit)
    whole, checkup = WholeLog(history, leaderboards, context), run_all(context)
    checkups = checkup.by_group(history.group_names).values()
    bandits = tuple(Bandit(whole, place, own) for place, own in enumerate(checkups))
    return Analysis(history, checkup, bandits, tolerance)


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows for strict JSON: whole counts as integers, and None for NaN or infinity."""

    def plain(name: str) -> list[Any]:
        values = table[name].tolist()
        if table[name].dtype.kind != "f":
            return values
        if name in ("pulls", "successes"):
            values = [int(value) if value.is_integer() else value for value in values]
        return [value if math.isfinite(value) else None for value in values]

    names = list(table.columns)
    return [dict(zip(names, row, strict=True)) for row in zip(*map(plain, names), strict=True)]
