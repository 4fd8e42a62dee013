"""Skips in GoogleTest."""

import pytest

from tests.support.skips import NEWLINES, Project, assert_removal_from_file, cases

REMOVALS = cases("""
=== macro_test.cc
-TEST_F(Gemm, DISABLED_ON_GPU_ROCM(Small)) {}
+TEST_F(Gemm, Small) {}
-XLA_TEST_P(Gemm, DISABLED_ON_CPU(DISABLED_ON_GPU_ROCM(Large))) {}
+XLA_TEST_P(Gemm, DISABLED_ON_CPU(Large)) {}
 TEST(Gemm, DISABLED_Everywhere) {}
 // TEST(Gemm, DISABLED_ON_GPU_ROCM(Old)) {}
=== directive_test.cu
 TEST(Gemm, A) {
-#ifdef USE_ROCM
-  GTEST_SKIP() << "wrong; see }";
-#endif
   Run();
 }
 TEST(Gemm, B) {
-#if TENSORFLOW_USE_ROCM
-  GTEST_SKIP();
-#else
   Run();
-#endif  // TENSORFLOW_USE_ROCM
 }
 TEST(Gemm, C) {
-#if defined(_WIN32) || defined(__HIP_PLATFORM_AMD__)
+#if defined(_WIN32)
   GTEST_SKIP();
 #endif
-#ifndef USE_ROCM
   Run();
-#else
-  GTEST_SKIP();
-#endif
-#if defined(USE_ROCM) && ROCM_VERSION < 60000
-  GTEST_SKIP();
-#elif defined(OLD)
+#if defined(OLD)
   Run();
 #endif
 }
 TEST(Gemm, OnlyThere) {
 #ifndef USE_ROCM
   GTEST_SKIP();
 #endif
 }
=== if_test.cpp
 class Gemm : public Test {
   void SetUp() override {
-    if (IsRocm()) GTEST_SKIP();
   }
 };
 TEST_F(Gemm, A) {
-  if (IsRocm()) {
-    // TODO
-    GTEST_SKIP() << "wrong";
-  }
-
-  if (IsRocm() || small) GTEST_SKIP();
+  if (small) GTEST_SKIP();
-  if (IsRocm()) {
-    GTEST_SKIP();
-  } else if (small) {
+  if (small) {
     Run();
   }
   if (small) {
     Run();
-  } else if (device->IsRocm() && large) {
-    GTEST_SKIP();
   }
-  if (IsRocm()) {
-    if (small) GTEST_SKIP();
-  }
   if (!IsRocm()) GTEST_SKIP();
 }
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("file", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, file, newline):
    assert_removal_from_file(tmp_path, file, REMOVALS[file], newline)


def test_the_bare_prefix_is_a_skip_of_all_platforms(tmp_path):
    project = Project(tmp_path, {"a_test.cc": "TEST(Gemm, DISABLED_Small) {}\n"})
    assert [skip.tests for skip in project.skips("all")] == [("Gemm::Small",)]
    project.remove(platform="all")
    assert project.read("a_test.cc") == "TEST(Gemm, Small) {}\n"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("void Check() {\n  if (IsRocm()) GTEST_SKIP();\n}\nTEST(A, B) { Check(); }", "only leaves the helper"),
        ("#ifndef __HIPCC__\nTEST(A, B) {}\n#endif", "not compiled"),
        ("#ifdef USE_ROCM\n#define MAYBE_B DISABLED_B\n#endif\nTEST(A, MAYBE_B) {}", "a macro"),
        ("// wrong on ROCm\nTEST(A, DISABLED_B) {}", "every platform"),
        ("TEST(A, B) {\n#ifdef USE_ROCM\n  Run();\n  GTEST_SKIP();\n#endif\n}", "shares its block"),
        ("TEST(A, B) {\n  if (IsRocm()) {\n    Run();\n    GTEST_SKIP();\n  }\n}", "shares its block"),
    ],
)
def test_cpp_that_is_left_to_a_person(tmp_path, text, why):
    [skip] = Project(tmp_path, {"a_test.cc": text}).skips()
    assert why in skip.refusal


def test_a_c_plus_plus_condition_that_acts_is_left_to_a_person(tmp_path):
    text = "TEST(A, B) {\n  if (InitDevice() && IsRocm()) GTEST_SKIP();\n}\n"
    [skip] = Project(tmp_path, {"a_test.cc": text}).skips()
    assert "may do more" in skip.refusal
