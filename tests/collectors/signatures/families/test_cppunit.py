import pytest

from collectors.signatures import fingerprint, read_signature


def said(message, test="Band::gain"):
    return read_signature(f"1) test: {test} (F) line: 31 band.cpp\n{message}")


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("double equality assertion failed\n- Expected: 8\n- Actual  : -nan\n- Delta   : 0.125", "nan"),
        ("equality assertion failed\n- Expected: 0.5\n- Actual  : 0.75", "exact"),
        ("equality assertion failed\n- Expected: low\n- Actual  : high", "other"),
        ("greater assertion failed\n- Expected greater than: 0.75\n- Actual  : 0.5", "bound"),
        ("uncaught exception of type std::bad_alloc\n- std::bad_alloc", "resource"),
    ],
)
def test_kinds(message, kind):
    assert said(message).kind == kind


def test_expressions_and_tests_tell_failures_apart():
    unequal = "equality assertion failed\n- Expected: 1\n- Actual  : 2"
    failures = [said(f"assertion failed\n- Expression: {name}") for name in ("is_flat", "is_open")]
    failures += [said(unequal), said(unequal, "Band::taps")]
    assert len(set(map(fingerprint, failures))) == 4
