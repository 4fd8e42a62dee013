"""Adding a skip: the narrowest one, in the project's own idiom, such that removing it gives back the same bytes."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

from bot.settings.load import Settings
from bot.skips.analysis.conditions import ConditionEdit
from bot.skips.analysis.locations import UNCONDITIONAL
from bot.skips.analysis.marks import MarkForm
from bot.skips.analysis.stops import stopper
from bot.skips.analysis.syntax import Elements, keyword, last_line, last_name
from bot.skips.edit.add_to_table import Edit, TableEntry, add_to_entry, add_to_gtest, add_to_list, append_to
from bot.skips.edit.generated_tests import SkipTarget, find_target
from bot.skips.edit.idiom_writer import IdiomWriter, SkipCode
from bot.skips.edit.name_checks import misfit
from bot.skips.idioms import gtest
from bot.skips.listing import why_unread
from bot.skips.model import EVERYWHERE, CannotEdit, Effect, Idiom
from bot.skips.project import FileSkips, SkipProject
from bot.skips.vocabulary import parse_condition
from bot.sourcecode.imports import CannotImport, add_import
from bot.sourcecode.modules import UNREADABLE, Module
from bot.sourcecode.python import Import, first_line, names_in, parameter_names, parse
from bot.sourcecode.scopes import imported
from bot.sourcecode.soundness import harm_done
from bot.sourcecode.text import SourceFile, Splice, splice

MAX_REASON = 1000
_NOTHING: Edit = (Splice(0, 0), ())


@dataclass(frozen=True)
class Narrowing:
    when: str | None = None  # a Python condition that singles out some cases
    entry: TableEntry = TableEntry()  # noqa: RUF009 (it is frozen)
    skip_list: str | None = None  # the list to add the test to, in place of an edit to its source


def add_skip(
    root: Path, test: str, platform: str, reason: str, settings: Settings, narrowing: Narrowing | None = None
) -> dict[str, str]:
    """`test` is `FILE::Class::test[case]`, or `FILE:LINE` for a table's entry. No edits: it is skipped already."""
    narrowing = narrowing or Narrowing()
    reason = " ".join("".join(one if one.isprintable() else " " for one in reason).split())
    if not 0 < len(reason) <= MAX_REASON:
        raise CannotEdit(f"give a reason of 1 to {MAX_REASON:,} characters, with the issue's URL if there is one")
    tree = SkipProject(root, settings)
    if narrowing.skip_list:
        _read(tree, narrowing.skip_list)
        return add_to_list(tree, narrowing.skip_list, test, tree.vocabulary.family(platform), reason)
    head, bracket, case = test.partition("[")
    file, *names = head.split("::")
    line = re.fullmatch(r"(.+):(\d{1,9})", file)
    file = line[1] if line else file
    if not line and not names:
        raise CannotEdit(f"a skip on all of {file} would hide too much: name one test, as FILE::Class::test")
    reading = _read(tree, file)
    if file.endswith(gtest.SUFFIXES):
        return add_to_gtest(tree, file, "::".join(names), tree.vocabulary.family(platform), reason)
    if reading.module is None:
        raise CannotEdit(f"{file} is neither Python nor C++: to add a test to a skip list, use --list")
    speller = IdiomWriter(tree, reading.module, platform, reason)
    if line:
        return _finish(speller, *add_to_entry(speller, int(line[2]), narrowing.entry), set())
    target = find_target(reading.module, names, case.removesuffix("]") if bracket else None)
    if _is_skipped(reading, speller.platform, "::".join(names)):
        return {}
    edit, imports = _add_to_test(speller, target, narrowing.when)
    parameters = {"self", *target.parameters}
    if narrowing.when:
        parameters |= names_in(parse_condition(narrowing.when))
    return _finish(speller, edit, imports, parameters - speller.module_names)


def _read(tree: SkipProject, file: str) -> FileSkips:
    if not (tree.root / file).resolve().is_relative_to(tree.root.resolve()) or not (tree.root / file).is_file():
        raise CannotEdit(f"{file} is no file of this project: name the test as FILE::Class::test")
    try:
        return tree.read(file)
    except UNREADABLE as error:
        raise CannotEdit(f"cannot read {file}: {why_unread(error)}") from error


def _is_skipped(reading: FileSkips, platform: str, test: str) -> bool:
    return any(
        (skip.platform, skip.idiom, skip.effect) == (platform, Idiom.DECORATOR, Effect.SKIP)
        and test in skip.tests
        and not site.gate
        and skip.refusal in (None, UNCONDITIONAL)
        and " and " not in skip.code.partition(",")[0]
        for skip, site in reading.sites.items()
    )


def _finish(speller: IdiomWriter, edit: Splice, imports: tuple[str, ...], parameters: set[str]) -> dict[str, str]:
    """`parameters` are the names that the edit may take from the test, and not from its module."""
    module, source = speller.module, speller.module.source
    if not edit.new:
        return {}
    text = splice(source.text, [edit])
    try:
        parse(text)
        for statement in imports:
            _check_import(speller, statement)
            text = add_import(text, statement)
        edited = Module(module.file, SourceFile(text))
    except SyntaxError as error:
        raise CannotEdit(f"the skip would break {module.file} ({error.msg}): add it by hand") from error
    except CannotImport as error:
        raise CannotEdit(f"in {module.file}, {error}") from error
    start = text.rindex(edit.new, edit.start, edit.start + len(text) - len(source.text))  # imports have moved it on
    problem = misfit(edited, start, start + len(edit.new), parameters) or harm_done(source.text, text)
    if problem:
        raise CannotEdit(f"the skip would break {module.file}, as {problem}: add it by hand")
    source.encode(text)
    return {module.file: text}


def _check_import(speller: IdiomWriter, statement: str) -> None:
    """The new import must not take a name from under an `import *`, nor lose it to one."""
    node = parse(statement).body[0]
    if not isinstance(node, Import):
        raise SyntaxError(f"{statement!r} is no import")
    module, modules = speller.module, speller.tree.modules
    for name, origin in (imported(node, alias) for alias in node.names):
        if name in module.names or not module.stars:
            continue
        given = modules.from_stars(module, name)
        meant = modules.imported_by(module, origin)
        is_same = given == meant or all(meaning.binder.value == origin for meaning in given)
        is_unknown = not given and name in names_in(module.tree) and name not in ("sys", "pytest", "unittest")
        if is_unknown or not is_same:
            raise CannotImport(f"{name} may mean something else, through `import *`: add the skip by hand")


def _add_to_test(speller: IdiomWriter, target: SkipTarget, when: str | None) -> Edit:
    source, function = speller.module.source, target.function
    with_unittest = _is_unittest(speller.module, target.owner)
    conditions = [*target.conditions, *([when] if when else [])]
    if target.param and not when and (edit := _mark_case(speller, target.param)):
        return edit
    if target.obstacle:
        raise CannotEdit(target.obstacle)
    if conditions:
        return _in_body(speller, target, conditions, with_unittest)
    is_device = speller.platform in ("rocm", "cuda", "xpu", "mps")
    for decorator in function.decorator_list:
        mark = speller.tree.marks.read(decorator, speller.module)
        if isinstance(decorator, ast.Call) and is_device and _lists_devices(decorator, mark.form if mark else None):
            first = decorator.args[0]
            devices = first if isinstance(first, Elements) else decorator
            return append_to(source, devices, speller.quoted(speller.platform)), ()
    # Outermost, where no other decorator can drop the mark; but under any that generates or converts the test.
    keeps_above = [one for one in function.decorator_list if _must_stay_above(one)]
    line = last_line(keeps_above[-1]) + 1 if keeps_above else first_line(function)
    code = speller.decorator(with_unittest, first_line(function))
    return _insert(source, line, function, [f"@{_commented(code)}"]), code.imports


def _mark_case(speller: IdiomWriter, param: ast.Call) -> Edit | None:
    """None where the case has a lone mark, which would have to become a list."""
    source, given = speller.module.source, keyword(param, "marks")
    code = speller.skip_if(with_unittest=False)
    if given is None:
        return append_to(source, param, f"marks={code.text}"), code.imports
    nodes = given.value.elts if isinstance(given.value, Elements) else [given.value]
    marks = filter(None, (speller.tree.marks.read(node, speller.module) for node in nodes))
    if any(mark.effect is Effect.SKIP and mark.fates.get(speller.platform) == ConditionEdit() for mark in marks):
        return _NOTHING
    return (append_to(source, given.value, code.text), code.imports) if isinstance(given.value, Elements) else None


def _lists_devices(decorator: ast.Call, form: MarkForm | None) -> bool:
    is_plain = not decorator.keywords and bool(decorator.args)
    return is_plain and (form is MarkForm.DEVICES or last_name(decorator) == "skip_on_devices")


def _must_stay_above(decorator: ast.expr) -> bool:
    return last_name(decorator) in (
        "staticmethod",
        "classmethod",
        "expand",
        "parameters",
        "named_parameters",
        "product",
    )


def _commented(code: SkipCode) -> str:
    return f"{code.text}  # {code.comment}" if code.comment else code.text


def _is_unittest(module: Module, owner: ast.ClassDef | None) -> bool:
    """unittest's skips work under both runners, so a class whose bases we cannot see gets those."""
    if owner is None or not any(last_name(base) != "object" for base in owner.bases):
        return False
    return any("TestCase" in ast.unparse(base) for base in owner.bases) or "pytest" not in module.names


def _in_body(speller: IdiomWriter, target: SkipTarget, conditions: list[str], with_unittest: bool) -> Edit:
    source, function = speller.module.source, target.function
    predicate = SkipCode("") if speller.platform == EVERYWHERE else speller.predicate()
    operands = []
    for condition in filter(None, [predicate.text, *conditions]):
        node = parse_condition(condition)
        text = condition if condition is predicate.text else ast.unparse(node)
        operands.append(f"({text})" if isinstance(node, ast.BoolOp | ast.IfExp | ast.NamedExpr | ast.Lambda) else text)
    is_method = with_unittest and any("TestCase" in ast.unparse(one) for one in getattr(target.owner, "bases", ()))
    is_method = is_method and parameter_names(function)[:1] == ["self"]
    library = SkipCode("self") if is_method else speller.library("unittest" if with_unittest else "pytest")
    call = "{}.skipTest" if is_method else "raise {}.SkipTest" if with_unittest else "{}.skip"
    first = function.body[0]
    outer, inner = (source.lines[one.lineno - 1][: one.col_offset] for one in (function, first))
    if inner.strip():
        raise CannotEdit(f"{function.name} is written on one line: give its body a line of its own first")
    line = first_line(first)
    if ast.get_docstring(function) is not None:
        line = last_line(first) + 1
    else:
        while source.lines[line - 2].lstrip().startswith("#"):  # a comment stays with its statement
            line -= 1
    header = f"if {' and '.join(operands)}:"
    skips = (one for one in function.body if isinstance(one, ast.If) and stopper(one.body[0], speller.module))
    if any(source.code(one).startswith(header) for one in skips):
        return _NOTHING
    stop = f"{inner[len(outer) :]}{call.format(library.text)}({speller.quoted(speller.reason)})"
    return _insert(source, line, first, [header, stop]), predicate.imports + library.imports


def _insert(source: SourceFile, line: int, beside: ast.stmt, lines: list[str]) -> Splice:
    indent, at = source.lines[beside.lineno - 1][: beside.col_offset], source.line_starts[line - 1]
    text = "".join(indent + one + source.newline for one in lines)
    if not source.lines[line - 2].endswith(("\n", "\r")) and line > 1:
        text = source.newline + text.rstrip("\r\n")
    return Splice(at, at, text)
