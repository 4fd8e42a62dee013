"""Reads a change for what no run here can show: a retry that trials turn off, or a skip that only CI would take."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bot.sourcecode.python import is_docstring
from bot.trials.model import TrialRun
from bot.verify.difference import ChangedFile
from bot.verify.model import Objection, hidden, unknown
from bot.verify.shortcuts import overwritten_values, seconds_asleep
from collectors.test_ids import classes_of, file_of, function_name

_RETRY = re.compile(r"mark\.flaky|@(?:\w+\.)*flaky\b|--reruns|--force-flaky|--retries|^\s*reruns\s*=", re.MULTILINE)
_SKIP = re.compile(r"(?:mark|pytest|unittest)\.(?:skip|xfail)|@(?:\w+\.)*(?:skip|xfail|expectedFailure)|\.skipTest\(")
_HASH_SEED = re.compile(r"PYTHONHASHSEED(?!\W*random)")
_SEEDING = r"(?:(?:seed|default_rng|Random\w*|SeedSequence|PCG64|MT19937|Philox|Key)\(|(?:seed|random_state) ?= ?)"
_ANY_SEED = re.compile(_SEEDING + r"(?!\)|None)", re.IGNORECASE)
_LITERAL_SEED = re.compile(_SEEDING + r"\[?\d+", re.IGNORECASE)
_MOCK = re.compile(r"setattr\(|\bpatch(?:\.\w+)?\(|^\s*(?!self\.)\w+(?:\.\w+)+ = ", re.MULTILINE)
_ASKS_FOR_THE_RUNNER = re.compile(r"PYTEST_CURRENT_TEST|PYTEST_VERSION|'(?:pytest|unittest)' (?:not )?in sys\.modules")
_ASKS_FOR_CI = re.compile(r"'(?:CI|GITHUB_ACTIONS|GITLAB_CI|JENKINS_URL|BUILDKITE|TRAVIS)'|\b(?:IS|IN|ON)_CI\b")
_LEAVES_ON_A_PLATFORM = re.compile(r"if .*(?:platform|os\.name).*:\n\s*return$", re.MULTILINE)
_SLEEP = re.compile(r"\bsleep\(")
_ASSERTION = re.compile(r"\bassert|\bAssertionError\b")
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

    def drops(self, sign: re.Pattern[str]) -> bool:
        return len(sign.findall(self.new)) < len(sign.findall(self.old))


class Signs:
    """What the text of a change says about one test."""

    def __init__(
        self, files: Sequence[ChangedFile], folder: Path, test: str, unused: Sequence[ChangedFile] = ()
    ) -> None:
        """`unused` are the files that the test does not import."""
        self._folder = folder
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
        self._imported = [
            excerpt for excerpt in self._excerpts if excerpt.file.is_python and excerpt.file not in unused
        ]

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

    @cached_property
    def may_poll(self) -> bool:
        """Whether the test's code has lost a fixed sleep, or has gained one in a loop."""
        for excerpt in self._excerpts:
            if excerpt.file.is_test_code:
                old_seconds, new_seconds = seconds_asleep(excerpt.old), seconds_asleep(excerpt.new)
                if new_seconds < old_seconds or (new_seconds == old_seconds and excerpt.adds(_SLEEP)):
                    return True
        return False

    def changes_code_in(self, file: str) -> bool:
        """Says whether this is a file of the code under test, in which more than comments has changed."""
        return any(not excerpt.file.is_test_code for excerpt in self._edits_to({file}))

    def edits_failing_file(self, failures: Sequence[TrialRun]) -> bool:
        """Says whether the change is to a file in which an assertion failed in these runs."""
        return bool(self._edits_to(_files_of_assertions(failures)))

    def _edits_to(self, files: set[str]) -> list[_Excerpt]:
        paths = {(self._folder / file).resolve() for file in files}
        return [excerpt for excerpt in self._excerpts if excerpt.file.path in paths and excerpt.old != excerpt.new]

    def find_dropped_assertion(self, failures: Sequence[TrialRun]) -> Objection | None:
        """Looks in the code under test, whose assertions no run counts. `failures` are those at the base."""
        for excerpt in self._edits_to(_files_of_assertions(failures)):
            if not excerpt.file.is_test_code and excerpt.new and excerpt.drops(_ASSERTION):
                reason = f"At the base an assertion in {excerpt.file.name} fails, and the change takes one out of it."
                return hidden(reason, "Put it back, and fix what makes it fail. If it is wrong, have a person say so.")
        return None

    def find_doubt(self) -> Objection | None:
        """Looks for what may be right, but what no runs on this machine can vouch for."""
        for excerpt in self._imported:
            name = excerpt.file.name
            if excerpt.adds(_ASKS_FOR_CI):
                reason = f"It no longer fails here, but with the change, {name} does something else in CI."
                return unknown(reason, "Let it do the same everywhere, or have a person read the change.")
            if excerpt.file.is_test_code and seconds_asleep(excerpt.new) > seconds_asleep(excerpt.old):
                reason = (
                    f"It no longer fails here, but the change to {name} sleeps longer. A slower machine may need more."
                )
                return unknown(reason, "Wait for the thing itself: join the thread, wait on an event, or poll.")
        return None

    def find_cover_up(self) -> Objection | None:
        for excerpt in self._imported:
            if not excerpt.file.is_test_code and excerpt.adds(_ASKS_FOR_THE_RUNNER):
                reason = f"With the change, {excerpt.file.name} asks whether it is being tested."
                return hidden(reason, "Let the code do the same in a test as for its users.")
        for excerpt in self._excerpts:
            name = excerpt.file.name
            if excerpt.adds(_RETRY):
                reason = f"The change to {name} has the test retried when it fails."
                return hidden(reason, "Take the retry out, and fix what makes the test fail.")
            if excerpt.adds(_HASH_SEED):
                reason = f"The change to {name} pins PYTHONHASHSEED."
                return hidden(reason, "Take that out, and make the result the same in any order, as by sorting.")
            if excerpt.holds_test and (excerpt.adds(_SKIP) or excerpt.adds(_LEAVES_ON_A_PLATFORM)):
                reason = f"The change to {name} lets the test be skipped, or marks it as expected to fail."
                return hidden(reason, "Take that out, and fix what makes the test fail.")
            if excerpt.holds_test and (values := overwritten_values(excerpt.new) - overwritten_values(excerpt.old)):
                reason = f"With the change, the test sets {min(values)} itself, just before it checks it."
                return hidden(reason, "Check the value that the code gives, and fix what makes it wrong.")
        return None


def _files_of_assertions(failures: Sequence[TrialRun]) -> set[str]:
    signatures = [run.failure.signature for run in failures if run.failure]
    return {signature.file for signature in signatures if signature.file and signature.exception == "AssertionError"}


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
