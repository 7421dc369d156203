"""`banditscope simulate`: policies compete on simulated arms."""

import argparse
import json
import re
import textwrap
from contextlib import ExitStack
from dataclasses import fields
from functools import partial
from pathlib import Path

from banditcore.errors import InputError
from banditcore.simulation.policies import POLICIES
from banditcore.simulation.presets import DEFAULT, PRESETS
from banditcore.simulation.scenario import Scenario, field_from_text
from banditcore.simulation.setting import REWARDS, checked_number, written
from banditcore.simulation.world import CHANGES, WORLD
from banditscope.cli import outputs
from banditscope.cli.policy_files import prints_aside, read_policy
from banditscope.cli.terminal import progress_bar, show, tell
from banditscope.escaping import printable, terminal_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--preset", choices=PRESETS, help="start from it; other options change it")
    parser.add_argument(
        "--policy",
        action="append",
        dest="policies",
        metavar="SPEC",
        help="such as ucb1, epsilon-greedy:epsilon=0.1 or mine.py:Mine; repeat it for several",
    )
    parser.add_argument(
        "--sweep",
        metavar="SETTING[=X,X,...]",
        help="try several values of one setting, such as p1.epsilon=0.01,0.1, delay or mean.1",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")

    world = parser.add_argument_group("the world")
    world.add_argument("--means", metavar="M,M,...", help="one an arm; --means=-1,2 for a minus")
    world.add_argument("--names", metavar="N,N,...", help="the arms' names")
    world.add_argument("--rewards", choices=REWARDS, help="default: bernoulli")
    world.add_argument("--change", choices=CHANGES, help="how the means change; default: none")
    world.add_argument("--means-after", metavar="M,M,...", help="default: the ranking flips")
    for name, setting in WORLD.items():
        world.add_argument(
            "--" + name.replace("_", "-"),
            metavar="N" if setting.whole else "X",
            help=f"{setting.help} Default: {written(setting.default)}.",
        )
    world.add_argument("--paired", choices=("yes", "no"), help="the same rewards for every policy")

    files = parser.add_argument_group("one run as files")
    files.add_argument("--log-out", type=Path, metavar="FILE", help="its events: CSV or .jsonl")
    files.add_argument("--state-out", type=Path, metavar="FILE", help="its states, as JSON Lines")
    files.add_argument("--log-policy", metavar="N", help="which policy; default: the last")
    files.add_argument("--log-run", metavar="N", default=1, help="which run; default: 1")
    files.add_argument(
        "--threshold", metavar="X", help="write Beta states: a success is a reward above X"
    )
    outputs.add_force(files)

    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "policies, with their default settings:\n" + "\n".join(map(_listing, POLICIES))


def _listing(name: str) -> str:
    policy = POLICIES[name]
    defaults = ",".join(f"{each.name}={written(each.default)}" for each in policy.settings)
    about = textwrap.fill(policy.explanation, 78, initial_indent=" " * 6, subsequent_indent=" " * 6)
    return f"  {name}{':' * bool(defaults)}{defaults}\n{about}"


def scenario_of(args: argparse.Namespace) -> Scenario:
    given = {
        field.name: field_from_text(field.name, value) if isinstance(value, str) else value
        for field in fields(Scenario)
        if (value := getattr(args, field.name)) is not None
    }
    if args.policies:
        given["policies"] = list(map(read_policy, args.policies))
    if args.preset:
        return PRESETS[args.preset].scenario.replace(**given)
    return Scenario(**given) if given.keys() & {"means", "drawn_arms"} else DEFAULT.replace(**given)


def run(args: argparse.Namespace) -> int:
    scenario = scenario_of(args)

    from banditcore.simulation.results import simulate
    from banditscope.tables.simulation import arms_table, results_table

    if args.log_out or args.state_out:
        _write_run(scenario, args)
    if args.sweep is not None:
        _sweep(scenario, args)
        return 0
    with progress_bar("Simulating") as progress, prints_aside():
        simulation = simulate(scenario, progress=progress)
    if args.json:
        show(json.dumps(simulation.to_dict(), indent=2, allow_nan=False))
        return 0
    show(f"{printable(simulation.sentence())}\n\n{terminal_table(results_table(simulation))}")
    if scenario.runs > 1:
        show(f"Means of {scenario.runs:,} runs, ± a standard error, with 95% paired intervals.")
    show("\nPulls of each arm (and the final estimate of its mean)")
    show(terminal_table(arms_table(simulation)))
    return 0


def _sweep(scenario: Scenario, args: argparse.Namespace) -> None:
    from banditcore.simulation.sweep import sweep
    from banditscope.tables.simulation import sweep_table

    setting, _, listed = args.sweep.partition("=")
    texts = filter(str.strip, listed.split(","))
    values = [checked_number("A value of --sweep", text, -1e12, 1e12) for text in texts]
    with progress_bar("Simulating") as progress, prints_aside():
        found = sweep(scenario, setting.replace("-", "_"), values or None, progress=progress)
    if args.json:
        show(json.dumps(found.to_dict(), indent=2, allow_nan=False))
    else:
        show(f"{printable(found.sentence())}\n\n{terminal_table(sweep_table(found))}")
        show("Mean regret, ± its 95% interval." if scenario.runs > 1 else "The regret of one run.")


def _write_run(scenario: Scenario, args: argparse.Namespace) -> None:
    from banditcore.simulation.trace import trace
    from banditscope.tables.run_files import event_log, state_file

    if args.log_out and args.state_out and outputs.is_same_file(args.log_out, args.state_out):
        raise InputError("--log-out and --state-out name the same file. Give each its own.")
    last = len(scenario.policies)
    policy = int(checked_number("--log-policy", args.log_policy or last, 1, last, whole=True))
    number = int(checked_number("--log-run", args.log_run, 1, scenario.runs, whole=True))
    threshold = args.threshold and checked_number("--threshold", args.threshold, -1e12, 1e12)
    with prints_aside():
        one_run = trace(scenario, policy - 1, number - 1)
    contents: dict[Path, bytes] = {}
    if args.log_out:
        contents[args.log_out] = event_log(one_run, json_lines=args.log_out.suffix == ".jsonl")
    if args.state_out:
        contents[args.state_out] = state_file(one_run, threshold)
    with ExitStack() as files:
        for path, content in contents.items():
            outputs.check(path, "export of this kind", partial(_begins_like, content), args.force)
            files.enter_context(outputs.writing(path)).write(content)
    tell(f"Wrote run {number} of {scenario.labels[policy - 1]}.")


def _begins_like(content: bytes, path: Path) -> bool:
    """Exports have the very same first line, down to quotes and spaces, but for JSON's values."""

    def form(text: bytes) -> tuple[bytes, bytes]:
        first, _, rest = text.partition(b"\n")
        # PowerShell writes the same header, but goes on to quote its numbers.
        return re.sub(rb':("(\\.|[^"\\])*"|[-+.\deE]+|null)', b":", first), rest[:1]

    return form(outputs.start_of(path)) == form(content)
