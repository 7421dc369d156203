import pandas as pd
import pytest

import banditcore as bc
from banditcore.planning.presets import OPENING

QUICK = "/plan?runs=50&days=21"


def test_it_draws_what_python_gives(page):
    visitor = page(f"{QUICK}&baseline=0.07").set("Lift worth finding", 15.0)
    expected = bc.plan(**OPENING | {"runs": 50, "days": 21, "baseline": 0.07, "lift": 0.15})
    assert expected.sentence() in visitor.text
    assert [trace["y"] for trace in visitor.charts[1]] == [[d.lost] for d in expected.designs]
    assert (visitor.query["baseline"], visitor.query["lift"]) == ("0.07", "0.15")
    assert page(visitor.address).text == visitor.text


def test_values_can_be_typed_and_stay_on_the_sliders(page):
    visitor = page(QUICK).set("Type exact values", True).set("Baseline rate, in %", 3.27)
    assert visitor.query["baseline"] == "0.0327"
    assert visitor.set("Type exact values", False).widget("Baseline rate").value == 3.27


def test_amounts_have_a_spread(page):
    visitor = page(QUICK).set("Rewards", True)
    assert visitor.query["sd"] == "12" and "Reward given up" in visitor.text
    assert "sd" not in visitor.set("Rewards", False).query


def test_a_planned_end_is_counted_from_the_first_day(page):
    visitor = page(f"{QUICK}&starts=2026-03-02&planned_end=on&correlation=0.5")
    settings = {"runs": 50, "days": 21, "planned_end": True, "correlation": 0.5}
    assert bc.plan(**OPENING | settings).sentence() in visitor.text
    assert "the last day (2026-03-22)" in visitor.text
    assert "last day (" not in visitor.set("Fix the last day beforehand", False).text


def test_a_bad_value_is_named_and_the_rest_of_the_link_kept(page):
    visitor = page(f"{QUICK}&daily=lots&sd=x&arms=4")
    assert "“lots” for “daily” could not be used" in visitor.text and "on 4 arms" in visitor.text
    assert "Lower the “Minimum share of each arm”" in page(f"{QUICK}&arms=9&floor=0.2").text


def test_a_gallery_card_opens_its_own_plan(page):
    visitor = page(f"{QUICK}&arms=4").go("Home").click("**Bandit or A/B test?**")
    assert (visitor.query["arms"], visitor.query["days"]) == ("3", "60")


def test_a_demo_fills_it_in_and_can_be_shared(page):
    visitor = page("/overview?demo=healthy").click("Plan from this log")
    assert visitor.query["arms"] == "6" and "Filled in from a log" in visitor.text
    assert page(visitor.address).text == visitor.text


@pytest.fixture
def from_upload(page, tmp_path):
    counts = {"arm": ["control", "new"], "pulls": [10_000, 10_000], "successes": [1234, 1300]}
    pd.DataFrame(counts).to_csv(tmp_path / "log.csv", index=False)
    visitor = page("/upload").upload(tmp_path / "log.csv").go("Overview")
    assert "0.123" not in visitor.widget("Plan from this log").proto.query_string
    return visitor.click("Plan from this log")


def test_a_plan_from_an_upload_never_enters_the_address(from_upload, page):
    visitor = from_upload
    assert visitor.widget("Baseline rate").value == 12.3 and "has no times" in visitor.text
    for step in (
        lambda: visitor.set("Visitors a day", 5000),
        lambda: visitor.go("Home").go("Plan"),
    ):
        step()
        assert set(visitor.query) == {"v", "source", "private", "end"}
    assert visitor.widget("Baseline rate").value == 12.3 and "has no times" not in visitor.text
    assert "is gone" in page(visitor.address).text
    assert visitor.click("Start afresh").query["baseline"] == "0.03"


def test_it_goes_with_the_upload(from_upload):
    address = from_upload.address
    from_upload.go("Upload").click("Forget this log")
    assert from_upload.go("Plan").query["baseline"] == "0.03"
    assert from_upload.open(address).widget("Baseline rate").value == 3


def test_a_typed_link_may_give_shares_in_percent(page):
    typed = page("/plan?baseline=4%25&lift=20%25&days=14&runs=10")
    assert (typed.query["baseline"], typed.query["lift"]) == ("0.04", "0.2")
