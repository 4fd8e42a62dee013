"""Adds a test to a skip list in text, YAML or JSON. A JSON list keeps no reason."""

import ast
import json
import re

from bot.skips.analysis.list_files import is_test_id
from bot.skips.edit.insertion import append_to, insert_after_line, insert_at, text_before
from bot.skips.idioms.base import ListIdiom
from bot.skips.idioms.json_lists import JsonList, json_tree
from bot.skips.idioms.registry import file_idiom
from bot.skips.idioms.yaml_lists import YAML_ENTRY, YamlList
from bot.skips.model import Idiom
from bot.skips.project import FileSkips
from bot.skips.vocabulary import Vocabulary
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.text import SourceFile, Splice, splice
from collectors.test_ids import holder_of, own_name

_PLAIN_YAML = re.compile(r"\w[\w./:-]*\w")  # needs no quotes


def add_to_list(
    file: str, contents: FileSkips, test: str, platform: str, reason: str, vocabulary: Vocabulary
) -> dict[str, str]:
    """Gives the list's new text, or nothing if it has the test already."""
    if file.endswith(".py"):
        raise CannotEdit("a Python block list holds whole files, matched by prefix: skip the test in its source")
    if any(skip.idiom is Idiom.DISABLED_JSON for skip in contents.locations):
        title = f"DISABLED {own_name(test)} (__main__.{own_name(holder_of(test))})"
        raise CannotEdit(f"{file} is generated from issues: open one titled `{title}`, `Platforms: {platform}`")
    if not is_test_id(test):
        raise CannotEdit(f"{test!r} is not a test's id: give one in full, as FILE::Class::test[case]")
    entries = [skip for skip in contents.locations if skip.platform == platform]
    if any(entry.tests == (test,) for entry in entries):
        return {}
    if not entries and not _is_list_of(platform, file, vocabulary):
        raise CannotEdit(f"{file} is not a skip list of {platform}: name it under [skips.platforms.{platform}] lists")

    source = contents.source
    last_entry_line = entries[-1].line if entries else None
    if JsonList.has_suffix(file):
        edit = _into_json(source, last_entry_line, test)
    elif YamlList.has_suffix(file):
        edit = _into_yaml(source, last_entry_line, test, reason)
    else:
        edit = insert_after_line(source, len(source.lines), [f"# {reason}", test])
    return {file: splice(source.text, [edit])}


def _is_list_of(platform: str, file: str, vocabulary: Vocabulary) -> bool:
    idiom = file_idiom(file)
    return issubclass(idiom, ListIdiom) and idiom.platforms_of(file, vocabulary) == [platform]


def _into_yaml(source: SourceFile, last_entry_line: int | None, test: str, reason: str) -> Splice:
    """Adds an entry after the platform's last, and spells it like that one."""
    neighbour = YAML_ENTRY.match(source.lines[last_entry_line - 1]) if last_entry_line else None
    if neighbour is None or last_entry_line is None:
        raise CannotEdit("the list has no entry to put this one beside: add the first by hand")
    needs_quotes = neighbour["value"].startswith(("'", '"')) or not _PLAIN_YAML.fullmatch(test)
    value = json.dumps(test) if needs_quotes else test
    return insert_after_line(source, last_entry_line, [f"{neighbour['dash']}{value}  # {reason}"])


def _into_json(source: SourceFile, last_entry_line: int | None, test: str) -> Splice:
    arrays = _candidate_arrays(json_tree(source), last_entry_line)
    if len(arrays) != 1:
        raise CannotEdit("cannot tell which list of this file the test belongs in: add it by hand")
    (array,) = arrays
    if array.elts:
        start, end = source.span(array.elts[-1])
        indent = text_before(source, start)
        if not indent.strip():  # each element has a line of its own
            return insert_at(end, f",{source.newline}{indent}{json.dumps(test)}")
    return append_to(source, array, json.dumps(test))


def _candidate_arrays(document: ast.expr | None, last_entry_line: int | None) -> list[ast.List]:
    """Lists the arrays that have the platform's last entry. With no entry yet, the whole file must be the array."""
    if document is None:
        return []
    if last_entry_line is None:
        return [document] if isinstance(document, ast.List) else []
    arrays = [node for node in ast.walk(document) if isinstance(node, ast.List)]
    return [array for array in arrays if any(element.lineno == last_entry_line for element in array.elts)]
