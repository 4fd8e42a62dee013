"""Makes a pytest test put state back: by `monkeypatch`, a `with` block or a fixture."""

from collections.abc import Sequence

from bot.fix.order.model import RestoreChange, RestoreScope
from bot.fix.order.polluter_file import PolluterFile, definition_named, find_definition
from bot.fix.order.recipes import Recipe, recipes_for
from bot.fix.order.statements import with_context_manager, with_monkeypatch
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import Function, parameter_names
from bot.sourcecode.text import SourceFile, Splice

_FIXTURE_OPTIONS = {
    RestoreScope.TEST: "",
    RestoreScope.EACH_TEST: "(autouse=True)",
    RestoreScope.CLASS: '(autouse=True, scope="class")',
    RestoreScope.MODULE: '(autouse=True, scope="module")',
}


def edit_for_pytest(file: PolluterFile, change: RestoreChange) -> list[Splice]:
    if change.scope is RestoreScope.STATEMENT:
        return _rewrite_statements(file, change)
    recipes = recipes_for(change.states, file.speller)
    if change.scope is RestoreScope.TEST:
        return _restore_after_test(file, file.test_of(change), recipes)
    return [_add_fixture(file, recipes, change.scope, change.classes)]


def _rewrite_statements(file: PolluterFile, change: RestoreChange) -> list[Splice]:
    test = file.test_of(change)
    if len(change.states) == 1:
        block = with_context_manager(file.source, test, change.states[0], file.speller)
        if block:
            return block
    rewritten: set[Splice] = set()
    for state in change.states:
        splices = with_monkeypatch(file.source, test, state, file.speller)
        if not splices:
            raise CannotEdit(f"{test.name} has no plain statement that sets {state.name}")
        rewritten.update(splices)
    return [*rewritten, *_ask_for_monkeypatch(file.source, test)]


def _restore_after_test(file: PolluterFile, test: Function, recipes: Sequence[Recipe]) -> list[Splice]:
    lines = [recipe.monkeypatch for recipe in recipes if recipe.monkeypatch]
    if len(lines) == len(recipes):
        return [file.add_at_top(test, lines), *_ask_for_monkeypatch(file.source, test)]

    name = _fixture_name(recipes)
    splices = []
    if not definition_named(file.tree.body, name):  # the change to another test may have added it
        splices.append(_add_fixture(file, recipes, RestoreScope.TEST, classes=()))
    mark = file.speller.spell("pytest", "mark.usefixtures")
    return [*splices, file.add_decorator(test, f'@{mark}("{name}")')]


def _ask_for_monkeypatch(source: SourceFile, test: Function) -> list[Splice]:
    if "monkeypatch" in parameter_names(test):
        return []
    # A parameter with a default is no fixture, and `mock.patch` fills the first ones.
    positional = [*test.args.posonlyargs, *test.args.args]
    required = positional[: len(positional) - len(test.args.defaults)]
    if required:
        last = required[-1]
        assert last.end_lineno and last.end_col_offset
        end = source.offset(last.end_lineno, last.end_col_offset)
        return [Splice(end, end, ", monkeypatch")]
    start = source.text.index("(", source.offset(test.lineno, test.col_offset)) + 1
    return [Splice(start, start, "monkeypatch, " if parameter_names(test) else "monkeypatch")]


def _add_fixture(file: PolluterFile, recipes: Sequence[Recipe], scope: RestoreScope, classes: Sequence[str]) -> Splice:
    owner = find_definition(file.tree, classes) if classes else file.tree
    name = _fixture_name(recipes)
    if definition_named(owner.body, name):
        raise CannotEdit(f"the name {name} is taken")
    decorator = f"@{file.speller.spell('pytest', 'fixture')}{_FIXTURE_OPTIONS[scope]}"
    parameters = "self" if classes else ""
    return file.add_function(owner, [decorator, f"def {name}({parameters}):"], _fixture_body(recipes, file.step))


def _fixture_body(recipes: Sequence[Recipe], step: str) -> list[str]:
    saved_words = [recipe.word for recipe in recipes if recipe.save]
    if len(set(saved_words)) < len(saved_words):  # one would be given the other's value
        raise CannotEdit("two of the variables have one name")
    saving = [line for recipe in recipes for line in recipe.save]
    restoring = [line for recipe in recipes for line in recipe.restore]
    contexts = [recipe.context for recipe in recipes if recipe.context]
    if contexts:
        return [*saving, f"with {', '.join(contexts)}:", f"{step}yield", *restoring]
    return [*saving, "yield", *restoring]


def _fixture_name(recipes: Sequence[Recipe]) -> str:
    words = [recipe.word for recipe in recipes]
    if len(words) > 2:
        return "state_restored"
    return f"{'_and_'.join(words)}_restored"
