"""Code is dropped only if it changes nothing else."""

import pytest

from tests.support.skips import NEWLINES, assert_refused, assert_removal, cases

REMOVALS = cases("""
=== a question with a cache, and a walrus that nothing else reads
 _version = None
 def get_version():
     global _version
     if _version is None:
         _version = driver.query()
     return _version
 def test_a():
-    if IS_ROCM and (version := get_version()) < 5:
-        pytest.skip(f"{version}")
     check()
""")

BY_HAND = cases("""
=== `prepare()` would go
def test_a():
    if prepare() and IS_ROCM:
        pytest.skip("x")
=== `prepare()` would go, or run less often
@skipIf((IS_ROCM or A) and prepare(), "x")
def test_a(): ...
=== `queue.pop()` would go
@pytest.mark.skipif("queue.pop() and IS_ROCM", reason="x")
def test_a(): ...
=== `is_ready()` would go
def is_ready():
    STATE["ready"] = True
    return True
@skipIf(is_ready() and IS_ROCM, "x")
def test_a(): ...
=== `(yield)` would go
@pytest.fixture
def device():
    if IS_ROCM:
        pytest.skip("x")
        yield
""")


@pytest.mark.parametrize("newline", NEWLINES)
@pytest.mark.parametrize("name", REMOVALS)
def test_removal_makes_just_this_diff(tmp_path, name, newline):
    assert_removal(tmp_path, REMOVALS[name], newline)


@pytest.mark.parametrize("name", BY_HAND)
def test_what_is_unsafe_is_listed_and_refused(tmp_path, name):
    assert_refused(tmp_path, BY_HAND[name], why=name.partition(",")[0])
