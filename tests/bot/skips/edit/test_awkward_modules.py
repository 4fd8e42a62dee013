"""Generated modules with awkward scopes are imported and run, before and after an edit, on two platforms."""

import builtins
import random
import unittest
from textwrap import indent
from types import SimpleNamespace

import pytest

from bot.skips.edit.addition import Narrowing
from bot.sourcecode.errors import CannotEdit
from tests.support.skips import Project

pytestmark = pytest.mark.slow


MODULES = 60  # for each seed
NEIGHBOURS = {
    "common.py": "import sys\nIS_WINDOWS = sys.platform == 'win32'\n",
    "plugin.py": "log('plugin')\nOLD = True\n",
}

IMPORTS = [
    "import {0}",
    "import {0}",
    "import {0}",
    "",
    "if False:\n    import {0}",
    "if __name__ == '__main__':\n    import {0}",
    "try:\n    import {0}\nexcept ImportError:\n    {0} = None",
    "def unused():\n    import {0}",
]
PRELUDES = [
    "import plugin",
    "from common import IS_WINDOWS",
    "from common import IS_WINDOWS\nIS_WINDOWS = IS_WINDOWS or A",
    "IS_WINDOWS = sys.platform == 'win32'",
    "if A:\n    BAD = sys.platform == 'win32'\nelse:\n    BAD = B",
    "BAD = A\nif sys.platform == 'win32':\n    BAD = True",
    "off = pytest.mark.skipif(sys.platform == 'win32', reason='x')",
    "if B:\n    off = pytest.mark.skipif(A, reason='x')",
    "if sys.platform != 'win32':\n    posix = 1",
    "sys = Stranger",
    "n = 7",
]
ENDINGS = ["", "", "", "import sys", "del sys", "sys = Stranger", "IS_WINDOWS = True", "import pytest"]
MEMBERS = ["pass", "pass", "sys = Stranger", "pytest = None", "IS_WINDOWS = A", "off = staticmethod(lambda test: test)"]
PARAMETERS = ["", "", "", ", sys=Stranger", ", IS_WINDOWS=A", ", pytest=None"]
PREDICATES = ["sys.platform == 'win32'", "sys.platform == 'win32'", "IS_WINDOWS", "BAD"]
OPERANDS = ["A", "B", "not A", "(n := len('ab'))", "log('asked')", "is_ready()", "plugin.OLD"]
STATEMENTS = [
    "log(n)",
    "log('ran')",
    "log(posix)",
    "n = 3",
    "import sys",
    "import pytest",
    "IS_WINDOWS = B",
    "BAD = sys.platform == 'win32'",
]
HELPER = "def is_ready():\n    log('readied')\n    return True"


def condition(chance):
    operands = [chance.choice(PREDICATES), *chance.sample(OPERANDS, chance.choice([0, 0, 1, 1, 2]))]
    chance.shuffle(operands)
    text = operands[0]
    for operand in operands[1:]:
        text = f"({text} {chance.choice(['and', 'or'])} {operand})"
    return text


def statement(chance, depth=0):
    if depth > 1 or chance.random() < 0.5:
        return chance.choice(STATEMENTS + ["pytest.skip('x')"] * 12 * depth)
    test = condition(chance) if chance.random() < 0.7 else chance.choice(OPERANDS)
    text = f"if {test}:\n{indent(statement(chance, depth + 1), '    ')}"
    if chance.random() < 0.3:
        text += f"\nelse:\n{indent(statement(chance, depth + 1), '    ')}"
    return text


def decorator(chance):
    return chance.choice(
        [
            "",
            "@off\n",
            f"@pytest.mark.skipif({condition(chance)}, reason='x')\n",
            f"@pytest.mark.skipif({condition(chance)}, {chance.choice(OPERANDS)}, reason='x')\n",
        ]
    )


def module(chance, with_skips):
    body = [statement(chance) if with_skips else chance.choice(STATEMENTS) for _ in range(chance.randint(1, 3))]
    test = f"def test_a(self, case{chance.choice(PARAMETERS)}):\n" + indent("\n".join([*body, "log('end')"]), "    ")
    members = [chance.choice(MEMBERS), (decorator(chance) if with_skips else "") + test]
    imports = [chance.choice(IMPORTS[:3] if with_skips else IMPORTS).format(name) for name in ("sys", "pytest")]
    preludes = [prelude for prelude in PRELUDES if chance.random() < (0.45 if with_skips else 0.15)]
    parts = [*imports, *preludes, HELPER, "class TestA:\n" + indent("\n".join(members), "    "), chance.choice(ENDINGS)]
    return "\n".join(filter(None, parts)) + "\n"


def run(text, platform, a, b, case=1):
    """What the module logged, and how its test ended. `sys` is a stand-in, so that either platform can be tried."""
    logged = []
    loaded = {"sys": SimpleNamespace(platform=platform), "pytest": pytest, "unittest": unittest}

    def execute(code):
        names = {"__builtins__": own_builtins, "__name__": "test_a"}
        exec(code, names)
        return SimpleNamespace(**names)

    def load(name, *_):
        if name not in loaded:
            loaded[name] = execute(NEIGHBOURS[f"{name}.py"])
        return loaded[name]

    given = {"A": a, "B": b, "Stranger": SimpleNamespace(platform="none"), "log": logged.append, "__import__": load}
    own_builtins = vars(builtins) | given
    try:
        test = execute(text).TestA().test_a
        if any(any(mark.args) for mark in getattr(test, "pytestmark", [])):
            return logged, "skipped"
        test(case)
    except pytest.skip.Exception:
        return logged, "skipped"
    except (NameError, AttributeError, TypeError):
        return logged, "error"
    return logged, "passed"


WORLDS = [(a, b) for a in (False, True) for b in (False, True)]


def working_modules(seed, with_skips):
    """Modules that end in no error on either platform."""
    chance = random.Random(seed)
    count = 0
    while count < MODULES:
        text = module(chance, with_skips)
        if all(run(text, platform, *world)[1] != "error" for platform in ("linux", "win32") for world in WORLDS):
            count += 1
            yield text, chance


@pytest.mark.parametrize("seed", [1, 2])
def test_a_removal_only_runs_the_test_again_on_its_platform(tmp_path, seed):
    project = Project(tmp_path, NEIGHBOURS)
    edited = 0
    for before, _ in working_modules(seed, with_skips=True):
        project.write("test_a.py", before)
        project.remove(platform="windows")
        after = project.read("test_a.py")
        edited += after != before
        for world in WORLDS:
            assert run(after, "linux", *world) == run(before, "linux", *world), f"{before}\n{after}"
            was = run(before, "win32", *world)
            now = run(after, "win32", *world)
            if was[1] == "passed":
                assert now == was, f"{before}\n{after}"
    assert edited > MODULES / 10


@pytest.mark.parametrize("seed", [1, 2])
def test_an_addition_skips_just_what_was_asked_and_can_be_undone(tmp_path, seed):
    project = Project(tmp_path, NEIGHBOURS)
    edited = 0
    for before, chance in working_modules(seed, with_skips=False):
        project.write("test_a.py", before)
        when = chance.choice([None, "case == 1"])
        try:
            project.add("test_a.py::TestA::test_a", "windows", narrowing=Narrowing(when))
        except CannotEdit:
            continue
        after = project.read("test_a.py")
        edited += 1
        project.remove(platform="windows")
        for world in WORLDS:
            assert run(after, "linux", *world) == run(before, "linux", *world), f"{before}\n{after}"
            assert run(after, "win32", *world)[1] == "skipped", f"{before}\n{after}"
            if when:
                assert run(after, "win32", *world, case=2) == run(before, "win32", *world), f"{before}\n{after}"
            assert run(project.read("test_a.py"), "win32", *world) == run(before, "win32", *world), f"{before}\n{after}"
    assert edited > MODULES / 10
