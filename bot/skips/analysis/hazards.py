"""Finds what else would change if a skip were taken out. Where something would, the skip is left to a person."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property, partial

from bot.skips.analysis.locations import SkipLocation
from bot.skips.analysis.mark_arguments import string_conditions
from bot.skips.analysis.side_effects import SideEffects
from bot.skips.analysis.steps import Become, Delete, Drop, Settle, Step, Undecorate
from bot.skips.analysis.stops import has_stop, stop_in_statement
from bot.skips.analysis.syntax import last_line, lone_call, name_or_callee, without_call
from bot.skips.analysis.wrappers import extra_work
from bot.skips.model import Idiom
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Definition, Function, blocks, first_line
from bot.sourcecode.scopes import Binder, Owner, bindings, statements

MAX_QUOTED_CODE = 80

_Code = ast.AST | list[ast.stmt]  # an expression, or a block
_IDIOMS_BESIDE_THEIR_TESTS = (Idiom.DECORATOR, Idiom.BODY, Idiom.MODULE, Idiom.PYTESTMARK, Idiom.PARAM)


class Hazards:
    """Checks the skips of one Python file. Each check gives the hazard in words, or None."""

    def __init__(self, module: Module, side_effects: SideEffects) -> None:
        self.module = module
        self.scopes = module.scopes
        self.side_effects = side_effects
        self.marks = side_effects.marks
        self.conditions = side_effects.marks.conditions
        self.modules = side_effects.modules
        self._unbound_names: dict[tuple[Owner, str], dict[str, list[Binder]]] = {}
        # One decorator may have hundreds of uses.
        self._extra_work = cache(partial(extra_work, side_effects=side_effects))

    def checked(self, location: SkipLocation) -> SkipLocation:
        """Gives the skip back, with a refusal if its removal would change something else."""
        if location.refusal:
            return location
        if location.idiom is Idiom.BLOCK_LIST:
            # An entry is a string, and adding it to its list is the skip itself.
            return location
        dropped = [code for step in location.steps for code in _dropped_by(step)]
        hazard = self._in_dropped_code(dropped) or self._in_remaining_code(location)
        if hazard:
            return replace(location, refusal=f"{hazard}: take the skip out by hand")
        return location

    def _in_dropped_code(self, dropped: list[_Code]) -> str | None:
        return self._lost_effect(dropped) or self._lost_wrapping(dropped) or self._lost_value(dropped)

    def _in_remaining_code(self, location: SkipLocation) -> str | None:
        return self._uncovered_mark(location) or self._unguarded_name(location) or self._missing_name(location)

    def _lost_effect(self, dropped: list[_Code]) -> str | None:
        """Checks whether the dropped code does more than decide on the skip."""
        for code in dropped:
            if effect := self._effect_in(code):
                return f"`{_quoted(effect)}` would go, or run at other times, and may do more than decide the skip"
        return None

    def _effect_in(self, code: _Code) -> ast.AST | None:
        if not isinstance(code, list):
            return self.side_effects.in_expressions([code, *string_conditions(code, self.module)], self.module)
        for statement, _ in statements(code):
            if isinstance(statement, ast.Assert | ast.Global | ast.Nonlocal):
                return statement
            if isinstance(statement, ast.Raise) and not stop_in_statement(statement, self.module):
                return statement
            if self._calls_busy_helper(statement):
                return statement
        return self.side_effects.in_block(code, self.module)

    def _calls_busy_helper(self, statement: ast.stmt) -> bool:
        """Whether a statement is a call such as `skip_if_rocm()`, whose definition does something besides skipping."""
        call = lone_call(statement)
        if call is None or not self.marks.vocabulary.decorator(name_or_callee(call)):
            return False
        found = self.modules.definition(self.module, call.func)
        if found is None:
            return False
        home, helper = found
        return isinstance(helper, Function) and not self.side_effects.is_inert(helper, home, is_question=True)

    def _lost_wrapping(self, dropped: list[_Code]) -> str | None:
        """Checks whether a dropped decorator also does something else to its test."""
        for code in dropped:
            if not isinstance(code, ast.expr) or not self.marks.read(code, self.module):
                continue
            for meaning in self.modules.meanings(self.module, without_call(code)):
                decorator = meaning.binder.value
                if not isinstance(decorator, Function):
                    continue
                if work := self._extra_work(decorator, meaning.home):
                    return f"{decorator.name} does more than skip (`{_quoted(work)}`), and that would go with it"
        return None

    def _lost_value(self, dropped: list[_Code]) -> str | None:
        """Checks whether the dropped code binds a name that the code which stays may read."""
        gone = {node for code in dropped for node in _walk(code)}
        for code in dropped:
            for name, binding in self._bound_by(code):
                owner = self.scopes.owner(name, self.scopes.around(binding))
                # Other files can read a name of a module or a class. Only pytest reads `pytestmark`.
                is_public = not isinstance(owner, Function) and name != "pytestmark"
                if is_public or not gone.issuperset(self._reads(name, owner, binding)):
                    return f"it gives {name} a value that other code may use"
        return None

    def _bound_by(self, code: _Code) -> Iterator[tuple[str, ast.stmt | ast.expr]]:
        """Gives each name that some code binds, with the node that binds it."""
        if not isinstance(code, list):
            for node in ast.walk(code):
                if isinstance(node, ast.NamedExpr):
                    yield node.target.id, node
            return
        if has_stop(code, self.module):
            # What a block binds before it ends the test never reaches the code after it.
            return
        for statement in code:
            for name, _ in bindings(statement):
                yield name, statement
            for child in ast.iter_child_nodes(statement):
                if isinstance(child, ast.expr):
                    yield from self._bound_by(child)
            for block in blocks(statement):
                yield from self._bound_by(block)

    def _reads(self, name: str, owner: Owner, binding: ast.stmt | ast.expr) -> Iterator[ast.Name]:
        """Finds the reads of a scope's variable that can see the value from this binding."""
        for node in ast.walk(owner):
            read = _name_read_by(node)
            if read is None or read.id != name:
                continue
            if self.scopes.owner(name, self.scopes.around(read)) is not owner:
                continue
            if any(_has_line(binder.statement, binding.lineno) for binder in self.scopes.reaching(read)):
                yield read

    def _uncovered_mark(self, location: SkipLocation) -> str | None:
        """Checks for an assignment to `pytestmark` that hides an earlier one, on every platform that reaches it."""
        if location.idiom is not Idiom.PYTESTMARK:
            return None
        deleted = _deleted_by(location)
        if not deleted or isinstance(deleted[0], ast.AugAssign):
            return None
        assignment = deleted[0]
        owner = self.scopes.around(assignment)[-1]
        for binder in self.scopes.binders(owner).get("pytestmark", [])[1:]:
            if binder.statement is not assignment:
                continue
            if location.platform not in self.conditions.platforms_along(binder.path, self.module):
                return "it may replace an earlier pytestmark, which would count again"
        return None

    def _unguarded_name(self, location: SkipLocation) -> str | None:
        """Checks for `if ready: x = 1`, `else: skip()`, where the skip is what makes sure that `x` has a value."""
        for statement in _deleted_by(location):
            if not stop_in_statement(statement, self.module):
                continue
            owner = self.scopes.around(statement)[-1]
            for name, binders in self.scopes.binders(owner).items():
                if not _is_in_else_of(statement, binders[0]):
                    continue
                reads = self._reads(name, owner, binders[0].statement)
                if any(read.lineno > last_line(statement) for read in reads):
                    return f"{name} gets its value only in the other branch"
        return None

    def _missing_name(self, location: SkipLocation) -> str | None:
        """Checks whether the code that would run again reads a name that gets no value on the skip's platform."""
        affected = self._affected_code(location)
        if affected is None:
            return None
        chain: list[Owner] = [self.module.tree]
        if not isinstance(affected, ast.Module):
            chain = self.scopes.around(affected.body[0])
        unbound: dict[str, list[Binder]] = {}
        for owner in chain:
            unbound |= self._unbound_on(location.platform, owner)
        if not unbound:
            return None
        for node in ast.walk(affected):
            if not isinstance(node, ast.Name) or node.id not in unbound:
                continue
            if self._would_lack_value(node, unbound[node.id], location):
                return f"{node.id} gets no value on {location.platform}, and the code that would run again uses it"
        return None

    def _would_lack_value(self, read: ast.Name, unreached: list[Binder], location: SkipLocation) -> bool:
        binders = [binder for binder in self.scopes.reaching(read) if binder in unreached]
        if not binders:
            return False
        guards = [turn.statement for binder in binders for turn in binder.path]
        if any(_has_line(guard, read.lineno) for guard in guards):
            # A read under the same `if` does not run either.
            return False
        # An `if` that is the skip itself goes with it.
        return not any(guard.lineno == location.lines[0] for guard in guards)

    def _affected_code(self, location: SkipLocation) -> Owner | None:
        """Gives the function, class or module that a skip holds back, if the skip stands with that code."""
        if location.idiom not in _IDIOMS_BESIDE_THEIR_TESTS:
            return None
        if location.entry_lines and location.idiom is not Idiom.PARAM:
            # The tests of a table's entry are somewhere else.
            return None
        for definition in reversed(self._definitions):
            if first_line(definition) <= location.lines[0] <= last_line(definition):
                return definition
        return self.module.tree

    @cached_property
    def _definitions(self) -> list[Definition]:
        return list(self.scopes.definitions(self.module.tree))

    def _unbound_on(self, platform: str, owner: Owner) -> dict[str, list[Binder]]:
        """Gives the names of a scope whose every binder lies in a branch that the platform never takes."""
        if (owner, platform) not in self._unbound_names:
            unbound = {}
            for name, binders in self.scopes.binders(owner).items():
                if all(self._is_closed_to(platform, binder) for binder in binders):
                    unbound[name] = binders
            self._unbound_names[owner, platform] = unbound
        return self._unbound_names[owner, platform]

    def _is_closed_to(self, platform: str, binder: Binder) -> bool:
        for turn in binder.path:
            if turn.condition and platform in self.conditions.platforms_in(turn.condition, not turn.sign, self.module):
                return True
        return False


def _dropped_by(step: Step) -> list[_Code]:
    """Lists the code that a step takes away, or makes run at other times."""
    if isinstance(step, Drop):
        return [step.condition or step.member]
    if isinstance(step, Become):
        return [step.expression]
    if isinstance(step, Undecorate):
        return [step.decorator]
    if isinstance(step, Delete):
        return [[step.statement]]
    if isinstance(step, Settle):
        dead_branch = step.statement.orelse if step.value else step.statement.body
        return [step.statement.test, dead_branch]
    return []


def _deleted_by(location: SkipLocation) -> list[ast.stmt]:
    return [step.statement for step in location.steps if isinstance(step, Delete)]


def _walk(code: _Code) -> Iterator[ast.AST]:
    if isinstance(code, list):
        for statement in code:
            yield from ast.walk(statement)
    else:
        yield from ast.walk(code)


def _name_read_by(node: ast.AST) -> ast.Name | None:
    """Gives the name whose value a node needs. `x += 1` and `del x` need one too."""
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        return node.target
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
        return node
    return None


def _has_line(statement: ast.stmt, line: int) -> bool:
    return statement.lineno <= line <= last_line(statement)


def _is_in_else_of(statement: ast.stmt, binder: Binder) -> bool:
    """Whether a statement stands in the `else` of a branch that leads to the binder."""
    return any(turn.sign and statement in getattr(turn.statement, "orelse", ()) for turn in binder.path)


def _quoted(node: ast.AST) -> str:
    head, _, _ = ast.unparse(node).partition("\n")
    return head[:MAX_QUOTED_CODE]
