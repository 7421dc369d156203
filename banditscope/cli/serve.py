"""`banditscope serve`: the dashboard."""

import argparse
import os
from pathlib import Path

import banditscope
from banditcore.errors import InputError
from banditcore.text.options import Message, Option
from banditscope.cli import analysis_options, log_options
from banditscope.dashboard.runtime import served, served_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    log_options.add_arguments(parser, nargs="*")
    analysis_options.add_arguments(parser, has_controls=True)
    parser.add_argument("--port", type=int, metavar="N", help="default: 8501, or the next free")
    parser.add_argument(
        "--address",
        default=os.environ.get("STREAMLIT_SERVER_ADDRESS") or "127.0.0.1",
        metavar="A",
        help="default: STREAMLIT_SERVER_ADDRESS, or 127.0.0.1",
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")


def run(args: argparse.Namespace) -> int:
    if args.port is not None and not 0 <= args.port <= 65535:
        raise InputError(f"--port must be from 0 to 65535, not {args.port}.")
    served_settings.GIVEN = analysis_options.keywords(args)
    if served_settings.GIVEN and not args.logs:
        option = Option(next(iter(served_settings.GIVEN)))
        raise InputError(Message(option, " applies to served logs. Name at least one."))
    if len(args.settings) not in (0, min(len(args.logs), 1), len(args.logs)):
        raise InputError(
            "Give --settings once for all served logs, or once for each, in the order of the logs."
        )
    if args.logs:
        settings = [Path(file) for file in args.settings]
        served.add([Path(log) for log in args.logs], log_options.keywords(args), settings)
    for log in served.LOGS.values():
        if args.control and args.control not in log.source().history.arms:
            raise InputError(f"The log “{log.name}” has no arm “{args.control}” to be the control.")

    import click
    from streamlit.web import cli

    from banditscope.dashboard.runtime import housekeeping

    housekeeping.check_setup()

    flags = ["--server.address", args.address]
    if args.port is not None:
        flags += ["--server.port", str(args.port)]
    if args.no_browser:
        flags += ["--server.headless", "true"]
    try:
        cli.main(["run", str(_app_script()), *flags], "banditscope", standalone_mode=False)
    except click.Abort:
        raise KeyboardInterrupt from None
    except click.UsageError as error:  # such as a STREAMLIT_ variable that cannot be read
        raise InputError(error.format_message()) from error
    return 0


def _app_script() -> Path:
    """A wheel carries the script inside the package; a checkout has it at the top."""
    package = Path(banditscope.__file__).parent
    packaged = package / "app" / "app.py"
    return packaged if packaged.exists() else package.parent / "app.py"
