"""Skips in `pytestmark`."""

import pytest

from tests.support.skips import NEWLINES, assert_refused, assert_removal, cases

REMOVALS = cases('''
=== pytestmark, and the imports that only it used
 """Doc."""

-import pytest
-import torch
-
-pytestmark = pytest.mark.skipif(torch.version.hip is not None, reason="x")
-
 X = 1
=== pytestmark in a list, and under an if
-pytestmark = [pytest.mark.slow, pytest.mark.skipif(IS_ROCM, reason="x")]
+pytestmark = [pytest.mark.slow]
-if IS_ROCM:
-    pytestmark = pytest.mark.skip("x")
''')

BY_HAND = cases("""
=== gives pytestmark a value
pytestmark = pytest.mark.skipif(IS_ROCM, reason="x")
pytestmark += [slow]
=== an earlier pytestmark
pytestmark = slow
pytestmark = pytest.mark.skipif(IS_ROCM, reason="x")
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, name, newline):
    assert_removal(tmp_path, REMOVALS[name], newline)


@pytest.mark.parametrize("name", BY_HAND)
def test_what_is_unsafe_is_listed_and_refused(tmp_path, name):
    assert_refused(tmp_path, BY_HAND[name], why=name.partition(",")[0])
