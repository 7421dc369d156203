"""The SQL recipe of docs/formats.md, on a real PostgreSQL."""

import io
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.reduce import reduce_log

DOCS = (Path(__file__).parents[3] / "docs" / "formats.md").read_text("utf-8")
RECIPE = re.search(r"```sql\n(.*?)```", DOCS, re.DOTALL)[1]


@pytest.fixture
def psql():
    """`.ci/run` starts a server, and names it in BANDITSCOPE_TEST_POSTGRES."""
    if not (address := os.environ.get("BANDITSCOPE_TEST_POSTGRES")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs a PostgreSQL server")

    def run(script):
        command = ["psql", "--no-psqlrc", "--quiet", "--csv", "-v", "ON_ERROR_STOP=1", address]
        result = subprocess.run(command, input=script.encode(), capture_output=True)
        assert result.returncode == 0, result.stderr
        return io.BytesIO(result.stdout)

    return run


def loading(name, columns, frame):
    rows = frame.to_csv(index=False, header=False, lineterminator="\n")
    return f"CREATE TEMP TABLE {name} ({columns});\nCOPY {name} FROM STDIN CSV;\n{rows}\\.\n"


@pytest.mark.parametrize(
    ("kind", "values", "clock"),
    [
        ("boolean", [True, True, False], "timestamptz"),
        ("integer", [1], "timestamp"),
        ("double precision", [12.5, 80, 0.00025, -12.5], "timestamptz"),
    ],
)
def test_the_recipe_gives_what_reduce_does(psql, totals, kind, values, clock):
    random, rows = np.random.default_rng(3), 2000
    start = pd.Timestamp("2026-03-01", tz="UTC")  # Los Angeles changes its clocks a week later
    decisions = pd.DataFrame(
        {
            "decision_id": range(rows),
            "timestamp": start + pd.to_timedelta(random.integers(20 * 86_400, size=rows), "s"),
            "experiment": random.choice(["x", "y"], rows),
            "arm": random.choice(["007", "b"], rows),
        }
    )
    rewards = decisions.iloc[random.integers(rows, size=900), :2].copy()
    rewards["timestamp"] += pd.to_timedelta(random.integers(4 * 86_400, size=900), "s")
    rewards["reward"] = random.choice(values, 900)
    rewards = rewards[rewards.timestamp <= decisions.timestamp.max()]
    decisions = pd.concat([decisions, decisions[:40]])  # some are logged twice
    stamped = f"decision_id integer, timestamp {clock}"
    found = psql(
        "SET TIME ZONE 'America/Los_Angeles';\n"
        + loading("decisions", f"{stamped}, experiment text, arm text", decisions)
        + loading("rewards", f"{stamped}, reward {kind}", rewards)
        + RECIPE
    )
    options = {"join": rewards, "window": "3d", "missing_as_zero": True}
    history, expected = (
        bc.read_log(found),
        bc.read_log(reduce_log(decisions, "1d", **options).table),
    )
    assert totals(history) == totals(bc.read_log(decisions, **options))
    assert history.is_amount == expected.is_amount == (kind == "double precision")
    np.testing.assert_array_equal(history.time, expected.time)
    for name in ("pulls", "successes", *(["squares"] if history.is_amount else [])):
        np.testing.assert_allclose(getattr(history, name), getattr(expected, name))
