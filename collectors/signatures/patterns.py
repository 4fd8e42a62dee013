"""Patterns that are compiled when first used: most logs need few of them, and `parse` has to start quickly."""

import re
from functools import cache

# Bounded and possessive, so that a line of a million digits is passed in linear time.
NUMBER = r"[-+]?(?:(?:\d{1,330}+\.?+\d{0,330}+|\.\d{1,330}+)(?:[eE][-+]?\d{1,4}+)?+|(?i:inf(?:inity)?|nan)\b)"
COUNT = r"\d{1,18}+"
# A number, or one inside a wrapper: `tensor(1e-05, device='cuda:0')`, `np.float32(0.5)`.
_WRAPPED = rf"(?:[\w.]{{1,30}}\(\[{{0,4}})?({NUMBER})(?:\]{{0,4}}(?:,\s{{1,40}}+[a-z_]{{1,20}}=[^()]{{1,160}})?\))?"


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """`^` and `$` match at each line. `<number>`, `<wrapped>` and `<count>` each capture a number."""
    for name, meaning in (("<number>", f"({NUMBER})"), ("<wrapped>", _WRAPPED), ("<count>", f"({COUNT})")):
        pattern = pattern.replace(name, meaning)
    return re.compile(pattern, re.MULTILINE | re.ASCII)


def search(pattern: str, text: str) -> re.Match[str] | None:
    return compiled(pattern).search(text)


def match(pattern: str, text: str) -> re.Match[str] | None:
    return compiled(pattern).match(text)


def text_of(pattern: str, text: str) -> str | None:
    """What the pattern's first group holds."""
    found = search(pattern, text)
    return found[1] if found else None


def number(pattern: str, text: str) -> float | None:
    found = text_of(pattern, text)
    return None if found is None else float(found)


def count(pattern: str, text: str) -> int | None:
    found = text_of(pattern, text)
    return None if found is None else int(found)
