"""What holds for a file of any runner."""

import hashlib
import io
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.reading import read_report, read_text
from collectors.records import Flaw
from tests.support.logs import flaws
from tests.support.sample_logs import GTEST, PYTEST, UNITTEST

OTHERS = [
    " T E S T S",
    "Running a.B",
    "b(a.B)  Time elapsed: 1 s <<< ERROR!",
    "Results :",
    "Flakes:",
    "  Run 2: PASS",
    "Tests run: 1, Failures: 1, Errors: 0, Skipped: 0",
    "Test project /x",
    "1/1 Test #1: t ...***Timeout 1.00 sec",
    "1: [ RUN      ] A.Bad",
    "0% tests passed, 1 tests failed out of 1",
    "=" * 20 + " Test output for //a:b:",
    "//a:b  FLAKY, failed in 1 out of 2 in 1.0s",
    "Executed 1 out of 1 test: 1 fails locally.",
    "c is a Catch v2.1.0 host application.",
    "-" * 79,
    "." * 79,
    "c.cpp:1: FAILED:",
    "test cases: 1 | 1 failed",
    "Running [1] 'a/b'",
    "ERROR: x",
    "[gw0] [ 50%] FAILED a.py::test_b",
    "=== short test summary info ===",
    "FAILED a.py::test_b - x",
    "ERROR a.py",
    "[stage] a.py::test_b ",
    "UNEXPECTED SUCCESS: test_a (m.T)",
    "##[error]Process completed with exit code 1.",
]


@pytest.mark.slow
@given(
    st.lists(st.sampled_from(PYTEST + GTEST + UNITTEST + OTHERS * 2) | st.text(max_size=9), min_size=30, max_size=90)
)
def test_any_jumble_gives_a_sound_report(lines):
    report = read_text("\n".join(lines))
    names = [*report.passed, *report.skipped, *(result.test for result in report.results)]
    assert len(names) == len(set(names))
    assert min(report.unnamed_passed, report.unnamed_skipped, report.unnamed_failed) >= 0
    assert all(result.failures for result in report.results)


@pytest.mark.parametrize(
    "data", [b"", b"make: done\n", b"<html>Sign in</html>", random.Random(1).randbytes(300_000)], ids=len
)
def test_a_file_without_tests_is_never_green(data):
    report = read_report(io.BytesIO(data), "x.log")
    assert (flaws(report), report.name, report.digest) == ({Flaw.NO_TESTS}, "x.log", hashlib.sha256(data).hexdigest())


def test_junit_is_told_from_a_log_and_may_come_a_byte_at_a_time():
    class Trickle(io.BytesIO):
        def read(self, size):
            return super().read(1)

    data = b'\xef\xbb\xbf<?xml version="1.0"?><testsuite><testcase classname="m.T" name="test_a"/></testsuite>\n'
    report = read_report(Trickle(data))
    assert (report.passed, report.digest) == (("m::T::test_a",), hashlib.sha256(data).hexdigest())
