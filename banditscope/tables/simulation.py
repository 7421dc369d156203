"""A simulation's results as people read them, for page and terminal alike."""

import math

import pandas as pd

from banditcore.simulation.results import Simulation
from banditcore.simulation.sweep import Sweep
from banditcore.text.numbers import count, significant


def _give_or_take(mean: float, error: float) -> str:
    shown = significant(mean, 3)
    return shown if math.isnan(error) else f"{shown} ± {significant(error)}"


def results_table(simulation: Simulation) -> pd.DataFrame:
    def behind(row: dict[str, float], standing: str) -> str:
        if standing == "leader":
            return "leads"
        mean, low, high = (row[f"behind_{part}"] for part in ("leader", "low", "high"))
        if math.isnan(low):
            return significant(mean, 3)
        interval = f"({significant(low)} to {significant(high)})"
        return f"{significant(mean) if standing == 'behind' else 'too close to call'} {interval}"

    return pd.DataFrame(
        {
            "Policy": row["label"],
            "Total reward": significant(row["total_reward"], 3 + (row["total_reward"] >= 100)),
            "Oracle": significant(row["oracle_reward"], 3),
            "Regret": _give_or_take(row["regret"], row["regret_se"]),
            "Behind the leader": behind(row, row["standing"]),
            "On best arm": f"{row['best_arm_share']:.0%}",
            "Right pick": f"{row['right_pick']:.0%}",
        }
        for row in simulation.rows()
    )


def arms_table(simulation: Simulation) -> pd.DataFrame:
    """One row an arm. A policy's cell is its pulls of the arm, and its final estimate."""
    scenario = simulation.scenario
    columns: dict[str, object] = {"Arm": scenario.arms}
    if scenario.means:
        means = scenario.means if scenario.change == "none" else scenario.final_means
        columns["True mean"] = [
            f"{first:g}" if first == last else f"{first:g} → {last:g}"
            for first, last in zip(scenario.means, means, strict=True)
        ]
    for label, outcome in zip(scenario.labels, simulation.outcomes, strict=True):
        columns[label] = [
            f"{count(pulls)} ({'none' if math.isnan(estimate) else significant(estimate, 3)})"
            for pulls, estimate in zip(outcome.pulls, outcome.estimates, strict=True)
        ]
    return pd.DataFrame(columns)


def sweep_table(found: Sweep) -> pd.DataFrame:
    """One row a value. A policy's cell is its regret, with the 95% interval."""
    columns = {found.setting: [f"{value:,g}" for value in found.values]}
    for label, regrets, margins in zip(found.labels, found.regret, found.margin, strict=True):
        columns[label] = list(map(_give_or_take, regrets, margins))
    return pd.DataFrame(columns)
