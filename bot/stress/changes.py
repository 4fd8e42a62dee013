"""Which tests a branch added or changed, uncommitted work included.

Syntax trees are compared, so comments and layout count for nothing. A test has also changed when something that it
uses in its own file has: a helper, a fixture, a table, its class's set-up.
"""

import ast
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.sourcecode.python import parse
from bot.support.git import GitError, git
from bot.trials.selection import without_parameters
from collectors.errors import UserError

_TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_(?:unit)?tests?)\.py$")
_SET_UP = re.compile(r"(?:async)?(?:set_?up|tear_?down)|pytestmark$|pytest_generate_tests$|__init__$", re.IGNORECASE)
_EVERYTHING = ""  # stands for the code that all the tests of a module or class depend on

Key = tuple[str, str]  # a class, or "" at the top of the module; and a name in it


@dataclass(frozen=True, slots=True)
class FileChange:
    """`changed` is None when all of the file's tests are."""

    changed: frozenset[Key] | None = None
    defined: frozenset[Key] = frozenset()

    def touches(self, test: str) -> bool:
        if self.changed is None or ("", _EVERYTHING) in self.changed:
            return True
        _, *classes, function = without_parameters(test).split("::")
        # Decorators make names longer: TestOps::test_sum is collected as TestOpsCPU::test_sum_cpu_float32.
        owner = _longest_prefix(classes[0], {owner for owner, _ in self.defined}) if classes else ""
        if (owner, _EVERYTHING) in self.changed:
            return True
        candidates = {key for key in self.defined if key[1] and function.startswith(key[1])}
        candidates = {key for key in candidates if key[0] == owner} or candidates  # or else it is inherited
        name = _longest_prefix(function, {name for _, name in candidates})
        return any(key in self.changed for key in candidates if key[1] == name)


def changed_files(folder: Path, base: str) -> dict[str, FileChange]:
    """The files of tests that differ from where this branch left `base`, by their paths from the folder."""
    try:
        top = Path(git(folder, "rev-parse", "--show-toplevel"))
        fork = git(top, "merge-base", "--end-of-options", base, "HEAD")
    except GitError as error:
        raise UserError(
            f"cannot tell where this branch left {base}. {str(error).strip(': ')}. Check the name; "
            "a shallow clone needs more history (git fetch --unshallow, or fetch-depth: 0 on Actions)"
        ) from error
    old_names: dict[str, str | None] = dict.fromkeys(git(top, "ls-files", "-zo", "--exclude-standard").split("\0"))
    fields = iter(git(top, "diff", "-z", "-M", "--name-status", "--diff-filter=AMR", fork, "--").split("\0"))
    for status, name in zip(fields, fields, strict=False):
        old_names[next(fields) if status.startswith("R") else name] = None if status == "A" else name
    changes = {}
    for name, old_name in sorted(old_names.items()):
        if _TEST_FILE.search(name) and (top / name).is_file():
            old = git(top, "cat-file", "blob", f"{fork}:{old_name}") if old_name else None
            change = FileChange() if old is None else compare(os.fsencode(old), (top / name).read_bytes())
            if change.changed != frozenset():
                changes[os.path.relpath(top / name, folder)] = change
    return changes


def compare(old: bytes, new: bytes) -> FileChange:
    try:
        before, after = _units(old), _units(new)
    except (SyntaxError, ValueError, RecursionError):  # perhaps only too new for this Python: the tests' own will say
        return FileChange()
    changed = {key for key in before | after if _dump(before.get(key, ())) != _dump(after.get(key, ()))}
    uses = {key: set(_names_used(nodes)) for key, nodes in after.items()}
    # A module's closing `instantiate(TestOps)` or `main()` would otherwise tie every test to every other.
    uses.pop(("", _EVERYTHING), None)
    while True:
        names = {name or owner for owner, name in changed}
        if not (more := {key for key, used in uses.items() if key not in changed and used & names}):
            break
        changed |= more
    for owner, name in list(changed):
        if _SET_UP.match(name) or "autouse" in uses.get((owner, name), ()):
            changed.add((owner, _EVERYTHING))
    # A class depends on its bases' set-up, which `uses` shows only now that it is known to have changed.
    for _ in after:
        bases = {owner for owner, name in changed if owner and not name}
        if not (more := {key for key, used in uses.items() if not key[1] and used & bases} - changed):
            break
        changed |= more
    return FileChange(frozenset(changed), frozenset(after))


def _units(source: bytes) -> dict[Key, list[ast.AST]]:
    units: dict[Key, list[ast.AST]] = {}
    for key, node in _split(parse(source).body, ""):
        units.setdefault(key, []).append(node)
    return units


def _split(body: Sequence[ast.stmt], owner: str) -> Iterator[tuple[Key, ast.AST]]:
    for node in body:
        match node:
            case ast.ClassDef():
                header = (*node.bases, *node.keywords, *node.decorator_list, ast.Pass())
                yield from (((owner or node.name, _EVERYTHING), part) for part in header)
                yield from _split(node.body, owner or node.name)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                yield (owner, name), node
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                yield (owner, name), node
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    source = ast.Constant(f"{getattr(node, 'module', '')} {alias.name}")
                    yield (owner, alias.asname or alias.name.partition(".")[0]), source
            case ast.Expr(ast.Constant()) | ast.If(ast.Compare(ast.Name("__name__"))):
                pass
            case _:
                yield (owner, _EVERYTHING), node


def _dump(nodes: Sequence[ast.AST]) -> list[str]:
    return [ast.dump(node) for node in nodes]


def _names_used(nodes: Sequence[ast.AST]) -> Iterator[str]:
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        match node:
            case ast.Name(name) | ast.Attribute(attr=name) | ast.arg(name):
                yield name
            case ast.keyword(str(text)) | ast.Constant(str(text)) if text:  # `autouse=`, and fixtures asked for by name
                yield text


def _longest_prefix(text: str, candidates: set[str]) -> str:
    return max((each for each in candidates if text.startswith(each)), key=len, default="")
