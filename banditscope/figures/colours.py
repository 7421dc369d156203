"""Further colours for a palette, each as unlike all before it as can be."""

from functools import cache

import numpy as np

from banditcore.arrays import Floats

_CHOSEN = 100  # past this many, every colour has a close neighbour anyway
_LUMINANCE = (0.135, 0.42)  # legible on a dark page and on a light one
_TO_LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
# Björn Ottosson's Oklab, in which equal distances look about equally different.
_TO_CONES = np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.63]])
_TO_OKLAB = np.array(
    [[0.2105, 0.7936, -0.0041], [1.978, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]
)


@cache
def further_colours(palette: tuple[str, ...]) -> list[str]:
    levels = np.arange(0, 256, 12, dtype=np.uint8)
    shades = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(-1, 3)
    luminance = _linear(shades / 255) @ _TO_LUMINANCE
    shades = shades[(_LUMINANCE[0] < luminance) & (luminance < _LUMINANCE[1])]
    shades = np.random.default_rng(0).permutation(shades)
    places = _oklab(shades / 255)
    taken = _oklab(np.array([list(bytes.fromhex(each[1:])) for each in palette]) / 255)
    nearest = np.linalg.norm(places[:, None] - taken, axis=2).min(axis=1)
    chosen = []
    for _ in range(_CHOSEN):
        chosen.append(nearest.argmax())
        nearest = np.minimum(nearest, np.linalg.norm(places - places[chosen[-1]], axis=1))
    return [f"#{each.tobytes().hex()}" for each in (*shades[chosen], *shades[nearest > 0])]


def _linear(rgb: Floats) -> Floats:
    return np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)


def _oklab(rgb: Floats) -> Floats:
    return np.cbrt(_linear(rgb) @ _TO_CONES.T) @ _TO_OKLAB.T
