"""Arms' names in sentences and on charts. A shortened name is for show, and never a key."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, zip_longest

from banditcore.text.numbers import plural

MAX_NAME_LENGTH = 60
MAX_LISTED = 3
_LABEL = re.compile(r"[A-Z]|[A-Za-z]+[\d_-][\w-]*")  # B, v2, rule-a
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[^\W_]+")  # camelCase has words too


def shortened(name: str, length: int = MAX_NAME_LENGTH) -> str:
    """Keeps both ends, since URLs and versioned names differ at the end."""
    if len(name) <= length:
        return name
    tail = (length - 1) // 2
    return f"{name[: length - 1 - tail]}…{name[len(name) - tail :]}"


def short_names(names: Sequence[str], length: int = MAX_NAME_LENGTH) -> list[str]:
    """Names of at most `length` characters, which show where the whole names differ."""
    long = {name: list(_WORD.finditer(name)) for name in names if len(name) > length}
    shared = Counter(chain.from_iterable({word[0] for word in each} for each in long.values()))
    short = {name: name for name in names}
    short |= {name: _rarest_words(name, words, shared, length) for name, words in long.items()}
    alike: dict[str, list[str]] = {}
    for name, label in short.items():
        alike.setdefault(label, []).append(name)
    for rivals in (rivals for rivals in alike.values() if len(rivals) > 1):
        columns = enumerate(zip_longest(*rivals))
        start = next(place for place, letters in columns if len(set(letters)) > 1)
        for name in (name for name in rivals if len(name) > length):
            short[name] = _around(name, start, length)
    uses, taken = Counter(short.values()), set(short.values())
    for name, label in short.items():
        if uses[label] > 1 and label != name:
            number = len(taken)
            numbered = (f"{label[: length - len(str(n)) - 2]} #{n}" for n in range(1, number + 2))
            short[name] = next(each for each in numbered if each not in taken)
            taken.add(short[name])
    return [short[name] for name in names]


def _rarest_words(name: str, words: list[re.Match[str]], shared: Counter[str], length: int) -> str:
    """As many words as fit: first those that the fewest names have, then those near an end."""

    def written(kept: list[int]) -> str:
        text = "…" if kept[0] else name[: words[0].start()]
        for place, following in zip_longest(kept, kept[1:], fillvalue=len(words)):
            if following > place + 1:
                text += f"{words[place][0]}…"
            else:
                stop = words[following].start() if following < len(words) else len(name)
                text += name[words[place].start() : stop]
        return text

    def rank(place: int) -> tuple[int, int]:
        return shared[words[place][0]], min(place, len(words) - 1 - place)

    kept: list[int] = []
    for place in sorted(range(len(words)), key=rank):
        if len(written(more := sorted([*kept, place]))) > length:
            break
        kept = more
    # Where the next word is too long to fit, letters say more than the words so far.
    is_telling = kept and 2 * len(written(kept)) > length
    return written(kept) if is_telling else shortened(name, length)


def _around(name: str, start: int, length: int) -> str:
    """The name's opening, then the part from just before `start`."""
    head = length // 3
    start = max(head, start - length // 6)
    rest = name[start:]
    room = length - head - 1
    return f"{name[:head]}…{rest if len(rest) <= room else rest[: room - 1] + '…'}"


def quoted(arm: str, opening: bool = False, noun: str = "arm") -> str:
    """An arm's name in a sentence, marked where it would read as a quantity or as prose.

    A name keeps its case, so one in lower case is not `opening` a sentence without its `noun`.
    """
    arm = shortened(arm)
    if arm.isdecimal():
        return f"{'Arm' if opening else 'arm'} {arm}"
    if arm in ("control", "Control"):
        return "Control" if opening else arm
    shown = arm if _LABEL.fullmatch(arm) else f"“{arm}”"
    if not (opening and shown[0].islower()):
        return shown
    return f"“{arm}”" if arm.startswith(noun) else f"{noun.capitalize()} {arm}"


def capitalised(text: str) -> str:
    """For a heading. A column's name such as latency_ms stays as it is."""
    return text if "_" in text.partition(" ")[0] else text[:1].upper() + text[1:]


def listed(arms: Sequence[str], opening: bool = False, noun: str = "arm") -> str:
    """A, B, C and 40 other arms."""
    most = MAX_LISTED + (len(arms) == MAX_LISTED + 1)
    names = short_names(arms[:most])
    shown = [
        quoted(name, opening and place == 0) if noun == "arm" else f"“{name}”"
        for place, name in enumerate(names)
    ]
    other = f"other {noun}"
    if len(shown) > 1 and shown[0] == f"Arm {names[0]}" and not names[0].isdecimal():
        shown[0], other = f"Arms {names[0]}", "other"
    if len(arms) > most:
        shown.append(plural(len(arms) - most, other))
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"
