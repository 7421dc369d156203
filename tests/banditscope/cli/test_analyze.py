import json
import re

import pytest

import banditcore as bc

HEALTHY = "arm,pulls,successes\nA,10000,470\nB,10000,510\n"


@pytest.fixture
def log(tmp_path):
    def write(text):
        (tmp_path / "log.csv").write_text(text)
        return tmp_path / "log.csv"

    return write


def test_it_prints_the_verdict_first_and_then_the_leaderboard(cli, log):
    ran = cli("analyze", log(HEALTHY), "--fail-on", "warning")
    assert ran.status == 0
    assert "B gets 8.5% more successes per pull than A" in ran.out
    assert re.search(r"Successes\n.* at risk\n.* per\nArm .* 10,000\n", ran.out)
    assert "Not checked" in ran.out


def test_json_is_what_the_library_gives(cli, log):
    path = log(HEALTHY)
    printed = json.loads(
        cli("analyze", path, "--json", "--tolerance", "0.00001", "--control", "A").out
    )
    assert printed == bc.analyze(bc.read_log(path), tolerance=1e-5, control="A").to_dict()
    assert printed["verdicts"][0]["action"] == "continue"


def test_fail_on_sets_the_status(cli, log):
    path = log("arm,pulls,successes\nA,100,470\nB,10000,510\n")
    assert cli("analyze", path).status == 0
    ran = cli("analyze", path, "--fail-on", "warning")
    assert ran.status == 1
    assert "(integrity)" in ran.out


GUARDED = (
    "variant,visitors,conversions,unsubscribes\n"
    "control,100000,5000,900\nB,100000,{},1800\nC,100000,5700,900\n"
)


@pytest.mark.parametrize("conversions", [4000, 6000])
def test_a_harm_trips_fail_on_whether_or_not_its_arm_leads(cli, log, conversions):
    ran = cli("analyze", log(GUARDED.format(conversions)), "--fail-on", "warning")
    assert ran.out.startswith("Ship C.") and ran.status == 1


def test_the_table_fits_a_terminal_and_says_which_arm_is_ruled_out(cli, log):
    out = cli("analyze", log(GUARDED.format(6000))).out
    (table,) = (part for part in out.split("\n\n") if "\nVariant  " in part)
    assert max(map(len, table.splitlines())) <= 100
    assert "B: ruled out, harms a guardrail" in out
    assert "The chances and risks are on conversions per visitor alone" in out


def test_names_cannot_steer_the_terminal(cli, log):
    ran = cli(
        "analyze", log("group,arm,pulls,successes\n\x1b[1mg,\x1b[2Jx,99,9\n\x1b[1mg,B,99,1\n")
    )
    assert "\\x1b[2Jx" in ran.out
    assert "\x1b" not in ran.out


@pytest.mark.parametrize(
    "options",
    [["--tolerance", "2"], ["--floor", "0.6"], ["--served-by", "thompson", "--lag", "-1"]],
)
def test_unusable_options_give_status_2(cli, log, options):
    ran = cli("analyze", log(HEALTHY), *options)
    assert (ran.status, ran.out) == (2, "")
    assert "banditscope:" in ran.err


def test_a_planned_end_is_offered_where_it_would_change_the_verdict(cli, log):
    path = log("variant,visitors,conversions\ncontrol,3000,840\nB,3000,936\n")
    assert "--ends end makes the verdict final" in cli("analyze", path).out
    final = cli("analyze", path, "--ends", "end").out
    assert final.startswith("Ship B.") and "--ends" not in final


def test_a_floor_may_be_a_percentage(cli, log):
    path = log(HEALTHY)
    assert cli("analyze", path, "--floor", "2%").out == cli("analyze", path, "--floor", "0.02").out
    assert cli("analyze", path, "--floor", "two", "--served-by", "thompson").status == 2
