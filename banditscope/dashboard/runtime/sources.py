"""A history that pages can show, with a memo of what has been computed from it."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import banditcore as bc

if TYPE_CHECKING:
    from banditcore.analysis import Analysis
    from banditcore.history import Goal, History

Result = TypeVar("Result")
Reread = Callable[[dict[str, Any]], "History"]
OwnDates = tuple[tuple[str, str, Any], ...]  # a group, an option such as "since", and its value
Kind = Literal["demo", "log", "simulation", "upload"]


class Memo:
    """Remembers the results used last. Threads that want the same one wait for the first."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.Lock()
        self._slots: OrderedDict[Hashable, tuple[threading.RLock, list[Any]]] = OrderedDict()

    def get(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        with self._lock:
            computing, found = self._slots.setdefault(key, (threading.RLock(), []))
            self._slots.move_to_end(key)
            if len(self._slots) > self._size:
                self._slots.popitem(last=False)
        with computing:
            if not found:
                found.append(compute())
        result: Result = found[0]
        return result


@dataclass(frozen=True, eq=False)
class Source:
    """Results live here, not in a global cache: they go when the log goes, and stay with it."""

    kind: Kind
    name: str
    history: "History"
    private: bool = False  # an upload, or made from one
    chosen: Mapping[str, Any] = field(default_factory=dict)  # reader options set on a page
    reread: Reread | None = field(default=None, repr=False)  # its file, under further options
    _corrections: Memo = field(default_factory=lambda: Memo(2), repr=False)
    _analyses: Memo = field(default_factory=lambda: Memo(4), repr=False)
    _selections: Memo = field(default_factory=lambda: Memo(2), repr=False)
    _metrics: Memo = field(default_factory=lambda: Memo(1), repr=False)
    _per_group: Memo = field(default_factory=lambda: Memo(128), repr=False)
    # Apart, so that dragging a slider cannot push out what took a pass over the whole log.
    _per_setting: Memo = field(default_factory=lambda: Memo(32), repr=False)

    @property
    def label(self) -> str:
        return f"{self.kind.capitalize()}: {self.name}"

    def group(self, name: str | None) -> "History":
        from banditcore.settings.own_metrics import with_own_metrics

        return self.cached(name, "history", lambda: with_own_metrics(self.history.group(name)))

    def stored(self, option: str, group: str | None = None) -> Any:
        """What the log's settings file says of an option of `analyze`, or None."""
        settings = self.history.reading.settings
        return (settings.get(None, {}) | settings.get(group, {})).get(option)

    def analysis(self, **options: Any) -> "Analysis":
        key = frozenset(options.items())
        return self._analyses.get(key, lambda: bc.analyze(self.history, **options))

    def judged_by(self, metric: str, goal: "Goal") -> "Source":
        return self._metrics.get(
            (metric, goal), lambda: self._derived(self.history.judged_by(metric, goal), {})
        )

    def corrected(self, changes: Mapping[str, Any]) -> "Source":
        """A log with no file can only be told which way is better."""
        from banditscope.dashboard.runtime.corrections import over

        def correct() -> Source:
            options = over(self.history.reading.stated, changes)
            if self.reread is None:
                return self._derived(replace(self.history, goal=changes["goal"]), options)
            lists = {name: list(each) for name, each in options.items() if isinstance(each, tuple)}
            return self._derived(self.reread(options | lists), options | lists)

        return self._corrections.get(frozenset(changes.items()), correct)

    def recounted(self, changes: Mapping[str, Any]) -> "Source":
        return self._corrections.get(
            frozenset(changes.items()),
            lambda: self._derived(self.history.with_options(**changes), changes),
        )

    def _derived(self, history: "History", chosen: Mapping[str, Any]) -> "Source":
        chosen = {**self.chosen, **chosen}
        return Source(self.kind, self.name, history, self.private, chosen, self.reread)

    def selection(
        self,
        since: str,
        until: str,
        exclude: tuple[str, ...],
        arms: tuple[str, ...],
        own: OwnDates = (),
    ) -> "Source":
        from banditcore.history.exclusion import exclude_arms
        from banditcore.history.selection import select_dates

        def select() -> Source:
            history = exclude_arms(self.history, arms)
            history = select_dates(history, since=since, until=until, exclude=exclude)
            limits: dict[str, Any] = {"since": since, "until": until, "exclude": exclude}
            for group, option, value in own:
                if group in history.group_names:
                    history = select_dates(history, **{option: value}, groups=[group])
            limits |= {"exclude_arm": arms, "own_dates": own}
            return self._derived(history, {name: each for name, each in limits.items() if each})

        return self._selections.get((since, until, exclude, arms, own), select)

    def cached(
        self, group: str | None, name: Hashable, compute: Callable[[], Result], *settings: Hashable
    ) -> Result:
        memo = self._per_setting if settings else self._per_group
        return memo.get((group, name, settings), compute)
