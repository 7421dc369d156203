"""The dashboard, the report and the command line, and each page's main figure as one call."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from banditscope.figures.fisher import plot_curves as plot_curves
    from banditscope.figures.fisher import plot_distances as plot_distances
    from banditscope.figures.fisher import plot_paths as plot_paths
    from banditscope.figures.main import plot_lifts as plot_lifts
    from banditscope.figures.main import plot_overview as plot_overview
    from banditscope.figures.main import plot_plan as plot_plan
    from banditscope.figures.main import plot_simulation as plot_simulation
    from banditscope.figures.main import plot_what_if as plot_what_if

# Loaded on first use, so that `--help` and the home page do not wait for numba and pandas.
_HOMES = {
    **dict.fromkeys(("plot_lifts", "plot_overview", "plot_what_if"), "main"),
    **dict.fromkeys(("plot_simulation", "plot_plan"), "main"),
    **dict.fromkeys(("plot_paths", "plot_distances", "plot_curves"), "fisher"),
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'banditscope' has no attribute {name!r}")
    return getattr(import_module(f"banditscope.figures.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
