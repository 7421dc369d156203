import pytest

from banditcore.logs.limits import MB
from banditscope.dashboard.runtime import memory


@pytest.mark.parametrize(
    ("own", "limits"),
    [
        ("0::/", {"memory.max": 400}),
        ("0::/web.slice/app.service", {"web.slice/app.service/memory.max": 400}),
        ("0::/web.slice/app", {"web.slice/memory.max": 400, "web.slice/app/memory.max": None}),
        ("5:cpu:/x\n4:memory:/a/b", {"memory/a/b/memory.limit_in_bytes": 400, "x/memory.max": 1}),
        ("4:memory:/docker/hidden", {"memory/memory.limit_in_bytes": 400}),
    ],
)
def test_the_budget_follows_the_tightest_cgroup_above(monkeypatch, tmp_path, own, limits):
    for name, size in limits.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{size * MB if size else 'max'}\n")
    (tmp_path / "own").write_text(own + "\n")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    monkeypatch.delenv(memory.SETTING, raising=False)
    assert memory.budget() == 300 * MB
