"""Bandit logs, the geometry of their beliefs, and a policy simulator."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from banditcore.errors import InputError as InputError
    from banditcore.families.beta.distance import distance_matrix as distance_matrix
    from banditcore.families.beta.distance import fisher_distance as fisher_distance
    from banditcore.families.beta.distance import geodesic as geodesic
    from banditcore.families.beta.distribution import entropy as entropy
    from banditcore.families.beta.metric import fisher_metric as fisher_metric
    from banditcore.families.beta.metric import fisher_speed as fisher_speed
    from banditcore.geometry.comparison import compare_arms as compare_arms
    from banditcore.geometry.paths import measure_paths as measure_paths
    from banditcore.history import History as History
    from banditcore.inference.best_arm import expected_loss as expected_loss
    from banditcore.inference.best_arm import probability_best as probability_best
    from banditcore.logs.options import Question as Question
    from banditcore.planning.results import plan as plan
    from banditcore.settings.applying import analyze as analyze
    from banditcore.settings.applying import read_log as read_log
    from banditcore.simulation.results import simulate as simulate
    from banditcore.simulation.scenario import Scenario as Scenario
    from banditcore.whatif.study import what_if as what_if

# Loaded on first use: numba and pandas take a second to import.
_HOMES = {
    "compare_arms": "geometry.comparison",
    "entropy": "families.beta.distribution",
    "distance_matrix": "families.beta.distance",
    "fisher_distance": "families.beta.distance",
    "geodesic": "families.beta.distance",
    "fisher_metric": "families.beta.metric",
    "fisher_speed": "families.beta.metric",
    "measure_paths": "geometry.paths",
    "analyze": "settings.applying",
    "History": "history",
    "Question": "logs.options",
    "read_log": "settings.applying",
    "InputError": "errors",
    "expected_loss": "inference.best_arm",
    "probability_best": "inference.best_arm",
    "plan": "planning.results",
    "Scenario": "simulation.scenario",
    "simulate": "simulation.results",
    "what_if": "whatif.study",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'banditcore' has no attribute {name!r}")
    return getattr(import_module(f"banditcore.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
