"""What else would change if a skip were taken out. Where something would, the skip is left to a person."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property, partial

from bot.skips.analysis.locations import SkipLocation
from bot.skips.analysis.marks import code_in
from bot.skips.analysis.side_effects import Effects
from bot.skips.analysis.stops import stopper
from bot.skips.analysis.syntax import last_line, last_name
from bot.skips.analysis.wrappers import extra_work
from bot.skips.edit.python_removal import Become, Delete, Drop, Settle, Step, Undecorate
from bot.skips.model import Idiom
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Definition, Function, blocks, first_line
from bot.sourcecode.scopes import Binder, Owner, bindings, statements

_Code = ast.AST | list[ast.stmt]


class Hazards:
    def __init__(self, module: Module, effects: Effects) -> None:
        self.module = module
        self.scopes = module.scopes
        self.effects = effects
        self.conditions = effects.marks.conditions
        self._unbound: dict[tuple[Owner, str], dict[str, list[Binder]]] = {}
        self._extra_work = cache(partial(extra_work, effects=effects))  # one decorator may have hundreds of uses

    def checked(self, site: SkipLocation) -> SkipLocation:
        if site.refusal:
            return site
        if site.idiom is Idiom.BLOCK_LIST:  # an entry is a string, and adding it to its list is the skip itself
            return site
        dropped = [code for step in site.steps for code in _dropped_by(step)]
        hazard = (
            self._lost_effect(dropped)
            or self._lost_wrapping(dropped)
            or self._lost_value(dropped)
            or self._uncovered_mark(site)
            or self._missing_name(site)
        )
        return replace(site, refusal=f"{hazard}: take the skip out by hand") if hazard else site

    def _lost_effect(self, dropped: list[_Code]) -> str | None:
        for code in dropped:
            if found := self._effect_in(code):
                return f"`{_shortened(found)}` would go, or run at other times, and may do more than decide the skip"
        return None

    def _lost_wrapping(self, dropped: list[_Code]) -> str | None:
        for code in dropped:
            if not isinstance(code, ast.expr) or not self.effects.marks.read(code, self.module):
                continue
            target = code.func if isinstance(code, ast.Call) else code
            for meaning in self.conditions.modules.meanings(self.module, target):
                definition = meaning.binder.value
                if isinstance(definition, Function) and (found := self._extra_work(definition, meaning.home)):
                    return f"{definition.name} does more than skip (`{_shortened(found)}`), and that would go with it"
        return None

    def _effect_in(self, code: _Code) -> ast.AST | None:
        if not isinstance(code, list):
            strings = code_in(code, self.module)
            return next(filter(None, (self.effects.first(one, self.module) for one in [code, *strings])), None)
        for statement, _ in statements(code):
            if isinstance(statement, ast.Assert | ast.Global | ast.Nonlocal):
                return statement
            if isinstance(statement, ast.Raise) and not stopper(statement, self.module):
                return statement
            if self._is_busy_helper(statement):
                return statement
        return self.effects.in_block(code, self.module)

    def _is_busy_helper(self, statement: ast.stmt) -> bool:
        """A call such as `skip_if_rocm()`, whose definition does something besides skipping."""
        if not isinstance(statement, ast.Expr) or not isinstance(call := statement.value, ast.Call):
            return False
        if not self.conditions.vocabulary.decorator(last_name(call)):
            return False
        found = self.conditions.modules.definition(self.module, call.func)
        return bool(found and isinstance(found[1], Function) and not self.effects.is_inert(found[1], found[0], True))

    def _lost_value(self, dropped: list[_Code]) -> str | None:
        """The dropped code binds a name that the code which stays may read."""
        gone = {node for code in dropped for top in _as_list(code) for node in ast.walk(top)}
        for code in dropped:
            for name, place in self._bound_by(code):
                chain = self.scopes.around(place)
                owner = self.scopes.owner(name, chain)
                is_public = not isinstance(owner, Function) and name != "pytestmark"
                if is_public or any(node not in gone for node in self._reads(name, owner, place)):
                    return f"it gives {name} a value that other code may use"
        return None

    def _uncovered_mark(self, site: SkipLocation) -> str | None:
        """An assignment to `pytestmark` hides those before it, on every platform that reaches it."""
        deleted = [step.statement for step in site.steps if isinstance(step, Delete)]
        if site.idiom is not Idiom.PYTESTMARK or not deleted or isinstance(deleted[0], ast.AugAssign):
            return None
        binders = self.scopes.binders(self.scopes.around(deleted[0])[-1]).get("pytestmark", [])
        for binder in binders[1:]:
            if binder.statement is deleted[0] and site.platform not in self.conditions.along(binder.path, self.module):
                return "it may replace an earlier pytestmark, which would count again"
        return None

    def _bound_by(self, code: _Code) -> Iterator[tuple[str, ast.stmt | ast.expr]]:
        """What a block binds before it ends the test never reaches the code after it, and is left out."""
        if not isinstance(code, list):
            walruses = (node for node in ast.walk(code) if isinstance(node, ast.NamedExpr))
            yield from ((node.target.id, node) for node in walruses)
            return
        if any(stopper(statement, self.module) for statement in code):
            return
        for statement in code:
            yield from ((name, statement) for name, _ in bindings(statement))
            for child in ast.iter_child_nodes(statement):
                if isinstance(child, ast.expr):
                    yield from self._bound_by(child)
            for block in blocks(statement):
                yield from self._bound_by(block)

    def _reads(self, name: str, owner: Owner, place: ast.stmt | ast.expr) -> Iterator[ast.Name]:
        """Those that can see the value that a name gets at a place. `x += 1` and `del x` need one too."""
        for node in ast.walk(owner):
            target = node.target if isinstance(node, ast.AugAssign) else node
            if not isinstance(target, ast.Name) or target.id != name:
                continue
            if target is node and isinstance(target.ctx, ast.Store):
                continue
            is_same_variable = self.scopes.owner(name, self.scopes.around(target)) is owner
            lines = [(one.statement.lineno, last_line(one.statement)) for one in self.scopes.reaching(target)]
            if is_same_variable and any(first <= place.lineno <= last for first, last in lines):
                yield target

    def _missing_name(self, site: SkipLocation) -> str | None:
        """The code that would wake reads a name that only gets a value where the skip does not hold."""
        for step in site.steps:
            if isinstance(step, Delete) and (name := self._bound_in_other_branch(step.statement)):
                return f"{name} gets its value only in the other branch"
        woken = self._woken(site)
        if woken is None:
            return None
        chain = [self.module.tree] if isinstance(woken, ast.Module) else self.scopes.around(woken.body[0])
        missing = {name: one for owner in chain for name, one in self._bound_elsewhere(owner, site.platform).items()}
        for node in ast.walk(woken) if missing else ():
            if not isinstance(node, ast.Name) or node.id not in missing:
                continue
            binders = [one for one in self.scopes.reaching(node) if one in missing[node.id]]
            # A read under the same `if` does not run either, and an `if` that is the skip goes with it.
            ifs = [turn.statement for one in binders for turn in one.path]
            if binders and not any(one.lineno <= node.lineno <= last_line(one) for one in ifs):
                is_the_skip = any(one.lineno == site.lines[0] for one in ifs)
                if not is_the_skip:
                    return f"{node.id} gets no value on {site.platform}, and the code that would wake uses it"
        return None

    def _woken(self, site: SkipLocation) -> Owner | None:
        if site.idiom not in (Idiom.DECORATOR, Idiom.BODY, Idiom.MODULE, Idiom.PYTESTMARK, Idiom.PARAM):
            return None
        if site.entry and site.idiom is not Idiom.PARAM:  # the tests of a table's entry are somewhere else
            return None
        line = site.lines[0]
        around = (one for one in reversed(self._definitions) if first_line(one) <= line <= last_line(one))
        return next(around, self.module.tree)

    @cached_property
    def _definitions(self) -> list[Definition]:
        return list(self.scopes.definitions(self.module.tree))

    def _bound_elsewhere(self, owner: Owner, platform: str) -> dict[str, list[Binder]]:
        """The names of a scope whose every binder lies in a branch that the platform never takes."""
        if (owner, platform) not in self._unbound:
            self._unbound[owner, platform] = {
                name: binders
                for name, binders in self.scopes.binders(owner).items()
                if all(self._is_closed_to(binder, platform) for binder in binders)
            }
        return self._unbound[owner, platform]

    def _is_closed_to(self, binder: Binder, platform: str) -> bool:
        conditions = ((turn.condition, turn.sign) for turn in binder.path if turn.condition)
        return any(platform in self.conditions.fates(test, not sign, self.module) for test, sign in conditions)

    def _bound_in_other_branch(self, statement: ast.stmt) -> str | None:
        """In `if ready: x = 1`, `else: skip()`, the skip is what makes sure that `x` has a value."""
        if not stopper(statement, self.module):
            return None
        owner = self.scopes.around(statement)[-1]
        for name, binders in self.scopes.binders(owner).items():
            first = binders[0]
            if any(turn.sign and statement in getattr(turn.statement, "orelse", ()) for turn in first.path):
                reads = self._reads(name, owner, first.statement)
                if any(node.lineno > last_line(statement) for node in reads):
                    return name
        return None


def _shortened(node: ast.AST) -> str:
    return ast.unparse(node).partition("\n")[0][:80]


def _as_list(code: _Code) -> list[ast.AST]:
    return list(code) if isinstance(code, list) else [code]


def _dropped_by(step: Step) -> list[_Code]:
    if isinstance(step, Drop):
        return [step.condition or step.member]
    if isinstance(step, Become):
        return [step.expression]
    if isinstance(step, Undecorate):
        return [step.decorator]
    if isinstance(step, Delete):
        return [[step.statement]]
    if isinstance(step, Settle):
        return [step.statement.test, step.statement.orelse if step.value else step.statement.body]
    return []
