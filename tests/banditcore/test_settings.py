import io
import json
from inspect import signature
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import banditcore as bc
from banditcore import analysis
from banditcore.logs.options import OPTIONS
from banditcore.settings.stored import Settings

PINNED = Path(__file__).parents[1] / "reference" / "settings" / "version-1.toml"
BANNER, CART, SEARCH = "eu / banner", "us / “cart” v1.2", "us / search"
LOG = pd.DataFrame(
    [
        (f"2026-03-0{day}", *group.split(" / "), arm, 100, 20, 5)
        for day in range(1, 9)
        for group in (BANNER, CART, SEARCH)
        for arm in ("old", "new", "qa")
    ],
    columns=["date", "shop", "test", "arm", "visitors", "clicks", "orders"],
)


def file(text):
    return io.BytesIO(text.encode() if isinstance(text, str) else text)


def controls(result):
    return {each["group"]: each["control"] for each in result["verdicts"]}


def test_the_first_version_is_read_and_written_as_it_was_released():
    assert Settings.of(PINNED).to_toml() == PINNED.read_text("utf-8")
    result = bc.analyze(bc.read_log(LOG, settings=PINNED))
    counted = result.arms.groupby("group")[["pulls", "successes"]].sum()
    assert counted.loc[[BANNER, CART, SEARCH]].to_numpy().tolist() == [
        [900, 45],
        [1000, 50],
        [1500, 75],
    ]
    assert controls(result.to_dict()) == {BANNER: "new", CART: "old", SEARCH: "old"}
    assert result.tolerance == {BANNER: 0.002, CART: 0.01, SEARCH: 0.002}


def test_options_that_are_given_override_the_file():
    history = bc.read_log(LOG, settings=PINNED, successes="clicks", since="2026-03-03")
    assert history.group(BANNER).successes.max() == 20
    everywhere = bc.analyze(history, control="old").to_dict()
    assert set(controls(everywhere).values()) == {"old"}
    in_one = bc.analyze(history, control={SEARCH: "qa"}).to_dict()
    assert controls(in_one) == {BANNER: "new", CART: "old", SEARCH: "qa"}
    other = bc.analyze(history, settings=file('control = "new"')).to_dict()
    assert set(controls(other).values()) == {"new"}


def test_a_test_that_has_ended_is_named_and_stops_nothing():
    history = bc.read_log(LOG[LOG.shop == "us"], settings=PINNED)
    assert f"no group “{BANNER}”" in " ".join(history.reading.notes)
    assert controls(bc.analyze(history).to_dict()) == {CART: "old", SEARCH: "old"}


def test_every_option_is_a_key():
    for key in [*OPTIONS, *list(signature(analysis.analyze).parameters)[1:]]:
        with pytest.raises(bc.InputError, match=f"“{key}” takes"):
            Settings.of(file(f"{key} = [[true]]"))


def test_values_may_be_typed_as_people_type_them():
    text = "\ufeffsince = 2026-03-02\r\nexclude = [2026-03-04]\r\ncontrol = 2\r\nmax-age = '2d'\r\n"
    assert Settings.of(file(text + "window = 100\nthreshold = 3")).options == {
        **{"since": "2026-03-02", "exclude": ["2026-03-04"], "control": "2", "max_age": "2d"},
        **{"window": "100", "threshold": 3.0},
    }


@settings(max_examples=50, derandomize=True)
@given(st.text(), st.text())
def test_any_name_survives_the_file(group, arm):
    written = Settings({"arm": arm}, {group: {"control": arm}})
    assert Settings.of(file(written.to_toml())) == written


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('contrl = "a"', "“contrl” is not an option. Did you mean “control”"),
        ('[groups.x]\nwinner = "a"', r"In \[groups.x\] of .*“winner” is not an option"),
        ('[groups.x]\nencoding = "a"', "for the whole log. A group can set .*control"),
        ('[groups.v1.2]\ncontrol = "a"', "in quotes if it has a dot"),
        ('cumulative = "no"', "takes true or false, not 'no'"),
        ('tolerance = "1%"', "takes a number"),
        ('max_age = "1d"\nmax-age = "2d"', "set twice"),
        ("groups = 3", "must be a table"),
        ("version = 2", "Upgrade Banditscope"),
        ("control = a", r"not valid TOML: .*line 1"),
        ('control = "é"'.encode("cp1252"), "not UTF-8"),
        pytest.param("#" * 2**21, "over 1 MB", id="large"),
    ],
)
def test_a_bad_file_names_its_fault(text, cause):
    with pytest.raises(bc.InputError, match=cause):
        bc.read_log(LOG, settings=file(text))


def test_a_log_of_rewards_is_found_beside_the_settings(tmp_path):
    (tmp_path / "won.csv").write_text("decision_id\n1\n")
    (tmp_path / "own.toml").write_text('join = "won.csv"')
    served = pd.DataFrame({"decision_id": [1, 2], "arm": "a"})
    assert bc.read_log(served, settings=tmp_path / "own.toml").successes.max() == 1


def test_every_command_takes_the_file(cli, tmp_path):
    LOG.to_csv(log := tmp_path / "log.csv", index=False)
    result = json.loads(cli("analyze", log, "--settings", PINNED, "--json").out)
    assert controls(result) == {BANNER: "new", CART: "old", SEARCH: "old"}
    assert cli("report", log, "--settings", PINNED, "-o", tmp_path / "r.html").status == 0
    assert cli("what-if", log, "--settings", PINNED, "--only-group", "x").err.count("no group 'x'")

    (own := tmp_path / "own.toml").write_text(
        'reward = "won"\n[simulate]\nmeans = [0.1, 0.2]\npolicy = ["thompson", "ucb1"]\n'
        "runs = 2\nhorizon = 50\njson = true\n[plan]\nbasline = 1"
    )
    log.write_text("step,arm,won,clicked\n1,a,1,0\n2,a,1,0\n")
    cli("reduce", log, "--settings", own, "--every", "10", "-o", tmp_path / "small.csv")
    assert pd.read_csv(tmp_path / "small.csv").period_successes.tolist() == [2]
    typed = ["--means", "0.1,0.2", "--runs", "2", "--horizon", "50", "--json", "--policy", "ucb1"]
    assert cli("simulate", "--settings", own, "--policy", "ucb1").out == cli("simulate", *typed).out
    assert "“basline” is not an option of plan" in cli("plan", "--settings", own).err
    assert "no [simulate] table" in cli("simulate", "--settings", PINNED).err
    assert "once for each" in cli("serve", log, "--settings", own, "--settings", own).err


def test_each_group_counts_back_from_the_end_of_the_whole_log():
    text = 'cumulative = false\nsuccesses = "orders"\ngroup = "shop"\nsegment = "test"\n'
    log = LOG[(LOG.shop == "eu") | (LOG.date < "2026-03-08")]
    history = bc.read_log(
        log, settings=file(text + 'until = "end-2d"\n[groups.us]\nuntil = "end-3d"')
    )
    last_days = [str(history.group(shop).time.max())[:10] for shop in ("eu", "us")]
    assert last_days == ["2026-03-06", "2026-03-05"]
