"""Trials of other test programs."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bot.cli.options import split_command
from collectors.errors import UserError
from collectors.records import Kind
from tests.support.trial_project import Sample, by_name

GTEST = """
    #include <gtest/gtest.h>
    #include <cstdlib>
    #include <unistd.h>
    int seed() { return testing::UnitTest::GetInstance()->random_seed(); }
    TEST(Gemm, Near) { EXPECT_NEAR(seed() % 2 ? 1.0 : 1.5, 1.0, 0.1); }
    TEST(Gemm, Dies) { if (seed() == 3) abort(); if (seed() == 4) sleep(600); }
"""


@pytest.mark.slow
def test_a_googletest_binary(tmp_path):
    if not shutil.which("g++") or not Path("/usr/include/gtest/gtest.h").exists():
        pytest.skip("needs g++ and GoogleTest")
    sample = Sample(tmp_path).write({"gemm.cc": GTEST})
    subprocess.run(["g++", "gemm.cc", "-lgtest", "-lgtest_main", "-pthread", "-o", "gemm"], cwd=tmp_path, check=True)
    runs = by_name(sample.run(command=["./gemm"], runs=4, timeout=5))
    assert [run.status for run in runs["Near"]] == ["passed", "failed", "passed", "failed"]
    assert [run.status for run in runs["Dies"]] == ["passed", "passed", "crashed", "hung"]
    assert runs["Near"][1].failure.signature.kind is Kind.TOLERANCE and runs["Near"][1].failure.seed == 2
    only = sample.run("Gemm.Near", "Gemm.Gone", command=["./gemm"], runs=2)
    assert (only.tests, only.missing) == (("Gemm::Near",), ("Gemm.Gone",))


def test_a_program_that_names_no_tests_is_judged_by_its_status(tmp_path):
    outcome = Sample(tmp_path).run(command=split_command("test {seed} != 2 && test $FLAKEWARDEN_SEED != 3"), runs=4)
    assert [run.failed for run in outcome.runs] == [False, True, True, False]
    with pytest.raises(UserError, match=r"cannot run \./gone"):
        Sample(tmp_path).run(command=["./gone"])


@pytest.mark.slow
def test_unnamed_passes_are_not_mistaken_for_a_test_that_always_fails(tmp_path):
    source = """
        import os, unittest

        class Case(unittest.TestCase):
            def test_a(self):
                self.assertNotEqual(os.environ["FLAKEWARDEN_SEED"], "2")
    """
    sample = Sample(tmp_path).write({"test_a.py": source})
    (runs,) = sample.run(command=[sys.executable, "-m", "unittest"], runs=3).by_test().values()
    assert [run.failed for run in runs] == [False, True, False]


@pytest.mark.parametrize("text", ["", "  ", "a 'b"])
def test_a_bad_command_is_refused(text):
    with pytest.raises(UserError, match="--command"):
        split_command(text)
