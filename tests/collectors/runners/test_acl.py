"""Arm Compute Library, from logs in its format."""

from collectors.records import Flaw
from tests.support.logs import failed, flaws, read, skips

ACL = """
Seed = 42
Running [1] 'NEON/Add/RunSmall@Shape=1x2'
  Wall clock/Wall clock time:    AVG=2.0000 us
Running [2] 'NEON/Add/RunKnown@Path=a/b'
EXPECTED ERROR: Expectation 'a == b' failed.
Running [3] 'NEON/Add/RunLarge@Shape=9x9'
"""


def test_acl():
    closing = "Executed 4 test(s) (1 passed, 1 expected failures, 1 failed, 0 crashed, 1 disabled) in 3 second(s)"
    report = read(f"{ACL}ERROR: Expectation 'a == b' failed.\n{closing}")
    assert (report.passed, report.skipped) == (("NEON/Add::RunSmall@Shape=1x2",), ("NEON/Add::RunKnown@Path=a/b",))
    assert [(result.test, result.failures[0].seed) for result in report.results] == [
        ("NEON/Add::RunLarge@Shape=9x9", 42)
    ]
    assert (skips(report), report.problems) == (2, ())


def test_acl_names_no_pass_when_some_test_silently_did_not_run():
    report = read(
        f"{ACL}Executed 3 test(s) (1 passed, 1 expected failures, 0 failed, 0 crashed, 0 disabled) in 3 second(s)"
    )
    assert (report.passed, report.unnamed_passed) == ((), 1)


def test_acl_crash():
    report = read(f"{ACL}Segmentation fault")
    assert (failed(report)["NEON/Add::RunLarge@Shape=9x9"].kind, flaws(report)) == ("crash", {Flaw.CUT_SHORT})
