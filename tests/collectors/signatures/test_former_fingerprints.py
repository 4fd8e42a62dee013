"""Each fingerprint here is what release 0.1 gave to the text beside it."""

import pytest

from collectors.records import Kind
from collectors.signatures import fingerprint, read_failure, read_signature
from collectors.signatures.failures import as_one_failure, with_former_text
from collectors.signatures.former_fingerprints import former_mark, had_fingerprint, shared_its_former_fingerprint
from tests.support.former import DATA_ARRAYS, IMAGE, OF_ANY_IMAGE, OF_DATA_ARRAYS
from tests.support.signatures import python

READ_ANEW = {
    "a new family": (DATA_ARRAYS, OF_DATA_ARRAYS, False),
    "limit first": (
        python("AssertionError: assert 0.001 > 0.002", source="assert 1e-3 > err"),
        "0817d09f464da9c5",
        False,
    ),
    "a bound's NaN": (python("AssertionError: assert nan > 0.5", source="assert auc > 0.5"), "23eed5c370628025", False),
    "no place": (IMAGE, OF_ANY_IMAGE, True),
    "a doctest": (
        "002 >>> 1 + 1\nExpected:\n    3\nGot:\n    2\n\n/ci/sums.py:2: DocTestFailure",
        "a2cbb51e82579b4b",
        True,
    ),
}


@pytest.mark.parametrize(("text", "former", "was_shared"), READ_ANEW.values(), ids=READ_ANEW)
def test_a_failure_that_is_read_anew_knows_its_former_fingerprint(text, former, was_shared):
    signature = read_signature(text)
    assert fingerprint(signature) != former and had_fingerprint(signature, former)
    assert shared_its_former_fingerprint(signature) == was_shared


def test_a_failure_that_is_read_as_before_has_no_note():
    assert former_mark(read_signature(python(source="check(a > b)"))) is None
    assert former_mark(read_failure(DATA_ARRAYS, Kind.TIMEOUT).signature) is None


def test_the_former_fingerprint_of_subtests_covers_them_all():
    known = read_failure(DATA_ARRAYS)
    assert had_fingerprint(as_one_failure([known, known]).signature, OF_DATA_ARRAYS)
    assert former_mark(as_one_failure([known, read_failure(IMAGE)]).signature) == "78271b5ed7d1383e"


def test_a_runner_can_give_the_text_that_it_once_picked():
    signature = with_former_text(read_failure("Error: the sum is 3"), "Test command: /ci/build/sums").signature
    assert had_fingerprint(signature, "1c3467a2d77f8f96") and shared_its_former_fingerprint(signature)
