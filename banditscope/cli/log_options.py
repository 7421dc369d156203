"""The log files and log options that several commands share."""

import argparse
from typing import TYPE_CHECKING, Any

from banditcore.logs.options import COLUMN_OPTIONS, FURTHER_COLUMN_OPTIONS, OPTIONS
from banditcore.text.options import Option, as_flag
from banditscope.cli.settings_file import the_file
from banditscope.cli.terminal import progress_bar, tell

if TYPE_CHECKING:
    from banditcore.history import History
    from banditcore.history.provenance import SkippedRows

_EXAMPLES = 5


def pair(text: str) -> tuple[float, float]:
    """A ValueError here becomes the parser's "invalid pair value"."""
    first, second = map(float, text.split(","))
    return first, second


class _Once(argparse.Action):
    """A second, different column is kept beside the first, so that `LogOptions` refuses the two."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        earlier = getattr(namespace, self.dest)
        if earlier not in (None, values):
            values = [*earlier, values] if isinstance(earlier, list) else [earlier, values]
        setattr(namespace, self.dest, values)


_KINDS: dict[str, dict[str, Any]] = {
    "column": {"metavar": "COLUMN", "action": _Once},
    "columns": {"metavar": "COLUMN", "action": "append"},
    "text": {},
    "texts": {"action": "append"},
    "file": {},
    "choice": {},
    "switch": {"action": argparse.BooleanOptionalAction},
    "pair": {"type": pair, "metavar": "A,B"},
    "number": {"type": float, "metavar": "X"},
}


def add_arguments(parser: argparse.ArgumentParser, nargs: str = "+") -> None:
    parser.add_argument("logs", nargs=nargs, metavar="LOG", help="a log file, or the parts of one")
    columns = parser.add_argument_group(
        "columns", "Usual names are found without these. '' says that there is no such column."
    )
    settings = parser.add_argument_group("how to read them")
    for name, option in OPTIONS.items():
        kind = option.metadata["kind"]
        details = _KINDS[kind] | {
            key: each for key, each in option.metadata.items() if key != "kind"
        }
        details["help"] = details["help"].replace("%", "%%")  # argparse formats it
        if details.get("action") == "append":
            details["help"] += "; repeatable"
        group = columns if name in COLUMN_OPTIONS + FURTHER_COLUMN_OPTIONS else settings
        group.add_argument(as_flag(Option(name)), **details)


def keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, as keywords for `read_log`."""
    return {name: value for name in OPTIONS if (value := getattr(args, name)) is not None}


def read(args: argparse.Namespace) -> "History":
    """Read the log, with progress, notes and skipped rows on standard error."""
    from banditcore.settings.applying import read_log

    with progress_bar("Reading") as progress:
        history = read_log(args.logs, settings=the_file(args), progress=progress, **keywords(args))
    for note in history.reading.notes:
        tell(note)
    tell_skipped(history.reading.skipped, history.reading.skipped.count)
    return history


def tell_skipped(skipped: "SkippedRows", count: int) -> None:
    for row in skipped.examples(_EXAMPLES):
        tell(f"Skipped line {row['line']} of {row['file']}: {row['reason']}.")
    if count > _EXAMPLES:
        tell(f"Skipped {count - _EXAMPLES:,} more.")
