import shutil
import subprocess
from pathlib import Path

import pytest

from collectors.reading import read_text
from collectors.signatures import error_size
from tests.support.signatures import check_message

MESSAGES = {
    "gmock": (
        "a.cc:3: Failure\nValue of: x\nExpected: is approximately 1 (absolute error <= 0.25)\n"
        "  Actual: 0.5 (of type double), which is -0.5 from 1",
        {"kind": "tolerance", "atol": 0.25, "max_abs": 0.5},
    ),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)


NEAR_BOTH = "ElementsAre(DoubleNear(1, 0.25), DoubleNear(2, 0.25))"
GMOCK = {
    "0.5, DoubleNear(1, 0.25)": ("tolerance", 0.5),
    "1.5f, FloatEq(1)": ("tolerance", 0.5),
    "double(NAN), DoubleNear(1, 0.25)": ("nan", None),
    "double(NAN), Lt(0.25)": ("nan", None),
    "V({1.5, 902}), Pointwise(DoubleNear(0.25), V({1, 2}))": ("tolerance", 900),
    "V({1.5, NAN}), Pointwise(DoubleNear(0.25), V({1, 2}))": ("nan", None),
    "V({1.0}), Pointwise(DoubleNear(0.25), V({1, 2}))": ("shape", None),
    "V(40, 1.5), Pointwise(DoubleNear(0.25), V(40, 1.0))": ("tolerance", None),  # only 32 are printed
    f"V({{1, 2.5}}), {NEAR_BOTH}": ("tolerance", 0.5),
    f"V({{1, NAN}}), {NEAR_BOTH}": ("nan", None),
    f"V(), {NEAR_BOTH}": ("shape", None),
    "V({1.5, 3}), Each(DoubleNear(1, 0.25))": ("tolerance", 2),
}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++") or not Path("/usr/include/gmock").exists(), reason="needs g++ and gMock")
def test_gmock(tmp_path):
    head = "#include <gmock/gmock.h>\n#include <cmath>\nusing namespace testing; using V = std::vector<double>;\n"
    tests = (f"TEST(M, T{number:02}) {{ EXPECT_THAT({check}); }}\n" for number, check in enumerate(GMOCK))
    (tmp_path / "ops.cc").write_text(head + "".join(tests))
    subprocess.run(["g++", "ops.cc", "-lgmock_main", "-lgmock", "-lgtest", "-pthread"], cwd=tmp_path, check=True)
    log = subprocess.run(["./a.out"], cwd=tmp_path, capture_output=True, text=True).stdout
    found = [result.failures[0].signature for result in sorted(read_text(log).results, key=lambda result: result.test)]
    assert dict(zip(GMOCK, ((signature.kind, error_size(signature)) for signature in found), strict=True)) == GMOCK
