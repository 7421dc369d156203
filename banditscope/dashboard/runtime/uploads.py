"""A visitor's files with the options chosen for them, and what reading them gave."""

import shlex
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import IO, TYPE_CHECKING, Any

from banditcore.errors import InputError
from banditcore.logs import limits
from banditcore.logs.options import OPTIONS, Question
from banditcore.settings.keys import FILES, JUDGE_BY, MAIN_KEYS
from banditcore.text.options import Option, as_flag
from banditscope.dashboard.runtime import memory

if TYPE_CHECKING:
    from banditcore.history import History
    from banditcore.logs.read import OpenLog
    from banditcore.logs.rows.passes import Progress
    from banditcore.settings.stored import Settings

SETTINGS_NAME = "banditscope-settings.toml"


@dataclass
class Upload:
    """Held in the visitor's session only. The files are read again only when an option changes."""

    files: list[IO[bytes]]
    options: dict[str, Any] = field(default_factory=dict)
    is_read: bool = False
    log: "OpenLog | None" = None
    history: "History | None" = None
    problem: InputError | None = None
    held_answers: list[dict[str, Any]] = field(default_factory=list)
    settings_files: list[IO[bytes]] = field(default_factory=list)  # not yet read
    stored: "Settings | None" = None  # what they said, but for the reader's own options

    @classmethod
    def of(cls, dropped: list[IO[bytes]], earlier: "Upload | None") -> "Upload":
        """Settings that are dropped alone go with the log before them, or else the one after."""
        settings = [file for file in dropped if str(file.name).lower().endswith(".toml")]
        logs = [file for file in dropped if file not in settings]
        if earlier and not logs:
            logs = [file for file in earlier.files if not file.closed]
        elif earlier and not (settings or earlier.files):
            return cls(logs, earlier.options, stored=earlier.stored)
        return cls(logs, settings_files=settings)

    @property
    def settings(self) -> "Settings":
        """The answers, with all that a settings file added to them."""
        from banditcore.settings.stored import Settings

        stored = self.stored or Settings()
        return replace(stored, options=self.options | stored.options)

    @property
    def name(self) -> str:
        if not self.files:
            return "The upload"
        others = len(self.files) - 1
        return self.files[0].name + (f" and {others} more" if others else "")

    @property
    def command(self) -> str:
        names = (str(file.name) for file in self.files)
        files = shlex.join(f"./{name}" if name.startswith("-") else name for name in names)
        flags = (as_flag(Option(*option)) for option in self.options.items())
        if self.stored and (self.stored.options or self.stored.groups):
            return f"banditscope analyze {files} --settings {SETTINGS_NAME}"
        return " ".join(["banditscope analyze", files, *flags])

    def start_over(self) -> None:
        self.options, self.stored, self.settings_files, self.is_read = {}, None, [], False

    def choose(self, options: dict[str, Any]) -> None:
        chosen = {name: value for name, value in options.items() if value is not None}
        if self.stored and any(chosen.get(key) != self.options.get(key) for key in MAIN_KEYS):
            self.stored = self.stored.without(JUDGE_BY)
        if chosen != self.options:
            self.options, self.is_read = chosen, False

    def answer(self, answers: list[tuple[Question, dict[str, Any]]]) -> None:
        """Later questions follow from the likeliest answers, so after any other they may lapse."""
        options, is_on_track = self.options, True
        for question, answer in answers:
            if is_on_track:
                options = options | answer
                is_on_track = answer == next(iter(question.answers.values()))
            else:
                self.held_answers.append(answer)
        self.choose(options)

    def read(self, progress: "Progress") -> None:
        self._read(progress)
        while isinstance(self.problem, Question):
            # Not by its words: a question's figures change with the answers before it.
            offered = list(self.problem.answers.values())
            fitting = (each for each in self.held_answers if _is_among(each, offered))
            if not (answer := next(fitting, None)):
                break
            self.held_answers.remove(answer)
            self.choose(self.options | answer)
            self._read(progress)
        self.held_answers, self.is_read = [], True

    def _read(self, progress: "Progress") -> None:
        from banditcore.logs.read import OpenLog
        from banditcore.settings.applying import read_with

        self.history = self.problem = None
        allowance = limits.Allowance(limits.UPLOAD_ROWS, memory.require)
        try:
            self._take_settings()
            if not self.files:
                raise InputError("Only settings were dropped. Now drop the log that they are for.")
            log = self.log = self.log or OpenLog(self.files, allowance)
            self.history = memory.read_within_budget(
                lambda watched: read_with(self.settings, partial(log.read, progress=watched)),
                progress,
            )
        except memory.ServerFull as error:
            self.log, self.problem = None, InputError(error.message)
            for file in self.files:
                file.close()
        except InputError as error:
            # A copy: the traceback of the original holds every row read so far.
            self.problem = copy(error)

    def read_with(self, changes: dict[str, Any]) -> "History":
        """Another history of the same files, which leaves this upload's own as it is."""
        from banditcore.logs.read import OpenLog
        from banditcore.settings.applying import read_with

        log = OpenLog(self.files, limits.Allowance(limits.UPLOAD_ROWS, memory.require))
        settings = self.settings.with_given(changes)
        return memory.read_within_budget(
            lambda watched: read_with(settings, partial(log.read, progress=watched)), lambda _: None
        )

    def _take_settings(self) -> None:
        from banditcore.settings.stored import Settings

        if len(self.settings_files) > 1:
            raise InputError("Several settings files were dropped, and a log takes one.")
        for file in self.settings_files:
            file.seek(0)
            settings = Settings.of(file)
            # A visitor must never name a file of the server's. Rewards are dropped with their log.
            given = {key: each for key, each in settings.options.items() if key not in FILES}
            self.options = {key: each for key, each in given.items() if key in OPTIONS}
            rest = {key: each for key, each in given.items() if key not in OPTIONS}
            self.stored = replace(settings, options=rest)
        self.settings_files = []


def _is_among(answer: dict[str, Any], offered: list[dict[str, Any]]) -> bool:
    """A threshold is typed, so any value of it answers the question that offers one."""
    return answer in offered or ("threshold" in answer and any("threshold" in o for o in offered))
