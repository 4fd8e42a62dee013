"""Adding a skip to something other than a Python test: a table's entry, a skip list, a GoogleTest."""

import ast
import json
import re
from dataclasses import dataclass

from bot.skips.analysis.syntax import Elements, keyword, last_name, members, series_of, text_of
from bot.skips.edit.idiom_writer import IdiomWriter
from bot.skips.idioms import gtest
from bot.skips.idioms.table_rows import FIXED_LENGTH, ROW_STRING, entry_name, rows_of_fixed_length
from bot.skips.idioms.text_lists import YAML_ENTRY, is_test_id, json_tree, list_platforms
from bot.skips.model import EVERYWHERE, CannotEdit, Idiom
from bot.skips.project import SkipProject
from bot.sourcecode.cuts import Cuts
from bot.sourcecode.text import SourceFile, Splice, read_source, splice

Edit = tuple[Splice, tuple[str, ...]]  # and the imports that it needs

_MACROS = {"windows": "_WIN32", "macos": "__APPLE__", "linux": "__linux__", "arm": "__aarch64__"}


@dataclass(frozen=True)
class TableEntry:
    """Which of the tests that a table's entry generates."""

    test: str | None = None  # Class::test
    device: str | None = None
    dtype: str | None = None


def append_to(source: SourceFile, container: Elements | ast.Call | ast.Dict, item: str, comment: str = "") -> Splice:
    """On a line of its own if the last item has one. A comment needs that."""
    cuts = Cuts(source)
    end = source.span(container)[1] - 1
    if members(container):
        series = series_of(source, container)
        (start, end), trails = series.items[-1], len(series.separators) == len(series.items)
        if trails and cuts.starts_line(start) and cuts.ends_line(series.separators[-1][1]):
            indent = source.text[source.line_starts[cuts.line_of(start) - 1] : start]
            at = source.line_starts[cuts.line_of(series.separators[-1][0])]
            return Splice(at, at, f"{indent}{item},{f'  # {comment}' if comment else ''}{source.newline}")
        return Splice(end, end, f", {item}")
    return Splice(end, end, f"{item}," if isinstance(container, ast.Tuple) else item)


def add_to_entry(speller: IdiomWriter, line: int, entry: TableEntry) -> Edit:
    nodes = (node for node in ast.walk(speller.module.tree) if getattr(node, "lineno", 0) == line)
    for node in nodes:
        if isinstance(node, ast.Tuple) and entry_name(node):
            return _row(speller, node, entry), ()
        if isinstance(node, ast.Dict) or (isinstance(node, ast.Call) and last_name(node) == "dict"):
            return _flag(speller, node)
        if isinstance(node, ast.Call) and last_name(node).endswith("Info") and last_name(node) != "DecorateInfo":
            return _operator(speller, node, entry)
    raise CannotEdit(
        f"no row, dict or OpInfo begins at {speller.module.file}:{line}: name a test as FILE::Class::test. "
        "A block list holds whole files, so one test never goes there"
    )


def _row(speller: IdiomWriter, row: ast.Tuple, entry: TableEntry) -> Splice:
    source, vocabulary = speller.module.source, speller.tree.vocabulary
    if not entry.dtype or not re.fullmatch(r"[\w.]+", entry.dtype):
        raise CannotEdit("a row is skipped for one type at a time: name it with --type, such as HalfTensor")
    last = row.elts[-1]
    found = ROW_STRING.fullmatch(text_of(last) or "")
    named = vocabulary.decorator(found[1]) if found else None
    if found and named and named.platforms == (speller.platform,):
        end = source.span(last)[1] - 1
        types = [one.strip() for one in found[2].split(",")] if found[2] else [entry.dtype]
        return Splice(end, end, "" if entry.dtype in types else f"{', ' if ', ' in found[2] else ','}{entry.dtype}")
    defaults = vocabulary.settings.row_defaults
    padding = defaults[len(row.elts) :]
    unknown = [one for one in padding if not one or (one.islower() and one not in speller.module.names)]
    if row in rows_of_fixed_length(speller.module):
        raise CannotEdit(FIXED_LENGTH)
    is_guess = bool(padding) and not _knows_the_slots(speller, len(defaults))
    if len(row.elts) > len(defaults) or unknown or is_guess:
        raise CannotEdit(
            "cannot tell which slot of this row holds its skip: set [skips] row_defaults, or add it by hand"
        )
    string = speller.quoted(f"skipIf{speller.platform.capitalize()}:{entry.dtype}")
    return append_to(source, row, ", ".join([*padding, string]))


def _knows_the_slots(speller: IdiomWriter, count: int) -> bool:
    """The settings describe the rows, or the file has one with its skip string where the defaults would put it."""
    if "row_defaults" in speller.tree.settings.skips.model_fields_set:
        return True
    rows = (
        node for node in ast.walk(speller.module.tree) if isinstance(node, ast.Tuple) and len(node.elts) == count + 1
    )
    strings = (ROW_STRING.fullmatch(text_of(row.elts[-1]) or "") for row in rows)
    return any(found and speller.tree.vocabulary.decorator(found[1]) for found in strings)


def _flag(speller: IdiomWriter, node: ast.Dict | ast.Call) -> Edit:
    source, predicate = speller.module.source, speller.predicate()
    flag = next(iter(speller.tree.settings.skips.flags), "test_cuda")
    negated = f"not {predicate.text}" if not re.search(r" (and|or|if) ", predicate.text) else f"not ({predicate.text})"
    keys = map(text_of, node.keys) if isinstance(node, ast.Dict) else (one.arg for one in node.keywords)
    values = node.values if isinstance(node, ast.Dict) else [one.value for one in node.keywords]
    value = dict(zip(keys, values, strict=True)).get(flag)
    if value is None:
        item = f"{speller.quoted(flag)}: {negated}" if isinstance(node, ast.Dict) else f"{flag}=({negated})"
        return append_to(source, node, item, speller.reason), predicate.imports
    end = source.span(value)[1]
    if speller.platform in speller.tree.conditions.fates(value, False, speller.module):
        return Splice(end, end), ()
    if isinstance(value, ast.IfExp) or isinstance(getattr(value, "op", None), ast.Or):
        raise CannotEdit(f"{flag} has a condition there already: add `and {negated}` by hand")
    return Splice(end, end, f" and {negated}"), predicate.imports


def _operator(speller: IdiomWriter, call: ast.Call, entry: TableEntry) -> Edit:
    owner, _, test = (entry.test or "").partition("::")
    if not (owner and test and entry.device and entry.dtype and re.fullmatch(r"[\w.]+", entry.dtype)):
        raise CannotEdit("what a DecorateInfo leaves out means all: give --test Class::test, --device and --type")
    if "DecorateInfo" not in speller.module.names:
        raise CannotEdit(f"{speller.module.file} does not import DecorateInfo: import it first")
    predicate, unittest, quoted = speller.predicate(), speller.library("unittest"), speller.quoted
    dtype = entry.dtype if "." in entry.dtype else f"torch.{entry.dtype}"
    if any(one.arg is None for one in call.keywords) and not keyword(call, "skips"):
        raise CannotEdit("its `**` argument may hold skips already: add the DecorateInfo by hand")
    item = (
        f"DecorateInfo({unittest.text}.skip({quoted(speller.reason)}), {quoted(owner)}, {quoted(test)}, "
        f"device_type={quoted(entry.device)}, dtypes=({dtype},), active_if={predicate.text})"
    )
    source, imports, skips = speller.module.source, predicate.imports + unittest.imports, keyword(call, "skips")
    if skips is None:
        return append_to(source, call, f"skips=({item},)"), imports
    if not isinstance(skips.value, Elements):
        raise CannotEdit(f"its skips are not written out in a list: add this by hand: {item}")
    return append_to(source, skips.value, item), imports


def add_to_list(tree: SkipProject, file: str, test: str, platform: str, reason: str) -> dict[str, str]:
    if file.endswith(".py"):
        raise CannotEdit("a Python block list holds whole files, matched by prefix: skip the test in its source")
    reading = tree.read(file)
    if any(skip.idiom is Idiom.DISABLED_JSON for skip in reading.sites):
        name = "{1} (__main__.{0})".format(*["", *test.split("::")][-2:])
        raise CannotEdit(f"{file} is generated from issues: open one titled `DISABLED {name}`, `Platforms: {platform}`")
    if not is_test_id(test):
        raise CannotEdit(f"{test!r} is not a test's id: give one in full, as FILE::Class::test[case]")
    own = [skip for skip in reading.sites if skip.platform == platform]
    if any(skip.tests == (test,) for skip in own):
        return {}
    if not own and list_platforms(file, tree.vocabulary) != [platform]:
        raise CannotEdit(f"{file} is not a skip list of {platform}: name it under [skips.platforms.{platform}] lists")
    source, line = reading.source, own[-1].line if own else None
    if file.lower().endswith(".json"):
        edit = _into_json(source, line, test)
    elif file.lower().endswith((".yaml", ".yml")):
        edit = _into_yaml(source, line, test, reason)
    else:
        edit = _after_line(source, len(source.lines), [f"# {reason}", test])
    return {file: splice(source.text, [edit])}


def _after_line(source: SourceFile, line: int, lines: list[str]) -> Splice:
    at, text = source.line_starts[line], "".join(one + source.newline for one in lines)
    if at and not source.text.endswith(("\n", "\r"), 0, at):
        text = source.newline + text.rstrip("\r\n")
    return Splice(at, at, text)


def _into_yaml(source: SourceFile, line: int | None, test: str, reason: str) -> Splice:
    entry = YAML_ENTRY.match(source.lines[line - 1]) if line else None
    if not entry or not line:
        raise CannotEdit("the list has no entry to put this one beside: add the first by hand")
    value = test if re.fullmatch(r"\w[\w./:-]*\w", test) and entry[2][0] not in "'\"" else json.dumps(test)
    return _after_line(source, line, [f"{entry[1]}{value}  # {reason}"])


def _into_json(source: SourceFile, line: int | None, test: str) -> Splice:
    top = json_tree(source)
    lists = [node for node in ast.walk(top) if isinstance(node, ast.List)] if top else []
    lists = [node for node in lists if any(one.lineno == line for one in node.elts) or (node is top and not line)]
    if len(lists) != 1:
        raise CannotEdit("cannot tell which list of this file the test belongs in: add it by hand")
    if lists[0].elts and Cuts(source).starts_line((span := source.span(lists[0].elts[-1]))[0]):
        indent = source.text[source.line_starts[lists[0].elts[-1].lineno - 1] : span[0]]
        return Splice(span[1], span[1], f",{source.newline}{indent}{json.dumps(test)}")
    return append_to(source, lists[0], json.dumps(test))


def add_to_gtest(tree: SkipProject, file: str, name: str, platform: str, reason: str) -> dict[str, str]:
    """Never the DISABLED_ prefix, which skips everywhere."""
    source = read_source(tree.root / file)
    reader = gtest.GoogleTests(source, tree.effects)
    name = name.replace(".", "::")
    tests = [test for test in reader.tests if gtest.name_of(test) == name]
    if len(tests) != 1:
        raise CannotEdit(f"{file} does not have just one TEST for {name}: name it as FILE::Suite::Name, with no case")
    if any(site.platform == platform and site.tests == (name,) and not site.gate for site in reader.sites()):
        return {}
    cuts = Cuts(source, "//")
    if not cuts.ends_line(tests[0].end()):
        raise CannotEdit(f"{name} is written on one line: give its body a line of its own first")
    line = cuts.line_of(tests[0].end() - 1)
    body = (one for one in source.lines[line:] if one.strip() and not one.startswith("#"))
    following = next(body, "")
    indent = following[: len(following) - len(following.lstrip())] or "  "
    skip = f"{indent}GTEST_SKIP() << {json.dumps(reason, ensure_ascii=False)};"
    lines = [skip] if platform == EVERYWHERE else [f"#ifdef {_macro(tree, source, platform)}", skip, "#endif"]
    return {file: splice(source.text, [_after_line(source, line, lines)])}


def _macro(tree: SkipProject, source: SourceFile, platform: str) -> str:
    for key, spellings in tree.settings.skips.platforms.items():
        if spellings.macro and tree.vocabulary.family(key) == platform:
            return spellings.macro
    for name in re.findall(r"#\s*(?:ifn?def\s+|if\s+defined\W+)(\w+)", source.text):
        if tree.vocabulary.predicate(name) == (platform, False):
            return str(name)
    if platform in _MACROS:
        return _MACROS[platform]
    raise CannotEdit(f"cannot tell which macro means {platform} here: set macro under [skips.platforms.{platform}]")
