"""A number against a threshold."""

import pytest

from collectors.signatures import fingerprint, read_signature


@pytest.mark.parametrize(
    ("text", "value", "limit", "stored"),
    [
        ("t.py:3: in test_a\n    assert recall > 0.85\nE   assert 0.842 > 0.85", 0.842, 0.85, "005da2c95fbe410c"),
        (
            "t.py:3: in test_a\n    assert 0.4 < x < 0.6\nE   assert 0.4 < np.float32(0.25)",
            0.25,
            0.4,
            "810918a6e9d9e957",
        ),
        (
            "t.py:3: in test_a\n    assert n >= least, 'few'\nE   AssertionError: few\nE   assert 7 >= 8",
            7,
            8,
            "84345198b4c8f724",
        ),
        ("AssertionError: 12.5 not less than or equal to 10 : too slow", 12.5, 10, "bdfa7ad055185cb8"),
        ("a.cc:3: Failure\nExpected: (score) >= (0.9), actual: 0.88 vs 0.9", 0.88, 0.9, "8790102d22a35576"),
        ("a.cc:3: FAILED:\n  CHECK( score > 0.9 )\nwith expansion:\n  0.88 > 0.9", 0.88, 0.9, "588e64dc99b7eb1b"),
    ],
)
def test_a_bound_has_its_numbers_and_the_fingerprint_that_lists_have_stored(text, value, limit, stored):
    signature = read_signature(text)
    assert (signature.kind, signature.value, signature.limit, fingerprint(signature)) == ("bound", value, limit, stored)


@pytest.mark.parametrize(
    ("account", "kind"), [("nan < 0.5", "nan"), ("(0.8 > 0.9)", "other"), ("[1] < [0]", "other"), ("2 == 3", "other")]
)
def test_what_is_no_bound(account, kind):
    assert read_signature(f"t.py:3: in test_a\n    assert x\nE   assert {account}").kind == kind
