import pytest

from tests.support.signatures import ALLCLOSE, JAVA, TORCH, check_message

MESSAGES = {
    "torch, a sample's wrapper": (
        'Traceback (most recent call last):\n  File "test_ops.py", line 5, in test_add\n    self.assertEqual(a, b)\n'
        f"AssertionError: {TORCH}\n\nThe above exception was the direct cause of the following exception:\n\n"
        'Traceback (most recent call last):\n  File "torch/testing/_internal/common_utils.py", line 9, in wrap\n'
        "    raise e_tracked from e\nException: Caused by sample input at index 3",
        {"kind": "tolerance", "max_abs": 4e-5, "function": "test_add"},
    ),
    "another error from a comparison": (
        f"E   AssertionError: {TORCH[:27]}\n\nThe above exception was the direct cause of the following exception:\n\n"
        "E   KeyError: 3",
        {"kind": "other", "exception": "KeyError"},
    ),
    "a cause on the network": (
        JAVA.format("java.lang.IllegalStateException: no") + JAVA.format("Caused by: java.net.ConnectException"),
        {"kind": "network", "exception": "java.lang.IllegalStateException"},
    ),
    "a group": (
        "  + Exception Group Traceback (most recent call last):\n"
        '  |   File "t.py", line 3, in test\n  |     run()\n  | ExceptionGroup: two (2 sub-exceptions)\n'
        f"  +-+------- 1 -------\n    | AssertionError: {ALLCLOSE}    +------- 2 -------\n    | KeyError: 1\n",
        {"kind": "other", "other_failures": 1},
    ),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
