"""Finds words and numbers in a failure's text.

Patterns are given as text, and compiled when first used: most logs need few of them, and `parse` has to start quickly.
In a pattern, `<number>`, `<wrapped>` and `<count>` each capture a number, and `^` and `$` match at each line.
"""

import re
from functools import cache

CUT_MARK = "\n[...]\n"  # stands for the middle of a text that was too long

# Bounded and possessive, so that a line of a million digits is passed in linear time.
NUMBER = r"[-+]?(?:(?:\d{1,330}+\.?+\d{0,330}+|\.\d{1,330}+)(?:[eE][-+]?\d{1,4}+)?+|(?i:inf(?:inity)?|nan)\b)"
# A number, or one inside a wrapper: `tensor(1e-05, device='cuda:0')`, `np.float32(0.5)`.
_WRAPPED = rf"(?:[\w.]{{1,30}}\(\[{{0,4}})?({NUMBER})(?:\]{{0,4}}(?:,\s{{1,40}}+[a-z_]{{1,20}}=[^()]{{1,160}})?\))?"
_PLACEHOLDERS = {"<number>": f"({NUMBER})", "<wrapped>": _WRAPPED, "<count>": r"(\d{1,18}+)"}


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    for placeholder, meaning in _PLACEHOLDERS.items():
        pattern = pattern.replace(placeholder, meaning)
    return re.compile(pattern, re.MULTILINE | re.ASCII)


def search(pattern: str, text: str) -> re.Match[str] | None:
    return compiled(pattern).search(text)


def match(pattern: str, text: str) -> re.Match[str] | None:
    return compiled(pattern).match(text)


def start_of_line(pattern: str, text: str) -> int | None:
    """The position of the first line that starts with the pattern. It is many times quicker than a search with `^`."""
    found = compiled(rf"\n(?:{pattern})").search("\n" + text)
    return found.start() if found else None


def text_of(pattern: str, text: str) -> str | None:
    """What the pattern's first group holds."""
    found = search(pattern, text)
    return found[1] if found else None


def number(pattern: str, text: str) -> float | None:
    """The number that the pattern's first group holds."""
    found = text_of(pattern, text)
    return None if found is None else float(found)


def last_match(pattern: str, text: str) -> re.Match[str] | None:
    matches = list(compiled(pattern).finditer(text))
    return matches[-1] if matches else None


def split_at(pattern: str, text: str) -> list[tuple[re.Match[str], str]]:
    """Gives each match, with the text that follows it up to the next."""
    matches = list(compiled(pattern).finditer(text))
    if not matches:
        return []
    ends = [later.start() for later in matches[1:]] + [len(text)]
    return [(found, text[found.end() : end]) for found, end in zip(matches, ends, strict=True)]
