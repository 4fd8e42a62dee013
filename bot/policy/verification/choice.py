"""Chooses the tests to verify in a pull request. The bot and the pull request's own run choose alike."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from bot.policy.ledger import OpenFlake
from bot.verdicts.identity.functions import function_of

MAX_VERIFIED_TESTS = 3  # in one pull request
# One of the words with which GitHub closes an issue, and then `#7`, `GH-7`, `OWNER/NAME#7` or the issue's address.
_CLAIM = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s{1,20}"
    r"(?:GH-|(?P<named>[\w.-]{1,100}/[\w.-]{1,100})?#|https?://[^\s/]{1,200}/(?P<linked>[^\s/]+/[^\s/]+)/issues/)"
    r"(?P<number>[0-9]{1,9})\b",
    re.IGNORECASE,
)


def claimed_issues(description: str, repository: str | None) -> set[int]:
    """Gives the issues of this repository that a pull request says it fixes."""
    numbers = set()
    for claim in _CLAIM.finditer(description):
        named = claim["named"] or claim["linked"]
        if named is None or named.lower() == (repository or "").lower():
            numbers.add(int(claim["number"]))
    return numbers


def concerned_flakes(
    flakes: Iterable[OpenFlake], claimed: set[int], is_touched: Callable[[OpenFlake], bool]
) -> list[OpenFlake]:
    """Gives each test that is touched or said to be fixed once, in the order in which they are worth verifying."""
    touched: dict[str, OpenFlake] = {}
    only_claimed: dict[str, OpenFlake] = {}
    for flake in flakes:
        if flake.test in touched or flake.test in only_claimed:
            continue  # it has an issue on another platform too
        if is_touched(flake):
            touched[flake.test] = flake
        elif flake.issue in claimed:
            only_claimed[flake.test] = flake
    return functions_first([*touched.values(), *only_claimed.values()])


def functions_first(flakes: Iterable[OpenFlake]) -> list[OpenFlake]:
    """Puts one case of each function before the second case of any, and otherwise keeps the order."""
    cases_so_far: Counter[str] = Counter()
    rounds = {}
    for flake in flakes:
        function = function_of(flake.test)
        rounds[flake] = cases_so_far[function]
        cases_so_far[function] += 1
    return sorted(rounds, key=lambda flake: rounds[flake])
