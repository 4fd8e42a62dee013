"""The failures of a test that `quarantine add` makes an entry for."""

from dataclasses import dataclass, replace

from bot.history.known_failures import assess_history, failed_tests_in, shown_log
from bot.settings.load import Settings
from bot.verdicts.model import State, group_causes
from collectors.errors import UserError
from collectors.masking.text import mask_test_id
from collectors.records import Signature
from collectors.test_ids import same_test

_MAX_OTHERS_NAMED = 10


@dataclass(frozen=True, slots=True)
class KnownFailures:
    test: str  # its fullest name
    signatures: list[Signature]  # the one to quarantine comes last
    rate: float | None = None


def from_log(test: str, log: str, settings: Settings) -> KnownFailures:
    """The failures of the one test that a name stands for, in a file or at the URL of a job."""
    test = mask_test_id(test)
    failed = [replace(result, test=mask_test_id(result.test)) for result in failed_tests_in(log, settings)]
    found = [result for result in failed if result.test == test]
    if not found:
        found = [result for result in failed if same_test(result.test, test)]
    if not found:
        others = sorted({result.test for result in failed})[:_MAX_OTHERS_NAMED]
        listed = ", ".join(others) or "none"
        raise UserError(f"{shown_log(log)} shows no failure of {test}. The tests that failed there: {listed}")

    fullest = max((result.test for result in found), key=len)
    if not all(same_test(result.test, fullest) for result in found):
        choices = ", ".join(sorted({result.test for result in found}))
        raise UserError(f"{test} fits several tests in {shown_log(log)}. Name one: {choices}")
    return KnownFailures(fullest, [failure.signature for result in found for failure in result.failures])


def from_history(test: str, platform: str | None, settings: Settings) -> KnownFailures:
    """The failures of a test's first cause. A test that is broken is refused."""
    assessment = assess_history(settings)
    if not assessment.find(test):
        raise UserError(f"no test in the history is called {test}. Give a log that shows its failure with --log")
    test = assessment.find_one(test)
    verdicts = [verdict for verdict in assessment.verdicts_of(test) if platform in (None, verdict.platform)]
    for verdict in verdicts:
        if verdict.state is State.BROKEN:
            raise UserError(f"{test} is broken on {verdict.platform}, not flaky, so it needs a fix. {verdict.reason}")

    causes = group_causes(failure for verdict in verdicts for failure in verdict.sightings)
    if not causes:
        raise UserError(f"the history has no failure of {test} that counts. Give a log that shows one with --log")
    rate = max(verdict.rate or 0 for verdict in verdicts)
    return KnownFailures(test, [failure.signature for failure in causes[0].sightings], rate or None)
