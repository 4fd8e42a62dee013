import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.records import Kind
from collectors.signatures import diagnose, error_size, fingerprint, read_failure, read_signature
from collectors.signatures.failures import MAX_EXCERPT

CLOSE = "AssertionError: \nNot equal to tolerance rtol=1e-05, atol=0\nMax absolute difference: 3e-06"
FROM = "\n\nThe above exception was the direct cause of the following exception:\n\n"
NEAR = (
    "ops.cc:7: Failure\nThe difference between got and 1.0 is 0.5, which exceeds tol, where\n"
    "got evaluates to 1.5,\n1.0 evaluates to 1, and\ntol evaluates to 0.001.\n"
)


def python(message=CLOSE, file="/ci/tests/test_ops.py", line=41, function="test_matmul", source="check(a, b)"):
    return f'Traceback (most recent call last):\n  File "{file}", line {line}, in {function}\n    {source}\n{message}'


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


def test_the_runner_may_know_the_kind():
    assert read_failure("killed", Kind.TIMEOUT).signature.kind is Kind.TIMEOUT


def test_the_excerpt_is_bounded_and_keeps_both_ends():
    excerpt = read_failure("first\n" + "middle\n" * 100_000 + "E   KeyError: 1").excerpt
    assert len(excerpt) <= MAX_EXCERPT
    assert excerpt.startswith("first\n") and excerpt.endswith("KeyError: 1")


def test_no_part_of_a_failure_holds_a_secret():
    token = "ghp_" + "a1" * 18
    assert token not in repr(read_failure(python(f"ValueError: bad {token}", source=f"login('{token}')")))


PIECES = [
    *python().split(" "),
    *NEAR.split(" "),
    *("\n", "\nE   ", "> ", "nan", "inf", "1e999", "0", "-", "9" * 400, " x: array([", " y: array([", "])", "\0"),
    *("\ud800", " within ", " places", " != ", "assert ", " == ", " ± ", "FAILED:\n", "\tat a.B.c(B.java:1)\n"),
    *("distance 1 > 1*1e999 + 1*0", "wrong positions: [(1,)]", "Expectation 'x' failed.", "target = ", "reference = "),
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=60))
def test_any_text_gives_a_storable_failure(pieces):
    failure = read_failure(" ".join(pieces))
    signature = failure.signature
    assert b"\0" not in (failure.excerpt + signature.message).encode()
    assert len(signature.actual) == len(signature.desired)
    assert len(fingerprint(signature) or "0" * 16) == 16
    assert (error_size(signature) or 0) >= 0
    assert diagnose(signature) is None or diagnose(signature).text.endswith(".")


def test_the_excerpt_leaves_out_the_frames_of_pytest_itself():
    runner = '  File "/venv/site-packages/pluggy/_callers.py", line 1, in call\n    step()\n    ^^^^^^\n'
    own = '  File "test_a.py", line 3, in test_a\n    load()\nValueError: no'
    assert read_failure(f"Traceback (most recent call last):\n{runner * 30}{own}").excerpt.endswith(f"last):\n{own}")
