from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.evidence.gather import evidence_of
from banditcore.reduce import reduce_log, spill


@pytest.fixture
def events():
    random, rows = np.random.default_rng(3), 3000
    seconds = np.sort(random.integers(0, 40 * 86_400, rows))
    return pd.DataFrame(
        {
            "timestamp": pd.Timestamp("2026-01-01") + pd.to_timedelta(seconds, unit="s"),
            "experiment": random.choice(["x", "y"], rows),
            "arm": random.choice(["007", "7", "=1+1", "'q"], rows),
            "reward": random.choice([0, 0.25, 1, np.nan], rows),
        }
    )


@pytest.fixture
def parts(events, tmp_path):
    paths = [tmp_path / f"part-{number}.csv" for number in range(3)]
    for number, path in enumerate(paths):
        events[number::3].to_csv(path, index=False)
    return paths


def counts_of(reduction):
    table = reduction.table.dropna(subset="period_pulls")
    return table.loc[:, :"missing_rewards"].copy()


@pytest.mark.parametrize(
    ("every", "periods"), [("6h", "6h"), ("day", "D"), ("1w", "W"), ("1mo", "M")]
)
def test_counts_match_pandas(events, every, periods):
    times = events.timestamp.dt
    starts = times.floor(periods) if periods == "6h" else times.to_period(periods).dt.start_time
    expected = events.groupby([starts, "experiment", "arm"]).reward.agg(["count", "sum", "size"])
    table = counts_of(reduce_log(events, every))
    table["arm"] = table.arm.str.removeprefix("'")
    table = table.set_index(["period", "group", "arm"]).sort_index()
    assert table.index.tolist() == expected.index.tolist()
    np.testing.assert_array_equal(table, expected.assign(size=expected["size"] - expected["count"]))


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "jsonl.zst", "parquet"])
def test_a_reduced_log_reads_back_with_no_options(cli, parts, tmp_path, totals, ending):
    output = tmp_path / f"counts.{ending}"
    assert cli("reduce", *parts, "--every", "1d", "--prior", "2,8", "-o", output).status == 0
    whole, reduced = bc.read_log(parts, prior=(2, 8)), bc.read_log(output)
    assert totals(reduced) == totals(whole)
    np.testing.assert_array_equal(reduced.beta[reduced.last], whole.beta[whole.last])
    missing = [[found.count for found in log.reading.anomalies] for log in (whole, reduced)]
    assert missing[0] == missing[1] != []


def test_the_first_stored_format_still_opens(totals):
    history = bc.read_log(Path(__file__).parent / "fixtures" / "reduced-1.csv")
    assert totals(history) == {"shop/007": (45, 5), "shop/=sum": (25, 3.5), "shop/Total": (30, 4)}
    assert history.prior_beta.tolist() == [8, 8, 8]
    assert [(found.arm, found.count) for found in history.reading.anomalies] == [("007", 3)]


def test_a_log_without_times_is_cut_by_rows(named):
    files = [
        named("arm,reward\na,1\na,0\nbad\na,1\n", "1.csv"),
        named("arm,reward\na,1\n", "2.csv"),
    ]
    reduction = reduce_log(files, "2")
    assert counts_of(reduction)[["step", "period_pulls"]].to_numpy().tolist() == [
        [2, 2],
        [4, 1],
        [6, 1],
    ]
    assert (reduction.skipped_count, reduction.skipped.examples()[0]["line"]) == (1, 4)


@pytest.mark.parametrize(
    ("every", "cause"), [("soon", "not a period"), ("0h", "not a period"), ("100", "with a unit")]
)
def test_a_bad_period_leaves_the_output_alone(cli, parts, every, cause):
    before = parts[1].read_bytes()
    result = cli("reduce", parts[0], "--every", every, "-o", parts[1], "--force")
    assert (result.status, parts[1].read_bytes()) == (2, before) and cause in result.err


def test_a_log_is_never_overwritten(cli, parts):
    assert "one of the logs" in cli("reduce", *parts, "--every", "1d", "-o", parts[0]).err


def test_a_cluster_of_two_workers_writes_the_same_bytes(cli, parts, tmp_path):
    distributed = pytest.importorskip("distributed")
    alone, together = tmp_path / "alone.csv", tmp_path / "together.csv"
    cli("reduce", *parts, "--every", "1h", "-o", alone)
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path),
    ) as cluster:
        address = cluster.scheduler_address
        cli("reduce", *parts, "--every", "1h", "-o", together, "--scheduler", address)
        assert cluster.scheduler.n_tasks == len(parts)
    assert together.read_bytes() == alone.read_bytes()


@pytest.fixture(params=["in memory", "on disk"])
def held(request, monkeypatch):
    if request.param == "on disk":
        monkeypatch.setattr(spill, "HELD_ROWS", 2500)


def test_repeated_event_ids_count_once_as_in_analyze(events, held, totals):
    events["event_id"] = np.where(events.index % 50, events.index.astype(str), "")
    retried, served_first = events[::7], events[1::9].assign(reward=np.nan)
    parts = [pd.concat([events, served_first]), retried]
    whole, reduction = bc.read_log(parts), reduce_log(parts, "1d")
    assert totals(bc.read_log(reduction.table)) == totals(whole)
    without_ids = [part.drop(columns="event_id") for part in parts]
    assert totals(whole) != totals(bc.read_log(without_ids, overlap="add"))
    reasons = whole.reading.skipped.to_frame().reason.value_counts()
    assert reduction.skipped_count == reasons["repeats an earlier row with the same event_id"]
    assert reduction.table.missing_rewards.sum() == reasons["reward is missing"]


def test_amounts_keep_their_spread_and_their_goal(cli, events, tmp_path):
    latency = np.random.default_rng(0).lognormal(5, 1, len(events))
    events.drop(columns="reward").assign(latency=latency).to_parquet(log := tmp_path / "log")
    result = cli("reduce", log, "--every", "1d", "--goal", "minimize", "-o", tmp_path / "out.csv")
    whole, reduced = bc.read_log(log, goal="minimize"), bc.read_log(tmp_path / "out.csv")
    assert reduced.goal == "minimize" and result.status == 0
    assert reduced.squares[reduced.last].sum() == pytest.approx((latency**2).sum())
    np.testing.assert_allclose(reduced.belief.sigma[reduced.last], whole.belief.sigma[whole.last])


def test_the_second_stored_format_still_opens(totals):
    history = bc.read_log(Path(__file__).parent / "fixtures" / "reduced-2.csv")
    assert totals(history) == {"fast": (30, 3300), "slow": (25, 7000)}
    assert history.squares[history.last].tolist() == [390_000, 2_100_000]
    assert (history.goal, set(history.records.segments)) == ("minimize", {"-old", "phone"})


@pytest.mark.parametrize("name", ["1", "2", "2-visitors", "2-steps"])
def test_an_earlier_releases_log_opens_whole_and_can_be_reduced_again(name):
    path = Path(__file__).parent / "fixtures" / f"reduced-{name}.csv"
    stored = pd.read_csv(path)
    again = reduce_log(path, "40000" if "step" in stored else "1mo").table
    for history in map(bc.read_log, (path, again)):
        assert history.pulls[history.last].sum() == stored.period_pulls.sum()
        assert history.successes[history.last].sum() == stored.period_successes.sum()
        assert history.reading.has_cohorts == ("dated_by" in stored)
        assert not history.reading.skipped.count and bc.analyze(history).bandits


def test_periods_that_a_later_date_could_not_split_are_pointed_out(events):
    notes = {every: " ".join(reduce_log(events, every).notes) for every in ("1d", "1w")}
    assert "cannot split" in notes["1w"] and "cannot split" not in notes["1d"]


def test_the_third_stored_format_still_opens(totals):
    history = bc.read_log(Path(__file__).parent / "fixtures" / "reduced-3.csv")
    analysis = bc.analyze(history)
    assert totals(history) == {"B": (12_227, 136), "control": (11_956, 429)}
    roles = dict(zip(analysis.metrics.metric, analysis.metrics.role, strict=True))
    assert roles == {"converted": "main", "revenue": "guardrail"}
    assert sum(each.count for each in history.reading.anomalies) == 3
    assert evidence_of(history).tables[0].traffic.sum((0, 1, 2)).tolist() == [3788, 3809]
    held = {(each.check, each.kind) for each in analysis.findings if each.undermines_ranking}
    assert held == {("visitors", "crossed")}


def verdict(history):
    found = bc.analyze(history).to_dict()["verdicts"][0]
    return found["leader"], found["action"]


def daily(rows):
    return pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(rows) * 14 // rows, unit="D")


def test_segments_are_kept_so_that_a_reversal_gets_the_same_verdict():
    """B is better on both devices, but mostly serves the one that converts less."""
    random, rows = np.random.default_rng(1), 40_000
    on_phone = random.random(rows) < 0.5
    is_b = random.random(rows) < np.where(on_phone, 0.85, 0.15)
    log = pd.DataFrame(
        {
            "date": daily(rows),
            "device": np.where(on_phone, "=phone", "desktop"),
            "arm": np.where(is_b, "B", "A"),
            "reward": random.random(rows) < np.where(on_phone, 0.05, 0.2) * np.where(is_b, 1.3, 1),
        }
    )
    whole, reduced = bc.read_log(log), bc.read_log(reduce_log(log, "1d").table)
    (found,), (expected,) = (evidence_of(each).tables for each in (reduced, whole))
    assert found.segments.tolist() == expected.segments.tolist()
    np.testing.assert_array_equal(found.main.sums, expected.main.sums)
    assert verdict(reduced) == verdict(whole)


@pytest.mark.parametrize("is_sticky", [True, False])
def test_visitors_are_counted_as_the_verdict_counts_them(held, is_sticky):
    random, rows = np.random.default_rng(2), 10_000
    visitor = random.integers(1000, size=rows)
    arm = visitor % 2 if is_sticky else random.integers(2, size=rows)
    taste = random.beta(0.3, 3, (1000, 2))
    log = pd.DataFrame(
        {
            "date": daily(rows),
            "user_id": visitor,
            "event_id": range(rows),
            "arm": arm,
            "reward": random.random(rows) < taste[visitor, arm] / (8 if is_sticky else 1),
        }
    )
    reduction = reduce_log(log, "1d")
    whole, reduced = bc.read_log(log), bc.read_log(reduction.table)
    for name in ("pulls", "sums"):
        found, expected = (
            getattr(evidence_of(each).tables[0].main, name).sum((0, 1, 2))
            for each in (reduced, whole)
        )
        np.testing.assert_allclose(found, expected, rtol=1e-9 if is_sticky else 0.05)
    assert reduction.table.period_pulls.sum() == rows
    assert evidence_of(reduced).tables[0].main.pulls.sum() < 0.7 * rows
    assert verdict(reduced) == verdict(whole)
    titles = [finding.title for finding in bc.analyze(reduced).findings]
    assert ("Each visitor counts once" if is_sticky else "Repeat visits are allowed for") in titles
    by_pull = bc.read_log(reduce_log(log, "1d", unit="").table)
    assert evidence_of(by_pull).tables[0].main.pulls.sum() == rows


def test_what_is_lost_is_said(events):
    assert "What-if" in " ".join(reduce_log(events.assign(propensity=0.25), "1d").notes)
