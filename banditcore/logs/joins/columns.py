"""Which tables hold the decisions and which the rewards, and which of their columns a join uses."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.cells.ids import ids_of
from banditcore.logs.cells.numbers import LENIENT, as_text, distinct, read_numbers
from banditcore.logs.cells.times import clock_of
from banditcore.logs.options import Answers, LogOptions, Question
from banditcore.logs.roles.keys import has_arm_labels
from banditcore.logs.roles.meaning import in_both_directions
from banditcore.logs.tables.table import Table

EVERY_ROW = "any row"  # as the reward: each row of the second log is a success

_ID = re.compile(r"(?i:(^|[\W_])(id|key|uuid|guid|token))$|[a-z]I[dD]$")
_OWN_ID = re.compile(
    "(event|message|insert|reward|conversion|order|purchase|payment|transaction|refund|line|row)?"
    "(id|uuid|guid)"
)
_TIME = re.compile(r"(?i)time|date|day|[\W_](at|ts)$")
_OF_THE_REWARD = re.compile(r"(?i)reward|conver|click|purchas|order|observ|receiv|outcome")
_METRIC = re.compile(r"(?i)metric|goal")
_KIND = re.compile(r"(?i)metric|goal|(^|[\W_])(event|type|kind|status)([\W_]?(name|type))?$")
_MAX_KINDS = 12
_WHERE = " where "  # as in `value where metric=clicked`
_MINUS = " minus "  # as in `amount minus type=refund`
_PAID_BACK = re.compile(r"(?i)=.*(refund|charge.?back|return|revers)")


class Key(NamedTuple):
    of_decisions: str
    of_rewards: str

    @property
    def option(self) -> str:
        alike = names.plain(self.of_decisions) == names.plain(self.of_rewards)
        return self.of_decisions if alike else "=".join(self)


class Clock(NamedTuple):
    column: str
    kind: str  # as `clock_of` gives it


class Reward(NamedTuple):
    """`name` is the joined column's. With no `column`, each row that counts is a success."""

    name: str
    column: str | None = None
    kind_column: str | None = None  # only the rows that have `kind` in it count
    kind: str | None = None
    subtracts: bool = False  # instead, all rows count, and those of that kind are taken off


def find_column(table: Table, name: str | None) -> str | None:
    if not name or name in table.columns:
        return name or None
    return next((each for each in table.columns if names.plain(each) == names.plain(name)), None)


def arm_column(table: Table, options: LogOptions) -> str | None:
    if options.arm:
        return find_column(table, options.arm)
    return next(iter(names.candidates("arm", table.columns)), None)


def has_arm(table: Table, options: LogOptions) -> bool:
    return arm_column(table, options) is not None


def has_measure(table: Table, options: LogOptions) -> bool:
    """Whether the first rows hold rewards, counts or states."""
    sample = table.sample.columns
    filled = [name for name in sample if pc.any(pc.not_equal(as_text(sample[name]), "")).as_py()]
    given = (options.reward, options.successes, options.failures, options.rate, options.alpha)
    is_named = names.describes_an_arm(tuple(filled)) or bool(names.candidates("reward", filled))
    return is_named or any(find_column(table, name) in filled for name in given)


def split_by_kind(
    tables: list[Table], options: LogOptions
) -> tuple[list[Table], list[Table]] | None:
    """Decisions and rewards, where files that were given together are plainly those."""
    kinds = {_kind(table): table for table in tables}
    if len(kinds) != 2:
        return None
    ranked = _decisions_first(list(kinds.values()), options)
    if ranked is None:
        return None
    decisions, rewards = ranked
    # Decisions may have a measure of their own, such as a cost, beside rewards that name no arm.
    is_pair = has_only_costs(decisions, options) or looks_like_rewards(rewards, options)
    if has_measure(decisions, options) and (has_arm(rewards, options) or not is_pair):
        return None
    if not (options.on or key_choices(decisions, rewards)):
        return None
    if has_arm(rewards, options) and decisions.find_late_columns():
        return split_by_kind(tables, options)  # a part whose rewards merely start late
    of_decisions = [table for table in tables if _kind(table) == _kind(decisions)]
    return of_decisions, [table for table in tables if table not in of_decisions]


def _decisions_first(pair: list[Table], options: LogOptions) -> list[Table] | None:
    """The table of decisions and then that of rewards, or None if no sign tells them apart."""
    has_arms = any(_has_few_arms(table, options) for table in pair)
    is_bare = not (has_arms or any(has_measure(table, options) for table in pair))

    def signs(table: Table) -> tuple[int, ...]:
        """Strongest first. Each is larger for the table of decisions."""
        arm = arm_column(table, options)
        return (
            bool(options.arm and arm),
            not (has_arms or _OF_THE_REWARD.search(table.name)),
            # Decisions name an arm and no reward.
            _has_few_arms(table, options) - has_measure(table, options),
            is_bare and has_labels(table) + any(map(has_arm_labels, table.sample.columns.values())),
            # A reward's `target_id` may be its decision's id.
            has_only_costs(table, options) - 2 * _never_repeats(table, arm),
        )

    first, second = map(signs, pair)
    return None if first == second else pair if first > second else pair[::-1]


def _has_few_arms(table: Table, options: LogOptions) -> bool:
    """A column such as `Name`, which could name anything, must repeat as arms do."""
    arm = arm_column(table, options)
    return bool(
        arm and (options.arm or names.is_surely_an_arm(arm) or not _never_repeats(table, arm))
    )


def has_labels(table: Table) -> bool:
    """Whether some column holds a few words, as one of arms does."""
    return any(_kinds(table, name) and not holds_numbers(table, name) for name in table.columns)


def has_only_costs(table: Table, options: LogOptions) -> bool:
    """Whether its measures, such as a latency, are what serving took, and none was named."""
    measures = [name for tier in names.tiers("reward", table.columns) for name in tier]
    is_named = find_column(table, options.reward) is not None
    return bool(measures) and not is_named and all(map(names.is_lower_better, measures))


def looks_like_rewards(table: Table, options: LogOptions) -> bool:
    return has_measure(table, options) or any(
        map(_OF_THE_REWARD.search, [table.name, *table.columns])
    )


def _kind(table: Table) -> frozenset[str]:
    return frozenset(map(names.plain, table.columns))


def _never_repeats(table: Table, column: str | None) -> bool:
    """Whether too few of the first rows share a value for the column to name arms."""
    rows = len(table.sample.lines)
    values = len(distinct(table.sample.columns[column])[0]) if column else 0
    return rows > _MAX_KINDS and values > rows / 4


def _names_each_row(table: Table, column: str) -> bool:
    cells = table.sample.columns[column]
    is_unique = _MAX_KINDS < len(cells) < len(distinct(cells)[0])
    return is_unique and not (holds_numbers(table, column) or clock_of(cells, False))


def is_event_id(column: str) -> bool:
    return bool(names.candidates("event_id", [column]))


def has_own_id(rewards: Table, key: str) -> bool:
    """Whether a column other than the key, such as an order's id, tells the rewards apart."""
    ids = (name for name in rewards.columns if name != key and _ID.search(name))
    return any(_OWN_ID.fullmatch(names.plain(name)) for name in ids)


def key_choices(decisions: Table, rewards: Table) -> list[Key]:
    """Pairs of id columns, likeliest first: by their names, or else by the values they share."""

    def ids(table: Table) -> list[str]:
        labels = {
            name
            for role in ("arm", "group")
            for tier in names.tiers(role, table.columns)
            for name in tier
        }
        if table is rewards:
            labels = {name for name in labels if not _never_repeats(table, name)}
        ids = (name for name in table.columns if is_event_id(name) or _ID.search(name))
        return [name for name in ids if name not in labels]

    pairs = [Key(one, other) for one in ids(decisions) for other in ids(rewards)]
    shared = [key for key in pairs if "=" not in key.option]
    # In a database, `decision_id` of one table is `id` of the other, which has an `id` of its own.
    foreign = [key for key in pairs if key.of_decisions.lower() == "id" and key not in shared]
    foreign = [key for key in foreign if not find_column(decisions, key.of_rewards)]
    return sorted(
        shared + foreign or _keys_by_value(decisions, rewards),
        key=lambda key: (not is_event_id(key.of_rewards), key.of_rewards.lower() == "id"),
    )


def _keys_by_value(decisions: Table, rewards: Table) -> list[Key]:
    """Whole numbers overlap by chance, so their columns must also share a name."""

    def labels(table: Table) -> dict[str, set[str]]:
        cells = table.sample.columns
        return {
            name: set(ids_of(distinct(cells[name])[0]).to_pylist()) - {None}
            for name in table.columns[:25]
            if _never_repeats(table, name)
            and (_ID.search(name) or not names.is_known(name) or names.tiers("unit", [name]))
            and (holds_numbers(table, name) or not clock_of(cells[name], False))
        }

    of_rewards, found = labels(rewards), []
    for one, values in labels(decisions).items():
        is_text = not holds_numbers(decisions, one)
        for other, others in of_rewards.items():
            is_alike = names.plain(one) == names.plain(other) and all(map(str.isdigit, values))
            is_alike &= not _TIME.search(one)
            if (is_text or is_alike) and len(values & others) > min(len(values), len(others)) / 4:
                found.append(Key(one, other))
    return found


def choose_key(decisions: Table, rewards: Table, options: LogOptions) -> Key:
    if options.on:
        one, _, other = options.on.partition("=")
        found = []
        for table, name in ((decisions, one), (rewards, other or one)):
            if not (column := find_column(table, name)):
                listing = ", ".join(table.columns[:25])
                raise InputError(
                    f"{table.name} has no column “{name}” to join on. It has: {listing}."
                )
            found.append(column)
        return Key(*found)
    choices = key_choices(decisions, rewards)
    # Each file may give its own events an `event_id` or an `id`, and those would match by chance.
    is_own = [names.plain(key.of_rewards) in ("id", "eventid") for key in choices]
    sure = [key for key, own in zip(choices, is_own, strict=True) if not own]
    sure = [key for key in sure if is_event_id(key.of_rewards)]
    if len(sure) == 1:
        return sure[0]
    if len(choices) == 1 and choices[0].option.lower() != "id" and "=" not in choices[0].option:
        name = choices[0].of_decisions
        if is_event_id(name) or _ID.search(name) or not holds_numbers(decisions, name):
            return choices[0]
    others = [Key(name, name) for name in decisions.columns if find_column(rewards, name)]
    choices = choices or [key for key in others if not names.is_known(key.of_decisions)]
    # Row numbers would match by chance, while addresses or codes do not.
    if len(choices) == 1 and choices[0] in others and _names_each_row(decisions, choices[0][0]):
        return choices[0]
    choices = choices or [
        Key(one, other)
        for one in decisions.columns[:25]
        for other in rewards.columns[:25]
        if _ID.search(one) and _ID.search(other)
    ]
    if not choices:
        raise InputError(
            f"{decisions.name} and {rewards.name} share no column of ids, so no reward can be "
            "traced to its decision."
        )
    raise Question(
        f"Which column ties a reward in {rewards.name} to its decision in {decisions.name}?",
        {key.option: {"on": key.option} for key in choices},
    )


def choose_clock(table: Table, options: LogOptions, of_rewards: bool) -> Clock | None:
    if options.time == "":
        return None
    timely = [name for name in table.columns if _TIME.search(name)]
    # A log of rewards may carry the decision's time as well as its own.
    own = [name for name in timely if of_rewards and _OF_THE_REWARD.search(name)]
    known = names.candidates("time", table.columns) + names.candidates("step", table.columns)
    given = find_column(table, options.time)
    for column in [*own, *([given] if given else []), *known, *timely]:
        kind = clock_of(table.sample.columns[column], column in timely)
        if kind and (kind != "step" or column in (given, *known)):
            return Clock(column, kind)
    return None


def choose_reward(rewards: Table, used: set[str], options: LogOptions) -> Reward:
    if options.reward:
        return _named_reward(rewards, options.reward)
    free = [name for name in rewards.columns if name not in used and not _ID.search(name)]
    known = [name for name in free if names.candidates("reward", [name])]
    numeric = [name for name in dict.fromkeys(known + free) if holds_numbers(rewards, name)]
    numeric.sort(key=lambda name: names.is_id(name) or _is_serial(rewards, name))
    if plainly := [name for name in numeric if names.plain(name) == "reward"]:
        known = numeric = plainly
    kinds = [
        f"{column}={kind}"
        for column in free
        if column not in numeric and (column in known or _KIND.search(column))
        for kind in _kinds(rewards, column)
        if not plainly or _METRIC.search(column)
    ]
    if not kinds and len(known) == 1 and known[0] in numeric:
        return Reward(known[0], known[0])
    # A list of users has ids too, and is no list of successes.
    is_meant = options.join is not None or any(map(is_event_id, used))
    is_meant |= looks_like_rewards(rewards, options)
    if is_meant and not (kinds or known or numeric):
        return Reward("reward")
    refunds = list(filter(_PAID_BACK.search, kinds))
    net = [f"{column}{_MINUS}{kind}" for column in numeric[:1] for kind in refunds]
    answers: Answers = {name: {"reward": name, "goal": options.goal or "maximize"} for name in net}
    choices = [f"{column}{_WHERE}{kind}" for column in numeric[:1] for kind in kinds]
    answers |= {name: {"reward": name} for name in choices} | _directed(numeric, options)
    answers |= {f"each row with {kind} is a success": {"reward": kind} for kind in kinds}
    answers["every row is a success"] = {"reward": EVERY_ROW}
    if not options.goal:
        harm: Answers = {"every row is a harm": {"reward": EVERY_ROW, "goal": "minimize"}}
        is_likelier = not (numeric or kinds) and any(map(names.may_be_harm, rewards.columns))
        answers = harm | answers if is_likelier else answers | harm
    raise Question(f"What is the reward in {rewards.name}?", answers)


def _is_serial(table: Table, column: str) -> bool:
    """Whether it numbers the rows, as an invoice's number does."""
    values = np.sort(read_numbers(table.sample.columns[column], LENIENT).values)
    return len(values) > _MAX_KINDS and bool(
        np.median(np.diff(values)) == 1 == np.diff(values).min()
    )


def _directed(outcomes: list[str], options: LogOptions) -> Answers:
    answers = {name: {"reward": name} for name in outcomes}
    return in_both_directions(Question("", answers), options).answers


def ask_direction(reward: Reward, options: LogOptions) -> None:
    """For a column that the join chose, and is about to name as if the user had."""
    answers = _directed([reward.column], options) if reward.column and not options.reward else {}
    if len(answers) > 1:
        raise Question(f"Is less “{reward.column}” better, or more?", answers)


def _kinds(table: Table, column: str) -> list[str]:
    kinds = sorted(set(as_text(table.sample.columns[column]).to_pylist()) - {""})
    return kinds if 1 < len(kinds) <= _MAX_KINDS else []


def _named_reward(rewards: Table, name: str) -> Reward:
    if found := find_column(rewards, name):
        return Reward(found, found)
    if name == EVERY_ROW:
        return Reward(name)
    values, _, condition = name.rpartition(_MINUS if _MINUS in name else _WHERE)
    kinds, _, kind = condition.partition("=")
    column, kind_column = find_column(rewards, values), find_column(rewards, kinds)
    if kind and kind_column and (column or not values):
        return Reward(name, column, kind_column, kind, _MINUS in name)
    listing = ", ".join(rewards.columns[:25])
    raise InputError(f"{rewards.name} has no column “{name}” of rewards. It has: {listing}.")


def holds_numbers(table: Table, column: str) -> bool:
    values = read_numbers(table.sample.columns[column], LENIENT, allow_words=True).values
    return bool(np.isfinite(values).any())
