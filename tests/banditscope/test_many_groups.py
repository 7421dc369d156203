"""The page, the command and the report open on all groups, and agree about each."""

import html
import json
import os
import re
import time
from pathlib import Path

import pandas as pd
import pytest

import banditcore as bc
from banditscope.dashboard.runtime import served, served_settings
from banditscope.tables import summary as tables

TWELVE = Path(__file__).parent / "fixtures" / "twelve-experiments.csv"
OPENING = "1 of 12 experiments needs attention, "


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setattr(served, "LOGS", {})

    def start(*paths, **settings):
        monkeypatch.setattr(served_settings, "GIVEN", settings)
        served.add(paths, {})

    return start


def close_races(path, groups, last_day="2026-03-10"):
    days = pd.date_range(end=last_day, periods=10).strftime("%Y-%m-%d")
    rows = [
        (day, f"g{group:02}", arm, 200, 10 + (place + group) % 3 + (arm == "B") * (place % 2))
        for place, day in enumerate(days)
        for group in range(groups)
        for arm in ("control", "B")
    ]
    columns = ["date", "experiment", "arm", "impressions", "clicks"]
    pd.DataFrame(rows, columns=columns).to_csv(path, index=False)
    return path


def test_the_command_starts_with_the_table_worst_first(cli):
    lines = cli("analyze", TWELVE).out.splitlines()
    assert lines[0].startswith(OPENING)
    assert lines[1].startswith("The metric is clicks per impression.")
    assert lines[3].split()[:4] == ["Decision", "Experiment", "Compared", "Lift"]
    assert re.match(r"Check [\w ]+  pricing ", lines[4])
    assert "%" not in lines[4] and re.match(r"Ship .* \+[\d.]+% +\| *-*o", lines[5])
    assert len(lines) < 35
    assert cli("analyze", TWELVE, "--all-groups").out.count("== Experiment") == 12


def test_one_group_can_be_printed_and_watched_alone(cli):
    results = [
        cli("analyze", TWELVE, "--only-group", name, "--fail-on", "warning")
        for name in ("pricing", "banner", "nonesuch")
    ]
    assert [result.status for result in results] == [1, 0, 2]
    assert re.findall("== Experiment (.*) ==", results[1].out) == ["banner"]


def test_page_report_and_json_give_each_group_one_decision(cli, page, monkeypatch):
    monkeypatch.setattr("banditcore.whatif.model.MAX_RUNS", 3)  # no status rests on a what-if
    printed = json.loads(cli("analyze", TWELVE, "--json").out)
    decisions = {each["group"]: each["decision"] for each in printed["verdicts"]}
    assert {each["last_data"][10:] for each in printed["verdicts"]} == {"T00:00:00Z"}

    tab = page("/upload").upload(TWELVE).go("Overview")
    assert printed["summary"]["sentence"] in tab.text
    grid = tab.tables[0]
    assert grid["Group"].iloc[0] == "pricing"
    printout = cli("analyze", TWELVE).out
    assert all(re.search(f"^{said} +{name} ", printout, re.M) for name, said in decisions.items())
    assert {row.Group: row.Decision[0] for row in grid.itertuples()} == decisions

    report = tab.download("Download the report").decode()
    rows = re.findall(r'<span[^>]*>([^<]*)</span></td>\s*<td><a href="#([\w-]+)">(\w+)<', report)
    assert {group: html.unescape(said) for said, _, group in rows} == decisions
    assert all(
        re.search(f'id="{anchor}">\\s*<[^>]*>\\s*<h2>{name}<', report) for _, anchor, name in rows
    )


def test_a_group_opens_under_its_name_and_leads_back(serve, page):
    serve(TWELVE)
    tab = page("/overview").choose("Group", "pricing · Investigate")
    assert "\npricing\n" in tab.text
    assert tab.query["group"] == "pricing"
    assert "What to do:" in tab.text
    assert "group" not in tab.click("All 12 experiments").query
    assert len(tab.tables[0]) == 12


def test_every_one_of_many_groups_is_forecast(cli, tmp_path):
    log = close_races(tmp_path / "log.csv", 20)
    analysis = bc.analyze(bc.read_log(log))
    verdicts = json.loads(cli("analyze", log, "--json").out)["verdicts"]
    assert all(bool(each["pulls_needed"]) != each["over_a_year"] for each in verdicts)
    frame = tables.SummaryTable(analysis).frame.sort_index()
    days = [(each["pulls_needed"] or float("nan")) / 400 for each in verdicts]
    assert frame["Days left"].tolist() == pytest.approx(days, abs=1, nan_ok=True)
    first_five = tables.SummaryTable(analysis, forecasts=5).frame["Days left"]
    assert first_five.count() == frame["Days left"][:5].count() < frame["Days left"].count()


def analysis_of(visitors=10**5, read=None, **groups):
    """Each group's counts of its control and of B: conversions, and then any unsubscribes."""
    rows = [
        (group, arm, visitors, *counts[place::2])
        for group, counts in groups.items()
        for place, arm in enumerate(("control", "B"))
    ]
    columns = ["test", "arm", "visitors", "conversions", "unsubscribes"][: len(rows[0])]
    return bc.analyze(bc.read_log(pd.DataFrame(rows, columns=columns), group="test", **read or {}))


def test_the_table_leads_with_the_decision_and_a_loser_is_negative():
    table = tables.SummaryTable(analysis_of(loss=(5000, 4000), win=(5000, 6000)))
    assert table.texts().iloc[:, :4].to_numpy().tolist() == [
        ["Ship B", "win", "B vs control", "+20%"],
        ["Keep control", "loss", "B vs control", "-20%"],
    ]
    assert [line.interval.tone for line in table.lines] == ["good", "problem"]
    assert "conversions per visitor" in table.caption


def test_the_decision_and_the_days_left_agree():
    frame = tables.SummaryTable(bc.analyze(bc.read_log(TWELVE))).frame
    waits = frame["Decision"].str.extract(r"Wait (\d+) day")[0].dropna().astype(float)
    assert len(waits) and waits.equals(frame["Days left"][waits.index])


def test_the_table_says_when_lower_is_better():
    analysis = analysis_of(read={"goal": "minimize"}, fewer=(5000, 4000), more=(5000, 6000))
    table = tables.SummaryTable(analysis)
    assert [line.interval.tone for line in table.lines] == ["good", "problem"]
    assert table.sides == ("better", "worse")
    assert "lower is better" in table.caption


@pytest.mark.parametrize("conversions", [4000, 5000, 6000])
def test_a_harmed_guardrail_needs_attention_whether_or_not_its_arm_leads(conversions):
    read = {"reward": "conversions", "guardrail": "unsubscribes:lower"}
    analysis = analysis_of(
        read=read, fine=(5000, 6000, 900, 900), harms=(5000, conversions, 900, 1800)
    )
    assert analysis.summary.sentence.startswith("1 of 2 tests needs attention")
    worst = tables.SummaryTable(analysis).lines[0]
    assert (worst.status.group, worst.tone, worst.decision[-3:]) == ("harms", "warning", "(!)")
    assert "unsubscribes" in worst.note
    assert worst.interval.tone != "good"


def test_a_log_that_stopped_fails_the_command_only_with_max_age(cli, tmp_path):
    today = pd.Timestamp.now("UTC").tz_localize(None).normalize()
    old = close_races(tmp_path / "old.csv", 1, today - pd.Timedelta(days=60))
    fresh = close_races(tmp_path / "fresh.csv", 1, today)
    watch = ("--fail-on", "warning", "--max-age", "2d")
    assert cli("analyze", old, *watch[:2]).status == cli("analyze", fresh, *watch).status == 0
    result = cli("analyze", old, *watch)
    assert result.status == 1
    assert "has stopped arriving" in result.out
    assert "60 days ago" in result.out
    assert "--max-age takes a length of time" in cli("analyze", old, "--max-age", "2").err


def test_a_log_without_times_is_as_old_as_its_file(cli, tmp_path):
    log = tmp_path / "totals.csv"
    log.write_text("arm,pulls,successes\nA,100,4\nB,100,5\n")
    command = ("analyze", log, "--max-age", "1h", "--fail-on", "warning")
    assert cli(*command).status == 0
    os.utime(log, (0, time.time() - 7200))
    assert cli(*command).status == 1


def test_a_findings_id_outlives_new_rows(cli, tmp_path):
    def ids(rows):
        (tmp_path / "log.csv").write_text("".join(TWELVE.read_text().splitlines(True)[:rows]))
        printed = cli("analyze", tmp_path / "log.csv", "--json", "--max-age", "1s").out
        return {
            each["id"] for each in json.loads(printed)["findings"] if each["severity"] != "note"
        }

    assert ids(-48) == ids(None)
    assert len(ids(None)) == 2


def test_the_home_page_shows_each_served_logs_status(serve, page, tmp_path):
    old, gone = (close_races(tmp_path / name, 1, "2020-01-10") for name in ("old.csv", "gone.csv"))
    serve(TWELVE, old, gone, max_age="1000d")
    gone.unlink()
    text = page("/").text
    for words in (OPENING, "Investigate. The log has stopped arriving.", "Cannot be read."):
        assert words in text
    for address in ("/overview?log=old", "/paths?log=old"):
        assert "Last row: 10 Jan 2020" in page(address).text
    assert "has stopped arriving" in page("/overview?log=old").text


def test_a_served_logs_card_has_its_overviews_headline(serve, page, tmp_path):
    days = pd.date_range("2026-03-01", periods=20).strftime("%Y-%m-%d")
    rows = [
        f"{day},{arm},{1000 - 90 * (at % 3)},{won - 4 * (at % 3)}\n"
        for at, day in enumerate(days)
        for arm, won in (("a", 50), ("b", 51))
    ]
    (tmp_path / "log.csv").write_text("date,arm,pulls,successes\n" + "".join(rows))
    serve(tmp_path / "log.csv")
    headline = bc.analyze(bc.read_log(tmp_path / "log.csv")).verdicts[0].headline
    assert "too early" in headline and headline in page("/").text


def test_a_served_log_that_looks_cut_says_so_beside_its_verdict(serve, page, tmp_path):
    (log := tmp_path / "log.csv").write_text("arm,pulls,successes\nA,20000,1100\nB,20000,12")
    os.utime(log, (time.time() - 3600,) * 2)
    serve(log)
    assert all("may be cut short" in page(address).text for address in ("/", "/overview"))


def test_the_report_holds_the_what_if_on_show(page):
    tab = page("/what-if?demo=propensities&tried=moss")
    report = html.unescape(tab.download("Download the report").decode())
    assert len(tab.tables) == 3
    for table in tab.tables:
        assert all(f"<td>{cell}</td>" in report for cell in table.to_numpy().flat)


def test_serve_refuses_a_control_or_a_limit_that_it_cannot_apply(serve, cli):
    serve()
    assert "Name at least one" in cli("serve", "--max-age", "2d").err
    assert "has no arm “Z”" in cli("serve", TWELVE, "--control", "Z").err


def report_of(tab, label="Download the report"):
    return html.unescape(tab.download(label).decode())


def test_the_report_keeps_the_last_group_and_the_policies_of_another_page(serve, page, monkeypatch):
    monkeypatch.setattr("banditcore.whatif.model.MAX_RUNS", 3)
    serve(TWELVE)
    last = bc.analyze(bc.read_log(TWELVE)).summary.groups[-1].group
    tab = page(f"/what-if?log=twelve-experiments&group={last}&tried=moss").go("Overview")
    first = report_of(tab).split('<section class="group"')[1]
    assert f"<h2>{last}<" in first
    assert "<td>MOSS</td>" in first
    assert "<td>Thompson" not in first
    assert report_of(tab, f"Only ` {last} `").count('<section class="group"') == 1


def test_the_report_holds_a_fisher_view_with_its_window(page):
    tab = page("/paths?demo=drift&steps=2000,4000")
    (opening,) = re.findall("^From .*", tab.text, re.M)
    assert opening in report_of(tab).partition("As on the Paths page")[2].partition("<details")[0]


def test_with_dates_chosen_the_report_says_so_and_gives_the_pages_age(serve, page, tmp_path):
    serve(close_races(tmp_path / "log.csv", 1))
    tab = page("/overview?log=log&dates_until=2026-03-08&dates_exclude=2026-03-04")
    above_the_picture = report_of(tab).partition('<figure class="lifts"')[0]
    assert "Last row: 10 Mar 2026" in tab.text
    assert "Last row: 10 Mar 2026" in above_the_picture
    assert "This leaves out 4 Mar, and all after 8 Mar." in above_the_picture


def test_groups_with_metrics_of_their_own_each_name_theirs(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("banditcore.whatif.model.MAX_RUNS", 3)
    log, settings, out = (tmp_path / name for name in ("log.csv", "own.toml", "out.html"))
    log.write_text(
        "experiment,arm,visitors,conversions,errors\n"
        "shop,control,90000,5000,900\nshop,B,90000,6000,900\n"
        "api,control,90000,5000,900\napi,B,90000,5000,600\n"
    )
    settings.write_text('reward = "conversions"\n[groups.api]\nreward = "errors"\n')
    printout = cli("analyze", log, "--settings", settings).out
    assert re.search(r"Ship B +shop +conversions per visitor +B vs control +\+20%", printout)
    assert re.search(r"Ship B +api +errors per visitor \(lower is better\).* -33%", printout)
    assert "lower 0 higher" in printout
    assert cli("report", log, "--settings", settings, "-o", out).status == 0
    report = out.read_text("utf-8")
    assert sorted(re.findall(r'<section class="group" id="(.*?)"', report)) == [
        "group-0",
        "group-1",
    ]
