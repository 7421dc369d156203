"""What a verdict rests on that its user declared, and what could not be read."""

from banditcore.history import History
from banditcore.history.exclusion import in_group
from banditcore.logs.options import LogOptions
from banditcore.text.dates import moment_text, spans_text
from banditcore.text.names import listed
from banditcore.text.options import Message, Option


def scope_sentence(log: History, group: str | None, has_ended: bool) -> str:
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
    said += ["The test is taken to have reached its planned end."] if has_ended else []
    if cap := log.metric.cap:
        said.append(
            f"The largest {100 - cap.value:g}% of amounts are capped."
            if cap.is_percentile
            else f"Amounts are capped at {cap.value:,.15g}."
        )
    if unchecked := [each.name for each in reading.columns if each.is_unchecked]:
        said.append(f"No harm was looked for in {listed(unchecked, True, noun='column')}.")
    return " ".join(said)


def covariates_sentence(log: History) -> str:
    """Empty unless a column was taken for a covariate by its name alone."""
    given = LogOptions(covariate=log.reading.stated.get("covariate")).each("covariate")
    found = [name for name in (log.records.covariates if log.records else ()) if name not in given]
    if not found:
        return ""
    return Message(
        f"The estimates allow for {listed(found)}, taken to be from before the test. If an arm can "
        "change such a column, leave it out with ",
        Option("ignore", found[0]),
        ".",
    )
