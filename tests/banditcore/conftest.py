import numpy as np
import pytest

from banditcore.history import History
from banditcore.history.provenance import Reading

START = np.datetime64("2026-03-02T00:00:00", "us")


@pytest.fixture
def events():
    """A history of single pulls, `minutes` apart where that is given."""

    def make(arm, reward, minutes=None, order="step", **more):
        step = np.arange(1.0, len(arm) + 1)
        time = minutes and START + np.arange(len(arm)) * np.timedelta64(int(60 * minutes), "s")
        return History.from_counts(
            list("ABCDEF"[: arm.max() + 1]),
            arm=arm,
            step=step,
            time=time,
            pulls=1,
            successes=reward,
            reading=Reading("events", "", order="time" if minutes else order),
            **more,
        )

    return make
