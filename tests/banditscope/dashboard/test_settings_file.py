import tomllib

import pytest

import banditcore as bc
from banditscope.dashboard.runtime import served

LOG = "experiment,arm,visitors,clicks,orders\n" + "".join(
    f"{test},{arm},1000,{clicks},{clicks // 10}\n"
    for test in "xy"
    for arm, clicks in (("one", 100), ("two", 200))
)


@pytest.fixture
def write(tmp_path):
    def written(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return written


def test_settings_may_be_dropped_before_or_after_their_log(page, write):
    log, settings = write("log.csv", LOG), write("a.toml", 'successes = "orders"')
    tab = page("/upload").upload(settings)
    assert "Now drop the log" in tab.text
    assert "--successes orders" in tab.upload(log).text
    assert "One question" in tab.click("Clear my answers").text
    assert "--successes orders" in tab.upload(settings).text


def test_a_bad_file_can_be_set_aside(page, write):
    tab = page("/upload").upload(write("log.csv", LOG), write("a.toml", "sucesses = 1"))
    assert "Did you mean “successes”" in tab.text
    assert "One question" in tab.click("Clear my answers").text


def test_an_upload_cannot_name_a_file_of_the_servers(page, write):
    rewards = write("won.csv", "decision_id\n1\n")
    settings = write("a.toml", f"join = '{rewards}'")
    tab = page("/upload").upload(write("log.csv", "decision_id,arm\n1,a\n2,b\n"), settings)
    assert "could not be read" in tab.text and "Joined" not in tab.text


def test_what_is_chosen_on_other_pages_is_saved_too(page, write):
    text = 'successes = "orders"\n[groups.y]\ncontrol = "two"\ntolerance = 0.004'
    tab = page("/upload").upload(write("log.csv", LOG), write("a.toml", text))
    tab.go("Overview").set("Group", 1)
    assert tab.widget("Risk you can accept").value == 0.004
    tab.set("Group", 0).choose("Control", "one")
    saved = tomllib.loads(tab.go("Upload").download("Save my settings").decode())
    groups = {"x": {"control": "one"}, "y": {"control": "two", "tolerance": 0.004}}
    assert saved == {"version": 1, "successes": "orders", "groups": groups}


def test_each_served_log_has_its_own_settings_and_follows_them(monkeypatch, write):
    monkeypatch.setattr(served, "LOGS", {})
    files = [write("a.toml", 'successes = "orders"'), write("b.toml", 'successes = "clicks"')]
    served.add([write("a.csv", LOG), write("b.csv", LOG)], {}, files)
    assert [log.source().history.successes.max() for log in served.LOGS.values()] == [20, 200]
    write("a.toml", 'successes = "clicks"\ncontrol = "two"')
    assert served.LOGS["a"].source().analysis().to_dict()["verdicts"][0]["control"] == "two"


def test_judge_by_is_saved_and_comes_back(page, write):
    log = write("log.csv", LOG)
    tab = page("/upload").upload(log, write("a.toml", 'successes = "clicks"\ntolerance = 0.004'))
    tab.go("Overview").choose("Judge by", "orders")
    text = tab.go("Upload").download("Save my settings").decode()
    assert tomllib.loads(text) == {"version": 1, "successes": "clicks", "judge_by": "orders:higher"}
    saved = write("b.toml", text)
    assert "Now judged by “orders”" in page("/upload").upload(log, saved).text
    assert bc.read_log(log, settings=saved).metric.name == "orders"
    assert bc.read_log(log, settings=saved, successes="clicks").metric.name == "clicks"


@pytest.mark.parametrize("table", ["", "[groups.x]"])
@pytest.mark.parametrize("key", ["ignore", "exclude_arm"])
def test_what_the_settings_leave_out_may_be_gone(write, table, key):
    log, text = write("log.csv", LOG), f'successes = "orders"\n{table}\n{key} = ["gone"]'
    history = bc.read_log(log, settings=write("a.toml", text))
    assert "gone”, which this log does not have" in history.reading.notes[-1]
    assert len(bc.analyze(history).verdicts) == 2
    with pytest.raises(bc.InputError, match="gone"):
        bc.read_log(log, successes="orders", **{key: "gone"})
