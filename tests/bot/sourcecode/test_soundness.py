"""The last check of an edited file."""

import pytest

from bot.sourcecode.soundness import harm_done


@pytest.mark.parametrize(
    ("before", "after", "harm"),
    [
        ("import a\na.f()", "a.f()", "a would be undefined"),
        ("def f():\n x = 1\n def g():\n  nonlocal x", "def f():\n def g():\n  nonlocal x", "would not compile"),
        ("x = 1\ndef f():\n global x\n x = 2", "x = 1\ndef f():\n x = 2", "x would mean something else"),
        ("x = 1\ndef f():\n x = 2\n return x", "x = 1\ndef f():\n return x", "x would mean something else"),
    ],
)
def test_the_last_check_finds_a_broken_file(before, after, harm):
    assert harm in harm_done(before, after)
    assert harm_done(after, after) is None
