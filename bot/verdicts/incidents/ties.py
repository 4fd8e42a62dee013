"""What can tie a failing test to another. A tie is a value, and tests that share one are one incident.

| Tests that are                  | Are tied if they                                                                 |
|---------------------------------|----------------------------------------------------------------------------------|
| Broken since one commit or run  | Say the same words, raise one exception from one file, or fail the same kind of  |
|                                 | assertion. After a mass failure that lasted, they all are.                       |
| Broken since the history begins | Say the same words, or fail at one statement in their own file.                  |
| Flaky                           | Are cases of one function, raise the same error from one file, or fail at one    |
|                                 | statement in their own file.                                                     |
| Suspects                        | Are cases of one function, or failed in a like way in one run.                   |

A library's assertion helper, or the text of a tolerance, is no tie: half of a numerical suite fails through those.
"""

from collections.abc import Hashable
from typing import NamedTuple

from bot.verdicts.identity.functions import function_of
from bot.verdicts.model import Occurrence, Onset, State, Verdict, blames_the_machine
from collectors.records import Job, Signature
from collectors.signatures import is_unexpected_pass, telling_words
from collectors.test_ids import file_parts, holder_parts, one_ends_the_other

USUAL_FAILURES = 5  # the newest, whose commonest way is taken as the test's


class FailingTest(NamedTuple):
    """One test on one platform, as a member of an incident."""

    verdict: Verdict
    function: str
    failures: list[Occurrence]  # see `Verdict.telling_failures`
    usual: Occurrence  # the newest that fails in its usual way


def failing_test(verdict: Verdict, failures: list[Occurrence]) -> FailingTest:
    newest_first = failures[-USUAL_FAILURES:][::-1]
    fingerprints = [failure.fingerprint for failure in newest_first]
    commonest = max(fingerprints, key=fingerprints.count)
    usual = newest_first[fingerprints.index(commonest)]
    return FailingTest(verdict, function_of(verdict.test), failures, usual)


def ties_of(member: FailingTest) -> list[Hashable]:
    onset = member.verdict.onset
    if onset and onset.is_first_run:
        return _ties_since_the_history_begins(member)
    if onset:
        return _ties_of_a_breakage(member, onset)
    if member.verdict.was is State.FLAKY:
        return _ties_of_a_flake(member)
    return _ties_of_a_suspect(member)


def main_way(signature: Signature) -> Hashable:
    """Return how a test fails, roughly: in its words if they tell anything, or else by the kind of its failure."""
    if is_unexpected_pass(signature):
        return "passes"
    if words := telling_words(signature):
        return "words", words
    return "kind", signature.kind


def _ties_since_the_history_begins(member: FailingTest) -> list[Hashable]:
    """Return ties that need no common start, since these tests may have failed for years before the history begins."""
    ways = _own_statement(member)
    if words := telling_words(member.usual.signature):
        ways.append(("words", words))
    return [("from the start", way) for way in ways]


def _ties_of_a_breakage(member: FailingTest, onset: Onset) -> list[Hashable]:
    starts = _starts(onset)
    ways = _rough_ways(member.usual.signature)
    ties: list[Hashable] = [(start, way) for start in starts for way in ways]
    if onset.is_mass_failure:
        ties += starts  # one fault of the machine or the build shows in many ways
    return ties


def _ties_of_a_flake(member: FailingTest) -> list[Hashable]:
    signature = member.usual.signature
    ties: list[Hashable] = [("function", member.function), *_own_statement(member)]
    was_raised = signature.exception not in (None, "AssertionError") or blames_the_machine(signature)
    if was_raised and member.usual.fingerprint:
        words = telling_words(signature)
        if words:
            ties.append(("words", words, _file_name(signature.file or "")))
    return ties


def _ties_of_a_suspect(member: FailingTest) -> list[Hashable]:
    run = _run_of(member.usual.job)
    return [("function", member.function), *((run, way) for way in _rough_ways(member.usual.signature))]


def _starts(onset: Onset) -> list[Hashable]:
    """Return the values that two breakages share if they began together."""
    bad = onset.first_bad
    good = onset.last_good
    had_passed_there = good is not None and good.commit == bad.commit
    starts: list[Hashable] = []
    if bad.commit and not had_passed_there:
        starts.append(("commit", bad.commit))
    else:
        starts.append(("run", bad.run))
    if good:  # one of two tests may not have been reached in the first bad run
        starts.append(("after", _run_of(good)))
    return starts


def _run_of(job: Job) -> Hashable:
    return job.platform, job.run


def _rough_ways(signature: Signature) -> list[Hashable]:
    """Return the likenesses that are enough for tests that began to fail together, which is half of the proof."""
    ways = [main_way(signature)]
    if signature.file and telling_words(signature):
        ways.append(("raised in", signature.exception, _file_name(signature.file)))
    return ways


def _own_statement(member: FailingTest) -> list[Hashable]:
    """Return a tie if the test fails at a statement in its own file, as in a helper that several tests call."""
    failed_in = member.usual.signature.file
    if not failed_in or not member.usual.fingerprint:
        return []
    own_file = file_parts(member.verdict.test)
    if not one_ends_the_other(holder_parts(failed_in), own_file):
        return []
    return [("statement", own_file, member.usual.fingerprint)]


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]  # the folder is often a temporary one
