"""Segments, visitor ids, chosen dates, and whose the skipped rows are."""

import numpy as np
import pytest

import banditcore as bc

EVENTS = "a,phone,uk,u1,1 b,phone,fr,u2,0 a,,uk,u1,0 b,pc,uk,,1 a,pc,uk,null,1".replace(" ", "\n")


def test_segments_and_visitors_are_found_by_name(read):
    records = read("arm,device,weather,user_id,reward\n" + EVENTS).records
    assert [records.segments[at] for at in records.segment] == [
        "phone",
        "phone",
        "(none)",
        "pc",
        "pc",
    ]
    assert records.unit[0] == records.unit[2] != records.unit[1]
    assert (records.unit[3:].tolist(), records.unit_names) == ([0, 0], {int(records.unit[0]): "u1"})


def test_a_spare_column_is_a_segment_only_when_named(read):
    log = "arm,screen,land,who,reward\n" + EVENTS
    assert read(log).records.segment is None
    records = read(log, segment=["screen", "land"], unit="who").records
    assert records.segments[records.segment[1]] == "phone / fr" and records.unit_names
    assert read(log.replace("screen", "device"), segment="").records.segment is None


def test_spellings_of_a_segment_are_one(read):
    log = "arm,os,reward\na,iOS,1\nb,ios,0\nb,iOS,1\na,web,0\n"
    assert read(log).records.segments == ("iOS", "web")
    assert read(log, merge_similar=False).records.segments == ("iOS", "ios", "web")


@pytest.mark.parametrize("row", ["Total,,30,3", ",Total,99,9"])
def test_a_row_of_totals_is_no_arms_loss(read, skipped, row):
    history = read(f"date,arm,pulls,wins\n2026-01-01,a,10,1\n2026-01-01,b,20,2\n{row}\n")
    assert (skipped(history), history.reading.anomalies) == ({4: "a row of totals"}, ())


def two_arms(column, arms, values):
    """The second arm converts twice as often, and each arm has its own value of the column."""
    rows = (
        f"{arms[side]},{values[side]},{int(pair % 10 <= side)}"
        for pair in range(1500)
        for side in (0, 1)
    )
    return "\n".join([f"arm,{column},reward", *rows])


@pytest.mark.parametrize(
    ("arms", "values"),
    [
        (("control", "B"), ("Control", "b")),
        (("control", "B"), ("control group", "Treatment")),
        (("control", "B"), ("A", "B")),
        (("control", "B"), ("", "test")),
        (("red", "blue"), ("variant_red", "variant_blue")),
        (("7", "8"), ("Variant 1", "Variant 2")),
        (("7", "8"), ("7", "8")),
    ],
)
def test_a_segment_that_only_renames_the_arms_is_none(read, arms, values):
    history = read(two_arms("segment", arms, values))
    assert (history.records.segment, bc.analyze(history).verdicts[0].ship) == (None, arms[1])


def test_a_few_blanks_do_not_make_another_name_of_the_arm_a_segment(read):
    log = two_arms("segment", ("control", "B"), ("control", "treatment"))
    assert read(log.replace("B,treatment,0", "B,,0", 2)).records.segment is None


@pytest.mark.parametrize(
    ("column", "values"),
    [("device", ("desktop", "mobile")), ("region", ("1", "2")), ("segment", ("", "paid"))],
)
def test_a_segment_that_goes_with_the_arm_stops_a_ship(read, column, values):
    log = two_arms(column, ("control", "B"), values)
    verdict = bc.analyze(read(log)).verdicts[0]
    assert (verdict.action, verdict.ship, verdict.lift) == ("investigate", None, None)
    assert verdict == bc.analyze(read(log, segment=column)).verdicts[0]
    assert "cannot be told from the segments" in verdict.headline
    assert bc.analyze(read(log, segment="")).verdicts[0].ship == "B"


def test_another_name_of_the_arm_leaves_the_true_segments(read):
    log = "arm,segment,os,reward\na,control,ios,1\nb,test,ios,0\na,control,web,0\nc,test,web,1\n"
    assert read(log).records.segments == ("ios", "web")


def test_only_the_chosen_dates_count_with_their_propensities(read, totals):
    rows = "".join(f"2026-01-0{day},a,{day % 2},0.{day}\n" for day in range(1, 8))
    dates = {"since": "2026-01-02", "until": "2026-01-06", "exclude": ["2026-01-04..2026-01-04"]}
    history = read("date,arm,reward,propensity\n" + rows, **dates)
    assert totals(history) == {"a": (4, 2)}
    np.testing.assert_allclose(history.decisions.propensity, [0.2, 0.3, 0.5, 0.6])


def test_missing_rewards_outside_the_chosen_steps_are_not_reported(read):
    log = "step,arm,reward\n0,a,1\n1,a,\n2,a,1\n3,a,\n4,a,0\n"
    assert [each.count for each in read(log, since=2).reading.anomalies] == [1]


@pytest.mark.parametrize("group", [None, "x"])
def test_skipped_rows_are_counted_for_their_arm(read, group):
    rows = ["1,a,1", "2,b,0", "3,b,ERR", "4,b,ERR", "?,a,1", "5,c,ERR", "6,,1"]
    log = "".join(f"{row},{group or ''}\n" for row in rows)
    anomalies = read("step,arm,reward,group\n" + log + "broken\n").reading.anomalies
    counts = {(each.group, each.arm): each.count for each in anomalies if each.kind == "skipped"}
    unknown = {(group, None): 1, (None, None): 1} if group else {(None, None): 2}
    assert counts == {(group, "a"): 1, (group, "b"): 2, (group, "c"): 1} | unknown


def test_an_id_that_was_guarded_from_a_spreadsheet_comes_back_whole(read):
    assert set(read("arm,reward\n'-10%,1\n''=x,0\n'tis,1\n").arms) == {"-10%", "'=x", "'tis"}
