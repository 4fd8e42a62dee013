"""Skips in the named fields of a call or a dict.

These are marks, as in `pytest.param(3, marks=...)` and `dict(decorator=skipIfRocm)`, and flags that switch a test on,
as in `dict(desc="2d", test_cuda=(not ROCM))`.
"""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from bot.skips.analysis.locations import Scope, SkipLocation
from bot.skips.analysis.steps import Become, Drop, Step
from bot.skips.analysis.syntax import Elements, Node, elements_or_self, name_or_callee, text_of
from bot.skips.analysis.table_entries import location_in_entry
from bot.skips.idioms.base import ExpressionIdiom
from bot.skips.model import EVERYWHERE, Effect, Idiom
from bot.sourcecode.python import Function, parameter_names

_DECORATOR_FIELDS = ("decorator", "decorators", "skips")
_WORKING_TYPES = "it lists the types that work there, and skips nothing: add the missing types by hand"


@dataclass(frozen=True)
class _Field:
    entry: ast.Call | ast.Dict
    name: str
    member: Node  # what is dropped from the entry to take the field out
    value: ast.expr


class EntryFields(ExpressionIdiom):
    def triggers(self) -> Iterable[str]:
        return self.vocabulary.settings.flags

    def find(self, node: ast.AST, parents: Sequence[ast.AST], scope: Scope) -> Iterator[SkipLocation]:
        for field in _fields_of(node):
            if field.name in self.vocabulary.settings.flags:
                yield from self._flag(field, scope)
            elif field.name == "marks":
                yield from self._marks(field, Idiom.PARAM, scope)
            elif field.name in _DECORATOR_FIELDS:
                yield from self._marks(field, Idiom.DECORATOR, scope)
            elif "dtypesIf" in field.name:
                yield from self._working_types(field, scope)

    def _flag(self, field: _Field, scope: Scope) -> Iterator[SkipLocation]:
        for platform, edit in self.conditions.platforms_in(field.value, False, self.module).items():
            step: Step = Drop(field.entry, field.member)
            if self._must_be_given(field):
                step = Become(field.value, "True")
            location = location_in_entry(Idiom.FLAG, field.member, field.entry, scope, self.module)
            yield location.on_platform(platform, edit, [step])

    def _must_be_given(self, flag: _Field) -> bool:
        """Whether the source shows that leaving a flag out would not make it true."""
        function = self._callee(flag.entry)
        if function and flag.name in parameter_names(function):
            is_true_by_default = re.search(rf"\b{flag.name}(: \w+)? ?= ?True\b", ast.unparse(function.args))
            return not is_true_by_default
        # To read `entry["flag"]` would raise KeyError.
        read_by_key = rf"""\w\[["']{re.escape(flag.name)}["']\](?! *=[^=])"""
        return re.search(read_by_key, self.source.text) is not None

    def _callee(self, entry: ast.Call | ast.Dict) -> Function | None:
        if not isinstance(entry, ast.Call):
            return None
        found = self.modules.definition(self.module, entry.func)
        if found is None:
            return None
        _, definition = found
        return definition if isinstance(definition, Function) else None

    def _marks(self, field: _Field, idiom: Idiom, scope: Scope) -> Iterator[SkipLocation]:
        for node in elements_or_self(field.value):
            mark = self.marks.read(node, self.module)
            if mark is None:
                continue
            if field.name == "skips" and EVERYWHERE in mark.platforms:
                # `skip("name")` in a list of skips names an operator, and is no decorator.
                continue
            step = Drop(field.value, node) if isinstance(field.value, Elements) else Drop(field.entry, field.member)
            location = location_in_entry(idiom, node, field.entry, scope, self.module)
            yield from location.with_mark(mark, [step], self.vocabulary)

    def _working_types(self, field: _Field, scope: Scope) -> Iterator[SkipLocation]:
        """Reads `dtypesIfROCM=...`, which leaves types out with no skip."""
        for platform in self.vocabulary.mentioned(field.name):
            location = location_in_entry(Idiom.FLAG, field.member, field.entry, scope, self.module)
            yield replace(location, platform=platform, effect=Effect.SILENT, is_capability=True, refusal=_WORKING_TYPES)


def _fields_of(node: ast.AST) -> Iterator[_Field]:
    if isinstance(node, ast.Dict):
        for key, value in zip(node.keys, node.values, strict=True):
            yield _Field(node, text_of(key) or "", member=value, value=value)
    elif isinstance(node, ast.Call) and name_or_callee(node) != "DecorateInfo":  # which is an idiom of its own
        for given in node.keywords:
            yield _Field(node, given.arg or "", member=given, value=given.value)
