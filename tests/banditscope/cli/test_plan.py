import json
import tomllib

import pytest

import banditcore as bc


def test_json_is_what_python_gives(cli):
    options = "--baseline 4% --lift 15% --daily 9,000 --days 21 --design even --runs 50 --json"
    expected = bc.plan(baseline=0.04, lift=0.15, daily=9000, days=21, designs=["even"], runs=50)
    assert json.loads(cli("plan", *options.split()).out) == expected.to_dict()


def test_it_prints_a_recommendation_and_names_its_own_options(cli):
    out = cli("plan", "--designs", "even,thompson", "--days", 21, "--runs", 50).out
    assert out.startswith("Use an even split") and "raise --floor." in out
    assert "Even split ★" in out and "over 21" in out


def test_it_saves_its_settings_but_never_over_another_file(cli, tmp_path):
    path = tmp_path / "test.toml"
    options = "plan --days 14 --design even --planned-end --starts 2026-03-02 --save-settings"
    result = cli(*options.split(), path)
    assert result.status == 0 and f"Wrote {path}" in result.err
    saved = tomllib.loads(path.read_text())
    assert saved == {"version": 1, "design": "even", "ends": "2026-03-15"}
    assert "--force" in cli(*options.split(), path).err
    assert cli(*options.split(), path, "--force", "--goal", "minimize").status == 0
    assert tomllib.loads(path.read_text())["goal"] == "minimize"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--baseline 3", "give its spread as --sd"),
        ("--daily many", "daily must be a whole number"),
        ("--starts monday", "--starts takes a date"),
        ("--lift 5", "5 could mean 5% or 500%"),
    ],
)
def test_unusable_options_exit_with_2(cli, options, complaint):
    result = cli("plan", *options.split())
    assert result.status == 2 and complaint in result.err
