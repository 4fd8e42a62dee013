"""`fix` and `audit` with a real pytest."""

import subprocess
import sys

import pytest

from bot.fix.model import RefusalKind
from bot.settings.load import Settings
from tests.support.jenkins import Jenkins
from tests.support.tolerances import PRODUCT, added, fix, write

pytestmark = pytest.mark.slow


QUICK = ("--python", sys.executable, "-j", 1)
BY_UNITTEST = Settings(trials={"runner": "unittest"})  # which starts sooner, for stories in which pytest has no part

TVM = """\
import numpy as np


def assert_allclose(actual, desired, rtol=1e-7, atol=0):
    np.testing.assert_allclose(actual.shape, desired.shape)
    np.testing.assert_allclose(actual, desired, rtol=rtol, atol=atol)
"""

MATMUL = """\
import numpy as np
import tvm.testing
from kernels import product


def test_matmul():
    actual, expected = product()
    tvm.testing.assert_allclose(actual, expected, rtol=2e-6)
    actual, expected = product()
    np.testing.assert_allclose(actual / 1024, expected / 1024, rtol=2e-6)
"""


def test_the_matmul_story(tmp_path, flakewarden, commit_all):
    write(tmp_path, {"kernels.py": PRODUCT, "tvm/__init__.py": "", "tvm/testing.py": TVM, "test_topi.py": MATMUL})
    write(tmp_path, {"flakewarden.toml": "[trials]\nhash_seeds = 2\n"})
    commit_all(tmp_path)
    loop = "import numpy, test_topi\nnumpy.random.seed(0)\ndef test_matmul():\n    while True: test_topi.test_matmul()"
    write(tmp_path, {"ci/test_topi_ci.py": loop})
    ci = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", "ci"]
    log = subprocess.run(ci, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "2 of 2 approximate assertions" in flakewarden("audit", "test_topi.py", "--check", status=1).stdout

    with Jenkins() as jenkins:
        jenkins.add_build("tvm", log.replace("ci/test_topi_ci.py", "test_topi.py"))
        pasted = f"{jenkins.url}/blue/organizations/jenkins/tvm/detail/tvm/1/pipeline"
        options = ("--log", pasted, "-n", 100, "--write", *QUICK)
        answer = flakewarden.json("fix", "test_topi.py::test_matmul", *options, **jenkins.environment)
    assert "an output near zero" in answer["reason"]
    assert (answer["decision"], answer["verified"], answer["written"]) == ("patch", True, True)
    first, second = answer["changes"]  # each assertion gets a value of its own
    assert (first["line"], first["rtol"], second["line"]) == (8, None, 10)
    assert 1e-6 <= first["atol"] <= 5e-6
    assert 1e-9 <= second["atol"] <= 5e-9
    assert any("CI logged: 1" in line for line in answer["evidence"])
    assert any("planted faults" in line for line in answer["evidence"])
    status = subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path, text=True)
    assert status == " M test_topi.py\n?? ci/\n"
    assert "0 of 2 approximate assertions have no atol" in flakewarden("audit", "test_topi.py", "--check").stdout

    write(tmp_path, {"kernels.py": PRODUCT.replace("inner=16", "inner=128")})  # the errors grow
    assert fix(tmp_path, "test_topi.py::test_matmul").ground is RefusalKind.RAISED_BEFORE


MATH_OPS = """\
import numpy as np
from absl.testing import parameterized
from machine import HAS_AVX2

np.random.seed(0)
RTOLS = {"exp": 1e-4, "cube": 1e-6} if HAS_AVX2 else {"exp": 1e-3, "cube": 1e-6}
OPS = {"exp": lambda x: np.exp(x) - 1, "cube": lambda x: x * x * x}


class MathOpsTest(parameterized.TestCase):
    def check(self, op, size, rtol):
        for _ in range(5):
            x = np.random.uniform(-1, 1, size).astype(np.float32)
            np.testing.assert_allclose(OPS[op](x), OPS[op](x.astype(np.float64)), rtol=rtol)

    @parameterized.named_parameters(
        ("exp_scalar", "exp", 1), ("exp_vector", "exp", 32), ("cube_scalar", "cube", 1), ("cube_vector", "cube", 32)
    )
    def test_op(self, op, size):
        rtol = RTOLS[op]
        self.check(op, size, rtol=rtol)
"""


def test_the_math_ops_story(tmp_path):
    write(tmp_path, {"math_ops_test.py": MATH_OPS, "machine.py": "HAS_AVX2 = True\n"})
    settings = Settings(
        platforms={"avx2": {"condition": "HAS_AVX2", "condition_import": "from machine import HAS_AVX2"}}
    )
    proposal = fix(tmp_path, "math_ops_test.py::MathOpsTest::test_op_exp_vector", settings, platform="avx2")
    assert proposal.verified, proposal
    value = f"{proposal.changes[0].atol:.0e}".replace("e-0", "e-")
    assert added(proposal.diff) == [
        "def check(self, op, size, rtol, atol=0):",
        "np.testing.assert_allclose(OPS[op](x), OPS[op](x.astype(np.float64)), rtol=rtol, atol=atol)",
        f'self.check(op, size, rtol=rtol, atol={value} if op == "exp" and size == 32 and HAS_AVX2 else 0)',
    ]
    evidence = " ".join(proposal.evidence)
    assert "seed was varied" in evidence
    assert "the run with its own seed" in evidence
    assert "keep their limits: 3" in evidence
    assert (tmp_path / "math_ops_test.py").read_text() == MATH_OPS


GRADIENTS = """\
import unittest

import numpy as np


def check_numerical_grads(function, gradient, x, delta=1e-3, atol=1e-2, rtol=0.1):
    analytical, numerical = gradient(x), (function(x + delta) - function(x - delta)) / (2 * delta)
    distance, norm = np.linalg.norm(analytical - numerical), np.linalg.norm(numerical)
    if distance > atol * np.sqrt(x.size) + rtol * norm:
        raise AssertionError(
            f"Analytical and numerical grads wrt x differ too much\\n"
            f"analytical grad = {analytical}\\n numerical grad = {numerical}\\n"
            f"distance > atol*sqrt(n) + rtol*grad_norm\\n"
            f"distance {distance} > {atol}*{np.sqrt(x.size)} + {rtol}*{norm}"
        )


class T(unittest.TestCase):
    def test_log(self):
        check_numerical_grads(np.log, np.reciprocal, np.random.uniform(0.00101, 0.3, 10))

    def test_sine(self):
        x = np.random.uniform(-1, 1, 10)
        check_numerical_grads(np.sin, lambda x: np.cos(x) * (-1 if x[0] > 0.9 else 1), x)
"""


def test_the_gradient_story(tmp_path, flakewarden):
    write(tmp_path, {"test_grad.py": GRADIENTS})
    singular, wrong = (
        fix(tmp_path, f"test_grad.py::T::{name}", BY_UNITTEST, runs=200) for name in ("test_log", "test_sine")
    )
    assert (singular.ground, singular.bug, singular.changes) == (RefusalKind.GRADIENT, False, ())
    assert "singularity" in singular.reason
    assert "Narrow the input range" in singular.next_step
    assert (wrong.ground, wrong.bug, wrong.changes) == (RefusalKind.WRONG_GRADIENT, True, ())
    assert flakewarden.json(*singular.repeat.split()[1:], status=1)["tests"][0]["failing_seeds"] == [singular.seed]


CASES = """\
import numpy as np
import pytest
from kernels import product
from numpy.testing import assert_allclose


@pytest.mark.parametrize("make", [lambda t: product(t, 1), lambda t: product(t)], ids=["short", "long"])
def test_cases(make):
    for dtype in (np.float32, np.float64):
        actual, expected = make(dtype)
        assert actual == pytest.approx(expected, rel=2e-6)


def test_bug_behind_noise():
    actual, expected = product()
    assert_allclose(actual, expected, rtol=2e-6)
    if np.any(abs(actual - expected) > 2e-6 * abs(expected)):
        raise RuntimeError("only the runs that failed above get here")


def test_plain():
    actual, expected = product()
    assert_allclose(actual, expected, rtol=2e-6)


def test_steady():
    assert_allclose(*product(), atol=1e-4)


@pytest.mark.skip(reason="needs a GPU")
def test_elsewhere(): ...
"""


@pytest.fixture
def cases(tmp_path):
    write(tmp_path, {"kernels.py": PRODUCT, "test_a.py": CASES})
    return tmp_path


def test_only_the_failing_dtype_of_the_failing_case_is_loosened(cases):
    signature, *statement = added(fix(cases, "test_a.py::test_cases[long]").diff)
    assert signature == "def test_cases(make, request):"  # no variable names the case, so its id does
    assert 'e-6 if request.node.callspec.id == "long" and dtype == np.float32 else None' in " ".join(statement)


def test_a_failure_hidden_behind_the_flaky_assertion_refuses(cases):
    proposal = fix(cases, "test_a.py::test_bug_behind_noise")
    assert proposal.ground is RefusalKind.EXCEPTION
    assert "only the runs that failed above" in proposal.reason


@pytest.mark.parametrize(("test", "reason"), [("test_steady", "Not reproduced in 203"), ("test_elsewhere", "a GPU")])
def test_no_failure_even_in_ten_times_the_runs_is_no_patch(cases, test, reason):
    proposal = fix(cases, f"test_a.py::{test}", Settings(tolerances={"runs": 20}), runs=None)
    assert proposal.decision == "none"
    assert reason in proposal.reason


def test_a_patch_that_does_not_take_effect_is_not_offered(cases):
    settings = Settings(platforms={"rocm": {"condition": "np.pi < 3"}})
    proposal = fix(cases, "test_a.py::test_plain", settings, platform="rocm")
    assert (proposal.ground, proposal.bug, proposal.diff) == (RefusalKind.NOT_VERIFIED, False, "")
    assert "by hand set atol=2e-6 at test_a.py:" in proposal.next_step


BIASED = """\
import unittest
import numpy as np

class T(unittest.TestCase):
    def test_biased(self):
        a, b = np.random.randn(2, 8, 8).astype(np.float32)
        np.testing.assert_allclose(a @ b + np.float32(2e-5), a.astype(float) @ b.astype(float), rtol=1e-3)

    def test_long_sum(self):
        terms = np.random.randn(40_000).astype(np.float32)
        assert abs(float(terms.cumsum()[-1]) - terms.sum(dtype=float)) < 1.2e-3
"""


def test_a_bias_is_refused_however_few_runs_are_asked_for(tmp_path):
    write(tmp_path, {"test_a.py": BIASED})
    proposal = fix(tmp_path, "test_a.py::T::test_biased", BY_UNITTEST, runs=20)
    assert (proposal.ground, proposal.bug, proposal.runs) == (RefusalKind.LEANS, True, 300)
    assert "by 2e-5 on average" in proposal.reason
    assert "set atol=5e-5 at test_a.py:7 by hand" in proposal.next_step


def test_the_inputs_that_a_test_holds_explain_the_rounding_of_a_long_sum(tmp_path):
    write(tmp_path, {"test_a.py": BIASED})
    proposal = fix(tmp_path, "test_a.py::T::test_long_sum", BY_UNITTEST, runs=20)
    assert [change.cause for change in proposal.changes] == ["rounding"], proposal.reason


def test_an_identity_matrix_through_a_shared_wrapper(tmp_path):
    wrapper = """
        import numpy as np

        def xp_assert_close(actual, desired, *, rtol=1e-7, atol=0):
            np.testing.assert_allclose(actual, desired, rtol=rtol, atol=atol)
    """
    test = """
        import unittest
        import numpy as np
        from array_api import xp_assert_close

        class T(unittest.TestCase):
            def test_orthogonal(self):
                noise = np.random.normal(0, 1e-16, (4, 4))
                xp_assert_close(np.eye(4) + noise, np.eye(4), atol=2.5e-16)
    """
    write(tmp_path, {"array_api.py": wrapper, "test_a.py": test})
    proposal = fix(tmp_path, "test_a.py::T::test_orthogonal", BY_UNITTEST)
    assert added(proposal.diff) == ["xp_assert_close(np.eye(4) + noise, np.eye(4), atol=1e-15)"], proposal.reason
    assert "at test_a.py:9" in proposal.reason


def test_two_assertions_of_a_helper_with_the_same_errors_get_one_comment(tmp_path):
    test = """
        import unittest
        import numpy as np

        def verify(noise):
            np.testing.assert_allclose(1 + noise, 1, rtol=0, atol=2e-6)
            np.testing.assert_allclose(1 - noise, 1, rtol=0, atol=2e-6)

        class T(unittest.TestCase):
            def test_exact(self):
                verify(0.0)

            def test_noisy(self):
                verify(np.float32(np.random.normal(0, 1e-6)))
    """
    write(tmp_path, {"test_a.py": test})
    proposal = fix(tmp_path, "test_a.py::T::test_noisy", BY_UNITTEST)
    assert len(proposal.changes) == 2
    assert proposal.diff.count("max error") == proposal.reason.count("ordinary noise") == 1


def test_an_expected_failure_is_not_judged_by_its_passing_runs(tmp_path, flakewarden):
    test = """
        import random, pytest

        @pytest.mark.xfail
        def test_unstable():
            assert random.gauss(0, 1) == pytest.approx(0, abs=1)
    """
    write(tmp_path, {"test_a.py": test})
    assert "Take the mark off" in fix(tmp_path, "test_a.py::test_unstable").next_step
    assert flakewarden.json("audit", "--measure", *QUICK)["headroom"] == []
    assert "more as its xfail mark expects" in flakewarden("stress", "test_a.py", "-n", 20, *QUICK).stdout


UNREPEATABLE = """\
import pathlib
import numpy as np

def test_total():
    runs = pathlib.Path("runs")  # in place of a scheduler: what no seed decides
    with runs.open("a") as file:
        file.write("x")
    lost = np.random.RandomState(runs.stat().st_size).randn() * 1e-3
    np.testing.assert_allclose(lost, 0, atol=2e-3)
"""


def test_a_large_error_that_its_seed_does_not_bring_back_is_not_patched(tmp_path):
    write(tmp_path, {"test_a.py": UNREPEATABLE})
    proposal = fix(tmp_path, "test_a.py::test_total")
    assert (proposal.ground, proposal.cause, proposal.changes) == (RefusalKind.RACE, "timing", ()), proposal
