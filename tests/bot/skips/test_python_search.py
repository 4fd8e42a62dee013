"""What the walk of a Python file passes over."""

import pytest

from tests.support.skips import Project, cases

LOOK_ALIKES = cases("""
=== the definitions of skips
def skipIfRocm(fn):
    @wraps(fn)
    def wrapper(*args, **kwargs):
        if TEST_WITH_ROCM:
            raise unittest.SkipTest("x")
        return fn(*args, **kwargs)
    return wrapper
def nvidia_kernel(why):
    def decorate(test):
        def run(*args):
            if TEST_WITH_ROCM:
                pytest.skip(why)
            return test(*args)
        return run
    return decorate
""")


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alikes_are_not_listed(tmp_path, name):
    assert Project(tmp_path, {"test_a.py": LOOK_ALIKES[name]}).skips() == []
