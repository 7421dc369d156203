"""Labels broken into lines by an estimate of their width, which only a browser can measure."""

import re
import unicodedata

from banditscope.figures.style import literal

_TICK_LETTERS = 20  # so that the longest label takes two lines


def tick_text(label: str) -> str:
    return "<br>".join(map(literal, wrapped(label, _TICK_LETTERS)))


def wrapped(text: str, letters: float) -> list[str]:
    """Lines about this many letters long, which end after a space or punctuation where they can."""
    lines: list[str] = []
    for word in re.findall(r"[^\s_/….-]+[\s_/….-]*|[\s_/….-]+", text):
        for piece in [word] if length(word.rstrip()) <= letters else word:
            if lines and length((lines[-1] + piece).rstrip()) <= letters:
                lines[-1] += piece
            else:
                lines.append(piece)
    return lines


def length(text: str) -> float:
    """In letters of average width."""
    return sum(map(_letter_length, text))


def _letter_length(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF" or letter == "…":
        return 2
    if letter in "mwMW%@":
        return 1.7
    return 0.6 if letter in " ijlft.,:'I" else 1.25 if letter.isupper() else 1.05
