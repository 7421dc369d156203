"""The true answer is among those offered, and leads to the right totals."""

import json

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.evidence.gather import evidence_of


def asked(log, **options):
    with pytest.raises(bc.Question) as raised:
        bc.read_log(log, **options)
    return raised.value


def answers(log, **options):
    return list(asked(log, **options).answers.values())


def sums(log, reward):
    found = log.groupby("variant")[reward].agg(["count", "sum"])
    return {arm: (n, pytest.approx(total)) for arm, n, total in found.itertuples()}


def days(labels):
    rows = [
        (day, arm, 900 + 37 * (i % 3), 40 + i % 2) for i, day in enumerate(labels) for arm in "AB"
    ]
    return pd.DataFrame(rows, columns=["when", "variant", "views", "clicks"])


@pytest.fixture
def visits():
    rows = [(100_000 + 7 * i, "AB"[i % 2], week) for i in range(120) for week in (0, 4, 12)]
    log = pd.DataFrame(rows, columns=["subject", "variant", "week"])
    return log.assign(kg=np.random.default_rng(0).normal(90, 9, len(log)).round(1) - log.week)


@pytest.fixture
def pulls():
    values = np.random.default_rng(0).integers(1, 6, 200)
    return pd.DataFrame({"variant": np.resize(["A", "B"], 200), "value": values})


@pytest.mark.parametrize(
    "spelling", ["2026年03月0{}日", "2026년 3월 {}일", "Mar {}, 2026 @ 00:00:00.000"]
)
def test_dates_with_marks_between_their_parts(spelling):
    history = bc.read_log(days([spelling.format(day) for day in (2, 3, 4)]))
    assert str(history.time.max())[:10] == "2026-03-04"


def test_labels_of_time_that_are_no_dates_follow_the_rows(totals):
    log = days([f"{day}. März" for day in range(1, 13)])
    final = log.groupby("variant")[["views", "clicks"]].sum()
    log[["views", "clicks"]] = log.groupby("variant")[["views", "clicks"]].cumsum()
    history = bc.read_log(log, **asked(log).answers["moments in time"])
    assert totals(history)["A"] == tuple(final.loc["A"])


@pytest.mark.parametrize("copies", [1, 400])
def test_an_answer_that_must_be_taken_back_is_not_offered(copies):
    log = days(["north", "south", "east"])
    log = pd.concat(log.assign(variant=log.variant + str(copy)) for copy in range(copies))
    assert {"time": "when"} not in answers(log)


def test_any_count_can_be_the_denominator():
    log = days(["x"]).assign(arrived=[880, 870], orders=[4, 5])
    question = asked(log)
    assert {"pulls": "arrived", "successes": "clicks"} in question.answers.values()
    assert "named with pulls= or successes=" in question.message


def test_the_last_visit_or_each_persons_last(visits, totals):
    assert {answer["reward"] for answer in answers(visits)} == {"kg"}
    last_visit, own_last, *_, every = answers(visits, reward="kg")
    final = visits[visits.week == 12]
    assert totals(bc.read_log(visits, reward="kg", **last_visit)) == sums(final, "kg")
    assert totals(bc.read_log(visits, reward="kg", **every)) == sums(visits, "kg")
    history = bc.read_log(visits.iloc[::-1], reward="kg", **own_last)
    assert [each.main.sum((1, 2)).mean[0].tolist() for each in evidence_of(history).tables] == [
        pytest.approx(final.groupby("variant").kg.mean()[list(history.arms)].tolist())
    ]


def test_several_measures_at_each_visit(visits, totals):
    log = pd.concat([visits.assign(param="pulse", kg=70), visits.assign(param="mass")])
    measure = answers(log, reward="kg")[0]
    visit = answers(log, reward="kg", **measure)[0]
    assert totals(bc.read_log(log, reward="kg", **visit)) == sums(visits[visits.week == 12], "kg")


def test_a_time_of_before_and_after(visits, totals):
    log = visits[visits.week != 4].rename(columns={"week": "time"})
    log["time"] = log.time.map({0: "pre", 12: "post"})
    history = bc.read_log(log, reward="kg", **answers(log, reward="kg")[0])
    assert totals(history) == sums(log[log.time == "post"], "kg")


@pytest.mark.parametrize(
    "cells",
    [
        {0: " $-   ", 1: " $ 1.00 ", -2: " $ (2.00)"},
        {0: " -   € ", 1: " 1,00 € ", -2: "-2,00 €"},
        {0: "R$ 0,00", 1: "R$ 1,00", 2: "R$ 2,00"},
        {1: "1 - Poor", 2: "2", 3: "3 = Good"},
        {7: "7 (1.5%)", 8: "8 (2%)", 0: "0"},
    ],
)
def test_numbers_as_accounts_and_surveys_write_them(pulls, totals, cells):
    pulls["value"] = np.resize(list(cells), len(pulls))
    history = bc.read_log(pulls.assign(value=pulls.value.map(cells)), reward="value", amounts=True)
    assert totals(history) == sums(pulls, "value")


def test_a_word_and_a_code_among_marks(pulls, totals):
    cells = pulls.value.astype(str).mask(pulls.index < 9, "absent").mask(pulls.index > 195, "999")
    log = pulls.assign(value=cells)
    word = answers(log, reward="value")[0]
    history = bc.read_log(log, reward="value", **answers(log, reward="value", **word)[0])
    assert totals(history) == sums(pulls[9:196], "value")
    skipped = history.reading.skipped
    assert (skipped.count, skipped.reasons) == (13, ("value is missing",))


def test_a_success_among_many_words(pulls):
    log = pulls.assign(value=np.resize([f"stage {letter}" for letter in "abcdefghijk"], 200))
    assert {"success_value": "stage k"} in answers(log, reward="value")


def test_numbers_with_units_are_refused_by_example(pulls):
    with pytest.raises(bc.InputError, match=r"holds “\d+ms”, which is no plain number"):
        bc.read_log(pulls.assign(latency=pulls.index.astype(str) + "ms").drop(columns="value"))


def test_the_only_choice_needs_no_question(read, totals):
    log = "Landing Page,Sends,Direct Opens,Budget\nred,900,40,1500\nblue,800,50,1700\n"
    assert totals(read(log)) == {"red": (900, 40), "blue": (800, 50)}


def test_the_only_shared_column_of_addresses_joins(pulls, totals):
    sent = pulls[["variant"]].assign(Email=[f"p{row}@example.com" for row in pulls.index])
    history = bc.read_log(sent, join=sent[["Email"]][:21].assign(converted=1))
    assert totals(history) == {"A": (100, 11), "B": (100, 10)}


def test_prometheus_text_is_named(read):
    with pytest.raises(bc.InputError, match="Prometheus"):
        read('# TYPE views counter\nviews{variant="a"} 20\nviews{variant="b"} 21\n')


def test_keys_above_single_rewards_are_fields(read, totals):
    rows = [
        {"config": {"prompt": f"p{row % 2}"}, "result": {"grade": 1 * (row < 9), "tokens": row}}
        for row in range(40)
    ]
    history = read("\n".join(map(json.dumps, rows)), reward="result.grade")
    assert totals(history) == {"p0": (20, 5), "p1": (20, 4)}


def test_buckets_with_wrapped_values(read, totals):
    buckets = [
        {"key": "a", "doc_count": 700, "clicks": {"value": 35.0}},
        {"key": "b", "doc_count": 710, "clicks": {"value": 46.0}},
    ]
    history = read(json.dumps({"aggregations": {"buckets": buckets}}), pulls="doc_count")
    assert totals(history) == {"a": (700, 35), "b": (710, 46)}


def test_lists_in_a_labelled_item_are_columns(read, totals):
    results = [
        {"command": "fast", "times": [1.5, 2.0, 2.5], "exit_codes": [0, 0, 0]},
        {"command": "slow", "times": [3.5, 4.0, 4.5, 5.0], "exit_codes": [0, 0, 0, 0]},
    ]
    history = read(json.dumps({"results": results}), arm="command", reward="times", goal="minimize")
    assert totals(history) == {"fast": (3, 6), "slow": (4, 17)}


@pytest.mark.parametrize("keys", [("Email", "Email"), ("SUBJ", "SUBJ"), ("user_id", "customer_id")])
def test_files_that_share_values_are_joined(pulls, totals, keys):
    labels = [f"p{row}x" for row in pulls.index]
    sent = pulls[["variant"]].assign(**{keys[0]: labels})
    orders = pd.DataFrame({keys[1]: labels[:21], "revenue": 2.5})
    on = answers([sent, orders])[0] if keys[0] != keys[1] else {}
    history = bc.read_log([sent, orders], missing_as_zero=True, **on)
    assert totals(history) == {"A": (100, 27.5), "B": (100, 25)}


def test_a_sheet_of_notes_is_no_arm(tmp_path, totals):
    with pd.ExcelWriter(path := tmp_path / "test.xlsx") as book:
        pd.DataFrame({"Owner": ["Goal"], "Growth": ["More"]}).to_excel(book, sheet_name="Notes")
        for arm, clicks in (("Old", [4, 5]), ("New", [6, 8])):
            own = pd.DataFrame(
                {"date": ["2026-03-02", "2026-03-03"], "views": [120, 60], "clicks": clicks}
            )
            own.to_excel(book, sheet_name=arm, index=False)
    assert totals(bc.read_log(path, file_arms=True)) == {"Old": (180, 9), "New": (180, 14)}


@pytest.mark.parametrize("change", [("-0.5%", "27.1%"), ("-43", "109")])
def test_a_column_of_changes_is_no_arm(read, totals, change):
    log = "Metric,Old,New,Change\nVisitors,8120,8077,{}\nOrders,402,511,{}\n".format(*change)
    assert totals(read(log)) == {"Old": (8120, 402), "New": (8077, 511)}


@pytest.mark.parametrize("goal", ["maximize", "minimize"])
def test_the_value_to_count_restates_its_direction(pulls, goal):
    log = pulls.assign(status_code=np.where(pulls.value > 1, 200, 500))
    question = asked(log, reward="status_code", goal=goal)
    assert ("harm" in question.question) == (goal == "minimize")
    assert question.answers["200"] == {"success_value": "200", "goal": goal}


def test_an_answer_that_leaves_no_pull_is_no_crash(totals):
    rows = []
    for user in range(60):
        rows.append(("Experiment Viewed", f"u{user}", "AB"[user % 2], None))
        rows.append(("Page Viewed", f"u{user}", None, "/cart"))
        rows += [("Order Completed", f"u{user}", None, None)] * (user < 9)
    log = pd.DataFrame(rows, columns=["event", "userId", "variation", "path"])
    events = {"pull_event": "Experiment Viewed", "success_event": "Order Completed"}
    assert events in answers(log)
    assert totals(bc.read_log(log, **events)) == {"A": (30, 5), "B": (30, 4)}


def test_counts_with_percentages_under_their_heading(read, totals):
    log = 'Arm,N,"Readmitted, n (%)"\nusual,1886,71 (3.8)\nnew,1900,57 (3.0)\n'
    history = read(log, successes="Readmitted", goal="minimize")
    assert totals(history) == {"usual": (1886, 71), "new": (1900, 57)}


@pytest.mark.parametrize("name", ["result", "status", "auth_status"])
def test_a_result_in_unknown_words_rivals_an_amount(pulls, name):
    result = np.where(pulls.value > 1, "approved", "declined")
    log = pulls.assign(amount=pulls.value * 9.5, **{name: result}).drop(columns="value")
    assert {answer["reward"] for answer in answers(log)} == {"amount", name}


def test_an_orders_name_is_no_arm(pulls, totals):
    emails = [f"p{row}@example.com" for row in pulls.index]
    people = pd.DataFrame({"Email": emails, "Group": pulls.variant.map({"A": "old", "B": "new"})})
    orders = pd.DataFrame(
        {"Name": [f"#{n}" for n in range(21)], "Email": emails[:21], "Total": 2.5}
    )
    assert "Total" in [answer.get("reward") for answer in answers([people, orders])]


def test_spaces_between_columns_are_named_as_the_cause(read):
    with pytest.raises(bc.InputError, match="Spaces do not separate columns"):
        read("id group gain\n1 a 3.5\n2 b 4.1\n3 a 2.2\n")


def test_a_key_around_every_items_fields_is_no_arm(read, totals):
    hits = [{"_source": {"variant": "ab"[n % 2], "converted": 1 * (n < 9)}} for n in range(40)]
    assert totals(read(json.dumps({"hits": {"hits": hits}}))) == {"a": (20, 5), "b": (20, 4)}


def test_types_of_event_under_any_heading(totals):
    rows = [(f"u{n}", "AB"[n % 2], "Received Email") for n in range(60)]
    rows += [(f"u{n}", "AB"[n % 2], "Clicked Email") for n in range(9)]
    log = pd.DataFrame(rows, columns=["Profile ID", "Variation", "Metric"])
    assert totals(bc.read_log(log, **answers(log)[0])) == {"A": (30, 5), "B": (30, 4)}


@pytest.mark.parametrize("more", ["", "Age,61 (9.4),62 (8.8)\n"])
def test_a_papers_table_with_sizes_in_its_headings(read, totals, more):
    log = f"Outcome,New (n=210),Usual care (n=205)\nReadmitted,31 (14.8),48 (23.4)\n{more}"
    history = read(log, goal="minimize")
    assert sorted(totals(history).values()) == [(205, 48), (210, 31)]


def test_an_invoices_number_is_offered_last(pulls):
    labels = [f"p{row}" for row in pulls.index]
    orders = pd.DataFrame({"Invoice": range(500, 521), "user_id": labels[:21], "Net": 2.5})
    assert answers(pulls[["variant"]].assign(user_id=labels), join=orders)[0]["reward"] == "Net"


def test_a_count_is_offered_beside_a_mean_that_has_no_spread():
    columns = {"sessions": [2000, 2100], "crashes": [21, 13], "avg_ms": [104.2, 110.4]}
    assert answers(pd.DataFrame({"variant": ["A", "B"], **columns}))[0]["successes"] == "crashes"


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Pain (mean ± SD)", ("7.4 ± 2.0", "6.1 ± 3.0")),
        ("Pain mean (SD)", ("7.4 (2.0)", "6.1 (3.0)")),
        ("Pain +/- SEM", ("7.4+/-0.2", "6.1+/-0.3")),
    ],
)
def test_a_mean_with_its_spread_in_one_cell(read, heading, cells):
    log = f"Group,n,{heading}\nPlacebo,100,{cells[0]}\nDrug,100,{cells[1]}\n"
    apart = "Group,n,mean,sd\nPlacebo,100,7.4,2\nDrug,100,6.1,3\n"
    found, expected = (
        bc.analyze(read(text, rate=mean, goal="minimize")).to_dict()
        for text, mean in ((log, "mean Pain"), (apart, "mean"))
    )
    assert found["verdicts"][0]["control"] == "Placebo"
    assert found["arms"][0] == pytest.approx(expected["arms"][0])


def test_a_spread_of_no_stated_kind_is_not_guessed(read):
    log = "Group,n,Pain\nPlacebo,100,7.4 ± 2.0\nDrug,100,6.1 ± 3.0\n"
    with pytest.raises(bc.InputError, match="standard deviation or a standard error"):
        read(log, rate="mean Pain", goal="minimize")


@pytest.mark.parametrize(("spelling", "bought"), [("p{}@example.com", 20), ("p{}", 10)])
def test_only_email_addresses_match_in_any_letter_case(totals, spelling, bought):
    people = [spelling.format(n) for n in range(100)]
    sent = pd.DataFrame({"Email": people, "variant": ["A", "B"] * 50})
    orders = pd.DataFrame({"Email": people[:20] + [each.upper() for each in people[20:40]]})
    history = bc.read_log(sent, join=orders, on="Email", reward="any row")
    assert totals(history) == {"A": (50, bought), "B": (50, bought)}


def test_a_papers_table_of_means(read):
    log = (
        "Outcome,Early (n=142),Standard (n=139),P value\n"
        '"Stay, days, mean (SD)",6.1 (2.4),7.5 (2.9),<0.001\n'
        "SD is the standard deviation.,,,\n"
    )
    analysis = bc.analyze(read(log, goal="minimize"))
    arms = analysis.arms.set_index("arm")
    assert arms["pulls"].to_dict() == {"Early": 142, "Standard": 139}
    assert arms["mean"].to_dict() == pytest.approx({"Early": 6.1, "Standard": 7.5})
    assert analysis.verdicts[0].ship == "Early"


@pytest.mark.parametrize("repeats", [1, 3])
def test_the_questions_of_an_evaluation_are_no_separate_tests(totals, repeats):
    rows = [(f"q{n}", arm, int(n % 4 < k)) for n in range(40) for arm, k in (("A", 1), ("B", 2))]
    log = pd.DataFrame(rows * repeats, columns=["test_id", "variant", "success"])
    history = bc.read_log(log, **answers(log)[0])
    assert totals(history) == {"A": (40 * repeats, 10 * repeats), "B": (40 * repeats, 20 * repeats)}


@pytest.mark.parametrize("options", [{}, {"reward": "outcome"}])
def test_a_table_of_frequencies_whose_results_are_words(totals, options):
    rows = [("A", "fine", 480), ("A", "slow", 20), ("B", "fine", 490), ("B", "slow", 9)]
    log = pd.DataFrame(rows, columns=["variant", "outcome", "count"])
    options = options | {"success_value": "fine"}
    history = bc.read_log(log, **options | answers(log, **options)[0])
    assert totals(history) == {"A": (500, 480), "B": (499, 490)}


def test_items_that_each_wrap_their_fields_under_one_key(read, totals):
    hits = [
        {"_index": "pay", "_source": {"gateway": "xy"[n % 2], "success": int(n < 6)}}
        for n in range(40)
    ]
    history = read(json.dumps({"took": 3, "hits": {"hits": hits}}), arm="gateway")
    assert totals(history) == {"x": (20, 3), "y": (20, 3)}


def test_a_total_with_dashes_for_an_arm_need_not_match(read, totals):
    log = (
        "Status,Headline,Impressions,Clicks\nOn,A,2400,120\nOn,B,2300,150\n"
        "Total: Ads, --,4700,270\nTotal: Account, --,13000,600\n"
    )
    assert totals(read(log)) == {"A": (2400, 120), "B": (2300, 150)}


def test_the_events_that_carry_rewards_are_offered_as_successes(totals):
    seen = [("Experiment Viewed", f"u{n}", "AB"[n % 2], None) for n in range(60)]
    paid = [("Order Completed", f"u{n}", None, 10.0) for n in range(9)]
    log = pd.DataFrame(seen + paid, columns=["event", "user_id", "variant", "revenue"])
    assert totals(bc.read_log(log, **answers(log)[0])) == {"A": (30, 50), "B": (30, 40)}


def by_metric(*metrics):
    rows = [(each, arm, 9000, count) for each in metrics for arm, count in (("A", 900), ("B", 700))]
    return pd.DataFrame(rows, columns=["Metric Name", "Variation", "Visitors", "Conversions"])


def test_rows_of_a_harm_are_not_maximised_unasked():
    log = by_metric("Purchase", "Cart abandonment")
    ships = [bc.analyze(bc.read_log(log, **each)).verdicts[0].ship for each in answers(log)[:2]]
    assert ships == ["A", "B"]
    assert answers(log, where="Metric Name=Cart abandonment")[0] == {"goal": "minimize"}


def test_rows_of_gains_get_no_question_of_direction():
    history = bc.read_log(by_metric("Purchase", "Add to cart"), group="Metric Name")
    assert history.goal == "maximize"


def test_a_flag_beside_each_attempts_amount_is_offered():
    rows = [("AB"[n % 2], 10.5 + n, int(n % 5 == 0)) for n in range(60)]
    assert {"reward": "declined"} in answers(
        pd.DataFrame(rows, columns=["variant", "amount", "declined"])
    )


def test_a_column_of_totals_beside_the_arms_columns(read, totals):
    log = ",Letter,Postcard,Total\nMailed,1500,1400,2900\nResponses,46,35,81\n"
    history = read(log, pulls="Mailed", successes="Responses")
    assert totals(history) == {"Letter": (1500, 46), "Postcard": (1400, 35)}


def test_a_pivot_tables_filter_is_no_header(read, totals):
    log = "Campaign,(All),\n,,\nRow Labels,Sum of Sent,Sum of Redeemed\nX,900,54\nY,910,45\n"
    history = read(log, arm="Row Labels", successes="Sum of Redeemed")
    assert totals(history) == {"X": (900, 54), "Y": (910, 45)}


def test_the_file_with_a_control_in_it_holds_the_decisions(tmp_path, totals):
    ids = {"study_id": range(100, 160)}
    files = [tmp_path / "endline.csv", tmp_path / "plan.csv"]
    seen = {"visitor": ["JO", "MA", "PW"] * 20, "vaccinated": ["yes"] * 20 + ["no"] * 40}
    pd.DataFrame(ids | seen).to_csv(files[0], index=False)
    pd.DataFrame(ids | {"allocation": ["Control", "Text"] * 30}).to_csv(files[1], index=False)
    history = bc.read_log(files, **answers(files)[0])
    assert totals(history) == {"Control": (30, 10), "Text": (30, 10)}


def test_sheets_that_are_parts_of_one_log_beside_a_codebook(tmp_path, totals):
    path = tmp_path / "sites.xlsx"
    with pd.ExcelWriter(path) as book:
        for site, ill in (("York", 4), ("Hull", 6)):
            rows = {"Arm": ["A", "B"] * 10, "Infected": ["Y"] * ill + ["N"] * (20 - ill)}
            pd.DataFrame(rows).to_excel(book, sheet_name=site, index=False)
        codes = {"Variable": ["Arm", "Infected"], "Meaning": ["Preparation", "By day 30"]}
        pd.DataFrame(codes).to_excel(book, sheet_name="Codebook", index=False)
    assert {"sheet": ["York", "Hull"]} in answers(path)
    for sheet in ("*", ["York", "Hull"]):
        history = bc.read_log(path, sheet=sheet, reward="Infected")
        assert totals(history) == {"A": (20, 5), "B": (20, 5)}


@pytest.mark.parametrize("heading", ["STOP replies", "accidental_clicks", "Disputed orders"])
def test_an_unknown_word_may_turn_a_good_one_round(heading):
    log = pd.DataFrame({"variant": ["A", "B"], "delivered": [2992, 3046], heading: [19, 40]})
    assert {each.get("goal") for each in answers(log)} == {"maximize", "minimize"}


def test_marks_out_of_ten_are_amounts(read, totals):
    rows = "".join(f"{'AB'[n % 2]},{4 + n % 4} / 10\n" for n in range(40))
    history = read(f"variant,Score\n{rows}", reward="Score")
    assert history.is_amount
    assert totals(history) == {"A": (20, 100), "B": (20, 120)}


def test_a_column_of_lifts_in_rates_is_no_arm(read, totals):
    log = "Metric,Original,New,Uplift\nVisitors,1820,1933,\nPurchases,61,74,14.2%\n"
    log += "Clicks,200,230,8.3%\n"
    history = read(log, pulls="Visitors", successes="Purchases")
    assert totals(history) == {"Original": (1820, 61), "New": (1933, 74)}


def test_decisions_with_an_amount_are_joined_to_their_outcomes(tmp_path, totals):
    ids = {"payment_id": [f"p{n}" for n in range(60)]}
    files = [tmp_path / "outcomes.csv", tmp_path / "routing.csv"]
    pd.DataFrame(ids | {"status": ["authorized"] * 40 + ["declined"] * 20}).to_csv(
        files[0], index=False
    )
    routed = {"gateway": ["x", "y"] * 30, "amount": np.arange(60) + 0.5}
    pd.DataFrame(ids | routed).to_csv(files[1], index=False)
    for options in ({}, {"arm": "gateway"}):
        assert {"reward": "status=authorized"} in answers(files, **options)
    history = bc.read_log(tmp_path, arm="gateway", reward="status=authorized")
    assert totals(history) == {"x": (30, 20), "y": (30, 20)}


def saved(folder, **frames):
    for name, columns in frames.items():
        pd.DataFrame(columns).to_csv(folder / f"{name}.csv", index=False)
    return [folder / f"{name}.csv" for name in frames]


def test_files_that_share_a_column_of_serial_numbers_are_joined(tmp_path, totals):
    ids = {"hhid": range(11000, 11060)}
    arms, results = {"treatment": ["call", "sms"] * 30}, {"vaccinated": [1] * 20 + [0] * 40}
    files = saved(tmp_path, endline=ids | results, plan=ids | arms)
    history = bc.read_log(files, **answers(files, reward="vaccinated")[0], reward="vaccinated")
    assert totals(history) == {"call": (30, 10), "sms": (30, 10)}


def test_files_of_different_counts_are_refused_for_that(tmp_path):
    keys = {"Date": ["2025-09-01"] * 2, "Variant": ["A", "B"]}
    files = saved(
        tmp_path, traffic=keys | {"Sessions": [825, 792]}, leads=keys | {"Leads": [24, 13]}
    )
    with pytest.raises(bc.InputError, match="side by side in one table"):
        bc.read_log(files)


def test_files_may_be_the_arms_beside_a_column_of_labels(tmp_path):
    run = {"label": ["GET /cart", "GET /home"] * 20, "success": [1, 1, 1, 0] * 10}
    assert {"file_arms": True} in answers(saved(tmp_path, baseline=run, pooled=run))


def test_a_version_in_a_heading_stays_whole(read, totals):
    log = "views_v1.41,views_v1.42,clicks_v1.41,clicks_v1.42\n900,910,52,19\n"
    assert totals(read(log)) == {"v1.41": (900, 52), "v1.42": (910, 19)}


def test_a_total_with_no_arm_may_carry_the_first_date(read):
    days = "".join(f"2025-09-0{day},{arm},{900 + day},{day}\n" for day in (1, 2, 3) for arm in "AB")
    history = read(f"date,variant,views,clicks\n2025-09-01,,5412,12\n{days}", cumulative=False)
    assert not bc.analyze(history).faults


def test_a_service_log_whose_rewards_name_no_arm(totals):
    served = [("arm selected", "AB"[n % 2], f"t{n}", None) for n in range(60)]
    earned = [("reward received", None, f"t{n}", int(n < 9)) for n in range(60)]
    log = pd.DataFrame(served + earned, columns=["msg", "arm", "trace_id", "reward"])
    assert totals(bc.read_log(log)) == {"A": (30, 5), "B": (30, 4)}


def test_a_few_measurements_an_arm_are_offered_before_counts():
    rows = [("AB"[n % 2], n // 2, 3600 + 7 * n, 0.41 + n / 100) for n in range(20)]
    log = pd.DataFrame(rows, columns=["variant", "seed", "Runtime", "val/loss"])
    assert answers(log)[0] == {"reward": "val/loss"}


def test_files_whose_columns_could_be_arms_may_each_be_an_arm(tmp_path):
    run = {"episode_score": np.arange(40) * 1.5, "episode_length": np.arange(40) + 500}
    assert {"file_arms": True} in answers(
        saved(tmp_path, ppo=run, sac=run | {"episode_score": 2.5})
    )


def test_counts_in_an_envelope_do_not_hide_its_rows(read, totals):
    hits = [
        {"_id": f"h{n}", "_source": {"flags": {"lazy": ["off", "on"][n % 2]}, "lcp": 100.5 + n % 2}}
        for n in range(40)
    ]
    answer = {"_shards": {"total": 3, "successful": 3, "failed": 0}, "hits": {"hits": hits}}
    history = read(json.dumps(answer), arm="_source.flags.lazy", reward="_source.lcp")
    assert totals(history) == {"off": (20, 2010), "on": (20, 2030)}
    assert not bc.analyze(history).faults


def test_a_column_with_one_word_a_file_is_offered_as_the_arm(tmp_path):
    run = {"region": ["eu", "us"] * 20, "success": [1, 1, 1, 0] * 10}
    files = saved(tmp_path, first=run | {"cc": "bbr"}, second=run | {"cc": "cubic"})
    assert answers(files)[0] == {"arm": "cc"}


def test_a_bare_mean_of_a_named_metric_is_not_maximised_unasked():
    rows = [("blood pressure", arm, 80, mean, 9.0) for arm, mean in (("A", 141.5), ("B", 132.5))]
    log = pd.DataFrame(rows, columns=["metric", "variant", "n", "mean", "sd"])
    assert {each["goal"] for each in answers(log)} == {"maximize", "minimize"}


def test_rewards_on_rows_of_no_type_get_a_clear_error():
    rows = [("view", "AB"[n % 2], None) for n in range(60)] + [(None, None, 5.5)] * 9
    with pytest.raises(bc.InputError, match="revenue"):
        bc.read_log(pd.DataFrame(rows, columns=["event", "variant", "revenue"]))
