"""From a plan to its test's verdict, as a visitor goes."""

import pandas as pd


def test_a_plans_settings_file_ends_its_test(tab, tmp_path):
    tab.open("/plan?arms=2&days=14&daily=12000&baseline=4%25&planned_end=on&starts=2026-03-02")
    assert "the last day (2026-03-15)" in tab.text
    (settings := tmp_path / "test.toml").write_bytes(tab.download("Settings for this test"))
    rows = [
        (day, arm, visitors := 5500 + 500 * (day.day % 3), round(visitors * rate))
        for day in pd.date_range("2026-03-02", periods=14)
        for arm, rate in {"control": 0.04, "B": 0.0426}.items()
    ]
    log = tmp_path / "log.csv"
    table = pd.DataFrame(rows, columns=["date", "variant", "visitors", "conversions"])
    table.to_csv(log, index=False)
    assert "Keep running." in tab.go("Upload").upload(log).go("Overview").text
    assert "Ship B." in tab.open("/upload").upload(log, settings).go("Overview").text
