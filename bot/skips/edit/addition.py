"""Adds the narrowest skip, in the project's own idiom.

Removing it again gives back a file that behaves as before. The bytes are the same too, but for three leftovers: columns
padded into a row stay, a new `skips=()` stays, and an unused import that the skip came to use may go.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from bot.settings.load import Settings
from bot.skips.analysis.locations import UNCONDITIONAL
from bot.skips.edit.add_to_gtest import add_to_gtest
from bot.skips.edit.add_to_list import add_to_list
from bot.skips.edit.add_to_table import TableEntry, add_to_entry
from bot.skips.edit.add_to_test import add_to_test
from bot.skips.edit.generated_tests import find_target
from bot.skips.edit.idiom_writer import IdiomWriter
from bot.skips.edit.insertion import PythonEdit
from bot.skips.edit.name_checks import wrong_name
from bot.skips.listing import why_unread
from bot.skips.model import Effect, Idiom
from bot.skips.project import FileSkips, SkipProject
from bot.skips.vocabulary import parse_condition
from bot.sourcecode import cpp
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.imports import CannotImport, add_import
from bot.sourcecode.modules import UNREADABLE, Module, Modules
from bot.sourcecode.python import Import, names_in, parse
from bot.sourcecode.scopes import imported
from bot.sourcecode.soundness import harm_done
from bot.sourcecode.text import SourceFile, splice
from collectors.test_ids import parameters_of, without_parameters

MAX_REASON = 1000

_FILE_AND_LINE = re.compile(r"(?P<file>.+):(?P<line>\d{1,9})")


@dataclass(frozen=True)
class Narrowing:
    """What the options of `skips add` say, beyond the test's name, of where the skip goes."""

    when: str | None = None  # a Python condition that singles out some cases
    entry: TableEntry = TableEntry()  # noqa: RUF009 (it is frozen)
    skip_list: str | None = None  # the list to add the test to, in place of an edit to its source


def add_skip(
    root: Path, test: str, platform: str, reason: str, settings: Settings, narrowing: Narrowing | None = None
) -> dict[str, str]:
    """Gives the new text of the file that changes, or nothing if the test is skipped already.

    `test` is `FILE::Class::test[case]`, or `FILE:LINE` for a table's entry.
    """
    narrowing = narrowing or Narrowing()
    reason = _checked_reason(reason)
    project = SkipProject(root, settings)
    family = project.vocabulary.family(platform)
    if narrowing.skip_list:
        contents = _read(project, narrowing.skip_list)
        return add_to_list(narrowing.skip_list, contents, test, family, reason, project.vocabulary)

    file, *names = without_parameters(test).split("::")
    entry_place = _FILE_AND_LINE.fullmatch(file)
    if entry_place:
        file = entry_place["file"]
    elif not names:
        raise CannotEdit(f"a skip on all of {file} would hide too much: name one test, as FILE::Class::test")
    contents = _read(project, file)
    if file.endswith(cpp.SUFFIXES):
        return add_to_gtest(project, file, contents, "::".join(names), family, reason)
    if contents.module is None:
        raise CannotEdit(f"{file} is neither Python nor C++: to add a test to a skip list, use --list")

    writer = IdiomWriter(project, contents.module, platform, reason)
    if entry_place:
        edit = add_to_entry(writer, int(entry_place["line"]), narrowing.entry)
        return _checked_edit(writer, edit, parameters=set())

    case = parameters_of(test) if "[" in test else None
    target = find_target(contents.module, names, case)
    if _is_skipped(contents, family, "::".join(names)):
        return {}
    edit = add_to_test(writer, target, narrowing.when)
    parameters = {"self", *target.parameters}
    if narrowing.when:
        parameters |= names_in(parse_condition(narrowing.when))
    return _checked_edit(writer, edit, parameters - writer.module_names)


def _checked_reason(reason: str) -> str:
    """Puts a reason on one line, as it may become a comment."""
    printable = "".join(character if character.isprintable() else " " for character in reason)
    reason = " ".join(printable.split())
    if not 0 < len(reason) <= MAX_REASON:
        raise CannotEdit(f"give a reason of 1 to {MAX_REASON:,} characters, with the issue's URL if there is one")
    return reason


def _read(project: SkipProject, file: str) -> FileSkips:
    path = project.root / file
    if not path.resolve().is_relative_to(project.root.resolve()) or not path.is_file():
        raise CannotEdit(f"{file} is no file of this project: name the test as FILE::Class::test")
    try:
        return project.read(file)
    except UNREADABLE as error:
        raise CannotEdit(f"cannot read {file}: {why_unread(error)}") from error


def _is_skipped(contents: FileSkips, platform: str, test: str) -> bool:
    """Whether a decorator is sure to skip the test on all of the platform."""
    for skip, location in contents.locations.items():
        if skip.platform != platform or test not in skip.tests:
            continue
        if skip.idiom is not Idiom.DECORATOR or skip.effect is not Effect.SKIP:
            continue
        condition, _, _ = skip.code.partition(",")
        holds_only_sometimes = location.is_capability or " and " in condition
        if not holds_only_sometimes and skip.refusal in (None, UNCONDITIONAL):
            return True
    return False


def _checked_edit(writer: IdiomWriter, edit: PythonEdit, parameters: set[str]) -> dict[str, str]:
    """Makes an edit and adds its imports. `parameters` are the names that it may take from the test, not the module."""
    module = writer.module
    new_code = edit.splice.new
    if not new_code:
        return {}
    text = splice(module.source.text, [edit.splice])
    try:
        parse(text)
        for statement in edit.imports:
            _check_against_stars(statement, module, writer.project.modules)
            text = add_import(text, statement)
        edited = Module(module.file, SourceFile(text))
    except SyntaxError as error:
        raise CannotEdit(f"the skip would break {module.file} ({error.msg}): add it by hand") from error
    except CannotImport as error:
        raise CannotEdit(f"in {module.file}, {error}") from error

    # The imports have moved the new code on, by no more than the file has grown.
    growth = len(text) - len(module.source.text)
    start = text.rindex(new_code, edit.splice.start, edit.splice.start + growth)
    problem = wrong_name(edited, start, start + len(new_code), parameters) or harm_done(module.source.text, text)
    if problem:
        raise CannotEdit(f"the skip would break {module.file}, as {problem}: add it by hand")
    module.source.encode(text)  # refuses a character that the file's encoding lacks
    return {module.file: text}


def _check_against_stars(statement: str, module: Module, modules: Modules) -> None:
    """Refuses a new import that would take a name from under an `import *`, or lose it to one."""
    node = parse(statement).body[0]
    if not isinstance(node, Import):
        raise SyntaxError(f"{statement!r} is no import")
    if not module.stars:
        return
    for alias in node.names:
        name, origin = imported(node, alias)
        if name in module.names:
            continue
        if from_stars := modules.from_stars(module, name):
            is_same_import = all(meaning.binder.value == origin for meaning in from_stars)
            may_differ = not is_same_import and from_stars != modules.imported_by(module, origin)
        else:
            # If the file uses the name already, it comes from a module outside the project.
            may_differ = name in names_in(module.tree) and name not in ("sys", "pytest", "unittest")
        if may_differ:
            raise CannotImport(f"{name} may mean something else, through `import *`: add the skip by hand")
