"""Which tests can get at the data of their module."""

import sys
import types

import pytest

from bot.probe.frames import ProjectCode
from bot.probe.module_data import may_read_module_data

SOURCE = """
import functools, math, random

generator = random.Random(0)
DATA = [generator.random()]
draw = generator.random

def helper(): return DATA
def pure(size=3): return math.sqrt(size)
def wrap(function): return functools.wraps(function)(lambda: function())

class Holder:
    data = DATA

class Plain:
    def test_other(self): return DATA

def reads_directly(): return DATA
def reads_through_a_helper(): return helper()
def reads_in_an_inner_function(): return lambda: [DATA for _ in "a"]
def reads_a_default(data=DATA): return data
def reads_a_bound_method(): return draw()
def reads_a_class(): return Holder().data
@wrap
def reads_behind_a_decorator(): return DATA

def leaves_it_with_its_own_seed(): return random.Random(1).random() + pure()
def leaves_it_to_a_sibling(): return Plain
@wrap
def leaves_it_behind_a_decorator(): return leaves_it_behind_a_decorator
"""
NAMES = [line[4:].partition("(")[0] for line in SOURCE.splitlines() if line.startswith(("def reads", "def leaves"))]


@pytest.mark.parametrize("name", NAMES)
def test_data_is_found_however_it_is_reached(tmp_path, monkeypatch, name):
    file = tmp_path / "test_a.py"
    module = types.ModuleType("test_a")
    module.__file__ = str(file)
    monkeypatch.setitem(sys.modules, "test_a", module)
    exec(compile(SOURCE, str(file), "exec"), vars(module))
    assert may_read_module_data([getattr(module, name)], ProjectCode(str(tmp_path))) is name.startswith("reads")
