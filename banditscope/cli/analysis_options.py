"""The options that reach `analyze`, which several commands share."""

import argparse
from typing import TYPE_CHECKING, Any

from banditcore.checks.serving import AUDITED_POLICIES
from banditcore.decision.design_names import DESIGNS
from banditcore.text.spans import seconds_in
from banditscope.cli import log_options

if TYPE_CHECKING:
    from banditcore.analysis import Analysis

_NAMES = (
    "control",
    "max_age",
    "tolerance",
    "served_by",
    "design",
    "floor",
    "lag",
    "min_days",
    "ends",
    "delay",
    "planned_split",
)


def add_arguments(parser: argparse.ArgumentParser, *, has_controls: bool = False) -> None:
    """Where the pages have controls, the tolerance and the serving policy are left to them."""
    group = parser.add_argument_group("the verdict and the checks")
    group.add_argument(
        "--control",
        metavar="ARM",
        help="the arm that lifts are over (default: one named control, baseline or the like; "
        "'' for none)",
    )
    group.add_argument(
        "--min-days",
        metavar="DAYS",
        help="how long a dated test runs before a challenger can ship (default: 7)",
    )
    group.add_argument(
        "--ends",
        metavar="DATE",
        help="the last day that was planned beforehand, or 'end' if the log has reached it",
    )
    group.add_argument(
        "--delay",
        metavar="SPAN",
        help="rewards are logged when they arrive, up to this long after the pull; 0 for at once",
    )
    group.add_argument(
        "--planned-split",
        metavar="SHARES",
        help="the split that was meant: even, or such as control=0.9,B=0.1",
    )
    group.add_argument(
        "--max-age",
        metavar="SPAN",
        help="warn if the log, or a group in it, has no data this recent, such as 6h or 2d",
    )
    if has_controls:
        return
    group.add_argument(
        "--tolerance",
        type=float,
        metavar="LOSS",
        help="stop at this expected loss a pull; for a rate, 0.001 is a tenth of a point "
        "(default: about 1%% of the leader's mean, once no rival is likely to be 3%% better)",
    )
    group.add_argument("--served-by", choices=AUDITED_POLICIES, help="the policy that served")
    group.add_argument(
        "--design",
        choices=DESIGNS,
        help="how next_share splits the traffic (default: a fixed split is kept, else thompson)",
    )
    group.add_argument(
        "--floor",
        type=number_in,
        metavar="SHARE",
        help="each arm's least share, 0 to 0.5: in next_share, the forecast and the audit",
    )
    group.add_argument(
        "--lag", type=float, metavar="STEPS", help="how old the belief in use may be"
    )


def keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, as keywords for `analyze`."""
    if args.max_age is not None:
        seconds_in(args.max_age, "max_age")  # refused before a long read
    return {name: value for name in _NAMES if (value := getattr(args, name, None)) is not None}


def read_and_analyze(args: argparse.Namespace) -> "Analysis":
    given = keywords(args)

    from banditcore.settings.applying import analyze

    return analyze(log_options.read(args), **given)


def number_in(text: str) -> float | str:
    """0.05 or 5%. Text that is no number is left for the setting to refuse by name."""
    try:
        return float(f"{text.strip()[:-1]}e-2" if text.strip().endswith("%") else text)
    except ValueError:
        return text
