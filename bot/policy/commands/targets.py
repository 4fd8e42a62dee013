"""Finds the tests that a command means: those that it names, or else those of its issue or pull request."""

from bot.policy.commands.syntax import CommandLine
from bot.policy.comments.jobs import failures_by_job, jobs_of_pulls, newest_jobs
from bot.policy.holds import HeldTest, find_held_tests
from bot.policy.keys import Target, is_skip_key
from bot.policy.ledger import CommandVerb, CommentCommand
from bot.policy.situation import Situation
from collectors.errors import UserError
from collectors.test_ids import same_test, without_parameters

MAX_CASES = 100  # of the one function that a name may stand for


def find_targets(situation: Situation, command: CommentCommand, line: CommandLine) -> list[Target]:
    """Gives at least one target, or raises UserError with the answer for the person."""
    if command.verb is CommandVerb.UNSKIP:
        targets = _held_targets(situation, command.thread, line.name)
    elif line.name:
        targets = _named_targets(situation, command.verb, line)
    else:
        targets = _targets_of_thread(situation, command.thread)

    if line.platform:
        targets = [target for target in targets if target.platform.casefold() == line.platform.casefold()]
    if not targets:
        what = "quarantined or skipped test" if command.verb is CommandVerb.UNSKIP else "test"
        example = f"/flakewarden {command.verb} path.py::test_name"
        raise UserError(f"I know of no such {what} here. Name one, as in: {example}")
    return list(dict.fromkeys(targets))


def _named_targets(situation: Situation, verb: CommandVerb, line: CommandLine) -> list[Target]:
    tests = situation.assessment.find(line.name)
    if len({without_parameters(test) for test in tests}) > 1:
        raise UserError(f"That could be any of {len(tests):,} tests, such as {tests[0]} or {tests[-1]}. Name one.")
    if not tests and verb is CommandVerb.STRESS and ".py::" in line.name:
        # It may be a new test, which no log has named yet.
        return [Target(line.name, platform) for platform in situation.machines.platforms]

    verdicts = [verdict for test in tests[:MAX_CASES] for verdict in situation.assessment.verdicts_of(test)]
    failing = [verdict for verdict in verdicts if verdict.sightings or verdict.excused]
    if failing and not line.platform:
        verdicts = failing
    return [Target(verdict.test, verdict.platform) for verdict in verdicts]


def _targets_of_thread(situation: Situation, thread: int) -> list[Target]:
    ledger = situation.ledger
    for record in ledger.issues.values():
        if record.number == thread:
            topic = situation.topics.of_issue(record)
            verdicts = topic.due if topic else situation.topics.tests_of(record)
            return [Target(verdict.test, verdict.platform) for verdict in verdicts]

    if own_pull := ledger.pulls.get(thread):
        keys = tuple(key for key in own_pull.about if not is_skip_key(key))
        return [Target(tracked.name, tracked.platform) for tracked in ledger.tracked_among(keys)]

    return _failing_in_pull(situation, thread)


def _failing_in_pull(situation: Situation, number: int) -> list[Target]:
    summaries = jobs_of_pulls(situation).get(number)
    if not summaries:
        return []
    failures = failures_by_job(situation.assessment)
    targets = []
    for summary in newest_jobs(summaries):
        for failure in failures.get(summary.job.key, ()):
            targets.append(Target(failure.test, failure.job.platform))
    return targets


def _held_targets(situation: Situation, thread: int, name: str) -> list[Target]:
    held_tests = find_held_tests(situation)
    if name:
        return [held.target for held in held_tests if _is_named(held, name)]
    tests = [target.name for target in _targets_of_thread(situation, thread)]
    return [held.target for held in held_tests if held.cause.issue == f"#{thread}" or _holds_any_of(held, tests)]


def _is_named(held: HeldTest, name: str) -> bool:
    """A skip can be named by `FILE:LINE`, by `FILE`, or by a test, which may be dotted as unittest prints it."""
    file = held.name.rpartition(":")[0]
    if name in (held.name, file):
        return True
    test = name if "::" in name else name.replace(".", "::")
    return _holds_any_of(held, [test])


def _holds_any_of(held: HeldTest, tests: list[str]) -> bool:
    spellings = [*held.tests, *(without_parameters(test) for test in held.tests)]
    return any(same_test(test, spelling) for test in tests for spelling in spellings)
