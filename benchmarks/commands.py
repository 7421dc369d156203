"""Each command from start to exit, on small and large inputs."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from banditscope import warmup
from benchmarks.harness import Row, seconds
from benchmarks.logs import log_of, write

REPORT_TIMES = 2
_BARE_LOOP = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"


def python(*arguments: object, repeats: int = 2) -> float:
    command = [sys.executable, *map(str, arguments)]
    return seconds(partial(subprocess.run, command, check=True, capture_output=True), repeats)


def command_row(name: str, *arguments: object) -> Row:
    return Row(name, python("-m", "banditscope", *arguments), "s")


def run() -> Iterator[Row]:
    warmup.fill_cache()
    yield Row("Importing pandas and numba alone", python("-c", "import pandas, numba"), "s")
    yield command_row("--help", "--help")
    yield command_row("simulate, the default", "simulate")
    long_run = ["--means", "0.04,0.05", "--policy", "thompson", "--horizon", 10**6, "--runs", 20]
    yield command_row("simulate, Thompson, 20 runs of a million", "simulate", *long_run)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        states = write(log_of("states", 2_000_000), folder / "states.jsonl")
        bare = python("-c", _BARE_LOOP, states)
        whole = python("-m", "banditscope", "analyze", states, "--json")
        detail = f"{whole:.2f} s against {bare:.2f} s"
        yield Row("analyze 2M state lines / json.loads loop", whole / bare, "×", None, 1, detail)

        events = log_of("events", 2_000_000).assign(propensity=0.05)
        logs = {
            "2,000 events": events.head(2000),
            "2M events": events,
            "2M events, 5,000 arms": log_of("events", 2_000_000, 5000),
            "2M events, 500 groups": events.assign(group=np.arange(len(events)) % 500),
        }
        for title, log in logs.items():
            path = write(log, folder / "events.csv")
            one_group = ["--only-group", "0"] * ("group" in log)
            yield (analyze := command_row(f"analyze, {title}", "analyze", path))
            report = command_row(f"report, {title}", "report", path, "-o", folder / "report.html")
            yield report
            yield Row("  times analyze", report.value / analyze.value, "×", at_most=REPORT_TIMES)
            yield command_row(f"what-if, {title}", "what-if", path, *one_group)
            reduced = ["--every", "1d", "-o", folder / "reduced.csv"]
            yield command_row(f"reduce, {title}", "reduce", path, *reduced)
