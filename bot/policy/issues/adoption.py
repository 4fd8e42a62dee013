"""Finding an issue that a person has already filed for a flaky or broken test."""

import re

from bot.policy.forge import Issue
from bot.policy.issues.topics import Topic
from bot.policy.situation import Situation
from collectors.test_ids import parts, same_test

TESTS_TRIED = 300
_DISABLED = re.compile(r"\s*DISABLED\s+(\S+)\s+\(([\w.]+)\)")
_FLAKY = re.compile(r"\W*(?:\[[^\]]*\]\W*){0,3}?(?:flaky|disabled)\b", re.IGNORECASE)
_NAME = re.compile(r"\w[\w./:-]*\w(?:\[[^\]]*\])?")


def issue_to_adopt(situation: Situation, topic: Topic, taken: set[int]) -> Issue | None:
    tests = [verdict.test for verdict in topic.due[:TESTS_TRIED]]
    for issue in sorted(situation.forge.open_issues(), key=lambda issue: issue.number):
        if issue.number in taken or issue.marked or issue.locked or not _FLAKY.match(issue.title):
            continue
        disabled = _DISABLED.match(issue.title)
        names = [f"{disabled[2]}::{disabled[1]}"] if disabled else _NAME.findall(issue.title)
        if any(_means(situation, name, test) for name in names for test in tests):
            return issue
    return None


def _means(situation: Situation, name: str, test: str) -> bool:
    name = name if "::" in name or "[" in name else "::".join(name.rsplit(".", 1))
    if not same_test(name, test if "[" in name else test.partition("[")[0]):
        return False
    plain = name.partition("[")[0]
    namesakes = {other.partition("[")[0] for other in situation.assessment.find(parts(name)[-1])}
    return sum(same_test(plain, other) for other in namesakes) <= 1
