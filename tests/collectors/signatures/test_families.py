"""Messages of libraries and versions that the tests' environment does not have."""

import math

import pytest

from collectors.signatures import diagnose, error_size, read_signature

ALLCLOSE = "Not equal to tolerance rtol=0.001, atol=1e-06\n"
TORCH = (
    "Tensor-likes are not close!\n\nMismatched elements: 3 / 64 (4.7%)\n"
    "Greatest absolute difference: 4e-05 at index (1, 2) (up to 1e-05 allowed)\n"
    "Greatest relative difference: inf at index (0, 7) (up to 1.3e-06 allowed)"
)
TVM = (
    "AssertionError: Analytical and numerical grads wrt 'x' differ too much\n"
    "analytical grad = [{}]\n numerical grad = [{}]\n{}"
    "distance > atol*sqrt(n) + rtol*grad_norm\ndistance 308.5 > 0.01*55.0 + 0.1*2167.7"
)
ACL = """\
Running [7] 'CL/GEMM/FP32/RunSmall@A=8x8:DataType=F32'
INFO: CONTEXT:
    id = 1x2
    target = 0.002
    reference = 0.00201
    tolerance = 0.001
INFO: CONTEXT:
    id = 3x2
    target = -0.00103
    reference = -0.001
    tolerance = 0.001
ERROR: Expectation 'num_mismatches <= absolute_tolerance_number' failed.
CONTEXT:
    2 values (3.13%) mismatched (maximum tolerated 0.00%)
"""
JAVA = "{}\n\tat org.junit.Assert.fail(Assert.java:89)\n\tat a.b.SumTest.lambda$adds$2(SumTest.java:12)\n"
CATCH = "/src/sum.cpp:9: FAILED:\n  CHECK( total == Approx(1) )\nwith expansion:\n  {}\n"

CASES = {
    "numpy 1.15": (
        f"AssertionError: \n{ALLCLOSE}\n(mismatch 50.0%)\n x: array([1., 3.], dtype=float32)\n y: array([1., 2.])",
        {"kind": "tolerance", "max_abs": None, "actual": (1, 3), "desired": (1, 2), "mismatch_percent": 50},
    ),
    "numpy 1.17": (
        f"AssertionError: \n{ALLCLOSE}\nMismatch: 50%\nMax absolute difference: 29.\nMax relative difference: nan",
        {"kind": "tolerance", "max_abs": 29, "max_rel": None, "maxima": "all"},
    ),
    "numpy 2": (
        f"AssertionError: \n{ALLCLOSE}Max absolute difference among violations: 5.e-324",
        {"max_abs": 5e-324, "maxima": "violations"},
    ),
    "flattened into the summary": (
        "FAILED t.py::test_a[a - b] - AssertionError: Not equal to tolerance rtol=1e-05, atol=0 Mismatched elements: "
        "2 / 9 (22%) Max absolute difference: 2. Max relative difference: 1. x: array([1., 4.,... y: array([1., 2.,...",
        {"rtol": 1e-5, "atol": 0, "mismatched": 2, "total": 9, "max_abs": 2, "max_rel": 1, "desired": (1, 2)},
    ),
    "double-spaced": (
        "E   AssertionError: \n\nE   Not equal to tolerance rtol=1, atol=2\n\nE   Max absolute difference: 7\n\n"
        "tests/test_a.py:4: AssertionError",
        {"atol": 2, "max_abs": 7, "file": "tests/test_a.py", "line": 4},
    ),
    "output inside a traceback": (
        'Traceback (most recent call last):\n  File "run.py", line 1, in main\nloading the data\nnote: slow\n'
        '  File "t.py", line 2, in test\n    step()\nKeyError: 1',
        {"exception": "KeyError", "function": "test"},
    ),
    "--tb=line": (
        "/home/runner/work/p/p/tests/test_a.py:4: AssertionError: 1.0 != 2.0 within 7 places (1.0 difference)",
        {"kind": "tolerance", "max_abs": 1, "places": 7, "file": "tests/test_a.py", "line": 4},
    ),
    "torch": (
        f"AssertionError: {TORCH}",
        {"kind": "tolerance", "rtol": 1.3e-6, "atol": 1e-5, "max_abs": 4e-5, "max_rel": math.inf, "total": 64},
    ),
    "torch, a NaN": (f"AssertionError: {TORCH.replace('4e-05', 'nan')}", {"kind": "nan", "max_abs": None}),
    "torch, whole numbers": (
        "AssertionError: Scalars are not equal!\n\nExpected 2 but got 5.\nAbsolute difference: 3\n",
        {"kind": "exact", "max_abs": 3, "actual": (5,), "desired": (2,)},
    ),
    "torch, shapes": (
        "AssertionError: The values for attribute 'shape' do not match: torch.Size([2, 3]) != torch.Size([3]).",
        {"kind": "shape", "shape": "(2, 3)", "desired_shape": "(3)"},
    ),
    "torch, a sample's wrapper": (
        'Traceback (most recent call last):\n  File "test_ops.py", line 5, in test_add\n    self.assertEqual(a, b)\n'
        f"AssertionError: {TORCH}\n\nThe above exception was the direct cause of the following exception:\n\n"
        'Traceback (most recent call last):\n  File "torch/testing/_internal/common_utils.py", line 9, in wrap\n'
        "    raise e_tracked from e\nException: Caused by sample input at index 3",
        {"kind": "tolerance", "max_abs": 4e-5, "function": "test_add"},
    ),
    "another error from a comparison": (
        f"E   AssertionError: {TORCH[:27]}\n\nThe above exception was the direct cause of the following exception:\n\n"
        "E   KeyError: 3",
        {"kind": "other", "exception": "KeyError"},
    ),
    "torch 1.7": (
        "AssertionError: False is not true : Tensors failed to compare as equal! With rtol=0.1 and atol=1e-05, found 2 "
        "element(s) (out of 8) whose difference(s) exceeded the margin of error (including 0 nan comparisons). "
        "The greatest difference was 0.5 (1.5 vs. 1.0), which occurred at index 3.",
        {"kind": "tolerance", "rtol": 0.1, "atol": 1e-5, "max_abs": 0.5, "mismatched": 2, "total": 8},
    ),
    "torch 1.7, scalars": (
        "AssertionError: Comparing 1.5 and 1.0 gives a difference of 0.5, but the allowed difference with rtol=0.1 "
        "and atol=0.2 is only 0.3!",
        {"kind": "tolerance", "rtol": 0.1, "atol": 0.2, "max_abs": 0.5},
    ),
    "torch 1.4": (
        "AssertionError: tensor(2.5e-05, device='cuda:0') not less than or equal to 1e-05 : ",
        {"family": "torch.assertEqual", "atol": 1e-5, "max_abs": 2.5e-5},
    ),
    "torch 1.4, assert_allclose": (
        "AssertionError: Not within tolerance rtol=0.1 atol=0.2 at input[0, 1] (3.0 vs. 1.0) and 3 other locations",
        {"kind": "tolerance", "mismatched": 4, "actual": (3,)},
    ),
    "gradcheck": (
        "torch.autograd.gradcheck.GradcheckError: Jacobian mismatch for output 0 with respect to input 0,\n"
        "numerical:tensor([[2., 0.],\n        [0., 2.]], dtype=torch.float64)\n"
        "analytical:tensor([[-2., 0.],\n        [0., -2.]], dtype=torch.float64)\n",
        {"kind": "gradient", "differing": 2, "flipped": 2, "compared": 2},
    ),
    "tensorflow": (
        f"AssertionError: \n{ALLCLOSE}Mismatched value: a is different from b. \nnot close where = (array([1]),)\n"
        "not close lhs = [2.5]\nnot close rhs = [2.]\nnot close dif = [0.5]\ndtype = float16, shape = (4,)\n",
        {"family": "tensorflow.assertAllClose", "actual": (2.5,), "desired": (2,), "dtype": "float16", "shape": "(4,)"},
    ),
    "tensorflow, near": ("AssertionError: False is not true : 1.5 != 1.0 +/- 0.25", {"atol": 0.25}),
    "tensorflow, shapes": ("AssertionError: Shape mismatch: expected (2,), got (3,).", {"kind": "shape"}),
    "jax, gradients": (f"AssertionError: \n{ALLCLOSE}VJP cotangent projection", {"kind": "gradient", "rtol": 0.001}),
    "mxnet's ratio is no difference": (
        "AssertionError: \nItems are not equal:\nError 1.25 exceeds tolerance rtol=0.000010, atol=0.000020.  "
        "Location of maximum error:(0, 1), a=1.500000, b=1.500044",
        {"kind": "tolerance", "atol": 2e-5, "max_abs": None, "ratio": 1.25, "desired": (1.500044,)},
    ),
    "mxnet, gradients": (
        "AssertionError: \nItems are not equal:\nError 3.0 exceeds tolerance rtol=1.0e-02, atol=0.0e+00 (mismatch 5%)."
        "\nLocation of maximum error: (1,), NUMERICAL_data=1.03, BACKWARD_data=1.00",
        {"kind": "gradient", "rtol": 0.01},
    ),
    "chainer": (
        f"AssertionError: \n{ALLCLOSE}\nassert_allclose failed: \n  shape: (2,) (2,)\n  dtype: float16 float32\n"
        "  x[i]: 1.5\n  y[i]: 2.0\n  relative error[i]: 0.25\n  absolute error[i]: 0.5",
        {"family": "chainer.assert_allclose", "max_abs": 0.5, "dtype": "float16", "actual": (1.5,)},
    ),
    "chainer, gradients": (
        f"AssertionError: check_backward failed (eps=0.001 atol=1e-06 rtol=0.001)\n{ALLCLOSE}",
        {"kind": "gradient", "atol": 1e-6},
    ),
    "approx, in a wrong encoding": ("assert 2.5 == 2 \ufffd 2.0e-06", {"kind": "tolerance", "allowed": 2e-6}),
    "approx, reversed": ("assert 2 ± 0.1 == nan", {"kind": "nan"}),
    "tvm": (TVM.format("1 2", "1 3", ""), {"kind": "gradient", "rtol": 0.1, "atol": 0.01, "max_abs": None}),
    "acl": (
        ACL,
        {"mismatched": 2, "actual": (0.002, -0.00103), "desired": (0.00201, -0.001), "tolerance": 0.001, "atol": None},
    ),
    "acl, a NaN": (ACL.replace("0.002\n", "nan\n"), {"kind": "nan"}),
    "acl, a second check": (ACL + "ERROR: Expectation 'ok' failed.\n", {"kind": "tolerance", "other_failures": 1}),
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
    "catch2, by hand": (CATCH.format("0.5 < 0.25").replace("total == Approx(1)", "abs(d) < limit"), {"max_abs": 0.5}),
    "catch2, double-spaced": (CATCH.format("1.5 == Approx( 1 )").replace("\n", "\n\n"), {"actual": (1.5,)}),
    "hamcrest": (
        JAVA.format(
            "java.lang.AssertionError: \nExpected: a numeric value within <0.1> of <1.0>\n but: <1.5> differed"
        ),
        {"kind": "tolerance", "atol": 0.1, "actual": (1.5,)},
    ),
    "pandas, nullable": (
        "AssertionError: Series are different\n\nSeries values are different (50.0 %)\n[left]:  <FloatingArray>\n"
        "[1.0, 2.5]\nLength: 2, dtype: Float64\n[right]: <FloatingArray>\n[1.0, 2.0]\nLength: 2, dtype: Float64",
        {"kind": "tolerance", "actual": (1, 2.5), "desired": (1, 2)},
    ),
    "gmock": (
        "a.cc:3: Failure\nValue of: x\nExpected: is approximately 1 (absolute error <= 0.25)\n"
        "  Actual: 0.5 (of type double), which is -0.5 from 1",
        {"kind": "tolerance", "atol": 0.25, "max_abs": 0.5},
    ),
    "catch2": (CATCH.format("1.5f == Approx( 1.0 )"), {"kind": "tolerance", "actual": (1.5,), "line": 9}),
    "catch2, a NaN": (CATCH.format("nanf == Approx( 1.0 )"), {"kind": "nan"}),
    "catch2, WithinAbs": (CATCH.format("1.5 is within 0.25 of 1.0"), {"atol": 0.25, "desired": (1,)}),
    "catch2, WithinRel": (CATCH.format("1.5 and 1 are within 10% of each other"), {"rtol": 0.1}),
    "catch2, a signal": ("a.cpp:9: FAILED:\ndue to a fatal error condition:\n  SIGSEGV", {"kind": "crash"}),
    "junit 4": (
        JAVA.format("java.lang.AssertionError: expected:<1.0E-8> but was:<2.0E-8>"),
        {"kind": "tolerance", "actual": (2e-8,), "file": "a/b/SumTest.java", "line": 12, "function": "adds"},
    ),
    "junit 5": (JAVA.format("org.opentest4j.AssertionFailedError: expected: <1.0> but was: <NaN>"), {"kind": "nan"}),
    "testng": (JAVA.format("java.lang.AssertionError: expected [1] but found [2]"), {"kind": "exact"}),
    "a cause on the network": (
        JAVA.format("java.lang.IllegalStateException: no") + JAVA.format("Caused by: java.net.ConnectException"),
        {"kind": "network", "exception": "java.lang.IllegalStateException"},
    ),
    "faulthandler": (
        'Fatal Python error: Aborted\n\nThread 0x1 (most recent call first):\n  File "a.py", line 1 in idle\n\n'
        'Current thread 0x2 (most recent call first):\n  File "ops.py", line 2 in run\n  File "t.py", line 3 in test\n',
        {"kind": "crash", "function": "run"},
    ),
    "figures in the author's own words": (
        f"AssertionError: \n{ALLCLOSE}last time, Max absolute difference: 1e-9\n"
        "Mismatched elements: 1 / 2 (50%)\nMax absolute difference: 0.25",
        {"max_abs": 0.25},
    ),
    "a tensor's repr on two lines": (
        "AssertionError: tensor(2.0000e-04, device='cuda:0',\n       grad_fn=<Max>) not less than or equal to 1e-05",
        {"kind": "tolerance", "max_abs": 2e-4, "atol": 1e-5},
    ),
    "approx on a Windows console": ("assert 0.6 == 0.5 ┬▒ 5.0e-07", {"kind": "tolerance", "allowed": 5e-7}),
    "approx in ASCII": ("assert 0.6 == 0.5 ? 5.0e-07", {"kind": "tolerance", "allowed": 5e-7}),
    "approx of complex numbers": ("assert (1+2j) == (1+3j) ± 3.2e-06 ∠ ±180°", {"kind": "tolerance"}),
    "a deadline": ("hypothesis.errors.DeadlineExceeded: 3ms exceeds the deadline of 2ms", {"kind": "timeout"}),
    "a group": (
        "  + Exception Group Traceback (most recent call last):\n"
        '  |   File "t.py", line 3, in test\n  |     run()\n  | ExceptionGroup: two (2 sub-exceptions)\n'
        f"  +-+------- 1 -------\n    | AssertionError: {ALLCLOSE}    +------- 2 -------\n    | KeyError: 1\n",
        {"kind": "other", "other_failures": 1},
    ),
}


@pytest.mark.parametrize(("text", "wanted"), CASES.values(), ids=CASES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_message(text, wanted, newline):
    signature = read_signature(text.replace("\n", newline))
    assert {key: getattr(signature, key, signature.details.get(key)) for key in wanted} == wanted


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Failed: Timeout >120.0s", "timeout"),
        ("Failed: Timeout (>1.0s) from pytest-timeout.", "timeout"),
        ("subprocess.TimeoutExpired: Command 'x' timed out after 5 seconds", "timeout"),
        ("requests.exceptions.ReadTimeout: HTTPSConnectionPool(host='h'): Read timed out.", "network"),
        ("urllib.error.HTTPError: HTTP Error 503: Service Unavailable", "network"),
        ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB", "resource"),
        ("OSError: [Errno 28] No space left on device", "resource"),
        ("RuntimeError: CUDA error: an illegal memory access was encountered", "crash"),
        ("worker 'gw1' crashed while running 't.py::test_a'", "crash"),
        ("TypeError: run() got an unexpected keyword argument 'timeout'", "other"),
        ("assert 'out of memory' in ''", "other"),
        ("AssertionError: assert Reply(text='timed out') is None", "other"),
    ],
)
def test_failures_of_the_machine(text, kind):
    assert read_signature(text).kind == kind


def frames(*places):
    lines = (f'  File "{file}", line 1, in {function}\n    step()\n' for file, function in places)
    return f"Traceback (most recent call last):\n{''.join(lines)}AssertionError: no"


@pytest.mark.parametrize(
    "library",
    [
        ("/venv/lib/python3.11/site-packages/anything/core.py", "check"),
        ("C:\\Python311\\Lib\\unittest\\case.py", "fail"),
        ("/checkout/python/tvm/testing/utils.py", "check"),
        ("/checkout/tensorflow/python/framework/test_util.py", "decorated"),
        ("/checkout/tests/helpers.py", "assert_close"),
        ("/checkout/scipy/_lib/_array_api.py", "xp_assert_close"),
        ("<frozen importlib._bootstrap>", "_load"),
    ],
)
@pytest.mark.parametrize("own", ["tests/test_a.py", "/venv/lib/python3.11/site-packages/own/tests/test_a.py"])
def test_the_place_is_the_projects_own(own, library):
    assert read_signature(frames((own, "test_a"), library)).file == own


def allclose(absolute, relative, rtol=1e-5, atol=0, values="8., 1."):
    return (
        f"AssertionError: \nNot equal to tolerance rtol={rtol}, atol={atol}\nMax absolute difference: {absolute}\n"
        f"Max relative difference: {relative}\n x: array([{values}])\n y: array([{values}])"
    )


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (allclose(2e-6, 0.01), "near_zero"),
        (allclose(2e-6, 0.01, atol=1e-8), "near_zero"),
        (allclose(2e-9, 1e-9), "near_zero"),  # numpy 1 leaves a reference of 0 out of the relative maximum
        (allclose(1e-4, 2e-5), "rounding"),
        (allclose(3e-5, 0.5, atol=1e-5), "rounding"),
        (allclose(16, 2), "too_large"),
        (allclose(1e-12, 0.5, values="2e-12, 1e-12"), "too_large"),  # small outputs are not "near zero"
        (allclose(0.02, 0.003), "unclear"),
        (allclose(1e-6, 1e-3, rtol=1e-12), "unclear"),  # too much even for the 8, so no matter of values near zero
        (allclose(8e-7, 1e-7, rtol=1e-12), "unclear"),  # float32's last digit, but not float64's
        (f"AssertionError: \n{ALLCLOSE}(mismatch 0.1%)\n x: array([1., 2.])\n y: array([1., 2.])", "unclear"),
        ("assert 99 == 100 ± 0.1", "unclear"),
        (f"AssertionError: \n{ALLCLOSE}x and y nan location mismatch:", "not_finite"),
        (f"AssertionError: \n{ALLCLOSE}(shapes (2,), (3,) mismatch)", "wrong_shape"),
        (ACL, "near_zero"),
        (TVM.format("1 2 900 4", "1 2 600 4", ""), "singularity"),
        (TVM.format("1 2 3 4", "-1 -2 3 4", ""), "wrong_gradient"),
        (TVM.format("1 2 3 4", "2 4 6 8", ""), "wrong_gradient"),
        (TVM.format("1 2 ... 3 4", "1 2 ... 3 4", ""), "unclear"),
        (TVM.format("1 9 ... 3 4", "1 2 ... 3 4", ""), "unclear"),  # more may differ out of sight
        (
            TVM.format("1 ... 4", "1 ... 4", "0% of elements differ, first 10 of wrong positions: [(7,)]\n"),
            "singularity",
        ),
    ],
)
def test_diagnosis(text, code):
    assert diagnose(read_signature(text)).code == code


def test_an_ordinary_error_has_no_diagnosis_or_size():
    signature = read_signature("KeyError: 'a'")
    assert (diagnose(signature), error_size(signature)) == (None, None)


def test_the_size_is_acls_largest_error_or_a_gradients_distance():
    assert error_size(read_signature(ACL)) == pytest.approx(3e-5)
    assert error_size(read_signature(TVM.format("1", "2", ""))) == 308.5
