"""A log that has stopped arriving, and groups that fell silent while the others went on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Floats
from banditcore.checks.builder import FindingBuilder, moment
from banditcore.checks.check import Check, Description, Fact, Known
from banditcore.checks.context import CheckContext
from banditcore.checks.finding import Severity
from banditcore.checks.frozen import Frozen
from banditcore.errors import InputError
from banditcore.history import recency
from banditcore.history.provenance import JoinSummary
from banditcore.text.durations import HOUR, duration
from banditcore.text.numbers import plural
from banditcore.text.options import Message, Option

FALSE_ALARMS = 0.001  # the chance, in a whole log, of taking thin traffic for silence
# Conventions, as for gaps: nights and weekends are not silence.
MIN_RATIO = 3.0  # of the silence to the group's usual long pause
MIN_SHARE = 0.02  # of the log's span
STRAY_SHARE = 0.005  # so few rows after all the others are more likely misdated


@dataclass(frozen=True, eq=False, kw_only=True)
class Stale(Fact):
    """Nothing since `last`, which is more than `limit` seconds ago."""

    last: float
    limit: float
    severity: Severity = "warning"

    def describe(self, builder: FindingBuilder) -> Description:
        whole = self.scope == "log"
        subject = "Its last row is from" if whole else "Its last data are from"
        if builder.history.time is None:
            subject = "The last change to its file is from"
        return Description(
            "The log has stopped arriving" if whole else f"No {builder.words.pulls} are arriving",
            f"{subject} {_when(self.last, self.limit)}, more than {duration(self.limit)} ago.",
            "Check that the bandit is still serving, and that its rows still reach this log.",
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Silent(Fact):
    """The group has had nothing since `last`, while others went on for `silence` seconds."""

    last: float
    silence: float

    def describe(self, builder: FindingBuilder) -> Description:
        return Description(
            "This group has fallen silent",
            f"It has had no data since {_when(self.last, self.silence)}, while other groups went "
            f"on for {duration(self.silence)} more.",
            "If it was ended, these are its final figures. If not, find out why it gets no "
            "traffic, or why its rows do not reach the log.",
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class RewardsStopped(Fact):
    """The joined log of rewards ends at `last`, long before the decisions do."""

    join: JoinSummary
    last: float
    severity: Severity = "warning"

    def describe(self, builder: FindingBuilder) -> Description:
        last = f"step {self.last:,.0f}" if self.join.in_steps else _when(self.last, HOUR)
        return Description(
            "Rewards have stopped arriving",
            f"The last reward that matches a decision is from {last}, but decisions went on. The "
            f"last {plural(self.join.held_out, 'decision')} cannot be judged, and are left out.",
            "Check that rewards still reach their log, with the same ids. If it was only exported "
            "earlier than the decisions, export it again.",
        )


def diagnose(context: CheckContext, known: Known) -> Iterator[Fact]:
    history, limit = context.history, context.age_limit
    log, is_stale = history.whole or history, False  # leaving dates out does not age a log
    if (join := history.reading.join) and join.last_reward is not None:
        yield RewardsStopped(
            arms=context.arms_of(0), kind="dead-feed", scope="log", join=join, last=join.last_reward
        )
    if limit:
        if (latest := recency.last_row(log, limit.now)) is None:
            raise InputError(Message(Option("max_age"), " needs a log with a time column."))
        if is_stale := bool(_too_old(context, latest)):
            arms = context.arms_of(0)
            yield Stale(arms=arms, kind="stale", scope="log", last=latest, limit=limit.seconds)
    if history.time is None or (len(context.sizes) == 1 and not limit):
        return
    last = recency.last_data(history)
    silences = _silences(context, last)
    arrived = last
    if log is not history:
        latest_of = dict(zip(log.group_names, recency.last_data(log), strict=True))
        arrived = np.array([latest_of[name] for name in history.group_names])
        silences *= arrived <= last
    overdue = _too_old(context, arrived) & (not is_stale)
    frozen = np.zeros(len(last), bool)
    for fact in known.of(Frozen):
        frozen[context.group[fact.arms]] |= fact.severity == "problem"
    quiet = np.flatnonzero((overdue | (silences > 0)) & ~frozen)
    for group in quiet[np.argsort(last[quiet], kind="stable")].tolist():
        arms, since = context.arms_of(group), float(arrived[group])
        if limit and overdue[group]:
            yield Stale(arms=arms, kind="overdue", scope="group", last=since, limit=limit.seconds)
        else:
            yield Silent(
                arms=arms,
                kind="silent",
                severity="note",
                scope="group",
                last=float(last[group]),
                silence=silences[group],
            )


def _too_old(context: CheckContext, last: float | Floats) -> np.ndarray:
    if not (limit := context.age_limit):
        return np.zeros(np.shape(last), bool)
    return recency.age(context.history, last, limit.now) > limit.seconds


def _silences(context: CheckContext, last: Floats) -> Floats:
    """How long the others went on after each group's `last` data, or 0 if that could be a pause."""
    history, silences = context.history, np.zeros(len(last))
    if len(last) == 1 or history.time is None or history.updates.max() <= 1:
        return silences
    clock, active = recency.seconds(history.time), recency.brought_data(history)
    if (count := int(active.sum())) < 2:
        return silences
    strays = max(1, int(STRAY_SHARE * count))
    start, end = np.partition(clock[active], [strays, count - 1 - strays])[[strays, -1 - strays]]
    rows = history.offsets[context.bounds]

    def moments(group: int) -> Floats:
        own = slice(rows[group], rows[group + 1])
        return np.unique(clock[own][active[own]])

    pulls = context.total(np.maximum(history.pulls[history.last], history.updates))
    # A group with a single moment has no pause of its own to go by.
    busiest_pause = _long_pause(moments(int(np.diff(rows).argmax())))
    for group in np.flatnonzero(end - last > max(MIN_SHARE * (end - start), 0)).tolist():
        if not len(own := moments(group)):
            continue
        silence, pause = end - last[group], _long_pause(own) or busiest_pause
        # At a steady pace, all of n pulls fall in the first share s of the time with chance s^n.
        log_chance = -(pulls[group] - 1) * math.log1p(silence / max(own[-1] - own[0], pause, 1))
        if (
            pause
            and silence > MIN_RATIO * pause
            and log_chance < math.log(FALSE_ALARMS / len(last))
        ):
            silences[group] = silence
    return silences


def _long_pause(moments: Floats) -> float:
    """The longest pause, or among many the second longest, so that one outage does not set it."""
    pauses = np.sort(np.diff(moments))
    return float(pauses[-2 if len(pauses) >= 12 else -1]) if len(pauses) else 0.0


def _when(seconds: float, span: float) -> str:
    return moment(recency.as_time(seconds), np.timedelta64(round(span), "s"))


CHECK = Check(diagnose, after=("frozen",))
