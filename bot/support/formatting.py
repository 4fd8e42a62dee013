"""Small pieces of wording that reasons, tables, pages and comments share."""

import re

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def counted(number: int, noun: str) -> str:
    """Gives "1 job" or "1,200 jobs"."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def short_commit(commit: str | None) -> str:
    return commit[:10] if commit else "an unknown commit"


def printable(text: str) -> str:
    """Replaces control characters. Logs are strangers' text, and none of it may steer the terminal."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text)


def duration(seconds: float) -> str:
    """Gives a length of time in the one unit that suits it."""
    if 0 < seconds < 1:
        return "<1 s"
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    minutes = seconds / 60
    if minutes < 59.5:
        return f"{minutes:.0f} min"
    hours = seconds / 3600
    if hours < 9.95:
        return f"{hours:.1f} h"
    return f"{hours:,.0f} h"


def percent(rate: float | None) -> str:
    """Gives a rate with two digits, and never rounds it to 0% or 100% unless it is so."""
    if rate is None:
        return "an unknown share"
    if 0 < rate < 1e-5:
        return "<0.001%"
    if 0.99 < rate < 1:
        return ">99%"
    if rate >= 0.0995:
        return f"{rate:.0%}"
    return f"{100 * rate:.2g}%"


def cut_end(text: str, length: int, mark: str = "...") -> str:
    """Shortens a text to this length, with a mark in place of its end."""
    if len(text) <= length:
        return text
    return text[: length - len(mark)].rstrip() + mark


def cut_start(text: str, length: int) -> str:
    """Shortens a text to this length, with three dots in place of its start."""
    if len(text) <= length:
        return text
    return "..." + text[3 - length :]


def cut_middle(text: str, length: int) -> str:
    """Shortens a test's id, whose start gives its file and whose end tells it from its neighbours."""
    if len(text) <= length:
        return text
    half = length // 2
    return f"{text[:half]}…{text[1 - half :]}"
