"""What a verdict leaves out because its user said so, or because it could not be read."""

from banditcore.history import History
from banditcore.history.exclusion import in_group
from banditcore.text.dates import moment_text, spans_text
from banditcore.text.names import listed


def scope_sentence(log: History, group: str | None) -> str:
    """Such as "This leaves out 16 and 29 Dec." Empty where everything counts."""
    reading, parts = log.reading, []
    for cut in (each for each in reading.cuts if each.groups is None or group in each.groups):
        parts += [f"all before {moment_text(cut.since)}"] if cut.since else []
        parts += [spans_text(cut.exclude)] if cut.exclude else []
        parts += [f"all after {moment_text(cut.until)}"] if cut.until else []
    own = in_group(group, "")
    arms = [
        name.removeprefix(own)
        for name in reading.left_out_arms
        if name.startswith(own) or name.partition("/")[0] not in log.group_names or "/" not in name
    ]
    parts += [listed(arms)] if arms else []
    said = [f"This leaves out {', and '.join(parts)}."] if parts else []
    if unchecked := [each.name for each in reading.columns if each.is_unchecked]:
        said.append(f"No harm was looked for in {listed(unchecked, True, noun='column')}.")
    return " ".join(said)
