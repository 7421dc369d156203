"""Where names mislead or say nothing, the values raise a question that has a right answer."""

import json

import numpy as np
import pandas as pd
import pytest

import banditcore as bc

ROW = np.arange(240)
ARM = np.where(ROW % 2, "treatment", "control")
WON = (ROW % 5 == 0) | (ROW % 6 == 1)
TRUTH = [(120, WON[::2].sum()), (120, WON[1::2].sum())]
COUNTS = [(5000, 250), (5100, 300)]


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.fixture
def readings(read, totals):
    """The totals that each way of answering leads to."""

    def of(log, **options):
        try:
            yield sorted(totals(read(log, **options)).values())
        except bc.Question as question:
            for answer in question.answers.values():
                yield from of(log, **options | answer)
        except bc.InputError:
            return

    return of


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (csv(cell=ARM, model=np.resize([*"xyz"], 240), converted=WON), TRUTH),
        (csv(condition=ROW % 2, item=np.resize([*"xyz"], 240), converted=WON), TRUTH),
        (csv(variant=ARM, success=ROW != 7, subscribed=WON), TRUTH),
        (csv(variant=ARM, outcome=np.where(WON, "won", np.resize(["lost", "tie"], 240))), TRUTH),
        (csv(variant=ARM, converted=np.where(WON, "x", "")), TRUTH),
        (csv(variant=ARM, receipt=np.where(WON, ROW.astype(str) + "-r", "")), TRUTH),
        (csv(variant=ARM, stage=np.where(WON, "paid", np.where(ROW % 3, "cart", "home"))), TRUTH),
        (csv(dosed=ROW % 2, revenue_old=ROW % 9, revenue_eur=WON * 1), TRUTH),
        (csv(name=ROW.astype(str) + "-run", optimizer=ARM, runtime=ROW + 9, solved=WON), TRUTH),
        (csv(layout=ROW % 2, item_id=ROW % 17, converted=WON), TRUTH),
        (csv(flag_on=ROW % 2, version=np.resize([*"xyz"], 240), converted=WON), TRUTH),
        (csv(assigned_arm=ARM, treatment=np.where(ROW % 7, ARM, "control"), click=WON), TRUTH),
        (csv(variant=ARM, latency_ms=ROW + 9, status=np.where(WON, 200, 500)), TRUTH),
        (csv(variant=ARM, sales=ROW % 13 + 0.5, y=WON), TRUTH),
        (csv(variant=ARM, revenue=ROW % 13 + 0.5, cancelled=WON), TRUTH),
        ("day,ad,views,orders\n1,A,50,1\n1,B,60,-\n2,A,40,\n2,B,30,2\n", [(90, 1), (90, 2)]),
        ("variant,reach,conversions,total\nA,5000,250,9100.5\nB,5100,300,9800.2\n", COUNTS),
        ("variant,sessions,enrolled,successes\nA,9000,5000,250\nB,9100,5100,300\n", COUNTS),
        ("ad,views,reach,clicks,ctr\nA,9000,5000,250,5%\nB,9100,5100,300,5.88%\n", COUNTS),
        ("ad,views,clicks,orders\nA,90000,5000,250\nB,91000,5100,300\n", COUNTS),
        ("variant,visitors,conversion_rate\nA,1000,0.8\nB,1000,0.9\n", [(1000, 8), (1000, 9)]),
        ("variant,step,users\nA,home,5000\nA,paid,250\nB,home,5100\nB,paid,300\n", COUNTS),
        ("Kennzahl,Alt,Neu\nBesucher,5000,5100\nKäufe,250,300\n", COUNTS),
        ("result,Old,New\nCured,250,300\nIll,4750,4800\n", COUNTS),
        ("treatment,Yes,No\nA,250,4750\nB,300,4800\n", COUNTS),
    ],
    ids=lambda each: each.partition("\n")[0] if isinstance(each, str) else "",
)
def test_it_is_asked_about_and_an_answer_is_right(read, readings, log, expected):
    with pytest.raises(bc.Question):
        read(log)
    assert sorted(expected) in readings(log)


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (csv(variant=ARM, converted=np.where(WON, "Sí", "No")), TRUTH),
        (csv(no=ROW + 50, variant=ARM, click=np.where(WON, "t", "f"), mail="\\N"), TRUTH),
        (csv(**{"Email version": ARM, "city": np.resize([*"xyz"], 240), "click": WON}), TRUTH),
        (csv(variant=ARM, activated=WON), TRUTH),
        (" arm | users | clicks\n-----+-------+-----\n A | 5000 | 250\n B | 5100 | 300\n", COUNTS),
        ("|arm|users|clicks|\n|---|---|---|\n|A|5000|250|\n|B|5100|300|\n", COUNTS),
        ("arm,users,clicks\n,10100,550,Grand total\nA,5000,250\nB,5100,300\n", COUNTS),
        ("week,arm,users,clicks\nWk 1,A,5000,250\nWk 1,B,5100,300\nWk 2,A,,\nWk 2,B,,\n", COUNTS),
    ],
    ids=lambda each: each.partition("\n")[0] if isinstance(each, str) else "",
)
def test_it_needs_no_question_and_loses_nothing(read, totals, log, expected):
    history = read(log)
    assert sorted(totals(history).values()) == sorted(expected)
    assert not history.reading.anomalies


def test_a_recipient_who_opens_twice_counts_once(read, readings):
    who = np.r_[ROW, ROW[WON], ROW[WON]]
    kind = np.where(np.arange(len(who)) < 240, "impression", "click")
    log = csv(recipient=[f"p{each}" for each in who], variant=ARM[who], event_type=kind)
    with pytest.raises(bc.Question, match="more successes than pulls"):
        read(log)
    assert next(readings(log)) == sorted(TRUTH)


def test_an_arm_inside_a_cell_of_json(read, totals):
    cells = [json.dumps({"variant": arm, "n": int(row)}) for row, arm in enumerate(ARM)]
    assert list(totals(read(csv(properties=cells, click=WON))).values()) == TRUTH


def test_an_arm_in_a_list_of_keys_and_values(read, totals):
    pairs = ([{"key": "variant", "value": {"int": None, "text": arm}}] for arm in ARM)
    rows = [{"params": each, "click": bool(won)} for each, won in zip(pairs, WON, strict=True)]
    assert list(totals(read(rows)).values()) == TRUTH


def test_durations_with_colons_are_seconds(read, totals):
    history = read("arm,latency\na,2:35\na,0:05.5\nb,01:00:03\n")
    assert totals(history) == {"a": (2, 160.5), "b": (1, 3603)}


def test_a_codebook_beside_a_log_with_no_usual_names(tmp_path, totals):
    (tmp_path / "data.csv").write_text(csv(grup=ARM, odedi=WON))
    (tmp_path / "codebook.csv").write_text("variable,description\ngrup,the arm\nodedi,paid\n")
    with pytest.raises(bc.Question) as asked:
        bc.read_log(tmp_path)
    options = {
        k: v
        for q in (asked.value, *asked.value.others)
        for k, v in next(iter(q.answers.values())).items()
    }
    assert list(totals(bc.read_log(tmp_path, **options)).values()) == TRUTH


def test_several_words_may_be_successes(read, totals):
    log = csv(variant=ARM, outcome=np.where(WON, np.resize(["good", "fine"], 240), "bad"))
    history = read(log, success_value=["good", "fine"], goal="maximize")
    assert list(totals(history).values()) == TRUTH


def test_an_envelope_is_no_arm(readings):
    rows = [{"wording": arm, "click": bool(won)} for arm, won in zip(ARM, WON, strict=True)]
    assert next(readings(json.dumps({"data": rows, "has_more": False}))) == sorted(TRUTH)


def test_an_arm_on_each_subjects_first_row_holds_for_the_rest(read, totals):
    arm = np.where(ROW % 2, "", np.where(ROW % 4, "B", "A"))
    log = csv(record_id=ROW // 2, visit=ROW % 2, arm=arm, reward=ROW % 4 == 3)
    assert totals(read(log, where="visit=1")) == {"A": (60, 0), "B": (60, 60)}


def test_two_files_with_no_usual_name_are_joined(totals):
    ids = {"record_id": ROW + 100}
    files = [pd.DataFrame(ids | {"allocation": ARM}), pd.DataFrame(ids | {"healed": WON * 1})]
    with pytest.raises(bc.Question) as asked:
        bc.read_log(files)
    history = bc.read_log(files, **next(iter(asked.value.answers.values())))
    assert list(totals(history).values()) == TRUTH


def test_a_wait_is_minimised_unasked_and_other_durations_are_not(read):
    assert read(csv(variant=ARM, latency_ms=ROW % 9 + 40)).goal == "minimize"
    assert read(csv(model=ARM, duration_ms=ROW % 9 + 40)).goal == "minimize"
    with pytest.raises(bc.Question, match="Is less"):
        read(csv(variant=ARM, duration_ms=ROW % 9 + 40))


@pytest.mark.parametrize(
    ("log", "found"),
    [
        ("variant,visitors,umsatz\nA,1000,412.7\nB,990,455.2\n", "no column fits"),
        ("Person,Design,Took\np1,Old,2m 35s\np2,New,2m\n", "first row is: p1, Old, 2m 35s"),
        ('level=info msg="all done" variant=a ms=3\n' * 3, "key=value pairs"),
        ('2026-03-01 09:00:00,123 INFO {"arm": "A", "click": 1}\n' * 3, "other text before each"),
        (b"<stata_dta><header>\xff", "a Stata file"),
    ],
)
def test_a_refusal_says_what_was_found(read, log, found):
    with pytest.raises(bc.InputError, match=found) as refused:
        read(log)
    assert not isinstance(refused.value, bc.Question)
