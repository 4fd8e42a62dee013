"""Tells whether a test can get at data that its module made when it was imported.

Many files of tests draw a data set at the top, which only some of their tests use. This looks at the names that a
test's code mentions, and where it is in doubt, it says yes.
"""

from __future__ import annotations

import sys
from types import CodeType, FunctionType, ModuleType
from typing import Any, Iterable, Iterator

from .frames import ProjectCode

_OUR_NAMES = ("_flakewarden", "@py")  # that the probe and pytest add to a module


def may_read_module_data(parts: Iterable[Any], project: ProjectCode) -> bool:
    """`parts` are what a test is made of: its function, its class, its fixtures and its parameters."""
    waiting = list(parts)
    seen: dict[int, Any] = {}  # which keeps the objects alive, so that no id is used twice
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen[id(value)] = value
        try:
            if _is_data(value):
                return True
            waiting += _reachable_from(value, project)
        except Exception:  # a proxy may refuse to be looked at
            return True
    return False


def _is_data(value: Any) -> bool:
    if value is None or isinstance(value, (bool, type, ModuleType, staticmethod, classmethod)):
        return False
    is_function = callable(value) and hasattr(value, "__name__")
    if not is_function:
        return True
    owner = getattr(value, "__self__", None)  # as in `draw = generator.normal`
    return owner is not None and not isinstance(owner, ModuleType)


def _reachable_from(value: Any, project: ProjectCode) -> Iterator[Any]:
    if isinstance(value, (staticmethod, classmethod)):
        yield value.__func__
    elif isinstance(value, type):
        yield from _members_of(value, project)
    elif callable(value) and hasattr(value, "__wrapped__"):
        yield value.__wrapped__
    if isinstance(value, FunctionType) and project.may_be_test_code(value.__code__.co_filename):
        yield from _values_named_in(value, project)


def _members_of(cls: type, project: ProjectCode) -> Iterator[Any]:
    """Yields what a class of the tests' own holds, but not its tests: each of those is asked about separately."""
    for base in cls.__mro__:
        if _is_test_module(sys.modules.get(base.__module__), project):
            for name, member in vars(base).items():
                is_bookkeeping = name.startswith("__") and not callable(member)
                if not is_bookkeeping and not name.startswith(("test", "pytestmark", "_class")):
                    yield member


def _values_named_in(function: FunctionType, project: ProjectCode) -> Iterator[Any]:
    names = {name for name in _names_in(function.__code__) if not name.startswith(_OUR_NAMES)}
    for name in names.intersection(function.__globals__):
        value = function.__globals__[name]
        yield value
        if isinstance(value, ModuleType) and project.own_path(getattr(value, "__file__", None) or "<none>"):
            yield from (vars(value)[attribute] for attribute in names.intersection(vars(value)))
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    yield from without_literals(defaults)


def without_literals(values: Iterable[Any]) -> list[Any]:
    """Leaves out plain numbers and texts, for places where those are nearly always written out."""
    return [value for value in values if type(value) not in (int, float, str)]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_test_module(module: ModuleType | None, project: ProjectCode) -> bool:
    return project.may_be_test_code(getattr(module, "__file__", None) or "")
