"""Rewriting an assertion changes nothing that the test can see."""

import ast
from types import SimpleNamespace

import pytest

from bot.probe.measuring.hook import Hook
from bot.probe.measuring.instrument import instrument
from bot.probe.measuring.taps import HOOK


def never(*_, **__):
    return False


@pytest.mark.parametrize(
    "source",
    [
        "def f(*, a=1, b): assert abs(a - b) < 1\nf(b=1.5)",
        "for x in [1]:\n try: assert abs(x - 3) < 1, 'far'\n except AssertionError as error: seen = str(error)",
        "match 1:\n case int(x): assert x and abs(x - 1) < 1",
        "seen = []\ndef note(x): seen.append(x); return x\nassert note(5) > abs(note(1) - note(2))",
        "class C:\n error = abs(1 - 2)\n assert error < 2\nseen = C.error",
    ],
)
def test_instrumented_source_does_what_the_original_does(source):
    tree = ast.parse(source)
    instrument(tree)
    original, watched = (
        {},
        {HOOK: Hook(SimpleNamespace(record=never, record_bound=never, waiting_operands={}, note_no_numbers=never))},
    )
    exec(source, original)
    exec(compile(tree, "<watched>", "exec"), watched)
    assert HOOK in ast.unparse(tree) and watched.get("seen") == original.get("seen")
