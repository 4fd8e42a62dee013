import pytest

from collectors.signatures import fingerprint, read_signature
from tests.support.signatures import CLOSE, NEAR, python

FROM = "\n\nThe above exception was the direct cause of the following exception:\n\n"


def mark(text):
    return fingerprint(read_signature(text))


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        (python(), "4a2fc09dba935424"),
        (python(source="assert_allclose("), "920238466d8e1f3a"),
        (python("KeyError: 'weights'"), "ad79a428e30480cd"),
        (python("AssertionError"), "13d0ee4b206e6aac"),
        (python("ConnectionResetError: [Errno 104] Connection reset by peer"), "8579a35475e848ab"),
        (CLOSE, "a7cd5b160ace8c5f"),
        (NEAR, "ebb17ea1636d2a1b"),
        (NEAR + "ops.cc:9: Failure\nFailed\n", "d48123b35d16be2c"),
        ("java.lang.AssertionError: expected:<1> but was:<2>\n\tat a.SumTest.adds(SumTest.java:9)", "700062f76723cdf0"),
    ],
)
def test_values_in_users_quarantine_lists_never_change(text, stored):
    assert mark(text) == stored


@pytest.mark.parametrize(
    "text",
    [
        python(CLOSE.replace("3e-06", "7e-05")),
        python(CLOSE.replace("difference", "difference among violations")),
        python(file="D:\\a\\p\\p\\tests\\test_ops.py"),
        python(line=97),
        python(source="check(a,b)"),
    ],
)
def test_what_varies_between_runs_is_left_out(text):
    assert mark(text) == mark(python())


def test_addresses_paths_and_numbers_in_a_message_are_left_out():
    one = "OSError: <Lock at 0x7f01> lost /tmp/pytest-3/a0/x.db after 1.5 s (3f2a9c1e-77aa-4c1b-9d11-0a1b2c3d4e5f)"
    other = "OSError: <Lock at 0x55aa> lost /tmp/tmpk3_9/x.db after 12 s (b7e4d2aa-01bc-4f00-8e22-99887766aabb)"
    assert mark(python(one)) == mark(python(other))


def test_other_kinds_sites_and_errors_differ():
    texts = [
        python(),
        python(CLOSE + "\nnan location mismatch:"),
        python(CLOSE + "\n(shapes (1,), (2,) mismatch)"),
        python(source="check(a, c)"),
        python(function="test_conv"),
        python(file="/ci/tests/test_nn.py"),
        python("KeyError: 'weights'"),
        python("KeyError: 'bias'"),
        python("ValueError: 'bias'"),
        python("AssertionError: a file leaked", source="self.fail(reason)"),
        python("AssertionError: a thread hung", source="self.fail(reason)"),
        python("RuntimeError: Process 0 exited:\n" + python("KeyError: 'a'", function="work")),
        python("RuntimeError: Process 0 exited:\n" + python("IndexError: 3", function="work")),
        python("AssertionError: Parameterized test failed.\n(caused by)\nTypeError: no"),
        python("AssertionError: Parameterized test failed.\n(caused by)\nNameError: no"),
        python("KeyError: 1") + FROM + python("Exception: Caused by sample 3"),
        python("TypeError: 1") + FROM + python("Exception: Caused by sample 3"),
        NEAR,
        NEAR + NEAR.replace("got", "other"),
    ]
    assert len({mark(text) for text in texts} - {None}) == len(texts)


def test_a_check_that_fails_more_often_in_its_loop_is_the_same_cause():
    assert mark(NEAR * 3) == mark(NEAR)


@pytest.mark.parametrize(
    "text",
    ["", "AssertionError", "assert 1 == 2", python("Failed: Timeout >5.0s"), "Fatal Python error: Segmentation fault"],
)
def test_generic_failures_group_nothing(text):
    assert mark(text) is None
