"""Adds a `GTEST_SKIP()` under `#ifdef` to a GoogleTest. The prefix `DISABLED_` is never used: it skips everywhere."""

import json
import re

from bot.skips.edit.insertion import insert_after_line
from bot.skips.idioms.gtest import GoogleTestFile, id_of
from bot.skips.model import EVERYWHERE
from bot.skips.project import FileSkips, SkipProject
from bot.skips.vocabulary import PredicateName
from bot.sourcecode.cuts import Cuts
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.text import SourceFile, splice

_USUAL_MACROS = {"windows": "_WIN32", "macos": "__APPLE__", "linux": "__linux__", "arm": "__aarch64__"}
_TESTED_MACRO = re.compile(r"#\s*(?:ifn?def\s+|if\s+defined\W+)(\w+)")


def add_to_gtest(
    project: SkipProject, file: str, contents: FileSkips, name: str, platform: str, reason: str
) -> dict[str, str]:
    """Gives the file's new text, or nothing if the test is skipped already. `name` is `Suite::Name` or `Suite.Name`."""
    source = contents.source
    name = name.replace(".", "::")
    tests = [test for test in GoogleTestFile(source, project.side_effects).tests if id_of(test) == name]
    if len(tests) != 1:
        raise CannotEdit(f"{file} does not have just one TEST for {name}: name it as FILE::Suite::Name, with no case")
    for location in contents.locations.values():
        if location.platform == platform and location.tests == (name,) and not location.is_capability:
            return {}
    body_start = tests[0].end()
    if not Cuts(source, contents.comment_mark).ends_line(body_start):
        raise CannotEdit(f"{name} is written on one line: give its body a line of its own first")

    brace_line = source.line_at(body_start - 1)
    lines = [f"{_indent_after(source, brace_line)}GTEST_SKIP() << {json.dumps(reason, ensure_ascii=False)};"]
    if platform != EVERYWHERE:
        lines = [f"#ifdef {_macro(project, source, platform)}", *lines, "#endif"]
    return {file: splice(source.text, [insert_after_line(source, brace_line, lines)])}


def _indent_after(source: SourceFile, line: int) -> str:
    """Gives the indentation of the next line of code, or two spaces if that has none."""
    for text in source.lines[line:]:
        if text.strip() and not text.startswith("#"):
            return text.removesuffix(text.lstrip()) or "  "
    return "  "


def _macro(project: SkipProject, source: SourceFile, platform: str) -> str:
    """Chooses the platform's macro: that of the settings, else one that the file tests, else the usual one."""
    for name, spellings in project.settings.skips.platforms.items():
        if spellings.macro and project.vocabulary.family(name) == platform:
            return spellings.macro
    for tested in _TESTED_MACRO.finditer(source.text):
        if project.vocabulary.predicate(tested[1]) == PredicateName(platform):
            return tested[1]
    if platform in _USUAL_MACROS:
        return _USUAL_MACROS[platform]
    raise CannotEdit(f"cannot tell which macro means {platform} here: set macro under [skips.platforms.{platform}]")
