import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import banditcore as bc
from banditcore.checks import Serving, run_checks
from banditcore.history import History
from banditcore.history.provenance import Reading
from banditcore.history.selection import select_dates
from banditscope.demos import DEMOS
from benchmarks.known_truth import equal_split, inverted, simulated, steady

RATES = [0.3, 0.25, 0.1]


def test_each_group_gets_its_own_findings_worst_first(told):
    runs = {
        "sound": simulated("thompson", RATES, 5_000, seed=1),
        "drifts": equal_split(steady((6_000, RATES), (6_000, [0.3, 0.25, 0.22])), seed=1),
        "tiny": equal_split(steady((3, RATES)), seed=1),
        "inverted": inverted(RATES, 3_000, seed=1),
    }
    table = pd.concat(run.events().assign(group=name) for name, run in runs.items())
    findings = told(table).findings
    assert [(each.group, each.kind) for each in findings] == [
        ("drifts", "change"),
        ("inverted", "inverted"),
        *((name, "silent") for name in ("tiny", "inverted", "sound")),
    ]
    log = bc.read_log(table)
    mixed = log.select(np.random.default_rng(1).permutation(len(log.arms)))
    assert [each.message for each in run_checks(mixed).findings] == [f.message for f in findings]


def test_one_state_an_arm_names_the_column_that_would_help(told):
    result = told(pd.DataFrame({"arm": ["A", "B"], "alpha": [30, 5], "beta": [70, 40]}))
    assert result.findings == []
    assert set(result.not_checked) == {"drift", "frozen", "starved", "allocation"}
    assert all("time or step column" in reason for reason in result.not_checked.values())


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("zozo/bts_men.csv", {}),
        ("zozo/random_men.csv", {}),
        ("vowpal-wabbit/dsjson_cb.json", {}),
        ("headlines/headline-experiment-impressions.csv", {"arm": "hed"}),
        ("buildlog/appended.jsonl", {}),
        ("buildlog/compacted.jsonl", {}),
    ],
)
def test_sound_public_logs_have_no_findings(shared_logs, file, options):
    assert run_checks(bc.read_log(shared_logs / file, **options)).findings == ()


@pytest.mark.parametrize(
    ("file", "options", "column"),
    [
        ("router/bandit_state.json", {}, "routing_metrics.total_tokens"),  # 390 against 887
        (
            "captions/601_summary_KLUCB.csv",
            {"arm": "target_id", "pulls": "count", "successes": "funny"},
            "somewhat_funny",
        ),
    ],
)
def test_sound_public_logs_with_a_column_that_truly_differs(shared_logs, file, options, column):
    (found,) = run_checks(bc.read_log(shared_logs / file, **options)).findings
    assert (found.severity, found.title) == ("note", f"“{column}” differs between the arms")


def test_a_sample_of_a_bandit_that_had_already_learned_is_not_audited(shared_logs):
    checkup = run_checks(bc.read_log(shared_logs / "zozo/bts_men.csv"), Serving())
    assert checkup.findings == ()
    assert "the bandit knew more than this log holds" in checkup.not_checked[-1].reason


amounts = st.sampled_from([0, 0, 0.5, 1, 2, 7.25, 40, 1_000, 1e6, 1e12])
rows = st.tuples(
    st.sampled_from("gh"), st.sampled_from("ABC"), st.integers(0, 30), amounts, amounts
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=250, phases=[Phase.generate])
@given(st.lists(rows, min_size=1, max_size=60), st.integers(0, 4), st.booleans())
def test_any_numbers_give_the_same_plain_findings_twice(rows, layout, dated):
    table = pd.DataFrame(rows, columns=["group", "arm", "step", "x", "y"]).sort_values("step")
    sums = table.groupby(["group", "arm"])[["x", "y"]].cumsum()
    columns, options = [
        ({"alpha": table.x + 0.01, "beta": table.y + 0.01}, {}),
        ({"alpha": sums.x + 1, "beta": table.y + 1, "pulls": sums.y}, {}),
        ({"pulls": table.x, "successes": table.y}, {"cumulative": False}),
        ({"pulls": table.x, "successes": table.y}, {"cumulative": True}),
        ({"pulls": sums.x + sums.y, "successes": sums.y}, {"cumulative": True}),
    ][layout]
    table = table.assign(**columns).drop(columns=["x", "y"])
    if dated:
        table["date"] = pd.to_datetime(table.pop("step") ** 2, unit="D", origin="2026-01-01")
    log = bc.read_log(table, totals_row="", overlap="add", **options)

    def as_text():
        findings = run_checks(log, Serving(floor=0.1, lag=2)).findings
        for series in (line for each in findings if each.evidence for line in each.evidence.series):
            assert np.isfinite(series.value).all()
            assert len(series.step) == len(series.value)
        return json.dumps([each.to_dict() for each in findings], allow_nan=False)

    text = as_text()
    assert text == as_text()
    assert "nan" not in text
    assert "inf%" not in text


@pytest.mark.parametrize("name", ["drift", "frozen", "starved", "allocation", "integrity"])
def test_a_fault_keeps_its_id_as_its_log_grows(name):
    demo = DEMOS[name]
    whole = demo.history()
    earlier = select_dates(whole, until=int(0.93 * whole.step.max()))
    before, after = (run_checks(log, demo.serving).findings for log in (earlier, whole))
    assert before[0].message != after[0].message or name == "integrity"
    assert [each.to_dict()["id"] for each in before] == [each.id for each in after]


def test_one_fault_in_two_groups_has_two_ids(told):
    events = inverted(RATES, 3_000, seed=1).events()
    first, second = told(pd.concat(events.assign(group=name) for name in "gh")).findings
    assert first.id != second.id


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(4))
def test_wild_changes_of_any_kind_give_plain_findings(seed):
    random = np.random.default_rng(seed)
    for _ in range(40):
        arms, days = random.integers(1, 6), random.integers(2, 25)

        def wild(values, days=days, arms=arms):
            """Each arm's value jumps now and then, alone or with the others."""
            drawn = random.choice(values, (days, random.choice([1, arms])))
            held = np.maximum.accumulate(np.arange(days) * (random.random(days) < 0.2))
            return np.broadcast_to(drawn[held], (days, arms)).ravel()

        pulls, squares = wild([0, 1, 30, 5_000, 10**9]), None
        sums = random.binomial(pulls, wild([0, 0.001, 0.05, 0.06, 0.5, 1]))
        if random.random() < 0.5:
            size = wild([[1, 1.2, 40, 1e-9], [-3, 0, 1, 1e6]][random.integers(2)])
            sums, squares = sums * size, sums * size**2
        step = np.arange(days).repeat(arms)
        log = History.from_counts(
            list("ABCDE"[:arms]),
            arm=np.tile(np.arange(arms), days),
            step=step,
            time=np.datetime64("2026-03-02", "us") + step * np.timedelta64(1, "D"),
            pulls=pulls,
            successes=sums,
            squares=squares,
            goal=random.choice(["maximize", "minimize"]),
            reading=Reading(random.choice(["counts", "totals"]), "", "time"),
        )
        findings = run_checks(log, Serving()).findings
        text = json.dumps([each.to_dict() for each in findings], allow_nan=False)
        assert not re.search(r"\b(nan|inf)\b", text)
        assert len({each.id for each in findings}) == len(findings)
        lines = [line for each in findings if each.evidence for line in each.evidence.series]
        assert all(np.isfinite(line.value).all() for line in lines)
