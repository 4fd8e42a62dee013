"""Every approximate assertion under a path, with the tolerances that it gets. Nothing is run."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.fix.tolerances.cpp.calls import CppCall, CppFile
from bot.fix.tolerances.find.assertions import Assertion
from bot.fix.tolerances.find.families import APPROX
from bot.fix.tolerances.find.finder import Finder
from bot.fix.tolerances.find.indexed_modules import IndexedModules
from bot.fix.tolerances.model import ToleranceName
from bot.settings.files import project_root
from bot.settings.load import Settings
from bot.sourcecode import cpp
from bot.sourcecode.cuts import Span
from bot.sourcecode.errors import Unread
from bot.sourcecode.python import is_none, number
from bot.sourcecode.text import require_parsable
from bot.sourcecode.walk import source_files
from collectors.errors import UserError

BY_DTYPE = "default"

# Most C++ files have no assertion, and this is far quicker than reading their code.
_MAY_ASSERT_IN_CPP = re.compile(rb"_NEAR\s*\(|\bvalidate\s*\(")

Tolerance = float | str | None  # a number, an expression, "default" where that depends on the dtype, or not known


@dataclass(frozen=True, kw_only=True)
class Listed:
    """One assertion, as `audit` prints it."""

    file: str
    line: int
    function: str
    has_atol: bool | None  # written, or by a default other than 0; None where `**kwargs` may hold one
    rtol: Tolerance
    atol: Tolerance


def list_assertions(paths: Sequence[Path], settings: Settings) -> tuple[list[Listed], list[Unread]]:
    """The assertions under these paths, and the files that could not be read, named from the current folder."""
    listed: list[Listed] = []
    unread = []
    for path in paths:
        _require_source(path)
        root = _import_root(path)
        finder = Finder(_modules_under(root), settings.tolerances.wrappers)
        for file in source_files(path.resolve(), (".py", *cpp.SUFFIXES)):
            shown = Path(os.path.relpath(file)).as_posix()
            try:
                listed += _in_file(file, shown, root, finder)
            except (UserError, OSError, RecursionError) as error:
                unread.append(Unread(shown, str(error)))
    if len(paths) > 1:  # they may overlap
        listed = list(dict.fromkeys(listed))
    return listed, unread


def _require_source(path: Path) -> None:
    if not path.exists():
        raise UserError(f"{path} does not exist: give a test file or a folder of them")
    if path.is_file() and path.suffix != ".py" and not cpp.is_cpp(path.name):
        raise UserError(f"{path} is neither Python nor C++: give a test file or a folder of them")


def _import_root(path: Path) -> Path:
    """The folder in which the modules that a path imports are looked for."""
    root = project_root(path.resolve() if path.is_dir() else path.resolve().parent)
    while (root / "__init__.py").exists() and root.parent != root:
        root = root.parent
    return Path.cwd() if root.is_relative_to(Path.cwd()) else root


def _modules_under(root: Path) -> IndexedModules:
    def python_files() -> Iterator[str]:
        """A generator, so that the tree is walked only if some module is looked for."""
        for file in source_files(root, (".py",)):
            yield file.relative_to(root).as_posix()

    return IndexedModules(lambda name: (root / name).read_bytes(), python_files())


def _in_file(file: Path, shown: str, root: Path, finder: Finder) -> list[Listed]:
    require_parsable(file)
    if cpp.is_cpp(file.name):
        return _in_cpp(file.read_bytes(), shown)
    module = finder.modules.read(file.relative_to(root).as_posix())  # `load` would keep every file's tree
    return [_describe(assertion, shown) for assertion in finder.in_module(module)]


def _describe(assertion: Assertion, shown: str) -> Listed:
    rtol = _tolerance(assertion, "rtol")
    atol = _tolerance(assertion, "atol")
    written_atol = assertion.argument("atol")
    if assertion.family is APPROX and written_atol and not assertion.argument("rtol"):
        rtol = 0.0  # pytest.approx drops its default `rel` when given `abs`

    has_atol: bool | None
    if assertion.may_be_unpacked("atol"):
        has_atol = None
    elif written_atol and not is_none(written_atol):
        has_atol = True  # even a 0, which someone chose
    else:
        has_atol = bool(atol)
    line = assertion.node.lineno
    return Listed(file=shown, line=line, function=assertion.family.name, has_atol=has_atol, rtol=rtol, atol=atol)


def _tolerance(assertion: Assertion, tolerance: ToleranceName) -> Tolerance:
    parameter = assertion.family.parameter(tolerance)
    if parameter is None:
        return 0.0
    if assertion.may_be_unpacked(tolerance):
        return None
    written = assertion.argument(tolerance)
    if written is None or is_none(written):
        return BY_DTYPE if parameter.default is None else parameter.as_tolerance(parameter.default)
    literal = number(written)
    if literal is not None:
        return parameter.as_tolerance(literal)
    code = _on_one_line(assertion.module.source.code(written))
    return f"{parameter.name}={code}" if parameter.unit else code


def _in_cpp(data: bytes, shown: str) -> list[Listed]:
    if not _MAY_ASSERT_IN_CPP.search(data):
        return []
    file = CppFile(data)
    return [_describe_cpp(file, call, shown) for call in file.assertions]


def _describe_cpp(file: CppFile, call: CppCall, shown: str) -> Listed:
    tolerance = _cpp_tolerance(file, call.tolerance)
    if call.is_near or not file.is_relative(call):
        return Listed(file=shown, line=call.line, function=call.name, has_atol=True, rtol=0.0, atol=tolerance)
    atol = _cpp_tolerance(file, call.fallback) if call.fallback else 0.0
    return Listed(file=shown, line=call.line, function=call.name, has_atol=bool(atol), rtol=tolerance, atol=atol)


def _cpp_tolerance(file: CppFile, span: Span) -> Tolerance:
    value = file.value_of(span)
    return _on_one_line(file.code(span)) if value is None else value


def _on_one_line(code: str) -> str:
    return " ".join(code.split())
