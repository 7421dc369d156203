"""`banditscope report`: the analysis as one HTML file."""

import argparse
from pathlib import Path

from banditscope.cli import analysis_options, log_options, outputs
from banditscope.cli.terminal import tell
from banditscope.escaping import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    log_options.add_arguments(parser)
    analysis_options.add_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.html")
    parser.add_argument("--only-group", metavar="NAME", help="report on this group alone")
    outputs.add_force(parser)


def run(args: argparse.Namespace) -> int:
    from banditscope.report import report_html

    logs = [Path(log) for log in args.logs]
    outputs.check(args.output, "report", _is_report, args.force, [*logs, args.join])
    title = logs[0].name + (f" and {len(logs) - 1} more" if len(logs) > 1 else "")
    analysis = analysis_options.read_and_analyze(args)
    report = report_html(analysis, printable(title), only_group=args.only_group)
    with outputs.writing(args.output) as file:
        file.write(report.encode())
    tell(f"Wrote {args.output}")
    return 0


def _is_report(path: Path) -> bool:
    start = outputs.start_of(path)
    return start.startswith(b"<!doctype html>") and b"Banditscope report</title>" in start
