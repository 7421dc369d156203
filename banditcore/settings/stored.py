"""The file's format, in TOML. Every later release must read what this one writes."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, Self, TypeAlias

from banditcore.errors import InputError
from banditcore.settings.keys import FILES, JUDGE_BY, MAIN_KEYS, checked

VERSION = 1
COMMANDS = ("plan", "simulate")  # they read no log, so each has a table of its own options
_MAX_BYTES = 2**20
_HEADING = "# Banditscope settings. Drop this file with a log, or name it with --settings."

Options: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    """`options` are keywords of `read_log` and `analyze`, and `groups` overrides them by group."""

    options: Options = field(default_factory=dict)
    groups: dict[str, Options] = field(default_factory=dict)
    commands: dict[str, Options] = field(default_factory=dict)
    given: frozenset[str] = frozenset()  # the keys that are not the file's

    @classmethod
    def of(cls, source: "SettingsSource") -> "Settings":
        """A file that the settings name is looked for beside them."""
        if source is None or isinstance(source, Settings):
            return source or cls()
        if hasattr(source, "read"):
            name = Path(str(getattr(source, "name", "the settings"))).name
            return cls._parsed(source.read(_MAX_BYTES + 1), name)
        if not isinstance(source, str | os.PathLike):
            raise InputError("Settings are a path, or a file opened in binary mode.")
        try:
            with Path(source).open("rb") as file:
                settings = cls.of(file)
        except OSError as error:
            raise InputError(f"Cannot open {source}: {error.strerror}.") from error
        named = settings.options.keys() & FILES
        files = {key: Path(source).parent / settings.options[key] for key in named}
        return replace(settings, options=settings.options | files)

    @classmethod
    def _parsed(cls, content: bytes, name: str) -> Self:
        if not isinstance(content, bytes):
            raise InputError("Settings are a path, or a file opened in binary mode.")
        if len(content) > _MAX_BYTES:
            raise InputError(f"{name} is over 1 MB, which is the limit for settings.")
        try:
            document = tomllib.loads(content.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise InputError(f"{name} is not UTF-8 text, as a settings file must be.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} is not valid TOML: {error}.") from None
        if (version := document.pop("version", VERSION)) != VERSION:
            raise InputError(
                f"{name} is a settings file of version {version!r}, and this release of "
                f"Banditscope reads version {VERSION}. Upgrade Banditscope to use it."
            )
        groups = _table(document.pop("groups", {}), f"[groups] of {name}")
        commands = {
            key: _table(document.pop(key), f"[{key}] of {name}")
            for key in COMMANDS
            if key in document
        }
        return cls(
            _options(document, name, in_group=False),
            {
                group: _options(table, f"[groups.{_key(group)}] of {name}", in_group=True)
                for group, table in groups.items()
            },
            commands,
        )

    def with_given(self, given: Mapping[str, Any]) -> Self:
        """What is given beside the file has the last word, in every group."""
        given = {key: value for key, value in given.items() if value is not None}
        groups = {
            group: {key: value for key, value in own.items() if key not in given}
            for group, own in self.groups.items()
        }
        kept = self.without(JUDGE_BY) if given.keys() & MAIN_KEYS else self
        return replace(self, options=kept.options | given, groups=groups, given=frozenset(given))

    def without(self, *keys: str) -> Self:
        def rest(table: Options) -> Options:
            return {key: value for key, value in table.items() if key not in keys}

        groups = {group: rest(own) for group, own in self.groups.items()}
        return replace(self, options=rest(self.options), groups=groups)

    def with_group_values(self, key: str, values: Mapping[str | None, Any]) -> Self:
        """The group None is the only one of a log without groups."""
        options = self.options | ({key: values[None]} if None in values else {})
        changed = {
            group: self.groups.get(group, {}) | {key: value}
            for group, value in values.items()
            if group is not None
        }
        return replace(self, options=options, groups=self.groups | changed)

    def to_toml(self) -> str:
        tables = {f"groups.{_key(group)}": own for group, own in self.groups.items()}
        lines = [_HEADING, f"version = {VERSION}", "", *_lines(self.options)]
        for title, table in (tables | self.commands).items():
            lines += ["", f"[{title}]", *_lines(table)] if table else []
        return "\n".join(lines) + "\n"


SettingsSource: TypeAlias = Settings | str | os.PathLike[str] | IO[bytes] | None


def _table(value: Any, where: str) -> Options:
    if not isinstance(value, dict):
        raise InputError(f"{where} must be a table, under a heading in brackets.")
    return value


def _options(table: Any, where: str, in_group: bool) -> Options:
    """A key may be spelled as its flag is, with hyphens."""
    options = {}
    for written, value in _table(table, where).items():
        key = written.replace("-", "_")
        try:
            if key in options:
                raise InputError(f"“{key}” is set twice.")
            options[key] = checked(key, value, in_group)
        except InputError as error:
            is_split_name = in_group and isinstance(value, dict)
            advice = " Put a group's name in quotes if it has a dot." if is_split_name else ""
            raise InputError(f"In {where}, {error}{advice}") from None
    return options


def _lines(table: Mapping[str, Any]) -> list[str]:
    return [f"{_key(key)} = {_value(value)}" for key, value in table.items()]


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(_lines(value)) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_value, value)) + "]"
    # JSON escapes text as TOML does, but for this one character.
    return json.dumps(str(value), ensure_ascii=False).replace("\x7f", "\\u007f")
