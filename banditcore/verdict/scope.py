"""What a verdict leaves out because its user said so."""

from banditcore.history.provenance import Reading
from banditcore.text.dates import moment_text, spans_text
from banditcore.text.names import listed


def scope_sentence(reading: Reading, group: str | None) -> str:
    """Such as "This leaves out 16 and 29 Dec." Empty where everything counts."""
    parts = []
    for cut in (each for each in reading.cuts if each.groups is None or group in each.groups):
        parts += [f"all before {moment_text(cut.since)}"] if cut.since else []
        parts += [spans_text(cut.exclude)] if cut.exclude else []
        parts += [f"all after {moment_text(cut.until)}"] if cut.until else []
    parts += [listed(reading.left_out_arms)] if reading.left_out_arms else []
    return f"This leaves out {', and '.join(parts)}." if parts else ""
