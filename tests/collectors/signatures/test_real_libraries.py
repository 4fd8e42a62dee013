"""Failures that the installed libraries really raise."""

import io
import math
import shutil
import subprocess
import sys
import traceback
import unittest

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.reading import read_text
from collectors.runners.junit.reader import read_junit
from collectors.signatures import diagnose, error_size, fingerprint, read_signature

CASE = unittest.TestCase()


def raised_by(check):
    try:
        check()
    except Exception:
        return read_signature(traceback.format_exc())
    pytest.fail("the check passed")


def test_assert_allclose_keeps_its_numbers_and_place():
    desired = np.array([8, 0.001, -3], dtype=np.float32)
    actual = desired + np.float32([0, 2e-6, 0])
    signature = raised_by(lambda: np.testing.assert_allclose(actual, desired, rtol=1e-5))
    assert (signature.kind, signature.family, signature.dtype) == ("tolerance", "numpy.assert_allclose", "float32")
    assert (signature.rtol, signature.atol, signature.mismatched, signature.total) == (1e-5, 0, 1, 3)
    assert (signature.max_abs, signature.max_rel) == pytest.approx((2e-6, 2e-3), rel=1e-3)
    assert signature.file.endswith("test_real_libraries.py")
    assert diagnose(signature).text.startswith("atol is 0, and the failing values are near zero")


@pytest.mark.parametrize(
    ("check", "kind", "size"),
    [
        (lambda: np.testing.assert_allclose([1, 5e-324], [1, 0]), "tolerance", 5e-324),
        (lambda: np.testing.assert_allclose([30.0], [1.0]), "tolerance", 29),
        (lambda: np.testing.assert_allclose([1 + 1j], [1 + 2j]), "tolerance", 1),
        (lambda: np.testing.assert_allclose([1, math.nan], [1, 2]), "nan", None),
        (lambda: np.testing.assert_allclose([math.inf], [-math.inf]), "nan", None),
        (lambda: np.testing.assert_allclose([math.nan], [math.nan], equal_nan=False), "nan", None),
        (lambda: np.testing.assert_allclose([math.nan, 1.5], [math.nan, 1]), "tolerance", 0.5),
        (lambda: np.testing.assert_allclose(np.ones((2, 3)), np.ones((3, 2))), "shape", None),
        (lambda: np.testing.assert_almost_equal(1.0, 1.5), "tolerance", 0.5),
        (lambda: np.testing.assert_almost_equal(1.0, math.nan), "nan", None),
        (lambda: np.testing.assert_array_almost_equal([1.0], [1.25], decimal=3), "tolerance", 0.25),
        (lambda: np.testing.assert_approx_equal(1.0, 1.5), "tolerance", 0.5),
        (lambda: np.testing.assert_array_almost_equal_nulp(np.ones(1), np.ones(1) + 2**-48), "tolerance", 16),
        (lambda: np.testing.assert_array_max_ulp(np.ones(1), np.ones(1) + 2**-48), "tolerance", 16),
        (lambda: np.testing.assert_array_less([1, 5], [2, 3]), "tolerance", 2),
        (lambda: np.testing.assert_array_equal([1, 2], [1, 4]), "exact", 2),
        (lambda: np.testing.assert_array_equal(["a1"], ["b2"]), "exact", None),
        (lambda: np.testing.assert_equal({"a": 1}, {"a": 4}), "exact", 3),
        (lambda: np.testing.assert_string_equal("a", "b"), "other", None),
        (lambda: np.ones(2) + np.ones(3), "shape", None),
        (lambda: CASE.assertAlmostEqual(1.0, 1.5, places=2), "tolerance", 0.5),
        (lambda: CASE.assertAlmostEqual(np.float32(1), np.float64(1.5), delta=0.1), "tolerance", 0.5),
        (lambda: CASE.assertAlmostEqual(math.nan, 1.5), "nan", None),
        (lambda: CASE.assertLess(0.002, 1e-3), "tolerance", 0.002),
        (lambda: CASE.assertLess(12.5, 10.0), "bound", None),
        (lambda: CASE.assertEqual(3, 4), "exact", 1),
        (lambda: CASE.assertIn("Not equal to tolerance rtol=1, atol=1", "Connection refused"), "other", None),
        (lambda: pd.testing.assert_series_equal(pd.Series([1.0, 2]), pd.Series([1, 2.5])), "tolerance", 0.5),
        (lambda: pd.testing.assert_series_equal(pd.Series([1.0, 2]), pd.Series([1, math.nan])), "nan", None),
        (lambda: pd.testing.assert_series_equal(pd.Series([1, 2]), pd.Series([1, 3])), "exact", 1),
        (lambda: pd.testing.assert_series_equal(pd.Series([1]), pd.Series([1.0])), "other", None),
        (lambda: pd.testing.assert_frame_equal(pd.DataFrame([1, 2]), pd.DataFrame([1])), "shape", None),
        (lambda: np.empty(10**17), "resource", None),
    ],
)
def test_kind_and_size(check, kind, size):
    signature = raised_by(check)
    assert (signature.kind, error_size(signature)) == (kind, size)
    assert signature.function == "<lambda>"


@given(
    st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=1200),
    st.floats(1e-3, 1e3),
    st.sampled_from([np.float32, np.float64]),
)
def test_any_arrays_give_numpys_own_figures(numbers, step, dtype):
    desired = np.array(numbers, dtype)
    actual = desired.copy()
    actual[0] += step * (1 + abs(actual[0]))
    signature = raised_by(lambda: np.testing.assert_allclose(actual, desired, rtol=1e-5, atol=1e-6))
    assert (signature.mismatched, signature.total) == (1, len(numbers))
    assert signature.max_abs == pytest.approx(float(abs(actual[0] - desired[0])), rel=1e-4)
    assert len(signature.actual) == len(signature.desired) > 0


PROJECT = """\
import numpy as np
import pytest

def verify(got):
    E = 3
    np.testing.assert_allclose(got, [1.0, 2.0], rtol=1e-5)

def test_helper():
    verify([1.0, 2.0 + SHIFT])

def test_first():
    np.testing.assert_allclose(
        [1.0 + SHIFT], [1.0], rtol=1e-5
    )

def test_chained():
    try:
        np.testing.assert_allclose([9.0], [1.0], rtol=0.5)
    except AssertionError:
        np.testing.assert_allclose([1.0 + SHIFT], [1.0], rtol=1e-5)

def test_decoy():
    note = "Not equal to tolerance rtol=0.5, atol=0.5"
    print(note)
    raise ValueError(f"no layout at {hex(id(note))} after {SHIFT} s")

def test_approx():
    assert 1 + SHIFT == pytest.approx(1, abs=1e-3)

def test_table():
    assert [1, 2 + SHIFT] == pytest.approx([1, 2])

def test_lengths():
    assert [1, 2] == pytest.approx([1])

def test_by_hand():
    assert abs(SHIFT) < 1e-3

def test_allclose():
    assert np.allclose([SHIFT], [0], atol=1e-3)

def test_bare():
    assert SHIFT is None
"""


def run_pytest(folder, style, shift):
    """The same project each time, but for its folder, its line numbers and the size of its errors."""
    folder.mkdir()
    (folder / "test_ops.py").write_text(f"SHIFT = {shift}" + "\n" * len(style) + PROJECT)
    command = [sys.executable, "-m", "pytest", "-l", f"--tb={style}", "--junitxml=out.xml", "-p", "no:cacheprovider"]
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    log = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8").stdout
    reports = read_text(log), read_junit(io.BytesIO((folder / "out.xml").read_bytes()))
    return [{each.test.split("::")[-1]: each.failures[0].signature for each in report.results} for report in reports]


def test_one_failure_has_one_fingerprint_in_every_style_and_in_junit(tmp_path):
    styles = {"auto": 0.25, "long": 0.5, "short": 0.125, "native": 0.75}
    readings = [reading for style, shift in styles.items() for reading in run_pytest(tmp_path / style, style, shift)]
    prints = [{test: fingerprint(signature) for test, signature in reading.items()} for reading in readings]
    assert all(each == prints[0] for each in prints)
    assert len(set(prints[0].values()) - {None}) == 10
    for reading in readings:
        assert {test: signature.kind for test, signature in reading.items() if signature.kind != "tolerance"} == {
            "test_decoy": "other",
            "test_lengths": "shape",
            "test_bare": "other",
        }
        assert (reading["test_helper"].function, reading["test_chained"].rtol) == ("verify", 1e-5)
        assert (reading["test_table"].mismatched, reading["test_table"].total) == (1, 2)
    assert {error_size(readings[0][test]) for test in ("test_approx", "test_table", "test_by_hand")} == {0.25}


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


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_googletest(tmp_path):
    (tmp_path / "ops.cc").write_text(GTEST)
    build = ["g++", "ops.cc", "-o", "ops", "-lgtest", "-lgtest_main", "-pthread"]
    if subprocess.run(build, cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("needs GoogleTest")
    log = subprocess.run(["./ops", "--gtest_output=xml:out.xml"], cwd=tmp_path, capture_output=True, text=True).stdout
    reports = read_text(log), read_junit(io.BytesIO((tmp_path / "out.xml").read_bytes()))
    console, xml = ({each.test[3:]: each.failures[0].signature for each in report.results} for report in reports)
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
