import numpy as np
import pandas as pd
import pytest

import banditcore as bc

BOTH = {"a": (90, 9), "b": (70, 14)}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("views_a,views_b,clicks_a,clicks_b", "90,70,9,14"),
        ("a views,a clicks,b views,b clicks", "90,9,70,14"),
        ("Views (a),Views (b),Clicks (a),Clicks (b)", "90,70,9,14"),
        ("n_pulls_a,n_pulls_b,total_reward_a,total_reward_b", "90,70,9,14"),
        ("a_views,b_views,total_views,a_clicks,b_clicks,total_clicks", "90,70,160,9,14,23"),
        ("count_a,count_b,mean_a,mean_b", "90,70,0.1,0.2"),
        ("alpha_a,beta_a,alpha_b,beta_b", "10,82,15,57"),
    ],
)
def test_the_arm_may_be_part_of_each_name(read, totals, header, row):
    assert (
        totals(
            read(
                f"date,{header}\n2026-01-01,{row}\n", goal="maximize" if "mean" in header else None
            )
        )
        == BOTH
    )


def test_an_arm_with_empty_cells_has_no_row_and_a_bad_cell_keeps_its_line(read, totals, skipped):
    history = read("day,n_a,n_b,wins_a,wins_b\n1,50,,4,\n2,40,70,5,14\n3,x,,1,\n")
    assert (totals(history), skipped(history)) == (BOTH, {4: "n is not a finite number"})


def test_a_column_an_arm_is_asked_about(read, totals):
    log = "Ad 1,Ad 2,age\n0,1,31\n1,1,45\n0,,27\n"
    with pytest.raises(bc.Question) as asked:
        read(log)
    assert next(iter(asked.value.answers.values())) == {"wide": True}
    assert totals(read(log, wide=True)) == {"Ad 1": (3, 1), "Ad 2": (2, 2)}
    assert read(log, arm_columns=["Ad 1", "age"]).arms == ("Ad 1", "age")


def test_unknown_measures_side_by_side_are_reached_by_questions(read, totals):
    log, options = "shown_a,shown_b,liked_a,liked_b\n90,70,9,14\n", {}
    with pytest.raises(bc.Question) as asked:
        read(log)
    for question in (asked.value, *asked.value.others):
        options |= next(iter(question.answers.values()))
    assert totals(read(log, **options)) == BOTH


def test_beside_a_column_of_arms_the_names_may_hold_segments(read, totals):
    log = "variant,phone_views,phone_clicks,pc_views,pc_clicks\na,50,4,40,5\nb,30,7,40,7\n"
    with pytest.raises(bc.Question) as asked:
        read(log)
    history = read(log, **list(asked.value.answers.values())[1])
    assert (totals(history), history.records.segments) == (BOTH, ("pc", "phone"))


def test_the_asos_experiments_open_after_their_questions(shared_logs):
    path, options = shared_logs / "asos/experiments.csv.gz", {}
    for _ in range(3):
        try:
            history = bc.read_log(path, **options)
            break
        except bc.Question as first:
            for question in (first, *first.others):
                options |= next(iter(question.answers.values()))
    expected = pd.read_csv(
        shared_logs / "asos/final-totals.csv", dtype=dict.fromkeys(range(3), str)
    )
    expected.index = expected.iloc[:, :3].agg(" / ".join, axis=1)
    found = history.to_frame().groupby(["arm", "group"]).last()
    for arm in ("control", "treatment"):
        rows = found.loc[arm].loc[expected.index]
        np.testing.assert_array_equal(rows.pulls, expected[f"count_{arm[0]}"])
        np.testing.assert_allclose(rows.successes / rows.pulls, expected[f"mean_{arm[0]}"], 1e-7)
