"""Reads a change for what no run here can show: a retry that trials turn off, or a skip that only CI would take."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.sourcecode.python import is_docstring
from bot.verify.difference import ChangedFile
from bot.verify.model import Objection, hidden
from collectors.test_ids import classes_of, file_of, function_name

_RETRY = re.compile(r"mark\.flaky|@(?:\w+\.)*flaky\b|--reruns|--force-flaky|--retries|^\s*reruns\s*=", re.MULTILINE)
_SKIP = re.compile(r"(?:mark|pytest|unittest)\.(?:skip|xfail)|@(?:\w+\.)*(?:skip|xfail|expectedFailure)|\.skipTest\(")
_HASH_SEED = re.compile(r"PYTHONHASHSEED(?!\W*random)")
_SEEDING = r"(?:(?:seed|default_rng|Random\w*|SeedSequence|PCG64|MT19937|Philox|Key)\(|(?:seed|random_state) ?= ?)"
_ANY_SEED = re.compile(_SEEDING + r"(?!\)|None)", re.IGNORECASE)
_LITERAL_SEED = re.compile(_SEEDING + r"\[?\d+", re.IGNORECASE)
_MOCK = re.compile(r"setattr\(|\bpatch(?:\.\w+)?\(|^\s*(?!self\.)\w+(?:\.\w+)+ = ", re.MULTILINE)
_SETS_UP_CI = re.compile(r"\.(?:ini|cfg|toml|ya?ml|sh|env)$|(?:^|/)(?:Makefile|Jenkinsfile|Dockerfile|noxfile\.py)$")


@dataclass(frozen=True)
class _Excerpt:
    """The part of a changed file that can bear on one test, with no comments."""

    file: ChangedFile
    old: str
    new: str
    holds_test: bool

    def adds(self, sign: re.Pattern[str]) -> bool:
        return len(sign.findall(self.new)) > len(sign.findall(self.old))


class Signs:
    """What the text of a change says about one test."""

    def __init__(self, files: Sequence[ChangedFile], folder: Path, test: str) -> None:
        test_path = (folder / file_of(test)).resolve()
        self._excerpts = []
        for file in files:
            if file.is_python:
                read = _reader_of_python(test if file.path == test_path else None)
            elif _SETS_UP_CI.search(file.name):
                read = _without_comments
            else:
                continue
            self._excerpts.append(_Excerpt(file, read(file.old or b""), read(file.new or b""), file.path == test_path))

    @property
    def changes_test(self) -> bool:
        """Whether the test, its fixtures or its helpers have changed, and not just the code under test."""
        return any(excerpt.file.is_test_code and excerpt.old != excerpt.new for excerpt in self._excerpts)

    @property
    def adds_seed(self) -> bool:
        """Whether it seeds something. The code under test may pass its caller's seed on, which does not count."""
        python = [excerpt for excerpt in self._excerpts if excerpt.file.is_python]
        return any(excerpt.adds(_ANY_SEED if excerpt.file.is_test_code else _LITERAL_SEED) for excerpt in python)

    @property
    def changes_seed(self) -> bool:
        return any(
            _LITERAL_SEED.findall(excerpt.old) != _LITERAL_SEED.findall(excerpt.new) for excerpt in self._excerpts
        )

    @property
    def adds_mock(self) -> bool:
        return any(excerpt.file.is_test_code and excerpt.adds(_MOCK) for excerpt in self._excerpts)

    def find_cover_up(self) -> Objection | None:
        for excerpt in self._excerpts:
            name = excerpt.file.name
            if excerpt.adds(_RETRY):
                reason = f"The change to {name} has the test retried when it fails."
                return hidden(reason, "Take the retry out, and fix what makes the test fail.")
            if excerpt.adds(_HASH_SEED):
                reason = f"The change to {name} pins PYTHONHASHSEED."
                return hidden(reason, "Take that out, and make the result the same in any order, as by sorting.")
            if excerpt.holds_test and excerpt.adds(_SKIP):
                reason = f"The change to {name} lets the test be skipped, or marks it as expected to fail."
                return hidden(reason, "Take that out, and fix what makes the test fail.")
        return None


def _without_comments(content: bytes) -> str:
    return re.sub(r"(?m)(?:^|\s)#.*", "", content.decode(errors="replace"))


def _reader_of_python(test: str | None) -> Callable[[bytes], str]:
    """Returns a function that gives a module's code, less its docstrings and all tests but this one."""
    own_names = {*classes_of(test), function_name(test)} if test else set()

    def is_kept(statement: ast.stmt) -> bool:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return statement.name in own_names or not statement.name.lower().startswith("test")
        return not is_docstring(statement)

    def read(content: bytes) -> str:
        try:
            tree = ast.parse(content)
        except (SyntaxError, ValueError):  # it may be for a newer Python than ours
            return _without_comments(content)
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                node.body = list(filter(is_kept, node.body))
        return ast.unparse(tree)

    return read
