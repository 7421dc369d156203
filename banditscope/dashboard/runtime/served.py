"""The logs named to `banditscope serve`, read again whenever their files change."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any

import banditcore as bc
from banditcore.errors import InputError
from banditscope.dashboard.runtime.sources import Memo, Source


@dataclass(frozen=True)
class ServedLog:
    name: str
    path: Path
    options: Mapping[str, Any]
    settings: Path | None = None
    _latest: Memo = field(default_factory=lambda: Memo(1), repr=False)

    def version(self) -> tuple[tuple[int, ...], ...] | None:
        """What tells one content from the next."""
        from banditcore.logs.tables.sources import file_statuses
        from banditcore.settings.stored import Settings

        rewards = self.options.get("join")
        if self.settings and not rewards:
            with suppress(InputError):  # reading the log reports it
                rewards = Settings.of(self.settings).options.get("join")
        statuses = file_statuses([self.path, rewards, self.settings])
        if not (statuses and self.path.exists()):
            return None
        # Merely reading a database can change the ctime of its journal.
        return (statuses[0].st_ctime_ns,), *((s.st_ino, s.st_size, s.st_mtime_ns) for s in statuses)

    def source(self) -> Source:
        if (version := self.version()) is None:
            raise InputError(f"The file behind the log “{self.name}” is not there.")

        def read(changes: Mapping[str, Any]) -> "bc.History":
            return bc.read_log(self.path, settings=self.settings, **{**self.options, **changes})

        return self._latest.get(version, lambda: Source("log", self.name, read({}), reread=read))


# Links only ever look a name up here, so no URL can reach another file.
LOGS: dict[str, ServedLog] = {}


def add(paths: Sequence[Path], options: Mapping[str, Any], settings: Sequence[Path] = ()) -> None:
    """Reads each file now, so that one that cannot be used stops the start.

    `settings` has one file for all the logs, or one for each.
    """
    files = cycle([file.absolute() for file in settings] or [None])
    logs: dict[Path, Path | None] = {}
    for path, file in zip(paths, files, strict=False):
        if logs.setdefault(path.absolute(), file) != file:
            raise InputError(f"{path} is named twice, with different settings.")
    for name, (path, file) in zip(names(list(logs)), logs.items(), strict=True):
        LOGS[name] = ServedLog(name, path, options, file)
        LOGS[name].source()


def names(paths: Sequence[Path]) -> list[str]:
    """Each file's name without its endings, with as much more of its path as tells it apart."""

    def spellings(path: Path) -> list[str]:
        tails = ["/".join(path.parts[-depth:]) for depth in range(1, len(path.parts))]
        return [path.name.partition(".")[0] or path.name, *tails]

    def name(path: Path) -> str:
        taken = {text for other in paths if other != path for text in spellings(other)}
        return next((text for text in spellings(path) if text not in taken), path.as_posix())

    return [name(path) for path in paths]
