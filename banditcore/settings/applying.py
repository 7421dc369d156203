"""`read_log` and `analyze` as users call them: with a settings file beside their own options."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, TypeVar

from banditcore.errors import Absent
from banditcore.history import History
from banditcore.history.exclusion import exclude_arms, in_group
from banditcore.history.selection import select_dates
from banditcore.logs.guardrails import Guardrail
from banditcore.logs.options import OPTIONS, LogOptions
from banditcore.logs.read import OpenLog
from banditcore.logs.rows.passes import Progress
from banditcore.logs.tables.sources import Source
from banditcore.settings.keys import DATES, JUDGE_BY, METRIC_KEYS, analysis_keys
from banditcore.settings.own_metrics import groups_by_metrics, read_every_metric
from banditcore.settings.stored import Settings, SettingsSource
from banditcore.text.names import listed

if TYPE_CHECKING:
    from banditcore.analysis import Analysis

Result = TypeVar("Result")
_ABSENT = "The settings leave out “{}”, which this log does not have."


def read_log(
    source: Source,
    *,
    settings: SettingsSource = None,
    progress: Progress | None = None,
    growing: bool = False,
    **options: Any,
) -> History:
    """Read a path, a binary file, a DataFrame, an Arrow stream, or a list that makes one log.

    `options` are the fields of `LogOptions`, and override those of the `settings` file. The history
    keeps that file's options for `analyze`. `progress` is called with the share read so far.
    A last line with no line end is left out and reported while the file grows, or with `growing`.

    Raises `InputError` for a log that cannot be used, and its subclass `Question` for one that
    can be read in several ways.
    """
    LogOptions(**options)  # refuses a keyword that is none of its own
    log = OpenLog(source)
    return read_with(
        Settings.of(settings).with_given(options), lambda own: log.read(own, progress, growing)
    )


def analyze(history: History, *, settings: SettingsSource = None, **options: Any) -> "Analysis":
    """Rank the arms of each group, run the checks, and say whether to stop.

    `options` are those of `banditcore.analysis.analyze`, such as `control`, `tolerance` and
    `max_age`. They override the `settings` file, or else the one that the log was read with.
    """
    from banditcore import analysis
    from banditcore.settings.mixed import analyze_mixed

    if not isinstance(history, History):
        return analysis.analyze(history)  # which says what is wrong
    if settings is not None:
        stored = Settings.of(settings)
        history = _keeping(_judged(history, stored), stored)
    options = analysis_options(history, options)
    if alike := groups_by_metrics(history):
        return analyze_mixed(history, alike, options)
    return analysis.analyze(history, **options)


def analysis_options(history: History, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the history keeps, under the given. A mapping overrides only its own groups."""
    kept, groups = history.reading.settings, history.group_names
    options = dict(kept.get(None, {}))

    def by_group(key: str) -> dict[str | None, Any]:
        own = {group: kept.get(None, {}) | kept.get(group, {}) for group in groups}
        return {group: values[key] for group, values in own.items() if key in values}

    varying = {key for group in filter(None, groups) for key in kept.get(group, ())}
    varying -= set(METRIC_KEYS)
    options |= {key: by_group(key) for key in varying}
    for key, value in given.items():
        if key in options and isinstance(value, Mapping) and set(value) <= set(groups):
            options[key] = by_group(key) | dict(value)
        else:
            options[key] = value
    return options


def read_with(settings: Settings, read: Callable[[LogOptions], History]) -> History:
    """`read` under the settings' options, and then with each group's own dates and arms."""
    options = {key: value for key, value in settings.options.items() if key in OPTIONS}
    has_own_dates = any(own.keys() & DATES for own in settings.groups.values())
    dates = {key: options.pop(key) for key in DATES if key in options and has_own_dates}
    cap = options.pop("cap", None) if JUDGE_BY in settings.options else None
    history, notes = despite_the_absent(
        lambda own: read_every_metric(read, LogOptions(**own), settings.groups.values()),
        options,
        settings.given,
    )
    history = _judged(history, settings)
    history = _keeping(history.with_options(cap=cap) if cap else history, settings)
    groups = {group: settings.groups.get(group or "", {}) for group in history.group_names}
    unwanted = [
        in_group(group, arm)
        for group, own in groups.items()
        for arm in LogOptions(exclude_arm=own.get("exclude_arm")).each("exclude_arm")
    ]
    history, more = despite_the_absent(
        lambda own: exclude_arms(history, own["exclude_arm"]), {"exclude_arm": unwanted}
    )
    notes = (*history.reading.notes, *notes, *more)
    history = replace(history, reading=replace(history.reading, notes=notes))
    alike: defaultdict[str, list[str | None]] = defaultdict(list)
    limits = {g: dates | {k: own[k] for k in DATES if k in own} for g, own in groups.items()}
    for group in history.group_names if has_own_dates else ():
        alike[repr(sorted(limits[group].items()))].append(group)
    for names in alike.values():
        history = select_dates(history, **limits[names[0]], groups=names)
    return history


def despite_the_absent(
    work: Callable[[dict[str, Any]], Result], options: dict[str, Any], given: Collection[str] = ()
) -> tuple[Result, tuple[str, ...]]:
    """With notes. What a file leaves out may be gone from this export. What is `given` is not."""
    notes: tuple[str, ...] = ()
    while True:
        try:
            return work(options), notes
        except Absent as error:
            _, option, name = error.args
            named = LogOptions(**{option: options.get(option)}).each(option)
            if option in given or name not in named:
                raise
            options = options | {option: [each for each in named if each != name]}
            notes += (_ABSENT.format(name),)


def _judged(history: History, settings: Settings) -> History:
    if not (chosen := settings.options.get(JUDGE_BY)):
        return history
    name, goal, _ = Guardrail.parse(chosen)
    return history.judged_by(name, goal)


def _keeping(history: History, settings: Settings) -> History:
    """The history with the settings' options for `analyze`. A test may have ended since."""
    if not settings.groups and settings.options.keys() <= OPTIONS.keys():
        return history
    tables = {None: settings.options} | settings.groups
    kept = {
        group: {key: value for key, value in own.items() if key in analysis_keys()}
        for group, own in tables.items()
    }
    for group, own in settings.groups.items():
        kept[group] |= {key: own[key] for key in METRIC_KEYS if key in own}
        if own.get("reward", history.metric.name) != history.metric.name:
            kept[group].setdefault("tolerance", None)  # the log's is in another metric's units
    notes = history.reading.notes
    if absent := [group for group in settings.groups if group not in history.group_names]:
        similar = get_close_matches(absent[0], [each or "" for each in history.group_names], 1)
        hint = "".join(f" Did you mean “{each}”?" for each in similar)
        notes += (f"The log has no group {listed(absent)}, so its settings were not used.{hint}",)
    columns = {each.name for each in history.reading.columns}
    for own in settings.groups.values() if columns else ():
        ignored = LogOptions(ignore=own.get("ignore")).each("ignore")
        notes += tuple(_ABSENT.format(name) for name in ignored if name not in columns)
    notes = tuple(dict.fromkeys(notes))
    return replace(history, reading=replace(history.reading, settings=kept, notes=notes))
