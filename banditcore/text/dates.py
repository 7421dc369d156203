"""The values of `since`, `until` and `exclude` as people say them."""

import re
from collections.abc import Sequence
from datetime import date

from banditcore.text.numbers import plural

MAX_SPANS = 4
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d)(:\d\d)?(?::\d\d(?:\.\d+)?)?)?")
_STEP = re.compile(r"-?[\d,.]+")


def moment_text(limit: str) -> str:
    """16 Dec, 16 Dec 09:30 or step 400."""
    if not (found := _MOMENT.fullmatch(limit)):
        return f"step {limit}" if _STEP.fullmatch(limit) else limit
    day = date.fromisoformat(found[1])
    clock = f" {found[2]}{found[3] or ':00'}" if found[2] else ""
    return f"{day.day} {day:%b}{clock}"


def spans_text(spans: Sequence[str]) -> str:
    """16 and 29 Dec, or 30 Nov to 2 Dec. Each span is FROM..TO, or one moment."""
    in_order = sorted(spans, key=lambda span: re.sub(r"\d+", lambda n: n[0].zfill(20), span))
    texts = [_span_text(span) for span in in_order[:MAX_SPANS]]
    if rest := len(spans) - len(texts):
        texts.append(plural(rest, "other span"))
    text = texts[0] if len(texts) == 1 else f"{', '.join(texts[:-1])} and {texts[-1]}"
    # A month is named once, after the last of its days.
    return re.sub(r" ([A-Z][a-z]{2})(?=(?:,| and| to) \d+ \1(?! \d))", "", text)


def _span_text(span: str) -> str:
    start, dots, end = span.partition("..")
    if not dots or start == end:
        return moment_text(start)
    if start and end:
        return f"{moment_text(start)} to {moment_text(end)}"
    return f"all from {moment_text(start)}" if start else f"all up to {moment_text(end)}"
