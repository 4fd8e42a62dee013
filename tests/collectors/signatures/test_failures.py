from hypothesis import given
from hypothesis import strategies as st

from collectors.records import Kind
from collectors.signatures import diagnose, error_size, fingerprint, read_failure
from collectors.signatures.failures import MAX_EXCERPT
from tests.support.signatures import NEAR, python

PIECES = [
    *python().split(" "),
    *NEAR.split(" "),
    *("\n", "\nE   ", "> ", "nan", "inf", "1e999", "0", "-", "9" * 400, " x: array([", " y: array([", "])", "\0"),
    *("\ud800", " within ", " places", " != ", "assert ", " == ", " ± ", "FAILED:\n", "\tat a.B.c(B.java:1)\n"),
    *("distance 1 > 1*1e999 + 1*0", "wrong positions: [(1,)]", "Expectation 'x' failed.", "target = ", "reference = "),
]


def test_the_runner_may_know_the_kind():
    assert read_failure("killed", Kind.TIMEOUT).signature.kind is Kind.TIMEOUT


def test_the_excerpt_is_bounded_and_keeps_both_ends():
    excerpt = read_failure("first\n" + "middle\n" * 100_000 + "E   KeyError: 1").excerpt
    assert len(excerpt) <= MAX_EXCERPT
    assert excerpt.startswith("first\n") and excerpt.endswith("KeyError: 1")


def test_no_part_of_a_failure_holds_a_secret():
    token = "ghp_" + "a1" * 18
    assert token not in repr(read_failure(python(f"ValueError: bad {token}", source=f"login('{token}')")))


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
