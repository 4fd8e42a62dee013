"""Each family of assertions is measured in a real trial."""

import pytest

from bot.trials.readings import PlantedFault, SourcePlace
from tests.support.tools import python_of
from tests.support.trial_project import Sample, by_name

pytestmark = pytest.mark.slow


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


def test_each_family_is_measured_faulted_and_carried_past(tmp_path):
    sample = Sample(tmp_path).write({"test_a.py": FAMILIES})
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
    sample = Sample(tmp_path, python_of("torch")).write({"test_a.py": source})
    runs = by_name(sample.run(runs=2, probe=True, offset_seeds=True, faults_at=[SourcePlace("test_a.py")]))
    bfloat, allclose, wrong_dtype = runs["test_close"][0].readings
    assert (bfloat.dtype, bfloat.rtol, bfloat.atol, bfloat.missed) == ("bfloat16", 0.016, 1e-5, {PlantedFault.SCALE_1})
    assert allclose.share == pytest.approx(0.5, rel=1e-3) and wrong_dtype.unexplained
    assert all(first.readings[0] != second.readings[0] for first, second in runs.values())
