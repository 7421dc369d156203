import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import banditcore as bc
from banditcore.logs.tables import files
from banditscope.dashboard.runtime import served

COUNTS = "arm,pulls,successes\na,100,10\nb,200,30"


def successes(log):
    history = log.source().history
    return dict(zip(history.arms, history.successes[history.last], strict=True))


def test_names_are_short_and_distinct():
    paths = ["/logs/shop.jsonl.gz", "/logs/eu/feed.csv", "/logs/us/feed.csv", "/logs/ads.csv"]
    names = served.names([Path(path) for path in [*paths, "/logs/ads.parquet"]])
    assert names == ["shop", "eu/feed.csv", "us/feed.csv", "ads.csv", "ads.parquet"]


def test_a_half_written_line_waits_for_its_end(tmp_path, monkeypatch):
    path = tmp_path / "log.csv"
    path.write_text(COUNTS + "\nc,300,1")

    def finish_the_line(seconds):
        with path.open("a") as file:
            file.write("25\n")

    monkeypatch.setattr(files.time, "sleep", finish_the_line)
    log = served.ServedLog("log", path, {})
    reading = log.source().history.reading
    assert (reading.rows, reading.skipped.lines.tolist()) == (2, [4])
    assert successes(log) == {"a": 10, "b": 30, "c": 125}


def test_a_file_saved_while_it_is_served_needs_no_final_line_end(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "QUIET_SECONDS", 0.05)
    path = tmp_path / "log.csv"
    log = served.ServedLog("log", path, {})
    path.write_text(COUNTS)
    assert successes(log) == {"a": 10, "b": 30}
    assert log.source().history.reading.notes == ()


def test_a_folder_and_a_file_of_rewards_are_watched_too(tmp_path):
    (tmp_path / "log" / "group=x").mkdir(parents=True)
    (tmp_path / "log" / "group=x" / "1.csv").write_text("decision_id,arm\n1,a\n2,a\n")
    (rewards := tmp_path / "rewards.csv").write_text("decision_id\n1\n")
    log = served.ServedLog("log", tmp_path / "log", {"join": rewards})
    assert successes(log) == {"a": 1}
    rewards.write_text("decision_id\n1\n2\n3\n")
    assert successes(log) == {"a": 2}
    (tmp_path / "log" / "group=x" / "2.csv").write_text("decision_id,arm\n3,b\n")
    assert successes(log) == {"a": 2, "b": 1}


def test_a_live_database_is_read_again_only_after_a_write(tmp_path):
    with closing(sqlite3.connect(tmp_path / "log.db", isolation_level=None)) as writer:
        writer.executescript(
            """PRAGMA journal_mode = WAL; CREATE TABLE log (arm, reward);
            INSERT INTO log VALUES ('a', 1);"""
        )
        log = served.ServedLog("log", tmp_path / "log.db", {})
        assert log.source() is log.source()
        writer.execute("INSERT INTO log VALUES ('a', 1)")
        assert successes(log) == {"a": 2}


def test_a_file_is_read_again_only_when_it_changes(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(COUNTS + "\n")
    log = served.ServedLog("log", path, {})
    assert log.source() is log.source()
    (tmp_path / "next").write_text(COUNTS.replace("30", "40") + "\n")
    (tmp_path / "next").replace(path)
    assert successes(log)["b"] == 40
    path.unlink()
    with pytest.raises(bc.InputError, match="not there"):
        log.source()
