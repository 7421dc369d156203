"""`banditscope plan`: which design to run, for how long, and at what cost."""

import argparse
import json
import math
import re
from pathlib import Path

from banditcore.decision.design_names import DESIGNS
from banditcore.errors import InputError
from banditcore.planning.setup import SETTINGS, Setup, first_day
from banditcore.simulation.setting import written
from banditcore.text.options import as_flag, spell_all
from banditscope.cli import outputs
from banditscope.cli.analysis_options import number_in
from banditscope.cli.terminal import progress_bar, show, tell
from banditscope.escaping import printable, terminal_table

_OTHERS = ("rates", "sd", "goal", "control", "tolerance", "planned_end", "designs")
_CHANGES = ("lift", "weekend")  # the shares that may pass 100%


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Rates and shares are fractions, such as 0.03, or percentages, such as 3%."
    for name, setting in SETTINGS.items():
        parser.add_argument(
            "--" + name.replace("_", "-"),
            type=_count if setting.whole else _change if name in _CHANGES else number_in,
            metavar="N" if setting.whole else "X",
            help=f"{setting.help} Default: {written(setting.default)}.",
        )
    parser.add_argument(
        "--rates",
        type=lambda text: [number_in(part) for part in text.split(",") if part.strip()],
        metavar="R,R,...",
        help="the means of 2 to 20 arms, in place of --baseline, --lift and --arms",
    )
    parser.add_argument("--sd", metavar="X", help="the spread of one reward; makes them amounts")
    parser.add_argument("--goal", choices=("maximize", "minimize"), help="default: maximize")
    parser.add_argument(
        "--control",
        action=argparse.BooleanOptionalAction,
        help="keep the first arm unless another is shown to beat it; default: yes, unless --rates",
    )
    parser.add_argument("--tolerance", type=number_in, metavar="X", help="as for analyze")
    parser.add_argument(
        "--planned-end",
        action=argparse.BooleanOptionalAction,
        help="fix the last day beforehand: it needs less evidence, and is final; default: no",
    )
    parser.add_argument(
        "--design",
        "--designs",
        dest="designs",
        type=lambda text: text.split(","),
        action="extend",
        metavar="NAME",
        help=f"repeat it for several; default: {', '.join(DESIGNS)}",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--save-settings",
        type=Path,
        metavar="FILE",
        help="write the design and the end date as a settings file for analyze",
    )
    parser.add_argument(
        "--starts", metavar="DATE", help="the first day, for that file's end date; default: today"
    )
    outputs.add_force(parser)


def _count(text: str) -> float | str:
    """A whole number has no decimal comma, so 20,000 can mean only one thing."""
    return number_in(text.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+", text) else text)


def _change(text: str) -> float | str:
    number = number_in(text)
    if isinstance(number, float) and 1 <= number < math.inf and "%" not in text:
        raise argparse.ArgumentTypeError(
            f"{number:g} could mean {number:g}% or {100 * number:g}%. Write the one that you mean."
        )
    return number


def run(args: argparse.Namespace) -> int:
    setup = Setup.of(**{name: getattr(args, name) for name in (*SETTINGS, *_OTHERS)})
    starts = first_day(args.starts)
    if output := args.save_settings:
        # A settings file may hold its user's own answers too, so only --force replaces one.
        if output.is_file() and not args.force:
            raise InputError(f"{output} exists. Name another file, or add --force to replace it.")
        outputs.check(output, "settings file", lambda _: True, args.force)

    from banditcore.planning.results import plan
    from banditscope.tables.plan import basis, designs_table

    with progress_bar("Planning") as progress:
        result = plan(setup, progress=progress)
    if output:
        with outputs.writing(output) as file:
            file.write(result.settings(starts).to_toml().encode())
        tell(f"Wrote {output}")
    if args.json:
        show(json.dumps(spell_all(result.to_dict(), as_flag), indent=2, allow_nan=False))
        return 0
    show("\n".join(map(printable, [result.sentence(), *result.notes])))
    show(f"\n{terminal_table(designs_table(result))}\n{basis(result)}")
    return 0
