"""The rulings where arms cannot be compared yet. Each is None where it does not apply."""

from banditcore.decision.leaderboard import Leaderboard
from banditcore.text.rewards import mean_text
from banditcore.verdict import confounding
from banditcore.verdict.comparing import KEEP_RUNNING, TOO_EARLY, Ruling
from banditcore.verdict.phrases import best_on_evidence, estimate, name, nouns, record


def nothing_to_rank(board: Leaderboard) -> Ruling | None:
    if board.standing.ranked:
        return None
    words, overall = board.words, board.estimate.lifetime.totals.sum(-1)
    if overall.pulls <= 0 and (board.pooled or not board.is_amount):
        headline, advice = f"The log has no {words.pulls} yet.", "Check that they are being logged."
        return Ruling("none", "Nothing to decide yet", headline, advice)
    if overall.pulls > 0 and not overall.varies:
        pulls, (_, many) = words.counted(board.pulls.sum()), nouns(board)
        advice = "If you expected some by now, check that they reach the log."
        if board.is_amount:
            value = mean_text(float(overall.mean), True)
            headline = f"In {pulls}, {words.outcomes(board.metric)} has always been {value}."
            advice = "If you expected it to vary by now, check that it reaches the log."
        elif overall.mean < 0.5:
            headline = f"There have been no {many} in {pulls}."
        else:
            headline = f"There have been only {many} in {pulls}."
            advice = f"Check that {words.pulls} without one are logged too."
        return Ruling("continue", KEEP_RUNNING, headline, advice)
    if len(board.arms) > 1:
        return None
    low, high = (mean_text(board[f"anytime_{end}"][0], board.is_amount) for end in ("low", "high"))
    headline = f"{name(board, 0, True)} is the only {words.arm}, at {_level(board, 0)}."
    has = f"It has {record(board, 0)}, and its" if board.pulls[0] > 0 else "Its"
    advice = f"{has} average is probably between {low} and {high}."
    return Ruling("none", "Nothing to compare", headline, advice)


def led_by_prior(board: Leaderboard) -> Ruling | None:
    if not board.prior_driven[leader := int(board.standing.candidate)]:
        return None
    return Ruling(
        "continue",
        KEEP_RUNNING,
        f"{TOO_EARLY}{name(board, leader, True)} ranks first, but on {record(board, leader)}.",
        f"Its estimate of {_level(board, leader)} is mostly the prior.",
        (best_on_evidence(board),),
    )


def no_overlap(board: Leaderboard) -> Ruling | None:
    if not confounding.blocks_a_stop(board):
        return None
    return Ruling(
        "continue",
        "Serve them side by side",
        f"{name(board, board.leader, True)} leads at {_level(board, board.leader)}, but it was "
        f"{confounding.no_overlap_phrase(board)}.",
        "The difference could come from the days or the audience. Split the same traffic between "
        "them for a while.",
    )


def _level(board: Leaderboard, arm: int) -> str:
    return f"{estimate(board, arm)} ({board.words.metric(board.metric)})"
