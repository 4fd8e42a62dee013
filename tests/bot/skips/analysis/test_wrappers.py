"""A decorator that does more than skip stays."""

import pytest

from tests.support.skips import assert_refused, cases

BY_HAND = cases("""
=== does more than skip, another decorator
def off(test):
    return skipIf(IS_ROCM, "x")(patch("a.b")(test))
@off
def test_a(b): ...
=== does more than skip, another argument
def skip_if_rocm(test):
    def run(*args):
        if IS_ROCM:
            pytest.skip("x")
        return test(*args, device="cpu")
    return run
@skip_if_rocm
def test_a(device): ...
""")


@pytest.mark.parametrize("name", BY_HAND)
def test_what_is_unsafe_is_listed_and_refused(tmp_path, name):
    assert_refused(tmp_path, BY_HAND[name], why=name.partition(",")[0])
