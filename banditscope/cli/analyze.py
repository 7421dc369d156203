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
    from banditscope.figures.lifts import Lifts
    from banditscope.tables.summary import SummaryTable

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
        show("\n\n".join(filter(None, [*body, *_about_the_log(analysis)])))
    findings = (chosen or analysis).findings
    return 1 if args.fail_on and any(each.reaches(args.fail_on) for each in findings) else 0


def _groups(analysis: "Analysis", all_in_full: bool) -> Iterator[str]:
    from banditscope.tables.summary import SummaryTable

    summary, groups = analysis.summary, analysis.summary.groups
    if len(groups) > 1:
        table = SummaryTable(analysis, None if all_in_full else MAX_GROUPS_LISTED)
        yield _lines(summary.sentence, table.caption, table.scope)
        yield _summary_text(table)
        if len(table.lines) < len(groups):
            yield f"The worst {len(table.lines)} of {plural(len(groups), summary.noun)}."
    if all_in_full or len(groups) <= MAX_GROUPS_IN_FULL:
        for each in groups:
            yield from _in_full(analysis, analysis.bandits[each.place])
        return
    faults = analysis.faults
    yield from _findings(faults[:MAX_FAULTS], with_group=True)
    more = (
        f"{plural(len(faults) - MAX_FAULTS, 'more finding')}. " if len(faults) > MAX_FAULTS else ""
    )
    yield f"{more}For the reasons and the figures, add --only-group NAME or --all-groups."


def _summary_text(table: "SummaryTable") -> str:
    from banditscope.intervals import interval_text, text_heading

    texts = table.texts()
    if "95% interval" in texts:
        bars = map(interval_text, (line.interval for line in table.lines), table.reaches)
        place = list(texts.columns).index("95% interval")
        texts.insert(place, text_heading(table.sides), list(bars))
    return terminal_table(texts, set(texts.columns).difference(["Lift", "Difference"]))


def _in_full(analysis: "Analysis", bandit: "Bandit") -> Iterator[str]:
    """In the order of the page and the report: the decision, its picture, and then the detail."""
    from banditcore.verdict.planned_end import IF_FINISHED
    from banditscope.figures.lifts import lifts
    from banditscope.tables.leaderboard import leaderboard_table, table_remarks
    from banditscope.tables.segments import segment_table

    tolerance = analysis.tolerance_of(bandit.group)
    verdict, board = bandit.verdict(tolerance), bandit.leaderboard
    if bandit.group is not None:
        yield printable(f"== {board.words.group.capitalize()} {bandit.group} ==")
    yield _lines(f"{verdict.title} " + verdict.headline, verdict.scope)
    yield from _picture(lifts(bandit))
    holdout = bandit.holdout.sentence() if bandit.holdout else ""
    finished = IF_FINISHED if bandit.end_matters(tolerance) else ""
    yield _lines(verdict.advice, holdout, *verdict.caveats, finished)
    yield from _findings(bandit.faults, said=verdict.blocker)
    yield _lines(bandit.next_split_sentence(tolerance))
    table = leaderboard_table(bandit, MAX_ARMS, tolerance)
    yield terminal_table(table.drop(columns="Note", errors="ignore"))
    notes = zip(table.iloc[:, 0], table.get("Note", ()), strict=False)
    yield _lines(*(f"{arm}: {note}" for arm, note in notes if note), table_remarks(bandit))
    if (hidden := len(board.arms) - MAX_ARMS) > 0:
        yield f"{hidden:,} more in --json."
    yield from _picture(lifts(bandit, others=True))
    if (segments := segment_table(bandit)) is not None:
        yield terminal_table(segments)
    yield from _findings([each for each in bandit.findings if each.severity == "note"])
    yield _lines(bandit.gain_sentence, bandit.prior_sentence)


def _picture(picture: "Lifts") -> Iterator[str]:
    import pandas as pd

    from banditscope.intervals import interval_text, text_heading

    for panel in picture.panels:
        bar, change = text_heading(panel.sides), "Lift" if panel.is_lift else "Difference"
        rows = [
            (*row[:2], interval_text(row.interval, panel.reach), row.change, row.span, row.outcome)
            for row in panel.rows
        ]
        table = pd.DataFrame(rows, columns=["", "Estimate", bar, change, "95% interval", " "])
        title = printable(f"{panel.title} · {panel.remark}")
        yield f"{title}\n{terminal_table(table, [bar, '95% interval', ' '])}"


def _lines(*sentences: str) -> str:
    return "\n".join(map(printable, filter(None, sentences)))


def _findings(
    findings: Sequence["Finding"], with_group: bool = False, said: str | None = None
) -> Iterator[str]:
    """`said` is the id of the finding whose advice the verdict has already given."""
    for finding in findings:
        where = f" in {finding.group}" if with_group and finding.group is not None else ""
        title = f"{finding.severity.upper()} ({finding.check}){where}: {finding.title}"
        advice = "" if finding.id == said else finding.advice
        yield _lines(title, finding.message, advice).replace("\n", "\n  ")


def _about_the_log(analysis: "Analysis") -> Iterator[str]:
    from banditscope.tables.summary import last_row_sentence

    if analysis.not_checked:
        gaps = (printable(f"  {gap.check}: " + gap.reason) for gap in analysis.not_checked)
        yield "\n".join(["Not checked", *gaps])
    history = analysis.history
    yield printable(f"{history.reading.sentence} {last_row_sentence(history)}".strip())
