"""Totals, copies and side files, with each arm's counts worked out apart from the reader."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.reduce import reduce_log

MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun"]


def csv(frame):
    return frame.to_csv(index=False)


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in files.items():
            writer.writestr(name, csv(content) if isinstance(content, pd.DataFrame) else content)
    return archive.getvalue()


@pytest.fixture
def days():
    rng = np.random.default_rng(1)
    dates = pd.date_range("2026-05-04", periods=6).strftime("%Y-%m-%d")
    frame = pd.DataFrame({"date": dates.repeat(2), "variant": ["A", "B"] * 6})
    frame["visitors"] = rng.integers(900, 1100, 12)
    return frame.assign(conversions=rng.binomial(frame.visitors, 0.05))


@pytest.fixture
def events():
    rng = np.random.default_rng(2)
    times = pd.date_range("2026-05-04", periods=1200, freq="12min")
    return pd.DataFrame(
        {
            "timestamp": times,
            "variant": rng.choice(["A", "B"], 1200),
            "click": rng.binomial(1, 0.2, 1200),
        }
    )


def sums(frame):
    by_arm = frame.groupby("variant")
    if "click" in frame:
        return {arm: (len(rows), rows.click.sum()) for arm, rows in by_arm}
    return {arm: (rows.visitors.sum(), rows.conversions.sum()) for arm, rows in by_arm}


def side_by_side(days, heading, periods=None):
    wide = days.pivot(index="date", columns="variant")
    wide.columns = [f"{arm} {measure}" for measure, arm in wide.columns]
    wide.index = pd.Index(periods or wide.index, name=heading)
    return wide


def with_rows(wide, **rows):
    added = pd.DataFrame(rows.values(), index=[label.strip("_") for label in rows])
    return pd.concat([wide, added]).rename_axis(wide.index.name).to_csv()


def assert_sound(history, frame, totals):
    assert totals(history) == sums(frame)
    assert not history.reading.anomalies


@pytest.mark.parametrize(
    "label", ["Total", "_", "Yhteensä", "All days", "May 4 to 9", "Total\tof these"]
)
@pytest.mark.parametrize("heading", ["Date", "Send date", "Mailing", "Month"])
@pytest.mark.parametrize("mean", [None, "Average", "Keskiarvo"])
def test_sums_and_means_are_left_out_whatever_their_label(read, days, totals, heading, label, mean):
    wide = side_by_side(days, heading, MONTHS if heading in ("Month", "Mailing") else None)
    rows = {label: wide.sum()} | ({mean: wide.mean().round(1)} if mean else {})
    options = {"Month": {"time": ""}, "Mailing": {"segment": "Mailing"}}.get(heading, {})
    assert_sound(read(with_rows(wide, **rows), **options), days, totals)


def test_a_total_may_stand_on_top_and_quarters_between(read, days, totals):
    wide = side_by_side(days, "Mailing", MONTHS)
    top = pd.concat([wide.sum().to_frame("Kaikki").T, wide]).rename_axis("Mailing")
    assert_sound(read(top.to_csv(), segment=""), days, totals)
    parts = [wide[:3], wide[:3].sum().to_frame("Q1").T, wide[3:], wide[3:].sum().to_frame("Q2").T]
    quarters = pd.concat([*parts, wide.sum().to_frame("H1").T]).rename_axis("Mailing")
    assert_sound(read(quarters.to_csv(), segment="Mailing"), days, totals)


@pytest.mark.parametrize("subtotal", [("", "{} Total"), ("Subtotal", "{}"), ("", "{}"), ("", "")])
def test_the_subtotals_of_a_pivot_table(read, days, totals, subtotal):
    text = "date,variant,visitors,conversions\n"
    for arm, rows in days.groupby("variant"):
        text += rows.to_csv(index=False, header=False)
        text += f"{','.join(subtotal).format(arm)},{rows.visitors.sum()},{rows.conversions.sum()}\n"
    text += f",Grand Total,{days.visitors.sum()},{days.conversions.sum()}\n"
    assert_sound(read(text), days, totals)


@pytest.mark.parametrize("label", ["", "All variants", "Overall"])
def test_a_total_for_each_day(read, days, totals, label):
    daily = days.groupby("date", as_index=False).sum().assign(variant=label)
    assert_sound(read(csv(pd.concat([days, daily]).sort_values("date"))), days, totals)


def test_a_rollup_over_two_segments(read, days, totals):
    cells = pd.concat(
        days.assign(device=device, country=country, visitors=days.visitors + extra)
        for extra, (device, country) in enumerate(
            [("ios", "us"), ("ios", "de"), ("web", "us"), ("web", "de")]
        )
    )
    rolled = [
        cells.assign(**dict.fromkeys(over, "All"))
        .groupby(["date", "variant", "device", "country"], as_index=False)
        .sum()
        for over in (["device"], ["country"], ["device", "country"])
    ]
    assert_sound(read(csv(pd.concat([cells, *rolled]))), cells, totals)


def test_a_total_that_is_labelled_in_an_unused_column(read, totals):
    log = "no,variant,visitors,conversions\n1,A,900,40\n2,B,950,61\n"
    log += "Total,,1850,101\nAverage,,925,50.5\n"
    history = read(log)
    assert (totals(history), history.reading.anomalies) == ({"A": (900, 40), "B": (950, 61)}, ())


def test_arms_that_only_sound_or_look_like_summaries_stay(read, totals):
    log = "variant,visitors,conversions\nA,1000,50\nB,1000,60\n"
    log += "10% off all orders,1000,55\nC,1000,55\n"
    assert len(totals(read(log))) == 4
    assert totals(read(log + "Total,4000,220\n")) == totals(read(log))
    running = "variant,cumulative_pulls,successes\n" + "".join(
        f"{arm},{1000 * day},{rate * day}\n"
        for day in (1, 2, 3)
        for arm, rate in (("A", 50), ("B", 60))
    )
    assert totals(read(running)) == {"A": (3000, 150), "B": (3000, 180)}


def test_a_row_with_no_date_that_sums_nothing_is_still_damage(read, days):
    history = read(
        csv(days) + f",A,1000,50\nTotal,,{days.visitors.sum()},{days.conversions.sum()}\n"
    )
    assert [(each.kind, each.count) for each in history.reading.anomalies] == [("skipped", 1)]


def test_a_dated_row_that_sums_its_arm_is_asked_about(read, days, totals):
    last = days.groupby("variant", as_index=False).sum().assign(date="2026-05-31")
    with pytest.raises(bc.Question, match="Line 14 holds the sum") as asked:
        read(csv(pd.concat([days, last])))
    answer = next(iter(asked.value.answers.values()))
    assert_sound(read(csv(pd.concat([days, last])), **answer), days, totals)


@pytest.mark.parametrize("label", ["Total,", ",", "Yhteensä,", ",Total"])
def test_a_sum_and_a_mean_below_single_pulls(read, events, totals, label):
    log = csv(events) + f"{label},{events.click.sum()}\n,,{events.click.mean():.3f}\n"
    assert_sound(read(log), events, totals)


def test_a_sum_below_columns_of_amounts(read, totals):
    spent = pd.DataFrame(
        np.random.default_rng(0).lognormal(3, 1, (40, 2)).round(2), columns=["A", "B"]
    )
    log = csv(pd.concat([spent, spent.sum().round(2).to_frame().T, spent.mean().to_frame().T]))
    found = totals(read(log, wide=True))
    assert found == {arm: (40, pytest.approx(spent[arm].sum())) for arm in "AB"}


@pytest.mark.parametrize("clock", ["time", "date", "none"])
@pytest.mark.parametrize(
    "cuts",
    [
        [(0, 1200), (0, 1200)],
        [(0, 1200), (0, 700)],
        [(0, 800), (360, 1200)],
        [(0, 530), (480, 1200)],
        [(0, 500), (240, 900), (360, 1200)],
    ],
)
def test_overlapping_exports_count_once(read, events, totals, clock, cuts):
    if clock == "none" and cuts[1][0]:
        cuts = [(0, 1200), cuts[1]] if cuts[1][1] == 1200 else [(0, 1200), *[(0, 600)] * 2]
    if clock != "time":
        events["timestamp"] = events.timestamp.dt.date
    log = events.drop(columns="timestamp") if clock == "none" else events
    history = read(zipped({f"export {n}.csv": log[a:b] for n, (a, b) in enumerate(cuts)}))
    assert totals(history) == sums(events)
    assert any("count once" in note or "is a copy" in note for note in history.reading.notes)


@pytest.mark.parametrize("unit", ["min", "h", "D", None])
@pytest.mark.parametrize("split", ["in time", "by server"])
def test_the_parts_of_one_log_are_all_counted(read, events, totals, unit, split):
    events["timestamp"] = events.timestamp.dt.floor(unit or "D")
    log = events if unit else events.drop(columns="timestamp")
    part = (
        events.index // 170 if split == "in time" else np.random.default_rng(0).integers(0, 5, 1200)
    )
    files = {f"part-{number}.csv": rows for number, rows in log.groupby(part)}
    assert totals(read(zipped(files))) == sums(events)


def test_a_later_export_with_late_rewards_is_asked_about_and_stands(read, events, totals):
    earlier = events[:800].assign(click=events.click[:800].where(events.index[:800] < 600, 0))
    archive = zipped({"old.csv": earlier, "new.csv": events[400:]})
    with pytest.raises(bc.Question, match=r"old\.csv and new\.csv both hold"):
        read(archive)
    assert totals(read(archive, overlap="once")) == sums(events)
    assert totals(read(archive, overlap="add")) == sums(pd.concat([earlier, events[400:]]))


def test_days_of_counts_that_two_files_hold(read, days, totals):
    assert totals(read(zipped({"a.csv": days[:8], "b.csv": days[4:]}))) == sums(days)
    cut_short = days[:8].copy()
    cut_short.loc[6:, ["visitors", "conversions"]] //= 3
    archive = zipped({"a.csv": cut_short, "b.csv": days[6:]})
    with pytest.raises(bc.Question, match="counts of the same arms of 2026-05-07"):
        read(archive)
    assert totals(read(archive, overlap="once")) == sums(days)


def test_a_reduction_passes_over_a_copy(named, events):
    archive = named(zipped({"log.csv": events, "log - Copy.csv": events}))
    assert reduce_log(archive, "1d").rows == len(events)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("manifest.json", json.dumps({"name": "events", "rows": 1200, "files": ["events.csv"]})),
        (
            "schema.json",
            json.dumps([{"name": "variant", "type": "STRING"}, {"name": "click", "type": "INT"}]),
        ),
        ("desktop.ini", "[.ShellClassInfo]\r\nIconResource=a.dll,3\r\n".encode("utf-16")),
        ("Thumbs.db", b"\xd0\xcf\x11\xe0" + bytes(60)),
        ("log.db-shm", b"\x18\xe2\x2d\x00" + bytes(200)),
        ("notes.txt", "Exported on Monday.\nAsk the growth team, if in doubt.\n"),
        ("variants.csv", "variant,description\nA,Old banner\nB,New banner\n"),
        ("~$events.xlsx", b"\x04user" + bytes(100)),
    ],
)
def test_a_file_that_is_no_log_is_passed_over_and_named(read, events, totals, name, content):
    history = read(zipped({"events.csv": events, name: content}))
    assert totals(history) == sums(events)
    assert any(name in note for note in history.reading.notes)


@pytest.mark.parametrize("name", ["more.csv", "more.xls"])
def test_a_part_that_cannot_be_read_is_not_passed_over(read, events, name):
    content = events.to_csv(index=False, header=False) if "csv" in name else b"\xd0\xcf\x11\xe0"
    with pytest.raises(bc.InputError, match="more"):
        read(zipped({"events.csv": events[:50], name: content}))


def test_a_partition_of_a_delta_table_is_refused(tmp_path, events):
    for path in ("_delta_log/0.json", "dt=2026-05-04/hr=9/part.csv"):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(csv(events))
    with pytest.raises(bc.InputError, match="part of a Delta Lake table"):
        bc.read_log(tmp_path / "dt=2026-05-04" / "hr=9")


def test_hours_in_folder_names_are_in_the_order_of_their_numbers(read):
    files = {
        f"dt=2026-05-04/hr={hour}/s.csv": f"arm,alpha,beta\nA,{hour},1\n" for hour in (23, 9, 10)
    }
    assert read(zipped(files)).alpha[-1] == 23


@pytest.mark.parametrize("path", ["{}.csv", "test/{}/events.csv", None])
@pytest.mark.parametrize("extra", [{}, {"source": "email"}])
def test_each_file_or_sheet_may_be_an_arm(read, events, totals, path, extra):
    arms = {
        arm: rows.drop(columns="variant").assign(**extra) for arm, rows in events.groupby("variant")
    }
    if path:
        content = zipped({path.format(arm): rows for arm, rows in arms.items()})
    else:
        with pd.ExcelWriter(book := io.BytesIO()) as writer:
            for arm, rows in arms.items():
                rows.to_excel(writer, sheet_name=arm, index=False)
        content = book.getvalue()
    with pytest.raises(bc.Question) as asked:
        read(content)
    assert {"file_arms": True} in asked.value.answers.values()
    assert totals(read(content, file_arms=True)) == sums(events)


def test_weeks_below_the_days_and_a_total_that_stops_short(read, days, totals):
    weeks = [
        part.groupby("variant", as_index=False).sum().assign(date=f"Week {number}")
        for number, part in enumerate((days[:6], days[6:]), 1)
    ]
    assert_sound(
        read(csv(pd.concat([days, *weeks])) + f"Total,,{days.visitors.sum()}\n"), days, totals
    )


def test_a_segment_that_may_include_the_others_is_asked_about(read, totals):
    log = "segment,arm,views,clicks\nAll Users,A,400,20\nAll Users,B,420,28\n"
    log += "Mobile,A,100,5\nMobile,B,110,9\n"
    with pytest.raises(bc.Question, match="may include the others") as asked:
        read(log)
    assert totals(read(log, **next(iter(asked.value.answers.values()))))["All Users/B"] == (420, 28)


def test_undated_exports_that_overlap_count_once(read, events, totals):
    log = events.drop(columns="timestamp")
    assert totals(read(zipped({"a.csv": log[:800], "b.csv": log[650:]}))) == sums(events)
    log = log.assign(user_id=log.index)
    shuffled = zipped({"a.csv": log[:800], "b.csv": log[650:].sample(frac=1, random_state=0)})
    with pytest.raises(bc.Question, match="both hold"):
        read(shuffled)
    assert totals(read(shuffled, overlap="once")) == sums(events)


def test_days_beside_their_own_weeks_are_refused(read, days):
    longer = days[:4].assign(date=["2026-05-04"] * 2 + ["2026-05-11"] * 2, visitors=7000)
    with pytest.raises(bc.InputError, match="periods of different lengths"):
        read(zipped({"daily.csv": days, "weekly.csv": longer}))


def test_a_day_that_happens_to_be_the_mean_of_the_others_is_data(read, totals):
    rows = [(900, 45), (1000, 50), (1100, 55), (1000, 50)]
    log = "".join(
        f"2026-05-0{day},{arm},{n},{k}\n" for day, (n, k) in enumerate(rows, 1) for arm in "AB"
    )
    assert totals(read("date,arm,pulls,successes\n" + log, cumulative=False))["A"] == (4000, 200)


@pytest.mark.parametrize("label", ["Total", "Yhteensä"])
def test_a_total_that_no_longer_matches_is_asked_about(read, days, totals, label):
    wide = side_by_side(days, "Month", MONTHS)
    stale = wide.sum()
    stale["A visitors"] -= 900
    with pytest.raises(bc.Question, match=r"Line 8 .* Is it a summary"):
        read(with_rows(wide, **{label: stale}), time="")
    assert_sound(read(with_rows(wide, **{label: stale}), time="", totals_row="*"), days, totals)
