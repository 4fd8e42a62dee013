import io
import shutil
import subprocess

import pytest

from collectors.reading import read_text
from collectors.runners.junit.reader import read_junit
from collectors.signatures import error_size, fingerprint
from tests.support.signatures import check_message

MESSAGES = {
    "gtest 1.7": (
        "a.cc:3: Failure\nValue of: got\n  Actual: 1.5\nExpected: want\nWhich is: 1",
        {"kind": "tolerance", "actual": (1.5,), "desired": (1,)},
    ),
    "gtest 1.8": ("a.cc:3: Failure\n      Expected: 2\nTo be equal to: n\n      Which is: 3", {"kind": "exact"}),
    "gtest on MSVC": (
        "C:\\src\\a.cc(3): error: Expected equality of these values:\n  x\n    Which is: -nan(ind)\n  1.0f\n",
        {"kind": "nan", "file": "C:/src/a.cc", "line": 3},
    ),
    "gtest, a NaN after noise": (
        "a.cc:3: Failure\nExpected equality of these values:\n  1.5\n  1.0\n"
        "a.cc:4: Failure\nExpected equality of these values:\n  x\n    Which is: nan\n  1.0\n",
        {"kind": "nan", "line": 4, "other_failures": 1},
    ),
    "gtest, flattened": (
        "a.cc:3: Failure The difference between a and b is 0.5, which exceeds tol, where a evaluates to 1, "
        "b evaluates to 1.5, and tol evaluates to 0.25.",
        {"kind": "tolerance", "max_abs": 0.5, "atol": 0.25},
    ),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)


GTEST = """\
#include <gtest/gtest.h>
#include <cmath>
TEST(A, Near) { double a = 1.5, b = 1; EXPECT_NEAR(a and b ? a : b, b, 1e-3) << "why"; }
TEST(A, Nan) { double a = NAN; EXPECT_NEAR(a, 1, 1e-3); }
TEST(A, Huge) { double a = 1e20; EXPECT_NEAR(a, 2e20, 1e-3); }
TEST(A, Float) { float a = 1.5f, b = 1; EXPECT_FLOAT_EQ(a, b); }
TEST(A, Whole) { int a = 2; EXPECT_EQ(a, 1); }
TEST(A, Loop) { for (int i = 1; i < 4; i++) EXPECT_NEAR(1.0 + i, 1, 1e-3); }
TEST(A, Two) { EXPECT_NEAR(1.5, 1, 1e-3);
               EXPECT_TRUE(false); }
TEST(A, Memory) { throw std::bad_alloc(); }
"""


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_googletest(tmp_path):
    (tmp_path / "ops.cc").write_text(GTEST)
    build = ["g++", "ops.cc", "-o", "ops", "-lgtest", "-lgtest_main", "-pthread"]
    if subprocess.run(build, cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("needs GoogleTest")
    log = subprocess.run(["./ops", "--gtest_output=xml:out.xml"], cwd=tmp_path, capture_output=True, text=True).stdout
    reports = read_text(log), read_junit(io.BytesIO((tmp_path / "out.xml").read_bytes()))
    console, xml = ({result.test[3:]: result.failures[0].signature for result in report.results} for report in reports)
    assert {test: (signature.kind, error_size(signature)) for test, signature in xml.items()} == {
        "Near": ("tolerance", 0.5),
        "Nan": ("nan", None),
        "Huge": ("tolerance", 1e20),
        "Float": ("tolerance", 0.5),
        "Whole": ("exact", 1),
        "Loop": ("tolerance", 3),
        "Two": ("tolerance", 0.5),
        "Memory": ("resource", None),
    }
    assert (xml["Near"].file, xml["Near"].line, xml["Near"].atol) == ("ops.cc", 3, 1e-3)
    assert xml["Near"].details["actual_expression"] == "a and b ? a : b"
    assert ("other_failures" in xml["Loop"].details, xml["Two"].details["other_failures"]) == (False, 1)
    assert [fingerprint(console[test]) for test in xml] == [fingerprint(signature) for signature in xml.values()]
