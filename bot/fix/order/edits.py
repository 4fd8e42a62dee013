"""Edits a polluter so that it puts back the state that it changes, whether it passes or fails."""

from collections import defaultdict
from collections.abc import Sequence

from bot.fix.order.model import RestoreChange
from bot.fix.order.polluter_file import PolluterFile
from bot.fix.order.pytest_edits import edit_for_pytest
from bot.fix.order.unittest_edits import edit_for_unittest
from bot.fix.tolerances.find.indexed_modules import Reader
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.imports import CannotImport, add_import
from bot.sourcecode.python import names_in, parse
from bot.sourcecode.soundness import harm_done
from bot.sourcecode.text import decode_source, splice


def apply_restores(read: Reader, changes: Sequence[RestoreChange]) -> dict[str, bytes]:
    """Returns the changed files, whole."""
    by_file = defaultdict(list)
    for change in changes:
        by_file[change.file].append(change)
    return {file: _edited_file(read, file, changes_in_file) for file, changes_in_file in by_file.items()}


def _edited_file(read: Reader, file: str, changes: Sequence[RestoreChange]) -> bytes:
    if not file.endswith(".py"):
        raise CannotEdit(f"{file} is not a Python file")
    source = decode_source(read(file), file)
    text = source.text
    try:
        for change in changes:
            text = _with_change(text, change)
    except SyntaxError as error:
        raise CannotEdit(f"{file} cannot be edited: {error}") from error
    if harm := harm_done(source.text, text):
        raise CannotEdit(f"{file} cannot be edited: {harm}")
    return source.encode(text)


def _with_change(text: str, change: RestoreChange, late_imports: Sequence[str] = ()) -> str:
    file = PolluterFile(text, late_imports)
    edit = edit_for_unittest if change.unittest else edit_for_pytest
    edited = splice(text, edit(file, change))

    used_names = names_in(parse(edited))
    for statement in file.speller.missing_imports:
        is_used = statement.split()[-1] in used_names  # or only a recipe's other forms need it
        if not is_used or statement in late_imports:
            continue
        try:
            edited = add_import(edited, statement)
        except CannotImport:  # the file puts that import off, so the new code has to as well
            return _with_change(text, change, [*late_imports, statement])
    return edited
