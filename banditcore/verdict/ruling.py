"""One bandit's standing in plain words: what to do, and why."""

import math
from dataclasses import dataclass
from typing import Any

from banditcore.checks.finding import Checkup, Finding
from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.traffic import RecentTraffic
from banditcore.text.display import displayed
from banditcore.text.durations import DAY, duration
from banditcore.text.numbers import plural
from banditcore.verdict import confounding
from banditcore.verdict.comparing import TOO_EARLY, Action, Comparing, Ruling
from banditcore.verdict.undecidable import led_by_prior, no_overlap, nothing_to_rank

# What to look into, when this check warns.
_NEXT_STEPS = {
    "stale": "check the feed",
    "frozen": "check the updates",
    "guardrails": "weigh the trade",
    "spare-columns": "check the columns",
    "sample-ratio": "check the split",
    "propensities": "check the split",
    "visitors": "check the visitors",
    "drift": "check what changed",
    "segments": "check the segments",
    "starved": "check the serving",
    "allocation": "check the serving",
}


@displayed()
@dataclass(frozen=True)
class Verdict:
    """All text is plain, and may quote names from the log.

    `title` is the action, `headline` its reason, and `advice` the evidence and what comes next.
    `scope` says what the user left out. `blocker` is the id of a finding that holds the decision.

    `ship` is the arm to serve after a stop. `lift` is the leader's over `versus`: the control, or
    else the runner-up. `challenger_lift` is the one in the sentences, which is over the control
    even where that leads. `expected_lift` has the leader's luck taken out. For amounts that are
    mostly zero, `buyers_lift` and `size_lift` compound to the lift.
    """

    action: Action
    headline: str
    title: str
    advice: str
    caveats: tuple[str, ...]
    leader: str | None
    expected_loss: float | None
    tolerance: float
    metric: str = "reward"
    control: str | None = None
    clear_winner: bool = False
    ship: str | None = None
    versus: str | None = None
    lift: float | None = None
    lift_low: float | None = None
    lift_high: float | None = None
    expected_lift: float | None = None
    buyers_lift: float | None = None
    size_lift: float | None = None
    pulls_needed: int | None = None
    days_needed: float | None = None
    over_a_year: bool = False  # set instead of `pulls_needed` and `days_needed`
    challenger: str | None = None
    challenger_lift: float | None = None
    challenger_low: float | None = None
    challenger_high: float | None = None
    blocker: str | None = None
    scope: str = ""
    _decision: str = ""

    @property
    def decision(self) -> str:
        """For a table: Ship B, Keep control, Wait 6 days or Check the split."""
        if self.over_a_year:
            return "Wait over a year"
        if self.action != "continue" or not (days := self.whole_days):
            return self._decision
        return f"Wait {plural(days, 'day') if days <= 2 else duration(days * DAY)}"

    @property
    def whole_days(self) -> int | None:
        days = self.days_needed
        return None if days is None else math.ceil(days) if days < 2 else round(days)

    def sentence(self) -> str:
        return f"{self.title} {self.headline} {self.scope}".rstrip()

    def to_dict(self) -> dict[str, Any]:
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return {**public, "caveats": list(self.caveats), "decision": self.decision}


def judge(
    board: Leaderboard,
    checkup: Checkup,
    tolerance: float | None = None,
    traffic: RecentTraffic | None = None,
) -> Verdict:
    """Apply the stopping rule, if the data can be trusted. `traffic` only words the risk."""
    blocker = next((fault for fault in checkup.faults if fault.undermines_ranking), None)
    unranked = nothing_to_rank(board)
    doubt = unranked or led_by_prior(board) or no_overlap(board)
    comparing = Comparing(board, tolerance, traffic)
    if blocker:
        ruling = _held(comparing, blocker, doubt)
    else:
        warnings = [each for each in checkup.faults if each.check not in ("guardrails", "stale")]
        ruling = _with_warnings(doubt or comparing.ruling(), warnings)
    if stale := next((each for each in checkup.findings if each.check == "stale"), None):
        blocker = stale if ruling.action == "continue" else blocker
        ruling = _without_more_data(ruling, stale)
    compared = not (unranked or board.apart[board.lead.rival])
    changes = comparing.change.lift if compared else board.lead.lift
    lifts = [x if compared and math.isfinite(x) else None for x in (*board.lead.lift, *changes)]
    return Verdict(
        ruling.action,
        ruling.headline,
        f"{ruling.title or ruling.decision}.",
        ruling.advice,
        tuple(filter(None, ruling.caveats)),
        leader=None if unranked else board.arms[board.leader],
        expected_loss=None if unranked else float(board.expected_loss[board.leader]),
        tolerance=float(tolerance or board.standing.default_tolerance),
        metric=board.metric.name,
        control=None if board.control is None else board.arms[board.control],
        clear_winner=bool(board.standing.clear_winner) and not doubt and not _holds(blocker),
        ship=board.arms[board.standing.choice] if ruling.action == "stop" else None,
        versus=board.arms[board.lead.rival] if compared else None,
        lift=lifts[0],
        lift_low=lifts[1],
        lift_high=lifts[2],
        challenger=board.arms[comparing.challenger] if compared else None,
        challenger_lift=lifts[3],
        challenger_low=lifts[4],
        challenger_high=lifts[5],
        blocker=blocker.id if blocker else None,
        _decision=ruling.decision,
    )


def is_decided_by_risk(board: Leaderboard) -> bool:
    """Whether more of the same traffic is what the verdict waits for."""
    return bool(board.standing.ranked) and not confounding.blocks_a_stop(board)


def next_step(finding: Finding) -> str:
    return _NEXT_STEPS.get(finding.check, "check the log")


def _holds(finding: Finding | None) -> bool:
    return finding is not None and finding.undermines_ranking


def _held(comparing: Comparing, blocker: Finding, doubt: Ruling | None) -> Ruling:
    step = next_step(blocker).capitalize()
    if doubt:
        headline = f"{blocker.title}. {doubt.headline}"
    elif blocker.kind == "harm":
        headline = comparing.trade()
    else:
        headline = f"{blocker.title}. That puts the result in doubt: {comparing.apparent()}."
    return Ruling("investigate", step, headline, blocker.advice, title=f"{step} before you decide")


def _with_warnings(ruling: Ruling, warnings: list[Finding]) -> Ruling:
    if not warnings:
        return ruling
    step, more = next_step(warnings[0]), len(warnings) - 1
    also = f", and there {'is' if more == 1 else 'are'} {plural(more, 'more warning')}" * bool(more)
    if ruling.action == "stop":  # a warning that could change the decision would have held it
        title, headline = f"but {step} first", f"{ruling.headline} {warnings[0].title}{also}."
    else:  # "too early" would read as if waiting mended the fault
        title = f"and {step}"
        headline = f"{warnings[0].title}{also}. {ruling.headline.removeprefix(TOO_EARLY)}"
    return ruling._replace(title=f"{ruling.decision}, {title}", headline=headline)


def _without_more_data(ruling: Ruling, stale: Finding) -> Ruling:
    """A bandit that gets no data cannot be told to keep running. Other rulings gain a caveat."""
    if ruling.action != "continue":
        return ruling._replace(caveats=(f"{stale.title}. {stale.message}", *ruling.caveats))
    return ruling._replace(
        action="investigate" if stale.reaches("warning") else "none",
        decision=next_step(stale).capitalize(),
        title=f"{stale.title}, with no decision reached",
        advice=f"{stale.message} " + stale.advice,
    )
