"""Groups whose settings give them a main metric or guardrails of their own."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from banditcore.errors import InputError
from banditcore.history import History
from banditcore.history.metrics import Metric
from banditcore.history.provenance import Column
from banditcore.logs.guardrails import Guardrail
from banditcore.logs.options import LogOptions
from banditcore.settings.keys import METRIC_KEYS
from banditcore.text.names import listed


def read_every_metric(
    read: Callable[[LogOptions], History], options: LogOptions, groups: Iterable[Mapping[str, Any]]
) -> History:
    """A column that only some group names is read as an outcome with no direction for the rest."""
    history = read(options)
    named = [
        column
        for own in (LogOptions(**_metric_keys(each)) for each in groups)
        for column in (*own.each("reward"), *(each.column for each in own.guardrails))
    ]
    # A group whose test has ended may name a column that has gone with it.
    unread = {each.name for each in history.reading.columns} & set(named) - set(_metrics(history))
    if not unread:
        return history
    stated, added = history.reading.stated, [f"{each}:higher" for each in sorted(unread)]
    del history
    history = read(replace(options, guardrail=[*options.each("guardrail"), *added]))
    plain = {
        name: replace(metric, goal=None, role="other")
        for name, metric in _metrics(history).items()
        if name in unread
    }
    history = _with_metrics(history, plain)
    return replace(history, reading=replace(history.reading, stated=stated))


def groups_by_metrics(history: History) -> list[list[str | None]]:
    """The groups that have metrics of their own, with those that have the same ones together."""
    alike = defaultdict[str, list[str | None]](list)
    for group in filter(history.reading.settings.__contains__, history.group_names):
        if own := _metric_keys(history.reading.settings[group]):
            alike[repr(sorted(own.items()))].append(group)
    return list(alike.values())


def with_own_metrics(history: History) -> History:
    """The history of some groups that share their metrics, judged as their settings say."""
    group = history.group_names[0]
    if not (keys := _metric_keys(history.reading.settings.get(group, {}))):
        return history
    try:
        return _judged(history, LogOptions(**keys))
    except InputError as error:
        raise InputError(f"In the settings of the group “{group}”: {error}") from None


def _judged(history: History, own: LogOptions) -> History:
    goal: Any = own.goal
    if own.reward and own.reward != history.metric.name:
        if not (goal or _metric(history, own.reward).goal):
            raise InputError(f"Say which way “{own.reward}” is better, with the key goal.")
        history = history.judged_by(own.reward, goal)
    elif goal:
        history = replace(history, goal=goal)
    guards = [each for each in own.guardrails if each.column != history.metric.name]
    history = _with_metrics(history, {each.column: _guarding(history, each) for each in guards})
    ignored = set(own.each("ignore"))
    if history.metric.name in ignored:
        raise InputError(f"“{history.metric.name}” is its main metric, so it cannot be ignored.")
    if (records := history.records) is None or not ignored:
        return history
    kept = replace(
        records,
        outcomes=tuple(each for each in records.outcomes if each.metric.name not in ignored),
        covariates={name: each for name, each in records.covariates.items() if name not in ignored},
        spare={name: each for name, each in records.spare.items() if name not in ignored},
    )
    return replace(history, records=kept)


def _guarding(history: History, guardrail: Guardrail) -> Metric:
    metric = _metric(history, name := guardrail.column)
    if not (goal := guardrail.goal or metric.goal):
        raise InputError(f"Say which way is better, as in “{name}:higher” or “{name}:lower”.")
    return replace(metric, goal=goal, role="guardrail", margin=guardrail.margin)


def _metric_keys(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: settings[key] for key in METRIC_KEYS if key in settings}


def _metrics(history: History) -> dict[str, Metric]:
    others = (each.metric for each in history.records.outcomes) if history.records else ()
    return {each.name: each for each in (history.metric, *others)}


def _metric(history: History, name: str) -> Metric:
    if name not in (metrics := _metrics(history)):
        raise InputError(f"The log has no metric “{name}”. It has {listed(list(metrics))}.")
    return metrics[name]


def _with_metrics(history: History, changed: Mapping[str, Metric]) -> History:
    if (records := history.records) is None or not changed:
        return history
    outcomes = tuple(
        replace(each, metric=changed.get(each.metric.name, each.metric))
        for each in records.outcomes
    )
    columns = tuple(
        replace(Column.of_metric(each.name, changed[each.metric.name]), samples=each.samples)
        if each.metric and each.metric.name in changed
        else each
        for each in history.reading.columns
    )
    reading = replace(history.reading, columns=columns)
    return replace(history, records=replace(records, outcomes=outcomes), reading=reading)
