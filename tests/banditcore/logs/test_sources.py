"""Archives, folders, databases, workbooks, Arrow and encodings."""

import gzip
import io
import re
import sqlite3
import struct
import sys
import uuid
import zipfile
from contextlib import closing

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import banditcore as bc
from banditcore.logs.options import LogOptions
from banditcore.logs.read import OpenLog

COUNTS = "arm,pulls,successes\ncafé,900,40\nthé,800,60\n"
EXPECTED = {"café": (900, 40), "thé": (800, 60)}
ROWS = [["arm", "pulls", "successes"], ["café", 900, 40], ["thé", 800, 60]]
FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0])
EVENTS = {"arm": ["a", "b", "a", "b"], "reward": [1, 0, 0, 0]}
OF_EVENTS = {"a": (2, 1), "b": (2, 0)}


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def workbook(sheets, hidden=(), merged=()):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.active = len(sheets) - 1
    book.save(file)
    return file.getvalue()


def database(path, **frames):
    with closing(sqlite3.connect(path)) as connection:
        for title, frame in frames.items():
            frame.to_sql(title, connection, index=False)
    return path


def parquet(table, **settings):
    file = io.BytesIO()
    pq.write_table(table, file, **settings)
    return file.getvalue()


def answers(read, content, **options):
    with pytest.raises(bc.Question) as asked:
        read(content, **options)
    return list(asked.value.answers.values())


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    "text",
    [
        COUNTS,
        FRAME.to_json(orient="records", force_ascii=False),
        FRAME.to_json(orient="records", force_ascii=False, lines=True),
        FRAME.set_index("arm").to_json(orient="index", force_ascii=False),
    ],
)
def test_text_that_is_not_utf8_is_asked_about(read, totals, text, encoding):
    assert {"encoding": encoding} in answers(read, text.encode(encoding))
    assert totals(read(text.encode(encoding), encoding=encoding)) == EXPECTED


def test_a_wrong_encoding_is_asked_about_again(read):
    assert {"encoding": "cp1252"} in answers(read, COUNTS.encode("cp1252"), encoding="utf-16")
    assert {"encoding": "utf-16"} in answers(read, COUNTS.encode("utf-16"), encoding="cp1252")


@pytest.mark.parametrize("name", ["latin-99", "zlib", "rot13"])
def test_an_unknown_encoding_is_refused(read, name):
    with pytest.raises(bc.InputError, match="not an encoding"):
        read(COUNTS, encoding=name)


@pytest.mark.parametrize(
    "log", [b"arm,note,reward\na,\xe9,1\n", b'{"arm": "a", "note": "\xe9", "reward": 1}\n' * 2]
)
def test_odd_bytes_in_an_unused_column_do_not_matter(read, log):
    assert read(log).reading.skipped.count == 0


@pytest.mark.parametrize(
    "content",
    [
        zipped(
            {"export/log.csv": COUNTS, "__MACOSX/export/._log.csv": b"\0\5", "README.txt": "Hi"}
        ),
        zipped({"./log.csv.gz": gzip.compress(COUNTS.encode())}),
        zipped({"log.parquet": FRAME.to_parquet()}),
        zipped({"log.xlsx": workbook({"log": ROWS})}),
        zipped({"1.csv": FRAME[:1].to_csv(index=False), "2.csv": FRAME[1:].to_csv(index=False)}),
        gzip.compress(FRAME.to_parquet()),
        struct.pack("<III", 0x184D2A50, 4, 0) + pa.compress(COUNTS.encode(), "zstd", True),  # pzstd
    ],
    ids=["zip", "gzip in zip", "parquet in zip", "xlsx in zip", "parts", "gzip parquet", "pzstd"],
)
def test_packed_logs(read, totals, content):
    assert totals(read(content)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"log.csv": COUNTS})[:-30], "cut short or damaged"),
        (zipped({"log.csv": COUNTS}).replace(b"log.csvK", b"log.csv\xff", 1), "damaged"),
        (zipped({"log.csv": "a,1\n" * 20_000_000}), "times its size"),
        (zipped({"README.md": "Hi"}), "holds no log"),
        (zipped({"t/_delta_log/0.json": "{}", "t/0.parquet": FRAME.to_parquet()}), "Delta Lake"),
        (b"SQLite format 3\0" + b"x" * 200, "SQLite database log cannot be read"),
    ],
    ids=["cut", "damaged", "bomb", "no log", "delta", "sqlite"],
)
def test_a_bad_container_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(bc.InputError, match=cause):
        read(content)


def test_a_folder_gives_its_partition_keys_as_columns(tmp_path, totals):
    frame = pd.concat(
        FRAME.assign(experiment=name, date=day)
        for name in ("a/b c", "007")
        for day in ("2026-01-01", "2026-01-02")
    )
    frame.to_parquet(tmp_path, partition_cols=["experiment", "date"], index=False)
    (tmp_path / "_SUCCESS").touch()
    history = bc.read_log(tmp_path, cumulative=False)
    assert totals(history) == totals(bc.read_log(frame, cumulative=False))
    assert totals(history)["a/b c/thé"] == (1600, 120)
    assert history.time.max() == np.datetime64("2026-01-02")


def test_a_dash_is_standard_input(monkeypatch, cli):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(COUNTS.encode()))))
    assert "thé" in cli("analyze", "-").out


class Stream:
    """As polars, DuckDB and ADBC drivers hand over a table: once, through the C interface."""

    def __init__(self, table):
        self.reader = table.to_reader(max_chunksize=1)

    def __arrow_c_stream__(self, requested_schema=None):
        return self.reader.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize(
    "arms",
    [
        pa.array(EVENTS["arm"], pa.string_view()),
        pa.DictionaryArray.from_arrays(
            pa.array([0, 1, 0, 1], pa.uint32()), pa.array(["a", "b"], pa.string_view())
        ),
        pa.array(EVENTS["arm"], pa.large_string()),
    ],
)
def test_any_arrow_stream(totals, arms):
    table = pa.table({"arm": arms, "result": [{"reward": r} for r in EVENTS["reward"]]})
    assert totals(bc.read_log(Stream(table.append_column("tags", [[[1]] * 4])))) == OF_EVENTS


def test_parquet_as_other_writers_store_it(read, totals):
    ids = pa.array([uuid.UUID(int=n).bytes for n in (1, 2, 1, 2)], pa.uuid())
    by_uuid = read(parquet(pa.table(EVENTS | {"arm": ids})))
    assert by_uuid.arms == (str(uuid.UUID(int=1)), str(uuid.UUID(int=2)))
    delta = {"use_dictionary": False, "column_encoding": {"arm": "DELTA_BYTE_ARRAY"}}
    assert totals(read(parquet(pa.table(EVENTS), **delta))) == OF_EVENTS
    nested = pa.table({"choice": [{"arm": a} for a in EVENTS["arm"]], "reward": EVENTS["reward"]})
    assert totals(read(parquet(nested, row_group_size=1))) == OF_EVENTS
    months = pd.DataFrame(EVENTS).assign(period=pd.period_range("2026-01", periods=4, freq="M"))
    assert read(months.to_parquet()).time.max() == np.datetime64("2026-04-01")
    assert bc.read_log(months).time.max() == np.datetime64("2026-04-01")


@pytest.mark.parametrize("is_upload", [False, True])
def test_sqlite_is_read_from_the_table_that_holds_the_log(tmp_path, read, totals, is_upload):
    path = database(tmp_path / "a b#?.db", users=pd.DataFrame({"id": [1]}), **{'lo"g': FRAME})
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    before = path.read_bytes()
    assert totals(read(before) if is_upload else bc.read_log(path)) == EXPECTED
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def test_sqlite_in_use_is_read_with_its_latest_rows_in_their_order(tmp_path):
    with closing(sqlite3.connect(tmp_path / "live.db", isolation_level=None)) as writer:
        writer.executescript(
            """PRAGMA journal_mode = WAL; CREATE TABLE log (arm, reward, note);
            CREATE INDEX covering ON log (arm, reward);
            INSERT INTO log VALUES ('a', 1, ''), ('a', 0, '');"""
        )
        assert bc.read_log(tmp_path / "live.db").successes.tolist() == [0, 1, 1]


def test_several_logs_in_one_file_are_asked_about(tmp_path, read, totals):
    events = pd.DataFrame(EVENTS)
    tables = database(tmp_path / "two.db", old=events, new=FRAME).read_bytes()
    assert answers(read, tables) == [{"table": "old"}, {"table": "new"}]
    assert totals(read(tables, table="new")) == EXPECTED
    with pytest.raises(bc.InputError, match=r"no table “x”\. It has “old”, “new”"):
        read(tables, table="x")
    sheets = workbook({"Jan": ROWS[:2], "Feb": ROWS[::2]})
    assert answers(read, sheets) == [{"sheet": "Jan"}, {"sheet": "Feb"}, {"sheet": "*"}]
    assert totals(read(sheets, sheet="*")) == EXPECTED


def test_a_hidden_sheet_is_read_only_by_name(read, totals):
    book = workbook({"old": ROWS[:2], "new": ROWS}, hidden=["old"])
    assert totals(read(book)) == EXPECTED
    assert totals(read(book, sheet="old")) == {"café": (900, 40)}


def test_merged_cells_are_filled(read, totals):
    rows = [["Results"], ["experiment", *ROWS[0]], ["x", *ROWS[1]], [None, *ROWS[2]]]
    book = workbook({"log": rows}, merged=["A1:D1", "A3:A4"])
    assert totals(read(book)) == {"x/café": (900, 40), "x/thé": (800, 60)}


@pytest.mark.parametrize("stored", [b"<v />", b"<v>0</v>", b"<v>40</v>"])
def test_a_formula_with_no_stored_value_is_named(read, totals, stored):
    with zipfile.ZipFile(io.BytesIO(workbook({"log": [ROWS[0], ["a", 900, "=B2-860"]]}))) as book:
        parts = {name: re.sub(rb"<v ?/>", stored, book.read(name)) for name in book.namelist()}
    if stored == b"<v>40</v>":
        assert totals(read(zipped(parts))) == {"a": (900, 40)}
    else:
        with pytest.raises(bc.InputError, match="formulas with no stored value, from cell C2"):
            read(zipped(parts))


@pytest.mark.parametrize(
    "time",
    [
        "2026-01-05 09:00:00 GMT+0900",
        "2026-01-05 09:00 UTC+9",
        "2026-01-05T05:30:00 UTC+5:30",
        "2026-01-04 19:00:00 GMT-05",
        "Mon Jan 05 2026 09:00:00 GMT+0900 (Japan Standard Time)",
    ],
)
def test_an_offset_from_gmt_is_ahead_when_positive(read, time):
    assert read(f"timestamp,arm,reward\n{time},a,1\n").time[-1] == np.datetime64("2026-01-05")


@pytest.mark.parametrize("filler", ["x" * 100, "x, y\n" * 20])
def test_a_long_quoted_cell_keeps_its_row(read, totals, filler):
    rows = 'a,"short\ncell",1\n' * 30 + f'b,"{filler * 2000}",1\n'
    history = read("arm,note,reward\n" + rows * 8)
    assert (totals(history), history.reading.skipped.count) == ({"a": (240, 240), "b": (8, 8)}, 0)


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (gzip.compress(b"arm,reward\na,1\n\nb,oops\n"), "b,oops"),
        ('{"arm": "a", "reward": 1}\n{"arm": "b", "rew\n', '{"arm": "b", "rew'),
        (
            '[{"arm": "a", "reward": 1},\n{"arm": "b",\n "reward": "?"}]',
            '{"arm": "b", "reward": "?"}',
        ),
        ('{"a": {"alpha": 1, "beta": 2},\n"b": {"alpha": 1}\n}', '{"alpha": 1, "arm_id": "b"}'),
        (pd.DataFrame({"arm": ["a", None], "reward": [1, 0]}).to_parquet(), ", 0"),
        (workbook({"log": [*ROWS, ["x", "many", 1]]}), "x, many, 1"),
    ],
    ids=["csv", "jsonl", "array", "document", "parquet", "xlsx"],
)
def test_skipped_rows_come_with_their_text(named, content, text):
    log = OpenLog(named(content))
    skipped = log.read(LogOptions()).reading.skipped
    assert log.skipped_rows(skipped).text.tolist() == [text]
