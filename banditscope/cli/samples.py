"""`banditscope samples`: the files that the guide uses."""

import argparse
from pathlib import Path

from banditcore.errors import InputError
from banditscope.cli import outputs
from banditscope.cli.terminal import show
from banditscope.escaping import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="where to write them; no file is replaced")


def run(args: argparse.Namespace) -> int:
    from banditscope.demos.samples import SAMPLES

    if args.folder.exists() and not args.folder.is_dir():
        raise InputError(f"{args.folder} is a file. Name a folder to write the samples in.")
    args.folder.mkdir(parents=True, exist_ok=True)
    for name, make in SAMPLES.items():
        if (path := args.folder / name).exists():
            show(printable(f"Kept {path}, which was already there."))
            continue
        with outputs.writing(path) as file:
            file.write(make())
        show(printable(f"Wrote {path}"))
    return 0
