"""`python -m benchmarks [NAME...]` runs each module here that has a `run`, or the named ones."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from banditcore.interpreted import always_compile


def main() -> int:
    files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    names = [file.stem for file in files if "\ndef run(" in file.read_text("utf-8")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(names)}")
    chosen = parser.parse_args().names or names
    if unknown := set(chosen) - set(names):
        parser.error(f"no benchmark named {', '.join(unknown)}")
    always_compile()
    missed = 0
    for name in chosen:
        print(f"\n{name}")
        for row in import_module(f"benchmarks.{name}").run():
            print(f"  {row}", flush=True)
            missed += row.missed
    print(f"\n{missed} targets missed")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
