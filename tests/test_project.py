"""What is derived is current, and what must start fast stays light."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from banditscope import gallery

ROOT = Path(__file__).parents[1]


def test_requirements_follow_the_declared_dependencies():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    listed = (ROOT / "requirements.txt").read_text("utf-8").splitlines()[1:]
    assert listed == declared["dependencies"], "run make requirements.txt"


def test_the_gallery_is_current():
    stored, drawn = json.loads(gallery.FILE.read_text("utf-8")), gallery.gallery()

    def outline(pictures):
        traces = [(trace.get("name"), trace.get("mode")) for trace in pictures["chart"]["data"]]
        return pictures["demo"], pictures["preset"], traces, sorted(pictures["chart"]["layout"])

    assert outline(stored) == outline(drawn), "run python -m banditscope.gallery"


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    trace = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in trace.splitlines()}


@pytest.mark.parametrize(
    "command", ["", "serve", "analyze", "report", "what-if", "reduce", "simulate", "samples"]
)
def test_help_imports_neither_numba_nor_streamlit(command):
    modules = imported_by("-m", "banditscope", *command.split(), "--help")
    assert "argparse" in modules
    assert not modules & {"numba", "streamlit", "pandas"}


def test_the_home_page_waits_for_no_heavy_library():
    modules = imported_by("-c", "import app, banditcore.simulation.presets")
    assert "streamlit" in modules
    assert not modules & {"numba", "pandas", "scipy"}
