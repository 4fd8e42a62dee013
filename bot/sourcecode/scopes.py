"""Where a name gets its value, by Python's rules of scope.

A scope is read only when it is asked about, and by its statements alone, since listing skips asks of every file.
"""

import ast
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from bot.sourcecode.python import (
    Definition,
    Function,
    Import,
    blocks,
    dotted,
    first_line,
    is_compound,
    names_in,
    own_expressions,
    parameter_names,
)

Owner = ast.Module | Definition

_LOOP_OR_LAMBDA = re.compile(r"for [\w\s,()*]{1,200}? in\b|lambda [^:]{1,200}")
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_PLAIN_BINDERS = ast.Assign | ast.AnnAssign | Import | Definition  # each gives a whole new value, once it has run


@dataclass(frozen=True)
class Imported:
    module: str  # with leading dots, if relative
    name: str | None  # None: the module itself


Value = ast.expr | Function | Imported


@dataclass(frozen=True)
class Turn:
    """One step on the way to a statement: into a branch of an `if`, or into some other block."""

    statement: ast.stmt
    block: list[ast.stmt]

    @property
    def condition(self) -> ast.expr | None:
        return self.statement.test if isinstance(self.statement, ast.If) else None

    @property
    def sign(self) -> bool:
        """True for the body, and False for an `else` or a handler."""
        return self.block is getattr(self.statement, "body", None)


@dataclass(frozen=True, eq=False)
class Binder:
    """One place that gives a name a value, or deletes it."""

    name: str
    statement: ast.stmt
    value: Value | None  # None: the source does not spell the value out
    path: tuple[Turn, ...] = ()  # from the start of its scope
    is_parameter: bool = False
    is_walrus: bool = False  # the rest of its expression may keep it from running
    is_remote: bool = False  # it is in a function that declares the name `global`, and so can run at any time

    @property
    def always_runs(self) -> bool:
        return not (self.path or self.is_walrus or self.is_remote)


@dataclass
class _Contents:
    """What one scope holds."""

    binders: dict[str, list[Binder]] = field(default_factory=lambda: defaultdict(list))
    definitions: list[Definition] = field(default_factory=list)
    globals: set[str] = field(default_factory=set)


class Scopes:
    """The scopes of one module."""

    def __init__(self, tree: ast.Module, text: str) -> None:
        self.tree = tree
        # Most files have neither, and then no expression or inner scope needs to be searched for one.
        self._has_walrus = ":=" in text
        self._has_global = "global " in text
        self._text = text
        self._attributes: dict[ast.ClassDef, dict[str, list[Binder]]] = {}
        self._inline_reads: dict[Owner, dict[ast.Name, ast.stmt]] = {}
        self._contents: dict[Owner, _Contents] = {}

    def binders(self, owner: Owner) -> dict[str, list[Binder]]:
        """The names of one scope, each with its binders in the order of the text."""
        return self._module_binders if owner is self.tree else self._read(owner).binders

    def definitions(self, owner: Owner) -> Iterator[Definition]:
        """The functions and classes inside a scope, at any depth, in the order of the text."""
        for definition in self._read(owner).definitions:
            yield definition
            yield from self.definitions(definition)

    def around(self, node: ast.AST) -> list[Owner]:
        """The scopes that a node is in, outermost first. A node with no position counts as the module's."""
        line = getattr(node, "lineno", 0)
        column = getattr(node, "col_offset", 0)
        chain: list[Owner] = [self.tree]
        while True:
            definitions = self._read(chain[-1]).definitions
            index = bisect_right(definitions, line, key=lambda definition: definition.lineno) - 1
            if index < 0 or not _is_in_body(line, column, definitions[index]):
                return chain
            chain.append(definitions[index])

    def owner(self, name: str, chain: Sequence[Owner]) -> Owner:
        """The scope whose variable a name is. A class's names cannot be seen from the scopes inside it."""
        for scope in reversed(chain[1:]):
            if isinstance(scope, ast.ClassDef) and scope is not chain[-1]:
                continue
            contents = self._read(scope)
            if name in contents.globals:
                break
            if name in contents.binders:
                return scope
        return self.tree

    def reaching(self, node: ast.Name) -> list[Binder]:
        """The binders whose value a name may have where it is read."""
        chain = self.around(node)
        line = getattr(node, "lineno", 0)
        inline = self._inline_binder(node, chain[-1]) if line else None
        if inline:
            return [inline]

        owner = self.owner(node.id, chain)
        if isinstance(owner, ast.ClassDef) and not _before(self.binders(owner)[node.id], line):
            owner = self.tree  # until a class has bound one of its names, that name is the module's
        binders = self.binders(owner).get(node.id, [])

        inner_scopes = chain[chain.index(owner) + 1 :]
        runs_later = any(isinstance(scope, Function) for scope in inner_scopes)
        if line and not runs_later:
            binders = _before(binders, line) or binders
        return _not_overwritten(binders)

    def at_the_end(self, name: str) -> list[Binder]:
        """The binders whose value a name may have once the module has been imported."""
        return _not_overwritten(self._module_binders.get(name, []))

    def attribute_binders(self, owner: ast.ClassDef, name: str) -> list[Binder]:
        """Where a class, or one of its methods, gives a value to `self.name`."""
        if owner not in self._attributes:
            self._attributes[owner] = _attributes_set_by(self._read(owner).definitions)
        return [*self.binders(owner).get(name, []), *self._attributes[owner].get(name, [])]

    @cached_property
    def _loop_and_lambda_words(self) -> set[str]:
        """The only names for which it is worth searching expressions for a lambda or a comprehension."""
        return set(re.findall(r"\w+", " ".join(_LOOP_OR_LAMBDA.findall(self._text))))

    def _inline_binder(self, node: ast.Name, owner: Owner) -> Binder | None:
        """The binder of a lambda's or a comprehension's variable. Like a parameter, that is whatever it is given."""
        if node.id not in self._loop_and_lambda_words:
            return None
        if owner not in self._inline_reads:
            reads = self._inline_reads[owner] = {}
            for statement, _ in statements(owner.body):
                reads.update(dict.fromkeys(_inline_reads(statement), statement))
        holder = self._inline_reads[owner].get(node)
        return Binder(node.id, holder, None, is_parameter=True) if holder else None

    @cached_property
    def _module_binders(self) -> dict[str, list[Binder]]:
        """The module's own binders, and then those in functions that declare a name `global`."""
        binders = {name: list(found) for name, found in self._read(self.tree).binders.items()}
        if not self._has_global:
            return binders
        for definition in self.definitions(self.tree):
            contents = self._read(definition)
            for name in contents.globals & contents.binders.keys():
                remote = [replace(binder, is_remote=True) for binder in contents.binders[name]]
                binders.setdefault(name, []).extend(remote)
        return binders

    def _read(self, owner: Owner) -> _Contents:
        if owner in self._contents:
            return self._contents[owner]
        contents = self._contents[owner] = _Contents()
        if isinstance(owner, Function):
            for name in parameter_names(owner):
                contents.binders[name].append(Binder(name, owner, None, is_parameter=True))

        for statement, path in statements(owner.body):
            if isinstance(statement, Definition):
                contents.definitions.append(statement)
            elif isinstance(statement, ast.Global):
                contents.globals.update(statement.names)
            for name, value in bindings(statement):
                contents.binders[name].append(Binder(name, statement, value, path))
            if self._has_walrus:
                for walrus in _walruses(statement):
                    name = walrus.target.id
                    contents.binders[name].append(Binder(name, statement, walrus.value, path, is_walrus=True))

        contents.definitions.sort(key=lambda definition: definition.lineno)
        for binders in contents.binders.values():
            binders.sort(key=lambda binder: binder.statement.lineno)
        return contents


def statements(block: list[ast.stmt], path: tuple[Turn, ...] = ()) -> Iterator[tuple[ast.stmt, tuple[Turn, ...]]]:
    """The statements of one scope, each with the way to it. Those under `if` and `try` are among them."""
    for statement in block:
        yield statement, path
        if is_compound(statement) and not isinstance(statement, Definition):
            for inner in blocks(statement):
                yield from statements(inner, (*path, Turn(statement, inner)))


def bindings(statement: ast.stmt) -> Iterator[tuple[str, Value | None]]:
    """The names that a statement binds or deletes, other than by `:=` or in its blocks."""
    if isinstance(statement, ast.Expr):
        return  # the commonest statement, so it is ruled out first
    if isinstance(statement, Import):
        yield from (imported(statement, alias) for alias in statement.names)
    elif isinstance(statement, Definition):
        value = statement if isinstance(statement, Function) else None
        yield statement.name, value
    elif isinstance(statement, ast.Assign):
        for target in statement.targets:
            yield from _assigned(target, statement.value)
    elif isinstance(statement, ast.AnnAssign) and statement.value:
        yield from _assigned(statement.target, statement.value)
    elif isinstance(statement, ast.AugAssign | ast.For | ast.AsyncFor):
        yield from _assigned(statement.target, None)
    elif isinstance(statement, ast.Delete):
        for target in statement.targets:
            yield from _assigned(target, None)
    elif isinstance(statement, ast.With | ast.AsyncWith):
        for item in statement.items:
            yield from _assigned(item.optional_vars, None)
    elif isinstance(statement, ast.Try | ast.TryStar):
        yield from ((handler.name, None) for handler in statement.handlers if handler.name)
    elif isinstance(statement, ast.Match):
        yield from ((name, None) for name in _captured(statement))


def imported(statement: Import, alias: ast.alias) -> tuple[str, Imported]:
    """The name that one part of an import binds, and what it is bound to."""
    if isinstance(statement, ast.ImportFrom):
        module = "." * statement.level + (statement.module or "")
        return alias.asname or alias.name, Imported(module, alias.name)
    if alias.asname:
        return alias.asname, Imported(alias.name, None)
    package = alias.name.partition(".")[0]  # `import a.b` binds `a`
    return package, Imported(package, None)


def _captured(statement: ast.Match) -> Iterator[str]:
    for case in statement.cases:
        for node in ast.walk(case.pattern):
            if name := getattr(node, "name", None) or getattr(node, "rest", None):
                yield name


def _attributes_set_by(methods: list[Definition]) -> dict[str, list[Binder]]:
    """The binders of each `self.name` and `cls.name`."""
    attributes = defaultdict(list)
    for method in methods:
        for statement, path in statements(method.body):
            if not isinstance(statement, ast.Assign):
                continue
            for target in statement.targets:
                if isinstance(target, ast.Attribute) and dotted(target.value) in ("self", "cls"):
                    attributes[target.attr].append(Binder(target.attr, statement, statement.value, path))
    return attributes


def _assigned(target: ast.expr | None, value: ast.expr | None) -> Iterator[tuple[str, Value | None]]:
    if isinstance(target, ast.Name):
        yield target.id, value
    elif isinstance(target, ast.Starred):
        yield from _assigned(target.value, None)
    elif isinstance(target, ast.Tuple | ast.List):
        values: Sequence[ast.expr | None] = [None] * len(target.elts)
        if isinstance(value, ast.Tuple) and len(value.elts) == len(target.elts):
            values = value.elts
        for element, its_value in zip(target.elts, values, strict=True):
            yield from _assigned(element, its_value)


def _own_nodes(statement: ast.stmt) -> Iterator[ast.AST]:
    for part in own_expressions(statement):
        yield from ast.walk(part)


def _walruses(statement: ast.stmt) -> Iterator[ast.NamedExpr]:
    return (node for node in _own_nodes(statement) if isinstance(node, ast.NamedExpr))


def _inline_reads(statement: ast.stmt) -> set[ast.Name]:
    """The names in a statement that are variables of its lambdas and comprehensions."""
    reads = set()
    for node in _own_nodes(statement):
        if isinstance(node, ast.Lambda):
            variables = {inner.arg for inner in ast.walk(node.args) if isinstance(inner, ast.arg)}
        elif isinstance(node, _Comprehension):
            variables = {name for loop in node.generators for name in names_in(loop.target)}
        else:
            continue
        reads |= {inner for inner in ast.walk(node) if isinstance(inner, ast.Name) and inner.id in variables}
    return reads


def _is_in_body(line: int, column: int, definition: Definition) -> bool:
    first = definition.body[0]
    body_start = (first_line(first), first.col_offset)
    return body_start <= (line, column) and line <= (definition.end_lineno or 0)


def _before(binders: list[Binder], line: int) -> list[Binder]:
    """The binders that may have run when a line is reached."""
    return [binder for binder in binders if _may_have_run(binder, line)]


def _may_have_run(binder: Binder, line: int) -> bool:
    if binder.is_parameter or binder.is_remote:
        return True
    for turn in binder.path:
        if isinstance(turn.statement, ast.For | ast.While):
            return turn.statement.lineno <= line  # in a loop, a later statement may have run too
    if isinstance(binder.statement, _PLAIN_BINDERS) and not binder.is_walrus:
        return (binder.statement.end_lineno or 0) < line
    return binder.statement.lineno <= line


def _not_overwritten(binders: list[Binder]) -> list[Binder]:
    """Leaves out the binders before one that always runs, unless that one builds on their value or deletes it."""
    for index in reversed(range(len(binders))):
        binder = binders[index]
        if binder.always_runs and isinstance(binder.statement, _PLAIN_BINDERS):
            return binders[index:]
    return binders
