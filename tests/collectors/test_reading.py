"""Framing, and what holds for a log of any runner."""

import hashlib
import io
import random
from dataclasses import replace
from datetime import UTC, datetime
from itertools import zip_longest

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors import reading
from collectors.reading import read_report, read_text
from collectors.records import Flaw
from collectors.runners.core import session
from tests.support.logs import failed, flaws, passes, tries

PYTEST = """=== test session starts ===
collecting ... collected 2 items

a.py::test_a[é b] PASSED [ 50%]
a.py::test_b FAILED [100%]

=== FAILURES ===
___ test_b ___
a.py:4: in test_b
    check()
E   KeyError: 'x'
=== 1 failed, 1 passed in 1.00s ===""".splitlines()
GTEST = """[==========] Running 2 tests from 1 test suite.
[ RUN      ] A.Fine
[       OK ] A.Fine (0 ms)
[ RUN      ] A.Bad
a.cc:3: Failure
Failed
[  FAILED  ] A.Bad (1 ms)
[==========] 2 tests from 1 test suite ran. (1 ms total)
[  PASSED  ] 1 test.
[  FAILED  ] 1 test, listed below:
[  FAILED  ] A.Bad

 1 FAILED TEST""".splitlines()
UNITTEST = f"""test_a (m.T) ... ok
test_b (m.T) ... ERROR

{"=" * 70}
ERROR: test_b (m.T)
{"-" * 70}
OSError: x

{"-" * 70}
Ran 2 tests in 0.1s

FAILED (errors=1)""".splitlines()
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
FRAMES = [
    "\ufeff2026-03-04T10:00:00.1234567Z \x1b[31;1m{}\x1b[0m\r\n",
    "[2026-03-04T10:00:00.123Z] [python3: GPU] {}\n[docs] building\n",
    "\x1b[8mha:////4Pz\x1b[0m10:00:00  {}\n",
    "[10:00:00] {}\r\r\n",
    "\x1b_bk;t=1772618400000\x07{}\r\n",
    "2026-03-04T10:00:00.123456Z 01O {}\n",
    "test (rocm)\tRun tests\t2026-03-04T10:00:00.1234567Z {}\n",
    "tests-1  | {}\n",
    "10:00:00\xa0{}\n",
    "#12 3.456 {}\n",
    "[linux] 7: {}\n",
    "[linux] 10:00:00 {}\n[docs] 10:00:00 building\n",
    "python3.12-ops> {}\n",
    "[   12s] {}\n",
]


def story(report):
    return replace(report, time=None, seconds=None, digest="")


@pytest.mark.parametrize("frame", FRAMES)
def test_framing_changes_nothing(frame):
    lines = PYTEST + GTEST + UNITTEST
    plain = read_text("\n".join(lines))
    assert (len(failed(plain)), passes(plain), plain.problems) == (3, 3, ())
    assert story(read_text("".join(map(frame.format, lines)))) == story(plain)


def test_a_log_saved_by_powershell():
    text = "\r\n".join(PYTEST)
    assert story(read_report(io.BytesIO(text.encode("utf-16")))) == story(read_text(text))


def test_parallel_stages_are_read_apart():
    green = [*PYTEST[:4], "a.py::test_b PASSED [100%]", "=== 2 passed in 1.00s ==="]
    rows = zip_longest(PYTEST, GTEST, green, fillvalue="")
    report = read_text("".join(f"[gpu] {a}\n[c++] {b}\n[cpu] {c}\n" for a, b, c in rows))
    assert (tries(report), report.problems) == ({"a.py::test_b": ("failed", 1, 0), "A::Bad": ("failed", 1, 0)}, ())


@given(st.integers(40, 400), st.sampled_from([FRAMES[0], FRAMES[1], "{}\r\n"]))
def test_where_blocks_end_changes_nothing(size, frame):
    text = "".join(map(frame.format, PYTEST + GTEST + UNITTEST))
    whole = read_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "BLOCK", size)
        assert story(read_text(text)) == story(whole)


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


def test_an_endless_line_does_not_hide_what_follows():
    assert list(failed(read_text("x" * 2_000_000 + "\n" + "\n".join(PYTEST)))) == ["a.py::test_b"]


def test_junit_is_told_from_a_log_and_may_come_a_byte_at_a_time():
    class Trickle(io.BytesIO):
        def read(self, size):
            return super().read(1)

    data = b'\xef\xbb\xbf<?xml version="1.0"?><testsuite><testcase classname="m.T" name="test_a"/></testsuite>\n'
    report = read_report(Trickle(data))
    assert (report.passed, report.digest) == (("m::T::test_a",), hashlib.sha256(data).hexdigest())


def test_past_the_limits_tests_are_still_counted(monkeypatch):
    monkeypatch.setattr(session, "MAX_NAME_BYTES", 10_000)
    monkeypatch.setattr(reading, "BLOCK", 1000)
    lines = [f"a.py::test_{number} PASSED" for number in range(500)]
    report = read_text("\n".join([*lines, "a.py::test_z FAILED", "=== 1 failed, 500 passed in 1.00s ==="]))
    assert 0 < len(report.passed) < 200
    assert (passes(report), list(failed(report)), report.problems) == (500, ["a.py::test_z"], ())


def test_the_time_is_the_logs_own_and_not_one_that_a_test_printed():
    report = read_text("[2026-03-04T11:00:00.000+0100] start\n[2026-03-04T10:01:30.500Z] end\n")
    assert (report.time, report.seconds) == (datetime(2026, 3, 4, 10, tzinfo=UTC), 90.5)
    assert read_text("\n".join(["1999-01-01 00:00:00 fixture loaded", *PYTEST])).time is None


A, B = "a" * 40, "b" * 40
ACTIONS = "[command]/usr/bin/git log -1 --format='%H'\n'{}'\n"
MERGE = f"HEAD is now at aaaaaaa Merge {'c' * 40} into {'d' * 40}\n"


@pytest.mark.parametrize(
    ("checkout", "commit"),
    [
        ("HEAD is now at bbbbbbb The last job's\n" + ACTIONS.format(A), A),
        (MERGE + ACTIONS.format(A) + ACTIONS.format(B), A),
        (MERGE, "aaaaaaa"),
        (ACTIONS.format(A) + ACTIONS.format(B), None),
        (f"Loading library tools@main\nChecking out Revision {B} (main)\nChecking out Revision {A} (PR-1)\n", A),
    ],
)
def test_the_commit_comes_from_the_checkout(checkout, commit):
    assert read_text(checkout + "\n".join(PYTEST) + f"\nChecking out Revision {'e' * 40}\n").commit == commit
