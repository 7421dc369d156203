"""Every use of a part of Streamlit or Starlette that its makers do not publish.

List each such part in `PARTS`, so that a server without it refuses to start.
"""

import inspect
import pkgutil
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Any, NoReturn

from banditcore.errors import UnsupportedLibrary

TESTED_NUMBA = "0.68"

_CONTEXT = "streamlit.runtime.scriptrunner:ScriptRunContext"
_SESSION = "streamlit.runtime.app_session:AppSession"
PARTS = (
    "starlette.formparsers:MultiPartParser.spool_max_size",
    "streamlit.runtime:get_instance",
    "streamlit.runtime:Runtime._session_mgr",
    "streamlit.runtime.session_manager:SessionManager.list_sessions",
    "streamlit.runtime.scriptrunner:get_script_run_ctx",
    "streamlit.runtime.memory_uploaded_file_manager:MemoryUploadedFileManager.remove_file",
    f"{_CONTEXT}.context_info",
    f"{_CONTEXT}.page_script_hash",
    f"{_CONTEXT}.query_string",
    f"{_CONTEXT}.is_history_navigation",
    "streamlit.runtime.scriptrunner:RerunData",
    "streamlit.runtime.scriptrunner:RerunException",
    "streamlit.runtime.state:SafeSessionState.get_widget_states",
    "streamlit.proto.WidgetStates_pb2:WidgetStates",
    f"{_CONTEXT}.session_id",
    f"{_CONTEXT}.session_state",
    f"{_CONTEXT}.uploaded_file_mgr",
    f"{_SESSION}.session_state",
    f"{_SESSION}.shutdown",
)


def check() -> None:
    for part in PARTS:
        if not _exists(part):
            raise UnsupportedLibrary(part)
    # Importing numba would delay the home page, so the tested version is checked on first use.
    if not version("numba").startswith(f"{TESTED_NUMBA}."):
        import_module("banditcore.compiled")


def _exists(part: str) -> bool:
    module, _, path = part.partition(":")
    owner_path, _, name = path.rpartition(".")
    try:
        owner = pkgutil.resolve_name(f"{module}:{owner_path}")
    except (ImportError, AttributeError):
        return False
    if hasattr(owner, name):
        return True
    # An instance's attribute shows only as a name that the constructor uses.
    constructor = getattr(inspect.unwrap(owner.__init__), "__code__", None)
    return constructor is not None and name in constructor.co_names


def _context() -> Any:
    return pkgutil.resolve_name("streamlit.runtime.scriptrunner:get_script_run_ctx")()


def keep_uploads_in_memory() -> None:
    """Starlette would spool each upload over 1 MB to a temporary file."""
    pkgutil.resolve_name("starlette.formparsers:MultiPartParser").spool_max_size = sys.maxsize


def release_upload(file: Any) -> None:
    """Streamlit would keep its own hold on an uploaded file until the visitor leaves."""
    context = _context()
    context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)


def went_back() -> bool:
    """Whether this run follows the browser's Back or Forward button."""
    return bool(_context().is_history_navigation)


def values_sent() -> list[Any]:
    """What the browser's widgets hold. To be read before any of them is drawn."""
    return list(_context().session_state.get_widget_states())


def rerun_with(values: list[Any]) -> NoReturn:
    """Runs the page again as if the browser had just sent `values`, with their callbacks."""
    runner, context = import_module("streamlit.runtime.scriptrunner"), _context()
    states = pkgutil.resolve_name("streamlit.proto.WidgetStates_pb2:WidgetStates")(widgets=values)
    raise runner.RerunException(
        runner.RerunData(
            query_string=context.query_string,
            widget_states=states,
            page_script_hash=context.page_script_hash,
            context_info=context.context_info,
        )
    )


def sessions() -> set[Any]:
    """The visitors' sessions. Streamlit drops a closed tab's only when this list is read."""
    runtime = pkgutil.resolve_name("streamlit.runtime:get_instance")()
    return {info.session for info in runtime._session_mgr.list_sessions()}


def empty_session(session: Any) -> None:
    """Streamlit's main loop keeps hold of the last session, so dropping it is not enough."""
    session.shutdown()
    session.session_state.clear()
