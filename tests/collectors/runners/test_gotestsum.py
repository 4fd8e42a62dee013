"""gotestsum, from logs in its format."""

import pytest

from collectors.reading import read_text
from collectors.records import Flaw
from tests.support.logs import failed, flaws, passes
from tests.support.runner_logs import RED_LOGS

LOG = RED_LOGS["gotestsum"]


def test_the_summary():
    report = read_text(LOG)
    assert {test: found.message for test, found in failed(report).items()} == {"mesh::TestArea/bent": "too small"}
    assert (report.passed, passes(report), report.skipped) == (("io::TestArea",), 6, ("mesh::TestHuge",))
    assert report.problems == ()


def test_a_timeout():
    log = "=== FAIL: mesh TestArea (unknown)\npanic: test timed out after 1s\n\nDONE 1 tests, 1 failure in 1.250s"
    report = read_text(log)
    assert (failed(report)["mesh::TestArea"].kind, flaws(report)) == ("timeout", {Flaw.CUT_SHORT})


@pytest.mark.parametrize(
    ("log", "flaw"),
    [
        ("PASS io.TestArea (0.00s)", Flaw.CUT_SHORT),
        ("=== FAIL: mesh  (0.00s)\nFAIL\tmesh [build failed]\nDONE 4 tests, 1 failure in 1.250s", Flaw.CUT_SHORT),
        ("DONE 4 tests, 1 failure in 1.250s", Flaw.COUNTS_DISAGREE),
        ("DONE 4 tests, 2 errors in 1.250s", Flaw.COLLECTION_ERROR),
    ],
)
def test_never_clean(log, flaw):
    assert flaw in flaws(read_text(log))
