"""Finds an issue that a person has already filed for a flaky or broken test.

Its title must begin like `[Flaky Test] test_x` or `DISABLED test_x (__main__.TestY)`, and the name must fit just one
test. The bot then keeps one comment there, and leaves the issue's own text alone.
"""

import re

from bot.policy.forge import Issue
from bot.policy.issues.topics import Topic
from bot.policy.situation import Situation
from collectors.test_ids import own_name, same_test, without_parameters

MAX_TESTS_TRIED = 300
_DISABLED = re.compile(r"\s*DISABLED\s+(\S+)\s+\(([\w.]+)\)")
_FLAKY = re.compile(r"\W*(?:\[[^\]]*\]\W*){0,3}?(?:flaky|disabled)\b", re.IGNORECASE)
_NAME = re.compile(r"\w[\w./:-]*\w(?:\[[^\]]*\])?")


def issue_to_adopt(situation: Situation, topic: Topic, taken: set[int]) -> Issue | None:
    """Gives the oldest open issue that names one of the topic's tests, other than those that are `taken`."""
    tests = [verdict.test for verdict in topic.due[:MAX_TESTS_TRIED]]
    for issue in sorted(situation.forge.open_issues(), key=lambda issue: issue.number):
        if issue.number in taken or issue.marked or issue.locked:
            continue
        for name in _names_in(issue.title):
            if any(_means_only(situation, name, test) for test in tests):
                return issue
    return None


def _names_in(title: str) -> list[str]:
    """Gives the words of a title that may be the ids of flaky tests."""
    if not _FLAKY.match(title):
        return []
    if disabled := _DISABLED.match(title):
        function, holder = disabled.groups()
        return [f"{holder}::{function}"]
    return [_as_an_id(word) for word in _NAME.findall(title)]


def _as_an_id(word: str) -> str:
    if "::" in word or "[" in word:
        return word
    return "::".join(word.rsplit(".", 1))  # `TestY.test_x`


def _means_only(situation: Situation, name: str, test: str) -> bool:
    """Whether a name fits this test, and no other function. With no parameters, it fits every case."""
    if "[" not in name:
        test = without_parameters(test)
    if not same_test(name, test):
        return False
    namesakes = {without_parameters(other) for other in situation.assessment.find(own_name(name))}
    fitting = [other for other in namesakes if same_test(without_parameters(name), other)]
    return len(fitting) <= 1
