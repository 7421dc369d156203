import gzip
import io
import json
import pickle

import numpy as np
import openpyxl
import pandas as pd
import pytest

import banditcore as bc

A, B = {"alpha": 3, "beta": 2}, {"alpha": 1, "beta": 5}
EARLY = {"alpha": 2, "beta": 2}
BOTH = {"a": (3, 2), "b": (4, 0)}
GROUPED = {"x/a": (3, 2), "y/a": (4, 0)}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"a": A, "b": B}, BOTH),
        ({"alpha": A, "beta": B}, {"alpha": (3, 2), "beta": (4, 0)}),
        ({"version": 2, "config": A, "arms": {"a": A, "b": B}}, BOTH),
        ({"name": "shop", "arms": [{"id": "a", **A}, {"id": "b", **B}]}, BOTH),
        ({"arms": [{"name": "a", "stats": A}, {"name": "b", "stats": B}]}, BOTH),
        ([{"arm": "a", "state": A}, {"arm": "b", "state": B}], BOTH),
        ({"arms": [A, B]}, {"0": (3, 2), "1": (4, 0)}),
        ({"arms": ["a", "b"], "alpha": [3, 1], "beta": [2, 5]}, BOTH),
        ({"pulls": {"a": 3, "b": 4}, "wins": {"a": 2, "b": 0}}, BOTH),
        ({"a": {"wins": 2, "losses": 1, "cost": {"usd": 3}}, "b": {"wins": 0, "losses": 4}}, BOTH),
        ({"actions": {"a": {"n_successes": 3, "n_failures": 2}}}, {"a": (3, 2)}),
        ({"a": [{"step": 1, **EARLY}, {"step": 2, **A}], "b": [{"step": 1, **B}]}, BOTH),
        ({"2026-01-02": {"a": A, "b": B}, "2026-01-01": {"a": EARLY}}, BOTH),
        ([{"step": 2, "arms": {"a": A, "b": B}}, {"step": 1, "arms": {"a": EARLY}}], BOTH),
        (
            {"events": [{"arm": "a", "reward": 1}, {"arm": "b", "reward": 0}]},
            {"a": (1, 1), "b": (1, 0)},
        ),
        ({"x": {"arms": {"a": A}}, "y": {"arms": {"a": B}}}, GROUPED),
        (
            {"all": [{"name": n, "arms": [{"name": "a", **s}]} for n, s in (("x", A), ("y", B))]},
            GROUPED,
        ),
        ({"prior": {"alpha": 2, "beta": 2}, "arms": {"a": A}}, {"a": (1, 1)}),
    ],
)
def test_nested_json(read, totals, document, expected, indent):
    history = read(json.dumps(document, indent=indent))
    assert (totals(history), history.reading.skipped.count) == (expected, 0)


def test_nested_json_with_unknown_fields_takes_their_names(read, totals):
    log = json.dumps({"a": {"shown": 9, "liked": 2}, "b": {"shown": 4, "liked": 1}})
    assert totals(read(log, pulls="shown", successes="liked")) == {"a": (9, 2), "b": (4, 1)}


def test_json_entries_are_reported_by_their_line(read, skipped):
    document = json.dumps({"note": "}{", "arms": {"a": A, "b": {"alpha": 1}}}, indent=1)
    assert skipped(read(document)) == {8: "beta is missing"}
    array = json.dumps([{"arm": '"]', **A}, None, {"arm": "b", "alpha": 1}], indent=1)
    assert skipped(read(array)) == {7: "not a JSON object", 8: "beta is missing"}
    with pytest.raises(bc.InputError, match="line 8 never closes"):
        read(array[:-8])


def test_json_as_it_is_typed(read, totals):
    assert totals(read('// mine\n{\n "a,}": {"alpha": 3, "beta": 2,},\n}')) == {"a,}": (3, 2)}
    assert totals(read('{"arm": "a", "reward": 1,}\n{"arm": "a", "reward": "0"},\n')) == {
        "a": (2, 1)
    }


def test_dsjson(read, totals):
    actions = [{"_tag": "tea"}, {"_tag": "milk"}]
    history = read(
        [
            {
                "_label_cost": -1,
                "_label_probability": 0.8,
                "_labelIndex": 1,
                "c": {"_multi": actions},
            },
            {
                "_Label_Cost": 0,
                "_Label_Probability": 0.2,
                "_label_Action": 1,
                "c": {"_multi": actions[::-1]},
            },
            {
                "_label_cost": -0.5,
                "_label_probability": 1,
                "_labelIndex": 0,
                "c": {"_multi": actions},
            },
        ]
    )
    assert totals(history) == {"milk": (2, 1), "tea": (1, 0.5)}
    assert history.decisions.propensity.tolist() == [0.8, 0.2, 1]


def test_csv_lines_count_as_an_editor_shows_them(read, totals, skipped):
    history = read(
        'Title\n\narm,note,reward\na,"two\nlines",1\n\na,x\na,"open,1\na,5" wide,0\na,x,1,9\n'
    )
    assert totals(history) == {"a": (2, 1)}
    assert list(skipped(history)) == [7, 8, 10]


@pytest.mark.parametrize(
    ("header", "row", "damaged"),
    [
        ("arm,note,reward\n", "a,some words of no use to us,1\n", "a,so\n"),
        ("arm,note,reward\n", 'a,"some words\nof no use to us",1\n', "a,x,what\n"),
        ("", '{"arm": "a", "reward": 1, "x": 2}\n', "null\n"),
        ("", '{"arm": "a", "reward": 1, "x": 2}\n', '{"arm": "a", "reward": }\n'),
        ("[\n", '{"arm": "é", "reward": 1,\n"x": 2},\n', '{"arm": "é"},\n'),
    ],
)
def test_lines_stay_exact_across_blocks(read, skipped, header, row, damaged):
    history = read(header + (row * 40_000 + "\n" + damaged) * 3)
    stride = 40_000 * row.count("\n") + 2
    assert list(skipped(history)) == [header.count("\n") + stride * n for n in (1, 2, 3)]
    assert history.pulls[-1] == 120_000


def test_late_fields_and_late_fractions_are_not_lost(read, totals):
    early = [{"arm": "a", "reward": 1}] * 20_000
    late = {"arm": "a", "reward": 0.5, "experiment": "x"}
    expected = {"(no group)/a": (40_000, 40_000), "x/a": (1, 0.5)}
    assert totals(read([*early, late, *early])) == expected
    assert totals(read([{"arm": "a"}] * 30_000 + early[:2], missing_as_zero=False)) == {"a": (2, 2)}


@pytest.mark.parametrize(
    "log",
    [
        "arm,pulls,successes\na,9,1\nb,500,4",
        '{"arm": "a", "pulls": 9, "wins": 1}\n\n{"arm": "b", "pu',
    ],
)
def test_a_half_written_last_line_is_left_out_and_reported(read, totals, skipped, log):
    history = read(log, growing=True)
    assert totals(history) == {"a": (9, 1)}
    assert skipped(history) == {3: "the last line is still being written"}


@pytest.mark.parametrize(
    ("ending", "looks_cut"), [("12", True), ("", True), ("1200", False), ("12\n", False)]
)
def test_a_last_line_that_looks_cut_is_read_with_a_note(read, ending, looks_cut):
    reading = read(f"arm,pulls,successes\nA,20000,1000\nB,20000,{ending}").reading
    assert reading.rows == 1 + bool(ending)
    assert any("may be cut short: line 3" in note for note in reading.notes) == looks_cut


def test_a_workbook_is_read_from_the_sheet_that_holds_the_log(read, totals, skipped):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me"])
    sheet = book.create_sheet("data")
    for row in (
        ["Title"],
        [],
        ["Arm", "Pulls", "Wins"],
        [7, 9, 1.234],
        ["007", "4", "2"],
        ["b", "?", 1],
    ):
        sheet.append(row)
    sheet["XFD9000"] = "far away"
    book.save(file)
    history = read(file.getvalue())
    assert totals(history) == {"007": (4, 2), "7": (9, 1.234)}
    assert list(skipped(history)) == [6]


def test_a_stray_cell_cannot_make_a_sheet_fill_the_memory(read):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["CV1000000"] = "arm", "stray"
    book.save(file)
    with pytest.raises(bc.InputError, match="1,000,000 rows by 100 columns"):
        read(file.getvalue())


def test_a_dataframe_may_keep_arms_or_times_in_its_index(totals):
    events = pd.DataFrame(
        {"arm": [7, "x", 7.0, None], "reward": pd.array([True, False, None, True])},
        index=pd.date_range("2026-01-01", periods=4, freq="h", tz="Europe/Paris"),
    )
    history = bc.read_log(events)
    assert totals(history) == {"7": (1, 1), "x": (1, 0)}
    assert history.time[1] == np.datetime64("2025-12-31T23")
    counts = events[:2].groupby("arm").reward.agg(pulls="size", successes="sum")
    assert totals(bc.read_log(counts)) == totals(history)


def test_rotated_parts_are_read_oldest_first(named, skipped):
    parts = [
        named("arm,reward\na,0\nbroken\n", "log.csv"),
        named(gzip.compress(b"reward,arm\n1,a\n"), "log.csv.2.gz"),
        named("arm,reward\na,0.5\n", "log.csv.1"),
        named("", "log.csv.0"),
    ]
    history = bc.read_log(parts)
    assert history.successes.tolist() == [0, 1, 1.5, 1.5]
    assert history.reading.skipped.examples()[0]["file"] == "log.csv"
    assert not any(part.closed for part in parts)


def test_dated_copies_of_a_snapshot_make_a_history(named):
    copies = [
        named(json.dumps({"a": {"pulls": pulls, "wins": 1}}), f"state-2026-01-{day}.json")
        for day, pulls in (("10", 30), ("09", 10))
    ]
    history = bc.read_log(copies)
    assert history.pulls.tolist() == [0, 10, 30]
    assert history.time[-1] == np.datetime64("2026-01-10")


def test_files_of_different_shapes_are_not_joined(named):
    with pytest.raises(bc.InputError, match="not parts of one log"):
        bc.read_log([named("arm,reward\na,1"), named("arm,alpha,beta\na,1,1")])


def test_a_pickle_is_refused(read):
    with pytest.raises(bc.InputError, match="pickle"):
        read(pickle.dumps({"a": A}))


def test_a_file_named_twice_is_not_counted_twice(tmp_path):
    (tmp_path / "log.csv").write_text("arm,reward\na,1\n")
    with pytest.raises(bc.InputError, match="named twice"):
        bc.read_log([tmp_path / "log.csv", f"{tmp_path}/./log.csv"])


def test_half_an_emoji_in_an_id_is_kept_as_its_escape(read):
    assert read([{"arm": "go \ud83d", "reward": 1}] * 2).arms == ("go \\ud83d",)
