"""Gives a statistic's tolerance to an assertion that counts decimals. One decimal fewer is ten times looser.

| Written                                | Becomes                                     |
|----------------------------------------|---------------------------------------------|
| `assertAlmostEqual(a, b, places=1)`    | `assertAlmostEqual(a, b, delta=0.09)`       |
| `assert_almost_equal(a, b, decimal=1)` | `assert_allclose(a, b, rtol=0, atol=0.25)`  |
"""

import ast

from bot.fix.tolerances.decide.round_numbers import spell
from bot.fix.tolerances.find import families
from bot.fix.tolerances.find.assertions import Assertion
from bot.fix.tolerances.find.indexed_modules import IndexedModule
from bot.fix.tolerances.model import ToleranceChange
from bot.fix.tolerances.patch.arguments import argument_in
from bot.fix.tolerances.patch.comment import note_for
from bot.fix.tolerances.patch.edited_files import EditedFiles
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import last_name, number
from bot.sourcecode.text import Splice

_ALLCLOSE = "assert_allclose"
_REPLACED = ("assert_almost_equal", "assert_array_almost_equal")
_HAVE_ALLCLOSE = ("numpy.testing", "cupy.testing", "sklearn.utils._testing")
_OPERANDS = ("actual", "desired", "x", "y")  # they are not named alike in the two functions


def replace_decimals(files: EditedFiles, assertion: Assertion, change: ToleranceChange) -> None:
    argument = argument_in(assertion, change.tolerance)
    call = assertion.node
    written = argument.written
    too_coarse = CannotEdit(f"the assertion at {argument.location} counts decimals, and one fewer is too loose")
    if change.callers or not isinstance(call, ast.Call) or written is None or number(written) is None:
        raise too_coarse
    if written in call.args[:-1] or any(keyword.arg in _OPERANDS for keyword in call.keywords):
        raise too_coarse

    module = assertion.module
    condition = files.condition_at(change, change.platform)
    value = f"{spell(change.value)} if {condition} else {spell(change.old_atol)}" if condition else spell(change.value)
    whole_argument = next((keyword for keyword in call.keywords if keyword.value is written), written)
    library = assertion.family.name.rpartition(".")[0]
    if assertion.family is families.PLACES:
        splices = [Splice(*module.source.span(whole_argument), f"delta={value}")]
    elif library in _HAVE_ALLCLOSE and last_name(call.func) in _REPLACED:
        splices = _rename(files, module, call, library)
        splices.append(Splice(*module.source.span(whole_argument), f"rtol=0, atol={value}"))
    else:
        raise too_coarse
    files.write(argument, splices, change, note_for(change, for_one_case=bool(condition)))


def _rename(files: EditedFiles, module: IndexedModule, call: ast.Call, library: str) -> list[Splice]:
    """Calls `assert_allclose` instead, and leaves no import missing or unused."""
    name = last_name(call.func)
    _, end = module.source.span(call.func)
    in_call = Splice(end - len(name), end, _ALLCLOSE)
    if not isinstance(call.func, ast.Name):
        return [in_call]
    files.need_import(module.file, f"from {library} import {_ALLCLOSE}")
    uses = sum(isinstance(node, ast.Name) and node.id == name for node in ast.walk(module.tree))
    return [*_drop_import(module, name), in_call] if uses == 1 else [in_call]


def _drop_import(module: IndexedModule, name: str) -> list[Splice]:
    for statement in module.tree.body:
        if not isinstance(statement, ast.ImportFrom):
            continue
        spans = [module.source.span(alias) for alias in statement.names]
        for index, alias in enumerate(statement.names):
            if alias.name != name or alias.asname:
                continue
            if _ALLCLOSE not in module.imports:
                return [Splice(*spans[index], _ALLCLOSE)]
            if index + 1 < len(spans):
                return [Splice(spans[index][0], spans[index + 1][0], "")]
            if index:
                return [Splice(spans[index - 1][1], spans[index][1], "")]
    return []
