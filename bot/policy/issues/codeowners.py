"""Says who owns a file. The `codeowners` library does the matching, in which the last rule that fits wins.

This module keeps from it what it would read otherwise than GitHub does, and what it would take too long over.
"""

import re
from functools import lru_cache

from codeowners import CodeOwners

CODEOWNERS_PATHS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")

# The library matches with a regular expression that backtracks. At worst, that takes the path's length to the power of
# the rule's wildcards. So a rule with more is ignored, and a longer path has no owner.
MAX_WILDCARDS = 4
MAX_PATH = 200  # characters

_COMMENT = re.compile(r"(?:^|\s)#.*")
_BRACKET = re.compile(r"\\?\[")
_SPACE = "\0"  # stands in for a space, which the library would take for the end of a folder's name


def owners_of(path: str, codeowners: str) -> list[str]:
    if len(path) > MAX_PATH:
        return []
    owners = _parsed(codeowners).of(path.replace(" ", _SPACE))
    return [name for _kind, name in owners]


@lru_cache(maxsize=1)  # a cycle asks the same file about each test of each issue
def _parsed(codeowners: str) -> CodeOwners:
    rules = [_for_the_library(line) for line in codeowners.splitlines()]
    usable = [rule for rule in rules if rule and _wildcards_in(rule) <= MAX_WILDCARDS]
    return CodeOwners("\n".join(usable))


def _for_the_library(line: str) -> str:
    rule = _COMMENT.sub("", line)  # or it would take a name in a comment for an owner
    rule = _BRACKET.sub(r"\\[", rule)  # GitHub has no character ranges
    return rule.replace("\\ ", _SPACE).strip()


def _wildcards_in(rule: str) -> int:
    steps = rule.split()[0].split("/")
    return sum(1 if step == "**" else step.count("*") for step in steps)
