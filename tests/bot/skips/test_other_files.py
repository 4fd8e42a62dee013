"""Skips in GoogleTest and in lists."""

import json

import pytest

from bot.skips.model import CannotEdit
from tests.support.skips import Project, cases, sides

DIFFS = cases(r"""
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
=== ci/skips/rocm.txt
 # Tests that are skipped.

-# https://example.org/issues/1
-tests/test_a.py::test_a[a b#c]
-tests/test_a.py::test_b  # flaky
=== skip_list.json
 {
   "rocm": [
-    "test_a.py::test_a",
-    "test_a.py::test_b"
   ],
   "xpu": ["test_a.py::test_a"]
 }
=== skips.yaml
 # Tests that are skipped.
-rocm:
-  # issue 1
-  - test_a.py::test_a
-  - "test_a.py::test_b[x]"  # flaky
+rocm: []
 xpu:
   - test_a.py::test_a
""")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", DIFFS)
def test_removal_makes_just_this_diff(tmp_path, name, newline):
    before, after = sides(DIFFS[name])
    project = Project(tmp_path)
    project.write(name, before, newline)
    assert all(skip.editable for skip in project.skips())
    project.remove()
    assert project.read(name).rstrip() == after.replace("\n", newline).rstrip()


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


def test_a_comment_stays_until_its_group_is_empty(tmp_path):
    project = Project(tmp_path, {"rocm_skips.txt": "# see #7\ntest_a.py::test_a\ntest_a.py::test_b\n"})
    first, _ = project.skips()
    assert first.issue == "#7"
    project.remove([first])
    assert project.read("rocm_skips.txt") == "# see #7\ntest_a.py::test_b\n"


@pytest.mark.parametrize("text", ['["test_a", "test_b", "test_c"]', '{\n "test_a": "x",\n "test_b": "y"\n}\n'])
def test_any_entry_of_json_can_go_and_leave_json(tmp_path, text):
    for index in range(2):
        project = Project(tmp_path, {"rocm_skips.json": text})
        project.remove([project.skips()[-index]])
        assert len(json.loads(project.read("rocm_skips.json"))) == len(json.loads(text)) - 1


def test_disabled_tests_point_to_their_issue(tmp_path):
    disabled = {
        "test_a_cuda_float16 (__main__.TestACUDA)": [1, "https://example.org/1", ["rocm"]],
        "test_b (__main__.TestA)": ["https://example.org/2", ["rocm", "win"]],
        "test_gone (__main__.TestA)": [3, "https://example.org/3", []],
    }
    tests = "class TestA:\n    def test_a(self): ...\n    def test_b(self): ...\n"
    project = Project(tmp_path, {".pytorch-disabled-tests.json": json.dumps(disabled), "test_a.py": tests})
    only, shared = project.skips()
    assert (only.tests, only.issue) == (("TestACUDA::test_a_cuda_float16",), "https://example.org/1")
    assert "`Platforms:` line" in shared.refusal
    with pytest.raises(CannotEdit, match="close that issue"):
        project.remove([only])
    assert [skip.platform for skip in project.skips(None)] == ["rocm", "rocm", "windows", "all"]
    assert [entry.entry for entry in project.listing(None).unmatched] == ["TestA::test_gone"]


def test_entries_that_match_no_test_are_named(tmp_path):
    files = {
        "test/nn/test_conv.py": "class TestConv:\n    def test_pad(self): ...\n",
        "test/run.py": 'ROCM_BLOCKLIST = ["nn/test_co", "test_gone", "nn/" "nn/test_conv"]',
        "ci/known.cfg": "test/nn/test_conv.py::TestConv::test_pad[1]\ntest/nn/test_conv.py::TestConv::test_gone\n",
    }
    listing = Project(tmp_path, files, skips={"platforms": {"rocm": {"lists": ["ci/*.cfg"]}}}).listing()
    assert len(listing.skips) == 5
    unmatched = [entry.entry for entry in listing.unmatched]
    assert unmatched == ["test/nn/test_conv.py::TestConv::test_gone", "test_gone", "nn/nn/test_conv"]
