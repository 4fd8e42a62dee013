"""Every approximate assertion under a path, with the tolerances that it gets. Nothing is run."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.settings.load import Settings, project_root
from bot.sourcecode.python import is_none, number
from bot.sourcecode.text import require_parsable
from bot.sourcecode.walk import source_files
from bot.tolerances.cpp import calls
from bot.tolerances.find.assertions import Assertion, Finder
from bot.tolerances.find.families import APPROX
from bot.tolerances.find.indexed_modules import Module, Modules
from bot.tolerances.model import Knob
from collectors.errors import UserError

BY_DTYPE = "default"

_MAY_ASSERT_IN_CPP = re.compile(rb"_NEAR\s*\(|\bvalidate\s*\(")

Tolerance = float | str | None  # a number, an expression, "default" where that depends on the dtype, or not known


@dataclass(frozen=True)
class Listed:
    file: str
    line: int
    function: str
    has_atol: bool | None  # written, or by a default other than 0; None where `**kwargs` may hold one
    rtol: Tolerance
    atol: Tolerance


@dataclass(frozen=True)
class Unread:
    file: str
    reason: str


def list_assertions(paths: Sequence[Path], settings: Settings) -> tuple[list[Listed], list[Unread]]:
    """Files are named relative to the current folder."""
    listed: list[Listed] = []
    unread = []
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist: give a test file or a folder of them")
        if path.is_file() and path.suffix != ".py" and not calls.is_cpp(path.name):
            raise UserError(f"{path} is neither Python nor C++: give a test file or a folder of them")
        root = _import_root(path)
        modules = Modules(lambda name, root=root: (root / name).read_bytes())  # type: ignore[misc]
        finder = Finder(modules, settings.tolerances.wrappers)
        for file in source_files(path.resolve(), (".py", *calls.SUFFIXES)):
            shown = Path(os.path.relpath(file)).as_posix()
            try:
                listed += _in_file(file, shown, root, modules, finder)
            except (UserError, OSError, RecursionError) as error:
                unread.append(Unread(shown, str(error)))
    return listed if len(paths) == 1 else list(dict.fromkeys(listed)), unread


def _import_root(path: Path) -> Path:
    root = project_root(path.resolve() if path.is_dir() else path.resolve().parent)
    while (root / "__init__.py").exists() and root.parent != root:
        root = root.parent
    return min((one for one in (root, Path.cwd()) if root.is_relative_to(one)), key=lambda one: len(one.parts))


def _in_file(file: Path, shown: str, root: Path, modules: Modules, finder: Finder) -> list[Listed]:
    require_parsable(file)
    if calls.is_cpp(file.name):
        data = file.read_bytes()
        return _in_cpp(calls.CppFile(data), shown) if _MAY_ASSERT_IN_CPP.search(data) else []
    name = file.relative_to(root).as_posix()
    # Not `modules.load`, which would keep every file's tree.
    return [_describe(one, shown) for one in finder.in_module(Module(name, modules.source(name)))]


def _describe(assertion: Assertion, shown: str) -> Listed:
    rtol, atol = _tolerance(assertion, "rtol"), _tolerance(assertion, "atol")
    written = assertion.argument("atol")
    has_atol = None if assertion.hidden("atol") and not atol else bool(written and not is_none(written)) or bool(atol)
    if assertion.family is APPROX and written and not assertion.argument("rtol"):
        rtol = 0.0
    return Listed(shown, assertion.node.lineno, assertion.family.name, has_atol, rtol, atol)


def _tolerance(assertion: Assertion, knob: Knob) -> Tolerance:
    parameter, written = assertion.family.parameter(knob), assertion.argument(knob)
    if parameter is None:
        return 0.0
    if assertion.hidden(knob):
        return None
    if written is None or is_none(written):
        return BY_DTYPE if parameter.default is None else parameter.tolerance(parameter.default)
    if (value := number(written)) is not None:
        return parameter.tolerance(value)
    code = " ".join(assertion.module.source.code(written).split())
    return f"{parameter.name}={code}" if parameter.unit else code


def _in_cpp(file: calls.CppFile, shown: str) -> list[Listed]:
    def tolerance(span: tuple[int, int]) -> Tolerance:
        return " ".join(file.code(span).split()) if (value := file.value_of(span)) is None else value

    listed = []
    for call in file.assertions:
        name, third = call.name.text, tolerance(call.arguments[2])
        if name in calls.NEAR or not file.is_relative(call):
            listed.append(Listed(shown, call.name.line, name, True, 0.0, third))
        else:
            fallback = tolerance(call.arguments[4]) if len(call.arguments) > 4 else 0.0
            listed.append(Listed(shown, call.name.line, name, bool(fallback), third, fallback))
    return listed
