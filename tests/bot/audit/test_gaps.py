"""What `audit` lists it measures, or it says why not. With `--offset-seeds` it finds the tests that are lucky."""

import json
import sys

import pytest

from tests.support.trial_project import Sample

pytestmark = pytest.mark.slow

SETTINGS = f"[trials]\npython = {json.dumps(sys.executable)}\nworkers = 1\nrunner = 'unittest'\nhash_seeds = 1"

GAPS = """
    import math, unittest
    def jit(function): return function
    @jit
    def kernel(x): assert abs(x - 1) < 0.1  # compiled
    class Case(unittest.TestCase):
        def test_reached(self):
            self.assertTrue(
                math.isclose(1.0, 1.0)
            )
            assert sum(abs(x - 1.0) for x in [1.0, 1.1]) < 0.2
            assert sum(abs(x - 1) for x in [1, 2]) < 2  # steady
            self.assertAlmostEqual("a", "a")  # not_numbers
            assert abs(1.0 - 2) < 0.1 or True  # cannot_watch
            with self.assertRaises(AssertionError):
                self.assertAlmostEqual(1.0, 2.0)  # expected_to_fail
            if not self:
                self.assertAlmostEqual(1.0, 1.0)  # never_reached
        @unittest.skip("no GPU")
        def test_skipped(self): self.assertAlmostEqual(1.0, 1.0)  # skipped
        def test_raises(self): self.assertAlmostEqual(1 / 0, 1.0)  # test_failed
"""

SEEDED = """
    import random, unittest
    class Case(unittest.TestCase):
        def test_score(self): assert random.Random(0).random() > 0.3
        def test_choice(self): assert random.Random(0).choice("aab") == "a"
        def test_golden(self): assert random.Random(0).randrange(10**6) == 885440
        def test_unseeded(self): self.assertAlmostEqual(random.random(), 0.5, delta=9)
"""


def test_each_listed_assertion_has_a_row_or_a_reason(flakewarden):
    files = {"flakewarden.toml": SETTINGS, "test_a.py": GAPS, "test_b.cpp": "TEST(A, B) { EXPECT_NEAR(a, b, 0.1); }"}
    Sample(flakewarden.folder).write(files)
    answer = flakewarden.json("audit", "--measure", "-n", 2)
    lines = enumerate(GAPS.strip("\n").splitlines(), 1)
    expected = {("test_a.py", number): line.partition("# ")[2] for number, line in lines if "#" in line}
    reasons = {(gap["file"], gap["line"]): gap["reason"] for gap in answer["unmeasured_assertions"]}
    assert reasons == expected | {("test_b.cpp", 1): "cpp"}
    assert len(answer["headroom"]) + len(reasons) == len(answer["assertions"])


def test_offset_seeds_names_the_tests_that_only_some_seeds_pass(flakewarden):
    Sample(flakewarden.folder).write({"flakewarden.toml": SETTINGS, "test_a.py": SEEDED})
    text = flakewarden("audit", "--offset-seeds", "--check", status=1).stdout
    (row,) = [line for line in text.splitlines() if "at risk" in line]
    assert "> 0.3, worst" in row and "/20 (other seeds)" in row
    lucky = text.partition("but not with all others: 2 tests.")[2]
    assert "test_score" in lucky and "test_choice" in lucky
    assert "in 83 runs of 4 tests" in text
