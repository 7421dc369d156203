"""Means, differences and lifts in words, for rates and for amounts."""

import math

from banditcore.text.numbers import rate_text, significant


def mean_text(mean: float, is_amount: bool) -> str:
    """5.1% or 2.86."""
    return significant(mean, 3) if is_amount else rate_text(mean)


def difference_text(difference: float, is_amount: bool) -> str:
    """0.05 points or 0.02."""
    shown = significant(difference if is_amount else 100 * difference)
    if "." in shown and "e" not in shown:
        shown = shown.rstrip("0").rstrip(".")
    return shown if is_amount else f"{shown} point{'' if shown == '1' else 's'}"


def decimals_of(width: float, is_amount: bool) -> int:
    """The decimals, of an amount or of a percentage, that show an interval this wide."""
    if not is_amount:
        return min(max(math.ceil(math.log10(0.08 / max(width, 1e-12))), 1), 8)
    return min(max(math.ceil(math.log10(8 / max(width, 1e-12))), 0), 12)


def signed_text(value: float, digits: int = 2) -> str:
    return f"{'+' if value > 0 else ''}{significant(value, digits)}"


def lift_text(lift: float) -> str:
    """+8.5%, -0.3% or +120%."""
    if 1e-9 < abs(lift) < 0.00095:
        return f"{signed_text(100 * lift, 1)}%"
    return f"{lift:+z,.{1 if abs(lift) < 0.1995 else 0}%}"


def lift_span(low: float, high: float) -> str:
    """-3.0% to +21%. A bound of over tenfold says only that the other arm may earn nothing."""
    if math.isnan(low) or low == -math.inf:
        return "" if math.isnan(low) else "unbounded"
    if high > 10 * (1 + max(low, 0)):
        return f"{lift_text(low)} or more"
    return f"{lift_text(low)} to {lift_text(high)}"
