"""Whether a table holds beliefs, and in which columns."""

import numpy as np

from banditcore.logs import names
from banditcore.logs.options import Question
from banditcore.logs.roles.columns import Columns
from banditcore.logs.tables.table import SAMPLE_ROWS, NotALog
from banditcore.text.options import Message, Option

BELIEFS = (("alpha", "beta"), ("mu", "sigma"))


def choose_belief(columns: Columns) -> bool:
    for pair in sorted(BELIEFS, key=columns.given.isdisjoint):
        is_given = not columns.given.isdisjoint(pair)
        if not is_given and columns.given.intersection(("reward", *names.OUTCOMES)):
            return False
        roles = list(pair)
        if pair[0] == "mu" and not columns.candidates("sigma"):
            roles[1] = next((role for role in ("variance", "sd") if columns.tiers(role)), "sigma")
        found = [columns.candidates(role) for role in roles]
        if all(found):
            if pair[0] == "mu" and not is_given and _has_own_rewards(columns):
                return False
            if not is_given and _are_settings(columns, [rivals[0] for rivals in found]):
                return False
            for role, rivals in zip(roles, found, strict=True):
                columns.choose_among(role, rivals, f"holds {role}")
            return True
        has_others = any(map(columns.tiers, ("reward", "pulls", "successes")))
        if is_given or (any(map(columns.tiers, pair)) and not has_others):
            lacking = Option(pair[bool(found[0])])
            cause = (
                f"A state file needs both {' and '.join(pair)}, and {columns.name} has only one."
            )
            advice = Message(" Name the other with ", lacking, ".")
            raise NotALog(f"{cause} {columns.listing}" + advice)
    return False


def _has_own_rewards(columns: Columns) -> bool:
    """Whether rewards beside μ and σ say more: they are rates, or the beliefs count no pulls."""
    has_pulls = bool(columns.tiers("pulls"))
    counted = [name for name in columns.candidates("successes") if not names.is_reward_sum(name)]
    rewards = list(filter(columns.is_numeric, columns.candidates("reward")))
    if not rewards or names.is_side_effect("reward", rewards[0]):
        return has_pulls and bool(counted)
    return not has_pulls or bool(counted) or columns.is_share(rewards[0])


def _are_settings(columns: Columns, pair: list[str]) -> bool:
    """Whether a supposed belief stays as it is, while rewards arrive beside it."""
    is_state = np.isfinite(columns.numbers(pair[0]))
    beliefs = columns.codes(pair)[is_state]
    arms = columns.codes(columns.keys("group", "arm"))[is_state]
    is_shared = len(beliefs) > 1 and bool((beliefs == beliefs[0]).all())
    for role in ("reward", "pulls"):
        rivals = [
            name
            for name in columns.candidates(role)
            if columns.is_numeric(name) and not names.is_side_effect("reward", name)
        ]
        values = columns.numbers(rivals[0])[is_state] if rivals else np.empty(0)
        if not (np.abs(values) > 0).any() or (role == "reward" and columns.tiers("pulls")):
            continue
        if role == "reward" and is_shared:
            columns.notes.append(f"“{pair[0]}” and “{pair[1]}” never change, so they are settings.")
            return True
        arm_count = len(np.unique(arms))
        never_moves = len(set(zip(arms, beliefs, strict=True))) == arm_count <= len(arms) / 10
        has_outcome = any(map(columns.tiers, ("reward", *names.OUTCOMES)))
        if (is_shared and has_outcome) or (role == "reward" and never_moves):
            roles = next(roles for roles in BELIEFS if pair[0] in columns.candidates(roles[0]))
            raise Question(
                f"“{pair[0]}” and “{pair[1]}” stay the same while rewards arrive. Are they "
                "settings, or beliefs that the bandit fails to update?",
                {
                    "settings: read the rewards": dict.fromkeys(roles, ""),
                    "beliefs": {roles[0]: pair[0]},
                },
            )
    return False


def separate_bandits(columns: Columns, owner: str) -> None:
    """`owner` is the column in which the log's writer tells its users' bandits apart."""
    if owner not in columns.free or "group" in columns.given or columns.options.rules_out("group"):
        return
    if columns.cardinality(owner) > 1 or columns.rows >= SAMPLE_ROWS:  # another may follow
        columns.taken["group"] = [owner, *columns.keys("group")]
