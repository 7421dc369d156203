"""Arms and groups by name. Ids are text: `007`, `7` and `NA` are three arms."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from statistics import median

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from banditcore.arrays import Floats, Integers
from banditcore.errors import InputError
from banditcore.logs import limits
from banditcore.logs.cells.numbers import MISSING, as_text, distinct, is_text
from banditcore.logs.options import Question
from banditcore.text.names import listed
from banditcore.text.options import Message, Option

ArmName = tuple[str, str]  # group and arm; empty where there is none

_MAX_PACKED = 64  # bytes of an id that is hashed as words
_NAMED_VISITORS = 3  # of each batch
# `NA` is left out, as North America.
_NULL_NAME = re.compile(r"(?i)[(<]?(null|none|nil|nan|undefined|#?n/a|not set)[>)]?|<na>|\\n|-")
_RARE_SHARE = 0.5  # of a typical name's traffic: an arm that is really called None has its share
_WHOLE_AS_FLOAT = re.compile(r"(-?\d+)[.,]0+")
_TEST_AND_ARM = (
    re.compile(r"(.*[^:|\s])\s*[:|]+\s*([^:|]+)"),
    re.compile(r"(?i)(.*?[^\W_])[\W_]+((?:control|treatment|variant|variation)[ _-]?\w?|[a-d])"),
)
_MAX_SPLIT_LENGTH = 200
_LIKE_SHARE = 0.75


def read_ids(arms: pa.Array, groups: list[pa.Array]) -> tuple[list[ArmName], Integers]:
    """The names that a batch uses, and each row's place among them."""
    arm_names, places = _spellings(arms)
    if not groups:
        return [("", name) for name in arm_names], places
    group_names, group_places = read_labels(groups)
    places, pairs = _pairs(group_places, places, len(arm_names))
    return [(group_names[group], arm_names[arm]) for group, arm in pairs], places


def read_labels(columns: list[pa.Array]) -> tuple[list[str], Integers]:
    """Several columns as one, such as `shop / phone`. Empty where all of them are."""
    labels, places = _spellings(columns[0])
    for texts, others in map(_spellings, columns[1:]):
        places, pairs = _pairs(places, others, len(texts))
        labels = [f"{labels[a]} / {texts[b]}" if labels[a] or texts[b] else "" for a, b in pairs]
    return labels, places


def _pairs(first: Integers, second: Integers, size: int) -> tuple[Integers, list[tuple[int, int]]]:
    places, pairs = pd.factorize(first.astype(np.int64) * size + second)
    return places, [divmod(pair, size) for pair in pairs.tolist()]


def _spellings(column: pa.Array) -> tuple[list[str], Integers]:
    texts, places = distinct(column)
    spellings = [text.strip().strip("\0\ufeff") for text in texts.to_pylist()]
    return [unicodedata.normalize("NFC", text) for text in spellings], places


class ArmIndex:
    """Numbers the arms of a log as they are met."""

    def __init__(self, role: str = "arm") -> None:
        self.role = role
        self.numbers: dict[ArmName, int] = {}

    def number(self, names: list[ArmName], places: Integers) -> Integers:
        lookup = np.zeros(len(names), np.int32)
        for place in np.flatnonzero(np.bincount(places, minlength=len(names))).tolist():
            lookup[place] = self.numbers.setdefault(names[place], len(self.numbers))
        if len(self.numbers) > limits.ARMS:
            raise InputError(
                Message(
                    f"The log has more than {limits.ARMS:,} {self.role}s, which is the limit. "
                    "Check that ",
                    Option(self.role),
                    " and ",
                    Option("group"),
                    " name the right columns.",
                )
            )
        return lookup[places]


def natural(text: str) -> tuple[list[str | int], str]:
    """A sort key under which `arm 2` comes before `arm 10`."""
    parts = re.split(r"([0-9]{1,30})", text.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], text


def without_nulls(name: ArmName) -> ArmName:
    group, arm = ("" if _NULL_NAME.fullmatch(part) else part for part in name)
    return group, arm


def split_name(name: ArmName) -> ArmName:
    """`price:low` is the arm `low` of the test `price`."""
    group, arm = name
    for pattern in _TEST_AND_ARM if len(arm) <= _MAX_SPLIT_LENGTH else ():
        if found := pattern.fullmatch(arm):
            return f"{group} / {found[1]}" if group else found[1], found[2]
    return name


def ask_about_joined_names(names: list[ArmName]) -> None:
    """A store with one key for each arm keeps the test's name in that key."""
    if any(group or split_name((group, arm)) == (group, arm) for group, arm in names):
        return
    tests = Counter(split_name(name)[0] for name in names)
    if len(tests) > 1 and 2 * sum(arms > 1 for arms in tests.values()) > len(tests):
        raise Question(
            f"The arms' names start with {listed(list(tests), noun='name')}. "
            "Is each of those a separate test?",
            {"separate tests": {"split_arms": True}, "one test": {"split_arms": False}},
        )


def ask_about_nulls(names: list[ArmName], traffic: Floats | Integers) -> None:
    """A name such as `null` may be all that is left of a label that was lost."""
    for part, role in enumerate(("group", "arm")):
        tally: dict[str, float] = defaultdict(float)
        for name, amount in zip(names, traffic.tolist(), strict=True):
            tally[name[part]] += amount
        nulls = {name: tally.pop(name) for name in list(tally) if _NULL_NAME.fullmatch(name)}
        if nulls and tally and min(nulls.values()) < _RARE_SHARE * median(tally.values()):
            rarest, *others = sorted(nulls, key=nulls.__getitem__)
            raise Question(
                f"Is the {role} “{rarest}” a missing value? It has little of the traffic."
                + (f" The answer holds for {listed(others)} too." if others else ""),
                {"missing": {"nulls_missing": True}, "a name": {"nulls_missing": False}},
            )


def settle_names(
    names: list[ArmName], rows: Integers, merge_similar: bool | None
) -> tuple[list[ArmName], Integers]:
    """The arms in natural order, and the new number of each, given how many rows each has."""
    for part in (0, 1):
        tally: dict[ArmName, int] = defaultdict(int)
        keys = [(name[0], name[1] if part else "") for name in names]
        for key, count in zip(keys, rows.tolist(), strict=True):
            tally[key] += count
        usual = _usual_spellings(tally, merge_similar)
        if usual:
            spelled = [usual.get(key, key) for key in keys]
            names = [(new[0], new[1] or old[1]) for new, old in zip(spelled, names, strict=True)]
    ordered = sorted(set(names), key=lambda name: (natural(name[0]), natural(name[1])))
    numbers = {name: number for number, name in enumerate(ordered)}
    return ordered, np.array([numbers[name] for name in names], np.int32)


def _usual_spellings(tally: dict[ArmName, int], merge: bool | None) -> dict[ArmName, ArmName]:
    if merge is False:
        return {}
    alike = defaultdict(list)
    for group, arm in tally:
        alike[(group, _looser(arm)) if arm else (_looser(group), "")].append((group, arm))
    usual = {}
    typical = median([max(map(tally.__getitem__, names)) for names in alike.values()])
    are_all_doubled = len(alike) > 1 and all(len(names) > 1 for names in alike.values())
    for names in (names for names in alike.values() if len(names) > 1):
        common, *rare = sorted(names, key=lambda name: -tally[name])
        usual.update(dict.fromkeys(rare, common))
        rows = tally[rare[-1]]
        # Two ids with like traffic are two arms. A spelling with less may be a slip.
        is_slip = rows < _LIKE_SHARE * max(typical, tally[common]) or (are_all_doubled and rows > 1)
        is_number = any(_WHOLE_AS_FLOAT.fullmatch(arm or group) for group, arm in names)
        if merge is None and (is_slip or is_number):
            how = (
                "in decimal zeros"
                if is_number
                else "in letter case, letter width, spacing or a final full stop"
            )
            raise Question(
                f"Are “{common[1] or common[0]}” and “{rare[-1][1] or rare[-1][0]}” the same? They "
                f"differ only {how}.",
                {"the same": {"merge_similar": True}, "different": {"merge_similar": False}},
            )
    return usual if merge else {}


def settle_segments(
    labels: Sequence[str], segment: Integers, merge_similar: bool
) -> tuple[tuple[str, ...], Integers]:
    """Those in use, in natural order. Merged ones go by their commonest spelling."""
    rows = np.bincount(segment, minlength=len(labels))
    keys = [loose(name) if merge_similar else name for name in labels]
    usual = {keys[at]: labels[at] for at in np.argsort(rows, kind="stable") if rows[at]}
    ordered = sorted(usual, key=natural)
    numbers = {key: number for number, key in enumerate(ordered)}
    lookup = np.array([numbers.get(key, 0) for key in keys], np.int32)
    return tuple(usual[key] for key in ordered), lookup[segment]


def loose(text: str) -> str:
    """What spellings of one id have in common."""
    if number := _WHOLE_AS_FLOAT.fullmatch(text):
        return number[1]
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def _looser(text: str) -> str:
    """Also without the gaps after its words: `Variant  A` is like `variant_a`."""
    return re.sub(r"(?<=[^\W\d_])([\s_]+|-(?=[^\W\d_]))", "", loose(text))


def ids_of(cells: pa.Array) -> pa.Array:
    """As text, so that 7, "7" and "7.0" are one id whichever format holds them. Empty is null."""
    if pa.types.is_floating(cells.type):
        cells = cells.cast(pa.int64(), safe=False)
    is_plain = is_text(cells) or pa.types.is_integer(cells.type)
    texts = pc.utf8_trim_whitespace(cells.cast(pa.string()) if is_plain else as_text(cells))
    if pc.any(pc.ends_with(texts, ".0")).as_py():
        texts = pc.replace_substring_regex(texts, r"^(\d+)\.0$", r"\1")
    # An email address is the same in any letter case, which other ids need not be.
    if pc.any(is_address := pc.match_substring(texts, "@")).as_py():
        texts = pc.if_else(is_address, pc.utf8_lower(texts), texts)
    is_empty = pc.equal(texts, "")
    return pc.if_else(is_empty, None, texts) if pc.any(is_empty).as_py() else texts


def fingerprints(column: pa.Array) -> Integers:
    """A 64-bit hash of each id, and 0 for an empty one: far less to keep than the ids."""
    if column.type == pa.string():
        return _hashes(column.fill_null(""))
    texts, places = distinct(column)
    return _hashes(texts)[places]


def visitor_ids(column: pa.Array) -> tuple[Integers, dict[int, str]]:
    """As `fingerprints`, with the text of the few ids that repeat most."""
    hashes = fingerprints(column)
    # A null that was written out as a word would be one visitor with thousands of rows.
    hashes[pd.Series(hashes, copy=False).isin(_null_words()).to_numpy()] = 0
    ordered = np.sort(hashes)
    repeated, repeats = np.unique(ordered[1:][ordered[1:] == ordered[:-1]], return_counts=True)
    frequent = repeated[np.argsort(repeats * (repeated != 0), kind="stable")[-_NAMED_VISITORS:]]
    rows = {int(each): int(np.argmax(hashes == each)) for each in frequent if each}
    return hashes, {each: distinct(column.take([row]))[0][0].as_py() for each, row in rows.items()}


@cache
def _null_words() -> Integers:
    spellings = (MISSING, pc.utf8_upper(MISSING), pc.utf8_title(MISSING), pa.array(["NaN", "NaT"]))
    return _hashes(pa.concat_arrays(spellings))


def _hashes(texts: pa.Array) -> Integers:
    """Eight bytes at a time, which is several times faster than making Python's strings."""
    hashes = np.zeros(len(texts), np.uint64)
    lengths = pc.binary_length(texts).to_numpy()
    if (is_long := lengths > _MAX_PACKED).any():
        long_ids = texts.filter(is_long).to_numpy(zero_copy_only=False)
        hashes[is_long] = pd.util.hash_array(long_ids, categorize=False)
        hashes[~is_long] = _hashes(texts.filter(~is_long))
    elif width := -(-int(lengths.max(initial=0)) // 8):
        padded = pc.ascii_rpad(texts, 8 * width, "\0").buffers()[2]
        words = np.frombuffer(padded, np.uint64, len(texts) * width).reshape(-1, width)
        for place, word in enumerate(words.T):
            hashes = np.where(lengths > 8 * place, pd.util.hash_array(hashes ^ word), hashes)
    return hashes
