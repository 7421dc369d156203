"""`banditscope samples`: the files that the guide uses."""

import argparse
from pathlib import Path

from banditcore.errors import InputError
from banditscope.cli import outputs
from banditscope.cli.terminal import show
from banditscope.escaping import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="where to write them; it is made if need be")
    outputs.add_force(parser)


def run(args: argparse.Namespace) -> int:
    from banditscope.demos.samples import SAMPLES

    if args.folder.exists() and not args.folder.is_dir():
        raise InputError(f"{args.folder} is a file. Name a folder to write the samples in.")
    args.folder.mkdir(parents=True, exist_ok=True)
    contents = {args.folder / name: make() for name, make in SAMPLES.items()}
    for path in contents:
        outputs.check(path, "sample", lambda old: old.read_bytes() == contents[old], args.force)
    for path, content in contents.items():
        with outputs.writing(path) as file:
            file.write(content)
        show(printable(str(path)))
    return 0
