"""`banditscope reduce`: an event log of any size as counts a period."""

import argparse
import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from banditcore.errors import InputError
from banditcore.logs.options import OPTIONS
from banditcore.text.numbers import plural
from banditscope.cli import log_options, outputs
from banditscope.cli.settings_file import the_file
from banditscope.cli.terminal import progress_bar, tell

if TYPE_CHECKING:
    import pandas as pd


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--every",
        required=True,
        metavar="PERIOD",
        help="15min, 1h, 1d, 1w, 1mo, or a number of steps for a log without times",
    )
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        type=Path,
        metavar="FILE",
        help="CSV, or by its ending .parquet or .jsonl; .gz and .zst compress the text ones",
    )
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="a Dask scheduler whose workers see the logs at the same paths",
    )
    outputs.add_force(parser)
    log_options.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from banditcore.reduce import reduce_log
    from banditcore.settings.applying import despite_the_absent

    given = log_options.keywords(args)
    options = _stored_options(args) | given
    # Dask's workers run in other folders.
    logs, output = [log if log == "-" else Path(log).absolute() for log in args.logs], args.output
    outputs.check(output, "reduced log", _is_reduced, args.force, [*logs, options.get("join")])
    if any(Path(log).resolve() in output.resolve().parents for log in logs):
        raise InputError(f"{output} would become a part of the log. Write to another folder.")
    mapper = partial(_on_cluster, args.scheduler) if args.scheduler else None
    with progress_bar("Reducing") as progress:
        work = partial(reduce_log, logs, args.every, mapper=mapper, progress=progress)
        reduction, notes = despite_the_absent(lambda own: work(**own), options, given)
    _write(reduction.table, output)
    for note in (*reduction.notes, *notes):
        tell(note)
    log_options.tell_skipped(reduction.skipped, reduction.skipped_count)
    tell(f"Reduced {plural(reduction.rows, 'row')} to {len(reduction.table):,} in {output}.")
    return 0


def _stored_options(args: argparse.Namespace) -> dict[str, Any]:
    from banditcore.settings.stored import Settings

    settings = Settings.of(the_file(args))
    options = {k: v for k, v in settings.options.items() if k in OPTIONS and k != "exclude_arm"}
    unused = [*(settings.options.keys() - options), *(["[groups]"] if settings.groups else [])]
    if unused:
        tell(f"These settings apply when the result is analysed: {', '.join(sorted(unused))}.")
    return options


def _on_cluster(address: str, work: Callable[[Any], Any], files: list[Any]) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        for future in [client.submit(work, file, pure=False) for file in files]:
            yield future.result()


def _is_reduced(path: Path) -> bool:
    from banditcore.logs.limits import Allowance
    from banditcore.logs.options import LogOptions
    from banditcore.logs.tables.sources import open_tables

    try:
        tables, _ = open_tables(path, Allowance(math.inf), LogOptions())
    except InputError:
        return False
    return {"period_pulls", "missing_rewards"} <= set(tables[0].columns)


def _write(table: "pd.DataFrame", output: Path) -> None:
    import pyarrow as pa

    endings = [ending.lower() for ending in output.suffixes[-2:]]
    codec = {".gz": "gzip", ".zst": "zstd"}.get(output.suffix.lower())
    with outputs.writing(output) as file, pa.output_stream(file, compression=codec) as stream:
        if ".parquet" in endings:
            table.to_parquet(stream, index=False)
        elif ".jsonl" in endings:
            settings: dict[str, Any] = {"date_format": "iso", "double_precision": 15}
            stream.write(table.to_json(orient="records", lines=True, **settings).encode())
        else:
            table.to_csv(stream, index=False, mode="wb", lineterminator="\n")
