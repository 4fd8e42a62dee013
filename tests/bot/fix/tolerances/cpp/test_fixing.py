import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from bot.audit.listing import list_assertions
from bot.fix.model import RefusalKind
from bot.fix.tolerances.cpp.fixing import fix_from_logs
from bot.settings.load import Settings
from collectors.reading import read_text
from tests.support.tolerances import added, write

NEAR = """\
#include <gtest/gtest.h>
const double kTolerance = 1e-8;
TEST(Fit, Slope) {
  // EXPECT_NEAR(slope(1, 2), 0.75, 1);
  EXPECT_NEAR(slope(1, 2), 0.75,
              LIMIT) << "EXPECT_NEAR(";
  EXPECT_NEAR(offset(), 0.5, 1e-8);
}
"""

GEMM = """\
#include "framework.h"
namespace
{
RelativeTolerance<float> tolerance_f32(0.0001f); /**< For single precision,
                                                      compared with the reference */
AbsoluteTolerance<float> tolerance_copy(0.001f);
}
TEST_SUITE(CL)
TEST_SUITE(GEMM)
TEST_SUITE(FP32)
FIXTURE_DATA_TEST_CASE(RunSmall, Fixture<float>, Mode::PRECOMMIT, sizes(4, 4))
{
    validate(CLAccessor(_target), _reference, tolerance_f32);
}
FIXTURE_DATA_TEST_CASE(RunLarge, Fixture<float>, Mode::NIGHTLY, sizes(64, 16))
{
    validate(CLAccessor(_target), _reference, tolerance_f32);
}
TEST_SUITE_END()
TEST_SUITE_END()
TEST_SUITE_END()
"""

# Just enough of a test framework to build GEMM, and to print as the Arm Compute Library does.
FRAMEWORK = r"""
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
template <class T> struct RelativeTolerance { T value; RelativeTolerance(T value) : value(value) {} };
template <class T> using AbsoluteTolerance = RelativeTolerance<T>;
float _target[64], _reference[64];
bool failed;
void validate(float *target, float *reference, RelativeTolerance<float> tolerance, float = 0, float absolute = 0) {
    int count = 0;
    for (int i = 0; i < 64; i++) {
        float error = fabs(target[i] - reference[i]);
        if (error <= tolerance.value * fabs(reference[i]) || error <= absolute) continue;
        printf("INFO: CONTEXT:\n    id = %d\n    channel = 0\n    target = %.9g\n    reference = %.9g\n"
               "    tolerance = %g\n\n", i, target[i], reference[i], tolerance.value);
        count++;
    }
    if ((failed = count))
        printf("ERROR: Expectation 'num_mismatches <= absolute_tolerance_number' failed.\nCONTEXT:\n"
               "    %d values (%.2f%%) mismatched (maximum tolerated 0.00%%)\n\n", count, count / 0.64);
}
#define CLAccessor(tensor) tensor
#define TEST_SUITE(name)
#define TEST_SUITE_END()
#define FIXTURE_DATA_TEST_CASE(name, ...) void name()
void RunLarge();
int main(int, char **arguments) {
    srand48(atoi(arguments[1]));
    for (int i = 0; i < 64; i++) {
        double exact = 0;
        for (int k = 0; k < 512; k++) { float term = drand48() - 0.5; _target[i] += term * 0.3f; exact += term * 0.3; }
        _reference[i] = exact;
    }
    puts("Running [1] 'CL/GEMM/FP32/RunLarge@K=512:DataType=F32'");
    RunLarge();
    printf("Executed 1 test(s) (%d passed, 0 expected failures, %d failed, 0 crashed, 0 disabled) in 1 second(s)\n",
           !failed, failed);
    return failed;
}
"""


def near_log(got, limit="1e-8", line=5):
    return (
        f"[ RUN      ] Fit.Slope\n/ci/work/src/fit_test.cc:{line}: Failure\n"
        f"The difference between slope(1, 2) and 0.75 is {abs(got - 0.75):.9g}, which exceeds {limit}, where\n"
        f"slope(1, 2) evaluates to {got!r},\n0.75 evaluates to 0.75, and\n{limit} evaluates to 1e-08.\n"
        "[  FAILED  ] Fit.Slope (1 ms)\n"
    )


def gemm_log(target, reference, percent=0.02):
    return (
        "Running [7] 'CL/GEMM/FP32/RunLarge@K=512:DataType=F32'\n"
        f"INFO: CONTEXT:\n    id = 3x4\n    channel = 0\n    target = {target}\n    reference = {reference}\n"
        "    tolerance = 0.0001\n\nERROR: Expectation 'num_mismatches <= absolute_tolerance_number' failed.\n"
        f"CONTEXT:\n    1 values ({percent}%) mismatched (maximum tolerated 0.00%)\n\n"
        "Executed 1 test(s) (0 passed, 0 expected failures, 1 failed, 0 crashed, 0 disabled) in 1 second(s)\n"
    )


def from_log(folder, log):
    (result,) = read_text(log).results
    return fix_from_logs(folder, result.test, [failure.signature for failure in result.failures])


@pytest.mark.parametrize(
    ("limit", "new"),
    [
        ("1e-8", "2e-7"),
        ("1e-8f", "2e-7f"),
        ("kTolerance", "std::max<double>(kTolerance, 2e-7)"),
        ("2 * kEps", "40 * kEps"),
    ],
)
def test_expect_near_is_patched_from_a_log_and_marked_unverified(tmp_path, limit, new):
    write(tmp_path, {"src/fit_test.cc": NEAR.replace("LIMIT", limit), "other/fit_test.cc": NEAR})
    proposal = from_log(tmp_path, near_log(0.75000005, limit, line=41))  # the lines have moved since
    assert added(proposal.diff) == [f'{new}) << "EXPECT_NEAR(";  // flakewarden: max error 5e-8 in logs, unverified']
    assert not proposal.verified
    assert proposal.reason.startswith("Unverified")


@pytest.mark.parametrize(
    ("got", "kind"), [(0.7501, RefusalKind.JUMP), (-0.75, RefusalKind.JUMP), (float("nan"), RefusalKind.NAN)]
)
def test_an_error_far_past_the_limit_is_refused(tmp_path, got, kind):
    write(tmp_path, {"src/fit_test.cc": NEAR.replace("LIMIT", "1e-8")})
    assert from_log(tmp_path, near_log(got)).ground is kind


def from_failures(folder, values):
    write(folder, {"src/fit_test.cc": NEAR.replace("LIMIT", "1e-6")})
    results = [read_text(near_log(value, "1e-6")).results[0] for value in values]
    return fix_from_logs(folder, results[0].test, [one.failures[0].signature for one in results])


PAST_THE_LIMIT = [1.05e-6, 1.1e-6, 1.2e-6, 1.3e-6, 1.5e-6, 1.9e-6]
SIGNS = [1, -1, -1, 1, -1, 1]


@pytest.mark.parametrize(
    ("errors", "signs", "dtype", "kind"),
    [
        (PAST_THE_LIMIT, SIGNS, np.float32, None),
        (PAST_THE_LIMIT, [1] * 6, np.float32, RefusalKind.LEANS),
        (PAST_THE_LIMIT, SIGNS, np.float64, RefusalKind.IMPRECISE),
        ([*PAST_THE_LIMIT[:5], 9e-6], SIGNS, np.float32, RefusalKind.JUMP),
        ([error + 2e-6 for error in PAST_THE_LIMIT], SIGNS, np.float32, RefusalKind.JUMP),
        ([4e-6], [1], np.float32, RefusalKind.TOO_FEW_RUNS),
    ],
)
def test_logged_failures_must_look_like_rounding(tmp_path, errors, signs, dtype, kind):
    values = [float(dtype(0.75 + sign * error * 1.000000123)) for error, sign in zip(errors, signs, strict=True)]
    proposal = from_failures(tmp_path, values)
    assert proposal.ground is kind
    assert ("by hand" in proposal.next_step) == (kind is not None)


def test_a_bias_in_the_values_that_validate_logged_is_refused(tmp_path):
    write(tmp_path, {"GEMM.cpp": GEMM})
    references = [0.0031, -0.002, 0.011, -0.0007, 0.004, -0.015]
    results = [read_text(gemm_log(round(one + 2e-5, 7), one)).results[0] for one in references]
    signatures = [one.failures[0].signature for one in results]
    assert fix_from_logs(tmp_path, results[0].test, signatures).ground is RefusalKind.LEANS


def test_a_limit_is_raised_once(tmp_path):
    write(tmp_path, {"src/fit_test.cc": NEAR.replace("LIMIT", "1e-8")})
    (tmp_path / "src/fit_test.cc").write_bytes(from_log(tmp_path, near_log(0.75000005)).texts["src/fit_test.cc"])
    assert from_log(tmp_path, near_log(0.75000005)).decision == "none"
    assert from_log(tmp_path, near_log(0.7500005)).ground is RefusalKind.RAISED_BEFORE


def test_validate_gets_a_named_fallback_and_every_other_byte_stays(tmp_path):
    source = b"// \xa9 caf\xe9\r\n" + GEMM.replace("\n", "\r\n").encode()
    (tmp_path / "GEMM.cpp").write_bytes(source)
    new = from_log(tmp_path, gemm_log(0.00312, 0.0031)).texts["GEMM.cpp"]
    constant = new.splitlines(keepends=True)[6]
    assert constant.startswith(b"constexpr float abs_tolerance_f32(1e-4f); /**<")
    assert new.replace(constant, b"").replace(b", 0.f, abs_tolerance_f32", b"") == source
    assert new.index(b", 0.f, abs") > new.index(b"RunLarge")
    (tmp_path / "GEMM.cpp").write_bytes(new)
    assert from_log(tmp_path, gemm_log(0.00321, 0.0031)).ground is RefusalKind.RAISED_BEFORE


def test_a_share_of_mismatches_is_kept(tmp_path):
    write(tmp_path, {"GEMM.cpp": GEMM.replace("tolerance_f32);", "tolerance_f32, share);")})
    assert "tolerance_f32, share, abs_tolerance_f32);" in from_log(tmp_path, gemm_log(0.00312, 0.0031)).diff


@pytest.mark.parametrize("log", [gemm_log(-0.4, 0.4), gemm_log(40.01, 40.002), gemm_log(0.00312, 0.0031, 60.0)])
def test_a_fallback_is_only_for_a_few_small_values(tmp_path, log):
    write(tmp_path, {"GEMM.cpp": GEMM})
    assert from_log(tmp_path, log).decision == "refuse"


def test_audit_lists_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"GEMM.cpp": GEMM, "fit.cc": NEAR.replace("LIMIT", "kTolerance")})
    assert [(one.line, one.has_atol, one.rtol, one.atol) for one in list_assertions([Path()], Settings())[0]] == [
        (13, False, 1e-4, 0),
        (17, False, 1e-4, 0),
        (5, True, 0, 1e-8),
        (7, True, 0, 1e-8),
    ]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_the_gemm_story(tmp_path, flakewarden, commit_all):
    build, test = "g++ GEMM.cpp -o gemm", "CL/GEMM/FP32/RunLarge@K=512:DataType=F32"
    write(tmp_path, {"GEMM.cpp": GEMM, "framework.h": FRAMEWORK, ".gitignore": "gemm\n*.log\n"})
    write(tmp_path, {"flakewarden.toml": f'[trials]\nbuild = "{build}"\n'})
    commit_all(tmp_path)
    subprocess.run(build.split(), cwd=tmp_path, check=True)
    runs = (subprocess.run(["./gemm", str(seed)], cwd=tmp_path, capture_output=True) for seed in range(100))
    (tmp_path / "nightly.log").write_bytes(next(run.stdout for run in runs if run.returncode))
    flakewarden("ingest", "nightly.log")

    from_history = flakewarden.json("fix", "CL/GEMM/FP32/RunLarge")
    assert (from_history["decision"], from_history["verified"]) == ("patch", False)
    assert (tmp_path / "GEMM.cpp").read_text() == GEMM

    measured = flakewarden.json("fix", test, "--command", "./gemm {seed}", "-n", 150, "--write")
    assert (measured["decision"], measured["verified"]) == ("patch", True), measured
    assert measured["changes"][0]["atol"] <= 2e-5
    assert (tmp_path / "GEMM.cpp").read_text().count("tolerance_f32, 0.f, abs_tolerance_f32);") == 1
