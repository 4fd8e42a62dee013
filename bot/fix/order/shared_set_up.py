"""Finds, in the source, a set-up that makes one object for two tests. No snapshot sees such an object."""

import ast
import posixpath
from collections.abc import Iterator
from contextlib import suppress

from bot.fix.order.polluter_file import definition_named, find_definition
from bot.fix.tolerances.find.indexed_modules import Reader
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import Function, last_name, parameter_names, parse
from collectors.errors import UserError
from collectors.test_ids import classes_of, file_of, function_name, holder_of

_UNREADABLE = (OSError, UserError, SyntaxError, ValueError, CannotEdit)
_CLASS_SET_UPS = ("setUpClass", "setup_class")


def shared_set_ups(read: Reader, polluter: str, victim: str) -> list[str]:
    """Names, each with its place, the wide fixtures that both tests ask for, and the set-up of their class."""
    found: list[str] = []
    with suppress(*_UNREADABLE):  # a test may be inherited or generated
        found += _class_set_ups(read, polluter, victim)
        shared = _parameters(read, polluter) & _parameters(read, victim)
        for file, function in _functions_near(read, file_of(victim)):
            if function.name in shared and _is_wide_fixture(function):
                found.append(f"the fixture {function.name} ({file}:{function.lineno})")
    return found


def _class_set_ups(read: Reader, polluter: str, victim: str) -> Iterator[str]:
    if not classes_of(victim) or holder_of(polluter) != holder_of(victim):
        return
    file = file_of(victim)
    owner = find_definition(parse(read(file)), classes_of(victim))
    for name in _CLASS_SET_UPS:
        if set_up := definition_named(owner.body, name):
            yield f"{name} ({file}:{set_up.lineno})"


def _parameters(read: Reader, test: str) -> set[str]:
    function = find_definition(parse(read(file_of(test))), [*classes_of(test), function_name(test)])
    return set(parameter_names(function)) if isinstance(function, Function) else set()


def _functions_near(read: Reader, file_of_tests: str) -> Iterator[tuple[str, Function]]:
    """Yields the functions of this file, and of each conftest.py above it."""
    folders = file_of_tests.split("/")[:-1]
    conftests = [posixpath.join(*folders[:depth], "conftest.py") for depth in range(len(folders) + 1)]
    for file in [file_of_tests, *conftests]:
        with suppress(*_UNREADABLE):  # most folders have none
            yield from ((file, node) for node in ast.walk(parse(read(file))) if isinstance(node, Function))


def _is_wide_fixture(function: Function) -> bool:
    for decorator in function.decorator_list:
        if not isinstance(decorator, ast.Call) or last_name(decorator.func) != "fixture":
            continue
        scopes = [ast.unparse(keyword.value) for keyword in decorator.keywords if keyword.arg == "scope"]
        return scopes not in ([], ["'function'"])
    return False
