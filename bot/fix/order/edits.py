"""Edits a polluter so that it puts back the state that it changes, whether it passes or fails."""

import ast
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from pydantic import Field

from bot.fix.model import Change
from bot.fix.order.model import DottedName, Identifier, RestoredState, RestoreScope
from bot.fix.order.recipes import Recipe, Speller, recipes_for
from bot.fix.order.statements import indent_of, with_context_manager, with_monkeypatch
from bot.fix.tolerances.find.indexed_modules import Reader
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.imports import CannotImport, add_import
from bot.sourcecode.python import (
    Definition,
    Function,
    dotted,
    first_line,
    is_docstring,
    last_name,
    names_in,
    parameter_names,
    parse,
)
from bot.sourcecode.scopes import statements
from bot.sourcecode.soundness import harm_done
from bot.sourcecode.text import SourceFile, Splice, decode_source, splice

_FIXTURE_OPTIONS = {
    RestoreScope.TEST: "",
    RestoreScope.EACH_TEST: "(autouse=True)",
    RestoreScope.CLASS: '(autouse=True, scope="class")',
    RestoreScope.MODULE: '(autouse=True, scope="module")',
}


class RestoreChange(Change):
    """The state that one test, or all the tests of a class or a file, are to put back. `line` is only for people."""

    kind: Literal["restore"] = "restore"
    states: tuple[RestoredState, ...] = Field(min_length=1, max_length=20)
    scope: RestoreScope
    classes: DottedName = ()  # the outermost first
    function: Identifier | None = None  # for the scopes of one test
    unittest: bool = False  # the class is a TestCase

    @property
    def state_name(self) -> str:
        return " and ".join(dict.fromkeys(state.name for state in self.states))


def apply_restores(read: Reader, changes: Sequence[RestoreChange]) -> dict[str, bytes]:
    """The changed files, whole."""
    by_file = defaultdict(list)
    for change in changes:
        by_file[change.file].append(change)
    texts = {}
    for file, changes_in_file in by_file.items():
        if not file.endswith(".py"):
            raise CannotEdit(f"{file} is not a Python file")
        source = decode_source(read(file), file)
        text = source.text
        try:
            for change in changes_in_file:
                text = _RestoreEdit(SourceFile(text), change).apply()
        except SyntaxError as error:
            raise CannotEdit(f"{file} cannot be edited: {error}") from error
        if harm := harm_done(source.text, text):
            raise CannotEdit(f"{file} cannot be edited: {harm}")
        texts[file] = source.encode(text)
    return texts


def find_definition(tree: ast.Module, names: Sequence[str]) -> Definition:
    """Returns the class or function that these names lead to. Of several with one name, the last one counts."""
    body = tree.body
    found = None
    for name in names:
        found = _named(body, name)
        if found is None:
            break
        body = found.body
    if found is None:
        raise CannotEdit(f"{'.'.join(names) or 'the test'} is not written out in its file")
    return found


def _named(body: list[ast.stmt], name: str) -> Definition | None:
    matching = [node for node, _ in statements(body) if isinstance(node, Definition) and node.name == name]
    return matching[-1] if matching else None


class _RestoreEdit:
    """One change to one text."""

    def __init__(self, source: SourceFile, change: RestoreChange, late_imports: Sequence[str] = ()) -> None:
        self._late_imports = late_imports  # that go inside the new code, since the file's own are put off too
        self._source = source
        self._change = change
        self._tree = parse(source.text)
        self._speller = Speller(self._tree)

    def apply(self) -> str:
        change = self._change
        if change.unittest:
            splices = self._for_unittest()
        elif change.scope is RestoreScope.STATEMENT:
            splices = self._rewrite_statements()
        elif change.scope is RestoreScope.TEST:
            splices = self._for_one_pytest_test()
        else:
            splices = self._add_fixture(self._recipes(), change.classes)
        text = splice(self._source.text, splices)
        used_names = names_in(parse(text))
        for statement in self._speller.missing_imports:
            is_used = statement.split()[-1] in used_names  # or only a recipe's other forms need it
            if not is_used or statement in self._late_imports:
                continue
            try:
                text = add_import(text, statement)
            except CannotImport:
                return _RestoreEdit(self._source, change, [*self._late_imports, statement]).apply()
        return text

    def _recipes(self) -> list[Recipe]:
        return recipes_for(self._change.states, self._speller)

    def _test(self) -> Function:
        test = find_definition(self._tree, [*self._change.classes, self._change.function or ""])
        if not isinstance(test, Function):
            raise CannotEdit(f"{test.name} is not a function")
        return test

    # pytest.

    def _rewrite_statements(self) -> list[Splice]:
        test = self._test()
        states = self._change.states
        if len(states) == 1 and (splices := with_context_manager(self._source, test, states[0], self._speller)):
            return splices
        rewritten: set[Splice] = set()
        for state in states:
            splices = with_monkeypatch(self._source, test, state, self._speller)
            if not splices:
                raise CannotEdit(f"{test.name} has no plain statement that sets {state.name}")
            rewritten.update(splices)
        return [*rewritten, *self._ask_for_monkeypatch(test)]

    def _for_one_pytest_test(self) -> list[Splice]:
        test = self._test()
        recipes = self._recipes()
        lines = [recipe.monkeypatch for recipe in recipes if recipe.monkeypatch]
        if len(lines) == len(recipes):
            return [self._at_top_of(test, lines), *self._ask_for_monkeypatch(test)]
        name = _fixture_name(recipes)
        splices = [] if _named(self._tree.body, name) else self._add_fixture(recipes, classes=())
        decorator = f'@{self._speller.spell("pytest", "mark.usefixtures")}("{name}")'
        return [*splices, self._insert(first_line(test), indent_of(self._source, test), [decorator])]

    def _ask_for_monkeypatch(self, test: Function) -> list[Splice]:
        if "monkeypatch" in parameter_names(test):
            return []
        # A parameter with a default is no fixture, and `mock.patch` fills the first ones.
        positional = [*test.args.posonlyargs, *test.args.args]
        required = positional[: len(positional) - len(test.args.defaults)]
        if required:
            last = required[-1]
            assert last.end_lineno and last.end_col_offset
            end = self._source.offset(last.end_lineno, last.end_col_offset)
            return [Splice(end, end, ", monkeypatch")]
        start = self._source.text.index("(", self._source.offset(test.lineno, test.col_offset)) + 1
        return [Splice(start, start, "monkeypatch, " if parameter_names(test) else "monkeypatch")]

    def _add_fixture(self, recipes: Sequence[Recipe], classes: Sequence[str]) -> list[Splice]:
        owner = find_definition(self._tree, classes) if classes else self._tree
        name = _fixture_name(recipes)
        if _named(owner.body, name):
            raise CannotEdit(f"the name {name} is taken")
        step = self._step()
        body = [*self._late_imports, *(line for recipe in recipes for line in recipe.save)]
        if contexts := [recipe.context for recipe in recipes if recipe.context]:
            body += [f"with {', '.join(contexts)}:", f"{step}yield"]
        else:
            body.append("yield")
        body += [line for recipe in recipes for line in recipe.restore]
        decorator = f"@{self._speller.spell('pytest', 'fixture')}{_FIXTURE_OPTIONS[self._change.scope]}"
        header = f"def {name}({'self' if classes else ''}):"
        return [self._add_definition(owner, [decorator, header, *(step + line for line in body)])]

    # unittest.

    def _for_unittest(self) -> list[Splice]:
        scope = self._change.scope
        if scope is RestoreScope.TEST:
            return [self._add_cleanups(self._test(), "addCleanup")]
        if scope not in (RestoreScope.EACH_TEST, RestoreScope.CLASS):
            raise CannotEdit("unittest has cleanups only for a test and for a class")
        owner = find_definition(self._tree, self._change.classes)
        if not isinstance(owner, ast.ClassDef):
            raise CannotEdit(f"{owner.name} is not a class")
        name, receiver, adder = "setUp", "self", "addCleanup"
        if scope is RestoreScope.CLASS:
            name, receiver, adder = "setUpClass", "cls", "addClassCleanup"
        existing = _named(owner.body, name)
        if isinstance(existing, Function):
            return [self._add_cleanups(existing, adder)]

        body = [*self._late_imports, *self._cleanup_lines(f"{receiver}.{adder}")]
        if [dotted(base) for base in owner.bases] not in (["TestCase"], ["unittest.TestCase"]):
            body.append(f"super().{name}()")
        decorators = ["@classmethod"] if scope is RestoreScope.CLASS else []
        lines = [*decorators, f"def {name}({receiver}):", *(self._step() + line for line in body)]
        return [self._add_definition(owner, lines)]

    def _add_cleanups(self, method: Function, adder: str) -> Splice:
        if not parameter_names(method):
            raise CannotEdit(f"{method.name} has no `self`")
        return self._at_top_of(method, self._cleanup_lines(f"{parameter_names(method)[0]}.{adder}"))

    def _cleanup_lines(self, adder: str) -> list[str]:
        lines = []
        for recipe in self._recipes():
            lines += [f"{adder}({arguments})" for arguments in recipe.cleanups]
            if not recipe.cleanups:
                patcher = f"{recipe.word}_patcher"
                lines += [f"{patcher} = {recipe.context}", f"{patcher}.start()", f"{adder}({patcher}.stop)"]
        return lines

    # Placing the lines.

    def _at_top_of(self, function: Function, lines: Sequence[str]) -> Splice:
        first = function.body[0]
        if self._source.lines[first.lineno - 1][: first.col_offset].strip():
            raise CannotEdit(f"{function.name} is written on one line")
        line = self._line_above(first)
        for statement in takewhile(_must_come_first, function.body):
            line = (statement.end_lineno or statement.lineno) + 1
        lines = [*self._late_imports, *lines]
        return self._insert(line, indent_of(self._source, first), lines)

    def _add_definition(self, owner: ast.Module | Definition, lines: Sequence[str]) -> Splice:
        """Puts a function before the first method of a class, or the first test of a file."""
        following = [node for node in owner.body if isinstance(node, Definition)]
        if isinstance(owner, ast.Module):
            following = [node for node in following if _may_hold_tests(node)] or following
        if not following:
            raise CannotEdit("there is no definition to put it beside")
        blank_lines = ["", ""] if isinstance(owner, ast.Module) else [""]
        return self._insert(
            self._line_above(following[0]), indent_of(self._source, following[0]), [*lines, *blank_lines]
        )

    def _line_above(self, statement: ast.stmt) -> int:
        """Returns the line at which a statement begins, with the comments that belong to it."""
        line = first_line(statement)
        while line > 1 and self._source.lines[line - 2].lstrip().startswith("#"):
            line -= 1
        return line if line > 1 else first_line(statement)  # a file's opening comments stay on top

    def _insert(self, line: int, indent: str, lines: Sequence[str]) -> Splice:
        offset = self._source.line_starts[line - 1]
        indented = [indent + text if text else "" for text in lines]
        return Splice(offset, offset, "".join(text + self._source.newline for text in indented))

    def _step(self) -> str:
        """Returns one level of the file's own indentation."""
        for node in self._tree.body:
            if isinstance(node, Definition) and (indent := indent_of(self._source, node.body[0])):
                return indent
        return "    "


def _must_come_first(statement: ast.stmt) -> bool:
    return is_docstring(statement) or isinstance(statement, ast.Global)


def _may_hold_tests(node: Definition) -> bool:
    bases = node.bases if isinstance(node, ast.ClassDef) else []
    return any("test" in name.lower() for name in [node.name, *map(last_name, bases)])


def _fixture_name(recipes: Sequence[Recipe]) -> str:
    words = [recipe.word for recipe in recipes]
    return f"{'_and_'.join(words) if len(words) <= 2 else 'state'}_restored"
