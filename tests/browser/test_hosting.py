"""Visitors stay apart, their text stays text, and served logs stay current."""

import csv
import io
import json
import re
import socket
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from benchmarks import driving

LOG_PAGES = ("Overview", "Paths", "Distances", "Curves", "What if")
# Were any of these read as markup, the browser would ask this server for /leak.
NAMES = (
    "<img src=/leak>",
    "![x](/leak)",
    "<a href=leak>a</a>",
    "</script><b>b</b>",
    "=1+1",
    "%{x}`**c**`:red[d]",
)


def write_events(path, arms, rows=3000, groups=()):
    random = np.random.default_rng(5)
    with path.open("w", newline="", encoding="utf-8") as file:
        log = csv.writer(file)
        log.writerow(["step", "arm", "reward", "propensity", *["group", NAMES[1]] * bool(groups)])
        for step, arm in enumerate(random.integers(len(arms), size=rows), 1):
            # The first arm's rate collapses, so that findings name it.
            rate = 0.9 if arm == 0 and step < rows / 2 else 0.1 + 0.05 * arm
            group = [groups[step % len(groups)], NAMES[0]] if groups else []
            log.writerow([step, arms[arm], int(random.random() < rate), 1 / len(arms), *group])
    return path


def assert_no_markup(page):
    assert page.locator("[src*=leak], a[href*=leak], a[*|href*=leak]").count() == 0
    assert "&lt;" not in page.locator("body").inner_text()


def test_a_slider_then_an_upload_reach_all_three_views(tab, tmp_path):
    before = tab.open("/simulate").charts
    assert tab.nudge("Mean of A").charts != before
    arms = ("007", "7", "NA")
    states = [
        {"arm_id": arm, "alpha": 1 + step * (place + 1), "beta": 1 + step, "step": step}
        for step in range(20)
        for place, arm in enumerate(arms)
    ]
    (tmp_path / "state.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in states))
    tab.go("Upload").upload(tmp_path / "state.jsonl")
    for page in ("Paths", "Distances", "Curves"):
        labels = tab.go(page).page.locator(".js-plotly-plot").first.locator("text")
        assert set(arms) <= set(labels.all_text_contents()), page


def test_two_visitors_each_see_only_their_upload(server, new_tab, tmp_path):
    visitors = {}
    for own in ("heron", "otter"):
        (tmp_path / own).mkdir()
        log = write_events(tmp_path / own / "log.csv", [f"{own}-1", f"{own}-2"])
        visitors[own] = new_tab(server).open("/upload").upload(log)
    for page in LOG_PAGES:
        for (own, tab), other in zip(visitors.items(), reversed(visitors), strict=True):
            assert own in tab.go(page).page.content()
            assert other not in tab.page.content()
            assert tab.query.keys() <= {"v", "source", "private", "end"}
    stranger = new_tab(server).open(visitors["heron"].page.url.removeprefix(server.url))
    assert "heron" not in stranger.page.content()
    tab = visitors["otter"].click("Open in the simulator")
    assert "otter" in tab.page.content()
    assert list(tab.nudge("Runs").query) == ["v", "source", "private", "end"]


def test_names_stay_text_in_the_dashboard_and_the_offline_report(tab, new_tab, tmp_path):
    log = write_events(tmp_path / "![x](leak)<img src=leak>.csv", NAMES, 6000, groups=NAMES[:2])
    assert_no_markup(tab.open("/upload").upload(log).page)
    for page in LOG_PAGES:
        assert_no_markup(tab.go(page).page)
    for view in ("Two arms", "Map", "Misleading"):
        assert_no_markup(tab.go("Distances").click(view).page)
    assert_no_markup(tab.go("What if").click("Open in the simulator").page)
    assert_no_markup(tab.click("Pull by pull").page)
    lines = tab.go("Paths").page.locator("svg text, svg .line")  # a state is a second line
    assert set(NAMES) <= set(lines.all_text_contents())
    assert not [url for url in tab.requests if "leak" in url]

    rows = csv.DictReader(io.StringIO(tab.download("CSV").decode("utf-8-sig")))
    assert {row["arm"] for row in rows} == set(NAMES) - {"=1+1"} | {"'=1+1"}
    grid = tab.page.get_by_test_id("stDataFrame").first
    grid.hover()
    assert grid.get_by_role("button", name="Search").is_visible()
    assert not grid.get_by_role("button", name="Download").is_visible()

    report = tmp_path / "report.html"
    report.write_bytes(tab.click("Share").download("Download the report"))
    reader = new_tab(None, offline=True)
    errors = []
    reader.page.on("pageerror", lambda error: errors.append(error))
    reader.page.goto(report.as_uri())
    reader.page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    reader.page.wait_for_function("!document.querySelector('.chart > div:empty')")
    assert len(reader.charts) == reader.page.locator(".chart").count() >= 16
    assert set(NAMES) <= set(reader.page.locator("td").all_inner_texts())
    assert set(NAMES) <= set(reader.page.locator("svg text").all_text_contents())
    assert_no_markup(reader.page)
    assert (errors, reader.requests) == ([], [report.as_uri()])


def test_a_served_log_refreshes_as_it_grows(fresh_server, new_tab, tmp_path):
    log = write_events(tmp_path / "shop.csv", ["red", "blue"])
    with fresh_server(log) as server:
        tab = new_tab(server).open("/").click("shop").go("Paths")
        link = tab.click("Refresh when the file changes").share_link()
        assert "log=shop" in link
        with log.open("a") as file:
            file.write("3001,green,1,0.5\n3002,vio")
        tab.page.locator("svg text", has_text="green").wait_for()
        colleague = new_tab(server).open(link.removeprefix(server.url))
        assert "green" in colleague.page.locator("svg text").all_text_contents()
        assert "vio" not in colleague.page.locator("svg text").all_text_contents()


def test_an_upload_touches_no_disk_and_leaves_with_its_visitor(fresh_server, new_tab, tmp_path):
    if not hasattr(psutil.Process, "io_counters"):
        pytest.skip("this system does not count a process's writes")
    log = tmp_path / "large.csv"
    log.write_text("arm,reward,note\n" + f"a,1,{'x' * 1000}\nb,0,{'y' * 1000}\n" * 100_000)
    with fresh_server(env={"STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL": "1"}) as server:
        process = psutil.Process(server.pid)
        tab = new_tab(server).open("/upload")
        written = process.io_counters().write_chars
        tab.upload(log).page.get_by_text("200,000").first.wait_for()
        assert process.io_counters().write_chars - written < log.stat().st_size / 4
        held = process.memory_info().rss
        tab.page.close()
        deadline = time.monotonic() + 60
        while process.memory_info().rss > held - log.stat().st_size / 2:
            assert time.monotonic() < deadline, "the upload's memory was never released"
            time.sleep(0.5)


@pytest.fixture
def plain_streamlit():
    port, script = driving.free_port(), Path(__file__).parents[2] / "app.py"
    flags = ["--server.port", str(port), "--server.headless", "true"]
    command = [sys.executable, "-m", "streamlit", "run", str(script), *flags]
    with driving.listening(command, port) as server:
        yield server


@pytest.mark.parametrize("started_by", ["server", "plain_streamlit"])
def test_the_server_answers_only_on_loopback_and_to_its_own_name(browser, request, started_by):
    server = request.getfixturevalue(started_by)
    listeners = [c for c in psutil.Process(server.pid).net_connections() if c.status == "LISTEN"]
    assert [listener.laddr.ip for listener in listeners] == ["127.0.0.1"]

    def status(host):
        with socket.create_connection(listeners[0].laddr) as connection:
            connection.sendall(
                f"GET /_stcore/stream HTTP/1.1\r\nHost: {host}\r\nUpgrade: websocket\r\n"
                "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
            )
            return connection.recv(12)[-3:]

    assert (status("localhost"), status("other.example")) == (b"101", b"403")


def test_a_fault_of_ours_reaches_the_log_and_not_the_visitor(fresh_server, new_tab, tmp_path):
    broken = "import banditscope.demos as d; d.Demo.history = lambda self: 1 / 0"
    (tmp_path / "sitecustomize.py").write_text(broken)
    with fresh_server(env={"PYTHONPATH": str(tmp_path)}) as server:
        tab = new_tab(server)
        tab.page.goto(f"{server.url}/paths")
        tab.page.get_by_text("This page could not be drawn.").wait_for()
        assert not re.search("Traceback|ZeroDivision|\\.py", tab.text)
        assert "ZeroDivisionError" in server.log()
