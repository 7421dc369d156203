"""The bandit as a whole, against the arm that was held out of it."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from banditcore.arrays import Floats
from banditcore.decision.decide import Decision, clock_of
from banditcore.decision.leaderboard import Leaderboard, over_control
from banditcore.text.names import quoted
from banditcore.text.numbers import percent
from banditcore.text.rewards import lift_span, lift_text, signed_text

_HOLDOUT = re.compile(r"((global|universal|the|control)[\W_]*)?h[oe]ld[\W_]*(out|back)", re.I)
_FILLER = re.compile(r"[\W_]*(arm|group|control|random|[a-z]?\d*%?)[\W_]*", re.I)


@dataclass(frozen=True)
class Holdout:
    """All other arms together, as they were served, against `arm`. Bounds hold at any look.

    `lift` and `difference` are each an estimate with its bounds. The first may be NaN.
    """

    arm: str
    lift: tuple[float, ...]
    difference: tuple[float, ...]
    metric: str  # in words
    sign: int

    @property
    def is_shown(self) -> bool:
        return self.difference[1] > 0 or self.difference[2] < 0

    def sentence(self) -> str:
        if all(map(math.isfinite, self.lift[:2])):
            size, span = percent(abs(self.lift[0])), lift_span(*self.lift[1:])
            change = lift_text(self.lift[0])
        else:
            change, low, high = (signed_text(each, 3) for each in self.difference)
            size, span = change.lstrip("+-"), f"{low} to {high}"
        holdout = "its holdout" if self.arm.lower() == "holdout" else quoted(self.arm)
        if not self.is_shown:
            return (
                f"The bandit cannot yet be told from {holdout}: the difference in {self.metric} is "
                f"{change} (95% interval: {span})."
            )
        verb = "beats" if self.sign * self.difference[0] > 0 else "does worse than"
        return (
            f"The bandit {verb} {holdout}, with {size} "
            f"{'higher' if self.difference[0] > 0 else 'lower'} {self.metric} "
            f"(95% interval: {span})."
        )

    def to_dict(self) -> dict[str, object]:
        names = [name + end for name in ("lift", "difference") for end in ("", "_low", "_high")]
        values = [each if math.isfinite(each) else None for each in (*self.lift, *self.difference)]
        figures = dict(zip(names, values, strict=True))
        return {"arm": self.arm, **figures, "sentence": self.sentence()}


def against_holdout(board: Leaderboard) -> Holdout | None:
    """None unless one arm is named as a holdout, and ran alongside the others."""
    named = [at for at, arm in enumerate(board.arms) if _is_holdout(arm)]
    if len(named) != 1 or len(board.arms) < 2:
        return None
    is_held = np.arange(len(board.arms)) == named[0]

    def pooled(values: Floats) -> Floats:
        return np.stack([values[..., is_held].sum(-1), values[..., ~is_held].sum(-1)], -1)

    whole = board.evidence
    evidence = replace(
        whole.map(pooled),
        arms=whole.arms[:, :2],
        logged=whole.logged.map(pooled),
        prior=None,
        belief=None,
    )
    if not (evidence.logged.pulls > 0).all():
        return None
    control, clock = np.zeros(1, np.int64), clock_of(evidence, [board.settings])
    found = Decision(evidence, control, clock).estimates[0]
    columns = over_control(found.posterior, control, found.comparison, clock)
    values = tuple(float(each[0, 1]) for each in columns.values())
    if math.isnan(values[3]) or not evidence.logged.sum(-1).varies.all():
        return None
    metric = board.words.metric(board.metric)
    return Holdout(board.arms[named[0]], values[:3], values[3:], metric, board.sign)


def _is_holdout(arm: str) -> bool:
    """A headline such as "Holdout juror speaks" is none."""
    found = _HOLDOUT.search(arm)
    rest = (arm[: found.start()], arm[found.end() :]) if found else ()
    return bool(found) and all(map(_FILLER.fullmatch, rest))
