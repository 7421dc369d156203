"""Every check, and the running of them. Each name is a module here that defines `CHECK`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from graphlib import TopologicalSorter
from importlib import import_module
from itertools import chain

from banditcore.checks.arm_states import arm_states
from banditcore.checks.check import Check, Fact, Known, Unsupported
from banditcore.checks.context import CheckContext
from banditcore.checks.finding import SEVERITIES, Checkup, Finding, NotChecked

# Findings of one severity are shown in this order.
NAMES = (
    "integrity",
    "stale",
    "frozen",
    "guardrails",
    "spare-columns",
    "sample-ratio",
    "propensities",
    "visitors",
    "drift",
    "segments",
    "starved",
    "allocation",
)
CHECKS: dict[str, Check] = {
    name: import_module(f"{__package__}.{name.replace('-', '_')}").CHECK for name in NAMES
}


def run_all(context: CheckContext, only: str | None = None) -> Checkup:
    """With `only`, that check and those that it runs after."""
    names = [name for name in NAMES if only is None or name in _with_earlier(only)]
    facts: dict[str, list[Fact]] = {}
    reasons: dict[str, list[str]] = {}
    for name in TopologicalSorter({name: CHECKS[name].after for name in names}).static_order():
        check = CHECKS[name]
        known = Known(context, [fact for earlier in check.after for fact in facts[earlier]])
        reason = check.needs(context)
        outcomes = [Unsupported(reason)] if reason else list(check.diagnose(context, known))
        weighed = (each.weighed(context) for each in outcomes if isinstance(each, Fact))
        facts[name] = [f for f in weighed if f.undermines_ranking or not f.speaks_only_in_doubt]
        reasons[name] = [each.reason for each in outcomes if isinstance(each, Unsupported)]
    findings = _numbered(fact.finding(name, context) for name in names for fact in facts[name])
    return Checkup(
        tuple(sorted(findings, key=lambda finding: -SEVERITIES.index(finding.severity))),
        tuple(NotChecked(name, reason) for name in names for reason in reasons[name]),
        arm_states(context, chain.from_iterable(facts.values())),
    )


def _with_earlier(name: str) -> set[str]:
    return {name}.union(*map(_with_earlier, CHECKS[name].after))


def _numbered(findings: Iterable[Finding]) -> Iterator[Finding]:
    """A fault that recurs, such as a second outage, gets an id of its own."""
    seen = Counter[str]()
    for finding in findings:
        seen[finding.id] += 1
        count = seen[finding.id]
        yield finding if count == 1 else replace(finding, id=f"{finding.id}-{count}")
