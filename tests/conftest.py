import logging
from functools import partialmethod
from pathlib import Path
from types import SimpleNamespace

import pytest

from banditcore.interpreted import always_compile
from banditscope.cli import main
from tests.figure_schema import valid_figures  # noqa: F401

pytest.register_assert_rewrite("tests.visitor")
# Whatever the cache holds, the tests run machine code. test_interpreted.py compares Python with it.
always_compile()


@pytest.fixture(scope="session")
def shared_logs():
    folder = Path(__file__).parents[2] / "shared" / "logs"
    if not folder.is_dir():
        pytest.skip("the public logs are third-party data, and ../shared/logs is absent")
    return folder


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command in this process, and gives its `status`, `out` and `err`."""
    monkeypatch.setenv("BANDITSCOPE_TRACEBACK", "1")

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def page(monkeypatch):
    """Opens an address of the dashboard as a new visitor, in this process and with no browser."""
    from streamlit.runtime.scriptrunner import ScriptRunner

    import app
    from banditscope import warmup
    from tests.visitor import Visitor

    # AppTest would only define the script's `st.App`. A server calls its entry point.
    start = partialmethod(ScriptRunner.__init__, script_entrypoint=app.main)
    monkeypatch.setattr(ScriptRunner, "__init__", start)
    # Work that a server does ahead of need would run on into later tests.
    monkeypatch.setattr(warmup, "begin", lambda: None)
    monkeypatch.setattr("banditscope.dashboard.runtime.analyses._prepare", lambda source: None)
    # AppTest would search every installed package for components, once for each visitor.
    monkeypatch.setattr("streamlit.components.v2.manifest_scanner.scan_component_manifests", list)
    # AppTest sets a session up outside any script, which Streamlit would warn of each time.
    context_log = logging.getLogger("streamlit.runtime.scriptrunner_utils.script_run_context")
    monkeypatch.setattr(context_log, "disabled", True)
    return lambda address: Visitor(app.__file__).open(address)
