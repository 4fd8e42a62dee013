import pytest

from bot.verify.compiled_tests import judge_source
from bot.verify.difference import ChangedFile

GTEST = "TEST(Fit, Slope) {\n  std::mt19937 rng(seed());\n  EXPECT_NEAR(fit(rng), 2.0, 1e-6);\n}\n"
ACL = "TEST_CASE(Run) {\n  validate(Accessor(_target), _reference, tolerance_f32);\n}\n"
NEW_CONSTANT = "constexpr float abs_tolerance_f32(1e-5f); /**< Measured */\n"


@pytest.mark.parametrize(
    ("name", "old", "new", "verdict"),
    [
        ("fit_test.cc", GTEST, GTEST.replace("1e-6);", "1e-5);  // measured"), None),
        ("gemm_test.cpp", ACL, NEW_CONSTANT + ACL.replace("f32)", "f32, 0.f, abs_tolerance_f32)"), None),
        ("fit.cc", "float sum;", "double sum; // wider", None),
        ("fit_test.cc", GTEST, GTEST.replace("1e-6", "0.1"), "blunted"),
        ("fit_test.cc", GTEST, GTEST.replace("seed()", "42"), "hidden"),
        ("fit_test.cc", GTEST, GTEST.replace("  EXPECT", "  // EXPECT"), "hidden"),
        ("fit_test.cc", GTEST, GTEST.replace("  EXPECT", "  if (false) EXPECT"), "unknown"),
    ],
)
def test_only_a_tolerance_near_the_printed_errors_is_accepted(tmp_path, name, old, new, verdict):
    (tmp_path / name).write_text(new)
    objection = judge_source(ChangedFile(tmp_path, name, old.encode()), largest_error=3e-6)
    assert (objection and objection.verdict) == verdict
