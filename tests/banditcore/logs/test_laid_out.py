"""Reports, codes and repeats as people save them, with totals worked out apart from the reader."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import banditcore as bc

TESTS = {"Spring/A": (900, 41), "Spring/B": (950, 60), "Autumn/A": (700, 22), "Autumn/B": (640, 35)}
TWO_ARMS = "variant,visitors,conversions\nA,900,41\nB,950,60\n"
TWO_TOTALS = {"A": (900, 41), "B": (950, 60)}
HEIGHTS = np.random.default_rng(5).normal(30, 4, (12, 2)).round(1)


def workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(list(row))
    book.save(file)
    return file.getvalue()


def sums(frame, pulls="visitors", successes="conversions"):
    return {arm: (own[pulls].sum(), own[successes].sum()) for arm, own in frame.groupby("variant")}


def is_undamaged(history):
    return not any(anomaly.kind == "skipped" for anomaly in history.reading.anomalies)


@pytest.fixture
def answered(read):
    """The reading after an answer, which the reader must have offered."""

    def reading(log, answer, **options):
        with pytest.raises(bc.Question) as asked:
            read(log, **options)
        assert answer in asked.value.answers.values()
        return read(log, **options | answer)

    return reading


@pytest.fixture
def days():
    rng = np.random.default_rng(3)
    dates = pd.date_range("2026-05-04", periods=7).strftime("%Y-%m-%d")
    frame = pd.DataFrame({"date": dates.repeat(2), "variant": ["A", "B"] * 7})
    frame["visitors"] = rng.integers(700, 1300, 14)
    return frame.assign(conversions=rng.binomial(frame.visitors, 0.05))


@pytest.fixture
def pulls():
    rng = np.random.default_rng(4)
    times = pd.date_range("2026-05-04", periods=300, freq="37min")
    frame = pd.DataFrame({"timestamp": times, "variant": rng.choice(["A", "B"], 300)})
    return frame.assign(converted=rng.binomial(1, 0.3, 300))


def of_pulls(frame, reward="converted"):
    return sums(frame.assign(one=1), "one", reward)


@pytest.mark.parametrize(
    "save", [str, lambda text: workbook(r.split(",") for r in text.split("\n"))]
)
@pytest.mark.parametrize(
    ("log", "column"),
    [
        (
            "mail,variant,sent,clicks\nSpring,A,900,41\n,B,950,60\nAutumn,A,700,22\n,B,640,35\n",
            "mail",
        ),
        (
            "Spring\nvariant,sent,clicks\nA,900,41\nB,950,60\n\n"
            "Autumn\nvariant,clicks,sent\nA,22,700\nB,35,640\n",
            "table heading",
        ),
        (
            "variant,sent,clicks\nSpring,,\nA,900,41\nB,950,60\nAutumn,,\nA,700,22\nB,640,35\n",
            "table heading",
        ),
        (
            "Row Labels,Sum of sent,Sum of clicks\nSpring,1850,101\nA,900,41\nB,950,60\n"
            "Autumn,1340,57\nA,700,22\nB,640,35\nGrand Total,3190,158\n",
            "outer label",
        ),
    ],
)
def test_a_label_written_once_holds_for_its_rows(answered, totals, save, log, column):
    history = answered(save(log), {"group": column}, arm="Row Labels" if "Row" in log else None)
    assert totals(history) == TESTS
    assert is_undamaged(history)


def test_a_date_written_once_holds_for_its_arms(read, totals, days):
    history = read(days.assign(date=days.date.where(days.variant == "A")).to_csv(index=False))
    assert totals(history) == sums(days)
    assert is_undamaged(history)


@pytest.mark.parametrize(
    "footer",
    ["Source: GA4", "\nExported by Ana,,", "Difference,50,19", "Lift,,38.6%", "Note: B ran late,,"],
)
def test_notes_and_comparisons_below_the_arms_are_no_arms(read, totals, footer):
    history = read(f"{TWO_ARMS}{footer}\n")
    assert totals(history) == TWO_TOTALS
    assert is_undamaged(history)


def test_an_arm_called_max_and_a_row_cut_short_are_no_footer(read, totals):
    assert totals(read(TWO_ARMS + "Max,950,60\n"))["Max"] == (950, 60)
    offers = "".join(f"Offer {n},{n}00,{n}\n" for n in range(1, 7))
    assert "Best price" in read(f"arm,pulls,successes\n{offers}Best price,600,6\n").arms
    assert not is_undamaged(read(TWO_ARMS + "Blue banner,95\n"))


@pytest.mark.parametrize(
    "labels", [("Mean", "SD", "n"), ("Moyenne", "Écart", "Effectif"), [None] * 3]
)
def test_statistics_below_single_rewards_are_no_pulls(read, totals, labels):
    figures = HEIGHTS.mean(0), HEIGHTS.std(0, ddof=1), (12, 12)
    rows = [("Plot", "Dry", "Wet"), *((n + 1, *row) for n, row in enumerate(HEIGHTS)), ()]
    rows += [(label, *row) for label, row in zip(labels, figures, strict=True)]
    history = read(workbook(rows), arm_columns=["Dry", "Wet"], goal="maximize")
    dry, wet = HEIGHTS.sum(0).round(9)
    assert totals(history) == {"Dry": (12, dry), "Wet": (12, wet)}


@pytest.mark.parametrize(
    "log",
    [
        "variant,Conversions/Visitors\nA,41/900\nB,60/950\n",
        "variant,conversions\nA,41 of 900 (4.6%)\nB,60 of 950 (6.3%)\n",
        "variant,visitors,conversions\nA,0.9K,41\nB,950,60\n",
    ],
)
def test_counts_written_for_show(read, totals, log):
    assert totals(read(log)) == TWO_TOTALS


def test_counts_that_are_rounded_too_far_are_refused(read):
    with pytest.raises(bc.InputError, match="rounded"):
        read("variant,visitors,conversions\nA,1.2M,60100\nB,1.2M,61900\n")


def test_a_table_with_no_column_names_is_refused_as_such(read, days):
    with pytest.raises(bc.InputError, match="first row of column names"):
        read(days.to_csv(index=False, header=False))


@pytest.mark.parametrize("newest_first", [False, True])
def test_reloaded_days_count_as_last_loaded(answered, totals, days, newest_first):
    stale = days[-4:].assign(conversions=days.conversions + 9, loaded_at="2026-05-11 02:00")
    parts = [stale, days.assign(loaded_at="2026-05-12 02:00")]
    log = pd.concat(parts[::-1] if newest_first else parts)[[*days, "loaded_at"]]
    assert totals(answered(log.to_csv(index=False), {"overlap": "once"})) == sums(days)


def test_exports_pasted_into_one_file_count_once(answered, totals, days, pulls):
    pasted = days[:10].to_csv(index=False) + days[6:].to_csv(index=False)
    assert totals(answered(pasted, {"overlap": "once"})) == sums(days)
    pasted = pd.concat([pulls[:200], pulls[120:]]).to_csv(index=False)
    assert totals(answered(pasted, {"overlap": "once"})) == of_pulls(pulls)


def test_pasted_visitors_with_no_time_count_once(answered, totals, pulls):
    pulls = pulls.drop(columns="timestamp").assign(user_id=pulls.index + 500)
    pasted = pd.concat([pulls[:200], pulls[120:]]).to_csv(index=False)
    assert totals(answered(pasted, {"overlap": "once"})) == of_pulls(pulls)


def test_money_is_not_added_over_currencies_or_refunds(read, answered, pulls):
    log = pulls.drop(columns="converted").assign(revenue=np.arange(300) % 50)
    mixed = log.assign(currency=["EUR", "JPY"] * 150).to_csv(index=False)
    assert answered(mixed, {"group": ["currency"]}).group_names == ("EUR", "JPY")
    with pytest.raises(bc.InputError, match="marks refunds"):
        read(log.assign(type=["charge", "charge", "refund"] * 100).to_csv(index=False))


def test_spellings_that_differ_in_spacing_are_asked_about(answered, totals):
    log = "arm,reward\n" + "Big red,1\nBlue,0\n" * 20 + "big_red,0\n" * 3
    assert totals(answered(log, {"merge_similar": True})) == {"Big red": (23, 20), "Blue": (20, 0)}


def test_parts_of_every_day_add_up_unasked(read, totals, days):
    log = pd.concat([days, days.assign(visitors=days.visitors + 77)]).sort_values("date")
    assert totals(read(log.to_csv(index=False))) == sums(log)


@pytest.mark.parametrize("mark", [":", " | ", "_", " - "])
def test_a_key_may_name_the_test_and_the_arm(answered, totals, mark):
    rows = "".join(f"{name.replace('/', mark)},{n},{s}\n" for name, (n, s) in TESTS.items())
    assert totals(answered("arm,pulls,successes\n" + rows, {"split_arms": True})) == TESTS


def test_campaigns_that_share_arms_are_asked_about(answered, pulls):
    log = pulls.assign(campaign=["Spring", "Autumn"] * 150).to_csv(index=False)
    assert answered(log, {"group": "campaign"}).group_names == ("Autumn", "Spring")


def test_a_group_that_sums_the_others_is_asked_about(answered, totals):
    rows = "".join(f"{name.replace('/', ',')},{n},{s}\n" for name, (n, s) in TESTS.items())
    log = f"group,arm,pulls,successes\n{rows}Year,A,1600,63\nYear,B,1590,95\n"
    assert totals(answered(log, {"totals_row": "Year"})) == TESTS


def test_a_column_of_frequencies_counts_the_pulls(answered, totals):
    log = "arm,converted,Freq\nA,no,859\nB,no,890\nA,yes,41\nB,yes,60\n"
    assert totals(answered(log, {"weight": "Freq"})) == TWO_TOTALS


@pytest.mark.parametrize("code", [-99, -1, 999])
def test_a_code_for_a_missing_amount(answered, totals, pulls, code):
    log = pulls.drop(columns="converted").assign(reward=np.arange(300) % 60 + 20)
    log.loc[::17, "reward"] = code
    history = answered(log.to_csv(index=False), {"missing_code": str(code)})
    assert totals(history) == of_pulls(log[log.reward != code], "reward")


def test_a_price_of_99_is_no_code(read, totals, pulls):
    log = pulls.drop(columns="converted").assign(revenue=[0, 0, 19, 0, 99, 9] * 50)
    assert totals(read(log.to_csv(index=False))) == of_pulls(log, "revenue")


@pytest.mark.parametrize(("yes", "no"), [("1", "2"), ("2", "1"), ("Bought", "Left")])
def test_two_values_of_which_one_is_the_success(answered, totals, pulls, yes, no):
    log = pulls.assign(converted=pulls.converted.map({1: yes, 0: no})).to_csv(index=False)
    assert totals(answered(log, {"success_value": yes})) == of_pulls(pulls)


def test_a_tenth_typed_in_lower_case_is_asked_about(answered, totals, pulls):
    log = pulls.assign(variant=pulls.variant.where(pulls.index % 10 > 0, pulls.variant.str.lower()))
    assert totals(answered(log.to_csv(index=False), {"merge_similar": True})) == of_pulls(pulls)


def test_a_standard_error_gives_the_spread(read):
    given = read("arm,n,mean_latency,se\nA,100,320,2.5\nB,400,310,1.5\n", goal="minimize")
    plain = read("arm,n,mean_latency,sd\nA,100,320,25\nB,400,310,30\n", goal="minimize")
    pd.testing.assert_frame_equal(given.to_frame(given.last), plain.to_frame(plain.last))


def test_the_standard_error_of_something_else_is_no_spread(read):
    with pytest.raises(bc.InputError, match="needs their spread"):
        read("arm,n,mean,lift_se\nA,100,320,0.02\nB,400,310,0.02\n", goal="maximize")


def test_sales_may_be_a_count(answered, totals):
    assert (
        totals(answered(TWO_ARMS.replace("conversions", "sales"), {"amounts": False})) == TWO_TOTALS
    )


def test_thousands_with_a_point_are_offered_as_pulls(answered, totals):
    log = "variant;Empfänger;Klicks;Quote\nA;2.841;97;3,4 %\nB;2.242;110;4,9 %\n"
    answer = {"pulls": "Empfänger", "successes": "Klicks", "goal": "maximize"}
    assert totals(answered(log, answer, decimal="comma")) == {"A": (2841, 97), "B": (2242, 110)}


def test_successes_that_name_no_arm_follow_their_visitor(read, totals, pulls):
    pulls["user_id"] = [f"u{number}" for number in pulls.index]
    bought = pulls[pulls.converted == 1].assign(event="purchase", variant=None)
    bought["timestamp"] += pd.Timedelta("1min")
    log = pd.concat([pulls.assign(event="exposure"), bought]).sort_values("timestamp")
    text = log.drop(columns="converted").to_csv(index=False)
    assert totals(read(text, missing_as_zero=True, window="5min")) in (
        of_pulls(pulls),
        of_pulls(pulls[:-1]),  # whose window is still open
    )


def test_refunds_logged_as_positive_amounts_are_taken_off(totals):
    visits = pd.DataFrame({"user_id": ["u1", "u2", "u3", "u4"], "variant": ["A", "B"] * 2})
    payments = pd.DataFrame(
        [("u1", 40, "charge"), ("u2", 25, "charge"), ("u3", 9, "charge"), ("u1", 15, "refund")],
        columns=["user_id", "amount", "type"],
    )
    with pytest.raises(bc.Question) as asked:
        bc.read_log(visits, join=payments, missing_as_zero=True)
    first = next(iter(asked.value.answers.values()))
    history = bc.read_log(visits, join=payments, missing_as_zero=True, **first)
    assert totals(history) == {"A": (2, 34), "B": (2, 25)}


def test_one_file_of_a_delta_table_is_refused(tmp_path, days):
    (tmp_path / "_delta_log").mkdir()
    (tmp_path / "_delta_log" / "0.json").write_text("{}")
    days.to_parquet(tmp_path / "part-0.parquet")
    with pytest.raises(bc.InputError, match="Delta Lake"):
        bc.read_log(tmp_path / "part-0.parquet")
