import numpy as np
import pytest

import banditcore as bc


def anomalies(history):
    return [(found.kind, found.arm, found.count) for found in history.reading.anomalies]


def daily(*periods, header="date,arm,pulls,successes"):
    """Each period is arm a's and arm b's pulls and successes."""
    rows = [
        f"2026-01-{day:02},{arm},{pulls},{successes}"
        for day, period in enumerate(periods, 1)
        for arm, pulls, successes in (("a", *period[:2]), ("b", *period[2:]))
    ]
    return "\n".join([header, *rows])


@pytest.mark.parametrize(
    ("rewards", "successes"),
    [("1 0 1", 2), ("TRUE false True", 2), ("+1 -1 1", 2), ("0.25 1 0.5", 1.75), ("yes no no", 1)],
)
def test_usual_rewards_just_work(read, totals, rewards, successes):
    log = "arm,reward\n" + "".join(f"a,{reward}\n" for reward in rewards.split())
    assert totals(read(log)) == {"a": (3, successes)}


@pytest.mark.parametrize("rewards", ["0 12.5 3", "-1 0 1", "-1 0.5 1", "-0.5 1 1"])
def test_a_threshold_turns_other_rewards_into_successes(read, totals, rewards):
    log = "arm,reward\n" + "".join(f"a,{reward}\n" for reward in rewards.split())
    above = sum(float(reward) > 0.5 for reward in rewards.split())
    assert totals(read(log, threshold=0.5)) == {"a": (3, above)}


def test_a_missing_reward_is_not_a_zero(read, totals, skipped):
    log = "arm,reward\na,1\na,\nb,NA\na,0\n"
    history = read(log)
    assert totals(history) == {"a": (2, 1), "b": (0, 0)}
    assert anomalies(history) == [("missing-reward", "a", 1), ("missing-reward", "b", 1)]
    assert skipped(history) == {3: "reward is missing", 4: "reward is missing"}
    assert totals(read(log, missing_as_zero=True)) == {"a": (3, 1), "b": (1, 0)}


def test_decisions_with_no_rewards_are_told_as_that(read):
    with pytest.raises(bc.InputError, match="Decisions were logged, but rewards never were"):
        read([{"arm": "a", "reward": None}] * 5)
    with pytest.raises(bc.InputError, match=r"no column of rewards was found.*first row is: 2026"):
        read("timestamp,arm,propensity\n2026-01-01,a,0.5\n")


def test_ids_are_text(read, totals):
    expected = {"007": (1, 1), "7": (1, 0), "NA": (1, 1), "2026-01-01": (1, 0), "null": (1, 1)}
    rows = [{"arm": arm, "reward": counts[1]} for arm, counts in expected.items()]
    assert (
        totals(read("arm,reward\n" + "".join(f"{r['arm']},{r['reward']}\n" for r in rows)))
        == expected
    )
    assert totals(read([*rows[:1], {"arm": 7, "reward": 0}, *rows[2:]])) == expected
    assert read([{"arm": 2**60 + 1, "reward": 1}] * 2).arms == (str(2**60 + 1),)


def test_time_orders_rows_and_equal_times_are_one_batch(read):
    history = read("date,arm,reward\n2026-01-03,a,0\n2026-01-01,a,1\n2026-01-03,a,1\n")
    assert (history.alpha.tolist(), history.beta.tolist()) == ([1, 2, 3], [1, 1, 2])
    assert history.time[-1] == np.datetime64("2026-01-03")


def test_groups_are_separate_bandits_with_their_own_steps(read, totals):
    history = read("experiment,arm,reward\nx,a,1\ny,a,0\nx,b,0\ny,a,1\n", prior=(2, 8))
    assert totals(history) == {"x/a": (1, 1), "x/b": (1, 0), "y/a": (2, 1)}
    assert history.group("y").step.tolist() == [0, 1, 2]
    assert history.group("y").beta.tolist() == [8, 9, 9]


def test_propensities_give_decisions_in_time_order(read):
    decisions = read("step,arm,reward,propensity\n2,b,0,0.25\n1,a,1,0.75\n3,a,,0.5\n").decisions
    assert decisions.arm.tolist() == [0, 1]
    assert (decisions.reward.tolist(), decisions.propensity.tolist()) == ([1, 0], [0.75, 0.25])


def test_a_repeated_event_counts_once(read, totals, skipped):
    history = read("event_id,arm,reward\ne1,a,1\ne2,a,1\ne1,a,1\n,a,0\n,a,0\n")
    assert (totals(history), anomalies(history)) == ({"a": (4, 2)}, [("duplicate", "a", 1)])
    assert list(skipped(history)) == [4]


def test_a_repeated_step_is_reported_but_a_busy_day_is_not(read):
    rows = [f"{step},{'ab'[step % 2]},0" for step in range(30)]
    assert anomalies(read("\n".join(["step,arm,reward", *rows, rows[3]]))) == [
        ("duplicate", "b", 1)
    ]
    rows = [f"2026-01-{day:02},a,0" for day in range(1, 31)]
    assert anomalies(read("\n".join(["date,arm,reward", *rows, *rows]))) == []
    rows = [f"2026-01-01 09:00:{second:02},{'ab'[second % 2]},0" for second in range(40)]
    twice = read("\n".join(["time,arm,reward", *rows, *rows]))
    assert anomalies(twice) == [("duplicate", "a", 20), ("duplicate", "b", 20)]


def test_decisions_and_results_in_one_stream_count_once(read, totals):
    clicks = "event,arm\nimpression,a\nclick,a\nimpression,a\nimpression,b\nheartbeat,b\n"
    assert totals(read(clicks)) == {"a": (2, 1), "b": (1, 0)}
    results = "type,arm,reward\nselect,a,\nreward,a,1\nselect,a,\nreward,a,0\nselect,a,\n"
    assert totals(read(results)) == {"a": (2, 1)}
    assert anomalies(read(results)) == [("missing-reward", "a", 1)]


@pytest.mark.parametrize(
    "log",
    [
        "Variant,Impressions,Clicks\na,100,25",
        "name,wins,losses\na,25,75",
        "treatment,trials,failures\na,100,75",
        "arm,pulls,ctr\na,100,25%",
        "arm,pulls,reward\na,100,25",
        "group,visitors,conversions\na,100,25",
        "colour,n,successes\na,100,25",
    ],
)
def test_usual_columns_of_counts(read, totals, log):
    assert totals(read(log)) == {"a": (100, 25)}


@pytest.mark.parametrize(
    ("log", "likeliest"),
    [
        ("arm,impressions,clicks,conversions\na,9,3,1", {"successes": "clicks"}),
        ("variant,treatment,reward\na,x,1\na,y,0\nb,y,1", {"arm": "variant"}),
        ("who,what,reward\n1,a,1\n2,a,0\n3,b,0", {"arm": "what"}),
        ("arm,good\na,1\nb,0", {"reward": "good", "goal": "maximize"}),
        ("arm,reward,count\na,1,5\na,0,7", {"weight": "count", "reward": "reward"}),
        ("year,month,arm,reward\n2025,12,a,1\n2026,1,a,0", {"time": ""}),
        ("date,arm,reward\nsoon,a,1", {"time": ""}),
    ],
)
def test_an_ambiguous_file_gets_a_question_whose_answers_work(read, log, likeliest):
    with pytest.raises(bc.Question) as asked:
        read(log)
    assert next(iter(asked.value.answers.values())) == likeliest
    for answer in asked.value.answers.values():
        assert read(log, **answer).pulls.max() > 0


def test_counts_that_fall_are_summed_and_those_that_never_do_are_totals(read, totals):
    assert totals(read(daily((100, 5, 90, 4), (80, 6, 95, 2)))) == {"a": (180, 11), "b": (185, 6)}
    # Late conversions: in the last period b gains more successes than pulls.
    growing = daily(*((100 * day, day, 50 * day, day) for day in range(1, 10)), (1000, 10, 451, 13))
    history = read(growing)
    assert (totals(history), history.reading.shape) == ({"a": (1000, 10), "b": (451, 13)}, "totals")
    assert not history.reading.anomalies
    assert totals(read(growing, cumulative=False))["a"] == (5500, 55)


def test_too_few_periods_to_tell_is_asked(read, totals):
    log = daily((100, 5, 90, 4), (200, 9, 180, 7))
    with pytest.raises(bc.Question, match=r"cumulative=True.*\n.*cumulative=False"):
        read(log)
    assert totals(read(log, cumulative=True)) == {"a": (200, 9), "b": (180, 7)}
    assert totals(read(log.replace("pulls", "cumulative_pulls"))) == {"a": (200, 9), "b": (180, 7)}


def test_totals_with_a_reset_are_never_summed_unasked(read):
    log = daily(*((100 * day, day, 50 * day, day) for day in [*range(1, 9), 1, 2, 3]))
    with pytest.raises(bc.Question, match="seldom fall"):
        read(log)
    history = read(log, cumulative=True)
    assert history.pulls[history.rows(0)][-4:].tolist() == [800, 100, 200, 300]


def test_successes_above_pulls_are_kept_and_reported(read, totals):
    history = read("arm,pulls,successes\na,10,12\nb,10,3\n")
    assert totals(history)["a"] == (10, 12) and history.beta.min() > 0
    assert anomalies(history) == [("successes-above-pulls", "a", 1)]


def test_raw_points_are_not_taken_for_successes(read):
    with pytest.raises(bc.InputError, match="points"):
        read("arm,pulls,total_reward\na,10,430\nb,10,2\n")


def test_cost_follows_rows_not_counts(read):
    assert read("arm,pulls,successes\na,64800000000000,7\n").pulls.tolist() == [0, 648e11]


def test_a_decision_and_its_reward_under_one_id_are_one_pull(read, totals):
    history = read("decision_id,arm,reward\nd1,a,\nd2,a,\nd1,a,1\n", missing_as_zero=False)
    assert (totals(history), anomalies(history)) == ({"a": (1, 1)}, [("missing-reward", "a", 1)])


def test_a_type_column_beside_whole_pulls_is_no_stream(read, totals):
    assert totals(read("type,arm,reward\nview,a,1\nclick,a,0\nview,a,0\n")) == {"a": (3, 1)}


def test_running_totals_of_several_segments_are_added_or_kept_apart(read, totals):
    rows = [
        f"{day},{land},a,{size * day},{day}"
        for day in range(1, 11)
        for land, size in (("uk", 100), ("fr", 10))
    ]
    log = "\n".join(["step,country,arm,pulls,successes", *rows])
    assert totals(read(log)) == {"a": (1100, 20)}
    assert totals(read(log, group="country")) == {"fr/a": (100, 10), "uk/a": (1000, 10)}
    added = read(log, segment="")
    assert (totals(added), added.records) == ({"a": (1100, 20)}, None)
    with pytest.raises(bc.InputError, match="several running totals"):
        read(log.replace("uk", "fr"))
