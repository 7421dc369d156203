"""What `banditscope serve` was told about analysing its logs."""

import time
from datetime import UTC, datetime
from typing import Any

from banditcore.text.spans import seconds_in
from banditscope.dashboard.runtime.sources import Source

GIVEN: dict[str, Any] = {}


def analysis_options(source: Source) -> dict[str, Any]:
    """Keywords of `analyze`. A log grows old while its file stays the same, so they hold the time.

    That moves in steps of a hundredth of `max_age`, between which the analysis is reused.
    """
    given = dict(GIVEN) if source.kind == "log" else {}
    if (max_age := given.get("max_age", source.stored("max_age"))) is None or source.stored("now"):
        return given
    step = seconds_in(max_age, "max_age") / 100
    return {**given, "now": datetime.fromtimestamp(time.time() // step * step, UTC)}
