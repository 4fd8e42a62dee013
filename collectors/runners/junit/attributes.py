"""Reads the values of JUnit attributes, which producers spell in many ways. One that makes no sense is None."""

import math
from datetime import datetime

from collectors.logs.clock import in_utc
from collectors.records import YEARS


def unescaped(attribute: str) -> str:
    """Gives an attribute its ampersands back. With entities off, libxml2 hands over each as `&#38;`."""
    return attribute.replace("&#38;", "&")


def number_in(attribute: str | None) -> float | None:
    """Reads a count or a duration."""
    if not attribute:
        return None
    comma = "" if "." in attribute else "."  # Surefire writes 1,234.5, and some locales 0,5
    try:
        number = float(attribute.replace(",", comma))
    except ValueError:
        return None
    if not math.isfinite(number) or number < 0:
        return None
    return number


def time_in(attribute: str) -> datetime | None:
    """Reads a timestamp. One with no zone is in UTC."""
    try:
        time = in_utc(datetime.fromisoformat(attribute.strip().removesuffix(" UTC")))
    except (ValueError, OverflowError):
        return None
    return time if time.year in YEARS else None
