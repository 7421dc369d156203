"""`banditscope what-if`: how other policies would have done, in a terminal or as JSON."""

import argparse
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from banditcore.errors import InputError
from banditcore.simulation.policies import POLICIES
from banditscope.cli import log_options
from banditscope.cli.policy_files import prints_aside, read_policy
from banditscope.cli.terminal import show
from banditscope.escaping import printable, terminal_table

if TYPE_CHECKING:
    from banditcore.whatif.study import WhatIf

MAX_GROUPS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    log_options.add_arguments(parser)
    parser.add_argument(
        "--policy",
        nargs="+",
        action="extend",
        metavar="SPEC",
        help="policies to try, such as epsilon-greedy:epsilon=0.1 or mine.py:Mine. "
        f"Names: {', '.join(POLICIES)}",
    )
    parser.add_argument(
        "--split",
        nargs="+",
        action="append",
        default=[],
        metavar="ARM=SHARE",
        help="a fixed allocation to estimate from propensities, such as A=0.8 B=0.2",
    )
    parser.add_argument("--only-group", metavar="NAME", help="study one group of the log")
    parser.add_argument("--seed", type=int, default=1, help="for the model and the replay")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    specs = [read_policy(text) for text in args.policy or ()]
    splits = [dict(map(_share, split)) for split in args.split]

    from banditcore.settings.applying import analyze
    from banditcore.whatif.study import DEFAULT_POLICIES, study

    analysis = analyze(log_options.read(args))
    if args.only_group is not None:
        groups = [args.only_group]
    else:
        groups = [each.group for each in analysis.bandits if len(each.leaderboard.arms) > 1]
    if len(groups) > MAX_GROUPS:
        raise InputError(f"The log has {len(groups):,} groups. Choose one with --only-group.")
    with prints_aside():
        results = [
            study(analysis.bandit(group), specs or DEFAULT_POLICIES, splits=splits, seed=args.seed)
            for group in groups or analysis.history.group_names[:1]
        ]
    alone = (
        [] if args.only_group else sorted(set(analysis.history.group_names) - set(groups), key=str)
    )
    if args.json:
        printed = {"groups": [result.to_dict() for result in results], "groups_of_one_arm": alone}
        show(json.dumps(printed, allow_nan=False))
        return 0
    show("\n\n".join(paragraph for result in results for paragraph in _paragraphs(result)))
    if alone:
        show("\n" + printable(f"Left out, with one arm each: {', '.join(map(str, alone))}"))
    return 0


def _share(text: str) -> tuple[str, float]:
    arm, _, share = text.rpartition("=")
    try:
        return arm, float(share)
    except ValueError:
        raise InputError(f"--split takes ARM=SHARE, such as A=0.8, not {text!r}.") from None


def _paragraphs(result: "WhatIf") -> Iterator[str]:
    from banditscope.tables.what_if import what_if_parts

    if result.group is not None:
        yield printable(f"== Group {result.group} ==")
    yield "\n".join(map(printable, [result.sentence(), *result.notes]))
    for part in what_if_parts(result):
        yield printable(part.title)
        if part.table is not None:
            yield terminal_table(part.table)
        if part.remarks:
            yield "\n".join(map(printable, part.remarks))
