"""Recognising an approximate assertion in Python: through import aliases, partials and the project's wrappers."""

import ast
import re
from collections.abc import Mapping
from dataclasses import replace

from bot.fix.tolerances.find import families
from bot.fix.tolerances.find.assertions import Assertion, argument_of, names_a_tolerance
from bot.fix.tolerances.find.bounds import limit_of
from bot.fix.tolerances.find.families import EditableFamily
from bot.fix.tolerances.find.indexed_modules import Binding, Check, Defined, IndexedModule, IndexedModules
from bot.fix.tolerances.find.wrappers import partial_family, wrapper_family
from bot.sourcecode.python import Function, is_none, last_name

_MAX_DEPTH = 8  # aliases of aliases, and bases of bases; also what ends a cycle

# Only a function with such a name is looked for in other files: following every import would parse the whole project.
_MAY_CHECK = re.compile(r"assert|close|check|compar|verif|near|equal|approx|almost|expect|valid|same|match", re.I)
_LIBRARIES = ("numpy.", "math.", "pytest.", "torch.", "pandas.")
_TORCH_TEST_HELPERS = "torch.testing._internal"


class Finder:
    """Finds the assertions in a project's modules. `wrappers` are those that the settings name, with their styles."""

    def __init__(self, modules: IndexedModules, wrappers: Mapping[str, str]) -> None:
        self.modules = modules
        self._known = dict(families.FUNCTIONS)
        for name, style in wrappers.items():
            self._known[name] = replace(families.STYLES[style], name=name)
        self._wrappers: dict[Function, EditableFamily | None] = {}

    def is_known(self, family: EditableFamily) -> bool:
        """Whether a family is a library's function or one from the settings, and not a wrapper that was found."""
        return family.name in self._known

    def in_module(self, module: IndexedModule) -> list[Assertion]:
        """All of a file's assertions, in the order of the text."""
        asserted = [assertion for assertion in self.among(module, module.checks) if assertion.is_asserted]
        return sorted(asserted, key=lambda assertion: (assertion.node.lineno, assertion.node.col_offset))

    def among(self, module: IndexedModule, nodes: list[Check]) -> list[Assertion]:
        """Those of the nodes that compare within a tolerance."""
        found = (self.assertion(module, node) for node in nodes)
        return [assertion for assertion in found if assertion]

    def assertion(self, module: IndexedModule, node: Check) -> Assertion | None:
        if limit := limit_of(module, node):
            return Assertion(module, node, families.BOUND, limit)
        if not isinstance(node, ast.Call):
            return None
        family = self._of_callee(module, node.func, 0) or _of_known_method(module, node)
        return Assertion(module, node, family) if family else None

    def _of_callee(self, module: IndexedModule, callee: ast.expr, depth: int) -> EditableFamily | None:
        if depth > _MAX_DEPTH:
            return None

        binding = module.binding(callee.id, callee) if isinstance(callee, ast.Name) else None
        if binding:
            family = self._of_binding(module, binding, depth)
            # A function of the file's own hides an import of its name. An assignment may be only a fallback for one.
            if family or isinstance(binding, Function):
                return family

        if isinstance(callee, ast.Attribute) and last_name(callee.value) in ("self", "cls"):
            owner = next((outer for outer in module.ancestors(callee) if isinstance(outer, ast.ClassDef)), None)
            return self._of_own_method(module, owner, callee.attr, depth) if owner else None

        for name in module.full_names(callee):
            if family := self._of_full_name(module, name, depth):
                return family
        return None

    def _of_full_name(self, module: IndexedModule, name: str, depth: int) -> EditableFamily | None:
        known = self._known.get(name)
        if known and name.startswith(_LIBRARIES):
            return known
        if not known and not _may_be_a_wrapper(name):
            return None

        # A project's own definition has the defaults of this very version.
        defined = self.modules.definition(name, module.file)
        own = self._of_binding(defined.module, defined.binding, depth) if defined else None
        if not defined or not own:
            return known or self._of_reexport(module, name)
        if known:
            return replace(own, name=name) if _have_the_same_tolerances(own, known) else known
        if isinstance(defined.binding, Function):
            return replace(own, name=name)
        return own  # an alias goes by the name of what it stands for

    def _of_reexport(self, module: IndexedModule, name: str) -> EditableFamily | None:
        """The family of a library's assertion that one of the project's modules only imports."""
        package, _, last = name.rpartition(".")
        exporter = self.modules.find(package, module.file)
        if not exporter:
            return None
        for origin in exporter.full_names(ast.Name(last)):
            if origin in self._known:
                return self._known[origin]
        return None

    def _of_binding(self, module: IndexedModule, binding: Binding, depth: int) -> EditableFamily | None:
        if isinstance(binding, Function):
            return self._of_function(module, binding)
        if not isinstance(binding, ast.Assign):
            return None
        value = binding.value
        if isinstance(value, ast.Call) and last_name(value.func) == "partial" and value.args:
            family = self._of_callee(module, value.args[0], depth + 1)
            return partial_family(family, value) if family else None
        return self._of_callee(module, value, depth + 1)

    def _of_own_method(
        self, module: IndexedModule, owner: ast.ClassDef, name: str, depth: int
    ) -> EditableFamily | None:
        """The family of a method that a class defines, or inherits from one of the project's classes."""
        if depth > _MAX_DEPTH or not _MAY_CHECK.search(name):
            return None
        for member in owner.body:
            if isinstance(member, Function) and member.name == name:
                return self._of_function(module, member)
        for base in owner.bases:
            parent = self._base_class(module, owner, base)
            if not parent or not isinstance(parent.binding, ast.ClassDef):
                continue
            if family := self._of_own_method(parent.module, parent.binding, name, depth + 1):
                return family
        return None

    def _base_class(self, module: IndexedModule, owner: ast.ClassDef, base: ast.expr) -> Defined | None:
        local = module.binding(base.id, owner) if isinstance(base, ast.Name) else None
        if local:
            return Defined(module, local)
        for name in module.full_names(base):
            if defined := self.modules.definition(name, module.file):
                return defined
        return None

    def _of_function(self, module: IndexedModule, function: Function) -> EditableFamily | None:
        if function not in self._wrappers:
            self._wrappers[function] = None  # it may call itself
            self._wrappers[function] = self._as_wrapper(module, function)
        return self._wrappers[function]

    def _as_wrapper(self, module: IndexedModule, function: Function) -> EditableFamily | None:
        for node in ast.walk(function):
            inner = self.assertion(module, node) if isinstance(node, Check) else None
            if not inner:
                continue
            if family := wrapper_family(function, inner):
                return family
        return None


def _may_be_a_wrapper(name: str) -> bool:
    """Whether a function that is not known by name is worth looking for in the project."""
    if name.startswith(_LIBRARIES) and not name.startswith(_TORCH_TEST_HELPERS):
        return False
    return _MAY_CHECK.search(name.rpartition(".")[2]) is not None


def _have_the_same_tolerances(first: EditableFamily, second: EditableFamily) -> bool:
    return bool(first.rtol) == bool(second.rtol) and bool(first.atol) == bool(second.atol)


def _of_known_method(module: IndexedModule, call: ast.Call) -> EditableFamily | None:
    """The family of a test class's method that is known by its name, and by what the file imports."""
    if not isinstance(call.func, ast.Attribute):
        return None
    name = call.func.attr
    if name == "assertAlmostEqual":
        return _of_almost_equal(call)
    if name == "assertEqual":
        is_pytorchs = names_a_tolerance(call) or module.imports_from(_TORCH_TEST_HELPERS)
        return families.TORCH_EQUAL if is_pytorchs else None
    if name == "assertAllClose" and module.imports_from("jax"):
        return families.JAX_CLOSE
    return families.METHODS.get(name)


def _of_almost_equal(call: ast.Call) -> EditableFamily:
    """unittest takes `places` or `delta`, but not both. With neither, `delta` allows the finer steps."""
    assert families.PLACES.atol and families.DELTA.atol
    places = argument_of(call, families.PLACES.atol)
    delta = argument_of(call, families.DELTA.atol)
    if places and not is_none(places) and not delta:
        return families.PLACES
    return families.DELTA
