"""Skips in no known idiom are listed all the same."""

import pytest

from tests.support.skips import Project, assert_refused, cases

BY_HAND = cases("""
=== cannot be followed, a helper that always skips
def skip_because(why):
    pytest.skip(why)
def test_a():
    if IS_ROCM:
        skip_because("x")
=== cannot be followed, applied by a call
test_a = skipIfRocm(test_a)
=== cannot be followed, an alias applied by a call
off = skipIf(IS_ROCM, "x")
TestA.test_a = off(TestA.test_a)
=== cannot be followed, applied as the test runs
def test_a(request):
    if IS_ROCM:
        request.applymarker(pytest.mark.xfail(reason="x"))
=== cannot be followed, chosen by an expression
cases = [pytest.param(1, marks=[pytest.mark.skip] if IS_ROCM else [])]
=== cannot be followed, an operand
def test_a():
    IS_ROCM and pytest.skip("x")
""")

LOOK_ALIKES = cases("""
=== other uses of the words
@skipIf("amd" in cpu_vendor, "x")
@skipIf(ship or chip.is_hipster, "x")
def test_a(stream):
    "@skipIfRocm"
    if IS_ROCM:
        stream.skip(3)
    if IS_ROCM:
        unittest.skip("does nothing")
    names = ["a", "b", "c", "skipIfRocm"]
def helper():
    if IS_ROCM:
        return
""")


@pytest.mark.parametrize("name", BY_HAND)
def test_what_is_unsafe_is_listed_and_refused(tmp_path, name):
    assert_refused(tmp_path, BY_HAND[name], why=name.partition(",")[0])


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alikes_are_not_listed(tmp_path, name):
    assert Project(tmp_path, {"test_a.py": LOOK_ALIKES[name]}).skips() == []


@pytest.mark.parametrize(
    "text",
    [
        "@skipIf(not IS_ROCM, 'x')\ndef test_a(): ...\n",
        "def test_a():\n    if not IS_ROCM:\n        pytest.skip('x')\n",
        "@skipIfSlowMachine\ndef test_a(): ...\n",
        "cases = [pytest.param(1, marks=[slow, td.skip_if_missing('a')])]\n",
        "scipy = pytest.importorskip('scipy')\n",
    ],
)
def test_a_skip_of_no_platform_is_listed_too(tmp_path, text):
    skips = Project(tmp_path, {"test_a.py": text}).skips(None)
    assert [(skip.platform, skip.editable) for skip in skips] == [("other", False)]
