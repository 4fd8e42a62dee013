import ast
import importlib.util
import math
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bot.probe
from bot.probe.measuring import measure as measuring
from bot.probe.measuring.assertions import _Hook
from bot.probe.measuring.families import Comparison
from bot.probe.measuring.instrument import HOOK, instrument
from bot.trials.model import Element, PlantedFault, SourcePlace
from tests.support.trial_project import Sample, by_name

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


def test_each_family_is_measured_faulted_and_carried_past(sample):
    runs = by_name(sample.run("test_a.py", seeds=[1, 8], probe=True, faults_at=[SourcePlace("test_a.py")]))
    for number, (statement, family) in enumerate(HALF_USED.items()):
        near, far = runs[f"test_{number}"]
        (reading,) = near.readings
        (frame,) = reading.site.frames
        assert (reading.site.family, reading.share, reading.failures) == (family, pytest.approx(0.5), 0), statement
        assert (reading.max_abs, reading.scale, reading.caught) == (0.25, 100, set(PlantedFault)), statement
        assert statement in FAMILIES.splitlines()[frame.line - 1]
        assert near.reason == "reached the end"
        assert far.failure.signature.exception == "AssertionError" and far.ended_by == reading.site, statement
        assert "probe" not in far.failure.excerpt
    sites = [far.ended_by for _, far in runs.values()]
    for run in sample.run("test_a.py", seeds=[8, 3], probe=True, carry_past=sites).runs:
        assert run.failed and run.readings[0].failures == 1
        # Seed 8 goes on to fail for another reason; seed 3 would have been skipped.
        expected = ("KeyError", None) if run.seed == 8 else ("AssertionError", run.readings[0].site)
        assert (run.failure.signature.exception, run.ended_by) == expected, run.test


@pytest.fixture(scope="module")
def details(sample):
    outcome = sample.run("test_b.py", probe=True, record_locals=True, faults_at=[SourcePlace("test_b.py", 27)])
    return {name: run for name, (run,) in by_name(outcome).items()}


def test_the_probe_changes_no_verdict(sample, details):
    unwatched = by_name(sample.run("test_b.py"))
    assert {name: run.status for name, run in details.items()} == {
        name: run.status for name, (run,) in unwatched.items()
    }
    assert details["test_nothing_is_kept_alive"].passed


def test_a_loop_through_a_helper_gives_one_reading_for_each_dtype(details):
    half, single = details["test_loop"].readings
    assert [(frame.file, frame.line, frame.function) for frame in half.site.frames] == [
        ("test_b.py", 8, "test_loop"),
        ("helpers.py", 4, "check"),
    ]
    assert (half.dtype, half.eps, single.dtype, single.calls) == ("float16", 2**-10, "float32", 3)
    assert (single.max_abs, single.typical, single.worst) == (pytest.approx(0.002), 2, Element((2,), 4, 4.002))
    assert half.locals == ({"dtype": "numpy.float16"}, {"rtol": "0.001"})


def test_only_the_assertion_that_ended_the_test_is_blamed(details):
    assert details["test_expected_failure"].readings[0].failures == 1
    assert details["test_expected_failure"].ended_by is None
    assert details["test_opposites"].readings == details["test_not_numbers"].readings == ()


def test_what_no_tolerance_mends_is_flagged(details):
    reading = {name: run.readings[0] for name, run in details.items() if run.readings}
    assert reading["test_nan"].non_finite and reading["test_nan"].worst.index == (1,)
    assert reading["test_shape"].shape_mismatch and reading["test_integers"].integers
    assert reading["test_masked"].max_abs == 0
    assert reading["test_decimals"].share == pytest.approx(0.5)


def test_faults_are_planted_only_where_asked(details):
    (loose,) = details["test_too_loose"].readings
    assert (loose.missed, loose.caught) == ({PlantedFault.SCALE_1}, {PlantedFault.SCALE_10, PlantedFault.ZERO})
    assert not details["test_loop"].readings[0].caught


VALUES = st.floats(-1e6, 1e6, allow_subnormal=False) | st.sampled_from([0.0, math.inf, math.nan])
PAIRS = st.lists(st.tuples(VALUES, VALUES), min_size=1, max_size=5)


@given(
    PAIRS, st.sampled_from([0, 1e-3, 0.5]), st.sampled_from([0, 1e-3, 10]), st.sampled_from(["sum", "max", "symmetric"])
)
def test_arrays_and_plain_lists_are_measured_alike(pairs, rtol, atol, rule):
    comparison = Comparison(*map(list, zip(*pairs, strict=True)), rtol, atol, equal_nan=True)
    with_numpy = measuring.measure(comparison, rule, passed=False)
    without = measuring._measure(comparison, rule, False, None)
    assert with_numpy.pop("worst")[0] == without.pop("worst")[0]
    assert with_numpy == without


@given(PAIRS, st.sampled_from([0, 1e-3, 0.5]), st.sampled_from([0, 1e-3, 10]))
def test_the_share_and_the_needed_atol_agree_with_numpy(pairs, rtol, atol):
    actual, desired = np.array(pairs).T
    reading = measuring.measure(Comparison(actual, desired, rtol, atol, equal_nan=True), "sum", passed=False)
    assert np.allclose(actual, desired, rtol, atol, True) == (reading["share"] <= 1 and not reading["non_finite"])
    assert np.allclose(actual, desired, rtol, reading["needed_atol"] * 1.001, True) != reading["non_finite"]


@pytest.mark.parametrize(
    "source",
    [
        "def f(*, a=1, b): assert abs(a - b) < 1\nf(b=1.5)",
        "for x in [1]:\n try: assert abs(x - 3) < 1, 'far'\n except AssertionError as error: seen = str(error)",
        "match 1:\n case int(x): assert x and abs(x - 1) < 1",
        "seen = []\ndef note(x): seen.append(x); return x\nassert note(5) > abs(note(1) - note(2))",
        "class C:\n error = abs(1 - 2)\n assert error < 2\nseen = C.error",
    ],
)
def test_instrumented_source_does_what_the_original_does(source):
    tree = ast.parse(source)
    instrument(tree)
    original, watched = {}, {HOOK: _Hook(SimpleNamespace(record=lambda *_, **__: False))}
    exec(source, original)
    exec(compile(tree, "<watched>", "exec"), watched)
    assert HOOK in ast.unparse(tree) and watched.get("seen") == original.get("seen")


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


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")
def test_torch(tmp_path):
    source = """
        import torch

        def test_close():
            x = torch.rand(8, requires_grad=True)
            torch.testing.assert_close(x.bfloat16(), x.bfloat16())
            assert torch.allclose(x, x + 1e-3, rtol=0, atol=2e-3)
            torch.testing.assert_close({"a": x}, {"a": x.double()})

        def test_seeded():
            torch.manual_seed(0)
            torch.testing.assert_close(torch.rand(1), torch.zeros(1), rtol=0, atol=1)
    """
    sample = Sample(tmp_path).write({"test_a.py": source})
    runs = by_name(sample.run(runs=2, probe=True, offset_seeds=True, faults_at=[SourcePlace("test_a.py")]))
    bfloat, allclose, wrong_dtype = runs["test_close"][0].readings
    assert (bfloat.dtype, bfloat.rtol, bfloat.atol, bfloat.missed) == ("bfloat16", 0.016, 1e-5, {PlantedFault.SCALE_1})
    assert allclose.share == pytest.approx(0.5, rel=1e-3) and wrong_dtype.unexplained
    assert all(first.readings[0] != second.readings[0] for first, second in runs.values())
