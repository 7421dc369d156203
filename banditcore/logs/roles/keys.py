"""Which columns say whose a row is: its arm, its group and its segment."""

import re

import numpy as np
import pyarrow as pa

from banditcore.logs import names
from banditcore.logs.cells.numbers import distinct
from banditcore.logs.options import Question, column_question
from banditcore.logs.roles.columns import MAX_EXAMINED, Columns
from banditcore.logs.roles.event_types import event_types
from banditcore.logs.tables.table import SAMPLE_ROWS, NotALog

MAX_SEGMENTS = 100  # of those found unasked; with more, each is too thin to compare within
_MOST = 0.8
_VAGUE = len(names.NAMES["arm"]) - 1  # the tier of `version` and `name`
_ARM_WORDS = re.compile(
    "control|ctrl|baseline|original|holdout|champion|challenger|treatment|treated|exposed|test"
    "|experimental|experiment|variant|variation|version|arm|group|bucket|cell"
)
_ARM_LABEL = re.compile(rf"({_ARM_WORDS.pattern})+([a-z]|\d+)?|[a-d]")  # "Variant 2" or "B"
_ASSIGNED = re.compile(
    "group|condition|cond|bucket|cell|assign.*|treat|treated|trt|ab|abtest|split|ranker|strategy"
)
_MAX_ASSIGNED = 12
_MANY_TESTS = 20
_FEW_PULLS = 10  # an arm, from which no test could be decided
_CALENDAR = re.compile(
    r"(?i)\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|week|wk|[wq]\d|20\d\d|quarter)"
)


def choose_arm(columns: Columns) -> None:
    if "arm" in columns:
        return
    tiers = (
        [name for name in tier if not _holds_events(columns, name)] for tier in columns.tiers("arm")
    )
    rivals: list[str] = next(filter(None, tiers), [])
    tier = names.tier_of("arm", rivals[0]) if rivals else None
    if tier is None:
        rivals = _likely_arms(columns, _unnamed_arms(columns))
        is_alone = len(rivals) == 1 or names.plain(rivals[0]) == "group"
        is_alone &= names.plain(rivals[0]) == "group" or not names.tiers("group", rivals)
        if is_alone and _is_plainly_the_arm(columns, rivals[0]):
            columns["arm"] = rivals[0]
            return
        labelled = [name for name in rivals if has_arm_labels(columns.cells[name])]
        repeated = [name for name in rivals if 2 * columns.cardinality(name) <= columns.rows]
        if len(labelled) == 1 and labelled in (repeated, list(filter(names.may_name_arms, rivals))):
            columns["arm"] = labelled[0]
            return
        rivals.sort(key=lambda name: (name not in labelled, not names.may_name_arms(name)))
    elif tier > 1:
        if tier == _VAGUE:
            rivals += [name for name in _unexplained(columns) if not columns.is_numeric(name)]
        if names.plain(rivals[0]) == "name" and not _holds_pulls(columns):
            rivals = [name for name in rivals if name not in columns.candidates("group")]
        rivals = _distinct_rivals(columns, rivals + _rivals_by_value(columns, rivals))
    if tier is None or (tier > 1 and len(rivals) > 1 and not _agree(columns, rivals)):
        rivals += columns.workable("arm", rivals)
        raise column_question(f"Which column of {columns.name} names the arm?", "arm", rivals)
    columns["arm"] = rivals[0]


def _rivals_by_value(columns: Columns, named: list[str]) -> list[str]:
    """Beside an `item` or a `model`, another column may hold the control and the treatment."""
    is_labelled = has_arm_labels(columns.cells[named[0]])
    is_sure = is_labelled or names.is_surely_an_arm(named[0])
    is_vague = names.tier_of("arm", named[0]) == _VAGUE and _holds_pulls(columns)

    def is_rival(name: str) -> bool:
        if not is_sure and _holds_pulls(columns):
            is_named = _ASSIGNED.fullmatch(names.plain(name)) or names.may_name_arms(name)
            if is_named and (columns.is_binary(name) or not columns.is_numeric(name)):
                return True
            if is_vague and name in columns.unknown and columns.is_binary(name):
                return True
        if re.match("assigned|randomi[sz]ed", names.plain(name)) and not columns.holds_dates(name):
            return True
        return not is_labelled and has_arm_labels(columns.cells[name], not is_sure)

    others = [name for name in columns.free[:MAX_EXAMINED] if name not in named]
    # A label of each arm, such as its role, is no other way to split the rows.
    arms = columns.cardinality(named[0])
    others = [name for name in others if 1 < columns.cardinality(name) <= _MAX_ASSIGNED]
    return [name for name in filter(is_rival, others) if columns.cardinality(named[0], name) > arms]


def _is_plainly_the_arm(columns: Columns, name: str) -> bool:
    """A device or a weekday is ranked only if the user says so."""
    if columns.is_numeric(name) or names.tiers("segment", [name]):
        return False
    is_named = names.may_name_arms(name) or names.plain(name) in ("group", "id")
    # A bandit keeps beliefs about its arms, and a table with one row each is there to be ranked.
    is_listed = columns.cardinality(name, *columns.candidates("group")) == columns.rows
    has_beliefs = any(map(columns.tiers, ("alpha", "mu")))
    return is_named or is_listed or has_beliefs or has_arm_labels(columns.cells[name])


def _holds_events(columns: Columns, name: str) -> bool:
    """As `action` does where its values are `view` and `click`."""
    if not names.tiers("kind", [name]) or any(map(columns.tiers, names.MEASURES)):
        return False
    types = event_types(columns.cells[name], columns.options)
    return bool(types.decision.any() or types.success.any())


def has_arm_labels(cells: pa.Array, by_letters: bool = True) -> bool:
    """Whether a column has a value such as `control`, or both `A` and `B`."""
    texts = set(map(names.plain, distinct(cells)[0].to_pylist()))
    if not by_letters:
        return not texts.isdisjoint({"control", "ctrl"})
    return {"a", "b"} <= texts or any(len(text) > 1 for text in filter(_ARM_LABEL.fullmatch, texts))


def _holds_pulls(columns: Columns) -> bool:
    return bool(columns.tiers("reward")) and not _sums_up_arms(columns)


def _sums_up_arms(columns: Columns) -> bool:
    return any(map(columns.tiers, ("pulls", "failures", "alpha", "mu")))


def _agree(columns: Columns, rivals: list[str]) -> bool:
    groups = [name for name in columns.candidates("group") if name not in rivals]
    return columns.split_alike(rivals, within=groups)


def _distinct_rivals(columns: Columns, rivals: list[str]) -> list[str]:
    """Without a second name of one thing, such as `variant_name`, or what cannot be an arm."""
    by_thing: dict[str, str] = {}
    for name in rivals:
        by_thing.setdefault(re.sub("(?<=.)(id|name)$", "", names.plain(name)), name)
    first, *others = by_thing.values()
    # A label that hardly repeats, in a table whose arms do, is a note or a person's name.
    most = max(columns.rows / 2, 2 * columns.cardinality(first), 10)
    others = [name for name in others if 1 < columns.cardinality(name) <= most]
    keys = columns.keys("time", "step") + columns.candidates("group")
    # Where one name gives each row a place of its own, a coarser one only describes the arms.
    if _sums_up_arms(columns) and columns.cardinality(first, *keys) == columns.rows:
        others = [
            name
            for name in others
            if columns.cardinality(name, *keys) == columns.rows and name not in keys
        ]
    return [first, *others] if columns.cardinality(first) > 1 else [*others, first]


def _unexplained(columns: Columns) -> list[str]:
    """Filled columns that have no role, or a name that may also mean the arm."""
    vague = [name for name in columns.free if names.plain(name) in ("group", "id", "cohort")]
    return [name for name in dict.fromkeys(vague + columns.unknown) if columns.filled(name)]


def _unnamed_arms(columns: Columns) -> list[str]:
    """Likeliest first: `group`, then words, then the fewest values."""
    choices = _unexplained(columns)
    if all(map(columns.is_numeric, choices)):
        choices += columns.candidates("segment") if "segment" not in columns else []
    if not choices or columns.options.rules_out("arm"):
        cause = f"No column of {columns.name} names the arm."
        raise NotALog(f"{cause} {columns.listing}")
    few = min(_MAX_ASSIGNED, columns.rows / 10)  # prices or doses
    choices = [
        n for n in choices if columns.is_whole(n) or columns.cardinality(n) <= few
    ] or choices
    return sorted(
        choices,
        key=lambda name: (
            names.plain(name) not in ("group", "id"),
            columns.is_numeric(name),
            columns.cardinality(name) == 1 or 2 * columns.filled(name) < columns.rows,
            columns.cardinality(name),
        ),
    )


def _likely_arms(columns: Columns, choices: list[str]) -> list[str]:
    """Without dates, constants and what looks like a count. `experiment` may be the arm too."""
    has_words = not all(map(columns.is_numeric, choices))

    def is_label(name: str) -> bool:
        values = columns.cardinality(name)
        is_count = (
            columns.is_numeric(name) and not columns.is_id(name) and 2 * values > columns.rows
        )
        return values > 1 and not (is_count and has_words) and not columns.holds_dates(name)

    groups = [] if "group" in columns else columns.candidates("group")
    return list(filter(is_label, dict.fromkeys(choices + groups))) or choices


def choose_group(columns: Columns) -> None:
    if "group" in columns or columns.options.rules_out("group"):
        return
    if not columns.take("group"):
        tests = [name for name in filter(names.is_test_name, columns.free) if columns.filled(name)]
        # Unless it is another name for the arm.
        if (
            tests
            and columns.cardinality(columns["arm"], tests[0]) > columns.cardinality(tests[0]) > 1
        ):
            columns["group"] = tests[0]
        return
    # A context that differs on most pulls describes the visitor, not a separate bandit.
    is_features = columns.cardinality(columns["group"]) > max(_MANY_TESTS, columns.rows / 4)
    if is_features and _holds_pulls(columns) and names.plain(columns["group"]) == "context":
        columns.set_aside.add(columns.pop("group"))
    elif _names_items(columns, name := columns["group"]):
        raise Question(
            f"Each “{name}” has only a few rows for each arm. Is each a separate test?",
            {"one test: they are its items": {"group": ""}, "separate tests": {"group": name}},
        )


def _names_items(columns: Columns, group: str) -> bool:
    """As `test_id` does in an evaluation, where every arm answers each question once or twice."""
    tallies = [name for name in columns.candidates("successes") if not columns.is_binary(name)]
    if tallies or not _holds_pulls(columns):
        return False
    values = columns.cardinality(group)
    # The first rows of a long log hold only a few of each test's, unless it is sorted by test.
    is_sorted = np.count_nonzero(np.diff(columns.codes([group]))) < values
    is_thin = columns.rows < _FEW_PULLS * columns.cardinality(group, columns["arm"])
    return values > _MANY_TESTS and is_thin and bool(columns.rows < SAMPLE_ROWS or is_sorted)


def ask_about_tests(columns: Columns) -> None:
    """An unused column may name separate tests, whose arms must not be ranked together."""
    if "group" in columns or columns.options.rules_out("group"):
        return
    for name in columns.unknown:
        is_named = names.speaks_of_tests(name)
        is_label = not columns.is_numeric(name) or names.is_id(name)
        if (
            not (is_named or is_label)
            or names.describes_arms(name)
            or names.is_position(name) > is_named
        ):
            continue
        tests, arms = columns.codes([name]), columns.codes([columns["arm"]])
        test, arm = np.unique(np.c_[tests, arms], axis=0).T
        if not test.any() or np.mean(np.bincount(test) > 1) < _MOST:
            continue
        has_own_arms = (
            np.mean(np.bincount(arm) == 1) >= 2 / 3 and columns.filled(name) > _MOST * columns.rows
        )
        if is_named and has_own_arms:
            columns["group"] = name
            return
        # Counts that clash get a question with more answers, from `rows/repeats.py`.
        may_be_tests = names.may_name_tests(name)
        keys = columns.keys("arm", "segment", "time", "step")
        may_be_tests &= "reward" in columns or columns.cardinality(*keys) == columns.rows
        may_be_tests |= _follow_each_other(columns, name)
        if is_named or may_be_tests or (has_own_arms and not columns.holds_dates(name)):
            raise tests_question(name, "arms of its own" if has_own_arms else "several arms")


def tests_question(column: str, has: str) -> Question:
    return Question(
        f"Each “{column}” has {has}. Is each a separate test?",
        {"separate tests": {"group": column}, "one test: rank all arms": {"group": ""}},
    )


def _follow_each_other(columns: Columns, name: str) -> bool:
    """Whether each value has a stretch of time to itself, and is no name of that time."""
    texts = " ".join(distinct(columns.cells[name])[0][:3].to_pylist())
    if "time" not in columns or names.is_clock(name) or _CALENDAR.search(f"{name} {texts}"):
        return False
    values, times = columns.cardinality(name), columns.cardinality(columns["time"])
    changes = int(np.count_nonzero(np.diff(columns.codes([name]))))
    is_filled = columns.filled(name) == columns.rows and not columns.holds_dates(name)
    is_long = 2 * values <= times == columns.cardinality(name, columns["time"])
    return is_filled and is_long and changes < values and not names.marks_rows(name)


def group_states(columns: Columns) -> None:
    """Beliefs cannot be added up, so each segment of a state file is a bandit of its own."""
    if "group" not in columns and not columns.options.rules_out("group"):
        found = columns.candidates("state_group")
        varying = [name for name in found if columns.cardinality(name) > 1]
        if found:
            columns.taken["group"] = varying or found[:1]
    if "segment" in columns:
        columns.taken["group"] = columns.keys("group") + columns.taken.pop("segment")


def choose_segments(columns: Columns) -> None:
    if "segment" in columns:
        return
    chosen: list[str] = []
    for name in columns.candidates("segment"):
        is_few = columns.cardinality(*chosen, name) <= MAX_SEGMENTS
        if is_few and columns.filled(name) and not _renames_the_arms(columns, name):
            chosen.append(name)
    if chosen:
        columns.taken["segment"] = chosen


def _renames_the_arms(columns: Columns, name: str) -> bool:
    """Whether each arm has one value, blanks apart: its own name, or a label such as "treatment".

    Other values, such as devices, stay segments however well they go with the arms: the arms
    may then differ by their visitors alone.
    """

    def texts(column: str) -> list[str]:
        values, places = distinct(columns.cells[column])
        return [text.strip() for text in values.take(places).to_pylist()]

    keys = [*columns.keys("group"), columns["arm"], name]
    filled = {row for row in zip(*map(texts, keys), strict=True) if row[-1]}
    pairs = {(names.plain(arm), names.plain(value)) for *_, arm, value in filled}
    return len(filled) == len({row[:-1] for row in filled}) and all(
        _ARM_LABEL.fullmatch(value) or _ARM_WORDS.sub("", value) == _ARM_WORDS.sub("", arm)
        for arm, value in pairs
    )
