"""Small pieces of wording that reasons, tables, pages and comments share."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short_commit(commit: str | None) -> str:
    return commit[:10] if commit else "an unknown commit"


def printable(text: str) -> str:
    """Logs are strangers' text: none of it may steer the terminal."""
    return _CONTROL.sub("\ufffd", text)


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    if seconds < 3570:
        return f"{seconds / 60:.0f} min"
    hours = seconds / 3600
    return f"{hours:.1f} h" if hours < 9.95 else f"{hours:,.0f} h"


def cut_end(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3].rstrip() + "..."


def percent(rate: float | None) -> str:
    if rate is None:
        return "an unknown share"
    if 0 < rate < 1e-5 or 0.99 < rate < 1:
        return "<0.001%" if rate < 0.5 else ">99%"
    return f"{rate:.0%}" if rate >= 0.0995 else f"{100 * rate:.2g}%"
