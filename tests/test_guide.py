"""Follows docs/guide.md on the samples, in a terminal and in the dashboard."""

import re
import shlex
from pathlib import Path

import pytest

from banditscope.demos.samples import LOGS, SAMPLES

GUIDE = (Path(__file__).parents[1] / "docs" / "guide.md").read_text("utf-8")
JOBS = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", GUIDE, re.S | re.M)[1:])


@pytest.fixture
def in_samples(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    assert "banditscope samples samples\ncd samples\n" in GUIDE
    assert cli("samples", "samples").status == 0
    monkeypatch.chdir("samples")


def run_as_a_shell_would(line, cli):
    command, _, target = line.partition(" > ")
    result = cli(*shlex.split(command, comments=True)[1:])
    assert result.status == (1 if "# status 1" in line else 0), result.err
    if target:
        Path(target.strip()).write_text(result.out, "utf-8")
    return result.out


@pytest.mark.parametrize("job", JOBS)
def test_a_job_prints_what_the_guide_says(job, in_samples, cli, capsys):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", JOBS[job], re.S | re.M)
    assert {"sh", "text"} <= {language for language, _ in blocks}
    files = [Path(name).read_text("utf-8") for name in SAMPLES if name in JOBS[job]]
    for language, block in blocks:
        if language == "sh":
            printed = run_as_a_shell_would(block, cli)
        elif language == "python":
            exec(block, {})
            printed = capsys.readouterr().out
        elif language == "text":
            for line in block.splitlines():
                pattern = ".*".join(map(re.escape, line.split("…")))
                assert re.search(rf"^ *{pattern}$", printed, re.M), f"{line}\nis not in\n{printed}"
        else:
            assert any(block in file for file in files)


def test_the_dashboard_has_the_guide_s_steps(in_samples, page):
    def verdict_on(*names):
        return page("/upload").upload(*map(Path, names)).click("See the verdict")

    tab = verdict_on("bandit_state.jsonl")
    assert "Keep running." in tab.text
    assert "most evidence on short-title" in tab.go("Paths").text

    tab = verdict_on("checkout_test.csv")
    assert "Ship one-page." in tab.text and tab.widget("Control") and tab.widget("Judge by")
    assert "Use Thompson sampling" in tab.click("Plan from this log").text
    assert b'design = "thompson"' in tab.download("Settings for this test")
    assert [tab.widget(name).value for name in ("Lift worth finding", "Days available")] == [10, 60]

    assert "free-shipping 82%" in verdict_on("banner_daily.csv", "banner.toml").text

    tab = page("/upload").upload(Path("ad_events.csv")).go("What if")
    assert "14.2% against 12.4%" in tab.text and tab.widget("Policies to try")
    assert tab.click("Open in the simulator").address.startswith("/simulate")


@pytest.mark.parametrize("name", LOGS)
def test_upload_offers_each_sample_log(name, page):
    tab = page("/upload").set("Sample", name)
    assert tab.download("Download the sample") == LOGS[name]()
    assert f"Each column of {name}" in tab.click("Try a sample").text


def test_samples_replace_no_file(tmp_path, cli):
    (own := tmp_path / "banner.toml").write_text("floor = 0.2")
    result = cli("samples", tmp_path)
    assert result.status == 0 and f"Kept {own}" in result.out
    assert own.read_text() == "floor = 0.2"
    assert {path.name for path in tmp_path.iterdir()} == set(SAMPLES)
    refused = cli("samples", own)
    assert refused.status == 2 and "is a file" in refused.err
