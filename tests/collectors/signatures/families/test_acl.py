import pytest

from tests.support.signatures import ACL, check_message

MESSAGES = {
    "acl": (
        ACL,
        {"mismatched": 2, "actual": (0.002, -0.00103), "desired": (0.00201, -0.001), "tolerance": 0.001, "atol": None},
    ),
    "acl, a NaN": (ACL.replace("0.002\n", "nan\n"), {"kind": "nan"}),
    "acl, a second check": (ACL + "ERROR: Expectation 'ok' failed.\n", {"kind": "tolerance", "other_failures": 1}),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
