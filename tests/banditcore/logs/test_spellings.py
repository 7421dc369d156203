"""Files as people save or type them read as the clean one does, or get a question."""

import numpy as np
import pytest

import banditcore as bc
from banditcore.logs.options import Question

CLEAN = (
    "date,arm,pulls,successes\n2026-01-13,a,1200,30.5\n2026-01-13,b,900,20\n2026-01-14,a,800,9\n"
)
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",a,", ', "a",'),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("successes\n", "successes,\n"),
        CLEAN.replace("\n", "\n\n  \n,,,\n"),
        CLEAN.replace("date,arm,pulls", " DATE,Arm ,Pulls"),
        CLEAN.replace("1200", '"1,200"'),
        CLEAN.replace("1200", "1.2E3"),
        CLEAN.replace("1200", "１２００"),
        "Results, by arm\nName,Weekly report\n\n" + CLEAN,
        ",,Counts,\n" + CLEAN,
        "sep=;\n" + SEMICOLONS,
        SEMICOLONS.replace("30.5", "30,5"),
        SEMICOLONS.replace("30.5", "30,5").replace("1200", "1.200"),
        SEMICOLONS.replace("30.5", "30,5").replace("1200", "1\u00a0200"),
    ],
)
def test_the_same_table(read, totals, text):
    history = read(text)
    assert totals(history) == {"a": (2000, 39.5), "b": (900, 20)}
    assert history.reading.skipped.count == 0


@pytest.mark.parametrize(
    ("spelled", "meant"),
    [
        *[(date, "2026-01-13") for date in ("13/01/2026", "1/13/2026", "13.01.26", "2026/1/13")],
        *[(date, "2026-01-13") for date in ("13 Jan 2026", "January 13, 2026", "13-Jan-26")],
        *[(date, "2026-01-13") for date in ("20260113", "46035", "1768262400", "1768262400000")],
        ("02.01.2026", "2026-01-02"),
        ("2026-W03", "2026-01-12"),
        ("2026-01", "2026-01-01"),
        ("1/13/2026 3:05 PM", "2026-01-13T15:05"),
        ("2026-01-13T05:30:00+05:30", "2026-01-13"),
        ("2026-01-13 01:00:00 +0100", "2026-01-13"),
        ("2026-01-13 00:00:00.5 UTC", "2026-01-13T00:00:00.5"),
        ("2026-01-13T00:00:00.2460000Z", "2026-01-13T00:00:00.246"),
        ("Tue, 13 Jan 2026 10:00:00 GMT", "2026-01-13T10"),
    ],
)
def test_the_same_instant(read, spelled, meant):
    assert read(f"date;arm;reward\n{spelled};a;1\n").time[-1] == np.datetime64(meant)


def test_labels_of_periods_are_steps(read):
    assert read("day,arm,reward\nDay 10,a,1\nDay 9,a,0\n").step.tolist() == [8, 9, 10]


def test_an_ambiguous_date_is_asked_about_unless_any_row_settles_it(read):
    log = "date,arm,reward\n" + "01/02/2026,a,1\n" * 150_000
    with pytest.raises(bc.Question, match=r"01/02/2026(.|\n)*dates='day-first'"):
        read(log)
    assert read(log, dates="month-first").time[1] == np.datetime64("2026-01-02")
    assert read(log + "13/02/2026,a,1\n").time[1] == np.datetime64("2026-02-01")


def test_an_ambiguous_number_is_asked_about(read, totals):
    log = "arm;pulls;successes\na;1.200;1\n"
    with pytest.raises(bc.Question, match=r"1\.200.*\n  decimal='comma'"):
        read(log)
    assert totals(read(log, decimal="comma")) == {"a": (1200, 1)}
    assert read("arm,alpha,beta\na,1.234,5.678\n").alpha.tolist() == [1.234]


def test_a_row_of_totals_is_no_arm_but_an_arm_may_be_called_total(read, totals, skipped):
    table = "arm,pulls,successes\na,10,1\nb,20,2\n"
    assert skipped(read(table + "Total,30,3\n")) == {4: "a row of totals"}
    assert totals(read(table + "Total,12,3\n"))["Total"] == (12, 3)
    assert skipped(read("arm,reward\na,1\nb,1\nTOTAL,2\n")) == {4: "a row of totals"}


def test_padding_and_the_form_of_accents_do_not_split_an_arm(read, totals):
    assert totals(read("arm,reward\ncaf\u00e9,1\n cafe\u0301 ,0\n")) == {"café": (2, 1)}


def test_a_slip_of_letter_case_is_asked_about_but_busy_ids_stay_apart(read, totals):
    log = "arm,reward\n" + "red,1\nblue,0\n" * 5
    with pytest.raises(bc.Question, match="“red” and “Red”"):
        read(log + "Red,0\n")
    assert totals(read(log + "Red,0\n", merge_similar=True)) == {"blue": (5, 0), "red": (6, 5)}
    assert read(log + "Red,0\n" * 5).arms == ("blue", "Red", "red")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named_as_the_cause(read, encoding):
    with pytest.raises(bc.InputError, match="not UTF-8"):
        read("arm,reward\nplain,1\ncafé,0\n".encode(encoding))


@pytest.mark.parametrize("before", [1, 60_000])
def test_json_keys_may_change_their_case_between_lines(read, totals, before):
    log = [{"arm": "a", "reward": 1}] * before + [{"Arm": "b", "Reward": 0}]
    assert totals(read(log)) == {"a": (before, before), "b": (1, 0)}


def test_a_missing_header_is_named_as_the_cause(read):
    with pytest.raises(bc.InputError, match="first row of column names"):
        read("a,1\nb,0\n")


@pytest.mark.parametrize("word", ["null", "None", "NaN", "undefined", "-", "\\N", "(not set)"])
@pytest.mark.parametrize("lost", ["{},shop,1", "control,{},1"])
def test_a_rare_null_is_asked_about_and_then_read_as_an_empty_cell(read, word, lost):
    rows = ["arm,experiment,reward", *["control,shop,0", "B,shop,1"] * 40, lost]
    log = "\n".join(rows)
    with pytest.raises(Question, match="a missing value") as asked:
        read(log.format(word))
    missing, named = (read(log.format(word), **each) for each in asked.value.answers.values())
    assert missing.to_frame().equals(read(log.format("")).to_frame())
    assert word in named.arms + named.groups


def test_an_arm_called_none_with_its_share_of_the_traffic_is_an_arm(read):
    rows = ["arm,reward", *["None,0", "banner,1"] * 40, "NA,1"]
    assert read("\n".join(rows)).arms == ("banner", "NA", "None")
