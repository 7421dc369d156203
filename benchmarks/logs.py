"""Reading logs: every shape and format, and time and memory at 1 and 10 million rows."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import banditcore as bc
from benchmarks.harness import Row, seconds

ARMS = 20
SHAPES = ("states", "events", "counts", "totals")
FORMATS = ("jsonl", "json", "csv", "tsv", "parquet", "csv.gz", "jsonl.zst")

# Run in a fresh process, after a small log has loaded every library. VmHWM is Linux's peak.
MEASURE = """
import re, sys, time
import banditcore as bc
from banditcore.reduce import reduce_log

def memory(name):
    return 1024 * int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1])

work = bc.read_log if sys.argv[1] == "read" else lambda path: reduce_log(path, "1d")
work(sys.argv[2])
before, start = memory("VmRSS"), time.process_time()
work(sys.argv[3])
print(time.process_time() - start, memory("VmHWM") - before)
"""


def log_of(shape: str, rows: int, arms: int = ARMS) -> pd.DataFrame:
    random = np.random.default_rng(rows)
    names, rates = pd.Index([f"arm-{n}" for n in range(arms)]), random.uniform(0.02, 0.1, arms)
    by_pull = shape not in ("counts", "totals")
    codes = random.integers(arms, size=rows) if by_pull else np.arange(rows) % arms
    arm = pd.Categorical.from_codes(codes, names)
    pulls = np.ones(rows, int) if by_pull else random.integers(500, 1500, rows)
    counts = pd.DataFrame({"pulls": pulls, "successes": random.binomial(pulls, rates[codes])})
    totals = counts.groupby(codes).cumsum()
    if shape == "states":
        alpha, beta = 1.0 + totals.successes, 1.0 + totals.pulls - totals.successes
        return pd.DataFrame({"arm_id": arm, "alpha": alpha, "beta": beta, "step": counts.index + 1})
    gaps = random.integers(1, 500_000, rows) if by_pull else (codes == 0) * 60_000_000
    time = pd.to_datetime(1_767_225_600_000_000 + gaps.cumsum(), unit="us", utc=True)
    if by_pull:
        events = pd.DataFrame({"timestamp": time, "arm": arm, "reward": counts.successes})
        more = {"experiment": counts.index % 7, "propensity": 1 / arms, "event_id": counts.index}
        return events if shape == "events" else events.assign(**more)
    return (counts if shape == "counts" else totals).assign(timestamp=time, arm=arm)


def write(log: pd.DataFrame, path: Path) -> Path:
    kind = path.suffixes[0]
    if kind == ".parquet":
        log.to_parquet(path)
    elif kind == ".xlsx":
        log.astype({"timestamp": str}).to_excel(path, index=False)
    elif kind in (".csv", ".tsv"):
        style = pyarrow.csv.WriteOptions(delimiter=",\t"[kind == ".tsv"], quoting_style="none")
        with pa.output_stream(path) as stream:
            pyarrow.csv.write_csv(
                pa.table(log.astype({log.select_dtypes("category").columns[0]: str})), stream, style
            )
    else:
        with pa.output_stream(path) as stream:
            for start in range(0, len(log), 500_000):
                part = log[start : start + 500_000]
                text = part.to_json(orient="records", lines=True, date_format="iso", date_unit="us")
                text = text.replace('":', '": ').replace(',"', ', "')  # as `json.dumps` spaces it
                if kind == ".json":
                    text = ("," if start else "[") + text.rstrip().replace("\n", ",\n")
                stream.write(text.encode())
            stream.write(b"]" * (kind == ".json"))
    return path


def write_dsjson(log: pd.DataFrame, path: Path) -> Path:
    actions = [{"_tag": name, "i": {"id": name}} for name in log.arm.cat.categories]
    with path.open("w") as file:
        for row, index in zip(log.itertuples(), log.arm.cat.codes, strict=True):
            decision = {
                "_label_cost": -row.reward,
                "_label_probability": 1 / len(actions),
                "_labelIndex": index,
                "Timestamp": row.timestamp.isoformat(),
                "c": {"_multi": actions},
            }
            print(json.dumps(decision), file=file)
    return path


def parse_only(path: Path) -> None:
    with path.open() as lines:
        for line in lines:
            json.loads(line)


def against_bare_parsing(folder: Path) -> Iterator[Row]:
    states = write(log_of("states", 2_000_000), folder / "states.jsonl")
    bare = seconds(partial(parse_only, states), 2)
    reading = seconds(partial(bc.read_log, states))
    detail = f"{reading:.2f} s against {bare:.2f} s"
    yield Row("2M state lines: read / json.loads loop", reading / bare, "×", None, 0.5, detail)
    events = log_of("events", 2_000_000)
    paths = [states, *(write(events, folder / f"events.{kind}") for kind in ("csv", "parquet"))]
    for path in paths:
        whole = seconds(lambda path=path: bc.analyze(bc.read_log(path)).to_dict(), 2)
        name = f"2M rows of {path.name}: read and analyse / that loop"
        yield Row(name, whole / bare, "×", at_most=0.5, detail=f"{whole:.2f} s")
    baskets = np.random.default_rng(0).lognormal(3, 1, len(events)).round(2)
    amounts = write(events.assign(reward=events.reward * baskets), folder / "amounts.csv")
    of_amounts, of_rates = (
        seconds(lambda path=path: bc.analyze(bc.read_log(path)).to_dict(), 2)
        for path in (amounts, paths[1])
    )
    name = "2M amounts / 2M rates: read and analyse"
    yield Row(name, of_amounts / of_rates, "×", at_most=1.5, detail=f"{of_amounts:.2f} s")


def every_shape_and_format(folder: Path) -> Iterator[Row]:
    def speed(name: str, source: Path | pd.DataFrame, rows: int) -> Row:
        return Row(name, 1e6 * seconds(partial(bc.read_log, source), 2) / rows, "µs a row")

    rows = 500_000
    for shape in SHAPES:
        log = log_of(shape, rows)
        for kind in FORMATS:
            yield speed(f"{shape}, {kind}", write(log, folder / f"log.{kind}"), rows)
        yield speed(f"{shape}, DataFrame", log, rows)
    events, few = log_of("events", rows), log_of("events", 30_000, 4)
    yield speed("events, xlsx", write(few, folder / "log.xlsx"), len(few))
    yield speed("events, DSJSON", write_dsjson(few, folder / "log.json"), len(few))
    many_arms = log_of("events", rows, 5000)
    yield speed("events, csv, 5,000 arms", write(many_arms, folder / "log.csv"), rows)
    groups = events.assign(group=events.index % 1000)
    yield speed("events, csv, 1,000 groups", write(groups, folder / "log.csv"), rows)
    shuffled = events.sample(frac=1, random_state=1, ignore_index=True)
    yield speed("events, csv, shuffled", write(shuffled, folder / "log.csv"), rows)
    for shape, kind in (("events", "csv"), ("states", "jsonl")):
        path = write(log_of(shape, rows), folder / f"log.{kind}")
        lines = path.read_text().split("\n")
        lines[500::1000] = [line[:20] for line in lines[500::1000]]
        path.write_text("\n".join(lines))
        yield speed(f"{shape}, {kind}, one line in 1,000 cut short", path, rows)


def joining(folder: Path) -> Iterator[Row]:
    """Each file alone is given what it lacks, so that it can be read as a log."""
    log = log_of("events", 2_000_000)
    random = np.random.default_rng(0)
    log["decision_id"] = [f"{each:016x}" for each in random.integers(2**62, size=len(log))]
    delays = pd.to_timedelta(random.exponential(600, len(log)).round(), "s")
    results = log.assign(timestamp=log.timestamp + delays)
    for name, rewards in (("successes", results[log.reward > 0]), ("every result", results)):
        whole = [write(each, folder / f"whole-{n}.csv") for n, each in enumerate((log, rewards))]
        reading = sum(seconds(partial(bc.read_log, path), 2) for path in whole)
        served = write(log.drop(columns="reward"), folder / "decisions.csv")
        won = write(rewards.rename(columns={"arm": "note"}), folder / "rewards.csv")
        joined = seconds(partial(bc.read_log, served, join=won, window="1h"), 2)
        detail = f"{joined:.2f} s against {reading:.2f} s"
        yield Row(
            f"2M decisions, {name}: join / reading both", joined / reading, "×", None, 2, detail
        )


def with_five_metrics(rows: int) -> pd.DataFrame:
    log, random = log_of("events", rows), np.random.default_rng(0)
    return log.assign(
        revenue=log.reward * random.lognormal(3, 1, rows).round(2),
        latency_ms=random.integers(50, 900, rows),
        errors=random.binomial(1, 0.01, rows),
        refunded=log.reward * random.binomial(1, 0.1, rows),
    )


def several_metrics(folder: Path) -> Iterator[Row]:
    rows = 2_000_000
    log, small = with_five_metrics(rows), write(with_five_metrics(1000), folder / "small.csv")
    one, five = write(log.iloc[:, :3], folder / "one.csv"), write(log, folder / "five.csv")
    tasks = {
        "read": bc.read_log,
        "read and analyse": lambda path: bc.analyze(bc.read_log(path)).to_dict(),
    }
    for task, work in tasks.items():
        alone, together = (seconds(partial(work, path), 3) for path in (one, five))
        detail = f"{together:.2f} s against {alone:.2f} s"
        yield Row(f"2M rows, five metrics / one: {task}", together / alone, "×", None, 2, detail)
    _, memory = in_fresh_process("read", small, five)
    yield Row(
        "2M rows, five metrics: peak memory", memory / rows, "bytes a row", None, 200 + 4 * 16
    )


def in_fresh_process(task: str, small: Path, large: Path) -> tuple[float, float]:
    command = [sys.executable, "-c", MEASURE, task, str(small), str(large)]
    time, memory = subprocess.run(command, capture_output=True, check=True).stdout.split()
    return float(time), float(memory)


def at_scale(folder: Path) -> Iterator[Row]:
    cases = (
        ("states", "jsonl"),
        ("events", "csv"),
        ("events", "parquet"),
        ("totals", "csv"),
        ("events with ids and groups", "csv"),
    )
    for shape, kind in cases:
        small = write(log_of(shape, 1000), folder / f"small.{kind}")
        times, reducing = [], []
        for millions in (1, 10):
            large = write(log_of(shape, millions * 10**6), folder / f"large.{kind}")
            time, memory = in_fresh_process("read", small, large)
            times.append(time / millions)
            name = f"{shape}, {kind}, {millions}M rows: peak memory"
            yield Row(
                name, memory / millions / 1e6, "bytes a row", None, 200, f"{time:.2f} s of CPU"
            )
            if shape.startswith("events") and kind == "csv":
                reducing.append(in_fresh_process("reduce", small, large))
        yield Row(
            f"{shape}, {kind}: CPU time a row, 10M / 1M", times[1] / times[0], "×", at_most=1.5
        )
        if reducing:
            (_, less), (time, more) = reducing
            detail = f"{more / 2**20:.0f} MB and {time:.1f} s of CPU at 10M"
            yield Row(
                f"reduce, {shape}: peak memory, 10M / 1M", more / less, "×", None, 1.5, detail
            )


def run() -> Iterator[Row]:
    for part in (against_bare_parsing, every_shape_and_format, joining, several_metrics, at_scale):
        with tempfile.TemporaryDirectory() as folder:
            yield from part(Path(folder))
