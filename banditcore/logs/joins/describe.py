"""The account of a join, in sentences."""

from banditcore.history.provenance import JoinSummary
from banditcore.logs.joins.window import NO_LIMIT
from banditcore.text.durations import duration
from banditcore.text.names import shortened
from banditcore.text.numbers import count, plural
from banditcore.text.options import Message, Option

_COMBINED = {
    "sum": "each decision's rewards are added up",
    "mean": "each decision's rewards are averaged",
    "max": "each decision's largest reward counts",
    "first": "each decision's first reward counts",
    "last": "each decision's last reward counts",
}


def sentences(join: JoinSummary) -> list[str]:
    return list(filter(None, (_rewards(join), _repeats(join), _decisions(join), _delays(join))))


def _rewards(join: JoinSummary) -> str:
    window = "no time limit" if join.window == NO_LIMIT else f"a window of {join.window}"
    examples = ", ".join(f"“{shortened(each)}”" for each in join.unmatched_ids)
    left_out = {
        "after the window": join.late,
        "before the decision": join.early,
        "for decisions that are held out": join.of_held_out,
        f"with an id of no decision, such as {examples}": join.unmatched,
        "with no readable reward or time, or of another kind": join.unusable,
    }
    reasons = "; ".join(f"{count(rows)} {reason}" for reason, rows in left_out.items() if rows)
    return (
        f"Joined {plural(join.counted, 'reward')} to {plural(join.decisions, 'decision')} by "
        f"“{join.on}”, with {window}.{f' Not counted: {reasons}.' if reasons else ''}"
    )


def _repeats(join: JoinSummary) -> str:
    if not join.repeated:
        return ""
    more = plural(join.repeated, "more reward")
    return Message(
        f"Those decisions have {more}, and {_COMBINED[join.combine]}. ",
        *("Change that with ", Option("combine"), "."),
    )


def _decisions(join: JoinSummary) -> str:
    said = []
    if join.held_out:
        end = "where the rewards stop, before the decisions do" if join.rewards_end_early else ""
        said.append(
            f"Held out: the last {plural(join.held_out, 'decision')}, whose window is still open "
            f"{end or 'at the end of the log'}."
        )
    if join.window == NO_LIMIT and not join.held_out and (not join.delays or join.delays[-1]):
        said.append("With no window, the latest decisions count before all their rewards are in.")
    if join.before_rewards:
        said.append(
            f"Held out: the first {plural(join.before_rewards, 'decision')}, made before any "
            "reward was logged."
        )
    if join.unanswered:
        meaning = "zero" if join.unanswered_as_zero else "missing"
        said.append(f"Counted as {meaning}: {plural(join.unanswered, 'decision')} with no reward.")
    return " ".join(said)


def _delays(join: JoinSummary) -> str:
    if not join.delays or not join.delays[-1]:
        return ""
    half, most, longest = (
        plural(delay, "step") if join.in_steps else duration(delay)
        for delay in (join.delays[50], join.delays[90], join.delays[100])
    )
    return f"Rewards' delays: median {half}, 90th percentile {most}, longest {longest}."
