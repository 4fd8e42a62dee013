"""The probe starts in an old Python that has nothing installed."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bot.probe
from tests.support.trial_project import Sample

# With an error of 0.25 on a desired value of 100, each of these uses half of its allowance.
HALF_USED = {
    "np.testing.assert_allclose(a, d, 0.005)": "numpy.assert_allclose",
    "close(actual=a, desired=d, rtol=0, atol=0.5)": "numpy.assert_allclose",
    "assert np.allclose(a, d, rtol=0, atol=0.5), 'far'": "numpy.allclose",
    "assert np.isclose(a, d, 0, 0.5).all()": "numpy.isclose",
    "self.assertTrue(np.allclose(a, d, 0, 0.5))": "numpy.allclose",
    "assert a == pytest.approx(d, rel=0.005)": "pytest.approx",
    "assert {'k': a[0]} == pytest.approx({'k': 100}, abs=0.5)": "pytest.approx",
    "assert math.isclose(a[0], 100, abs_tol=0.5)": "math.isclose",
    "self.assertAlmostEqual(a[0], 100, places=0)": "unittest.assertAlmostEqual",
    "self.assertAllClose(a, d)": "assertAllClose",
    "assert a.size and abs(a[0] - 100) < 0.5": "abs",
    "assert 0.5 >= np.abs(a - d).max()": "abs",
    "assert np.all(abs(a - d) < 0.5)": "abs",
    "error = np.abs(a - d).max(); limit = 0.5; assert error < limit, error": "abs",
    "self.assertLess(np.max(np.abs(a - d)), 0.5)": "abs",
}
HEAD = """\
import math, os, unittest
import numpy as np, pytest
from numpy.testing import assert_allclose as close

d = np.array([100.0, 50.0, 100.0])

class Base(unittest.TestCase):
    def assertAllClose(self, a, b, rtol=0, atol=0.5):
        assert (abs(a - b) <= atol).all()

class Case(Base):
"""
METHOD = """\
    def test_{number}(self):
        a = d + [0.25 * int(os.environ["FLAKEWARDEN_SEED"]), 0, 0]
        {statement}
        raise KeyError if a[0] > 101 else unittest.SkipTest("reached the end")
"""
FAMILIES = HEAD + "".join(METHOD.format(number=n, statement=statement) for n, statement in enumerate(HALF_USED))

DETAILS = {
    "helpers.py": """
        import numpy as np

        def check(actual, desired, rtol=1e-3):
            np.testing.assert_allclose(actual, desired, rtol=rtol)
    """,
    "test_b.py": """
        import gc, weakref
        import numpy as np, pytest
        from helpers import check

        def test_loop():
            for dtype in (np.float16, np.float32):
                for step in range(3):
                    check(np.array([1, 2, 4], dtype), [1, 2, 4 + step / 1000])

        def test_expected_failure():
            with pytest.raises(AssertionError):
                check(1.0, 2.0)
            assert False

        def test_opposites():
            assert not np.allclose(1, 2) and 1 != pytest.approx(2)
            error = abs(1 - 2); error /= 10; assert error < 0.5
            assert np.allclose(1, 2) or np.allclose(1, 1)
            assert np.isclose([1, 2], [1, 3]).any()

        def test_nan(): check([1, np.nan, np.inf], [1, 2, np.inf])
        def test_shape(): check(np.ones((2, 1)), np.ones(2))
        def test_integers(): check([1, 2], [1, 3])
        def test_masked(): check(np.ma.array([1.0, 9.0], mask=[0, 1]), [1.0, 2.0])
        def test_decimals(): np.testing.assert_almost_equal(np.array([1j]), np.array([1.0075j]), decimal=2)
        def test_not_numbers(): assert ["a", None] == pytest.approx(["a", None])
        def test_too_loose(): check([1.0, 2.0], [1.0, 2.0], rtol=0.05)

        def test_nothing_is_kept_alive():
            array = np.ones(2)
            check(array, array)
            alive = weakref.ref(array)
            del array
            assert alive() is None
    """,
}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return Sample(tmp_path_factory.mktemp("probe")).write({"test_a.py": FAMILIES, **DETAILS})


def test_the_probe_is_python_3_8_and_imports_no_library():
    for path in Path(bot.probe.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 8))):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) and not node.level else []
            allowed = {"pytest", "_pytest"} if path.name.startswith("pytest_") else set()
            assert {name.partition(".")[0] for name in names} <= sys.stdlib_module_names | allowed, path


def test_python_3_8_with_nothing_installed(tmp_path):
    found = [*Path.home().glob(".pyenv/versions/3.8*/bin/python"), shutil.which("python3.8")]
    if not found[0] or subprocess.run([found[0], "-m", "venv", "--without-pip", tmp_path / "env"]).returncode:
        pytest.skip("no Python 3.8")
    source = """
        import math, random, unittest

        class Case(unittest.TestCase):
            def test_a(self):
                assert math.isclose(random.random(), 0.5, abs_tol=1)
                assert abs(1.25 - 1) < 0.5
    """
    sample = Sample(tmp_path, tmp_path / "env/bin/python").write({"test_a.py": source})
    outcome = sample.run(runs=2, probe=True)
    first, second = outcome.runs
    assert "has no pytest" in outcome.notes[0]
    assert first.passed and first.readings[0].max_abs != second.readings[0].max_abs
    assert first.readings[1].share == 0.5
