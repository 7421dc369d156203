import io
import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def write(tmp_path):
    def written(text, name="log.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return written


def test_a_state_file_is_described_and_survives_page_switches(page, write):
    states = [
        {"arm_id": arm, "alpha": 1 + step, "beta": 2, "step": step}
        for step in range(1, 4)
        for arm in ("007", "7")
    ]
    lines = [*map(json.dumps, states), "{broken"]
    tab = page("/upload").upload(write("\n".join(lines), "my state.jsonl"))
    assert "Read 6 rows of JSON Lines as states (α and β) of 2 arms" in tab.text
    skipped = pd.read_csv(io.BytesIO(tab.download("All skipped rows")))
    assert skipped.to_numpy().tolist() == [[7, "not valid JSON", "my state.jsonl", "{broken"]]

    assert "007" in json.dumps(tab.click("See the paths").charts)
    assert "banditscope analyze 'my state.jsonl'" in tab.go("Upload").text
    assert "Four shapes of log" in tab.click("Forget this log").text
    assert "my state" not in tab.go("Paths").text


def test_all_questions_are_answered_at_once_and_can_be_asked_again(page, write):
    log = "date,arm,views,clicks,orders\n2026-01-01,a,10,1,0\n2026-01-02,a,25,3,1\n"
    tab = page("/upload").upload(write(log))
    outcome, totals = tab.app.radio
    assert "Question 2 of 2" in tab.text
    assert list(outcome.proto.captions) == ["a 12.0% of 25", "a 4.0% of 25", "a 33.3% of 3"]
    outcome.set_value("orders")
    totals.set_value("counts a period")
    tab.click("Read it this way")
    assert "banditscope analyze log.csv --successes orders --no-cumulative" in tab.text
    assert "Question 1 of 2" in tab.click("Clear my answers").text


def test_an_answer_lapses_with_its_question(page, write):
    tab = page("/upload").upload(write("model,cost,correct\na,0.2,1\nb,0.3,0\n"))
    assert "Is less “cost” better" in tab.text
    tab.app.radio[0].set_value("correct")
    tab.click("Read it this way")
    assert "--reward correct" in tab.text and "--goal" not in tab.text


def test_a_threshold_is_typed_beside_its_answer(page, write):
    tab = page("/upload").upload(write("arm,reward\na,1\na,0\na,5\n"))
    tab.app.radio[0].set_value("successes, if above a threshold")
    tab.widget("A success is a reward above").set_value(2.5)
    assert "--threshold 2.5" in tab.click("Read it this way").text


def test_a_name_in_an_answer_stays_text(page, write):
    rows = "![](a),1,0\n![](a),0,1\n![](a),1,0\n"
    tab = page("/upload").upload(write(f"arm,**x**,:red[y]\n{rows}"))
    assert tab.app.radio[0].options[:4] == [
        f"` {name}, and {way} is better `"
        for name in ("**x**", ":red[y]")
        for way in ("more", "less")
    ]
    assert tab.app.radio[0].proto.captions[0].startswith("` ![](a)")


def pick(tab, **roles):
    for column, role in roles.items():
        tab.widget(column).set_value(tab.widget(column).options.index(role))
    return tab.click("Read again")


def metrics_log():
    rows = (f"{'AB'[n % 2]},{n % 3 // 2},{100 + n % 7},{n % 5},409,x{n % 4}\n" for n in range(200))
    return "variant,converted,latency_ms,stars,build,![a](b)\n" + "".join(rows)


def test_each_column_shows_its_values_and_role_or_why_it_is_unused(page, write):
    tab = page("/upload").upload(write(metrics_log()))
    for text in ("100, 101, 102", "less is better", "It is the same on every row.", "![a](b)"):
        assert text in tab.text
    found = [tab.widget(name).options[0] for name in ("converted", "latency_ms", "stars", "build")]
    assert found == [f"{role} (automatic)" for role in ("Reward", "Guardrail", "Spare", "Not used")]


def test_pickers_declare_guardrails_and_another_main_metric(page, write):
    tab = page("/upload").upload(write(metrics_log()))
    tab.widget("Harm allowed in latency_ms, in percent").set_value(7)
    pick(tab, stars="Guardrail: more is better", build="Ignore")
    assert "--guardrail latency_ms:lower:7% --guardrail stars:higher --ignore build" in tab.text
    pick(tab, latency_ms="Reward", stars="Covariate")
    assert "--reward latency_ms --covariate stars --ignore build" in tab.text
    assert "Less is better" in tab.text
    assert "Less is better" not in pick(tab, converted="Reward").text


def test_a_column_of_a_very_wide_file_can_be_found(page, write):
    header = ",".join(f"x{number}" for number in range(100))
    tab = page("/upload").upload(write(f"{header},arm,reward\n" + f"{'0,' * 100}a,1\n" * 3))
    assert "Showing 40 of 102 columns" in tab.text and tab.widget("reward")
    tab.set("Find a column", "x99")
    assert "--ignore x99" in pick(tab, x99="Ignore").text


def test_roles_can_be_corrected_and_a_new_drop_replaces_the_log(page, write):
    log = "arm,colour,shop,till,reward\na,red,x,1,1\nb,red,x,2,0\nc,blue,y,1,1\n"
    parts = [write(log, "log.1.csv"), write(log.replace("1,1", "1,0"), "log.2.csv")]
    tab = page("/upload").upload(*parts)
    assert "Read 6 rows of 2 CSV files" in tab.text
    pick(tab, colour="Arm", shop="Group", till="Group")
    assert "(“colour”) in 3 groups" in tab.text
    assert "--arm colour --group shop --group till" in tab.click("Read again").text
    assert "Read 3 rows of CSV as events (“reward”) of 3 arms" in tab.upload(parts[0]).text


def test_a_refused_file_can_be_corrected_or_forgotten(page, write):
    tab = page("/upload").upload(write("arm,views,clicks\na,10,1\n"))
    assert "the “Pulls” setting takes one column" in pick(tab, views="Pulls", clicks="Pulls").text
    assert "Read 1 row" in pick(tab, clicks="Automatic").text
    assert "could not be read" in pick(tab, arm="Ignore").text
    assert "Four shapes of log" in tab.click("Forget this log").text


def test_an_unusable_file_shows_the_format_and_the_sample_reads(page, write):
    tab = page("/upload")
    sample = tab.download("Download the sample").decode()
    tab.upload(write("Dear reader\nhello\n", "letter.txt"))
    assert "could not be read" in tab.text and '"arm_id": "A"' in tab.text
    assert "states (α and β) of 3 arms" in tab.upload(write(sample, "sample.jsonl")).text


def test_public_logs_give_their_expected_reading(shared_logs, page):
    tab = page("/upload")
    answers = sorted(shared_logs.glob("*/*.expected.csv"))
    assert len(answers) >= 8
    for answer in answers:
        stem = answer.name.removesuffix(".expected.csv")
        tab.upload(*(set(answer.parent.glob(f"{stem}.*")) - {answer}))
        if answer.parent.name == "captions":
            tab.click("Read it this way")
        expected = pd.read_csv(answer, dtype={0: str})
        expected = expected.rename(columns={"successes_funny": "successes"})
        found = pd.read_csv(io.BytesIO(tab.download("CSV")), dtype={"Arm": str, "Group": str})
        keys = list(found.columns[: found.columns.get_loc("Arm") + 1])
        expected = expected.set_index(list(expected.columns[: len(keys)])).sort_index()
        found = found.set_index(keys).sort_index()
        assert found.index.tolist() == expected.index.tolist()
        np.testing.assert_allclose(found[["Pulls", "Successes"]], expected[["pulls", "successes"]])


def test_a_quoted_name_with_a_comma_can_be_left_out(page, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text('arm,pulls,successes\nA,900,40\nB,900,50\nqa,9,1\n"10% off, now",20,2\n')
    visitor = page("/upload").upload(log)
    visitor.widget("Arms to leave out").set_value('"10% off, now", qa')
    assert "Left out “10% off, now” and “qa”: 29 pulls" in visitor.click("Read again").text
    assert "Left out “10% off, now” and “qa”: 29 pulls" in visitor.click("Read again").text


def test_the_questions_of_a_join_are_answered_in_one_go(page, write):
    days = pd.date_range("2026-05-04", periods=300, freq="2h")
    served = pd.DataFrame({"decision_id": range(300), "time": days, "arm": ["a", "b"] * 150})
    scored = served[:270:3].drop(columns="arm").assign(reward=[0, 1] * 45)
    scored["time"] += pd.to_timedelta([1, 1, 50] * 30, "h")
    files = write(served.to_csv(index=False), "d.csv"), write(scored.to_csv(index=False), "r.csv")
    tab = page("/upload").upload(*files)
    window, _ = tab.app.radio
    window.set_value(next(each for each in window.options if each.startswith("no limit")))
    assert "--window none --missing-as-zero" in tab.click("Read it this way").text
