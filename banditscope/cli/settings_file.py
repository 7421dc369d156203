"""`--settings`, which every command takes."""

import argparse
from typing import Any

from banditcore.errors import InputError
from banditcore.text.options import Option, as_flag


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--settings",
        action="append",
        default=[],
        metavar="FILE",
        help="a TOML file of options, as Upload saves it; options given here override it",
    )


def the_file(args: argparse.Namespace) -> str | None:
    if len(args.settings) > 1:
        raise InputError("--settings takes one file. Only serve takes one for each log.")
    return args.settings[0] if args.settings else None


def fill_in(parser: argparse.ArgumentParser, args: argparse.Namespace, command: str) -> None:
    """For a command that reads no log: its table's options, where none is on the command line."""
    from banditcore.settings.stored import Settings

    if (file := the_file(args)) is None:
        return
    if (table := Settings.of(file).commands.get(command)) is None:
        raise InputError(f"{file} has no [{command}] table, which is where its options go.")
    actions = {flag: action for action in parser._actions for flag in action.option_strings}
    words = []
    for key, value in table.items():
        flag = as_flag(Option(key))
        if flag not in actions or key in ("help", "settings"):
            raise InputError(f"In [{command}] of {file}, “{key}” is not an option of {command}.")
        words += _words(flag, value, actions)
    for name, value in vars(parser.parse_args(words)).items():
        if getattr(args, name) == parser.get_default(name):
            setattr(args, name, value)


def _words(flag: str, value: Any, actions: dict[str, argparse.Action]) -> list[str]:
    """The value as it would be typed."""
    action = actions[flag]
    if isinstance(value, bool) and action.nargs == 0:
        return [each for each in [flag if value else f"--no-{flag[2:]}"] if each in actions]
    if isinstance(value, bool):
        value = "yes" if value else "no"
    texts = list(map(str, value if isinstance(value, list) else [value]))
    repeats = isinstance(action, argparse._AppendAction)
    return [f"{flag}={text}" for text in (texts if repeats else [",".join(texts)])]
