"""Adding a skip to a GoogleTest."""

import pytest

from tests.support.skips import NEWLINES, assert_addition, cases

ADDITIONS = cases("""
=== a_test.cc::Gemm.Small | GoogleTest
 #ifdef USE_ROCM
 #endif
 TEST(Gemm, Small) {  // stays
+#ifdef USE_ROCM
+    GTEST_SKIP() << "fails";
+#endif
     Run();
 }
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", ADDITIONS)
def test_adding_makes_just_this_diff_and_removing_undoes_it(tmp_path, name, newline):
    assert_addition(tmp_path, name.partition(" |")[0], ADDITIONS[name], newline)
