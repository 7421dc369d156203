"""The `banditscope` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import atexit
import gc
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from banditcore.errors import InputError, UnsupportedLibrary
from banditcore.text.options import as_flag, spell
from banditscope.cli import settings_file, terminal

COMMANDS = {
    "serve": "open the dashboard (the default)",
    "analyze": "say who leads, whether to stop and what is broken",
    "report": "write the analysis as one HTML file",
    "what-if": "estimate how other policies would have done on a log",
    "reduce": "turn a large event log into counts a period",
    "simulate": "let policies compete on simulated arms",
    "plan": "say which design to run, for how many days, and at what cost",
    "samples": "write the sample files that the guide uses",
}


_STATUSES = (
    "Exit status: 0 done, 1 a finding reached --fail-on, 2 unusable input or options, "
    "3 an unexpected error, 130 interrupted."
)


def main(arguments: Sequence[str] | None = None) -> int:
    terminal.allow_any_character()
    if arguments is None and sys.argv[1:2] in (["analyze"], ["report"], ["what-if"]):
        # Searching the libraries' objects for garbage would take a fifth of a short command.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        try:
            args = _parsed(list(sys.argv[1:] if arguments is None else arguments))
            return int(args.command(args))
        finally:
            terminal.flush()
    except (InputError, OSError) as error:
        return _failed(2, spell(error, as_flag))
    except UnsupportedLibrary as error:
        return _failed(3, str(error))
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # Python would exit with 1, which means a finding
        if os.environ.get("BANDITSCOPE_TRACEBACK"):
            traceback.print_exc()
        return _failed(3, f"unexpected {error!r}. Set BANDITSCOPE_TRACEBACK=1 to see where.")


def _failed(status: int, message: str) -> int:
    with suppress(OSError):
        for line in f"banditscope: {message}".split("\n"):
            terminal.tell(line)
    return status


def _parsed(arguments: list[str]) -> argparse.Namespace:
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments.insert(0, "serve")
    parser = argparse.ArgumentParser(
        prog="banditscope",
        description="See what a multi-armed bandit has learned, and let policies compete.",
        epilog=_STATUSES,
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name == arguments[0]:
            command = import_module(f"banditscope.cli.{name.replace('-', '_')}")
            command.add_arguments(subparser)
            settings_file.add_argument(subparser)
            subparser.set_defaults(command=command.run)
    args = parser.parse_args(arguments)
    if args.settings and "logs" not in args:
        settings_file.fill_in(subparsers.choices[arguments[0]], args, arguments[0])
    return args
