"""Rounding tolerances up to numbers that a reviewer can read."""

import math
from decimal import ROUND_CEILING, Context, Decimal

MAX_ROUNDING_UP = 1.11  # times a value: what rounding it up to two digits can make of it


def round_up(value: float) -> float:
    """Rounds up to 1, 2 or 5 times a power of ten."""
    exact = _tidy(value)
    steps = (Decimal(step).scaleb(exact.adjusted()) for step in (1, 2, 5, 10))
    return float(next(step for step in steps if step >= exact))


def round_up_to_two_digits(value: float) -> float:
    return float(Context(prec=2, rounding=ROUND_CEILING).plus(_tidy(value)))


def decimals_for(value: float, unit: float) -> int:
    """The most decimals for which `unit * 10**-decimals` still allows the value."""
    return math.floor(round(math.log10(unit / value), 9))


def spell(value: float) -> str:
    """Writes a number as people do in source code: 2e-6, 0.005, 17."""
    text = f"{value:.6g}"
    if 0 < abs(value) < 1e-3 or "e" in text:
        digits, exponent = f"{value:.5e}".split("e")
        return f"{digits.rstrip('0').rstrip('.')}e{int(exponent)}"
    return text


def roughly(value: float) -> str:
    """Writes a number with two digits."""
    return spell(float(f"{value:.2g}"))


def _tidy(value: float) -> Decimal:
    # Without this, 2 * 1e-7 could come out a hair over 2e-7, and be rounded to 5e-7.
    return Decimal(f"{value:.12g}")
