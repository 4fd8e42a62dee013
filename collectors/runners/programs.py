"""What CTest and Bazel have in common: a program is itself the test, unless its own tests can stand in for it."""

from dataclasses import replace

from collectors.masking.text import mask
from collectors.records import Failure, Kind, Signature
from collectors.runners.core.session import MAX_DETAIL, UNEXPLAINED, MemoryBudget, RunnerSession

MAX_FORMER_READINGS = 20  # of one program, whose whole output is read for each

# By default these name only their failures. A test that is never seen to pass cannot be found flaky, while its
# program gets a verdict in every run. Catch2 and Surefire are not here, since quarantine lists hold their tests' ids.
_NAME_NO_PASSES = ("boost", "cppunit", "doctest-cpp", "gradle", "julia", "testflo", "testthat")


def leaves_the_program_as_the_test(run: RunnerSession) -> bool:
    return run.runner in _NAME_NO_PASSES


def failures_in(runs: list[RunnerSession]) -> list[Failure]:
    """Every failure of the runs that a program's output showed, for the program to fail with."""
    failures = []
    for run in runs:
        for test in run.still_failing():
            failures += [_within(test, failure) for failure in run.failed[test].failures]
    if failures and any(run.unnamed_failed for run in runs):
        failures.append(UNEXPLAINED)
    return failures


def _within(test: str, failure: Failure) -> Failure:
    """Makes a case's name part of its failure's fingerprint. Many cases of a program may fail at one check."""
    if failure is UNEXPLAINED:
        return failure
    from collectors.signatures.values import with_details  # a green log never needs the signatures

    return replace(failure, signature=with_details(failure.signature, within=mask(test)[:MAX_DETAIL]))


def failure_of_program(budget: MemoryBudget, output: str, verdict: str, kind: Kind | None) -> Failure:
    """Explains a failed program by its output, which must hold none of the harness's own lines.

    The harness's `verdict` is the same for all programs, so it is the message only of a silent crash or timeout.
    Those have no fingerprint.
    """
    if not output.strip():
        silent = budget.failure(verdict, kind)
        if kind is None and silent is not UNEXPLAINED:
            return replace(silent, signature=Signature())
        return silent
    failure = budget.failure(output, kind)
    if failure is UNEXPLAINED:
        return failure
    from collectors.signatures.program_output import signature_of_program  # a green log never needs the signatures

    return Failure(signature_of_program(output, failure.signature), f"{failure.excerpt}\n{mask(verdict)}")


def note_former_reading(run: RunnerSession, program: str, text: str, kind: Kind | None) -> None:
    """Notes in a program's failures the fingerprint of release 0.1, which read all of `text` as one failure."""
    tries = run.failed.get(program)
    if tries is None or len(tries.failures) > MAX_FORMER_READINGS or tries.failures[-1] is UNEXPLAINED:
        return
    from collectors.signatures.failures import with_former_text  # a green log never needs the signatures

    tries.failures = [with_former_text(failure, text, kind) for failure in tries.failures]
