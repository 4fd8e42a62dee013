import sys
from textwrap import dedent
from types import ModuleType

import pytest

from bot.probe.frames import ProjectCode
from bot.probe.snapshots.variables import VariablesSnapshot

SOURCE = """
    import functools
    import numpy as np

    class Settings:
        shared = []
        def __init__(self): self.debug = False
        def __getattr__(self, name): raise RuntimeError("the project's code was run")

    class Child(Settings): pass

    settings = Settings()
    USERS = [settings]
    ROWS = [{"name": "a"}]
    GRID = np.zeros(2)
    LIMIT = 1000.5
    __private = None

    def collect(item, into=[]): into.append(item)

    @functools.lru_cache
    def load(): return 1
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    module = ModuleType("shared_state")
    module.__file__ = str(tmp_path / "shared_state.py")
    exec(dedent(SOURCE), vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    return module


@pytest.mark.parametrize(
    ("statement", "path", "facts"),
    [
        ("LIMIT = 2", "LIMIT", {"rebound"}),
        ("del LIMIT", "LIMIT", {"rebound"}),
        ("__private = 2", "__private", {"rebound"}),
        ("NEW = 2", "NEW", {"rebound", "added"}),
        ("settings.debug = True", "settings.debug", {"rebound"}),
        ("Child.shared = None", "Child.shared", {"rebound"}),
        ("Settings.shared.append(1)", "Settings.shared", {"container"}),
        ("ROWS[0]['name'] = 'b'", "ROWS", {"container", "nested"}),
        ("GRID[0] = 1", "GRID", {"container"}),
        ("collect(1)", "collect", {"container", "nested"}),
        ("load()", "load", {"container"}),
    ],
)
def test_a_change_is_named_and_put_back(module, tmp_path, statement, path, facts):
    snapshot = VariablesSnapshot(ProjectCode(str(tmp_path)), only=None, with_libraries=False)
    exec(statement, vars(module))
    [difference] = snapshot.differences()
    assert ".".join(difference.facts["path"]) == path
    assert {name for name in ("rebound", "added", "container", "nested") if difference.facts[name]} == facts
    difference.put_back()
    assert list(snapshot.differences()) == []


def test_an_equal_number_and_a_variable_that_is_not_followed_are_no_changes(module, tmp_path):
    snapshot = VariablesSnapshot(ProjectCode(str(tmp_path)), {"variable:shared_state:LIMIT"}, with_libraries=False)
    exec("LIMIT = float('1000.5'); ROWS.clear()", vars(module))
    assert list(snapshot.differences()) == []
