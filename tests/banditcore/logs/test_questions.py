"""A guess that changes the answer is a question, and every question leads somewhere."""

import numpy as np
import pandas as pd
import pytest

import banditcore as bc


@pytest.fixture
def asked(read):
    def question(log, **options):
        with pytest.raises(bc.Question) as raised:
            read(log, **options)
        return raised.value

    return question


def table(header, *rows):
    """Rows are separated by spaces too."""
    return "\n".join([header, *" ".join(rows).split()]) + "\n"


TWO_OUTCOMES = table("variant,visitors,clicks,purchases", "A,10000,1000,50 B,10000,500,300")


def test_rival_outcomes_show_what_each_would_give(asked):
    question = asked(TWO_OUTCOMES)
    assert question.answers == {name: {"successes": name} for name in ("clicks", "purchases")} | {
        "purchases among clicks": {"pulls": "clicks", "successes": "purchases"}
    }
    assert question.outcomes == {
        "clicks": "A 10.0% of 10,000, B 5.0% of 10,000",
        "purchases": "A 0.50% of 10,000, B 3.0% of 10,000",
        "purchases among clicks": "A 5.0% of 1,000, B 60.0% of 500",
    }


@pytest.mark.parametrize(
    ("log", "answer", "expected"),
    [
        ("variant,impressions,visitors,clicks a,90,30,3", {"pulls": "visitors"}, {"a": (30, 3)}),
        (
            "arm,views,clicks,purchase_count a,90,30,3",
            {"successes": "purchase_count"},
            {"a": (90, 3)},
        ),
        (
            "arm,views,clicks,conversion_rate a,90,30,0.1",
            {"rate": "conversion_rate"},
            {"a": (90, 9)},
        ),
        ("variant,action,reward x,a,1 x,b,0 y,a,1", {"arm": "action"}, {"a": (2, 2), "b": (1, 0)}),
        ("cell,version,reward a,1,1 a,2,0 b,1,1", {"arm": "cell"}, {"a": (2, 1), "b": (1, 1)}),
        ("arm,converted,revenue a,1,9.5 a,1,3 a,0,0", {"reward": "revenue"}, {"a": (3, 12.5)}),
        (
            "arm,shown,liked a,90,30 b,50,7",
            {"pulls": "shown", "successes": "liked"},
            {"a": (90, 30), "b": (50, 7)},
        ),
        (
            "arm,shown,clicks a,90,30 b,50,7",
            {"pulls": "shown", "successes": "clicks"},
            {"a": (90, 30), "b": (50, 7)},
        ),
        ("model,cost,correct a,0.2,1 a,0.3,0", {"reward": "correct"}, {"a": (2, 1)}),
        (
            "arm,sent,replies,bounces a,90,30,2",
            {"successes": "replies"},
            {"a": (90, 30)},
        ),
        (
            "arm,clicks,conversions a,90,30",
            {"pulls": "clicks", "successes": "conversions"},
            {"a": (90, 30)},
        ),
        ("arm,revenue a,9 a, a,", {"missing_as_zero": True}, {"a": (3, 9)}),
        ("arm,n,value a,40,0.75", {"rate": "value", "goal": "maximize"}, {"a": (40, 30)}),
        ("arm,pulls,ctr a,200,5.5", {"percent": True}, {"a": (200, 11)}),
        ("arm,pulls,clicks a,20000,1.050", {"decimal": "comma"}, {"a": (20000, 1050)}),
        ("arm,reward 1,1 1.0,0 2,1", {"merge_similar": True}, {"1": (2, 1), "2": (1, 1)}),
        ("arm,reward a,1 a,0 a,-1", {"amounts": False}, {"a": (2, 1)}),
        (
            "arm,alpha,beta,pulls,wins a,1,1,9,3 b,1,1,5,1",
            {"alpha": "", "beta": ""},
            {"a": (9, 3), "b": (5, 1)},
        ),
        ("arm,event a,assigned a,view a,view a,click", {"pull_event": "assigned"}, {"a": (1, 1)}),
        (
            "arm,event a,view a,view a,click a,click a,purchase",
            {"success_event": "purchase"},
            {"a": (2, 1)},
        ),
        (
            "arm,event a,sent a,sent a,opened",
            {"pull_event": "sent", "success_event": "opened"},
            {"a": (2, 1)},
        ),
        (
            "arm,pulls,wins a,10,1 b,20,2 Both,30,3",
            {"totals_row": "Both"},
            {"a": (10, 1), "b": (20, 2)},
        ),
    ],
)
def test_a_question_reaches_the_right_reading_and_no_answer_fails(
    read, asked, totals, log, answer, expected
):
    log = table(*log.split())
    answers = list(asked(log).answers.values())
    assert answer in answers
    assert totals(read(log, **answer)) == expected
    assert all(read(log, **{"goal": "maximize"} | each).arms for each in answers)


@pytest.mark.parametrize(
    "log",
    [
        "arm,pulls,impressions,successes,clicks a,100,900,25,70 b,50,80,5,9",
        "variant,visitors,users,clicks,conversions a,100,100,25,25 b,50,50,5,5",
        "variant,headline,views,clicks a,Buy,100,25 b,Try,50,5",
        "variant,version,views,clicks a,1,100,25 b,2,50,5",
        "name,status,views,clicks a,live,100,25 b,paused,50,5",
        "variant,views,clicks,ctr a,100,25,0.25 b,50,5,0.1",
        "variant,views,clicks,CTR(%) a,100,25,25 b,50,5,10",
        "variant,views,Conversions(%) a,100,25 b,50,10",
        "variant,views,ctr_pct a,100,25% b,50,10",
        "variant,views,users,clicks a,100,9,25 b,50,2,5",
        "variant,views,clicks,revenue,cost a,100,25,310.5,4 b,50,5,80,2",
        "variant,n,wins,total_reward a,100,25,4000 b,50,5,900",
        "variant,no_of_visitors,NumClicks a,100,25 b,50,5",
        "banner,views,clicks a,100,25 b,50,5",
        "variant,views,clicks,cum_clicks a,60,20,20 b,30,1,1 a,40,5,25 b,20,4,5",
        "variant,views,cum_views,cum_clicks a,60,60,20 b,30,30,1 a,40,100,25 b,20,50,5",
        "variant,views,cum_clicks a,60,20 b,30,1 a,40,25 b,20,5",
        "variant,cum_views,clicks a,60,20 b,30,4 a,100,5 b,50,1",
        "day,variant,views,clicks 1,a,60,20 1,b,30,1 1,Total,90,21 2,a,40,5 2,b,20,4 2,Total,60,9",
        "variant,device,views,clicks a,x,60,20 a,y,40,5 a,All,100,25 b,x,30,1 b,y,20,4 b,All,50,5",
        "day,hour,arm,n,wins 5,1,a,60,20 5,2,a,40,5 5,1,b,30,1 5,2,b,20,4",
        "arm,pulls,wins,posterior_mean,posterior_sd a,100,25,0.25,0.04 b,50,5,0.11,0.04",
    ],
)
def test_where_rivals_agree_or_names_leave_no_doubt_nothing_is_asked(read, totals, log):
    assert totals(read(table(*log.split()))) == {"a": (100, 25), "b": (50, 5)}


def test_rivals_that_differ_only_far_down_the_file_are_asked_about(asked):
    log = "arm,clicked,purchased\n" + "a,0,0\n" * 5000 + "a,1,0\n"
    assert list(asked(log).answers) == ["clicked", "purchased"]


def test_settings_and_running_sums_beside_single_pulls_are_left_alone(read, totals):
    rows = ["a,1,1,1", "b,0,0,1", "a,0,1,2", "a,1,2,3", "b,1,1,2"]
    expected = {"a": (3, 2), "b": (2, 1)}
    assert totals(read(table("arm,reward,cumulative_reward,n_pulls", *rows))) == expected
    constants = [f"{row[:3]},0.1,0.9" for row in rows]
    history = read(table("arm,reward,alpha,beta", *constants))
    assert totals(history) == expected and "settings" in history.reading.notes[0]


def test_a_stray_reward_is_a_bad_row_wherever_it_stands(read, totals, skipped):
    rows = ["a,1", "a,0", "a,0"] * 1000
    for place in (0, 2900):
        history = read(table("arm,click", *rows[:place], "a,999", *rows[place:]))
        assert totals(history) == {"a": (3000, 1000)}
        assert skipped(history) == {place + 2: "click is outside 0 to 1"}


def test_a_few_rising_periods_may_be_a_rollout(read, asked, totals):
    log = table("day,arm,views,clicks", *(f"{day},a,{100 * day},{day}" for day in range(1, 10)))
    assert asked(log).outcomes == {
        "running totals": "a 1.0% of 900",
        "counts a period": "a 1.0% of 4,500",
    }


def test_undated_totals_and_states_may_come_newest_first(read, asked, totals):
    log = table("arm,pulls,wins", "a,30,3 b,20,4 a,20,2 b,10,1 a,10,2")
    assert "newest row first" in asked(log).question
    assert totals(read(log, cumulative=True)) == {"a": (30, 3), "b": (20, 4)}
    states = read(table("arm,alpha,beta", "a,3,2 a,2,2 a,2,1 a,1,1"))
    assert states.alpha.tolist() == [1, 2, 2, 3]


CAMPAIGNS = table(
    "day,campaign,note,arm,views,clicks",
    "1,x,k,a,90,9 1,x,k,b,80,8 1,y,k,a,10,5 1,y,l,b,20,4",
    "2,x,l,a,70,7 2,x,k,b,60,6 2,y,l,a,5,1 2,y,k,b,10,2",
)


def test_rows_that_repeat_are_bandits_or_segments_or_added_up(read, asked, totals):
    answers = asked(CAMPAIGNS).answers
    assert list(answers.values()) == [
        {"group": "campaign"},
        {"segment": "campaign"},
        {"segment": ""},
        {"where": ["campaign=x"]},
        {"where": ["campaign=y"]},
    ]
    grouped, segmented, added, _, alone = (read(CAMPAIGNS, **answer) for answer in answers.values())
    assert totals(alone) == {"a": (15, 6), "b": (30, 6)}
    assert totals(grouped) == {"x/a": (160, 16), "x/b": (140, 14), "y/a": (15, 6), "y/b": (30, 6)}
    assert totals(segmented) == totals(added) == {"a": (175, 22), "b": (170, 20)}
    assert (segmented.records.segments, added.records.segment) == (("x", "y"), None)
    assert "campaign" not in added.records.spare


def test_a_telling_column_is_found_though_the_first_rows_do_not_show_it(asked):
    rows = (
        f"{shop},{day},{arm},{9 + day % 3},1"
        for shop in "xy"
        for day in range(1500)
        for arm in "ab"
    )
    question = asked(table("shop,step,arm,pulls,wins", *rows))
    assert question.answers["separate bandits"] == {"group": "shop"}


def test_a_step_that_starts_again_takes_every_column_that_it_needs(read, asked):
    rows = (
        f"{subject},{block},{trial * 7 % 3},{trial},{'ab'[trial % 2]},1"
        for subject in range(3)
        for block in range(2)
        for trial in range(8)
    )
    log = table("subject,block,mood,trial,choice,reward", *rows)
    answer = asked(log).answers["separate bandits"]
    assert answer == {"group": ["subject", "block"]}
    assert read(log, **answer).group_names[:3] == ("0 / 0", "0 / 1", "1 / 0")


def test_beliefs_of_two_bandits_that_take_turns_are_not_one_history(asked):
    rows = (
        f"{2 * turn + place},{shop},a,{1 + size * turn},{1 + turn}"
        for turn in range(20)
        for place, (shop, size) in enumerate((("x", 9), ("y", 1)))
    )
    assert asked(table("step,shop,arm,alpha,beta", *rows)).answers["separate bandits"] == {
        "group": "shop"
    }


def test_a_column_that_numbers_the_states_needs_no_question(read):
    rows = (f"{update},{arm},{1 + update},2" for update in range(12) for arm in "ab")
    assert read(table("update,arm,alpha,beta", *rows)).updates.tolist() == [11, 11]


def test_all_open_questions_come_in_one_error(asked, cli, tmp_path):
    log = table(
        "day,arm,views,users,clicks,orders",
        "1,a,90,30,9,1 2,a,95,35,12,2 1,b,80,20,8,3 2,b,99,25,9,4",
    )
    question = asked(log)
    first_answers = [next(iter(each.answers.values())) for each in (question, *question.others)]
    assert first_answers == [{"pulls": "views"}, {"successes": "clicks"}, {"cumulative": True}]
    (tmp_path / "log.csv").write_text(log)
    result = cli("analyze", tmp_path / "log.csv")
    assert result.status == 2
    assert all(flag in result.err for flag in ("--pulls users", "--successes orders", "--no-cum"))


def test_an_answer_with_more_successes_than_pulls_is_not_offered(asked):
    log = table("arm,views,clicks", "a,12.000,540 b,11.800,610")
    assert list(asked(log).answers.values()) == [{"decimal": "comma"}]


def test_an_id_is_never_offered_as_the_successes(asked):
    log = table("arm,n,rank,item_no,picked", "a,90,1,7,30 b,80,2,4,31 c,70,3,9,32")
    assert {answer["successes"] for answer in asked(log).answers.values()} == {"picked"}


@pytest.mark.parametrize(
    ("log", "options", "cause"),
    [
        (
            TWO_OUTCOMES,
            {"pulls": "clicks", "successes": "clicks"},
            "named for both pulls= and succ",
        ),
        (TWO_OUTCOMES, {"arm": "variant", "group": ["Variant"]}, "named for both arm= and group="),
        ("arm,pulls,mean\na,10,4.5", {}, "needs their spread"),
        ("arm,visitors,revenue\na,1000,450", {}, "needs their spread"),
        ("arm,n,avg_cost\na,1000,0.02", {"goal": "minimize"}, "needs their spread"),
        ("day,arm,revenue\n1,a,950\n1,b,800\n2,a,990\n2,b,700", {}, "a total over many pulls"),
        ("arm,mu\na,3", {}, "needs both mu and sigma"),
        ("arm,pulls,note\na,10,x", {}, "no column fits as their successes"),
    ],
)
def test_a_refusal_names_its_cause(read, log, options, cause):
    with pytest.raises(bc.InputError, match=cause) as raised:
        read(log, **options)
    assert not isinstance(raised.value, bc.Question)


def known_log(random):
    """A table with a random shape, names and extra columns, and each bandit's true counts."""
    shape = random.choice(["events", "counts", "totals", "states"])
    levels = [[f"{name}{n}" for n in range(random.integers(1, 4))] for name in ("s", "p")]
    days, arms = range(1, random.integers(3, 15)), list("abc"[: random.integers(2, 4)])
    keys = ["shop", "page", "day", "who"]
    log = pd.MultiIndex.from_product([*levels, days, arms], names=keys).to_frame(index=False)
    series = ["shop", "page", "who"]
    log["n"] = 1 if shape == "events" else random.integers(100, 900, len(log))
    log["k"] = random.binomial(log.n, 0.3)
    sums = log.groupby(series)[["n", "k"]].sum()
    truth = sorted(sorted(rows.to_numpy().tolist()) for _, rows in sums.groupby(series[:2]))

    def names(*pool):
        return random.permutation(pool).tolist()

    def running(values):
        return values.groupby([log[key] for key in series]).cumsum()

    arm, other_arm = names("variant", "action", "creative", "model")[:2]
    pulls, other_pulls = names("impressions", "visitors", "sessions", "trials")[:2]
    wins, other_wins = names("clicks", "conversions", "purchases", "signups")[:2]
    rival = pd.Series(random.binomial(log.n, 0.1))
    extras = {"weather": random.choice(["wet", "dry"], len(log)), "load": random.random(len(log))}
    if shape == "events":
        wins, other_wins = names("click", "converted", "purchase")[:2]
        columns = {wins: log.k}
        extras |= {
            other_wins: rival,
            "cumulative_reward": running(log.k),
            "n_pulls": running(log.n),
        }
        extras[other_arm] = random.choice(["u", "v"], len(log))
    elif shape == "states":
        columns = {"alpha": 1 + running(log.k), "beta": 1 + running(log.n - log.k)}
        extras["total_reward"] = running(log.k) * 37.5
    else:
        total = running if shape == "totals" else lambda values: values
        columns = {pulls: total(log.n), wins: total(log.k)}
        extras |= {other_pulls: total(log.n + rival), other_wins: total(rival)}
        if shape == "counts":
            extras |= {f"cumulative_{wins}": running(log.k), f"cum_{pulls}": running(log.n)}
    columns |= {"shop": log.shop, "page": log.page, "day": log.day, arm: log.who}
    columns |= {name: values for name, values in extras.items() if random.random() < 0.5}
    return pd.DataFrame(columns)[names(*columns)], truth


def counts_of(history):
    bandits = (history.group(name) for name in history.group_names)
    return sorted(sorted(np.c_[b.pulls, b.successes][b.last].tolist()) for b in bandits)


def reaches(log, truth, options, questions=5):
    try:
        return counts_of(bc.read_log(log, **options)) == truth
    except bc.Question as question:
        answers = question.answers.values() if questions else ()
        return any(reaches(log, truth, options | each, questions - 1) for each in answers)


@pytest.mark.parametrize("seed", range(16))
def test_extra_columns_give_the_right_reading_or_a_question_that_leads_to_it(seed):
    log, truth = known_log(np.random.default_rng(seed))
    assert reaches(log, truth, {}), list(log)
