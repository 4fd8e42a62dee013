import pytest

from tests.support.signatures import check_message

MESSAGES = {
    "output inside a traceback": (
        'Traceback (most recent call last):\n  File "run.py", line 1, in main\nloading the data\nnote: slow\n'
        '  File "t.py", line 2, in test\n    step()\nKeyError: 1',
        {"exception": "KeyError", "function": "test"},
    ),
    "--tb=line": (
        "/home/runner/work/p/p/tests/test_a.py:4: AssertionError: 1.0 != 2.0 within 7 places (1.0 difference)",
        {"kind": "tolerance", "max_abs": 1, "places": 7, "file": "tests/test_a.py", "line": 4},
    ),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
