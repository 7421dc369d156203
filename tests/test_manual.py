"""Runs the examples in the README and docs/, and follows their links."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

import banditcore as bc
from banditcore.history import History

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = [page for page in PAGES if page.name != "guide.md"]  # test_guide.py runs the guide


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


COMMANDS = [
    line
    for page in REFERENCE
    for block in blocks(page, "sh")
    for line in block.splitlines()
    if line.startswith("banditscope ") and not line.startswith("banditscope serve")
]


@pytest.fixture
def frame(tmp_path, monkeypatch):
    """The reader's own log, as a DataFrame and as the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    arm = random.choice(["A", "B"], 4000)
    frame = pd.DataFrame(
        {
            "timestamp": pd.date_range("2026-03-01", periods=len(arm), freq="5min"),
            "arm": arm,
            "reward": random.binomial(1, np.where(arm == "A", 0.10, 0.12)),
            "propensity": 0.5,
        }
    )
    for name in ("events.csv", "events.csv.gz", "events-1.csv.gz"):
        frame.to_csv(name, index=False)
    counts = pd.DataFrame({"headline": ["A", "B"], "shown": [900, 800], "liked": [40, 50]})
    counts.to_excel("results.xlsx", index=False)
    counts.set_axis(["arm", "pulls", "successes"], axis=1).to_csv("hourly.csv", index=False)
    return frame


@pytest.mark.parametrize(
    "page", [p for p in REFERENCE if blocks(p, "python")], ids=lambda p: p.name
)
def test_python_examples_run(page, frame, monkeypatch):
    """Each log that an example reads, result that it prints and figure that it shows is filled."""
    printed, shown = [], []
    monkeypatch.setattr(go.Figure, "show", lambda figure: shown.append(figure))

    def record(*results, **how):
        printed.extend(results)
        print(*results, **how)

    names = {"frame": frame, "print": record}
    for block in blocks(page, "python"):
        exec(block, names)
    if log_state := names.get("log_state"):  # the recipe for writing a state file
        log_state("A", 41, 861), log_state("B", 51, 751)
        names["logged"] = bc.read_log("bandit_state.jsonl")
    logs = [value for value in names.values() if isinstance(value, History)]
    assert logs or printed or shown
    for log in logs:
        assert len(log.arms) > 1 and log.pulls[log.last].all()
    for figure in shown:
        assert go.Figure(figure.to_dict()).data
    for result in printed:
        assert str(result).strip() and result is not None
        assert not getattr(result, "empty", False)


@pytest.mark.parametrize("line", COMMANDS)
def test_commands_run(line, frame, cli):
    if "samples/" in line:
        cli("samples", "samples")
    words = [
        found
        for word in shlex.split(line)[1:]
        for found in (Path().glob(word) if "*" in word else [word])
    ]
    result = cli(*words)
    assert result.status == 0, result.err
    assert result.out or Path(words[words.index("-o") + 1]).stat().st_size


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]
