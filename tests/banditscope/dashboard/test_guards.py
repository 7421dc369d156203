"""The start-up check, the host check and the memory budget, with no socket."""

import asyncio
import gc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
import streamlit as st

import banditcore as bc
from banditscope.dashboard import unpublished
from banditscope.dashboard.runtime import guards, memory


def answer(guard, headers, **scope):
    """What `guard` first sends in reply to a request, or None if it lets the request through."""
    sent = []

    async def nothing(*_):
        pass

    async def send(message):
        sent.append(message)

    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]
    with ThreadPoolExecutor() as thread:  # Playwright may hold this one's event loop
        thread.submit(asyncio.run, guard(nothing)(scope, nothing, send)).result()
    return sent[0] if sent else None


@pytest.fixture
def spare_200_mb(monkeypatch):
    used = SimpleNamespace(rss=100 * memory.MB)
    monkeypatch.setenv(memory.SETTING, "300")
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: used)
    monkeypatch.setattr(memory, "_promised", type(memory._promised)())
    return used


def upload(arms):
    counts = pd.DataFrame({"arm": [f"a{n}" for n in range(arms)], "pulls": 9, "successes": 1})
    return memory.read_within_budget(lambda told: bc.read_log(counts, progress=told), lambda _: 0)


@pytest.mark.parametrize(
    ("address", "listed", "host", "is_refused"),
    [
        ("127.0.0.1", [], "localhost:8501", False),
        ("::1", [], "[::1]:8501", False),
        ("127.0.0.1", [], "mine.streamlit.app", False),
        ("127.0.0.1", [], "other.example", True),
        ("localhost", [], "localhost.other.example", True),
        ("127.0.0.2", [], "127.0.0.1.other.example", True),
        ("127.0.0.1", ["other.example"], "other.example", False),
        ("0.0.0.0", [], "other.example", False),
    ],
)
def test_loopback_answers_only_to_its_own_names(monkeypatch, address, listed, host, is_refused):
    options = {"server.address": address, "server.allowedHosts": listed}
    monkeypatch.setattr(st, "get_option", options.get)
    reply = answer(guards.refuse_foreign_hosts, {"host": host}, type="websocket")
    assert (reply is not None) == is_refused


def test_uploads_share_one_budget_and_give_it_back(spare_200_mb):
    first = upload(15_000)
    with pytest.raises(memory.ServerFull):
        upload(15_000)
    assert len(upload(3).arms) == 3
    del first
    gc.collect()
    assert len(upload(15_000).arms) == 15_000


def test_reading_stops_once_the_budget_is_passed(spare_200_mb):
    def read(progress):
        spare_200_mb.rss *= 4
        progress(0.5)
        pytest.fail("the reading went on")

    with pytest.raises(memory.ServerFull):
        memory.read_within_budget(read, lambda _: 0)


def test_a_file_that_cannot_fit_is_not_received(spare_200_mb):
    def put(size):
        length = {"content-length": str(size * memory.MB)}
        return answer(guards.refuse_files_past_the_budget, length, type="http", method="PUT")

    assert put(150)["status"] == 413
    assert [put(90), put(90)] == [None, None]


def test_a_budget_that_is_no_number_stops_the_start(cli, monkeypatch):
    monkeypatch.setenv(memory.SETTING, "2GB")
    result = cli("serve")
    assert result.status == 2
    assert "whole number of megabytes" in result.err


def test_a_missing_unpublished_part_stops_the_start(cli, monkeypatch):
    unpublished.check()
    monkeypatch.delattr("starlette.formparsers.MultiPartParser.spool_max_size")
    result = cli("serve")
    assert result.status == 3
    assert "MultiPartParser.spool_max_size" in result.err


def test_the_tested_numba_is_the_declared_one():
    declared = (Path(__file__).parents[3] / "requirements.txt").read_text("utf-8")
    assert f"numba>={unpublished.TESTED_NUMBA}," in declared


def test_a_refused_visitor_is_told_why_and_the_others_carry_on(spare_200_mb, page, tmp_path):
    for name, arms in (("small", 2), ("large", 30_000)):
        rows = "".join(f"{name}-{arm},9,1\n" for arm in range(arms))
        (tmp_path / f"{name}.csv").write_text(f"arm,pulls,successes\n{rows}")
    first = page("/upload").upload(tmp_path / "small.csv")
    assert "a file of up to 64 MB" in first.text
    assert "too little memory free" in page("/upload").upload(tmp_path / "large.csv").text
    assert "small-0" in first.go("Overview").text
