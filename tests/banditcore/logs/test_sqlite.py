"""Columns and rows that a database holds elsewhere than in its tables' own pages."""

import io
import sqlite3
import zipfile
from contextlib import closing

import pytest

import banditcore as bc


@pytest.mark.parametrize("kind", ["VIRTUAL", "STORED"])
def test_generated_columns_are_read(tmp_path, totals, kind):
    with closing(sqlite3.connect(tmp_path / "log.db")) as database:
        database.create_function("own", 1, len, deterministic=True)
        database.executescript(
            f"""CREATE TABLE log (arm, paid, reward AS (paid > 0) {kind}, size AS (own(arm)));
            INSERT INTO log VALUES ('a', 12), ('a', 0), ('b', 0);"""
        )
    history = bc.read_log(tmp_path / "log.db")
    assert totals(history) == {"a": (2, 1), "b": (1, 0)}
    assert "“size” of log.db cannot be computed" in history.reading.notes[0]


@pytest.fixture
def in_use(tmp_path):
    """The bytes of a database that is open, with every row in its journal, by file name."""
    with closing(sqlite3.connect(tmp_path / "live.db", isolation_level=None)) as writer:
        writer.executescript(
            """PRAGMA journal_mode = WAL; PRAGMA cache_size = 1; CREATE TABLE log (arm, reward);
            INSERT INTO log VALUES ('a', 1), ('a', 0); INSERT INTO log VALUES ('b', 1);"""
        )
        writer.execute("BEGIN")  # never committed, yet large enough to reach the journal
        writer.executemany("INSERT INTO log VALUES (?, 1)", [["c" * 500]] * 500)
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}


def test_a_database_whose_rows_are_in_its_journal_says_so(named, in_use):
    with pytest.raises(bc.InputError, match="new rows are in the -wal file"):
        bc.read_log(named(in_use["live.db"], "live.db"))


def test_a_journal_that_comes_with_its_database_is_read(named, totals, in_use, tmp_path):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
        for name, content in in_use.items():
            zipped.writestr(name, content)
    uploads = [named(content, name) for name, content in in_use.items()]
    for source in (uploads, archive):
        history = bc.read_log(source)
        assert (totals(history), history.reading.notes) == ({"a": (2, 1), "b": (1, 1)}, ())
    for name, content in in_use.items():
        (tmp_path / name).write_bytes(content)
    assert totals(bc.read_log(sorted(tmp_path.iterdir()))) == {"a": (2, 1), "b": (1, 1)}
    with pytest.raises(bc.InputError, match="not the -wal file"):
        bc.read_log([named(in_use["live.db"], "live.db"), named("text", "live.db-wal")])
