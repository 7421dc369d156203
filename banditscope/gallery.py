"""Draws the home page's pictures ahead of time, so that it need not wait for the kernels.

`python -m banditscope.gallery` rewrites them; a test fails when they are out of date.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import banditcore as bc
from banditcore.arrays import Floats
from banditcore.planning.presets import OPENING, PLAN_PRESETS
from banditcore.planning.setup import Setup
from banditcore.simulation.presets import PRESETS
from banditscope.demos import DEMOS
from banditscope.figures.paths import paths_figure
from banditscope.figures.plan import design_colour
from banditscope.figures.simulation import policy_colours
from banditscope.figures.style import Arms

FILE = Path(__file__).parent / "assets" / "gallery.json"
_WIDTH, _HEIGHT, _POINTS = 300, 90, 60


def gallery() -> dict[str, Any]:
    healthy = DEMOS["healthy"].history()
    chart = paths_figure(bc.measure_paths(healthy), range(len(healthy.arms)))
    return {
        "chart": json.loads(chart.to_json(validate=False)),
        "demo": {name: _beliefs(demo.history()) for name, demo in DEMOS.items()},
        "preset": {name: _regrets(preset.scenario) for name, preset in PRESETS.items()},
        "plan": {name: _decided(preset.settings) for name, preset in PLAN_PRESETS.items()},
    }


def _regrets(scenario: bc.Scenario) -> str:
    simulation = bc.simulate(scenario)
    steps = np.linspace(0, scenario.horizon, _POINTS)
    lines = [np.interp(steps, simulation.steps, each.curve, left=0) for each in simulation.outcomes]
    return _picture(np.array(lines), policy_colours(scenario))


def _decided(settings: dict[str, Any]) -> str:
    plan = bc.plan(Setup.of(**OPENING | settings))
    days = np.linspace(0, plan.setup.days - 1, _POINTS)
    lines = [np.interp(days, range(plan.setup.days), each.decided_by_day) for each in plan.designs]
    return _picture(np.array(lines), list(map(design_colour, plan.designs)), top=1)


def _beliefs(history: bc.History) -> str:
    """Each arm's rewards so far, on a root scale that keeps starved arms in sight."""
    steps = np.linspace(history.step.min(), history.step.max(), _POINTS)
    rows = map(history.rows, range(len(history.arms)))
    earned = history.successes if history.is_amount else history.alpha
    lines = [np.interp(steps, history.step[own], earned[own]) for own in rows]
    looks = Arms.of(history)
    return _picture(np.sqrt(lines), [looks[arm].colour for arm in range(len(lines))])


def _picture(lines: Floats, colours: Sequence[str], top: float | None = None) -> str:
    across = np.linspace(2, _WIDTH - 2, _POINTS)
    heights = np.interp(lines, [lines.min(), top or lines.max()], [_HEIGHT - 2, 2])
    strokes = "".join(
        '<polyline stroke="{}" points="{}"/>'.format(
            colour, " ".join(f"{x:.0f},{y:.1f}" for x, y in zip(across, up, strict=True))
        )
        for up, colour in zip(heights, colours, strict=True)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" fill="none" '
        f'stroke-width="2.2" stroke-linejoin="round" stroke-linecap="round">{strokes}</svg>'
    )


if __name__ == "__main__":
    FILE.write_text(json.dumps(gallery(), separators=(",", ":")) + "\n", "utf-8")
