"""The patches that put state back, as text."""

import difflib
from textwrap import dedent

import pytest
from pydantic import ValidationError

from bot.fix.changes import parse_changes
from bot.fix.order.edits import apply_restores
from bot.fix.order.model import RestoreChange, StateKind
from bot.sourcecode.errors import CannotEdit

LIMIT = {"kind": "variable", "module": ["pkg", "config"], "path": ["LIMIT"], "rebound": True}
ROWS = {"kind": "variable", "module": ["pkg", "config"], "path": ["ROWS"], "container": "list", "nested": True}
IN_CLASS = {"classes": ["Case"], "unittest": True}
CASE = "import unittest\n\n\nclass Case(unittest.TestCase):\n    def test_p(self):\n        pass\n"


def change(state, scope, **place):
    state = {"kind": state} if isinstance(state, str) else state
    function = "test_p" if scope in ("statement", "test") else None
    return RestoreChange(**{"file": "t.py", "line": 1, "states": [state], "scope": scope, "function": function} | place)


def patched(source, *changes):
    return apply_restores(lambda file: dedent(source).encode(), changes)["t.py"].decode()


def added(source, *changes):
    lines = difflib.ndiff(dedent(source).splitlines(), patched(source, *changes).splitlines())
    return [line[2:].strip() for line in lines if line.startswith("+ ") and line[2:]]


@pytest.mark.parametrize(
    ("imports", "statement", "state", "expected"),
    [
        ("import os", "os.environ['A'] = '1'", "environment", "setenv('A', '1')"),
        ("from os import environ", "del environ['A']", "environment", "delenv('A')"),
        ("import os.path", "os.chdir('x')", "folder", "chdir('x')"),
        ("from pkg import config as c", "c.LIMIT = 1, 2", LIMIT, 'setattr(c, "LIMIT", (1, 2))'),
        ("from .config import ROWS", "ROWS[0] = 1", ROWS | {"container": "dict"}, "setitem(ROWS, 0, 1)"),
        ("import sys", "sys.path.insert(0, 'x')", ROWS | {"module": ["sys"], "path": ["path"]}, "syspath_prepend('x')"),
    ],
)
def test_a_plain_statement_becomes_a_call_of_monkeypatch(imports, statement, state, expected):
    source = f"{imports}\ndef test_p(a, b=1):\n    {statement}\n"
    assert added(source, change(state, "statement")) == ["def test_p(a, monkeypatch, b=1):", f"monkeypatch.{expected}"]


def test_seterr_becomes_a_block_and_the_file_keeps_its_mark_tabs_and_line_ends():
    source = "\ufeffimport numpy\r\ndef test_p():\r\n\tnumpy.seterr(all='raise')  # é\r\n\r\n\tassert f()\r\n"
    texts = apply_restores(lambda file: source.encode(), [change("errstate", "statement")])
    expected = (
        "\ufeffimport numpy\r\ndef test_p():\r\n\twith numpy.errstate(all='raise'):  # é\r\n\r\n\t\tassert f()\r\n"
    )
    assert texts["t.py"].decode() == expected


@pytest.mark.parametrize("rest", ["assert f() == '''a\n    b'''", "np.random.seed(0)"])
def test_lines_are_not_indented_if_that_changes_a_text_or_shows_a_seed_as_new(rest):
    with pytest.raises(CannotEdit, match="no plain statement"):
        patched(
            f"import numpy as np\ndef test_p():\n    np.seterr(all='raise')\n    {rest}\n",
            change("errstate", "statement"),
        )


def test_two_tests_share_one_fixture():
    source = "import torch\n\n\ndef test_p():\n    pass\n\n\ndef test_q():\n    pass\n"
    assert added(source, change("default_dtype", "test"), change("default_dtype", "test", function="test_q")) == [
        "import pytest",
        "@pytest.fixture",
        "def default_dtype_restored():",
        "saved_default_dtype = torch.get_default_dtype()",
        "yield",
        "torch.set_default_dtype(saved_default_dtype)",
        '@pytest.mark.usefixtures("default_dtype_restored")',
        '@pytest.mark.usefixtures("default_dtype_restored")',
    ]


def test_a_mock_is_stopped_in_the_set_up():
    source = "from unittest.mock import patch\n" + CASE
    assert added(source, change("mock", "each_test", **IN_CLASS)) == [
        "def setUp(self):",
        "self.addCleanup(patch.stopall)",
    ]


def test_a_logger_gets_its_level_back_through_its_method_which_clears_its_cache():
    lines = added(CASE, change({"kind": "log_level", "path": ["pkg", "io"]}, "module"))
    assert lines[-1] == 'logging.getLogger("pkg.io").setLevel(saved_io_log_level)'


def test_a_fixture_does_not_save_two_variables_under_one_name():
    with pytest.raises(CannotEdit, match="one name"):
        patched(CASE, change(LIMIT, "module", states=[LIMIT, LIMIT | {"module": ["other"]}]))


def test_a_module_that_the_file_imports_late_is_imported_in_the_fixture():
    source = "import pytest\n\n\ndef test_p():\n    from pkg import config\n"
    assert added(source, change(LIMIT, "module"))[:4] == [
        '@pytest.fixture(autouse=True, scope="module")',
        "def limit_restored():",
        "from pkg import config",
        "saved_limit = config.LIMIT",
    ]


def test_a_class_gets_a_set_up_that_calls_its_own_base():
    source = CASE.replace("unittest.TestCase", "Base")
    assert added(source, change("folder", "class", **IN_CLASS)) == [
        "import os",
        "@classmethod",
        "def setUpClass(cls):",
        "cls.addClassCleanup(os.chdir, os.getcwd())",
        "super().setUpClass()",
    ]


@pytest.mark.parametrize("scope", ["test", "each_test"])
@pytest.mark.parametrize(
    ("value", "statement", "state"),
    [
        ("[[1]]", "DATA[0].append(2)", {"container": "list", "nested": True}),
        ("{1: 2}", "DATA[3] = 4", {"container": "dict"}),
        ("{1}", "DATA.clear()", {"container": "set"}),
    ],
)
def test_a_failing_test_still_puts_the_same_object_back(scope, value, statement, state):
    source = f"DATA = {value}\n" + CASE.replace("pass", f"{statement}\n        self.fail()")
    names = {}
    exec(patched(source, change({"kind": "variable", "path": ["DATA"]} | state, scope, **IN_CLASS)), names)
    held_elsewhere = names["DATA"]
    result = names["Case"]("test_p").run()
    assert (len(result.failures), result.errors) == (1, [])
    assert repr(held_elsewhere) == value


@pytest.mark.parametrize("kind", sorted(set(StateKind) - {"variable", "file", "logger"}))
def test_no_patch_removes_a_line_or_adds_a_seed(kind):
    for text in (patched(CASE, change(kind, "test", **IN_CLASS)), patched(CASE, change(kind, "module"))):
        assert set(CASE.splitlines()) < set(text.splitlines())
        assert "seed" not in text


@pytest.mark.parametrize(
    ("source", "refused"),
    [
        (CASE, change("file", "test", **IN_CLASS)),
        (CASE, change("folder", "test", function="test_inherited", **IN_CLASS)),
        (CASE, change("folder", "module", **IN_CLASS)),
        ("def test_p(): pass\n", change("folder", "test")),
        ("def test_p(:\n", change("folder", "test")),
    ],
)
def test_what_cannot_be_edited_is_refused(source, refused):
    with pytest.raises(CannotEdit):
        patched(source, refused)


@pytest.mark.parametrize("wrong", [{"path": ["x; evil()"]}, {"module": ["import"]}, {"path": []}, {"rebound": False}])
def test_a_change_holds_only_names(wrong):
    with pytest.raises(ValidationError):
        change(LIMIT | wrong, "test")


def test_a_change_survives_the_way_from_a_remote_trial():
    sent = change(ROWS, "each_test", **IN_CLASS)
    assert parse_changes([sent.model_dump(mode="json")]) == (sent,)
