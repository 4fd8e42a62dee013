"""Generated programs: an edit must change what happens on ROCm, and nothing anywhere else."""

import ast
import tempfile
import unittest
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.skips.analysis.steps import Drop
from bot.skips.analysis.syntax import members
from bot.skips.edit.addition import Narrowing
from bot.skips.edit.python_removal import prune
from bot.sourcecode.text import SourceFile
from tests.support.skips import Project

pytestmark = pytest.mark.slow


GAPS = st.sampled_from([" ", " ", "\n  ", "  # note, (or\n  "])
CONDITIONS = st.recursive(
    st.sampled_from(["IS_ROCM", "IS_ROCM", "A", "B"]),
    lambda inner: (
        st.builds("(not {})".format, inner)
        | st.builds("({}{}{}{}{})".format, inner, GAPS, st.sampled_from(["and", "or"]), GAPS, inner)
    ),
    max_leaves=4,
)


def indented(lines):
    return [f"    {line}" for line in lines]


def branch(first, rest, otherwise):
    lines = []
    for word, (condition, body) in zip(["if", "elif", "elif"], [first, *rest], strict=False):
        lines += [f"{word} {condition}:", *indented(body)]
    return lines + (["else:", *indented(otherwise)] if otherwise else [])


def statements(inner):
    block = st.lists(inner, min_size=1, max_size=2).map(lambda parts: [line for part in parts for line in part])
    clause = st.tuples(CONDITIONS, block)
    return st.builds(branch, clause, st.lists(clause, max_size=2), st.none() | block)


BODIES = st.recursive(
    st.just(["raise SkipTest('x')"]) | st.integers(0, 99).map(lambda n: [f"log({n})"]), statements, max_leaves=6
)


def behaviour(text, **flags):
    """What the test logged, and whether it then skipped."""
    logged, names = [], {"SkipTest": unittest.SkipTest, "skipIf": unittest.skipIf, **flags}
    exec(text, names | {"log": logged.append}, names)
    try:
        names["test_a"]()
    except unittest.SkipTest:
        return logged, True
    return logged, False


def without_skips(text):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), {"test_a.py": text.encode()})
        project.remove()
        return project.read("test_a.py")


FLAGS = [{"A": a, "B": b} for a, b in product([False, True], repeat=2)]


@given(BODIES)
def test_other_platforms_see_no_change_in_a_body(body):
    text = "\n".join(["def test_a():", *indented(body), ""])
    edited = without_skips(text)
    for flags in FLAGS:
        assert behaviour(edited, IS_ROCM=False, **flags) == behaviour(text, IS_ROCM=False, **flags), edited


@given(CONDITIONS)
def test_a_decorator_never_comes_to_skip_more(condition):
    text = f"@skipIf({condition}, 'x')\ndef test_a(): ...\n"
    edited = without_skips(text)
    for flags in FLAGS:
        elsewhere = behaviour(text, IS_ROCM=False, **flags)
        assert behaviour(edited, IS_ROCM=False, **flags) == elsewhere
        assert behaviour(edited, IS_ROCM=True, **flags) <= min(elsewhere, behaviour(text, IS_ROCM=True, **flags))


@given(
    st.sampled_from(["({})", "[{}]", "f({})", "(g)({})"]),
    st.lists(st.tuples(st.sampled_from(["a", "(b)", "'é#,'", "((c), d)", "h(\n1)"]), GAPS, st.booleans()), min_size=2),
    st.sampled_from(["", "\n "]),
    st.sampled_from(["", ",", ",\n", "  # end\n", "\n"]),
)
def test_any_members_can_be_dropped_from_any_layout(brackets, items, opening, closing):
    listed = "".join(f"{item},{gap}" for item, gap, _ in items[:-1]) + items[-1][0]
    text = f"x = {brackets.format(opening + listed + closing)}\n"
    tree = ast.parse(text)
    container = tree.body[0].value
    doomed = [node for node, (_, _, goes) in zip(members(container), items, strict=True) if goes]
    edited = ast.parse(prune(SourceFile(text), tree, [Drop(container, node) for node in doomed], bool)).body[0].value
    assert type(edited) is type(container)
    kept = [node for node in members(container) if node not in doomed]
    assert [ast.dump(node) for node in members(edited)] == [ast.dump(node) for node in kept]


@given(
    head=st.sampled_from(["", "\n", "#!/bin/python\n", "# Licence\n\n", '"""Doc."""\n', '"""Doc."""\n\n\n']),
    imports=st.lists(st.sampled_from(["import os\n", "import zlib\n", "\n", "from a import (\n  b,\n)\n"]), max_size=4),
    test=st.sampled_from(
        ["def test_a(n):\n\t'doc'", "@slow\ndef test_a(n):\n  # c\n\n  x = 1\n\n", "def test_a(n):\n y\n"]
    ),
    reason=st.text(min_size=1).filter(lambda text: any(char.isprintable() and not char.isspace() for char in text)),
    when=st.sampled_from([None, "n == 1", "n or not n"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_adding_and_removing_gives_back_the_same_bytes(head, imports, test, reason, when, newline, encoding):
    data = (head + "".join(imports) + test).replace("\n", newline).encode(encoding)
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), {"test_a.py": data})
        project.add("test_a.py::test_a", "windows", reason, Narrowing(when))
        [skip] = project.skips("windows")
        assert skip.reason == " ".join("".join(char if char.isprintable() else " " for char in reason).split())
        project.remove(platform="windows")
        assert Path(folder, "test_a.py").read_bytes() == data
