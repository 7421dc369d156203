"""Which arm is the control."""

import re
from collections.abc import Sequence
from functools import lru_cache
from string import ascii_lowercase

from banditcore.decision.stopping import NO_CONTROL

MAX_VARIANTS = 6  # more numbered arms than these are a catalogue, and not the variants of a test

# Likeliest first: beside a control, a holdout is a third arm.
_NAMES = (
    {"control", "ctrl"},
    {"baseline", "placebo"},
    {"original", "champion", "incumbent", "current", "existing", "default"},
    {"holdout"},
)
_PAIRS = (("off", "on"), ("old", "new"), ("false", "true"), ("no", "yes"), ("disabled", "enabled"))
# What may stand beside such a word. Any other makes it prose, as in "Gun control debate".
_FILLER = re.compile(r"[a-z]?\d*|arm|group|variant|variation|version|the|page|model")


def named_control(arms: Sequence[str], wanted: str | None) -> int:
    """A group that lacks the `wanted` arm goes by its names. "" says that there is no control."""
    if wanted == "" or len(arms) < 2:
        return NO_CONTROL
    if wanted is not None and wanted in arms:
        return arms.index(wanted)
    ranks = [_rank(arm) for arm in arms]
    best = min(ranks)
    return ranks.index(best) if best < len(_NAMES) and ranks.count(best) == 1 else NO_CONTROL


@lru_cache(1024)
def first_in_sequence(arms: tuple[str, ...]) -> int:
    """The first of arms that are named in sequence, such as A and B, v1 and v2, 0 and 1, or off
    and on."""
    plain = [arm.strip().lower() for arm in arms]
    if pair := next((each for each in _PAIRS if sorted(each) == sorted(plain)), None):
        return plain.index(pair[0])
    found = [re.fullmatch(r"(.*?)(\d+|(?<![^\W_])[a-z])", _spaced(arm).strip()) for arm in arms]
    parts = [each.groups() for each in found if each]
    if len(parts) != len(arms) or not 2 <= len(arms) <= MAX_VARIANTS:
        return NO_CONTROL
    if len({(stem, mark.isdigit()) for stem, mark in parts}) > 1:
        return NO_CONTROL
    places = [int(mark) if mark.isdigit() else ascii_lowercase.index(mark) for _, mark in parts]
    start = min(places)
    is_sequence = sorted(places) == list(range(start, start + len(arms)))
    opens = start <= parts[0][1].isdigit() or parts[0][0].strip(" _-") in ("v", "version")
    return places.index(start) if is_sequence and opens else NO_CONTROL


def _spaced(arm: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", arm).lower()


@lru_cache(1024)
def _rank(arm: str) -> int:
    words = {word for word in re.findall(r"[^\W_]+", _spaced(arm)) if not _FILLER.fullmatch(word)}
    return next((at for at, names in enumerate(_NAMES) if words and words <= names), len(_NAMES))
