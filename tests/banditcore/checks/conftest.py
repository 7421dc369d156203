from types import SimpleNamespace

import pytest

import banditcore as bc


@pytest.fixture
def told(tmp_path):
    """What the operator is told about a table, once it has been through a file."""

    def tell(table, served_by=None, floor=0.0, lag=0.0, control=None, delay=None, **options):
        path = tmp_path / "log.csv"
        table.to_csv(path, index=False)
        declared = {"served_by": served_by, "floor": floor, "lag": lag} if served_by else {}
        analysis = bc.analyze(
            bc.read_log(path, **options), control=control, delay=delay, **declared
        )
        findings = list(analysis.findings)
        return SimpleNamespace(
            findings=findings,
            kinds=[(each.kind, each.severity) for each in findings],
            warnings=[each for each in findings if each.reaches("warning")],
            not_checked={each.check: each.reason for each in analysis.not_checked},
            json=analysis.to_dict(),
        )

    return tell
