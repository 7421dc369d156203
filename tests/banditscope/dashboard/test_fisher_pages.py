import io
from pathlib import Path

import pandas as pd
import pytest

CASES = Path(__file__).parents[2] / "cases"
FAULTY = {
    "drift": "Spring sale",
    "frozen": "large-model",
    "starved": "How-to",
    "allocation": "Fallback",
    "integrity": "Social sign-in",
    "outage": "Annual plan",
    "inverted": "Morning",
}


def csv(visitor, label="CSV"):
    return pd.read_csv(io.BytesIO(visitor.download(label)))


def lead(visitor):
    return next(
        each.proto.body
        for each in visitor.app.main.get("html")
        if 'class="lead"' in each.proto.body
    )


def uploaded(page, tmp_path, rows, columns):
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "log.csv", index=False)
    return page("/upload").upload(tmp_path / "log.csv")


@pytest.mark.parametrize("demo", FAULTY)
def test_curves_open_with_the_faulty_arm(page, demo):
    visitor = page(f"/curves?demo={demo}")
    states = csv(visitor).set_index("arm")["state"]
    assert states[FAULTY[demo]] not in ("learning", "settled")
    opening = lead(visitor).removeprefix('<p class="lead">').removeprefix("Arms ")
    assert opening.lstrip("“").startswith(FAULTY[demo])


def test_a_healthy_bandit_has_no_faulty_arm(page):
    assert set(csv(page("/curves?demo=healthy"))["state"]) == {"learning", "settled"}


@pytest.mark.parametrize("view", ["paths", "distances"])
def test_beliefs_that_the_verdict_contradicts_come_with_a_warning(page, view):
    warning = "not by these beliefs. Plain averages, of "
    assert warning in page(f"/{view}?demo=reversal").text
    assert warning not in page(f"/{view}?demo=healthy").text


def test_paths_say_whose_diamond_it_is_where_a_finding_names_several_arms(page):
    assert "where that began for large-model, on 11 Mar" in lead(page("/paths?demo=frozen"))
    assert "the worst arm, “Midnight”. The diamond" in lead(page("/paths?demo=inverted"))


def test_paths_rank_every_arm_by_either_ruler(page):
    visitor = page("/paths?demo=healthy&chart=rate&circles=on&color=surprise")
    ranking = csv(visitor)
    assert len(ranking) == 6 and ranking["path_length"].is_monotonic_decreasing
    assert any("Circles of radius" in trace.get("name", "") for trace in visitor.charts[0])
    assert csv(visitor.set("Speed", "first-order"))["path_length"][0] != ranking["path_length"][0]


def test_one_window_holds_across_pages_sentences_and_tables(page):
    visitor = page("/curves?demo=healthy&steps=1001,4000")
    opening = "From 4 Mar 2026 13:22 to 12 Mar 2026 11:58: "
    assert opening in lead(visitor) and "of 3,000 updates" in visitor.text
    assert csv(visitor, "Every rise")["step"].between(1001, 4000).all()
    assert opening in lead(visitor.go("Paths"))
    assert csv(visitor)["updates"].sum() == 3000
    assert opening in lead(visitor.go("Distances"))
    assert csv(visitor)["distance_before"].notna().all()


@pytest.mark.parametrize(
    ("link", "updates"),
    [
        ("since=101&until=300", 200),
        ("until=300", 300),
        ("since=7001", 1000),
        ("steps=2026-03-02,2026-03-08", 2667),
    ],
)
def test_a_window_can_be_given_as_released_or_in_dates(page, link, updates):
    visitor = page(f"/paths?demo=healthy&{link}")
    assert "not quite" not in visitor.text
    assert csv(visitor)["updates"].sum() == updates


@pytest.mark.parametrize(
    ("window", "reason"),
    [
        ("2027-01-01,end", "runs from 2026-03-02 to 2026-03-22"),
        ("2026-13-45,end", "a date is written as"),
        ("1,99999", "8,000"),
    ],
)
def test_a_window_outside_the_log_says_why(page, window, reason):
    assert reason in page(f"/paths?demo=healthy&steps={window}").text


def test_a_released_link_keeps_its_figures(page):
    link = (
        "/paths?v=1&demo=healthy&arms=10%25+off&chart=shapes&axes=linear&until=7200&since=0&end=1"
    )
    row = csv(page(link)).iloc[0]
    assert row[["path_length", "distance_from_start"]].tolist() == pytest.approx(
        [57.1, 5.72], rel=1e-3
    )


def test_two_arms_follows_the_arm_filter_after_a_pair_was_opened(page):
    visitor = page("/distances?demo=healthy&view=pair&first=Gift+wrap&second=No+offer")
    assert "“Gift wrap” and “No offer”" in lead(visitor)
    assert "“Free shipping” and “10% off”" in lead(
        visitor.set("Arms", ["Free shipping", "10% off"])
    )


def test_the_other_distance_views(page):
    assert "off the exact ones" in page("/distances?demo=healthy&view=map").text
    assert "times closer than they are" in page("/distances?demo=healthy&view=misleading").text
    assert "needs two arms" in page("/distances?demo=healthy&arms=No+offer").text


def test_a_window_before_a_late_arm_joins_is_no_error(page):
    visitor = page("/upload").upload(CASES / "dashboard" / "six-fates.jsonl.gz")
    visitor.go("Distances").set("Window (steps)", (0.0, 500.0)).set("View", "pair").set(
        "To", "late"
    )
    assert "“late” joins the log after this window" in visitor.text
    assert "problem" not in "".join(each.proto.body for each in visitor.app.main.get("html")[1:])


def test_one_state_an_arm_still_draws(page, tmp_path):
    visitor = uploaded(
        page,
        tmp_path,
        [(f"v{arm}", arm, 9 * arm**2) for arm in (1, 2, 3)],
        ["arm_id", "alpha", "beta"],
    )
    assert "most evidence on v3" in lead(visitor.go("Paths"))
    assert sorted(visitor.go("Distances").charts[0][0]["x"]) == ["v1", "v2", "v3"]
    assert "Curves over time need history" in visitor.go("Curves").text


def test_gaussian_beliefs_open_in_every_view(page, tmp_path):
    rows = [
        (arm, step, mean + 1 / step, step**-0.5)
        for arm, mean in (("a", -2), ("b", 1))
        for step in range(1, 30)
    ]
    visitor = uploaded(page, tmp_path, rows, ["arm_id", "step", "mu", "sigma"])
    assert csv(visitor.go("Paths").set("Colour", "surprise"))["mu"].round().tolist() in (
        [-2, 1],
        [1, -2],
    )
    assert "is a different mean (-1.97 against 1.03" in lead(visitor.go("Distances"))
    assert csv(visitor.set("View", "pair"))["sigma"].max() > 1
    assert "are still learning" in lead(visitor.go("Curves"))


def test_shapes_far_outside_the_range_are_reported_and_crash_nothing(page, tmp_path):
    states = {"wild": [(1e-12, 1e14), (1e14, 1e-12), (3, 4)], "tame": [(1, 1), (2, 1), (2, 900)]}
    rows = [(arm, step, *state) for arm in states for step, state in enumerate(states[arm])]
    visitor = uploaded(page, tmp_path, rows, ["arm_id", "step", "alpha", "beta"])
    assert "could not be measured" in visitor.go("Curves").text
    assert "could not be measured" in visitor.go("Paths").text
    visitor.set("Window (steps)", (0.0, 1.0))
    assert "1 pair could not be measured" in visitor.go("Distances").text
    assert "too extreme to join" in visitor.set("View", "pair").text
