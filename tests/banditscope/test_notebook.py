"""Results and figures as a notebook shows them."""

import os
import re
import sys
from functools import cached_property
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from nbclient import NotebookClient

import banditcore as bc
import banditscope as bs
from banditcore.simulation.sweep import sweep
from banditcore.simulation.trace import trace

ROOT = Path(__file__).parents[2]
NAMES = ["<img src=x>", "$5 or $10\x1b[2J", "control"]


@pytest.fixture(scope="module")
def frame():
    dates = pd.date_range("2026-03-02", periods=28).repeat(3)
    successes = np.random.default_rng(1).binomial(900, np.tile([0.08, 0.05, 0.05], 28))
    return pd.DataFrame({"date": dates, "arm": NAMES * 28, "pulls": 900, "successes": successes})


@pytest.fixture(scope="module")
def log(frame):
    return bc.read_log(frame, cumulative=False)


@pytest.fixture(scope="module")
def scenario():
    return bc.Scenario(means=[0.2, 0.4], names=[NAMES[0], "b"], policies=["thompson"], runs=9)


@pytest.fixture(scope="module")
def results(log, scenario):
    analysis = bc.analyze(log, max_age="1d", now=pd.Timestamp("2027-01-01"))
    return [
        log,
        analysis,
        analysis.bandit(),
        analysis.verdicts[0],
        analysis.findings[0],
        bc.measure_paths(log),
        bc.compare_arms(log),
        bc.geodesic(1, 1, 30, 970),
        bc.what_if(log, ["thompson"]),
        bc.simulate(scenario),
        sweep(scenario, "mean.1", [0.1, 0.3]),
        trace(scenario),
        bc.plan(runs=10, days=14),
    ]


def test_every_result_is_shown_briefly_and_names_stay_text(results):
    for result in results:
        assert 20 < len(repr(result)) < 450 and repr(result).isprintable()
        page = result._repr_html_()
        assert "<img" not in page and "mathjax_ignore" in page and len(page) < 20_000
    for result in results[:4]:
        assert "&lt;img src=x&gt;" in result._repr_html_()
    assert results[1].verdicts[0].headline in repr(results[1])


def test_the_parts_of_a_result_are_brief_too(results):
    lengths = {}
    for result in results:
        lazy = [
            name for name, each in vars(type(result)).items() if isinstance(each, cached_property)
        ]
        for name in (*result.__dataclass_fields__, *lazy):
            value = getattr(result, name)
            for part in value if type(value) is tuple else [value]:
                if type(part).__module__.startswith("banditcore") and not name.startswith("_"):
                    lengths[type(part)] = max(len(repr(part)), lengths.get(type(part), 0))
    assert len(lengths) > 15
    assert {kind.__name__ for kind, length in lengths.items() if length > 1000} == set()


def test_a_log_of_many_arms_and_groups_is_shown_in_part():
    rows = {"group": np.arange(600) // 3, "arm": list("ABC") * 200, "pulls": 90, "successes": 9}
    analysis = bc.analyze(bc.read_log(pd.DataFrame(rows)))
    assert "200" in repr(analysis) and analysis._repr_html_().count("<tr") < 30


def test_each_page_has_its_figure_from_a_log_or_a_result(log, scenario, monkeypatch):
    monkeypatch.setattr("banditcore.whatif.model.MAX_RUNS", 10)  # both studies have as few
    analysis, simulation = bc.analyze(log), bc.simulate(scenario)
    for plot in (bs.plot_overview, bs.plot_paths, bs.plot_distances, bs.plot_curves):
        drawn = plot(log).to_json()
        assert drawn == plot(analysis).to_json() == plot(analysis.bandit()).to_json()
        assert go.Figure(plot(log).to_dict()).data and "<img" not in str(plot(log).to_dict())
    assert bs.plot_what_if(log).to_json() == bs.plot_what_if(bc.what_if(log)).to_json()
    assert bs.plot_simulation(scenario).data[-1].y == pytest.approx(simulation.outcomes[0].curve)
    plan = bc.plan(runs=10, days=14)
    assert bs.plot_plan(plan).data[0].y[1:] == pytest.approx(plan.designs[0].decided_by_day)
    assert bs.plot_plan(plan, cost=True).data[0].y[0] == plan.designs[0].lost
    with pytest.raises(
        bc.InputError, match="takes a log from read_log, or its analysis, not a str"
    ):
        bs.plot_paths("events.csv")


def test_the_manuals_example_runs_in_a_jupyter_kernel(frame, tmp_path, monkeypatch):
    manual = (ROOT / "docs" / "interfaces.md").read_text("utf-8")
    section = manual.partition("## In a notebook")[2].partition("\n## ")[0]
    cells = re.findall(r"^```python\n(.*?)^```", section, re.S | re.M)
    frame.to_csv(tmp_path / "events.csv", index=False)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, kernel_name="python3", timeout=300).execute(cwd=tmp_path)
    (analysis,), (figure,) = (cell.outputs for cell in notebook.cells)
    assert analysis.data["text/plain"].startswith("<Analysis: ")
    assert "&lt;img src=x&gt;" in analysis.data["text/html"]
    assert figure.data["application/vnd.plotly.v1+json"]["data"]
