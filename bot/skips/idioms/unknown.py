"""Skips in no known idiom. They cannot be edited, but they are listed all the same."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.skips.analysis.conditions import ConditionEdit, Fates
from bot.skips.analysis.locations import INVERSE, Scope, SkipLocation
from bot.skips.analysis.marks import MarkForm, Marks, SkipMark
from bot.skips.analysis.stops import Stop, stop_of, stopper
from bot.skips.analysis.syntax import Elements, argument, is_test, last_line, last_name, text_of
from bot.skips.model import ELSEWHERE, EVERYWHERE, Effect, Idiom
from bot.skips.vocabulary import effect_of, words_of
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Definition, Function, dotted
from bot.sourcecode.scopes import Imported, Turn, statements

UNUSUAL = "it is applied in a way that cannot be followed: see which tests it holds back, and take it out by hand"
UNCOLLECTED = "it keeps tests from being collected there, so no skip is reported: make it a real skip, or delete it"
_UNREAD = "its name and arguments name no known platform: see what it stands for, and take it out by hand"
_NEEDS_MODULE = "it skips wherever a module is missing, and gives that module: install it, or import it by hand"

_Guard = tuple[ast.expr, bool]  # a condition, and the value that leads to the skip


class Leftovers:
    def __init__(self, module: Module, marks: Marks) -> None:
        self.module = module
        self.marks = marks
        self.conditions = marks.conditions

    def sites(
        self, node: ast.AST, path: Sequence[Turn], scope: Scope, known: Sequence[SkipLocation]
    ) -> Iterator[SkipLocation]:
        """Every skip that is made or raised inside a node, but for those that have been read already."""
        guards = [(turn.condition, turn.sign) for turn in path if turn.condition]
        known_lines = {line for site in known for line in range(site.lines[0], site.lines[1] + 1)}
        for found, mark, inner_guards in self._search(node, guards):
            if found.lineno in known_lines:
                continue
            site = replace(self._site(found, scope), effect=mark.effect, reason=mark.reason, refusal=UNUSUAL)
            if last_name(found) == "importorskip":
                site = replace(site, refusal=_NEEDS_MODULE)
            fates = self._narrowed(mark.fates, inner_guards)
            if not fates:
                yield replace(site, platform=ELSEWHERE, gate=True, refusal=INVERSE)
            for platform, fate in fates.items():
                yield replace(site, platform=platform, gate=fate.gate)

    def by_name(self, decorator: ast.expr, scope: Scope) -> Iterator[SkipLocation]:
        """A decorator that is named as a skip, but says nothing that can be read of where it holds."""
        if effect := self._named_effect(decorator):
            site = replace(self._site(decorator, scope), idiom=Idiom.DECORATOR, effect=effect)
            yield replace(site, code=f"@{site.code}", platform=ELSEWHERE, gate=True, refusal=_UNREAD)

    def _named_effect(self, node: ast.expr) -> Effect | None:
        name = self.module.real_name(node.func if isinstance(node, ast.Call) else node).lstrip("_")
        return None if name.lower().startswith(("disable", "exclude")) else effect_of(name)

    def uncollected(self, statement: ast.stmt, path: Sequence[Turn], scope: Scope) -> Iterator[SkipLocation]:
        """A test that one platform never defines, deletes again, or tells pytest to leave alone."""
        platforms: Fates = {}
        if isinstance(statement, Definition):
            if is_test(statement) or statement.name.startswith("Test") or any(map(is_test, statement.body)):
                platforms = self._never_defined(statement, path)
                scope = scope.inside(statement)
        elif isinstance(statement, ast.Assign) and last_name(statement.targets[0]) == "__test__":
            platforms = self.conditions.fates(statement.value, False, self.module)
            if isinstance(statement.value, ast.Constant) and not statement.value.value:
                platforms = self.conditions.along(path, self.module)
        elif path and _leaves_tests_out(statement):
            platforms = self.conditions.along(path, self.module)
        for platform, fate in platforms.items():
            line = statement.lineno
            site = scope.site(_idiom(scope), (line, line), self.module.source.lines[line - 1].strip())
            yield replace(site, platform=platform, effect=Effect.SILENT, gate=fate.gate, refusal=UNCOLLECTED)

    def _never_defined(self, definition: Definition, path: Sequence[Turn]) -> Fates:
        platforms: Fates = {}
        for turn in path:
            if isinstance(turn.statement, ast.If):
                other = turn.statement.orelse if turn.sign else turn.statement.body
                if not any(getattr(one, "name", None) == definition.name for one, _ in statements(other)):
                    platforms |= self.conditions.fates(turn.statement.test, not turn.sign, self.module)
        return platforms

    def _site(self, node: ast.expr, scope: Scope) -> SkipLocation:
        return scope.site(_idiom(scope), (node.lineno, last_line(node)), self.module.source.code(node))

    def _narrowed(self, fates: Fates, guards: list[_Guard]) -> Fates:
        """A skip that names no platform has those of the conditions around it."""
        if not guards or fates.keys() - {EVERYWHERE, ELSEWHERE}:
            return fates
        around = [self.conditions.fates(condition, sign, self.module) for condition, sign in guards]
        return {platform: fate for one in around for platform, fate in one.items()} or {ELSEWHERE: ConditionEdit()}

    def _search(self, node: ast.AST, guards: list[_Guard]) -> Iterator[tuple[ast.expr, SkipMark, list[_Guard]]]:
        if isinstance(node, ast.expr) and (mark := self._as_skip(node)):
            yield node, mark, guards
        elif isinstance(node, ast.keyword) and node.arg == "marks":
            for one in node.value.elts if isinstance(node.value, Elements) else [node.value]:
                found = list(self._search(one, guards))
                if not found and (effect := self._named_effect(one)):
                    found = [(one, SkipMark(MarkForm.NAMED, effect, {ELSEWHERE: ConditionEdit(gate=True)}), guards)]
                yield from found
        elif isinstance(node, ast.IfExp):
            yield from self._search(node.test, guards)
            yield from self._search(node.body, [*guards, (node.test, True)])
            yield from self._search(node.orelse, [*guards, (node.test, False)])
        elif isinstance(node, ast.BoolOp):
            for index, operand in enumerate(node.values):
                before = [(one, isinstance(node.op, ast.And)) for one in node.values[:index]]
                yield from self._search(operand, guards + before)
        else:
            for child in ast.iter_child_nodes(node):
                yield from self._search(child, guards)

    def _as_skip(self, node: ast.expr) -> SkipMark | None:
        if isinstance(node, ast.Call):
            if stop := stop_of(node, self.module):
                return SkipMark(
                    MarkForm.PLAIN, stop[0], {EVERYWHERE: ConditionEdit()}, self.marks.reason(stop[1], self.module)[0]
                )
            if stop := self._stop_in_helper(node):
                return SkipMark(MarkForm.PLAIN, stop[0], {EVERYWHERE: ConditionEdit()})
            if self.module.real_name(node.func) == "importorskip":
                reason = f"needs {text_of(argument(node, 0, 'modname')) or 'a module'}"
                return SkipMark(MarkForm.PLAIN, Effect.SKIP, {ELSEWHERE: ConditionEdit(gate=True)}, reason)
        target = node.func if isinstance(node, ast.Call) else node
        if not isinstance(target, ast.Name | ast.Attribute) or not isinstance(target.ctx, ast.Load):
            return None
        if not self._may_name_a_skip(target):
            return None
        return self.marks.read(node, self.module)

    def _stop_in_helper(self, call: ast.Call) -> Stop | None:
        """A function of the project that always skips leaves the decision to its caller."""
        found = self.marks.modules.definition(self.module, call.func) if self._named_effect(call) else None
        if not found or not isinstance(found[1], Function):
            return None
        return next(filter(None, (stopper(statement, found[0]) for statement in found[1].body)), None)

    def _may_name_a_skip(self, target: ast.Name | ast.Attribute) -> bool:
        """Programs have variables called `skip`, and functions called `disable_cuda_graphs`."""
        if isinstance(target, ast.Name):
            chain = self.module.scopes.around(target)
            owner = self.module.scopes.owner(target.id, chain)
            if isinstance(owner, Function) and not self.module.import_of(target):
                return False  # a local variable is listed where it gets its value
        name = self.module.real_name(target)
        if name in self.marks.aliases_in(self.module):
            return True
        words = words_of(name)
        if words[:1] in (("skip",), ("xfail",), ("skipif",)) and {"if", "on", "unless", "skipif"}.intersection(words):
            return True
        origin = self.module.import_of(target)
        library = origin.module if isinstance(origin, Imported) else dotted(target) or ""
        return bool({"mark", "unittest", "absltest"}.intersection(library.split(".")))


def _idiom(scope: Scope) -> Idiom:
    return Idiom.BODY if scope.owners else Idiom.MODULE


def _leaves_tests_out(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Delete):
        return any(last_name(target).lower().startswith("test") for target in statement.targets)
    if not isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr):
        return False
    names = (node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
    return any(name in ("collect_ignore", "collect_ignore_glob") for name in names)
