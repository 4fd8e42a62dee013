"""A skip is left to a person if something else would change with it."""

import pytest

from tests.support.skips import assert_refused, cases

BY_HAND = cases("""
=== `assert check()` would go
def test_a():
    if IS_ROCM:
        assert check()
        pytest.xfail("x")
=== `skip_if_rocm()` would go
def skip_if_rocm():
    reset_device()
    if IS_ROCM:
        pytest.skip("x")
def test_a():
    skip_if_rocm()
=== gives n a value
def test_a():
    n = 0
    if (n := len(items)) and IS_ROCM:
        pytest.skip("x")
    assert n
=== cudnn gets no value on rocm
if not IS_ROCM:
    import cudnn
@skipIf(IS_ROCM, "x")
def test_a():
    cudnn.run()
""")


@pytest.mark.parametrize("name", BY_HAND)
def test_what_is_unsafe_is_listed_and_refused(tmp_path, name):
    assert_refused(tmp_path, BY_HAND[name], why=name.partition(",")[0])
