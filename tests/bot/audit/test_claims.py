"""`audit --measure` claims no more than its runs show."""

import json
import sys

import pytest

from tests.support.trial_project import Sample

pytestmark = pytest.mark.slow


SETTINGS = f"[trials]\npython = {json.dumps(sys.executable)}\nworkers = 1\nrunner = 'unittest'\nhash_seeds = 2"
HEAD = "import os, random, unittest\nclass Case(unittest.TestCase):\n"
FINE = "    def test_fine(self): self.assertAlmostEqual(1 + random.random() * 1e-9, 1, delta=1e-6)\n"
SKIPPED = "    def test_gpu(self): self.skipTest('no GPU')\n"


def audit(flakewarden, tests, *options, **more):
    Sample(flakewarden.folder).write({"flakewarden.toml": SETTINGS, "test_a.py": HEAD + tests})
    return flakewarden.json("audit", "--measure", "--check", *options, **more)


def test_check_is_green_over_measured_tests_and_names_the_skipped(flakewarden):
    answer = audit(flakewarden, FINE + SKIPPED)
    assert [(row["risk"], row["runs"], row["processes"]) for row in answer["headroom"]] == [("ok", 20, 2)]
    assert answer["skipped"] == [{"test": "test_a.py::Case::test_gpu", "reason": "no GPU"}]


def test_check_is_red_over_tests_that_fail_crash_or_lack_a_variable(flakewarden):
    tests = """
    def test_raises(self): assert os.environ["FLAKEWARDEN_SEED"] != "2"
    def test_crashes(self): os.environ["FLAKEWARDEN_SEED"] == "1" and os.abort()
    def test_token(self): os.getenv("HF_TOKEN") or self.skipTest("no token")
"""
    answer = audit(flakewarden, FINE + tests, "-n", 3, status=1, HF_TOKEN="planted")
    reasons = {one["test"].rpartition("::")[2]: one["reason"] for one in answer["unmeasured"]}
    assert set(reasons) == {"test_raises", "test_crashes", "test_token"}
    assert "1 of 3 runs" in reasons["test_raises"] and "keep_env" in reasons["test_token"]


def test_check_is_red_when_nothing_ran(flakewarden):
    assert audit(flakewarden, SKIPPED, status=1)["headroom"] == []


@pytest.mark.parametrize("runs", [1, 20])
def test_one_sample_is_never_ok_and_a_tests_own_seed_is_varied(flakewarden, runs):
    tests = """
    def test_constant(self): self.assertAlmostEqual(1 + 1e-9, 1, delta=1e-6)
    def test_lucky_seed(self): self.assertAlmostEqual(1 + random.Random(1).random() * 1e-6, 1, delta=7e-7)
    def test_roomy(self): self.assertAlmostEqual(1 + random.Random(1).random() * 1e-9, 1, delta=1e-6)
    def test_golden(self): self.assertAlmostEqual(random.Random(1).random(), 0.134364244, delta=1e-6)
"""
    answer = audit(flakewarden, tests, "-n", runs, status=int(runs > 1))
    risks = {row["test"].rpartition("_")[2]: row["risk"] for row in answer["headroom"]}
    if runs == 1:
        assert set(risks.values()) == {"one_sample"}
    else:
        assert risks == {"constant": "one_sample", "seed": "at_risk", "roomy": "ok", "golden": "one_sample"}
