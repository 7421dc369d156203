"""Values decide what a column is, and a name can only spare a question."""

import numpy as np
import pandas as pd
import pytest

import banditcore as bc


@pytest.fixture
def answers(read):
    def of(log, **options):
        with pytest.raises(bc.Question) as asked:
            read(log, **options)
        return list(asked.value.answers.values())

    return of


def pulls(column, values):
    return pd.DataFrame({"arm": np.resize(["a", "b"], len(values)), column: values}).to_csv(
        index=False
    )


@pytest.mark.parametrize(
    ("column", "first"),
    [
        ("died", "minimize"),
        ("response_ms", "minimize"),
        ("time_to_purchase", "minimize"),
        ("cancelled_orders", "minimize"),
        ("y", "maximize"),
    ],
)
def test_an_offered_column_comes_in_both_directions(read, answers, column, first):
    log = pulls(column, [0, 1, 1, 0, 0, 1])
    offered = answers(log)
    assert offered[0] == {"reward": column, "goal": first}
    assert {read(log, **answer).goal for answer in offered} == {"maximize", "minimize"}
    assert read(log, reward=column).goal == "maximize"


def test_a_found_column_is_maximised_only_if_its_name_or_cells_say_so(read, answers):
    assert answers(pulls("outcome", [0, 1, 1, 0])) == [{"goal": "maximize"}, {"goal": "minimize"}]
    assert len(answers("arm,n,mean,sd\na,30,410,55\nb,30,380,60\n")) == 2
    assert read(pulls("outcome", ["win", "loss", "loss", "win"])).goal == "maximize"
    assert read(pulls("installed", [0, 1, 1, 0])).goal == "maximize"


@pytest.mark.parametrize(
    ("column", "is_amount"),
    [
        ("latency_s", True),
        ("Load (sec)", True),
        ("weight", True),
        ("reward", False),
        ("watched_share", False),
    ],
)
def test_a_fraction_is_a_rate_only_where_something_says_so(read, column, is_amount):
    options = {"reward": column, "goal": "minimize"}
    assert read(pulls(column, [0.157, 0.2, 0.31, 0.12]), **options).is_amount == is_amount
    assert not read(pulls(column, ["15%", "20%", "31%", "12%"]), **options, amounts=False).is_amount


def test_partial_credit_among_whole_successes_is_a_rate(read):
    assert not read(pulls("grade", [0, 1, 1, 0.5, 1, 0]), reward="grade").is_amount


def test_a_mean_in_seconds_needs_its_spread(read):
    with pytest.raises(bc.InputError, match="needs their spread"):
        read("arm,requests,avg_s\na,900,0.157\nb,900,0.2\n", rate="avg_s")


def test_two_strays_leave_a_rate_a_rate(read, totals):
    history = read(pulls("click", [0, 0, 1, 1] * 500 + [0.5, 7]))
    assert (totals(history), history.is_amount) == (dict.fromkeys("ab", (1000, 500)), False)


@pytest.mark.parametrize(("revenue", "role"), [(3400, "successes"), (2.86, "rate")])
def test_the_likelier_of_a_total_and_a_mean_is_offered_first(answers, revenue, role):
    log = f"arm,visitors,revenue,revenue_sd\na,1200,{revenue},15.2\nb,1180,{revenue * 0.9},9.8\n"
    assert role in answers(log)[0]


@pytest.mark.parametrize("third", ["C Visitors,C Conversions", "c_visitors,c_conversion"])
def test_the_spelling_of_a_heading_hides_no_arm(read, totals, third):
    log = f"A visitors,A conversions,B visitors,B conversions,{third}\n90,9,80,8,70,30\n"
    assert sorted(totals(read(log)).values()) == [(70, 30), (80, 8), (90, 9)]


def test_an_arm_with_other_headings_is_refused_by_name(read):
    with pytest.raises(bc.InputError, match="“C” in log looks like an arm"):
        read(
            "A visitors,A conversions,B visitors,B conversions,C users,C orders\n90,9,80,8,70,30\n"
        )


def test_unknown_measures_are_told_from_arms_by_their_sizes(read, totals):
    log = "Subject A mailed,Subject A read,Subject B mailed,Subject B read\n1090,216,917,221\n"
    history = read(log, wide=True, pulls="mailed", successes="read")
    assert totals(history) == {"Subject A": (1090, 216), "Subject B": (917, 221)}


def test_tests_with_arms_of_their_own_are_not_pooled(read, answers):
    rows = "".join(
        f"t{test},title {test}{arm},900,{30 + test + arm}\n"
        for test in range(6)
        for arm in range(3)
    )
    assert len(read("promo_test_id,headline,impressions,clicks\n" + rows).group_names) == 6
    assert answers("story,headline,impressions,clicks\n" + rows) == [
        {"group": "story"},
        {"group": ""},
    ]
    assert len(read("author,headline,impressions,clicks\n" + rows).group_names) == 1


def test_a_segment_is_not_ranked_unasked(answers):
    assert answers("device,views,clicks\nphone,100,25\ntablet,50,5\n") == [{"arm": "device"}]
    assert answers("weekday,click\nMon,0\nTue,1\nMon,1\n") == [{"arm": "weekday"}]


def test_a_further_column_of_one_measure_hides_no_other(read, totals):
    log = "A visitors,A conversions,B visitors,B conversions,Total visitors\n90,9,80,8,170\n"
    assert totals(read(log)) == {"A": (90, 9), "B": (80, 8)}


def test_a_column_of_event_types_is_not_the_arm(read, totals):
    log = "id,group,action\n1,control,view\n2,new,view\n2,new,click\n3,new,view\n"
    assert totals(read(log)) == {"control": (1, 0), "new": (2, 1)}


@pytest.mark.parametrize("drug", [[1] * 42 + [0] * 14, [1, 1, 0, 1] * 14])
def test_rows_sorted_by_reward_are_not_a_change_over_time(read, drug):
    rows = [f"control,{won}" for won in [1] * 18 + [0] * 36] + [f"drug,{won}" for won in drug]
    result = bc.analyze(read("\n".join(["arm,success", *rows]))).to_dict()
    assert result["verdicts"][0]["ship"] == "drug"
    assert [each for each in result["findings"] if each["severity"] != "note"] == []


def test_one_arm_that_breaks_while_the_arms_take_turns_keeps_its_order(read):
    rewards = np.c_[[1] * 30 + [0] * 30, [0, 1] * 30].ravel()
    assert read(pulls("click", rewards)).step.max() == 120


def test_a_column_of_dates_is_the_time_whatever_its_name(read):
    log = "Versand,arm,views,clicks\n" + "".join(
        f"2026-05-0{day},{arm},{views},9\n"
        for day, views in ((3, 90), (1, 80), (2, 95))
        for arm in "ab"
    )
    assert read(log).reading.roles["time"] == "Versand"
    launches = "launched,arm,views,clicks\n2026-05-01,a,90,9\n2026-05-02,b,80,9\n"
    assert read(launches).time is None


@pytest.fixture
def december():
    dates = pd.date_range("2026-12-18", "2027-01-03")
    return pd.DataFrame({"date": dates, "arm": "a", "pulls": 100, "successes": np.arange(17) % 3})


@pytest.mark.parametrize(
    ("options", "days"),
    [
        ({"exclude": "2026-12-24..25"}, 15),
        ({"exclude": "2026-12-24..12-26"}, 14),
        ({"exclude": "20261224..20261225"}, 15),
        ({"since": "2027"}, 3),
        ({"until": 2026}, 14),
        ({"exclude": "2027"}, 14),
    ],
)
def test_a_short_date_is_a_date(december, options, days):
    assert bc.read_log(december, **options).pulls[-1] == 100 * days


@pytest.mark.parametrize("span", ["2026-12-24..3", "5..2026-12-24", "24.12", "12-24..12-25"])
def test_a_span_that_is_not_plainly_dates_or_steps_is_refused(december, span):
    with pytest.raises(bc.InputError, match="takes"):
        bc.read_log(december, exclude=span)


@pytest.mark.parametrize("options", [{"exclude": "2025-12-24..25"}, {"since": "2026-01-01"}])
def test_a_span_that_removes_nothing_says_so(december, options):
    assert "nothing" in bc.read_log(december, **options).reading.notes[-1]


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Europe/Paris", "America/Denver"])
@pytest.mark.parametrize("as_text", [False, True])
def test_days_stamped_at_local_midnight_keep_their_date(read, december, zone, as_text):
    december["date"] = december.date.dt.tz_localize(zone)
    history = read(december.to_csv(index=False)) if as_text else bc.read_log(december)
    assert history.time[-1] == np.datetime64("2027-01-03")


def test_each_outcome_of_a_wide_table_can_be_chosen(read, answers, totals):
    log = "A views,A clicks,A orders,B views,B clicks,B orders\n90,9,2,80,8,5\n"
    assert answers(log) == [
        {"successes": "clicks"},
        {"successes": "orders"},
        {"pulls": "clicks", "successes": "orders"},
    ]
    assert totals(read(log, successes="orders")) == {"A": (90, 2), "B": (80, 5)}
