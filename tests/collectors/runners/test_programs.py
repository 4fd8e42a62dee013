"""Programs that are themselves the test, under CTest and Bazel."""

import pytest

from collectors.signatures import fingerprint, read_signature
from collectors.signatures.former_fingerprints import had_fingerprint
from tests.support.logs import failed, passes, read

PRELUDE = (
    "Test command: /b/solve\nWorking Directory: /b\nEnvironment variables: \n ERROR=1\nTest timeout computed to be: 9"
)
BOOST = """Running 3 test cases...
o.cpp(14): error: in "drift": difference{0.002} between a{5.01} and b{5} exceeds 0.1%
o.cpp(20): error: in "count": check n == 4 has failed [3 != 4]

*** 2 failures are detected in the test module "m"
"""


def ctest(output, status="***Failed", verbose=False):
    verdict = f"1/1 Test #1: solve ......{status}    0.05 sec\n"
    numbered = "".join(f"1: {line}\n" for line in f"{PRELUDE}\n{output}".splitlines())
    middle = numbered + verdict if verbose else f"{verdict}{output}\n"
    return f"Test project /b\n    Start 1: solve\n{middle}\n0% tests passed, 1 tests failed out of 1\n"


def verbose_ctest(output):
    return ctest(output, verbose=True)


def bazel(output):
    prelude = f'exec ${{PAGER:-/usr/bin/less}} "$0" || exit 1\nExecuting tests from //:solve\n{"-" * 77}'
    shown = f"{'=' * 20} Test output for //:solve:\n{prelude}\n{output}\n{'=' * 80}\n"
    return f"{shown}//:solve   FAILED in 0.1s\n\nExecuted 1 out of 1 test: 1 fails locally.\n"


def said_by(log):
    [said] = failed(read(log)).values()
    return said


every_harness = pytest.mark.parametrize("harness", [ctest, verbose_ctest, bazel])


@every_harness
@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("Solver 2.1\nERROR: the mesh is open\nTest failed", "ERROR: the mesh is open"),
        ("Solver 2.1\nread with 0 errors\nresidual 0.3 exceeds 0.1\nbye", "residual 0.3 exceeds 0.1"),
        ("Solver 2.1\nstep 4 diverged\nmake: *** [check] Error 1", "step 4 diverged"),
        (
            'step 4 diverged\nTraceback (most recent call last):\n  File "run.py", line 3, in <module>\n    go()\n'
            "subprocess.CalledProcessError: Command 'solve' returned non-zero exit status 1.",
            "step 4 diverged",
        ),
    ],
)
def test_the_message_is_the_telling_line(harness, output, message):
    said = said_by(harness(output))
    assert said.message == message
    assert fingerprint(said) == fingerprint(said_by(ctest(output.replace("4", "7"))))


@every_harness
def test_a_known_fault_does_not_hide_another(harness):
    outputs = [f"Solver 2.1\nERROR: no display\n{fault}" for fault in ("", "sums differ\nbye", "step 4 diverged")]
    assert len({fingerprint(said_by(harness(output))) for output in outputs}) == 3


@every_harness
def test_a_silent_program_has_no_message_and_no_fingerprint(harness):
    said = said_by(harness(""))
    assert (said.message, fingerprint(said)) == ("", None)


@every_harness
def test_a_runner_that_names_no_passes_explains_its_program(harness):
    report = read(harness(BOOST))
    [result] = report.results
    assert result.test.endswith("solve")
    assert {failure.signature.kind for failure in result.failures} == {"tolerance", "exact"}
    assert (passes(report), report.problems) == (0, ())


def test_a_death_after_the_programs_tests_is_a_failure_of_its_own():
    [result] = read(ctest(BOOST, "***Exception: SegFault")).results
    assert {failure.signature.kind for failure in result.failures} == {"tolerance", "exact", "crash"}


def test_a_verdict_may_go_on_in_the_next_line():
    report = read(ctest("hello", "***Failed  Required regular expression not found. Regex=[Timeout\n]"))
    assert (failed(report)["solve"].kind, failed(report)["solve"].message, report.problems) == ("other", "hello", ())


def test_the_fingerprint_of_the_first_line_is_remembered():
    assert had_fingerprint(said_by(ctest("Solver 2.1\nERROR: open")), fingerprint(read_signature("Solver 2.1")))
