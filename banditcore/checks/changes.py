"""How one arm differs from another, in the log's own words. Findings and verdicts share them."""

import math
import re
from typing import NamedTuple, Self

import numpy as np

from banditcore.decision.leaderboard import DIFFERENCES, LIFTS, Leaderboard
from banditcore.history.metrics import Metric
from banditcore.inference.lift import anytime_contrast
from banditcore.logs.vocabulary import Vocabulary, is_added_up, outcome_nouns
from banditcore.text.numbers import percent
from banditcore.text.rewards import difference_text, lift_span, mean_text, signed_text

_SOUNDS_OPEN = re.compile(r"8|1[18]\b")  # an 8%, an 11%


class Change(NamedTuple):
    """An arm against a reference on one metric. `lift` and `difference` come with their bounds."""

    metric: Metric
    words: Vocabulary
    lift: tuple[float, ...]
    difference: tuple[float, ...]
    means: tuple[float, float]

    @classmethod
    def of(cls, board: Leaderboard, arm: int, place: int = 0) -> Self:
        """Against the control, or else the runner-up. `place` is the metric's among the log's."""
        boards, reference = board.boards, board.reference
        posterior = boards.decision.estimates[place].posterior[board.place]
        if board.control is not None and not board.apart.any():  # already worked out
            columns = boards.metrics[place]
            found = [columns[name][board.place, arm] for name in (*LIFTS, *DIFFERENCES)]
        elif place == 0 and (arm, reference) == (board.leader, board.lead.rival):
            found = [*board.lead.lift, *board.lead.difference]
        else:
            contrast = anytime_contrast(posterior, np.array([reference]), board.standing.clock)
            found = [each[arm] for each in (*contrast.lift(), *contrast.difference())]
        values, means = tuple(map(float, found)), posterior.belief.mean[[arm, reference]].tolist()
        metric = boards.evidence.metrics[place]
        return cls(metric, board.words, values[:3], values[3:], (means[0], means[1]))

    @property
    def has_lift(self) -> bool:
        return all(map(math.isfinite, self.lift[:2]))

    def phrase(self, per: bool = True) -> str:
        """10% fewer sign-ups per visitor, or 12% lower latency_ms."""
        metric, is_up = self.metric, self.difference[0] > 0
        size = difference_text(abs(self.difference[0]), metric.is_amount)
        size = percent(abs(self.lift[0])) if self.has_lift else size
        if not is_added_up(metric):
            article = "" if metric.is_amount else "an " if _SOUNDS_OPEN.match(size) else "a "
            return f"{article}{size} {'higher' if is_up else 'lower'} {self.words.metric(metric)}"
        way = "more" if is_up else "fewer" if outcome_nouns(metric) else "less"
        return f"{size} {way} {self.words.metric(metric) if per else self.words.outcomes(metric)}"

    def interval(self) -> str:
        """-3.0% to +21%, or the same as a difference where a lift has no bound."""
        if self.has_lift:
            return lift_span(*self.lift[1:])
        scale, unit = (1, "") if self.metric.is_amount else (100, " points")
        low, high = (signed_text(scale * each, 3) for each in self.difference[1:])
        return f"{low} to {high}{unit}"

    def against(self) -> str:
        """4.6% against 4.1%, with the digits that tell them apart."""
        own, other = (mean_text(each, self.metric.is_amount) for each in self.means)
        if own == other and not self.metric.is_amount:
            own, other = (percent(each, 3) for each in self.means)
        return f"{own} against {other}"
