"""Tests that one platform never collects."""

import pytest

from tests.support.skips import assert_refused, cases

BY_HAND = cases("""
=== from being collected, never defined
if not IS_ROCM:
    def test_a(): ...
=== from being collected, ignored
if IS_ROCM:
    collect_ignore.append("test_b.py")
""")


@pytest.mark.parametrize("name", BY_HAND)
def test_what_is_unsafe_is_listed_and_refused(tmp_path, name):
    assert_refused(tmp_path, BY_HAND[name], why=name.partition(",")[0])
