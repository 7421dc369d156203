"""Numbers as people read them: with the digits that matter, and no more."""

import math


def significant(value: float, digits: int = 2) -> str:
    """0.048, 4.8, 48 or 4,812: whole digits are never rounded away."""
    if value == 0 or not math.isfinite(value):
        return f"{abs(value):g}"
    rounded = float(f"{value:.{digits}g}")
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(rounded))))
    return f"{value:,.{decimals}f}" if decimals <= 10 else f"{rounded:g}"


def percent(rate: float, digits: int = 2) -> str:
    """4.8%, 0.012% or 99.93%: the digits are counted from the nearer of 0% and 100%."""
    if 0.9 < rate < 1:
        decimals = digits - 1 - math.floor(math.log10(100 * (1 - rate)))
        return f"{100 * rate:.{min(decimals, 10)}f}%"
    return f"{significant(100 * rate, digits)}%"


def rate_text(rate: float) -> str:
    """A success rate, to a tenth of a point at least: 0.48%, 5.1% or 12.4%."""
    return percent(rate, 3 if 0.0995 <= rate <= 0.9 else 2)


def chance(probability: float) -> str:
    """A probability, which is never rounded to a certainty."""
    if probability < 0.001:
        return "<0.1%"
    if probability > 0.999:
        return ">99.9%"
    return f"{100 * probability:.{0 if 0.095 <= probability < 0.99 else 1}f}%"


def count(value: float) -> str:
    """12,345; a small fractional count keeps a decimal."""
    return f"{value:,.1f}".removesuffix(".0") if abs(value) < 100 else f"{value:,.0f}"


def roughly(value: float) -> str:
    """Two digits of an estimate: 43,000 or 1.2 million."""
    rounded = float(f"{value:.2g}")
    for size, name in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if abs(rounded) >= size:
            return f"{count(rounded / size)} {name}"
    return count(rounded)


def plural(value: float, noun: str, nouns: str | None = None) -> str:
    """1 pull, 12,345 pulls."""
    shown = count(value)
    return f"{shown} {noun if shown == '1' else nouns or noun + 's'}"
