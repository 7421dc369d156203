"""Judge by: another of a log's metrics as the main one, on every page."""

import numpy as np
import pandas as pd
import pytest

from banditcore.logs.read import OpenLog
from banditscope.dashboard.runtime import served


@pytest.fixture
def log(tmp_path):
    random, rows = np.random.default_rng(0), 2000
    is_b = np.arange(rows) % 2
    pd.DataFrame(
        {
            "variant": np.where(is_b, "B", "control"),
            "converted": random.binomial(1, 0.1 + 0.1 * is_b),
            "latency_ms": random.normal(200 + 50 * is_b, 20).round(),
            "rating": random.integers(1, 5, rows) + is_b,
        }
    ).to_csv(tmp_path / "shop.csv", index=False)
    return tmp_path / "shop.csv"


def judged(visitor):
    history = visitor.app.session_state.visit.drawn.log.history
    return history.metric.name, history.goal


def test_a_switch_reads_nothing_again_and_holds_across_pages(page, log, monkeypatch):
    visitor = page("/upload").upload(log).click("See the verdict")
    monkeypatch.delattr(OpenLog, "read")
    visitor.set("Risk you can accept", 0.01)
    assert visitor.app.session_state.visit.drawn.log.tolerances
    assert "Judged by “latency_ms”: less is better" in visitor.set("Judge by", "latency_ms").text
    assert not visitor.app.session_state.visit.drawn.log.tolerances
    assert judged(visitor.open("/paths")) == ("latency_ms", "minimize")
    assert "Judged by" not in visitor.set("Judge by", "converted").text


def test_a_link_keeps_the_metric_and_its_direction(page, log, monkeypatch):
    monkeypatch.setitem(served.LOGS, "shop", served.ServedLog("shop", log, {}))
    visitor = page("/overview?log=shop")
    assert "metric" not in visitor.query
    visitor.set("Judge by", "rating").set("Better is", "minimize")
    assert judged(page(visitor.address)) == ("rating", "minimize")
    assert "no such metric" in page("/overview?log=shop&metric=profit").text
