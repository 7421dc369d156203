"""`banditscope analyze`: the overview, in a terminal or as JSON."""

import argparse
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from banditcore.text.numbers import plural
from banditcore.text.options import as_flag, spell_all
from banditscope.cli import analysis_options, log_options
from banditscope.cli.terminal import show
from banditscope.escaping import printable, terminal_table

if TYPE_CHECKING:
    from banditcore.analysis import Analysis
    from banditcore.bandit import Bandit
    from banditcore.checks import Finding

MAX_ARMS = 10
MAX_GROUPS_IN_FULL = 3
MAX_GROUPS_LISTED = 50
MAX_FAULTS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    log_options.add_arguments(parser)
    analysis_options.add_arguments(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print every arm and finding as JSON")
    output.add_argument("--only-group", metavar="NAME", help="print one group in full")
    output.add_argument("--all-groups", action="store_true", help="print every group in full")
    parser.add_argument(
        "--fail-on",
        choices=("warning", "problem"),
        help="exit with status 1 if a finding is at least this severe",
    )


def run(args: argparse.Namespace) -> int:
    analysis = analysis_options.read_and_analyze(args)
    chosen = None if args.only_group is None else analysis.bandit(args.only_group)
    if args.json:
        show(json.dumps(spell_all(analysis.to_dict(), as_flag), allow_nan=False))
    else:
        body = _in_full(analysis, chosen) if chosen else _groups(analysis, args.all_groups)
        show("\n\n".join([*body, *_about_the_log(analysis)]))
    findings = (chosen or analysis).findings
    return 1 if args.fail_on and any(each.reaches(args.fail_on) for each in findings) else 0


def _groups(analysis: "Analysis", all_in_full: bool) -> Iterator[str]:
    from banditscope.tables.summary import WORD_COLUMNS, summary_table

    groups = analysis.summary.groups
    if len(groups) > 1:
        yield printable(analysis.summary.sentence)
        table = summary_table(analysis, len(groups) if all_in_full else MAX_GROUPS_LISTED)
        yield terminal_table(table, WORD_COLUMNS)
        if len(table) < len(groups):
            yield f"The worst {len(table)} of {len(groups):,} groups."
    if all_in_full or len(groups) <= MAX_GROUPS_IN_FULL:
        for each in groups:
            yield from _in_full(analysis, analysis.bandits[each.place])
        return
    faults = analysis.faults
    yield from _findings(faults[:MAX_FAULTS], with_group=True)
    more = (
        f"{plural(len(faults) - MAX_FAULTS, 'more finding')}. " if len(faults) > MAX_FAULTS else ""
    )
    yield f"{more}For verdicts, leaderboards and notes, add --only-group NAME or --all-groups."


def _in_full(analysis: "Analysis", bandit: "Bandit") -> Iterator[str]:
    from banditscope.tables.leaderboard import leaderboard_table
    from banditscope.tables.segments import segment_table

    verdict = bandit.verdict(analysis.tolerance_of(bandit.group))
    if bandit.group is not None:
        yield printable(f"== Group {bandit.group} ==")
    yield printable(verdict.headline)
    yield "\n".join(map(printable, [f"{verdict.title} " + verdict.advice, *verdict.caveats]))
    yield from _findings(bandit.findings)
    yield terminal_table(leaderboard_table(bandit, MAX_ARMS))
    hidden = len(bandit.leaderboard.arms) - MAX_ARMS
    more = f"{hidden:,} more in --json. " if hidden > 0 else ""
    yield printable(more + bandit.prior_sentence)
    if (segments := segment_table(bandit)) is not None:
        yield terminal_table(segments)
    if bandit.gain:
        yield printable(bandit.gain.sentence())


def _findings(findings: Sequence["Finding"], with_group: bool = False) -> Iterator[str]:
    for finding in findings:
        where = f" in {finding.group}" if with_group and finding.group is not None else ""
        title = f"{finding.severity.upper()} ({finding.check}){where}: {finding.title}"
        yield "\n  ".join(map(printable, [title, finding.message, finding.advice]))


def _about_the_log(analysis: "Analysis") -> Iterator[str]:
    from banditscope.tables.summary import last_row_sentence

    if analysis.not_checked:
        gaps = (printable(f"  {gap.check}: " + gap.reason) for gap in analysis.not_checked)
        yield "\n".join(["Not checked", *gaps])
    history = analysis.history
    yield printable(f"{history.reading.sentence} {last_row_sentence(history)}".strip())
