"""What the browser needs to play a window through, without asking the server for each frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from banditcore.arrays import Floats
from banditcore.geometry.comparison import Comparison, Part, compare_arms
from banditcore.geometry.paths import Paths
from banditcore.learning.sentences import when
from banditscope.figures import distances
from banditscope.figures.path_scene import PathScene
from banditscope.figures.paths import SHADE_COLOURS
from banditscope.figures.style import GUIDE

Film = dict[str, Any]

MAX_FILMED_ARMS = 100  # on a heatmap
_MOMENTS, _MAX_PAIRS = 150, 40_000


def _moments(paths: Paths, since: float, until: float, most: int) -> Floats:
    """The steps that a film passes at equal intervals: slowly at first, where beliefs move most."""
    clock = paths.clock
    first, last = clock.place(clock.clip(since, until))
    share = np.linspace(0, 1, most) ** (2 if np.isinf(since) else 1)
    places = np.arange(first, last + 1) if last - first < most else first + (last - first) * share
    return clock.steps[np.unique(np.round(places).astype(int))]


def paths_film(scene: PathScene) -> Film:
    """Each point has the moment at which its arm gets there, as a place in `captions`."""
    history = scene.paths.history
    steps = _moments(scene.paths, scene.since, scene.until, _MOMENTS)
    tracks: list[Film] = []
    for arm, (rows, heat) in scene.tracks.items():
        x, y = (
            scale.plotted(each)
            for scale, each in zip(scene.scales, scene.points(rows), strict=True)
        )
        tracks.append(
            {
                "label": scene.looks[arm].part("name"),
                "colour": scene.looks[arm].colour,
                "x": x.tolist(),
                "y": y.tolist(),
                "moments": np.interp(history.step[rows], steps, np.arange(len(steps)))
                .round(3)
                .tolist(),
                "shades": scene.shades(heat).tolist(),
            }
        )
    captions = [when(scene.paths, step) for step in steps]
    colours = SHADE_COLOURS[scene.colouring]
    return {"captions": captions, "tracks": tracks, "colours": colours, "leader": GUIDE}


def heatmap_film(
    paths: Paths,
    comparison: Comparison,
    places: Sequence[int],
    part: Part,
    since: float,
    until: float,
) -> Film:
    """A matrix for each caption, in the order of `places`. None where an arm has yet to join."""
    count = len(places)
    steps = _moments(paths, since, until, int(np.clip(2 * _MAX_PAIRS // count**2, 8, _MOMENTS)))
    arms = comparison.arms[list(places)]
    frames = np.full((len(steps), count, count), np.nan)
    for frame, step in zip(frames, steps, strict=True):
        then = compare_arms(paths.history, arms.tolist(), until=step, ruler=comparison.ruler)
        present = np.flatnonzero(np.isin(arms, then.arms))
        own = np.searchsorted(then.arms, arms[present])
        frame[np.ix_(present, present)] = then.part(part)[np.ix_(own, own)]
    middle = distances.middle_distance(comparison)
    decimals = max(2 - int(np.floor(np.log10(middle))), 2)  # Euclidean distances may all be tiny
    return {
        "captions": [when(paths, step) for step in steps],
        "decimals": decimals,
        "cells": np.where(np.isfinite(frames), frames.round(decimals), None).tolist(),  # type: ignore[call-overload]
        "middle": middle,
        "colours": distances.CELL_COLOURS,
        "ink": distances.CELL_INK if count <= distances.MAX_NUMBERED else None,
    }
