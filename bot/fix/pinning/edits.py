"""Writing a seed into one test, so that no other test's inputs change."""

import ast
from collections.abc import Collection

from bot.fix.layout.logical_lines import indent_of
from bot.fix.tolerances.find.indexed_modules import IndexedModule
from bot.fix.tolerances.patch.comment import SIGN
from bot.fix.tolerances.patch.insertion import add_parameter, end_of_line
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.imports import CannotImport, add_import
from bot.sourcecode.python import Function, first_line, is_docstring, is_none, last_name, parameter_names
from bot.sourcecode.soundness import harm_done
from bot.sourcecode.text import Splice, splice
from collectors.test_ids import classes_of, function_name

_NOTE = f"  # {SIGN}this seed hides a flake"
_NUMPY_GENERATORS = ("default_rng", "RandomState", "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_GENERATORS = {"random.Random", *(f"numpy.random.{name}" for name in _NUMPY_GENERATORS)}
_LOOPS = ast.For | ast.While | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp | ast.Lambda
# Each global generator's import, and the functions that read, set and seed it. torch.manual_seed would seed GPUs too.
_GLOBAL_GENERATORS = {
    "numpy.random": ("import numpy as np", "np.random.get_state", "np.random.set_state", "np.random.seed"),
    "random": ("import random", "random.getstate", "random.setstate", "random.seed"),
    "torch": ("import torch", "torch.get_rng_state", "torch.set_rng_state", "torch.default_generator.manual_seed"),
}


def with_seed(module: IndexedModule, test: str, libraries: Collection[str], seed: int) -> bytes:
    """The file with a seed for the test's unseeded generators, and for the global ones of these libraries."""
    function = _function_of(module, test)
    splices = []
    first_offset = len(libraries)  # no two generators may draw the same numbers
    for offset, call in enumerate(_unseeded_generators(module, function), first_offset):
        _, opening = module.source.span(call.func)
        _, end = module.source.span(call)
        line_end = end_of_line(module, call, end)
        splices.append(Splice(opening, end, f"({seed + offset})"))
        if not offset:
            splices.append(Splice(line_end, line_end, _NOTE))
    if libraries:
        splices += _seed_global_generators(module, function, libraries, seed)
    if not splices:
        raise CannotEdit("it makes no unseeded generator that is its alone, and draws from no unseeded global one")

    text = splice(module.source.text, splices)
    try:
        for library in libraries:
            text = add_import(text, _GLOBAL_GENERATORS[library][0])
    except (CannotImport, SyntaxError) as problem:
        raise CannotEdit(str(problem)) from problem
    harm = harm_done(module.source.text, text)
    if harm:
        raise CannotEdit(harm)
    return module.source.encode(text)


def _function_of(module: IndexedModule, test: str) -> Function:
    named = [function for function in module.functions if function.name == function_name(test)]
    if len(named) > 1:
        owner = "".join(classes_of(test)[-1:])
        named = [function for function in named if module.owner_name(function) == owner]
    if len(named) != 1:
        raise CannotEdit(f"{module.file} has no one definition of {function_name(test)}")
    return named[0]


def _unseeded_generators(module: IndexedModule, test: Function) -> list[ast.Call]:
    """The calls that make a generator with no seed, once, for this test alone.

    With a seed, a call that is made twice would give the same numbers twice.
    """
    functions = [test]
    calls = []
    for function in functions:
        for node in ast.walk(function):
            if any(isinstance(outer, _LOOPS) for outer in module.ancestors(node)):
                continue
            if module.function_around(node) is not function:
                continue
            if isinstance(node, ast.Call) and _is_unseeded_generator(module, node):
                calls.append(node)
            helper = _used_only_here(module, node)
            if helper and helper not in functions:
                functions.append(helper)
    return sorted(calls, key=module.source.span)


def _is_unseeded_generator(module: IndexedModule, call: ast.Call) -> bool:
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    return not _GENERATORS.isdisjoint(module.full_names(call.func)) and all(map(is_none, arguments))


def _used_only_here(module: IndexedModule, node: ast.AST) -> Function | None:
    """The helper that a call is the only use of, or the fixture that a parameter is."""
    if isinstance(node, ast.Call):
        name = last_name(node.func)
        uses = sum(last_name(other) == name for other in module.parents)
    elif isinstance(node, ast.arg):
        name = node.arg
        uses = sum(name in parameter_names(function) for function in module.functions)
    else:
        return None
    helpers = [function for function in module.functions if function.name == name]
    return helpers[0] if len(helpers) == 1 and uses == 1 else None


def _seed_global_generators(
    module: IndexedModule, test: Function, libraries: Collection[str], seed: int
) -> list[Splice]:
    """Seeds them as the test starts, and puts their states back when it ends."""
    is_unittest = _is_in_test_case(module, test)
    lines = []
    for library in libraries:
        _, get_state, set_state, set_seed = _GLOBAL_GENERATORS[library]
        state = f"saved_{library.partition('.')[0]}_state"
        if is_unittest:
            lines.append(f"self.addCleanup({set_state}, {get_state}())")
        else:
            lines += [f"{state} = {get_state}()", f"request.addfinalizer(lambda: {set_state}({state}))"]
        lines.append(f"{set_seed}({seed}){_NOTE}")

    source = module.source
    first = test.body[-1] if len(test.body) == 1 else test.body[is_docstring(test.body[0])]
    row = first_line(first) - 1
    indent = indent_of(source.lines[row])
    if first.col_offset != len(indent):
        raise CannotEdit(f"the body of {test.name} does not start on a line of its own")
    while source.lines[row - 1].lstrip().startswith("#"):  # a comment stays with its statement
        row -= 1
    start = source.line_starts[row]
    splices = [Splice(start, start, "".join(indent + line + source.newline for line in lines))]
    if not is_unittest and "request" not in parameter_names(test):
        splices += add_parameter(module, test, "request")
    return splices


def _is_in_test_case(module: IndexedModule, test: Function) -> bool:
    """Whether the test is one of unittest's, which can take no fixture."""
    owner = module.parents[test]
    if not isinstance(owner, ast.ClassDef):
        return False
    classes = [owner]
    for known in classes:
        bases = [last_name(base) for base in known.bases]
        if any("TestCase" in base for base in bases):
            return True
        classes += [other for other in module.classes if other.name in bases and other not in classes]
    return "self.assert" in module.source.code(owner)
